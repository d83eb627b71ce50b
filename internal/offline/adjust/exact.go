package adjust

import (
	"cmp"
	"errors"
	"math"
	"sort"

	"github.com/monitord/monitord/selection"
)

// largestExact is the count, of events or else of successes or failures, up to which a row gets its exact likelihood.
// Beyond it the normal one is within a few hundredths of a standard error. TestExactAndNormalCountsMeet fixes it.
const largestExact = 400

var errCannotPass = errors.New("it can't have passed the rule at the first look: check the threshold")

// isExact reports whether a winner is a small count against a known rate, under a method that conditions on selection.
func (m *methods) isExact(w winner) bool {
	conditional := m.method == selection.Jeffreys || m.method == BoundedJeffreys || m.method == selection.Matching
	small := w.count <= largestExact
	if w.family == selection.Successes {
		const mostTrials = 1e9 // beyond which a binomial coefficient has too few digits left
		small = min(w.count, w.size-w.count) <= largestExact && w.size <= mostTrials
	}
	return conditional && m.kind != Optimal && w.family != nil && !w.againstSample && small
}

// adjustExactly fills in the estimate and the interval. The bound is that of BoundedJeffreys, in standard errors.
func (m *methods) adjustExactly(a *Adjusted, w winner, bound float64, widened selection.Interval) error {
	count, err := w.asCount()
	if err != nil {
		return err
	}
	if m.method == selection.Matching {
		a.Estimate = count.Matching()
	} else {
		// An effect further than this from its estimate has no weight, unless the row only just passed.
		const furthest = 36
		a.Estimate = w.family.From(count.Jeffreys(min(bound, furthest)).Quantile(0.5))
	}
	if w.passedAbove() {
		a.Estimate = min(a.Estimate, w.rate())
	} else {
		a.Estimate = max(a.Estimate, w.rate())
	}
	ends := selection.Interval{Lo: w.printed(widened.Lo), Hi: w.printed(widened.Hi)}
	if m.kind != Widened {
		ends = count.Interval(m.Level)
	}
	a.Interval[0] = new(min(ends.Lo, a.Estimate))
	if !math.IsInf(ends.Hi, 1) {
		a.Interval[1] = new(max(ends.Hi, a.Estimate))
	}
	return nil
}

// asCount finds the counts that the winner's region selects.
func (w winner) asCount() (selection.Count, error) {
	c := selection.Count{Family: w.family, Count: w.count, Size: w.size, LookSize: w.size * cmp.Or(w.firstLook, 1)}
	most := float64(math.MaxInt64 >> 11) // counts are exact up to here
	if w.family == selection.Successes {
		c.LookSize = max(math.Round(c.LookSize), 1)
		most = min(c.LookSize, most)
	}
	// firstBeyond is the least count at the look whose Value is above the edge.
	firstBeyond := func(edge float64) float64 {
		return float64(sort.Search(int(most)+1, func(count int) bool {
			return w.fromAnchor(w.meanMatched(float64(count)/c.LookSize, w.size)) > edge
		}))
	}
	// A count that is on an edge passes, however the scales have rounded it.
	rounding := 1e-9 * w.StdErr
	c.Region.Below, c.Region.Above = firstBeyond(w.region.Below+rounding)-1, firstBeyond(w.region.Above-rounding)
	if c.Region.Above > most {
		c.Region.Above = math.Inf(1)
	}
	fewestAtLook := 0.0
	if w.family == selection.Successes {
		fewestAtLook = max(w.count-(w.size-c.LookSize), 0)
	}
	if w.count < c.Region.Above && fewestAtLook > c.Region.Below {
		return c, errCannotPass
	}
	return c, nil
}
