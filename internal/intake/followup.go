package intake

import (
	"slices"
	"time"

	"github.com/monitord/monitord/internal/base/codec"
)

// day is the unit of a duration that goes with a date of entry.
const day = float64(24 * time.Hour)

func (r *valueReader) readFollowUp(v *value, in *input) (f *Fault) {
	switch {
	case r.ended.used() && r.ended.blank(in.row):
		return faultf(ReasonMissing, "%s is missing; for a unit with no event it must be the date of the last contact", r.ended.name)
	case r.duration.used():
		if v.Duration, f = r.duration.number(in.row); f != nil {
			return f
		}
	case r.ended.used():
		ended, f := r.ended.time(in.row)
		if f != nil {
			return f
		}
		if !in.enters {
			return faultf(ReasonMissing, "a row with %s needs the arm and %s too", r.ended.name, r.config.Fields.Entered)
		}
		if v.Duration = float64(ended.UnixNano()-in.start) / day; v.Duration < 0 {
			return faultf(ReasonBadTime, "%s is before %s", r.ended.name, r.config.Fields.Entered)
		}
	}
	if u := in.message.Upload; u != nil && !u.AsOf.IsZero() && in.enters && r.config.Fields.Entered != "" {
		cutFollowUp(v, in.start, u.AsOf.UnixNano())
	}
	return nil
}

// cutFollowUp censors a unit at a date, and reports whether it had entered by then.
func cutFollowUp(v *value, start, cut int64) bool {
	if followed := float64(cut-start) / day; v.Duration > followed {
		v.Value, v.Duration = 0, followed
	}
	return start <= cut
}

// mostCalendarWork bounds the looks at a table times its units.
const mostCalendarWork = 5_000_000

// replayCalendar takes the looks that the dates say could have been taken, each with the follow-up of its day.
func (p *Population) replayCalendar() {
	m := p.active[0]
	var dates []int64
	cursor := p.roster.cursor
	for p.roster.seek(beforeAll); p.roster.peek() != nil; p.roster.pass() {
		e := p.roster.peek()
		if r := p.recordAt(e); r.entry == e.position {
			if v := firstValue(p.factsOf(r), m.slot); v != nil && v.Value == 1 {
				dates = append(dates, e.time+int64(v.Duration*day+0.5))
			}
		}
	}
	p.roster.seek(cursor)
	slices.Sort(dates)
	dates = slices.Compact(dates)
	stride := 1 + len(dates)*int(p.entered)/mostCalendarWork
	for i := stride - 1; i < len(dates); i += stride {
		p.stale = beforeAll
		p.recountTo(dates[i])
		m.sink.EndTable()
		m.sink.Look(codec.Time(dates[i]))
	}
	if p.stale = beforeAll; len(dates) > 0 {
		m.Latest = max(m.Latest, dates[len(dates)-1])
	}
}
