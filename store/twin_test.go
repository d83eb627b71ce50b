package store

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/monitord/monitord/internal/base/testenv"
)

// quick makes a ledger spill to disk after a few dozen writes.
var quick = Options{NoSync: true, LedgerMemory: 1 << 10}

const (
	twinSpaces = 3
	twinKeys   = 150
)

var twinNames = []string{"a", "b"}

type ledgerKey struct {
	space uint32
	key   string
}

// A twin is everything that a store holds, in plain maps.
type twin struct {
	Sequence uint64
	State    []string
	First    map[string]uint64
	Queues   map[string][]string
	Values   map[string]string
	Ledger   map[ledgerKey]string
}

func newTwin() twin {
	w := twin{State: []string{}, First: map[string]uint64{}, Queues: map[string][]string{}, Values: map[string]string{}, Ledger: map[ledgerKey]string{}}
	for _, name := range twinNames {
		w.First[name], w.Queues[name], w.Values[name] = 1, []string{}, ""
	}
	return w
}

// someBytes are mostly few, at times none, and at times so many that they are stored in pieces.
func someBytes(rng *rand.Rand, most int) []byte {
	size := rng.IntN(20)
	if rng.IntN(8) == 0 {
		size = rng.IntN(most)
	}
	return bytes.Repeat([]byte{byte(rng.Uint32()), byte(rng.Uint32())}, size)[:size]
}

type ledgerWriter interface {
	Put(space uint32, key, value []byte)
	Delete(space uint32, key []byte)
	Drop(space uint32)
}

type noLedger struct{}

func (noLedger) Put(uint32, []byte, []byte) {}
func (noLedger) Delete(uint32, []byte)      {}
func (noLedger) Drop(uint32)                {}

func changeLedger(rng *rand.Rand, l ledgerWriter, twin map[ledgerKey]string, keys int) {
	k := ledgerKey{rng.Uint32N(twinSpaces), fmt.Sprint(rng.IntN(keys))}
	switch choice := rng.IntN(10 * keys); {
	case choice == 0:
		l.Drop(k.space)
		maps.DeleteFunc(twin, func(other ledgerKey, _ string) bool { return other.space == k.space })
	case choice%4 == 0:
		l.Delete(k.space, []byte(k.key))
		delete(twin, k)
	default:
		value := someBytes(rng, 300)
		l.Put(k.space, []byte(k.key), value)
		twin[k] = string(value)
	}
}

// next returns the twin after one more commit, and the batch that does the same to s, if there is one.
// The commit depends on its sequence alone.
func (w twin) next(s *Store) (twin, *Batch) {
	w.Sequence++
	w.First, w.Queues, w.Values, w.Ledger = maps.Clone(w.First), maps.Clone(w.Queues), maps.Clone(w.Values), maps.Clone(w.Ledger)
	rng := rand.New(rand.NewPCG(w.Sequence, 0))
	var ledger ledgerWriter = noLedger{}
	if s != nil {
		ledger = s.Ledger()
	}
	for range rng.IntN(40) {
		changeLedger(rng, ledger, w.Ledger, twinKeys)
	}
	b := new(Batch)
	if s != nil {
		b = s.Begin(Checkpoint{Sequence: w.Sequence})
	}
	if chunk := someBytes(rng, 2*pieceSize); rng.IntN(6) == 0 {
		b.ReplaceState(chunk)
		w.State = []string{string(chunk)}
	} else {
		b.AppendState(chunk)
		w.State = append(slices.Clip(w.State), string(chunk))
	}
	for range rng.IntN(6) {
		name, data := twinNames[rng.IntN(len(twinNames))], someBytes(rng, 2*largeEntry)
		switch rng.IntN(5) {
		case 0:
			b.SetValue(name, data)
			w.Values[name] = string(data)
		case 1:
			count := rng.IntN(4)
			b.Trim(name, w.First[name]+uint64(count))
			count = min(count, len(w.Queues[name]))
			w.First[name], w.Queues[name] = w.First[name]+uint64(count), w.Queues[name][count:]
		default:
			b.Append(name, data)
			w.Queues[name] = append(slices.Clip(w.Queues[name]), string(data))
		}
	}
	return w, b
}

func twinAt(sequence uint64) twin {
	w := newTwin()
	for w.Sequence < sequence {
		w, _ = w.next(nil)
	}
	return w
}

// contentOf reads all that a twin's commits can have written.
func contentOf(s *Store) (twin, error) {
	w := newTwin()
	w.Sequence = s.Checkpoint().Sequence
	if err := s.LoadState(func(chunk []byte) error { w.State = append(w.State, string(chunk)); return nil }); err != nil {
		return w, err
	}
	for _, name := range twinNames {
		entries, err := s.Read(name, 0, 1<<30)
		if err != nil {
			return w, err
		}
		for _, entry := range entries {
			w.Queues[name] = append(w.Queues[name], string(entry.Data))
		}
		value, err := s.Value(name)
		if err != nil {
			return w, err
		}
		w.First[name], w.Values[name] = s.Bounds(name).First, string(value)
	}
	w.Ledger = ledgerContent(s.Ledger(), twinKeys)
	return w, s.Ledger().Err()
}

func ledgerContent(l *Ledger, keys int) map[ledgerKey]string {
	content := map[ledgerKey]string{}
	for space := range uint32(twinSpaces) {
		for i := range keys {
			key := fmt.Sprint(i)
			if value, ok := l.Get(space, []byte(key)); ok {
				content[ledgerKey{space, key}] = string(value)
			}
		}
	}
	return content
}

func open(t testing.TB, dir string, options Options) *Store {
	t.Helper()
	s, err := Open(dir, options)
	testenv.Check(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

func commit(t testing.TB, s *Store, w twin, commits int) twin {
	t.Helper()
	for range commits {
		var b *Batch
		w, b = w.next(s)
		testenv.Check(t, s.Commit(b))
	}
	return w
}

func mustHold(t testing.TB, s *Store, want twin) {
	t.Helper()
	got, err := contentOf(s)
	testenv.Check(t, err)
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("the store at sequence %d differs from its twin at %d", got.Sequence, want.Sequence)
	}
	testenv.Check(t, s.Verify())
}
