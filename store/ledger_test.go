package store

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/monitord/monitord/internal/base/testenv"
)

func TestLedgerMatchesAMap(t *testing.T) {
	for seed := range uint64(testenv.Runs(6, 300)) {
		rng := rand.New(rand.NewPCG(seed, 1))
		keys, twin := 10<<rng.IntN(8), map[ledgerKey]string{}
		l := newLedger(runFolder{t.TempDir(), Options{NoSync: true, LedgerMemory: 2 << 10 << rng.IntN(5)}})
		for range 10_000 {
			changeLedger(rng, l, twin, keys)
			k := ledgerKey{rng.Uint32N(twinSpaces), fmt.Sprint(rng.IntN(keys))}
			l.Expect(k.space, []byte(k.key))
			want, there := twin[k]
			if got, ok := l.Get(k.space, []byte(k.key)); ok != there || string(got) != want {
				t.Fatalf("seed %d: %v is %q, %v; want %q, %v", seed, k, got, ok, want, there)
			}
		}
		if !maps.Equal(ledgerContent(l, keys), twin) {
			t.Fatalf("seed %d: the ledger differs from the map", seed)
		}
		testenv.Check(t, l.Close())
	}
}

// settle waits for the background work.
func (l *Ledger) settle() {
	for l.merges > 0 {
		l.adopt(<-l.finished)
	}
}

func TestKeysOfEqualRankStayApart(t *testing.T) {
	seen, pair := map[uint32]string{}, []string(nil)
	for i := 0; pair == nil; i++ {
		key := fmt.Sprint(i)
		rank := hashKey(1, []byte(key)).rank()
		if other, ok := seen[rank]; ok {
			pair = []string{other, key}
		}
		seen[rank] = key
	}
	l := newLedger(runFolder{t.TempDir(), quick})
	defer l.Close()
	want := map[string]string{}
	for round := range 20 {
		key := pair[round%3%2]
		want[key] = fmt.Sprint(round)
		l.Put(0, []byte(key), []byte(want[key]))
		l.flush()
		l.settle()
		for _, key := range pair {
			if got, _ := l.Get(0, []byte(key)); string(got) != want[key] {
				t.Fatalf("round %d: %s is %q, want %q", round, key, got, want[key])
			}
		}
	}
}

func TestRemovedKeysGiveTheirSpaceBack(t *testing.T) {
	const keys = 5000
	for name, remove := range map[string]func(*Ledger){
		"dropped": func(l *Ledger) { l.Drop(0) },
		"deleted": func(l *Ledger) {
			for i := range keys {
				l.Delete(0, fmt.Append(nil, i))
			}
		},
	} {
		s := open(t, t.TempDir(), Options{NoSync: true, LedgerMemory: 8 << 10})
		size := func() (bytes int64) {
			for range 2 {
				s.ledger.settle()
				testenv.Check(t, s.Commit(s.Begin(Checkpoint{})))
			}
			for _, path := range runFiles(s.dir) {
				info, err := os.Stat(path)
				testenv.Check(t, err)
				bytes += info.Size()
			}
			return bytes
		}
		for i := range keys {
			s.ledger.Put(0, fmt.Append(nil, i), make([]byte, 40))
		}
		full := size()
		if runs := len(s.ledger.runs); runs > 12 {
			t.Errorf("%d keys lie in %d files", keys, runs)
		}
		remove(s.ledger)
		if left := size(); left > full/2 {
			t.Errorf("%s: %d of %d bytes are left", name, left, full)
		}
	}
}

func TestTemporaryLedgerSpillsAndLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	t.Setenv("TMP", dir)
	l := NewTemporaryLedger()
	for i := range 3 {
		l.Put(0, fmt.Append(nil, i), make([]byte, defaultLedgerMemory+i))
	}
	if value, _ := l.Get(0, []byte("1")); len(value) != defaultLedgerMemory+1 || len(l.runs) == 0 {
		t.Errorf("got %d bytes, from %d files", len(value), len(l.runs))
	}
	testenv.Check(t, l.Close())
	if left := runFiles(dir); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}
