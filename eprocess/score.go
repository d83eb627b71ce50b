package eprocess

import (
	"math"
	"slices"

	"github.com/monitord/monitord/internal/base/numeric"
)

// A score is what a model's data say against one θ, as a walk that has no drift if θ holds. Its unit is that of the
// model's ladder. docs/methods/planned.md has each model's, under "The score".
type score struct {
	sum, variance float64
	// skew is the walk's third cumulant over its variance.
	skew float64
	// jump is the gap between the values that the sum can take, or 0 if it is continuous.
	jump float64
}

// scored is a process that has a score against each θ inside its range, for alternatives on one side.
type scored interface {
	Process
	scoreAt(theta float64, side Side) score
}

// slowlyScored is a process whose score takes a pass over its values.
type slowlyScored interface {
	// scoreMayReach is false only if z²/2 is below need on that side.
	scoreMayReach(theta float64, side Side, need float64) bool
}

// z is the score as a standard normal, counted towards a side. It errs low where the walk is too short to be normal.
// The sum loses half a jump, which is the continuity correction, and the shift of a skewed sum's median. The variance
// grows with the long tail, as in Bernstein's inequality.
func (s score) z(side Side) float64 {
	if s.variance <= 0 {
		return 0
	}
	sum, skew := float64(side)*s.sum, float64(side)*s.skew
	sum += min(skew, 0)/6 - s.jump/2
	return sum / math.Sqrt(s.variance+max(sum*skew, -s.variance)/3)
}

// within widens a score by an allowance.
func (s score) within(allowed allowance) score {
	s.variance *= float64(allowed)
	return s
}

func (p *oneSample) score(theta float64) score {
	return p.model.family.score(p.n, p.excess(theta), theta)
}

func (p *bernoulli) scoreAt(theta float64, _ Side) score { return p.score(theta).within(p.allowed()) }

func (p *exponential) scoreAt(theta float64, _ Side) score {
	return p.score(theta).within(p.allowedAt(theta))
}

func (p *stratified) scoreAt(theta float64, side Side) score {
	return p.strata.total().(scored).scoreAt(theta, side)
}

func binomialScore(n, excess, p float64) score { return score{excess, n * p * (1 - p), 1 - 2*p, 1} }

func poissonScore(n, excess, rate float64) score { return score{excess, n * rate, 1, 1} }

func exponentialScore(n, excess, mean float64) score { return score{excess / mean, n, 2, 0} }

func (p *poisson) scoreAt(theta float64, _ Side) score {
	return p.score(theta).within(p.allowedAt(theta))
}

func (p *gaussian) scoreAt(theta float64, _ Side) score {
	return score{sum: p.excess(theta) / p.model.sd, variance: p.n}.within(p.allowed())
}

func (p *gaussianArms) scoreAt(theta float64, _ Side) score {
	sum, variance := p.walk(theta)
	return score{sum: sum / p.model.sd, variance: variance}.within(p.allowed())
}

// scoreAt turns t on ν degrees of freedom into z by z² = (ν − ½)·ln(1 + t²/ν), with 2u/(2 + u) in place
// of ln(1 + u), which it never exceeds.
func (p *tTest) scoreAt(theta float64, _ Side) score {
	mean, squares := p.about(theta)
	if squares == 0 || p.rows < 2 {
		return score{}
	}
	sd := math.Sqrt((squares + p.weight*mean*mean/2) / (p.rows - 1.5))
	return score{sum: p.weight * mean / sd * p.unit(), variance: p.clock()}.within(p.allowedAt(theta))
}

// ownScore takes the variance from the n residuals themselves. A sample that falls short has seen too few of the
// values in its long tail, so it gets back the variance that those would have brought: as much as the values seen
// suggest, and no less in all than if the whole shortfall were values of the size unseen.
func ownScore(sum float64, c cost, n, unseen float64) score {
	s := score{sum: sum, variance: c.squares}
	if c.squares > 0 {
		s.variance += max(-sum*c.cubes/c.squares, 0)
		// Normal residuals have a fourth moment of three times the squared variance. The rest is from rare jumps.
		s.jump = math.Sqrt(max(c.fourths/c.squares-3*c.squares/n, 0))
	}
	s.variance = max(s.variance, math.Abs(sum)*unseen)
	return s
}

