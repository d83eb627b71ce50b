package engine

import (
	"maps"
	"slices"

	"github.com/monitord/monitord/internal/catalog"
)

// These let a daemon carry a study from one partition's engine to another's, and give input to some studies alone.
// Both rest on a study's state depending on nothing but its definition, its sources' messages and the ticks.

// Partitions is the number that the cluster has.
func (e *Engine) Partitions() int { return e.options.Partitions }

// Steps returns what Apply would do.
func (e *Engine) Steps(c catalog.Change) ([]catalog.Step, error) {
	steps, _, err := e.plan(c)
	return steps, err
}

// Definitions lists every study, in order of creation.
func (e *Engine) Definitions() []catalog.Definition {
	list := make([]catalog.Definition, len(e.studies))
	for i, s := range e.studies {
		list[i] = s.Definition
	}
	return list
}

// Space is where the ledger has all the entries of a study.
func (e *Engine) Space(name string) uint32 { return e.byName[name].space }

// Export returns the state of the studies that move together, as chunks for Import.
// The engine's next commit must be a Snapshot.
func (e *Engine) Export(names []string) [][]byte {
	studies, advising := e.named(names), e.advisers.all
	defer func() { e.advisers.all = advising }()
	e.advisers.all = slices.DeleteFunc(slices.Clone(advising), func(a *adviser) bool {
		return !slices.Contains(studies, a.metrics[0].study)
	})
	return e.snapshotOf(nil, studies...)
}

// named keeps the order of creation, in which the members of a cohort are stored.
func (e *Engine) named(names []string) []*study {
	names = slices.Sorted(slices.Values(names))
	return slices.DeleteFunc(slices.Clone(e.studies), func(s *study) bool {
		_, found := slices.BinarySearch(names, s.Config.Name)
		return !found
	})
}

// Import fills the studies that a change has just moved here. The engine's next commit must be a Snapshot.
func (e *Engine) Import(names []string, read func(load func(chunk []byte) error) error) error {
	studies := e.named(names)
	moved := make([]catalog.Definition, len(studies))
	for i, s := range studies {
		moved[i] = s.Definition
	}
	if err := read(e.load); err != nil {
		return err
	}
	for i, s := range studies {
		if e.byName[s.Config.Name] != s {
			return ErrDamaged
		}
		s.Definition = moved[i] // the chunks have its old place
		if err := s.resume(); err != nil {
			return err
		}
	}
	e.wire()
	return nil
}

// Record adds an entry that another partition has made to the output.
func (e *Engine) Record(entry catalog.AuditEntry) { e.output.Audit = append(e.output.Audit, entry) }

// keepCohortsWhole denies a study the rows that it has missed, if another has counted them in the units that both share.
func (e *Engine) keepCohortsWhole(c catalog.Change, steps []catalog.Step) {
	from := map[*study]uint64{}
	for _, step := range steps {
		if !step.Fresh && step.ReadFrom != 0 {
			from[e.byName[step.Config.Name]] = step.ReadFrom
		}
	}
	for i := range steps {
		s := e.byName[steps[i].Config.Name]
		if from[s] != 0 && slices.ContainsFunc(s.cohort.members, func(other *study) bool {
			return other.Active() || other.ArchivedAt.Seq > s.ArchivedAt.Seq || from[other] != 0 && from[other] != from[s]
		}) {
			steps[i].Miss(c)
		}
	}
}

// Seed returns the first state of a partition that is about to be added: every study, and none of its data.
func (e *Engine) Seed(partition int) [][]byte {
	seed := New(Options{Partition: partition, Partitions: e.options.Partitions})
	seed.spaces = e.spaces
	for _, s := range e.studies {
		seed.install(s.Definition, s.designs(), s.space, s.slot)
	}
	return seed.Snapshot()
}

func (s *study) designs() (designs []*Design) {
	for _, m := range s.metrics {
		designs = append(designs, m.design)
	}
	return designs
}

// vacate empties a study whose share has gone to another partition, or is to come from one.
func (e *Engine) vacate(step catalog.Step, designs []*Design) *study {
	s := e.byName[step.Config.Name]
	if shard, _ := step.Shard(e.options.Partition, e.options.Partitions); shard == s.shard {
		return s
	}
	e.options.Ledger.Drop(s.space)
	delete(e.advisers.byName, s.Config.StudyName())
	return e.install(step.Definition, designs, s.space, s.slot)
}

// Sources lists those that an active study reads, in any partition.
func (e *Engine) Sources() []string { return slices.Sorted(maps.Keys(e.sources)) }

// ReadsHere reports whether the messages of a source reach a study of this partition.
func (e *Engine) ReadsHere(source string) bool {
	from := e.sources[source]
	return from != nil && len(from.local) > 0
}

// Readers lists the studies that rows and ticks reach in this partition.
func (e *Engine) Readers() (names []string) {
	for _, s := range e.studies {
		if s.reads() {
			names = append(names, s.Config.Name)
		}
	}
	return names
}

// Mute keeps all input from these studies, until unmute is called or they are installed again. It is not stored.
func (e *Engine) Mute(names []string) (unmute func()) {
	var muted []*study
	for _, name := range names {
		if s := e.byName[name]; s != nil && s.local {
			muted, s.local = append(muted, s), false
		}
	}
	e.wire()
	return func() {
		for _, s := range muted {
			s.local = true
		}
		e.wire()
		e.adviseAll() // a metric that has caught up may settle its study
	}
}

// LimitRefusals drops those past the most that one message may give rise to. They stay counted.
func (e *Engine) LimitRefusals() {
	e.output.Refusals = e.output.Refusals[:min(len(e.output.Refusals), maxRefusalsPerMessage)]
}
