package eprocess

import (
	"math"

	"github.com/monitord/monitord/internal/numeric"
)

// A family is a one-parameter exponential family, by its mean θ. Its data are n observations whose sum
// exceeds nθ by excess.
type family struct {
	divergence func(a, b float64) float64
	variance   func(theta float64) float64
	// scale makes the variance 1. Gaussian needs none.
	scale scale
	// natural is the natural parameter of b less that of a.
	natural func(a, b float64) float64
	// step is the distance from a to b on the ladder, typical the ladder's centre by default, and tilt the
	// log likelihood ratio of the alternative that is a rung's step from θ.
	step    func(a, b float64) float64
	typical float64
	tilt    func(n, excess, theta float64, r *rung) float64
	// conjugate is the log e-value of a conjugate prior, cut to a side of θ.
	conjugate func(prior Prior, n, excess, theta float64, side Side) float64
	// hasConjugate says whether a prior is of that form, whose parameters conjugateKeys names.
	hasConjugate  func(Prior) bool
	conjugateKeys string
	// backstop is a conjugate prior that has a small share of the default collection. It makes the
	// evidence grow without limit towards an end of θ's range, where the ladder's alternatives come together.
	backstop *Prior
}

// evidence is a collection for a family.
type evidence func(n, excess, theta float64, side Side) float64

const (
	backstopShare = 1. / 128
	// backstopSlack allows in a lazy test for a backstop that is not split between the sides.
	backstopSlack = 0.02
)

// useFamily gives a one-sample model the collection that its design names.
func (m *Model) useFamily(f *family) error {
	d := m.design
	m.family, m.divergence = f, f.divergence
	if d.Collection != SavageDickey && d.Effect != 0 && (d.Null == m.lo || d.Null == m.hi) {
		return refuse("test.null_value", "an effect can't be measured from the very end of the range: remove test.effect, or move the null inside")
	}
	switch d.Collection {
	case Mixture:
		m.ladder = m.ladderFor(f.typical, 40, func(theta float64) float64 { return f.step(d.Null, theta) })
		m.evidence = m.mixture
	case TwoPoint:
		m.evidence = m.twoPoint
	case LikelihoodRatio:
		if d.Effect == 0 {
			return refuse("test.effect", "likelihood-ratio needs the distance of its one alternative from the null; without one, use the default collection")
		}
		below, above := m.expected()
		points := map[Side][]Point{Below: {{below, 1}}, Both: {{below, 1}, {above, 1}}, Above: {{above, 1}}}[d.Alternative]
		m.evidence = func(n, excess, theta float64, side Side) float64 { return m.discrete(points, n, excess, theta, side) }
	case SavageDickey:
		return m.usePrior(d.Prior)
	default:
		return refuse("collection.type", "there is no collection %q", d.Collection)
	}
	return nil
}

func (m *Model) usePrior(prior Prior) error {
	for _, p := range prior.Points {
		if !(p.Weight > 0 && p.Weight <= MaxValue && p.Theta > m.lo && p.Theta < m.hi) {
			return refuse("collection.prior", "each point needs a positive weight and a value between %v and %v", m.lo, m.hi)
		}
	}
	switch {
	case prior.Around != nil:
		m.evidence = func(n, excess, theta float64, side Side) float64 {
			return m.discrete(prior.Around(theta), n, excess, theta, side)
		}
	case len(prior.Points) > 0:
		m.evidence = func(n, excess, theta float64, side Side) float64 {
			return m.discrete(prior.Points, n, excess, theta, side)
		}
	case m.family.hasConjugate(prior):
		m.evidence = func(n, excess, theta float64, side Side) float64 {
			return m.family.conjugate(prior, n, excess, theta, side)
		}
	default:
		return refuse("collection.prior", "savage-dickey for %s needs %s", m.design.Model, m.family.conjugateKeys)
	}
	return nil
}

