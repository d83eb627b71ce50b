// Package detect raises alarms when a stream changes, with a promised mean time between false ones.
//
// A detector is a sum of e-processes, one started at each observation (the Shiryaev-Roberts form of an
// e-detector). While nothing changes, that sum less the number of observations is a supermartingale,
// so by optional stopping it takes at least A observations on average to reach A.
//
// An alarm lasts until there is evidence of recovery. A detector has no clock, and silence resolves nothing.
package detect

import (
	"math"
	"time"

	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/codec"
)

// Event is what an observation set off.
type Event uint8

// The events.
const (
	None Event = iota
	Alarm
	Resolved
	// Escalated is a new alarm that takes the place of the one that was firing.
	Escalated
)

// Kind is what sort of change an alarm is about.
type Kind int8

// The kinds. A declared model finds only the first, and Absent.
const (
	Level   Kind = iota // the values are higher or lower
	Swing               // they swing to both sides, and the size is how far
	Calm                // they vary much less than they did
	Flat                // one value repeats
	Leap                // they moved abruptly, though within their usual range
	Trend               // they move steadily one way
	Nearing             // they will soon reach the design's limit, or have
	Absent              // none has come
	kinds
)

func (k Kind) String() string {
	return [kinds]string{"level", "swing", "calm", "flat", "leap", "trend", "limit", "absent"}[k]
}

func (k Kind) ofSpread() bool { return k == Swing || k == Calm }

// Change describes what an alarm found.
type Change struct {
	Kind      Kind
	Direction eprocess.Side
	OnsetN    int64     // the observation with which it probably began, counted from 1
	Onset     time.Time // that observation's time
	Size      float64   // the present level less the baseline, in the units of θ or of the values
	Sized     bool      // false when the data give no estimate yet
	Label     int       // multinomial: the label whose share changed
	NewLevel  bool      // rank: it resolved by lasting so long that it became the baseline
}

// Status is a detector's present state.
type Status struct {
	Firing bool
	N      int64 // observations so far; a row of counts is one
	// LogE is the log of the evidence for a change, at least 0. It stands still while an alarm is firing.
	LogE         float64
	LogThreshold float64
	Baseline     float64 // the null, or the level that rank expects
	Learning     bool    // rank has no baseline yet
	Alarms       int64
	Change       // the one that is firing, or else the last; meaningless while Alarms is 0

	// Season is the period of the pattern that rank has found and uses, or 0. With Rank.Period it stays 0.
	Season time.Duration
	// Reaches is when the trend will reach Rank.Limit, or zero if it is not heading there.
	Reaches time.Time
	// BudgetUsed is the share of an Objective's error budget that the last period has used. It may exceed 1.
	BudgetUsed float64
	Budgeted   bool
}

// A watcher is one way of detecting changes.
type watcher interface {
	observe(o eprocess.Observation, now moment) Event
	firing() bool
	// change describes the alarm that is firing or, straight after Resolved, the one that ended.
	change() Change
	// describe fills in the evidence, the baseline and what is the watcher's own.
	describe(s *Status)
	// recent returns at most so many of the latest points, oldest first. The latest row is the n-th.
	recent(most int, n int64) []Point
	// code lists the state, for storing and restoring.
	code(f *codec.Fields, firing bool)
}

// A moment is an observation's number and time.
type moment struct {
	n, micros int64
	offset    int  // of its clock from UTC, in seconds; not stored
	paused    bool // nothing may be learnt from it; not stored
}

func (m moment) time() time.Time { return time.UnixMicro(m.micros).UTC() }

func (m moment) change(direction eprocess.Side) Change {
	return Change{Direction: direction, OnsetN: m.n, Onset: m.time()}
}

// Detector watches one stream. Its state is bounded, and a pure function of the observations and their times.
type Detector struct {
	model   *Model
	watcher watcher
	outlook *outlook // nil but for rank
	latest  moment
	alarms  int64
	absent  bool
	last    Change // of the last alarm that resolved
}

// NewDetector returns a detector that has seen nothing.
func (m *Model) NewDetector() *Detector {
	d := &Detector{model: m, watcher: m.newWatcher(m)}
	if m.rank != nil {
		d.outlook = newOutlook(m)
	}
	return d
}

