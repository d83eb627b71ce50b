package engine

import (
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/intake"
)

// study is one run of a population and its metrics: this partition's share of it, which may be nothing.
// It is the population's intake.Sink.
type study struct {
	catalog.Definition
	engine     *Engine
	space      uint32
	shard      int  // which share of the keys is kept here
	local      bool // any is
	population *intake.Population
	metrics    []*Metric
	offered    bool   // in a cluster: its source has had a message
	selected   []byte // the key that the population is speaking of

	// What has changed since the last AppendChanges.
	redefined, dirty bool
}

func newStudy(e *Engine, d catalog.Definition, designs []*Design, space uint32) *study {
	s := &study{Definition: d, engine: e, space: space, dirty: true}
	s.shard, s.local = d.Shard(e.options.Partition, e.options.Partitions)
	s.population = e.site.NewPopulation(space, intake.Share{Index: s.shard, Of: designs[0].shards}, s)
	for _, design := range designs {
		s.metrics = append(s.metrics, newMetric(s, design))
	}
	return s
}

// redefine takes what may change while a run goes on.
func (s *study) redefine(d catalog.Definition, designs []*Design) {
	s.Definition, s.redefined = d, true
	for i, m := range s.metrics {
		m.design = designs[i]
	}
}

// begin gives a new run the hypotheses that it has before any data.
func (s *study) begin() {
	for _, m := range s.metrics {
		switch {
		case !s.local:
		case len(s.Parts) > 0:
			m.adoptParts()
		case len(s.Config.By) == 0:
			m.addGroup(nil)
		}
	}
}

// reads reports whether rows reach the study in this partition.
func (s *study) reads() bool { return s.Active() && s.local && len(s.Parts) == 0 }

// hasData must give the same answer in every partition, and only the owner knows what was accepted.
func (s *study) hasData() bool {
	if s.engine.options.Partitions > 1 {
		return s.offered || len(s.Parts) > 0
	}
	return s.population.Counts.Accepted > 0
}

func (s *study) Select(key []byte) *intake.Fault {
	s.selected = key
	for _, m := range s.metrics {
		if m.selected = m.byKey.get(key); m.selected == nil {
			if f := m.roomForKey(); f != nil {
				return f
			}
		}
	}
	return nil
}

// group returns a metric's group for the selected key, which is made only once there is something to put in it.
func (s *study) group(m *Metric) *group {
	if m.selected == nil {
		m.selected = m.addGroup(s.selected)
	}
	m.touch(m.selected)
	return m.selected
}

func (s *study) Expect(units int) {
	for _, m := range s.metrics {
		s.group(m).open += int32(units)
	}
}

func (s *study) Append(o *intake.Outcome) {
	m := s.metrics[0]
	m.count(s.group(m), o)
}
