package store

import (
	"cmp"
	"slices"
)

// A memtable holds the latest ledger writes: records in order of arrival, under a hash table.
// It has no pointers for the garbage collector to follow.
type memtable struct {
	records []byte
	slots   []slot // linear probing, at most half full
	keys    int

	logged     int    // bytes of records that earlier commits took
	superseded []span // records past logged that a later one has replaced
	firstLog   uint64 // the ordinal of its first log entry; 0 until a commit has seen it
}

// A slot is a key's rank above one more than its record's offset, or 0 when free.
type slot uint64

func (s slot) hash() keyHash { return keyHash(s) }
func (s slot) offset() int   { return int(uint32(s)) - 1 }

type span struct{ start, end int }

func newMemtable() *memtable { return &memtable{slots: make([]slot, 64)} }

func (m *memtable) reset() {
	clear(m.slots)
	*m = memtable{records: m.records[:0], slots: m.slots, superseded: m.superseded[:0]}
}

// lookup returns the key's slot, or the free one where it belongs. If the key is there, it leaves r at
// its record and returns the record's size.
func (m *memtable) lookup(h keyHash, space uint32, key []byte, r *record) (index, size int) {
	for index = h.among(len(m.slots)); m.slots[index] != 0; index = (index + 1) & (len(m.slots) - 1) {
		if s := m.slots[index]; s.hash().rank() == h.rank() {
			if size = r.decode(m.records[s.offset():]); r.is(space, key) {
				return index, size
			}
		}
	}
	return index, 0
}

func (m *memtable) put(r *record) {
	var old record
	h := hashKey(r.space, r.key)
	index, oldSize := m.lookup(h, r.space, r.key, &old)
	if oldSize == 0 {
		m.keys++
	} else if start := m.slots[index].offset(); start >= m.logged {
		if old.deleted == r.deleted && len(old.value) == len(r.value) {
			copy(old.value, r.value)
			return
		}
		m.superseded = append(m.superseded, span{start, start + oldSize})
	}
	m.slots[index] = slot(h.rank())<<32 | slot(len(m.records)+1)
	m.records = r.appendTo(m.records)
	if 2*m.keys > len(m.slots) {
		m.grow()
	}
}

func (m *memtable) grow() {
	slots := make([]slot, 2*len(m.slots))
	for _, s := range m.slots {
		if s != 0 {
			index := s.hash().among(len(slots))
			for slots[index] != 0 {
				index = (index + 1) & (len(slots) - 1)
			}
			slots[index] = s
		}
	}
	m.slots = slots
}

// takeLog returns a copy of the records that no commit has taken and no later one has replaced.
func (m *memtable) takeLog() []byte {
	slices.SortFunc(m.superseded, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var log []byte
	for _, skipped := range m.superseded {
		log = append(log, m.records[m.logged:skipped.start]...)
		m.logged = skipped.end
	}
	log = append(log, m.records[m.logged:]...)
	m.logged, m.superseded = len(m.records), m.superseded[:0]
	return log
}

// scan gives the current records in order of rank.
func (m *memtable) scan() blockSource {
	order := make([]slot, 0, m.keys)
	var wrapped []slot
	for index, s := range m.slots {
		switch {
		case s == 0:
		case s.hash().among(len(m.slots)) > index:
			wrapped = append(wrapped, s)
		default:
			order = insertSorted(order, s)
		}
	}
	for _, s := range wrapped {
		order = insertSorted(order, s)
	}
	var block []byte
	return func() ([]byte, error) {
		var r record
		for block = block[:0]; len(order) > 0 && len(block) < readAhead; order = order[1:] {
			rest := m.records[order[0].offset():]
			block = append(block, rest[:r.decode(rest)]...)
		}
		return block, nil
	}
}

// insertSorted is quick for slots taken in table order, which lie only a few places from their rank.
func insertSorted(order []slot, s slot) []slot {
	order = append(order, s)
	for i := len(order) - 1; i > 0 && order[i-1] > s; i-- {
		order[i], order[i-1] = order[i-1], s
	}
	return order
}