// Observe takes the next observation, which must have passed the model's Check. A season follows the clock of
// its time, unless the design names a location.
func (d *Detector) Observe(o eprocess.Observation, at time.Time) Event {
	return d.observe(o, at, false)
}

// ObservePaused is Observe for a deploy or for maintenance: rank judges the observation, and learns nothing from it.
func (d *Detector) ObservePaused(o eprocess.Observation, at time.Time) Event {
	return d.observe(o, at, true)
}

func (d *Detector) observe(o eprocess.Observation, at time.Time, paused bool) Event {
	wasFiring := d.Firing()
	if d.absent {
		d.last, d.absent = d.change(), false
	}
	_, offset := at.Zone()
	d.latest = moment{d.latest.n + 1, at.UnixMicro(), offset, paused}
	event := d.watcher.observe(o, d.latest)
	if event == Resolved {
		d.last = d.watcher.change()
	}
	raised := event == Alarm || event == Escalated
	if d.outlook != nil {
		raised = d.outlook.observe(d, o.Value/size(o), event)
	}
	switch {
	case raised && wasFiring:
		d.alarms++
		return Escalated
	case raised, !wasFiring && d.Firing():
		d.alarms++
		return Alarm
	case wasFiring && !d.Firing():
		return Resolved
	}
	return None
}

// Silent tells the detector for how long no observation has come. It raises an alarm once that is
// Design.AbsentAfter, unless one is firing. The next observation ends it.
func (d *Detector) Silent(length time.Duration) Event {
	if after := d.model.design.AbsentAfter; after == 0 || length < after || d.Firing() {
		return None
	}
	d.absent = true
	d.alarms++
	return Alarm
}

// Firing reports whether an alarm is on.
func (d *Detector) Firing() bool {
	return d.absent || d.watcher.firing() || d.outlook != nil && d.outlook.firing()
}

// Latest is the time of the last observation. A restored detector of a declared model has it only with AbsentAfter.
func (d *Detector) Latest() time.Time { return d.latest.time() }

func (d *Detector) change() Change {
	switch {
	case d.absent:
		c := d.latest.change(eprocess.Both)
		c.Kind = Absent
		return c
	case d.outlook != nil && d.outlook.speaks(d.watcher.firing()):
		return d.outlook.change()
	case d.watcher.firing():
		return d.watcher.change()
	}
	return d.last
}

// Status describes the detector. It costs more than Observe.
func (d *Detector) Status() Status {
	s := Status{Firing: d.Firing(), N: d.latest.n, Alarms: d.alarms, Change: d.change(), LogThreshold: d.model.logThreshold}
	if d.watcher.describe(&s); d.outlook != nil {
		d.outlook.describe(&s)
	}
	if s.Firing && !d.watcher.firing() {
		s.LogE = math.Max(s.LogE, s.LogThreshold)
	}
	return s
}

// Recent returns at most so many of the latest points of the series, oldest first. Rank keeps 96 observations, an
// Objective keeps its rate in 72 steps, and a declared model keeps nothing.
func (d *Detector) Recent(most int) []Point { return d.watcher.recent(most, d.latest.n) }

// Point describes the observation that the detector has just taken. A declared model gives it no band.
func (d *Detector) Point(o eprocess.Observation) Point {
	p := Point{Expected: math.NaN(), Lo: math.NaN(), Hi: math.NaN()}
	if recent := d.Recent(1); len(recent) > 0 {
		p = recent[0]
	}
	p.N, p.Time, p.Value = d.latest.n, d.latest.time(), o.Value/size(o)
	return p
}

// size is the count, or the exposure, that an observation stands for.
func size(o eprocess.Observation) float64 {
	if o.Count == 0 {
		return 1
	}
	return o.Count
}

func sides(direction eprocess.Side) []eprocess.Side {
	if direction == eprocess.Both {
		return []eprocess.Side{eprocess.Above, eprocess.Below}
	}
	return []eprocess.Side{direction}
}

func sideOf(x float64) eprocess.Side {
	if x < 0 {
		return eprocess.Below
	}
	return eprocess.Above
}
