package engine

import (
	"slices"

	"github.com/monitord/monitord/internal/base/canonical"
	"github.com/monitord/monitord/internal/base/codec"
	"github.com/monitord/monitord/internal/intake"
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
	entryAdviser    = 'A'
)

// snapshotChunkBytes is about the size of each chunk of a snapshot.
const snapshotChunkBytes = 1 << 20

// usualGroupBytes is room for a key of a compact model. It spares a large chunk most of its copies as it grows.
const usualGroupBytes = 128

// AppendChanges appends one chunk: everything that has changed since the last call, or since Snapshot.
func (e *Engine) AppendChanges(b []byte) []byte {
	b = e.appendEngine(b)
	for _, s := range e.studies {
		switch {
		case s.redefined:
			b = s.appendDefinition(b)
		case s.dirty:
			b = codec.AppendBytes(append(b, entrySelect), s.Config.Name)
		default:
			continue
		}
		for _, m := range s.metrics {
			b = m.appendChanges(m.appendProgress(b))
		}
		s.markStored()
	}
	return e.appendAdvisers(b, false)
}

func (m *Metric) appendChanges(b []byte) []byte {
	if m.priors.changed {
		b = m.appendPrior(b)
	}
	for _, key := range m.expired {
		b = codec.AppendBytes(append(b, entryExpired), key)
	}
	b = slices.Grow(b, len(m.changed)*usualGroupBytes)
	if len(m.changed) < len(m.groups)/8 {
		return m.appendScattered(b)
	}
	return m.appendDirty(b, m.groups) // in the order in which they lie in memory, which is much quicker
}

// Snapshot returns the whole state as chunks, which replace all earlier ones.
func (e *Engine) Snapshot() [][]byte { return e.snapshotOf(e.appendEngine(nil), e.studies...) }

// snapshotOf returns the state of these studies as chunks, of which the first begins with b.
func (e *Engine) snapshotOf(b []byte, studies ...*study) [][]byte {
	var chunks [][]byte
	for _, s := range studies {
		m := s.metrics[0]
		b = m.appendPrior(m.appendProgress(s.appendDefinition(b)))
		for _, g := range m.groups {
			if len(b) >= snapshotChunkBytes {
				chunks = append(chunks, b)
				b = codec.AppendBytes(append(make([]byte, 0, snapshotChunkBytes+4096), entrySelect), m.design.Config.Name)
			}
			b = m.appendGroup(b, g)
		}
		s.markStored()
	}
	return append(chunks, e.appendAdvisers(b, true))
}

func (s *study) markStored() {
	for _, m := range s.metrics {
		clear(m.changed)
		m.changed, m.expired, m.priors.changed = m.changed[:0], nil, false
	}
	s.redefined, s.dirty = false, false
}

func (e *Engine) appendEngine(b []byte) []byte {
	b = codec.AppendInt(codec.AppendInt(append(b, entryEngine), e.options.Partition), e.options.Partitions)
	return codec.AppendInt(codec.AppendInt(codec.AppendInt(b, e.spaces), e.site.Clock.Last), e.site.Clock.Elapsed)
}

func (s *study) appendDefinition(b []byte) []byte {
	return codec.AppendBytes(codec.AppendInt(append(b, entryDefinition), s.space), canonical.JSON(s.Definition))
}

func (m *Metric) appendPrior(b []byte) []byte {
	return codec.AppendBytes(codec.AppendInt(append(b, entryPrior), m.priors.decisionAt), canonical.JSON(m.priors.decision))
}

// progress lists the monitor's running numbers in their stored order.
func (m *Metric) progress() []*int64 {
	p := m.study.population
	c := &p.Counts
	windows, _, _ := p.Stored()
	return append([]*int64{
		&c.Accepted, &c.Duplicates, &c.Filtered, &c.RepeatedMessages, &c.ExpiredKeys, &p.LastSeen, &p.Latest, (*int64)(&m.sweptAt),
	}, windows...)
}

func (m *Metric) appendProgress(b []byte) []byte {
	b = append(b, entryProgress)
	for _, number := range m.progress() {
		b = codec.AppendInt(b, *number)
	}
	b = codec.AppendBool(codec.AppendInt(codec.AppendInt(b, m.arrived), m.family.Rejected()), m.study.offered)
	_, head, tail := m.study.population.Stored()
	b = codec.AppendBytes(codec.AppendBytes(b, *head), *tail)
	b = codec.AppendInt(b, len(m.study.population.Counts.Refused))
	for _, code := range intake.Reasons {
		if n, ok := m.study.population.Counts.Refused[code]; ok {
			b = codec.AppendInt(codec.AppendBytes(b, code), n)
		}
	}
	return b
}

func (m *Metric) appendScattered(b []byte) []byte {
	for some := range slices.Chunk(m.changed, lookahead) {
		if m.large() {
			m.study.engine.scratch.warm(some)
		}
		b = m.appendDirty(b, some)
	}
	return b
}

func (m *Metric) appendDirty(b []byte, groups []*group) []byte {
	for _, g := range groups {
		if g.dirty {
			b = m.appendGroup(b, g)
		}
	}
	return b
}

func (m *Metric) appendGroup(b []byte, g *group) []byte {
	g.dirty = false
	b = codec.AppendInt(codec.AppendBytes(append(b, entryGroup), g.key), g.ordinal)
	b = codec.AppendInt(codec.AppendInt(b, g.seenAt), g.open)
	if m.design.ratio != nil {
		b = codec.AppendState(b, &g.split)
	}
	for i := range g.hypotheses {
		h := &g.hypotheses[i]
		b = codec.AppendBool(codec.AppendInt(codec.AppendInt(b, h.n), h.points), h.candidate)
		b = codec.AppendBool(codec.AppendState(b, h.state), h.outcome != nil)
		if o := h.outcome; o != nil {
			b = codec.AppendInt(codec.AppendInt(codec.AppendBytes(b, o.ID), int(o.Verdict)), int(o.Direction))
			b = codec.AppendInt(codec.AppendInt(codec.AppendBytes(b, o.Reason), o.N), codec.Nanos(o.Time))
			b = codec.AppendBytes(codec.AppendBytes(codec.AppendFloat(b, o.Alpha), o.Frozen), o.Ends)
		}
	}
	return b
}
