package eprocess

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/monitord/monitord/internal/base/numeric"
)

// A payoff is a one-sided test martingale for a Brownian motion s(t), 0 ≤ t ≤ 1, that is worth nothing at the end
// unless s(1) > finish. It mixes, over a few drifts λ, the likelihood ratio given that the walk ends above finish:
//
//	exp(λs − λ²t/2) · Φ((s + λ(1 − t) − finish)/√(1 − t)) / Φ(λ − finish)
//
// That is (1) of docs/methods/planned.md.
type payoff struct {
	finish float64
	drifts [len(driftMix)]float64
	// logWeights have the drifts' shares over their chances to end above finish.
	logWeights [len(driftMix)]float64
}

// driftMix has the drifts as multiples of the one that a single look finds with usualPower. The first buys power at
// the horizon, and the others buy early stops. TestPlannedSampleSizes fixes them.
var driftMix = [...]struct{ multiple, share float64 }{{0, 0.75}, {1.25, 0.22}, {2.9, 0.03}}

// usualPower is what most designs are sized for.
const usualPower = 0.8

// newPayoff returns the payoff that has just reached the threshold where it ends at finish.
func newPayoff(logThreshold float64) payoff {
	var p payoff
	usual := usualDrift(-distuv.UnitNormal.Quantile(math.Exp(-logThreshold)))
	surplus := func(finish float64) float64 {
		p.finish = finish
		total := newLogSum()
		for i, mix := range driftMix {
			drift := mix.multiple * usual
			p.drifts[i], p.logWeights[i] = drift, math.Log(mix.share)-numeric.LogNormalCDF(drift-finish)
			total.add(p.logWeights[i] + drift*(finish-drift/2))
		}
		return total.log() - logThreshold
	}
	surplus(numeric.Root(surplus, -farthestZ, farthestZ) + roundingSlack)
	return p
}

// farthestZ is beyond every boundary: its tail is under 10⁻³⁰⁰.
const farthestZ = 38

// usualDrift is the drift at which a walk ends above finish with usualPower.
func usualDrift(finish float64) float64 { return finish + zOfUsualPower }

var zOfUsualPower = distuv.UnitNormal.Quantile(usualPower)

// logE is the log of the martingale at the time t, where the walk is z standard deviations from 0.
func (p *payoff) logE(t, z float64) float64 {
	s, left := z*math.Sqrt(t), 1-t
	total, perSD := newLogSum(), 1/math.Sqrt(left)
	for i, drift := range p.drifts {
		term := p.logWeights[i] + drift*(s-drift*t/2)
		if left > 0 {
			total.add(term + numeric.LogNormalCDF((s+drift*left-p.finish)*perSD))
		} else if s > p.finish {
			total.add(term)
		}
	}
	return total.log()
}

// boundary is the z at which the martingale reaches a threshold at the time t.
func (p *payoff) boundary(t, logThreshold float64) float64 {
	return numeric.Root(func(z float64) float64 { return max(p.logE(t, z)-logThreshold, -1) }, -farthestZ, farthestZ)
}
