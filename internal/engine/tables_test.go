package engine_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/base/canonical"
	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/internal/result"
)

const trialTable = "name: m, rows: table, " + twoArms + ", fields: {unit: patient}, model: {type: bernoulli}"

// uploadTo sends lines to a source as one file, in parts of a size, and calls between after each but the last.
func (r *rig) uploadTo(source string, about intake.Upload, lines []string, size int, between func()) {
	r.uploads++
	about.ID = fmt.Sprint("upload-", r.uploads)
	for part := range slices.Chunk(lines, size) {
		r.Observe(intake.Message{Source: source, Time: r.now, Body: []byte(strings.Join(part, "\n")), Upload: new(about)})
		about.Part++
		between()
	}
	about.Last = true
	r.Observe(intake.Message{Source: source, Time: r.now, Upload: &about})
}

func (r *rig) upload(lines []string) intake.Receipt { return r.uploadWith(intake.Upload{}, lines) }

func (r *rig) uploadWith(about intake.Upload, lines []string) intake.Receipt {
	r.uploadTo("m", about, lines, 1000, func() {})
	receipts := r.status().Uploads
	return receipts[len(receipts)-1]
}

// patients has an event in every controlEvery-th control and every treatedEvery-th treated patient.
func patients(n, controlEvery, treatedEvery int) (lines []string) {
	for i := range n {
		value := 0
		if i/2%[]int{controlEvery, treatedEvery}[i%2] == 0 {
			value = 1
		}
		lines = append(lines, fmt.Sprintf(`{"patient":%d,"arm":%q,"value":%d}`, i, armName(i%2), value))
	}
	return lines
}

func TestAnUploadSaysWhatItChanged(t *testing.T) {
	r := newRig(t, trialTable)
	first := append(patients(100, 3, 3), `{"patient":"p","arm":"a"}`)
	if got := r.upload(first); !got.Applied || got.Added != 101 || got.Pending != 1 || r.state().N != 100 {
		t.Fatalf("%+v", got)
	}
	second := append(patients(110, 3, 3)[2:], `{"patient":"p","arm":"a","value":1}`, `{"patient":0,"arm":"a","value":0}`)
	r.Drain()
	got := r.upload(second)
	if got.Added != 10 || got.Changed != 2 || got.Removed != 1 || got.Unchanged != 98 || got.Pending != 0 || r.state().N != 110 {
		t.Fatalf("%+v", got)
	}
	var log []string
	for _, entry := range r.Drain().Audit {
		log = append(log, fmt.Sprint(entry.Effect, entry.Units, entry.Hash == got.Hash))
	}
	sameJSON(t, log, []string{"updated[p] false", "corrected[0] false", "removed[1] false", "uploaded[] true"})
	slices.Reverse(second)
	if again := r.upload(second); again.Unchanged != 110 || again.Hash != got.Hash {
		t.Fatalf("the same rows in another order: %+v", again)
	}
}

func TestAnUploadAppliesWhollyOrNotAtAll(t *testing.T) {
	r := newRig(t, trialTable)
	whole := patients(200, 3, 4)
	r.upload(whole)
	before := r.state()
	renamed := strings.Split(strings.ReplaceAll(strings.Join(whole, "\n"), "value", "outcome"), "\n")
	for hint, lines := range map[string][]string{
		"remove 50 of 200":  whole[:150],
		"remove 200 of 200": renamed,
		"two rows":          append(slices.Clone(whole), `{"patient":0,"arm":"a","value":0}`),
	} {
		if got := r.upload(lines); got.Applied || !strings.Contains(got.Reason, hint) {
			t.Errorf("%s: %+v", hint, got)
		}
		sameJSON(t, r.state(), before)
	}

	r.Observe(intake.Message{Source: "m", Time: r.now, Body: []byte(whole[0]), Upload: &intake.Upload{ID: "cut"}})
	r.wait(6 * time.Minute)
	r.Observe(intake.Message{Source: "m", Time: r.now, Body: []byte(whole[0]), Upload: &intake.Upload{ID: "gap", Part: 1, Last: true}})
	for i, hint := range []string{"part of it is missing", "never came"} {
		if got := r.status().Uploads[5-i]; got.Applied || !strings.Contains(got.Reason, hint) {
			t.Errorf("%s: %+v", hint, got)
		}
	}
	sameJSON(t, r.state(), before)
	if got := r.uploadWith(intake.Upload{Confirm: true}, whole[:150]); !got.Applied || r.state().N != 150 {
		t.Fatalf("%+v", got)
	}
}

func verdicts(records []result.Record) (list []string) {
	for _, r := range records {
		list = append(list, r.Verdict.String())
	}
	return list
}

