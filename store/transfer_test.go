package store

import (
	"bytes"
	"encoding/binary"
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/monitord/monitord/internal/base/testenv"
)

func TestASpaceArrivesWholeAndAlone(t *testing.T) {
	for seed := range uint64(testenv.Runs(6, 100)) {
		rng := rand.New(rand.NewPCG(seed, 2))
		keys, twin := 10<<rng.IntN(8), map[ledgerKey]string{}
		from, to := newLedger(runFolder{t.TempDir(), quick}), newLedger(runFolder{t.TempDir(), quick})
		for range 3000 {
			changeLedger(rng, from, twin, keys)
		}
		testenv.Check(t, from.Export(1, func(block []byte) error { return to.Import(1, block) }))
		maps.DeleteFunc(twin, func(k ledgerKey, _ string) bool { return k.space != 1 })
		if !maps.Equal(ledgerContent(to, keys), twin) {
			t.Errorf("seed %d: the copy differs", seed)
		}
		testenv.Check(t, from.Close())
		testenv.Check(t, to.Close())
	}
}

func FuzzImport(f *testing.F) {
	f.Add((&record{key: []byte("key"), value: []byte("value")}).appendTo(nil))
	f.Fuzz(func(t *testing.T, block []byte) {
		l, again := NewTemporaryLedger(), NewTemporaryLedger()
		defer l.Close()
		defer again.Close()
		if l.Import(1, block) == nil {
			testenv.Check(t, l.Export(1, func(block []byte) error { return again.Import(1, block) }))
		}
	})
}

// A table is applied in one call of the engine, so one commit may hold far more than fits in memory.
func TestAHugeCommitIsAtomicAndTakesLittleMemory(t *testing.T) {
	entries, dir := testenv.Runs(600_000, 10_000_000), t.TempDir()
	value := func(i int) []byte {
		if i%20_000 == 0 {
			return bytes.Repeat([]byte{byte(i)}, 1<<20)
		}
		return binary.BigEndian.AppendUint64(make([]byte, 92, 100), uint64(i))
	}
	key := func(i int) []byte { return binary.BigEndian.AppendUint32(nil, uint32(i)) }
	for _, committed := range []bool{false, true} {
		before, s := heapBytes(), open(t, dir, Options{NoSync: true})
		for i := range entries {
			s.ledger.Put(1, key(i), value(i))
		}
		batch := s.Begin(Checkpoint{Sequence: 1})
		if held := (heapBytes() - before) / (1 << 20); held > 60+float64(entries)*10/(1<<20) {
			t.Errorf("%d entries hold %.0f MB of memory", entries, held)
		}
		if committed {
			testenv.Check(t, s.Commit(batch))
		}
		testenv.Check(t, s.Close())
		s = open(t, dir, Options{NoSync: true})
		for i := 0; i < entries; i += 500 {
			if got, ok := s.ledger.Get(1, key(i)); ok != committed || ok && !bytes.Equal(got, value(i)) {
				t.Fatalf("committed: %v, but entry %d has %d bytes", committed, i, len(got))
			}
		}
		testenv.Check(t, s.Close())
	}
}
