package selection

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mathext"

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

// biasScenarios are the commonest designs.
var biasScenarios = []scenario{
	{"gaussian", eprocess.Design{Model: eprocess.Gaussian{SD: 1}}, 0.2, normalData(0.2, 1)},
	{"gaussian tuned", eprocess.Design{Model: eprocess.Gaussian{SD: 1}, Effect: 0.2}, 0.2, normalData(0.2, 1)},
	{"gaussian savage-dickey", eprocess.Design{Model: eprocess.Gaussian{SD: 1}, Collection: eprocess.SavageDickey{Prior: eprocess.Normal{SD: 0.2}}}, 0.2, normalData(0.2, 1)},
	{"bernoulli", twoArms(eprocess.Bernoulli{}, false), 0.1, inArms(0.2, 0.3, coin)},
	{"logrank", twoArms(eprocess.Logrank{Durations: true}, true), 0.65, inArms(1, 0.65, survival)},
}

// otherScenarios vary the side, the size of the effect, the rows, the collection and the model.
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

// The promises of an adjustment at a power of a half or more. Its 90% intervals may fall short by a point and a half.
const mostBiasKept, leastCoverage = 0.4, 0.885

func logCompared(t *testing.T, what string, plain, adjusted tally) {
	t.Helper()
	t.Logf("%s: bias left %.0f%%, error %.2f of plain, coverage %.3f",
		what, 100*adjusted.bias()/plain.bias(), adjusted.rmse()/plain.rmse(), adjusted.coverage())
}

// closer reports whether an adjusted estimate keeps its promises on bias and error.
func closer(plain, adjusted tally) bool {
	return math.Abs(adjusted.bias()/plain.bias()) <= mostBiasKept && adjusted.rmse() <= plain.rmse()
}

// compared logs an adjustment beside the plain estimate, and reports whether it keeps all its promises.
func compared(t *testing.T, what string, plain, adjusted tally) bool {
	t.Helper()
	logCompared(t, what, plain, adjusted)
	return closer(plain, adjusted) && adjusted.coverage() >= leastCoverage
}

const missed = "want a bias within 40%, no more error than plain, and a coverage of 0.9"

// Each horizon is the quantile of the stopping times that gives a power. The quick form has too few runs to measure
// one scenario's coverage to a point and a half, so it measures that of all together.
func TestStoppedBiasAndCoverage(t *testing.T) {
	count, powers := 1000, []float64{0.75}
	if testenv.Long() {
		count, powers = 4000, []float64{0.2, 0.5, 0.8, 0.95}
	}
	var all tally
	for _, s := range slices.Concat(biasScenarios, otherScenarios) {
		model := mustModel(t, s.design)
		runs := s.rejections(model, count, 20_000)
		for _, power := range powers {
			horizon := runs[min(int(power*float64(count)), len(runs)-1)].n
			plain, adjusted := s.score(Design{Model: model, Horizon: horizon, Level: 0.9}, runs)
			all.n, all.covered = all.n+adjusted.n, all.covered+adjusted.covered
			logCompared(t, fmt.Sprint(s.name, ", power ", power), plain, adjusted)
			if power >= 0.5 && (!closer(plain, adjusted) || testenv.Long() && adjusted.coverage() < leastCoverage) {
				t.Error(missed)
			}
		}
	}
	if all.coverage() < leastCoverage {
		t.Errorf("90%% intervals covered in %.3f of %v runs", all.coverage(), all.n)
	}
}

// A large effect stops as soon as its model knows the spread. The plain estimate then has little bias to take out,
// and what matters is not to add to its error.
func TestSuddenStops(t *testing.T) {
	count := testenv.Runs(1500, 4000)
	for _, s := range []scenario{
		{"t at 1 sd", eprocess.Design{Model: eprocess.T{}}, 1, alone(1, shifted)},
		{"t at 1.5 sd", eprocess.Design{Model: eprocess.T{}}, 1.5, alone(1.5, shifted)},
		{"mean at 1 sd", twoArms(eprocess.Mean{}, false), 1, inArms(0, 1, shifted)},
		{"mean at 1.5 sd", twoArms(eprocess.Mean{}, false), 1.5, inArms(0, 1.5, shifted)},
	} {
		model := mustModel(t, s.design)
		runs := s.rejections(model, count, 1000)
		for _, power := range []float64{0.5, 0.95, 0.8}[:testenv.Runs(1, 3)] {
			plain, adjusted := s.score(Design{Model: model, Horizon: runs[int(power*float64(count))].n, Level: 0.9}, runs)
			logCompared(t, fmt.Sprint(s.name, ", power ", power), plain, adjusted)
			if adjusted.rmse() > plain.rmse() || adjusted.coverage() < leastCoverage {
				t.Error("want no more error than plain, and a coverage of 0.9")
			}
		}
	}
}

