package eprocess

import "math"

// bets compares two arms by staking on each observation. With a centre c that is fixed before x is seen,
// (1 + t(x − c))·exp(−t(μ − c)) has a mean of at most 1. Its log is t(x − μ) less a cost that is free of
// μ, and within a block the stakes are such that the arms' μ cancel but for θ.
// See "Bets" in docs/methods/e-processes.md.
type bets struct {
	model *Model
	blocks
	costs  [2]cost
	swings *swings
	// pool is the sum of all strata, or nil without any. A stratum is lent it before each observation, and does not
	// store it. A sum is its own pool.
	pool *blocks
}

func (m *Model) newBets() bets { return bets{model: m, swings: m.newSwings()} }

// watchSwings takes a row of counts, and says whether it has ended a period. trials says that its size is no exposure.
func (b *bets) watchSwings(arm Arm, events, size float64, ended, trials bool) {
	if b.swings != nil {
		if b.swings.add(arm&1, events, size); ended {
			b.swings.endPeriod(trials)
		}
	}
}

const (
	// largestBet keeps every factor 1 + step·u positive.
	largestBet = 0.9
	// tunedBet is the rung to which a design with an effect scales its stakes.
	tunedBet = 0.45
	// typicalLogOdds is the centre of the default ladder for a log odds ratio, or a log ratio of rates.
	typicalLogOdds = 0.25
	// evenStake is the smaller arm's stake in a block of the planned allocation. A stake is at most 1, so this
	// leaves room for a block that is a little uneven. TestSamplesToADecision fixes it.
	evenStake = 0.87
)

// useBets prepares a model of two arms. Stakes are tuned to the design's effect if they are tunable. They are not where
// that takes earlier rows and a first row of counts may be most of the data.
func (m *Model) useBets(typical float64, tunable bool) error {
	d := m.design
	m.leverage = evenStake / max(d.Allocation, 1-d.Allocation)
	m.ladder = evenLadder(typical/m.leverage, 0, largestBet)
	if m.tunedBets = d.Effect != 0 && tunable; m.tunedBets {
		m.ladder = evenLadder(tunedBet, tunedShare, largestBet)
	}
	return m.onlyMixture()
}

// expectedDifference is the design's effect as a difference between arms that have about this mean.
func (m *Model) expectedDifference(mean float64) float64 {
	if !m.design.Ratio {
		return m.design.Effect
	}
	return math.Abs(mean * m.expectedLogRatio())
}

func (m *Model) expectedLogRatio() float64 {
	below, above := m.expected()
	if m.design.Alternative == Below {
		return math.Log(m.design.Null / below)
	}
	return math.Log(above / m.design.Null)
}

// blockWeight is for a block with these sizes. best is the stake per unit of information that would
// suit the design's effect, as far as earlier blocks tell.
func (b *bets) blockWeight(sizes [2]float64, best float64) float64 {
	m := b.model
	weight := min(m.leverage*information(sizes[Control], sizes[Treatment]), sizes[Control], sizes[Treatment])
	if m.tunedBets {
		weight *= min(1, best/(m.leverage*tunedBet))
	}
	return weight
}

// bestStake suits the expected difference between arms with this variance, or the one that closed blocks show beyond
// three standard errors. Without that, stakes that are tuned to a slight effect would be slow to find a disaster.
func (b *bets) bestStake(expected, variance float64) float64 {
	m, earlier := b.model, b.earlier()
	if !m.tunedBets || earlier.weight == 0 {
		return expected / variance
	}
	n0, control := earlier.arms[Control].closed()
	n1, treatment := earlier.arms[Treatment].closed()
	control, treatment = control/n0, treatment/n1
	plain := bets{model: m, blocks: blocks{weight: 1, arms: [2]armBlocks{{score: control}, {score: treatment}}}}
	if m.logScores {
		plain.arms[Control].score, plain.arms[Treatment].score = math.Log(control), math.Log(treatment)
	}
	const byChance = 3 // standard errors; TestOrdinaryEffectsAreFound fixes it
	seen := math.Abs(plain.at(m.design.Null).sum) - byChance*math.Sqrt(variance/information(n0, n1))
	if seen > expected {
		return seen / variance
	}
	return expected / variance
}

// mix is the ladder's evidence.
func (b *bets) mix(c contrast, side Side, allowed allowance) float64 {
	var up, down [2]worst
	if side != Below {
		up = [2]worst{b.costs[Control].worst(-1), b.costs[Treatment].worst(1)}
	}
	if side != Above {
		down = [2]worst{b.costs[Control].worst(1), b.costs[Treatment].worst(-1)}
	}
	return b.model.ladder.mix(side, func(r *rung) float64 {
		w, t := &up, r.step
		if t < 0 {
			w, t = &down, -t
		}
		return allowed.on(r.step*c.sum - w[Control].at(t*c.share[Control]) - w[Treatment].at(t*c.share[Treatment]))
	})
}

