package intake

import (
	"time"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/stream/row"
)

// MaxLabelBytes is the longest key, id or unit.
const MaxLabelBytes = 1024

// column is a field, and its position among the cells of a row.
type column struct {
	name string
	at   int // absent if the monitor has no such field
}

// locate says where a field is among the cells of a source's rows.
type locate func(field string) int

func (position locate) column(name string) column { return column{name, position(name)} }

func (c column) used() bool { return c.at != absent }

// blank is also true of a column that is not used.
func (c column) blank(r *row.Row) bool { return c.at == absent || r.Cells[c.at].Kind == row.Missing }

func (c column) missing() *Fault { return &Fault{ReasonMissing, c.name + " is missing"} }

func (c column) number(r *row.Row) (float64, *Fault) {
	cell := &r.Cells[c.at]
	if cell.Kind == row.Missing {
		return 0, c.missing()
	}
	x, err := cell.Float()
	if err != nil {
		return 0, faultf(ReasonBadValue, "%s %.60q %v", c.name, cell.Text, err)
	}
	return x, nil
}

func (c column) label(r *row.Row) ([]byte, *Fault) {
	switch cell := &r.Cells[c.at]; {
	case cell.Kind == row.Missing:
		return nil, c.missing()
	case cell.Kind == row.Other:
		return nil, faultf(ReasonBadValue, "%s is an object or an array, not a label", c.name)
	case len(cell.Text) > MaxLabelBytes:
		return nil, faultf(ReasonLimit, "%s is longer than %d bytes", c.name, MaxLabelBytes)
	default:
		return cell.Text, nil
	}
}

// Times are kept as Unix nanoseconds, with room for a window's length on either side.
var (
	earliestTime = time.Date(1700, 1, 1, 0, 0, 0, 0, time.UTC).Unix()
	latestTime   = time.Date(2201, 1, 1, 0, 0, 0, 0, time.UTC).Unix()
)

func (c column) time(r *row.Row) (time.Time, *Fault) {
	cell := &r.Cells[c.at]
	if cell.Kind == row.Missing {
		return time.Time{}, c.missing()
	}
	at, err := cell.LocalTime()
	if err != nil {
		return at, faultf(ReasonBadTime, "%s %.60q %v", c.name, cell.Text, err)
	}
	if at.Unix() < earliestTime || at.Unix() >= latestTime {
		return at, faultf(ReasonBadTime, "%s %.60q is not between the years 1700 and 2200", c.name, cell.Text)
	}
	return at, nil
}

// filter is a `where`.
type filter []condition

type condition struct {
	column
	config.Condition
}

func newFilter(where config.Where, position locate) (f filter) {
	for _, c := range where.Conditions() {
		f = append(f, condition{position.column(c.Field), c})
	}
	return f
}

// failed returns the first condition that a row does not meet, or nil.
func (f filter) failed(r *row.Row) *condition {
	for i := range f {
		if !f[i].Matches(r.Cells[f[i].at].Text) {
			return &f[i]
		}
	}
	return nil
}
