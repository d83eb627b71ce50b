package eprocess

import "math"

// bernoulliArms compares two probabilities.
type bernoulliArms struct {
	bets
	// centres forecast each arm's next value.
	centres [2]float64
}

func (p *bernoulliArms) Observe(o Observation) {
	due := p.add(&o, p.model.count(&o), o.Value, p.pool != nil) ||
		o.MidRound && p.grosslyApart(p.model.design.Allocation)
	if p.watchSwings(o.Arm, o.Value, o.Count, due, true); due {
		p.closeBlock()
	}
}

func (p *bernoulliArms) flush(bool) {
	if p.comparable() {
		p.closeBlock()
	}
}

func (p *bernoulliArms) closeBlock() {
	var sizes [2]float64
	var costs [2]cost
	for arm := range p.arms {
		sizes[arm], costs[arm] = p.arms[arm].binaryCost(p.centre(Arm(arm), p.centres[arm]))
	}
	n0, successes0 := p.earlier().arms[Control].closed()
	n1, successes1 := p.earlier().arms[Treatment].closed()
	rate := (successes0 + successes1 + 1) / (n0 + n1 + 2) // Laplace's rule
	weight := p.blockWeight(sizes, p.bestStake(p.model.expectedDifference(rate), rate*(1-rate)))
	for arm := range p.arms {
		p.costs[arm].merge(costs[arm], weight/sizes[arm])
		p.centres[arm] = p.arms[arm].follow(p.centres[arm])
	}
	p.close(weight)
}

func (p *bernoulliArms) sum(other, old poolable) poolable {
	into := reuse[bernoulliArms](old)
	into.setToSum(&p.bets, baseOf(other))
	return into
}

// binaryCost returns how many of the open block's observations are bet on, and their residuals.
//
// A block that dwarfs all before it, such as a first row of counts, has no good centre. A random few of
// its observations are then set aside to give one, and the cost is the mean over every such choice.
func (a *armBlocks) binaryCost(centre float64) (size float64, c cost) {
	n, successes := a.openN, a.openSum
	if !a.dwarfsEarlier() {
		c.add(1-centre, successes)
		c.add(-centre, n-successes)
		return n, c
	}
	aside := math.Ceil(math.Sqrt(n))
	for x, times := range [2]float64{n - successes, successes} {
		// The centre is the mean of a draw from the other observations; drawing with replacement costs more.
		rest := min(max((successes-float64(x))/(n-1), 0), 1)
		u, v := float64(x)-rest, rest*(1-rest)
		second, third, fourth := v/aside, -v*(1-2*rest)/(aside*aside), v*(3*v*aside+1-6*v)/(aside*aside*aside)
		times *= (n - aside) / n
		c.add(u, times)
		c.merge(cost{times * second, times * (3*u*second + third), times * (6*u*u*second + 4*u*third + fourth)}, 1)
	}
	return n - aside, c
}

// fewestToSetAside is the size of block from which setting some observations aside costs less than a poor centre.
const fewestToSetAside = 50

func (a *armBlocks) dwarfsEarlier() bool {
	earlier, _ := a.closed()
	return a.openN >= fewestToSetAside && earlier*earlier < a.openN
}

func (p *bernoulliArms) Summary() Summary {
	return p.describe(func(_ Arm, rate float64) float64 { return rate * (1 - rate) })
}

func (p *bernoulliArms) code(c codec) codec {
	return *p.swings.code(p.bets.code(&c).floats(&p.centres[Control], &p.centres[Treatment]))
}

func (p *bernoulliArms) AppendBinary(b []byte) ([]byte, error) { return p.code(writer(b)).written() }

func (p *bernoulliArms) UnmarshalBinary(b []byte) error { return p.code(reader(b)).read() }
