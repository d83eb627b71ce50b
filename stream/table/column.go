package table

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/monitord/monitord/stream/row"
)

// column rewrites the numbers and dates of one column as a JSON sender would write them.
type column struct {
	name       string
	decimal    Decimal
	dates      DateOrder
	ambiguity  error // why its numbers can't be read
	dayNumbers error // why it can't be read as times
	// years is set if every cell seen could be one, and times once the column is known to hold times.
	years, times bool
	rewritten    []byte
}

func newColumns(l layout, rows []sampleRow, options Options) []column {
	names := l.header.cells
	for names[len(names)-1] == "" {
		names = names[:len(names)-1]
	}
	numbers, dates := make([]decimalEvidence, len(names)), make([]dateEvidence, len(names))
	for _, r := range rows {
		for i, cell := range r.cells[:min(len(r.cells), len(names))] {
			if r.line > l.header.line {
				numbers[i].add(cell, r.line, l.sheet)
				dates[i].add(cell)
			}
		}
	}
	var file decimalEvidence
	for _, e := range numbers {
		file.points += e.points
		if !l.sheet {
			file.commas += e.commas
		}
	}
	columns := make([]column, len(names))
	for i, name := range names {
		e := numbers[i]
		c := column{name: name, decimal: cmp.Or(options.Decimal, e.mark(file, l.separator)), dates: cmp.Or(options.Dates, dates[i].order())}
		// A workbook's own numbers have a point, so among text such as 2,5 a 1.234 could be either.
		if l.sheet && options.Decimal == 0 && c.decimal == Comma && strings.Contains(e.ambiguous, ".") {
			c.decimal = 0
		}
		if c.decimal == 0 && e.ambiguous != "" {
			c.ambiguity = fmt.Errorf("line %d: %s in column %q could have a decimal mark or a thousands separator: pass --decimal point or --decimal comma", e.line, e.ambiguous, name)
		}
		c.dayNumbers = dates[i].checkTimes(name, options.Dates)
		c.years = dates[i].year && !dates[i].notYear && options.Dates != Unix
		columns[i] = c
	}
	return columns
}

func (c *column) cell(text []byte) row.Cell {
	cell := row.TextCell(text)
	if c.times && c.years && len(cell.Text) == len("2024") {
		c.rewritten = append(append(c.rewritten[:0], cell.Text...), "-01-01"...)
		return row.TextCell(c.rewritten)
	}
	if cell.Kind == row.Missing || isPlain(cell.Text, c.decimal) {
		return cell
	}
	var ok bool
	if c.decimal != 0 {
		if c.rewritten, ok = c.decimal.appendPlain(c.rewritten[:0], cell.Text); ok {
			return row.TextCell(c.rewritten)
		}
	}
	if date, ok := parseYearLast(cell.Text); ok && (c.dates == DayFirst || c.dates == MonthFirst) {
		c.rewritten = date.appendISO(c.rewritten[:0], c.dates)
		return row.TextCell(c.rewritten)
	}
	return cell
}

// isPlain lets most cells pass at a glance: words, and numbers that are already as JSON has them.
func isPlain(text []byte, mark Decimal) bool {
	if len(text) == 0 || text[0] > '9' && text[0] != "−"[0] {
		return true
	}
	if text[0] == '-' {
		text = text[1:]
	}
	_, text = cutDigits(text)
	if len(text) > 0 && text[0] == '.' && mark != Comma {
		_, text = cutDigits(text[1:])
	}
	return len(text) == 0
}
