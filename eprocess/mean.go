package eprocess

import (
	"fmt"
	"math"
)

// Mean compares the means of two arms of any distribution.
type Mean struct {
	Counts, Variance, Covariate, Denominator bool // see [ModelSpec]
	// Cap, if set, is a value that no observation exceeds. It limits what rare values can hide: see [Summary.Hides].
	Cap *float64
}

func (s Mean) rows() Rows {
	return Rows{Counts: s.Counts, Variance: s.Variance, Covariate: s.Covariate, Denominator: s.Denominator}
}

func (Mean) build(m *Model) error {
	m.scale.LearnsSpread = true
	return buildMean(m)
}

// buildMean is also the builder for every other model of two means that is given a covariate or a
// denominator, whose residuals have no known distribution.
func buildMean(m *Model) error {
	d := m.design
	_, binary := d.Model.(Bernoulli)
	switch {
	case !d.TwoArms:
		return refuse("Design.Model", "no test of one sample's mean is valid for every distribution: "+
			"use bounded if there are limits, quantile for the median, or t if the data are normal")
	case d.Covariate && d.Counts:
		return refuse("Model.Covariate", "needs a row for each unit: remove it, or Model.Counts")
	case d.Denominator && binary && !d.Counts:
		return refuse("Model.Denominator", "for successes out of trials use Model.Counts; for a ratio of two sums, Model eprocess.Mean")
	}
	m.checkDenominator()
	m.ladder = m.scaledLadder(typicalDifference)
	m.newProcess = func() Process { return &means{model: m} }
	return m.onlyMixture()
}

func (m *Model) checkDenominator() {
	if !m.design.Denominator {
		return
	}
	check := m.checkValue
	m.checkValue = func(o Observation) error {
		switch {
		case o.Denominator < 0 || o.Denominator > 0 && o.Denominator < 1/MaxValue:
			return fmt.Errorf("a denominator must be 0 or positive, not %v", o.Denominator)
		case check == nil:
			return nil
		}
		return check(o)
	}
}

// means compares two means of any distribution. Each value, moved as the null would have it, becomes a
// residual by a rule that is the same for both arms and is fixed while a block is open. The blocks'
// contrasts form a walk whose clock is made of the squared residuals.
type means struct {
	model *Model
	data  [2]moments
	tails [2]tail
	blocks
	forecast forecast
	// open holds each arm's sums of the squares of the open block's negative and positive residuals.
	open [2][2]float64
	// variances are those of the arms' scores, by their own residuals.
	variances [2]float64
	// within is the same about each arm's own centre, its offset, and openWithin is the open block's part.
	within, openWithin, offsets [2]float64
	// exact holds the clocks, for alternatives below and above, that make the test of the null exact.
	exact [2]float64
	// level is the blocks' weighted sum of the centres.
	level float64
}

func (p *means) Observe(o Observation) {
	d, f, arm := &p.model.design, &p.forecast, o.Arm&1
	count, value, covariate := p.model.count(&o), o.Value, 0.0
	denominator := count
	if d.Denominator {
		denominator = o.Denominator
	} else if p.data[arm].rows == 0 {
		p.data[arm].origin = value / count
	}
	if d.Covariate {
		covariate = o.Covariate
	}
	p.data[arm].add(1, value, covariate, denominator)

	if arm == Treatment && d.Ratio {
		value /= d.Null
	}
	p.tails[arm].add(value, denominator, p.data[arm].rows == 1)
	if arm == Treatment && !d.Ratio {
		value -= d.Null * denominator
	}
	residual := f.residual([3]float64{value, covariate, denominator}, count)
	if square := residual * residual; residual > 0 {
		p.open[arm][1] += square
	} else {
		p.open[arm][0] += square
	}
	own := residual - count*p.offsets[arm]
	p.openWithin[arm] += own * own
	if p.add(&o, count, residual) {
		p.closeBlock()
	}
}

