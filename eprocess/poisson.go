package eprocess

import (
	"cmp"
	"fmt"
	"math"

	"gonum.org/v1/gonum/mathext"
)

// Poisson is a rate of events.
type Poisson struct {
	// Counts says that each Value has an exposure as its Count. Without it, each row is one unit of exposure.
	Counts    bool
	Covariate bool // see [ModelSpec]
}

func (p Poisson) rows() Rows { return Rows{Counts: p.Counts, Covariate: p.Covariate} }

func (Poisson) build(m *Model) error {
	d := m.design
	m.checkCount, m.ratioOfEvents, m.scale.Fewest = checkPositiveCount, d.Ratio, 0
	m.checkValue = func(o Observation) error {
		switch {
		case o.Value < 0 || o.Value > MaxCount || o.Value != math.Floor(o.Value):
			return fmt.Errorf("%v is not a whole number of events from 0 to %g", o.Value, MaxCount)
		case m.count(&o) < 1/MaxCount:
			return fmt.Errorf("an exposure must be at least %g, not %v", 1/MaxCount, o.Count)
		}
		return nil
	}
	m.limitMeans(0, math.Inf(1))
	switch {
	case d.Covariate:
		return buildMean(m)
	case d.TwoArms:
		m.newProcess = func() Process { return &poissonArms{bets: bets{model: m}} }
		return m.useBets(typicalLogOdds, true)
	}
	m.newProcess = func() Process { return &poisson{oneSample: oneSample{model: m}} }
	return m.useFamily(&family{
		divergence: countDivergence,
		variance:   func(rate float64) float64 { return rate },
		scale: scale{
			func(rate float64) float64 { return 2 * math.Sqrt(rate) },
			func(root float64) float64 { return math.Pow(max(root, 0)/2, 2) },
		},
		natural: logRatioOf,
		step:    logRatioOf,
		typical: typicalLogOdds,
		tilt:    func(n, excess, rate float64, r *rung) float64 { return r.step*excess - n*rate*(r.growth-r.step) },
		conjugate: func(prior Prior, n, excess, rate float64, side Side) float64 {
			return gammaRate(prior.(Gamma), max(excess+n*rate, 0), n, rate, side)
		},
		score:         poissonScore,
		hasConjugate:  isGamma,
		conjugateKeys: gammaKeys,
		backstop:      Gamma{Shape: 1, Rate: 1 / cmp.Or(d.Null, 1)},
	})
}

func logRatioOf(a, b float64) float64 { return math.Log(b / a) }

const gammaKeys = "shape and rate, both positive"

func isGamma(prior Prior) bool {
	p, ok := prior.(Gamma)
	return ok && p.Shape > 0 && p.Shape <= MaxCount && p.Rate > 0 && p.Rate <= MaxValue
}

// gammaRate is the log e-value of a gamma prior against a rate, after so many events in so much time.
func gammaRate(prior Gamma, events, time, rate float64, side Side) float64 {
	if rate == 0 {
		if side == Below {
			return 0
		}
		return -prior.Shape * math.Log1p(time/prior.Rate)
	}
	shape, x := prior.Shape+events, (prior.Rate+time)*rate
	logE := gammaKernel(shape, x) - gammaKernel(prior.Shape, prior.Rate*rate)
	if side == Both {
		return logE
	}
	return onSide(logE, logGammaTail(shape, x, side), logGammaTail(prior.Shape, prior.Rate*rate, side))
}

// logGammaTail is the log chance that a gamma variable of rate 1 is on a side of x.
func logGammaTail(shape, x float64, side Side) float64 {
	if side == Above {
		return logOfTail(mathext.GammaIncRegComp(shape, x))
	}
	return logOfTail(mathext.GammaIncReg(shape, x))
}

// dispersion guards a Poisson model. Given two neighbours' total, the first one's count is binomial, and
// so sub-Gaussian with the variance that Kearns and Saul give.
type dispersion struct{ spread }

func (d *dispersion) watch(last *neighbour, events, exposure, weight float64) {
	other, ok := last.pair(events, exposure)
	if total := events + other.value; ok && total > 0 {
		share, variance := exposure/(exposure+other.count), 0.25
		if math.Abs(share-0.5) > 0.05 {
			variance = (1 - 2*share) / (2 * math.Log(other.count/exposure))
		}
		gap := events - share*total
		d.add(gap*gap/(total*variance), weight)
	}
}

func (d *dispersion) fault() string {
	if !d.fired() {
		return ""
	}
	return fmt.Sprintf("the counts vary about %.2g times as widely as poisson allows, as when events come in bursts; "+
		"use model.type mean for two arms, or bounded", d.ratio())
}

// poisson is the process of a rate. Its n is the exposure.
type poisson struct {
	oneSample
	rows float64
	last neighbour
	dispersion
}

func (p *poisson) Observe(o Observation) {
	p.oneSample.Observe(o)
	p.rows++
	p.watch(&p.last, o.Value, p.model.count(&o), 1)
}

func (p *poisson) LogE(theta float64) float64 { return p.Evidence(theta, Both) }

