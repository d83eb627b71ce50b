package row

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// maxShapes is how many layouts of object a stream can mix and still be read at full speed.
const maxShapes = 16

// The attributes of a CloudEvent are read like fields, into cells after the caller's.
var eventAttributes = []string{"specversion", "source", "id", "data_base64"}

const specVersion, eventSource, eventID, encodedData = 0, 1, 2, 3

// objectReader reads one JSON object. jsontext checks the first object of each shape; later ones are matched against that.
type objectReader struct {
	fields        []string
	exact, folded map[string][]int // the cells that a path fills
	nested        []int            // the cells of fields that may lead into an array
	shapes        []*shape         // the most recently used first
	spare         *shape
	cells         []Cell
	unescaped     []byte
	eventID       []byte

	input      bytes.Buffer
	tokens     jsontext.Decoder
	path       []byte
	foldedPath []byte
	claims     []claim
	paths      pathFinder
}

// claim says that a value could fill a cell.
type claim struct {
	cell   int
	slot   int  // -1 for an object or an array
	inData bool // the path matches below a CloudEvent's data
	folded bool
	steps  []step // from the array in the slot to the value
}

// rank orders the claims on one cell: the lowest wins.
func (c claim) rank() int {
	rank := 0
	if !c.inData {
		rank += 2
	}
	if c.folded {
		rank++
	}
	return rank
}

func newObjectReader(fields []string) objectReader {
	o := objectReader{
		fields: fields, exact: map[string][]int{}, folded: map[string][]int{},
		cells: make([]Cell, len(fields)+len(eventAttributes)), spare: new(shape),
	}
	for cell, name := range slices.Concat(fields, eventAttributes) {
		o.exact[name] = append(o.exact[name], cell)
		if strings.ContainsAny(name, ".[") {
			o.nested = append(o.nested, cell)
		}
		if cell < len(fields) {
			name = string(Fold(nil, []byte(name)))
			o.folded[name] = append(o.folded[name], cell)
		}
	}
	return o
}

// read fills the cells from the object at the start of input, and returns its length.
func (o *objectReader) read(input []byte) (int, error) {
	truncated := len(input) > MaxBytes
	if truncated {
		input = input[:MaxBytes]
	}
	for i, s := range o.shapes {
		if n, ok := s.match(input, o); ok {
			o.promote(i, s)
			return n, nil
		}
	}
	s := o.spare
	if err := o.learn(s, input); err != nil {
		if truncated && errors.Is(err, io.ErrUnexpectedEOF) {
			return 0, errTooLarge
		}
		return 0, err
	}
	if len(o.shapes) < maxShapes {
		o.shapes = append(o.shapes, new(shape))
	}
	last := len(o.shapes) - 1
	o.spare = o.shapes[last]
	o.promote(last, s)
	n, _ := s.match(input, o)
	return n, nil
}

func (o *objectReader) promote(i int, s *shape) {
	copy(o.shapes[1:], o.shapes[:i])
	o.shapes[0] = s
}

// result returns the cells and the CloudEvent identity of the last object, or nothing if that was not sound.
func (o *objectReader) result(sound bool) (cells []Cell, id []byte) {
	if !sound {
		clear(o.cells)
	}
	cells, event := o.cells[:len(o.fields)], o.cells[len(o.fields):]
	if event[specVersion].Kind == Missing || event[eventID].Kind == Missing {
		return cells, nil
	}
	o.eventID = appendEventID(o.eventID[:0], event[eventSource].Text, event[eventID].Text)
	return cells, o.eventID
}

func (o *objectReader) tokenize(input []byte, options ...jsontext.Options) *jsontext.Decoder {
	o.input = *bytes.NewBuffer(input) // jsontext reads a bytes.Buffer in place
	o.tokens.Reset(&o.input, options...)
	return &o.tokens
}

// learn checks the object at the start of input and records its shape in s.
func (o *objectReader) learn(s *shape, input []byte) error {
	if !hasByte(input, 0, '{') {
		return errNotObject
	}
	s.reset()
	o.path, o.foldedPath, o.claims = o.path[:0], o.foldedPath[:0], o.claims[:0]
	o.tokenize(input)
	if err := o.walk(s, input, true); err != nil {
		return err
	}
	s.finish(input, int(o.tokens.InputOffset()))
	return o.bind(s)
}

