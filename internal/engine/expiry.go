package engine

import (
	"slices"
	"time"

	"github.com/monitord/monitord/decision"
)

// sweepsPerExpiry bounds the cost of looking for idle keys: one outlives `expire` by at most this fraction.
const sweepsPerExpiry = 16

// expireKeys drops idle keys. One that returns is a new member of the family, with a new and smaller
// share of alpha: the old share stays spent.
func (m *monitor) expireKeys() {
	now, idle := m.engine.clock.elapsed, time.Duration(m.Config.Expire)
	if idle == 0 || len(m.Config.By) == 0 || now-m.sweptAt < idle/sweepsPerExpiry {
		return
	}
	m.sweptAt, m.dirty = now, true
	m.groups = slices.DeleteFunc(m.groups, func(g *group) bool {
		if now-g.seenAt < idle || g.open > 0 || g.unfinished() {
			return false
		}
		for i := range g.hypotheses {
			m.family.Withdraw(m.member(g, i))
			m.dropHistory(g, i)
		}
		m.verdicts.add(g, -1)
		m.counts.ExpiredKeys++
		m.expired = append(m.expired, g.key)
		m.byKey.remove([]byte(g.key))
		g.dirty = false
		return true
	})
}

// unfinished keeps a key alive: silence is not recovery, nor the end of a participant's follow-up.
func (g *group) unfinished() bool {
	return slices.ContainsFunc(g.hypotheses, func(h hypothesis) bool { return h.verdict() == decision.Alarm || stillAtRisk(h.process) > 0 })
}
