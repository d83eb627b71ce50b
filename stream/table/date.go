package table

import (
	"bytes"
	"fmt"
	"regexp"
)

// DateOrder says how to read a date such as 01/02/2024.
type DateOrder uint8

// The orders of a date that ends in its year. The zero DateOrder is neither.
const (
	DayFirst DateOrder = iota + 1
	MonthFirst
	// Unix says that times are Unix time, even where they look like the numbers of days.
	Unix
)

// yearLast is a date such as 31/12/2024 or 12-31-24, and the time that may follow it.
type yearLast struct {
	first, second, year, clock []byte
	separator                  byte
}

func parseYearLast(text []byte) (d yearLast, ok bool) {
	if d.first, text = cutDigits(text); len(text) == 0 {
		return d, false
	}
	d.separator = text[0]
	if d.second, text = cutDigits(text[1:]); len(text) == 0 || text[0] != d.separator {
		return d, false
	}
	d.year, d.clock = cutDigits(text[1:])
	isShort := func(digits []byte) bool { return len(digits) == 1 || len(digits) == 2 }
	// 1.2.10 is more likely a version, and 10-11-12 a code.
	plausibleYear := len(d.year) == 4 && d.separator >= '-' && d.separator <= '/' || len(d.year) == 2 && d.separator == '/'
	return d, isShort(d.first) && isShort(d.second) && plausibleYear && (len(d.clock) == 0 || d.clock[0] == ' ' || d.clock[0] == ',')
}

// appendISO appends the date with its year first. Years of two digits run from 1969 to 2068, as in POSIX.
func (d yearLast) appendISO(dst []byte, order DateOrder) []byte {
	if len(d.year) == 2 {
		century := "20"
		if string(d.year) >= "69" {
			century = "19"
		}
		dst = append(dst, century...)
	}
	dst = append(dst, d.year...)
	month, day := d.first, d.second
	if order == DayFirst {
		month, day = day, month
	}
	for _, part := range [][]byte{month, day} {
		dst = append(append(dst, "-0"[:3-len(part)]...), part...)
	}
	return append(dst, bytes.TrimPrefix(d.clock, []byte(","))...)
}

// dateEvidence is what a column's cells say about the order of its dates.
type dateEvidence struct {
	dayFirst, monthFirst bool
	dayNumber            string // a cell that looks like one
	other                bool   // some cell doesn't
	year, notYear        bool   // some cell could be a year, and some can't
}

// dayNumber is a spreadsheet's count of days, from 1954 to 2091, or a date such as 20240331.
var dayNumber = regexp.MustCompile(`^([2-6]\d{4}([.,]\d+)?|(19|20)\d\d[01]\d[0-3]\d)$`)

var bareYear = regexp.MustCompile(`^(1[7-9]|2[01])\d\d$`)

func (e *dateEvidence) add(cell string) {
	if cell != "" && !e.notYear {
		e.year, e.notYear = true, !bareYear.MatchString(cell)
	}
	if cell != "" && !e.other {
		e.dayNumber, e.other = cell, !dayNumber.MatchString(cell)
	}
	if d, ok := parseYearLast([]byte(cell)); ok {
		pastDecember := func(digits []byte) bool { return len(digits) == 2 && string(digits) > "12" }
		e.dayFirst = e.dayFirst || pastDecember(d.first) || d.separator == '.'
		e.monthFirst = e.monthFirst || pastDecember(d.second)
	}
}

func (e dateEvidence) order() DateOrder {
	switch {
	case e.dayFirst == e.monthFirst:
		return 0
	case e.dayFirst:
		return DayFirst
	}
	return MonthFirst
}

// checkTimes fails for a column of numbers that may not be Unix time.
func (e dateEvidence) checkTimes(column string, told DateOrder) error {
	if e.dayNumber == "" || e.other || told == Unix {
		return nil
	}
	return fmt.Errorf("column %q has numbers such as %s, which could be days as a spreadsheet writes them, or Unix seconds: "+
		"format the column as 2024-03-31 and save it again, or pass --dates unix", column, e.dayNumber)
}
