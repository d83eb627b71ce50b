package spill

import (
	"encoding/binary"
	"iter"
)

// run is sorted records on the shelf, in the chunks from first up to end.
type run struct{ first, end uint64 }

// headBytes is what precedes a record in a chunk: its key and its length.
const headBytes = 8 + 8 + 4

func (s *Sorter) shelve(records iter.Seq2[Key, []byte]) run {
	first, chunk := s.chunks, make([]byte, 0, chunkBytes)
	put := func() {
		if len(chunk) > 0 {
			s.shelf.Put(s.chunks, chunk)
			s.chunks, chunk = s.chunks+1, chunk[:0]
		}
	}
	for key, record := range records {
		if len(chunk)+headBytes+len(record) > chunkBytes {
			put()
		}
		chunk = binary.LittleEndian.AppendUint64(chunk, uint64(key.Major))
		chunk = binary.LittleEndian.AppendUint64(chunk, key.Minor)
		chunk = append(binary.LittleEndian.AppendUint32(chunk, uint32(len(record))), record...)
	}
	put()
	return run{first, s.chunks}
}

// cursor is at a record of a run.
type cursor struct {
	key         Key
	rank        int // of its run, which settles ties
	record      []byte
	chunk, rest []byte
	unread      run
}

// advance moves to the next record, and reports whether there is one.
func (c *cursor) advance(shelf Shelf) bool {
	if len(c.rest) == 0 && c.unread.first < c.unread.end {
		c.chunk = append(c.chunk[:0], shelf.Get(c.unread.first)...)
		c.rest = c.chunk
		shelf.Delete(c.unread.first)
		c.unread.first++
	}
	if len(c.rest) == 0 {
		return false
	}
	c.key = Key{int64(binary.LittleEndian.Uint64(c.rest)), binary.LittleEndian.Uint64(c.rest[8:])}
	end := headBytes + int(binary.LittleEndian.Uint32(c.rest[16:]))
	c.record, c.rest = c.rest[headBytes:end:end], c.rest[end:]
	return true
}

func (c *cursor) before(other *cursor) bool {
	return c.key.Less(other.key) || c.key == other.key && c.rank < other.rank
}

// merge yields the records of the runs in order, and deletes their chunks.
func merge(shelf Shelf, runs []run) iter.Seq2[Key, []byte] {
	return func(yield func(Key, []byte) bool) {
		cursors := make([]cursor, len(runs))
		defer func() {
			for _, c := range cursors {
				for n := c.unread.first; n < c.unread.end; n++ {
					shelf.Delete(n)
				}
			}
		}()
		var heap []*cursor
		for i, r := range runs {
			if cursors[i] = (cursor{rank: i, unread: r}); cursors[i].advance(shelf) {
				heap = append(heap, &cursors[i])
			}
		}
		for i := len(heap)/2 - 1; i >= 0; i-- {
			siftDown(heap, i)
		}
		for len(heap) > 0 && yield(heap[0].key, heap[0].record) {
			if last := len(heap) - 1; !heap[0].advance(shelf) {
				heap[0], heap = heap[last], heap[:last]
			}
			siftDown(heap, 0)
		}
	}
}

// siftDown is container/heap's, without a call through an interface for each comparison.
func siftDown(heap []*cursor, i int) {
	for child := 2*i + 1; child < len(heap); i, child = child, 2*child+1 {
		if child+1 < len(heap) && heap[child+1].before(heap[child]) {
			child++
		}
		if !heap[child].before(heap[i]) {
			return
		}
		heap[i], heap[child] = heap[child], heap[i]
	}
}
