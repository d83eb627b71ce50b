package eprocess

import "math"

// parts are the numbers of a row that a forecast uses.
type parts struct{ value, covariate, denominator float64 }

// forecast is what earlier blocks say about the next value.
type forecast struct {
	// centre is the recent mean of one observation, and open sums the open block's deviations from it.
	centre, open parts
	rate, slope  float64 // of the value on the denominator, and on the covariate
	sd           float64 // of a residual; 0 until some have varied
	limit        float64 // of a residual's size

	rows, squares      float64 // the sums for sd
	product, covariate float64 // the sums for slope
}

// TestLawErrorsStayWithinAlpha and TestACovariateNarrowsARealInterval hold these to their purpose.
const (
	// warmUp is how many rows only teach the forecast.
	warmUp = 4
	// cutRows is added to the number of rows when a residual is cut, so that early cuts are at 10 sd or more.
	cutRows = 100
	// slopeRows shrinks a slope towards 0, as so many rows without one would.
	slopeRows = 20
	// steepest keeps the squares of residuals finite.
	steepest = 1e20
)

// residual learns from a row that sums count observations, and returns what the forecast leaves of it.
func (f *forecast) residual(row parts, count float64) float64 {
	if f.rows == 0 {
		f.centre = parts{row.value / count, row.covariate / count, row.denominator / count}
	}
	value, covariate := row.value-count*f.centre.value, row.covariate-count*f.centre.covariate
	denominator := row.denominator - count*f.centre.denominator
	f.open = parts{f.open.value + value, f.open.covariate + covariate, f.open.denominator + denominator}
	plain := value - f.rate*denominator
	residual := plain - f.slope*covariate
	f.rows, f.squares = f.rows+1, f.squares+residual*residual/count
	f.product, f.covariate = f.product+plain*covariate, f.covariate+covariate*covariate
	return residual
}

// cut limits a residual to about the size that would double the sum of squares.
func cut(residual, count, limit float64) float64 {
	if residual*residual > count*limit*limit {
		return math.Copysign(math.Sqrt(count)*limit, residual)
	}
	return residual
}

// learn follows a block of this size, which brings the observations to total.
func (f *forecast) learn(size, total float64, hasDenominator bool) {
	over := min(total, size+memory)
	f.centre.value += f.open.value / over
	f.centre.covariate += f.open.covariate / over
	f.centre.denominator += f.open.denominator / over
	f.open = parts{}
	if rate := f.centre.value / f.centre.denominator; hasDenominator && math.Abs(rate) <= MaxValue {
		f.rate = rate
	}
	if f.rows < warmUp {
		return
	}
	f.learnSpread()
	if slope := f.product / f.covariate * f.rows / (f.rows + slopeRows); math.Abs(slope) <= steepest {
		f.slope = slope
	}
}

// learnSpread leaves out two degrees of freedom: the first residual is 0, and the next is about a poor centre.
func (f *forecast) learnSpread() {
	if sd := math.Sqrt(f.squares / (f.rows - 2)); sd >= 1/MaxValue {
		f.sd, f.limit = sd, sd*math.Sqrt(f.rows+cutRows)
	}
}

// beside returns a stratum's sd, drawn towards that of all strata while its closed blocks are small, and its limit.
// pool may be nil. A stratum's first block has no centre, and so no sd.
func (f *forecast) beside(pool *forecast, closed float64) (sd, limit float64) {
	if pool == nil || pool.sd == 0 || closed == 0 {
		return f.sd, f.limit
	}
	own := indicator(f.sd > 0) * closed
	return math.Sqrt((own*f.sd*f.sd + poolWorth*pool.sd*pool.sd) / (own + poolWorth)), max(f.limit, pool.limit)
}

func (f *forecast) code(c *codec) *codec {
	return c.floats(&f.centre.value, &f.open.value, &f.centre.covariate, &f.open.covariate).
		floats(&f.centre.denominator, &f.open.denominator)
}
