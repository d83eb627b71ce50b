package selection

import (
	"math"

	"gonum.org/v1/gonum/mathext"
)

const logRootTwoPi = 0.91893853320467274178

// Estimate is a plain estimate of θ, normal around it with a known standard error.
type Estimate struct{ Value, StdErr float64 }

// Interval is a closed interval.
type Interval struct{ Lo, Hi float64 }

// Contains reports whether x is in the interval.
func (i Interval) Contains(x float64) bool { return i.Lo <= x && x <= i.Hi }

// Normal is a normal distribution, or a point when SD is 0.
type Normal struct{ Mean, SD float64 }

// Update returns the posterior of a normal prior, with no regard to selection.
func (n Normal) Update(e Estimate) Normal {
	share := n.SD / math.Hypot(n.SD, e.StdErr)
	return Normal{n.Mean + share*share*(e.Value-n.Mean), share * e.StdErr}
}

// Quantile inverts the distribution function.
func (n Normal) Quantile(p float64) float64 { return n.Mean + n.SD*mathext.NormalQuantile(p) }

func (n Normal) logDensity(x float64) float64 {
	z := (x - n.Mean) / n.SD
	return -z*z/2 - math.Log(n.SD) - logRootTwoPi
}

// observed is the distribution of an estimate of a θ that is drawn from n.
func (n Normal) observed(stdErr float64) Normal { return Normal{n.Mean, math.Hypot(n.SD, stdErr)} }

func normalCDF(z float64) float64 { return math.Erfc(-z/math.Sqrt2) / 2 }

// Credible is the equal-tailed interval of a posterior.
func Credible(posterior interface{ Quantile(p float64) float64 }, level float64) Interval {
	return Interval{posterior.Quantile((1 - level) / 2), posterior.Quantile((1 + level) / 2)}
}

func (e Estimate) valid() bool { return e.StdErr > 0 && math.Abs(e.Value)+e.StdErr < math.Inf(1) }