func (p *bounded) scoreAt(theta float64, side Side) score {
	share := p.share(theta)
	sum, _ := p.about(share)
	_, c := p.about(p.first + p.total/max(p.n, 1))
	perRoom := 1 / room(share, side)
	var staked cost
	staked.merge(c, perRoom)
	return ownScore(sum*perRoom, staked, p.n, 1)
}

// armStakes is what one observation of each arm moves a contrast by, on average over the blocks.
func (b *bets) armStakes(c contrast) [2]float64 {
	control, treatment := &b.arms[Control], &b.arms[Treatment]
	return [2]float64{
		c.share[Control] * b.weight / (control.n - control.openN),
		c.share[Treatment] * b.weight / (treatment.n - treatment.openN),
	}
}

// residuals joins the arms' costs, each with the sign and share that it has in a contrast.
func (b *bets) residuals(c contrast) (both cost) {
	both.merge(b.costs[Control], -c.share[Control])
	both.merge(b.costs[Treatment], c.share[Treatment])
	return both
}

func (p *boundedArms) scoreAt(theta float64, _ Side) score {
	if p.weight == 0 {
		return score{}
	}
	c := p.at(theta)
	stakes := p.armStakes(c)
	return ownScore(c.sum, p.residuals(c), p.arms[Control].n+p.arms[Treatment].n, max(stakes[Control], stakes[Treatment])).
		within(p.allowed())
}

func (p *exponentialArms) scoreAt(theta float64, _ Side) score {
	if p.weight == 0 {
		return score{}
	}
	c := p.at(theta)
	both := p.residuals(c)
	return score{sum: c.sum, variance: both.squares, skew: -2 * both.cubes / both.squares}.within(p.allowed())
}

// likeliestControl is the control's rate that best fits the rates seen, if the treatment's is θ above it. A rate r has
// the variance r(1 − r/highest), and treated is the treatment's share of the observations.
func likeliestControl(seen [2]float64, treated, theta, highest float64) float64 {
	if theta == 0 {
		return seen[Control] + treated*(seen[Treatment]-seen[Control])
	}
	pull := func(seen, rate float64) float64 { return (seen - rate) / max(rate*(1-rate/highest), 1/MaxValue) }
	slope := func(rate float64) float64 {
		return (1-treated)*pull(seen[Control], rate) + treated*pull(seen[Treatment], rate+theta)
	}
	// It lies between the rates that suit each arm alone.
	inRange := func(rate float64) float64 { return min(max(rate, 0, -theta), highest-max(theta, 0)) }
	a, b := inRange(seen[Control]), inRange(seen[Treatment]-theta)
	lo, hi := min(a, b), max(a, b)
	inset := (hi - lo) * roundingSlack // a variance may be 0 at an end
	switch atLo, atHi := slope(lo+inset), slope(hi-inset); {
	case !(atLo > 0):
		return lo
	case !(atHi < 0):
		return hi
	default:
		return numeric.RootFrom(slope, lo+inset, atLo, hi-inset, atHi, roundingSlack)
	}
}

// ratesScore takes its moments at the two rates that differ by θ and fit the data best, as the Farrington-Manning
// test does. each gives the score of so many observations at a rate.
// It needs the blocks to be weighed by their information, as [Planned] has them.
func (b *bets) ratesScore(theta, highest float64, each func(n, excess, rate float64) score) score {
	if b.weight == 0 {
		return score{}
	}
	control, treatment := &b.arms[Control], &b.arms[Treatment]
	treated := (treatment.n - treatment.openN) / (treatment.n - treatment.openN + control.n - control.openN)
	pooled := (control.score + treated*(treatment.score-control.score)) / b.weight
	var rates [2]float64
	if b.model.design.Ratio {
		rates[Control] = min(pooled/(1+treated*(theta-1)), highest/max(theta, 1))
		rates[Treatment] = rates[Control] * theta
	} else {
		rates[Control] = likeliestControl([2]float64{control.score / b.weight, treatment.score / b.weight}, treated, theta, highest)
		rates[Treatment] = rates[Control] + theta
	}
	c := b.at(theta)
	// One observation moves the sum by its arm's stake.
	down, up := c.share[Control]*treated, c.share[Treatment]*(1-treated)
	lower, upper := each(b.weight/treated, 0, rates[Control]), each(b.weight/(1-treated), 0, rates[Treatment])
	s := score{sum: c.sum, variance: down*down*lower.variance + up*up*upper.variance, jump: max(down, up)}
	if s.variance > 0 {
		s.skew = (up*up*up*upper.variance*upper.skew - down*down*down*lower.variance*lower.skew) / s.variance
	}
	return s
}

