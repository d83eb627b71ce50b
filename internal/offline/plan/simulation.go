package plan

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/plain"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/internal/model"
	"github.com/monitord/monitord/stream/row"
)

// An effort is how much to simulate. It is in rows, not seconds, so that a plan can be repeated.
type effort struct {
	rows, mostRuns float64
	// A run that is longer than longRun is made of about so many rounds of counts, where the model allows it.
	longRun, rounds float64
}

// A search for a horizon needs only the power, for which a few looks are enough.
var mainEffort, searchEffort = effort{1_200_000, 4000, 6000, 300}, effort{1_200_000, 8000, 1500, 50}

const (
	fewestRuns = 40
	// longestTunedRun is the longest run of two rates that is simulated row by row.
	longestTunedRun = 100_000
	// countCost is what a row of counts takes from the budget.
	countCost = 2
	// rankCost is what a row takes whose model keeps its values in order.
	rankCost = 4
	// mostRows refuses a plan that would take more than a few minutes.
	mostRows = 1e9
)

// A simulation gives each run a key of its own in a stripped-down monitor.
type simulation struct {
	monitor config.Monitor
	world   *world
	options Options
	limit   int64
	// batch is how many observations one round of rows stands for.
	batch int64
}

func newSimulation(m *config.Monitor, w *world, p *Plan, fixedSize float64, o Options, e effort) (*simulation, error) {
	s := &simulation{world: w, options: o, limit: p.Limit, batch: 1}
	length := 2 * fixedSize
	switch {
	case !w.Treatment.Summable:
	case w.design.Binary && m.Arms != nil && m.Test.Effect != 0 && !m.Planned() && m.Fields.Count == "" && length < longestTunedRun:
		e.rows *= 2 // only single rows are bet on as test.effect says, and they are cheap
	case !m.FixedSize() && length > e.longRun:
		s.batch = int64(min(length, float64(cmp.Or(p.Horizon, p.Limit))*2) / e.rounds)
	case m.FixedSize() && !w.Treatment.Exposure:
		s.batch = p.Limit
	}
	s.batch = max(s.batch, 1)
	rows := length / float64(s.batch)
	if s.batch > 1 {
		rows *= countCost
		if m.Arms != nil {
			rows *= 2
		}
	}
	if m := w.design.Model; m != nil && (m.Scale().Ranked || m.Scale().ByEvents) {
		rows *= rankCost
	}
	s.options.Runs = cmp.Or(o.Runs, int(min(max(e.rows/rows, fewestRuns), e.mostRuns)))
	if rows*float64(s.options.Runs) > mostRows {
		return nil, fmt.Errorf("a fixed-size test would need %s observations, which is too many to simulate %d times: "+
			"pass fewer --runs, or plan for ten times the effect and multiply the sizes by 100", plain.Count(int64(fixedSize)), s.options.Runs)
	}

	s.monitor = config.Monitor{
		Name: "plan", Source: "plan", By: []string{"run"}, MaxKeys: MaxRuns, Fields: config.Fields{Value: "value"},
		Model: m.Model, Collection: m.Collection, Test: m.Test, Earlier: m.Earlier,
		Family: config.Family{Error: "none"}, Selection: config.Selection{Method: "jeffreys", Level: m.Selection.Level},
	}
	s.monitor.Model.Event, s.monitor.Model.Censored = nil, nil
	s.monitor.Model.Success, s.monitor.Model.Failure, s.monitor.Test.Alpha = nil, nil, p.Alpha
	if !m.FixedSize() && !endsWithHorizon(m) {
		s.monitor.Test.Horizon = 0 // runs go past it, to find the horizon for the wanted power
	}
	if m.Arms != nil {
		s.monitor.Fields.Arm = "arm"
		s.monitor.Arms = &config.Arms{Control: "c", Treatment: []string{"t"}, Allocation: w.allocation}
	}
	if s.batch > 1 {
		s.monitor.Fields.Count = "count"
		if w.Treatment.Exposure {
			s.countRounds(m.Arms != nil)
		}
	}
	if w.design.Survival {
		s.monitor.Fields.Duration = "duration"
	}
	return s, nil
}

// countRounds restates the horizon for rows of exposure, each of which counts as one observation.
func (s *simulation) countRounds(twoArms bool) {
	inRows := func(size int64) int64 {
		rounds := (size + s.batch - 1) / s.batch
		if twoArms {
			return 2 * rounds
		}
		return rounds
	}
	if m := &s.monitor; endsWithHorizon(m) {
		m.Test.Horizon, m.Collection.N = inRows(m.Test.Horizon), inRows(m.Collection.N)
	}
}

