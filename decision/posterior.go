package decision

import (
	"fmt"
	"math"

	"github.com/monitord/monitord/eprocess"
)

// Posterior is the form in which an e-collection S becomes an e-posterior. Unlike the loss, it must
// be chosen before the data are seen: the smallest of several valid bounds is not a valid bound.
// The zero value is Capped.
type Posterior struct {
	gamma float64 // the weight of S in (1 − γ) + γS; 0 stands for the cap
}

var (
	// Capped is min(1, 1/S), whose risk bounds are doubled (Proposition 2).
	Capped = Posterior{}
	// Raw is 1/S, equation (4).
	Raw = Posterior{gamma: 1}
)

// Dampened is 1/((1 − γ) + γS), equation (35). It panics unless 0 < γ ≤ 1.
func Dampened(gamma float64) Posterior {
	if !(gamma > 0 && gamma <= 1) {
		panic(fmt.Sprintf("decision: dampening by %v, outside (0, 1]", gamma))
	}
	return Posterior{gamma: gamma}
}

func (p Posterior) String() string {
	switch p {
	case Capped:
		return "capped"
	case Raw:
		return "raw"
	default:
		return fmt.Sprintf("dampened (γ = %v)", p.gamma)
	}
}

// At returns the e-posterior of theta.
func (p Posterior) At(c eprocess.Collection, theta float64) float64 { return p.of(c.LogE(theta)) }

// smallestPosterior keeps overwhelming evidence from underflowing into a claim of no risk at all.
const smallestPosterior = 1e-300

func (p Posterior) of(logE float64) float64 {
	if math.IsInf(logE, 1) {
		return 0
	}
	if p == Capped {
		return max(smallestPosterior, math.Exp(-max(0, logE)))
	}
	return max(smallestPosterior, 1/(1-p.gamma+p.gamma*math.Exp(logE)))
}

// factor is what a supremum under this posterior is multiplied by to make it a valid bound.
func (p Posterior) factor() float64 {
	if p == Capped {
		return 2
	}
	return 1
}
