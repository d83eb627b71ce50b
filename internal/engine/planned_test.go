package engine_test

import (
	"testing"

	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/base/canonical"
)

func TestFutilityEndsAHopelessTestWithItsConditionalPower(t *testing.T) {
	for _, collection := range []string{"planned", "mixture"} {
		r := newRig(t, "name: m, collection: {type: "+collection+"}, test: {horizon: 4000, futility: 0.1}, "+twoRates)
		for i := 0; !r.HasDecisions(); i++ {
			r.send(`{"arm":%q,"value":%d}`, armName(i%2), i/2%2)
		}
		d := r.decisions()[0]
		if d.Verdict != decision.Inconclusive || !d.Hopeless || d.N < 500 || d.N > 3000 ||
			*d.ConditionalPower >= 0.1 || *d.PowerAtTrend > *d.ConditionalPower || *d.PowerAtDesign < *d.ConditionalPower {
			t.Errorf("%s", canonical.JSON(d))
		}
	}
}

func TestAnAdjustedEstimateHasARiskBound(t *testing.T) {
	r, random := newRig(t, "name: m, collection: {type: planned}, test: {horizon: 4000}, "+twoRates), seeded(1)
	for i := 0; !r.HasDecisions(); i++ {
		r.send(`{"arm":%q,"value":%d}`, armName(i%2), flip(random, 0.2+0.1*float64(i%2)))
	}
	if d := r.decisions()[0]; d.Verdict != decision.Reject || d.Adjusted.RiskBound == nil || *d.Adjusted.RiskBound < *d.Risk.Bound {
		t.Errorf("no estimate has a lower bound than the minimax one: %s", canonical.JSON(d))
	}
}

func TestAFewWaitingTimesGetNoFarEstimate(t *testing.T) {
	r := newRig(t, "name: m, model: {type: exponential}, test: {null_value: 1, horizon: 2}")
	r.send(`{"value":7.1}`)
	r.send(`{"value":9.2}`)
	if d := r.decisions()[0]; d.Risk.Action.Number != *d.Estimate || d.Risk.Bound != nil {
		t.Errorf("%s", canonical.JSON(d))
	}
}

func TestAStakeTrustsNoModelBeyondOneInAMillion(t *testing.T) {
	r := newRig(t, "name: m, model: {type: gaussian, sd: 1}, fields: {count: n}, "+
		"loss: {cuts: [0], actions: {ship: [10, 0], hold: [0, 3]}, budget: 1}")
	for !r.HasDecisions() {
		r.send(`{"value":100,"n":100}`)
	}
	if d := r.decisions()[0]; *d.Risk.Stake > 1.001e5 || *d.Risk.Stake < 0.999e5 {
		t.Errorf("%s", canonical.JSON(d))
	}
}
