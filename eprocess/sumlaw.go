package eprocess

import (
	"math"

	"gonum.org/v1/gonum/mathext"
)

// A Family is a model that is a one-parameter exponential family: [Gaussian], [Bernoulli], [Poisson] or [Exponential].
type Family interface {
	ModelSpec
	sumLaw(count, mean float64) sumLaw
}

// sumLaw is the distribution of the sum of count observations with some mean.
type sumLaw struct {
	discrete bool
	stdDev   float64
	// lo and hi enclose all but 10⁻⁸ of the chance.
	lo, hi float64
	// tails returns the chances of a sum below s, and of one at s or above, each precise when it is small.
	tails func(s float64) (below, atLeast float64)
}

// The bulk of a sum lies within bulkWidth standard deviations, and for skewed sums within bulkSkew observations more.
const bulkWidth, bulkSkew = 6, 13

func (g Gaussian) sumLaw(count, mean float64) sumLaw {
	sd := math.Sqrt(count) * g.SD
	return sumLaw{false, sd, count*mean - bulkWidth*sd, count*mean + bulkWidth*sd, func(s float64) (float64, float64) {
		z := (s - count*mean) / (g.SD * math.Sqrt(2*count))
		return math.Erfc(-z) / 2, math.Erfc(z) / 2
	}}
}

func (Bernoulli) sumLaw(count, mean float64) sumLaw {
	sd := math.Sqrt(count * mean * (1 - mean))
	lo, hi := math.Floor(count*mean-bulkWidth*sd-bulkSkew), math.Ceil(count*mean+bulkWidth*sd+bulkSkew)
	return sumLaw{true, sd, max(0, lo), min(count, hi), positiveTails(mean, func(s float64) (float64, float64) {
		if s = math.Ceil(s); s > count {
			return 1, 0
		}
		return mathext.RegIncBeta(count-s+1, s, 1-mean), mathext.RegIncBeta(s, count-s+1, mean)
	})}
}

func (Poisson) sumLaw(count, mean float64) sumLaw {
	sd := math.Sqrt(count * mean)
	lo, hi := math.Floor(count*mean-bulkWidth*sd), math.Ceil(count*mean+bulkWidth*sd+bulkSkew)
	return sumLaw{true, sd, max(0, lo), hi, positiveTails(mean, func(s float64) (float64, float64) {
		return mathext.GammaIncRegComp(math.Ceil(s), count*mean), mathext.GammaIncReg(math.Ceil(s), count*mean)
	})}
}

func (Exponential) sumLaw(count, mean float64) sumLaw {
	sd := math.Sqrt(count) * mean
	lo, hi := count*mean-bulkWidth*sd, count*mean+bulkWidth*sd+bulkSkew*mean
	return sumLaw{false, sd, max(0, lo), hi, positiveTails(mean, func(s float64) (float64, float64) {
		x := min(s/mean, 1e300)
		return mathext.GammaIncReg(count, x), mathext.GammaIncRegComp(count, x)
	})}
}

// positiveTails extends the tails of a sum that can't be negative to a sum, or a mean, of 0 or less.
func positiveTails(mean float64, tails func(s float64) (float64, float64)) func(s float64) (float64, float64) {
	return func(s float64) (below, atLeast float64) {
		switch {
		case s <= 0:
			return 0, 1
		case mean <= 0:
			return 1, 0
		}
		return tails(s)
	}
}

// pValue is the exact one of a sum, with equal tails for both sides.
func (l sumLaw) pValue(s float64, side Side) float64 {
	atMost, atLeast := l.tails(s)
	if l.discrete {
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
