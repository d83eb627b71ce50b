package eprocess

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/mathext"

	"github.com/monitord/monitord/internal/base/numeric"
)

// Bernoulli is the chance that a value is 1 and not 0.
type Bernoulli struct {
	Counts, Covariate, Denominator bool // see [ModelSpec]
}

func (b Bernoulli) rows() Rows {
	return Rows{Counts: b.Counts, Covariate: b.Covariate, Denominator: b.Denominator}
}

func (Bernoulli) build(m *Model) error {
	d := m.design
	m.ratioOfEvents = d.Ratio
	m.checkValue = func(o Observation) error {
		switch count := m.count(&o); {
		case o.Value >= 0 && o.Value <= count && o.Value == math.Floor(o.Value):
			return nil
		case d.Counts:
			return fmt.Errorf("%v is not a whole number of successes from 0 to the count, %v", o.Value, count)
		}
		return fmt.Errorf("%v is not 0 or 1", o.Value)
	}
	m.limitMeans(0, 1)
	switch {
	case d.needsResiduals():
		return buildMean(m)
	case d.TwoArms:
		m.newProcess = func() Process { return &bernoulliArms{m.newBets(), [2]float64{0.5, 0.5}} }
		return m.useBets(typicalLogOdds, !d.Counts)
	}
	m.newProcess = func() Process { return &bernoulli{oneSample{model: m}, m.newSwings()} }
	return m.useFamily(bernoulliFamily)
}

func logOddsRatio(a, b float64) float64 { return math.Log(b/a) + math.Log((1-a)/(1-b)) }

var bernoulliFamily = &family{
	divergence: bernoulliDivergence,
	variance:   func(p float64) float64 { return p * (1 - p) },
	scale: scale{
		func(p float64) float64 { return 2 * math.Asin(math.Sqrt(p)) },
		func(angle float64) float64 { return math.Pow(math.Sin(min(max(angle, 0), math.Pi)/2), 2) },
	},
	natural:       logOddsRatio,
	step:          logOddsRatio,
	typical:       0.4,
	tilt:          bernoulliTilt,
	score:         binomialScore,
	conjugate:     betaBinomial,
	hasConjugate:  isBeta,
	conjugateKeys: "a and b, both positive",
	backstop:      Beta{A: 1, B: 1},
}

// bernoulliTilt is the log likelihood ratio of the chance whose log odds are a step from p's.
func bernoulliTilt(n, excess, p float64, r *rung) float64 {
	if t := r.step; math.Abs(t) < logSeriesBelow {
		// The series of the cumulant function, with room for its remainder.
		v := p * (1 - p)
		return t * (excess - n*v*t*(1./2+t*((1-2*p)*(1./6)+t*((1-6*v)*(1./24)+math.Abs(t)*(1./100)))))
	}
	if math.Abs(r.step) > 1 {
		return r.step*(excess+n*p) - n*math.Log(1-p+p*math.Exp(r.step))
	}
	return r.step*excess - n*(p*(r.growth-r.step)-numeric.LogShortfall(p*r.growth))
}

func bernoulliDivergence(a, b float64) float64 {
	return countDivergence(a, b) + countDivergence(1-a, 1-b)
}

func isBeta(prior Prior) bool {
	p, ok := prior.(Beta)
	return ok && p.A > 0 && p.B > 0 && p.A+p.B <= MaxCount
}

// betaBinomial is the log e-value of a beta prior against p.
func betaBinomial(beta Prior, n, excess, p float64, side Side) float64 {
	prior := beta.(Beta)
	successes := min(max(excess+n*p, 0), n)
	a, b := prior.A+successes, prior.B+(n-successes)
	if p == 0 || p == 1 {
		if side != Both && (p == 0) == (side == Below) {
			return 0
		}
		return mathext.Lbeta(a, b) - mathext.Lbeta(prior.A, prior.B)
	}
	logE := betaKernel(a, b, p) - betaKernel(prior.A, prior.B, p)
	switch side {
	case Above:
		return onSide(logE, logBetaBelow(b, a, 1-p), logBetaBelow(prior.B, prior.A, 1-p))
	case Below:
		return onSide(logE, logBetaBelow(a, b, p), logBetaBelow(prior.A, prior.B, p))
	}
	return logE
}

// betaKernel is ln B(a, b) − a·ln p − b·ln(1 − p), without the cancellation of those terms.
func betaKernel(a, b, p float64) float64 {
	if a == 1 && b == 1 {
		return -math.Log(p * (1 - p))
	}
	return gammaKernel(a, (a+b)*p) + gammaKernel(b, (a+b)*(1-p)) - logStirling(a+b)
}

// logBetaBelow is the log chance that a beta variable is below x. Where the continued fraction would not
// converge, the signed root of the deviance is normal to about 1e-4.
func logBetaBelow(a, b, x float64) float64 {
	if min(a, b) < 1e5 {
		return logOfTail(mathext.RegIncBeta(a, b, x))
	}
	root := math.Sqrt(2 * (countDivergence(a, (a+b)*x) + countDivergence(b, (a+b)*(1-x))))
	return numeric.LogNormalCDF(math.Copysign(root, x-a/(a+b)) + (b-a)/(3*math.Sqrt(a*b*(a+b))))
}

// bernoulli is the process of one probability.
type bernoulli struct {
	oneSample
	swings *swings
}

func (p *bernoulli) Observe(o Observation) {
	if p.oneSample.Observe(o); p.swings != nil {
		p.swings.add(Control, o.Value, o.Count)
		p.swings.endPeriod(true)
	}
}

func (p *bernoulli) allowed() allowance { return p.swings.allowance(p.model, true) }

func (p *bernoulli) LogE(theta float64) float64 { return p.Evidence(theta, Both) }

func (p *bernoulli) Evidence(theta float64, side Side) float64 {
	return p.evidence(theta, side, p.allowed())
}

func (p *bernoulli) Reaches(theta float64, side Side, logThreshold float64) bool {
	return p.screen(theta, side, logThreshold) && p.Evidence(theta, side) >= logThreshold
}

func (p *bernoulli) sum(other, old poolable) poolable {
	into := reuse[bernoulli](old)
	into.oneSample = p.oneSample
	if o, ok := other.(*bernoulli); ok {
		into.absorb(&o.oneSample)
		into.swings = poolSwings(into.swings, p.swings, o.swings)
	} else {
		into.swings = poolSwings(into.swings, p.swings)
	}
	return into
}

func (p *bernoulli) code(c codec) codec { return *p.swings.code(p.oneSample.code(&c)) }

func (p *bernoulli) AppendBinary(b []byte) ([]byte, error) { return p.code(writer(b)).written() }

func (p *bernoulli) UnmarshalBinary(b []byte) error { return p.code(reader(b)).read() }
