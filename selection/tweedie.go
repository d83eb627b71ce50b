package selection

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// Tweedie gives posterior means and variances straight from the density f of many z-values, with no prior:
// E[θ | z] = z + (ln f)′(z) and Var(θ | z) = 1 + (ln f)″(z) (Efron, 2011). The z-values must share one fixed sample
// size; for stopped ones, use [PredictiveRecursion].
type Tweedie struct {
	centre, scale float64
	// coefficients are those of ln f in powers of (z − centre)/scale.
	coefficients []float64
}

const lindseyBins = 120

// ErrNoFit says that the z-values are too few, or too alike, for a polynomial of the degree asked for.
var ErrNoFit = errors.New("selection: the z-values do not determine a log density of this degree")

// FitTweedie estimates ln f by Lindsey's method: a Poisson regression of histogram counts on a polynomial.
// Degrees 5 to 7 are usual.
func FitTweedie(z []float64, degree int) (*Tweedie, error) {
	if degree < 2 || len(z) <= degree {
		return nil, ErrNoFit
	}
	lo, hi := floats.Min(z), floats.Max(z)
	t := &Tweedie{centre: (lo + hi) / 2, scale: (hi - lo) / 2}
	if floats.HasNaN(z) || !(t.scale > 0 && t.scale < math.Inf(1)) {
		return nil, ErrNoFit
	}
	counts := make([]float64, lindseyBins)
	for _, y := range z {
		counts[min(int((y-lo)/(hi-lo)*lindseyBins), lindseyBins-1)]++
	}

	// Iteratively reweighted least squares, from the counts themselves.
	logRate := tabulate(counts, func(count float64) float64 { return math.Log(count + 0.5) })
	design, target := mat.NewDense(lindseyBins, degree+1, nil), mat.NewVecDense(lindseyBins, nil)
	binCentre := func(bin int) float64 { return (2*float64(bin)+1)/lindseyBins - 1 }
	for range 100 {
		for bin, count := range counts {
			root := math.Exp(max(logRate[bin], -200) / 2)
			target.SetVec(bin, root*(logRate[bin]-1)+count/root)
			for power := range degree + 1 {
				design.Set(bin, power, root*math.Pow(binCentre(bin), float64(power)))
			}
		}
		var fit mat.VecDense
		if fit.SolveVec(design, target) != nil {
			break
		}
		t.coefficients = fit.RawVector().Data
		change := 0.0
		for bin, old := range logRate {
			logRate[bin], _, _ = t.polynomial(binCentre(bin))
			change = max(change, math.Abs(logRate[bin]-old))
		}
		if change < 1e-8 {
			return t, nil
		}
	}
	return nil, ErrNoFit
}

func (t *Tweedie) polynomial(x float64) (value, slope, curvature float64) {
	for i := len(t.coefficients) - 1; i >= 0; i-- {
		value, slope, curvature = value*x+t.coefficients[i], slope*x+value, curvature*x+2*slope
	}
	return value, slope, curvature
}

// Posterior returns the mean and variance of θ for a z within the range of those fitted. Where the polynomial bends
// more than any mixture of unit normals can, the variance is 0.
func (t *Tweedie) Posterior(z float64) (mean, variance float64) {
	_, slope, curvature := t.polynomial((z - t.centre) / t.scale)
	return z + slope/t.scale, max(1+curvature/(t.scale*t.scale), 0)
}
