package row

import (
	"bytes"
	"io"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// Wrapped is an array of objects inside an object, as in {"Datapoints": […]}.
type Wrapped struct {
	At     jsontext.Pointer
	Offset int // of its opening bracket
	// Fields counts those that its first element has.
	Fields int
}

// FindWrapped lists the arrays of objects in the object at the start of the input, and counts the fields that
// the object has outside them. It reads as far as the input is sound.
func FindWrapped(input io.Reader, fields []string) (arrays []Wrapped, outside int) {
	tokens := jsontext.NewDecoder(input)
	objects := newObjectReader(fields)
	var rest bytes.Buffer
	outer := jsontext.NewEncoder(&rest) // the object with its arrays left empty
	for err := error(nil); err == nil; {
		var token jsontext.Token
		if token, err = tokens.ReadToken(); err != nil || outer.WriteToken(token) != nil {
			break
		}
		if token.Kind() == '[' {
			w := Wrapped{At: tokens.StackPointer(), Offset: int(tokens.InputOffset()) - 1}
			if tokens.PeekKind() == '{' {
				first, _ := tokens.ReadValue()
				w.Fields = objects.count(first)
				arrays = append(arrays, w)
			}
			for err == nil && tokens.PeekKind() != ']' {
				err = tokens.SkipValue()
			}
		}
		if tokens.StackDepth() == 0 {
			break
		}
	}
	for depth := outer.StackDepth(); depth > 0; depth-- {
		if kind, length := outer.StackIndex(depth); kind == '[' {
			_ = outer.WriteToken(jsontext.EndArray)
		} else {
			if length%2 == 1 {
				_ = outer.WriteToken(jsontext.Null)
			}
			_ = outer.WriteToken(jsontext.EndObject)
		}
	}
	return arrays, objects.count(rest.Bytes())
}

// count returns how many of the fields an object has.
func (o *objectReader) count(object []byte) (n int) {
	if _, err := o.read(object); err == nil {
		for _, cell := range o.cells[:len(o.fields)] {
			if cell.isScalar() {
				n++
			}
		}
	}
	return n
}

// Fullest returns those of the arrays that have the most fields, if that is more than the object has itself.
func Fullest(arrays []Wrapped, outside int) []Wrapped {
	most := outside + 1
	for _, w := range arrays {
		most = max(most, w.Fields)
	}
	return slices.DeleteFunc(slices.Clone(arrays), func(w Wrapped) bool { return w.Fields < most })
}

// unwrap reports whether the object at start only wraps the rows, and if so goes on to the first of them.
func (d *Decoder) unwrap(start int) bool {
	end, err := d.skipValue(start)
	if err != nil || !endsLine(d.body[end:]) || bytes.IndexByte(d.body[start:end], '[') < 0 {
		return false
	}
	arrays := Fullest(FindWrapped(bytes.NewBuffer(d.body[start:end]), d.objects.fields))
	if len(arrays) == 1 {
		d.pos, d.element, d.wrapperEnd = start+arrays[0].Offset+1, 0, end
	}
	return len(arrays) == 1
}
