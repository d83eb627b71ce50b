package adjust

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/monitord/monitord/stream/row"
	"github.com/monitord/monitord/stream/table"
)

// maxRows bounds memory: the whole table is held at once.
const maxRows = 2_000_000

// A sheet is the sound rows of a table.
type sheet struct {
	describes string
	entries   []entry
	refusals  []Refusal
}

// Refusal is a row that was left out.
type Refusal struct {
	Line   int
	Reason string
}

// layout says which cells are which: the numbers, then the group and the name where there are such.
type layout struct {
	form
	fields         []string
	grouped, named bool
}

func newLayout(header []string, columns Columns, group string) (*layout, error) {
	f, fields, err := columns.choose(header)
	if err != nil {
		return nil, err
	}
	l := &layout{form: f, fields: fields, grouped: group != ""}
	if l.grouped {
		l.fields = append(l.fields, group)
	}
	if label := columns.label(header, l.fields); label != "" {
		l.fields, l.named = append(l.fields, label), true
	}
	return l, nil
}

func read(file table.Reader, columns Columns, group string) (*sheet, error) {
	var l *layout
	var err error
	next := file.Next
	if header := file.Columns(); header == nil {
		l, next, err = jsonRows(file, columns, group)
	} else if l, err = newLayout(header, columns, group); err == nil {
		err = file.Select(l.fields)
	}
	if err != nil {
		return nil, err
	}
	s := &sheet{describes: l.describes}
	for r, ok := next(); ok; r, ok = next() {
		if len(s.entries)+len(s.refusals) == maxRows {
			return nil, fmt.Errorf("a table may have at most %d rows", maxRows)
		}
		if e, err := l.read(r); err != nil {
			s.refusals = append(s.refusals, Refusal{r.Line, err.Error()})
		} else {
			s.entries = append(s.entries, e)
		}
	}
	return s, file.Err()
}

var errNoRows = errors.New("the table has no rows")

// jsonRows takes the members of the first object for a header.
func jsonRows(file table.Reader, columns Columns, group string) (*layout, func() (*row.Row, bool), error) {
	if err := file.SelectAll(); err != nil {
		return nil, nil, err
	}
	r, ok := file.Next()
	switch {
	case !ok:
		return nil, nil, cmp.Or(file.Err(), errNoRows)
	case r.Err != nil:
		return nil, nil, fmt.Errorf("line %d, which names the columns: %w", r.Line, r.Err)
	}
	l, err := newLayout(members(r.Input), columns, group)
	if err != nil {
		return nil, nil, err
	}
	decoder, started := row.NewDecoder(l.fields), false
	return l, func() (*row.Row, bool) {
		if started {
			r, ok = file.Next()
		}
		if started = true; !ok || r.Err != nil {
			return r, ok
		}
		decoder.Reset(r.Input)
		decoded, _ := decoder.Next()
		decoded.Line = r.Line
		return decoded, true
	}, nil
}

func members(object []byte) (names []string) {
	in := jsontext.NewDecoder(bytes.NewReader(object))
	_, err := in.ReadToken()
	for err == nil && in.PeekKind() == '"' {
		name, _ := in.ReadToken()
		names = append(names, name.String())
		err = in.SkipValue()
	}
	return names
}

var summaryLabels = []string{"total", "totals", "grand_total", "subtotal"}

func (l *layout) read(r *row.Row) (entry, error) {
	if r.Err != nil {
		return entry{}, r.Err
	}
	numbers := make([]float64, len(l.roles))
	for i := range numbers {
		var err error
		if numbers[i], err = r.Cells[i].Float(); err != nil {
			return entry{}, fmt.Errorf("%s: %w", l.fields[i], err)
		}
		if math.Abs(numbers[i]) > MaxNumber {
			return entry{}, fmt.Errorf("%s: a number may be at most %g", l.fields[i], MaxNumber)
		}
	}
	e, err := l.entry(numbers)
	if e.line = r.Line; l.named {
		e.name = string(r.Cells[len(l.fields)-1].Text)
	}
	if slices.Contains(summaryLabels, canonical(e.name)) {
		return e, fmt.Errorf("%q sums up other rows: delete it, or rename it if it does not", e.name)
	}
	if l.grouped {
		if e.group = string(r.Cells[len(numbers)].Text); e.group == "" && err == nil {
			err = fmt.Errorf("%s: is missing", l.fields[len(numbers)])
		}
	}
	return e, err
}
