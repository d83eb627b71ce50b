package store

import (
	"cmp"
	"fmt"
	"slices"
	"sync/atomic"
)

const (
	defaultLedgerMemory = 8 << 20
	// memoryPerKey limits the keys of a memtable, whose hash table would dwarf very short records.
	memoryPerKey = 32
	maxExpected  = 256
)

// A Ledger maps short keys to values, in numbered spaces, with most of them on disk: the ids seen, the
// units and their open windows. It is a log-structured merge tree in hash order, which makes the usual
// case, a new key, cost no read at all. It is not safe for concurrent use.
//
// Errors are sticky. After one, answers mean nothing, Err reports it and the next commit fails.
type Ledger struct {
	folder runFolder
	memory int
	err    error

	// Records carry an inner space that is never reused, so Drop only has to forget it.
	spaces    map[uint32]uint32
	lastSpace uint32

	active, flushing, spare *memtable
	runs                    []*run // newest first
	buffer                  []byte
	expected                []keyHash
	warmth                  uint64 // see warm

	merges   int
	finished chan *merge
	stop     atomic.Bool

	// What the next commit needs to know.
	sealed          uint64
	nextLog         uint64
	manifestChanged bool
	retired         []string
}

// NewTemporaryLedger returns a ledger that belongs to no store. It touches the disk only once it
// outgrows its memory, never syncs, and leaves nothing behind when closed.
func NewTemporaryLedger() *Ledger { return newLedger(runFolder{options: Options{NoSync: true}}) }

func newLedger(folder runFolder) *Ledger {
	return &Ledger{
		folder:   folder,
		memory:   cmp.Or(folder.options.LedgerMemory, defaultLedgerMemory),
		spaces:   map[uint32]uint32{},
		active:   newMemtable(),
		finished: make(chan *merge, 1),
	}
}

// Err returns the first error met in reading or writing.
func (l *Ledger) Err() error { return l.err }

func (l *Ledger) fail(err error) {
	if l.err == nil && err != nil {
		l.err = fmt.Errorf("ledger: %w", err)
	}
}

// Expect says that a key will soon be asked for. It changes no answer, but several in a row let
// their waits for memory overlap.
func (l *Ledger) Expect(space uint32, key []byte) {
	if l.expected = append(l.expected, hashKey(l.spaces[space], key)); len(l.expected) == maxExpected {
		l.warm()
	}
}

// warm reads what the expected keys' lookups will. It adds that up only so that the compiler keeps the reads.
func (l *Ledger) warm() {
	var sum uint64
	for _, m := range [...]*memtable{l.active, cmp.Or(l.flushing, l.active)} {
		for _, h := range l.expected {
			sum += uint64(m.slots[h.among(len(m.slots))])
		}
	}
	for _, r := range l.runs {
		for _, h := range l.expected {
			sum += r.filterWord(h)
		}
	}
	l.warmth, l.expected = l.warmth+sum, l.expected[:0]
}

// Get returns a key's value, which the caller may use and change until the next Get.
func (l *Ledger) Get(space uint32, key []byte) (value []byte, ok bool) {
	if len(l.expected) > 0 {
		l.warm()
	}
	if space, ok = l.spaces[space]; !ok {
		return nil, false
	}
	var r record
	h := hashKey(space, key)
	_, size := l.active.lookup(h, space, key, &r)
	if size == 0 && l.flushing != nil {
		_, size = l.flushing.lookup(h, space, key, &r)
	}
	if size > 0 {
		l.buffer = append(l.buffer[:0], r.value...)
		return l.buffer, !r.deleted
	}
	bits := h.filterBits()
	for _, run := range l.runs {
		if run.filterWord(h)&bits != bits {
			continue
		}
		records, err := run.bucketOf(h, &l.buffer)
		l.fail(err)
		if r.find(records, space, key) {
			return r.value, !r.deleted
		}
	}
	return nil, false
}

// Put sets a key's value. It copies both.
func (l *Ledger) Put(space uint32, key, value []byte) {
	inner, ok := l.spaces[space]
	if !ok {
		l.lastSpace++
		inner, l.spaces[space], l.manifestChanged = l.lastSpace, l.lastSpace, true
	}
	l.write(&record{space: inner, key: key, value: value})
}

// Delete removes a key, if it is there.
func (l *Ledger) Delete(space uint32, key []byte) {
	if inner, ok := l.spaces[space]; ok {
		l.write(&record{space: inner, key: key, deleted: true})
	}
}

// Drop removes every key of a space, in constant time. The space may be used again.
func (l *Ledger) Drop(space uint32) {
	delete(l.spaces, space)
	l.manifestChanged = true
}

func (l *Ledger) write(r *record) {
	l.active.put(r)
	if len(l.active.records) >= l.memory || l.active.keys >= l.memory/memoryPerKey {
		l.flush()
	} else if len(l.finished) > 0 {
		l.adopt(<-l.finished)
	}
}

// flush starts turning the active memtable into a run. It waits for the one before, which holds the
// worker back to the speed of the disk.
func (l *Ledger) flush() {
	for l.flushing != nil && l.err == nil {
		l.adopt(<-l.finished)
	}
	if l.err != nil {
		l.active.reset() // nothing will be committed, so don't let it grow
		return
	}
	if l.spare == nil {
		l.spare = newMemtable()
	}
	l.flushing, l.active, l.spare = l.active, l.spare, nil
	l.start(&merge{memtable: l.flushing, older: slices.Clone(l.runs), spaces: l.liveSpaces()})
}

func (l *Ledger) liveSpaces() map[uint32]*int64 {
	live := make(map[uint32]*int64, len(l.spaces))
	for _, inner := range l.spaces {
		live[inner] = new(int64)
	}
	return live
}

func (l *Ledger) start(m *merge) {
	l.merges++
	go func() {
		m.output, m.err = m.write(l.folder, &l.stop)
		l.finished <- m
	}()
}

// adopt puts a finished merge's output in place of its inputs.
func (l *Ledger) adopt(m *merge) {
	l.merges--
	if m.err != nil {
		l.fail(m.err)
		return
	}
	at := 0
	if m.memtable != nil {
		l.flushing.reset()
		l.flushing, l.spare = nil, l.flushing
	} else {
		at = slices.Index(l.runs, m.inputs[0])
		l.runs = slices.Delete(l.runs, at, at+len(m.inputs))
	}
	if m.output != nil {
		l.runs = slices.Insert(l.runs, at, m.output)
	}
	for _, r := range m.inputs {
		if r.committed {
			r.file.Close()
			l.retired = append(l.retired, r.file.Name())
		} else {
			r.remove()
		}
	}
	l.manifestChanged = true
	l.mergeIfDue()
}

func (l *Ledger) mergeIfDue() {
	if l.err != nil {
		return
	}
	live := l.liveSpaces()
	if count := runsToMerge(l.runs, live, int64(l.memory/8)); count > 0 {
		runs := slices.Clone(l.runs)
		for _, r := range runs[:count] {
			r.merging = true
		}
		l.start(&merge{inputs: runs[:count], older: runs[count:], spaces: live})
	}
}

// Close stops the background work and removes the files that no commit knows of. It returns the error
// that Err had.
func (l *Ledger) Close() error {
	err := l.err
	l.fail(ErrClosed)
	l.stop.Store(true)
	for l.merges > 0 {
		l.adopt(<-l.finished)
	}
	for _, r := range l.runs {
		if r.committed {
			r.file.Close()
		} else {
			r.remove()
		}
	}
	l.runs = nil
	return err
}
