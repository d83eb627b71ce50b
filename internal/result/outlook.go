package result

import (
	"fmt"

	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/engine"
)

// Outlook is the conditional power of a test that has not come to its horizon.
type Outlook struct {
	// ConditionalPower is the chance of rejecting by the horizon, which test.futility is compared with.
	ConditionalPower *float64 `json:"conditional_power,omitzero"`
	// PowerAtDesign is that chance under the effect that the horizon is sized for, and PowerAtTrend under the estimate.
	PowerAtDesign *float64 `json:"conditional_power_at_design,omitzero"`
	PowerAtTrend  *float64 `json:"conditional_power_at_trend,omitzero"`
	// Hopeless says that test.futility ended the test. The chances are then those at that point.
	Hopeless bool `json:"stopped_for_futility,omitzero"`
}

func (d *design) outlook(p eprocess.Process, s *engine.Snapshot) (out Outlook, err error) {
	if o := s.Outcome; o != nil {
		if o.Verdict != decision.Inconclusive || o.Frozen == nil {
			return out, nil
		}
		state, err := d.thaw(o.Frozen)
		if err != nil {
			return out, err
		}
		p = state.(eprocess.Process)
		if out.Hopeless = d.Futility > 0 && o.N-engine.StillAtRisk(p) < d.Test.Horizon; !out.Hopeless {
			return out, nil
		}
	}
	if o, ok := d.Outlook(p, s.LogThreshold); ok {
		out.ConditionalPower, out.PowerAtDesign, out.PowerAtTrend = finite(o.Chance), finite(o.AtDesign), finite(o.AtTrend)
	}
	return out, nil
}

// Chance words a conditional power, which is never known to be 0 or 1.
func Chance(share float64) string {
	switch {
	case share < 0.001:
		return "under 0.1%"
	case share > 0.99:
		return "over 99%"
	case share < 0.1:
		return fmt.Sprintf("%.1f%%", 100*share)
	}
	return fmt.Sprintf("%.0f%%", 100*share)
}

// OutlookNote gives a finding's conditional power in a sentence, if it has one.
func (o Outlook) OutlookNote() string {
	if o.ConditionalPower == nil || o.PowerAtDesign == nil || o.PowerAtTrend == nil {
		return ""
	}
	return fmt.Sprintf("The conditional power, or chance of rejecting by the horizon, is %s. "+
		"It is %s if the effect is the one that the horizon is sized for, and %s if it is as estimated.",
		Chance(*o.ConditionalPower), Chance(*o.PowerAtDesign), Chance(*o.PowerAtTrend))
}
