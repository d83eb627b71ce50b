package eprocess

import "math"

func buildGaussian(m *Model) error {
	sd := m.design.SD
	if !(sd > 0) {
		return refuse("model.sd", "gaussian needs the known standard deviation; if it is not known, use model.type t")
	}
	if m.design.TwoArms {
		return refuse("arms", "gaussian takes one sample")
	}
	m.ladder = newLadder()
	m.divergence = func(a, b float64) float64 { return (a - b) * (a - b) / (2 * sd * sd) }
	m.newProcess = func() Process { return &gaussian{model: m} }
	return nil
}

type gaussian struct {
	model          *Model
	n, origin, sum float64
}

func (p *gaussian) Observe(o Observation) {
	count := o.count()
	if p.n == 0 {
		p.origin = o.Value / count
	}
	p.n += count
	p.sum += o.Value - count*p.origin
}

func (p *gaussian) walk(theta float64) float64 {
	return (p.sum + p.n*(p.origin-theta)) / p.model.design.SD
}

func (p *gaussian) LogE(theta float64) float64 { return p.Evidence(theta, Both) }

func (p *gaussian) Evidence(theta float64, side Side) float64 {
	return p.model.ladder.logE(p.walk(theta), p.n, side)
}

func (p *gaussian) Reaches(theta float64, side Side, logThreshold float64) bool {
	s := p.walk(theta)
	return s*s >= 2*p.n*logThreshold && p.Evidence(theta, side) >= logThreshold
}

func (p *gaussian) Fault() string { return "" }

func (p *gaussian) Summary() Summary {
	s := p.model.summary(p.n)
	if p.n > 0 {
		s.Known, s.Estimate, s.StdErr = true, p.origin+p.sum/p.n, p.model.design.SD/math.Sqrt(p.n)
	}
	return s
}

func (p *gaussian) code(c codec) codec { return *c.floats(&p.n, &p.origin, &p.sum) }

func (p *gaussian) AppendBinary(b []byte) ([]byte, error) { c := p.code(writer(b)); return c.written() }

func (p *gaussian) UnmarshalBinary(b []byte) error { c := p.code(reader(b)); return c.read() }
