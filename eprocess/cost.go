package eprocess

import (
	"math"

	"github.com/monitord/monitord/internal/base/numeric"
)

// cost holds the sums of the second to fourth powers of the residuals u, each times its stake, so that |u| ≤ 1.
type cost struct{ squares, cubes, fourths float64 }

// add counts a residual so many times.
func (c *cost) add(u, times float64) {
	square := u * u * times
	c.squares, c.cubes, c.fourths = c.squares+square, c.cubes+square*u, c.fourths+square*u*u
}

// merge adds residuals that have yet to be multiplied by their stake.
func (c *cost) merge(other cost, stake float64) {
	square := stake * stake
	c.squares += square * other.squares
	c.cubes += square * stake * other.cubes
	c.fourths += square * square * other.fourths
}

// worst is the costliest set of residuals that has a cost's three sums: some at −1, and the rest at one point.
type worst struct{ atEnd, point, squaresAtPoint float64 }

// worst is the Gauss-Radau rule for the residuals times sign, weighted by their squares.
func (c *cost) worst(sign float64) worst {
	if c.squares == 0 {
		return worst{}
	}
	mean := sign * c.cubes / c.squares
	variance, gap := max(c.fourths/c.squares-mean*mean, 0), mean+1
	if gap < 1e-6 {
		return worst{atEnd: c.squares}
	}
	atEnd := c.squares * variance / (variance + gap*gap)
	return worst{atEnd, mean + variance/gap, c.squares - atEnd}
}

// at bounds the sum of t·u − ln(1 + t·u) from above, for 0 ≤ t < 1.
func (w *worst) at(t float64) float64 {
	return t * t * (w.atEnd*shortfallPerSquare(-t) + w.squaresAtPoint*shortfallPerSquare(t*w.point))
}

// logSeriesBelow is the size below which a few terms of a series replace a logarithm. Each such series has a last term
// that errs towards less evidence, which the tests against their slow twins check.
const logSeriesBelow = 0.03

// shortfallPerSquare is (y − ln(1 + y))/y².
func shortfallPerSquare(y float64) float64 {
	if math.Abs(y) < logSeriesBelow {
		return 1./2 - y*(1./3-y*(1./4-y*(1./5-y*(1./6-y*(1./7-y/7.7))))) // never below the whole series
	}
	return numeric.LogShortfall(y) / (y * y)
}

func (c *cost) code(to *codec) { to.floats(&c.squares, &c.cubes, &c.fourths) }
