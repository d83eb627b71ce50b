package chart

import (
	"math"
	"time"

	"gonum.org/v1/plot"
)

// clockTicks marks round times on an axis of Unix seconds. Midnight is marked with its date.
func clockTicks(lo, hi float64, location *time.Location) (ticks plot.ConstantTicks) {
	const minute, hour, day, mostSteps = 60, 3600, 86400, 6
	step := day * math.Ceil((hi-lo)/mostSteps/day)
	for _, round := range []float64{12 * hour, 6 * hour, 3 * hour, hour, 30 * minute, 10 * minute, 5 * minute, minute, 10, 1} {
		if (hi-lo)/round <= mostSteps {
			step = round
		}
	}
	// The steps are taken on the wall clock, so that they stay round across a change of its offset.
	year, month, date := time.Unix(int64(lo), 0).In(location).Date()
	for seconds := 0.0; ; seconds += step {
		t := time.Date(year, month, date+int(seconds/day), 0, 0, int(math.Mod(seconds, day)), 0, location)
		at, layout := float64(t.Unix()), "15:04"
		switch {
		case at > hi || len(ticks) > mostSteps:
			return ticks
		case at < lo:
			continue
		case hi-lo > 300*day:
			layout = time.DateOnly
		case math.Mod(seconds, day) == 0:
			layout = "2 Jan"
		case step < minute:
			layout = time.TimeOnly
		}
		ticks = append(ticks, plot.Tick{Value: at, Label: t.Format(layout)})
	}
}
