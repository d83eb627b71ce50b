package selection

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// FitNormal fits a normal prior to the estimates of at least two effects, selected or not. They may have been stopped
// early, which the likelihood ignores. It is the distribution of the next effect, and so is wider than that of the
// effects seen, by what is not known of their mean and spread.
//
// The mean has a flat prior. The spread has a half-Cauchy one, on the scale of the median standard error.
func FitNormal(estimates []Estimate) Normal {
	// The spreads that are averaged over run from so far below that scale to so far above the widest gap.
	const spreads, beyond = 200, 16
	values, stdErrs := make([]float64, len(estimates)), make([]float64, len(estimates))
	for i, e := range estimates {
		values[i], stdErrs[i] = e.Value, e.StdErr
	}
	slices.Sort(stdErrs)
	scale := stdErrs[len(stdErrs)/2]
	widest := max(floats.Max(values)-floats.Min(values), scale)

	var next Mixture
	var logWeights []float64
	for _, spread := range floats.LogSpan(make([]float64, spreads), scale/beyond, widest*beyond) {
		var precision, sum float64
		for _, e := range estimates {
			weight := 1 / (spread*spread + e.StdErr*e.StdErr)
			precision, sum = precision+weight, sum+weight*e.Value
		}
		// This is the restricted likelihood, times the prior of ln spread.
		logWeight := -math.Log(precision)/2 - math.Log(spread/scale+scale/spread)
		for _, e := range estimates {
			logWeight += Normal{sum / precision, spread}.observed(e.StdErr).logDensity(e.Value)
		}
		next = append(next, Component{Normal: Normal{sum / precision, math.Sqrt(spread*spread + 1/precision)}})
		logWeights = append(logWeights, logWeight)
	}
	total := floats.LogSumExp(logWeights)
	for i := range next {
		next[i].Weight = math.Exp(logWeights[i] - total)
	}
	// The tails may be too heavy for a variance, so the normal is matched at one standard deviation either way.
	lo, hi := next.Quantile(normalCDF(-1)), next.Quantile(normalCDF(1))
	return Normal{(lo + hi) / 2, (hi - lo) / 2}
}

// MeanAbove is the mean of the part of the distribution that is above 0.
func (n Normal) MeanAbove() float64 {
	_, mean, _ := upperTail(-n.Mean / n.SD)
	return n.Mean + n.SD*mean
}
