// Package plan says how long a monitor will take to decide, by running the engine on simulated data.
package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/plain"
	"github.com/monitord/monitord/selection"
)

// Options describe the world to plan for.
type Options struct {
	// Effect is the true θ less the null. With nil it is the monitor's test.effect.
	Effect *float64
	// Baseline is the control arm's mean, rate or quantile; for logrank, its share with an event.
	Baseline *float64
	// SD is the outcome's standard deviation, where the model does not settle it.
	SD float64
	// Shares are the true ones, for multinomial.
	Shares map[string]float64
	Timing
	// Power is the one wanted; 0 means DefaultPower.
	Power float64
	// Runs is the number of simulations; 0 means as many as take about a second.
	Runs int
	Seed uint64
	// Progress, if set, is told how many runs are done. It is called from one goroutine at a time.
	Progress func(done, runs int)
}

// DefaultPower is the usual aim of a design.
const DefaultPower = 0.8

// MaxRuns is the most simulations of one plan.
const MaxRuns = 100_000

// Plan is what to expect. Sizes count the observations of both arms, as n does everywhere.
type Plan struct {
	Monitor string  `json:"monitor"`
	Effect  float64 `json:"effect"`
	// Assumes says how the data were simulated.
	Assumes string `json:"assumes"`
	// Alpha is the share of the monitor's alpha that one hypothesis can count on.
	Alpha float64 `json:"alpha"`
	Runs  int     `json:"runs"`
	// Horizon is the monitor's, or 0. Limit is where the runs were cut off, which with a horizon is no sooner.
	Horizon int64 `json:"horizon,omitzero"`
	Limit   int64 `json:"limit"`

	// Goal is the right verdict, and Power the share of runs that reach it by the horizon, or else by the limit.
	Goal       decision.Verdict `json:"goal"`
	Power      float64          `json:"power"`
	PowerError float64          `json:"power_std_err"`
	// Verdicts are the shares of all verdicts by then.
	Verdicts map[decision.Verdict]float64 `json:"verdicts"`
	Stopping Stopping                     `json:"stopping_n"`

	WantedPower float64 `json:"wanted_power"`
	// HorizonForPower is 0 if no horizon up to the limit gives the wanted power.
	HorizonForPower int64 `json:"horizon_for_power,omitzero"`
	// FixedN gives that power to a classical test with one look, by the normal approximation. It is 0 if there is none.
	FixedN int64 `json:"fixed_n,omitzero"`
	// Planned and OBrienFleming are nil where the monitor can't be such a design. The second has five looks.
	Planned       *Planned `json:"planned,omitzero"`
	OBrienFleming *Sizes   `json:"obrien_fleming,omitzero"`
	// Calendar is that of Planned, or else of HorizonForPower.
	Calendar *Calendar `json:"calendar,omitzero"`
	// InEvents says that every size counts events, and not participants.
	InEvents bool `json:"in_events,omitzero"`

	// sideAlpha is the level of the side that matters. drawnHorizon is a planned monitor's own.
	sideAlpha    float64
	drawnHorizon int64
}

// Stopping describes the n at which runs end, with any verdict.
type Stopping struct {
	Mean      float64 `json:"mean"`
	MeanError float64 `json:"mean_std_err"`
	Q10       int64   `json:"q10"`
	Q25       int64   `json:"q25"`
	Median    int64   `json:"median"`
	Q75       int64   `json:"q75"`
	Q90       int64   `json:"q90"`
}

// limitFactor is how many times the fixed-sample size a run may go on.
const limitFactor = 12

// Make simulates the monitor, which must be as config.Load returns it. The same options give the same plan.
func Make(ctx context.Context, m *config.Monitor, o Options) (*Plan, error) {
	o.Power = cmp.Or(o.Power, DefaultPower)
	switch {
	case m.Detect != nil:
		return nil, errors.New("a detector has no power or horizon: replay it over past data to see its alarms")
	case len(m.Combine) > 0:
		return nil, errors.New("a combination has no data of its own: plan one of its parts, with the others as earlier studies")
	}
	if err := o.checkSize(); err != nil {
		return nil, err
	}
	design, err := m.Compile()
	if err != nil {
		return nil, err
	}
	if err := o.check(m, o.Baseline); err != nil {
		return nil, err
	}
	inEvents := o.Median > 0
	if inEvents && m.Test.Horizon > 0 && m.Collection.Events == 0 {
		return nil, errors.New("with --median a plan counts events, and test.horizon counts participants: " +
			"remove the horizon to find the events needed, or pass --baseline in place of --median")
	} else if inEvents {
		o.Baseline = new(1.0) // each row is then an event
	}
	w, err := newWorld(m, design, o)
	if err != nil {
		return nil, err
	}
	p := &Plan{
		Monitor: m.Name, Effect: w.effect, Assumes: w.describe(), Alpha: shareOfAlpha(m, design),
		Horizon: m.Test.Horizon, WantedPower: o.Power, Goal: w.goal(),
	}
	m = p.withHorizonToSimulate(*m, w, inEvents)
	needed := w.fixedSize(p.Alpha, o.Power)
	if needed < eprocess.MaxCount/limitFactor {
		p.FixedN = int64(math.Ceil(needed))
	}
	// Whatever power is wanted, a run lasts about as long as it takes to reach a usual one.
	typical := max(w.fixedSize(p.Alpha, DefaultPower), 30)
	switch {
	case m.FixedSize(), endsWithHorizon(m), p.FixedN == 0 && p.Horizon > 0:
		p.Limit, typical = p.Horizon, float64(p.Horizon)/2
	case p.FixedN == 0:
		return nil, fmt.Errorf("at this effect the monitor should never stop: give an --effect on the side that it tests, or set test.horizon. "+
			"The effect counts from the null of %v; --truth gives the true value itself", design.Test.Null)
	default:
		p.Limit = max(p.Horizon, int64(limitFactor*max(needed, typical)))
	}
	if err := p.simulate(ctx, m, w, typical, o, mainEffort); err != nil {
		return nil, err
	}
	if err := p.compareDesigns(ctx, m, w, o); err != nil {
		return nil, err
	}
	if m.FixedSize() || endsWithHorizon(m) {
		if p.HorizonForPower = 0; m.Planned() && p.Planned != nil {
			p.HorizonForPower, p.drawnHorizon = p.Planned.Largest, p.Horizon
		}
	}
	p.schedule(w, o.Timing)
	return p, nil
}

