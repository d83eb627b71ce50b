package detect

import (
	"math"
	"time"

	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/codec"
)

// A budget watches an Objective. The bets say that it is being missed, and they hold the promise. But errors come in
// bursts, so an alarm also waits until more of the error budget has burnt than in the service's usual bursts.
type budget struct {
	alternation
	bets  *betting
	model *Model

	start, latest, gap int64 // microseconds: of the first row and the latest, and between the latest two
	period, hours      window
	fast, slow         bucket
	bursts             float64 // how many have come and gone
	usualBurst         float64 // the most that a burst has burnt without an alarm, as a share of the budget; it fades
}

// The shares of the budget at which an alarm is raised. Those of windows are the usual burn-rate rules (Beyer et al.
// 2018, The Site Reliability Workbook, chapter 5), so no outage is found later than by them. The others were fixed
// by TestAnObjectiveBeatsTheBurnRateRules.
const (
	burntInAnHour, burntInSixHours = 0.02, 0.05 // for a period of 30 days, and in proportion for others

	fastDrain, fastBurnt = 3, 0.005 // errors beyond so many times the objective, and the share that they may burn
	slowDrain, slowBurnt = 1, 0.05
	burstMargin          = 3     // times the usual burst, added to both
	unknownBursts        = 0.011 // added while the bursts are unknown; it halves in a tenth of the period, or in four bursts

	periodSteps, stepsAnHour, hoursAPeriod = 30, 12, 720
)

func newBudget(m *Model) watcher {
	period := m.objective.Period.Microseconds()
	b := &budget{
		model: m, bets: newBetting(m),
		period: window{width: period / periodSteps, steps: make([]level, periodSteps)},
		hours:  window{width: period / hoursAPeriod / stepsAnHour, steps: make([]level, 6*stepsAnHour)},
	}
	b.phases = burning{b.bets, b}
	return b
}

// bad turns a rate of events into one of errors, and back.
func (b *budget) bad(rate float64) float64 {
	if b.model.design.Direction == eprocess.Below {
		return 1 - rate
	}
	return rate
}

func (b *budget) errors(o eprocess.Observation) level {
	return level{b.bad(o.Value/size(o)) * size(o), size(o)}
}

func (b *budget) observe(o eprocess.Observation, now moment) Event {
	at := now.micros
	if every := b.model.objective.RowEvery; every > 0 {
		at = now.n * every.Microseconds()
	}
	if b.gap == 0 {
		b.start, b.latest, b.gap = at, at, time.Minute.Microseconds()
	} else if at > b.latest {
		b.gap, b.latest = at-b.latest, at
		b.usualBurst *= math.Exp2(-float64(b.gap) / float64(b.model.objective.Period.Microseconds()))
	}
	b.period.add(b.latest, b.errors(o))
	b.hours.add(b.latest, b.errors(o))
	return b.alternation.observe(o, now)
}

// allowed is the number of errors that a period may have, at the traffic seen so far.
func (b *budget) allowed() float64 {
	seen := b.latest - max(b.start, b.period.begins()) + min(b.gap, b.period.width)
	trials := b.period.total.count * max(float64(b.model.objective.Period.Microseconds())/float64(seen), 1)
	return trials * b.bad(b.model.objective.Rate)
}

// burning adds the budget's condition to the bets.
type burning struct {
	*betting
	budget *budget
}

func (w burning) watch(o eprocess.Observation, now moment) bool {
	b, row := w.budget, w.budget.errors(o)
	rate := b.bad(b.model.objective.Rate)
	b.slow.add(row, slowDrain*rate, now)
	b.fill(row, now)
	if !w.betting.watch(o, now) || row.sum <= rate*row.count {
		return false
	}
	allowed, margin := b.allowed(), burstMargin*b.usualBurst
	unknown := unknownBursts / (1 + float64(b.latest-b.start)/float64(3*b.period.width) + b.bursts/4)
	if b.fast.excess < (fastBurnt+margin+unknown)*allowed && b.slow.excess < (slowBurnt+margin)*allowed &&
		b.hours.last(stepsAnHour).sum < burntInAnHour*allowed && b.hours.total.sum < burntInSixHours*allowed {
		return false
	}
	// The bets may still hold the winnings of a harmless burst, so the change is described from the buckets.
	cause := &b.slow
	if b.fast.excess > b.slow.excess/4 {
		cause = &b.fast
	}
	w.tallies[w.leader].onset = cause.onset
	w.recovery.changed = level{b.bad(cause.rows.mean()) * cause.rows.count, cause.rows.count}
	w.levels[w.leader] = w.recovery.changed
	return true
}

