package table

import (
	"bytes"
	"unicode/utf8"
)

// Decimal is the mark between the whole and the fractional part of a number.
type Decimal byte

// The decimal marks. The zero Decimal is neither.
const (
	Point Decimal = '.'
	Comma Decimal = ','
)

// appendPlain appends a number written with this decimal mark in the way of JSON:
// with a point, a hyphen for minus, and no marks between groups of digits. It reports false for other text.
func (mark Decimal) appendPlain(dst, text []byte) ([]byte, bool) {
	for _, minus := range []string{"-", "−"} {
		if rest, ok := bytes.CutPrefix(text, []byte(minus)); ok {
			dst, text = append(dst, '-'), rest
			break
		}
	}
	digits, text := cutDigits(text)
	dst = append(dst, digits...)
	groupable := len(digits) > 0 && len(digits) <= 3 && digits[0] != '0'
	for groupable && len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		group, rest := cutDigits(text[size:])
		if !mark.groupsWith(r) || len(group) != 3 {
			break
		}
		dst, text = append(dst, group...), rest
	}
	if len(text) > 0 && text[0] == byte(mark) {
		digits, text = cutDigits(text[1:])
		dst = append(append(dst, '.'), digits...)
	}
	exponent := text
	if len(text) > 2 && text[0]|0x20 == 'e' {
		_, text = cutDigits(bytes.TrimLeft(text[1:], "+-"))
	}
	return append(dst, exponent...), len(digits) > 0 && len(text) == 0
}

func (mark Decimal) groupsWith(r rune) bool {
	switch r {
	case '.', ',':
		return r != rune(mark)
	case ' ', '\u00a0', '\u202f', '\'', '’':
		return true
	}
	return false
}

func cutDigits(text []byte) (digits, rest []byte) {
	n := 0
	for n < len(text) && text[n]-'0' <= 9 {
		n++
	}
	return text[:n], text[n:]
}

// decimalEvidence is what some cells say about their decimal mark.
type decimalEvidence struct {
	points, commas int
	ambiguous      string // a cell such as 1.234, which is a different number under each mark
	line           int    // where that is
}

// add takes a cell. A point in a sheet says nothing about the numbers that were typed there as text.
func (e *decimalEvidence) add(cell string, line int, inSheet bool) {
	var a, b [32]byte
	asPoint, isPoint := Point.appendPlain(a[:0], []byte(cell))
	asComma, isComma := Comma.appendPlain(b[:0], []byte(cell))
	switch {
	case isPoint && !isComma && inSheet && isPlain([]byte(cell), Point):
	case isPoint && !isComma:
		e.points++
	case isComma && !isPoint:
		e.commas++
	case isPoint && e.ambiguous == "" && !bytes.Equal(asPoint, asComma):
		e.ambiguous, e.line = cell, line
	}
}

// mark settles a column's decimal mark: from its own cells, else from the file's, else from the separator.
// It is zero if the column has a number that none of these settles.
func (e decimalEvidence) mark(file decimalEvidence, separator byte) Decimal {
	hasPoint := bytes.ContainsRune([]byte(e.ambiguous), '.')
	switch {
	case e.points+e.commas > 0 && e.points >= e.commas, e.commas == 0 && file.points > 0 && file.commas == 0:
		return Point
	case e.commas > 0, file.commas > 0 && file.points == 0 && separator != ',':
		return Comma
	case hasPoint && separator != ';' && file.commas == 0:
		return Point
	}
	return 0
}
