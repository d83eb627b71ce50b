package eprocess

import (
	"cmp"
	"fmt"
	"math"

	"gonum.org/v1/gonum/mathext"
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
	case d.Covariate || d.Denominator || d.TwoArms && !d.Ratio:
		return buildMean(m)
	case d.TwoArms:
		m.newProcess = func() Process { return &exponentialArms{bets{model: m}} }
		m.logScores = true
		return m.useBets(typicalLogOdds, true)
	case d.Null == 0:
		return refuse("Design.Null", "the mean of an exponential is positive")
	}
	m.newProcess = func() Process { return &oneSample{model: m} }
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

// exponentialArms compares two mean waiting times by their ratio. The log of a block's total is the log
// of the mean plus that of a gamma variable, whose cumulant function is the cost of the residuals
// 1/n, 1/(n + 1), and so on without end.
type exponentialArms struct{ bets }

func (p *exponentialArms) Observe(o Observation) {
	c, t := &p.arms[Control], &p.arms[Treatment]
	// A total of 0 has no log. It comes only from rounding, and waits for more.
	if !p.add(&o, p.model.count(&o), o.Value) || c.openSum == 0 || t.openSum == 0 {
		return
	}
	weight := p.blockWeight([2]float64{c.openN, t.openN}, p.bestStake(p.model.expectedDifference(1), 1))
	for arm := range p.arms {
		a := &p.arms[arm]
		n := a.openN
		p.costs[arm].merge(reciprocals(n), weight)
		a.openSum = n * (math.Log(a.openSum) - mathext.Digamma(n))
	}
	p.close(weight)
}

// reciprocals sums the powers of 1/n, 1/(n + 1), …, the far terms by the Euler-Maclaurin formula.
func reciprocals(n float64) (c cost) {
	for ; n < 12; n++ {
		c.add(1/n, 1)
	}
	u := 1 / n
	q := u * u
	c.merge(cost{u + q/2 + q*u*(1./6-q/30+q*q/42), q * (1./2 + u/2 + q*(1./4-q/12)), q * u * (1./3 + u/2 + q*(1./3-q/6))}, 1)
	return c
}

func (p *exponentialArms) Summary() Summary {
	return p.summary(p.model, 0, 1, func(_ Arm, mean float64) float64 { return mean * mean })
}

func (p *exponentialArms) AppendBinary(b []byte) ([]byte, error) {
	c := writer(b)
	return p.code(&c).written()
}

func (p *exponentialArms) UnmarshalBinary(b []byte) error {
	c := reader(b)
	return p.code(&c).read()
}
