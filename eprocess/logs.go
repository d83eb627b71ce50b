package eprocess

import (
	"math"

	"github.com/monitord/monitord/internal/base/numeric"
)

// countDivergence is the divergence between two Poisson means, a·ln(a/b) − a + b, accurate when they are close.
func countDivergence(a, b float64) float64 {
	switch {
	case a <= 0:
		return b
	case b < a/2 || b > 2*a:
		return a*(math.Log(a)-math.Log(b)) - a + b
	}
	return a * numeric.LogShortfall((b-a)/a)
}

// logStirling is ln Γ(x) − x·ln x + x, which stays small where those terms are too large to subtract.
func logStirling(x float64) float64 {
	if x < 30 {
		logGamma, _ := math.Lgamma(x)
		return logGamma - x*math.Log(x) + x
	}
	u := 1 / (x * x)
	return -math.Log(x/(2*math.Pi))/2 + (1./12-u*(1./360-u/1260))/x
}

// gammaKernel is ln Γ(shape) − shape·ln x + x: minus the log density of ln x, for x with a gamma law of rate 1.
func gammaKernel(shape, x float64) float64 { return logStirling(shape) + countDivergence(shape, x) }

// logOfTail takes a chance that is about to underflow to be 0, as its logarithm would be far too high.
func logOfTail(chance float64) float64 {
	if chance < 1e-300 {
		return math.Inf(-1)
	}
	return math.Log(chance)
}

// negligible is the log of the factor by which a term of a sum must be smaller than another to be left out.
const negligible = 20

// logSum adds numbers that are given as logarithms.
type logSum struct{ top, scaled float64 }

func newLogSum() logSum { return logSum{top: math.Inf(-1)} }

func (s *logSum) add(x float64) {
	switch {
	case x > s.top:
		s.top, s.scaled = x, s.scaled*math.Exp(s.top-x)+1
	case x > s.top-negligible:
		s.scaled += math.Exp(x - s.top)
	}
}

func (s *logSum) log() float64 { return s.top + math.Log(s.scaled) }
