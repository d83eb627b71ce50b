package engine_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/result"
)

// period sends a row of counts for each arm. The control's rate is 30%, and the treatment's is higher by some points.
func (r *rig) period(size, points int) {
	r.now = r.now.Add(time.Minute)
	r.send(`{"arm":"a","n":%d,"value":%d}`+"\n"+`{"arm":"b","n":%[1]d,"value":%[3]d}`, size, size*30/100, size*(30+points)/100)
}

// TestWordsAndColoursHoldToTheData goes through every question and direction, on data whose truth is plain.
func TestWordsAndColoursHoldToTheData(t *testing.T) {
	const margin = 5 // points
	seen := map[string]bool{}
	for _, good := range []string{"above", "below", ""} {
		// Gains are counted in the good direction or, with none, upwards.
		sign, towards, away, worse := 1, "greater", "less", "below"
		if good == "below" {
			sign, towards, away, worse = -1, "less", "greater", "above"
		}
		for question, test := range map[string]string{
			"two-sided":       "",
			"superiority":     "alternative: " + towards,
			"worthwhile gain": "margin: 0.05, alternative: " + towards,
			"non-inferiority": fmt.Sprintf("null_value: %v, alternative: %s", -0.05*float64(sign), towards),
			"equivalence":     "margin: 0.05",
			"harm":            "margin: 0.05, alternative: " + away,
			"to a horizon":    "horizon: 400",
		} {
			design := "name: m, " + rates + ", fields: {count: n}, test: {" + test + "}"
			if good != "" {
				design += ", better: " + good
			}
			gated := good != "" && question == "harm"
			if gated {
				design += ", gate: {worse: " + worse + "}"
			}
			// A story is the gain in five periods, and in as many later ones as it says. Those of no gain are larger.
			for _, story := range []struct{ first, later, periods int }{
				{0, 0, 0}, {0, 0, 150}, {20, 20, 30}, {-20, -20, 30}, {2, 2, 150}, {-2, -2, 150},
				{20, -20, 60}, {-20, 20, 60}, {20, -2, 40}, {0, -20, 100},
			} {
				r, total, gained := newRig(t, design), 0, 0
				for i := range 5 + story.periods {
					gain, size := story.later, 200
					if i < 5 {
						gain = story.first
					}
					if i < 5 && gain == 0 && story.later != 0 {
						size = 1000
					}
					if story.periods == 0 {
						size = 10
					}
					r.period(size, sign*gain)
					total, gained = total+size, gained+size*gain
				}
				gain := float64(gained) / float64(total)
				s := r.state()
				c := r.status().Config
				m, text := result.MeaningOf(c, s), result.Sentence(c, s)
				seen[s.Verdict.String()+" "+string(s.Standing)] = true
				fail := func(want string) {
					t.Errorf("%s, better %q, %+v: %s %q, %q; %s", question, good, story, m.Tone, m.Label, text, want)
				}
				if m.Tone == result.Good && (good == "" || gain <= -margin || m.Label == "Better" && gain <= 0) {
					fail("that is no good news")
				}
				if m.Tone == result.Bad && gain > 0 && s.Gate != decision.Fail && s.Standing != engine.Weakened {
					fail("there is no harm")
				}
				if good != "" && gain <= -2*margin && m.Tone != result.Bad {
					fail("harm must be said first")
				}
				if good != "" && gain >= 2*margin && story.first > 0 && question != "to a horizon" && m.Tone != result.Good {
					fail("that is good news")
				}
				plain := map[bool]string{true: "higher", false: "lower"}[gain*float64(sign) > 0]
				wrong := map[string]string{"higher": "is lower with", "lower": "is higher with"}[plain]
				if (gain >= 2*margin || gain <= -2*margin) && strings.Contains(text, wrong) {
					fail("the treatment's rate is " + plain)
				}
				if gain <= -2*margin && s.Gate != decision.Fail && !strings.Contains(text, "is "+plain+" with") && (good != "" || question != "to a horizon") {
					fail("it must say who is worse")
				}
				if s.Standing == engine.Contradicted && s.Gate != decision.Fail && !strings.HasPrefix(text, "Reversed") {
					fail("a reversal comes first")
				}
				if gated && (gain <= -2*margin && s.Gate != decision.Fail || s.Gate == decision.Fail && m.Tone != result.Bad) {
					fail("the gate says " + s.Gate.String())
				}
				if story.periods > 0 && s.Verdict != decision.Invalid && !strings.Contains(text, "point") {
					fail("rates differ by points")
				}
			}
		}
	}
	for _, state := range []string{
		"undecided ", "inconclusive ", "reject holds", "reject weakened", "reject contradicted",
		"futile holds", "futile contradicted", "equivalent holds", "equivalent contradicted",
	} {
		if !seen[state] {
			t.Errorf("no case ended as %q", state)
		}
	}
}

func TestDataPastTheHorizonAreSaidApart(t *testing.T) {
	r := newRig(t, "name: m, "+rates+", fields: {count: n}, test: {horizon: 400}")
	r.period(200, 0)
	for range 20 {
		r.period(200, 10)
	}
	s := r.state()
	if text := result.Sentence(r.status().Config, s); s.AtEnd == nil || *s.AtEnd.Interval[0] >= 0 || *s.Interval[0] <= 0 ||
		!strings.Contains(text, "8,000 observations since are no part of the test") {
		t.Fatal(text)
	}
}
