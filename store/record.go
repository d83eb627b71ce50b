package store

import (
	"bytes"
	"encoding/binary"

	"github.com/cespare/xxhash/v2"
)

// A record is one ledger write. It has the same encoding in memory, in the log and in a run:
// varints for the space, the key's length with the deleted bit, and the value's length; then key and value.
type record struct {
	space      uint32
	deleted    bool
	key, value []byte
}

func (r *record) appendTo(dst []byte) []byte {
	keyField := uint64(len(r.key)) << 1
	if r.deleted {
		keyField |= 1
	}
	dst = binary.AppendUvarint(dst, uint64(r.space))
	dst = binary.AppendUvarint(dst, keyField)
	dst = binary.AppendUvarint(dst, uint64(len(r.value)))
	return append(append(dst, r.key...), r.value...)
}

// decode points r into data, and returns the record's size, or 0 if data does not begin with one.
func (r *record) decode(data []byte) (size int) {
	var fields [3]uint64
	for i := range fields {
		if size < len(data) && data[size] < 0x80 {
			fields[i] = uint64(data[size])
			size++
			continue
		}
		field, n := binary.Uvarint(data[size:])
		if n <= 0 {
			return 0
		}
		fields[i] = field
		size += n
	}
	rest, keySize, valueSize := data[size:], fields[1]>>1, fields[2]
	if keySize > uint64(len(rest)) || valueSize > uint64(len(rest))-keySize {
		return 0
	}
	r.space, r.deleted = uint32(fields[0]), fields[1]&1 != 0
	r.key, r.value = rest[:keySize], rest[keySize:keySize+valueSize]
	return size + int(keySize+valueSize)
}

func (r *record) is(space uint32, key []byte) bool {
	return r.space == space && bytes.Equal(r.key, key)
}

// find looks for a key among consecutive records, and leaves r at it.
func (r *record) find(records []byte, space uint32, key []byte) bool {
	for size := r.decode(records); size > 0; size = r.decode(records) {
		if r.is(space, key) {
			return true
		}
		records = records[size:]
	}
	return false
}

// A keyHash's upper half orders the records of a run, and its lower half picks filter bits.
type keyHash uint64

func hashKey(space uint32, key []byte) keyHash {
	const goldenRatio = 0x9e3779b97f4a7c15
	return keyHash(xxhash.Sum64(key) + uint64(space)*goldenRatio)
}

func (h keyHash) rank() uint32 { return uint32(h >> 32) }

// among spreads ranks evenly, and in order, over n places.
func (h keyHash) among(n int) int { return int(uint64(h.rank()) * uint64(n) >> 32) }

// filterBits picks five bits of a filter's word.
func (h keyHash) filterBits() uint64 {
	return 1<<(h&63) | 1<<(h>>6&63) | 1<<(h>>12&63) | 1<<(h>>18&63) | 1<<(h>>24&63)
}