func TestACorrectionWithdrawsWhatItNoLongerSupports(t *testing.T) {
	r := newRig(t, trialTable)
	wrong, right := patients(400, 2, 6), patients(400, 2, 2)
	r.upload(wrong)
	r.restart()
	r.upload(right)
	if s := r.state(); s.Verdict != decision.Undecided {
		t.Fatalf("%s", canonical.JSON(s))
	}
	r.upload(wrong)
	got := r.decisions()
	sameJSON(t, verdicts(got), []string{"reject", "withdrawn", "reject"})
	if got[1].Withdraws != got[0].ID || got[2].ID == got[0].ID || !strings.Contains(got[1].Reason, "corrected") {
		t.Fatalf("%s", canonical.JSON(got))
	}
}

func TestDriftAndASmallCorrectionWithdrawNothing(t *testing.T) {
	r := newRig(t, trialTable)
	lines := patients(400, 2, 6)
	r.upload(lines)
	for i := range 6000 {
		lines = append(lines, fmt.Sprintf(`{"patient":"later-%d","arm":%q,"value":%d}`, i, armName(i%2), i/2%2))
	}
	lines[0] = `{"patient":0,"arm":"a","value":0}`
	r.upload(lines)
	if s := r.state(); s.Verdict != decision.Reject || s.Standing != engine.Weakened || len(r.decisions()) != 1 {
		t.Fatalf("%s", canonical.JSON(s))
	}
}

// weeklyTrial has no effect. An outcome is known four weeks after entry, but a control's event already after one.
// One value in twenty is wrong until the next export, and one patient in fifty withdraws.
func weeklyTrial(random *rand.Rand, model string) (exports [][]string) {
	const weeks, perWeek = 16, 20
	type patient struct {
		arm, leaves, wrongAt int
		value                float64
	}
	list := make([]patient, weeks*perWeek)
	for i := range list {
		p := &list[i]
		p.arm, p.leaves, p.wrongAt = random.IntN(2), math.MaxInt, -1
		p.value = map[string]float64{
			"bernoulli": float64(flip(random, 0.3)), "mean": math.Exp(random.NormFloat64() / 2), "logrank": 100 * random.ExpFloat64(),
		}[model]
		if flip(random, 0.02) == 1 {
			p.leaves = 1 + random.IntN(8)
		}
		if flip(random, 0.05) == 1 {
			p.wrongAt = 4
		}
	}
	for week := 1; week <= weeks+4; week++ {
		var lines []string
		for i, p := range list[:min(week, weeks)*perWeek] {
			age := week - i/perWeek
			line := fmt.Sprintf(`{"patient":%d,"arm":%q,"entered":%q`, i, armName(p.arm), at(time.Duration(i/perWeek)*7*day))
			if age == p.wrongAt {
				p.value = list[random.IntN(len(list))].value
			}
			switch followed := float64(7 * age); {
			case age > p.leaves:
				continue
			case model == "logrank":
				line += fmt.Sprintf(`,"days":%.0f,"value":%t`, math.Ceil(min(p.value, followed)), p.value <= followed)
			case age >= 4 || p.arm == 0 && p.value >= 1:
				line += fmt.Sprintf(`,"value":%.4g`, p.value)
			}
			lines = append(lines, line+"}")
		}
		exports = append(exports, lines)
	}
	return exports
}

func TestWeeklyExportsWithNoEffectRejectAtMostAlpha(t *testing.T) {
	for model, effect := range map[string]string{"bernoulli": "0.15", "mean": "0.2", "logrank": "0.4"} {
		fields := "unit: patient, entered: entered"
		if model == "logrank" {
			fields += ", duration: days"
		}
		common := fmt.Sprintf("source: m, rows: table, %s, fields: {%s}, model: {type: %s}", twoArms, fields, model)
		monitors := parse(t, "name: m, "+common, "name: tuned, test: {effect: "+effect+"}, "+common)
		runs, wrong := testenv.Runs(20, 2000), map[string]int{}
		for seed := range runs {
			r := rigOf(t, engine.Options{}, monitors)
			for _, lines := range weeklyTrial(seeded(seed), model) {
				r.uploadWith(intake.Upload{Confirm: true}, lines)
			}
			rejected := map[string]int{}
			for _, d := range r.Drain().Decisions {
				if d.Snapshot.Outcome.Verdict == decision.Reject {
					rejected[d.Definition.Config.Name] = 1
				}
			}
			wrong["m"], wrong["tuned"] = wrong["m"]+rejected["m"], wrong["tuned"]+rejected["tuned"]
		}
		t.Logf("%s: %d of %d trials ever rejected, and %d with test.effect", model, wrong["m"], runs, wrong["tuned"])
		atMostAlpha(t, wrong["m"], runs)
		atMostAlpha(t, wrong["tuned"], runs)
	}
}

