package eprocess

// means compares two means of any distribution. Each value, moved as the null would have it, becomes a
// residual by a rule that is the same for both arms and is fixed while a block is open. The blocks'
// contrasts form a walk whose variance is made of the squared residuals. See "Mean" in docs/methods/e-processes.md.
type means struct {
	model *Model
	data  [2]moments
	tails [2]tail
	// blocks sums the residuals after their cut, and weighs each block by its stake.
	blocks
	forecast   forecast
	covariates *covariates // nil without any
	// pool, for a stratum, is the forecast of all strata. It is lent before each observation, and is not stored.
	pool *forecast

	// open holds each arm's sums of the squares of the open block's negative and positive residuals.
	open [2][2]float64
	// variances are those of the arms' scores, by their own residuals.
	variances [2]float64
	// within is the same about each arm's own centre, its offset, and openWithin is the open block's part.
	within, openWithin, offsets [2]float64
	// exact holds the variances, for alternatives below and above, that make the test of the null exact.
	exact [2]float64
	// level is the blocks' weighted sum of the centres.
	level float64

	whole wholeWalk
	// empty counts each arm's rows with no value and no denominator. They say nothing of a ratio of sums, and
	// are left out of all else, unless weighsEmpty says that the state comes from a version which let them in.
	empty       [2]float64
	weighsEmpty bool
	// periods compares the contrasts of neighbouring blocks of rows with a variance.
	periods    spread
	lastPeriod neighbour
	// isSum says that this adds up strata.
	isSum bool
}

// wholeWalk is the walk of the residuals before their cut, with each block weighed by its information alone.
// Cuts and stakes all but hide a rare huge value, and a mean must not.
type wholeWalk struct {
	walkSums
	// openSums and openSquares are of each arm's residuals in the open block, the squares about its offset.
	openSums, openSquares [2]float64
}

// walkSums are what a walk keeps of its closed blocks: see the fields of the same names in means and blocks.
type walkSums struct {
	scores, variances [2]float64
	weight, level     float64
}

// add takes other's sums as if its weights were scale times as large.
func (w *walkSums) add(other walkSums, scale float64) {
	for arm := range w.scores {
		w.scores[arm] += scale * other.scores[arm]
		w.variances[arm] += scale * scale * other.variances[arm]
	}
	w.weight, w.level = w.weight+scale*other.weight, w.level+scale*other.level
}

// staked returns the sums of the walk that the test of the null watches.
func (p *means) staked() walkSums {
	return walkSums{[2]float64{p.arms[Control].score, p.arms[Treatment].score}, p.variances, p.weight, p.level}
}

func (p *means) Observe(o Observation) {
	d, f, arm := &p.model.design, &p.forecast, o.Arm&1
	count := p.model.count(&o)
	if d.Denominator && o.Denominator == 0 && o.Value == 0 && !d.Covariate && !d.Probabilities && !p.weighsEmpty {
		p.empty[arm] += count
		return
	}
	row, deviations := p.record(&o, count)
	residual := f.residual(row, count)
	p.whole.openSums[arm] += residual
	if d.Variance && count > 1 {
		p.addSummary(arm, residual, count, deviations)
	} else {
		residual = p.addResidual(arm, residual, count)
	}
	due := p.add(&o, count, residual, p.pool != nil)
	if d.Probabilities {
		p.closeBlock(byChance(o.Probability))
	} else if due {
		p.flush(false)
	}
	if d.Covariate && (due || d.Probabilities) {
		p.covariates.learn()
	}
}

// record adds a row to the plain sums, and returns its parts and its squared deviations as the null would move them.
func (p *means) record(o *Observation, count float64) (row parts, deviations float64) {
	d, arm := &p.model.design, o.Arm&1
	data := &p.data[arm]
	row, deviations = parts{value: o.Value, denominator: count}, p.model.deviations(o)
	if d.Denominator {
		row.denominator = o.Denominator
	} else if data.rows == 0 {
		data.origin = o.Value / count
	}
	plainDeviations := deviations
	if arm == Treatment && d.Ratio {
		row.value, deviations = row.value/d.Null, deviations/(d.Null*d.Null)
	}
	if d.Variance && count > 1 {
		p.tails[arm].addSummary(count, deviations)
	} else {
		p.tails[arm].add(row.value, row.denominator, data.rows == 0)
	}
	if arm == Treatment && !d.Ratio {
		row.value -= d.Null * row.denominator
	}
	if f := &p.forecast; d.Covariate {
		unexplained := row.value - f.centre.value - f.rate*(row.denominator-f.centre.denominator)
		row.covariate = p.covariates.forecast(o, indicator(f.rows > 0)*unexplained)
	}
	if d.Variance {
		data.addSummary(count, o.Value/count, plainDeviations)
	} else {
		data.add(1, o.Value, row.covariate, row.denominator)
	}
	return row, deviations
}

// addResidual adds the squares of one row's residual to the open block, and returns it cut.
func (p *means) addResidual(arm Arm, residual, count float64) float64 {
	own := residual - count*p.offsets[arm]
	p.whole.openSquares[arm] += own * own
	_, limit := p.forecast.beside(p.pool, p.closedSize())
	residual = cut(residual, count, limit)
	if residual > 0 {
		p.open[arm][1] += residual * residual
	} else {
		p.open[arm][0] += residual * residual
	}
	own = residual - count*p.offsets[arm]
	p.openWithin[arm] += own * own
	return residual
}