func (m *Model) mixture(n, excess, theta float64, side Side) float64 {
	f := m.family
	logE := m.ladder.mix(side, func(r *rung) float64 { return f.tilt(n, excess, theta, r) })
	if f.backstop == nil || side != Both {
		return logE
	}
	return withBackstop(logE, f.conjugate(*f.backstop, n, excess, theta, Both))
}

var logBackstop, logRest = math.Log(backstopShare), math.Log1p(-backstopShare)

func withBackstop(logE, backstop float64) float64 {
	return numeric.LogAddExp(logE+logRest, backstop+logBackstop)
}

// logRatio is the log likelihood ratio of an alternative to θ.
func (f *family) logRatio(alternative, n, excess, theta float64) float64 {
	if excess == 0 {
		return -n * f.divergence(theta, alternative)
	}
	return f.natural(theta, alternative)*excess - n*f.divergence(theta, alternative)
}

// discrete mixes the points on a side of θ. With none there, it stakes nothing.
func (m *Model) discrete(points []Point, n, excess, theta float64, side Side) float64 {
	total, weight := newLogSum(), 0.0
	for _, p := range points {
		if side == Both || (p.Theta-theta)*float64(side) > 0 {
			total.add(math.Log(p.Weight) + m.family.logRatio(p.Theta, n, excess, theta))
			weight += p.Weight
		}
	}
	if weight == 0 {
		return 0
	}
	return total.log() - math.Log(weight)
}

// twoPoint has the alternatives of Grünwald's equation (39).
func (m *Model) twoPoint(n, excess, theta float64, side Side) float64 {
	f, distance := m.family, m.twoPointDistance
	short := func(alternative float64) float64 { return f.divergence(theta, alternative)/distance - 1 }
	step := math.Sqrt(2*distance*f.variance(theta)) + distance*1e-9*math.Abs(theta)
	if step == 0 {
		step = distance
	}
	points := make([]Point, 0, 2)
	for i, end := range [2]float64{m.lo, m.hi} {
		// A point that rounds to an end of the range is left out.
		if at := edge(short, theta, -1, float64(2*i-1)*step, end); at != end {
			points = append(points, Point{at, 1})
		}
	}
	return m.discrete(points, n, excess, theta, side)
}

// onSide is the log of the factor that cuts a prior to a side of θ, from the log chances of that side
// under the posterior and the prior. A side too improbable to compute stakes nothing.
func onSide(logE, logPosterior, logPrior float64) float64 {
	if math.IsInf(logPrior, -1) {
		return 0
	}
	if math.IsInf(logPosterior, -1) {
		return logZero
	}
	return logE + logPosterior - logPrior
}

// oneSample is the process of a family's mean.
type oneSample struct {
	model *Model
	// sum is of the observations less origin, the first of them if they may be far from 0.
	n, origin, sum float64
}

func (p *oneSample) Observe(o Observation) {
	p.n += o.count()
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
	case (theta == m.lo || theta == m.hi) && (p.excess(theta) != 0 || m.design.Model == Exponential):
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

// countDivergence is the divergence between two Poisson means, a·ln(a/b) − a + b, accurate when they are close.
func countDivergence(a, b float64) float64 {
	switch {
	case a <= 0:
		return b
	case b < a/2 || b > 2*a:
		return a*(math.Log(a)-math.Log(b)) - a + b
	}
	return a * numeric.LogShortfall((b-a)/a)
}

// logStirling is ln Γ(x) − x·ln x + x, which stays small where those terms are too large to subtract.
func logStirling(x float64) float64 {
	if x < 30 {
		logGamma, _ := math.Lgamma(x)
		return logGamma - x*math.Log(x) + x
	}
	u := 1 / (x * x)
	return -math.Log(x/(2*math.Pi))/2 + (1./12-u*(1./360-u/1260))/x
}

// gammaKernel is ln Γ(shape) − shape·ln x + x: minus the log density of ln x, for x with a gamma law of rate 1.
func gammaKernel(shape, x float64) float64 { return logStirling(shape) + countDivergence(shape, x) }
