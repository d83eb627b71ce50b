package selection

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// CountTweedie is Tweedie's formula for many counts of one size. In an exponential family with the carrier f₀, the
// posterior's cumulant function is ln(f/f₀), which is equation (20) of the lecture. So the ratio of f/f₀ at k + 1 and
// at k is the posterior mean of the rate of events, or of the odds of success.
type CountTweedie struct {
	family  *CountFamily
	size    float64
	density Tweedie
}

// FitCountTweedie takes ln f for a natural cubic spline in the root of the count, with at most so many degrees of
// freedom, and fits it by Lindsey's method with a bin for each count.
func FitCountTweedie(family *CountFamily, counts []float64, size float64, freedom int) (*CountTweedie, error) {
	const mostBins = 100_000
	distinct := slices.Compact(slices.Sorted(slices.Values(counts)))
	if freedom = min(freedom, len(distinct)-2); freedom < 2 {
		return nil, ErrNoFit
	}
	// As for z-values, the empty bins within a standard deviation of the extremes are data too.
	least, most := distinct[0], distinct[len(distinct)-1]
	lo, hi := max(math.Floor(least-math.Sqrt(least)), 0), min(math.Ceil(most+math.Sqrt(most)), family.most(size))
	if !(hi-lo < mostBins) {
		return nil, ErrNoFit
	}
	seen := make([]float64, int(hi-lo)+1)
	for _, count := range counts {
		seen[int(count-lo)]++
	}
	// Twice the root of a count has a standard deviation near 1, as a z-value has.
	root := func(count float64) float64 { return 2 * math.Sqrt(count+1) }
	t := &CountTweedie{family: family, size: size}
	spline := naturalSpline(root(floats.Sum(counts)/float64(len(counts))), freedom)
	design := mat.NewDense(len(seen), freedom+1, nil)
	for i := range freedom + 1 {
		term := spline(root(lo), root(hi), i)
		t.density.terms = append(t.density.terms, func(count float64) float64 { return term(root(count)) })
		for bin := range seen {
			design.Set(bin, i, t.density.terms[i](lo+float64(bin)))
		}
	}
	if t.density.coefficients = poissonRegression(design, seen); t.density.coefficients == nil {
		return nil, ErrNoFit
	}
	return t, nil
}

// Rate returns the posterior mean of the rate behind a count. For successes it is the rate with the mean odds.
func (t *CountTweedie) Rate(count float64) float64 {
	count = min(count, t.family.most(t.size)-1)
	robbins := (count + 1) * math.Exp(t.density.logDensity(count+1)-t.density.logDensity(count))
	if t.family == Events {
		return robbins / t.size
	}
	return robbins / (robbins + t.size - count)
}