// addSummary is addResidual for a row that gives its variance. Nothing can be cut, and half the squares are taken
// to be of each sign.
func (p *means) addSummary(arm Arm, residual, count, deviations float64) {
	p.forecast.rows, p.forecast.squares = p.forecast.rows+count-1, p.forecast.squares+deviations
	half, within := (deviations+residual*residual/count)/2, deviations*count/(count-1)
	p.open[arm] = [2]float64{p.open[arm][0] + half, p.open[arm][1] + half}
	p.openWithin[arm], p.whole.openSquares[arm] = p.openWithin[arm]+within, p.whole.openSquares[arm]+within
}

func (p *means) closedSize() float64 {
	control, _ := p.arms[Control].closed()
	treatment, _ := p.arms[Treatment].closed()
	return control + treatment
}

// weighing is how a block's residuals enter its contrast.
type weighing struct {
	// treated is the treatment's share of the block, and information is how much a θ of 1 moves the contrast.
	treated, information float64
}

// byChance weighs a block of one unit by the chance that it had of the treatment. That cancels the base rate
// on average, as the counts of a longer block do exactly.
func byChance(treated float64) weighing { return weighing{treated, treated * (1 - treated)} }

// fewestForOwnSpread is the size from which a first block of rows with a variance is staked by its own spread.
// TestTotalsKeepThePromise fixes it.
const fewestForOwnSpread = 30

func (p *means) flush(bool) {
	if !p.comparable() {
		return
	}
	c, t := &p.arms[Control], &p.arms[Treatment]
	if p.pool != nil && p.pool.sd > 0 && p.closedSize() == 0 && !p.model.design.Denominator && !p.model.design.Counts {
		p.centreOnItself()
	}
	if f := &p.forecast; p.model.design.Variance {
		if f.sd == 0 && f.rows >= fewestForOwnSpread {
			f.learnSpread()
		}
		precision := 1 / (p.openWithin[Control]/(c.openN*c.openN) + p.openWithin[Treatment]/(t.openN*t.openN))
		if precision < MaxValue {
			p.periods.watch(&p.lastPeriod, precision*(t.openSum/t.openN-c.openSum/c.openN), precision, 1, 1)
		}
	}
	p.closeBlock(weighing{t.openN / (c.openN + t.openN), p.openInformation()})
}

// stake is one over the sd of a residual. With an effect, that is scaled so that the effect is a step of 1.
func (p *means) stake() float64 {
	sd, _ := p.forecast.beside(p.pool, p.closedSize())
	switch d, centre := &p.model.design, p.forecast.centre; {
	case sd == 0:
		return 0
	case d.Effect == 0:
		return 1 / sd
	case d.Ratio:
		return min(p.model.expectedDifference(centre.value)/sd, largestEffect) / sd
	default:
		return min(d.Effect*centre.denominator/sd, largestEffect) / sd
	}
}

// largestEffect is the most standard deviations that a test is tuned to, as an early sd may be far too small.
const largestEffect = 2

func (p *means) closeBlock(w weighing) {
	d, f, stake := &p.model.design, &p.forecast, p.stake()
	// Each residual is weighed by the other arm's share.
	factors := [2]float64{w.treated, 1 - w.treated}
	// own sums the squares of each sign with their arms' factors, and pooled with what those are on average.
	var own, pooled [2]float64
	var whole walkSums
	size, centred := p.arms[Control].openN+p.arms[Treatment].openN, p.closedSize() > 0
	for arm := range p.arms {
		a, factor := &p.arms[arm], stake*factors[arm]
		for sign, squares := range p.open[arm] {
			own[sign] += factor * factor * squares
			pooled[sign] += stake * stake * factors[Control] * factors[Treatment] * squares
		}
		p.variances[arm] += factor * factor * (p.open[arm][0] + p.open[arm][1])
		p.within[arm] += factor * factor * p.openWithin[arm]
		whole.scores[arm] = factors[arm] * p.whole.openSums[arm]
		whole.variances[arm] = factors[arm] * factors[arm] * p.whole.openSquares[arm]
		// With probabilities, an arm's offset adds to the variance, as the unit might have had the other arm.
		if stake > 0 && centred && !d.Probabilities {
			p.offsets[arm] = a.follow(p.offsets[arm])
		}
		a.score += factor * a.openSum
		a.openN, a.openSum = 0, 0
	}
	for side := range p.exact {
		// Residuals of the sign that would favour the alternative if they were the smaller arm's count as their own arm's.
		sign := side
		if w.treated > 0.5 {
			sign = 1 - side
		}
		p.exact[side] += own[sign] + pooled[1-sign]
	}
	whole.weight, whole.level = w.information, w.information*f.centre.value
	if !d.Denominator || f.rate != 0 { // until there is a rate, residuals hold the arms' denominators
		p.whole.add(whole, 1)
	}
	p.weight, p.level = p.weight+stake*whole.weight, p.level+stake*whole.level
	p.open, p.openWithin, p.whole = [2][2]float64{}, [2]float64{}, wholeWalk{walkSums: p.whole.walkSums}
	f.learn(size, p.closedSize(), d.Denominator)
}
