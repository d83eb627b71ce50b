package selection

import (
	"cmp"
	"math"
	"slices"

	"github.com/monitord/monitord/internal/base/numeric"
)

// Region selects, at a fixed sample size, the estimates that are at most Below or at least Above.
type Region struct{ Below, Above float64 }

// Above selects the estimates of t or more.
func Above(t float64) Region { return Region{math.Inf(-1), t} }

// Below selects the estimates of t or less.
func Below(t float64) Region { return Region{t, math.Inf(1)} }

// Beyond selects the estimates that are t or more away from 0.
func Beyond(t float64) Region { return Region{-t, t} }

// Contains reports whether the region selects an estimate of this value.
func (r Region) Contains(value float64) bool { return value <= r.Below || value >= r.Above }

// Select pairs an estimate with a region that contains it.
func (r Region) Select(e Estimate) Selected { return Selected{e, truncated{r, e}} }

// SelectEarly is for selection on a first look: the estimate from a share (below 1) of the sample fell in the region,
// and e is from the whole sample.
func (r Region) SelectEarly(e Estimate, share float64) Selected {
	return Selected{e, firstLook{truncated{r, e}, share}}
}

// Top returns the indices of the k largest estimates, largest first, and the region that selected them. Given the
// others, an estimate is among the k largest exactly when it is above the largest that is not.
func Top(estimates []Estimate, k int) ([]int, Region) {
	order := make([]int, len(estimates))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(estimates[j].Value, estimates[i].Value) })
	if k >= len(order) {
		return order, Above(math.Inf(-1))
	}
	return order[:k], Above(estimates[order[k]].Value)
}

func (r Region) logChance(n Normal) float64 {
	return numeric.LogAddExp(numeric.LogNormalCDF((r.Below-n.Mean)/n.SD), numeric.LogNormalCDF((n.Mean-r.Above)/n.SD))
}

// moments returns the log chance of the region under n, and the variance inside it in units of n's.
func (r Region) moments(n Normal) (logChance, variance float64) {
	if r.Below >= r.Above {
		return 0, 1
	}
	logLow, meanLow, varianceLow := upperTail((n.Mean - r.Below) / n.SD)
	logHigh, meanHigh, varianceHigh := upperTail((r.Above - n.Mean) / n.SD)
	logChance = numeric.LogAddExp(logLow, logHigh)
	low, high, gap := math.Exp(logLow-logChance), math.Exp(logHigh-logChance), meanLow+meanHigh
	return logChance, low*varianceLow + high*varianceHigh + low*high*gap*gap
}

// upperTail describes a standard normal above c.
func upperTail(c float64) (logChance, mean, variance float64) {
	if math.IsInf(c, 1) {
		return math.Inf(-1), 0, 0
	}
	logChance = numeric.LogNormalCDF(-c)
	// From here on the exact variance cancels to nothing, and the asymptotic series of Mills's ratio takes over.
	const seriesFrom = 40
	if v := 1 / (c * c); c > seriesFrom {
		return logChance, c * (1 + v*(1-2*v)), v * (1 - v*(6-50*v))
	}
	mean = math.Exp(-c*c/2 - logRootTwoPi - logChance)
	return logChance, mean, 1 - mean*(mean-c)
}

const (
	// gridReach is how many standard errors a grid spans on each side of an estimate, where selection has no say.
	gridReach = 10
	// gridStep is that of sinhGrid. TestPosteriorsAtAFixedSampleSize holds the results to five digits.
	gridStep = 0.03
)

// truncated is the event that the estimate itself fell in the region.
type truncated struct {
	Region
	seen Estimate
}

func (t truncated) given(theta float64) (logChance, information float64) {
	logChance, variance := t.moments(Normal{theta, t.seen.StdErr})
	return logChance, variance / (t.seen.StdErr * t.seen.StdErr)
}

func (t truncated) tail(theta float64) float64 {
	n := Normal{theta, t.seen.StdErr}
	if t.seen.Value >= t.Above {
		return math.Exp(Above(t.seen.Value).logChance(n) - t.logChance(n))
	}
	return -math.Expm1(Below(t.seen.Value).logChance(n) - t.logChance(n))
}

// grid reaches far across the region's edge, since the likelihood given selection falls there only as
// exp(−distance × the estimate's lead over the edge).
func (t truncated) grid(e Estimate) []float64 {
	reach := func(lead, gap float64) float64 {
		if lead < 0 {
			return gridReach * e.StdErr
		}
		// The likelihood is followed until it has fallen by e^logFall, but no further than the other edge.
		const logFall, furthest = 30, 1e4
		return e.StdErr * (gridReach + min(logFall*e.StdErr/math.Abs(lead), gap/e.StdErr, furthest))
	}
	gap := 0.0
	if t.Below < t.Above {
		gap = t.Above - t.Below
	}
	lo, hi := e.Value-reach(t.seen.Value-t.Above, gap), e.Value+reach(t.Below-t.seen.Value, gap)
	return sinhGrid(lo, hi, e.Value, 2*e.StdErr, gridStep)
}

// firstLook is the event that the estimate from a share of the sample fell in the region.
type firstLook struct {
	truncated
	share float64
}

// given adds the information of the first look, which is truncated, and that of the rest, which is not.
func (f firstLook) given(theta float64) (logChance, information float64) {
	logChance, variance := f.moments(Normal{theta, f.seen.StdErr / math.Sqrt(f.share)})
	return logChance, (f.share*variance + 1 - f.share) / (f.seen.StdErr * f.seen.StdErr)
}

// tail integrates over the final estimate, given which the first is normal whatever θ is.
func (f firstLook) tail(theta float64) float64 {
	y, se := f.seen.Value, f.seen.StdErr
	spread := se * math.Sqrt(1/f.share-1)
	logMass := func(lo, hi float64) float64 {
		const step = 0.05
		return newPosterior(sinhGrid(lo, hi, y, spread, step), func(final float64) float64 {
			return Normal{theta, se}.logDensity(final) + f.logChance(Normal{final, spread})
		}).logMass
	}
	return 1 / (1 + math.Exp(logMass(min(y, theta)-gridReach*se, y)-logMass(y, max(y, theta)+gridReach*se)))
}

func (f firstLook) grid(e Estimate) []float64 {
	reach := gridReach * e.StdErr / (1 - f.share)
	return sinhGrid(e.Value-reach, e.Value+reach, e.Value, 2*e.StdErr, gridStep)
}
