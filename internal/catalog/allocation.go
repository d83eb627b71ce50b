package catalog

import (
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/canonical"
)

// AllPhases lists the changes of allocation in order of time: those in the config, and those declared since.
func (d *Definition) AllPhases() []config.Phase {
	if d.Config.Arms == nil {
		return nil
	}
	phases := slices.Concat(d.Config.Arms.Phases, d.Phases)
	slices.SortStableFunc(phases, func(a, b config.Phase) int { return time.Time(a.From).Compare(time.Time(b.From)) })
	return phases
}

// reallocatable reports whether the monitor can follow a change of allocation.
func reallocatable(c *config.Monitor) bool {
	return c.Arms != nil && c.Detect == nil && len(c.Combine) == 0 && c.Fields.Probability == "" &&
		c.Rows != config.Totals
}

// declare adds a change of allocation to the run.
func (s *Step) declare(c Change, phase config.Phase) error {
	if phase.From.IsZero() {
		phase.From = config.Instant(c.Time.UTC())
	}
	switch last := len(s.Phases) - 1; {
	case !reallocatable(s.Config) || !s.Active():
		return fmt.Errorf("%w: %q has no allocation that can change: that takes an active test with arms, "+
			"whose rows are not running totals and carry no probabilities", ErrConflict, s.Config.StudyName())
	case last+1 >= config.MaxPhases:
		return fmt.Errorf("%w: a run can have %d changes of allocation; for a bandit, set fields.probability",
			ErrConflict, config.MaxPhases)
	case last >= 0 && !time.Time(phase.From).After(time.Time(s.Phases[last].From)):
		return fmt.Errorf("%w: the last change of allocation holds from %s, and a new one must come after it",
			ErrConflict, time.Time(s.Phases[last].From).Format(time.RFC3339))
	}
	s.Phases = append(slices.Clone(s.Phases), phase)
	s.Effect, s.Note = "updated", "allocation "+string(canonical.JSON(phase))
	return s.Config.Arms.CheckPhase(phase)
}

func allocating(c Change, old *Run) ([]Step, error) {
	if c.Phase == nil {
		return nil, fmt.Errorf("%w: no allocation is given", ErrConflict)
	}
	s := Step{Definition: old.Definition}
	err := s.declare(c, *c.Phase)
	return []Step{s}, err
}

// withAllocation returns a copy of a design that starts from another allocation.
func withAllocation(c *config.Monitor, phase config.Phase) *config.Monitor {
	other := *c
	other.Arms = new(*c.Arms)
	other.Arms.Allocation, other.Arms.Shares = phase.Allocation, phase.Shares
	return &other
}

// asWritten is the design as its owner last gave it, which is what a new run begins with.
func (d *Definition) asWritten() *config.Monitor {
	if d.Written == nil {
		return d.Config
	}
	return withAllocation(d.Config, *d.Written)
}

// An edit is the allocation that a monitor's owner now writes.
type edit struct {
	monitor string
	to      config.Phase
}

// takeOutAllocations gives each design in the change the allocation that its run began with, if the run has data.
// An edit of the allocation then leaves the fingerprint alone, and is declared as a phase.
func (k Catalog) takeOutAllocations(c *Change, studies map[string][]*Run) (edits []edit) {
	c.Monitors = slices.Clone(c.Monitors)
	for i := range c.Monitors {
		wanted := &c.Monitors[i]
		peers := studies[wanted.StudyName()]
		if old := k.find(wanted.Name); wanted.Member == nil {
			if peers = nil; old != nil {
				peers = []*Run{old}
			}
		}
		begun := slices.ContainsFunc(peers, func(run *Run) bool { return run.HasData || run.Written != nil })
		if !begun || !reallocatable(wanted) || !reallocatable(peers[0].Config) ||
			c.Action == Put && c.Setting != nil && peers[0].listed() || // only the file may edit what it owns

			!slices.Equal(wanted.Arms.Labels(), peers[0].Config.Arms.Labels()) {
			continue
		}
		if to := wanted.Arms.Initial(); !reflect.DeepEqual(to, peers[0].asWritten().Arms.Initial()) {
			edits = append(edits, edit{wanted.Name, to})
		}
		*wanted = *withAllocation(wanted, peers[0].Config.Arms.Initial())
	}
	return edits
}

func (k Catalog) declareEdits(c Change, steps []Step, edits []edit, held map[string]*conflictError) ([]Step, error) {
	for _, e := range edits {
		i, old := slices.IndexFunc(steps, func(s Step) bool { return s.Config.Name == e.monitor }), k.find(e.monitor)
		if i < 0 {
			i, steps = len(steps), append(steps, Step{Definition: old.Definition})
		}
		// A monitor that is held keeps its allocation too, and a new metric gets that of its study.
		if s := &steps[i]; old != nil && held[e.monitor] == nil && s.Conflict == nil && s.Active() {
			if err := s.declare(c, e.to); err != nil {
				return nil, err
			}
			s.Written = &e.to
		}
	}
	return steps, nil
}
