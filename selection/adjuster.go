package selection

import (
	"math"

	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/numeric"
)

// Method names a way to adjust an estimate.
type Method string

// The methods that a Design can ask for, and that an Adjusted names.
const (
	// Auto is EmpiricalBayes in a large family, and else Debiased.
	Auto Method = "auto"
	// Debiased is the plain estimate less an estimate of its bias, with the conditional interval.
	Debiased Method = "debiased"
	// Stagewise is the median-unbiased estimate of a test with no horizon. Jeffreys and Matching need a horizon, and
	// fall back to it.
	Stagewise Method = "stagewise"
	// Jeffreys is the median of the selective Jeffreys posterior, with the conditional interval.
	Jeffreys Method = "jeffreys"
	// Matching is the median of the probability-matching posterior, with the conditional interval.
	Matching Method = "matching"
	// GivenPrior is the posterior mean and credible interval under the Design's prior.
	GivenPrior Method = "prior"
	// EmpiricalBayes is the posterior mean and credible interval under a prior fitted to the family.
	EmpiricalBayes Method = "empirical-bayes"
	// Unadjusted is the plain estimate with the interval that holds at any time, for data with no standard error.
	Unadjusted Method = "unadjusted"
)

// Design is what an [Adjuster] needs to know of a test.
type Design struct {
	Model *eprocess.Model
	// Horizon is the largest n, or 0 for none.
	Horizon int64
	// Earlier describes the studies from which each process continues, if any.
	Earlier eprocess.Summary
	// Method is Auto when empty.
	Method Method
	// Level is the coverage of the intervals, such as 0.95.
	Level float64
	// Prior and Regime are for GivenPrior. The prior is that of θ, or of ln θ when θ is a ratio of two arms.
	Prior  Normal
	Regime Regime
}

// Adjusted is an estimate of θ and an interval that allow for selection.
type Adjusted struct {
	Method           Method
	Estimate, Lo, Hi float64
	Level            float64
}

// An Adjuster adjusts the rejections of one design. Its results depend only on their arguments, and it is safe for
// concurrent use.
type Adjuster struct {
	design Design
	tables tables
}

// NewAdjuster is cheap: a table is built when it is first needed.
func NewAdjuster(d Design) *Adjuster { return &Adjuster{design: d} }

// Stopped adjusts a process as it was when it was rejected at level alpha, after n observations as the horizon
// counts them.
func (a *Adjuster) Stopped(p eprocess.Process, n int64, alpha float64) Adjusted {
	d := a.design
	w, ok := d.Model.Walk(p)
	if !ok {
		return a.unadjusted(p)
	}
	method, size := a.method(), float64(max(n, 1))
	var s standardised
	if d.Model.Design().FixedSize() {
		z := math.Abs(w.Drift) * math.Sqrt(w.Time)
		s = standardised{Beyond(a.threshold(w, alpha)).Select(Estimate{z, 1}), math.Copysign(1/math.Sqrt(w.Time), w.Drift)}
	} else {
		s = a.crossed(p, w, size, alpha)
	}

	var estimate float64
	switch {
	case method == GivenPrior:
		return a.underPrior(p, w, s)
	case method == Stagewise:
		estimate = s.stagewise()
	case method == Matching:
		estimate = s.Matching()
	case method == Jeffreys:
		estimate = s.Jeffreys().Quantile(0.5)
	case d.Model.Design().FixedSize():
		estimate = s.Value - s.bias()
	default:
		bias := a.stoppingBias(p, w, a.looksOf(p, w, size).horizon, alpha)
		estimate = s.Value - bias/math.Sqrt(w.Time)/math.Abs(s.unit)
	}
	ends := s.Interval(d.Level)
	if d.Model.Scale().LearnsSpread {
		// A sudden stop that comes late does not show, as a Gaussian one would, that the effect is no larger.
		plain := Credible(Normal{s.Value, suddenness(w) * s.StdErr}, d.Level)
		ends.Hi = max(ends.Hi, plain.Hi)
	}
	// Earlier studies were not stopped at this boundary, so their share of the estimate stays as it is.
	return a.adjusted(method, p, w, s.unit, estimate+a.inherited(p)*(s.Value-estimate), ends)
}