// withHorizonToSimulate states the monitor's horizon in the rows of a simulation, which may each be an event.
func (p *Plan) withHorizonToSimulate(m config.Monitor, w *world, inEvents bool) *config.Monitor {
	p.sideAlpha, p.InEvents = w.sideAlpha(p.Alpha), inEvents
	if events := m.Collection.Events; events > 0 {
		m.Test.Horizon, m.Collection.Events = int64(math.Ceil(float64(events)/w.eventShare())), 0
		if inEvents {
			m.Test.Horizon = events
		}
	}
	if p.Horizon = m.Test.Horizon; inEvents {
		p.Assumes = fmt.Sprintf("a hazard ratio of %s; every size counts events", plain.Number(w.test.Null+w.effect))
	}
	return &m
}

// endsWithHorizon reports whether a monitor's horizon bears on what it does before then.
func endsWithHorizon(m *config.Monitor) bool { return m.Planned() || m.Test.Futility > 0 }

// simulate fills in what the runs of a monitor show. They last about twice the typical size.
func (p *Plan) simulate(ctx context.Context, m *config.Monitor, w *world, typical float64, o Options, e effort) error {
	if m.Planned() && !w.Treatment.Summable && m.Test.Margin == 0 && len(m.Earlier) == 0 && p.Horizon > longestOwnRun {
		m, w = normalLimit(m, w)
		p.Assumes += "; so long a run is simulated by its normal limit"
	}
	s, err := newSimulation(m, w, p, typical, o, e)
	if err != nil {
		return err
	}
	ends, err := s.run(ctx)
	if err == nil {
		p.summarise(ends, w.side)
	}
	return err
}

func (o Options) checkSize() error {
	switch {
	case !(o.Power > 0 && o.Power < 1):
		return fmt.Errorf("--power is %v, but must lie between 0 and 1, as in 0.8", o.Power)
	case o.Runs < 0 || o.Runs > MaxRuns:
		return fmt.Errorf("--runs must be from 1 to %d", MaxRuns)
	}
	return nil
}

// shareOfAlpha is that of a family's first member while no other has been rejected.
func shareOfAlpha(m *config.Monitor, d *config.Design) float64 {
	size := m.Family.Size
	if len(m.By) == 0 {
		size = max(size, m.HypothesesPerKey())
	}
	return selection.NewFamily(d.Family, d.Test.Alpha, size).Level(0)
}

// An end is how a run finished.
type end struct {
	n         int64
	verdict   decision.Verdict
	direction eprocess.Side
}

func (p *Plan) summarise(ends []end, side eprocess.Side) {
	slices.SortFunc(ends, func(a, b end) int { return cmp.Compare(a.n, b.n) })
	runs, cutOff := float64(len(ends)), cmp.Or(p.Horizon, p.Limit)
	counts := map[decision.Verdict]float64{}
	var reached, inTime float64
	var sizes []int64
	for _, e := range ends {
		if e.verdict == p.Goal && (e.verdict != decision.Reject || side == eprocess.Both || e.direction == side) {
			if reached++; reached >= p.WantedPower*runs && p.HorizonForPower == 0 {
				p.HorizonForPower = e.n
			}
			if e.n <= cutOff {
				inTime++
			}
		}
		switch {
		case e.n <= cutOff && e.verdict != decision.Undecided:
			counts[e.verdict]++
		case p.Horizon > 0:
			counts[decision.Inconclusive]++
		default:
			counts[decision.Undecided]++
		}
		sizes = append(sizes, min(e.n, cutOff))
	}
	for verdict := range counts {
		counts[verdict] /= runs
	}
	p.Runs, p.Verdicts, p.Power = len(ends), counts, inTime/runs
	p.PowerError = math.Sqrt(p.Power * (1 - p.Power) / runs)
	p.Stopping = stoppingOf(sizes)
}

// stoppingOf sums up sizes that are in rising order.
func stoppingOf(sizes []int64) Stopping {
	var sum, squares float64
	for _, n := range sizes {
		sum, squares = sum+float64(n), squares+float64(n)*float64(n)
	}
	runs := float64(len(sizes))
	quantile := func(q float64) int64 { return sizes[int(q*runs)] }
	mean := sum / runs
	return Stopping{
		Mean: mean, MeanError: math.Sqrt(max(squares/runs-mean*mean, 0) / runs),
		Q10: quantile(0.1), Q25: quantile(0.25), Median: quantile(0.5), Q75: quantile(0.75), Q90: quantile(0.9),
	}
}
