package decision

import (
	"fmt"
	"math"
	"slices"

	"github.com/monitord/monitord/internal/base/numeric"
)

// weigh is posterior × loss, where 0 × ∞ is 0. Gains count as 0: without a sure gain, they never
// decide a supremum.
func weigh(posterior, loss float64) float64 {
	if posterior == 0 || !(loss > 0) {
		return 0
	}
	return posterior * loss
}

// assessFunc returns the risk of the action with this loss.
func (s *surface) assessFunc(post Posterior, loss func(float64) float64) (Risk, error) {
	risk := riskFrom(post, func(p Posterior) float64 { return s.supremum(p, loss, s.whole(), nil) })
	sureGain := true
	for _, p := range s.points {
		l := loss(p.theta)
		if math.IsNaN(l) && p.theta > s.lo && p.theta < s.hi {
			return Risk{}, fmt.Errorf("its loss is not a number at θ = %v", p.theta)
		}
		sureGain = sureGain && !(l >= 0)
	}
	if sureGain {
		return Risk{}, ErrSureGain
	}
	return risk, nil
}

// An objective is posterior × loss on a region of a surface.
type objective struct {
	*surface
	post   Posterior
	loss   func(theta float64) float64
	region span
}

// A sample is an objective at one point.
type sample struct {
	point
	posterior, loss, value float64
}

func (s sample) twinOf(other sample) bool {
	return math.Abs(s.theta-other.theta) <= 1e-15*math.Abs(s.theta)+1e-300 && math.Abs(s.value-other.value) <= flat*s.value
}

// supremum returns the supremum of posterior × loss over a region, and shows each of the objective's
// peaks to onPeak, if there is one. The objective of an estimate has a peak on each side of it, and
// may have more, so the points are first made dense wherever a peak could hide, and then every
// peak among them is climbed.
func (s *surface) supremum(post Posterior, loss func(float64) float64, region span, onPeak func(point)) float64 {
	o := objective{s, post, loss, region}
	samples, best := o.sample(nil)
	for !s.discrete && len(s.points) < maxPoints && o.subdivide(samples, best) {
		samples, best = o.sample(samples[:0])
	}
	if s.stepped {
		best = max(best, ceiling(samples))
	}
	for i, peak := range samples {
		left, right := samples[max(i-1, 0)], samples[min(i+1, len(samples)-1)]
		if !s.discrete && (peak.value < left.value || peak.value < right.value) || peak.value == 0 {
			continue
		}
		level := peak.value <= min(left.value, right.value)*(1+flat)
		switch {
		case s.discrete || level || math.IsInf(best, 1) || peak.value < best*promising:
		case i == 0 && math.IsInf(region.lo, -1), i == len(samples)-1 && math.IsInf(region.hi, 1):
			if peak.value*(1+toothSlack) >= best {
				best, s.runsOff = math.Inf(1), true
			}
		case !s.stepped:
			peak = o.climb(left, peak, right)
			best = max(best, peak.value)
		}
		if onPeak != nil {
			onPeak(peak.point)
		}
	}
	return best
}

const (
	// maxPoints stops the search on a collection that is rough everywhere.
	maxPoints = 2000
	// coarse is the ratio between neighbouring posteriors above which a peak may hide between them.
	coarse = 4
	// promising is the share of the best value below which a peak among dense points can't overtake it.
	promising = 0.2
	// toothSlack is how far above the supremum the bound on a stepped surface may be.
	toothSlack = 2e-3
	// plateau is how many points must share the highest posterior for it to be taken as the highest step.
	plateau = 4
	// narrowestStep is the width, in standard errors, below which no higher step is looked for.
	narrowestStep = 1e-3
	// A gap may ripple if its far end is rippleWidth times as far from the centre as its near one, both are at
	// rippleHeight of the best value, and their posteriors differ by the factor rippleSlope.
	rippleWidth, rippleHeight, rippleSlope = 1.3, 0.6, 1.05
)

