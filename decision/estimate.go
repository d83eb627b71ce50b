package decision

import (
	"math"
	"slices"

	"github.com/monitord/monitord/internal/base/numeric"
)

// Func is a loss whose actions are estimates: numbers in the range of θ. The bound is valid for the
// action returned whatever the function; that action is the best one if, for each θ, the loss first
// falls and then rises as the action grows.
type Func func(theta, action float64) float64

var (
	// Squared is (θ − action)².
	Squared = Func(func(theta, action float64) float64 { return (theta - action) * (theta - action) })
	// Absolute is |θ − action|.
	Absolute = Func(func(theta, action float64) float64 { return math.Abs(theta - action) })
)

// KL is twice the divergence D(action ‖ θ), which for a normal mean of unit variance is the squared
// error. A model's Divergence method supplies the argument.
func KL(divergence func(action, theta float64) float64) Func {
	return Func(func(theta, action float64) float64 { return 2 * divergence(action, theta) })
}

// Given is a loss whose one action is an estimate that is already chosen, by any rule. Its bound is as valid as that of
// the minimax estimate: Proposition 1 of "The e-posterior".
type Given struct {
	Loss     Func
	Estimate float64
}

func (g Given) minimax(s *surface, post Posterior) (Assessment, error) {
	risk, err := s.assessFunc(post, g.Loss.at(g.Estimate))
	return Assessment{Risk: risk, Action: g.Estimate}, err
}

// minimax is the exchange method. The best action against the few worst cases found so far gives a
// lower bound on the minimax risk, and that action's own worst cases join them, until the bounds meet.
func (f Func) minimax(s *surface, post Posterior) (Assessment, error) {
	const maxRounds = 20
	closeEnough := flat
	if s.stepped {
		closeEnough = 2 * toothSlack
	}
	best, bestRisk := s.centre, math.Inf(1)
	action, floor := s.centre, 0.0
	var rivals []weighted
	for range maxRounds {
		risk := s.supremum(post, f.at(action), s.whole(), func(p point) {
			rivals = append(rivals, weighted{p.theta, post.of(p.logE)})
		})
		if risk < bestRisk {
			best, bestRisk = action, risk
		}
		// No estimate helps against a loss that outgrows the evidence.
		if bestRisk <= floor*(1+closeEnough) || s.runsOff && action == s.centre {
			break
		}
		previous := action
		action, floor = f.bestAgainst(rivals, s.points)
		unbounded := math.IsInf(bestRisk, 1) && previous != s.centre // and a second action did no better
		if bestRisk <= floor*(1+closeEnough) || action == previous || unbounded {
			break
		}
	}
	risk, err := s.assessFunc(post, f.at(best))
	return Assessment{Risk: risk, Action: best}, err
}

func (f Func) at(action float64) func(float64) float64 {
	return func(theta float64) float64 { return f(theta, action) }
}

// weighted is a value of θ with its e-posterior.
type weighted struct{ theta, posterior float64 }

// bestAgainst minimises the worst case over the rivals alone, starting from the best of the candidates.
func (f Func) bestAgainst(rivals []weighted, candidates []point) (action, risk float64) {
	gain := func(action float64) float64 {
		worst := 0.0
		for _, r := range rivals {
			worst = max(worst, weigh(r.posterior, f(r.theta, action)))
		}
		return -worst
	}
	gains := make([]float64, len(candidates))
	for i, c := range candidates {
		gains[i] = gain(c.theta)
	}
	i := slices.Index(gains, slices.Max(gains))
	// Points at corners come in tight clusters, which rounding can put in any order.
	lo, hi := candidates[max(i-3, 0)].theta, candidates[min(i+3, len(candidates)-1)].theta
	action, best := numeric.Climb(gain, lo, candidates[i].theta, hi, gains[i], 1e-11)
	return action, -best
}
