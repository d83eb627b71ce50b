package engine_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/base/canonical"
	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/engine"
)

const plannedTrial = "name: m, " + twoArms + ", fields: {unit: id}, collection: {type: planned}, "

// Dropout that has nothing to do with the arm or the outcome may cost a trial a quarter of its findings.
func TestEvenDropoutCostsLittlePower(t *testing.T) {
	monitors, runs := parse(t, plannedTrial+"model: {type: mean}, test: {horizon: 600}"), testenv.Runs(40, 500)
	found := func(dropout float64) (rejected int) {
		for seed := range runs {
			r := rigOf(t, engine.Options{}, monitors)
			r.generate(seed, 800, func(random *rand.Rand, i int, arm string) string {
				if flip(random, dropout) == 1 {
					return fmt.Sprintf(`{"id":%d,"arm":%q}`, i, arm)
				}
				return fmt.Sprintf(`{"id":%d,"arm":%q,"value":%.3f}`, i, arm, random.NormFloat64()+map[string]float64{"b": 0.27}[arm])
			})
			if r.state().Verdict == decision.Reject {
				rejected++
			}
		}
		return rejected
	}
	whole, partial := found(0), found(0.15)
	if t.Logf("of %d trials, %d reject with no dropout and %d with 15%%", runs, whole, partial); 4*partial < 3*whole {
		t.Error("too many are withheld")
	}
}

func TestAPlannedTestOfABiasedSampleGivesNoVerdict(t *testing.T) {
	monitors, runs, rejected := parse(t, plannedTrial+"model: {type: bernoulli}, test: {horizon: 1000}"), testenv.Runs(40, 500), 0
	for seed := range runs {
		r := rigOf(t, engine.Options{}, monitors)
		if r.generate(seed, 1100, spoilt(`"arm":"b"`)); r.state().Verdict == decision.Reject {
			rejected++
		}
	}
	if t.Logf("%d of %d reject", rejected, runs); rejected > runs/20 {
		t.Error("more than 5% do")
	}
}

// Two in five of b's events are blank, which hides its effect.
func TestABiasedSampleDoesNotEndATest(t *testing.T) {
	for _, test := range []string{"{horizon: 1000, futility: 0.2}", "{horizon: 800}"} {
		monitors, stopped := parse(t, plannedTrial+"model: {type: bernoulli}, test: "+test), 0
		const runs = 20
		for seed := range runs {
			r := rigOf(t, engine.Options{}, monitors)
			r.generate(seed, 950, func(random *rand.Rand, i int, arm string) string {
				value := flip(random, map[string]float64{"a": 0.2, "b": 0.3}[arm])
				if value == 1 && arm == "b" && flip(random, 0.4) == 1 {
					return fmt.Sprintf(`{"id":%d,"arm":"b"}`, i)
				}
				return fmt.Sprintf(`{"id":%d,"arm":%q,"value":%d}`, i, arm, value)
			})
			if r.state().Verdict == decision.Inconclusive {
				stopped++
			}
		}
		if stopped > 1 {
			t.Errorf("%s: %d of %d are inconclusive", test, stopped, runs)
		}
	}
}

// The arms convert alike, but b takes longer. No one upload changes ten outcomes.
func TestOutcomesThatRiseAFewAtATimeLeaveNoVerdict(t *testing.T) {
	r := newRig(t, "name: m, "+rates+", rows: table, fields: {unit: id}")
	export := func(today, entered int) (lines []string) {
		for i := range entered {
			bought := i/2%3 == 0 && today >= i/12+1+20*(i%2)
			lines = append(lines, fmt.Sprintf(`{"id":%d,"arm":%q,"value":%t}`, i, armName(i%2), bought))
		}
		return lines
	}
	for today := range 30 {
		r.upload(export(today, 12*(today+1)))
		r.restart()
	}
	if s := r.state(); !s.Withheld || slices.Contains(verdicts(r.decisions()), "reject") {
		t.Fatalf("%v, and then %s", verdicts(r.decisions()), canonical.JSON(s))
	}
	r.upload(export(60, 360))
	if r.upload(export(61, 360)); r.state().Withheld {
		t.Fatalf("the table has settled, but %s", canonical.JSON(r.state()))
	}
}