func (p *poisson) Evidence(theta float64, side Side) float64 {
	return p.temper(p.model, p.oneSample.Evidence(theta, side))
}

func (p *poisson) Reaches(theta float64, side Side, logThreshold float64) bool {
	return p.oneSample.Reaches(theta, side, logThreshold) && p.Evidence(theta, side) >= logThreshold
}

func (p *poisson) Fault() string { return p.fault() }

func (p *poisson) Summary() Summary {
	s := p.oneSample.Summary()
	s.N = int64(p.rows)
	return s
}

func (p *poisson) code(c codec) codec {
	c = p.oneSample.code(c)
	return *c.floats(&p.rows, &p.last.value, &p.last.count, &p.squares, &p.terms)
}

func (p *poisson) AppendBinary(b []byte) ([]byte, error) { return p.code(writer(b)).written() }

func (p *poisson) UnmarshalBinary(b []byte) error { return p.code(reader(b)).read() }

// poissonArms compares two rates. It bets on each event, with a centre of 0.
type poissonArms struct {
	bets
	rows [2]float64
	last [2]neighbour
	// lastBlock is for rows with so many events that they would show any drift.
	lastBlock neighbour
	dispersion
}

func (p *poissonArms) Observe(o Observation) {
	p.rows[o.Arm&1]++
	due := p.bets.add(&o, p.model.count(&o), o.Value)
	c, t := &p.arms[Control], &p.arms[Treatment]
	large := p.model.design.Counts && p.model.count(&o)*(c.sum+t.sum) >= largeRow*(c.n+t.n)
	if !large {
		p.watch(&p.last[o.Arm&1], o.Value, p.model.count(&o), p.model.guardWeight(o.Arm))
	}
	if p.model.design.Counts {
		due = !o.MidRound && p.exposureDue()
	}
	if !due {
		return
	}
	if large {
		p.watchBlock()
	}
	best := typicalLogOdds
	if earlier := c.n - c.openN + t.n - t.openN; p.weight > 0 && earlier > 0 {
		rate := (c.sum - c.openSum + t.sum - t.openSum + 1) / earlier
		best = p.bestStake(p.model.expectedDifference(rate), rate)
	}
	weight := p.blockWeight([2]float64{c.openN, t.openN}, best)
	for arm, a := range p.arms {
		p.costs[arm].add(weight/a.openN, a.openSum)
	}
	p.close(weight)
}

// largeRow is the expected number of events from which the guard leaves a row to its block.
const largeRow = 20

// exposureDue sizes a block by the events that earlier blocks lead it to expect, as an exposure has no natural unit.
func (p *poissonArms) exposureDue() bool {
	c, t := &p.arms[Control], &p.arms[Treatment]
	if c.openN == 0 || t.openN == 0 {
		return false
	}
	events, exposure := c.sum-c.openSum+t.sum-t.openSum, c.n-c.openN+t.n-t.openN
	expected := p.openInformation() * events
	return expected*expected >= min(fullBlock*fullBlock, events/16)*exposure*exposure
}

// watchBlock compares neighbouring blocks' log ratios of rates, which are nearly normal.
func (p *poissonArms) watchBlock() {
	c, t := &p.arms[Control], &p.arms[Treatment]
	controls, treated := c.openSum+c.openN/(c.openN+t.openN), t.openSum+t.openN/(c.openN+t.openN)
	weight := information(controls, treated)
	p.spread.watch(&p.lastBlock, weight*math.Log(treated/t.openN*c.openN/controls), weight, 1, 1)
}

func (p *poissonArms) LogE(theta float64) float64 { return p.Evidence(theta, Both) }

func (p *poissonArms) Evidence(theta float64, side Side) float64 {
	return p.temper(p.model, p.bets.Evidence(theta, side))
}

func (p *poissonArms) Reaches(theta float64, side Side, logThreshold float64) bool {
	return p.bets.Reaches(theta, side, logThreshold) && p.Evidence(theta, side) >= logThreshold
}

func (p *poissonArms) Fault() string { return p.fault() }

func (p *poissonArms) Summary() Summary {
	s := p.summary(p.model, 0, 1, func(_ Arm, rate float64) float64 { return rate })
	s.Arms[Control].N, s.Arms[Treatment].N = int64(p.rows[Control]), int64(p.rows[Treatment])
	s.N = s.Arms[Control].N + s.Arms[Treatment].N
	s.exposure = [2]float64{p.arms[Control].n, p.arms[Treatment].n}
	return s
}

func (p *poissonArms) code(c codec) codec {
	for arm := range p.arms {
		c.floats(&p.rows[arm], &p.last[arm].value, &p.last[arm].count)
	}
	return *p.bets.code(&c).floats(&p.lastBlock.value, &p.lastBlock.count, &p.squares, &p.terms)
}

func (p *poissonArms) AppendBinary(b []byte) ([]byte, error) { return p.code(writer(b)).written() }

func (p *poissonArms) UnmarshalBinary(b []byte) error { return p.code(reader(b)).read() }
