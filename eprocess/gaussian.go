package eprocess

import (
	"fmt"
	"math"

	"github.com/monitord/monitord/internal/base/numeric"
)

// The centres of the default ladders, in standard deviations. Comparisons of two arms look for smaller
// effects than tests of one sample do.
const (
	typicalShift      = 0.24
	typicalDifference = 0.15
)

// Gaussian is a normal mean whose standard deviation is known.
type Gaussian struct {
	SD                                       float64
	Counts, Variance, Covariate, Denominator bool // see [ModelSpec]
}

func (g Gaussian) rows() Rows {
	return Rows{Counts: g.Counts, Variance: g.Variance, Covariate: g.Covariate, Denominator: g.Denominator}
}

func (g Gaussian) build(m *Model) error {
	d := m.design
	m.sd, m.scale.Fewest = g.SD, 0
	switch {
	case !(g.SD >= 1/MaxValue && g.SD <= MaxValue):
		return refuse("Gaussian.SD", "gaussian needs the known standard deviation; if it is not known, use Model eprocess.T")
	case d.needsResiduals():
		return buildMean(m)
	case d.TwoArms:
		return buildGaussianArms(m)
	}
	m.newProcess = func() Process { return &gaussian{oneSample: oneSample{model: m}} }
	return m.useFamily(gaussianFamily(g.SD))
}

func gaussianFamily(sd float64) *family {
	variance, perSD := sd*sd, 1/sd
	return &family{
		divergence: func(a, b float64) float64 { return (a - b) * (a - b) / (2 * variance) },
		variance:   func(float64) float64 { return variance },
		natural:    func(a, b float64) float64 { return (b - a) / variance },
		step:       func(a, b float64) float64 { return (b - a) / sd },
		typical:    typicalShift,
		tilt:       func(n, excess, _ float64, r *rung) float64 { return r.step * (excess*perSD - r.step*n/2) },
		conjugate: func(p Prior, n, excess, theta float64, side Side) float64 {
			prior := p.(Normal)
			// The prior is worth this many observations, with this excess.
			size := variance / (prior.SD * prior.SD)
			head := size * (prior.Mean - theta)
			before, after := head/(sd*math.Sqrt(size)), (head+excess)/(sd*math.Sqrt(size+n))
			logE := (after-before)*(after+before)/2 - math.Log1p(n/size)/2
			if side == Both {
				return logE
			}
			return onSide(logE, numeric.LogNormalCDF(float64(side)*after), numeric.LogNormalCDF(float64(side)*before))
		},
		hasConjugate: func(prior Prior) bool {
			p, ok := prior.(Normal)
			return ok && p.SD >= 1/MaxValue && p.SD <= MaxValue && math.Abs(p.Mean) <= MaxValue
		},
		conjugateKeys: "mean and a positive sd",
	}
}

// gaussian is the process of a normal mean.
type gaussian struct {
	oneSample
	// spread is the guard's. The allowance can't spare half the degrees of freedom, and so has its own sums:
	// of the squares of the observations less origin, and of the rows that they came in.
	spread
	last              neighbour
	aboutOrigin, rows float64
}

func (p *gaussian) Observe(o Observation) {
	count := p.model.count(&o)
	if p.n == 0 {
		p.origin = o.Value / count
	}
	value := o.Value - count*p.origin
	p.n, p.total = p.n+count, p.total+value
	p.watch(&p.last, value, count, p.model.sd, 1)
	p.aboutOrigin, p.rows = p.aboutOrigin+float64(value*value)/count, p.rows+1
	if p.model.design.Variance {
		p.watchWithin(p.model, &o)
		p.aboutOrigin, p.rows = p.aboutOrigin+p.model.deviations(&o), p.rows+count-1
	}
}

// watchWithin adds the spread inside a row that gives its variance.
func (s *spread) watchWithin(m *Model, o *Observation) {
	if m.design.Variance {
		s.absorb(&spread{m.deviations(o) / (m.sd * m.sd), o.Count - 1})
	}
}

// gaussianDoubt is the earlyDoubt of a declared variance, which halves every gaussianHalving observations.
// TestMisfitsKeepThePromise and TestAllowancesCostLittle fix them.
const gaussianDoubt, gaussianHalving = 16, 1.5

// gaussianAllowance is for so many observations.
func (s *spread) gaussianAllowance(n float64) allowance {
	return max(s.shown(), earlyDoubt(gaussianDoubt, (n-1)/gaussianHalving))
}

func (p *gaussian) sum(other, old poolable) poolable {
	into := reuse[gaussian](old)
	*into = *p
	if o, ok := other.(*gaussian); ok {
		into.oneSample.absorb(&o.oneSample)
		into.spread.absorb(&o.spread)
		own, others := p.aboutMean(), o.aboutMean()
		own.absorb(&others)
		into.setAboutMean(own)
	}
	return into
}

func (p *gaussian) allowed() allowance {
	s := p.aboutMean()
	return s.gaussianAllowance(p.n)
}

// aboutMean is the spread of the observations about their mean.
func (p *gaussian) aboutMean() spread {
	if p.rows <= 1 {
		return spread{}
	}
	return spread{max(p.aboutOrigin-p.total*p.total/p.n, 0) / (p.model.sd * p.model.sd), p.rows - 1}
}

func (p *gaussian) setAboutMean(s spread) {
	if p.aboutOrigin, p.rows = 0, 0; p.n > 0 {
		p.aboutOrigin, p.rows = s.squares*p.model.sd*p.model.sd+p.total*p.total/p.n, s.terms+1
	}
}

func (p *gaussian) LogE(theta float64) float64 { return p.Evidence(theta, Both) }

func (p *gaussian) Evidence(theta float64, side Side) float64 {
	return p.evidence(theta, side, p.allowed())
}

func (p *gaussian) Reaches(theta float64, side Side, logThreshold float64) bool {
	m := p.model
	if m.ladder == nil {
		return p.screen(theta, side, logThreshold) && p.Evidence(theta, side) >= logThreshold
	}
	return m.ladder.walkMayReach(p.excess(theta), p.n*m.sd*m.sd, side, logThreshold) &&
		p.Evidence(theta, side) >= logThreshold
}

func (p *gaussian) Fault() string { return p.gaussianFault(p.model.sd) }

func (s *spread) gaussianFault(sd float64) string {
	if !s.fired() {
		return ""
	}
	return fmt.Sprintf("the standard deviation is about %.3g, not the %v of model.sd; "+
		"correct that, or use model.type t", sd*s.ratio(), sd)
}

func (p *gaussian) code(c codec) codec {
	if p.oneSample.code(&c).floats(&p.last.value, &p.last.count, &p.squares, &p.terms).more(true) {
		return *c.floats(&p.aboutOrigin, &p.rows)
	}
	p.setAboutMean(p.spread) // a state of the first release has only the guard's
	return c
}

func (p *gaussian) AppendBinary(b []byte) ([]byte, error) { return p.code(writer(b)).written() }

func (p *gaussian) UnmarshalBinary(b []byte) error { return p.code(reader(b)).read() }
