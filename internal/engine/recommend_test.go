package engine_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/result"
)

const (
	boughtMetric  = "{name: bought, role: primary, better: above, fields: {value: bought}}"
	crashedMetric = "{name: crashed, role: guardrail, better: below, fields: {value: crashed}, test: {margin: 0.05}}"
	threeArms     = "arms: {control: a, treatment: [b, c]}"
)

// studyOf compiles the study "m", whose metrics are bernoulli unless they say otherwise.
func studyOf(t testing.TB, keys string, metrics ...string) []config.Monitor {
	t.Helper()
	s, err := config.ParseStudy(fmt.Appendf(nil, "{name: m, model: {type: bernoulli}, %s, metrics: [%s]}", keys,
		strings.Join(metrics, ", ")))
	testenv.Check(t, err)
	return s.Monitors()
}

func studyRig(t testing.TB, keys string, metrics ...string) *rig {
	t.Helper()
	return rigOf(t, engine.Options{}, studyOf(t, keys, metrics...))
}

// shop is the truth about each arm, control first. With no shares, all are equal.
type shop struct{ bought, crashed, shares []float64 }

func pick(random *rand.Rand, shares []float64) int {
	u := random.Float64()
	for arm, share := range shares {
		if u -= share; u < 0 {
			return arm
		}
	}
	return len(shares) - 1
}

// visit sends one message, a second after the last, with a row for each of n users.
func (r *rig) visit(random *rand.Rand, n int, s shop) {
	var rows strings.Builder
	for range n {
		arm, crashes := random.IntN(len(s.bought)), 0.05
		if s.shares != nil {
			arm = pick(random, s.shares)
		}
		if s.crashed != nil {
			crashes = s.crashed[arm]
		}
		fmt.Fprintf(&rows, `{"arm":%q,"bought":%d,"crashed":%d,"site":%d}`+"\n",
			armName(arm), flip(random, s.bought[arm]), flip(random, crashes), random.IntN(20))
	}
	r.now = r.now.Add(time.Second)
	r.send("%s", rows.String())
}

func (r *rig) answer() result.Record {
	r.t.Helper()
	_, record, err := result.OfEngine(r.Engine).Answer(r.t.Context(), "m", nil, time.Time{})
	testenv.Check(r.t, err)
	return record
}

func (r *rig) wantAnswer(verdict decision.Verdict, arm, reason string) result.Record {
	r.t.Helper()
	a := r.answer()
	if a.Verdict != verdict || a.Arm != arm || !strings.Contains(a.Reason, reason) {
		r.t.Fatalf("got %s %s: %s\nwant %s %s with %q", a.Verdict, a.Arm, a.Reason, verdict, arm, reason)
	}
	return a
}

// logged drains the answers in the log, as "adopt b".
func (r *rig) logged() (answers []string) {
	for _, d := range r.decisions() {
		if d.IsAnswer() {
			answers = append(answers, strings.TrimSpace(d.Verdict.String()+" "+d.Arm))
		}
	}
	return answers
}

func TestTheBestSellerIsNotAdoptedIfItCrashes(t *testing.T) {
	r := studyRig(t, threeArms, boughtMetric, crashedMetric)
	r.wantAnswer(decision.Continue, "", "no data")
	r.visit(seeded(1), 9000, shop{bought: []float64{0.2, 0.4, 0.28}, crashed: []float64{0.05, 0.2, 0.05}})
	a := r.wantAnswer(decision.Adopt, "c", "Dropped: b is worse than a on crashed")
	if got := r.logged(); !slices.Equal(got, []string{"continue", "adopt c"}) {
		t.Errorf("the log has %v", got)
	}
	if a.N != 9000 || math.Abs(*a.Lift-0.4) > 0.15 || a.Treatments[0].Standing != result.Dropped {
		t.Errorf("n %d, lift %v, %+v", a.N, *a.Lift, a.Treatments[0])
	}
}

func TestTheControlIsKeptOnceEveryArmIsOut(t *testing.T) {
	r := studyRig(t, threeArms+", test: {horizon: 2000}", boughtMetric)
	r.visit(seeded(2), 4000, shop{bought: []float64{0.3, 0.1, 0.3}})
	r.wantAnswer(decision.KeepControl, "", "b is worse than a on bought; c has ended its test")
	r.visit(seeded(3), 4000, shop{bought: []float64{0.3, 0, 0}, shares: []float64{1, 0, 0}})
	r.wantAnswer(decision.KeepControl, "", "") // the guard has seen the traffic move, which changes nothing
}

