package selection

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Component is one normal of a [Mixture].
type Component struct {
	Normal
	Weight float64
}

// Mixture is a mixture of normals whose weights sum to 1: the prior of a family, or the posterior of a member.
type Mixture []Component

// TwoGroups is the prior with a share of effects drawn from N(0, sd²), and the rest exactly 0.
func TwoGroups(share, sd float64) Mixture {
	return Mixture{{Normal{0, 0}, 1 - share}, {Normal{0, sd}, share}}
}

// Update returns the posterior of a member. In the random regime it holds however the member was selected or stopped.
func (m Mixture) Update(e Estimate) Mixture {
	const leastLogWeight = -25 // of a component that is kept
	joint := m.logJoint(e)
	total := floats.LogSumExp(joint)
	var posterior Mixture
	for i, c := range m {
		if logWeight := joint[i] - total; logWeight > leastLogWeight {
			posterior = append(posterior, Component{c.Update(e), math.Exp(logWeight)})
		}
	}
	return posterior
}

// Shrink returns a member's posterior mean, and an interval at this level. A credible interval would miss a member that
// is unlike the rest, so the end away from them is that of the member's plain interval.
func (m Mixture) Shrink(e Estimate, level float64) (mean float64, ends Interval) {
	posterior, plain := m.Update(e), Credible(Normal{e.Value, e.StdErr}, level)
	if mean, ends = posterior.Mean(), Credible(posterior, level); e.Value > mean {
		return mean, Interval{min(ends.Lo, mean), max(ends.Hi, plain.Hi)}
	}
	return mean, Interval{min(ends.Lo, plain.Lo), max(ends.Hi, mean)}
}

func (m Mixture) logJoint(e Estimate) []float64 {
	joint := make([]float64, len(m))
	for i, c := range m {
		joint[i] = math.Log(c.Weight) + c.observed(e.StdErr).logDensity(e.Value)
	}
	return joint
}

func (m Mixture) logMarginal(e Estimate) float64 { return floats.LogSumExp(m.logJoint(e)) }

// Mean is the mean of the mixture.
func (m Mixture) Mean() float64 {
	mean := 0.0
	for _, c := range m {
		mean += c.Weight * c.Mean
	}
	return mean
}

// Quantile inverts the distribution function, for p between 0 and 1.
func (m Mixture) Quantile(p float64) float64 {
	each := make([]float64, len(m))
	for i, c := range m {
		each[i] = c.Quantile(p)
	}
	return solve(func(theta float64) float64 {
		below := 0.0
		for _, c := range m {
			if c.SD > 0 {
				below += c.Weight * normalCDF((theta-c.Mean)/c.SD)
			} else if theta >= c.Mean {
				below += c.Weight
			}
		}
		return below - p
	}, slices.Min(each), slices.Max(each))
}

func (m Mixture) normalised() Mixture {
	total := 0.0
	for _, c := range m {
		total += c.Weight
	}
	for i := range m {
		m[i].Weight /= total
	}
	return m
}
