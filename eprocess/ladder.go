package eprocess

import "math"

// A ladder is a prior on how far an alternative lies from the θ under test, in a unit that each model chooses.
// See "The ladder" in docs/methods/e-processes.md, and docs/glossary.md for the terms.
type ladder struct {
	// up and down hold the alternatives above and below, nearest first. The weights of each sum to 1.
	up, down []rung
	// slack is how far a one-sided mixture for a Gaussian walk stays below z²/2, once z is past slackFrom.
	slack float64
}

// A rung is one alternative, with its weight in the prior.
type rung struct {
	step              float64 // negative on the way down
	growth            float64 // e^step − 1
	weight, logWeight float64
}

const (
	// tunedShare is the weight that a known effect takes from the ladder around it.
	tunedShare = 0.75
	// ladderWidth is the scale of the weights' fall from the centre, in octaves. TestSamplesToADecision fixes both.
	ladderWidth = 2.3
	// longestStep keeps e^step finite.
	longestStep = 40
	// slackFrom is the z from which a ladder's slack holds. Every usual threshold lies beyond it.
	slackFrom = 2
	// sparseBelow is the octave below which each rung stands for two.
	sparseBelow = -5
	// furthestExpected is the share of the way to an end of θ's range beyond which no effect is expected.
	furthestExpected = 0.95
	// seriesBelow is the size of a log ratio up to which six terms of its exponential are good to 10⁻¹⁰.
	seriesBelow = 0.06
)

// octaves places the rungs around a centre. Far below it they are sparser, as they matter only after
// a thousand times the expected number of observations.
var octaves = []float64{-19, -17, -15, -13, -11, -9, -7, -5, -4, -3, -2, -1, 0, 1, 2, 3, 4}

// geometric returns rungs around a centre, weighed by (1 + (octave/ladderWidth)²)⁻², with a share set aside for the
// centre itself. Those beyond the limit are moved to it.
func geometric(centre, share, limit float64) []rung {
	var steps, weights []float64
	total := 0.0
	for _, octave := range octaves {
		weight := math.Pow(1+octave*octave/(ladderWidth*ladderWidth), -2)
		if octave < sparseBelow {
			weight *= 2
		}
		steps, weights, total = append(steps, min(centre*math.Exp2(octave), limit)), append(weights, weight), total+weight
	}
	var rungs []rung
	for i, step := range steps {
		weight := (1 - share) * weights[i] / total
		if octaves[i] == 0 {
			weight += share
		}
		if last := len(rungs) - 1; last >= 0 && rungs[last].step == step {
			rungs[last].weight += weight
		} else {
			rungs = append(rungs, rung{step: step, weight: weight})
		}
	}
	return rungs
}

// newLadder takes the rungs of each side with positive steps.
func newLadder(up, down []rung) *ladder {
	signed := func(rungs []rung, sign float64) (out []rung) {
		for _, r := range rungs {
			out = append(out, rung{sign * r.step, math.Expm1(sign * r.step), r.weight, math.Log(r.weight)})
		}
		return out
	}
	return &ladder{up: signed(up, 1), down: signed(down, -1), slack: min(slackOf(up), slackOf(down))}
}

// evenLadder is the same on both sides.
func evenLadder(centre, share, limit float64) *ladder {
	rungs := geometric(centre, share, limit)
	return newLadder(rungs, rungs)
}

// slackOf bounds the mixture's share of the maximised likelihood ratio, Σ w·exp(−(step/best − 1)²z²/2),
// which falls as z grows. Each cell of a grid of the best step gives each rung its largest term there.
func slackOf(rungs []rung) float64 {
	const cell = 1.05
	most := 0.0
	for best := rungs[0].step; best <= rungs[len(rungs)-1].step; best *= cell {
		share := 0.0
		for _, r := range rungs {
			miss := max(0, r.step/(best*cell)-1, 1-r.step/best)
			share += r.weight * math.Exp(-miss*miss*slackFrom*slackFrom/2)
		}
		most = max(most, share)
	}
	return -math.Log(most) - roundingSlack
}

