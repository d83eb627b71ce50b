package plan

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/numeric"
)

// Timing says how participants come and go. Its times are all in one unit, such as months.
type Timing struct {
	// Accrual is how many enter in a unit of time, in all arms.
	Accrual float64
	// Dropout is the share that leave with no outcome. With a Median, it is the share that do within DropoutTime.
	Dropout, DropoutTime float64
	// Median is the control arm's median time to an event. FollowUp is the time from the last entry to the end.
	Median, FollowUp float64
}

// DefaultDropoutTime is a year of months.
const DefaultDropoutTime = 12

// Calendar turns a horizon into participants, events and time.
type Calendar struct {
	// Enrol is how many must enter, in all arms.
	Enrol int64 `json:"enrol"`
	// Events is how many a survival test has at its horizon, and MeanEvents at its stop.
	Events     int64 `json:"events,omitzero"`
	MeanEvents int64 `json:"mean_events,omitzero"`
	// AccrualTime is how long entry takes. Duration is the time to the horizon, and MeanDuration to the mean stop.
	AccrualTime  float64 `json:"accrual_time,omitzero"`
	Duration     float64 `json:"duration,omitzero"`
	MeanDuration float64 `json:"mean_duration,omitzero"`
}

func (t Timing) check(m *config.Monitor, baseline *float64) error {
	const longest = 1e12
	for _, x := range []float64{t.Accrual, t.Dropout, t.DropoutTime, t.Median, t.FollowUp} {
		if !(x == 0 || x > 1/longest && x < longest) {
			return errors.New("--accrual, --dropout, --dropout-time, --median and --follow-up must be numbers above 0")
		}
	}
	switch {
	case t.Dropout >= 1:
		return errors.New("--dropout is a share, such as 0.1 for 10%")
	case t.Median == 0 && t.DropoutTime > 0:
		return errors.New("--dropout-time goes with --median; without that, --dropout is the share that give no outcome")
	case t.Median == 0 && t.FollowUp > 0 && t.Accrual == 0:
		return errors.New("--follow-up needs --accrual, the number that enter in a unit of time")
	case t.Median == 0:
	case !m.Traits().Survival:
		return errors.New("--median is for a test of survival: leave it out")
	case baseline != nil:
		return errors.New("--median and --baseline both say how often the control arm has events: give one")
	case t.Accrual == 0:
		return errors.New("--median needs --accrual, the number that enter in a unit of time")
	}
	return nil
}

// schedule fills in the calendar of the horizon that has the wanted power.
func (p *Plan) schedule(w *world, t Timing) {
	sizes := Sizes{p.HorizonForPower, int64(p.Stopping.Mean)}
	if p.Planned != nil {
		sizes = p.Planned.Sizes
	}
	if sizes.Largest == 0 || t == (Timing{}) && !w.design.Survival {
		return
	}
	// A size counts the control and one treatment, and they are this share of all who enter.
	compared := 1.0
	if shares := w.design.Shares; shares != nil {
		compared = shares[0] + shares[1]
	}
	c := &Calendar{}
	largest, mean := float64(sizes.Largest), float64(min(sizes.Mean, sizes.Largest))
	if p.Calendar = c; w.design.Survival {
		share := w.eventShare()
		c.Events, c.MeanEvents = int64(math.Round(largest*share)), int64(math.Round(mean*share))
	}
	if t.Median > 0 {
		c.followEvents(w, t, compared)
		if p.Planned != nil {
			p.Planned.Config = []string{fmt.Sprintf("collection: {type: planned, events: %d}", c.Events)}
		}
		return
	}
	enrol := largest / compared / (1 - t.Dropout)
	if c.Enrol = int64(math.Ceil(enrol)); t.Accrual > 0 {
		c.AccrualTime = enrol / t.Accrual
		c.Duration, c.MeanDuration = c.AccrualTime+t.FollowUp, c.AccrualTime*mean/largest+t.FollowUp
	}
}

// followEvents finds how long entry must go on for the events to have come by the end of follow-up. Entry is steady,
// and events and dropouts have constant hazards.
func (c *Calendar) followEvents(w *world, t Timing, compared float64) {
	control, lost := math.Ln2/t.Median, -math.Log1p(-t.Dropout)/cmp.Or(t.DropoutTime, DefaultDropoutTime)
	events := func(entry, now float64) (total float64) {
		entry = min(entry, now)
		for _, arm := range []struct{ share, hazard float64 }{
			{1 - w.allocation, control}, {w.allocation, control * (w.test.Null + w.effect)},
		} {
			exit := arm.hazard + lost
			stillIn := -math.Exp(-exit*(now-entry)) * math.Expm1(-exit*entry) / exit
			total += t.Accrual * compared * arm.share * arm.hazard / exit * (entry - stillIn)
		}
		return total
	}
	when := func(count int64, eventsBy func(time float64) float64) float64 {
		const widest = 100 // in the log of a time
		surplus := func(logTime float64) float64 { return eventsBy(math.Exp(logTime)) - float64(count) }
		return math.Exp(numeric.Root(surplus, -widest, widest))
	}
	c.AccrualTime = when(c.Events, func(entry float64) float64 { return events(entry, entry+t.FollowUp) })
	c.Enrol, c.Duration = int64(math.Ceil(c.AccrualTime*t.Accrual)), c.AccrualTime+t.FollowUp
	c.MeanDuration = min(when(c.MeanEvents, func(now float64) float64 { return events(c.AccrualTime, now) }), c.Duration)
}

// eventShare is the share of participants with an event. An arm's log hazard has 1 over it as variance.
func (w *world) eventShare() float64 {
	return (1-w.allocation)/w.Control.Variance + w.allocation/w.Treatment.Variance
}