// mayReach uses that a cost is at least the variance times t − ln(1 + t), then that it is at least its series
// to the third power.
func (b *bets) mayReach(c contrast, side Side, logThreshold float64) bool {
	variance := c.variance(b.costs[Control].squares, b.costs[Treatment].squares)
	const leastCost = 0.6 // below 2(t − ln(1 + t))/t² for every t up to 1
	need := oneSided(side, logThreshold)
	if !mayReach(c.sum, 2*max(variance-math.Abs(c.sum), leastCost*variance), side, need) {
		return false
	}
	cube := func(arm Arm) float64 { return c.share[arm] * c.share[arm] * c.share[arm] * b.costs[arm].cubes }
	skew := (cube(Treatment) - cube(Control)) / 3
	rungs, total := b.model.ladder.up, newLogSum()
	if c.sum < 0 {
		rungs = b.model.ladder.down
	}
	for i := len(rungs) - 1; i >= 0; i-- {
		r := &rungs[i]
		x := r.step * (c.sum - r.step*(variance/2-r.step*skew))
		if total.add(x + r.logWeight); r.step*c.sum < 1 {
			total.add(1) // for all the shorter rungs
			break
		}
	}
	return need <= 0 || total.log() >= need
}

// at is the contrast for observations that were added as their share of the model's span.
func (b *bets) at(theta float64) contrast {
	m := b.model
	if m.logScores {
		return b.contrast(false, math.Log(max(theta, 1e-300)), 0, 1)
	}
	return b.contrast(m.design.Ratio, theta, m.origin, m.span)
}

func (b *bets) allowed() allowance { return b.swings.allowance(b.model, true) }

func (b *bets) LogE(theta float64) float64 { return b.Evidence(theta, Both) }

func (b *bets) Evidence(theta float64, side Side) float64 {
	return b.evidence(theta, side, b.allowed())
}

func (b *bets) evidence(theta float64, side Side, allowed allowance) float64 {
	switch m := b.model; {
	case theta < m.lo || theta > m.hi:
		return outOfRange(theta > m.hi, side)
	case b.weight == 0:
		return 0
	}
	logE := b.mix(b.at(theta), side, allowed)
	if !b.backstopped(theta, side) {
		return logE
	}
	// With a centre of 0, the control's stake may be any size: here θ/2, against the treatment's −1/2.
	m := b.model
	score := func(arm Arm) float64 { return (b.arms[arm].score*m.span + b.weight*m.origin) / (m.span + m.origin) }
	return withBackstop(logE, allowed.on(score(Control)*math.Log1p(theta/2)-score(Treatment)*math.Ln2))
}

// backstopFrom is the multiple of the null from which the evidence against a ratio has its backstop.
const backstopFrom = 4

// backstopped is true of a ratio so large that the ladder's evidence against it would level off.
func (b *bets) backstopped(theta float64, side Side) bool {
	d := &b.model.design
	return d.Ratio && side == Both && theta > backstopFrom*d.Null && !b.model.logScores
}

func (b *bets) Reaches(theta float64, side Side, logThreshold float64) bool {
	return b.screen(theta, side, logThreshold) && b.Evidence(theta, side) >= logThreshold
}

// screen is false only if the evidence is below the threshold.
func (b *bets) screen(theta float64, side Side, logThreshold float64) bool {
	return theta < b.model.lo || theta > b.model.hi || b.backstopped(theta, side) ||
		b.mayReach(b.at(theta), side, logThreshold)
}

// describe is the summary of observations that were added as their share of the model's span. It is given the
// variance of one observation of an arm with this mean.
func (b *bets) describe(variance func(arm Arm, mean float64) float64) Summary {
	m := b.model
	s := b.summary(m, m.origin, m.span, variance)
	variances := [2]float64{b.costs[Control].squares, b.costs[Treatment].squares}
	w := b.weighted(m.design.Ratio && !m.logScores, m.origin, m.span, variances)
	if m.logScores {
		w.estimate = math.Exp(w.estimate)
		w.stdErr *= w.estimate
	}
	s.prefer(w, b.pool == &b.blocks || m.design.Ramped)
	return s
}

func (b *bets) clock() float64 {
	return b.at(b.model.design.Null).variance(b.costs[Control].squares, b.costs[Treatment].squares)
}

func (b *bets) Fault() string { return "" }

func (b *bets) code(c *codec) *codec {
	for arm := range b.costs {
		b.costs[arm].code(c)
	}
	return b.blocks.code(c)
}

// memory is about how many observations a centre is the mean of. It follows a drift, and adds 0.1% to the variance.
const memory = 500

// follow moves a centre towards the mean of an arm's open block, as if a first observation had been at the start.
func (a *armBlocks) follow(centre float64) float64 {
	return centre + (a.openSum-a.openN*centre)/(a.openN+min(a.n-a.openN+1, memory))
}
