package eprocess_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/monitord/monitord/decision"
	. "github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/testenv"
)

// verdicts counts each run's first verdict, as a share of the runs, and gives the mean number of rows to it.
func (c lawCase) verdicts(t *testing.T, test decision.Test, runs, rows int) (shares map[decision.Verdict]float64, meanRows float64) {
	m, rule, shares := c.model(t), test.Rule(c.design), map[decision.Verdict]float64{}
	for run := range runs {
		p, next, verdict := m.NewProcess(), c.stream(run), decision.Undecided
		for row := 0; row < rows && verdict == decision.Undecided; row++ {
			p.Observe(next())
			verdict, meanRows = rule.Judge(p), meanRows+1/float64(runs)
		}
		shares[verdict] += 1 / float64(runs)
	}
	return shares, meanRows
}

var atFivePercent = decision.Test{Alpha: 0.05}

// unitLognormal has a mean of 1.
func unitLognormal(sigma float64) outcome {
	return func(r *rand.Rand, _ Arm, _ int) float64 { return math.Exp(sigma*r.NormFloat64() - sigma*sigma/2) }
}

// TestMisfitsKeepThePromise has a long form. The data break each model, and the null is true.
func TestMisfitsKeepThePromise(t *testing.T) {
	runs, rows := testenv.Runs(1000, 10_000), testenv.Runs(300, 2000)
	gaussian, student := Design{Model: Gaussian{SD: 1}}, Design{Model: T{}, Null: 1}
	poisson, exponential := Design{Model: Poisson{}, Null: 2}, Design{Model: Exponential{}, Null: 1}
	gamma := func(r *rand.Rand, _ Arm, _ int) float64 { return distuv.Gamma{Alpha: 0.4, Beta: 0.4, Src: r}.Rand() }
	for _, c := range []lawCase{
		{name: "t on exponential data", design: student, source: one(waits(1, 1))},
		{name: "t on lognormal data", design: student, source: one(unitLognormal(1.5))},
		{name: "t on rare purchases", design: Design{Model: T{}, Null: 0.05}, source: one(purchases(0.05, 0))},
		{name: "gaussian at 1.5 times its sd", design: gaussian, source: one(normal(0, 0, 1.5))},
		{name: "gaussian at 3 times its sd", design: gaussian, source: one(normal(0, 0, 3))},
		{name: "gaussian arms at 3 times their sd", design: difference(gaussian), source: randomised(0.5, normal(0, 0, 3))},
		{name: "poisson in bursts of 4", design: poisson, source: one(scaled(events(0.5, 0.5), 4))},
		{name: "poisson arms in bursts of 4", design: difference(Design{Model: Poisson{}}), source: randomised(0.5, scaled(events(0.5, 0.5), 4))},
		{name: "poisson on a geometric law", design: poisson, source: one(func(r *rand.Rand, arm Arm, i int) float64 {
			return events(2*r.ExpFloat64(), 0)(r, arm, i)
		})},
		{name: "exponential on lognormal data", design: exponential, source: one(unitLognormal(1.5))},
		{name: "exponential on gamma data", design: exponential, source: one(gamma)},
		{name: "exponential arms on lognormal data", design: ratio(exponential), source: randomised(0.5, unitLognormal(1.5))},
	} {
		shares, _ := c.verdicts(t, atFivePercent, runs, rows)
		if t.Logf("%s: %.3f", c.name, shares[decision.Reject]); exceeds(shares[decision.Reject], 0.05, runs) {
			t.Errorf("%s: too many wrong rejections", c.name)
		}
	}
}

