package store

import "slices"

// Export hands write the content of a space, in blocks for Import. A block is valid only during the call.
// Blocks come oldest first and may repeat a key, so they must be imported in order.
func (l *Ledger) Export(space uint32, write func(block []byte) error) error {
	inner, ok := l.spaces[space]
	if !ok {
		return l.err
	}
	var sources []blockSource
	for _, r := range slices.Backward(l.runs) {
		if r.SpaceBytes[inner] > 0 {
			sources = append(sources, r.scan())
		}
	}
	if l.flushing != nil {
		sources = append(sources, l.flushing.scan())
	}
	var block []byte
	for _, source := range append(sources, l.active.scan()) {
		for c := (mergeCursor{source: source}); l.err == nil; {
			if l.fail(c.advance()); c.encoded == nil {
				break
			}
			if c.space == inner {
				block = append(block, c.encoded...)
			}
			if len(block) >= readAhead {
				if err := write(block); err != nil {
					return err
				}
				block = block[:0]
			}
		}
	}
	if l.err != nil || len(block) == 0 {
		return l.err
	}
	return write(block)
}

// Import adds a block that Export gave to a space.
func (l *Ledger) Import(space uint32, block []byte) error {
	for len(block) > 0 {
		var r record
		size := r.decode(block)
		switch {
		case size == 0:
			return damaged("an imported ledger record is malformed")
		case r.deleted:
			l.Delete(space, r.key)
		default:
			l.Put(space, r.key, r.value)
		}
		block = block[size:]
	}
	return l.err
}
