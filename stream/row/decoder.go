package row

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
)

var (
	errNotObject = errors.New("an observation must be a JSON object")
	errTrailing  = errors.New("malformed JSON: the line goes on after its value; put each object on a line of its own")
	errArray     = errors.New("malformed JSON: an array's elements need commas between them and ] after the last")
	errTooLarge  = fmt.Errorf("the observation is larger than %d KiB", MaxBytes>>10)
	errTooDeep   = fmt.Errorf("the observation is nested more than %d deep", MaxDepth)
)

// Decoder reads the rows of a message: one JSON object, an array of them, or JSON Lines.
// A malformed line spoils only itself. An array with broken syntax is refused whole, as one row,
// because its sender will send it again.
//
// An object that has none of the fields may hold the rows in one of its members.
//
// A field's name is a member's name, with dots to reach into objects and arrays. Where no member has exactly that
// name, letter case and stray spaces are ignored. In a structured CloudEvent, fields are looked for
// in its data first and then among its attributes.
type Decoder struct {
	objects objectReader
	row     Row

	body    []byte
	pos     int
	line    int // the line of body[counted]
	counted int
	element int // how many elements of the current array have been read, or -1 outside one
	// wrapperEnd is the end of the object that the last array was in, if it was in one.
	wrapperEnd int
}

// NewDecoder returns a Decoder whose rows have a cell for each of the fields.
func NewDecoder(fields []string) *Decoder {
	return &Decoder{objects: newObjectReader(fields), element: -1}
}

// Reset starts on a message. The rows point into body, which is never written to.
func (d *Decoder) Reset(body []byte) {
	d.body = bytes.TrimPrefix(body, []byte("\uFEFF"))
	d.pos, d.line, d.counted, d.element, d.wrapperEnd = 0, 1, 0, -1, 0
}

// Next returns the next row, or false at the end of the message.
func (d *Decoder) Next() (*Row, bool) {
	for {
		start := skipSpace(d.body, d.pos)
		if start == len(d.body) {
			return nil, false
		}
		if d.element >= 0 {
			if d.body[start] != ']' {
				return d.nextElement(start), true
			}
			d.pos, d.element = max(start+1, d.wrapperEnd), -1
			continue
		}
		d.line += bytes.Count(d.body[d.counted:start], []byte("\n"))
		d.counted = start

		if d.body[start] == marker {
			if r := d.readMarker(start); r != nil {
				return r, true
			}
			continue
		}
		var end int
		var err error
		isArray := d.body[start] == '['
		if isArray {
			end, err = d.checkArray(start)
		} else {
			end, err = d.readObject(start)
			if (errors.Is(err, errTooLarge) || err == nil && d.objects.foundNothing()) && d.unwrap(start) {
				continue
			}
		}
		if err == nil && !endsLine(d.body[end:]) {
			err = errTrailing
		}
		if err != nil {
			end = d.endOfDamage(start)
		} else if isArray {
			d.pos, d.element = start+1, 0
			continue
		}
		return d.emit(start, end, d.line, err), true
	}
}

// Object reads text that holds one object, or what AppendUnreadable wrote, as one row.
func (d *Decoder) Object(text []byte) *Row {
	if d.Reset(text); len(text) > 1 && text[0] == marker && text[1] == '"' {
		return d.readMarker(0)
	}
	_, err := d.readObject(0)
	return d.emit(0, len(d.body), 1, err)
}

// nextElement reads from an array that checkArray has passed.
func (d *Decoder) nextElement(start int) *Row {
	if d.element > 0 {
		start = skipSpace(d.body, start+1)
	}
	d.element++
	end, err := d.readObject(start)
	if err != nil {
		end, _ = d.skipValue(start)
	}
	return d.emit(start, end, d.element, err)
}

// checkArray finds the end of an array, or what is wrong with its syntax.
func (d *Decoder) checkArray(start int) (end int, err error) {
	pos := skipSpace(d.body, start+1)
	if hasByte(d.body, pos, ']') {
		return pos + 1, nil
	}
	for {
		if end, err = d.readObject(pos); err != nil {
			if end, err = d.skipValue(pos); err != nil {
				return 0, err
			}
		}
		switch pos = skipSpace(d.body, end); {
		case hasByte(d.body, pos, ']'):
			return pos + 1, nil
		case !hasByte(d.body, pos, ','):
			return 0, errArray
		}
		pos = skipSpace(d.body, pos+1)
	}
}

func (d *Decoder) readObject(start int) (end int, err error) {
	n, err := d.objects.read(d.body[start:])
	return start + n, err
}

// skipValue finds the end of a value that is no valid observation but may be sound in its syntax.
func (d *Decoder) skipValue(start int) (end int, err error) {
	tokens := d.objects.tokenize(d.body[start:], jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	value, err := tokens.ReadValue()
	if err != nil {
		return 0, malformed(err)
	}
	return start + len(value), nil
}

// endOfDamage returns where a malformed value is taken to end: with its line or, if it is laid out
// over many lines, before the next line that starts an object. Its inner objects are not observations.
func (d *Decoder) endOfDamage(start int) int {
	rest := d.body[start:]
	line, _, _ := bytes.Cut(rest, []byte("\n"))
	if text := bytes.TrimSpace(line); string(text) == "{" {
		line, _, _ = bytes.Cut(rest, []byte("\n{"))
	} else if rest[0] == '[' && (len(text) == 1 || bytes.HasSuffix(text, []byte(",")) || bytes.HasSuffix(text, []byte("{"))) {
		line = rest
	}
	return start + len(line)
}

func (d *Decoder) emit(start, end, line int, err error) *Row {
	if d.pos = end; err == nil {
		err = d.objects.decodeData(d.body[start:end])
	}
	r := &d.row
	r.Line, r.Err, r.Input = line, err, d.body[start:end]
	r.Cells, r.EventID = d.objects.result(err == nil)
	return r
}

func hasByte(b []byte, i int, c byte) bool { return i < len(b) && b[i] == c }

func isSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t') }

func skipSpace(b []byte, i int) int {
	for i < len(b) && isSpace(b[i]) {
		i++
	}
	return i
}

func endsLine(rest []byte) bool {
	for _, c := range rest {
		if c == '\n' || !isSpace(c) {
			return c == '\n'
		}
	}
	return true
}
