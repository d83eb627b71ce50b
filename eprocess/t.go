package eprocess

import "math"

// T is a normal mean whose standard deviation is unknown. For two arms it is [Mean].
type T struct {
	Counts, Variance, Covariate, Denominator bool // see [ModelSpec]
}

func (t T) rows() Rows {
	return Rows{Counts: t.Counts, Variance: t.Variance, Covariate: t.Covariate, Denominator: t.Denominator}
}

func (T) build(m *Model) error {
	m.scale.LearnsSpread = true
	if m.design.TwoArms {
		return buildMean(m)
	}
	m.checkDenominator()
	m.newProcess = func() Process { return &tTest{model: m} }
	m.ladder = m.scaledLadder(typicalShift)
	if m.design.Variance { // a first row may be all of the data, so there is no pilot to tune by
		m.ladder = evenLadder(typicalShift, 0, longestStep)
	}
	return m.onlyMixture()
}

// tTest is the process of a normal mean with an unknown variance. It sees the data only through the
// t statistic, whose distribution depends on the standardised effect alone.
// See "One sample" in docs/methods/e-processes.md.
type tTest struct {
	model *Model
	moments
	// effect is the design's, in standard deviations of the pilot; 0 until that is over.
	effect float64
	skew
	shape shape
}

// pilot is how many observations a design with an effect spends on learning the standard deviation.
const pilot = 12

func (p *tTest) Observe(o Observation) {
	d, count := &p.model.design, p.model.count(&o)
	value, denominator := o.Value/count, 1.0
	if d.Denominator {
		denominator = o.Denominator / count
	} else if p.rows == 0 {
		p.origin = value
	}
	if estimate, ok := p.ratio(); ok && p.rows > 2 && !d.Variance {
		_, squares := p.about(estimate)
		p.skew.add(value-estimate*denominator, squares/((p.rows-1)*count))
	}
	if d.Variance {
		p.addSummary(count, value, p.model.deviations(&o))
	} else {
		p.moments.add(count, value, 0, denominator)
		p.shape.add((value - d.Null*denominator) * math.Sqrt(count))
	}
	if d.Effect == 0 || d.Variance || p.effect != 0 || p.rows < pilot {
		return
	}
	if _, squares := p.about(d.Null); squares > 0 && p.d > 0 {
		// The pilot's mean is independent of its spread, and lives on as one row.
		p.effect = min(max(d.Effect*p.d/math.Sqrt(squares/(p.rows-1)), 1e-9), largestEffect)
		p.rows, p.xx, p.xd, p.dd = 1, 0, 0, 0
	}
}

// unit is a step of 1 on the ladder, in standard deviations.
func (p *tTest) unit() float64 {
	if d := &p.model.design; d.Effect == 0 || d.Variance {
		return 1
	}
	return p.effect
}

func (p *tTest) modelOf() *Model { return p.model }

// sum takes the studies' values as one sample. It is tuned by the largest effect that a pilot has given.
func (p *tTest) sum(other, old poolable) poolable {
	into := reuse[tTest](old)
	*into = *p
	if o, ok := other.(*tTest); ok {
		into.absorb(&o.moments)
		into.effect = max(p.effect, o.effect)
		into.skew = skew{p.right + o.right, p.left + o.left, p.cubes + o.cubes, p.terms + o.terms}
		// Each study's shape is about its own mean.
		into.shape.rows, into.shape.squares = p.shape.rows+o.shape.rows, p.shape.squares+o.shape.squares
		into.shape.cubes += o.shape.cubes
	}
	return into
}

func (p *tTest) clock() float64 { return p.weight * p.unit() * p.unit() }

func (p *tTest) LogE(theta float64) float64 { return p.Evidence(theta, Both) }

func (p *tTest) Evidence(theta float64, side Side) float64 {
	mean, squares := p.about(theta)
	signal := p.weight * mean * mean
	switch {
	case signal+squares == 0 || p.unit() == 0:
		return 0
	case squares == 0: // data that have never varied are not normal, and say nothing of how they might
		return min(p.evidence(mean, squares, side), 0)
	}
	logE := p.evidence(mean, squares, side)
	if allowed := p.allowedAt(theta); allowed > 1 {
		return min(logE, p.evidence(mean, squares*float64(allowed), side))
	}
	return logE
}

// allowedAt is the allowance for a long tail on the side of θ.
func (p *tTest) allowedAt(theta float64) allowance {
	mean, squares := p.about(theta)
	if squares == 0 {
		return 1
	}
	return p.shape.allowance(-mean * math.Sqrt(p.weight/squares))
}

