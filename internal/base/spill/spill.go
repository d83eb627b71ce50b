// Package spill sorts more records than fit in memory. It does no I/O: what does not fit goes on the caller's Shelf.
package spill

import (
	"iter"
	"slices"
)

// Shelf keeps chunks by number. A chunk has at most 64 KiB, or one record.
// A shelf that fails keeps its own error; Get then returns nil, which ends the records early.
type Shelf interface {
	// Put copies the chunk.
	Put(n uint64, chunk []byte)
	// Get returns a chunk that is valid until the next call.
	Get(n uint64) []byte
	Delete(n uint64)
}

// Key orders records: by Major, then by Minor.
type Key struct {
	Major int64
	Minor uint64
}

// Less reports whether k comes before other.
func (k Key) Less(other Key) bool {
	return k.Major < other.Major || k.Major == other.Major && k.Minor < other.Minor
}

const (
	chunkBytes = 64 << 10
	// A sorter's memory goes first to a batch, and then to one chunk of each run that it merges.
	batchBytes = 40 << 20
	mergeWidth = 512
)

// Sorter is a stable merge sort that takes about 48 MB of memory. It numbers its chunks from 0.
type Sorter struct {
	shelf  Shelf
	batch  batch
	runs   []run
	chunks uint64 // how many have been put

	batchBytes, mergeWidth int // tests make them small
}

// NewSorter returns a sorter that uses the shelf only once its memory is full.
func NewSorter(s Shelf) *Sorter {
	return &Sorter{shelf: s, batchBytes: batchBytes, mergeWidth: mergeWidth}
}

// Add copies a record.
func (s *Sorter) Add(key Key, record []byte) {
	if s.batch.add(key, record); s.batch.bytes() >= s.batchBytes {
		s.shelveBatch()
	}
}

func (s *Sorter) shelveBatch() {
	s.runs = append(s.runs, s.shelve(s.batch.sorted()))
	s.batch.reset()
}

// Sorted yields the records by key, and those with equal keys as they were added. Each is valid until the next.
// It can be ranged over once, and leaves nothing on the shelf even if the loop ends early.
func (s *Sorter) Sorted() iter.Seq2[Key, []byte] {
	return func(yield func(Key, []byte) bool) {
		if len(s.runs) == 0 {
			s.batch.sorted()(yield)
			s.batch = batch{}
			return
		}
		s.shelveBatch()
		runs := s.runs
		s.batch, s.runs = batch{}, nil
		for len(runs) > s.mergeWidth {
			var longer []run
			for neighbours := range slices.Chunk(runs, s.mergeWidth) {
				longer = append(longer, s.shelve(merge(s.shelf, neighbours)))
			}
			runs = longer
		}
		merge(s.shelf, runs)(yield)
	}
}
