package intake

import "bytes"

// MemoryLedger serves simulations and small files.
type MemoryLedger map[uint32]map[string][]byte

func (l MemoryLedger) Get(space uint32, key []byte) ([]byte, bool) {
	value, ok := l[space][string(key)]
	return value, ok
}

func (MemoryLedger) Expect(uint32, []byte) {}

func (l MemoryLedger) Put(space uint32, key, value []byte) {
	if l[space] == nil {
		l[space] = map[string][]byte{}
	}
	l[space][string(key)] = bytes.Clone(value)
}

func (l MemoryLedger) Delete(space uint32, key []byte) { delete(l[space], string(key)) }

func (l MemoryLedger) Drop(space uint32) { delete(l, space) }