func TestTheBestIsShownLaterThanTheBetter(t *testing.T) {
	r := studyRig(t, threeArms, boughtMetric)
	r.visit(seeded(4), 30000, shop{bought: []float64{0.2, 0.26, 0.33}})
	var best []bool
	for _, d := range r.decisions() {
		if d.IsAnswer() && d.Arm == "c" {
			best = append(best, d.Best)
		}
	}
	if r.wantAnswer(decision.Adopt, "c", "shown to be the best"); !slices.Equal(best, []bool{false, true}) {
		t.Errorf("best was %v", best)
	}
}

func TestAnAdoptionIsTakenBack(t *testing.T) {
	good := shop{bought: []float64{0.2, 0.35}}
	for reason, later := range map[string]shop{
		"passed on crashed at first": {bought: good.bought, crashed: []float64{0.05, 0.5}},
		"sample ratio mismatch":      {bought: good.bought, shares: []float64{0.3, 0.7}},
	} {
		r := studyRig(t, twoArms, boughtMetric, crashedMetric)
		r.visit(seeded(5), 3000, good)
		r.wantAnswer(decision.Adopt, "b", "")
		r.visit(seeded(6), 3000, later)
		if a := r.answer(); a.Verdict == decision.Adopt || !strings.Contains(a.Reason, reason) || len(r.logged()) != 2 {
			t.Errorf("%s: %s", a.Verdict, a.Reason)
		}
	}
}

func TestRefusedRowsWithholdTheAnswer(t *testing.T) {
	r, random := studyRig(t, twoArms, boughtMetric), seeded(7)
	for range 3000 {
		arm, bought := random.IntN(2), fmt.Sprint(flip(random, 0.3))
		if arm == 1 && bought == "0" && random.IntN(4) == 0 {
			bought = `"none"`
		}
		r.send(`{"arm":%q,"bought":%s}`, armName(arm), bought)
	}
	if r.wantAnswer(decision.Continue, "", "don't act on bought"); len(r.logged()) > 0 {
		t.Error("an answer was logged")
	}
}

func TestSecondaryMetricsWaitTheirTurn(t *testing.T) {
	large := "{name: %s, role: secondary, fields: {value: crashed}}"
	none := "{name: none, role: secondary, model: {type: mean}, fields: {value: site}}"
	r := studyRig(t, twoArms, fmt.Sprintf(large, "first"), none, fmt.Sprintf(large, "third"), boughtMetric)
	verdicts := func() (list []decision.Verdict) {
		for _, e := range r.answer().Treatments[0].Metrics {
			list = append(list, e.Verdict)
		}
		return list
	}
	r.visit(seeded(8), 1000, shop{bought: []float64{0.2, 0.2}, crashed: []float64{0.1, 0.5}})
	if got := fmt.Sprintf("%v", verdicts()); got != "[undecided undecided undecided undecided]" {
		t.Errorf("with no primary effect: %s", got)
	}
	r.visit(seeded(9), 3000, shop{bought: []float64{0.2, 0.4}, crashed: []float64{0.1, 0.5}})
	if got := fmt.Sprintf("%v", verdicts()); got != "[reject reject undecided undecided]" {
		t.Errorf("with one: %s", got)
	}
}

func TestSegmentsDifferOnlyIfTheyDo(t *testing.T) {
	r := studyRig(t, twoArms+", by: site", boughtMetric)
	r.visit(seeded(10), 20000, shop{bought: []float64{0.2, 0.25}})
	b := r.wantAnswer(decision.Adopt, "b", "").Segments[0]
	var own, shrunk float64
	for _, s := range b.Segments {
		own, shrunk = own+math.Abs(*s.Estimate-0.05), shrunk+math.Abs(*s.Shrunk.Estimate-0.05)
	}
	if b.Differ || len(b.Segments) != 20 || shrunk > own/1.5 {
		t.Errorf("differ %v, %d segments; the errors sum to %.3f shrunk and %.3f plain", b.Differ, len(b.Segments),
			shrunk, own)
	}
	random := seeded(11)
	for range 2000 {
		arm := random.IntN(2)
		r.send(`{"arm":%q,"bought":%d,"site":3}`, armName(arm), flip(random, 0.2+0.4*float64(arm)))
	}
	if b := r.answer().Segments[0]; !b.Differ {
		t.Errorf("a segment that stands apart gives log e %.1f", b.LogE)
	}
}

