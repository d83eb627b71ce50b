package selection

import (
	"math"
	"testing"

	"github.com/monitord/monitord/eprocess"
)

// A straight boundary has the inverse Gaussian law of first passage.
func TestFirstPassageOverALine(t *testing.T) {
	const step, logThreshold, horizon = 0.3, 3.0, 200
	boundary := NewBoundary(func(n, mean float64) float64 { return n * step * (mean - step/2) }, logThreshold)
	for _, theta := range []float64{-0.1, 0, 0.1, 0.3, 1} {
		height, drift, root := logThreshold/step, theta-step/2, math.Sqrt(horizon)
		want := normalCDF(drift*root-height/root) + math.Exp(2*drift*height)*normalCDF(-drift*root-height/root)
		got, _, _ := boundary.passages(math.Inf(-1), math.Log(horizon)).sums(theta, furthestZ)
		near(t, "the chance of crossing", got, want, 0.002*want)
	}
}

// The table of a planned boundary agrees with a plain simulation of a walk in fine steps.
func TestFirstPassageOverAPlannedBoundary(t *testing.T) {
	const horizon, steps, count = 100, 4000, 4000
	model := mustModel(t, eprocess.Design{Model: eprocess.Gaussian{SD: 1}, Collection: eprocess.Planned{Horizon: horizon}})
	p := model.NewProcess()
	p.Observe(value(1))
	walk, _ := model.Walk(p)
	end := walk.Boundary.Horizon()
	boundary, step := boundaryUntil(end, walk.Boundary.LogE, math.Log(20)), end/steps
	heights := make([]float64, steps)
	for i := range heights {
		time := float64(i+1) * step
		heights[i] = time * solve(func(mean float64) float64 { return walk.Boundary.LogE(time, mean) - math.Log(20) }, 0, 100)
	}
	rng := seeded(18)
	for _, theta := range []float64{0.1, 0.2, 0.3} {
		want := 0.0
		for range count {
			sum := 0.0
			for _, height := range heights {
				if sum += theta*step + math.Sqrt(step)*rng.NormFloat64(); sum >= height {
					want += 1.0 / count
					break
				}
			}
		}
		got, _, _ := boundary.passages(math.Inf(-1), math.Log(end)).sums(theta, furthestZ)
		near(t, "the chance of crossing", got, want, 0.02)
	}
}

// Coverage given selection is summed over the law of the stop, at every θ and not only where a test has power.
func TestConditionalIntervalCoversEveryEffect(t *testing.T) {
	model := mustModel(t, eprocess.Design{Model: eprocess.Gaussian{SD: 1}})
	p := model.NewProcess()
	p.Observe(value(1))
	walk, _ := model.Walk(p)
	for name, logE := range map[string]func(n, mean float64) float64{"savage-dickey": savageDickey, "mixture": walk.Boundary.LogE} {
		const horizon, cells = 400, 800
		boundary := NewBoundary(logE, math.Log(20))
		var stops []passages
		var intervals []Interval
		from, width := boundary.logTime[0], (math.Log(horizon)-boundary.logTime[0])/cells
		for i := range cells {
			u := from + (float64(i)+0.5)*width
			stops = append(stops, boundary.passages(u-width/2, u+width/2))
			intervals = append(intervals, boundary.Stopped(math.Exp(u), boundary.zAt(u)*math.Exp(-u/2), horizon).Interval(0.9))
		}
		for _, theta := range []float64{0, 0.01, 0.03, 0.06, 0.1, 0.15, 0.2, 0.3, 0.5, 1} {
			var selected, covered, upward, upwardCovered float64
			for i, stop := range stops {
				up, _, _ := stop.sums(theta, furthestZ)
				down, _, _ := stop.sums(-theta, furthestZ)
				upward, upwardCovered = upward+up, upwardCovered+up*indicator(intervals[i].Contains(theta))
				selected, covered = selected+up+down, covered+up*indicator(intervals[i].Contains(theta))+down*indicator(intervals[i].Contains(-theta))
			}
			t.Logf("%s, θ = %v: two-sided %.3f, one-sided %.3f", name, theta, covered/selected, upwardCovered/upward)
			if min(covered/selected, upwardCovered/upward) < 0.893 {
				t.Error("that is below the level")
			}
		}
	}
}

func BenchmarkBoundary(b *testing.B) {
	for b.Loop() {
		NewBoundary(savageDickey, math.Log(20))
	}
}
