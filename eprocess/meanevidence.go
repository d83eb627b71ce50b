package eprocess

import "math"

// walk returns the contrast at θ, with its variances for alternatives below and above.
func (p *means) walk(theta float64) (sum float64, variance [2]float64) {
	d, own := &p.model.design, p.clock()
	variance = [2]float64{max(own, p.exact[0]), max(own, p.exact[1])}
	none, sums := indicator(d.Ratio), p.staked() // none is no effect
	atNull := sums.scores[Treatment] - sums.scores[Control]
	if theta == d.Null && theta == none || own == 0 {
		return atNull, variance
	}
	at, variances := p.moved(&sums, theta), p.variances
	// Residuals about a common centre hold the difference between the arms, of which θ explains some.
	if math.Abs(at.sum) < math.Abs(atNull) {
		explained := 1 - at.sum*at.sum/(atNull*atNull)
		for arm := range variances {
			variances[arm] -= explained * max(variances[arm]-p.within[arm], 0)
		}
	}
	// If θ holds, the gap between it and the data may be rare large values that have yet to come, with their variance.
	// With no effect the arms have the same tail, and the exact variances allow for it.
	atNone := p.moved(&sums, none).sum
	if gap, effect := math.Abs(at.sum), math.Abs(at.sum-atNone); gap > 0 && effect > 0 {
		unseen := min(p.unseen(effect)*min(gap, effect), mostUnseen*gap*gap)
		if at.sum*atNone > atNone*atNone {
			unseen = min(unseen, own*(at.sum*at.sum/(atNone*atNone)-1)) // no θ beyond no effect is likelier than it
		}
		variances[Treatment] += unseen
	}
	scale := at.variance(variances[Control], variances[Treatment]) / own
	return at.sum * at.share[Treatment], [2]float64{variance[0] * scale, variance[1] * scale}
}

// mostUnseen keeps the unseen variance finite. At this many times the squared gap, no evidence is left anyway.
const mostUnseen = 4

// moved carries a walk's contrast from the null to θ. For a ratio, its sum lacks the treatment's share.
func (p *means) moved(sums *walkSums, theta float64) contrast {
	d := &p.model.design
	sum := sums.scores[Treatment] - sums.scores[Control] - (theta-d.Null)*p.perTheta(sums)
	if d.Ratio {
		return contrast{sum, shares(theta / d.Null)}
	}
	return contrast{sum, [2]float64{1, 1}}
}

// perTheta is how fast a walk's contrast falls as θ rises. That goes with the arms' mean denominators, if they have any.
func (p *means) perTheta(sums *walkSums) float64 {
	d := &p.model.design
	both, control := 1.0, 1.0
	if c, t := &p.data[Control], &p.data[Treatment]; d.Denominator {
		if c.d == 0 || t.d == 0 {
			return 0
		}
		pooled := p.pooledDenominator()
		both, control = c.d*t.d/pooled, c.d/pooled
		if d.Ratio {
			both /= pooled
		} else {
			both *= (c.rows + t.rows) / (p.arms[Control].n + p.arms[Treatment].n)
		}
	}
	if d.Ratio {
		return both * (sums.level + sums.scores[Control]/control) / d.Null
	}
	return both * sums.weight
}

func (p *means) pooledDenominator() float64 {
	c, t := &p.data[Control], &p.data[Treatment]
	return (c.d*c.rows + t.d*t.rows) / (c.rows + t.rows)
}

// lag is the part of a walk's contrast that a forecast rate leaves in it by trailing a drift. It errs by as much for
// each unit of denominator in both arms, and so cancels only if their denominators are alike.
func (p *means) lag(sums *walkSums) float64 {
	c, t := &p.data[Control], &p.data[Treatment]
	if !p.model.design.Denominator || c.d == t.d {
		return 0
	}
	residuals := (c.rows*sums.scores[Control] + t.rows*sums.scores[Treatment]) / (c.rows + t.rows)
	return residuals * (t.d - c.d) / p.pooledDenominator()
}

