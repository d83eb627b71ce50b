package selection

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mathext"
)

// Screen describes z-values that are reported when |z| ≥ Threshold, for a threshold from 0 to 20.
type Screen struct {
	Threshold float64
	Regime    Regime
}

func (s Screen) chance(effect Normal) float64 {
	return math.Exp(Beyond(s.Threshold).logChance(effect.observed(1)))
}

// equivalent returns the prior that, in the random regime, gives the selected z-values the law that they have here.
// In the fixed regime that is prior/φ.
func (s Screen) equivalent(prior Mixture) Mixture {
	if s.Regime == Random {
		return prior
	}
	var points Mixture
	for _, c := range prior {
		// A normal is cut into narrow parts, out to reach standard deviations, so that each has one φ.
		const reach, partsPerUnit, fewest, most = 6, 2, 6, 400
		half := min(math.Ceil(reach*partsPerUnit*c.SD), most)
		var parts Mixture
		for i := -half; i <= half; i++ {
			z := reach * i / (half + 1)
			parts = append(parts, Component{Normal{c.Mean + c.SD*z, c.SD * reach / 2 / (half + 1)}, math.Exp(-z * z / 2)})
		}
		// φ is nearly constant over a narrow normal, and over most of a very wide one.
		if half <= fewest || half == most {
			parts = Mixture{c}
		}
		for _, p := range parts.normalised() {
			points = append(points, Component{p.Normal, c.Weight * p.Weight / s.chance(p.Normal)})
		}
	}
	return points.normalised()
}

// Spending holds the confidence sets of least mean size under a prior (Woody, Padilla and Scott, 2022). Each θ spends
// a share w(θ) of alpha on low z-values and the rest on high ones. Whatever the prior, every θ is covered at the
// level, given selection.
type Spending struct {
	screen Screen
	// Each theta accepts the z-values from lo to hi, with the gap between the two thresholds closed.
	theta, share, lo, hi []float64
}

// furthestEffect bounds the z-values that a Spending takes.
const furthestEffect = 1e6

// Optimal finds the spending function for a prior. The set that θ accepts is least likely under the marginal f when
// f/f_θ is equal at both its ends (Neyman and Pearson's lemma). That ratio is convex in z, so there is one such w.
func (s Screen) Optimal(prior Mixture, level float64) *Spending {
	prior = s.equivalent(prior)
	// The grids are even within so many standard errors of 0, with these steps. The lecture's tables fix them.
	const evenZ, stepZ, evenTheta, stepTheta = 4, 0.04, 2, 0.02
	zs := sinhGrid(-2*furthestEffect, 2*furthestEffect, 0, evenZ, stepZ)
	logMarginal := tabulate(zs, func(z float64) float64 { return prior.logMarginal(Estimate{z, 1}) })

	sp := &Spending{screen: s, theta: sinhGrid(-furthestEffect, furthestEffect, 0, evenTheta, stepTheta)}
	for _, theta := range sp.theta {
		logRatio := func(z float64) float64 { return cubic(zs, logMarginal, z) + (z-theta)*(z-theta)/2 }
		// The best w is often within 1e-9 of 0 or 1, so it is sought as a probit.
		ends := func(probit float64) (lo, hi float64) {
			return s.quantile(theta, (1-level)*normalCDF(probit)), -s.quantile(-theta, (1-level)*normalCDF(-probit))
		}
		const furthestProbit = 8
		probit := solve(func(probit float64) float64 {
			lo, hi := ends(probit)
			return logRatio(hi) - logRatio(lo)
		}, -furthestProbit, furthestProbit)
		lo, hi := ends(probit)
		sp.share = append(sp.share, normalCDF(probit))
		sp.lo, sp.hi = append(sp.lo, s.closeGap(lo)), append(sp.hi, s.closeGap(hi))
	}
	return sp
}

// quantile is the selected z-value that has chance p below it.
func (s Screen) quantile(theta, p float64) float64 {
	chance := s.chance(Normal{theta, 0})
	if p*chance <= normalCDF(-s.Threshold-theta) {
		return theta + mathext.NormalQuantile(p*chance)
	}
	if theta < s.Threshold {
		return theta - mathext.NormalQuantile((1-p)*chance)
	}
	return theta + mathext.NormalQuantile(p*chance+normalCDF(s.Threshold-theta)-normalCDF(-s.Threshold-theta))
}

// closeGap moves a selected z-value towards 0 by the threshold, so that the selected values have no gap.
func (s Screen) closeGap(z float64) float64 { return math.Copysign(max(math.Abs(z)-s.Threshold, 0), z) }

// Share is w(θ). It is a half everywhere for equal-tailed intervals.
func (sp *Spending) Share(theta float64) float64 {
	return min(max(cubic(sp.theta, sp.share, theta), 0), 1)
}

// Set is a confidence set: a union of disjoint intervals, in increasing order.
type Set []Interval

// Contains reports whether x is in the set.
func (s Set) Contains(x float64) bool {
	return slices.ContainsFunc(s, func(i Interval) bool { return i.Contains(x) })
}

// Size is the total length.
func (s Set) Size() float64 {
	size := 0.0
	for _, i := range s {
		size += i.Hi - i.Lo
	}
	return size
}

// Set returns every θ that accepts a selected z-value, of size up to a million.
func (sp *Spending) Set(z float64) Set {
	z = sp.screen.closeGap(z)
	var set Set
	for i := range len(sp.theta) - 1 {
		if z < min(sp.lo[i], sp.lo[i+1]) || z > max(sp.hi[i], sp.hi[i+1]) {
			continue
		}
		aboveLo, belowHi := positivePart(z-sp.lo[i], z-sp.lo[i+1]), positivePart(sp.hi[i]-z, sp.hi[i+1]-z)
		from, to := max(aboveLo.Lo, belowHi.Lo), min(aboveLo.Hi, belowHi.Hi)
		at := func(part float64) float64 { return (1-part)*sp.theta[i] + part*sp.theta[i+1] }
		switch last := len(set) - 1; {
		case from >= to:
		case last >= 0 && set[last].Hi == at(from):
			set[last].Hi = at(to)
		default:
			set = append(set, Interval{at(from), at(to)})
		}
	}
	return set
}

// positivePart is where on [0, 1] the line from a to b is not negative, given that it is so at one end.
func positivePart(a, b float64) Interval {
	switch {
	case a < 0:
		return Interval{a / (a - b), 1}
	case b < 0:
		return Interval{0, a / (a - b)}
	}
	return Interval{0, 1}
}
