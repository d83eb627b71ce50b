package selection

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// Tweedie gives posterior means and variances straight from the density f of many z-values, with no prior:
// E[θ | z] = z + (ln f)′(z) and Var(θ | z) = 1 + (ln f)″(z) (Efron, 2011). The z-values must share one fixed sample
// size; for stopped ones, use [PredictiveRecursion].
type Tweedie struct {
	// ln f is the sum of the coefficients times the terms.
	terms        []func(z float64) float64
	coefficients []float64
}

// ErrNoFit says that the z-values are too few, too alike or too far apart for a smooth density.
var ErrNoFit = errors.New("selection: the z-values do not determine a smooth density")

// FitTweedie takes ln f for a polynomial. Degrees 5 to 7 are usual. A polynomial swings at the very ends of the
// data, where [FitTweedieSpline] is steadier.
func FitTweedie(z []float64, degree int) (*Tweedie, error) {
	return lindsey(z, degree, func(lo, hi float64, power int) func(float64) float64 {
		return func(z float64) float64 { return math.Pow((2*z-lo-hi)/(hi-lo), float64(power)) }
	})
}

// FitTweedieSpline takes ln f for a natural cubic spline with so many degrees of freedom, which is straight at its
// ends. Its knots are even in the bulk of the z-values, and spread out in long tails.
func FitTweedieSpline(z []float64, freedom int) (*Tweedie, error) {
	if len(z) == 0 {
		return nil, ErrNoFit
	}
	return lindsey(z, freedom, naturalSpline(slices.Sorted(slices.Values(z))[len(z)/2], freedom))
}

// A basis gives the i-th term of ln f, for values from lo to hi.
type basis func(lo, hi float64, i int) func(float64) float64

// naturalSpline has knots that are even within bulk of the median.
func naturalSpline(median float64, freedom int) basis {
	return func(lo, hi float64, term int) func(float64) float64 {
		if term < 2 {
			return func(z float64) float64 { return math.Pow((z-lo)/(hi-lo), float64(term)) }
		}
		const bulk = 4
		from, to := math.Asinh((lo-median)/bulk), math.Asinh((hi-median)/bulk)
		// Beyond hi, where both have the same curvature, the difference of two of these is straight.
		ramp := func(z float64, knot int) float64 {
			at := median + bulk*math.Sinh(from+(to-from)*float64(knot)/float64(freedom))
			return (math.Pow(max(z-at, 0), 3) - math.Pow(max(z-hi, 0), 3)) / (hi - at) / ((hi - lo) * (hi - lo))
		}
		return func(z float64) float64 { return ramp(z, term-2) - ramp(z, freedom-1) }
	}
}

// lindsey estimates ln f by a Poisson regression of histogram counts on the terms 0 to last.
func lindsey(z []float64, last int, term basis) (*Tweedie, error) {
	const binWidth, widest = 0.1, 200
	if last < 2 || len(z) <= last || floats.HasNaN(z) {
		return nil, ErrNoFit
	}
	// That nothing lies just beyond the extremes is data too. Without those empty bins the density bends up at its ends.
	const margin = 0.5
	lo, hi := floats.Min(z)-margin, floats.Max(z)+margin
	if !(hi-lo > 4*margin && hi-lo < widest) {
		return nil, ErrNoFit
	}
	bins := max(int((hi-lo)/binWidth), 4*last)
	counts := make([]float64, bins)
	for _, y := range z {
		counts[min(int((y-lo)/(hi-lo)*float64(bins)), bins-1)]++
	}
	t, design := &Tweedie{}, mat.NewDense(bins, last+1, nil)
	for i := range last + 1 {
		t.terms = append(t.terms, term(lo, hi, i))
		for bin := range bins {
			design.Set(bin, i, t.terms[i](lo+(hi-lo)*(float64(bin)+0.5)/float64(bins)))
		}
	}
	if t.coefficients = poissonRegression(design, counts); t.coefficients == nil {
		return nil, ErrNoFit
	}
	return t, nil
}

// poissonRegression runs iteratively reweighted least squares from the counts themselves. It returns nil if that
// does not settle.
func poissonRegression(design *mat.Dense, counts []float64) []float64 {
	logRate := tabulate(counts, func(count float64) float64 { return math.Log(count + 0.5) })
	var weighted mat.Dense
	var fit, fitted mat.VecDense
	const mostRounds, settled, leastLogRate = 100, 1e-7, -200
	for range mostRounds {
		roots := tabulate(logRate, func(l float64) float64 { return math.Exp(max(l, leastLogRate) / 2) })
		target := mat.NewVecDense(len(counts), nil)
		for bin, root := range roots {
			target.SetVec(bin, root*(logRate[bin]-1)+counts[bin]/root)
		}
		weighted.Apply(func(bin, _ int, x float64) float64 { return roots[bin] * x }, design)
		if fit.SolveVec(&weighted, target) != nil {
			return nil
		}
		fitted.MulVec(design, &fit)
		if floats.EqualApprox(logRate, fitted.RawVector().Data, settled) {
			return fit.RawVector().Data
		}
		copy(logRate, fitted.RawVector().Data)
	}
	return nil
}

func (t *Tweedie) logDensity(z float64) float64 {
	sum := 0.0
	for i, term := range t.terms {
		sum += t.coefficients[i] * term(z)
	}
	return sum
}

// Posterior returns the mean and variance of θ for a z within the range of those fitted. Where the fit bends more
// than any mixture of unit normals can, the variance is 0.
func (t *Tweedie) Posterior(z float64) (mean, variance float64) {
	const h = 1e-3
	below, at, above := t.logDensity(z-h), t.logDensity(z), t.logDensity(z+h)
	return z + (above-below)/(2*h), max(1+(above-2*at+below)/(h*h), 0)
}
