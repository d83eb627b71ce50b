package detect

import (
	"math"

	"github.com/monitord/monitord/internal/base/codec"
)

// An outlook watches where a series is heading, beside the rank detector, which follows a slow trend as normal.
type outlook struct {
	trend trend
	limit *approach // nil unless the design has one
	// behind says that rank's alarm is newer than the outlook's, and so is the one to describe.
	behind bool
}

func newOutlook(m *Model) *outlook {
	o := &outlook{trend: trend{model: m}}
	if m.rank.Limit != nil {
		o.limit = &approach{Limit: *m.rank.Limit, side: m.design.Direction}
	}
	return o
}

// observe follows rank's event for the same value, and reports whether there is news that is worth an alarm.
func (o *outlook) observe(d *Detector, value float64, event Event) (raised bool) {
	r := d.watcher.(*rank)
	if event == Resolved && r.endedMoving && !o.trend.on {
		o.trend.adopt(d.last, r.incident.baseline)
	}
	if event == Alarm || event == Escalated {
		// A trend keeps leaving rank's baseline behind. Only a departure that is large beside it is news.
		c, t := r.change(), &o.trend
		if raised = !t.on || c.Direction != t.change.Direction || math.Abs(c.Size) > t.explains(d.latest, r.rowsToADay()); raised {
			o.behind = true
		}
	}
	if !d.latest.paused && o.trend.observe(value, d.latest, r.rowsToADay()) == Resolved {
		d.last = o.trend.change
	}
	if o.limit != nil {
		switch o.limit.observe(value, d.latest) {
		case Alarm:
			raised, o.behind = true, false
		case Resolved:
			d.last = o.limit.change
		}
	}
	o.behind = o.behind && r.firing()
	return raised
}

func (o *outlook) nearing() bool { return o.limit != nil && o.limit.on }

func (o *outlook) firing() bool { return o.trend.on || o.nearing() }

// speaks reports whether the alarm to describe is the outlook's.
func (o *outlook) speaks(rankFiring bool) bool { return o.firing() && (!rankFiring || !o.behind) }

func (o *outlook) change() Change {
	if o.nearing() {
		return o.limit.change
	}
	return o.trend.change
}

func (o *outlook) describe(s *Status) {
	if o.limit != nil {
		s.Reaches = o.limit.reaches()
	}
	switch {
	case !s.Firing:
	case s.Kind == Trend:
		s.Baseline, s.Learning = o.trend.from, false
	case s.Kind == Nearing:
		s.Baseline, s.Learning = o.limit.from, false
	}
}

func (o *outlook) code(f *codec.Fields) {
	f.Flag(&o.behind)
	if o.trend.code(f); o.limit != nil {
		o.limit.code(f)
	}
}
