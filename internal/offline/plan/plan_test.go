package plan_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/offline/plan"
)

const arms = "arms: {control: a, treatment: b}, "

func monitor(t testing.TB, keys string) *config.Monitor {
	t.Helper()
	m, err := config.ParseMonitor([]byte("{name: m, " + keys + "}"))
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func planFor(t testing.TB, keys string, o plan.Options) *plan.Plan {
	t.Helper()
	p, err := plan.Make(context.Background(), monitor(t, keys), o)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// A design's fixed is the textbook size for a power of 0.8 at alpha 0.05, where (1.96 + 0.8416)² = 7.849.
var designs = []struct {
	name, keys string
	options    plan.Options
	fixed      float64
}{
	{"gaussian", "model: {type: gaussian, sd: 2}", plan.Options{Effect: new(-0.4)}, 7.849 * 25},
	{"one-sided", "model: {type: gaussian, sd: 1}, test: {alternative: less, effect: 0.2}", plan.Options{}, 6.183 * 25},
	{"t at 1:3", "arms: {control: a, treatment: b, allocation: 0.75}, model: {type: t}", plan.Options{Effect: new(5.0), SD: 10}, 7.849 * 4 / 0.1875},
	{"bernoulli", arms + "model: {type: bernoulli, success: [y], failure: [n]}", plan.Options{Effect: new(0.02), Baseline: new(0.1)}, 7.849 * 2 * (0.09 + 0.1056) / 0.0004},
	{"rare", arms + "model: {type: bernoulli}, test: {scale: ratio}", plan.Options{Effect: new(0.03), Baseline: new(0.02)}, 7.849 * 2 * (49 + 47.54) / 0.0008737},
	{"poisson", arms + "model: {type: poisson}, fields: {count: hours}", plan.Options{Effect: new(0.05), Baseline: new(1.0)}, 7.849 * 2 * 2.05 / 0.0025},
	{"exponential", arms + "model: {type: exponential}, test: {scale: ratio}", plan.Options{Effect: new(0.5), Baseline: new(3.0)}, 7.849 * 4 / 0.1644},
	{"bounded", "model: {type: bounded, min: 0, max: 10}, test: {null_value: 2}", plan.Options{Effect: new(0.2), SD: 1}, 7.849 * 25},
	{"mean", arms + "model: {type: mean}, fields: {covariate: before}", plan.Options{Effect: new(4.0), Baseline: new(10.0), SD: 10}, 7.849 * 400 / 16},
	{"median", "model: {type: quantile, q: 0.5}, test: {null_value: 100}", plan.Options{Effect: new(3.0), SD: 10}, 7.849 * math.Pi / 2 * 100 / 9},
	{"logrank", arms + "model: {type: logrank}, fields: {unit: patient}", plan.Options{Effect: new(-0.5), Baseline: new(0.75)}, 7.849 * 2 * (1/0.75 + 1/0.5) / 0.4805},
	{"multinomial", "model: {type: multinomial, shares: {a: 0.5, b: 0.3, c: 0.2}}", plan.Options{Shares: map[string]float64{"a": 0.4, "b": 0.4, "c": 0.2}}, 9.635 / (0.02 + 0.1/3)},
	{"simple", "model: {type: simple, family: gaussian, sd: 1, h0: 5, h1: 4.8}", plan.Options{}, 6.183 * 25},
	{"family", "by: [k], family: {size: 10}, model: {type: gaussian, sd: 1}", plan.Options{Effect: new(0.2)}, 13.31 * 25},
	{"equivalence", "model: {type: gaussian, sd: 1}, test: {margin: 0.2}", plan.Options{Effect: new(0.0)}, 8.564 * 25},
}

func TestEveryModelCanBePlanned(t *testing.T) {
	for _, d := range designs {
		t.Run(d.name, func(t *testing.T) {
			d.options.Runs = testenv.Runs(100, 0)
			p := planFor(t, d.keys, d.options)
			t.Logf("%+v", p)
			if math.Abs(float64(p.FixedN)/d.fixed-1) > 0.01 {
				t.Errorf("the fixed-sample size is %d, want %.0f", p.FixedN, d.fixed)
			}
			// Looking at any time costs something, and not a great deal.
			if ratio := float64(p.HorizonForPower) / d.fixed; ratio < 1.05 || ratio > 3.5 || p.Power < 0.85 {
				t.Errorf("the horizon is %.2f times the fixed-sample size, and the power %v", ratio, p.Power)
			}
		})
	}
}

// The slow twin: the library alone, one observation at a time.
func TestAPlanAgreesWithTheLibrary(t *testing.T) {
	const keys, horizon = arms + "model: {type: bernoulli}, test: {effect: 0.03, horizon: 5000}", 5000
	runs := testenv.Runs(500, 10_000)
	p := planFor(t, keys, plan.Options{Baseline: new(0.1), Runs: runs})
	design, err := monitor(t, keys).Compile()
	if err != nil {
		t.Fatal(err)
	}
	r, rule := rand.New(rand.NewPCG(1, 2)), design.Test.Rule()
	var power, mean float64
	for range runs {
		process, n := design.NewProcess(), 0
		for ; n < horizon && !rule.Crossed(process); n++ {
			arm := r.IntN(2)
			process.Observe(eprocess.Observation{Arm: eprocess.Arm(arm), Value: math.Floor(r.Float64() + 0.1 + 0.03*float64(arm))})
		}
		if mean += float64(n) / float64(runs); rule.Crossed(process) {
			power += 1 / float64(runs)
		}
	}
	t.Logf("power %.3f against %.3f, mean n %.0f against %.0f", p.Power, power, p.Stopping.Mean, mean)
	if math.Abs(p.Power-power) > 5*p.PowerError+0.01 || math.Abs(p.Stopping.Mean-mean) > 5*p.Stopping.MeanError+0.02*mean {
		t.Error("they differ")
	}
}

func TestTheHorizonFoundGivesThePowerWanted(t *testing.T) {
	m, o := monitor(t, "model: {type: gaussian, sd: 1}"), plan.Options{Effect: new(0.4), Power: 0.9, Runs: 2000}
	first, err := plan.Make(context.Background(), m, o)
	if err != nil {
		t.Fatal(err)
	}
	m.Test.Horizon, o.Seed = first.HorizonForPower, 1
	second, err := plan.Make(context.Background(), m, o)
	if err != nil || math.Abs(second.Power-0.9) > 0.03 || second.Stopping.Q90 > m.Test.Horizon || second.Verdicts[decision.Inconclusive] < 0.07 {
		t.Errorf("with a horizon of %d: %+v, %v", m.Test.Horizon, second, err)
	}
}

func TestAFixedSizeCollectionHasTheClassicalPower(t *testing.T) {
	p := planFor(t, "model: {type: gaussian, sd: 1}, collection: {type: kiefer, n: 197}", plan.Options{Effect: new(0.2)})
	if math.Abs(p.Power-0.8) > 0.025 || p.Stopping.Q10 != 197 {
		t.Errorf("%+v", p)
	}
}

func TestWithNoEffectThePowerIsAtMostAlpha(t *testing.T) {
	p := planFor(t, "model: {type: gaussian, sd: 1}, test: {horizon: 300}", plan.Options{Effect: new(0.0), Runs: 1000})
	if p.Power > 0.05 || p.Power == 0 || p.FixedN != 0 {
		t.Errorf("%+v", p)
	}
}

func TestAPlanIsTheSameOnAnyMachine(t *testing.T) {
	o := plan.Options{Effect: new(0.5), Runs: 200}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	one := planFor(t, "model: {type: gaussian, sd: 1}", o)
	runtime.GOMAXPROCS(3)
	if three := planFor(t, "model: {type: gaussian, sd: 1}", o); !reflect.DeepEqual(one, three) {
		t.Errorf("%+v on one core, %+v on three", one, three)
	}
}

func TestWhatCannotBePlannedSaysWhy(t *testing.T) {
	const gaussian, bernoulli = "model: {type: gaussian, sd: 1}", arms + "model: {type: bernoulli}"
	for _, c := range []struct {
		want, keys string
		options    plan.Options
	}{
		{"pass --effect", gaussian, plan.Options{}},
		{"set test.horizon", gaussian, plan.Options{Effect: new(0.0)}},
		{"on the side that it tests", gaussian + ", test: {alternative: greater}", plan.Options{Effect: new(-1.0)}},
		{"--effect NaN is impossible", gaussian, plan.Options{Effect: new(math.NaN())}},
		{"between 0 and 1", gaussian, plan.Options{Effect: new(1.0), Power: 80}},
		{"leave out --sd", gaussian, plan.Options{Effect: new(1.0), SD: 2}},
		{"leave out --baseline", gaussian, plan.Options{Effect: new(1.0), Baseline: new(2.0)}},
		{"needs --sd", "model: {type: t}", plan.Options{Effect: new(1.0)}},
		{"too many to simulate", "model: {type: t}", plan.Options{Effect: new(1e-5), SD: 1}},
		{"needs --baseline", bernoulli, plan.Options{Effect: new(0.1)}},
		{"0.01 is one point", bernoulli, plan.Options{Effect: new(2.0), Baseline: new(0.1)}},
		{"for a ratio of 0.8", bernoulli + ", test: {scale: ratio}", plan.Options{Effect: new(-1.0), Baseline: new(0.1)}},
		{"a share for each of a, b", "model: {type: multinomial, shares: {a: 0.5, b: 0.5}}", plan.Options{Shares: map[string]float64{"a": 1}}},
		{"--median is for", gaussian, plan.Options{Effect: new(1.0), Timing: plan.Timing{Median: 3}}},
		{"is a share", gaussian, plan.Options{Effect: new(1.0), Timing: plan.Timing{Dropout: 10}}},
		{"above 0", gaussian, plan.Options{Effect: new(1.0), Timing: plan.Timing{Accrual: math.NaN()}}},
		{"a detector", "model: {type: rank}, detect: {}", plan.Options{}},
	} {
		if _, err := plan.Make(context.Background(), monitor(t, c.keys), c.options); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("want %q, got %v", c.want, err)
		}
	}
}

func TestAPlanCanBeInterrupted(t *testing.T) {
	ctx, cancel := context.WithCancel(context.Background())
	o := plan.Options{Effect: new(0.5), Runs: plan.MaxRuns, Progress: func(int, int) { cancel() }}
	if _, err := plan.Make(ctx, monitor(t, "model: {type: gaussian, sd: 1}"), o); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// BenchmarkPlan is one whole plan with the default number of runs.
func BenchmarkPlan(b *testing.B) {
	for _, d := range designs {
		b.Run(d.name, func(b *testing.B) {
			for b.Loop() {
				b.ReportMetric(float64(planFor(b, d.keys, d.options).Runs), "runs")
			}
		})
	}
}
