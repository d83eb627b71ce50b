package spill

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

// mapShelf spoils what Get returned at the next call, as a real shelf may.
type mapShelf struct {
	chunks  map[uint64][]byte
	lent    []byte
	largest int
}

func (s *mapShelf) Put(n uint64, chunk []byte) {
	clear(s.lent)
	s.chunks[n], s.largest = bytes.Clone(chunk), max(s.largest, len(chunk))
}

func (s *mapShelf) Get(n uint64) []byte {
	clear(s.lent)
	s.lent = append(s.lent[:0], s.chunks[n]...)
	return s.lent
}

func (s *mapShelf) Delete(n uint64) {
	clear(s.lent)
	delete(s.chunks, n)
}

type keyed struct {
	key    Key
	record []byte
}

func TestSortsAsAStableSortInMemoryDoes(t *testing.T) {
	for seed := range uint64(60) {
		r, shelf := rand.New(rand.NewPCG(seed, 0)), &mapShelf{chunks: map[uint64][]byte{}}
		s := NewSorter(shelf)
		s.batchBytes, s.mergeWidth = 1<<(12+r.IntN(10)), 2+r.IntN(8)
		majorShift, minorShift, largest := r.IntN(65), r.IntN(65), chunkBytes
		want := make([]keyed, r.IntN(4000))
		for i := range want {
			record := bytes.Repeat(fmt.Append(nil, i), r.IntN(20))
			if seed%3 == 0 && r.IntN(500) == 0 {
				record = bytes.Repeat([]byte{byte(i)}, blockBytes-2+r.IntN(5))
			}
			largest = max(largest, headBytes+len(record))
			want[i] = keyed{Key{int64(r.Uint64()) >> majorShift, r.Uint64() >> minorShift}, record}
			s.Add(want[i].key, record)
		}
		slices.SortStableFunc(want, func(a, b keyed) int {
			return cmp.Or(cmp.Compare(a.key.Major, b.key.Major), cmp.Compare(a.key.Minor, b.key.Minor))
		})
		if seed%4 == 0 {
			want = want[:(len(want)+1)/2] // the loop ends early
		}
		n := 0
		for key, record := range s.Sorted() {
			if key != want[n].key || !bytes.Equal(record, want[n].record) {
				t.Fatalf("seed %d: record %d is %v %.20q, want %v %.20q", seed, n, key, record, want[n].key, want[n].record)
			}
			if n++; seed%4 == 0 && n == len(want) {
				break
			}
		}
		if n != len(want) || len(shelf.chunks) > 0 || shelf.largest > largest {
			t.Errorf("seed %d: %d of %d records, %d chunks left, one of %d bytes", seed, n, len(want), len(shelf.chunks), shelf.largest)
		}
	}
}

func BenchmarkSortTwoMillion(b *testing.B) {
	const records = 2_000_000
	r, record := rand.New(rand.NewPCG(1, 0)), make([]byte, 40)
	for b.Loop() {
		s := NewSorter(&mapShelf{chunks: map[uint64][]byte{}})
		for range records {
			s.Add(Key{Minor: r.Uint64()}, record)
		}
		for range s.Sorted() {
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*records), "ns/record")
}
