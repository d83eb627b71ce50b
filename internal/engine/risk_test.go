package engine_test

import (
	"testing"

	"github.com/monitord/monitord/internal/base/canonical"
)

func TestARatioOfFewEventsGetsAFarEstimateOnlyOnRequest(t *testing.T) {
	for loss, far := range map[string]bool{"": false, ", loss: {type: squared}": true} {
		r, random := newRig(t, "name: m, test: {scale: ratio}, "+twoRates+loss), seeded(1)
		for i := 0; !r.HasDecisions(); i++ {
			r.send(`{"arm":%q,"value":%d}`, armName(i%2), flip(random, 0.002+0.01*float64(i%2)))
		}
		d := r.decisions()[0]
		if (d.Risk.Action.Number > 2**d.Estimate) != far || (d.Risk.Bound != nil) != far {
			t.Errorf("%s", canonical.JSON(d))
		}
	}
}