func (r *rig) allocate(shares map[string]float64) {
	r.now = r.now.Add(time.Second)
	r.must(catalog.Change{Action: catalog.Allocate, Name: "m", Phase: &config.Phase{Shares: shares}})
}

// The pooled rates of this ramp say that b is worse.
func TestARampComparesOnlyConcurrentUnits(t *testing.T) {
	for _, declare := range []string{"by a call", "by an edit"} {
		r := studyRig(t, "arms: {control: a, treatment: b, allocation: 0.05}", boughtMetric)
		before, _ := r.Monitor("m.bought")
		r.visit(seeded(12), 20000, shop{bought: []float64{0.2, 0.22}, shares: []float64{0.95, 0.05}})
		if declare == "by a call" {
			r.allocate(map[string]float64{"a": 50, "b": 50})
		} else {
			r.must(catalog.Change{Action: catalog.Reload, Monitors: studyOf(t, twoArms, boughtMetric)})
			r.must(catalog.Change{Action: catalog.Reload, Monitors: studyOf(t, twoArms, boughtMetric)})
		}
		r.visit(seeded(13), 500, shop{bought: []float64{0.2, 0.22},
			shares: []float64{0.95, 0.05}}) // the router is late
		r.restart()
		r.visit(seeded(14), 30000, shop{bought: []float64{0.1, 0.12}})
		a := r.wantAnswer(decision.Adopt, "b", "")
		if math.Abs(*a.Estimate-0.02) > 0.008 || *a.Interval[0] > *a.Estimate || *a.Interval[1] < *a.Estimate {
			t.Errorf("%s: the estimate is %.4f, in %.4f to %.4f", declare, *a.Estimate, *a.Interval[0], *a.Interval[1])
		}
		if after, _ := r.Monitor("m.bought"); after.Fingerprint != before.Fingerprint || len(after.Phases) != 1 ||
			len(r.Drain().Audit) != 1 {
			t.Errorf("%s: design %s after %s, with the phases %v", declare, after.Fingerprint, before.Fingerprint,
				after.Phases)
		}
		r.visit(seeded(15), 20000, shop{bought: []float64{0.1, 0.12}, shares: []float64{0.45, 0.55}})
		r.wantAnswer(decision.Continue, "", "under the latest allocation")
	}
}

func TestArmsJoinAndLeave(t *testing.T) {
	r := studyRig(t, "arms: {control: a, treatment: [b, c], shares: {a: 0.5, b: 0.5}}", boughtMetric)
	r.visit(seeded(16), 4000, shop{bought: []float64{0.1, 0.1, 0}, shares: []float64{0.5, 0.5, 0}})
	r.allocate(map[string]float64{"a": 0.5, "c": 0.5})
	r.restart()
	r.visit(seeded(17), 6000, shop{bought: []float64{0.4, 0, 0.4}, shares: []float64{0.5, 0, 0.5}})
	a := r.wantAnswer(decision.Continue, "", "Dropped: b gets no more units")
	for arm, want := range []struct {
		n       int64
		control float64
	}{{4000, 0.1}, {6000, 0.4}} {
		if e := a.Treatments[arm].Metrics[0]; math.Abs(float64(e.N-want.n)) > 10 ||
			math.Abs(*e.Arms.Control.Mean-want.control) > 0.03 {
			t.Errorf("arm %d has n %d, and a control at %.3f", arm, e.N, *e.Arms.Control.Mean)
		}
	}
}

func TestCountsFollowARamp(t *testing.T) {
	r, random := newRig(t, "name: m, model: {type: bernoulli}, fields: {count: n}, arms: {control: a, treatment: b, allocation: 0.1}"), seeded(18)
	for period := range 60 {
		if period == 20 {
			r.allocate(map[string]float64{"a": 0.5, "b": 0.5})
		}
		share, total, treated := map[bool]float64{true: 0.1, false: 0.5}[period < 22], 500+random.IntN(3000), 0
		for range total {
			treated += flip(random, share)
		}
		r.send(`[{"arm":"a","n":%d,"value":0},{"arm":"b","n":%d,"value":0}]`, total-treated, treated)
		r.restart()
	}
	if s := r.state(); s.Reason != "" {
		t.Error(s.Reason)
	}
}