// evidence takes the mean of the data less θ, and their squared deviations.
func (p *tTest) evidence(mean, squares float64, side Side) float64 {
	signal := p.weight * mean * mean
	cosine, size := math.Copysign(math.Sqrt(signal/(signal+squares)), mean), math.Sqrt(p.weight)*p.unit()
	logE := p.model.ladder.mix(side, func(r *rung) float64 { return tLogRatio(p.rows, cosine, r.step*size) })
	if side == Both && squares > 0 {
		return withBackstop(logE, p.backstop(signal/squares))
	}
	return logE
}

// tLogRatio bounds from below the log likelihood ratio of a noncentrality: ln E exp(shift·cosine·R − shift²/2),
// where R is chi on so many rows, and cosine is t/√(t² + rows − 1). The bound is Gibbs's, over rescalings of R.
func tLogRatio(rows, cosine, shift float64) float64 {
	b := shift * cosine / math.Sqrt(rows+0.5)
	if b > 0 {
		b = shift * cosine * math.Sqrt(rows-0.5) / rows
	}
	scale := (math.Abs(b) + math.Sqrt(b*b+4)) / 2
	if b < 0 {
		scale = 1 / scale
	}
	return rows*(b*scale/2+math.Log(scale)) - shift*shift/2
}

// backstop mixes normal priors on the standardised effect, with the variance 4ʲ at the weight 2⁻ʲ, so that
// the evidence against a far θ grows without limit. Only the terms near the best count.
func (p *tTest) backstop(odds float64) float64 {
	// Terms within reach of the best j count, and j is at least 1. largestOdds keeps them finite.
	const reach, largestOdds = 3, 1e250
	best := max(math.Log2(min(p.rows*odds/p.weight, largestOdds))/2, reach)
	total := newLogSum()
	for j := math.Floor(best) - reach + 1; j < best+reach; j++ {
		// The outermost terms fade, since a drop would hide a peak from the search for the largest risk.
		fade := math.Log(min(1, reach-math.Abs(j-best)))
		total.add(tNormalPrior(p.rows, min(odds, largestOdds), p.weight*math.Exp2(2*j)) - j*math.Ln2 + fade)
	}
	return total.log()
}

// tNormalPrior is the log e-value of a normal prior with this variance on the noncentrality; odds is t²/(rows − 1).
func tNormalPrior(rows, odds, variance float64) float64 {
	return (rows*(math.Log1p(odds)-math.Log1p(odds/(1+variance))) - math.Log1p(variance)) / 2
}

// Reaches uses that no ratio beats (1 + t²/(rows − 1))^(rows/2), which is at most exp(rows·t²/(2(rows − 1))).
func (p *tTest) Reaches(theta float64, side Side, logThreshold float64) bool {
	mean, squares := p.about(theta)
	return mayReach(mean, 2*squares/(p.weight*p.rows), side, oneSided(side, logThreshold)-backstopSlack) &&
		p.Evidence(theta, side) >= logThreshold
}

func (p *tTest) Fault() string {
	if !p.fired() {
		return ""
	}
	return "the data are skewed, so a t test would reject too often; " +
		"use model.type bounded if they have limits, quantile for the median, or their logs"
}

func (p *tTest) Summary() Summary {
	s := p.model.summary(p.weight)
	s.Stepped = p.rows < jumpsBelow
	if s.Estimate, s.Known = p.ratio(); s.Known {
		_, squares := p.about(s.Estimate)
		s.StdErr = math.Sqrt(p.varianceOfRatio(squares))
	}
	return s
}

func (p *tTest) code(c codec) codec {
	p.moments.code(&c).floats(&p.effect, &p.right, &p.left, &p.cubes, &p.terms)
	if c.more(true) {
		return *c.floats(&p.shape.rows, &p.shape.mean, &p.shape.squares, &p.shape.cubes)
	}
	// A state of the first release knows its skewness only from the guard.
	mean, squares := p.about(p.model.design.Null)
	variance := squares / max(p.rows, 1)
	cubes := p.cubes / max(p.terms, 1) * squares * math.Sqrt(variance)
	p.shape = shape{p.rows, mean * math.Sqrt(p.weight/max(p.rows, 1)), squares, cubes}
	return c
}

func (p *tTest) AppendBinary(b []byte) ([]byte, error) { return p.code(writer(b)).written() }

func (p *tTest) UnmarshalBinary(b []byte) error { return p.code(reader(b)).read() }
