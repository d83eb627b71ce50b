package engine_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/base/canonical"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/internal/result"
)

const watcher = "name: m, model: {type: rank}, "

// sendLevel sends a noisy value a minute.
func (r *rig) sendLevel(level float64, rows int, backfill bool) {
	for range rows {
		r.now = r.now.Add(time.Minute)
		body := fmt.Appendf(nil, `{"value":%v}`, level+seeded(int(r.now.Unix())).NormFloat64())
		r.Observe(intake.Message{Source: "m", Time: r.now, Body: body, Backfill: backfill})
	}
}

func (r *rig) wantVerdicts(want string) []result.Record {
	r.t.Helper()
	records, got := r.decisions(), []string{}
	for _, record := range records {
		got = append(got, record.Verdict.String())
	}
	if strings.Join(got, " ") != want {
		r.t.Fatalf("the decisions are %q, want %q: %s", got, want, canonical.JSON(records))
	}
	return records
}

func (r *rig) wantSentence(record result.Record, parts ...string) {
	r.t.Helper()
	for _, part := range parts {
		if got := result.Sentence(r.status().Config, record); !strings.Contains(got, part) {
			r.t.Errorf("%q lacks %q", got, part)
		}
	}
}

func TestAWorseAlarmReplacesTheOneThatIsFiring(t *testing.T) {
	r := newRig(t, watcher+"detect: {}")
	r.sendLevel(100, 500, false)
	r.sendLevel(80, 30, false)
	r.restart()
	r.sendLevel(5000, 30, false)
	r.sendLevel(100, 5, false)
	d := r.wantVerdicts("alarm alarm resolved")
	if d[1].Change.Alarm != d[0].ID || d[2].Change.Alarm != d[1].ID || d[1].Change.Escalation != 1 || d[2].Change.Escalation != 1 {
		t.Errorf("they are not linked: %+v, %+v", d[1].Change, d[2].Change)
	}
	r.wantSentence(d[1], "worse", "risen by about 4,9", "from a baseline of ", " UTC")
}

func TestABackfillRaisesOnlyWhatIsFiringNow(t *testing.T) {
	r := newRig(t, watcher+"detect: {}")
	r.sendLevel(100, 500, true)
	r.sendLevel(200, 20, true)
	r.sendLevel(100, 500, true)
	began := r.now.Add(time.Minute)
	r.sendLevel(300, 20, true)
	r.restart()
	if r.wantVerdicts(""); r.status().Verdicts[decision.Alarm] != 0 {
		t.Fatal("an alarm of the past is shown as firing")
	}
	r.sendLevel(300, 1, false)
	if alarm := r.wantVerdicts("alarm")[0]; !alarm.Change.Onset.Equal(began) || math.Abs(*alarm.Change.Size-200) > 2 {
		t.Errorf("got %+v", alarm.Change)
	}
}

func TestAKeyThatVanishesRaisesAnAlarm(t *testing.T) {
	r := newRig(t, watcher+"by: [host], expire: 3h, detect: {absent_after: 16m}")
	report := func(minutes int, hosts ...string) {
		for range minutes {
			for _, host := range hosts {
				r.send(`{"host":%q,"value":1}`, host)
			}
			r.wait(time.Minute)
		}
	}
	report(5, "a", "b", "c")
	report(14, "a")
	r.wantVerdicts("")
	r.restart()
	report(3, "a")
	r.wantSentence(r.wantVerdicts("alarm alarm")[0], "has had no data since")
	report(1, "a", "b")
	r.wantSentence(r.wantVerdicts("resolved")[0], "has data again")
	report(200, "a", "b")
	if r.wantSentence(r.wantVerdicts("resolved")[0], "has not come back"); r.status().Hypotheses != 2 {
		t.Error("the key that never came back has not expired")
	}
}

func TestASilentSeriesIsNotCalledWell(t *testing.T) {
	r := newRig(t, watcher+"detect: {}")
	r.now = time.Now().Add(-100 * time.Minute)
	r.sendLevel(100, 100, false)
	r.wantSentence(r.state(), "No alarm")

	r = newRig(t, watcher+"detect: {}")
	r.now = time.Now().Add(-200 * time.Minute)
	r.sendLevel(100, 100, false)
	r.wantSentence(r.state(), "No data", r.now.UTC().Format(time.DateTime))
}

func TestAPauseKeepsMaintenanceOutOfTheBaseline(t *testing.T) {
	r := newRig(t, watcher+"detect: {accept_after: 50}", "name: test, model: {type: t}, test: {null_value: 0}")
	pause := catalog.Change{Action: catalog.PauseLearning, Name: "m", Length: config.Duration(10 * time.Hour)}
	r.sendLevel(100, 300, false)
	r.must(pause)
	r.restart()
	r.sendLevel(0, 200, false)
	r.wantVerdicts("alarm")
	pause.Length = 0
	r.must(pause)
	r.sendLevel(0, 2, false)
	if end := r.wantVerdicts("resolved")[0]; !end.Change.NewLevel {
		t.Error("learning did not resume")
	}
	if pause.Name = "test"; !errors.Is(r.Apply(pause), catalog.ErrConflict) {
		t.Error("a test was paused")
	}
}

func TestASeasonFollowsTheOffsetThatRowsCarry(t *testing.T) {
	r, random := newRig(t, watcher+"fields: {time: time}, detect: {season: 1d, false_alarm_every: 25000}"), seeded(1)
	for i := range 17 * 288 {
		at := epoch.Add(time.Duration(i) * 5 * time.Minute).In(time.FixedZone("", 3600*(1+i/(14*288))))
		load := 100.0
		if at.Hour() >= 8 && at.Hour() < 18 {
			load = 300
		}
		r.send(`{"time":%q,"value":%v}`, at.Format(time.RFC3339), load*(1+0.05*random.NormFloat64()))
	}
	r.wantVerdicts("")
}

func TestAnObjectiveSaysWhatIsLeftOfItsBudget(t *testing.T) {
	r := newRig(t, "name: m, fields: {count: n}, model: {type: bernoulli}, test: {null_value: 0.001}, detect: {direction: above, budget_period: 1d}")
	for range 24 * 60 {
		r.send(`{"value":1,"n":4000}`)
	}
	r.wantSentence(r.state(), "The error budget has 7")
}