// walk reads one value. What is inside an array has no name of its own: a field reaches it by steps.
func (o *objectReader) walk(s *shape, input []byte, nameable bool) error {
	kind := o.tokens.PeekKind()
	if kind != '{' && kind != '[' {
		value, err := o.tokens.ReadValue()
		if err != nil {
			return malformed(err)
		}
		end := int(o.tokens.InputOffset())
		if slot := s.addSlot(input, end-len(value), end); nameable {
			o.claim(slot)
		}
		return nil
	}
	depth := o.tokens.StackDepth()
	if depth == MaxDepth {
		return errTooDeep
	}
	if nameable && depth > 0 {
		if o.claim(-1); kind == '[' && o.claimInside(len(s.slots)) {
			value, err := o.tokens.ReadValue()
			if err != nil {
				return malformed(err)
			}
			end := int(o.tokens.InputOffset())
			s.slots[s.addSlot(input, end-len(value), end)].array = true
			return nil
		}
	}
	if _, err := o.tokens.ReadToken(); err != nil {
		return malformed(err)
	}
	pathLen, foldedLen := len(o.path), len(o.foldedPath)
	for next := o.tokens.PeekKind(); next != '}' && next != ']'; next = o.tokens.PeekKind() {
		if kind == '{' {
			name, err := o.tokens.ReadValue()
			if err != nil {
				return malformed(err)
			}
			o.path, o.foldedPath = o.path[:pathLen], o.foldedPath[:foldedLen]
			if depth > 0 {
				o.path, o.foldedPath = append(o.path, '.'), append(o.foldedPath, '.')
			}
			nameStart := len(o.path)
			o.path, _ = jsontext.AppendUnquote(o.path, name) // ReadValue has checked it
			o.foldedPath = Fold(o.foldedPath, o.path[nameStart:])
		}
		if err := o.walk(s, input, nameable && kind == '{'); err != nil {
			return err
		}
	}
	if _, err := o.tokens.ReadToken(); err != nil {
		return malformed(err)
	}
	return nil
}

// claim notes each cell that the value at the current path could fill.
func (o *objectReader) claim(slot int) {
	add := func(cells []int, inData, folded bool) {
		for _, cell := range cells {
			if !inData || cell < len(o.fields) {
				o.claims = append(o.claims, claim{cell: cell, slot: slot, inData: inData, folded: folded})
			}
		}
	}
	add(o.exact[string(o.path)], false, false)
	add(o.folded[string(o.foldedPath)], false, true)
	const data = "data."
	if bytes.HasPrefix(o.path, []byte(data)) {
		add(o.exact[string(o.path[len(data):])], true, false)
		add(o.folded[string(o.foldedPath[len(data):])], true, true)
	}
}

// claimInside notes each cell that the array at the current path could fill, and reports whether there is one.
func (o *objectReader) claimInside(slot int) bool {
	before := len(o.claims)
	for _, cell := range o.nested {
		field := o.fields[cell]
		for _, prefix := range []string{"", "data."} {
			path, below := bytes.CutPrefix(o.path, []byte(prefix))
			start := field[:min(len(path), len(field))]
			if !below || !strings.EqualFold(start, string(path)) {
				continue
			}
			if steps := stepsAfter(field, start); steps != nil {
				o.claims = append(o.claims, claim{cell, slot, prefix != "", start != string(path), steps})
			}
		}
	}
	return len(o.claims) > before
}

// foundNothing reports whether fields were asked for, and the last object had none.
func (o *objectReader) foundNothing() bool {
	return len(o.fields) > 0 && !slices.ContainsFunc(o.cells[:len(o.fields)], Cell.isScalar)
}

// bind gives each cell to its best claim.
func (o *objectReader) bind(s *shape) error {
	claims := o.claims
	if !slices.ContainsFunc(claims, func(c claim) bool { return c.cell == len(o.fields)+specVersion }) {
		claims = slices.DeleteFunc(claims, func(c claim) bool { return c.inData || c.cell >= len(o.fields) })
	}
	slices.SortFunc(claims, func(a, b claim) int { return 4*(a.cell-b.cell) + a.rank() - b.rank() })
	for i, c := range claims {
		if i > 0 && claims[i-1].cell == c.cell {
			continue
		}
		if rest := claims[i+1:]; len(rest) > 0 && rest[0].cell == c.cell && rest[0].rank() == c.rank() {
			return fmt.Errorf("two members could be the field %q", o.fields[c.cell])
		}
		s.bind(c)
	}
	return nil
}

// malformed words a syntax error for the sender. Offsets are left out: they would count from the row, not the message.
func malformed(err error) error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		if errors.Is(err, jsontext.ErrDuplicateName) {
			return fmt.Errorf("malformed JSON: duplicate member %.64q", syntax.JSONPointer.LastToken())
		}
		err = syntax.Err
	}
	return fmt.Errorf("malformed JSON: %w", err)
}
