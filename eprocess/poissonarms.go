package eprocess

import "math"

// poissonArms compares two rates. It bets on each event, with a centre of 0.
type poissonArms struct {
	bets
	rows [2]float64
	last [2]neighbour
	// lastBlock is for rows with so many events that they would show any drift.
	lastBlock neighbour
	dispersion
}

func (p *poissonArms) Observe(o Observation) {
	m, exposure := p.model, p.model.count(&o)
	p.rows[o.Arm&1]++
	due := p.bets.add(&o, exposure, o.Value, p.pool != nil)
	large := p.isLarge(exposure)
	if !large {
		p.watch(&p.last[o.Arm&1], o.Value, exposure, m.guardWeight(o.Arm))
	}
	if m.design.Counts {
		due = !o.MidRound && p.exposureDue() || o.MidRound && p.grosslyApart(m.design.Allocation)
	}
	if due && large {
		p.watchBlock()
	}
	if p.watchSwings(o.Arm, o.Value, exposure, due, false); due {
		p.flush(false)
	}
}

func (p *poissonArms) isLarge(exposure float64) bool {
	return p.model.design.Counts && exposure*p.events() >= largeRow*(p.arms[Control].n+p.arms[Treatment].n)
}

func (p *poissonArms) events() float64 { return p.arms[Control].sum + p.arms[Treatment].sum }

func (p *poissonArms) flush(bool) {
	if !p.comparable() {
		return
	}
	best := typicalLogOdds
	exposure0, events0 := p.earlier().arms[Control].closed()
	exposure1, events1 := p.earlier().arms[Treatment].closed()
	if p.earlier().weight > 0 && exposure0+exposure1 > 0 {
		rate := (events0 + events1 + 1) / (exposure0 + exposure1)
		best = p.bestStake(p.model.expectedDifference(rate), rate)
	}
	weight := p.blockWeight([2]float64{p.arms[Control].openN, p.arms[Treatment].openN}, best)
	for arm, a := range p.arms {
		p.costs[arm].add(weight/a.openN, a.openSum)
	}
	p.close(weight)
}

func (p *poissonArms) sum(other, old poolable) poolable {
	into := reuse[poissonArms](old)
	into.setToSum(&p.bets, baseOf(other))
	into.rows, into.dispersion = p.rows, p.dispersion
	if o, ok := other.(*poissonArms); ok {
		into.rows = [2]float64{p.rows[Control] + o.rows[Control], p.rows[Treatment] + o.rows[Treatment]}
		into.spread.absorb(&o.spread)
	}
	return into
}

func (p *poissonArms) allowed() allowance { return p.allowance(p.model, p.swings, p.events()) }

// largeRow is the expected number of events from which the guard leaves a row to its block.
const largeRow = 20

// exposureDue sizes a block by the events that earlier blocks lead it to expect, as an exposure has no natural unit.
func (p *poissonArms) exposureDue() bool {
	c, t := &p.arms[Control], &p.arms[Treatment]
	if c.openN == 0 || t.openN == 0 {
		return false
	}
	events, exposure := c.sum-c.openSum+t.sum-t.openSum, c.n-c.openN+t.n-t.openN
	expected := p.openInformation() * events
	return expected*expected >= min(fullBlock*fullBlock, events/16)*exposure*exposure
}

// watchBlock compares neighbouring blocks' log ratios of rates, which are nearly normal.
func (p *poissonArms) watchBlock() {
	c, t := &p.arms[Control], &p.arms[Treatment]
	controls, treated := c.openSum+c.openN/(c.openN+t.openN), t.openSum+t.openN/(c.openN+t.openN)
	weight := information(controls, treated)
	p.spread.watch(&p.lastBlock, weight*math.Log(treated/t.openN*c.openN/controls), weight, 1, 1)
}

func (p *poissonArms) LogE(theta float64) float64 { return p.Evidence(theta, Both) }

func (p *poissonArms) Evidence(theta float64, side Side) float64 {
	return p.evidence(theta, side, p.allowed())
}

func (p *poissonArms) Reaches(theta float64, side Side, logThreshold float64) bool {
	return p.screen(theta, side, logThreshold) && p.Evidence(theta, side) >= logThreshold
}

func (p *poissonArms) Fault() string { return p.fault(p.model) }

func (p *poissonArms) Summary() Summary {
	s := p.describe(func(_ Arm, rate float64) float64 { return rate })
	s.Arms[Control].N, s.Arms[Treatment].N = int64(p.rows[Control]), int64(p.rows[Treatment])
	s.N = s.Arms[Control].N + s.Arms[Treatment].N
	s.exposure = [2]float64{p.arms[Control].n, p.arms[Treatment].n}
	return s
}

func (p *poissonArms) code(c codec) codec {
	for arm := range p.arms {
		c.floats(&p.rows[arm], &p.last[arm].value, &p.last[arm].count)
	}
	return *p.swings.code(p.bets.code(&c).floats(&p.lastBlock.value, &p.lastBlock.count, &p.squares, &p.terms))
}

func (p *poissonArms) AppendBinary(b []byte) ([]byte, error) { return p.code(writer(b)).written() }

func (p *poissonArms) UnmarshalBinary(b []byte) error { return p.code(reader(b)).read() }
