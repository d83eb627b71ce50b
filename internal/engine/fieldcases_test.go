package engine_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/base/canonical"
	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/internal/result"
)

// These inputs are modelled on public reports against other products. The two about redelivery and a
// stream that went backwards are tested in package daemon.

func TestFieldCaseOneObservationPerArm(t *testing.T) {
	for _, model := range []string{"{type: gaussian, sd: 1}", "{type: t}", "{type: mean}", "{type: mean}, fields: {covariate: before}",
		"{type: bounded, min: 0, max: 10}", "{type: quantile, q: 0.5}", "{type: exponential}"} {
		r := newRig(t, "name: m, "+twoArms+", loss: {type: squared}, model: "+model)
		if s := r.state(); s.Verdict != decision.Undecided || s.Estimate != nil {
			t.Errorf("%s, empty: %s", model, canonical.JSON(s))
		}
		r.send(`[{"arm":"a","value":3.5,"before":1},{"arm":"b","value":4.0,"before":2}]`)
		s := r.state()
		narrow := s.Interval.Width() > 0 && s.Interval.Width() < 5
		if text := string(canonical.JSON(s)); s.Verdict != decision.Undecided || s.Arms.Control.N != 1 || s.Arms.Treatment.N != 1 || narrow ||
			strings.Contains(text, "NaN") || strings.Contains(text, "Inf") {
			t.Errorf("%s: %s", model, text)
		}
	}
}

func TestFieldCaseSparseErrorsAgainstCleanBaseline(t *testing.T) {
	r := newRig(t, "name: m, "+twoArms+", model: {type: poisson}, test: {alternative: greater, margin: 0.1}")
	round := func() {
		for _, count := range []int{0, 0, 3, 1, 0, 2, 0, 0} {
			r.send(`[{"arm":"a","value":0},{"arm":"b","value":%d}]`, count)
		}
	}
	if round(); r.state().Verdict != decision.Undecided {
		t.Fatalf("after one round: %s", canonical.JSON(r.state()))
	}
	for range 5 {
		round()
	}
	if s := r.state(); s.Verdict != decision.Reject || s.Direction != "above" {
		t.Fatalf("after six rounds: %s", canonical.JSON(s))
	}
}

func TestFieldCaseNoTraffic(t *testing.T) {
	r := newRig(t, "name: m, "+twoArms+", model: {type: bernoulli}, test: {alternative: greater, margin: 0.01}")
	r.wait(10 * time.Minute)
	if s := r.state(); s.Verdict != decision.Undecided || s.Reason != "no data" || len(r.decisions()) > 0 {
		t.Fatalf("%s", canonical.JSON(s))
	}
}

func TestFieldCaseEmptyArm(t *testing.T) {
	r := newRig(t, "name: m, arms: {control: b, treatment: [a, c]}, model: {type: bernoulli}")
	for i := range 1000 {
		arm := 1 + i%2
		if i >= 980 {
			arm = 1
		}
		r.send(`{"arm":%q,"value":0}`, armName(arm))
	}
	for _, s := range r.states("m") {
		sameJSON(t, s.Split, engine.Split{"a": 0, "b": 510, "c": 490})
		if s.Verdict != decision.Invalid || !strings.Contains(s.Reason, "sample ratio") {
			t.Errorf("%s", canonical.JSON(s))
		}
	}
}

func TestFieldCaseSplitChanges(t *testing.T) {
	const design = "name: m, model: {type: bernoulli}, arms: {control: a, treatment: b, allocation: "
	r := newRig(t, design+"0.001}")
	for range 300 {
		r.send(`{"arm":"a","value":0}`)
	}
	even := parse(t, design+"0.5}")
	r.now = r.now.Add(time.Second)
	r.must(catalog.Change{Action: catalog.Reload, Monitors: even})
	for i := range 600 {
		r.send(`{"arm":%q,"value":0}`, armName(i%2))
	}
	if s := r.state(); s.Verdict != decision.Undecided || s.Reason != "" || s.N != 900 || s.Run != 1 {
		t.Fatalf("%s", canonical.JSON(s))
	}
}

func TestFieldCasePageViewsOfOneUser(t *testing.T) {
	for window, wantRefused := range map[string]int64{"": 199, ", window: {length: 1m}": 0} {
		r := newRig(t, "name: m, "+twoArms+", model: {type: bernoulli}, fields: {unit: user}"+window)
		for range 200 {
			r.send(`{"user":"u1","arm":"a","value":1}`)
		}
		for user := 2; user <= 10; user++ {
			r.send(`{"user":"u%d","arm":%q,"value":0}`, user, armName(user%2))
		}
		r.wait(2 * time.Minute)
		if n, refused := r.state().N, r.status().Refused[intake.ReasonRepeatedUnit]; n != 10 || refused != wantRefused {
			t.Errorf("window %q: %d units, %d refused", window, n, refused)
		}
	}
}