// dailyUsers is a table of users who all end at 20%. Those of b convert at once, and those of a after five days.
func dailyUsers(today int) (lines []string) {
	for user := range 400 * min(today+1, 12) {
		value := 0
		if user/2%5 == 0 && (user%2 == 1 || today >= user/400+5) {
			value = 1
		}
		lines = append(lines, fmt.Sprintf(`{"user":%d,"arm":%q,"entered":%q,"value":%d}`,
			user, armName(user%2), at(time.Duration(user/400)*day), value))
	}
	return lines
}

func TestOutcomesThatAreNotFinalLeaveNoVerdict(t *testing.T) {
	const common = "name: m, " + twoArms + ", model: {type: bernoulli}, "
	for design, want := range map[string][]string{
		"rows: table, fields: {unit: user, entered: entered}, window: {length: 7d}": nil,
		// These can't know until values begin to change.
		"rows: table, fields: {unit: user}": {"reject", "withdrawn"},
		"fields: {unit: user}":              {"reject", "withdrawn"},
	} {
		r := newRig(t, common+design)
		for today := range 20 {
			r.upload(dailyUsers(today))
		}
		if got := verdicts(r.decisions()); !slices.Equal(got, want) || r.state().Verdict != decision.Undecided {
			t.Errorf("%s: %v, and then %s", design, got, canonical.JSON(r.state()))
		}
	}
}

func TestSurvivalFromDatesIsReplayedInCalendarTime(t *testing.T) {
	const design = "name: m, " + twoArms + ", model: {type: logrank}, fields: {unit: patient, entered: entered, ended: ended}"
	var lines []string
	random := seeded(1)
	for i := range 300 {
		entered, lives := time.Duration(i)*day, time.Duration(1+random.ExpFloat64()*float64(100+150*(i%2)))*day
		lines = append(lines, fmt.Sprintf(`{"patient":%d,"arm":%q,"entered":%q,"ended":%q,"value":%t}`,
			i, armName(i%2), at(entered), at(min(entered+lives, 500*day)), entered+lives <= 500*day))
	}
	r := newRig(t, design)
	r.upload(lines)
	decided := r.decisions()
	if len(decided) != 1 || decided[0].Verdict != decision.Reject || decided[0].N >= 300 || r.state().N != 300 {
		t.Fatalf("%s", canonical.JSON(decided))
	}
	// The look that decided can be taken again, from a table in any order.
	slices.Reverse(lines)
	again := newRig(t, design+", rows: table")
	again.uploadWith(intake.Upload{AsOf: decided[0].Time}, lines)
	if s := again.state(); s.N != decided[0].N || math.Abs(s.LogE-decided[0].LogE) > 1e-9 {
		t.Fatalf("as of %v: %s\nbut the decision was %s", decided[0].Time, canonical.JSON(s), canonical.JSON(decided[0]))
	}
}

func TestTotalsAreJudgedAsTheyStand(t *testing.T) {
	const design = "name: m, rows: totals, " + twoArms + ", model: {type: bernoulli}, fields: {count: users, time: day}"
	report := func(r *rig, arm string, today, users, converted int) {
		r.send(`{"arm":%q,"day":%q,"users":%d,"value":%d}`, arm, at(time.Duration(today)*day), users, converted)
	}
	r, clean := newRig(t, design), newRig(t, design)
	report(r, "a", 1, 1000, 100)
	report(r, "b", 1, 1000, 104)
	report(r, "b", 2, 9000, 1400) // a's report of this day is lost
	r.restart()
	report(r, "a", 3, 10000, 1500)
	report(r, "a", 1, 1000, 100) // late
	report(r, "b", 3, 10010, 1530)
	report(clean, "a", 3, 10000, 1500)
	report(clean, "b", 3, 10010, 1530)
	if sameJSON(t, r.state(), clean.state()); len(r.decisions()) != 0 || r.state().N != 20010 {
		t.Fatalf("%s", canonical.JSON(r.state()))
	}
	report(r, "a", 4, 11000, 1650)
	report(r, "b", 4, 11000, 2650) // the sum rises by more than the count
	report(r, "b", 4, 11000, 1660)
	sameJSON(t, verdicts(r.decisions()), []string{"reject", "withdrawn"})
}

