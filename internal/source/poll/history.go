package poll

import (
	"context"
	"errors"
	"fmt"
	"time"

	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/outbound"
	"github.com/monitord/monitord/internal/source/promql"
)

// pageSteps is the most steps that one range query asks for. Prometheus allows 11,000.
const pageSteps = 1000

// History emits the steps that Run would have, from after one time up to another. It stops at the first failure.
func History(ctx context.Context, source *config.Prometheus, client *outbound.Client, after, until time.Time, emit func(Step) error) error {
	newReader := countsReader
	if source.Query != "" {
		newReader = func(server v1.API, source *config.Prometheus) (reader, error) {
			return rangeReader(server, source, until)
		}
	}
	read, err := newReader(newAPI(client, time.Duration(source.Every)), source)
	if err != nil {
		return err
	}
	p := &poller{Prometheus: source, read: read}
	for after = onGrid(source, after); !p.endOfNext(after).After(until); {
		step, err := p.step(ctx, after)
		if err == nil {
			err = emit(step)
		}
		if err != nil {
			return err
		}
		after = step.Time
	}
	return nil
}

// rangeReader is queryReader for the past, which it reads many steps at a time.
func rangeReader(server v1.API, source *config.Prometheus, until time.Time) (reader, error) {
	q, err := promql.Parse(source.Query)
	if err != nil {
		return nil, err
	}
	pages := &pager{server: server, text: q.Within(time.Duration(source.Every)), every: time.Duration(source.Every), until: until}
	return func(ctx context.Context, from, to time.Time) ([]row, error) {
		vector, err := pages.at(ctx, to)
		if err != nil {
			return nil, err
		}
		return rowsOf(vector, from.Add(-q.Offset))
	}, nil
}

// Evaluate gives, for each step from one time up to another, the series of an expression as an alerting rule has them.
func Evaluate(ctx context.Context, client *outbound.Client, expression string, steps v1.Range, each func(time.Time, model.Vector)) error {
	pages := &pager{server: v1.NewAPI(transport{client: client}), text: expression, every: steps.Step, until: steps.End}
	for at := steps.Start; !at.After(steps.End); at = at.Add(steps.Step) {
		vector, err := pages.at(ctx, at)
		if err != nil {
			return err
		}
		each(at, vector)
	}
	return nil
}

// A pager answers for one step after another from range queries.
type pager struct {
	server v1.API
	text   string
	every  time.Duration
	until  time.Time

	halvings int // of pageSteps, after answers that were too large
	end      time.Time
	page     map[model.Time]model.Vector
}

func (p *pager) at(ctx context.Context, at time.Time) (model.Vector, error) {
	for at.After(p.end) {
		steps := min(pageSteps>>p.halvings, int(p.until.Sub(at)/p.every)+1)
		end := at.Add(time.Duration(steps-1) * p.every)
		value, err := whole(p.server.QueryRange(ctx, p.text, v1.Range{Start: at, End: end, Step: p.every}))
		if _, refused := errors.AsType[refusal](err); refused && steps > 1 {
			p.halvings++
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("at %s: %w", at.UTC().Format(time.RFC3339), err)
		}
		matrix, ok := value.(model.Matrix)
		if !ok {
			return nil, errNoSamples
		}
		p.page, p.end = byTime(matrix), end
	}
	return p.page[model.TimeFromUnixNano(at.UnixNano())], nil
}

func byTime(matrix model.Matrix) map[model.Time]model.Vector {
	page := map[model.Time]model.Vector{}
	for _, series := range matrix {
		for _, s := range series.Values {
			page[s.Timestamp] = append(page[s.Timestamp], &model.Sample{Metric: series.Metric, Value: s.Value})
		}
		for _, s := range series.Histograms {
			page[s.Timestamp] = append(page[s.Timestamp], &model.Sample{Metric: series.Metric, Histogram: s.Histogram})
		}
	}
	return page
}
