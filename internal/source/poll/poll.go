// Package poll turns a Prometheus query, or its counters, into observations.
//
// Time is cut into steps on a grid that is the same for every poller. The rows of a step depend only on what
// Prometheus holds, so a caller that stores each step with its time can resume from there and count nothing twice.
package poll

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/outbound"
	"github.com/monitord/monitord/internal/base/wait"
)

const (
	// maxBody lets the steps of one emit fit a NATS message.
	maxBody = 1000 << 10
	// stepsAtOnce is how many steps of a backlog share a write.
	stepsAtOnce = 60
	// attempts is how often a step is tried that Prometheus answers with a refusal, before it is left out.
	attempts     = 5
	longestPause = 30 * time.Second
	// barrenSteps is how many steps a source may begin with that have no rows, before that is reported.
	barrenSteps = 5
)

// Prometheus answers a misspelt name with no series and no error.
var errNoRows = errors.New("no step has had a row since polling began: check the names of the metrics and labels")

// Step is the observations up to Time since the step before, as JSON Lines. There may be none.
type Step struct {
	Time time.Time
	Body []byte
}

// A reader makes the rows of the time after from, up to and including to.
type reader func(ctx context.Context, from, to time.Time) ([]row, error)

// A refusal is an answer that asking again is unlikely to change, unlike an outage.
type refusal struct{ error }

func refusef(format string, args ...any) error { return refusal{fmt.Errorf(format, args...)} }

// Run emits, in order, every step after the given time, or from now less the backfill if that is zero.
// It waits out failures, and tells status of the outcome of each attempt. It returns nil when ctx ends,
// or the error of emit.
func Run(ctx context.Context, source *config.Prometheus, after time.Time, emit func([]Step) error, status func(error)) error {
	client, err := outbound.New(source.URL, source.Credentials)
	if err != nil {
		return err
	}
	defer client.Close()
	return newPoller(source, client, status).run(ctx, after, emit)
}

type poller struct {
	every, delay, backfill time.Duration
	read                   reader
	status                 func(error)
}

func newPoller(source *config.Prometheus, client *outbound.Client, status func(error)) *poller {
	p := &poller{
		every: time.Duration(source.Every), delay: time.Duration(source.Delay), backfill: time.Duration(source.Backfill),
		status: status, read: queryReader(prometheus{client}, source),
	}
	if len(source.Counters) > 0 {
		p.read = newCounters(prometheus{client}, source).read
	}
	return p
}

// onGrid returns the last end of a step that is not after t.
func (p *poller) onGrid(t time.Time) time.Time {
	return time.Unix(t.Unix()-t.Unix()%int64(p.every/time.Second), 0).UTC()
}

// untilReady is how long the samples of the step after this one may still be on their way.
func (p *poller) untilReady(after time.Time) time.Duration {
	return time.Until(p.onGrid(after).Add(p.every + p.delay))
}

func (p *poller) run(ctx context.Context, after time.Time, emit func([]Step) error) error {
	if after.IsZero() {
		// An empty step marks the start, so that a restart before the first real one leaves no gap.
		after = p.onGrid(time.Now().Add(-p.delay - p.backfill))
		if err := emit([]Step{{Time: after}}); err != nil {
			return err
		}
	}
	var steps []Step
	size := 0
	flush := func() (err error) {
		if len(steps) > 0 {
			err = emit(steps)
		}
		steps, size = nil, 0
		return err
	}
	pauses, refusals := outbound.NewRetries(longestPause), 0
	read, hadRows := 0, false
	for ctx.Err() == nil {
		if early := p.untilReady(after); early > 0 {
			if err := flush(); err != nil {
				return err
			}
			wait.For(ctx, early)
			continue
		}
		step, failure := p.step(ctx, after)
		if ctx.Err() != nil {
			break
		}
		if _, refused := errors.AsType[refusal](failure); refused {
			refusals++
		}
		skip := refusals >= attempts
		if skip {
			failure = fmt.Errorf("left out the step that ends at %s: %w", step.Time.Format(time.RFC3339), failure)
		}
		if failure == nil {
			read, hadRows = read+1, hadRows || len(step.Body) > 0
		}
		// A backfill may reach further back than the series does.
		if failure == nil && !hadRows && read >= barrenSteps && p.untilReady(step.Time) > 0 {
			p.status(errNoRows)
		} else {
			p.status(failure)
		}
		if failure != nil || len(steps) == stepsAtOnce || size+len(step.Body) > maxBody {
			if err := flush(); err != nil {
				return err
			}
		}
		if failure != nil && !skip {
			wait.For(ctx, pauses.Next(failure))
			continue
		}
		pauses.Reset()
		steps, size, after, refusals = append(steps, step), size+len(step.Body), step.Time, 0
	}
	return nil //nolint:nilerr // the end of ctx is no failure
}

func (p *poller) step(ctx context.Context, after time.Time) (Step, error) {
	step := Step{Time: p.onGrid(after).Add(p.every)}
	rows, err := p.read(ctx, after, step.Time)
	if err != nil {
		return step, err
	}
	lines := make([]string, len(rows))
	for i, r := range rows {
		if lines[i], err = r.line(step.Time); err != nil {
			return step, refusal{err}
		}
	}
	slices.Sort(lines) // Prometheus promises no order
	var body []byte
	for _, line := range lines {
		body = append(append(body, line...), '\n')
	}
	if len(body) > maxBody {
		return step, refusef("%d rows are more than the %d KiB that a step may hold: sum over more labels", len(rows), maxBody>>10)
	}
	step.Body = body
	return step, nil
}

// A row is one observation.
type row struct {
	labels  map[string]string
	numbers map[string]float64
}

// line puts "label_" before a label whose name a number or the time has taken.
func (r row) line(at time.Time) (string, error) {
	members := map[string]any{config.PolledTime: at}
	for name, number := range r.numbers {
		members[name] = number
	}
	for _, label := range slices.Sorted(maps.Keys(r.labels)) {
		name := label
		for members[name] != nil {
			name = "label_" + name
		}
		members[name] = r.labels[label]
	}
	line, err := json.Marshal(members, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	return string(line), err
}

// queryReader evaluates the query at the end of each step.
func queryReader(server prometheus, source *config.Prometheus) reader {
	return func(ctx context.Context, _, to time.Time) (rows []row, err error) {
		// Looking back no further than a step keeps a sample from being observed twice.
		result, err := server.query(ctx, source.Query, to, time.Duration(source.Every))
		for _, s := range result {
			if s.Value == nil {
				return nil, refusef("the query gives a range or a histogram, not a number: wrap it in a function such as avg_over_time")
			}
			if s.Value.finite() {
				rows = append(rows, row{s.Labels, map[string]float64{config.PolledValue: s.Value.value}})
			}
		}
		return rows, err
	}
}
