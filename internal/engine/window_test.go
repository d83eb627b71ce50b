package engine_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/base/canonical"
	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/intake"
)

const day = 24 * time.Hour

func at(offset time.Duration) string { return epoch.Add(offset).Format(time.RFC3339) }

// windowed receives its events long after they happened, as when history is sent.
func windowed(t *testing.T, window string) *rig {
	r := newRig(t, "name: m, "+twoArms+", model: {type: mean}, fields: {unit: user, time: at}, window: "+window)
	r.now = epoch.Add(1000 * day)
	return r
}

func (r *rig) event(user, arm string, offset time.Duration, value float64) {
	r.send(`{"user":%q,"arm":%q,"at":%q,"value":%v}`, user, arm, at(offset), value)
}

func TestWindowAggregatesByEventTime(t *testing.T) {
	for aggregate, want := range map[string]float64{"sum": 14, "max": 7, "first": 2, "last": 1} {
		r := windowed(t, "{length: 1d, aggregate: "+aggregate+"}")
		r.event("u", "a", 2*time.Hour, 7)
		r.event("u", "a", 9*time.Hour, 1)
		r.event("u", "a", time.Hour, 2)
		r.event("u", "", 3*time.Hour, 4)
		if s := r.state(); s.N != 0 || r.status().OpenWindows != 1 {
			t.Fatalf("%s counted early", aggregate)
		}
		r.restart()
		r.event("v", "b", 2*day, 0)
		if s := r.state(); s.N != 1 || *s.Arms.Control.Mean != want {
			t.Errorf("%s: %s", aggregate, canonical.JSON(s))
		}
	}
}

func TestLateEventsReviseTheirUnits(t *testing.T) {
	r := windowed(t, "{length: 1d}")
	r.event("u", "a", 0, 1)
	r.event("u", "b", time.Hour, 1)
	r.refused(intake.ReasonTwoArms, "sticky")
	r.event("u", "a", 2*day, 100) // after its window
	r.event("v", "b", 3*day, 1)
	r.event("u", "a", time.Hour, 2)
	r.event("w", "a", time.Hour, 5)
	r.event("x", "b", 3*day, 1)
	if s, state := r.status(), r.state(); s.Accepted != 6 || s.OpenWindows != 2 || state.N != 2 || *state.Arms.Control.Mean != 4 {
		t.Fatalf("%+v\n%s", s, canonical.JSON(state))
	}
}

func TestGraceWaitsForLateEvents(t *testing.T) {
	r := windowed(t, "{length: 1d, grace: 1d}")
	r.event("u", "a", 0, 1)
	r.event("v", "b", 36*time.Hour, 0)
	r.event("u", "a", time.Hour, 1)
	r.event("w", "b", 49*time.Hour, 0)
	if s := r.state(); s.N != 1 || *s.Arms.Control.Mean != 2 {
		t.Fatalf("%s", canonical.JSON(s))
	}
}

func TestOutageClosesNoWindow(t *testing.T) {
	r := newRig(t, "name: m, model: {type: t}, fields: {unit: user, time: at}, window: {length: 1h}")
	r.event("u", "", 0, 1)
	r.now = r.now.Add(5 * time.Hour)
	r.Tick(r.now)
	r.event("u", "", 30*time.Minute, 1)
	r.wait(31 * time.Minute)
	if s := r.state(); s.N != 1 || *s.Estimate != 2 {
		t.Fatalf("%s", canonical.JSON(s))
	}
}

// messyStream has 20 events a user and 10% duplicates. Both arms convert at 30%, b within a day and a
// after four to six.
func messyStream(random *rand.Rand, users int) (body []byte) {
	type timed struct {
		arrives time.Duration
		line    string
	}
	var events []timed
	for user := range users {
		start, arm := time.Duration(user)*20*day/time.Duration(users), random.IntN(2)
		converts := flip(random, 0.3) == 1
		for i := range 20 {
			offset, value := time.Duration(random.Int64N(int64(6*day))), 0
			switch {
			case i == 0:
				offset = 0
			case i == 1 && converts && arm == 1:
				offset, value = offset/6, 1
			case i == 1 && converts:
				offset, value = 4*day+offset/3, 1
			}
			e := timed{start + offset, fmt.Sprintf(`{"id":"%d-%d","user":%d,"arm":%q,"at":%q,"value":%d}`+"\n",
				user, i, user, armName(arm), at(start+offset), value)}
			if events = append(events, e); flip(random, 0.1) == 1 {
				events = append(events, timed{e.arrives + time.Duration(random.Int64N(int64(3*day))), e.line})
			}
		}
	}
	slices.SortStableFunc(events, func(a, b timed) int { return cmp.Compare(a.arrives, b.arrives) })
	for _, e := range events {
		body = append(body, e.line...)
	}
	return body
}

func TestMessyStreamsWithNoEffectRejectAtMostAlpha(t *testing.T) {
	const users, common = 600, "source: m, " + twoArms + ", model: {type: bernoulli}"
	monitors := parse(t,
		"name: m, "+common+", fields: {id: id, unit: user, time: at}, window: {length: 7d}",
		"name: hasty, "+common+", fields: {id: id, unit: user, time: at}, window: {length: 2d}")
	runs, wrong, fooled := testenv.Runs(40, 2000), 0, 0
	for seed := range runs {
		r := rigOf(t, engine.Options{}, monitors)
		r.Observe(intake.Message{Source: "m", Body: messyStream(seeded(seed), users)})
		s := r.status()
		if s.Accepted != 20*users || s.Duplicates < users || len(s.Refused) > 0 || r.state().N+s.OpenWindows != users {
			t.Fatalf("%+v", s)
		}
		wrong += int(s.Verdicts[decision.Reject])
		hasty, _ := r.Monitor("hasty")
		fooled += int(hasty.Verdicts[decision.Reject])
	}
	atMostAlpha(t, wrong, runs)
	if fooled < runs*9/10 {
		t.Errorf("a window shorter than the delay rejected in only %d runs, so the stream tests nothing", fooled)
	}
}
