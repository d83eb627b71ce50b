package engine

import (
	"math"

	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/selection"
)

// Snapshot is a hypothesis at one moment, detached from the engine. Taking one is cheap; a Renderer
// does the costly work of making a Record of it, on any goroutine or machine.
type Snapshot struct {
	ID    uint64  `json:"id"`
	Key   Key     `json:"key"`
	N     int64   `json:"n"`
	Alpha float64 `json:"alpha,omitzero"`
	// LogThreshold is the log e-value at which it is, or was, rejected.
	LogThreshold float64  `json:"log_threshold,omitzero"`
	Split        Split    `json:"split,omitzero"`
	State        []byte   `json:"state"`
	Outcome      *Outcome `json:"outcome,omitzero"`
	// Guard is why the sample-ratio guard has fired, if it has.
	Guard string `json:"guard,omitzero"`
	// Shard says which of a View's priors is its own.
	Shard    int      `json:"shard,omitzero"`
	Position Position `json:"position,omitzero"`
	// History is filled only for a Query of one hypothesis that asks for it.
	History []Point `json:"history,omitzero"`
}

// Pending is a decision that is not yet rendered. It is complete in itself, and its JSON is the form
// in which it is stored.
type Pending struct {
	Definition Definition       `json:"definition"`
	Snapshot   Snapshot         `json:"snapshot"`
	Prior      *selection.Prior `json:"prior,omitzero"`
}

// hypothesisID is unique among the shards of a monitor.
func (m *monitor) hypothesisID(member int) uint64 {
	return uint64(member)*uint64(m.design.shards) + uint64(m.shard)
}

func (m *monitor) snapshot(g *group, treatment int) Snapshot {
	h, member := &g.hypotheses[treatment], m.member(g, treatment)
	s := Snapshot{
		ID: m.hypothesisID(member), Key: m.design.labels(g.key, treatment), N: h.n,
		State: mustAppend(nil, h.state()), Outcome: h.outcome, Shard: m.shard, Guard: m.design.guard(g),
	}
	if h.process != nil {
		s.Alpha, s.LogThreshold = m.family.Level(member), m.family.LogThreshold(member)
	}
	if h.verdict() == decision.Reject {
		s.LogThreshold = -math.Log(h.outcome.Alpha)
	}
	if m.design.width > 1 {
		s.Split = Split{}
		counts := m.design.ratio.Counts(&g.split)
		for arm, label := range m.design.armLabels() {
			s.Split[label] = int64(counts[arm])
		}
	}
	return s
}
