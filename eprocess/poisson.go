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
	case d.needsResiduals():
		return buildMean(m)
	case d.TwoArms:
		m.newProcess = func() Process { return &poissonArms{bets: m.newBets()} }
		return m.useBets(typicalLogOdds, true)
	}
	m.newProcess = func() Process { return &poisson{oneSample: oneSample{model: m}, swings: m.newSwings()} }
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

// burstDoubt is the earlyDoubt that events come one at a time. It halves every burstHalving pairs of neighbours with
// an event, and eventsPerPair events count as one such pair. TestMisfitsKeepThePromise and TestAllowancesCostLittle
// fix them.
const burstDoubt, burstHalving, eventsPerPair = 3, 3, 16

// allowance is for bursts and swings, after so many events. A run of zeros looks the same with bursts as without.
func (d *dispersion) allowance(m *Model, s *swings, events float64) allowance {
	return max(d.shown(), earlyDoubt(burstDoubt, (d.terms+events/eventsPerPair)/burstHalving), s.allowance(m, false))
}

// fault is never found in a design that expects swings.
func (d *dispersion) fault(m *Model) string {
	if m.design.Swings || !d.fired() {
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
	// pearson compares each row with all before it, which tells bursts twice as fast as the guard's pairs do.
	pearson spread
	swings  *swings
}

func (p *poisson) Observe(o Observation) {
	if exposure, events := p.model.count(&o), p.total+o.Value; p.n > 0 && events > 0 {
		gap := o.Value/exposure - p.total/p.n
		p.pearson.add(gap*gap*information(exposure, p.n)*(p.n+exposure)/events, 1)
	}
	p.oneSample.Observe(o)
	p.rows++
	p.watch(&p.last, o.Value, p.model.count(&o), 1)
	if p.swings != nil {
		p.swings.add(Control, o.Value, o.Count)
		p.swings.endPeriod(false)
	}
}

func (p *poisson) sum(other, old poolable) poolable {
	into := reuse[poisson](old)
	into.oneSample, into.rows, into.dispersion, into.pearson = p.oneSample, p.rows, p.dispersion, p.pearson
	if o, ok := other.(*poisson); ok {
		into.absorb(&o.oneSample)
		into.spread.absorb(&o.spread)
		into.pearson.absorb(&o.pearson)
		into.rows, into.swings = into.rows+o.rows, poolSwings(into.swings, p.swings, o.swings)
	} else {
		into.swings = poolSwings(into.swings, p.swings)
	}
	return into
}

// burstGrowth is how fast an excess of variance grows as the rate rises from the sample's to θ, for each multiple of
// the sample's, up to mostBurstGap. TestMisfitsKeepThePromise fixes them.
const burstGrowth, mostBurstGap = 2, 2

// allowedAt is greater for a θ above the sample's rate. If that θ holds, the sample lacks its share of bursts.
func (p *poisson) allowedAt(theta float64) allowance {
	shown := float64(p.pearson.shown())
	if shortfall := -p.excess(theta); shortfall > 0 && shown > 1 {
		shown = math.Pow(shown, 1+burstGrowth*min(shortfall/p.total, mostBurstGap))
	}
	return max(allowance(shown), p.allowance(p.model, p.swings, p.total))
}

func (p *poisson) LogE(theta float64) float64 { return p.Evidence(theta, Both) }

func (p *poisson) Evidence(theta float64, side Side) float64 {
	return p.evidence(theta, side, p.allowedAt(theta))
}

func (p *poisson) Reaches(theta float64, side Side, logThreshold float64) bool {
	return p.screen(theta, side, logThreshold) && p.Evidence(theta, side) >= logThreshold
}

func (p *poisson) Fault() string { return p.fault(p.model) }

func (p *poisson) Summary() Summary {
	s := p.oneSample.Summary()
	s.N = int64(p.rows)
	return s
}

func (p *poisson) code(c codec) codec {
	if p.oneSample.code(&c).floats(&p.rows, &p.last.value, &p.last.count, &p.squares, &p.terms).more(true) {
		c.floats(&p.pearson.squares, &p.pearson.terms)
	} else {
		p.pearson = p.spread // a state of the first release has only the guard's
	}
	return *p.swings.code(&c)
}

func (p *poisson) AppendBinary(b []byte) ([]byte, error) { return p.code(writer(b)).written() }

func (p *poisson) UnmarshalBinary(b []byte) error { return p.code(reader(b)).read() }
