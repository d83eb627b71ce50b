package eprocess_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	. "github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/testenv"
)

func mustContinue(t *testing.T, m *Model, studies ...Study) Process {
	t.Helper()
	earlier, err := m.Earlier(studies...)
	if err != nil {
		t.Fatal(err)
	}
	return earlier.NewProcess()
}

func TestAProductMultipliesAndPools(t *testing.T) {
	c := lawCase{design: difference(Design{Model: Bernoulli{}}), source: randomised(0.5, coin(0.2, 0.3))}
	m := c.model(t)
	a, b := c.fed(m, 1, 400), c.fed(m, 2, 1600)
	p := Product(a, b, m.NewProcess())
	for _, side := range allSides {
		for theta := -0.1; theta < 0.3; theta += 0.02 {
			logE := p.Evidence(theta, side)
			if math.Abs(logE-a.Evidence(theta, side)-b.Evidence(theta, side)) > 1e-9 || !p.Reaches(theta, side, logE) || p.Reaches(theta, side, logE+1e-9) {
				t.Errorf("at %v on side %d: %v", theta, side, logE)
			}
		}
	}
	sa, sb, s := a.Summary(), b.Summary(), p.Summary()
	wa, wb := 1/(sa.StdErr*sa.StdErr), 1/(sb.StdErr*sb.StdErr)
	if s.N != 2000 || s.Arms[0].N+s.Arms[1].N != 2000 || math.Abs(s.Estimate-(wa*sa.Estimate+wb*sb.Estimate)/(wa+wb)) > 1e-12 || math.Abs(s.StdErr-1/math.Sqrt(wa+wb)) > 1e-12 {
		t.Errorf("%+v from %+v and %+v", s, sa, sb)
	}
	saved, restored := state(t, p), Product(m.NewProcess(), m.NewProcess(), m.NewProcess())
	if err := restored.UnmarshalBinary(saved); err != nil || !bytes.Equal(state(t, restored), saved) || restored.UnmarshalBinary(saved[:len(saved)-1]) == nil {
		t.Errorf("the round trip failed, or a cut state was accepted: %v", err)
	}
}

// TestContinuingOnlyPromisingStudiesKeepsAlpha has a long form. A second study is run only when the
// first has come close, which breaks a pooled classical test.
func TestContinuingOnlyPromisingStudiesKeepsAlpha(t *testing.T) {
	c := lawCase{design: Design{Model: Gaussian{SD: 1}}, source: one(normal(0, 0, 1))}
	m, r, runs, rejected := c.model(t), rand.New(rand.NewPCG(4, 4)), testenv.Runs(500, 20_000), 0.0
	for run := range runs {
		z := r.NormFloat64()
		if math.Abs(z) < 1 {
			continue
		}
		p, next := mustContinue(t, m, Study{Estimate: z / 5, StdErr: 0.2}), c.stream(run)
		for row := 0; row < 1000 && !p.Reaches(0, Both, math.Log(20)); row++ {
			p.Observe(next())
		}
		rejected += flag(p.LogE(0) >= math.Log(20)) / float64(runs)
	}
	if t.Logf("rejected %.4f", rejected); rejected > 0.05 {
		t.Error("too many")
	}
}

func TestEarlierStudiesCarryTheirEvidence(t *testing.T) {
	byArm := Study{Control: Totals{N: 2000, Sum: 200}, Treatment: Totals{N: 1000, Sum: 160}}
	for name, c := range map[string]struct {
		design   Design
		study    Study
		estimate float64
	}{
		"one sample":   {Design{Model: Poisson{}, Null: 2}, Study{N: 100.5, Sum: 301}, 301 / 100.5},
		"difference":   {difference(Design{Model: Bernoulli{}}), byArm, 0.06},
		"ratio":        {ratio(Design{Model: Bernoulli{}}), byArm, 1.6},
		"reported":     {difference(Design{Model: Mean{}}), Study{Estimate: -5, StdErr: 1}, -5},
		"hazard ratio": {ratio(Design{Model: Logrank{}}), Study{Estimate: 0.6, StdErr: 0.1}, 0.6},
	} {
		p := mustContinue(t, modelOf(t, c.design), c.study)
		lo, hi := Interval(p, Both, 0.05)
		null, s := c.design.Null, p.Summary()
		if logE := p.LogE(null); logE < 6 || !p.Reaches(null, Both, logE) || p.Reaches(null, Both, logE+1e-9) {
			t.Errorf("%s: ln S is %v", name, logE)
		}
		if math.Abs(s.Estimate-c.estimate) > 1e-9 || !(lo < s.Estimate && s.Estimate < hi) || lo < null && null < hi {
			t.Errorf("%s: %+v in [%v, %v]", name, s, lo, hi)
		}
		if _, live := p.(SurvivalProcess); live != (c.design.Model == Logrank{}) {
			t.Errorf("%s: is a SurvivalProcess: %v", name, live)
		}
	}
}

func TestStudiesThatSayTooLittleAreRefused(t *testing.T) {
	coins := Design{Model: Bernoulli{}, Null: 0.5}
	for _, c := range []struct {
		want   string
		design Design
		study  Study
	}{
		{"needs n and sum", coins, Study{}},
		{"needs control and treatment", difference(coins), Study{N: 10, Sum: 2}},
		{"study 1", coins, Study{N: 10, Sum: 11}},
		{"either totals", coins, Study{N: 10, Sum: 1, StdErr: 0.1}},
		{"needs a std_err", coins, Study{Estimate: 0.3}},
		{"outside the parameter's range", coins, Study{Estimate: 30, StdErr: 1}},
		{"give estimate and std_err", Design{Model: Quantile{Q: 0.5}}, Study{N: 10, Sum: 2}},
		{"fixed-size", Design{Model: Bernoulli{}, Null: 0.5, Collection: Kiefer{N: 10, C: 3}}, Study{N: 5, Sum: 2}},
	} {
		if _, err := modelOf(t, c.design).Earlier(c.study); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("want %q, got %v", c.want, err)
		}
	}
}
