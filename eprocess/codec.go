package eprocess

import (
	"encoding/binary"
	"errors"
	"math"
)

// stateFormat is the first byte of every stored state.
const stateFormat = 1

var errDamaged = errors.New("eprocess: the stored state is damaged, or is of another design or a later version")

// A codec writes or reads a state, so that each state lists its fields once.
type codec struct {
	bytes           []byte
	reading, failed bool
}

// writer starts a state at the end of b.
func writer(b []byte) codec { return codec{bytes: append(b, stateFormat)} }

func reader(b []byte) codec {
	if len(b) == 0 || b[0] != stateFormat {
		return codec{reading: true, failed: true}
	}
	return codec{bytes: b[1:], reading: true}
}

func (c codec) written() ([]byte, error) { return c.bytes, nil }

func (c codec) read() error {
	if c.failed || len(c.bytes) > 0 {
		return errDamaged
	}
	return nil
}

// floats passes each number as 8 little-endian bytes.
func (c *codec) floats(fields ...*float64) *codec {
	for _, x := range fields {
		switch {
		case !c.reading:
			c.bytes = binary.LittleEndian.AppendUint64(c.bytes, math.Float64bits(*x))
		case len(c.bytes) < 8:
			c.failed = true
		default:
			*x, c.bytes = math.Float64frombits(binary.LittleEndian.Uint64(c.bytes)), c.bytes[8:]
			c.failed = c.failed || math.IsNaN(*x)
		}
	}
	return c
}

// codeLength passes the length of a list and returns it. When reading, it replaces the list with an empty one of that length.
func codeLength[Item any](c *codec, list *[]Item) int {
	length := float64(len(*list))
	if c.floats(&length); c.reading {
		if c.failed || length < 0 || length > float64(len(c.bytes)/8) {
			c.failed, length = true, 0
		}
		*list = make([]Item, int(length))
	}
	return len(*list)
}

// more starts the fields at the end of a state that earlier versions did not write, and reports whether they follow.
// They are left out when not wanted, so that a state which has no use for them keeps its bytes.
func (c *codec) more(wanted bool) bool {
	if c.reading {
		return !c.failed && len(c.bytes) > 0
	}
	return wanted
}
