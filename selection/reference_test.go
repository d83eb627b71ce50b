package selection

import (
	"fmt"
	"math"
	"testing"
)

// The expected values in this file were computed independently, by brute-force integration.

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s = %.6g, want %.6g within %g", what, got, want, tolerance)
	}
}

func flat(float64) float64 { return 0 }

func TestPosteriorsAtAFixedSampleSize(t *testing.T) {
	one := Above(0).Select(Estimate{0.1, 1})
	twenty := Above(0).Select(Estimate{0.2, 1 / math.Sqrt(20)})
	for name, c := range map[string]struct {
		posterior *Posterior
		mean      float64
		quantiles [3]float64
	}{
		"random":   {one.Update(Normal{0, 1}, Random), 0.05, [3]float64{-1.11308715, 0.05, 1.21308715}},
		"fixed":    {one.Update(Normal{0, 1}, Fixed), -0.58115347, [3]float64{-2.06056642, -0.565182629, 0.843569056}},
		"uniform":  {twenty.Posterior(flat), -0.109225827, [3]float64{-0.888534849, -0.0509385054, 0.471448591}},
		"jeffreys": {twenty.Jeffreys(), 0.0534091193, [3]float64{-0.584050892, 0.0983604594, 0.537648521}},
		"matching": {twenty.Posterior(twenty.MatchingPrior), math.NaN(), [3]float64{-0.586493217, 0.110756132, 0.554958765}},
	} {
		if !math.IsNaN(c.mean) {
			near(t, name+" mean", c.posterior.Mean(), c.mean, 1e-5)
		}
		for i, p := range []float64{0.05, 0.5, 0.95} {
			near(t, fmt.Sprint(name, " quantile ", p), c.posterior.Quantile(p), c.quantiles[i], 1e-5)
		}
	}
	near(t, "matching median", twenty.Matching(), 0.110756132, 1e-6)
	near(t, "matching lower end", twenty.Interval(0.9).Lo, -0.586493217, 1e-6)
}

func TestEqualTailedIntervals(t *testing.T) {
	for y, want := range map[float64]Interval{2.1: {-0.554362062, 2.54296665}, 3: {0.18883153, 4.6037973}, 5: {3.30690714, 6.64483795}} {
		got, mirrored := Beyond(2).Select(Estimate{y, 1}).Interval(0.9), Beyond(2).Select(Estimate{-y, 1}).Interval(0.9)
		near(t, "lo", got.Lo, want.Lo, 1e-6)
		near(t, "hi", got.Hi, want.Hi, 1e-6)
		near(t, "mirrored lo", mirrored.Lo, -want.Hi, 1e-6)
		near(t, "mirrored hi", mirrored.Hi, -want.Lo, 1e-6)
	}
}

// savageDickey is the log e-value of the prior N(0, 1/25).
func savageDickey(n, mean float64) float64 { return (n*n*mean*mean/(n+25) - math.Log1p(n/25)) / 2 }

// referenceStops are on its boundary for alpha 0.05, with a horizon of 400. The intervals are at 90%.
var referenceStops = []struct {
	n, mean, median float64
	interval        Interval
}{
	{40, 0.531244662, 0.469638165, Interval{-0.0026296926, 0.76025415}},
	{100, 0.308238996, 0.252338633, Interval{-0.0343187606, 0.447561347}},
	{300, 0.175778727, 0.0629058512, Interval{-0.0420645632, 0.245314684}},
}

func TestStoppedWalk(t *testing.T) {
	boundary := NewBoundary(savageDickey, math.Log(20))
	for _, c := range referenceStops {
		selected := boundary.Stopped(c.n, c.mean, 400)
		near(t, "Jeffreys median", selected.Jeffreys().Quantile(0.5), c.median, 0.002)
		near(t, "lo", selected.Interval(0.9).Lo, c.interval.Lo, 0.002)
		near(t, "hi", selected.Interval(0.9).Hi, c.interval.Hi, 0.002)
		for theta, phi := range map[float64]float64{0: 0.026297316, 0.05: 0.0741528288, 0.1: 0.274786647, 0.2: 0.896622157, 0.3: 0.999300674} {
			near(t, fmt.Sprint("φ at ", theta), math.Exp(selected.LogChance(theta)), phi, 0.002*phi)
		}
	}
}
