package row

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/unicode/norm"
)

// shape is a valid JSON object with its strings, numbers, Booleans and nulls cut out.
// Any valid scalars put back in the slots make a valid object with the same members, so an object that matches
// a shape needs no parsing, no check for duplicates and no look-up of names.
type shape struct {
	skeleton []byte
	slots    []slot
	copies   []cellCopy // for a value that fills more than one cell
	others   []int      // the cells that hold an object or an array
	inArrays []claim
	learned  int // how much of the model object is in the skeleton or a slot
}

type slot struct {
	at   int // in the skeleton
	cell int // or -1
	// array is set for one that fields reach into. It is cut out whole, since its length may vary.
	array bool
}

type cellCopy struct{ to, from int }

func (s *shape) reset() {
	*s = shape{skeleton: s.skeleton[:0], slots: s.slots[:0], copies: s.copies[:0], others: s.others[:0], inArrays: s.inArrays[:0]}
}

// addSlot cuts object[start:end] out, and returns the slot's number.
func (s *shape) addSlot(object []byte, start, end int) int {
	s.finish(object, start)
	s.learned = end
	s.slots = append(s.slots, slot{at: len(s.skeleton), cell: -1})
	return len(s.slots) - 1
}

func (s *shape) finish(object []byte, end int) {
	s.skeleton = append(s.skeleton, object[s.learned:end]...)
}

func (s *shape) bind(c claim) {
	switch cell, slot := c.cell, c.slot; {
	case c.steps != nil:
		s.inArrays = append(s.inArrays, c)
	case slot < 0:
		s.others = append(s.others, cell)
	case s.slots[slot].cell < 0:
		s.slots[slot].cell = cell
	default:
		s.copies = append(s.copies, cellCopy{to: cell, from: s.slots[slot].cell})
	}
}

// match fills the cells and returns the object's length, if input starts with an object of this shape.
func (s *shape) match(input []byte, o *objectReader) (int, bool) {
	cells, unescaped := o.cells, &o.unescaped
	clear(cells)
	*unescaped = (*unescaped)[:0]
	pos, at := 0, 0
	for i, slot := range s.slots {
		if !bytes.HasPrefix(input[pos:], s.skeleton[at:slot.at]) {
			return 0, false
		}
		pos, at = pos+slot.at-at, slot.at
		var cell Cell
		var n int
		if slot.array {
			n = s.matchArray(input[pos:], i, o)
		} else {
			cell, n = scanScalar(input[pos:], unescaped)
		}
		if n == 0 {
			return 0, false
		}
		pos += n
		if slot.cell >= 0 {
			if cell.Kind == Text {
				cell = TextCell(cell.Text)
			}
			cells[slot.cell] = cell
		}
	}
	for _, c := range s.copies {
		cells[c.to] = cells[c.from]
	}
	for _, cell := range s.others {
		cells[cell].Kind = Other
	}
	return pos + len(s.skeleton) - at, bytes.HasPrefix(input[pos:], s.skeleton[at:])
}

// matchArray fills the cells that lie in the array at the start of input, and returns its length or 0.
func (s *shape) matchArray(input []byte, slot int, o *objectReader) int {
	n := o.paths.arrayLength(input)
	for _, c := range s.inArrays {
		if c.slot == slot {
			o.cells[c.cell] = o.paths.cell(input[:n], c.steps, &o.unescaped)
		}
	}
	return n
}

// scanScalar reads the scalar at the start of b. Its length is 0 if there is no valid one.
func scanScalar(b []byte, unescaped *[]byte) (Cell, int) {
	if len(b) == 0 {
		return Cell{}, 0
	}
	switch {
	case b[0] == '"':
		return scanString(b, unescaped)
	case b[0] <= '9':
		n := scanNumber(b)
		return Cell{Number, b[:n]}, n
	case bytes.HasPrefix(b, []byte("true")):
		return Cell{Bool, b[:4]}, 4
	case bytes.HasPrefix(b, []byte("false")):
		return Cell{Bool, b[:5]}, 5
	case bytes.HasPrefix(b, []byte("null")):
		return Cell{}, 4
	}
	return Cell{}, 0
}

// scanString leaves all but plain ASCII to jsontext, and brings accents to one form, so that one key can't pass for two.
func scanString(b []byte, unescaped *[]byte) (Cell, int) {
	plain := true
	for i := 1; i < len(b); i++ {
		switch c := b[i]; {
		case c == '"' && plain:
			return Cell{Text, b[1:i]}, i + 1
		case c == '"':
			start := len(*unescaped)
			var err error
			if *unescaped, err = jsontext.AppendUnquote(*unescaped, b[:i+1]); err != nil {
				return Cell{}, 0
			}
			text := (*unescaped)[start:]
			if norm.NFC.QuickSpan(text) < len(text) {
				text = norm.NFC.Bytes(text)
			}
			return Cell{Text, text}, i + 1
		case c == '\\':
			plain = false
			i++
		case c-' ' > '~'-' ':
			plain = false
		}
	}
	return Cell{}, 0
}

// scanNumber follows RFC 8259, section 6.
func scanNumber(b []byte) int {
	start := 0
	if b[0] == '-' {
		start++
	}
	end := skipDigits(b, start)
	if end == start || b[start] == '0' && end > start+1 {
		return 0
	}
	if hasByte(b, end, '.') {
		start = end + 1
		end = skipDigits(b, start)
	}
	if end > start && end < len(b) && b[end]|0x20 == 'e' {
		if start = end + 1; hasByte(b, start, '+') || hasByte(b, start, '-') {
			start++
		}
		end = skipDigits(b, start)
	}
	if end == start {
		return 0
	}
	return end
}

func skipDigits(b []byte, i int) int {
	for i < len(b) && isDigit(b[i]) {
		i++
	}
	return i
}
