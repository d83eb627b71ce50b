package selection

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/monitord/monitord/eprocess"
)

// An adoption is the arm that was first shown better than a control that all arms share.
type adoption struct {
	arm  int
	n    int64
	arms []eprocess.Process
}

// race gives each unit to the control or to one of the arms, until an arm's evidence reaches its share of alpha.
func race(model *eprocess.Model, rng *rand.Rand, control float64, rates []float64, alpha float64) adoption {
	arms := make([]eprocess.Process, len(rates))
	for i := range arms {
		arms[i] = model.NewProcess()
	}
	for {
		first, reached := rng.IntN(len(arms)), arms
		o := coin(rng, control)
		if rng.IntN(len(arms)+1) > 0 {
			o, reached = coin(rng, rates[first]), arms[first:first+1]
			o.Arm = eprocess.Treatment
		}
		for _, p := range reached {
			p.Observe(o)
		}
		for i := range reached {
			arm := (first + i) % len(arms)
			if arms[arm].Reaches(0, eprocess.Both, -math.Log(alpha)) && arms[arm].Summary().Estimate > 0 {
				return adoption{arm, arms[arm].Summary().N, arms}
			}
		}
	}
}

func TestPickedAmongEqualArms(t *testing.T) {
	const control, count = 0.2, 600
	model := mustModel(t, twoArms(eprocess.Bernoulli{}, false))
	for name, rates := range map[string][]float64{
		"five equal": {0.3, 0.3, 0.3, 0.3, 0.3}, "two equal": {0.3, 0.3},
		"one of five": {0.3, 0.2, 0.2, 0.2, 0.2}, "five in steps": {0.32, 0.3, 0.28, 0.26, 0.24},
	} {
		rng, alpha := seeded(12), 0.05/float64(len(rates))
		adoptions := make([]adoption, count)
		for i := range adoptions {
			adoptions[i] = race(model, rng, control, rates, alpha)
		}
		slices.SortStableFunc(adoptions, func(a, b adoption) int { return int(a.n - b.n) })
		for _, power := range []float64{0.5, 0.95} {
			inTime := adoptions[:int(power*count)]
			adjuster := NewAdjuster(Design{Model: model, Horizon: inTime[len(inTime)-1].n, Level: 0.9})
			var plain, stopped, picked tally
			for _, a := range inTime {
				p, theta := a.arms[a.arm], rates[a.arm]-control
				alone := adjuster.Stopped(p, a.n, alpha)
				both := adjuster.Picked(alone, p, p, slices.Delete(slices.Clone(a.arms), a.arm, a.arm+1))
				plain.add(p.Summary().Estimate-theta, false)
				stopped.add(alone.Estimate-theta, false)
				picked.add(both.Estimate-theta, both.Lo <= theta && theta <= both.Hi)
			}
			what := fmt.Sprintf("%s, power %v (stopping alone leaves %.0f%%)", name, power, 100*stopped.bias()/plain.bias())
			if !compared(t, what, plain, picked) {
				t.Error(missed)
			}
		}
	}
}

func TestAClearPickIsLeftAlone(t *testing.T) {
	model := differenceOfCounts(t)
	adjuster, winner := NewAdjuster(Design{Model: model, Level: 0.95}), counted(model, 200, 400, 1000)
	alone := adjuster.Stopped(winner, 2000, 0.05)
	for name, rivals := range map[string][]eprocess.Process{
		"no rival": nil, "a rival with no data": {model.NewProcess()}, "a poor rival": {counted(model, 200, 200, 1000)},
	} {
		near(t, name, adjuster.Picked(alone, winner, winner, rivals).Estimate, alone.Estimate, 1e-6)
	}
	tied := adjuster.Picked(alone, winner, winner, []eprocess.Process{counted(model, 200, 399, 1000)})
	if tied.Estimate > alone.Estimate-0.01 || tied.Lo >= alone.Lo || tied.Hi != alone.Hi {
		t.Errorf("a narrow win made %v of %v", tied, alone)
	}
}
