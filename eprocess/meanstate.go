package eprocess

func (p *means) code(c codec) codec {
	for arm := range p.data {
		p.data[arm].code(&c).floats(&p.open[arm][0], &p.open[arm][1], &p.variances[arm], &p.exact[arm]).
			floats(&p.within[arm], &p.openWithin[arm], &p.offsets[arm]).
			floats(&p.tails[arm].value, &p.tails[arm].denominator, &p.tails[arm].sizes, &p.tails[arm].squares)
	}
	f, w := &p.forecast, &p.whole
	p.blocks.code(f.code(&c)).
		floats(&p.level, &f.rate, &f.slope, &f.sd, &f.limit, &f.rows, &f.squares, &f.product, &f.covariate)
	if !c.more(true) {
		p.upgrade()
		return c
	}
	for arm := range p.data {
		c.floats(&w.scores[arm], &w.variances[arm], &w.openSums[arm], &w.openSquares[arm], &p.empty[arm])
	}
	c.Flag(&p.weighsEmpty)
	c.floats(&w.weight, &w.level, &p.periods.squares, &p.periods.terms, &p.lastPeriod.value, &p.lastPeriod.count)
	if p.covariates != nil {
		p.covariates.code(&c)
	}
	return c
}

// upgrade fills in what a state of the first release lacks. Its whole walk starts as the staked one.
func (p *means) upgrade() {
	c, t := &p.data[Control], &p.data[Treatment]
	p.whole, p.empty, p.weighsEmpty = wholeWalk{}, [2]float64{}, c.rows+t.rows > 0
	p.periods, p.lastPeriod = spread{}, neighbour{}
	if sums := p.staked(); p.weight > 0 {
		sums.variances = p.within
		p.whole.add(sums, information(p.arms[Control].n, p.arms[Treatment].n)/p.weight)
	}
	for arm, a := range p.arms {
		p.whole.openSums[arm], p.whole.openSquares[arm] = a.openSum, p.openWithin[arm]
	}
	if p.covariates != nil {
		known, sum := c.rows+t.rows, c.rows*c.z+t.rows*t.z
		*p.covariates = covariates{columns: []column{{known: known, sum: sum, mean: sum / max(known, 1)}}}
	}
}

func (p *means) AppendBinary(b []byte) ([]byte, error) { return p.code(writer(b)).written() }

func (p *means) UnmarshalBinary(b []byte) error { return p.code(reader(b)).read() }