func (o objective) at(p point) sample {
	posterior, loss := o.post.of(p.logE), o.loss(p.theta)
	return sample{p, posterior, loss, weigh(posterior, loss)}
}

func (o objective) sample(samples []sample) (_ []sample, best float64) {
	points := o.within(o.region)
	samples = slices.Grow(samples, len(points))
	for _, p := range points {
		s := o.at(p)
		// Twins from the two sides of a break would hide the slope between them and the next point.
		if last := len(samples) - 1; last >= 0 && !o.stepped && s.twinOf(samples[last]) {
			if s.value <= samples[last].value {
				continue
			}
			samples = samples[:last]
		}
		samples, best = append(samples, s), max(best, s.value)
	}
	return samples, best
}

// most is the larger posterior of a gap's ends times the larger loss: the most that the objective can
// be in a gap over which each of the two only rises or only falls.
func most(a, b sample) float64 { return weigh(max(a.posterior, b.posterior), max(a.loss, b.loss)) }

func ceiling(samples []sample) (top float64) {
	for i := 1; i < len(samples); i++ {
		top = max(top, most(samples[i-1], samples[i]))
	}
	return top
}

// subdivide splits each gap that may hold more than the best value and, on a smooth surface, over which
// the posterior changes much. It reports whether it added a point.
func (o objective) subdivide(samples []sample, best float64) (added bool) {
	var summit float64
	onSummit := 0
	for _, s := range samples {
		if s.posterior > summit {
			summit, onSummit = s.posterior, 0
		}
		if s.posterior == summit {
			onSummit++
		}
	}
	for i := 1; i < len(samples); i++ {
		a, b := samples[i-1], samples[i]
		high, low := max(a.posterior, b.posterior), min(a.posterior, b.posterior)
		split := (high > coarse*low || high > rippleSlope*low && o.mayRipple(a, b, best)) && most(a, b) > best*(1+flat)
		if o.stepped {
			// The highest step may lie unseen beside the highest so far.
			hidden := high == summit && (low < high || onSummit < plateau) && b.theta-a.theta > narrowestStep*o.unit &&
				most(a, b) > best/2
			split = hidden && o.post != Capped || most(a, b) > best*(1+toothSlack)
		}
		if split {
			added = o.add(o.between(a.theta, b.theta)) || added
		}
	}
	return added
}

// mayRipple is true of a wide gap that is high at both ends. In a mixture's far tail, such a gap may hold several peaks.
func (o objective) mayRipple(a, b sample, best float64) bool {
	fromA, fromB := a.theta-o.centre, b.theta-o.centre
	near, far := min(math.Abs(fromA), math.Abs(fromB)), max(math.Abs(fromA), math.Abs(fromB))
	return min(a.value, b.value) > rippleHeight*best && (fromA > 0) == (fromB > 0) && near > o.unit && far > rippleWidth*near
}

// between splits a gap in the middle, or, far from the centre, in the middle of its orders of magnitude.
func (s *surface) between(a, b float64) float64 {
	da, db := a-s.centre, b-s.centre
	const farApart = 4.0
	if ratio := db / da; da != 0 && (ratio > farApart || ratio > 0 && ratio < 1/farApart) {
		return s.centre + da*math.Sqrt(ratio)
	}
	return a + (b-a)/2
}

// climb finds the top of the peak between two neighbours, and keeps it as a point.
func (o objective) climb(left, peak, right sample) sample {
	if peak.theta == left.theta || peak.theta == right.theta {
		// At the end of a region, the top is the end itself unless the objective rises inwards.
		inside := peak.theta + 1e-7*(left.theta+right.theta-2*peak.theta)
		if o.at(point{inside, o.collection.LogE(inside)}).value <= peak.value {
			return peak
		}
	}
	top := peak
	numeric.Climb(func(theta float64) float64 {
		s := o.at(point{theta, o.collection.LogE(theta)})
		if s.value > top.value {
			top = s
		}
		return s.value
	}, left.theta, peak.theta, right.theta, peak.value, 1e-5)
	o.add(top.theta)
	return top
}
