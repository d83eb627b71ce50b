package eprocess_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	. "github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/testenv"
)

// TestTrapsDoNotRaiseFalseRejections has a long form. No effect is real, and no guard is allowed to help.
func TestTrapsDoNotRaiseFalseRejections(t *testing.T) {
	runs, rows := testenv.Runs(100, 10_000), testenv.Runs(500, 1000)
	// The level rises and falls tenfold, and jumps twice on the way.
	level := func(i int) float64 {
		return 0.06 + 0.4*math.Pow(math.Sin(5*float64(i)/float64(rows)), 2) + 0.2*flag(3*i/rows == 1)
	}
	models := []struct {
		design Design
		at     func(level float64) outcome
	}{
		{difference(Design{Model: Bernoulli{}}), func(p float64) outcome { return coin(p, p) }},
		{difference(Design{Model: Gaussian{SD: 1}}), func(x float64) outcome { return normal(10*x, 10*x, 1) }},
		{difference(Design{Model: T{}}), func(x float64) outcome { return normal(10*x, 10*x, 1) }},
		{ratio(Design{Model: Poisson{}}), func(x float64) outcome { return events(5*x, 5*x) }},
		{ratio(Design{Model: Exponential{}}), func(x float64) outcome { return waits(x, x) }},
		{difference(Design{Model: Bounded{Max: 1}}), func(x float64) outcome { return scaled(cubed(1), x) }},
		{difference(Design{Model: Mean{}}), func(x float64) outcome { return scaled(lognormal(1), x) }},
		{difference(Design{Model: Quantile{Q: 0.5}}), func(x float64) outcome { return scaled(lognormal(1), x) }},
	}
	for _, m := range models {
		drifting := func(r *rand.Rand, arm Arm, i int) float64 { return m.at(level(i))(r, arm, i) }
		for _, trap := range []struct {
			name   string
			share  float64
			source source
		}{
			{"drift", 0.5, randomised(0.5, drifting)},
			{"drift at 10:1", tenToOne, randomised(tenToOne, drifting)},
			{"drift with alternating arms", 0.5, ordered(func(_ *rand.Rand, i int) bool { return i%2 == 1 }, drifting)},
			{"sorted by arm", 0.5, ordered(func(_ *rand.Rand, i int) bool { return i >= rows/2 }, m.at(0.3))},
			{"sorted, the small arm first", tenToOne, ordered(func(_ *rand.Rand, i int) bool { return i < rows/11 }, m.at(0.3))},
			{"runs of 25", 0.5, ordered(func(_ *rand.Rand, i int) bool { return i/25%2 == 1 }, m.at(0.3))},
			{"a wrong allocation", 0.5, randomised(tenToOne, m.at(0.3))},
		} {
			t.Run(nameOf(m.design.Model)+", "+trap.name, func(t *testing.T) {
				c := lawCase{design: m.design, truth: m.design.Null, source: trap.source}
				c.design.Arms = testenv.With(c.design.Arms, "Allocation", trap.share)
				for _, c.design.Collection = range []CollectionSpec{Mixture{}, Planned{Horizon: int64(rows)}} {
					t.Run(nameOf(c.design.Collection), func(t *testing.T) {
						rates := c.watch(c.model(t).NewProcess, runs, rows, 0.05)
						t.Logf("below, both, above: %.4f; guard: %.4f", rates.rejected, rates.faulted)
						if rates.exceed(0.05, runs) || exceeds(rates.faulted, 0.01, runs) {
							t.Errorf("too many errors: %v", rates)
						}
					})
				}
			})
		}
	}
}

func scaled(draw outcome, by float64) outcome {
	return func(r *rand.Rand, arm Arm, i int) float64 { return by * draw(r, arm, i) }
}

