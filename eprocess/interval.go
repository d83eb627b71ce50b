package eprocess

import (
	"math"

	"github.com/monitord/monitord/internal/numeric"
)

// Interval returns the ends of the values of θ that the evidence has not rejected at alpha. The chance
// that it ever misses the true θ is at most alpha. With the side Above it is a lower bound, and hi is the end of
// θ's range; with Below, an upper bound. An end may be infinite.
//
// It is the interval of the moment, not an intersection over time, which drift could leave empty.
func Interval(p Process, side Side, alpha float64) (lo, hi float64) {
	s := p.Summary()
	lo, hi = s.Lo, s.Hi
	if s.N == 0 {
		return lo, hi
	}
	logThreshold := -math.Log(alpha)
	excess := func(theta float64) float64 { return p.Evidence(theta, side) - logThreshold }
	if support := supportOf(p); support != nil {
		return hull(support, excess)
	}
	centre, step := startingPoint(s)
	inside := excess(centre)
	if inside >= 0 {
		centre, inside = retreat(p, excess, centre, step, s)
	}
	if side != Below {
		lo = edge(excess, centre, inside, -step, s.Lo)
	}
	if side != Above {
		hi = edge(excess, centre, inside, step, s.Hi)
	}
	return lo, hi
}

// startingPoint guesses the interval's centre and half its width. A poor guess costs only time.
func startingPoint(s Summary) (centre, step float64) {
	if centre = min(max(s.Estimate, s.Lo), s.Hi); !s.Known && s.Lo == 0 {
		centre = min(1, s.Hi/2)
	}
	if s.StdErr > 0 {
		return centre, 3.5 * s.StdErr
	}
	return centre, min(s.Hi-s.Lo, max(1, math.Abs(centre))) / float64(s.N+1)
}

// retreat finds the least rejected θ, for when the plain estimate is itself rejected: under drift, it
// weighs the data otherwise than the evidence does.
func retreat(p Process, excess func(float64) float64, centre, step float64, s Summary) (theta, inside float64) {
	lean := func(theta float64) float64 { return p.Evidence(theta, Below) - p.Evidence(theta, Above) }
	if at := lean(centre); at < 0 {
		theta = edge(lean, centre, at, step, s.Hi)
	} else {
		theta = edge(func(theta float64) float64 { return -lean(theta) }, centre, -at, -step, s.Lo)
	}
	if math.IsInf(theta, 0) {
		theta = centre
	}
	return theta, min(excess(theta), -1e-6)
}

// edge walks from a point where f is negative, in growing steps, to where it stops being so or to the end.
func edge(f func(float64) float64, from, inside, step, end float64) float64 {
	for growth := 2.0; math.Abs(step) < 1e100; growth *= 2 {
		to := from + step
		if (to-end)*step >= 0 {
			to = end
		}
		outside := f(to)
		if outside >= 0 {
			// Where f jumps, as at a tied value, the root may be a rounding error inside it.
			root := numeric.RootFrom(f, from, inside, to, outside, 1e-9)
			root += math.Copysign(1e-15*math.Abs(root), step) + 1e-29*step
			return min(max(root, min(from, to)), max(from, to))
		}
		if to == end {
			break
		}
		from, inside, step = to, outside, step*growth
	}
	return end
}
