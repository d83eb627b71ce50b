package backtest

import (
	"context"
	"fmt"
	"time"

	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/outbound"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/internal/result"
	"github.com/monitord/monitord/internal/source/poll"
)

// Range is the part of a Prometheus's past to run over.
type Range struct {
	Source   *config.Prometheus
	From, To time.Time
	// Progress is told what is being read, and the share of it that has been.
	Progress func(what string, share float64)
}

func (r Range) tell(what string, at time.Time) {
	r.Progress(what, float64(at.Sub(r.From))/float64(r.To.Sub(r.From)))
}

// Refusals counts the rows that the monitor refused, and has the first.
type Refusals struct {
	Count int
	First intake.Refusal
}

// Poll runs the monitor, and any rule, as a daemon that had been polling then would have.
func (b *Backtest) Poll(ctx context.Context, r Range) (refused Refusals, err error) {
	client, err := outbound.New(r.Source.URL, r.Source.Credentials)
	if err != nil {
		return refused, err
	}
	defer client.Close()
	e, renderer := engine.New(engine.Options{OnValue: b.OnValue}), result.NewRenderer()
	if err := e.Apply(catalog.Change{Action: catalog.Reload, Monitors: []config.Monitor{*b.Monitor}}); err != nil {
		return refused, err
	}
	ticked := r.From
	err = poll.History(ctx, r.Source, client, r.From, r.To, func(step poll.Step) error {
		// The engine takes a longer gap between inputs for an outage of its own.
		for ; e.NeedsTicks() && ticked.Before(step.Time); ticked = ticked.Add(time.Minute) {
			e.Tick(ticked)
		}
		e.Observe(intake.Message{Time: step.Time, Source: b.Monitor.Source, Body: step.Body})
		output := e.Drain()
		if refused.Count == 0 && len(output.Refusals) > 0 {
			refused.First = output.Refusals[0]
		}
		refused.Count += len(output.Refusals)
		for _, pending := range output.Decisions {
			record, err := renderer.Decision(pending)
			if err != nil {
				return err
			}
			if record.Time.IsZero() {
				record.Time = step.Time
			}
			b.records = append(b.records, record)
		}
		r.tell("the series", step.Time)
		return ctx.Err()
	})
	if err != nil || len(b.series) == 0 {
		return refused, err
	}
	if b.To = r.To; b.Rule.IsPromQL() {
		if err := b.evaluate(ctx, client, r); err != nil {
			return refused, fmt.Errorf("the rule: %w", err)
		}
	}
	return refused, nil
}

// evaluate follows each of the rule's series as an alert of its own.
func (b *Backtest) evaluate(ctx context.Context, client *outbound.Client, r Range) error {
	type alert struct {
		pending
		series *Series
		heldAt time.Time
	}
	alerts := map[string]*alert{}
	steps := v1.Range{Start: r.From.Truncate(b.Rule.Every).Add(b.Rule.Every).UTC(), End: r.To, Step: b.Rule.Every}
	return poll.Evaluate(ctx, client, b.Rule.Expression, steps, func(at time.Time, vector model.Vector) {
		for _, sample := range vector {
			id := sample.Metric.String()
			if alerts[id] == nil {
				alerts[id] = &alert{series: b.of(b.keyOf(sample.Metric))}
			}
			alerts[id].heldAt = at
		}
		for id, a := range alerts {
			if !a.step(b.Rule, at, a.heldAt.Equal(at), &a.series.Alerts) {
				delete(alerts, id)
			}
		}
		r.tell("the rule", at)
	})
}

// keyOf takes the monitor's by from an alert's labels. One that lacks some of them gets a row of its own.
func (b *Backtest) keyOf(labels model.Metric) intake.Key {
	key := intake.Key{}
	for _, field := range b.Monitor.By {
		if value, ok := labels[model.LabelName(field)]; ok {
			key[field] = string(value)
		}
	}
	return key
}