func (p *means) clock() float64 { return p.variances[Control] + p.variances[Treatment] }

// undefined reports whether an arm has had nothing to divide by.
func (p *means) undefined() bool {
	return p.model.design.Denominator && (p.data[Control].d == 0 || p.data[Treatment].d == 0)
}

// wholeAt returns the whole walk at θ, in the units of the staked one. If θ holds, the gap between it and the data
// may be values like the large ones so far, whose variance is added.
func (p *means) wholeAt(theta float64) (sum, variance float64) {
	w := &p.whole.walkSums
	at, atNone := p.moved(w, theta), p.moved(w, indicator(p.model.design.Ratio))
	missing := min(math.Abs(at.sum), math.Abs(at.sum-atNone.sum)) * p.jump() * w.weight / p.smallerArm()
	scale := p.weight / w.weight
	variance = at.variance(w.variances[Control], w.variances[Treatment]+missing)
	return at.sum * at.share[Treatment] * scale, variance * scale * scale
}

// wholeSlack is how far the staked walk's log e-value may exceed the whole walk's. On data without wild values
// they differ by less. TestRareTimeoutsDoNotPass and TestLawTheIntervalIsSharp fix it between them.
const wholeSlack = 1

// allowedAt is for rows with a variance: any others have their swings in their residuals. Swings multiply only the
// part of the walk's variance at θ that is within the arms, and not the part that is their difference.
func (p *means) allowedAt(theta, variance float64) allowance {
	d, w := &p.model.design, &p.whole
	if !d.Variance || w.weight == 0 {
		return 1
	}
	ofEstimate := (w.variances[Control] + w.variances[Treatment]) / (w.weight * w.weight)
	allowed := max(p.periods.shown(), p.model.expectedOfMeans(w.level/w.weight, ofEstimate, p.periods, p.lastPeriod))
	sums := p.staked()
	if within := p.moved(&sums, theta).variance(p.within[Control], p.within[Treatment]); within < variance {
		return 1 + (allowed-1)*allowance(within/variance)
	}
	return allowed
}

func (p *means) LogE(theta float64) float64 { return p.Evidence(theta, Both) }

func (p *means) Evidence(theta float64, side Side) float64 {
	m := p.model
	switch {
	case theta < m.lo || theta > m.hi:
		return outOfRange(theta > m.hi, side)
	case p.clock() == 0 || p.undefined():
		return 0
	}
	sum, variance := p.walk(theta)
	// The lag is taken out only where that lowers the evidence, so that an exact test stays exact.
	sums, allowed := p.staked(), p.allowedAt(theta, min(variance[0], variance[1]))
	lag := p.lag(&sums)
	if m.design.Ratio {
		lag *= shares(theta / m.design.Null)[Treatment]
	}
	below, above := max(sum, sum-lag), min(sum, sum-lag)
	logE := m.ladder.mix(side, func(r *rung) float64 {
		if r.step < 0 {
			return allowed.on(r.step * (below - r.step*variance[0]/2))
		}
		return allowed.on(r.step * (above - r.step*variance[1]/2))
	})
	if logE <= wholeSlack || p.whole.weight == 0 {
		return logE
	}
	wholeSum, wholeVariance := p.wholeAt(theta)
	return min(logE, max(m.ladder.walk(wholeSum, wholeVariance, side), 0)+wholeSlack)
}

func (p *means) Reaches(theta float64, side Side, logThreshold float64) bool {
	m := p.model
	if theta >= m.lo && theta <= m.hi {
		if sum, variance := p.walk(theta); !m.ladder.walkMayReach(sum, min(variance[0], variance[1]), side, logThreshold) {
			return false
		}
	}
	return p.Evidence(theta, side) >= logThreshold
}

