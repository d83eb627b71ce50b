package eprocess

import (
	"cmp"
	"fmt"
	"math"
)

// Design is all that must be fixed before the data arrive.
type Design struct {
	// Model says what is assumed of the data, and what θ is.
	Model ModelSpec
	// Arms compares a treatment with a control. With nil, there is one sample.
	Arms Comparison

	// Null is the value of θ under test, and Alternative the side on which it is expected to fail.
	// A process answers for every θ and side; these two say where it should be sharpest.
	Null        float64
	Alternative Side
	// Margin, if set, says that effects nearer than this to Null don't matter.
	Margin float64
	// Effect, if set, is the expected distance of θ from Null. It tunes the default collection.
	Effect float64

	// Strata compares the arms only within each [Observation.Stratum]. The strata share θ, and one mixture.
	Strata bool
	// Probabilities says that each row has its own [Observation.Probability], as a bandit logs it.
	// It may depend on all earlier outcomes.
	Probabilities bool
	// Ramped says that the allocation has changed, so the estimate always weighs the blocks as the evidence does.
	// It changes no evidence and no state.
	Ramped bool
	// Swings allows from the first period on for rates that swing between periods, each arm on its own.
	// It is for rows of counts. Without it, swings are allowed for once the data have shown them.
	Swings bool

	// Collection weighs the alternatives to each θ. The default is [Mixture].
	Collection CollectionSpec
}

// A ModelSpec is a model with its settings: [Gaussian], [T], [Bernoulli], [Poisson], [Exponential], [Bounded], [Mean],
// [Quantile], [Ordinal], [Logrank], [Multinomial], [Simple] or [Custom]. docs/models.md has their assumptions.
//
// Several share these settings, each of which brings a field of [Observation] into use:
//   - Counts: Value is the sum of Count observations.
//   - Variance: with Counts, each row also has the sample variance of its observations.
//   - Covariate: a measure from before randomisation takes variance out of the comparison of two arms.
//   - Denominator: θ is about the sum of the values over the sum of the denominators.
type ModelSpec interface {
	rows() Rows
	// build refuses the designs that it has no valid test for, and fills in the Model.
	build(m *Model) error
}

// A Comparison is [Difference] or [Ratio].
type Comparison interface{ layout() Layout }

// Difference makes θ the treatment's parameter less the control's.
type Difference struct {
	// Allocation is the treatment's share of the units. The default is a half.
	Allocation float64
}

// Ratio makes θ the treatment's parameter over the control's.
type Ratio struct {
	// Allocation is the treatment's share of the units. The default is a half.
	Allocation float64
}

func (d Difference) layout() Layout { return Layout{TwoArms: true, Allocation: d.Allocation} }
func (r Ratio) layout() Layout      { return Layout{TwoArms: true, Ratio: true, Allocation: r.Allocation} }

// Layout is the shape of a design's data, for code that handles any model.
type Layout struct {
	TwoArms, Ratio bool
	Allocation     float64
	Rows
}

// Rows says which optional fields of an [Observation] a model reads.
type Rows struct{ Counts, Covariate, Denominator, Durations, Variance, Times bool }

// Layout returns the shape of the design's data.
func (d Design) Layout() (l Layout) {
	if d.Arms != nil {
		l = d.Arms.layout()
	}
	if d.Model != nil {
		l.Rows = d.Model.rows()
	}
	l.Allocation = cmp.Or(l.Allocation, 0.5)
	return l
}

// Margins returns the ends of the region of effects that don't matter: Null ± Margin, except that
// the lower end of a ratio mirrors the upper one, so that a margin of 0.25 means 0.8 to 1.25.
func (d Design) Margins() (lo, hi float64) {
	hi = d.Null + d.Margin
	if d.Layout().Ratio {
		return d.Null * d.Null / hi, hi
	}
	return d.Null - d.Margin, hi
}

// settings is a design with its layout worked out.
type settings struct {
	Design
	Layout
}

// check refuses what no model can use.
func (d *settings) check() error {
	_, takesSums := d.Model.(T)
	switch {
	case d.Model == nil:
		return refuse("Design.Model", "is missing")
	case !(d.Allocation >= 1e-6 && d.Allocation <= 1-1e-6):
		return refuse("Arms.Allocation", "must be between 0 and 1")
	case !(math.Abs(d.Null) <= MaxValue):
		return refuse("Design.Null", "must be finite, and no larger than %g", MaxValue)
	case d.Ratio && !(d.Null >= 1/MaxValue):
		return refuse("Design.Null", "a ratio is positive, and 1 for no effect")
	case !(d.Margin >= 0):
		return refuse("Design.Margin", "is a distance from the null, and so positive")
	case !(d.Effect >= 0 && d.Effect <= MaxValue):
		return refuse("Design.Effect", "is a distance from the null, and so positive; Design.Alternative gives its side")
	case d.Effect > 0 && (d.Null+d.Effect/2 == d.Null || d.Effect < 1/MaxValue):
		return refuse("Design.Effect", "is too small to tell from the null")
	case d.Alternative < Below || d.Alternative > Above:
		return refuse("Design.Alternative", "there is no side %d", d.Alternative)
	case d.Covariate && !d.TwoArms:
		return refuse("Model.Covariate", "needs two randomised arms, in which its mean is the same; "+
			"for one sample, remove it, or test the change from it")
	case d.Denominator && !d.TwoArms && !takesSums:
		return refuse("Model.Denominator", "for one sample, a ratio of sums needs Model eprocess.T")
	}
	if err := d.checkRows(); err != nil {
		return err
	}
	return d.Collection.check()
}

// DesignError says why a design has no valid test, and names the nearest one that has.
type DesignError struct {
	// Field is the setting at fault, such as "Gaussian.SD".
	Field   string
	Problem string
}

func (e *DesignError) Error() string { return e.Field + ": " + e.Problem }

func refuse(field, format string, args ...any) error {
	return &DesignError{field, fmt.Sprintf(format, args...)}
}
