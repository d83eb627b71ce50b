package web

import (
	"fmt"
	"time"

	"github.com/monitord/monitord/internal/base/plain"
	"github.com/monitord/monitord/internal/result"
)

// progress is how far a test has come towards its horizon.
type progress struct {
	Name       string
	N, Horizon int64
	// Expected says when the horizon will come, and Outlook how likely a rejection is by then.
	Expected, Outlook string
}

// progressOf returns nil for a monitor with no horizon, and for a blinded state whose size is not that of its test.
func progressOf(m result.Monitor, state result.Record, open bool, trail []result.Moment, now time.Time) *progress {
	c := m.Config
	if c.Test.Horizon == 0 || state.Blinded && c.HypothesesPerKey() > 1 {
		return nil
	}
	p := &progress{Name: state.Metric, N: state.N, Horizon: c.Test.Horizon}
	if !open || !m.Active() {
		return p
	}
	if !state.Blinded {
		p.Outlook = state.OutlookNote()
	}
	pace := result.PaceOf(trail)
	switch left := p.Horizon - p.N; {
	case c.Live():
		p.Expected = "The horizon comes once that many have had their event or been censored."
	case left <= 0:
	case pace.PerDay <= 0:
		p.Expected = "There is no expected date until the rows span some time."
	case pace.OwnTimes && !m.LatestTime.IsZero():
		p.Expected = expected(pace, left, m.LatestTime) + " That is by the dates in the rows."
	default:
		p.Expected = expected(pace, left, now)
	}
	return p
}

func expected(pace result.Pace, left int64, from time.Time) string {
	const day, mostDays = 24 * time.Hour, 3650
	days, layout := float64(left)/pace.PerDay, "on about 2 January 2006"
	if days > mostDays {
		return fmt.Sprintf("At the recent %s a day, the horizon is more than ten years off.", plain.Number(pace.PerDay))
	} else if days < 2 {
		layout = "at about 15:04 UTC on 2 January 2006"
	}
	return fmt.Sprintf("At the recent %s a day, the horizon comes %s.",
		plain.Number(pace.PerDay), from.Add(time.Duration(days*float64(day))).UTC().Format(layout))
}
