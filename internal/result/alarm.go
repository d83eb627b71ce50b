package result

import (
	"fmt"
	"math"
	"time"

	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/eprocess/detect"
	"github.com/monitord/monitord/internal/base/plain"
	"github.com/monitord/monitord/internal/engine"
)

// Shift is what a detector knows of a change.
type Shift struct {
	// LogThreshold is the log_e at which the alarm is raised.
	LogThreshold float64   `json:"log_threshold"`
	Baseline     *float64  `json:"baseline"`
	Size         *float64  `json:"size,omitzero"`
	OnsetN       int64     `json:"onset_n,omitzero"`
	Onset        time.Time `json:"onset,omitzero"`
	// Label is the one whose share changed, and Spread says that the values swing to both sides.
	Label  string `json:"label,omitzero"`
	Spread bool   `json:"spread,omitzero"`
	// NewLevel says that an alarm resolved by lasting until it was the baseline.
	NewLevel bool `json:"new_level,omitzero"`
	// Alarm is the id of the alarm that a resolution ends.
	Alarm string `json:"alarm,omitzero"`
}

func (d *design) describeDetector(f *Finding, s detect.Status, o *engine.Outcome) {
	f.LogE, f.Change = clampFinite(s.LogE), &Shift{LogThreshold: s.LogThreshold}
	if !s.Learning {
		f.Change.Baseline = finite(s.Baseline)
	}
	if o == nil || s.Alarms == 0 {
		return
	}
	c := f.Change
	c.OnsetN, c.Spread, c.NewLevel, c.Alarm = s.OnsetN, s.Spread, s.NewLevel, o.Ends
	if s.Sized {
		c.Size = finite(s.Size)
	}
	if d.Timed {
		c.Onset = s.Onset
	}
	if d.Unordered {
		c.Label = d.Label(float64(s.Label))
	}
}

func (w wording) change() string {
	c := w.r.Change
	switch {
	case w.r.Verdict == decision.Resolved && c.NewLevel:
		return fmt.Sprintf("Resolved %s: the change in %s has lasted so long that it is the new baseline.", w.after(), w.measure())
	case w.r.Verdict == decision.Resolved:
		return fmt.Sprintf("Resolved %s: %s is back to normal.", w.after(), w.measure())
	case w.r.Verdict != decision.Alarm && c.Baseline == nil:
		return fmt.Sprintf("No alarm %s: the baseline is still being learnt.", w.after())
	case w.r.Verdict != decision.Alarm:
		return fmt.Sprintf("No alarm %s.", w.after())
	}
	subject, moved, by := w.measure(), "risen", ""
	if c.Label != "" {
		subject = fmt.Sprintf("the share of %s in %s", c.Label, subject)
	}
	if c.Spread {
		moved = "begun to swing"
	} else if w.r.Direction == "below" {
		moved = "fallen"
	}
	if c.Size != nil {
		by = " by about " + plain.Number(math.Abs(*c.Size))
	}
	if c.Baseline != nil && c.Label == "" {
		by += " from a baseline of " + plain.Number(*c.Baseline)
	}
	since := "observation " + plain.Count(c.OnsetN)
	if w.c.Fields.Count != "" { // a detector counts a row of counts as one
		since = "row " + plain.Count(c.OnsetN)
	}
	if !c.Onset.IsZero() {
		since = c.Onset.UTC().Format(time.DateTime) + " UTC"
	}
	return fmt.Sprintf("Alarm: %s has %s%s, probably since %s.", subject, moved, by, since)
}
