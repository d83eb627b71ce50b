package detect

import (
	"math"

	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/codec"
)

// A trend finds a series that moves the same way day after day. It bets on each day's mean being beyond the last,
// which doubles its stake; that is fair for noise and for a random walk.
type trend struct {
	model *Model

	today, yesterday day
	days             int64 // in a row that have moved in the change's direction
	from             float64
	signed           bool // the values had one sign on the day when the run began, so that a share of them has a meaning

	on      bool
	change  Change
	stalled int64 // days since the furthest mean, while it is on
}

// A day is the values of one day, or of as many rows.
type day struct {
	start  moment
	values level
	lo, hi float64
}

const (
	// trendShare is the part of the allowed false alarms that is spent on trends.
	trendShare = 0.05
	// leastTrend is the share of its level by which a series must have moved, unless the design has MinChange.
	leastTrend = 0.25
	// stalledDays is after how many days without progress a trend has ended.
	stalledDays = 3
)

// adopt takes over an alarm whose values have not settled.
func (t *trend) adopt(c Change, baseline float64) {
	c.Kind, c.NewLevel = Trend, false
	t.on, t.change, t.from, t.stalled = true, c, baseline, 0
}

// explains is the largest departure from a baseline that the trend accounts for: a few days of it, or a part of the whole.
func (t *trend) explains(now moment, rowsToADay float64) float64 {
	const days, part = 3, 0.25
	return math.Abs(t.change.Size) * max(days*rowsToADay/float64(now.n-t.change.OnsetN+1), part)
}

func (t *trend) observe(value float64, now moment, rowsToADay float64) Event {
	if t.on && t.undone(value) {
		t.on, t.days, t.today, t.yesterday = false, 0, day{}, day{}
		return Resolved
	}
	d := &t.today
	if d.values.count == 0 {
		*d = day{start: moment{n: now.n, micros: now.micros}, lo: value, hi: value}
	}
	if d.values = d.values.plus(level{value, 1}); value < d.lo {
		d.lo = value
	} else if value > d.hi {
		d.hi = value
	}
	if d.values.count < rowsToADay {
		return None
	}
	event := None
	if t.on {
		event = t.follow()
	} else if t.yesterday.values.count > 0 {
		event = t.watch()
	}
	t.yesterday, t.today = t.today, day{}
	return event
}

// undone reports whether a value has gone half of the way back from the nearest of yesterday's, and is near the start.
func (t *trend) undone(value float64) bool {
	sign, half, nearest := float64(t.change.Direction), math.Abs(t.change.Size)/2, t.yesterday.lo
	if sign < 0 {
		nearest = t.yesterday.hi
	}
	return t.yesterday.values.count > 0 && sign*(nearest-value) > half && sign*(value-t.from) < half
}

func (t *trend) watch() Event {
	mean, before := t.today.values.mean(), t.yesterday.values.mean()
	if side := sideOf(mean - before); side != t.change.Direction || mean == before || t.days == 0 {
		t.change, t.days, t.from, t.signed = t.yesterday.start.change(side), 0, before, t.yesterday.lo*t.yesterday.hi > 0
	}
	if mean != before {
		t.days++
	}
	t.change.Kind, t.change.Size, t.change.Sized = Trend, mean-t.from, true
	d := &t.model.design
	least := d.MinChange.of(t.from)
	if least == 0 {
		if least = leastTrend * math.Abs(t.from); !t.signed {
			return None
		}
	}
	// A run is as good as a start at each of a day's rows, on either side.
	evidence := math.Exp2(float64(t.days)) * t.today.values.count * trendShare / 2
	if evidence < d.FalseAlarmEvery || math.Abs(t.change.Size) < least ||
		d.Direction != eprocess.Both && d.Direction != t.change.Direction {
		return None
	}
	t.on, t.stalled = true, 0
	return Alarm
}

func (t *trend) follow() Event {
	size := t.today.values.mean() - t.from
	if float64(t.change.Direction)*(size-t.change.Size) > 0 {
		t.change.Size, t.stalled = size, 0
		return None
	}
	if t.stalled++; t.stalled < stalledDays {
		return None
	}
	t.on, t.days, t.change.NewLevel = false, 0, size/t.change.Size > 0.5
	return Resolved
}

func (t *trend) code(f *codec.Fields) {
	for _, d := range []*day{&t.today, &t.yesterday} {
		d.start.code(f)
		d.values.code(f)
		f.Floats(&d.lo, &d.hi)
	}
	codec.Int(f, &t.days)
	codec.Int(f, &t.stalled)
	f.Floats(&t.from)
	f.Flag(&t.signed)
	f.Flag(&t.on)
	t.change.code(f)
}
