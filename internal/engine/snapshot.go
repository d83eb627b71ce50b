package engine

import (
	"maps"
	"math"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/base/codec"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/selection"
)

// Snapshot is a hypothesis at one moment, detached from the engine. Taking one is cheap; a Renderer
// does the costly work of making a Record of it, on any goroutine or machine.
type Snapshot struct {
	ID    uint64     `json:"id"`
	Key   intake.Key `json:"key"`
	N     int64      `json:"n"`
	Alpha float64    `json:"alpha,omitzero"`
	// LogThreshold is the log e-value at which it is, or was, rejected.
	LogThreshold float64  `json:"log_threshold,omitzero"`
	Split        Split    `json:"split,omitzero"`
	State        []byte   `json:"state"`
	Outcome      *Outcome `json:"outcome,omitzero"`
	// Guard is why the sample-ratio guard has fired, if it has.
	Guard string `json:"guard,omitzero"`
	// Doubt is why a verdict is withheld, if it is.
	Doubt *Doubt `json:"doubt,omitzero"`
	// Now is the present, for a detector. Live says that it is a daemon's, and so may be later by the time it is read.
	Now  time.Time `json:"now,omitzero"`
	Live bool      `json:"live,omitzero"`
	// Shard says which of a View's priors is its own.
	Shard int `json:"shard,omitzero"`
	// History is filled only for a Query of one hypothesis that asks for it.
	History []Point `json:"history,omitzero"`
}

// Pending is a decision that is not yet rendered. It is complete in itself, and its JSON is the form
// in which it is stored.
type Pending struct {
	Definition catalog.Definition `json:"definition"`
	Snapshot   Snapshot           `json:"snapshot"`
	Prior      *selection.Prior   `json:"prior,omitzero"`
	// Advice, in place of Snapshot, is the answer of a study or a gate.
	Advice *Advice `json:"advice,omitzero"`
}

// Split is the number of units in each arm.
type Split map[string]int64

// MarshalJSONTo sorts the members, like a Key's.
func (s Split) MarshalJSONTo(enc *jsontext.Encoder) error {
	return json.MarshalEncode(enc, map[string]int64(s), json.Deterministic(true))
}

// Snapshot detaches the hypothesis from the engine.
func (h Hypothesis) Snapshot() Snapshot {
	m, member := h.metric, h.member()
	s := Snapshot{
		ID: h.ID(), Key: maps.Collect(h.KeyValues()), N: h.n,
		State: codec.MustAppend(nil, h.state), Outcome: h.outcome, Shard: m.study.shard, Doubt: h.Withheld(),
	}
	if !h.group.held {
		s.Guard = m.design.guard(h.group)
	}
	if m.design.Detector == nil {
		s.Alpha, s.LogThreshold = m.family.Level(member), m.family.LogThreshold(member)
	} else {
		s.Now, s.Live = h.now()
	}
	if h.Verdict() == decision.Reject {
		s.LogThreshold = -math.Log(h.outcome.Alpha)
	}
	if m.design.width > 1 {
		s.Split = Split{}
		counts := m.design.ratio.Counts(&h.group.split)
		for arm, label := range m.design.Config.Arms.Labels() {
			s.Split[label] = int64(counts[arm])
		}
	}
	return s
}
