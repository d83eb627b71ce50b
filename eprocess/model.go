package eprocess

import (
	"cmp"
	"fmt"
	"math"
)

// builders has a row for each model. A builder refuses the designs that it has no valid test for,
// and fills in the Model.
var builders = map[Kind]func(*Model) error{
	Gaussian:    buildGaussian,
	Bernoulli:   buildBernoulli,
	Poisson:     buildPoisson,
	Exponential: buildExponential,
	T:           buildT,
	Bounded:     buildBounded,
	Mean:        buildMean,
	Quantile:    buildQuantile,
	Logrank:     buildLogrank,

	Multinomial: buildMultinomial,
}

// Model is a checked design. It never changes, so any number of processes and goroutines can share one.
type Model struct {
	design     Design
	newProcess func() Process
	// checkValue refuses what is finite but impossible under the model. It may be nil.
	checkValue func(o Observation) error
	// lo and hi are the ends of the range of θ.
	lo, hi float64
	// divergence is D(a ‖ b) for one observation, or nil if the model has none.
	divergence func(a, b float64) float64
	// watched is the null, then the design's Watch.
	watched []float64
	// ladder is the default collection, or nil if the design has another.
	ladder *ladder

	// A model of an exponential family has these.
	family           *family
	evidence         evidence
	twoPointDistance float64

	// A model that bets maps its values to (x − origin)/span, and stakes leverage on each unit of information.
	origin, span, leverage float64
	tunedBets              bool
}

// New checks a design. Its error is a [*DesignError].
func New(d Design) (*Model, error) {
	build, ok := builders[d.Model]
	if !ok {
		return nil, refuse("model.type", "there is no model %q", d.Model)
	}
	if d.FixedSize() && d.Model != Simple {
		build = buildFixedSize
	}
	d.Collection = cmp.Or(d.Collection, Mixture)
	if d.Collection == TwoPoint {
		d.C = cmp.Or(d.C, 1)
	}
	d.Allocation = cmp.Or(d.Allocation, 0.5)
	m := &Model{design: d, lo: math.Inf(-1), hi: math.Inf(1), span: 1, twoPointDistance: d.C / float64(d.N)}
	m.watched = append([]float64{d.Null}, d.Watch...)
	if d.Ratio {
		m.lo = 0
	}
	if err := d.check(); err != nil {
		return nil, err
	}
	if err := build(m); err != nil {
		return nil, err
	}
	if err := m.checkNull(); err != nil {
		return nil, err
	}
	return m, nil
}

func (m *Model) checkNull() error {
	if null := m.design.Null; null < m.lo || null > m.hi {
		return refuse("test.null_value", "must be from %v to %v", m.lo, m.hi)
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
	if m.design.Collection == Mixture {
		return nil
	}
	return refuse("collection.type", "%s needs a likelihood whose one unknown is θ, as in one sample of gaussian, bernoulli, poisson or exponential, "+
		"or a difference of gaussian arms; "+
		"here use the default collection, tuned with test.effect", m.design.Collection)
}

// Design returns the design, with its defaults filled in.
func (m *Model) Design() Design { return m.design }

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
	case !(math.Abs(o.Value) <= MaxValue && math.Abs(o.Covariate) <= MaxValue && math.Abs(o.Denominator) <= MaxValue):
		return fmt.Errorf("numbers must be finite and no larger than %g", MaxValue)
	case o.Arm > Treatment:
		return fmt.Errorf("there is no arm %d", o.Arm)
	case o.Count != 0:
		if err := m.checkCount(o.Count); err != nil {
			return err
		}
	}
	if m.checkValue == nil {
		return nil
	}
	return m.checkValue(o)
}

func (m *Model) checkCount(count float64) error {
	switch {
	case !(count > 0 && count <= MaxCount):
		return fmt.Errorf("a count must be between 0 and %g, not %v", MaxCount, count)
	case count != 1 && !m.design.Counts:
		return fmt.Errorf("a count of %v in a design without counts", count)
	case count != math.Floor(count) && m.design.Model != Poisson && (count != EmptyCount || m.design.Model != Multinomial):
		return fmt.Errorf("a count must be a whole number, not %v", count)
	}
	return nil
}

// jumpsBelow is the number of rows, or of events in an arm, below which the terms that a backstop takes in and
// leaves out as θ moves are large enough to matter.
const jumpsBelow = 20

// summary starts a process's Summary.
func (m *Model) summary(n float64) Summary {
	return Summary{N: int64(n), Lo: m.lo, Hi: m.hi, Stepped: m.design.Model == Quantile}
}
