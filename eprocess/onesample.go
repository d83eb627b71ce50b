package eprocess

import "math"

// oneSample is what the processes of a family's mean share.
type oneSample struct {
	model *Model
	// total is of the observations less origin, the first of them if they may be far from 0.
	n, origin, total float64
}

func (p *oneSample) Observe(o Observation) {
	p.n += p.model.count(&o)
	p.total += o.Value
}

func (p *oneSample) excess(theta float64) float64 { return p.total + p.n*(p.origin-theta) }

func (p *oneSample) modelOf() *Model { return p.model }

func (p *oneSample) absorb(other *oneSample) {
	if p.n == 0 {
		p.origin = other.origin
	}
	p.n, p.total = p.n+other.n, p.total+other.excess(p.origin)
}

// evidence applies the allowance to the default collection. Any other is taken at its word.
func (p *oneSample) evidence(theta float64, side Side, allowed allowance) float64 {
	m := p.model
	switch {
	case theta < m.lo || theta > m.hi:
		return outOfRange(theta > m.hi, side)
	case p.n == 0:
		return 0
	case (theta == m.lo || theta == m.hi) && (p.excess(theta) != 0 || m.family.steep):
		return outOfRange(theta == m.hi, side)
	}
	return m.evidenceWithin(allowed, p.n, p.excess(theta), theta, side)
}

// evidenceWithin uses that a family's log likelihood ratios are linear in n and excess.
func (m *Model) evidenceWithin(allowed allowance, n, excess, theta float64, side Side) float64 {
	logE := m.evidence(n, excess, theta, side)
	if allowed <= 1 || m.ladder == nil {
		return logE
	}
	return min(logE, m.evidence(n/float64(allowed), excess/float64(allowed), theta, side))
}

// outOfRange is the evidence against a θ so high, or so low, that it is impossible.
func outOfRange(high bool, side Side) float64 {
	if side == Both || high == (side == Below) {
		return math.Inf(1)
	}
	return logZero
}

// screen is false only if the evidence is below the threshold.
// It uses that no mixture beats the maximised likelihood ratio, n·D(mean ‖ θ), and that D is at most
// half the squared distance over the least variance on the way.
func (p *oneSample) screen(theta float64, side Side, logThreshold float64) bool {
	m := p.model
	if p.n > 0 && theta > m.lo && theta < m.hi {
		excess, need := p.excess(theta), logThreshold-roundingSlack
		if m.ladder != nil {
			need = oneSided(side, logThreshold) - backstopSlack
		}
		mean := theta + excess/p.n
		if !mayReach(excess, 2*p.n*min(m.family.variance(theta), m.family.variance(mean)), side, need) ||
			p.n*m.family.divergence(min(max(mean, m.lo), m.hi), theta) < need {
			return false
		}
	}
	return true
}

func (p *oneSample) Fault() string { return "" }

func (p *oneSample) Summary() Summary {
	s := p.model.summary(p.n)
	if p.n > 0 {
		s.Known, s.Estimate = true, p.origin+p.total/p.n
		s.StdErr = math.Sqrt(p.model.family.variance(s.Estimate) / p.n)
	}
	return s
}

func (p *oneSample) code(c *codec) *codec { return c.floats(&p.n, &p.origin, &p.total) }
