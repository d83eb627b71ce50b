package decision_test

import (
	"math"
	"testing"

	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/testenv"
)

var unitGaussian = eprocess.Design{Model: eprocess.Gaussian{SD: 1}}

func TestVerdicts(t *testing.T) {
	for _, c := range []struct {
		design  eprocess.Design
		horizon int64
		n, mean float64
		want    decision.Verdict
	}{
		{eprocess.Design{}, 0, 10, 0.1, decision.Undecided},
		{eprocess.Design{}, 0, 1000, -0.3, decision.Reject},
		{eprocess.Design{Alternative: eprocess.Above}, 0, 1000, -0.3, decision.Undecided},
		{eprocess.Design{}, 10, 10, 0.1, decision.Inconclusive},
		{eprocess.Design{}, 1000, 1000, 0.3, decision.Reject},
		{eprocess.Design{Margin: 0.2}, 0, 1000, 0.01, decision.Equivalent},
		{eprocess.Design{Margin: 0.2}, 0, 100, 0.01, decision.Undecided},
		{eprocess.Design{Margin: 0.2, Alternative: eprocess.Above}, 0, 100, -0.3, decision.Futile},
		{eprocess.Design{Margin: 0.2, Alternative: eprocess.Below}, 0, 100, 0.3, decision.Futile},
		{eprocess.Design{Null: -0.2, Alternative: eprocess.Above}, 0, 1000, 0, decision.Reject}, // non-inferiority
	} {
		test := decision.Test{Alpha: 0.05, Horizon: c.horizon}
		if got := test.Rule(c.design).Judge(after(t, unitGaussian, c.n, c.n*c.mean)); got != c.want {
			t.Errorf("%+v at n = %v, mean %v: got %v, want %v", c.design, c.n, c.mean, got, c.want)
		}
	}
}

func TestAGuardComesBeforeTheEvidence(t *testing.T) {
	p, r := newModel(t, unitGaussian).NewProcess(), seeded(1)
	for range 200 {
		p.Observe(eprocess.Observation{Value: 5 + 10*r.NormFloat64()})
	}
	if got := (decision.Test{Alpha: 0.05}).Rule(unitGaussian).Judge(p); got != decision.Invalid {
		t.Errorf("ten times the declared spread gives %v", got)
	}
}

func TestAnEffectAtTheMarginIsSeldomRuledOut(t *testing.T) {
	m, r, runs := newModel(t, unitGaussian), seeded(2), testenv.Runs(500, 10_000)
	for _, side := range []eprocess.Side{eprocess.Both, eprocess.Above} {
		rule, wrong := decision.Test{Alpha: 0.05, Horizon: 2000}.Rule(eprocess.Design{Margin: 0.3, Alternative: side}), 0
		for range runs {
			p, verdict := m.NewProcess(), decision.Undecided
			// Rejection is left out, so that the margin is tested for as long as possible.
			for n := int64(1); verdict == decision.Undecided; n++ {
				p.Observe(eprocess.Observation{Value: 0.3 + r.NormFloat64()})
				verdict = rule.Otherwise(p, n, rule.LogThreshold())
			}
			if verdict != decision.Inconclusive {
				wrong++
			}
		}
		if rate := float64(wrong) / float64(runs); rate > 0.05 {
			t.Errorf("side %d: ruled out in %v of the runs", side, rate)
		}
	}
}

func TestARatiosMarginsMirrorEachOther(t *testing.T) {
	if lo, hi := (eprocess.Design{Arms: eprocess.Ratio{}, Null: 1, Margin: 0.25}).Margins(); math.Abs(lo-0.8) > 1e-12 || hi != 1.25 {
		t.Errorf("got %v to %v", lo, hi)
	}
}

func TestDirection(t *testing.T) {
	rule := decision.Test{Alpha: 0.05}.Rule(unitGaussian)
	if rule.Direction(after(t, unitGaussian, 100, 50)) != eprocess.Above || rule.Direction(after(t, unitGaussian, 100, -50)) != eprocess.Below {
		t.Error("the direction is not that of the mean")
	}
}

func TestVerdictsSurviveText(t *testing.T) {
	for v := decision.Undecided; v <= decision.Resolved; v++ {
		var back decision.Verdict
		if text, _ := v.MarshalText(); back.UnmarshalText(text) != nil || back != v {
			t.Errorf("%v came back as %v", v, back)
		}
	}
	if new(decision.Verdict).UnmarshalText([]byte("maybe")) == nil {
		t.Error("an unknown verdict was read")
	}
}

func TestARuleTakesItsNullFromTheDesign(t *testing.T) {
	design := eprocess.Design{Model: eprocess.Bernoulli{}, Arms: eprocess.Ratio{}}
	if _, err := eprocess.New(design); err == nil {
		t.Fatal("a ratio was given a null of 0")
	}
	design.Null = 1
	p, rule := newModel(t, design).NewProcess(), decision.Test{Alpha: 0.05}.Rule(design)
	for i := range 2000 {
		if p.Observe(eprocess.Observation{Arm: eprocess.Arm(i % 2), Value: float64(i / 2 % 2)}); rule.Judge(p) != decision.Undecided {
			t.Fatalf("equal arms are %v at row %d", rule.Judge(p), i)
		}
	}
}

func TestAPlanIsItsOwnHorizon(t *testing.T) {
	design := eprocess.Design{Model: eprocess.Gaussian{SD: 1}, Collection: eprocess.Planned{Horizon: 100}}
	for horizon, want := range map[int64]decision.Verdict{0: decision.Inconclusive, 200: decision.Undecided} {
		if got := (decision.Test{Alpha: 0.05, Horizon: horizon}).Rule(design).Judge(after(t, design, 100, 1)); got != want {
			t.Errorf("with a test's horizon of %d, the end of the plan gives %v", horizon, got)
		}
	}
}