func (p *bernoulliArms) scoreAt(theta float64, _ Side) score {
	return p.ratesScore(theta, 1, binomialScore).within(p.allowed())
}

func (p *poissonArms) scoreAt(theta float64, _ Side) score {
	return p.ratesScore(theta, math.Inf(1), poissonScore).within(p.allowed())
}

func (p *means) scoreAt(theta float64, side Side) score {
	if p.clock() == 0 || p.undefined() {
		return score{}
	}
	sum, variances := p.walk(theta)
	sums := p.staked()
	lag := p.lag(&sums)
	if d := &p.model.design; d.Ratio {
		lag *= shares(theta / d.Null)[Treatment]
	}
	if lag*float64(side) > 0 {
		sum -= lag
	}
	staked := score{sum: sum, variance: variances[(side+1)/2]}
	staked = staked.within(p.allowedAt(theta, staked.variance))
	if theta != indicator(p.model.design.Ratio) {
		// Arms that differ don't share their tail, so a whole rare value is taken off, and not half of one.
		staked.jump = 2 * p.jump() * p.weight / p.smallerArm()
	}
	if p.whole.weight == 0 || staked.z(side) <= wholeSlackZ {
		return staked
	}
	var whole score
	whole.sum, whole.variance = p.wholeAt(theta)
	if limit := max(whole.z(side), 0) + wholeSlackZ; limit < staked.z(side) {
		staked.sum *= limit / staked.z(side)
	}
	return staked
}

// wholeSlackZ is wholeSlack as a z, near a boundary.
const wholeSlackZ = wholeSlack / 3.

func (p *quantile) scoreAt(theta float64, side Side) score {
	n, counts := p.n[Control], p.counts(theta)
	if side == Above {
		return binomialScore(n, counts.above-n*(1-p.q), 1-p.q)
	}
	return binomialScore(n, n*p.q-counts.below, 1-p.q)
}

// scoreAt has the signed root of the two sign tests' least joint deviance as its z.
func (p *quantileArms) scoreAt(theta float64, side Side) score {
	if p.n[Control] == 0 || p.n[Treatment] == 0 {
		return score{}
	}
	root := func(low Arm) float64 {
		return math.Sqrt(2 * p.leastOver(low, theta, math.Inf(-1), p.devianceTest(low), p.devianceTest(1-low)))
	}
	variance := information(p.n[Control], p.n[Treatment]) * p.q * (1 - p.q)
	jump := max(p.n[Control], p.n[Treatment]) / (p.n[Control] + p.n[Treatment])
	return score{sum: (root(Control) - root(Treatment)) * math.Sqrt(variance), variance: variance, jump: jump}
}

// devianceTest is a signTest with no prior, whose value is the maximised log likelihood ratio.
func (p *quantileArms) devianceTest(arm Arm) signTest {
	return signTest{n: p.n[arm], q: p.q, best: p.n[arm] * p.q, maximised: true}
}

func (p *quantileArms) scoreMayReach(theta float64, side Side, need float64) bool {
	i, low := slices.Index(p.model.watched, theta), Control
	if side == Below {
		low = Treatment
	}
	return i < 0 || p.devianceTest(low).tooMany(p.pivots[i].counts[low].below)+
		p.devianceTest(1-low).tooFew(p.pivots[i].counts[1-low].above) >= need
}

// score is the logrank statistic against a hazard ratio.
func (e expectation) score() score {
	if e.events == 0 {
		return score{}
	}
	share := e.expected / e.events
	return score{e.treated - e.expected, e.variance, 1 - 2*share, max(share, 1-share)}
}

func (p *stratified) scoreMayReach(theta float64, side Side, need float64) bool {
	if slow, ok := p.strata.total().(slowlyScored); ok {
		return slow.scoreMayReach(theta, side, need)
	}
	z := p.scoreAt(theta, side).z(side)
	return !(z < math.Sqrt(2*need))
}
