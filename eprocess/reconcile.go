package eprocess

import (
	"math"

	"github.com/monitord/monitord/internal/base/numeric"
)

// Reconcile returns a view of a product of studies, as it stands, for intervals and risks. Studies that disagree
// speak against every θ between them, which would shrink the interval to a point and the risk to nothing. So
// the e-values are scaled down until the least of them is at most 2. Lowering an e-value keeps every promise.
//
// If the evidence speaks against the pooled estimate, the view's estimate is the θ with the least e-value.
func Reconcile(p Process) Process {
	s := p.Summary()
	if !s.Known || supportOf(p) != nil {
		return p
	}
	start, step := startingPoint(s)
	if p.LogE(start) <= 0 {
		return p
	}
	theta, least := descend(p, start, step, s)
	if math.IsInf(least, 0) {
		return p
	}
	s.Estimate = theta
	// Studies that agree seldom pass this, so their interval still leaves out the null just when it is rejected.
	const byChance = math.Ln2
	return &reconciled{p, s, max(least-byChance, 0)}
}

// descend finds a local minimum of ln S, by doubling steps until it is enclosed.
func descend(c Collection, theta, step float64, s Summary) (at, logE float64) {
	fit := func(theta float64) float64 { return -c.LogE(theta) }
	best, lo, hi := fit(theta), theta, theta
	const mostDoublings = 60
	for range mostDoublings {
		lo, hi = max(theta-step, s.Lo), min(theta+step, s.Hi)
		from := theta
		for _, end := range []float64{lo, hi} {
			if value := fit(end); value > best {
				theta, best = end, value
			}
		}
		if theta == from {
			break
		}
		step *= 2
	}
	at, best = numeric.Climb(fit, lo, theta, hi, best, 1e-6)
	return at, -best
}

type reconciled struct {
	Process
	summary Summary
	surplus float64
}

func (r *reconciled) LogE(theta float64) float64 { return r.Evidence(theta, Both) }

func (r *reconciled) Evidence(theta float64, side Side) float64 {
	return r.Process.Evidence(theta, side) - r.surplus
}

func (r *reconciled) Reaches(theta float64, side Side, logThreshold float64) bool {
	return r.Evidence(theta, side) >= logThreshold
}

func (r *reconciled) Summary() Summary { return r.summary }
