// Package adjust corrects a finished table of estimates for the selection of some of its rows.
package adjust

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/monitord/monitord/selection"
	"github.com/monitord/monitord/stream/table"
)

// Options say how to read a table, which rows were selected, and how to adjust them.
type Options struct {
	Columns Columns
	Rule    Rule
	// Null is the value that means no effect. By default it is 0, for ratios 1, and for rates the pooled rate.
	Null     *float64
	Method   selection.Method
	Interval IntervalKind
	Level    float64
	// Prior and Regime are for the method prior. It is on the scale of the estimates, or of a ratio's logarithm.
	Prior  selection.Normal
	Regime selection.Regime
	// Incomplete says that rows which were not selected may be missing, so that no prior can be fitted.
	Incomplete bool
}

// Result is the adjustment of a table.
type Result struct {
	// Describes says what an estimate is, such as "rate".
	Describes string
	// Rows is the number of sound rows, and Winners has those selected.
	Rows     int
	Winners  []Row
	Refusals []Refusal
	Method   selection.Method
	Interval IntervalKind
	// Complete says that the table was taken to hold the rows that were not selected, too.
	Complete bool
}

// Row is a selected row.
type Row struct {
	Line     int      `json:"line"`
	Group    string   `json:"group,omitzero"`
	Name     string   `json:"name,omitzero"`
	Z        float64  `json:"z"`
	Estimate float64  `json:"estimate"`
	Interval Interval `json:"interval"`
	Adjusted Adjusted `json:"adjusted"`
}

// Adjusted is an estimate and an interval that allow for selection.
type Adjusted struct {
	Method       selection.Method `json:"method"`
	Estimate     float64          `json:"estimate"`
	Interval     Interval         `json:"interval"`
	IntervalKind IntervalKind     `json:"interval_kind"`
	Level        float64          `json:"level"`
	// Parts is there when the confidence set has gaps. Interval then spans them all.
	Parts []Interval `json:"parts,omitempty"`
}

// Interval is a lower and an upper end; nil is unbounded.
type Interval [2]*float64

// Table reads a table and adjusts its selected rows. A row that cannot be read is left out, and listed in the result.
func Table(ctx context.Context, file table.Reader, o Options) (*Result, error) {
	s, err := read(file, o.Columns, o.Rule.BestIn)
	if err != nil {
		return nil, err
	}
	winners, err := s.winners(o)
	if err != nil {
		return nil, err
	}
	result := &Result{Describes: s.describes, Rows: len(s.entries), Refusals: s.refusals}
	// A table in which every row passes a threshold is most likely one of winners only.
	result.Complete = !o.Incomplete && (o.Rule.Region == nil || len(winners) < len(s.entries))
	m, err := newMethods(s.entries, o, result.Complete)
	if err != nil {
		return nil, err
	}
	result.Method, result.Interval = m.method, m.kind
	for _, w := range winners {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		row, err := m.row(w)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", w.line, err)
		}
		result.Winners = append(result.Winners, row)
	}
	return result, nil
}

func (s *sheet) winners(o Options) (winners []winner, err error) {
	switch {
	case len(s.entries) == 0:
	case s.lopsided():
		return nil, errors.New("the limits are uneven around the estimates, as those of ratios are: " +
			"name that column with --ratio")
	case o.Rule.BestIn == "":
		if err := s.centre(o.Null); err != nil {
			return nil, err
		}
		winners = o.Rule.winners(s.entries)
	case s.describes == "difference in rates":
		return nil, errors.New("--best-in compares the rows of a group with each other: " +
			"leave out the control columns, and give the control a row")
	default:
		winners, s.describes = s.leads(o.Rule), "lead over the rest of its group"
	}
	slices.SortStableFunc(s.refusals, func(a, b Refusal) int { return a.Line - b.Line })
	switch {
	case len(s.entries) == 0 && len(s.refusals) == 0:
		return nil, errNoRows
	case len(s.entries) == 0:
		return nil, fmt.Errorf("no row can be used; line %d: %s", s.refusals[0].Line, s.refusals[0].Reason)
	}
	for _, e := range s.entries {
		if math.Abs(e.z()) > maxZ {
			return nil, fmt.Errorf("line %d is %.3g standard errors from no effect, and the limit is %g: "+
				"check the columns, or give --null", e.line, e.z(), maxZ)
		}
	}
	return winners, nil
}

// An end this many standard errors from the estimate is as good as none.
const unbounded = 1000

func (e *entry) interval(i selection.Interval) (ends Interval) {
	for side, end := range [2]float64{i.Lo, i.Hi} {
		if e.family != nil && !math.IsInf(e.printed(end), 0) || math.Abs(end-e.Value) < unbounded*e.StdErr {
			ends[side] = new(e.printed(end))
		}
	}
	return ends
}
