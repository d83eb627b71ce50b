package eprocess

import (
	"math"

	"gonum.org/v1/gonum/mathext"
)

// sumLaw is the distribution of the sum of count observations of an exponential family.
type sumLaw struct {
	family Kind
	sd     float64 // of one gaussian observation
	count  float64
	mean   float64 // of one observation
}

func isExponentialFamily(k Kind) bool {
	return k == Gaussian || k == Bernoulli || k == Poisson || k == Exponential
}

func (l sumLaw) discrete() bool { return l.family == Bernoulli || l.family == Poisson }

// tails returns the chances of a sum below s, and of one at s or above, each precise when it is small.
func (l sumLaw) tails(s float64) (below, atLeast float64) {
	if l.family == Gaussian {
		z := (s - l.count*l.mean) / (l.sd * math.Sqrt(2*l.count))
		return math.Erfc(-z) / 2, math.Erfc(z) / 2
	}
	if l.discrete() {
		s = math.Ceil(s)
	}
	switch {
	case s <= 0:
		return 0, 1
	case l.mean <= 0, l.family == Bernoulli && s > l.count:
		return 1, 0
	case l.family == Bernoulli:
		return mathext.RegIncBeta(l.count-s+1, s, 1-l.mean), mathext.RegIncBeta(s, l.count-s+1, l.mean)
	case l.family == Poisson:
		return mathext.GammaIncRegComp(s, l.count*l.mean), mathext.GammaIncReg(s, l.count*l.mean)
	}
	x := min(s/l.mean, 1e300)
	return mathext.GammaIncReg(l.count, x), mathext.GammaIncRegComp(l.count, x)
}

// pValue is the exact one of a sum, with equal tails for both sides.
func (l sumLaw) pValue(s float64, side Side) float64 {
	atMost, atLeast := l.tails(s)
	if l.discrete() {
		atMost, _ = l.tails(s + 1)
	}
	switch side {
	case Above:
		return atLeast
	case Below:
		return atMost
	}
	return min(1, 2*min(atMost, atLeast))
}

// stdDev is that of the sum.
func (l sumLaw) stdDev() float64 {
	switch l.family {
	case Bernoulli:
		return math.Sqrt(l.count * l.mean * (1 - l.mean))
	case Poisson:
		return math.Sqrt(l.count * l.mean)
	case Exponential:
		return math.Sqrt(l.count) * l.mean
	}
	return math.Sqrt(l.count) * l.sd
}

// bulk returns a range of possible sums outside which the chance is under 10⁻⁸.
func (l sumLaw) bulk() (lo, hi float64) {
	lo, hi = l.count*l.mean-6*l.stdDev(), l.count*l.mean+6*l.stdDev()
	switch l.family {
	case Bernoulli:
		return max(0, math.Floor(lo-13)), min(l.count, math.Ceil(hi+13))
	case Poisson:
		return max(0, math.Floor(lo)), math.Ceil(hi + 13)
	case Exponential:
		return max(0, lo), hi + 13*l.mean
	}
	return lo, hi
}
