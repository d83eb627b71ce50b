package eprocess

// boundedArms compares two bounded means.
type boundedArms struct {
	bets
	data    [2]powers
	centres [2]float64
	open    [2]cost
	// best is the stake that suits the design's effect, by the blocks that have closed.
	best float64
}

func (p *boundedArms) Observe(o Observation) {
	m, arm := p.model, o.Arm&1
	lots, sum := m.lots(&o)
	for _, l := range lots {
		if l.times > 0 {
			p.data[arm].add(l)
			p.open[arm].add(l.x-p.centre(arm, p.centres[arm]), l.times)
		}
	}
	due := p.add(&o, m.count(&o), sum, p.pool != nil)
	if p.watchSwings(arm, sum, o.Count, due, true); due {
		p.flush(false)
	}
}

func (p *boundedArms) flush(bool) {
	if !p.comparable() {
		return
	}
	m := p.model
	sizes := [2]float64{p.arms[Control].openN, p.arms[Treatment].openN}
	for arm := range p.arms {
		if a := &p.arms[arm]; m.design.Counts && a.dwarfsEarlier() {
			sizes[arm], p.open[arm] = a.binaryCost(p.centres[arm])
		}
	}
	weight := p.blockWeight(sizes, p.best)
	for arm := range p.arms {
		p.costs[arm].merge(p.open[arm], weight/sizes[arm])
		p.centres[arm], p.open[arm] = p.arms[arm].follow(p.centres[arm]), cost{}
	}
	p.close(weight)
	variance := (p.data[Control].variance() + p.data[Treatment].variance()) / 2
	p.best = p.bestStake(m.expectedDifference(m.origin+m.span*p.centres[Control])/m.span, variance)
}

func (p *boundedArms) sum(other, old poolable) poolable {
	into := reuse[boundedArms](old)
	into.setToSum(&p.bets, baseOf(other))
	into.data = p.data
	if o, ok := other.(*boundedArms); ok {
		into.data[Control].absorb(&o.data[Control])
		into.data[Treatment].absorb(&o.data[Treatment])
	}
	return into
}

func (p *boundedArms) Summary() Summary {
	m := p.model
	return p.describe(func(arm Arm, _ float64) float64 {
		return m.span * m.span * p.data[arm].deviations() / max(p.data[arm].n-1, 1)
	})
}

func (p *boundedArms) code(c codec) codec {
	for arm := range p.arms {
		p.open[arm].code(p.data[arm].code(&c).floats(&p.centres[arm]))
	}
	return *p.swings.code(p.bets.code(&c).floats(&p.best))
}

func (p *boundedArms) AppendBinary(b []byte) ([]byte, error) { return p.code(writer(b)).written() }

func (p *boundedArms) UnmarshalBinary(b []byte) error { return p.code(reader(b)).read() }
