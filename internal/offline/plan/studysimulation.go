package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/errgroup"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/plain"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/internal/model"
)

// A study is simulated in rounds of units. Fewer runs than a monitor's fit the same time, as each has its own engine.
const (
	studyRounds                    = 100
	fewestStudyRuns, mostStudyRuns = 100, 500
)

// A studySimulation runs a study, each of whose metrics has been given plain rows from a source of its own.
type studySimulation struct {
	options      Options
	labels       []string
	shares       []float64
	metrics      []studyMetric
	monitors     []config.Monitor
	limit, round int64
}

// size settles how long and how often to simulate. The rule is as slow as its slowest guardrail or its quickest primary.
func (s *studySimulation) size() error {
	slowest, gain, primaries, lastHorizon := 0.0, math.Inf(1), 0, 0.0
	for _, m := range s.metrics {
		if expected := min(m.fixed, m.horizon); m.monitor.Role() == config.Primary {
			gain, primaries = min(gain, expected), primaries+1
		} else {
			slowest = max(slowest, expected)
		}
		if !math.IsInf(m.horizon, 1) {
			lastHorizon = max(lastHorizon, m.horizon)
		}
	}
	if primaries > 0 {
		slowest = max(slowest, gain)
	}
	if !(slowest < eprocess.MaxCount/limitFactor) {
		return errors.New("at these effects the study should never stop: give one on the better side, or set test.horizon")
	}
	const pastHorizon = 1.1 // the arms' sizes are random
	s.limit = int64(max(limitFactor*max(slowest, 30), pastHorizon*lastHorizon))
	s.round = max(1, int64(slowest/studyRounds))
	rows := 0.0
	for i := range s.metrics {
		m := &s.metrics[i]
		if m.simplify(s.round > 1 && slowest > searchEffort.longRun); m.monitor.Fields.Count == "" {
			rows += 2 * slowest
		} else {
			rows += 2 * studyRounds * countCost * float64(len(s.labels))
		}
		s.monitors = append(s.monitors, m.monitor)
	}
	s.options.Runs = cmp.Or(s.options.Runs, int(min(max(mainEffort.rows/rows, fewestStudyRuns), mostStudyRuns)))
	if rows*float64(s.options.Runs) > mostRows {
		return fmt.Errorf("the study needs about %s units, which is too many to simulate %d times: "+
			"pass fewer --runs, or plan for ten times the effects and margins and multiply the sizes by 100", plain.Count(int64(slowest)), s.options.Runs)
	}
	return nil
}

// simplify leaves the metric its design, and none of its ways of reading rows.
func (m *studyMetric) simplify(counts bool) {
	c := m.monitor
	m.monitor = config.Monitor{
		Name: c.Name, Source: c.Member.Metric, Member: c.Member, Better: c.Better, MaxKeys: c.MaxKeys,
		Fields: config.Fields{Value: "value", Arm: "arm"}, Arms: new(*c.Arms),
		Model: c.Model, Collection: c.Collection, Test: c.Test, Earlier: c.Earlier, Family: c.Family,
		Selection: c.Selection,
	}
	m.monitor.Arms.Phases = nil
	if c.Gate != nil && c.Fields.Count != "" { // a gate doubts the first periods of counts
		m.monitor.Gate = &config.Gate{Worse: c.Gate.Worse}
	}
	// An exposure's rows need equal shares to be told from units.
	if law := m.laws[0]; counts && law.Summable && !law.Exposure {
		m.monitor.Fields.Count = "count"
	} else if c.Traits().Survival {
		m.monitor.Fields.Duration = "duration"
	}
	m.reading = m.monitor.Kind().Reading()
}

func (s *studySimulation) run(ctx context.Context) ([]studyEnd, error) {
	ends := make([]studyEnd, s.options.Runs)
	var progress sync.Mutex
	done := 0
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := 0; i < len(ends) && ctx.Err() == nil; i++ {
		group.Go(func() (err error) {
			random := rand.New(rand.NewPCG(s.options.Seed, uint64(i)*0x9e3779b97f4a7c15))
			if ends[i], err = s.runOne(ctx, random); s.options.Progress != nil {
				progress.Lock()
				defer progress.Unlock()
				done++
				s.options.Progress(done, len(ends))
			}
			return err
		})
	}
	return ends, group.Wait()
}

func (s *studySimulation) runOne(ctx context.Context, random *rand.Rand) (studyEnd, error) {
	e := engine.New(engine.Options{})
	if err := e.Apply(catalog.Change{Action: catalog.Reload, Monitors: s.monitors}); err != nil {
		return studyEnd{}, err
	}
	var body []byte
	last := make([]string, len(s.labels)-1) // the metric of each treatment's latest verdict
	for n := s.round; n <= s.limit && ctx.Err() == nil; n += s.round {
		sizes, order := s.assign(random)
		for i := range s.metrics {
			body = s.appendRows(body[:0], &s.metrics[i], sizes, order, random)
			e.Observe(intake.Message{Source: s.metrics[i].monitor.Source, Body: body})
		}
		out := e.Drain()
		if len(out.Refusals) > 0 {
			return studyEnd{}, fmt.Errorf("%s refuses such data: %s", out.Refusals[0].Monitor, out.Refusals[0].Reason)
		}
		for _, d := range out.Decisions {
			switch a := d.Advice; {
			case a == nil:
				last[d.Snapshot.ID] = d.Definition.Config.Member.Metric
			case a.Verdict != decision.Continue:
				return studyEnd{n, a.Verdict, s.labels[a.Arm+1], last[a.Arm]}, nil
			}
		}
	}
	return studyEnd{n: s.limit, verdict: decision.Continue}, ctx.Err()
}

// assign gives a round's units their arms. It lists them one by one only if some metric needs that.
func (s *studySimulation) assign(random *rand.Rand) (sizes []float64, order []int) {
	units, rest := float64(s.round), 1.0
	for _, share := range s.shares {
		size := units
		if units > 0 && share < rest-1e-9 {
			size = model.Binomial(random, units, share/rest)
		}
		sizes, units, rest = append(sizes, size), units-size, rest-share
	}
	for _, m := range s.monitors {
		for arm := 0; m.Fields.Count == "" && len(order) < int(s.round); arm++ {
			for range int(sizes[arm]) {
				order = append(order, arm)
			}
		}
	}
	random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
	return sizes, order
}

func (s *studySimulation) appendRows(b []byte, m *studyMetric, sizes []float64, order []int, random *rand.Rand) []byte {
	number := func(name string, x float64) {
		b = strconv.AppendFloat(append(append(append(b, `,"`...), name...), `":`...), x, 'g', -1, 64)
	}
	row := func(arm int, count float64) {
		value := 0.0
		if count > 0 {
			value = m.laws[arm].Draw(random, count)
		}
		b = appendText(append(b, `{"arm":`...), s.labels[arm])
		if m.monitor.Fields.Duration != "" {
			number("duration", min(value, 1))
			value = max(0, 1-math.Floor(value))
		}
		if m.monitor.Fields.Count != "" {
			number("count", count)
		}
		if len(m.reading.Outcomes) > 0 {
			b = appendText(append(b, `,"value":`...), m.reading.Label(value))
		} else {
			number("value", value)
		}
		b = append(b, "}\n"...)
	}
	if m.monitor.Fields.Count == "" {
		for _, arm := range order {
			row(arm, 1)
		}
		return b
	}
	for arm, size := range sizes {
		row(arm, size)
	}
	return b
}

func appendText(b []byte, text string) []byte {
	b, _ = jsontext.AppendQuote(b, text) // labels from a config are valid UTF-8
	return b
}
