package engine

import (
	"time"

	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/base/codec"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/stream/row"
)

// sink is a metric as its population sees it: an intake.Sink. revise.go has the part that takes evidence back.
type sink struct{ *Metric }

func (m sink) Select(key []byte) *intake.Fault {
	if m.selectedKey, m.selected = key, m.byKey.get(key); m.selected == nil {
		return m.roomForKey()
	}
	return nil
}

// group returns that of the selected key, which is made only once there is something to put in it.
func (m sink) group() *group {
	if m.selected == nil {
		m.selected = m.addGroup(m.selectedKey)
	}
	m.touch(m.selected)
	return m.selected
}

func (m sink) Expect(units int) { m.group().open += int32(units) }

func (m sink) Append(o *intake.Outcome) { m.count(m.group(), o) }

func (m sink) Miss(cause intake.Gap, arm int, rows float64) bool {
	g := m.selected
	if g == nil {
		return false
	}
	m.notesOf(g).miss(cause, arm, rows)
	if m.markChanged(g); cause == intake.GapChanged {
		for i := range g.hypotheses {
			m.at(g, i).review(time.Time{})
		}
	}
	return true
}

func (m sink) Forgive(share float64) {
	for _, g := range m.groups {
		if g.notes != nil {
			for i := range g.notes.arms {
				g.notes.arms[i].gaps[intake.GapRefused] *= 1 - share
			}
		}
		m.markChanged(g)
		if !g.held {
			m.judge(g, codec.Time(m.study.intake.Latest))
		}
	}
}

func (m sink) Decided() bool {
	return m.verdicts[decision.Undecided] < int64(len(m.groups)*m.design.width)
}

func (m sink) Refuse(message *intake.Message, r *row.Row, f *intake.Fault, key intake.Key) {
	m.study.engine.refuseRow(message, r, f, m.design.Config.Name, key)
}

// Log leaves a table's receipt to the first shard, and the names of units to the shard that has them.
func (m sink) Log(r intake.Revision) {
	s := m.study
	if r.Receipt != nil && s.shard != 0 {
		return
	}
	entry := catalog.AuditEntry{
		Time: codec.Time(s.cohort.Now()), Actor: r.Actor, Action: catalog.Revise, Effect: string(r.Effect),
		Monitor: s.Config.Name, Run: s.Run, Units: r.Units, Events: r.Events,
	}
	if r := r.Receipt; r != nil {
		entry.Change, entry.Action, entry.Hash = r.Upload, catalog.Upload, r.Hash
		if entry.Note = r.String(); s.Config.Blinded && s.Config.Live() {
			entry.Note = r.Name
		}
	}
	s.engine.output.Audit = append(s.engine.output.Audit, entry)
}