func TestAStudyWithDataKeepsItsRule(t *testing.T) {
	second := "{name: again, role: primary, better: above, fields: {value: bought}, test: {alpha: 0.01}}"
	extra := "{name: extra, role: secondary, fields: {value: crashed}}"
	r := studyRig(t, twoArms, boughtMetric, crashedMetric)
	r.must(catalog.Change{Action: catalog.Restart, Name: "m"})
	r.visit(seeded(19), 100, shop{bought: []float64{0.2, 0.2}})
	for _, change := range []catalog.Change{
		{Action: catalog.Put, Monitors: studyOf(t, twoArms, boughtMetric)},
		{Action: catalog.Put, Monitors: studyOf(t, twoArms, boughtMetric, crashedMetric, second)},
		{Action: catalog.Put, Monitors: studyOf(t, threeArms, boughtMetric, crashedMetric)},
		{Action: catalog.Put, Monitors: parse(t, "name: m, model: {type: t}")},
		{Action: catalog.Archive, Name: "m.crashed"},
	} {
		if err := r.Apply(change); !errors.Is(err, catalog.ErrConflict) {
			t.Errorf("%s of %d monitors: %v", change.Action, len(change.Monitors), err)
		}
	}
	metrics := func() int { return len(r.answer().Treatments[0].Metrics) }
	r.must(catalog.Change{Action: catalog.Put, Monitors: studyOf(t, twoArms, boughtMetric, crashedMetric, extra)})
	if added, _ := r.Monitor("m.extra"); added.Run != 2 || metrics() != 3 {
		t.Errorf("the new metric is in run %d, among %d", added.Run, metrics())
	}
	r.must(catalog.Change{Action: catalog.Restart, Name: "m", Monitors: studyOf(t, threeArms, crashedMetric)})
	if r.restart(); r.answer().Run != 3 || metrics() != 1 {
		t.Errorf("run %d has %d metrics", r.answer().Run, metrics())
	}
}

func TestAnswersSurviveRestarts(t *testing.T) {
	run := func(restart bool) []result.Record {
		r, random := studyRig(t, threeArms, boughtMetric, crashedMetric), seeded(20)
		for range 60 {
			if r.visit(random, 137, shop{bought: []float64{0.3, 0.15, 0.4}}); restart {
				r.restart()
			}
		}
		return append(r.decisions(), r.wantAnswer(decision.Adopt, "c", "b is worse than a on bought"))
	}
	sameJSON(t, run(true), run(false))
}

func TestAReleaseSoaksAndStaysFailed(t *testing.T) {
	healthy := shop{bought: []float64{0, 0}}
	r := studyRig(t, twoArms+", gate: {soak: 10m, deadline: 30m}", crashedMetric)
	r.visit(seeded(21), 3000, healthy)
	r.wait(15 * time.Minute)
	r.wantAnswer(decision.Continue, "", "soak of 10m") // time without traffic is no soak
	r.visit(seeded(22), 10, healthy)
	r.wait(time.Hour)
	if a := r.wantAnswer(decision.Adopt, "b", ""); a.Gate != decision.Pass || r.NeedsTicks() {
		t.Errorf("the gate says %s", a.Gate)
	}

	r.must(catalog.Change{Action: catalog.Restart, Name: "m", Release: "v2"})
	r.Drain()
	r.visit(seeded(23), 20, healthy)
	r.now = r.now.Add(time.Hour)
	for range 2 {
		r.visit(seeded(24), 3000, healthy)
		r.now = r.now.Add(time.Hour)
		r.restart()
	}
	answers := slices.DeleteFunc(r.decisions(), func(d result.Record) bool { return !d.IsAnswer() })
	a := r.wantAnswer(decision.KeepControl, "", "deadline of 30m")
	if len(answers) != 1 || answers[0].Release != "v2" || answers[0].Gate != decision.Fail ||
		answers[0].Reason != a.Reason || answers[0].ID != a.ID {
		t.Errorf("the log has %+v", answers)
	}
}

