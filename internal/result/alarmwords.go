package result

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/eprocess/detect"
	"github.com/monitord/monitord/internal/base/plain"
	"github.com/monitord/monitord/internal/engine"
)

// ClockTime writes a time on the clock of a detector's time zone, or in UTC.
func ClockTime(m *config.Monitor, t time.Time) string {
	return t.In(cmp.Or(m.Detect.Timezone.Location(), time.UTC)).Format(time.DateTime + " MST")
}

func (w wording) change() string {
	c := w.r.Change
	var text string
	switch {
	case w.r.Verdict == decision.Alarm && c.Escalation > 0:
		text = fmt.Sprintf("Alarm, worse%s: %s.", w.at(), w.alarm())
	case w.r.Verdict == decision.Alarm:
		text = fmt.Sprintf("Alarm%s: %s.", w.at(), w.alarm())
	case w.r.Silent():
		return fmt.Sprintf("No data: %s was last seen at %s.", w.measure(), ClockTime(w.c, c.SilentSince))
	case w.r.Verdict == decision.Resolved:
		text = fmt.Sprintf("Resolved%s: %s.", cmp.Or(w.at(), " "+w.after()), w.resolution())
	case c.Baseline == nil:
		text = fmt.Sprintf("No alarm %s: the baseline is still being learnt.", w.after())
	default:
		text = fmt.Sprintf("No alarm %s.", w.after())
	}
	return text + w.outlook()
}

func (w wording) at() string {
	if w.r.Time.IsZero() {
		return ""
	}
	return " at " + ClockTime(w.c, w.r.Time)
}

func (w wording) resolution() string {
	switch c := w.r.Change; {
	case w.r.Reason == engine.KeyExpired:
		return w.measure() + " has not come back, and " + engine.KeyExpired
	case c.Kind == detect.Absent.String():
		return w.measure() + " has data again"
	case c.Kind == detect.Nearing.String():
		return w.measure() + " is no longer close to its limit"
	case c.NewLevel:
		return "the change in " + w.measure() + " has lasted so long that it is the new baseline"
	}
	return w.measure() + " is back to normal"
}

func (w wording) alarm() string {
	c, subject := w.r.Change, w.measure()
	if c.Label != "" {
		subject = fmt.Sprintf("the share of %s in %s", c.Label, subject)
	}
	moved, by := "risen", ""
	if w.r.Direction == "below" {
		moved = "fallen"
	}
	if c.Size != nil {
		by = " by about " + plain.Number(math.Abs(*c.Size))
	}
	if c.Baseline != nil && c.Label == "" {
		by += " from a baseline of " + plain.Number(*c.Baseline)
	}
	switch c.Kind {
	case detect.Absent.String():
		if c.OnsetN == 0 {
			return subject + " has had no data at all"
		}
		return fmt.Sprintf("%s has had no data since %s", subject, w.onset())
	case detect.Nearing.String():
		return subject + " is heading for its limit, or has reached it"
	case detect.Flat.String():
		return fmt.Sprintf("%s has not changed since %s", subject, w.onset())
	case detect.Calm.String():
		return fmt.Sprintf("%s varies much less than it did, probably since %s", subject, w.onset())
	case detect.Swing.String():
		moved = "begun to swing"
	case detect.Trend.String():
		moved += " steadily"
	}
	return fmt.Sprintf("%s has %s%s, probably since %s", subject, moved, by, w.onset())
}

func (w wording) onset() string {
	switch c := w.r.Change; {
	case !c.Onset.IsZero():
		return ClockTime(w.c, c.Onset)
	case w.c.Fields.Count != "": // a detector counts a row of counts as one
		return "row " + plain.Count(c.OnsetN)
	default:
		return "observation " + plain.Count(c.OnsetN)
	}
}

// Silent reports whether a detector with no alarm has stopped getting values.
func (r Record) Silent() bool {
	return r.Finding != nil && r.Change != nil && !r.Change.SilentSince.IsZero() && r.Verdict != decision.Alarm
}

// DetectorNote is what a table says of a silence, a limit or an error budget. It is empty if there is none.
func DetectorNote(m *config.Monitor, r Record) string {
	switch {
	case r.Finding == nil || r.Change == nil:
		return ""
	case !r.Change.SilentSince.IsZero():
		return "No value since " + ClockTime(m, r.Change.SilentSince) + "."
	}
	return strings.TrimSpace(wording{m, r}.outlook())
}

// outlook is a further sentence on a limit or an error budget, or nothing.
func (w wording) outlook() string {
	switch c := w.r.Change; {
	case !c.Reaches.IsZero():
		return fmt.Sprintf(" At this rate it is at %s by %s.", plain.Exact(*w.c.Detect.Limit), ClockTime(w.c, c.Reaches))
	case c.BudgetLeft == nil:
		return ""
	case *c.BudgetLeft < 0:
		return fmt.Sprintf(" The error budget is overspent by %.0f%%.", math.Ceil(-100**c.BudgetLeft))
	default:
		return fmt.Sprintf(" The error budget has %.0f%% left.", math.Floor(100**c.BudgetLeft))
	}
}
