package codec

import (
	"encoding"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"time"
)

func AppendInt[T ~int | ~int32 | ~int64 | ~uint16 | ~uint32](b []byte, x T) []byte {
	return binary.AppendVarint(b, int64(x))
}

func AppendBool(b []byte, x bool) []byte {
	if x {
		return append(b, 1)
	}
	return append(b, 0)
}

// AppendFloat reverses the bytes, which makes 0, 1 and other round numbers short.
func AppendFloat(b []byte, x float64) []byte {
	return binary.AppendUvarint(b, bits.ReverseBytes64(math.Float64bits(x)))
}

func AppendBytes[T ~string | ~[]byte](b []byte, text T) []byte {
	return append(binary.AppendUvarint(b, uint64(len(text))), text...)
}

// AppendState is AppendBytes for a state, which writes itself in place.
func AppendState(b []byte, state encoding.BinaryAppender) []byte {
	start := len(b)
	b = MustAppend(append(b, 0), state)
	var prefix [binary.MaxVarintLen64]byte
	width := binary.PutUvarint(prefix[:], uint64(len(b)-start-1))
	return slices.Replace(b, start, start+1, prefix[:width]...)
}

// MustAppend is for the library's states, whose AppendBinary never fails.
func MustAppend(b []byte, state encoding.BinaryAppender) []byte {
	b, err := state.AppendBinary(b)
	if err != nil {
		panic(err)
	}
	return b
}

// Decoder reads what the append functions wrote. After a failure every read gives zero.
type Decoder struct {
	Rest   []byte
	Failed bool
}

func (d *Decoder) Fail() { d.Rest, d.Failed = nil, true }

func (d *Decoder) skip(width int) {
	if width <= 0 {
		d.Fail()
		return
	}
	d.Rest = d.Rest[width:]
}

func (d *Decoder) Take(size uint64) []byte {
	if size > uint64(len(d.Rest)) {
		d.Fail()
		return nil
	}
	taken := d.Rest[:size:size]
	d.Rest = d.Rest[size:]
	return taken
}

func (d *Decoder) Uvarint() uint64 {
	if b := d.Rest; len(b) > 0 && b[0] < 0x80 { // as most are
		d.Rest = b[1:]
		return uint64(b[0])
	}
	x, width := binary.Uvarint(d.Rest)
	d.skip(width)
	return x
}

func (d *Decoder) Int64() int64 {
	zigzag := d.Uvarint()
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}

func (d *Decoder) Fixed() uint64 {
	if b := d.Take(8); b != nil {
		return binary.LittleEndian.Uint64(b)
	}
	return 0
}

func (d *Decoder) Int() int                { return int(d.Int64()) }
func (d *Decoder) Bool() bool              { return d.Uvarint() != 0 }
func (d *Decoder) Float() float64          { return math.Float64frombits(bits.ReverseBytes64(d.Uvarint())) }
func (d *Decoder) Duration() time.Duration { return time.Duration(d.Int64()) }
func (d *Decoder) Bytes() []byte           { return d.Take(d.Uvarint()) }

func (d *Decoder) State(state encoding.BinaryUnmarshaler) {
	if state.UnmarshalBinary(d.Bytes()) != nil {
		d.Fail()
	}
}

// Nanos gives Unix nanoseconds, and 0 for the zero time.
func Nanos(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixNano()
}

// Time is the inverse of Nanos.
func Time(nanos int64) time.Time {
	if nanos == 0 {
		return time.Time{}
	}
	return time.Unix(0, nanos).UTC()
}