// follow takes an episode that the usual rules would have let pass for one of the service's bursts.
func (w burning) follow(o eprocess.Observation, now moment) Event {
	b := w.budget
	b.fill(b.errors(o), now)
	event := w.betting.follow(o, now)
	if event == Resolved {
		if burnt := b.fast.peak / b.allowed(); burnt < burntInAnHour && !now.paused {
			b.usualBurst = max(b.usualBurst, burnt)
		}
		b.fast, b.slow = bucket{}, bucket{}
	}
	return event
}

// fill adds a row to the fast bucket, and learns from a burst that it ends.
func (b *budget) fill(row level, now moment) {
	const slightest = 1e-4 // of the budget; less is noise
	burst := b.fast.add(row, fastDrain*b.bad(b.model.objective.Rate), now)
	if burst == 0 || now.paused {
		return
	}
	if burnt := burst / b.allowed(); burnt > slightest && burnt < burntInAnHour {
		b.bursts, b.usualBurst = b.bursts+1, max(b.usualBurst, burnt)
	}
}

func (b *budget) describe(s *Status) {
	b.bets.describe(s)
	if !b.on {
		s.LogE = min(s.LogE, s.LogThreshold)
	}
	if s.Budgeted = true; b.period.total.sum > 0 {
		s.BudgetUsed = b.period.total.sum / b.allowed()
	}
}

func (b *budget) recent(most int, n int64) (points []Point) {
	rate := b.model.objective.Rate
	band := Point{N: n, Expected: rate, Lo: min(rate, b.bad(0)), Hi: max(rate, b.bad(0))}
	for back := min(most, len(b.hours.steps)) - 1; back >= 0; back-- {
		if step := *b.hours.back(back); step.count > 0 {
			band.Time, band.Value = time.UnixMicro((b.hours.slot-int64(back))*b.hours.width).UTC(), b.bad(step.mean())
			points = append(points, band)
		}
	}
	return points
}

func (b *budget) code(f *codec.Fields, firing bool) {
	for _, micros := range []*int64{&b.start, &b.latest, &b.gap} {
		codec.Int(f, micros)
	}
	b.period.code(f)
	b.hours.code(f)
	b.fast.code(f)
	b.slow.code(f)
	f.Floats(&b.bursts, &b.usualBurst)
	b.alternation.code(f, firing)
}

// migrate keeps the bets and the alarm. The first format had no budget, which starts now.
func (b *budget) migrate(f *codec.Fields, firing bool, _ int64) { b.alternation.code(f, firing) }

// A bucket fills with errors and drains at a steady rate: a CUSUM in units of errors.
type bucket struct {
	excess, peak float64
	rows         level // since it was last empty
	onset        moment
}

// add returns the peak of the burst that a row ends, or else 0.
func (b *bucket) add(row level, drain float64, now moment) (burst float64) {
	if b.excess == 0 {
		b.onset = now
	}
	b.excess += row.sum - drain*row.count
	if b.rows, b.peak = b.rows.plus(row), max(b.peak, b.excess); b.excess <= 0 {
		burst, *b = b.peak, bucket{}
	}
	return burst
}

func (b *bucket) code(f *codec.Fields) {
	f.Floats(&b.excess, &b.peak)
	b.rows.code(f)
	b.onset.code(f)
}

// A window holds the errors and trials of the latest steps of time.
type window struct {
	width int64   // of a step, in microseconds
	slot  int64   // the latest step, counted from time 0
	steps []level // a ring
	total level
}

func (w *window) back(steps int) *level {
	n := int64(len(w.steps))
	return &w.steps[((w.slot-int64(steps))%n+n)%n]
}

func (w *window) begins() int64 { return (w.slot - int64(len(w.steps)) + 1) * w.width }

func (w *window) last(steps int) (sum level) {
	for i := range steps {
		sum = sum.plus(*w.back(i))
	}
	return sum
}

// add takes rows in order of time.
func (w *window) add(micros int64, row level) {
	if slot := micros / w.width; slot != w.slot {
		passed := int(min(max(slot-w.slot, 0), int64(len(w.steps))))
		w.slot = slot
		for i := range passed {
			*w.back(i) = level{}
		}
		w.total = w.last(len(w.steps))
	}
	*w.back(0), w.total = w.back(0).plus(row), w.total.plus(row)
}

func (w *window) code(f *codec.Fields) {
	codec.Int(f, &w.slot)
	for i := range w.steps {
		w.steps[i].code(f)
	}
	w.total.code(f)
}
