package eprocess

import (
	"errors"

	stored "github.com/monitord/monitord/internal/base/codec"
)

// stateFormat is the first byte of every stored state.
const stateFormat = 1

var errDamaged = errors.New("eprocess: the stored state is damaged, or is of another design or a later version")

// A codec writes or reads a state, so that each state lists its fields once.
type codec struct{ stored.Fields }

// writer starts a state at the end of b.
func writer(b []byte) codec { return codec{stored.Writer(b, stateFormat)} }

func reader(b []byte) codec { return codec{stored.Reader(b, stateFormat)} }

func (c codec) written() ([]byte, error) { return c.Bytes, nil }

func (c codec) read() error {
	if !c.Whole() {
		return errDamaged
	}
	return nil
}

func (c *codec) floats(fields ...*float64) *codec {
	c.Floats(fields...)
	return c
}

// codeLength passes the length of a list and returns it. When reading, it replaces the list with an empty one of that length.
func codeLength[Item any](c *codec, list *[]Item) int {
	length := float64(len(*list))
	if c.floats(&length); c.Reading {
		if c.Failed || length < 0 || length > float64(len(c.Bytes)/8) {
			c.Failed, length = true, 0
		}
		*list = make([]Item, int(length))
	}
	return len(*list)
}

// more starts the fields at the end of a state that earlier versions did not write, and reports whether they follow.
// They are left out when not wanted, so that a state which has no use for them keeps its bytes.
func (c *codec) more(wanted bool) bool {
	if c.Reading {
		return !c.Failed && len(c.Bytes) > 0
	}
	return wanted
}
