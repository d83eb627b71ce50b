package eprocess

import (
	"math"

	"github.com/monitord/monitord/internal/base/numeric"
)

// Interval returns the ends of the values of θ that the evidence has not rejected at alpha. The chance
// that it ever misses the true θ is at most alpha. With the side Above it is a lower bound, and hi is the end of
// θ's range; with Below, an upper bound. An end may be infinite.
//
// It is the interval of the moment, not an intersection over time, which drift could leave empty.
func Interval(p Process, side Side, alpha float64) (lo, hi float64) {
	s := p.Summary()
	lo, hi = s.Lo, s.Hi
	if s.N == 0 && !s.Known {
		return lo, hi
	}
	logThreshold := -math.Log(alpha)
	if stepped, ok := p.(stepped); ok {
		if from, to := stepped.interval(side, logThreshold); from <= to && from < math.Inf(1) {
			return max(from, lo), to
		}
	}
	excess := func(theta float64) float64 { return p.Evidence(theta, side) - logThreshold }
	if support := supportOf(p); support != nil {
		return hull(support, excess)
	}
	centre, step := startingPoint(s)
	inside := excess(centre)
	if inside >= 0 {
		if centre = retreat(p, excess, centre, step, s); math.IsInf(centre, 0) {
			return lo, hi // every θ is rejected, so the model is wrong
		}
		inside = min(excess(centre), -roundingSlack)
	}
	if side != Below {
		lo = edge(excess, centre, inside, -step, s.Lo)
	}
	if side != Above {
		hi = edge(excess, centre, inside, step, s.Hi)
	}
	return lo, hi
}

// stepped is a process whose evidence moves in steps, at values of θ that it can list.
type stepped interface {
	interval(side Side, logThreshold float64) (lo, hi float64)
}

// startingPoint guesses the interval's centre and half its width. A poor guess costs only time.
func startingPoint(s Summary) (centre, step float64) {
	if centre = min(max(s.Estimate, s.Lo), s.Hi); !s.Known && s.Lo == 0 {
		centre = min(1, s.Hi/2)
	}
	if s.StdErr > 0 {
		const usualHalfWidth = 3.5 // in standard errors
		return centre, usualHalfWidth * s.StdErr
	}
	return centre, min(s.Hi-s.Lo, max(1, math.Abs(centre))) / float64(s.N+1)
}

// retreat finds a θ that is not rejected, or the least rejected, for when the plain estimate is rejected or
// there is none. Under drift, the estimate weighs the data otherwise than the evidence does.
func retreat(p Process, excess func(float64) float64, centre, step float64, s Summary) (theta float64) {
	lean := func(theta float64) float64 { return p.Evidence(theta, Below) - p.Evidence(theta, Above) }
	direction, end := 1.0, s.Hi
	if lean(centre) > 0 {
		direction, end = -1, s.Lo
	}
	arrived := func(theta float64) float64 { return max(direction*lean(theta), -1-excess(theta)) }
	return edge(arrived, centre, min(arrived(centre), -roundingSlack), direction*step, end)
}

// edge walks from a point where f is negative, in growing steps, to where it stops being so or to the end.
// The result is never on the near side of a jump in f.
func edge(f func(float64) float64, centre, inside, step, end float64) float64 {
	// The secants may go ten first steps from the centre.
	const tolerance, secants, furthestSquare = 1e-7, 6, 100
	from, to, outside := centre, end, math.NaN()
	// A log e-value is nearly linear in the squared distance, so a few secants in that are mostly enough.
	square, lastSquare, last := step*step, 0.0, inside
	for range secants {
		at := centre + math.Copysign(math.Sqrt(square), step)
		if !((at-from)*step > 0 && (to-at)*step > 0 && square <= furthestSquare*step*step) {
			break
		}
		value := f(at)
		switch {
		case math.Abs(value) <= tolerance:
			return at
		case value < 0:
			from, inside = at, value
		default:
			to, outside = at, value
		}
		square, lastSquare, last = square-value*(square-lastSquare)/(value-last), square, value
	}
	for growth := 2.0; !(outside >= 0); growth *= 2 {
		if to = from + step; (to-end)*step >= 0 {
			to = end
		}
		if outside = f(to); !(outside >= 0) {
			if to == end || math.Abs(step) > 1e100 {
				return end
			}
			from, inside, step = to, outside, step*growth
		}
	}
	root := numeric.RootFrom(f, from, inside, to, outside, tolerance)
	// RootFrom leaves a bracket of a few roundings. Going past it lands beyond a jump.
	root += math.Copysign(1e-15*math.Abs(root)+1e-29*math.Abs(to-from), step)
	return min(max(root, min(from, to)), max(from, to))
}
