package eprocess

import (
	"fmt"
	"math"
)

// MaxLevels is the most levels that an [Ordinal] model takes.
const MaxLevels = 101

// Ordinal compares two arms of ordered levels, such as the modified Rankin scale. An observation's Value is its level,
// from 0 up. θ is the win probability: the chance that a treated unit is at a higher level than a control, with a tie
// as a half. It takes [Difference] for its arms, and a Null of 0.5 for no effect.
type Ordinal struct{ Levels int }

func (Ordinal) rows() Rows { return Rows{} }

// rankVariance is that of a uniform rank between 0 and 1. Ties make it less.
const rankVariance = 1. / 12

func (s Ordinal) build(m *Model) error {
	d := m.design
	switch {
	case s.Levels < 2 || s.Levels > MaxLevels:
		return refuse("Ordinal.Levels", "ordinal needs 2 to %d levels, lowest first, such as [none, mild, severe]", MaxLevels)
	case !d.TwoArms:
		return refuse("Design.Arms", "ordinal compares two arms; for one sample, use Model eprocess.Multinomial")
	case d.Ratio:
		return refuse("Ratio", "ordinal is about the win probability, which is no ratio: remove it")
	case d.Probabilities:
		return refuse("Design.Model", "ordinal needs shares that are fixed in advance; "+
			"under a bandit, use Model eprocess.Bounded")
	case !(d.Null > 0 && d.Null < 1):
		return refuse("Design.Null", "a win probability is between 0 and 1, and 0.5 for no effect")
	}
	m.lo, m.hi = 0, 1
	m.scale.LearnsSpread, m.scale.OfRange = true, true
	m.checkValue = func(o Observation) error {
		if o.Value != math.Floor(o.Value) || o.Value < 0 || o.Value >= float64(s.Levels) {
			return fmt.Errorf("there is no level %v", o.Value)
		}
		return nil
	}
	m.newProcess = func() Process { return newOrdinal(m, s.Levels) }
	err := m.useBets(typicalBoundedBet, false)
	if d.Effect > 0 {
		m.ladder = evenLadder(min(d.Effect/rankVariance/m.leverage, largestBet), tunedShare, largestBet)
	}
	return err
}

// ordinal scores each unit by its rank among the other arm's earlier units, and bets on those scores as on bounded
// values. With F the control's mid-distribution function and G the treatment's, the treatment's mean of F less the
// control's mean of G is 2θ − 1. Adding 1 less the θ of the earlier units leaves θ, and an error that is the
// product of the errors in F and in G. See "Ordered levels" in docs/methods/e-processes.md.
type ordinal struct {
	boundedArms
	// counts has each arm's units at each level, and closed those of the blocks that have closed.
	counts, closed [2][]float64
	// ranks has each arm's mid-distribution function by the closed blocks.
	ranks [2][]float64
	// earlierWin is the win probability of those two distributions.
	earlierWin float64
}

func newOrdinal(m *Model, levels int) *ordinal {
	p := &ordinal{boundedArms: boundedArms{bets: bets{model: m}, centres: [2]float64{0.5, 0.5}}}
	for arm := range p.counts {
		p.counts[arm], p.closed[arm], p.ranks[arm] = make([]float64, levels), make([]float64, levels), make([]float64, levels)
	}
	p.rank()
	return p
}

func (p *ordinal) Observe(o Observation) {
	arm, level, before := o.Arm&1, int(o.Value), p.weight
	p.counts[arm][level]++
	o.Value = p.ranks[1-arm][level]
	p.boundedArms.Observe(o)
	p.settle(before)
}

func (p *ordinal) flush(whole bool) {
	before := p.weight
	flush(&p.boundedArms, whole)
	p.settle(before)
}

// settle completes the contrast of a block that has closed since the weight was this, and brings the ranks up to date.
func (p *ordinal) settle(weightBefore float64) {
	if p.weight == weightBefore {
		return
	}
	p.arms[Treatment].score += (p.weight - weightBefore) * (1 - p.earlierWin)
	for arm := range p.counts {
		copy(p.closed[arm], p.counts[arm])
	}
	p.rank()
}

// evenUnits is how many units, spread evenly over the levels, each arm's ranks start from. They keep the first few real
// ones from deciding the scores. TestOrdinalIsAsQuickAsAMean fixes it.
const evenUnits = 8

func (p *ordinal) rank() {
	even := evenUnits / float64(len(p.closed[Control]))
	for arm, counts := range p.closed {
		midRanks(p.ranks[arm], counts, even)
	}
	p.earlierWin, _ = meanAndVariance(p.ranks[Control], p.closed[Treatment], even)
}

// midRanks sets each level's share of the units below it, with those at it as a half. Each count has extra added.
func midRanks(ranks, counts []float64, extra float64) {
	total, below := totalOf(counts)+extra*float64(len(counts)), 0.0
	for level, count := range counts {
		ranks[level] = (below + (count+extra)/2) / total
		below += count + extra
	}
}

// meanAndVariance describes scores that occur so many times each, with extra added.
func meanAndVariance(scores, counts []float64, extra float64) (mean, variance float64) {
	total := totalOf(counts) + extra*float64(len(counts))
	for level, score := range scores {
		mean += (counts[level] + extra) * score / total
	}
	for level, score := range scores {
		variance += (counts[level] + extra) * (score - mean) * (score - mean) / total
	}
	return mean, variance
}

// Summary has the Mann-Whitney estimate, with the variance of the units' ranks in the other arm, as in the
// Brunner-Munzel test. Strata, and a ramp that confounds it, get the evidence's own contrast.
// An arm's Mean is its mean level.
func (p *ordinal) Summary() Summary {
	n := [2]float64{p.arms[Control].n, p.arms[Treatment].n}
	s := p.model.summary(n[Control] + n[Treatment])
	for arm, counts := range p.counts {
		s.Arms[arm].N = int64(n[arm])
		for level, count := range counts {
			s.Arms[arm].Mean += float64(level) * count / max(n[arm], 1)
		}
	}
	if s.Known = n[Control] > 0 && n[Treatment] > 0; !s.Known {
		return s
	}
	var space [MaxLevels]float64
	ranks, total := space[:len(p.counts[Control])], 0.0
	for _, arm := range [2]Arm{Control, Treatment} {
		midRanks(ranks, p.counts[1-arm], 0)
		mean, variance := meanAndVariance(ranks, p.counts[arm], 0)
		s.Estimate, total = min(mean, 1), total+variance/max(n[arm]-1, 1) // the treatment's mean is kept
	}
	s.StdErr = math.Sqrt(total)
	variances := [2]float64{p.costs[Control].squares, p.costs[Treatment].squares}
	s.prefer(p.weighted(false, 0, 1, variances), p.pool == &p.blocks || p.model.design.Ramped)
	return s
}

func (p *ordinal) code(c codec) codec {
	c = p.boundedArms.code(c)
	for arm := range p.counts {
		for level := range p.counts[arm] {
			c.floats(&p.counts[arm][level], &p.closed[arm][level])
		}
	}
	if c.Reading {
		p.rank()
	}
	return c
}

func (p *ordinal) AppendBinary(b []byte) ([]byte, error) { return p.code(writer(b)).written() }

func (p *ordinal) UnmarshalBinary(b []byte) error { return p.code(reader(b)).read() }
