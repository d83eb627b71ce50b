package eprocess

// buildGaussianArms uses that a difference of normal means is the mean of a normal walk, whose clock is
// the blocks' information. So it has every collection of one sample.
func buildGaussianArms(m *Model) error {
	d := m.design
	m.newProcess = func() Process { return &gaussianArms{model: m} }
	f := gaussianFamily(m.sd)
	f.typical = typicalDifference
	if d.Ratio {
		// The step to an expected ratio depends on the unknown mean.
		m.ladder = evenLadder(f.typical, 0, longestStep)
		return m.onlyMixture()
	}
	// One observation carries the information π(1 − π).
	perObservation := d.Allocation * (1 - d.Allocation)
	m.twoPointDistance /= perObservation
	err := m.useFamily(f)
	m.divergence = func(a, b float64) float64 { return perObservation * f.divergence(a, b) }
	return err
}

// gaussianArms compares two normal means.
type gaussianArms struct {
	model  *Model
	origin float64
	blocks
	// variances are those of the arms' scores, over that of one observation.
	variances [2]float64
	last      [2]neighbour
	spread
	// isSum says that this adds up strata, and inStratum that it is one. Neither is stored.
	isSum, inStratum bool
}

func (p *gaussianArms) Observe(o Observation) {
	count := p.model.count(&o)
	if p.size() == 0 {
		p.origin = o.Value / count
	}
	value := o.Value - count*p.origin
	if !p.model.design.Counts {
		p.watch(&p.last[o.Arm&1], value, count, p.model.sd, p.model.guardWeight(o.Arm))
	}
	p.watchWithin(p.model, &o)
	if p.blocks.add(&o, count, value, p.inStratum) {
		p.flush(false)
	}
}

func (p *gaussianArms) flush(bool) {
	if !p.comparable() {
		return
	}
	weight := p.openInformation()
	for arm := range p.arms {
		p.variances[arm] += weight * weight / p.arms[arm].openN
	}
	if p.model.design.Counts {
		p.watchBlock()
	}
	p.close(weight)
}

func (p *gaussianArms) modelOf() *Model { return p.model }

func (p *gaussianArms) borrow(poolable) { p.inStratum = true }

func (p *gaussianArms) sum(other, old poolable) poolable {
	into := reuse[gaussianArms](old)
	*into = *p
	into.isSum = true
	if o, ok := other.(*gaussianArms); ok {
		if p.size() == 0 {
			into.origin = o.origin
		}
		into.blocks.absorb(&o.blocks, o.origin-into.origin)
		into.spread.absorb(&o.spread)
		for arm, variance := range o.variances {
			into.variances[arm] += variance
		}
	}
	return into
}

func (p *gaussianArms) size() float64 { return p.arms[Control].n + p.arms[Treatment].n }

// watchBlock compares the contrasts of neighbouring blocks, since rows of counts are precise enough to show any drift.
func (p *gaussianArms) watchBlock() {
	d, c, t, factor := &p.model.design, &p.arms[Control], &p.arms[Treatment], 1.0
	if d.Ratio {
		factor = d.Null
	}
	weight := 1 / (1/t.openN + factor*factor/c.openN)
	p.watch(&p.last[Control], weight*(t.openSum/t.openN-factor*c.openSum/c.openN), weight, p.model.sd, 1)
}

func (p *gaussianArms) walk(theta float64) (sum, time float64) {
	c := p.contrast(p.model.design.Ratio, theta, p.origin, 1)
	return c.sum, c.variance(p.variances[Control], p.variances[Treatment])
}

func (p *gaussianArms) allowed() allowance { return p.gaussianAllowance(p.size()) }

func (p *gaussianArms) LogE(theta float64) float64 { return p.Evidence(theta, Both) }

func (p *gaussianArms) Evidence(theta float64, side Side) float64 {
	m := p.model
	switch sum, time := p.walk(theta); {
	case theta < m.lo:
		return outOfRange(false, side)
	case time == 0:
		return 0
	case m.design.Ratio:
		allowed := p.allowed()
		return m.ladder.mix(side, func(r *rung) float64 { return allowed.on(r.step * (sum/m.sd - r.step*time/2)) })
	default:
		return m.evidenceWithin(p.allowed(), time, sum, theta, side)
	}
}

func (p *gaussianArms) Reaches(theta float64, side Side, logThreshold float64) bool {
	m := p.model
	sum, time := p.walk(theta)
	time *= m.sd * m.sd
	may := m.ladder == nil && mayReach(sum, 2*time, side, logThreshold-roundingSlack) ||
		m.ladder != nil && m.ladder.walkMayReach(sum, time, side, logThreshold)
	return (may || theta < m.lo) && p.Evidence(theta, side) >= logThreshold
}

func (p *gaussianArms) Fault() string {
	d, c := &p.model.design, &p.arms[Control]
	total := c.sum + c.n*p.origin
	if d.Ratio && total < 0 && total*total > surelyNegative*surelyNegative*c.n*p.model.sd*p.model.sd {
		return negativeBase
	}
	return p.gaussianFault(p.model.sd)
}

func (p *gaussianArms) Summary() Summary {
	sd := p.model.sd
	s := p.summary(p.model, p.origin, 1, func(Arm, float64) float64 { return sd * sd })
	variances := [2]float64{sd * sd * p.variances[Control], sd * sd * p.variances[Treatment]}
	s.prefer(p.weighted(p.model.design.Ratio, p.origin, 1, variances), p.isSum || p.model.design.Ramped)
	return s
}

func (p *gaussianArms) code(c codec) codec {
	for arm := range p.arms {
		c.floats(&p.variances[arm], &p.last[arm].value, &p.last[arm].count)
	}
	return *p.blocks.code(&c).floats(&p.origin, &p.squares, &p.terms)
}

func (p *gaussianArms) AppendBinary(b []byte) ([]byte, error) { return p.code(writer(b)).written() }

func (p *gaussianArms) UnmarshalBinary(b []byte) error { return p.code(reader(b)).read() }
