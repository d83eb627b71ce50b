package eprocess

import (
	"math"

	"gonum.org/v1/gonum/mathext"
)

// exponentialArms compares two mean waiting times by their ratio. The log of a block's total is the log
// of the mean plus that of a gamma variable, whose cumulant function is the cost of the residuals
// 1/n, 1/(n + 1), and so on without end.
type exponentialArms struct {
	bets
	waits waits
}

func (p *exponentialArms) Observe(o Observation) {
	a, count := &p.arms[o.Arm&1], p.model.count(&o)
	if p.model.design.Counts { // large rows would show any drift, so only those of one block are compared
		p.waits.watch(o.Value, count, a.openSum, a.openN)
	} else {
		p.waits.watch(o.Value, count, a.sum, a.n)
	}
	if p.add(&o, count, o.Value, p.pool != nil) {
		p.flush(false)
	}
}

func (p *exponentialArms) flush(bool) {
	c, t := &p.arms[Control], &p.arms[Treatment]
	// A total of 0 has no log. It comes only from rounding, and waits for more.
	if c.openSum == 0 || t.openSum == 0 {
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

func (p *exponentialArms) sum(other, old poolable) poolable {
	into := reuse[exponentialArms](old)
	into.setToSum(&p.bets, baseOf(other))
	into.waits = p.waits
	if o, ok := other.(*exponentialArms); ok {
		into.waits.absorb(&o.waits.spread)
	}
	return into
}

func (p *exponentialArms) allowed() allowance {
	return p.waits.allowance(p.arms[Control].n + p.arms[Treatment].n)
}

func (p *exponentialArms) LogE(theta float64) float64 { return p.Evidence(theta, Both) }

func (p *exponentialArms) Evidence(theta float64, side Side) float64 {
	return p.evidence(theta, side, p.allowed())
}

func (p *exponentialArms) Reaches(theta float64, side Side, logThreshold float64) bool {
	return p.screen(theta, side, logThreshold) && p.Evidence(theta, side) >= logThreshold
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
	return p.describe(func(_ Arm, mean float64) float64 { return mean * mean })
}

func (p *exponentialArms) code(c codec) codec { return *p.waits.code(p.bets.code(&c)) }

func (p *exponentialArms) AppendBinary(b []byte) ([]byte, error) { return p.code(writer(b)).written() }

func (p *exponentialArms) UnmarshalBinary(b []byte) error { return p.code(reader(b)).read() }
