package eprocess

import (
	"cmp"
	"fmt"
	"math"
)

// Model is a checked design. It never changes, so any number of processes and goroutines can share one.
type Model struct {
	design     settings
	newProcess func() Process
	// checkValue refuses what is finite but impossible under the model. It may be nil.
	checkValue func(o Observation) error
	// lo and hi are the ends of the range of θ.
	lo, hi float64
	// divergence is D(a ‖ b) for one observation, or nil if the model has none.
	divergence func(a, b float64) float64
	// watched holds the values of θ that are tested after every observation: the null, then the margins if there are any.
	watched []float64
	// ladder is the default collection, or nil if the design has another.
	ladder *ladder
	// plan is set for a planned collection, whose reserve is the ladder.
	plan *plan

	scale Scale
	// checkCount refuses what can't be the Count of a row of counts.
	checkCount func(count float64) error
	// ratioOfEvents says that a ratio of two arms is one of rates of events.
	ratioOfEvents bool

	// A model of an exponential family has these.
	family           *family
	evidence         evidence
	twoPointDistance float64
	sd               float64 // of one Gaussian observation

	// A model that bets maps its values to (x − origin)/span, and stakes leverage on each unit of information.
	origin, span, leverage float64
	tunedBets              bool
	// logScores says that the bets are on the logs of the blocks' totals.
	logScores bool
}

// New checks a design. Its error is a [*DesignError].
func New(d Design) (*Model, error) { return newModel(d, d.Layout()) }

func newModel(d Design, layout Layout) (*Model, error) {
	if c, ok := d.Collection.(Planned); ok {
		return newPlanned(d, layout, c)
	}
	d.Collection = orMixture(d.Collection)
	m := &Model{design: settings{d, layout}, lo: math.Inf(-1), hi: math.Inf(1), span: 1, checkCount: checkWholeCount}
	if err := m.design.check(); err != nil {
		return nil, err
	}
	m.scale = Scale{Log: layout.Ratio, Fewest: handful}
	if m.watched = []float64{d.Null}; d.Margin > 0 {
		lo, hi := d.Margins()
		m.watched = append(m.watched, lo, hi)
	}
	if c, ok := d.Collection.(TwoPoint); ok {
		m.twoPointDistance = cmp.Or(c.C, 1) / float64(c.N)
	}
	if layout.Ratio {
		m.lo = 0
	}
	build := d.Model.build
	if _, simple := d.Model.(Simple); d.FixedSize() && !simple {
		build = buildFixedSize
	}
	if err := build(m); err != nil {
		return nil, err
	}
	if d.Strata {
		if err := m.stratify(); err != nil {
			return nil, err
		}
	}
	if err := m.checkNull(); err != nil {
		return nil, err
	}
	return m, nil
}

func (m *Model) checkNull() error {
	if null := m.design.Null; null < m.lo || null > m.hi {
		return refuse("Design.Null", "must be from %v to %v", m.lo, m.hi)
	}
	return nil
}

// limitMeans sets the range of θ from that of an arm's mean.
func (m *Model) limitMeans(least, most float64) {
	switch d := m.design; {
	case !d.TwoArms:
		m.lo, m.hi = least, most
	case !d.Ratio && !d.Denominator:
		m.lo, m.hi = least-most, most-least
	}
}

// onlyMixture refuses the collections that need a likelihood with θ as its one parameter.
func (m *Model) onlyMixture() error {
	if _, ok := m.design.Collection.(Mixture); ok {
		return nil
	}
	return refuse("Design.Collection", "%T needs a likelihood whose one unknown is θ, "+
		"as in one sample of gaussian, bernoulli, poisson or exponential, or a difference of gaussian arms; "+
		"here use the default collection, tuned with Design.Effect", m.design.Collection)
}

// Design returns the design, with its defaults filled in.
func (m *Model) Design() Design { return m.design.Design }

// NewProcess returns a process that has seen nothing.
func (m *Model) NewProcess() Process { return m.newProcess() }

// Range returns the ends of the range of θ.
func (m *Model) Range() (lo, hi float64) { return m.lo, m.hi }

// Divergence returns the KL divergence D(a ‖ b) between two values of θ for one observation, or nil
// if θ alone does not settle the distribution.
func (m *Model) Divergence() func(a, b float64) float64 { return m.divergence }

// Limits of an observation. They keep sums of fourth powers finite, and counts exact.
const (
	MaxValue = 1e50
	MaxCount = 1e15
)

// Check says why an observation is impossible under the model, if it is.
func (m *Model) Check(o Observation) error {
	switch {
	case !(math.Abs(o.Value) <= MaxValue && math.Abs(o.Denominator) <= MaxValue):
		return fmt.Errorf("numbers must be finite and no larger than %g", MaxValue)
	case o.Arm > Treatment:
		return fmt.Errorf("there is no arm %d", o.Arm)
	case m.design.Counts:
		if err := m.checkCount(o.Count); err != nil {
			return err
		}
	case o.Count != 0 && o.Count != 1:
		return fmt.Errorf("a count of %v in a design without counts", o.Count)
	}
	if err := m.checkDetails(&o); err != nil || m.checkValue == nil {
		return err
	}
	return m.checkValue(o)
}

// count is how many observations a row stands for.
func (m *Model) count(o *Observation) float64 {
	if m.design.Counts {
		return o.Count
	}
	return 1
}

func checkPositiveCount(count float64) error {
	if !(count > 0 && count <= MaxCount) {
		return fmt.Errorf("a count must be between 0 and %g, not %v", MaxCount, count)
	}
	return nil
}

func checkWholeCount(count float64) error {
	err := checkPositiveCount(count)
	if err == nil && count != math.Floor(count) {
		return fmt.Errorf("a count must be a whole number, not %v", count)
	}
	return err
}

// jumpsBelow is the number of rows, or of events in an arm, below which the terms that a backstop takes in and
// leaves out as θ moves are large enough to matter.
const jumpsBelow = 20

// summary starts a process's Summary.
func (m *Model) summary(n float64) Summary {
	return Summary{N: int64(n), Lo: m.lo, Hi: m.hi, Stepped: m.scale.Ranked}
}
