package engine

import (
	"slices"

	"github.com/monitord/monitord/internal/base/canonical"
)

// A chunk is a run of entries, each a tag and its fields. A later entry replaces an earlier one about
// the same thing, so a snapshot and the changes after it are read alike. This is the stored format.
const (
	entryEngine     = 'E'
	entrySelect     = 'S' // the monitor that the entries after it are about
	entryDefinition = 'D' // selects too
	entryProgress   = 'P'
	entryPrior      = 'R'
	entryGroup      = 'G'
	entryExpired    = 'X'
)

// snapshotChunkBytes is about the size of each chunk of a snapshot.
const snapshotChunkBytes = 1 << 20

// usualGroupBytes is room for a key of a compact model. It spares a large chunk most of its copies as it grows.
const usualGroupBytes = 128

// AppendChanges appends one chunk: everything that has changed since the last call, or since Snapshot.
func (e *Engine) AppendChanges(b []byte) []byte {
	b = e.appendEngine(b)
	for _, m := range e.monitors {
		switch {
		case m.redefined:
			b = m.appendDefinition(b)
		case m.dirty:
			b = appendBytes(append(b, entrySelect), m.Config.Name)
		default:
			continue
		}
		b = m.appendProgress(b)
		if m.priors.changed {
			b = m.appendPrior(b)
		}
		for _, key := range m.expired {
			b = appendBytes(append(b, entryExpired), key)
		}
		b = slices.Grow(b, len(m.changed)*usualGroupBytes)
		if len(m.changed) < len(m.groups)/8 {
			b = m.appendScattered(b)
		} else {
			b = m.appendDirty(b, m.groups) // in the order in which they lie in memory, which is much quicker
		}
		m.markStored()
	}
	return b
}

// Snapshot returns the whole state as chunks, which replace all earlier ones.
func (e *Engine) Snapshot() [][]byte {
	var chunks [][]byte
	b := e.appendEngine(nil)
	for _, m := range e.monitors {
		b = m.appendPrior(m.appendProgress(m.appendDefinition(b)))
		for _, g := range m.groups {
			if len(b) >= snapshotChunkBytes {
				chunks = append(chunks, b)
				b = appendBytes(append(make([]byte, 0, snapshotChunkBytes+4096), entrySelect), m.Config.Name)
			}
			b = m.appendGroup(b, g)
		}
		m.markStored()
	}
	return append(chunks, b)
}

func (m *monitor) markStored() {
	clear(m.changed)
	m.changed, m.expired = m.changed[:0], nil
	m.redefined, m.dirty, m.priors.changed = false, false, false
}

func (e *Engine) appendEngine(b []byte) []byte {
	b = appendInt(appendInt(append(b, entryEngine), e.options.Partition), e.options.Partitions)
	return appendInt(appendInt(appendInt(b, e.spaces), e.clock.last), e.clock.elapsed)
}

func (m *monitor) appendDefinition(b []byte) []byte {
	return appendBytes(appendInt(append(b, entryDefinition), m.space), canonical.JSON(m.Definition))
}

func (m *monitor) appendPrior(b []byte) []byte {
	return appendBytes(appendInt(append(b, entryPrior), m.priors.decisionAt), canonical.JSON(m.priors.decision))
}

// progress lists the monitor's running numbers in their stored order.
func (m *monitor) progress() []*int64 {
	c, q := &m.counts, &m.windows
	return []*int64{
		&c.Accepted, &c.Duplicates, &c.Filtered, &c.RepeatedMessages, &c.ExpiredKeys, &m.lastSeen, &m.latest, (*int64)(&m.sweptAt),
		&q.nextChunk, &q.endChunk, &q.opened, &q.closed, &q.watermark, (*int64)(&q.watermarkAt),
	}
}

func (m *monitor) appendProgress(b []byte) []byte {
	b = append(b, entryProgress)
	for _, number := range m.progress() {
		b = appendInt(b, *number)
	}
	b = appendBool(appendInt(appendInt(b, m.arrived), m.family.Rejected()), m.offered)
	b = appendBytes(appendBytes(b, m.windows.head), m.windows.tail)
	b = appendInt(b, len(m.counts.Refused))
	for _, code := range reasons {
		if n, ok := m.counts.Refused[code]; ok {
			b = appendInt(appendBytes(b, code), n)
		}
	}
	return b
}

func (m *monitor) appendScattered(b []byte) []byte {
	for some := range slices.Chunk(m.changed, lookahead) {
		if m.large() {
			m.engine.scratch.warm(some)
		}
		b = m.appendDirty(b, some)
	}
	return b
}

func (m *monitor) appendDirty(b []byte, groups []*group) []byte {
	for _, g := range groups {
		if g.dirty {
			b = m.appendGroup(b, g)
		}
	}
	return b
}

func (m *monitor) appendGroup(b []byte, g *group) []byte {
	g.dirty = false
	b = appendInt(appendBytes(append(b, entryGroup), g.key), g.ordinal)
	b = appendInt(appendInt(b, g.seenAt), g.open)
	if m.design.ratio != nil {
		b = appendState(b, &g.split)
	}
	for i := range g.hypotheses {
		h := &g.hypotheses[i]
		b = appendBool(appendInt(appendInt(b, h.n), h.points), h.candidate)
		b = appendBool(appendState(b, h.state()), h.outcome != nil)
		if o := h.outcome; o != nil {
			b = appendInt(appendInt(appendBytes(b, o.ID), int(o.Verdict)), int(o.Direction))
			b = appendInt(appendInt(appendBytes(b, o.Reason), o.N), nanos(o.Time))
			b = appendBytes(appendBytes(appendFloat(b, o.Alpha), o.Frozen), o.Ends)
		}
	}
	return b
}
