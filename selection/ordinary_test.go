package selection

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/testenv"
)

func skewed(rng *rand.Rand, mean float64) eprocess.Observation {
	return value(mean * math.Exp(rng.NormFloat64()-0.5))
}

// A large effect stops after so few values that their standard error is far from the real one.
func TestCoverageWithAnEstimatedSpread(t *testing.T) {
	count := testenv.Runs(150, 2000)
	for _, s := range []scenario{
		{"t", eprocess.Design{Model: eprocess.T{}}, 3, alone(3, shifted)},
		{"mean", twoArms(eprocess.Mean{}, false), 9, inArms(1, 10, skewed)},
		{"bounded", eprocess.Design{Model: eprocess.Bounded{Max: 20}, Null: 0.25}, 1.25, alone(1.25, waiting)},
		{"p95", eprocess.Design{Model: eprocess.Quantile{Q: 0.95}, Null: 3}, 2 * math.Log(20), alone(2, waiting)},
		{"p99", eprocess.Design{Model: eprocess.Quantile{Q: 0.99}, Null: 4.6, Alternative: eprocess.Above}, 2 * math.Log(100), alone(2, waiting)},
	} {
		model := mustModel(t, s.design)
		runs := s.rejections(model, count, 10_000)
		for _, horizon := range []int64{0, runs[count*9/10].n} {
			_, adjusted := s.score(Design{Model: model, Horizon: horizon, Level: 0.9}, runs)
			t.Logf("%s, horizon %d: coverage %.3f", s.name, horizon, adjusted.coverage())
			if adjusted.coverage() < leastCoverage {
				t.Error("want a coverage of 0.9")
			}
		}
	}
}

// counted returns a process that has seen one row for each arm.
func counted(model *eprocess.Model, control, treatment, size float64) eprocess.Process {
	p := model.NewProcess()
	p.Observe(eprocess.Observation{Arm: eprocess.Control, Value: control, Count: size})
	p.Observe(eprocess.Observation{Arm: eprocess.Treatment, Value: treatment, Count: size})
	return p
}

// Fewer events in the control are more evidence of an effect, however few they get.
func TestFamilyKeepsALargeRatio(t *testing.T) {
	model, rng := mustModel(t, twoArms(eprocess.Bernoulli{Counts: true}, true)), seeded(10)
	adjuster := NewAdjuster(Design{Model: model, Level: 0.95})
	var members []Estimate
	for range 500 {
		if e, ok := adjuster.Member(counted(model, thousand(rng, 0.03).Value, thousand(rng, 0.03).Value, 1000)); ok {
			members = append(members, e)
		}
	}
	prior, _ := adjuster.FitPrior(members, nil)
	for _, control := range []float64{2, 1, 0} {
		if a := adjuster.InFamily(counted(model, control, 40, 1000), prior); a.Estimate < 10 || a.Lo < 3 {
			t.Errorf("40 events against %v: %v", control, a)
		}
	}
}

func TestRatioOfRatesIgnoresTheUnitOfExposure(t *testing.T) {
	model := mustModel(t, twoArms(eprocess.Poisson{Counts: true}, true))
	adjuster := NewAdjuster(Design{Model: model, Level: 0.95})
	want := adjuster.Stopped(counted(model, 14, 0, 1), 2, 0.05)
	for _, exposure := range []float64{0.01, 5000} {
		got := adjuster.Stopped(counted(model, 14, 0, exposure), 2, 0.05)
		near(t, "estimate", got.Estimate, want.Estimate, 1e-6)
		near(t, "upper end", got.Hi, want.Hi, 1e-6)
	}
}

// A ratio's standard error grows with the ratio, which must not pass for a loss of information.
func TestShareOfEarlierStudiesOfARatio(t *testing.T) {
	model := mustModel(t, twoArms(eprocess.Poisson{Counts: true}, true))
	adjuster := NewAdjuster(Design{Model: model, Earlier: counted(model, 20, 20, 1000).Summary()})
	for _, events := range [][2]float64{{30, 60}, {60, 30}} {
		near(t, "the share", adjuster.inherited(counted(model, events[0], events[1], 2000)), 0.5, 1e-9)
	}
}

