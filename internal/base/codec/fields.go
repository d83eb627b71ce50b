package codec

import (
	"encoding"
	"encoding/binary"
	"math"
)

// Fields walks a state field by field, to write it or to read it, so that each layout is listed once.
// After a failure, reading goes on harmlessly and [Fields.Whole] is false.
type Fields struct {
	// Bytes holds what has been written, or what is left to read.
	Bytes           []byte
	Reading, Failed bool
}

// Writer starts a state at the end of b, with its version.
func Writer(b []byte, version byte) Fields { return Fields{Bytes: append(b, version)} }

// Reader reads a state that has this version.
func Reader(b []byte, version byte) Fields {
	if len(b) == 0 || b[0] != version {
		return Fields{Reading: true, Failed: true}
	}
	return Fields{Bytes: b[1:], Reading: true}
}

// Whole reports whether the state was sound, and has been read to its end.
func (f *Fields) Whole() bool { return !f.Failed && len(f.Bytes) == 0 }

// Require marks what was read as damaged unless ok, and reports whether reading can go on.
func (f *Fields) Require(ok bool) bool {
	f.Failed = f.Failed || f.Reading && !ok
	return !f.Failed
}

// take returns the next bytes, or nil if there are too few.
func (f *Fields) take(size int) (taken []byte) {
	if f.Require(size >= 0 && size <= len(f.Bytes)) {
		taken, f.Bytes = f.Bytes[:size], f.Bytes[size:]
	}
	return taken
}

// Floats passes each number as 8 little-endian bytes. A NaN is damage.
func (f *Fields) Floats(fields ...*float64) {
	for _, x := range fields {
		if !f.Reading {
			f.Bytes = binary.LittleEndian.AppendUint64(f.Bytes, math.Float64bits(*x))
		} else if b := f.take(8); b != nil {
			*x = math.Float64frombits(binary.LittleEndian.Uint64(b))
			f.Require(!math.IsNaN(*x))
		}
	}
}

// Singles passes each number as 4 little-endian bytes.
func (f *Fields) Singles(xs []float32) {
	for i, x := range xs {
		if !f.Reading {
			f.Bytes = binary.LittleEndian.AppendUint32(f.Bytes, math.Float32bits(x))
		} else if b := f.take(4); b != nil {
			xs[i] = math.Float32frombits(binary.LittleEndian.Uint32(b))
		}
	}
}

// Int passes a number as a varint.
func Int[T ~int | ~int8 | ~int64](f *Fields, x *T) {
	if !f.Reading {
		f.Bytes = binary.AppendVarint(f.Bytes, int64(*x))
	} else if value, size := binary.Varint(f.Bytes); f.Require(size > 0) {
		*x, f.Bytes = T(value), f.Bytes[size:]
	}
}

// Index passes a number from 0 up to but not including limit.
func (f *Fields) Index(i *int, limit int) {
	if Int(f, i); !f.Require(*i >= 0 && *i < limit) {
		*i = 0
	}
}

// Flag passes a boolean as an index.
func (f *Fields) Flag(flag *bool) {
	i := 0
	if *flag {
		i = 1
	}
	if f.Index(&i, 2); f.Reading {
		*flag = i == 1
	}
}

// List passes a slice of at most limit items.
func List[T any](f *Fields, list *[]T, limit int, item func(*T)) {
	length := len(*list)
	if f.Index(&length, limit+1); f.Reading {
		*list = make([]T, length)
	}
	for i := range *list {
		item(&(*list)[i])
	}
}

// State is a value that writes and reads itself.
type State interface {
	encoding.BinaryAppender
	encoding.BinaryUnmarshaler
}

// Nested passes a state after its length in 4 little-endian bytes.
func (f *Fields) Nested(s State) {
	if !f.Reading {
		start := len(f.Bytes) + 4
		f.Bytes = MustAppend(append(f.Bytes, 0, 0, 0, 0), s)
		binary.LittleEndian.PutUint32(f.Bytes[start-4:], uint32(len(f.Bytes)-start))
	} else if length := f.take(4); length != nil {
		if state := f.take(int(binary.LittleEndian.Uint32(length))); !f.Failed {
			f.Require(s.UnmarshalBinary(state) == nil)
		}
	}
}