func TestGuardsFire(t *testing.T) {
	bursts := func(r *rand.Rand, arm Arm, i int) float64 { return 4 * events(0.5, 0.5)(r, arm, i) }
	for _, c := range []struct {
		lawCase
		within int
		names  string
	}{
		{lawCase{design: Design{Model: Gaussian{SD: 1}}, source: one(normal(0, 0, 2))}, 100, "model.sd"},
		{lawCase{design: difference(Design{Model: Gaussian{SD: 1}}), source: randomised(0.5, normal(0, 9, 1.3))}, 800, "model.sd"},
		{lawCase{design: Design{Model: Poisson{}, Null: 2}, source: one(bursts)}, 100, "bursts"},
		{lawCase{design: difference(Design{Model: Poisson{}}), source: randomised(0.5, bursts)}, 100, "bursts"},
		{lawCase{design: difference(Design{Model: Gaussian{SD: 1}, Arms: Difference{Allocation: 0.05}}), source: randomised(0.05, func(r *rand.Rand, arm Arm, _ int) float64 {
			return float64(1+arm) * r.NormFloat64()
		})}, 4000, "model.sd"},
		{lawCase{design: difference(Design{Model: Gaussian{SD: 1, Counts: true}}), source: summed(2, 100, normal(0, 0, 3))}, 200, "model.sd"},
		{lawCase{design: difference(Design{Model: Poisson{Counts: true}}), source: summed(2, 100, bursts)}, 200, "bursts"},
		{lawCase{design: ratio(Design{Model: Gaussian{SD: 1}}), source: randomised(0.5, normal(-10, -12, 1))}, 20, "negative"},
		{lawCase{design: Design{Model: T{}}, source: one(lognormal(1))}, 600, "skewed"},
		{lawCase{design: Design{Model: T{}}, source: one(scaled(lognormal(1), -1))}, 600, "skewed"},
		{lawCase{design: ratio(Design{Model: Logrank{Durations: true}, Margin: 1/0.8 - 1}), source: edited(
			randomised(0.5, func(_ *rand.Rand, _ Arm, i int) float64 { return float64(i / 2) }),
			func(_ *rand.Rand, o *Observation) { o.Value, o.Duration = 1, o.Value })}, 30, "sorted"},
	} {
		m := c.model(t)
		for run := range 10 {
			if fault := c.fed(m, run, c.within).Fault(); !strings.Contains(fault, c.names) {
				t.Errorf("%T, run %d: the fault is %q", c.design.Model, run, fault)
			}
		}
	}
}

func feed(t *testing.T, d Design, rows ...Observation) Process {
	t.Helper()
	m := lawCase{design: d}.model(t)
	p := m.NewProcess()
	for _, o := range rows {
		if err := m.Check(o); err != nil {
			t.Fatal(err)
		}
		p.Observe(o)
	}
	return p
}

func TestOneObservationAnArmIsUndecided(t *testing.T) {
	for _, d := range []Design{
		{Model: Gaussian{SD: 1}}, {Model: T{}}, {Model: Mean{}}, {Model: Mean{Covariate: true}}, {Model: Exponential{}},
		{Model: Bounded{Max: 5}}, {Model: Quantile{Q: 0.5}},
	} {
		p := feed(t, difference(d), Observation{Value: 3.5}, Observation{Arm: Treatment, Value: 4})
		s := p.Summary()
		if lo, hi := Interval(p, Both, 0.05); s.N != 2 || s.Estimate != 0.5 || s.Arms[Treatment] != (ArmSummary{N: 1, Mean: 4}) || lo > -3 || hi < 4 {
			t.Errorf("%T: %+v, [%v, %v]", d.Model, s, lo, hi)
		}
	}
}

func TestSparseErrorsAgainstACleanBaselineFailInTheEnd(t *testing.T) {
	for _, d := range []Design{{Model: Poisson{}}, {Model: Mean{}}, {Model: Bounded{Max: 5}}} {
		p := feed(t, difference(d))
		for i := range 200 {
			p.Observe(Observation{})
			p.Observe(Observation{Arm: Treatment, Value: []float64{0, 0, 3, 1, 0, 2, 0, 0}[i%8]})
			if p.Reaches(0, Below, 1) || i == 7 && p.Reaches(0, Both, 3) {
				t.Errorf("%T decides at row %d", d.Model, i)
			}
		}
		if !p.Reaches(0, Both, 3) {
			t.Errorf("%T never decides", d.Model)
		}
	}
}

func TestBoundsStayInRange(t *testing.T) {
	for _, d := range []Design{{Model: Bernoulli{}, Null: 0.5}, {Model: Bounded{Max: 1}}} {
		p := feed(t, d, Observation{Value: 1}, Observation{}, Observation{Value: 1})
		if lo, hi := Interval(p, Both, 0.05); !(0 < lo && lo < 0.2 && 0.9 < hi && hi < 1) {
			t.Errorf("%T: [%v, %v]", d.Model, lo, hi)
		}
	}
}

