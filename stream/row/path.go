package row

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// A field's name goes on into an array by steps:
//
//	items.0.price, items[0].price  by position, from 0
//	items[sku=b].price             the first element with that member
//	params.variant                 the value of the pair whose key or name is "variant"
type step struct {
	name   string
	equals string
	filter bool
}

// stepsAfter returns the steps of a field that lead on from a path, or nil if it does not start with that.
func stepsAfter(field, path string) (steps []step) {
	rest, ok := strings.CutPrefix(field, path)
	for ok && rest != "" {
		var s step
		switch rest[0] {
		case '.':
			end := 1 + strings.IndexAny(rest[1:]+".", ".[")
			s.name, rest = rest[1:end], rest[end:]
		case '[':
			s.name, rest, ok = strings.Cut(rest[1:], "]")
			s.name, s.equals, s.filter = strings.Cut(s.name, "=")
		default:
			ok = false
		}
		steps = append(steps, s)
	}
	if !ok {
		return nil
	}
	return steps
}

// pathFinder follows steps through JSON that is known to be valid.
type pathFinder struct {
	input  bytes.Buffer
	tokens jsontext.Decoder
	name   []byte
	// children is a stack, since an element's members are listed while its array's elements are.
	children []child
}

// child is a member of an object, or with no name an element of an array.
type child struct{ name, value []byte }

// split lists the children of a value.
func (p *pathFinder) split(value []byte) []child {
	start, tokens := len(p.children), &p.tokens
	p.input = *bytes.NewBuffer(value)
	tokens.Reset(&p.input, jsontext.AllowDuplicateNames(true))
	next := func() []byte {
		v, _ := tokens.ReadValue()
		end := int(tokens.InputOffset())
		return value[end-len(v) : end]
	}
	if hasByte(value, 0, '{') || hasByte(value, 0, '[') {
		_, _ = tokens.ReadToken()
		for kind := tokens.PeekKind(); kind != '}' && kind != ']' && kind != 0; kind = tokens.PeekKind() {
			var c child
			if value[0] == '{' {
				c.name = next()
			}
			c.value = next()
			p.children = append(p.children, c)
		}
	}
	return p.children[start:]
}

// follow returns the value at the end of the steps, or nil.
func (p *pathFinder) follow(value []byte, steps []step) []byte {
	for i, s := range steps {
		p.children = p.children[:0]
		children := p.split(value)
		position, err := strconv.Atoi(s.name)
		switch {
		case !hasByte(value, 0, '['):
			value = p.member(children, s.name)
		case s.filter:
			value = p.element(children, s.equals, s.name)
		case err == nil && position >= 0 && position < len(children):
			value = children[position].value
		default:
			return p.inPair(p.element(children, s.name, "key", "name"), steps[i+1:])
		}
	}
	return value
}

// inPair follows steps from a pair's value, or else from the pair itself.
func (p *pathFinder) inPair(pair []byte, steps []step) []byte {
	if len(steps) > 0 {
		if value := p.follow(p.member(p.split(pair), "value"), steps); value != nil {
			return value
		}
		return p.follow(pair, steps)
	}
	// Google Analytics and OpenTelemetry wrap a value in an object, with a member for its type.
	value := p.member(p.split(pair), "value")
	if !hasByte(value, 0, '{') {
		return value
	}
	var only []byte
	for _, c := range p.split(value) {
		if c.value[0] == 'n' {
			continue
		} else if only != nil {
			return value
		}
		only = c.value
	}
	return only
}

// element returns the first in which one of the named members has this text: exactly, or else in any letter case.
func (p *pathFinder) element(elements []child, text string, names ...string) (found []byte) {
	for _, e := range elements {
		members := p.split(e.value)
		for _, name := range names {
			if value := bytes.TrimSpace(p.text(p.member(members, name))); string(value) == text && text != "" {
				return e.value
			} else if found == nil && len(value) > 0 && strings.EqualFold(string(value), text) {
				found = e.value
			}
		}
	}
	return found
}

// member finds a name exactly, or else in any letter case.
func (p *pathFinder) member(members []child, name string) (value []byte) {
	for _, m := range members {
		if text := p.text(m.name); string(text) == name {
			return m.value
		} else if value == nil && strings.EqualFold(string(text), name) {
			value = m.value
		}
	}
	return value
}

func (p *pathFinder) text(scalar []byte) []byte {
	p.name = p.name[:0]
	cell, _ := scanScalar(scalar, &p.name)
	return cell.Text
}

// cell returns what the steps lead to.
func (p *pathFinder) cell(array []byte, steps []step, unescaped *[]byte) Cell {
	value := p.follow(array, steps)
	if hasByte(value, 0, '{') || hasByte(value, 0, '[') {
		return Cell{Kind: Other}
	}
	cell, _ := scanScalar(value, unescaped)
	if cell.Kind == Text {
		return TextCell(cell.Text)
	}
	return cell
}

// arrayLength returns the length of the valid array at the start of input, or 0.
func (p *pathFinder) arrayLength(input []byte) int {
	if !hasByte(input, 0, '[') {
		return 0
	}
	p.input = *bytes.NewBuffer(input)
	p.tokens.Reset(&p.input)
	value, _ := p.tokens.ReadValue()
	return len(value)
}
