package decision

import (
	"cmp"
	"math"
	"slices"

	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/numeric"
)

// A surface is an e-collection as known at a growing set of points. Evaluating ln S is the costly
// step of every supremum, so all actions and posteriors share the points.
type surface struct {
	collection eprocess.Collection
	lo, hi     float64 // the range of θ
	centre     float64
	unit       float64 // about a standard error
	stepped    bool    // S jumps, so a peak can be a tooth of any width
	discrete   bool    // θ takes no values but the points
	runsOff    bool    // some objective was still rising at the last point towards an open end
	points     []point // in order of θ
}

type point struct{ theta, logE float64 }

// span is a closed range of θ.
type span struct{ lo, hi float64 }

// flat is the relative difference below which two values of an objective count as equal.
const flat = 1e-7

// Distances from the estimate, in standard errors, at which every surface starts. An objective that
// is largest at the last, and still rising, is taken to be unbounded.
var startingDistances = []float64{1, 2, 3, 4.5, 7, 12, 30, 300, 1e4, 1e6, 1e9, 1e12}

// Towards an open end, the points stop this many times further out than the first that is rejected at 5%.
// Some limit is needed: the evidence of a rank or a bet stops growing with distance, so that
// in the end any unbounded loss outgrows it.
const openReach = 1e5

// Fractions of the remaining gap at which a finite end of the range is approached.
var endGaps = []float64{0.5, 0.1, 1e-3, 1e-9}

func newSurface(c eprocess.Collection) *surface {
	summary := c.Summary()
	s := &surface{collection: c, lo: summary.Lo, hi: summary.Hi, stepped: summary.Stepped, points: make([]point, 0, 96)}
	if d, ok := c.(eprocess.Discrete); ok && d.Support() != nil {
		s.discrete = true
		for _, theta := range d.Support() {
			s.add(theta)
		}
		s.centre = s.points[0].theta
		return s
	}
	s.centre, s.unit = startingScale(summary)
	s.add(s.centre)
	s.reach(-s.unit, s.lo)
	s.reach(s.unit, s.hi)
	if !s.stepped {
		s.addCorners()
		return s
	}
	for distance := -1.0; distance < 1; distance += 1.0 / 32 {
		s.add(s.centre + distance*s.unit)
	}
	return s
}

// startingScale says where the posterior probably lies. A poor guess costs only time.
func startingScale(summary eprocess.Summary) (centre, unit float64) {
	width := summary.Hi - summary.Lo
	switch {
	case summary.Known:
		centre = min(max(summary.Estimate, summary.Lo), summary.Hi)
	case finite(width):
		centre = summary.Lo + width/2
	case finite(summary.Lo):
		centre = summary.Lo + 1
	default:
		centre = min(0, summary.Hi)
	}
	if summary.Known && summary.StdErr > 0 && finite(summary.StdErr) {
		return centre, summary.StdErr
	}
	return centre, min(width/4, max(1, math.Abs(centre))) / math.Sqrt(float64(summary.N)+1)
}

// reach adds points from the centre towards one end of the range.
func (s *surface) reach(unit, end float64) {
	last, limit := s.centre, math.Inf(1)
	for _, distance := range startingDistances {
		if math.Abs(distance*unit) >= math.Abs(end-s.centre) {
			break
		}
		last = s.centre + distance*unit
		s.add(last)
		if i, known := s.find(last); known && !finite(end) && s.points[i].logE >= math.Log(20) {
			limit = min(limit, openReach*distance)
		}
		if distance >= limit {
			break
		}
	}
	if finite(end) {
		for _, gap := range endGaps {
			s.add(end + gap*(last-end))
		}
		s.add(end)
	}
}

// addCorners adds the points where S = 1. The capped posterior has a corner there, which is often
// its worst case; a close neighbour on each side shows that at once.
func (s *surface) addCorners() {
	start := slices.Clone(s.points)
	for i := 1; i < len(start); i++ {
		a, b := start[i-1], start[i]
		if (a.logE < 0) == (b.logE < 0) || a.logE == 0 || b.logE == 0 {
			continue
		}
		corner := numeric.Root(s.collection.LogE, a.theta, b.theta)
		step := 1e-9 * math.Abs(corner-s.centre)
		s.add(corner)
		s.add(max(a.theta, corner-step))
		s.add(min(b.theta, corner+step))
	}
}

// addBreaks adds points at, and on both sides of, the jumps of a loss.
func (s *surface) addBreaks(breaks []float64) {
	if s.discrete {
		return
	}
	for _, b := range breaks {
		s.add(math.Nextafter(b, math.Inf(-1)))
		s.add(b)
		s.add(math.Nextafter(b, math.Inf(1)))
	}
}

func (s *surface) whole() span { return span{s.lo, s.hi} }

func (s *surface) find(theta float64) (int, bool) {
	return slices.BinarySearchFunc(s.points, theta, func(p point, theta float64) int { return cmp.Compare(p.theta, theta) })
}

// add evaluates the collection at theta, and reports whether that made a new point. An end of the
// range at which the collection is undefined makes none: the points next to it stand for the limit.
func (s *surface) add(theta float64) bool {
	i, known := s.find(theta)
	if known || theta < s.lo || theta > s.hi || !finite(theta) {
		return false
	}
	logE := s.collection.LogE(theta)
	if math.IsNaN(logE) {
		return false
	}
	s.points = slices.Insert(s.points, i, point{theta, logE})
	return true
}

// within returns the points of a region. Adding a point invalidates the result.
func (s *surface) within(region span) []point {
	from, _ := s.find(region.lo)
	to, known := s.find(region.hi)
	if known {
		to++
	}
	return s.points[from:to]
}