func TestDriftLeavesAnInterval(t *testing.T) {
	for _, d := range []Design{{Model: Bounded{Max: 1}}, {Model: Bounded{Max: 1}, Null: 0.3, Effect: 0.1}, {Model: T{}}, {Model: Gaussian{SD: 1}}} {
		p := feed(t, d)
		for i := range 600 {
			p.Observe(Observation{Value: 0.1 + 0.8*flag(i >= 200)})
			if lo, hi := Interval(p, Both, 0.05); !(hi-lo > 1e-3) || i == 599 && !(lo < 0.63 && 0.64 < hi) {
				t.Fatalf("%+v, row %d: [%v, %v]", d, i, lo, hi)
			}
		}
	}
}

func TestATinyAlphaOnlyWidensTheInterval(t *testing.T) {
	c := lawCase{design: Design{Model: T{}}, source: one(normal(0, 0, 1))}
	p := c.fed(c.model(t), 0, 100)
	_, usual := Interval(p, Both, 0.05)
	if _, hi := Interval(p, Both, 0.000002); !(usual < hi && hi < 1) {
		t.Errorf("the upper end goes from %v to %v", usual, hi)
	}
}

func TestARatioWithNoControlEventsHasALowerBound(t *testing.T) {
	for _, d := range []Design{{Model: Bernoulli{}}, {Model: Poisson{}}, {Model: Logrank{Durations: true}}} {
		p := feed(t, ratio(d))
		for i := range 60 {
			p.Observe(Observation{Arm: Arm(i % 2), Value: float64(i % 2), Duration: float64(100 - i*(i%2))})
		}
		if lo, hi := Interval(p, Both, 0.05); !(lo > 1 && lo < 50 && math.IsInf(hi, 1)) {
			t.Errorf("%T: [%v, %v]", d.Model, lo, hi)
		}
	}
}

// TestGuardsLetHarmlessDataPass has a long form.
func TestGuardsLetHarmlessDataPass(t *testing.T) {
	rounded := func(mean, sd float64) source {
		return edited(one(normal(mean, 0, sd)), func(_ *rand.Rand, o *Observation) { o.Value = math.Round(o.Value) })
	}
	// A row is a day's total, and both arms rise by 30% at weekends.
	daily := func(draw func(mean float64) outcome) source {
		return edited(ordered(func(_ *rand.Rand, i int) bool { return i%2 == 1 }, func(r *rand.Rand, arm Arm, i int) float64 {
			return draw(1000+300*flag(i/2%7 >= 5))(r, arm, i)
		}), func(_ *rand.Rand, o *Observation) { o.Count = 1e4 })
	}
	runs := testenv.Runs(100, 2000)
	for _, c := range []lawCase{
		{"whole numbers", Design{Model: T{}}, 0, rounded(0, 0.7)},
		{"whole numbers off centre", Design{Model: T{}}, 0.2, rounded(0.2, 0.7)},
		{"wider whole numbers", Design{Model: T{}}, 0.2, rounded(0.2, 1)},
		{"daily events", difference(Design{Model: Poisson{Counts: true}}), 0, daily(func(x float64) outcome { return events(x, x) })},
		{"daily sums", difference(Design{Model: Gaussian{SD: 0.1, Counts: true}}), 0, daily(func(x float64) outcome { return normal(x, x, 10) })},
	} {
		rates := c.watch(c.model(t).NewProcess, runs, 500, 0.05)
		if t.Logf("%s: %v", c.name, rates); rates.exceed(0.05, runs) || exceeds(rates.faulted, 0.01, runs) {
			t.Errorf("%s: too many errors", c.name)
		}
	}
}

func TestUnevenExposuresAreNotWasted(t *testing.T) {
	c := lawCase{design: ratio(Design{Model: Poisson{Counts: true}}), source: edited(randomised(0.5, lognormal(1)), func(r *rand.Rand, o *Observation) {
		o.Count, o.Value = o.Value, events(0.07*o.Value, 0.09*o.Value)(r, o.Arm, 0)
	})}
	p := c.fed(c.model(t), 0, 10_000)
	if lo, hi := Interval(p, Both, 0.05); hi-lo > 9*p.Summary().StdErr {
		t.Errorf("the interval is [%v, %v] for a standard error of %v", lo, hi, p.Summary().StdErr)
	}
}
