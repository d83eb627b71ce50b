package selection

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/testenv"
)

// A scenario is a design and a stream of data for it.
type scenario struct {
	name   string
	design eprocess.Design
	theta  float64
	draw   func(rng *rand.Rand) eprocess.Observation
}

func normalData(mean, count float64) func(*rand.Rand) eprocess.Observation {
	return func(rng *rand.Rand) eprocess.Observation {
		return eprocess.Observation{Value: count*mean + math.Sqrt(count)*rng.NormFloat64(), Count: count}
	}
}

// inArms draws an arm, and then an outcome with that arm's parameter.
func inArms(control, treatment float64, outcome func(*rand.Rand, float64) eprocess.Observation) func(*rand.Rand) eprocess.Observation {
	return func(rng *rand.Rand) eprocess.Observation {
		arm := eprocess.Arm(rng.IntN(2))
		o := outcome(rng, [2]float64{control, treatment}[arm])
		o.Arm = arm
		return o
	}
}

func coin(rng *rand.Rand, p float64) eprocess.Observation {
	return eprocess.Observation{Value: indicator(rng.Float64() < p)}
}

// survival follows a participant for one unit of time.
func survival(rng *rand.Rand, hazard float64) eprocess.Observation {
	time := rng.ExpFloat64() / hazard
	return eprocess.Observation{Value: indicator(time < 1), Duration: min(time, 1)}
}

func mustModel(t testing.TB, d eprocess.Design) *eprocess.Model {
	t.Helper()
	model, err := eprocess.New(d)
	if err != nil {
		t.Fatal(err)
	}
	return model
}

// A run is a process that was stopped at its rejection, or given up with n = 0.
type run struct {
	eprocess.Process
	n int64
}

func (s scenario) run(p eprocess.Process, rng *rand.Rand, alpha float64, longest int64) run {
	for n := int64(0); n < longest; {
		o := s.draw(rng)
		p.Observe(o)
		if n += int64(max(o.Count, 1)); p.Reaches(s.design.Null, s.design.Alternative, -math.Log(alpha)) {
			return run{p, n}
		}
	}
	return run{Process: p}
}

// A tally gathers how far estimates are from the truth, counted positive away from the null.
type tally struct{ n, sum, squares, covered float64 }

func (t *tally) add(miss float64, covered bool) {
	t.n, t.sum, t.squares, t.covered = t.n+1, t.sum+miss, t.squares+miss*miss, t.covered+indicator(covered)
}

func (t *tally) bias() float64     { return t.sum / t.n }
func (t *tally) rmse() float64     { return math.Sqrt(t.squares / t.n) }
func (t *tally) coverage() float64 { return t.covered / t.n }

// rejections returns the runs that rejected, soonest first.
func (s scenario) rejections(model *eprocess.Model, count int, longest int64) (runs []run) {
	rng := seeded(5)
	for range count {
		if r := s.run(model.NewProcess(), rng, 0.05, longest); r.n > 0 {
			runs = append(runs, r)
		}
	}
	slices.SortStableFunc(runs, func(a, b run) int { return int(a.n - b.n) })
	return runs
}

// scaleOf scores ratios as logarithms, and a ratio of 0 as 0.02.
func scaleOf(d eprocess.Design) func(float64) float64 {
	if d.Layout().Ratio {
		return func(ratio float64) float64 { return math.Log(max(ratio, 0.02)) }
	}
	return func(x float64) float64 { return x }
}

func (s scenario) score(d Design, runs []run) (plain, adjusted tally) {
	adjuster, scale := NewAdjuster(d), scaleOf(s.design)
	away := math.Copysign(1, s.theta-s.design.Null)
	for _, r := range runs {
		if d.Horizon == 0 || r.n <= d.Horizon {
			a := adjuster.Stopped(r.Process, r.n, 0.05)
			plain.add(away*(scale(r.Summary().Estimate)-scale(s.theta)), false)
			adjusted.add(away*(scale(a.Estimate)-scale(s.theta)), a.Lo <= s.theta && s.theta <= a.Hi)
		}
	}
	return plain, adjusted
}

func twoArms(model eprocess.ModelSpec, ratio bool) eprocess.Design {
	if ratio {
		return eprocess.Design{Model: model, Arms: eprocess.Ratio{}, Null: 1}
	}
	return eprocess.Design{Model: model, Arms: eprocess.Difference{}}
}

func alone(theta float64, outcome func(*rand.Rand, float64) eprocess.Observation) func(*rand.Rand) eprocess.Observation {
	return func(rng *rand.Rand) eprocess.Observation { return outcome(rng, theta) }
}