func TestRunningTotalsWithNoEffectRejectAtMostAlpha(t *testing.T) {
	monitors := parse(t, "name: m, rows: totals, "+twoArms+", model: {type: bernoulli}, fields: {count: users}")
	runs, wrong := testenv.Runs(300, 2000), 0
	for seed := range runs {
		r, random := rigOf(t, engine.Options{}, monitors), seeded(seed)
		var users, converted [2]int
		for range 60 {
			for range 100 {
				arm := random.IntN(2)
				users[arm], converted[arm] = users[arm]+1, converted[arm]+flip(random, 0.1)
			}
			for arm := range 2 {
				if flip(random, 0.05) == 0 {
					r.send(`{"arm":%q,"users":%d,"value":%d}`, armName(arm), users[arm], converted[arm])
				}
			}
		}
		wrong += min(len(r.Drain().Decisions), 1)
	}
	t.Logf("%d of %d runs reached any decision", wrong, runs)
	atMostAlpha(t, wrong, runs)
}

// followedFor has 100 patients, a tenth of whom relapse, and every tenth of whom dies on a later day than the last.
func followedFor(days int) (lines []string) {
	for i := range 100 {
		lines = append(lines, fmt.Sprintf(`{"patient":%d,"arm":%q,"relapse":%t,"days":%d,"died":%t}`,
			i, armName(i%2), i/2%10 == 0, min(days, 10*i+5), 10*i+5 <= days))
	}
	return lines
}

func TestAStudyTakesAnUploadForAllItsMetricsOrNone(t *testing.T) {
	c := testenv.Must(config.Parse("test.yaml", []byte("studies: [{name: s, source: m, rows: table, "+twoArms+", metrics: ["+
		"{name: relapse, role: primary, better: below, model: {type: bernoulli}, fields: {unit: patient, value: relapse}},"+
		"{name: death, role: primary, better: below, model: {type: logrank}, fields: {unit: patient, value: died, duration: days}}]}]")))
	r := rigOf(t, engine.Options{}, c.Monitors)
	r.uploadTo("m", intake.Upload{}, followedFor(200), 30, func() {})
	before := r.evidence()
	r.uploadTo("m", intake.Upload{}, followedFor(100)[2:], 30, func() {}) // an older export
	for _, s := range r.Monitors() {
		if got := s.Uploads[1]; got.Applied || !got.Unconfirmed {
			t.Errorf("%s: %+v", s.Config.Name, got)
		}
	}
	sameJSON(t, r.evidence(), before)
}

func TestATableReachesItsHorizonWhenNoMoreCanCome(t *testing.T) {
	const common = "name: m, rows: table, test: {horizon: 100}, " + twoArms
	r := newRig(t, common+", model: {type: logrank}, fields: {unit: patient, value: died, duration: days}")
	if r.upload(followedFor(100)); r.state().Verdict != decision.Undecided {
		t.Errorf("follow-up goes on after the last entry: %s", canonical.JSON(r.state()))
	}
	if r.uploadWith(intake.Upload{Complete: true}, followedFor(400)[2:]); r.state().Verdict != decision.Inconclusive {
		t.Errorf("two have withdrawn, and the rest are complete: %s", canonical.JSON(r.state()))
	}

	r = newRig(t, common+", model: {type: bernoulli}, fields: {unit: patient}")
	lines := append(patients(99, 3, 3), `{"patient":"lost","arm":"b"}`)
	if r.upload(lines); r.state().Verdict != decision.Undecided {
		t.Errorf("an outcome is pending: %s", canonical.JSON(r.state()))
	}
	if r.uploadWith(intake.Upload{Complete: true}, lines); r.state().Verdict != decision.Inconclusive {
		t.Errorf("it will never come: %s", canonical.JSON(r.state()))
	}
}

func TestSurvivorsNeedADate(t *testing.T) {
	r := newRig(t, "name: m, rows: table, "+twoArms+", model: {type: logrank}, fields: {unit: patient, entered: entered, ended: ended}")
	r.send(`{"patient":1,"arm":"a","entered":"2030-01-01","value":"censored"}`)
	r.refused(intake.ReasonMissing, "last contact")
}

func TestABlindedReceiptCountsNoEvents(t *testing.T) {
	seen := func(events int) string {
		monitors := parse(t, "name: m, "+twoArms+", model: {type: logrank}, fields: {unit: patient}")
		monitors[0].Blinded = true
		r := rigOf(t, engine.Options{}, monitors)
		var lines []string
		for i := range 10 + events {
			lines = append(lines, fmt.Sprintf(`{"patient":%d,"arm":"a","value":%q}`, i%10, []string{"entry", "event"}[i/10]))
		}
		r.upload(lines)
		s := r.status()
		s.Blind()
		return string(canonical.JSON(s)) + string(canonical.JSON(r.Drain().Audit))
	}
	sameJSON(t, seen(2), seen(5))
}
