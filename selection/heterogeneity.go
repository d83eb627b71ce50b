package selection

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/numeric"
)

// segmentStakes are the shares of wealth that [Heterogeneity] puts on each segment. A stake does best when about that
// share of the segments depart from the rest.
var segmentStakes = [...]float64{1, 1.0 / 2, 1.0 / 8, 1.0 / 64}

// Heterogeneity is the log e-value against all segments having one θ. It holds at any time, and segments may be
// added: if they do have one θ, it ever reaches ln(1/α) with a chance of at most α. Each observation must belong to
// one segment only.
//
// At the common θ, each segment's e-value S(θ) is a fair bet, and so is 1 − λ + λ·S(θ) for a stake λ. The segments
// have separate data, so the product of those bets is fair too, as is its mean over the stakes. The common θ is not
// known, so this is the least of that mean over θ. It needs no assumption beyond the model's own.
func Heterogeneity(segments []eprocess.Process) float64 {
	thetas := commonValues(segments)
	if len(thetas) == 0 {
		return 0
	}
	against := func(theta float64) float64 {
		var products [len(segmentStakes)]float64
		for _, p := range segments {
			logE := p.LogE(theta)
			for i, stake := range segmentStakes {
				products[i] += numeric.LogAddExp(math.Log1p(-stake), math.Log(stake)+logE)
			}
		}
		return floats.LogSumExp(products[:]) - math.Log(float64(len(products)))
	}
	values := tabulate(thetas, against)
	least := slices.Min(values)
	// There may be a trough for each cluster of segments, so each one on the grid is followed to its bottom.
	for i, value := range values {
		before, after := max(i-1, 0), min(i+1, len(values)-1)
		if value <= values[before] && value <= values[after] && !math.IsInf(value, 0) && before < after {
			const tolerance = 1e-3
			_, top := numeric.Climb(func(theta float64) float64 { return -against(theta) },
				thetas[before], thetas[i], thetas[after], -value, tolerance)
			least = min(least, -top)
		}
	}
	return least
}

// commonValues returns rising values of θ to search: the segments' estimates, or an even choice of them, with a few
// points between neighbours and beyond the ends. It returns none while fewer than two segments have an estimate.
func commonValues(segments []eprocess.Process) []float64 {
	const mostEstimates, pointsBetween = 16, 3
	var estimates []float64
	var span Interval // of θ
	reach := 0.0
	for _, p := range segments {
		if s := p.Summary(); s.Known {
			estimates, span, reach = append(estimates, s.Estimate), Interval{s.Lo, s.Hi}, max(reach, s.StdErr)
		}
	}
	if len(estimates) < 2 {
		return nil
	}
	slices.Sort(estimates)
	last, count := len(estimates)-1, min(len(estimates), mostEstimates)
	// A segment with no estimate, such as a ratio to no events, can draw the least value beyond all the others.
	knots := []float64{max(estimates[0]-4*reach, span.Lo), min(estimates[last]+4*reach, span.Hi)}
	for i := range count {
		knots = append(knots, estimates[i*last/(count-1)])
	}
	slices.Sort(knots)
	knots = slices.Compact(knots)
	thetas := knots[:1:1]
	for i := 1; i < len(knots); i++ {
		thetas = append(thetas, floats.Span(make([]float64, pointsBetween+2), knots[i-1], knots[i])[1:]...)
	}
	return thetas
}
