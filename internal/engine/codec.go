package engine

import (
	"encoding"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"time"
)

func appendInt[T ~int | ~int32 | ~int64 | ~uint16 | ~uint32](b []byte, x T) []byte {
	return binary.AppendVarint(b, int64(x))
}

func appendBool(b []byte, x bool) []byte {
	if x {
		return append(b, 1)
	}
	return append(b, 0)
}

// appendFloat reverses the bytes, which makes 0, 1 and other round numbers short.
func appendFloat(b []byte, x float64) []byte {
	return binary.AppendUvarint(b, bits.ReverseBytes64(math.Float64bits(x)))
}

func appendBytes[T ~string | ~[]byte](b []byte, text T) []byte {
	return append(binary.AppendUvarint(b, uint64(len(text))), text...)
}

// appendState is appendBytes for a state, which writes itself in place.
func appendState(b []byte, state encoding.BinaryAppender) []byte {
	start := len(b)
	b = mustAppend(append(b, 0), state)
	var prefix [binary.MaxVarintLen64]byte
	width := binary.PutUvarint(prefix[:], uint64(len(b)-start-1))
	return slices.Replace(b, start, start+1, prefix[:width]...)
}

// mustAppend is for the library's states, whose AppendBinary never fails.
func mustAppend(b []byte, state encoding.BinaryAppender) []byte {
	b, err := state.AppendBinary(b)
	if err != nil {
		panic(err)
	}
	return b
}

// decoder reads what the append functions wrote. After a failure every read gives zero.
type decoder struct {
	rest   []byte
	failed bool
}

func (d *decoder) fail() { d.rest, d.failed = nil, true }

func (d *decoder) skip(width int) {
	if width <= 0 {
		d.fail()
		return
	}
	d.rest = d.rest[width:]
}

func (d *decoder) take(size uint64) []byte {
	if size > uint64(len(d.rest)) {
		d.fail()
		return nil
	}
	taken := d.rest[:size:size]
	d.rest = d.rest[size:]
	return taken
}

func (d *decoder) uvarint() uint64 {
	x, width := binary.Uvarint(d.rest)
	d.skip(width)
	return x
}

func (d *decoder) int64() int64 {
	x, width := binary.Varint(d.rest)
	d.skip(width)
	return x
}

func (d *decoder) fixed() uint64 {
	if b := d.take(8); b != nil {
		return binary.LittleEndian.Uint64(b)
	}
	return 0
}

func (d *decoder) int() int                { return int(d.int64()) }
func (d *decoder) bool() bool              { return d.uvarint() != 0 }
func (d *decoder) float() float64          { return math.Float64frombits(bits.ReverseBytes64(d.uvarint())) }
func (d *decoder) duration() time.Duration { return time.Duration(d.int64()) }
func (d *decoder) bytes() []byte           { return d.take(d.uvarint()) }

func (d *decoder) state(state encoding.BinaryUnmarshaler) {
	if state.UnmarshalBinary(d.bytes()) != nil {
		d.fail()
	}
}