func (p *means) closeBlock() {
	d, f := &p.model.design, &p.forecast
	c, t := &p.arms[Control], &p.arms[Treatment]
	size, information := c.openN+t.openN, p.openInformation()
	stake := 0.0
	if f.sd > 0 {
		if stake = 1 / f.sd; d.Effect != 0 {
			stake *= min(p.expectedResidual()/f.sd, 2)
		}
	}
	// own weighs a residual by its arm's factor, and pooled by what that is on average.
	var own, pooled [2]float64
	for arm, a := range p.arms {
		factor := stake * information / a.openN
		for sign, squares := range p.open[arm] {
			own[sign] += factor * factor * squares
			pooled[sign] += stake * stake * information / size * squares
		}
		p.variances[arm] += factor * factor * (p.open[arm][0] + p.open[arm][1])
		p.within[arm] += factor * factor * p.openWithin[arm]
		if stake > 0 {
			p.offsets[arm] = a.follow(p.offsets[arm])
		}
	}
	for side := range p.exact {
		// Residuals of the sign that would favour the alternative if they were the smaller arm's count as their own arm's.
		sign := side
		if c.openN < t.openN {
			sign = 1 - side
		}
		p.exact[side] += own[sign] + pooled[1-sign]
	}
	p.level += stake * information * f.centre[0]
	p.open, p.openWithin = [2][2]float64{}, [2]float64{}
	f.learn(size, c.n+t.n, d.Denominator)
	p.close(stake * information)
}

func (p *means) expectedResidual() float64 {
	if p.model.design.Ratio {
		return p.model.expectedDifference(p.forecast.centre[0])
	}
	return p.model.design.Effect * p.forecast.centre[2]
}

// walk returns the contrast at θ, with its clocks for alternatives below and above.
func (p *means) walk(theta float64) (sum float64, time [2]float64) {
	d, own := &p.model.design, p.clock()
	time = [2]float64{max(own, p.exact[0]), max(own, p.exact[1])}
	none := indicator(d.Ratio) // no effect
	if theta == d.Null && theta == none || own == 0 {
		return p.arms[Treatment].score - p.arms[Control].score, time
	}
	at, variances := p.moved(theta)
	atNone, _ := p.moved(none)
	// If θ holds, the gap between it and the data may be rare large values that have yet to come, with their variance.
	// With no effect the arms have the same tail, and the exact clocks allow for it.
	if gap, effect := math.Abs(at.sum), math.Abs(at.sum-atNone.sum); gap > 0 && effect > 0 {
		unseen := min(p.unseen(effect)*min(gap, effect), 4*gap*gap)
		if at.sum*atNone.sum > atNone.sum*atNone.sum {
			unseen = min(unseen, own*(at.sum*at.sum/(atNone.sum*atNone.sum)-1)) // no θ beyond no effect is likelier than it
		}
		variances[Treatment] += unseen
	}
	scale := at.variance(variances[Control], variances[Treatment]) / own
	return at.sum * at.share[Treatment], [2]float64{time[0] * scale, time[1] * scale}
}