// biasScenarios are held to the full targets.
var biasScenarios = []scenario{
	{"gaussian", eprocess.Design{Model: eprocess.Gaussian{SD: 1}}, 0.2, normalData(0.2, 1)},
	{"gaussian tuned", eprocess.Design{Model: eprocess.Gaussian{SD: 1}, Effect: 0.2}, 0.2, normalData(0.2, 1)},
	{"gaussian savage-dickey", eprocess.Design{Model: eprocess.Gaussian{SD: 1}, Collection: eprocess.SavageDickey{Prior: eprocess.Normal{SD: 0.2}}}, 0.2, normalData(0.2, 1)},
	{"bernoulli", twoArms(eprocess.Bernoulli{}, false), 0.1, inArms(0.2, 0.3, coin)},
	{"logrank", twoArms(eprocess.Logrank{Durations: true}, true), 0.65, inArms(1, 0.65, survival)},
}

// otherScenarios must cover, and be no worse than the plain estimate.
var otherScenarios = []scenario{
	{"gaussian one-sided", eprocess.Design{Model: eprocess.Gaussian{SD: 1}, Alternative: eprocess.Below}, -0.2, normalData(-0.2, 1)},
	{"gaussian small effect", eprocess.Design{Model: eprocess.Gaussian{SD: 1}}, 0.07, normalData(0.07, 1)},
	{"gaussian large effect", eprocess.Design{Model: eprocess.Gaussian{SD: 1}}, 0.8, normalData(0.8, 1)},
	{"gaussian in rows of 25", eprocess.Design{Model: eprocess.Gaussian{SD: 1, Counts: true}}, 0.2, normalData(0.2, 25)},
	{"gaussian in rows of 150", eprocess.Design{Model: eprocess.Gaussian{SD: 1, Counts: true}}, 0.2, normalData(0.2, 150)},
	{"gaussian two-point", eprocess.Design{Model: eprocess.Gaussian{SD: 1}, Collection: eprocess.TwoPoint{N: 150, C: 3}}, 0.2, normalData(0.2, 1)},
	{"bernoulli one sample", eprocess.Design{Model: eprocess.Bernoulli{}, Null: 0.1}, 0.05, alone(0.05, coin)},
	{"bernoulli ratio", twoArms(eprocess.Bernoulli{}, true), 0.6, inArms(0.2, 0.12, coin)},
	{"bernoulli vaccine", twoArms(eprocess.Bernoulli{}, true), 0.2, inArms(0.05, 0.01, coin)},
	{"exponential", eprocess.Design{Model: eprocess.Exponential{}, Null: 1}, 1.25, alone(1.25, waiting)},
	{"t", eprocess.Design{Model: eprocess.T{}}, 0.25, alone(0.25, shifted)},
	{"bounded", eprocess.Design{Model: eprocess.Bounded{Max: 1}, Null: 0.4}, 0.5, alone(0.5, coin)},
	{"mean", twoArms(eprocess.Mean{}, false), 0.4, inArms(1, 1.4, waiting)},
	{"quantile", eprocess.Design{Model: eprocess.Quantile{Q: 0.5}}, 0.3, alone(0.3, shifted)},
}

// Each horizon is the quantile of the stopping times that gives a power.
func TestStoppedBiasAndCoverage(t *testing.T) {
	count, powers := 150, []float64{0.65}
	noise := 1 / math.Sqrt(float64(count))
	if testenv.Long() {
		count, powers, noise = 4000, []float64{0.2, 0.5, 0.65, 0.8, 0.95}, 0
	}
	for i, s := range slices.Concat(biasScenarios, otherScenarios) {
		t.Run(s.name, func(t *testing.T) {
			biasKept, rmse, coverage := 0.4, 1.0, Interval{0.87, 0.94}
			if i >= len(biasScenarios) {
				// These are held only to being no worse than the plain estimate, within the simulation's own error.
				biasKept, rmse, coverage = 1+2/math.Sqrt(float64(count)), 1.05, Interval{0.85, 1}
			}
			model := mustModel(t, s.design)
			runs := s.rejections(model, count, 20_000)
			for _, power := range powers {
				horizon := runs[min(int(power*float64(count)), len(runs)-1)].n
				plain, adjusted := s.score(Design{Model: model, Horizon: horizon, Level: 0.9}, runs)
				t.Logf("power %.2f, horizon %d: bias %.4f of %.4f (%.0f%%), RMSE %.2f of plain, coverage %.3f", plain.n/float64(count), horizon,
					adjusted.bias(), plain.bias(), 100*adjusted.bias()/plain.bias(), adjusted.rmse()/plain.rmse(), adjusted.coverage())
				if power >= 0.5 && !(math.Abs(adjusted.bias()) <= (biasKept+5*noise)*plain.bias() && adjusted.rmse() <= (rmse+noise)*plain.rmse() &&
					adjusted.coverage() >= coverage.Lo-noise && adjusted.coverage() <= coverage.Hi+noise) {
					t.Error("missed")
				}
			}
		})
	}
}

