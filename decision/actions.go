package decision

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
)

// Actions is a loss over named actions, each with any function of θ.
type Actions map[string]func(theta float64) float64

func (a Actions) minimax(s *surface, post Posterior) (Assessment, error) {
	if len(a) == 0 {
		return Assessment{}, errors.New("there are no actions to choose from")
	}
	risks := make([]NamedRisk, 0, len(a))
	for _, name := range slices.Sorted(maps.Keys(a)) {
		risk, err := s.assessFunc(post, a[name])
		if err != nil {
			return Assessment{}, fmt.Errorf("action %q: %w", name, err)
		}
		risks = append(risks, NamedRisk{name, risk})
	}
	return choose(risks), nil
}

// choose picks the smallest bound, and of equal ones the first name.
func choose(risks []NamedRisk) Assessment {
	slices.SortFunc(risks, func(a, b NamedRisk) int {
		return cmp.Or(cmp.Compare(a.Bound, b.Bound), cmp.Compare(a.Name, b.Name))
	})
	return Assessment{Risk: risks[0].Risk, Name: risks[0].Name, Actions: risks}
}

// The largest Table.
const (
	MaxCuts    = 64
	MaxActions = 256
)

// Table is a loss over named actions that is constant on regions of θ. The cuts c₁ < c₂ < … make the
// regions θ ≤ c₁, c₁ < θ ≤ c₂, …, θ > cₖ, and each action lists its loss in each. Gains are negative losses.
type Table struct {
	Cuts    []float64            `json:"cuts"`
	Actions map[string][]float64 `json:"actions"`
}

// Check reports what is wrong with the table as a loss for a θ that ranges from lo to hi.
func (t Table) Check(lo, hi float64) error {
	switch {
	case len(t.Cuts) == 0 || len(t.Actions) == 0:
		return errors.New("a loss table needs cuts and actions, such as cuts [0] and actions {ship: [10, -1], hold: [0, 3]}")
	case len(t.Cuts) > MaxCuts || len(t.Actions) > MaxActions:
		return fmt.Errorf("a loss table holds at most %d cuts and %d actions", MaxCuts, MaxActions)
	}
	for i, cut := range t.Cuts {
		if !finite(cut) || cut < lo || cut >= hi {
			return fmt.Errorf("the cut at %v leaves a region empty: the parameter ranges from %v to %v", cut, lo, hi)
		}
		if i > 0 && cut <= t.Cuts[i-1] {
			return fmt.Errorf("cuts must increase, but %v follows %v", cut, t.Cuts[i-1])
		}
	}
	for _, name := range slices.Sorted(maps.Keys(t.Actions)) {
		switch losses := t.Actions[name]; {
		case name == "":
			return errors.New("an action has no name")
		case len(losses) != len(t.Cuts)+1:
			return fmt.Errorf("action %q needs %d losses, one for each region, but has %d", name, len(t.Cuts)+1, len(losses))
		case slices.ContainsFunc(losses, func(loss float64) bool { return !finite(loss) }):
			return fmt.Errorf("action %q has a loss that is not a finite number", name)
		case slices.Max(losses) < 0:
			return fmt.Errorf("action %q: %w", name, ErrSureGain)
		}
	}
	return nil
}

func (t Table) minimax(s *surface, post Posterior) (Assessment, error) {
	if err := t.Check(s.lo, s.hi); err != nil {
		return Assessment{}, err
	}
	leastLogE := t.leastEvidence(s)
	risks := make([]NamedRisk, 0, len(t.Actions))
	for name, losses := range t.Actions {
		risks = append(risks, NamedRisk{name, riskFrom(post, func(p Posterior) float64 {
			worst := 0.0
			for i, loss := range losses {
				worst = max(worst, weigh(p.of(leastLogE[i]), loss))
			}
			return worst
		})})
	}
	return choose(risks), nil
}

// leastEvidence returns the infimum of ln S over each region, where every form of the posterior peaks.
func (t Table) leastEvidence(s *surface) []float64 {
	s.addBreaks(t.Cuts)
	least := make([]float64, len(t.Cuts)+1)
	for i := range least {
		region := s.whole()
		if i > 0 {
			region.lo = math.Nextafter(t.Cuts[i-1], math.Inf(1))
		}
		if i < len(t.Cuts) {
			region.hi = t.Cuts[i]
		}
		least[i] = -math.Log(s.supremum(Raw, func(float64) float64 { return 1 }, region, nil))
	}
	return least
}

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }
