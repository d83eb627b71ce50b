// Package poll turns a Prometheus query, or its counters and histograms, into observations.
//
// Time is cut into steps on a grid that is the same for every poller. The rows of a step depend only on what
// Prometheus holds, so a caller that stores each step with its time can resume from there and count nothing twice.
package poll

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/prometheus/common/model"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/outbound"
	"github.com/monitord/monitord/internal/base/wait"
)

const (
	// maxBody lets a step fit a NATS message.
	maxBody = 1000 << 10
	// attempts is how often a step is tried that Prometheus answers with a refusal, before it may be left out.
	attempts     = 5
	longestPause = 30 * time.Second
	// longestCatchUp is the most that a source can be behind, and still raise the alarms that it has missed.
	longestCatchUp = 24 * time.Hour
	// barrenSteps is how many steps a source may begin with that have no rows, before that is reported.
	barrenSteps = 5
)

// Prometheus answers a misspelt name with no series and no error.
var errNoRows = errors.New("no step has had a row since polling began: check the names of the metrics and labels")

// Step is the observations up to Time since the step before, as JSON Lines. There may be none.
type Step struct {
	Time time.Time
	Body []byte
	// Since is when the earliest traffic in Body may have been, which can be before the step before ended.
	Since time.Time
	// Backfill says that the step is history: the source has just begun, or is over a day behind, and has more to read.
	Backfill bool
	// LeftOut says why the step has no rows, if it was given up.
	LeftOut error
}

// A reader makes the rows of the time after from, up to and including to.
type reader func(ctx context.Context, from, to time.Time) ([]row, error)

// A refusal is an answer that asking again is unlikely to change, unlike an outage.
type refusal struct{ error }

func refusef(format string, args ...any) error { return refusal{fmt.Errorf(format, args...)} }

// Run emits, in order, every step after the given time, or from now less the backfill if that is zero.
// It waits out failures, and tells status of the outcome of each attempt. It returns nil when ctx ends,
// or the error of emit.
func Run(ctx context.Context, source *config.Prometheus, client *outbound.Client, after time.Time, emit func(Step) error, status func(error)) error {
	newReader := queryReader
	if source.Query == "" {
		newReader = countsReader
	}
	read, err := newReader(newAPI(client, time.Duration(source.Every)), source)
	if err != nil {
		return err
	}
	return (&poller{source, read, status}).run(ctx, after, emit)
}

// Newest is the end of the latest step that is ready to be read.
func Newest(source *config.Prometheus) time.Time {
	return onGrid(source, time.Now().Add(-time.Duration(source.Delay)))
}

// onGrid returns the last end of a step that is not after t.
func onGrid(source *config.Prometheus, t time.Time) time.Time {
	return time.Unix(t.Unix()-t.Unix()%int64(time.Duration(source.Every)/time.Second), 0).UTC()
}

type poller struct {
	*config.Prometheus
	read   reader
	status func(error)
}

// endOfNext is the end of the step that follows a time.
func (p *poller) endOfNext(after time.Time) time.Time {
	return onGrid(p.Prometheus, after).Add(time.Duration(p.Every))
}

// untilReady is how long the samples of the step after this one may still be on their way.
func (p *poller) untilReady(after time.Time) time.Duration {
	return time.Until(p.endOfNext(after).Add(time.Duration(p.Delay)))
}

func (p *poller) run(ctx context.Context, after time.Time, emit func(Step) error) error {
	beginning := after.IsZero()
	if beginning {
		// An empty step marks the start, so that a restart before the first real one leaves no gap.
		after = onGrid(p.Prometheus, time.Now().Add(-time.Duration(p.Delay+p.Backfill)))
		if err := emit(Step{Time: after}); err != nil {
			return err
		}
	}
	for steps, hadRows := 1, false; wait.For(ctx, p.untilReady(after)); steps++ {
		step := p.persist(ctx, after)
		if ctx.Err() != nil {
			break
		}
		behind := -p.untilReady(step.Time)
		beginning = beginning && behind >= 0
		step.Backfill = beginning || behind > longestCatchUp
		// A backfill may reach further back than the series does.
		if hadRows = hadRows || len(step.Body) > 0; !hadRows && steps >= barrenSteps && p.untilReady(step.Time) > 0 {
			p.status(cmp.Or(step.LeftOut, errNoRows))
		} else {
			p.status(step.LeftOut)
		}
		if err := emit(step); err != nil {
			return err
		}
		after = step.Time
	}
	return nil //nolint:nilerr // being cancelled is how a poll ends
}

// persist tries a step until it is read or ctx ends. It gives up only on a fault that is shown to be the step's
// own: the step is refused time and again, and once more just after a later one was read.
func (p *poller) persist(ctx context.Context, after time.Time) Step {
	pauses := outbound.NewRetries(longestPause)
	for refusals, laterWorks := 0, false; ; {
		step, err := p.step(ctx, after)
		if err == nil || ctx.Err() != nil {
			return step
		}
		_, refused := errors.AsType[refusal](err)
		if refused && laterWorks {
			step.LeftOut = fmt.Errorf("left out the step that ends at %s: %w", step.Time.Format(time.RFC3339), err)
			return step
		}
		p.status(err)
		if refused {
			refusals++
		}
		if laterWorks = refused && refusals >= attempts && p.newestWorks(ctx, step.Time); !laterWorks {
			wait.For(ctx, pauses.Next(err))
		}
	}
}

func (p *poller) newestWorks(ctx context.Context, after time.Time) bool {
	newest := Newest(p.Prometheus)
	if !newest.After(after) {
		return false
	}
	_, err := p.step(ctx, newest.Add(-time.Duration(p.Every)))
	return err == nil
}

func (p *poller) step(ctx context.Context, after time.Time) (Step, error) {
	step := Step{Time: p.endOfNext(after), Since: after}
	rows, err := p.read(ctx, after, step.Time)
	if err != nil {
		return step, err
	}
	lines := make([]string, len(rows))
	for i, r := range rows {
		if r.since.Before(step.Since) {
			step.Since = r.since
		}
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
	labels  model.Metric
	numbers map[string]float64
	since   time.Time // of the traffic that it tells of
}

// line puts "label_" before a label whose name a number or the time has taken.
func (r row) line(at time.Time) (string, error) {
	members := map[string]any{config.PolledTime: at}
	for name, number := range r.numbers {
		members[name] = number
	}
	for _, label := range slices.Sorted(maps.Keys(r.labels)) {
		name := string(label)
		for members[name] != nil {
			name = "label_" + name
		}
		members[name] = r.labels[label]
	}
	line, err := json.Marshal(members, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	return string(line), err
}