// limited reports whether the test has a last look.
func (a *Adjuster) limited() bool { return a.design.Horizon > 0 || a.design.Model.Design().FixedSize() }

// method is the one for a process that is adjusted alone.
func (a *Adjuster) method() Method {
	switch m := a.design.Method; {
	case m != Jeffreys && m != Matching && m != Stagewise && m != GivenPrior:
		return Debiased
	case m != GivenPrior && !a.limited():
		return Stagewise
	default:
		return m
	}
}

// underPrior is the adjustment of GivenPrior.
func (a *Adjuster) underPrior(p eprocess.Process, w eprocess.Walk, s standardised) Adjusted {
	prior := a.priorOfDrift(w)
	if a.design.Regime == Random || !a.limited() {
		posterior := prior.Update(estimateOf(w))
		return a.adjusted(GivenPrior, p, w, 1, posterior.Mean, Credible(posterior, a.design.Level))
	}
	posterior := s.Update(Normal{prior.Mean / s.unit, prior.SD / math.Abs(s.unit)}, Fixed)
	return a.adjusted(GivenPrior, p, w, s.unit, posterior.Mean(), Credible(posterior, a.design.Level))
}

// priorOfDrift matches the design's prior at the quantiles one standard deviation from its mean.
func (a *Adjuster) priorOfDrift(w eprocess.Walk) Normal {
	prior := a.design.Prior
	drift := func(theta float64) float64 {
		if a.design.Model.Scale().Log {
			theta = math.Exp(theta)
		}
		// The search is on a scale that is linear near 0 and logarithmic far out.
		furthest := math.Asinh(1e6)
		return math.Sinh(numeric.Root(func(x float64) float64 { return w.Theta(math.Sinh(x)) - theta }, -furthest, furthest))
	}
	lo, hi := drift(prior.Mean-prior.SD), drift(prior.Mean+prior.SD)
	// A prior that lies outside the range of θ collapses, and is kept just wide enough to compute with.
	return Normal{(lo + hi) / 2, max((hi-lo)/2, 1e-6/math.Sqrt(w.Time), 1e-9*math.Abs(lo))}
}

func estimateOf(w eprocess.Walk) Estimate { return Estimate{w.Drift, 1 / math.Sqrt(w.Time)} }

// adjusted carries drifts back to θ. The interval is widened, if need be, to hold the estimate.
func (a *Adjuster) adjusted(
	method Method, p eprocess.Process, w eprocess.Walk, unit, estimate float64, interval Interval,
) Adjusted {
	theta, lo, hi := w.Theta(unit*estimate), w.Theta(unit*interval.Lo), w.Theta(unit*interval.Hi)
	ends := a.allowingForSpread(p, w, Interval{min(lo, hi, theta), max(lo, hi, theta)})
	return Adjusted{method, theta, min(ends.Lo, theta), max(ends.Hi, theta), a.design.Level}
}

// unadjusted is for data with no standard error, such as a constant. The interval that holds at any time also holds
// at the stop.
func (a *Adjuster) unadjusted(p eprocess.Process) Adjusted {
	lo, hi := eprocess.Interval(p, eprocess.Both, 1-a.design.Level)
	estimate := a.design.Model.Design().Null // with no estimate at all, the value nearest to the null that is left
	if s := p.Summary(); s.Known {
		estimate = s.Estimate
	}
	return Adjusted{Unadjusted, min(max(estimate, lo), hi), lo, hi, a.design.Level}
}

// scale is the one on which errors add: the logarithm of a ratio, and else θ itself.
func (a *Adjuster) scale() (to, from func(float64) float64) {
	if a.design.Model.Scale().Log {
		return math.Log, math.Exp
	}
	same := func(theta float64) float64 { return theta }
	return same, same
}