func TestAMedianOfPositiveValuesStaysPositive(t *testing.T) {
	s := scenario{"median", eprocess.Design{Model: eprocess.Quantile{Q: 0.5}, Null: 0.25}, 1.25 * math.Ln2, alone(1.25, waiting)}
	model, negative := mustModel(t, s.design), 0
	for _, r := range s.rejections(model, 60, 1000) {
		// Fewer values than this cannot rule out that the median is below them all.
		if r.n >= 30 && NewAdjuster(Design{Model: model, Horizon: 100, Level: 0.95}).Stopped(r.Process, r.n, 0.05).Lo < 0 {
			negative++
		}
	}
	if negative > 0 {
		t.Errorf("%d intervals start below 0", negative)
	}
}

// Data go on arriving after a rejection, and the adjustment must follow them.
func TestLaterDataAreTakenIn(t *testing.T) {
	const horizon = 400
	count := testenv.Runs(1500, 4000)
	for _, s := range []scenario{biasScenarios[0], {"ratio", twoArms(eprocess.Bernoulli{}, true), 2, inArms(0.12, 0.24, coin)}} {
		model, rng, scale := mustModel(t, s.design), seeded(11), scaleOf(s.design)
		adjuster := NewAdjuster(Design{Model: model, Horizon: horizon, Level: 0.9})
		runs := s.rejections(model, count, horizon)
		if r := runs[0]; adjuster.Later(r.Process, r.n, 0.05, r.Process) != adjuster.Stopped(r.Process, r.n, 0.05) {
			t.Fatal("the adjustment changed with no new data")
		}
		for _, n := range []int64{horizon, 3 * horizon} {
			var plain, adjusted tally
			for _, r := range runs {
				now := s.continued(t, model, r, rng, n-r.n)
				a := adjuster.Later(r.Process, r.n, 0.05, now)
				plain.add(scale(now.Summary().Estimate)-scale(s.theta), false)
				adjusted.add(scale(a.Estimate)-scale(s.theta), a.Lo <= s.theta && s.theta <= a.Hi)
			}
			logCompared(t, fmt.Sprintf("%s, power %.2f, after %d", s.name, plain.n/float64(count), n), plain, adjusted)
			if adjusted.coverage() < leastCoverage || adjusted.rmse() > 1.1*plain.rmse() || math.Abs(adjusted.bias()) > plain.bias() {
				t.Error("want less bias than plain, at most a tenth more error, and a coverage of 0.9")
			}
		}
	}
}

// A family's prior knows nothing of an effect that only one member has.
func TestFamilyCoversItsOddMember(t *testing.T) {
	const members, rows, usual, odd = 60, 500, 0.15, 0.3
	model, rng := mustModel(t, biasScenarios[0].design), seeded(17)
	adjuster := NewAdjuster(Design{Model: model, Level: 0.9})
	var plain, adjusted, oddPlain, oddAdjusted tally
	for range testenv.Runs(150, 1000) {
		var estimates []Estimate
		var family []eprocess.Process
		for i := range members {
			p, draw := model.NewProcess(), normalData(usual+(odd-usual)*indicator(i == 0), 1)
			for range rows {
				p.Observe(draw(rng))
			}
			e, _ := adjuster.Member(p)
			family, estimates = append(family, p), append(estimates, e)
		}
		prior, _ := adjuster.FitPrior(estimates, nil)
		for i, p := range family {
			if !p.Reaches(0, eprocess.Both, math.Log(20*members)) {
				continue
			}
			a, theta := adjuster.InFamily(p, prior), usual+(odd-usual)*indicator(i == 0)
			plain.add(estimates[i].Value-theta, false)
			adjusted.add(a.Estimate-theta, a.Lo <= theta && theta <= a.Hi)
			if i == 0 {
				oddPlain.add(estimates[i].Value-theta, false)
				oddAdjusted.add(a.Estimate-theta, a.Lo <= theta && theta <= a.Hi)
			}
		}
	}
	logCompared(t, "the odd member", oddPlain, oddAdjusted)
	if !compared(t, "all that are rejected", plain, adjusted) || oddAdjusted.coverage() < leastCoverage {
		t.Error(missed)
	}
}
