package detect

import (
	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/codec"
)

// phases are how a declared null is watched: first for a change, and then for its end.
type phases interface {
	// watch takes an observation while no alarm is firing, and reports whether it raises one.
	watch(o eprocess.Observation, now moment) bool
	// follow takes an observation while an alarm is firing. It returns None, Resolved or Escalated.
	follow(o eprocess.Observation, now moment) Event
	// change describes the alarm that is firing.
	change() Change
	// restart goes back to watching.
	restart()
	describe(s *Status)
	code(f *codec.Fields, firing bool)
}

// An alternation is the watcher that takes the two phases in turn.
type alternation struct {
	phases
	on    bool
	ended Change
}

func (a *alternation) observe(o eprocess.Observation, now moment) Event {
	if !a.on {
		if a.on = a.watch(o, now); a.on {
			return Alarm
		}
		return None
	}
	event := a.follow(o, now)
	if event != Resolved {
		return event
	}
	a.ended = a.phases.change()
	a.restart()
	// What ends a fall may be a great rise, which is no return to normal.
	if b, ok := a.phases.(*betting); ok && b.model.design.Direction == eprocess.Both {
		if b.watch(o, now) {
			return Escalated
		}
		a.restart()
	}
	a.on = false
	return Resolved
}

func (a *alternation) firing() bool { return a.on }

func (a *alternation) change() Change {
	if a.on {
		return a.phases.change()
	}
	return a.ended
}

func (*alternation) recent(int, int64) []Point { return nil }

func (a *alternation) code(f *codec.Fields, firing bool) {
	a.on = firing
	a.phases.code(f, firing)
}
