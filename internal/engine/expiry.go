package engine

import (
	"slices"
	"time"
)

// sweepsPerExpiry bounds the cost of looking for idle keys: one outlives `expire` by at most this fraction.
const sweepsPerExpiry = 16

// expireKeys drops idle keys. One that returns is a new member of the family, with a new and smaller
// share of alpha: the old share stays spent.
func (m *Metric) expireKeys() {
	now, idle := m.study.cohort.Watched(), time.Duration(m.design.Config.Expire)
	if idle == 0 || len(m.design.Config.By) == 0 || now-m.sweptAt < idle/sweepsPerExpiry {
		return
	}
	m.sweptAt, m.study.dirty = now, true
	m.groups = slices.DeleteFunc(m.groups, func(g *group) bool {
		if now-g.seenAt < idle || g.open > 0 || m.unfinished(g) {
			return false
		}
		for i := range g.hypotheses {
			m.at(g, i).retract()
			m.at(g, i).dropHistory()
		}
		m.verdicts.add(g, -1)
		m.study.engine.budget.used -= m.design.keyBytes
		m.study.intake.Counts.ExpiredKeys++
		m.expired = append(m.expired, g.key)
		m.byKey.remove([]byte(g.key))
		g.dirty = false
		return true
	})
}

func (m *Metric) unfinished(g *group) bool {
	for i := range g.hypotheses {
		if m.design.unfinished(m.at(g, i)) {
			return true
		}
	}
	return false
}
