package engine

import (
	"time"

	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/eprocess/detect"
	"github.com/monitord/monitord/internal/base/codec"
	"github.com/monitord/monitord/internal/intake"
)

// changeDetector is the Evaluator of a monitor with detect.
type changeDetector struct{ model *detect.Model }

func (h *hypothesis) detector() *detect.Detector { return h.state.(*detect.Detector) }

func (d changeDetector) NewState() State { return d.model.NewDetector() }

func (changeDetector) LogE(s State) float64 { return s.(*detect.Detector).Status().LogE }

func (changeDetector) observe(h Hypothesis, o *intake.Outcome) {
	s, detector := h.metric.study, h.detector()
	var event detect.Event
	if s.Pause.Covers(o.At) || s.Pause.Covers(codec.Time(s.engine.now)) {
		event = detector.ObservePaused(o.Observation, o.At)
	} else {
		event = detector.Observe(o.Observation, o.At)
	}
	if show := s.engine.options.OnValue; show != nil {
		show(h, detector.Point(o.Observation))
	}
	switch firing := h.Verdict() == decision.Alarm; {
	case event == detect.Resolved && firing:
		h.resolve("", o.At)
	case event == detect.Escalated && firing:
		last, direction := h.outcome, detector.Status().Direction
		h.settle(Outcome{Verdict: decision.Alarm, Direction: direction, Ends: last.ID, Escalation: last.Escalation + 1}, o.At)
	case !firing && detector.Firing() && !s.engine.backfilling && !h.group.split.Fired():
		// An alarm that began in a backfill is raised by the first row of the present, if it is still firing.
		h.settle(Outcome{Verdict: decision.Alarm, Direction: detector.Status().Direction}, o.At)
	}
}

func (h Hypothesis) resolve(reason string, at time.Time) {
	last := h.outcome
	h.settle(Outcome{
		Verdict: decision.Resolved, Direction: last.Direction, Ends: last.ID, Escalation: last.Escalation, Reason: reason,
	}, at)
}

// judge lets an alarm run its course before a guard ends the watch.
func (changeDetector) judge(h Hypothesis, _ bool, at time.Time) {
	if verdict := h.Verdict(); h.group.split.Fired() && verdict != decision.Alarm && verdict != decision.Invalid {
		h.settle(Outcome{Verdict: decision.Invalid, Reason: h.metric.design.guard(h.group)}, at)
	}
}

// unfinished: silence is not recovery.
func (changeDetector) unfinished(h Hypothesis) bool { return h.Verdict() == decision.Alarm }
