// Package engine is monitord's state machine: observations, changes and ticks go in; decisions,
// refusals and audit entries come out. It has no I/O, clock or goroutine, so equal input gives equal
// state in the daemon, in replay and in simulations. An Engine is not safe for concurrent use.
package engine

import (
	"slices"
	"time"

	"github.com/monitord/monitord/eprocess/detect"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/intake"
)

// Options are fixed for the life of an engine's state, but for a change that adds partitions.
type Options struct {
	// Partition is this engine's number among Partitions; the zero values mean the only one.
	// Every partition sees every input, and keeps only the studies and keys placed on it.
	Partition, Partitions int
	// Ledger defaults to one in memory.
	Ledger intake.Ledger
	// History keeps a bounded trail of each hypothesis, for plots.
	History bool
	// OnValue, unless nil, is shown each value that a detector takes.
	OnValue func(Hypothesis, detect.Point)
}

// Output is what the inputs since the last Drain gave rise to, each list in order.
type Output struct {
	Decisions []Pending
	Refusals  []intake.Refusal
	Audit     []catalog.AuditEntry
}

// Engine holds the studies of one partition. A monitor is a study with one metric.
type Engine struct {
	options  Options
	site     intake.Site
	studies  []*study // every partition's, in order of creation
	byName   map[string]*study
	cohorts  map[cohortKey]*cohort
	reading  []*cohort // those that rows reach in this partition
	routed   []*source
	sources  map[string]*source
	spaces   uint32 // ledger spaces handed out
	advisers advisers
	budget   budget
	now      int64 // the time of the last input, in Unix nanoseconds
	output   Output
	scratch  scratch

	backfilling  bool         // the message being read is history
	format1Clock intake.Clock // only while loading
}

// scratch holds buffers that the hot path reuses.
type scratch struct {
	key, value []byte
	warmth     uint64 // see warm
}

// New returns an engine with no studies.
func New(options Options) *Engine {
	options.Partitions = max(options.Partitions, 1)
	if options.Ledger == nil {
		options.Ledger = intake.MemoryLedger{}
	}
	return &Engine{options: options, site: intake.Site{Ledger: options.Ledger}, byName: map[string]*study{}, cohorts: map[cohortKey]*cohort{}}
}

// NeedsTicks reports whether any study, in any partition, has units, keys that expire or a deadline to come.
func (e *Engine) NeedsTicks() bool {
	return e.advisers.deadline != 0 ||
		slices.ContainsFunc(e.studies, func(s *study) bool { return s.Active() && intake.Ages(s.Config) })
}

func (e *Engine) advance(to time.Time) {
	if !to.IsZero() {
		e.now = to.UnixNano()
	}
	e.keepDeadlines()
}

// Tick lets time pass without observations: windows close and idle keys expire. Send one at least every few seconds.
// Time has stood still since the last one for the sources that it names as down.
func (e *Engine) Tick(now time.Time, down ...string) {
	e.advance(now)
	defer e.advise()
	for _, c := range e.reading {
		c.Tick(now, len(down) > 0 && slices.ContainsFunc(c.Sources(), func(s string) bool { return slices.Contains(down, s) }))
		for _, s := range c.members {
			if s.reads() {
				s.metrics[0].watchSilence()
				s.metrics[0].expireKeys()
			}
		}
	}
}

// CloseWindows counts every open window as it stands, for data that are known to be complete.
func (e *Engine) CloseWindows() {
	defer e.adviseAll()
	for _, c := range e.reading {
		c.Complete()
	}
}

// HasDecisions reports whether Drain would return any decision.
func (e *Engine) HasDecisions() bool { return len(e.output.Decisions) > 0 }

// Backlog is the number of entries that Drain would return.
func (e *Engine) Backlog() int {
	return len(e.output.Decisions) + len(e.output.Refusals) + len(e.output.Audit)
}

// Drain hands over the output so far.
func (e *Engine) Drain() Output {
	out := e.output
	e.output = Output{}
	return out
}
