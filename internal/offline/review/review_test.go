package review

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/result"
	"github.com/monitord/monitord/selection"
)

func finished(study string, verdict decision.Verdict, e result.Effect) result.Record {
	e.Metric, e.Role, e.Better = "bought", config.Primary, "above"
	r := result.Record{Type: result.TypeRecommendation, Study: study, Run: 1, Finding: &result.Finding{Verdict: verdict}}
	if r.Treatments = []result.Treatment{{Arm: "b", Standing: result.Dropped, Metrics: []result.Effect{e}}}; verdict == decision.Adopt {
		r.Treatments[0].Standing = result.Adopted
	}
	return r
}

// Each study draws its effect, and stops when it is shown to be above 0 or at its horizon.
func TestTheSumOfThoseAdopted(t *testing.T) {
	const horizon, rows, spread = 1000, 50, 0.07
	model, err := eprocess.New(eprocess.Design{Model: eprocess.Gaussian{SD: 1, Counts: true}, Alternative: eprocess.Above})
	if err != nil {
		t.Fatal(err)
	}
	adjuster, rng := selection.NewAdjuster(selection.Design{Model: model, Horizon: horizon, Level: Level}), rand.New(rand.NewPCG(1, 0))
	study := func(effect float64) result.Record {
		p, verdict, e := model.NewProcess(), decision.KeepControl, result.Effect{Scale: "difference"}
		for e.N < horizon && verdict != decision.Adopt {
			p.Observe(eprocess.Observation{Value: rows*effect + math.Sqrt(rows)*rng.NormFloat64(), Count: rows})
			if e.N += rows; p.Reaches(0, eprocess.Above, math.Log(20)) {
				a := adjuster.Stopped(p, e.N, 0.05)
				verdict, e.Adjusted = decision.Adopt, &result.Adjusted{Estimate: &a.Estimate, Interval: result.Interval{&a.Lo, &a.Hi}}
			}
		}
		e.Estimate, e.StdErr = new(p.Summary().Estimate), new(p.Summary().StdErr)
		return finished("s", verdict, e)
	}
	for _, c := range []struct {
		studies int
		// idle is the share of the ideas that do nothing.
		idle float64
	}{{10, 0}, {30, 0}, {100, 0}, {10, 0.7}, {30, 0.7}, {100, 0.7}} {
		studies := c.studies
		var plain, alone, adjusted, truth, covered, reviews, spreads float64
		for range testenv.Runs(6000, 60_000) / studies {
			records, sum := make([]result.Record, studies), 0.0
			for i := range records {
				effect := spread * rng.NormFloat64() / math.Sqrt(1-c.idle)
				if rng.Float64() < c.idle {
					effect = 0
				}
				if records[i] = study(effect); records[i].Verdict == decision.Adopt {
					sum, alone = sum+effect, alone+*records[i].Treatments[0].Metrics[0].Adjusted.Estimate
				}
			}
			if m := Of(records, nil)[0]; m.Adopted != nil {
				plain, adjusted, truth = plain+m.Adopted.Estimate, adjusted+m.Adopted.Adjusted, truth+sum
				if reviews, spreads = reviews+1, spreads+m.Prior.SD; *m.Adopted.Interval[0] <= sum && sum <= *m.Adopted.Interval[1] {
					covered++
				}
			}
		}
		t.Logf("%d studies, %v idle: the sum is overstated by %.0f%% plain, %.0f%% with each adjusted alone, and %.0f%% in the review; "+
			"coverage %.3f; the prior's sd is %.2f of the true one",
			studies, c.idle, 100*(plain/truth-1), 100*(alone/truth-1), 100*(adjusted/truth-1), covered/reviews, spreads/reviews/spread)
		if math.Abs(adjusted-truth) > 0.4*(plain-truth) || covered/reviews < Level-0.015 {
			t.Error("want at most 40% of the plain bias, and a coverage of 0.95")
		}
		if c.idle == 0 && math.Abs(spreads/reviews/spread-1) > 0.25 {
			t.Error("want the prior's sd within a quarter of the true one")
		}
	}
}

func TestRatiosMultiplyAndScalesStayApart(t *testing.T) {
	ratio := func(x float64) result.Effect {
		return result.Effect{Scale: "ratio", NoEffect: 1, Estimate: &x, StdErr: new(0.1)}
	}
	metrics := Of([]result.Record{
		finished("a", decision.Adopt, ratio(1.5)), finished("b", decision.Adopt, ratio(1.2)),
		finished("c", decision.KeepControl, ratio(0.7)), finished("d", decision.Continue, ratio(9)),
		finished("e", decision.Adopt, result.Effect{Scale: "ratio", NoEffect: 1}),
		finished("f", decision.Adopt, result.Effect{Scale: "difference", NoEffect: 0.5, Estimate: new(0.6), StdErr: new(0.01)}),
	}, nil)
	var got []string
	for _, m := range metrics {
		got = append(got, fmt.Sprintf("%d effects: %.2f of %d, %d unknown", len(m.Effects), m.Adopted.Adjusted, m.Adopted.Count, m.Adopted.Unknown))
	}
	if want := "4 effects: 1.80 of 2, 1 unknown; 1 effects: 0.10 of 1, 0 unknown"; strings.Join(got, "; ") != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(`{"type":"recommendation","study":"s","run":1,"verdict":"adopt","treatments":[{"standing":"adopted","metrics":[` +
		`{"metric":"m","role":"primary","scale":"ratio","estimate":1.2,"std_err":0.1,"adjusted":{"estimate":0,"interval":[null,null]}}]}]}`)
	f.Fuzz(func(_ *testing.T, text string) {
		if records, err := Read(strings.NewReader(text)); err == nil {
			Of(records, nil)
		}
	})
}
