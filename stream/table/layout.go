package table

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	maxTitleRows = 50  // how far down the header is looked for
	layoutRows   = 200 // how many rows it takes to tell the separator and the header
	maxColumns   = 16384
	// noSeparator splits a table of one column. It is never valid in UTF-8.
	noSeparator = 0xff
)

// sampleRow is a record at the start of a table that is not blank.
type sampleRow struct {
	cells      []string // trimmed
	filled     int
	line       int
	afterBlank bool
	end        int // where the next record starts
	nextLine   int
}

func splitSample(sample []byte, separator byte, limit int) []sampleRow {
	var rows []sampleRow
	var r record
	final, blank := len(sample) < sampleBytes, false
	for pos, line := 0, 1; pos < len(sample) && len(rows) < limit && r.split(sample[pos:], separator, final) == complete; {
		pos += r.size
		s := sampleRow{line: line, afterBlank: blank, end: pos, nextLine: line + r.lines}
		for _, cell := range r.cells {
			text := strings.TrimSpace(string(cell))
			if s.cells = append(s.cells, text); text != "" {
				s.filled++
			}
		}
		if line, blank = s.nextLine, s.filled == 0; !blank {
			rows = append(rows, s)
		}
	}
	return rows
}

// layout is how a table is split and where its header is.
type layout struct {
	separator byte
	header    sampleRow
	sheet     bool // the text was made from a workbook
}

// findLayout takes the separator under which most rows are as wide as a header.
func findLayout(sample []byte, headerLine int) (layout, error) {
	var best layout
	mostFitting := -1
	for _, separator := range []byte{'\t', ';', ',', '|'} {
		rows := splitSample(sample, separator, layoutRows+headerLine)
		i := findHeader(rows, headerLine)
		if i < 0 || len(rows[i].cells) < 2 {
			continue
		}
		header, fitting := rows[i], 0
		for _, r := range rows[i+1:] {
			if len(r.cells) >= len(header.cells)-1 && len(r.cells) > 1 {
				fitting++
			}
		}
		if cmp.Or(fitting-mostFitting, header.filled-best.header.filled) > 0 && (fitting > 0 || i == 0) {
			best, mostFitting = layout{separator: separator, header: header}, fitting
		}
	}
	if mostFitting > 0 {
		return best, nil
	}
	rows := splitSample(sample, noSeparator, layoutRows+headerLine)
	if i := findHeader(rows, headerLine); i >= 0 && !strings.ContainsAny(rows[i].cells[0], "\t;,|") {
		return layout{separator: noSeparator, header: rows[i]}, nil
	}
	if mostFitting == 0 {
		return best, nil
	}
	return best, noHeader(headerLine)
}

func noHeader(headerLine int) error {
	if headerLine > 0 {
		return fmt.Errorf("there is no header on line %d", headerLine)
	}
	return errors.New("found no header: put the names of the columns on the first line, or give their line with --header-line")
}

// findHeader returns the first row that looks like a header, or -1. Notes above a table can look like one too,
// so a later one wins if only a blank row parts it from them.
func findHeader(rows []sampleRow, headerLine int) int {
	if headerLine > 0 {
		return slices.IndexFunc(rows, func(r sampleRow) bool { return r.line == headerLine })
	}
	width, header := typicalWidth(rows), -1
	for i, r := range rows[:min(len(rows), maxTitleRows)] {
		wide := 2*r.filled > width && len(r.cells) >= width-1
		if header < 0 && wide && 2*countData(r) < r.filled && (i == 0 || !recursBelow(rows, i)) ||
			r.afterBlank && wide && countData(r) == 0 && i+1 < len(rows) && !recursBelow(rows, i) && header >= 0 && r.filled >= rows[header].filled {
			header = i
		} else if r.afterBlank && header >= 0 {
			break
		}
	}
	return header
}

// typicalWidth is the median number of filled cells in the lower half of the rows.
func typicalWidth(rows []sampleRow) int {
	widths := []int{}
	for _, r := range rows[len(rows)/2:] {
		widths = append(widths, r.filled)
	}
	if slices.Sort(widths); len(widths) == 0 {
		return 0
	}
	return widths[(len(widths)-1)/2]
}

// countData counts the cells that are numbers, dates or times.
func countData(r sampleRow) int {
	n := 0
	for _, cell := range r.cells {
		if strings.ContainsAny(cell, "0123456789") && strings.Trim(cell, "0123456789+-−.,/: eETZ") == "" {
			n++
		}
	}
	return n
}

// recursBelow reports whether a cell of row i comes again in its column, as labels do and names don't.
func recursBelow(rows []sampleRow, i int) bool {
	return slices.ContainsFunc(rows[i+1:], func(below sampleRow) bool {
		for column, cell := range rows[i].cells[:min(len(rows[i].cells), len(below.cells))] {
			if cell != "" && cell == below.cells[column] {
				return !slices.Equal(rows[i].cells, below.cells)
			}
		}
		return false
	})
}
