package intake

import (
	"math"
	"time"
	"unicode/utf8"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/codec"
	"github.com/monitord/monitord/stream/row"
)

// MaxLabelBytes is the longest key, id or unit.
const MaxLabelBytes = 1024

// absent is the position of a field or an arm that there isn't.
const absent = -1

// Outcome is what one row or unit gives to a metric.
type Outcome struct {
	eprocess.Observation
	Group int       // 0 for control or one sample, then the treatments
	Size  int64     // how many observations it stands for
	Empty bool      // a count of zero
	At    time.Time // when it was observed, if that is known
}

// event is a row that a monitor has understood. Its group is absent if a window may supply it.
type event struct {
	Outcome
	id, unit []byte
	opens    bool // the first of its window
}

// reader turns the cells of a row into an event.
type reader struct {
	config *config.Monitor
	design *config.Design
	names  config.Fields
	// Positions among the cells.
	value, arm, id, time, unit, count, duration, covariate, denominator int
	by                                                                  []int
	where                                                               []filter

	live, exposure bool

	arms     *labelSet
	outcomes *labelSet // for values that are labels
}

type filter struct {
	cell int
	config.Condition
}

func newReader(c *config.Monitor, d *config.Design, position func(field string) int) *reader {
	f := c.Fields
	r := &reader{
		live: c.Live(), exposure: d.Exposure,
		config: c, design: d, names: f, value: position(f.Value), arm: absent, id: position(f.ID), time: position(f.Time),
		unit: position(f.Unit), count: position(f.Count), duration: position(f.Duration),
		covariate: absent, denominator: position(f.Denominator),
	}
	if covariates := f.Covariates(); len(covariates) > 0 {
		r.covariate = position(covariates[0])
	}
	for _, field := range c.By {
		r.by = append(r.by, position(field))
	}
	for _, condition := range c.Where.Conditions() {
		r.where = append(r.where, filter{position(condition.Field), condition})
	}
	if c.Arms != nil {
		r.arm = position(f.Arm)
		r.arms = newLabelSet(c.Arms.Labels())
	}
	var outcomes []string
	for _, label := range d.Outcomes {
		outcomes = append(outcomes, label.Text)
	}
	if outcomes != nil {
		r.outcomes = newLabelSet(outcomes)
	}
	return r
}

func (r *reader) selects(in *row.Row) bool {
	for _, f := range r.where {
		if !f.Matches(in.Cells[f.cell].Text) {
			return false
		}
	}
	return true
}

// key appends the values of the `by` fields, each after its length.
func (r *reader) key(key []byte, in *row.Row) ([]byte, *Fault) {
	for i, cell := range r.by {
		value, f := label(in.Cells[cell], r.config.By[i])
		if f != nil {
			return key, f
		}
		if !utf8.Valid(value) {
			return key, faultf(ReasonBadValue, "%s is not UTF-8 text", r.config.By[i])
		}
		key = codec.AppendBytes(key, value)
	}
	if len(key) > MaxLabelBytes+2*len(r.by) {
		return key, faultf(ReasonLimit, "the key is longer than %d bytes", MaxLabelBytes)
	}
	return key, nil
}

func (r *reader) read(ev *event, in *row.Row) (f *Fault) {
	cells := in.Cells
	if f = r.readValue(ev, cells[r.value]); f != nil {
		return f
	}
	if r.arm != absent {
		if f = r.readArm(ev, cells[r.arm]); f != nil {
			return f
		}
	}
	if r.count != absent {
		if ev.Count, f = number(cells[r.count], r.names.Count); f != nil {
			return f
		}
		if ev.Empty = ev.Count == 0; ev.Empty && ev.Value != 0 && r.outcomes == nil {
			return faultf(ReasonBadValue, "%s is 0, so %s must be 0 too", r.names.Count, r.names.Value)
		}
	}
	if r.duration != absent {
		if ev.Duration, f = number(cells[r.duration], r.names.Duration); f != nil {
			return f
		}
	}
	if r.covariate != absent {
		if ev.Covariate, f = number(cells[r.covariate], r.names.Covariate[0]); f != nil {
			return f
		}
	}
	if r.denominator != absent {
		if ev.Denominator, f = number(cells[r.denominator], r.names.Denominator); f != nil {
			return f
		}
	}
	if f = r.readIdentity(ev, in); f != nil || ev.Empty || r.config.Window != nil {
		return f
	}
	return r.check(ev.Observation)
}

