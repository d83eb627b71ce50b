package eprocess

import "math"

// forecast is what earlier blocks say about the next value.
type forecast struct {
	centre, open [3]float64 // of the value, the covariate and the denominator; open sums their deviations
	rate, slope  float64    // of the value on the denominator, and on the covariate
	sd           float64    // of a residual; 0 until some have varied
	limit        float64    // of a residual's size

	rows, squares      float64
	product, covariate float64 // the sums for slope
}

// warmUp is how many rows only teach the forecast.
const warmUp = 4

// residual is cut at about the size that would double the sum of squares, so that a first wild value, after
// none like it, does not outweigh all that will ever follow.
func (f *forecast) residual(row [3]float64, count float64) float64 {
	for i := range row {
		if f.rows == 0 {
			f.centre[i] = row[i] / count
		}
		row[i] -= count * f.centre[i]
		f.open[i] += row[i]
	}
	plain := row[0] - f.rate*row[2]
	residual := plain - f.slope*row[1]
	f.rows, f.squares = f.rows+1, f.squares+residual*residual/count
	f.product, f.covariate = f.product+plain*row[1], f.covariate+row[1]*row[1]
	if residual*residual > count*f.limit*f.limit {
		return math.Copysign(math.Sqrt(count)*f.limit, residual)
	}
	return residual
}

func (f *forecast) learn(size, total float64, hasDenominator bool) {
	for i, open := range f.open {
		f.centre[i] += open / min(total, size+memory)
	}
	f.open = [3]float64{}
	if rate := f.centre[0] / f.centre[2]; hasDenominator && math.Abs(rate) <= MaxValue {
		f.rate = rate
	}
	if f.rows < warmUp {
		return
	}
	if sd := math.Sqrt(f.squares / (f.rows - 2)); sd >= 1/MaxValue {
		f.sd, f.limit = sd, sd*math.Sqrt(f.rows+100)
	}
	if slope := f.product / f.covariate * f.rows / (f.rows + 20); math.Abs(slope) <= 1e20 {
		f.slope = slope
	}
}
