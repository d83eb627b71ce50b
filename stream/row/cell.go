package row

import (
	"bytes"
	"errors"
	"math"
	"strconv"
)

// Kind is the type that a cell had in its input.
type Kind uint8

// The kinds of cell.
const (
	Missing Kind = iota // absent, null or blank
	Text
	Number
	Bool
	Other // an object or an array
)

// Cell is one field of a row.
type Cell struct {
	Kind Kind
	Text []byte // unescaped and trimmed; a number or a Boolean as it was written
}

func (c Cell) isScalar() bool { return c.Kind != Missing && c.Kind != Other }

// The errors of Float and Time complete a sentence that starts with the field and its text.
var (
	errMissing   = errors.New("is missing")
	errNotNumber = errors.New("is not a number")
	errComma     = errors.New("is not a number: write it with a decimal point and no thousands separator, or for a table pass --decimal")
	errNotFinite = errors.New("is not a finite number")
)

// Float returns the finite number that the cell holds, as a JSON number or as text.
func (c Cell) Float() (float64, error) {
	text := c.Text
	if c.Kind == Missing {
		return 0, errMissing
	}
	if x, ok := shortDecimal(text); ok {
		return x, nil
	}
	x, err := strconv.ParseFloat(string(text), 64)
	switch {
	case math.IsNaN(x) || math.IsInf(x, 0):
		return 0, errNotFinite
	case err != nil && bytes.ContainsRune(text, ','):
		return 0, errComma
	case err != nil, c.Kind == Text && !isDecimal(text):
		return 0, errNotNumber
	}
	return x, nil
}

// shortDecimal reads up to 15 digits with a point. They and the power of ten are then exact as float64, so their
// quotient is rounded correctly (Clinger, "How to read floating point numbers accurately", 1990).
func shortDecimal(text []byte) (float64, bool) {
	sign := 1.0
	if len(text) > 1 && text[0] == '-' {
		sign, text = -1, text[1:]
	}
	if len(text) == 0 || len(text) > 15 {
		return 0, false
	}
	digits, point := int64(0), 0
	for i, b := range text {
		switch {
		case isDigit(b):
			digits = 10*digits + int64(b-'0')
		case b == '.' && point == 0 && i > 0:
			point = i
		default:
			return 0, false
		}
	}
	if point == 0 {
		return sign * float64(digits), true
	}
	return sign * float64(digits) / math.Pow10(len(text)-1-point), true
}

// isDecimal rules out what only Go takes for a number: hexadecimal, and digits grouped by underscores.
func isDecimal(number []byte) bool {
	for _, b := range number {
		if b > '9' && b|0x20 != 'e' {
			return false
		}
	}
	return true
}

func isDigit(b byte) bool { return b-'0' <= 9 }
