package result

import (
	"math"
	"time"

	"github.com/monitord/monitord/eprocess/detect"
	"github.com/monitord/monitord/internal/engine"
)

// Shift is what a detector knows of a change.
type Shift struct {
	// LogThreshold is the log_e at which the alarm is raised.
	LogThreshold float64  `json:"log_threshold"`
	Baseline     *float64 `json:"baseline"`
	// Kind is that of the alarm that is firing, or of the last: one of the names of [detect.Kind].
	Kind   string    `json:"kind,omitzero"`
	Size   *float64  `json:"size,omitzero"`
	OnsetN int64     `json:"onset_n,omitzero"`
	Onset  time.Time `json:"onset,omitzero"`
	// Label is the one whose share changed, and Spread says that the values swing to both sides.
	Label  string `json:"label,omitzero"`
	Spread bool   `json:"spread,omitzero"`
	// NewLevel says that an alarm resolved by lasting until it was the baseline.
	NewLevel bool `json:"new_level,omitzero"`
	// Alarm is the id of the alarm that a resolution ends, or that a worse one replaces.
	Alarm string `json:"alarm,omitzero"`
	// Escalation counts the alarms that came before this one with no resolution between.
	Escalation int `json:"escalation,omitzero"`
	// Season is the length, in seconds, of the pattern that is allowed for.
	Season float64 `json:"season_seconds,omitzero"`
	// Reaches is when the trend will reach detect.limit, if that is in sight.
	Reaches time.Time `json:"reaches_limit,omitzero"`
	// SilentSince is the time of the last value, once the next is long overdue.
	SilentSince time.Time `json:"silent_since,omitzero"`
	// BudgetLeft is the share of an objective's error budget that is left. It is below 0 once that is overspent.
	BudgetLeft *float64 `json:"budget_left,omitzero"`
}

// SeriesPoint is a value that a detector saw, beside what it expected.
type SeriesPoint struct {
	N        int64     `json:"n"`
	Time     time.Time `json:"time,omitzero"`
	Value    float64   `json:"value"`
	Expected *float64  `json:"expected"`
	// Band holds the single values that raise no alarm.
	Band Interval `json:"band"`
}

func (d *design) describeDetector(f *Finding, s detect.Status, o *engine.Outcome) {
	c := &Shift{LogThreshold: s.LogThreshold, Season: s.Season.Seconds(), Reaches: s.Reaches}
	f.LogE, f.Change = clampFinite(s.LogE), c
	if !s.Learning {
		c.Baseline = finite(s.Baseline)
	}
	if s.Budgeted {
		c.BudgetLeft = finite(1 - s.BudgetUsed)
	}
	if o == nil || s.Alarms == 0 {
		return
	}
	c.Kind, c.OnsetN, c.Spread, c.NewLevel = s.Kind.String(), s.OnsetN, s.Kind == detect.Swing, s.NewLevel
	c.Alarm, c.Escalation = o.Ends, o.Escalation
	if s.Firing {
		f.Direction = directionName(s.Direction) // of two alarms, the newer may have ended
	}
	if s.Sized {
		c.Size = finite(s.Size)
	}
	c.Onset = clockTime(s.Onset)
	if d.Unordered && s.Kind != detect.Absent {
		c.Label = d.Label(float64(s.Label))
	}
}

// clockTime is zero for a row of a file that has no times.
func clockTime(t time.Time) time.Time {
	if t.IsZero() || t.Unix() == 0 {
		return time.Time{}
	}
	return t
}

func (d *design) series(state engine.State) (series []SeriesPoint) {
	detector, ok := state.(*detect.Detector)
	if !ok {
		return nil
	}
	for _, p := range detector.Recent(math.MaxInt) {
		series = append(series, SeriesPoint{p.N, clockTime(p.Time), p.Value, finite(p.Expected), Interval{finite(p.Lo), finite(p.Hi)}})
	}
	return series
}

// silentSince returns when the last value came, if that is many of the series' usual steps ago.
func silentSince(d *detect.Detector, s *engine.Snapshot) time.Time {
	const recentPoints, overdueSteps, leastSilence = 16, 10, 15 * time.Minute
	points, last, now := d.Recent(recentPoints), clockTime(d.Latest()), s.Now
	if len(points) < 2 || last.IsZero() || now.IsZero() {
		return time.Time{}
	}
	if s.Live {
		now = time.Now()
	}
	step := points[len(points)-1].Time.Sub(points[0].Time) / time.Duration(len(points)-1)
	if now.Sub(last) < max(overdueSteps*step, leastSilence) {
		return time.Time{}
	}
	return last
}