// A planned boundary falls steeply to its horizon, where many of its runs stop.
func TestPlannedBiasAndCoverage(t *testing.T) {
	const horizon = 400
	count, powers := 700, []float64{0.75}
	if testenv.Long() {
		count, powers = 4000, []float64{0.2, 0.5, 0.8, 0.95}
	}
	var all tally
	for _, power := range powers {
		// The effect that has about this power, in standard deviations of one observation.
		effect := (2.03 + mathext.NormalQuantile(power)) / math.Sqrt(horizon)
		for _, s := range []scenario{
			{"gaussian", eprocess.Design{Model: eprocess.Gaussian{SD: 1}}, effect, normalData(effect, 1)},
			{"t, one-sided", eprocess.Design{Model: eprocess.T{}, Alternative: eprocess.Below}, -0.9 * effect, alone(-0.9*effect, shifted)},
			{"gaussian in rows of 40", eprocess.Design{Model: eprocess.Gaussian{SD: 1, Counts: true}}, effect, normalData(effect, 40)},
			{"bernoulli", twoArms(eprocess.Bernoulli{}, false), effect, inArms(0.3, 0.3+effect, coin)},
			{"mean", twoArms(eprocess.Mean{}, false), 2 * effect, inArms(0, 2*effect, shifted)},
			{"logrank", twoArms(eprocess.Logrank{Durations: true}, true), math.Exp(-2.7 * effect), inArms(1, math.Exp(-2.7*effect), survival)},
		} {
			s.design.Collection = eprocess.Planned{Horizon: horizon}
			model := mustModel(t, s.design)
			plain, adjusted := s.score(Design{Model: model, Horizon: horizon, Level: 0.9}, s.rejections(model, count, horizon))
			all.n, all.covered = all.n+adjusted.n, all.covered+adjusted.covered
			logCompared(t, fmt.Sprintf("%s, power %.2f", s.name, plain.n/float64(count)), plain, adjusted)
			if power >= 0.5 && (!closer(plain, adjusted) || testenv.Long() && adjusted.coverage() < leastCoverage) {
				t.Error(missed)
			}
		}
	}
	if all.coverage() < leastCoverage {
		t.Errorf("90%% intervals covered in %.3f of %v runs", all.coverage(), all.n)
	}
}

// A user with no horizon still stops waiting, here after 300 rows, and has then seen only the runs that rejected.
func TestCoverageWithNoHorizon(t *testing.T) {
	const rows = 300
	model, rng := mustModel(t, biasScenarios[0].design), seeded(16)
	adjuster := NewAdjuster(Design{Model: model, Level: 0.9})
	var states tally
	for _, theta := range []float64{0, 0.05, 0.1, 0.2, 0.4} {
		s := scenario{design: model.Design(), draw: normalData(theta, 1)}
		var plain, adjusted, plainState, state tally
		for adjusted.n < float64(testenv.Runs(400, 3000)) {
			r := s.run(model.NewProcess(), rng, 0.05, rows)
			if r.n == 0 {
				continue
			}
			now := s.continued(t, model, r, rng, rows-r.n)
			a, b := adjuster.Stopped(r.Process, r.n, 0.05), adjuster.Later(r.Process, r.n, 0.05, now)
			away := math.Copysign(1, r.Summary().Estimate)
			plain.add(away*(r.Summary().Estimate-theta), false)
			adjusted.add(away*(a.Estimate-theta), a.Lo <= theta && theta <= a.Hi)
			plainState.add(away*(now.Summary().Estimate-theta), false)
			state.add(away*(b.Estimate-theta), b.Lo <= theta && theta <= b.Hi)
		}
		kept := compared(t, fmt.Sprint("θ = ", theta, ", the decision"), plain, adjusted)
		logCompared(t, fmt.Sprint("θ = ", theta, ", the state"), plainState, state)
		states.n, states.covered = states.n+state.n, states.covered+state.covered
		powerful := theta >= 0.2
		if powerful && !kept || adjusted.coverage() < leastCoverage || testenv.Long() && state.coverage() < leastCoverage {
			t.Error(missed)
		}
	}
	if states.coverage() < leastCoverage {
		t.Errorf("the states' 90%% intervals covered in %.3f of %v runs", states.coverage(), states.n)
	}
}

// continued copies a run's process, and gives the copy more rows.
func (s scenario) continued(t *testing.T, model *eprocess.Model, r run, rng *rand.Rand, more int64) eprocess.Process {
	now := model.NewProcess()
	state, err := r.AppendBinary(nil)
	if err = errors.Join(err, now.UnmarshalBinary(state)); err != nil {
		t.Fatal(err)
	}
	for range more {
		now.Observe(s.draw(rng))
	}
	return now
}

// With no horizon, the stagewise estimate is as often above θ as below.
func TestStagewiseIsMedianUnbiased(t *testing.T) {
	count := testenv.Runs(500, 4000)
	noise := 1 / math.Sqrt(float64(count))
	for _, s := range biasScenarios {
		t.Run(s.name, func(t *testing.T) {
			model := mustModel(t, s.design)
			adjuster := NewAdjuster(Design{Model: model, Method: Matching, Level: 0.9})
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
			if covered < leastCoverage {
				t.Error("want a coverage of 0.9")
			}
		})
	}
}

// A collection for a fixed sample size selects by a threshold, and its conditional interval is exact.
func TestCoverageAtAFixedSampleSize(t *testing.T) {
	const n, theta = 100, 0.2
	for _, collection := range []eprocess.CollectionSpec{eprocess.Kiefer{N: n, C: 3}, eprocess.Vovk{N: n, C: 3}} {
		model := mustModel(t, eprocess.Design{Model: eprocess.Gaussian{SD: 1, Counts: true}, Collection: collection})
		adjuster, rng := NewAdjuster(Design{Model: model, Horizon: n, Method: Matching, Level: 0.9}), seeded(9)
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
		"no-horizon": {}, "horizon": {Horizon: 1000}, "far-horizon": {Horizon: 1e9},
		"matching": {Horizon: 1000, Method: Matching},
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
