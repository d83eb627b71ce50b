package engine

import (
	"slices"

	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/intake"
)

// study is one run of a monitor, or of one metric of a study: this partition's share of it, which may be nothing.
type study struct {
	catalog.Definition
	engine  *Engine
	space   uint32
	shard   int  // which share of the keys is kept here
	local   bool // any is
	offered bool // in a cluster: its source has had a message
	metrics []*Metric

	// cohort has its units, of which it measures what intake reads. That is the metric in this slot.
	cohort *cohort
	slot   int
	intake *intake.Metric

	// What has changed since the last call of Changes.
	redefined, dirty bool
}

// cohort is a population, and the metrics of one study that share it.
type cohort struct {
	*intake.Population
	members []*study // by slot
}

// cohortKey tells the cohorts of an engine apart.
type cohortKey struct {
	space uint32
	shard int
}

func newStudy(e *Engine, d catalog.Definition, designs []*Design, space uint32, slot int) *study {
	s := &study{Definition: d, engine: e, space: space, slot: slot, dirty: true}
	s.shard, s.local = d.Shard(e.options.Partition, e.options.Partitions)
	m := newMetric(s, designs[0])
	s.metrics = []*Metric{m}
	key := cohortKey{space, s.shard}
	if s.cohort = e.cohorts[key]; s.cohort == nil {
		s.cohort = &cohort{Population: e.site.NewPopulation(space, intake.Share{Index: s.shard, Of: m.design.shards})}
		e.cohorts[key] = s.cohort
	}
	s.cohort.members, s.cohort.Changed = append(s.cohort.members, s), true
	slices.SortFunc(s.cohort.members, func(a, b *study) int { return a.slot - b.slot })
	s.intake = s.cohort.Metric(slot, sink{m})
	s.intake.Define(m.design.Config, m.design.Design)
	return s
}

// leave takes the study out of its cohort.
func (s *study) leave() {
	c := s.cohort
	c.Metric(s.slot, nil).Define(nil, nil)
	c.members, c.Changed = slices.DeleteFunc(c.members, func(other *study) bool { return other == s }), true
	if len(c.members) == 0 {
		delete(s.engine.cohorts, cohortKey{s.space, s.shard})
	}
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
	return s.intake.Counts.Accepted > 0
}
