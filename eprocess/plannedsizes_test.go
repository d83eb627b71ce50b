package eprocess_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/monitord/monitord/decision"
	. "github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/testenv"
)

// stops returns the share of runs that reject, and their mean size.
func (c lawCase) stops(t *testing.T, test decision.Test, futility float64, runs int) (power, meanSize float64) {
	m := c.model(t)
	rule := test.Rule(m.Design())
	for run := range runs {
		p, next, n, verdict := m.NewProcess(), c.stream(run), int64(0), decision.Undecided
		for verdict == decision.Undecided {
			p.Observe(next())
			if n++; rule.Crossed(p) {
				verdict = decision.Reject
			} else if futility > 0 && m.Hopeless(p, test.Horizon, rule.LogThreshold(), futility) {
				verdict = decision.Inconclusive
			} else {
				verdict = rule.Otherwise(p, n, rule.LogThreshold())
			}
		}
		power, meanSize = power+flag(verdict == decision.Reject), meanSize+float64(n)
	}
	return power / float64(runs), meanSize / float64(runs)
}

// TestPlannedSampleSizes has a long form, which gives the table of docs/methods/planned.md. Sizes are multiples of that
// of a single look with a power of 0.8.
func TestPlannedSampleSizes(t *testing.T) {
	rates := func(control, lift float64) func(float64) source {
		return func(times float64) source { return randomised(0.5, coin(control, control+times*lift)) }
	}
	for _, c := range []struct {
		name           string
		design         Design
		at             func(times float64) source
		fixed, largest float64
		// means are the most allowed at once, twice and four times the effect.
		means []float64
	}{
		{"gaussian", Design{Model: Gaussian{SD: 1}}, func(times float64) source { return one(normal(0.1*times, 0, 1)) },
			785, 1.07, []float64{0.78, 0.35, 0.13}},
		{"gaussian arms", difference(Design{Model: Gaussian{SD: 1}}),
			func(times float64) source { return randomised(0.5, normal(0, 0.1*times, 1)) }, 3140, 1.07, []float64{0.78, 0.35, 0.13}},
		{"two rates", difference(Design{Model: Bernoulli{}}), rates(0.1, 0.02), 7677, 1.10, []float64{0.80, 0.37, 0.14}},
		{"mean", difference(Design{Model: Mean{}}), func(float64) source { return randomised(0.5, normal(0, 0.2, 1)) },
			787, 1.13, []float64{0.82}},
		{"logrank", ratio(Design{Model: Logrank{Durations: true}}), func(float64) source {
			return edited(randomised(0.5, waits(1, 1/0.7)), func(_ *rand.Rand, o *Observation) { o.Duration, o.Value = o.Value, 1 })
		}, 247, 1.13, []float64{0.82}},
		{"small trial", difference(Design{Model: Bernoulli{}}), rates(0.21, 0.15), 277, 1.20, []float64{0.87}},
	} {
		runs, horizon := testenv.Runs(400, 10_000), int64(c.fixed*c.largest)
		c.design.Collection = Planned{Horizon: horizon}
		for i, most := range c.means {
			times := math.Exp2(float64(i))
			if i > 0 {
				runs = testenv.Runs(200, 2000)
			}
			power, mean := lawCase{design: c.design, source: c.at(times)}.stops(t, decision.Test{Alpha: 0.05, Horizon: horizon}, 0, runs)
			t.Logf("%s, largest %.2f, at %v times the effect: power %.3f, mean %.3f", c.name, c.largest, times, power, mean/c.fixed)
			// A run's size has a standard deviation of under half its mean.
			if exceeds(1-power, 0.2, runs) || mean/c.fixed > most*(1+1.5/math.Sqrt(float64(runs))) {
				t.Errorf("%s at %v times the effect: power %.3f and a mean size of %.3f; want 0.8 and %v",
					c.name, times, power, mean/c.fixed, most)
			}
		}
	}
}

// TestFutilitySampleSizes has a long form.
func TestFutilitySampleSizes(t *testing.T) {
	const fixed, largest, mostWithNoEffect = 196.2, 1.16, 0.56
	runs, test := testenv.Runs(2000, 20_000), decision.Test{Alpha: 0.025, Horizon: 227}
	design := Design{Model: Gaussian{SD: 1}, Alternative: Above, Collection: Planned{Horizon: test.Horizon, Alpha: test.Alpha}}
	power, mean := lawCase{design: design, source: one(normal(0.2, 0, 1))}.stops(t, test, 0.1, runs)
	wrong, meanWithNone := lawCase{design: design, source: one(normal(0, 0, 1))}.stops(t, test, 0.1, runs)
	t.Logf("largest %v: power %.3f, mean %.3f; with no effect %.4f reject, mean %.3f", largest, power, mean/fixed, wrong, meanWithNone/fixed)
	if exceeds(1-power, 0.2, runs) || exceeds(wrong, test.Alpha, runs) || meanWithNone/fixed > mostWithNoEffect*(1+1.5/math.Sqrt(float64(runs))) {
		t.Errorf("the power is %.3f; with no effect, %.4f reject and the mean size is %.3f", power, wrong, meanWithNone/fixed)
	}
}
