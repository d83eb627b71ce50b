package engine

import (
	"slices"
	"time"

	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/codec"
)

// Evidence is taken back by returning to a checkpoint. Verdicts and history are no part of one: they say what
// was found at the looks that were taken.

func (m sink) Save(b []byte) []byte {
	b = m.values.append(b)
	for _, g := range m.groups {
		if b = codec.AppendInt(b, g.ordinal); m.design.ratio != nil {
			b = codec.AppendState(b, &g.split)
		}
		for i := range g.hypotheses {
			b = codec.AppendState(codec.AppendInt(b, g.hypotheses[i].n), g.hypotheses[i].state)
		}
		b = g.notes.append(b)
	}
	return b
}

func (m sink) Rewind(saved []byte) {
	clear(m.before)
	in := codec.Decoder{Rest: saved}
	if m.values = (valueRange{}); saved != nil {
		m.values.load(&in)
	}
	// Keys that have come since are at the end.
	for _, g := range m.groups {
		if m.empty(g); len(in.Rest) == 0 || in.Int() != g.ordinal {
			continue
		}
		if m.design.ratio != nil {
			in.State(&g.split)
		}
		for i := range g.hypotheses {
			g.hypotheses[i].n = in.Int64()
			in.State(g.hypotheses[i].state)
		}
		if then := m.loadNotes(&in); then != nil {
			m.notesOf(g).rewind(then)
		}
	}
}

func (m sink) RewindKey() {
	clear(m.before)
	m.empty(m.group())
}

// empty leaves a key with no evidence, and notes how well that had supported its verdicts.
func (m *Metric) empty(g *group) {
	for i := range g.hypotheses {
		h := m.at(g, i)
		if h.retract(); h.outcome != nil {
			if m.before == nil {
				m.before = map[int]float64{}
			}
			m.before[h.member()] = h.support()
		}
		h.state, h.n, h.ranked = m.design.NewState(), 0, false
	}
	if m.design.ratio != nil {
		g.split = m.design.ratio.NewSplit()
	}
	if g.notes != nil {
		g.notes.rewind(nil)
	}
	g.rewound = true
	m.hold(g)
	m.markChanged(g)
}

func (m *Metric) hold(g *group) {
	if g.held = true; !g.listed {
		g.listed, m.held = true, append(m.held, g)
	}
}

// unlooked returns the keys whose outcomes have been held. With totals, that is only the one at hand.
func (m sink) unlooked() []*group {
	if m.design.totals {
		return []*group{m.group()}
	}
	return m.held
}

func (m sink) Flush() {
	if m.design.Detector != nil || m.design.ratio == nil {
		return
	}
	for _, g := range m.groups {
		for i := range g.hypotheses {
			eprocess.Flush(g.hypotheses[i].process())
			g.hypotheses[i].ranked = false
		}
		m.hold(g)
	}
}

func (m sink) EndTable() {
	for _, g := range m.unlooked() {
		for i := range g.hypotheses {
			if p, ok := g.hypotheses[i].state.(eprocess.Process); ok && g.held {
				eprocess.EndTable(p)
				m.markChanged(g)
			}
		}
	}
}

// Amend charges each verdict with what the corrections have cost it. Evidence that has only drifted since the verdict
// is no reason to take that back.
func (m sink) Amend() {
	for member, before := range m.before {
		if h := m.ofMember(member); h.outcome != nil {
			h.charge(h.support() - before)
		}
	}
	for _, g := range m.unlooked() {
		g.corrected = true
	}
	clear(m.before)
}

func (m sink) Look(at time.Time) {
	slices.SortFunc(m.held, func(a, b *group) int { return a.ordinal - b.ordinal }) // as they are after a restart
	for _, g := range m.held {
		if g.listed = false; g.held {
			m.look(g, at)
		}
	}
	m.held = m.held[:0]
}

func (m sink) LookAtKey(at time.Time) { m.look(m.group(), at) }

func (m *Metric) look(g *group, at time.Time) {
	g.held = false
	m.markChanged(g)
	for i := range g.hypotheses {
		h := m.at(g, i)
		h.remember(at)
		if g.rewound {
			h.reconsider(at)
		}
		h.review(at)
	}
	m.judge(g, at)
	for _, f := range m.feeds {
		f.replace(m, g, at)
	}
	if m.stir(); g.corrected {
		m.revised()
	}
	g.rewound, g.corrected = false, false
}

// judge tests a key as it stands.
func (m *Metric) judge(g *group, at time.Time) {
	for i := range g.hypotheses {
		h := m.at(g, i)
		m.design.judge(h, h.level(), at)
	}
}
