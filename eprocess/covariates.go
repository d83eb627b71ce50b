package eprocess

import (
	"math"

	"gonum.org/v1/gonum/mat"
)

// covariates turns a row's covariates into one number that forecasts its value. A blank one is taken to be at its
// mean. The rule changes only between blocks and knows nothing of the arms, so the number is a covariate too.
type covariates struct {
	columns []column
	// products sums the products of the columns' deviations, row by row of a square. It is empty for one column.
	products []float64
	// rows is how many rows products has taken, and fitted how many it had at the last fit.
	rows, fitted float64
}

type column struct {
	// origin is the first value that was not blank. known counts such values, and sum adds them less origin.
	origin, known, sum float64
	// mean is that of sum when the last block closed.
	mean float64
	// withValue sums the products of the deviations of the column and of the value, and slope is fitted from it.
	withValue, slope float64
}

// forecast learns from a row whose value is so far from its centre, and returns the row's one number.
func (c *covariates) forecast(o *Observation, deviation float64) (score float64) {
	if width := 1 + len(o.MoreCovariates); width > len(c.columns) {
		c.widen(width)
	}
	var deviations [MaxCovariates]float64
	for i := range c.columns {
		col, x := &c.columns[i], o.covariate(i)
		if math.IsNaN(x) { // blank
			continue
		}
		if col.known == 0 {
			col.origin = x
		}
		col.known, col.sum, deviations[i] = col.known+1, col.sum+(x-col.origin), x-col.origin-col.mean
	}
	width := len(c.columns)
	if width == 1 {
		return deviations[0] + c.columns[0].mean
	}
	c.rows++
	for i := range c.columns {
		score += c.columns[i].slope * deviations[i]
		c.columns[i].withValue += deviations[i] * deviation
		for j := range width {
			c.products[i*width+j] += deviations[i] * deviations[j]
		}
	}
	return min(max(score, -MaxValue), MaxValue)
}

// widen starts the regression afresh with more columns.
func (c *covariates) widen(width int) {
	c.columns = append(c.columns, make([]column, width-len(c.columns))...)
	for i := range c.columns {
		c.columns[i].withValue = 0
	}
	if c.rows, c.fitted = 0, 0; width > 1 {
		c.products = make([]float64, width*width)
	}
}

// learn is called between blocks. It fits the slopes again each time that the rows have grown by an eighth.
func (c *covariates) learn() {
	for i := range c.columns {
		c.columns[i].mean = c.columns[i].sum / max(c.columns[i].known, 1)
	}
	if width := float64(len(c.columns)); c.rows > c.fitted*9/8+2*width {
		c.fit()
	}
}

// fit is a ridge regression, whose penalty is worth one row for each column. That also settles columns which
// repeat each other.
func (c *covariates) fit() {
	width := len(c.columns)
	c.fitted = c.rows
	system, withValue := mat.NewSymDense(width, append([]float64(nil), c.products...)), mat.NewVecDense(width, nil)
	for i, col := range c.columns {
		if squares := system.At(i, i); squares > 0 {
			system.SetSym(i, i, squares*(1+float64(width)/c.rows))
		} else {
			system.SetSym(i, i, 1)
		}
		withValue.SetVec(i, col.withValue)
	}
	var factors mat.Cholesky
	var slopes mat.VecDense
	if !factors.Factorize(system) {
		return
	}
	// The only error is a warning of a large condition number, which columns in different units have without harm.
	_ = factors.SolveVecTo(&slopes, withValue)
	for i := range c.columns {
		if slope := slopes.AtVec(i); slope >= -MaxValue && slope <= MaxValue {
			c.columns[i].slope = slope
		}
	}
}

func (c *covariates) code(to *codec) {
	width := codeLength(to.floats(&c.rows, &c.fitted), &c.columns)
	for i := range c.columns {
		col := &c.columns[i]
		to.floats(&col.origin, &col.known, &col.sum, &col.mean, &col.withValue, &col.slope)
	}
	for i := range codeLength(to, &c.products) {
		to.floats(&c.products[i])
	}
	to.Require(width <= 1 || width <= MaxCovariates && len(c.products) == width*width)
}
