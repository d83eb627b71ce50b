package eprocess

import (
	"math"
	"sync"
)

// A schedule is a payoff with a table that spares most observations from computing it.
type schedule struct {
	payoff
	// logThreshold is what the payoff reaches at its finish.
	logThreshold float64
	// quiet has, for each part of the way to the horizon, a z below which a plan's floor is not reached by then.
	quiet [quietParts]float32
}

const (
	quietParts = 256
	// reserveRoom is the share of the threshold that the table leaves to the reserve and to the other side.
	reserveRoom = 0.05
	// tableSlack covers a boundary's dip between two entries of the table, and rounding.
	tableSlack = 0.01
	// mostSchedules bounds the memory of those that are kept.
	mostSchedules = 1024
)

// schedules keeps them by their thresholds, since one takes a millisecond and most designs share a few.
var schedules struct {
	sync.Mutex
	byThresholds map[[2]float64]*schedule
}

func scheduleFor(logThreshold, logFloor float64) *schedule {
	schedules.Lock()
	defer schedules.Unlock()
	key := [2]float64{logThreshold, logFloor}
	if schedules.byThresholds[key] == nil {
		if len(schedules.byThresholds)%mostSchedules == 0 {
			schedules.byThresholds = map[[2]float64]*schedule{}
		}
		schedules.byThresholds[key] = newSchedule(logThreshold-logSpent, logFloor-logSpent)
	}
	return schedules.byThresholds[key]
}

func newSchedule(logThreshold, logFloor float64) *schedule {
	s, least := &schedule{payoff: newPayoff(logThreshold), logThreshold: logThreshold}, math.Inf(1)
	for part := range s.quiet {
		least = min(least, s.boundary(float64(part+1)/quietParts, logFloor+math.Log1p(-reserveRoom)))
		s.quiet[part] = float32(least - tableSlack)
	}
	return s
}
