package detect

import (
	"math"
	"time"

	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/codec"
)

// An approach forecasts when a series will reach a limit, from straight lines through its recent values.
type approach struct {
	Limit
	side   eprocess.Side // on which the limit lies: the design's, or else as seen from the first value
	lines  [len(lineRules)]line
	micros int64
	beyond int64 // values in a row at or past the limit

	on     bool
	change Change
	from   float64 // the value at the alarm
}

// Each line forgets over a part of Limit.Within, and is believed up to a multiple of it. The short line finds a
// sudden leak. It must be nearly straight, since a step or a wave also gives a slope.
var lineRules = [...]struct{ memory, reach, leastFit float64 }{
	{memory: 1.0 / 2, reach: 1, leastFit: 0.3},
	{memory: 1.0 / 32, reach: 1.0 / 4, leastFit: 0.9},
}

// A line is a regression of value on time, whose weights fade exponentially. Times are seconds before the latest.
type line struct {
	weight, time, value      float64 // the sum of the weights, and the weighted means
	timeSquares, products    float64 // weighted sums about those means
	valueSquares, rows, span float64
}

func (l *line) add(value, elapsed, memory float64) {
	// However far apart the rows are, the line remembers enough of them to be judged.
	const fewestRemembered = 8
	fade := math.Exp(-min(elapsed/memory, 1.0/fewestRemembered))
	l.time, l.weight, l.span, l.rows = l.time-elapsed, l.weight*fade+1, l.span+elapsed, l.rows+1
	dt, dv := -l.time, value-l.value
	l.time, l.value = l.time+dt/l.weight, l.value+dv/l.weight
	l.timeSquares = l.timeSquares*fade - dt*l.time
	l.products = l.products*fade + dt*(value-l.value)
	l.valueSquares = l.valueSquares*fade + dv*(value-l.value)
}

// seconds returns how long the line takes to reach a limit, or +Inf if it isn't clearly heading there.
func (l *line) seconds(limit, sign, leastFit float64) float64 {
	const fewestRows, leastErrors = 12, 6
	fit := l.products / l.timeSquares * l.products / l.valueSquares // the squared correlation
	if l.rows < fewestRows || !(sign*l.products > 0 && fit >= leastFit && fit*l.weight >= leastErrors*leastErrors*(1-fit)) {
		return math.Inf(1)
	}
	seconds := max((limit-l.value)*l.timeSquares/l.products+l.time, 0)
	// A line says little of times much further off than it is long.
	// In its first day it may be the side of a daily wave.
	const mostSpans, mostSpansAtFirst = 8, 2
	if seconds > mostSpans*l.span || l.span < secondsADay && seconds > mostSpansAtFirst*l.span {
		return math.Inf(1)
	}
	return seconds
}

// seconds is the least time to the limit by a line that is believed, when each reaches stretch times as far.
func (a *approach) seconds(stretch float64) float64 {
	if a.beyond > 0 {
		return 0
	}
	least := math.Inf(1)
	for i, rule := range lineRules {
		// A short line counts once it has gone a third of the way from where the long one is to the limit.
		sign, here := float64(a.side), a.lines[i].now()
		if i > 0 && sign*(here-a.lines[0].now()) < sign*(a.Value-here)/2 {
			continue
		}
		if s := a.lines[i].seconds(a.Value, sign, rule.leastFit); s <= stretch*rule.reach*a.Within.Seconds() {
			least = min(least, s)
		}
	}
	return least
}

func (a *approach) observe(value float64, now moment) Event {
	elapsed := max(float64(now.micros-a.micros)/1e6, 0)
	if a.lines[0].rows == 0 {
		if elapsed, a.micros = 0, now.micros; a.side == eprocess.Both {
			a.side = sideOf(a.Value - value)
		}
	}
	sign := float64(a.side)
	if a.beyond++; sign*(value-a.Value) < 0 {
		a.beyond = 0
	}
	// A clean-up makes the old lines useless: it is a value with twice the room that there was at the alarm.
	long := &a.lines[0]
	const noises = 3
	cleaned := a.on && sign*(a.from-value) > max(math.Abs(a.Value-a.from), noises*long.noise())
	if cleaned {
		a.lines, elapsed = [len(lineRules)]line{}, 0
	}
	for i, rule := range lineRules {
		a.lines[i].add(value, elapsed, rule.memory*a.Within.Seconds())
	}
	a.micros = max(a.micros, now.micros)

	const confirmed, eased = 2, 2 // values at the limit; times Within
	switch {
	case !a.on && (a.beyond >= confirmed || a.beyond == 0 && !math.IsInf(a.seconds(1), 1)):
		a.on, a.from, a.change = true, value, now.change(a.side)
		a.change.Kind, a.change.Sized = Nearing, true
		return Alarm
	case !a.on:
		return None
	}
	a.change.Size = value - a.from
	// While the value has used up half of the room that it had at the alarm, a pause in its rise is no relief.
	close := sign*(a.Value-value) <= max(sign*(a.Value-a.from)/2, noises*min(long.noise(), a.lines[1].noise()))
	if cleaned && a.beyond == 0 || !close && math.IsInf(a.seconds(eased), 1) {
		a.on = false
		return Resolved
	}
	return None
}

// now is the line's value at the latest row.
func (l *line) now() float64 {
	if l.timeSquares <= 0 {
		return l.value
	}
	return l.value - l.time*l.products/l.timeSquares
}

// noise is the standard deviation of the values about the line.
func (l *line) noise() float64 {
	if l.timeSquares <= 0 {
		return 0
	}
	return math.Sqrt(max(l.valueSquares-l.products/l.timeSquares*l.products, 0) / l.weight)
}

// reaches is when the limit will be reached, or zero if that is not in sight.
func (a *approach) reaches() time.Time {
	const inSight = 8 // times Within
	seconds := a.seconds(inSight)
	if seconds > math.MaxInt32 {
		return time.Time{}
	}
	return time.UnixMicro(a.micros).Add(time.Duration(seconds) * time.Second).UTC()
}

func (a *approach) code(f *codec.Fields) {
	codec.Int(f, &a.side)
	for i := range a.lines {
		l := &a.lines[i]
		f.Floats(&l.weight, &l.time, &l.value, &l.timeSquares, &l.products, &l.valueSquares, &l.rows, &l.span)
	}
	codec.Int(f, &a.micros)
	codec.Int(f, &a.beyond)
	f.Flag(&a.on)
	f.Floats(&a.from)
	a.change.code(f)
}
