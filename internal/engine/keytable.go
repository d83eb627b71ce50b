package engine

import "hash/maphash"

// keyTable finds a key's group, by open addressing. Unlike a map, it can look up many keys in step,
// so that their cache misses overlap. Nothing depends on its order.
type keyTable struct {
	seed  maphash.Seed
	slots []slot // a power of two of them, at most three quarters in use
	used  int
}

type slot struct {
	hash  uint64
	group *group
}

func newKeyTable() keyTable { return keyTable{seed: maphash.MakeSeed(), slots: make([]slot, 4)} }

func (t *keyTable) hash(key []byte) uint64 { return maphash.Bytes(t.seed, key) }

func (t *keyTable) wrap(position uint64) uint64 { return position & uint64(len(t.slots)-1) }

// probe returns the first position from start that has this hash, or is empty.
func (t *keyTable) probe(hash, start uint64) uint64 {
	i := t.wrap(start)
	for t.slots[i].hash != hash && t.slots[i].group != nil {
		i = t.wrap(i + 1)
	}
	return i
}

// locate returns the position of a key, or the empty one where it would go.
func (t *keyTable) locate(key []byte) uint64 {
	hash := t.hash(key)
	i := t.probe(hash, hash)
	for t.slots[i].group != nil && t.slots[i].group.key != string(key) {
		i = t.probe(hash, i+1)
	}
	return i
}

func (t *keyTable) get(key []byte) *group { return t.slots[t.locate(key)].group }

// add takes a group whose key is not in the table.
func (t *keyTable) add(g *group) {
	if t.used++; 4*t.used > 3*len(t.slots) {
		old := t.slots
		t.slots = make([]slot, 2*len(old))
		for _, s := range old {
			if s.group != nil {
				t.place(s)
			}
		}
	}
	t.place(slot{maphash.String(t.seed, g.key), g})
}

func (t *keyTable) place(s slot) {
	i := t.wrap(s.hash)
	for t.slots[i].group != nil {
		i = t.wrap(i + 1)
	}
	t.slots[i] = s
}

// remove places again the slots that follow, since their probes may have run through this one.
func (t *keyTable) remove(key []byte) {
	i := t.locate(key)
	if t.slots[i].group == nil {
		return
	}
	t.slots[i] = slot{}
	t.used--
	for i = t.wrap(i + 1); t.slots[i].group != nil; i = t.wrap(i + 1) {
		s := t.slots[i]
		t.slots[i] = slot{}
		t.place(s)
	}
}