// ladderFor returns the default collection: around a typical step or, if the design has an effect, tuned to it.
// stepTo gives the signed step from the null to another θ.
func (m *Model) ladderFor(typical float64, stepTo func(theta float64) float64) *ladder {
	if m.design.Effect == 0 {
		return evenLadder(typical, 0, longestStep)
	}
	below, above := m.expected()
	towards := func(theta float64) []rung { return geometric(math.Abs(stepTo(theta)), tunedShare, longestStep) }
	return newLadder(towards(above), towards(below))
}

// scaledLadder is the default collection of a model that learns what step an effect is, and makes that its unit.
func (m *Model) scaledLadder(typical float64) *ladder {
	if m.design.Effect == 0 {
		return evenLadder(typical, 0, longestStep)
	}
	return evenLadder(1, tunedShare, longestStep)
}

// expected returns the null less and plus the effect, each kept inside the range of θ.
func (m *Model) expected() (below, above float64) {
	null, effect := m.design.Null, m.design.Effect
	return max(null-effect, null-furthestExpected*(null-m.lo)), min(null+effect, null+furthestExpected*(m.hi-null))
}

// mix is the log of the mixture of e^logRatio, which must have one peak along each side's rungs. Terms that
// no longer count are left out, which can only lower it.
func (l *ladder) mix(side Side, logRatio func(r *rung) float64) float64 {
	// Most rungs are so short that their ratio is near 1, and needs no exponential.
	near, far := 0.0, newLogSum()
	for i, rungs := range [2][]rung{l.up, l.down} {
		if side == [2]Side{Below, Above}[i] {
			continue
		}
		for k := range rungs {
			r := &rungs[k]
			x := logRatio(r)
			if math.Abs(x) < seriesBelow {
				near += r.weight * (1 + x*(1+x*(1./2+x*(1./6+x*(1./24+x/120))))) // never above e^x
			} else if x < 0 && (x < far.top-negligible || near > 0 && x < -2*negligible) {
				break
			} else {
				far.add(x + r.logWeight)
			}
		}
	}
	share := 1.0
	if side == Both {
		share = 0.5
	}
	if near > 0 && far.top < 0 {
		return math.Log(share * (near + far.scaled*math.Exp(far.top)))
	}
	if near > 0 {
		far.scaled += near * math.Exp(-far.top)
	}
	return far.top + math.Log(share*far.scaled)
}

// walk is the evidence of a Gaussian walk that is at sum when its variance is time.
func (l *ladder) walk(sum, time float64, side Side) float64 {
	return l.mix(side, func(r *rung) float64 { return r.step * (sum - r.step*time/2) })
}

// walkMayReach is false only if walk is below the threshold.
func (l *ladder) walkMayReach(sum, time float64, side Side, logThreshold float64) bool {
	return mayReach(sum, 2*time, side, l.need(side, logThreshold))
}

// need is a value that z²/2 must reach for a walk to reach the threshold.
func (l *ladder) need(side Side, logThreshold float64) float64 {
	need := oneSided(side, logThreshold)
	if need > slackFrom*slackFrom/2 {
		need += l.slack
	}
	return max(need, 0)
}

// mayReach takes sum²/spread as a bound on the log e-value on the side of sum's sign, and 0 as one on the other.
func mayReach(sum, spread float64, side Side, need float64) bool {
	return need <= 0 || sum*sum >= need*spread && sum*float64(side) >= 0
}

// oneSided is a log e-value that one side must reach for the evidence to reach the threshold. Of two
// sides, that against the data has an e-value of at most 1, so the other needs 2e^threshold − 1.
func oneSided(side Side, logThreshold float64) float64 {
	// From a threshold of ln 10 on, that is over 1.9 times e^threshold.
	const fromLog10, log19Tenths = 2.3, 0.64
	if side == Both && logThreshold > fromLog10 {
		return logThreshold + log19Tenths
	}
	return logThreshold - roundingSlack
}
