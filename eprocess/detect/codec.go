package detect

import (
	"encoding/binary"
	"errors"
	"math"
)

// stateVersion is the first byte of a stored detector.
const stateVersion = 1

// AppendBinary appends the detector's state.
func (d *Detector) AppendBinary(b []byte) ([]byte, error) {
	c := codec{data: append(b, stateVersion)}
	d.code(&c)
	return c.data, nil
}

// UnmarshalBinary restores what AppendBinary wrote under the same design.
func (d *Detector) UnmarshalBinary(b []byte) error {
	if len(b) == 0 || b[0] != stateVersion {
		return errors.New("detect: the stored state is empty, or from a newer version")
	}
	restored, c := d.model.NewDetector(), codec{data: b[1:], reading: true}
	restored.code(&c)
	if c.failed || len(c.data) > 0 {
		return errors.New("detect: damaged state")
	}
	*d = *restored
	return nil
}

func (d *Detector) code(c *codec) {
	codeInt(c, &d.n)
	codeInt(c, &d.alarms)
	c.flag(&d.firing)
	d.last.code(c)
	d.watcher.code(c, d.firing)
}

// A codec walks a state field by field, to write it or to read it, so that each layout is listed once.
type codec struct {
	data            []byte
	reading, failed bool
}

// require marks what was read as damaged unless ok, and reports whether reading can go on.
func (c *codec) require(ok bool) bool {
	c.failed = c.failed || c.reading && !ok
	return !c.failed
}

func (c *codec) take(size int) []byte {
	if !c.require(size <= len(c.data)) {
		return make([]byte, 8)
	}
	taken := c.data[:size]
	c.data = c.data[size:]
	return taken
}

func codeInt[T ~int | ~int8 | ~int64](c *codec, x *T) {
	if !c.reading {
		c.data = binary.AppendVarint(c.data, int64(*x))
	} else if value, size := binary.Varint(c.data); c.require(size > 0) {
		*x, c.data = T(value), c.data[size:]
	}
}

// index codes a number from 0 up to but not including limit.
func (c *codec) index(i *int, limit int) {
	if codeInt(c, i); !c.require(*i >= 0 && *i < limit) {
		*i = 0
	}
}

func (c *codec) flag(flag *bool) {
	i := 0
	if *flag {
		i = 1
	}
	if c.index(&i, 2); c.reading {
		*flag = i == 1
	}
}

func (c *codec) floats(xs ...*float64) {
	for _, x := range xs {
		if c.reading {
			*x = math.Float64frombits(binary.LittleEndian.Uint64(c.take(8)))
			c.require(!math.IsNaN(*x))
		} else {
			c.data = binary.LittleEndian.AppendUint64(c.data, math.Float64bits(*x))
		}
	}
}

func (c *codec) singles(xs []float32) {
	for i, x := range xs {
		if c.reading {
			xs[i] = math.Float32frombits(binary.LittleEndian.Uint32(c.take(4)))
		} else {
			c.data = binary.LittleEndian.AppendUint32(c.data, math.Float32bits(x))
		}
	}
}

// codeList codes a slice of at most limit items.
func codeList[T any](c *codec, list *[]T, limit int, item func(*T)) {
	length := len(*list)
	if c.index(&length, limit+1); c.reading {
		*list = make([]T, length)
	}
	for i := range *list {
		item(&(*list)[i])
	}
}

type storable interface {
	AppendBinary([]byte) ([]byte, error)
	UnmarshalBinary([]byte) error
}

func (c *codec) nested(s storable) {
	if c.reading {
		if state := c.take(int(binary.LittleEndian.Uint32(c.take(4)))); !c.failed {
			c.require(s.UnmarshalBinary(state) == nil)
		}
		return
	}
	start := len(c.data) + 4
	c.data, _ = s.AppendBinary(append(c.data, 0, 0, 0, 0)) // a process in memory always has a binary form
	binary.LittleEndian.PutUint32(c.data[start-4:], uint32(len(c.data)-start))
}
