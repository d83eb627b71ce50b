package decision

import (
	"errors"
	"math"

	"github.com/monitord/monitord/eprocess"
)

// ErrSureGain refuses an action whose loss is negative whatever θ is: no bound of the form
// E[loss/R] ≤ 1 exists for it.
var ErrSureGain = errors.New("it promises a sure gain: its loss must be at least 0 for some value of the parameter")

// Risk is the assessment (5) of one action.
type Risk struct {
	// Bound is R, with E[loss/R] ≤ 1. It is +Inf when the data don't limit the loss.
	Bound float64
	// ConditionZero reports whether capping the e-posterior leaves the supremum unchanged on these
	// data (Definition 1), so that the bound rests only on values of θ that the data speak against.
	ConditionZero bool
}

// Stake returns the largest factor by which the loss can be scaled up while its expectation stays
// within a budget that was fixed before the data: ℓ/R of (16).
func (r Risk) Stake(budget float64) float64 { return budget / r.Bound }

// NamedRisk is the assessment of an action that has a name.
type NamedRisk struct {
	Name string
	Risk
}

// Assessment is the minimax action (6) and its risk.
type Assessment struct {
	Risk
	Action  float64     // when the actions are numbers
	Name    string      // when they have names
	Actions []NamedRisk // every named action, best first
}

// Loss is a decision problem: [Squared], [Absolute], [KL], a [Table], a [Func], [Given] or [Actions].
type Loss interface {
	minimax(s *surface, post Posterior) (Assessment, error)
}

// Minimax returns the action with the smallest risk bound.
func Minimax(c eprocess.Collection, post Posterior, loss Loss) (Assessment, error) {
	return loss.minimax(newSurface(c), post)
}

// Assess returns the risk of any one action, given its loss as a function of θ. Breaks are the
// values of θ at which that function jumps or has a spike much narrower than a standard error.
func Assess(c eprocess.Collection, post Posterior, loss func(theta float64) float64, breaks ...float64) (Risk, error) {
	s := newSurface(c)
	s.addBreaks(breaks)
	return s.assessFunc(post, loss)
}

// riskFrom builds a Risk from a way to take the supremum of an action's loss under any posterior.
func riskFrom(post Posterior, supremum func(Posterior) float64) Risk {
	capped, raw := supremum(Capped), supremum(Raw)
	var chosen float64
	switch post {
	case Capped:
		chosen = capped
	case Raw:
		chosen = raw
	default:
		chosen = supremum(post)
	}
	return Risk{
		Bound:         post.factor() * chosen,
		ConditionZero: !math.IsInf(raw, 1) && raw <= capped*(1+flat),
	}
}
