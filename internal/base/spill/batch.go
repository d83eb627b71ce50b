package spill

import (
	"iter"
	"slices"
	"unsafe"
)

// batch is the records that are in memory.
type batch struct {
	entries, spare []entry
	// Records lie in blocks, so that a growing batch never copies them.
	blocks [][]byte
	filled int // how many blocks are in use
	size   int // of the records
}

type entry struct {
	key           Key
	block, offset uint16
	size          uint32
}

// blockBytes lets an offset fit in 16 bits. A larger record has a block to itself.
const blockBytes = 1<<16 - 1

func (b *batch) add(key Key, record []byte) {
	if b.filled == 0 || len(b.blocks[b.filled-1])+len(record) > blockBytes {
		if b.filled == len(b.blocks) {
			b.blocks = append(b.blocks, make([]byte, 0, min(b.size, blockBytes)))
		}
		b.filled++
	}
	block := &b.blocks[b.filled-1]
	if len(b.entries) == cap(b.entries) {
		b.entries = slices.Grow(b.entries, len(b.entries)) // append grows a large slice in many small steps
	}
	b.entries = append(b.entries, entry{key, uint16(b.filled - 1), uint16(len(*block)), uint32(len(record))})
	*block = append(*block, record...)
	b.size += len(record)
}

// bytes is the memory that the batch takes while it is sorted.
func (b *batch) bytes() int { return b.size + 2*len(b.entries)*int(unsafe.Sizeof(entry{})) }

func (b *batch) reset() {
	b.blocks = slices.DeleteFunc(b.blocks, func(block []byte) bool { return len(block) > blockBytes })
	for i := range b.blocks {
		b.blocks[i] = b.blocks[i][:0]
	}
	b.entries, b.filled, b.size = b.entries[:0], 0, 0
}

func (b *batch) sorted() iter.Seq2[Key, []byte] {
	return func(yield func(Key, []byte) bool) {
		b.sort()
		for _, e := range b.entries {
			if !yield(e.key, b.blocks[e.block][e.offset:][:e.size:e.size]) {
				return
			}
		}
	}
}

const digitBits = 11

// sort is a radix sort from the lowest digit up, which is stable. It skips the digits in which all keys agree.
func (b *batch) sort() {
	var varying [2]uint64
	inOrder := true
	for i := 1; i < len(b.entries); i++ {
		key, before := b.entries[i].key, b.entries[i-1].key
		varying[0] |= key.word(0) ^ before.word(0)
		varying[1] |= key.word(1) ^ before.word(1)
		inOrder = inOrder && !key.Less(before)
	}
	if inOrder {
		return
	}
	b.spare = slices.Grow(b.spare[:0], len(b.entries))[:len(b.entries)]
	for word, bits := range varying {
		for shift := uint(0); bits>>shift != 0; shift += digitBits {
			if digit(bits, shift) != 0 {
				b.sortByDigit(word, shift)
			}
		}
	}
}

func (b *batch) sortByDigit(word int, shift uint) {
	var places [1 << digitBits]uint32
	for i := range b.entries {
		places[digit(b.entries[i].key.word(word), shift)]++
	}
	var start uint32
	for d, count := range places {
		places[d], start = start, start+count
	}
	for _, e := range b.entries {
		place := &places[digit(e.key.word(word), shift)]
		b.spare[*place] = e
		*place++
	}
	b.entries, b.spare = b.spare, b.entries
}

func digit(word uint64, shift uint) uint64 { return word >> (shift & 63) & (1<<digitBits - 1) }

// word returns the low (0) or high (1) half of the key as one unsigned number.
func (k Key) word(i int) uint64 {
	if i == 0 {
		return k.Minor
	}
	return uint64(k.Major) ^ 1<<63
}