// TestAllowancesCostLittle has a long form. The data fit each model. A collection without allowances needs the
// rows given, within 1%.
func TestAllowancesCostLittle(t *testing.T) {
	for _, c := range []struct {
		lawCase
		without, most float64
	}{
		{lawCase{name: "gaussian at 0.2", design: Design{Model: Gaussian{SD: 1}}, source: one(normal(0.2, 0, 1))}, 223, 1.1},
		{lawCase{name: "gaussian at 0.8", design: Design{Model: Gaussian{SD: 1}}, source: one(normal(0.8, 0, 1))}, 17.8, 1.1},
		{lawCase{name: "t at 0.2", design: Design{Model: T{}}, source: one(normal(0.2, 0, 1))}, 226, 1.1},
		{lawCase{name: "t at 0.8", design: Design{Model: T{}}, source: one(normal(0.8, 0, 1))}, 22, 1.1},
		{lawCase{name: "poisson at 1.2", design: Design{Model: Poisson{}, Null: 1}, source: one(events(1.2, 0))}, 244, 1.1},
		{lawCase{name: "exponential at 1.2", design: Design{Model: Exponential{}, Null: 1}, source: one(waits(1.2, 0))}, 257, 1.1},
		// A run of low values is also how a long tail begins, and only more rows tell the two apart.
		{lawCase{name: "poisson at 0.5", design: Design{Model: Poisson{}, Null: 1}, source: one(events(0.5, 0))}, 32.7, 1.2},
		{lawCase{name: "exponential at 0.8", design: Design{Model: Exponential{}, Null: 1}, source: one(waits(0.8, 0))}, 193, 1.25},
	} {
		runs := testenv.Runs(1000, 10_000)
		_, rows := c.verdicts(t, atFivePercent, runs, 100_000)
		stdErr := 0.75 * rows / math.Sqrt(float64(runs))
		if t.Logf("%s: %.1f rows, %.2f times as many", c.name, rows, rows/c.without); rows-2*stdErr > c.most*c.without {
			t.Errorf("%s costs too much", c.name)
		}
	}
}

// canary gives periods of so many requests, a fifth of them the treatment's. Error rates are 1%, and swing by a
// lognormal factor. The treatment's is lifted from a period on.
func canary(requests, swing, lift float64, from int) source {
	return generated(func(r *rand.Rand, i int) Observation {
		o := Observation{Arm: Arm(i % 2), Count: requests * [2]float64{0.8, 0.2}[i%2]}
		rate := 0.01 * unitLognormal(swing)(r, o.Arm, i)
		if o.Arm == Treatment && i/2 >= from {
			rate *= lift
		}
		o.Value = distuv.Binomial{N: o.Count, P: min(rate, 0.99), Src: r}.Rand()
		return o
	})
}

func gateOf(model ModelSpec) Design {
	return Design{Model: model, Arms: Difference{Allocation: 0.2}, Alternative: Above, Margin: 0.01, Swings: true}
}

// TestSwingsAreAllowedFor has a long form.
func TestSwingsAreAllowedFor(t *testing.T) {
	runs := testenv.Runs(300, 4000)
	for _, model := range []ModelSpec{Bernoulli{Counts: true}, Poisson{Counts: true}} {
		for _, c := range []struct{ requests, swing float64 }{{1e4, 0}, {1e3, 0.5}, {1e4, 0.5}, {1e6, 0.5}, {1e6, 0.1}, {1e4, 0.7}} {
			shares, rows := lawCase{design: gateOf(model), source: canary(c.requests, c.swing, 1, 0)}.verdicts(t, atFivePercent, runs, 80)
			harmful, _ := lawCase{design: gateOf(model), source: canary(c.requests, c.swing, 2, 0)}.verdicts(t, atFivePercent, runs, 80)
			mostPassed := 0.05
			if c.swing > 0.6 {
				mostPassed = 0.08 // wider swings than a gate expects: no promise, but the rate that the manual reports
			}
			t.Logf("%T, %+v: %.3f fail and %.3f pass, in %.1f periods; %.3f pass at the margin",
				model, c, shares[decision.Reject], shares[decision.Futile], rows/2, harmful[decision.Futile])
			if exceeds(shares[decision.Reject], 0.05, runs) || exceeds(1-shares[decision.Futile], 0.1, runs) || exceeds(harmful[decision.Futile], mostPassed, runs) {
				t.Error("too many errors")
			}
		}
	}
}

// TestSwingsAreLearntWithoutAGate has a long form. A monitor that can't expect swings takes its first periods at their
// word. The limits are no promise: they hold the rates that the manual reports.
func TestSwingsAreLearntWithoutAGate(t *testing.T) {
	runs := testenv.Runs(200, 2000)
	design := Design{Model: Bernoulli{Counts: true}, Arms: Difference{Allocation: 0.2}}
	for _, c := range []struct{ requests, swing, most float64 }{{1e4, 0, 0.05}, {1e3, 0.5, 0.1}, {1e4, 0.15, 0.1}, {1e4, 0.5, 0.42}} {
		shares, _ := lawCase{design: design, source: canary(c.requests, c.swing, 1, 0)}.verdicts(t, atFivePercent, runs, 200)
		if t.Logf("%+v: %.3f", c, shares[decision.Reject]); exceeds(shares[decision.Reject], c.most, runs) {
			t.Error("too many errors")
		}
	}
}