// Fault finds a control arm whose mean is surely below 0.
func (p *means) Fault() string {
	c := &p.data[Control]
	if !p.model.design.Ratio || c.rows <= 2*warmUp {
		return ""
	}
	if mean, squares := c.about(0); mean < 0 && mean*mean*c.rows*(c.rows-1) > surelyNegative*surelyNegative*squares {
		return negativeBase
	}
	return ""
}

// surelyNegative is how many standard errors below 0 a positive mean all but never gets.
const surelyNegative = 6

const negativeBase = "the control's mean is negative, and a ratio needs a positive one; " +
	"use the scale difference, or change the sign of the values"

// Summary adjusts the estimate for the covariate by its slope within the arms. The arms' means are plain.
func (p *means) Summary() Summary {
	var plain [2]float64
	var product, squares, total, rows float64
	known := true
	for arm := range p.data {
		m := &p.data[arm]
		ratio, ok := m.ratio()
		plain[arm], known = ratio, known && ok
		product, squares = product+m.covariance(ratio), squares+m.zz
		total, rows = total+m.z*m.rows, rows+m.rows
	}
	slope := 0.0
	if rows > warmUp && math.Abs(product) < steepest*squares {
		slope = product / squares
	}
	var arms [2]armEstimate
	for arm := range p.data {
		arms[arm].n = p.arms[arm].n + p.empty[arm]
		if m := &p.data[arm]; known {
			_, left := m.about(plain[arm])
			arms[arm].mean = plain[arm] - slope*(m.z-total/rows)/m.d
			arms[arm].variance = m.varianceOfRatio(left - slope*(2*m.covariance(plain[arm])-slope*m.zz))
		}
	}
	s := p.model.compare(arms)
	s.Known = s.Known && known
	for arm := range s.Arms {
		s.Arms[arm].Mean = plain[arm]
		if p.model.design.Denominator && p.data[arm].d == 0 && arms[arm].n > 0 {
			s.Arms[arm].Undefined, s.Undefined = true, noDenominator[arm]
		}
	}
	s.prefer(p.weightedEstimate(), p.isSum || p.model.design.Probabilities || p.model.design.Ramped)
	s.tail = p.openTail(&s)
	return s
}

var noDenominator = [2]string{
	"every denominator in the control arm is 0, so its ratio is undefined",
	"every denominator in the treatment arm is 0, so its ratio is undefined",
}

// weightedEstimate is where the whole walk's contrast is 0.
func (p *means) weightedEstimate() weighted {
	w, null := &p.whole.walkSums, p.model.design.Null
	perTheta := p.perTheta(w)
	if !(perTheta > 0) {
		return weighted{}
	}
	theta, onControl := null+(w.scores[Treatment]-w.scores[Control]-p.lag(w))/perTheta, 1.0
	if p.model.design.Ratio {
		onControl = theta / null
	}
	return weighted{theta, math.Sqrt(w.variances[Treatment]+onControl*onControl*w.variances[Control]) / perTheta}
}

// openTail is for [Mean] alone: the other models that are tested as it is have declared a distribution or limits.
func (p *means) openTail(s *Summary) openTail {
	d := &p.model.design
	spec, open := d.Model.(Mean)
	if !open {
		return openTail{}
	}
	tail := openTail{rows: float64(max(min(s.Arms[Control].N, s.Arms[Treatment].N), 1)), reach: math.Inf(1)}
	if spec.Cap != nil && !d.Denominator && s.Known {
		// Rare low values are taken to stop at 0, or as far below a negative mean as the cap is above it.
		low, high := min(s.Arms[Control].Mean, s.Arms[Treatment].Mean), max(s.Arms[Control].Mean, s.Arms[Treatment].Mean)
		if tail.reach = max(*spec.Cap-low, high); d.Ratio {
			tail.reach *= max(s.Estimate, 1) / s.Arms[Control].Mean
		}
	}
	return tail
}
