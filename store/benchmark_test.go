package store

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strconv"
	"testing"

	"github.com/monitord/monitord/internal/base/testenv"
)

func heapBytes() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// A set is asked for each unit, and told of it if it is new. Its commit makes it durable.
type set struct {
	add    func(key []byte) (seen bool)
	commit func()
}

// BenchmarkLedger fills a set with units, with a durable commit after each 250,000, and then looks up
// units at random. The baseline is a map in memory, which keeps nothing.
func BenchmarkLedger(b *testing.B) {
	value := []byte{1, 0}
	for _, units := range []int{100_000, 10_000_000} {
		b.Run(fmt.Sprintf("map/%d", units), func(b *testing.B) {
			benchmarkSet(b, units, func() set {
				m := map[string][2]byte{}
				return set{commit: func() {}, add: func(key []byte) (seen bool) {
					if _, seen = m[string(key)]; !seen {
						m[string(key)] = [2]byte(value)
					}
					return seen
				}}
			})
		})
		b.Run(fmt.Sprintf("ledger/%d", units), func(b *testing.B) {
			var s *Store
			benchmarkSet(b, units, func() set {
				s = open(b, b.TempDir(), Options{})
				return set{commit: func() { testenv.Check(b, s.Commit(s.Begin(Checkpoint{}))) }, add: func(key []byte) (seen bool) {
					if _, seen = s.ledger.Get(1, key); !seen {
						s.ledger.Put(1, key, value)
					}
					return seen
				}}
			})
			b.ReportMetric(float64(s.Size())/float64(units), "disk-B/unit")
		})
	}
}

func benchmarkSet(b *testing.B, units int, newSet func() set) {
	const repeats = 200_000
	key := append(make([]byte, 0, 32), "user-"...)
	for range b.N {
		before, s, start := heapBytes(), newSet(), b.Elapsed()
		for unit := range units {
			if s.add(strconv.AppendInt(key, int64(unit), 10)) {
				b.Fatal("a new unit was seen")
			}
			if (unit+1)%250_000 == 0 || unit+1 == units {
				s.commit()
			}
		}
		filled := b.Elapsed()
		for range repeats {
			if !s.add(strconv.AppendInt(key, rand.Int64N(int64(units)), 10)) {
				b.Fatal("a unit was forgotten")
			}
		}
		b.ReportMetric(float64(filled-start)/float64(units), "ns/new")
		b.ReportMetric(float64(b.Elapsed()-filled)/repeats, "ns/repeat")
		b.ReportMetric((heapBytes()-before)/float64(units), "heap-B/unit")
		runtime.KeepAlive(s)
	}
}
