package store

import (
	"slices"
	"sync/atomic"
)

// A merge writes one run in the background, from a full memtable or from adjacent runs.
// It reads nothing that the worker still changes.
type merge struct {
	memtable *memtable
	inputs   []*run // newest first
	older    []*run
	spaces   map[uint32]*int64 // bytes written, for each space that has not been dropped

	output *run // nil if nothing was left
	err    error
}

// A mergeCursor stands at one record of a source.
type mergeCursor struct {
	record
	hash    keyHash
	encoded []byte // empty at the end
	rest    []byte
	source  blockSource
}

func (c *mergeCursor) advance() (err error) {
	if len(c.rest) == 0 {
		if c.rest, err = c.source(); len(c.rest) == 0 {
			c.encoded = nil
			return err
		}
	}
	size := c.decode(c.rest)
	if size == 0 {
		return damaged("a ledger record is malformed")
	}
	c.encoded, c.rest, c.hash = c.rest[:size], c.rest[size:], hashKey(c.space, c.key)
	return nil
}

func (m *merge) write(folder runFolder, stop *atomic.Bool) (*run, error) {
	var cursors []*mergeCursor
	var records int
	var bytes int64
	if m.memtable != nil {
		cursors = append(cursors, &mergeCursor{source: m.memtable.scan()})
		records, bytes = m.memtable.keys, int64(len(m.memtable.records))
	}
	for _, r := range m.inputs {
		cursors = append(cursors, &mergeCursor{source: r.scan()})
		records, bytes = records+r.Records, bytes+r.Bytes
	}
	w, err := folder.create(records, bytes)
	if err != nil {
		return nil, err
	}
	if err = m.copyNewest(w, cursors, stop); err == nil && w.Records > 0 {
		err = w.finish()
	}
	if err != nil || w.Records == 0 {
		w.remove()
		return nil, err
	}
	w.SpaceBytes = map[uint32]int64{}
	for space, bytes := range m.spaces {
		if *bytes > 0 {
			w.SpaceBytes[space] = *bytes
		}
	}
	return w.run, nil
}

// copyNewest writes the newest record of each key, unless its space was dropped or it is a tombstone
// with nothing left to hide.
func (m *merge) copyNewest(w *runWriter, cursors []*mergeCursor, stop *atomic.Bool) error {
	for _, c := range cursors {
		if err := c.advance(); err != nil {
			return err
		}
	}
	var rank uint32
	var seen []byte // the records of this rank so far
	var scratch record
	for !stop.Load() {
		var c *mergeCursor
		for _, other := range cursors {
			if other.encoded != nil && (c == nil || other.hash.rank() < c.hash.rank()) {
				c = other
			}
		}
		if c == nil {
			return nil
		}
		if c.hash.rank() != rank {
			rank, seen = c.hash.rank(), seen[:0]
		}
		if len(seen) == 0 || !scratch.find(seen, c.space, c.key) {
			seen = append(seen, c.encoded...)
			if bytes := m.spaces[c.space]; bytes != nil && (!c.deleted || m.olderMayHold(c.hash)) {
				w.add(c.hash, c.encoded, c.deleted)
				*bytes += int64(len(c.encoded))
			}
		}
		if err := c.advance(); err != nil {
			return err
		}
	}
	return ErrClosed
}

func (m *merge) olderMayHold(h keyHash) bool {
	return slices.ContainsFunc(m.older, func(r *run) bool { return r.mayHold(h) })
}

// tierRatio sets the balance between lookups and rewriting: a run joins a merge once the newer ones
// are this many times its size. Then n records lie in O(log n) runs and are rewritten O(log n) times.
const tierRatio = 2

// runsToMerge says how many of the newest runs should become one, or 0. Runs below smallest bytes count as that size.
func runsToMerge(runs []*run, live map[uint32]*int64, smallest int64) (count int) {
	var newer, bytes, dropped int64
	var records, tombstones int
	for i, r := range runs {
		if r.merging {
			return count
		}
		size := max(r.Bytes, smallest)
		if newer >= tierRatio*size {
			count = i + 1
		}
		newer += size
		records, tombstones = records+r.Records, tombstones+r.Tombstones
		for space, spaceBytes := range r.SpaceBytes {
			if bytes += spaceBytes; live[space] == nil {
				dropped += spaceBytes
			}
		}
	}
	// A tombstone hides one older record, so either way at least half is waste.
	if 2*dropped > bytes || 4*tombstones > records {
		return len(runs)
	}
	return count
}