func TestFieldCaseThreeTreatments(t *testing.T) {
	monitors := parse(t, "name: m, arms: {control: a, treatment: [b, c, d]}, model: {type: bernoulli}")
	runs, wrong := testenv.Runs(150, 5000), 0
	for seed := range runs {
		r, random := rigOf(t, engine.Options{}, monitors), seeded(seed)
		sizes := map[string]int64{}
		for range 2000 {
			arm := armName(random.IntN(4))
			sizes[arm]++
			r.send(`{"arm":%q,"value":%d}`, arm, flip(random, 0.2))
		}
		if r.status().Verdicts[decision.Reject] > 0 {
			wrong++
		} else if seed < 5 {
			for _, s := range r.states("m") {
				if s.Arms.Treatment.N != sizes[s.Key["arm"]] || s.Arms.Control.N != sizes["a"] || math.Abs(s.Alpha-0.05/3) > 1e-12 {
					t.Fatalf("%v: %s", sizes, canonical.JSON(s))
				}
			}
		}
	}
	atMostAlpha(t, wrong, runs)
}

func atMostAlpha(t *testing.T, wrong, runs int) {
	t.Helper()
	t.Logf("%d false rejections in %d runs", wrong, runs)
	if float64(wrong) > config.DefaultAlpha*float64(runs) {
		t.Error("that is more than alpha")
	}
}

func TestFieldCaseBoundsStayInRange(t *testing.T) {
	r := newRig(t, "name: m, model: {type: bernoulli}, test: {null_value: 0.5}")
	r.send(`[{"value":1},{"value":0},{"value":1}]`)
	if in := r.state().Interval; in.Width() <= 0 || *in[0] < 0 || *in[1] > 1 {
		t.Fatalf("%s", canonical.JSON(in))
	}
}

func TestFieldCaseDriftLeavesAnInterval(t *testing.T) {
	r := newRig(t, "name: m, model: {type: bounded, min: 0, max: 1}, test: {null_value: 0.5}")
	for i := range 600 {
		r.send(`{"value":%v}`, []float64{0.1, 0.9, 0.9}[i/200])
		if s := r.state(); i%20 == 19 && (s.Interval.Width() <= 0 || *s.Estimate < *s.Interval[0] || *s.Estimate > *s.Interval[1]) {
			t.Fatalf("%s", canonical.JSON(s))
		}
	}
}

func TestFieldCaseResetForgets(t *testing.T) {
	const design = "name: m, model: {type: t}, fields: {id: id}"
	const two = `[{"id":0,"value":0.4},{"id":1,"value":0.6}]`
	fresh, r := newRig(t, design), newRig(t, design)
	fresh.send(two)
	for i := range 50 {
		r.send(`{"id":%d,"value":%d}`, i, 5+i%3)
	}
	r.commit()
	r.must(catalog.Change{Action: catalog.Restart, Name: "m"})
	r.send(two)
	sameJSON(t, r.state().Finding, fresh.state().Finding)
	r.restart()
	sameJSON(t, r.state().Finding, fresh.state().Finding)
}

func TestFieldCaseTinyAlpha(t *testing.T) {
	r := newRig(t, "name: m, model: {type: gaussian, sd: 1}, test: {alpha: 0.000002}")
	random := seeded(1)
	for range 500 {
		r.send(`{"value":%v}`, 0.5+random.NormFloat64())
	}
	d := r.decisions()[0]
	if d.Alpha != 0.000002 || d.LogE < -math.Log(0.000002) || d.Interval.Width() <= 0 || d.Adjusted.Interval.Width() <= 0 {
		t.Fatalf("%s", canonical.JSON(d))
	}
	if text := result.Sentence(r.status().Config, d); !strings.Contains(text, "99.9998%") {
		t.Fatal(text)
	}
}

func TestFieldCaseImpossibleBatch(t *testing.T) {
	r := newRig(t, "name: m, model: {type: bernoulli}, test: {null_value: 0.5}, fields: {value: sum, count: count}")
	r.send(`{"count":10,"sum":4}`)
	before := r.state()
	r.send(`{"count":4,"sum":20,"sum_of_squares":50}`)
	r.refused(intake.ReasonBadValue, "sum")
	sameJSON(t, r.state(), before)
}

func TestFieldCaseSilenceIsNotRecovery(t *testing.T) {
	r := newRig(t, "name: m, by: [host], expire: 1m, model: {type: gaussian, sd: 1}, detect: {false_alarm_every: 10000}")
	random := seeded(1)
	feed := func(level float64) {
		for range 60 {
			r.send(`{"host":"h","value":%v}`, level+random.NormFloat64())
		}
	}
	feed(3)
	r.wait(10 * time.Minute)
	if s := r.state(); s.Verdict != decision.Alarm || r.status().LastObservation != epoch {
		t.Fatalf("while silent: %s", canonical.JSON(s))
	}
	feed(3)
	alarms := r.decisions()
	feed(0)
	if ends := r.decisions(); len(alarms) != 1 || len(ends) != 1 || ends[0].Verdict != decision.Resolved || ends[0].Change.Alarm != alarms[0].ID {
		t.Fatalf("%s\n%s", canonical.JSON(alarms), canonical.JSON(ends))
	}
}