// moved carries the contrast, and the variances of the arms' scores, from the null to θ.
func (p *means) moved(theta float64) (at contrast, variances [2]float64) {
	d := &p.model.design
	atNull := p.arms[Treatment].score - p.arms[Control].score
	at, variances = contrast{atNull, [2]float64{1, 1}}, p.variances
	// A change in θ moves the contrast by the arms' mean denominators, which are 1 if there are none.
	both, control := 1.0, 1.0
	if c, t := &p.data[Control], &p.data[Treatment]; d.Denominator {
		if c.d == 0 || t.d == 0 {
			return at, variances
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
		at = contrast{atNull - (theta/d.Null-1)*both*(p.level+p.arms[Control].score/control), shares(theta / d.Null)}
	} else {
		at.sum -= (theta - d.Null) * both * p.weight
	}
	// Residuals about a common centre hold the difference between the arms, of which θ explains some.
	if math.Abs(at.sum) < math.Abs(atNull) {
		explained := 1 - at.sum*at.sum/(atNull*atNull)
		for arm := range variances {
			variances[arm] -= explained * max(variances[arm]-p.within[arm], 0)
		}
	}
	return at, variances
}

func (p *means) pooledDenominator() float64 {
	c, t := &p.data[Control], &p.data[Treatment]
	return (c.d*c.rows + t.d*t.rows) / (c.rows + t.rows)
}

// lag is the part of the contrast that a forecast rate leaves in it by trailing a drift. It errs by as much for each
// unit of denominator in both arms, and so cancels only if their denominators are alike.
func (p *means) lag() float64 {
	c, t := &p.data[Control], &p.data[Treatment]
	if !p.model.design.Denominator || c.d == t.d {
		return 0
	}
	residuals := (c.rows*p.arms[Control].score + t.rows*p.arms[Treatment].score) / (c.rows + t.rows)
	return residuals * (t.d - c.d) / p.pooledDenominator()
}

func (p *means) clock() float64 { return p.variances[Control] + p.variances[Treatment] }

func (p *means) LogE(theta float64) float64 { return p.Evidence(theta, Both) }

func (p *means) Evidence(theta float64, side Side) float64 {
	m := p.model
	switch {
	case theta < m.lo || theta > m.hi:
		return outOfRange(theta > m.hi, side)
	case p.clock() == 0:
		return 0
	}
	sum, time := p.walk(theta)
	// The lag is taken out only where that lowers the evidence, so that an exact test stays exact.
	lag := p.lag()
	if m.design.Ratio {
		lag *= shares(theta / m.design.Null)[Treatment]
	}
	below, above := max(sum, sum-lag), min(sum, sum-lag)
	return m.ladder.mix(side, func(r *rung) float64 {
		if r.step < 0 {
			return r.step * (below - r.step*time[0]/2)
		}
		return r.step * (above - r.step*time[1]/2)
	})
}

func (p *means) Reaches(theta float64, side Side, logThreshold float64) bool {
	m := p.model
	if theta >= m.lo && theta <= m.hi {
		if sum, time := p.walk(theta); !m.ladder.walkMayReach(sum, min(time[0], time[1]), side, logThreshold) {
			return false
		}
	}
	return p.Evidence(theta, side) >= logThreshold
}

// Fault finds a control arm whose mean is six standard errors below 0.
func (p *means) Fault() string {
	c := &p.data[Control]
	if mean, squares := c.about(0); p.model.design.Ratio && mean < 0 && c.rows > 2*warmUp && mean*mean*c.rows*(c.rows-1) > 36*squares {
		return negativeBase
	}
	return ""
}

const negativeBase = "the control's mean is negative, and a ratio needs a positive one; use the scale difference, or change the sign of the values"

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
	if rows > warmUp && math.Abs(product) < 1e20*squares {
		slope = product / squares
	}
	var arms [2]armEstimate
	for arm := range p.data {
		arms[arm].n = p.arms[arm].n
		if m := &p.data[arm]; known {
			_, left := m.about(plain[arm])
			arms[arm].mean = plain[arm] - slope*(m.z-total/rows)/m.d
			arms[arm].variance = m.varianceOfRatio(left - slope*(2*m.covariance(plain[arm])-slope*m.zz))
		}
	}
	s := p.model.compare(arms)
	s.Known = s.Known && known
	s.Arms[Control].Mean, s.Arms[Treatment].Mean = plain[Control], plain[Treatment]
	return s
}

func (p *means) code(c codec) codec {
	for arm := range p.data {
		p.data[arm].code(&c).floats(&p.open[arm][0], &p.open[arm][1], &p.variances[arm], &p.exact[arm]).
			floats(&p.within[arm], &p.openWithin[arm], &p.offsets[arm]).
			floats(&p.tails[arm].value, &p.tails[arm].denominator, &p.tails[arm].sizes, &p.tails[arm].squares)
	}
	f := &p.forecast
	for i := range f.centre {
		c.floats(&f.centre[i], &f.open[i])
	}
	return *p.blocks.code(&c).floats(&p.level, &f.rate, &f.slope, &f.sd, &f.limit, &f.rows, &f.squares, &f.product, &f.covariate)
}

func (p *means) AppendBinary(b []byte) ([]byte, error) { return p.code(writer(b)).written() }

func (p *means) UnmarshalBinary(b []byte) error { return p.code(reader(b)).read() }
