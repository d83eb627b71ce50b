package selection

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/optimize"
)

// Sets returns the optimal confidence set of each selected z-value, and nil for the others. A set is valid only if its
// own z-value had no part in choosing the prior, so the z-values are dealt into folds, and each fold gets the prior
// that fit finds in the rest. For fit use [Screen.Parametric] or [Screen.Nonparametric]; with a known prior, call
// [Screen.Optimal] instead. It takes at least two folds and two z-values.
func (s Screen) Sets(z []float64, level float64, folds int, fit func(Screen, []float64) Mixture) []Set {
	sets := make([]Set, len(z))
	deal := rand.New(rand.NewPCG(3, 4)).Perm(len(z)) // in turn would put a sorted value's neighbours in the other folds
	for fold := range folds {
		var others []float64
		for i, y := range z {
			if deal[i]%folds != fold {
				others = append(others, y)
			}
		}
		spending := s.Optimal(fit(s, others), level)
		for i, y := range z {
			if deal[i]%folds == fold && Beyond(s.Threshold).Contains(y) {
				sets[i] = spending.Set(y)
			}
		}
	}
	return sets
}

// Nonparametric fits a prior by predictive recursion. In the random regime it takes all the z-values, selected or
// not; in the fixed regime all are selected.
func (s Screen) Nonparametric(z []float64) Mixture {
	members := make([]Estimate, len(z))
	for i, y := range z {
		members[i] = Estimate{y, 1}
	}
	if s.Regime == Random {
		return PredictiveRecursion(members)
	}
	return recurse(members, nil, s.chance)
}

// Parametric fits a [TwoGroups] prior by maximum marginal likelihood, to the same z-values as [Screen.Nonparametric].
func (s Screen) Parametric(z []float64) Mixture {
	// The search is over the probit of the share and the logarithm of the standard deviation, within these limits.
	const furthestProbit, leastLogSD, mostLogSD = 5, -3, 10
	prior := func(x []float64) Mixture {
		share := normalCDF(min(max(x[0], -furthestProbit), furthestProbit))
		return TwoGroups(share, math.Exp(min(max(x[1], leastLogSD), mostLogSD)))
	}
	largest := max(floats.Max(z), -floats.Min(z), 1)
	const evenWithin, step = 4, 0.1
	knots := sinhGrid(-largest, largest, 0, evenWithin, step)
	deviance := func(x []float64) float64 {
		marginal := s.equivalent(prior(x))
		logMarginal := tabulate(knots, func(z float64) float64 { return marginal.logMarginal(Estimate{z, 1}) })
		seen, sum := 0.0, 0.0
		for _, c := range marginal {
			if s.Regime == Fixed {
				seen += c.Weight * s.chance(c.Normal)
			} else {
				seen += c.Weight
			}
		}
		for _, y := range z {
			sum -= cubic(knots, logMarginal, y)
		}
		return sum + float64(len(z))*math.Log(seen)
	}
	settings := &optimize.Settings{Converger: &optimize.FunctionConverge{Absolute: 0.01, Iterations: 8}}
	// A search that ends early still gives valid sets, only longer ones.
	start := []float64{-1, 0.5} // a share of 0.16, and a standard deviation of 1.6
	best, _ := optimize.Minimize(optimize.Problem{Func: deviance}, start, settings, &optimize.NelderMead{SimplexSize: 0.5})
	return prior(best.X)
}
