package table

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/unicode/norm"

	"github.com/monitord/monitord/stream/row"
)

var (
	errEncoding = errors.New("the text is not UTF-8: save the file as CSV UTF-8, or name its encoding, as in --encoding windows-1252")
	errTotal    = errors.New("the last row looks like a total, not an observation: delete it")

	totalLabel = regexp.MustCompile(`(?i)^\s*((grand )?totals?|sum|average|mean):?\s*$`)
)

// delimited reads CSV and its relatives.
type delimited struct {
	in         *window
	layout     layout
	columns    []column
	wanted     []string
	selected   []int
	members    [][]byte // each selected column's name, as JSON with its colon; nil for a repeat
	totalIsKey bool     // "total" is among the first column's labels

	record   record
	row      row.Row
	nextLine int
	err      error
}

func openDelimited(in *window, sample []byte, l layout, options Options) (*delimited, error) {
	switch {
	case len(l.header.cells) > maxColumns:
		return nil, fmt.Errorf("the header has more than %d columns", maxColumns)
	case !utf8.ValidString(strings.Join(l.header.cells, " ")):
		return nil, fmt.Errorf("line %d: %w", l.header.line, errEncoding)
	}
	for i, name := range l.header.cells {
		l.header.cells[i] = norm.NFC.String(name)
	}
	rows := splitSample(sample, l.separator, math.MaxInt)
	in.data = in.data[l.header.end:]
	return &delimited{
		in: in, layout: l, columns: newColumns(l, rows, options), nextLine: l.header.nextLine, wanted: options.Wanted,
		totalIsKey: slices.ContainsFunc(rows[:len(rows)-1], func(r sampleRow) bool { return totalLabel.MatchString(r.cells[0]) }),
	}, nil
}

func (d *delimited) Columns() []string { return d.layout.header.cells[:len(d.columns)] }

func (d *delimited) Err() error { return errors.Join(d.err, d.in.err) }

func (*delimited) Close() error { return nil }

func (d *delimited) Select(fields []string) error {
	d.selected = nil
	for _, field := range fields {
		i, err := d.find(field)
		if err != nil {
			return err
		}
		d.selected = append(d.selected, i)
	}
	return d.prepare()
}

func (d *delimited) ReadAsTimes(field string) error {
	i, err := d.find(field)
	if err != nil {
		return err
	}
	d.columns[i].times = true
	return d.columns[i].dayNumbers
}

// SelectAll leaves out the columns that no field could name: those with no name or a shared one. If some columns
// are wanted, it also leaves out any other whose numbers could be read in two ways.
func (d *delimited) SelectAll() error {
	uses := map[string]int{}
	for _, c := range d.columns {
		uses[c.name]++
	}
	d.selected = nil
	for i, c := range d.columns {
		unwanted := c.ambiguity != nil && len(d.wanted) > 0 && !slices.ContainsFunc(d.wanted, func(field string) bool {
			found, err := d.find(field)
			return err == nil && found == i
		})
		if c.name != "" && uses[c.name] == 1 && !unwanted {
			d.selected = append(d.selected, i)
		}
	}
	return d.prepare()
}

func (d *delimited) prepare() error {
	d.row.Cells, d.members = make([]row.Cell, len(d.selected)), nil
	for at, i := range d.selected {
		if err := d.columns[i].ambiguity; err != nil {
			return err
		}
		if d.members = append(d.members, nil); !slices.Contains(d.selected[:at], i) {
			d.members[at] = memberName(d.columns[i].name)
		}
	}
	return nil
}

func (d *delimited) find(field string) (int, error) {
	return findColumn(d.Columns(), field, d.layout.header.line)
}

func (d *delimited) Next() (*row.Row, bool) {
	for d.readRecord() {
		r := &d.row
		r.Line, r.Input = d.nextLine, d.record.text
		d.nextLine += d.record.lines
		width := d.record.width()
		if width == 0 && d.record.err == nil || d.repeatsHeader() {
			continue
		}
		if d.layout.sheet {
			width = d.record.fit(len(d.columns))
			if width == 0 {
				continue
			}
		}
		if r.Err = d.check(width); r.Err != nil {
			clear(r.Cells)
			return r, true
		}
		for i, column := range d.selected {
			r.Cells[i] = d.columns[column].cell(d.record.cells[column])
		}
		return r, true
	}
	return nil, false
}

func (d *delimited) readRecord() bool {
	in := d.in
	for d.err == nil {
		// Reading well ahead lets the last row be known for what it is.
		for len(in.data) <= row.MaxBytes && !in.ended {
			for in.fill() {
			}
		}
		if len(in.data) == 0 {
			return false
		}
		data := in.data[:min(len(in.data), row.MaxBytes)]
		switch result := d.record.split(data, d.layout.separator, in.ended && len(data) == len(in.data)); {
		case result == needsMore:
			d.err = fmt.Errorf("line %d is longer than %d KiB", d.nextLine, row.MaxBytes>>10)
		case result == quoteOpen, d.record.err != nil && d.record.lines > 1:
			d.err = fmt.Errorf("line %d opens a quote that is not closed: close it, or remove it", d.nextLine)
		default:
			in.data = in.data[d.record.size:]
			return true
		}
	}
	return false
}

// repeatsHeader is true where files were joined end to end.
func (d *delimited) repeatsHeader() bool {
	return slices.EqualFunc(d.record.cells, d.layout.header.cells, func(cell []byte, name string) bool {
		return len(cell) >= len(name) && string(bytes.TrimSpace(bytes.TrimPrefix(cell, []byte("\uFEFF")))) == name
	})
}

// check says why the record is no observation, and brings its accents to one form.
func (d *delimited) check(width int) error {
	r := &d.record
	switch {
	case r.err != nil:
		return r.err
	case width > len(d.layout.header.cells):
		return fmt.Errorf("the row has %d cells and the header %d: put quotes around a cell that holds a %q", width, len(d.layout.header.cells), d.layout.separator)
	case len(r.cells) < len(d.columns):
		return fmt.Errorf("the row has only %d of the header's %d cells", len(r.cells), len(d.columns))
	case d.in.ended && !d.totalIsKey && len(bytes.TrimLeft(d.in.data, " \t\r\n,;")) == 0 && totalLabel.Match(r.cells[0]):
		return errTotal
	case isASCII(r.text):
		return nil
	case !utf8.Valid(r.text):
		return errEncoding
	}
	for i, cell := range r.cells {
		r.cells[i] = norm.NFC.Bytes(cell)
	}
	return nil
}

func isASCII(text []byte) bool {
	var all byte
	for _, b := range text {
		all |= b
	}
	return all < utf8.RuneSelf
}

func (d *delimited) AppendJSON(dst []byte) []byte {
	dst = append(dst, '{')
	for i, cell := range d.row.Cells {
		if d.members[i] == nil {
			continue
		} else if i > 0 {
			dst = append(dst, ',')
		}
		dst, _ = jsontext.AppendQuote(append(dst, d.members[i]...), cell.Text) // the row is valid UTF-8
	}
	return append(dst, '}')
}
