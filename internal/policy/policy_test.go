package policy

import (
	"math/rand/v2"
	"testing"

	"github.com/monitord/monitord/decision"
)

func randomStudy(random *rand.Rand) Study {
	s, arms := Study{Beats: func(int, int) bool { return random.IntN(4) == 0 }}, 1+random.IntN(3)
	for i := range 1 + random.IntN(4) {
		m := Metric{Name: string(rune('p' + i)), Primary: random.IntN(2) == 0}
		for range arms {
			f := Finding{Shown: []Shown{Nothing, Good, Good, Good, Exhausted}[random.IntN(5)],
				Gain: random.NormFloat64()}
			f.Harm, f.Severe = f.Shown != Good && random.IntN(5) == 0, random.IntN(20) == 0
			if random.IntN(15) == 0 {
				f.Doubt, f.Withheld = "why", random.IntN(2) == 0
			}
			m.Findings = append(m.Findings, f)
		}
		s.Metrics = append(s.Metrics, m)
	}
	return s
}

// earned is the rule of docs/methods/studies.md, with nothing of its order or memory.
func earned(s Study, arm int) bool {
	gain, primaries := false, false
	for _, m := range s.Metrics {
		f := m.Findings[arm]
		if f.Harm || f.Severe || f.Doubt != "" || !m.Primary && f.Shown != Good {
			return false
		}
		gain, primaries = gain || m.Primary && f.Shown == Good, primaries || m.Primary
	}
	return gain || !primaries
}

func TestOnlyAnArmThatHasEarnedItIsAdopted(t *testing.T) {
	random, seen := rand.New(rand.NewPCG(1, 2)), map[decision.Verdict]int{}
	for range 20_000 {
		s := randomStudy(random)
		a := s.Recommend(Answer{})
		seen[a.Verdict]++
		for arm, standing := range a.Arms {
			if earned(s, arm) != (standing.Cause == Ready) || a.Verdict == decision.KeepControl && !standing.Out() {
				t.Fatalf("arm %d of %+v gives %+v", arm, s.Metrics, a)
			}
		}
		if (a.Verdict == decision.Adopt) != earned(s, a.Arm) {
			t.Fatalf("%+v gives %+v", s.Metrics, a)
		}
	}
	if min(seen[decision.Adopt], seen[decision.Continue], seen[decision.KeepControl]) < 1000 {
		t.Errorf("the cases are lopsided: %v", seen)
	}
}

func TestTheLeaderIsAwaitedAndThenKept(t *testing.T) {
	beats := false
	s := Study{Beats: func(arm, _ int) bool { return beats && arm == 0 }, Metrics: []Metric{
		{Name: "gain", Primary: true, Findings: []Finding{{Shown: Good, Gain: 1}, {Shown: Good, Gain: 2}}},
		{Name: "guard", Findings: []Finding{{Shown: Good}, {}}},
	}}
	var a Answer
	step := func(when string, verdict decision.Verdict, arm int) {
		if a = s.Recommend(a); a.Verdict != verdict || a.Arm != arm {
			t.Fatalf("%s: got %+v", when, a)
		}
	}
	step("while the leader's guardrail is open", decision.Continue, 1)
	s.Metrics[1].Findings[1].Shown = Good
	step("once it has passed", decision.Adopt, 1)
	s.Metrics[0].Findings[0].Gain = 3
	step("when the other's estimate is ahead", decision.Adopt, 1)
	beats = true
	step("when the other is shown better", decision.Adopt, 0)
}

func TestHarmIsRememberedUntilTheDataAreCorrected(t *testing.T) {
	s := Study{Metrics: []Metric{{Name: "gain", Primary: true, Findings: []Finding{{Harm: true}}}}}
	dropped := s.Recommend(Answer{})
	s.Metrics[0].Findings[0].Harm = false
	if s.Recommend(dropped).Verdict != decision.KeepControl ||
		s.Recommend(dropped.Forgotten()).Verdict != decision.Continue {
		t.Errorf("after %+v", dropped)
	}
}
