package selection

import (
	"math"
	"slices"
)

// cubicPoints is the fewest points that cubic takes.
const cubicPoints = 4

// cubic interpolates ys at x through the four nearest of the increasing xs.
func cubic(xs, ys []float64, x float64) float64 {
	i, _ := slices.BinarySearch(xs, x)
	i = min(max(i-2, 0), len(xs)-cubicPoints)
	a, b, c, d := xs[i], xs[i+1], xs[i+2], xs[i+3]
	ab, bc, cd := (ys[i+1]-ys[i])/(b-a), (ys[i+2]-ys[i+1])/(c-b), (ys[i+3]-ys[i+2])/(d-c)
	abc, bcd := (bc-ab)/(c-a), (cd-bc)/(d-b)
	return ys[i] + (x-a)*(ab+(x-b)*(abc+(x-c)*(bcd-abc)/(d-a)))
}

// gaussRule is the three-point Gauss-Legendre rule on [0, 1].
var gaussRule = [3]struct{ at, weight float64 }{
	{0.5 - math.Sqrt(0.15), 5.0 / 18}, {0.5, 8.0 / 18}, {0.5 + math.Sqrt(0.15), 5.0 / 18},
}

// sinhGrid spans [lo, hi] with points that are step·scale apart at the centre, and whose gaps grow by step each
// once they are more than scale away from it.
func sinhGrid(lo, hi, centre, scale, step float64) []float64 {
	from, to := math.Asinh((lo-centre)/scale), math.Asinh((hi-centre)/scale)
	xs := make([]float64, cubicPoints+int((to-from)/step))
	for i := range xs {
		xs[i] = centre + scale*math.Sinh(from+(to-from)*float64(i)/float64(len(xs)-1))
	}
	return xs
}

func tabulate(xs []float64, f func(float64) float64) []float64 {
	ys := make([]float64, len(xs))
	for i, x := range xs {
		ys[i] = f(x)
	}
	return ys
}