// With no horizon, the stagewise estimate is as often above θ as below.
func TestStagewiseIsMedianUnbiased(t *testing.T) {
	count := testenv.Runs(150, 4000)
	noise := 1 / math.Sqrt(float64(count))
	for _, s := range biasScenarios {
		t.Run(s.name, func(t *testing.T) {
			model := mustModel(t, s.design)
			adjuster := NewAdjuster(Design{Model: model, Level: 0.9})
			var plain, adjusted, covered float64
			runs := s.rejections(model, count, 100_000)
			for _, r := range runs {
				a, away := adjuster.Stopped(r.Process, r.n, 0.05), s.theta-s.design.Null
				plain += indicator((r.Summary().Estimate-s.theta)*away > 0) / float64(len(runs))
				adjusted += indicator((a.Estimate-s.theta)*away > 0) / float64(len(runs))
				covered += indicator(a.Lo <= s.theta && s.theta <= a.Hi) / float64(len(runs))
			}
			t.Logf("overstated: plain %.3f, stagewise %.3f; coverage %.3f", plain, adjusted, covered)
			near(t, "the share overstated", adjusted, 0.5, 0.02+1.5*noise)
			near(t, "coverage", covered, 0.9, 0.02+noise)
		})
	}
}

// A collection for a fixed sample size selects by a threshold, and its conditional interval is exact.
func TestCoverageAtAFixedSampleSize(t *testing.T) {
	const n, theta = 100, 0.2
	for _, collection := range []eprocess.CollectionSpec{eprocess.Kiefer{N: n, C: 3}, eprocess.Vovk{N: n, C: 3}} {
		model := mustModel(t, eprocess.Design{Model: eprocess.Gaussian{SD: 1, Counts: true}, Collection: collection})
		adjuster, rng := NewAdjuster(Design{Model: model, Horizon: n, Level: 0.9}), seeded(9)
		var adjusted tally
		for adjusted.n < 1000 {
			p := model.NewProcess()
			if p.Observe(normalData(theta, n)(rng)); p.Reaches(0, eprocess.Both, math.Log(20)) {
				a := adjuster.Stopped(p, n, 0.05)
				adjusted.add(a.Estimate-theta, a.Lo <= theta && theta <= a.Hi)
			}
		}
		near(t, fmt.Sprintf("%T coverage", collection), adjusted.coverage(), 0.9, 0.03)
	}
}

func BenchmarkStopped(b *testing.B) {
	s := biasScenarios[0]
	model := mustModel(b, s.design)
	runs := s.rejections(model, 100, 1000)
	for name, d := range map[string]Design{
		"stagewise": {}, "jeffreys": {Horizon: 1000}, "jeffreys-far-horizon": {Horizon: 1e9}, "matching": {Horizon: 1000, Method: Matching},
	} {
		d.Model, d.Level = model, 0.95
		b.Run(name, func(b *testing.B) {
			adjuster := NewAdjuster(d)
			for i := 0; b.Loop(); i++ {
				r := runs[i%len(runs)]
				adjuster.Stopped(r.Process, r.n, 0.05)
			}
		})
	}
	for _, s := range slices.Concat(biasScenarios[3:], otherScenarios[6:]) {
		model := mustModel(b, s.design)
		b.Run(s.name, func(b *testing.B) {
			runs := s.rejections(model, 50, 5000)
			adjuster := NewAdjuster(Design{Model: model, Horizon: 5000, Level: 0.95})
			for _, r := range runs {
				adjuster.Stopped(r.Process, r.n, 0.05)
			}
			for i := 0; b.Loop(); i++ {
				adjuster.Stopped(runs[i%len(runs)].Process, runs[i%len(runs)].n, 0.05)
			}
		})
	}
	b.Run("first-with-its-table", func(b *testing.B) {
		for b.Loop() {
			NewAdjuster(Design{Model: model, Horizon: 1000, Level: 0.95}).Stopped(runs[0].Process, runs[0].n, 0.05)
		}
	})
	b.Run("baseline-interval", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			eprocess.Interval(runs[i%len(runs)].Process, eprocess.Both, 0.05)
		}
	})
}
