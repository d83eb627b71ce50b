package engine

import (
	"fmt"
	"iter"
	"math"

	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/intake"
)

// These let a reader walk a metric's hypotheses. Like every method, they need the engine to themselves.

// Metric returns the metric that is known by a monitor's name, or catalog.ErrNotFound.
func (e *Engine) Metric(name string) (*Metric, error) {
	if s := e.byName[name]; s != nil {
		return s.metrics[0], nil
	}
	return nil, fmt.Errorf("%w: %q", catalog.ErrNotFound, name)
}

// Definition is the run that the metric belongs to.
func (m *Metric) Definition() catalog.Definition { return m.study.Definition }

// Shard says which share of the keys is kept here.
func (m *Metric) Shard() int { return m.study.shard }

// Keys is the number of keys, which At numbers in order of arrival.
func (m *Metric) Keys() int { return len(m.groups) }

// At returns the hypothesis of a key and a treatment.
func (m *Metric) At(key, treatment int) Hypothesis { return m.at(m.groups[key], treatment) }

// Around returns the range of keys that holds the hypothesis with an ID. It is empty if there is none.
func (m *Metric) Around(id uint64) (from, to int) {
	i, found := m.search(int(min(id/uint64(m.design.shards*m.design.width), math.MaxInt32<<16)))
	if found {
		return i, i + 1
	}
	return i, i
}

// Find is Around for a key as it is stored.
func (m *Metric) Find(key []byte) (from, to int) {
	if g := m.byKey.get(key); g != nil {
		return m.Around(m.at(g, 0).ID())
	}
	return 0, 0
}

// ID is unique among the shards of a monitor.
func (h Hypothesis) ID() uint64 {
	return uint64(h.member())*uint64(h.metric.design.shards) + uint64(h.metric.study.shard)
}

// N is the number of observations.
func (h Hypothesis) N() int64 { return h.n }

// LogE is the log e-value as it stands.
func (h Hypothesis) LogE() float64 { return h.metric.design.LogE(h.state) }

// Rank is LogE to a few digits, kept until the next observation.
func (h Hypothesis) Rank() float64 {
	if !h.ranked {
		h.rank, h.ranked = float32(min(max(h.LogE(), -math.MaxFloat32), math.MaxFloat32)), true
	}
	return float64(h.rank)
}

// ByValues yields the name and value of each `by` field.
func (h Hypothesis) ByValues() iter.Seq2[string, string] {
	return intake.KeyValues(h.metric.design.Config.By, h.group.key)
}

// KeyValues is ByValues, and then the treatment where there is a choice.
func (h Hypothesis) KeyValues() iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		for name, value := range h.ByValues() {
			if !yield(name, value) {
				return
			}
		}
		if d := h.metric.design; d.width > 1 {
			yield("arm", d.Config.Arms.Treatment[h.treatment])
		}
	}
}

// Census visits the metric's units, if it has records of them.
func (m *Metric) Census(visit func(intake.Participant)) bool { return m.study.intake.Census(visit) }