// run spreads the runs over the cores. Each has its own seed, so their number changes nothing.
func (s *simulation) run(ctx context.Context) ([]end, error) {
	ends := make([]end, s.options.Runs)
	workers := min(runtime.GOMAXPROCS(0), len(ends))
	var progress sync.Mutex
	done := 0
	group, ctx := errgroup.WithContext(ctx)
	for first := range workers {
		group.Go(func() error {
			f, err := newFeeder(s)
			for i := first; i < len(ends) && err == nil; i += workers {
				if ends[i], err = f.run(ctx, i); s.options.Progress != nil {
					progress.Lock()
					done++
					s.options.Progress(done, len(ends))
					progress.Unlock()
				}
			}
			return err
		})
	}
	return ends, group.Wait()
}

// A feeder writes simulated rows into an engine.
type feeder struct {
	*simulation
	engine  *engine.Engine
	message intake.Message
	row     row.Row
	random  *rand.Rand

	key, arm, value, count, duration *row.Cell
}

func newFeeder(s *simulation) (*feeder, error) {
	f := &feeder{simulation: s, engine: engine.New(engine.Options{}), message: intake.Message{Source: s.monitor.Source}}
	if err := f.engine.Apply(catalog.Change{Action: catalog.Reload, Monitors: []config.Monitor{s.monitor}}); err != nil {
		return nil, err
	}
	f.engine.Drain()
	fields := f.engine.Fields(s.monitor.Source)
	f.row.Cells = make([]row.Cell, len(fields))
	cell := func(field string) *row.Cell {
		if i := slices.Index(fields, field); i >= 0 {
			return &f.row.Cells[i]
		}
		return new(row.Cell)
	}
	f.key, f.arm, f.value, f.count, f.duration = cell("run"), cell("arm"), cell("value"), cell("count"), cell("duration")
	return f, nil
}

func (f *feeder) run(ctx context.Context, number int) (end, error) {
	f.random = rand.New(rand.NewPCG(f.options.Seed, uint64(number)*0x9e3779b97f4a7c15))
	setNumber(f.key, float64(number))
	for n, rounds := int64(0), 1; n < f.limit; rounds++ {
		size := min(f.batch, f.limit-n)
		n += size
		f.sendRound(float64(size))
		if f.engine.Backlog() > 0 {
			out := f.engine.Drain()
			if len(out.Refusals) > 0 {
				return end{}, fmt.Errorf("the monitor refuses such data: %s", out.Refusals[0].Reason)
			}
			outcome := out.Decisions[0].Snapshot.Outcome
			return end{n, outcome.Verdict, outcome.Direction}, ctx.Err()
		}
		if rounds%(1<<16) == 0 && ctx.Err() != nil {
			break
		}
	}
	return end{n: f.limit}, ctx.Err()
}

func (f *feeder) sendRound(size float64) {
	w, treated := f.world, size
	if w.allocation < 1 {
		treated = model.Binomial(f.random, size, w.allocation)
	}
	if treated < size || f.batch > 1 && w.allocation < 1 {
		f.send("c", &w.Control, size-treated)
	}
	if treated > 0 || f.batch > 1 {
		f.send("t", &w.Treatment, treated)
	}
}

func (f *feeder) send(arm string, law *model.Law, count float64) {
	value := 0.0
	if count > 0 {
		value = law.Draw(f.random, count)
	}
	setText(f.arm, arm)
	switch {
	case f.batch > 1:
		setNumber(f.count, count)
		setNumber(f.value, value)
	case f.world.design.Labelled:
		setText(f.value, f.world.design.Label(value))
	case f.monitor.Fields.Duration != "":
		setNumber(f.duration, min(value, 1))
		setNumber(f.value, max(0, 1-math.Floor(value)))
	default:
		setNumber(f.value, value)
	}
	f.engine.ObserveRow(&f.message, &f.row)
}

func setText(c *row.Cell, text string) {
	*c = row.Cell{Kind: row.Text, Text: append(c.Text[:0], text...)}
}

func setNumber(c *row.Cell, x float64) {
	if c.Kind = row.Number; x == math.Trunc(x) && math.Abs(x) < 1e15 {
		c.Text = strconv.AppendInt(c.Text[:0], int64(x), 10)
	} else {
		c.Text = strconv.AppendFloat(c.Text[:0], x, 'g', -1, 64)
	}
}
