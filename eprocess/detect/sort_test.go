package detect

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestTheQuickSortsAgreeWithThePlainOne(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		values := make([]float32, 5+r.IntN(sampleSize-4))
		for i := range values {
			values[i] = float32([]float64{r.NormFloat64(), 1e30 * r.NormFloat64(), float64(r.IntN(3) - 1)}[r.IntN(3)])
		}
		if v := values; medianOfFive(v[0], v[1], v[2], v[3], v[4]) != slices.Sorted(slices.Values(v[:5]))[2] {
			t.Fatalf("the median of %v", v[:5])
		}
		want := slices.Sorted(slices.Values(values))
		if sortSingles(values); !slices.Equal(values, want) {
			t.Fatalf("got %v, want %v", values, want)
		}
	}
}
