package eprocess

import (
	"math"

	"github.com/monitord/monitord/internal/base/numeric"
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
	// score is that of the data against θ. Gaussian has its own.
	score func(n, excess, theta float64) score
	// conjugate is the log e-value of a conjugate prior, cut to a side of θ.
	conjugate func(prior Prior, n, excess, theta float64, side Side) float64
	// hasConjugate says whether a prior is of that form, whose parameters conjugateKeys names.
	hasConjugate  func(Prior) bool
	conjugateKeys string
	// backstop is a conjugate prior that has a small share of the default collection. It makes the
	// evidence grow without limit towards an end of θ's range, where the ladder's alternatives come together.
	backstop Prior
	// steep says that no data are possible at an end of θ's range, so that the evidence grows without limit towards it.
	steep bool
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
	if err := m.checkNull(); err != nil {
		return err
	}
	if _, hasPrior := d.Collection.(SavageDickey); !hasPrior && d.Effect != 0 && (d.Null == m.lo || d.Null == m.hi) {
		return refuse("Design.Null", "an effect can't be measured from the very end of the range: remove Design.Effect, or move the null inside")
	}
	switch c := d.Collection.(type) {
	case Mixture:
		m.ladder = m.ladderFor(f.typical, func(theta float64) float64 { return f.step(d.Null, theta) })
		m.evidence = m.mixture
	case TwoPoint:
		m.evidence = m.twoPoint
	case LikelihoodRatio:
		if d.Effect == 0 {
			return refuse("Design.Effect", "likelihood-ratio needs the distance of its one alternative from the null; without one, use the default collection")
		}
		below, above := m.expected()
		points := map[Side][]Point{Below: {{below, 1}}, Both: {{below, 1}, {above, 1}}, Above: {{above, 1}}}[d.Alternative]
		m.evidence = func(n, excess, theta float64, side Side) float64 { return m.discrete(points, n, excess, theta, side) }
	case SavageDickey:
		return m.usePrior(c.Prior)
	}
	return nil
}

func (m *Model) usePrior(prior Prior) error {
	points, _ := prior.(Points)
	around, _ := prior.(Around)
	for _, p := range points {
		if !(p.Weight > 0 && p.Weight <= MaxValue && p.Theta > m.lo && p.Theta < m.hi) {
			return refuse("SavageDickey.Prior", "each point needs a positive weight and a value between %v and %v", m.lo, m.hi)
		}
	}
	switch {
	case around != nil:
		m.evidence = func(n, excess, theta float64, side Side) float64 {
			return m.discrete(around(theta), n, excess, theta, side)
		}
	case len(points) > 0:
		m.evidence = func(n, excess, theta float64, side Side) float64 { return m.discrete(points, n, excess, theta, side) }
	case m.family.hasConjugate(prior):
		m.evidence = func(n, excess, theta float64, side Side) float64 {
			return m.family.conjugate(prior, n, excess, theta, side)
		}
	default:
		return refuse("SavageDickey.Prior", "savage-dickey for %T needs %s", m.design.Model, m.family.conjugateKeys)
	}
	return nil
}

func (m *Model) mixture(n, excess, theta float64, side Side) float64 {
	f := m.family
	logE := m.ladder.mix(side, func(r *rung) float64 { return f.tilt(n, excess, theta, r) })
	if f.backstop == nil || side != Both {
		return logE
	}
	return withBackstop(logE, f.conjugate(f.backstop, n, excess, theta, Both))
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