// TestAGateOnMeansAllowsForSwings has a long form. Mean latencies of 100 swing by 8 from period to period.
func TestAGateOnMeansAllowsForSwings(t *testing.T) {
	runs := testenv.Runs(300, 4000)
	gate := difference(Design{Model: Mean{Counts: true, Variance: true}, Alternative: Above, Margin: 15, Swings: true})
	latency := func(slower float64) lawCase {
		return lawCase{design: gate, source: generated(func(r *rand.Rand, i int) Observation {
			return Observation{Arm: Arm(i % 2), Count: 2000, Value: 2000 * normal(100, 100+slower, 8)(r, Arm(i%2), i), Variance: 900}
		})}
	}
	healthy, _ := latency(0).verdicts(t, atFivePercent, runs, 80)
	atMargin, _ := latency(15).verdicts(t, atFivePercent, runs, 80)
	gross, _ := latency(100).verdicts(t, atFivePercent, runs, 4)
	t.Logf("healthy: %.3f fail, %.3f pass; at the margin, %.3f pass; twice as slow, %.3f fail",
		healthy[decision.Reject], healthy[decision.Futile], atMargin[decision.Futile], gross[decision.Reject])
	if exceeds(healthy[decision.Reject], 0.05, runs) || healthy[decision.Futile] < 0.9 ||
		exceeds(atMargin[decision.Futile], 0.05, runs) || gross[decision.Reject] < 0.97 {
		t.Error("too many errors")
	}
}

func TestAGrossFailureIsCaughtInTwoPeriods(t *testing.T) {
	for _, c := range []struct {
		lift float64
		from int
	}{{10, 0}, {50, 0}, {35, 1}, {35, 3}} {
		design := gateOf(Bernoulli{Counts: true})
		design.Margin = 0
		shares, _ := lawCase{design: design, source: canary(1e4, 0, c.lift, c.from)}.verdicts(t, atFivePercent, 200, 2*c.from+4)
		if shares[decision.Reject] < 0.97 {
			t.Errorf("%+v: caught in %.2f of runs", c, shares[decision.Reject])
		}
	}
}

// TestRareTimeoutsDoNotPass has a long form. Timeouts of 5 s put the treatment's mean at least the margin higher.
func TestRareTimeoutsDoNotPass(t *testing.T) {
	timeouts := func(control, treatment float64) source {
		return ordered(func(_ *rand.Rand, i int) bool { return i%2 == 1 }, func(r *rand.Rand, arm Arm, i int) float64 {
			return max(normal(100, 100, 5)(r, arm, i), 5000*coin(control, treatment)(r, arm, i))
		})
	}
	runs := testenv.Runs(100, 2000)
	gate := difference(Design{Model: Mean{}, Alternative: Above, Margin: 10})
	capped, nonInferior := gate, difference(Design{Model: Mean{}, Alternative: Below, Null: 10})
	capped.Model = Mean{Cap: new(5000.0)}
	for _, c := range []lawCase{
		{name: "1%", design: gate, source: timeouts(0, 0.01)},
		{name: "1%, with a cap", design: capped, source: timeouts(0, 0.01)},
		{name: "1%, as non-inferiority", design: nonInferior, source: timeouts(0, 0.01)},
		{name: "1 in 400", design: gate, source: timeouts(0, 0.0025)},
		{name: "in both arms", design: gate, source: timeouts(0.005, 0.0075)},
	} {
		shares, _ := c.verdicts(t, atFivePercent, runs, 6000)
		passed := shares[decision.Futile] + shares[decision.Reject]*flag(c.design.Null > 0)
		if t.Logf("%s: %.3f pass", c.name, passed); exceeds(passed, 0.05, runs) {
			t.Errorf("%s: too many pass", c.name)
		}
	}
	capped.Model = Mean{Cap: new(200.0)}
	for _, c := range []struct {
		design      Design
		least, most float64
	}{{gate, 2990, 3000}, {nonInferior, 2990, 3000}, {capped, 0, 200}, {difference(Design{Model: T{}, Alternative: Above, Margin: 10}), 0, 200}} {
		if _, rows := (lawCase{design: c.design, source: timeouts(0, 0)}).verdicts(t, atFivePercent, 5, 6000); rows < c.least || rows > c.most {
			t.Errorf("a healthy release under %+v takes %.0f rows", c.design.Model, rows)
		}
	}
}
