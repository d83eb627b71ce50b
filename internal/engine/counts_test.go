package engine_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/base/canonical"
	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/intake"
)

func draw(random *rand.Rand, mean float64) float64 {
	return distuv.Poisson{Lambda: mean, Src: random}.Rand()
}

// sendSegments sends days of counts, sorted by day, arm and segment. Rates differ by segment and by day, and the last arm's are lifted.
func (r *rig) sendSegments(random *rand.Rand, shares []float64, segments int, lift float64) {
	for today := range 30 {
		for arm, share := range shares {
			for segment := range segments {
				rate := 0.02 + 0.1/float64(1+segment) + 0.02*float64(today%7/5)
				if arm == len(shares)-1 {
					rate += lift
				}
				n := draw(random, share*20000/float64(1+segment))
				r.send(`{"arm":%q,"n":%v,"value":%v}`, armName(arm), n, distuv.Binomial{N: n, P: rate, Src: random}.Rand())
			}
		}
		if today == 10 {
			r.restart()
		}
	}
}

func TestSeveralRowsOfCountsAnArmAreComparedDayByDay(t *testing.T) {
	for _, c := range []struct {
		arms   string
		shares []float64
	}{
		{"treatment: b", []float64{0.5, 0.5}},
		{"treatment: b, allocation: 0.1", []float64{0.9, 0.1}},
		{"treatment: [b, c], allocation: 0.5", []float64{0.5, 0.25, 0.25}},
	} {
		monitors := parse(t, "name: m, model: {type: bernoulli}, fields: {count: n}, test: {alpha: 0.001}, arms: {control: a, "+c.arms+"}")
		for _, segments := range []int{1, 2, 5, 16} {
			for lift, rejected := range map[float64]int64{0: 0, 0.02: 1} {
				r := rigOf(t, engine.Options{}, monitors)
				r.sendSegments(seeded(segments), c.shares, segments, lift)
				if v := r.status().Verdicts; v[decision.Reject] != rejected || v[decision.Invalid] > 0 {
					t.Errorf("%s, %d segments, lift %v: %v", c.arms, segments, lift, v)
				}
			}
		}
	}
}

func TestALostRowOfCountsOnlyDelaysTheVerdict(t *testing.T) {
	r := newRig(t, "name: m, model: {type: bernoulli}, fields: {count: n}, "+twoArms)
	r.send(`{"arm":"a","n":5000,"value":500}`)
	for range 17 {
		r.send(`{"arm":"a","n":5000,"value":500}`)
		r.send(`{"arm":"b","n":5000,"value":600}`)
	}
	if s := r.state(); s.Verdict != decision.Reject {
		t.Fatalf("%s", canonical.JSON(s))
	}
}

func TestALostRowOfCountsDoesNotCompareEachDayWithTheNext(t *testing.T) {
	r := newRig(t, "name: m, model: {type: bernoulli}, fields: {count: n}, "+twoArms)
	for today := range 12 {
		for _, arm := range []string{"a", "b"} {
			if today != 2 || arm != "a" {
				r.send(`{"arm":%q,"n":20000,"value":%d}`, arm, 1000+600*(today%7/5))
			}
		}
	}
	if s := r.state(); s.Verdict != decision.Undecided {
		t.Fatalf("%s", canonical.JSON(s))
	}
}

func TestTheGuardCountsRowsWithAnExposureOnlyIfTheyFollowTheShares(t *testing.T) {
	for fields, want := range map[string]decision.Verdict{"count: hours": decision.Undecided, "count: hours, unit: u": decision.Invalid} {
		r := newRig(t, "name: m, model: {type: poisson}, arms: {control: a, treatment: b, allocation: 0.1}, fields: {"+fields+"}")
		for i := range 60 {
			r.send(`{"u":"a%d","arm":"a","value":90,"hours":900}`, i)
			r.send(`{"u":"b%d","arm":"b","value":10,"hours":100}`, i)
		}
		if s := r.state(); s.Verdict != want {
			t.Errorf("%s: %s", fields, canonical.JSON(s))
		}
	}
}

func TestAWindowAddsUpTheExposure(t *testing.T) {
	r := newRig(t, "name: m, model: {type: poisson}, test: {null_value: 1}, fields: {unit: u, count: hours}, window: {length: 1d}")
	r.send(`{"u":1,"value":0,"hours":0}`)
	r.send(`{"u":2,"value":0,"hours":0}`)
	r.send(`{"u":1,"value":2,"hours":7.5}`)
	r.send(`{"u":1,"value":3,"hours":12.5}`)
	r.send(`{"u":1,"value":3,"hours":-1}`)
	r.refused(intake.ReasonBadValue, "count")
	r.restart()
	r.CloseWindows()
	if s := r.state(); s.N != 1 || *s.Estimate != 0.25 {
		t.Fatalf("%s", canonical.JSON(s))
	}
}

func TestALabelThatDidNotOccurCompletesItsTable(t *testing.T) {
	r := newRig(t, "name: m, model: {type: multinomial, shares: {a: 0.4, b: 0.4, c: 0.2}}, fields: {count: n}")
	for label, n := range []int{500, 500, 0} {
		r.send(`{"value":%q,"n":%d}`, armName(label), n)
	}
	if s := r.state(); s.Verdict != decision.Reject || s.N != 1000 {
		t.Fatalf("%s", canonical.JSON(s))
	}
}

func TestALiveTrialReachesItsHorizonWhenFollowUpEnds(t *testing.T) {
	const size = 100
	r := newRig(t, fmt.Sprintf("name: m, model: {type: logrank}, %s, fields: {unit: u}, test: {horizon: %d}", twoArms, size))
	for _, value := range []string{"entry", "event"} {
		for i := range size {
			if s := r.state(); s.Verdict != decision.Undecided {
				t.Fatalf("before %s %d: %s", value, i, canonical.JSON(s))
			}
			r.send(`{"u":%d,"arm":%q,"value":%q}`, i, armName(i%2), value)
		}
	}
	if s := r.state(); s.Verdict != decision.Inconclusive {
		t.Fatalf("%s", canonical.JSON(s))
	}
}

func TestADetectorStartsOnlyBetweenDaysOfCounts(t *testing.T) {
	r := newRig(t, "name: m, model: {type: bernoulli}, fields: {count: n}, detect: {}, "+twoArms)
	if r.sendSegments(seeded(1), []float64{0.5, 0.5}, 3, 0); r.HasDecisions() {
		t.Fatalf("%s", canonical.JSON(r.decisions()))
	}
	if r.sendSegments(seeded(2), []float64{0.5, 0.5}, 3, 0.02); r.state().Verdict != decision.Alarm {
		t.Fatalf("%s", canonical.JSON(r.state()))
	}
}
