package engine

import "bytes"

// memoryLedger serves simulations and small files.
type memoryLedger map[uint32]map[string][]byte

func (l memoryLedger) Get(space uint32, key []byte) ([]byte, bool) {
	value, ok := l[space][string(key)]
	return value, ok
}

func (memoryLedger) Expect(uint32, []byte) {}

func (l memoryLedger) Put(space uint32, key, value []byte) {
	if l[space] == nil {
		l[space] = map[string][]byte{}
	}
	l[space][string(key)] = bytes.Clone(value)
}

func (l memoryLedger) Delete(space uint32, key []byte) { delete(l[space], string(key)) }

func (l memoryLedger) Drop(space uint32) { delete(l, space) }
