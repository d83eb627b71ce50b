package engine

import (
	"slices"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/intake"
)

// Check reports whether Apply would alter anything, or why it would refuse.
func (e *Engine) Check(c catalog.Change) (alters bool, err error) {
	steps, _, err := e.plan(c)
	return len(steps) > 0, err
}

// plan returns the steps of a change, and the designs of each one's metrics.
func (e *Engine) plan(c catalog.Change) ([]catalog.Step, [][]*Design, error) {
	runs := make([]*catalog.Run, len(e.studies))
	for i, s := range e.studies {
		runs[i] = &catalog.Run{Definition: s.Definition, HasData: s.hasData()}
	}
	steps, err := catalog.New(runs, e.options.Partitions).Plan(c)
	e.keepCohortsWhole(c, steps)
	designs := make([][]*Design, len(steps))
	for i, step := range steps {
		if designs[i], err = compileAll(step.Definition, e.options.Partitions); err != nil {
			return nil, nil, err
		}
	}
	return steps, designs, err
}

// Apply makes the change, and logs it or its refusal. Every partition gives the same answer.
func (e *Engine) Apply(c catalog.Change) error {
	_, err := e.Enact(c)
	return err
}

// Enact is Apply, and returns the steps taken. The caller brings a study the state or the earlier rows that
// its step asks for.
func (e *Engine) Enact(c catalog.Change) ([]catalog.Step, error) {
	// A study that moves was exported before the change and is imported after it, so nothing may happen to it here.
	moves := c.Action == catalog.Move || c.Action == catalog.Grow
	if !moves {
		e.advance(c.Time)
	}
	e.settleFiltered()
	steps, designs, err := e.plan(c)
	if e.options.Partition == 0 {
		e.output.Audit = append(e.output.Audit, c.Audit(steps, err)...)
	}
	if c.Action == catalog.Grow && err == nil {
		e.options.Partitions = c.Partitions
	}
	if len(steps) == 0 {
		return nil, err
	}
	var started []*study
	shared := map[string]*study{}
	for i, step := range steps {
		s := e.byName[step.Config.Name]
		if step.Fresh {
			if s != nil && len(s.cohort.members) == 1 {
				e.options.Ledger.Drop(s.space)
			}
			space, slot := e.cohortFor(step.Config, shared)
			s = e.install(step.Definition, designs[i], space, slot)
			shared[cohortName(step.Config)] = s
			started = append(started, s)
		} else if step.From != nil {
			s = e.vacate(step, designs[i])
		}
		s.redefine(step.Definition, designs[i])
	}
	e.wire()
	// A combination begins from the hypotheses of its parts.
	slices.SortStableFunc(started, func(a, b *study) int { return len(a.Parts) - len(b.Parts) })
	for _, s := range started {
		s.begin()
	}
	if !moves {
		e.adviseAll()
	}
	return steps, nil
}

// cohortName is equal for the metrics of a study that have the same units, and empty for a monitor that shares none.
func cohortName(c *config.Monitor) string {
	if signature := intake.Signature(c); c.Member != nil && signature != "" {
		return c.Member.Study + signature
	}
	return ""
}

// cohortFor places a new run beside one that the same change has started with the same units, or else apart.
func (e *Engine) cohortFor(c *config.Monitor, started map[string]*study) (space uint32, slot int) {
	if name := cohortName(c); name != "" && started[name] != nil && started[name].slot+1 < intake.MaxSlots {
		return started[name].space, started[name].slot + 1
	}
	e.spaces++
	return e.spaces, 0
}

// install puts an empty run in the place of any study of its name.
func (e *Engine) install(d catalog.Definition, designs []*Design, space uint32, slot int) *study {
	old := e.byName[d.Config.Name]
	if old != nil {
		old.leave()
	}
	s := newStudy(e, d, designs, space, slot)
	if old != nil {
		e.studies[slices.Index(e.studies, old)] = s
	} else {
		e.studies = append(e.studies, s)
	}
	e.byName[d.Config.Name] = s
	return s
}
