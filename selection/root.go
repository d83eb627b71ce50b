package selection

import "github.com/monitord/monitord/internal/base/numeric"

// solve finds where a rising f is 0 between lo and hi, or the end beyond which that is. The values of f should be
// on a scale of about 1.
func solve(f func(float64) float64, lo, hi float64) float64 {
	fLo := f(lo)
	if fLo >= 0 {
		return lo
	}
	fHi := f(hi)
	if fHi <= 0 {
		return hi
	}
	const tolerance = 1e-9
	return numeric.RootFrom(f, lo, fLo, hi, fHi, tolerance*min(1, fHi, -fLo))
}
