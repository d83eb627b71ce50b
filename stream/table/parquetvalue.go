package table

import (
	"encoding/hex"
	"math"
	"math/big"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
	"golang.org/x/text/unicode/norm"

	"github.com/monitord/monitord/stream/row"
)

// valueFormat appends a Parquet value, which is not null, as a CSV or JSON export would write it.
type valueFormat func(dst []byte, v *parquet.Value) ([]byte, row.Kind)

// cell keeps the value's text in the buffer.
func (f valueFormat) cell(buffer *[]byte, v *parquet.Value) row.Cell {
	if v.IsNull() {
		return row.Cell{}
	}
	start := len(*buffer)
	var kind row.Kind
	if *buffer, kind = f(*buffer, v); kind == row.Text {
		return row.TextCell((*buffer)[start:])
	}
	return row.Cell{Kind: kind, Text: (*buffer)[start:]}
}

// formatOf follows LogicalTypes.md of the Parquet format.
func formatOf(t parquet.Type) valueFormat {
	var logical format.LogicalTypeValue
	if l := t.LogicalType(); l != nil {
		logical = l.Value
	}
	switch l := logical.(type) {
	case *format.DateType:
		return func(dst []byte, v *parquet.Value) ([]byte, row.Kind) {
			return time.Unix(int64(v.Int32())*secondsInDay, 0).UTC().AppendFormat(dst, time.DateOnly), row.Text
		}
	case *format.TimestampType:
		return timeFormat(l.Unit, time.RFC3339Nano)
	case *format.TimeType:
		return timeFormat(l.Unit, "15:04:05.999999999")
	case *format.DecimalType:
		return decimalFormat(int(l.Scale))
	case *format.UUIDType:
		return func(dst []byte, v *parquet.Value) ([]byte, row.Kind) {
			return append(dst, uuid.UUID(v.ByteArray()).String()...), row.Text
		}
	case *format.Float16Type:
		return func(dst []byte, _ *parquet.Value) ([]byte, row.Kind) {
			return append(dst, "a 16-bit float: save it with 32"...), row.Text
		}
	case *format.IntType:
		if !l.IsSigned {
			return appendUnsigned
		}
	}
	return appendPhysical
}

const (
	secondsInDay  = 24 * 60 * 60
	julianDay1970 = 2440588
	maxScale      = 400 // past what a float64 can hold
)

func appendPhysical(dst []byte, v *parquet.Value) ([]byte, row.Kind) {
	switch v.Kind() {
	case parquet.Boolean:
		return strconv.AppendBool(dst, v.Boolean()), row.Bool
	case parquet.Int32, parquet.Int64:
		return strconv.AppendInt(dst, integer(v), 10), row.Number
	case parquet.Float:
		return appendFloat(dst, float64(v.Float()), 32)
	case parquet.Double:
		return appendFloat(dst, v.Double(), 64)
	case parquet.Int96: // the timestamp of Spark and Hive
		n := v.Int96()
		t := time.Unix((int64(n[2])-julianDay1970)*secondsInDay, int64(n[1])<<32|int64(n[0]))
		return t.UTC().AppendFormat(dst, time.RFC3339Nano), row.Text
	}
	switch text := v.ByteArray(); {
	case isASCII(text):
		return append(dst, text...), row.Text
	case utf8.Valid(text):
		return append(dst, norm.NFC.Bytes(text)...), row.Text
	default:
		return hex.AppendEncode(dst, text), row.Text
	}
}

func integer(v *parquet.Value) int64 {
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

func appendUnsigned(dst []byte, v *parquet.Value) ([]byte, row.Kind) {
	if v.Kind() == parquet.Int32 {
		return strconv.AppendUint(dst, uint64(v.Uint32()), 10), row.Number
	}
	return strconv.AppendUint(dst, v.Uint64(), 10), row.Number
}

// appendFloat takes NaN for a missing value, as data frames do.
func appendFloat(dst []byte, x float64, bits int) ([]byte, row.Kind) {
	switch size := math.Abs(x); {
	case math.IsNaN(x):
		return dst, row.Missing
	case math.IsInf(x, 0):
		return strconv.AppendFloat(dst, x, 'g', -1, bits), row.Text
	case size >= 1e21 || size < 1e-7 && x != 0:
		return strconv.AppendFloat(dst, x, 'e', -1, bits), row.Number
	}
	return strconv.AppendFloat(dst, x, 'f', -1, bits), row.Number
}

func timeFormat(unit format.TimeUnit, layout string) valueFormat {
	perSecond := int64(1e9)
	switch unit.Value.(type) {
	case *format.MilliSeconds:
		perSecond = 1e3
	case *format.MicroSeconds:
		perSecond = 1e6
	}
	return func(dst []byte, v *parquet.Value) ([]byte, row.Kind) {
		n := integer(v)
		return time.Unix(n/perSecond, n%perSecond*(1e9/perSecond)).UTC().AppendFormat(dst, layout), row.Text
	}
}

// decimalFormat reads an integer, or the bytes of one in two's complement, as so many units of 10^-scale.
func decimalFormat(scale int) valueFormat {
	scale = min(max(scale, 0), maxScale)
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
	return func(dst []byte, v *parquet.Value) ([]byte, row.Kind) {
		var n big.Int
		if v.Kind() == parquet.Int32 || v.Kind() == parquet.Int64 {
			n.SetInt64(integer(v))
		} else if digits := v.ByteArray(); n.SetBytes(digits).BitLen() == 8*len(digits) && len(digits) > 0 {
			n.Sub(&n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(digits))))
		}
		x := new(big.Rat).SetFrac(&n, unit)
		places, _ := x.FloatPrec()
		return append(dst, x.FloatString(places)...), row.Number
	}
}
