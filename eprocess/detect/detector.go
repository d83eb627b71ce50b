// Package detect raises alarms when a stream changes, with a promised mean time between false ones.
//
// A detector is a sum of e-processes, one started at each observation (the Shiryaev-Roberts form of an
// e-detector). While nothing changes, that sum less the number of observations is a supermartingale,
// so by optional stopping it takes at least A observations on average to reach A.
//
// An alarm lasts until there is evidence of recovery. Only observations move a detector: it has no
// clock, and silence resolves nothing.
package detect

import (
	"time"

	"github.com/monitord/monitord/eprocess"
)

// Event is what an observation set off.
type Event uint8

// The events.
const (
	None Event = iota
	Alarm
	Resolved
)

// Change describes what an alarm found.
type Change struct {
	Direction eprocess.Side
	OnsetN    int64     // the observation with which it probably began, counted from 1
	Onset     time.Time // that observation's time
	Size      float64   // the level since then less the baseline, in the units of θ or of the values
	Sized     bool      // false when the data give no estimate yet
	Spread    bool      // rank: the values swing to both sides, and Size is how far
	Label     int       // multinomial: the label whose share changed
	NewLevel  bool      // rank: it resolved by lasting so long that it became the baseline
}

// Status is a detector's present state.
type Status struct {
	Firing       bool
	N            int64   // observations so far; a row of counts is one
	LogE         float64 // the log of the evidence for a change, at least 0; while firing, its value at the alarm
	LogThreshold float64
	Baseline     float64 // the null, or the level that rank expects
	Learning     bool    // rank has no baseline yet
	Alarms       int64
	Change       // the one that is firing, or else the last; meaningless while Alarms is 0
}

// A watcher is one way of detecting changes.
type watcher interface {
	// watch takes an observation while no alarm is firing, and reports whether it raises one.
	watch(o eprocess.Observation, now moment) bool
	// follow takes an observation while an alarm is firing.
	follow(o eprocess.Observation, now moment) ending
	// change describes the alarm that is firing.
	change() Change
	// restart goes back to watching.
	restart(how ending)
	logEvidence() float64
	level() (baseline float64, known bool)
	// code lists the state, for storing and restoring.
	code(c *codec, firing bool)
}

type ending uint8

const (
	ongoing ending = iota
	recovered
	accepted // as the new normal
)

// A moment is an observation's number and time.
type moment struct{ n, micros int64 }

func (m moment) change(direction eprocess.Side) Change {
	return Change{Direction: direction, OnsetN: m.n, Onset: time.UnixMicro(m.micros).UTC()}
}

func (m *moment) code(c *codec) {
	codeInt(c, &m.n)
	codeInt(c, &m.micros)
}

func (ch *Change) code(c *codec) {
	onset := moment{ch.OnsetN, ch.Onset.UnixMicro()}
	if onset.code(c); c.reading {
		*ch = onset.change(eprocess.Both)
	}
	codeInt(c, &ch.Direction)
	codeInt(c, &ch.Label)
	c.floats(&ch.Size)
	c.flag(&ch.Sized)
	c.flag(&ch.Spread)
	c.flag(&ch.NewLevel)
}

// Detector watches one stream. Its state is bounded, and a pure function of the observations and their times.
type Detector struct {
	model   *Model
	watcher watcher
	n       int64
	alarms  int64
	firing  bool
	last    Change // of the last alarm that resolved
}

// NewDetector returns a detector that has seen nothing.
func (m *Model) NewDetector() *Detector { return &Detector{model: m, watcher: m.newWatcher(m)} }

// Observe takes the next observation, which must have passed the model's Check. Its time is needed
// for a season, and otherwise only reported back as the onset.
func (d *Detector) Observe(o eprocess.Observation, at time.Time) Event {
	d.n++
	now := moment{d.n, at.UnixMicro()}
	if !d.firing {
		if d.firing = d.watcher.watch(o, now); d.firing {
			d.alarms++
			return Alarm
		}
		return None
	}
	how := d.watcher.follow(o, now)
	if how == ongoing {
		return None
	}
	d.last = d.watcher.change()
	d.last.NewLevel, d.firing = how == accepted, false
	d.watcher.restart(how)
	return Resolved
}

// Firing reports whether an alarm is on.
func (d *Detector) Firing() bool { return d.firing }

// Status describes the detector. It costs more than Observe.
func (d *Detector) Status() Status {
	baseline, known := d.watcher.level()
	s := Status{
		Firing: d.firing, N: d.n, Alarms: d.alarms, Change: d.last,
		LogE: d.watcher.logEvidence(), LogThreshold: d.model.logThreshold,
		Baseline: baseline, Learning: !known,
	}
	if d.firing {
		s.Change = d.watcher.change()
	}
	return s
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