func (r *reader) readIdentity(ev *event, in *row.Row) (f *Fault) {
	ev.id = in.EventID
	if r.id != absent {
		if ev.id, f = label(in.Cells[r.id], r.names.ID); f != nil {
			return f
		}
	}
	if len(ev.id) > MaxLabelBytes {
		return faultf(ReasonLimit, "the event's source and id are longer than %d bytes", MaxLabelBytes)
	}
	if r.unit != absent {
		if ev.unit, f = label(in.Cells[r.unit], r.names.Unit); f != nil {
			return f
		}
	}
	if r.time == absent {
		return nil
	}
	cell := in.Cells[r.time]
	if cell.Kind == row.Missing {
		return missing(r.names.Time)
	}
	var err error
	if ev.At, err = cell.Time(); err != nil {
		return faultf(ReasonBadTime, "%s %.60q %v", r.names.Time, cell.Text, err)
	}
	// Times are kept as Unix nanoseconds, with room for a window's length on either side.
	if year := ev.At.Year(); year < 1700 || year > 2200 {
		return faultf(ReasonBadTime, "%s %.60q is not between the years 1700 and 2200", r.names.Time, cell.Text)
	}
	return nil
}

func (r *reader) readValue(ev *event, cell row.Cell) (f *Fault) {
	if r.outcomes == nil {
		ev.Value, f = number(cell, r.names.Value)
		return f
	}
	if cell.Kind == row.Missing {
		return missing(r.names.Value)
	}
	i := r.outcomes.index(cell.Text)
	if i == absent {
		// Spreadsheets and data frames write 1 as 1.0.
		if x, err := cell.Float(); err == nil && x == math.Trunc(x) && x >= 0 && x <= 9 {
			i = r.outcomes.index([]byte{'0' + byte(x)})
		}
	}
	if i == absent {
		f = faultf(ReasonBadValue, "%s %.60q is not one of %s", r.names.Value, cell.Text, r.outcomes)
		if hint := r.design.LabelHint; hint != "" {
			f.Text += "; " + hint
		}
		return f
	}
	ev.Value, ev.Entry = r.design.Outcomes[i].Value, r.design.Outcomes[i].Entry
	return nil
}

func (r *reader) readArm(ev *event, cell row.Cell) *Fault {
	if cell.Kind == row.Missing {
		if ev.Group = absent; r.config.Window != nil {
			return nil
		}
		return missing(r.names.Arm)
	}
	if ev.Group = r.arms.index(cell.Text); ev.Group == absent {
		return faultf(ReasonUnknownArm, "%s %.60q is not one of the arms %s; `where` leaves rows out on purpose",
			r.names.Arm, cell.Text, r.arms)
	}
	ev.Arm = armOf(ev.Group)
	return nil
}

func armOf(index int) eprocess.Arm {
	if index > 0 {
		return eprocess.Treatment
	}
	return eprocess.Control
}

// check applies the model's own limits to an outcome.
func (r *reader) check(o eprocess.Observation) *Fault {
	var err error
	if d := r.design; d.Detector != nil {
		err = d.Detector.Check(o)
	} else {
		err = d.Model.Check(o)
	}
	if err != nil {
		return &Fault{ReasonBadValue, r.names.Value + ": " + err.Error()}
	}
	return nil
}

func missing(field string) *Fault { return &Fault{ReasonMissing, field + " is missing"} }

func number(cell row.Cell, field string) (float64, *Fault) {
	if cell.Kind == row.Missing {
		return 0, missing(field)
	}
	x, err := cell.Float()
	if err != nil {
		return 0, faultf(ReasonBadValue, "%s %.60q %v", field, cell.Text, err)
	}
	return x, nil
}

func label(cell row.Cell, field string) ([]byte, *Fault) {
	switch {
	case cell.Kind == row.Missing:
		return nil, missing(field)
	case cell.Kind == row.Other:
		return nil, faultf(ReasonBadValue, "%s is an object or an array, not a label", field)
	case len(cell.Text) > MaxLabelBytes:
		return nil, faultf(ReasonLimit, "%s is longer than %d bytes", field, MaxLabelBytes)
	}
	return cell.Text, nil
}