func TestNoGuardHidesHarm(t *testing.T) {
	const canary = "name: m, model: {type: bernoulli}, fields: {count: n}, arms: {control: a, treatment: b, allocation: 0.2}, " +
		"test: {alternative: greater, margin: 0.01}, gate: {worse: above}"
	const period = `[{"arm":"a","n":27000,"value":270},{"arm":"b","n":3000,"value":%d}]`
	for _, errors := range [][]int{{1500, 1500}, {30, 30, 900, 900, 900, 900}} {
		r := newRig(t, canary)
		for _, count := range errors {
			if r.send(period, count); count == 30 {
				r.wantAnswer(decision.Undecided, "", "sample ratio mismatch")
			}
		}
		if r.restart(); r.wantAnswer(decision.Fail, "", "higher").ID == "" || r.state().Verdict != decision.Reject {
			t.Errorf("%v: the verdict is %s", errors, r.state().Verdict)
		}
	}
}

func TestACorrectionTakesBackTheAnswerAndWhatFollowedFromIt(t *testing.T) {
	r := studyRig(t, twoArms+", fields: {unit: user, revision: v}, test: {horizon: 5000, futility: 0.4}",
		"{name: bought, role: primary, better: above, fields: {value: bought}, test: {effect: 0.2}}",
		"{name: crashed, role: guardrail, better: below, fields: {value: crashed}, test: {margin: 0.2}}",
		"{name: next, role: secondary, fields: {value: next}, test: {effect: 0.2}}")
	send := func(revision int, gain float64) {
		var rows strings.Builder
		random := seeded(25)
		for user := range 600 {
			arm := random.IntN(2)
			fmt.Fprintf(&rows, `{"user":%d,"v":%d,"arm":%q,"bought":%d,"crashed":%d,"next":%d}`+"\n", user, revision,
				armName(arm),
				flip(random, 0.2+gain*float64(arm)), flip(random, 0.1), flip(random, 0.2+0.3*float64(arm)))
		}
		r.send("%s", rows.String())
		r.wait(time.Minute)
	}
	send(1, 0.3)
	if next := r.wantAnswer(decision.Adopt, "b", "").Treatments[0].Metrics[2]; next.Verdict != decision.Reject {
		t.Fatalf("the secondary metric is %s", next.Verdict)
	}
	send(2, 0.03)
	r.restart()
	if a := r.answer(); a.Verdict == decision.Adopt || a.Treatments[0].Metrics[2].Verdict == decision.Reject ||
		len(r.logged()) != 2 {
		t.Errorf("%s; the secondary metric is %s", a.Reason, a.Treatments[0].Metrics[2].Verdict)
	}
}

func TestAReleaseCountsOnlyItsOwnRequests(t *testing.T) {
	r := newRig(t, `name: m, model: {type: bernoulli, success: ">=500"}, fields: {value: status, time: at}, `+twoArms+
		", test: {alternative: greater, margin: 0.1}, gate: {worse: above}")
	r.must(catalog.Change{Action: catalog.Restart, Name: "m", Release: "v2"})
	r.restart()
	for i := range 2000 {
		r.send(`{"arm":%q,"status":200,"at":%d}`, armName(i%2), epoch.Unix()-1)
	}
	r.wantAnswer(decision.Undecided, "", "no data")
	for i := range 400 {
		r.send(`{"arm":%q,"status":%d,"at":%d}`, armName(i%2), []int{200, 503, 404, 0}[i%4], epoch.Unix())
	}
	r.wantAnswer(decision.Fail, "", "higher")
	if arms := r.state().Arms; *arms.Control.Mean != 0 || *arms.Treatment.Mean != 0.5 {
		t.Errorf("the rates are %v and %v", *arms.Control.Mean, *arms.Treatment.Mean)
	}
}

// No segment has enough data to show by itself that its pooled rates are confounded.
func TestSegmentsOfARampAreNotPooled(t *testing.T) {
	r, random := studyRig(t, "by: site, arms: {control: a, treatment: b, allocation: 0.2}", boughtMetric), seeded(26)
	r.visit(random, 8000, shop{bought: []float64{0.2, 0.25}, shares: []float64{0.8, 0.2}})
	r.allocate(map[string]float64{"a": 0.5, "b": 0.5})
	r.visit(random, 8000, shop{bought: []float64{0.35, 0.4}})
	a, mean := r.answer(), 0.0
	for _, s := range a.Segments[0].Segments {
		mean += *s.Estimate / 20
	}
	if math.Abs(mean-*a.Estimate) > 0.01 {
		t.Errorf("the segments average %.3f, and the whole has %.3f", mean, *a.Estimate)
	}
}
