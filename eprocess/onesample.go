package eprocess

import "math"

// oneSample is the process of a family's mean.
type oneSample struct {
	model *Model
	// sum is of the observations less origin, the first of them if they may be far from 0.
	n, origin, sum float64
}

func (p *oneSample) Observe(o Observation) {
	p.n += p.model.count(&o)
	p.sum += o.Value
}

func (p *oneSample) excess(theta float64) float64 { return p.sum + p.n*(p.origin-theta) }

func (p *oneSample) LogE(theta float64) float64 { return p.Evidence(theta, Both) }

func (p *oneSample) Evidence(theta float64, side Side) float64 {
	m := p.model
	switch {
	case theta < m.lo || theta > m.hi:
		return outOfRange(theta > m.hi, side)
	case p.n == 0:
		return 0
	case (theta == m.lo || theta == m.hi) && (p.excess(theta) != 0 || m.family.steep):
		return outOfRange(theta == m.hi, side)
	}
	return m.evidence(p.n, p.excess(theta), theta, side)
}

// outOfRange is the evidence against a θ so high, or so low, that it is impossible.
func outOfRange(high bool, side Side) float64 {
	if side == Both || high == (side == Below) {
		return math.Inf(1)
	}
	return logZero
}

// Reaches uses that no mixture beats the maximised likelihood ratio, n·D(mean ‖ θ), and that D is at most
// half the squared distance over the least variance on the way.
func (p *oneSample) Reaches(theta float64, side Side, logThreshold float64) bool {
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
	return p.Evidence(theta, side) >= logThreshold
}

func (p *oneSample) Fault() string { return "" }

func (p *oneSample) Summary() Summary {
	s := p.model.summary(p.n)
	if p.n > 0 {
		s.Known, s.Estimate = true, p.origin+p.sum/p.n
		s.StdErr = math.Sqrt(p.model.family.variance(s.Estimate) / p.n)
	}
	return s
}

func (p *oneSample) code(c codec) codec { return *c.floats(&p.n, &p.origin, &p.sum) }

func (p *oneSample) AppendBinary(b []byte) ([]byte, error) { return p.code(writer(b)).written() }

func (p *oneSample) UnmarshalBinary(b []byte) error { return p.code(reader(b)).read() }
