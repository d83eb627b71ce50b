package numeric

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"
)

func TestValues(t *testing.T) {
	jump := func(x float64) float64 { return math.Copysign(math.Inf(1), x-0.3) }
	peak := func(f func(float64) float64) float64 {
		at, _ := Climb(f, 0, 0.5, 3, f(0.5), 1e-10)
		return at
	}
	for name, c := range map[string]struct{ got, want, tolerance float64 }{
		"a smooth root":      {Root(math.Cos, 3, 0), math.Pi / 2, 1e-15},
		"a jump":             {Root(jump, -5, 7), 0.3, 1e-14},
		"no root":            {Root(math.Exp, -1, 1), -1, 0},
		"a smooth peak":      {peak(math.Sin), math.Pi / 2, 1e-7},
		"a corner":           {peak(func(x float64) float64 { return -math.Abs(x - 2.2) }), 2.2, 1e-9},
		"a peak at the end":  {peak(math.Exp), 3, 1e-9},
		"large logs":         {LogAddExp(1000, 1000), 1000 + math.Ln2, 1e-15},
		"the log of 0":       {LogAddExp(math.Inf(-1), 2), 2, 0},
		"Φ(8)":               {LogNormalCDF(8), -6.22096057427178e-16, 1e-12},
		"Φ by its series":    {LogNormalCDF(-35), math.Log(math.Erfc(35/math.Sqrt2) / 2), 1e-14},
		"a tiny shortfall":   {LogShortfall(1e-9), 0.5e-18 - 1e-27/3, 1e-14},
		"the series' limits": {LogShortfall(-0.125), -0.125 - math.Log1p(-0.125), 1e-13},
	} {
		if !scalar.EqualWithinRel(c.got, c.want, c.tolerance) {
			t.Errorf("%s: %v, want %v", name, c.got, c.want)
		}
	}
}
