package engine

import (
	"time"

	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/eprocess/detect"
	"github.com/monitord/monitord/internal/base/codec"
)

// KeyExpired is the reason of a resolution that ends an alarm for absence, because the key was given up.
const KeyExpired = "the key has expired"

func (m *Metric) absentAfter() time.Duration {
	if d := m.design.Config.Detect; d != nil {
		return time.Duration(d.AbsentAfter)
	}
	return 0
}

// dueSweep rounds a clock down to its last sweep, and reports whether that is still to be made. A sweep depends
// only on the rounded time, so one that is made again after a restart finds nothing new.
func (m *Metric) dueSweep(clock time.Duration) (time.Duration, bool) {
	clock = clock.Truncate(m.absentAfter() / sweepsPerExpiry)
	due := clock != m.silenceSweptAt
	m.silenceSweptAt = clock
	return clock, due
}

// watchSilence raises an alarm for each key that has had no row for detect.absent_after, on the watch clock.
func (m *Metric) watchSilence() {
	if m.absentAfter() == 0 {
		return
	}
	watched, due := m.dueSweep(m.study.cohort.Watched())
	if !due {
		return
	}
	now, expire := codec.Time(m.study.engine.now), time.Duration(m.design.Config.Expire)
	for _, g := range m.groups {
		for i := range g.hypotheses {
			h, silence := m.at(g, i), watched-g.seenAt
			if expire == 0 || silence < expire {
				h.hearSilence(silence, now)
			} else if h.Verdict() == decision.Alarm && h.detector().Status().Kind == detect.Absent {
				h.resolve(KeyExpired, now)
			}
		}
	}
}

// watchSilenceInFile is watchSilence where there is no clock but the times of the rows. It comes before a row counts.
func (m *Metric) watchSilenceInFile(at time.Time) {
	after := m.absentAfter()
	if after == 0 || m.study.engine.now != 0 || at.IsZero() {
		return
	}
	if _, due := m.dueSweep(time.Duration(at.UnixNano())); !due {
		return
	}
	for _, g := range m.groups {
		for i := range g.hypotheses {
			// A row that comes just as the time runs out is not late.
			if h := m.at(g, i); h.n > 0 {
				h.hearSilence(at.Sub(h.detector().Latest())-1, h.detector().Latest().Add(after))
			}
		}
	}
}

func (h Hypothesis) hearSilence(silence time.Duration, at time.Time) {
	if h.Verdict() == decision.Alarm || h.Verdict() == decision.Invalid || silence < h.metric.absentAfter() {
		return
	}
	// An alarm from a backfill may be waiting for a row that never comes.
	h.detector().Silent(silence)
	h.settle(Outcome{Verdict: decision.Alarm, Direction: h.detector().Status().Direction}, at)
}

// now is the present as far as the engine knows it: the time of its last input or, for a file, of the latest row.
func (h Hypothesis) now() (now time.Time, live bool) {
	if s := h.metric.study; s.engine.now == 0 {
		return codec.Time(s.intake.Latest), false
	}
	return codec.Time(h.metric.study.engine.now), true
}
