package engine

import (
	"fmt"
	"slices"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/eprocess"
)

// combination is the product of a process for each combined monitor. They are its own copies, so
// restarting or archiving one of those monitors can't take unwelcome evidence out of the product.
type combination struct {
	eprocess.Process
	parts []eprocess.Process
}

func newCombination(designs []*design) *combination {
	c := &combination{}
	for _, d := range designs {
		c.parts = append(c.parts, d.NewProcess())
	}
	c.Process = eprocess.Product(c.parts...)
	return c
}

// feed leads from a monitor to its place in one that combines it.
type feed struct {
	into *monitor
	part int
}

func (e *Engine) wireCombination(m *monitor) {
	for i, name := range m.Config.Combine {
		if part := e.find(name); part != nil && m.local() {
			part.feeds = append(part.feeds, feed{m, i})
		}
	}
}

// groupFor returns nil for a key that the family has no room for, which is counted.
func (f feed) groupFor(key string) *group {
	m := f.into
	if g := m.byKey.get([]byte(key)); g != nil {
		return g
	}
	if m.roomForKey() != nil {
		m.countRefusal(ReasonLimit)
		return nil
	}
	return m.addGroup([]byte(key))
}

// pass repeats an outcome that the combined monitor has counted.
func (f feed) pass(part *monitor, from *group, ev *event, settled bool) {
	m, g := f.into, f.groupFor(from.key)
	if g == nil {
		return
	}
	h := &g.hypotheses[0]
	if ev.observed() {
		h.process.(*combination).parts[f.part].Observe(ev.Observation)
	}
	h.n += ev.size(part.design)
	h.ranked = false
	m.counts.Accepted++
	m.lastSeen = m.engine.clock.last
	m.touch(g)
	m.remember(g, 0)
	switch {
	case h.outcome != nil:
	case settled:
		m.judge(g, 0, part.design.guard(from), ev.at)
	default:
		m.withdraw(g, 0)
	}
}

// adoptParts starts a combination from the evidence that its monitors already hold.
func (m *monitor) adoptParts() {
	guards := map[*group]string{}
	for i, name := range m.Config.Combine {
		part := m.engine.find(name)
		for _, from := range part.groups {
			g := feed{m, i}.groupFor(from.key)
			if g == nil {
				continue
			}
			source, h := &from.hypotheses[0], &g.hypotheses[0]
			if err := h.process.(*combination).parts[i].UnmarshalBinary(mustAppend(nil, source.process)); err != nil {
				panic(err) // both come from one design
			}
			h.n += source.n
			m.counts.Accepted += source.n
			if source.verdict() == decision.Invalid {
				guards[g] = source.outcome.Reason
			}
		}
	}
	for _, g := range m.groups {
		if h := &g.hypotheses[0]; h.n > 0 && h.outcome == nil {
			m.judge(g, 0, guards[g], m.Started)
		}
	}
}

// planCombinations gives each new combination its parts, and checks that no other loses the design
// of one of its own.
func (e *Engine) planCombinations(steps []step) ([]step, error) {
	after := map[string]Definition{}
	for _, m := range e.monitors {
		after[m.Config.Name] = m.Definition
	}
	for _, s := range steps {
		after[s.Config.Name] = s.Definition
	}
	partsOf := func(c *config.Monitor) (parts []*config.Monitor, err error) {
		for _, name := range c.Combine {
			part, ok := after[name]
			if !ok {
				return nil, fmt.Errorf("monitor %q combines %q: %w", c.Name, name, ErrNotFound)
			}
			parts = append(parts, part.Config)
		}
		return parts, nil
	}

	for _, m := range e.monitors {
		d := after[m.Config.Name]
		if len(d.Parts) == 0 || d.ArchivedBy != "" {
			continue
		}
		parts, err := partsOf(d.Config)
		if err != nil {
			return nil, err
		}
		if slices.EqualFunc(parts, d.Parts, func(a, b *config.Monitor) bool { return a.Fingerprint() == b.Fingerprint() }) {
			continue
		}
		if m.hasData() {
			return nil, fmt.Errorf("%w: monitor %q combines a monitor whose design would change; archive it first", ErrConflict, m.Config.Name)
		}
		steps = slices.DeleteFunc(steps, func(s step) bool { return s.Config.Name == m.Config.Name })
		steps = append(steps, step{Definition: d, effect: "updated", fresh: true})
	}
	for i := range steps {
		if s := &steps[i]; s.fresh {
			var err error
			if s.Parts, err = partsOf(s.Config); err != nil {
				return nil, err
			}
		}
	}
	return steps, nil
}
