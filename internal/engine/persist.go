package engine

import (
	"slices"

	"github.com/monitord/monitord/internal/base/canonical"
	"github.com/monitord/monitord/internal/base/codec"
)

// A chunk is a run of entries, each a tag and its fields. A later entry replaces an earlier one about
// the same thing, so a snapshot and the changes after it are read alike. This is the stored format.
const (
	entryEngine     = 'e'
	entrySelect     = 'S' // the monitor that the entries after it are about
	entryDefinition = 'd' // selects too
	entryPopulation = 'u'
	entryProgress   = 'p'
	entryPrior      = 'R'
	entryGroup      = 'g'
	entryExpired    = 'X'
	entryAdviser    = 'A'

	// Format 1 wrote these four with fewer fields.
	format1Engine, format1Definition, format1Progress, format1Group = 'E', 'D', 'P', 'G'
)

// chunkBytes is about the size of each chunk.
const chunkBytes = 1 << 20

// chunker cuts stored state between keys. One growing buffer would take several times the state's size.
type chunker struct {
	full, spare [][]byte
}

// start returns an empty buffer.
func (c *chunker) start() (b []byte) {
	if len(c.spare) > 0 {
		b, c.spare = c.spare[0][:0], c.spare[1:]
	} else if len(c.full) > 0 {
		b = make([]byte, 0, chunkBytes+chunkBytes/8)
	}
	return b
}

// appendGroup begins another chunk if b is full.
func (c *chunker) appendGroup(b []byte, m *Metric, g *group) []byte {
	if len(b) >= chunkBytes {
		c.full = append(c.full, b)
		b = codec.AppendBytes(append(c.start(), entrySelect), m.design.Config.Name)
	}
	return m.appendGroup(b, g)
}

// Changes returns as chunks everything that has changed since the last call, or since Snapshot. It reuses the
// memory of spare.
func (e *Engine) Changes(spare [][]byte) [][]byte {
	e.settleFiltered()
	out := &chunker{full: spare[:0], spare: spare} // each place is taken from spare before it is filled
	b := e.appendEngine(out.start())
	for _, s := range e.studies {
		s.dirty = s.dirty || s.cohort.Changed
	}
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
			b = m.appendChanges(out, m.appendProgress(s.appendPopulation(b, false), false))
		}
		s.markStored()
	}
	return append(out.full, e.appendAdvisers(b, false))
}

func (m *Metric) appendChanges(out *chunker, b []byte) []byte {
	if m.priors.changed {
		b = m.appendPrior(b)
	}
	for _, key := range m.expired {
		b = codec.AppendBytes(append(b, entryExpired), key)
	}
	if len(m.changed) < len(m.groups)/8 {
		return m.appendScattered(out, b)
	}
	return m.appendDirty(out, b, m.groups) // in the order in which they lie in memory, which is much quicker
}

// Snapshot returns the whole state as chunks, which replace all earlier ones.
func (e *Engine) Snapshot() [][]byte { return e.snapshotOf(e.appendEngine(nil), e.studies...) }

// snapshotOf returns the state of these studies as chunks, of which the first begins with b.
func (e *Engine) snapshotOf(b []byte, studies ...*study) [][]byte {
	e.settleFiltered()
	var out chunker
	for _, s := range studies {
		m := s.metrics[0]
		b = m.appendPrior(m.appendProgress(s.appendPopulation(s.appendDefinition(b), true), true))
		for _, g := range m.groups {
			b = out.appendGroup(b, m, g)
		}
		s.markStored()
	}
	return append(out.full, e.appendAdvisers(b, true))
}

func (s *study) markStored() {
	for _, m := range s.metrics {
		clear(m.changed)
		m.changed, m.expired, m.priors.changed = m.changed[:0], nil, false
	}
	s.redefined, s.dirty = false, false
	if s.storesCohort() {
		s.cohort.Changed = false
	}
}

func (e *Engine) appendEngine(b []byte) []byte {
	b = codec.AppendInt(codec.AppendInt(append(b, entryEngine), e.options.Partition), e.options.Partitions)
	return codec.AppendInt(codec.AppendInt(b, e.spaces), e.now)
}

func (s *study) appendDefinition(b []byte) []byte {
	return codec.AppendBytes(codec.AppendInt(codec.AppendInt(append(b, entryDefinition), s.space), s.slot), canonical.JSON(s.Definition))
}

func (m *Metric) appendPrior(b []byte) []byte {
	return codec.AppendBytes(codec.AppendInt(append(b, entryPrior), m.priors.decisionAt), canonical.JSON(m.priors.decision))
}

// storesCohort picks the one member that does.
func (s *study) storesCohort() bool { return s.cohort.members[len(s.cohort.members)-1] == s }

func (s *study) appendPopulation(b []byte, whole bool) []byte {
	if !s.storesCohort() || !whole && !s.cohort.Changed {
		return b
	}
	return s.cohort.AppendState(append(b, entryPopulation), whole)
}

func (m *Metric) appendProgress(b []byte, whole bool) []byte {
	b = codec.AppendInt(m.values.append(append(b, entryProgress)), m.sweptAt)
	b = codec.AppendBool(codec.AppendInt(codec.AppendInt(b, m.arrived), m.family.Rejected()), m.study.offered)
	return m.study.intake.AppendState(b, whole)
}

func (m *Metric) appendScattered(out *chunker, b []byte) []byte {
	for some := range slices.Chunk(m.changed, lookahead) {
		if m.large() {
			m.study.engine.scratch.warm(some)
		}
		b = m.appendDirty(out, b, some)
	}
	return b
}

func (m *Metric) appendDirty(out *chunker, b []byte, groups []*group) []byte {
	for _, g := range groups {
		if g.dirty {
			b = out.appendGroup(b, m, g)
		}
	}
	return b
}

func (m *Metric) appendGroup(b []byte, g *group) []byte {
	g.dirty = false
	b = codec.AppendInt(codec.AppendBytes(append(b, entryGroup), g.key), g.ordinal)
	b = codec.AppendInt(codec.AppendInt(b, g.seenAt), g.open)
	b = g.notes.append(codec.AppendBool(b, g.held))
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
			b = codec.AppendBool(codec.AppendFloat(b, o.Slack), o.Contradicted)
		}
	}
	return b
}
