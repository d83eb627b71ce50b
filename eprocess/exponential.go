package eprocess

import (
	"cmp"
	"fmt"
	"math"
)

// Exponential is the mean of waiting times that have no memory.
type Exponential struct {
	Counts, Covariate, Denominator bool // see [ModelSpec]
}

func (e Exponential) rows() Rows {
	return Rows{Counts: e.Counts, Covariate: e.Covariate, Denominator: e.Denominator}
}

func (Exponential) build(m *Model) error {
	d := m.design
	m.checkValue = func(o Observation) error {
		if o.Value < 0 {
			return fmt.Errorf("%v is not a waiting time: it is negative", o.Value)
		}
		return nil
	}
	m.limitMeans(0, math.Inf(1))
	switch {
	case d.needsResiduals() || d.TwoArms && !d.Ratio:
		return buildMean(m)
	case d.TwoArms:
		m.newProcess = func() Process { return &exponentialArms{bets: bets{model: m}} }
		m.logScores = true
		return m.useBets(typicalLogOdds, true)
	case d.Null == 0:
		return refuse("Design.Null", "the mean of an exponential is positive")
	}
	m.newProcess = func() Process { return &exponential{oneSample: oneSample{model: m}} }
	return m.useFamily(&family{
		divergence: func(a, b float64) float64 { return countDivergence(1, a/b) },
		variance:   func(mean float64) float64 { return mean * mean },
		scale:      scale{math.Log, func(x float64) float64 { return math.Exp(min(x, 300)) }},
		natural:    func(a, b float64) float64 { return (b - a) / a / b },
		step:       logRatioOf,
		typical:    typicalShift,
		steep:      true,
		tilt: func(n, excess, mean float64, r *rung) float64 {
			return -math.Expm1(-r.step)*(excess/mean+n) - n*r.step
		},
		conjugate: func(prior Prior, n, excess, mean float64, side Side) float64 {
			return gammaRate(prior.(Gamma), n, max(excess+n*mean, 0), 1/mean, -side)
		},
		score:         exponentialScore,
		hasConjugate:  isGamma,
		conjugateKeys: gammaKeys,
		backstop:      Gamma{Shape: 1, Rate: cmp.Or(d.Null, 1)},
	})
}

// exponential is the process of a mean waiting time.
type exponential struct {
	oneSample
	waits waits
}

func (p *exponential) Observe(o Observation) {
	p.waits.watch(o.Value, p.model.count(&o), p.total, p.n)
	p.oneSample.Observe(o)
}

func (p *exponential) allowedAt(theta float64) allowance {
	if shortfall := -p.excess(theta); shortfall > 0 && p.total > 0 {
		return p.waits.allowanceBelow(p.n, shortfall/p.total)
	}
	return p.waits.allowance(p.n)
}

func (p *exponential) LogE(theta float64) float64 { return p.Evidence(theta, Both) }

func (p *exponential) Evidence(theta float64, side Side) float64 {
	return p.evidence(theta, side, p.allowedAt(theta))
}

func (p *exponential) Reaches(theta float64, side Side, logThreshold float64) bool {
	return p.screen(theta, side, logThreshold) && p.Evidence(theta, side) >= logThreshold
}

func (p *exponential) sum(other, old poolable) poolable {
	into := reuse[exponential](old)
	*into = *p
	if o, ok := other.(*exponential); ok {
		into.absorb(&o.oneSample)
		into.waits.absorb(&o.waits.spread)
	}
	return into
}

func (p *exponential) code(c codec) codec { return *p.waits.code(p.oneSample.code(&c)) }

func (p *exponential) AppendBinary(b []byte) ([]byte, error) { return p.code(writer(b)).written() }

func (p *exponential) UnmarshalBinary(b []byte) error { return p.code(reader(b)).read() }
