package eprocess

import "math"

func (p *means) modelOf() *Model { return p.model }

func (p *means) borrow(pool poolable) { p.pool = &pool.(*means).forecast }

func (p *means) sum(other, old poolable) poolable {
	into := reuse[means](old)
	*into = *p
	// A sum's forecast has only what strata borrow. Its rows are those of closed blocks that had an sd.
	f := &into.forecast
	if !p.isSum {
		f.rows = indicator(f.sd > 0) * p.closedSize()
	}
	into.isSum = true
	o, ok := other.(*means)
	if !ok {
		return into
	}
	rows := o.forecast.rows
	if !o.isSum {
		rows = indicator(o.forecast.sd > 0) * o.closedSize()
	}
	if rows > 0 {
		f.sd = math.Sqrt((f.rows*f.sd*f.sd + rows*o.forecast.sd*o.forecast.sd) / (f.rows + rows))
		f.rows += rows
		f.limit = f.sd * math.Sqrt(f.rows+cutRows)
	}
	into.absorb(&o.blocks, 0)
	into.whole.add(o.whole.walkSums, 1)
	into.periods.absorb(&o.periods)
	into.level += o.level
	for i := range 2 {
		into.data[i].absorb(&o.data[i])
		into.tails[i].absorb(&o.tails[i])
		into.variances[i], into.within[i] = p.variances[i]+o.variances[i], p.within[i]+o.within[i]
		into.exact[i], into.empty[i] = p.exact[i]+o.exact[i], p.empty[i]+o.empty[i]
	}
	return into
}

// centreOnItself lets a stratum's first block count, which has no earlier centre and was cut to nothing. Its
// variance about its own mean is shared among its rows, half to each sign, and it takes the sd of all strata.
func (p *means) centreOnItself() {
	w, size := &p.whole, p.arms[Control].openN+p.arms[Treatment].openN
	sum := w.openSums[Control] + w.openSums[Treatment]
	variance := max(w.openSquares[Control]+w.openSquares[Treatment]-sum*sum/size, 0) / (size - 1)
	for arm := range p.arms {
		a := &p.arms[arm]
		squares := variance * a.openN
		a.openSum, p.open[arm] = w.openSums[arm], [2]float64{squares / 2, squares / 2}
		p.openWithin[arm], w.openSquares[arm] = squares, squares
	}
	p.forecast.sd = p.pool.sd
}
