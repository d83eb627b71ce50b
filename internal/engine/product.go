package engine

import (
	"time"

	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/codec"
	"github.com/monitord/monitord/internal/intake"
)

// product is the Evaluator of a monitor that combines others. Their feeds bring it its outcomes.
type product struct {
	*sequentialTest
	parts []*Design
}

// NewState pools a process for each combined monitor. They are the combination's own copies, so restarting or
// archiving one of those monitors can't take unwelcome evidence out of it.
func (p product) NewState() State {
	parts := make([]eprocess.Process, len(p.parts))
	for i, d := range p.parts {
		parts[i] = d.NewProcess()
	}
	return eprocess.NewPool(parts...)
}

// feed leads from a metric to its place in one that combines it.
type feed struct {
	into *Metric
	part int
}

func (e *Engine) wireCombination(s *study) {
	for i, name := range s.Config.Combine {
		if part := e.byName[name]; part != nil && s.local {
			part.metrics[0].feeds = append(part.metrics[0].feeds, feed{s.metrics[0], i})
		}
	}
}

// hypothesis is not ok for a key that the family has no room for, which is counted.
func (f feed) hypothesis(key string) (h Hypothesis, ok bool) {
	m := f.into
	g := m.byKey.get([]byte(key))
	if g == nil && m.roomForKey() != nil {
		m.study.intake.Counts.Refused[intake.ReasonLimit]++
		m.study.dirty = true
		return h, false
	} else if g == nil {
		g = m.addGroup([]byte(key))
	}
	return m.at(g, 0), true
}

func (h Hypothesis) pool() *eprocess.Pool { return h.state.(*eprocess.Pool) }

// adopt replaces the combination's copy of its part's process.
func (f feed) adopt(h Hypothesis, source *hypothesis) {
	if err := h.pool().Restore(f.part, codec.MustAppend(nil, source.state)); err != nil {
		panic(err) // both come from one design
	}
}

// pass repeats an outcome that the combined metric has counted.
func (f feed) pass(part *Metric, from *group, o *intake.Outcome, level bool) {
	h, ok := f.hypothesis(from.key)
	if !ok {
		return
	}
	if part.design.observed(o) {
		h.pool().ObserveIn(f.part, o.Observation)
	}
	h.n += o.Size
	h.ranked = false
	f.into.design.Evaluator.(product).closeAtHorizon(h, o)
	s := f.into.study
	s.intake.Counts.Accepted++
	s.intake.LastSeen = part.study.cohort.Now()
	f.into.markChanged(h.group)
	h.remember(o.At)
	if h.outcome == nil && level {
		f.into.design.Evaluator.(product).test(h, part.design.guard(from), o.At)
	} else {
		h.retract()
	}
}

// replace follows a look at a key whose evidence was held or counted again.
func (f feed) replace(part *Metric, from *group, at time.Time) {
	h, ok := f.hypothesis(from.key)
	if !ok {
		return
	}
	m, guard := f.into, part.design.guard(from)
	if part.study.Started.After(m.study.Started) {
		// The copy has an earlier run's evidence too, which must not be lost and can't be told apart.
		guard = part.design.Config.Name + " was restarted and has changed its data since; restart the combination with it"
	} else {
		var before float64
		if h.outcome != nil {
			before = h.support()
		}
		own := h.pool().Parts()[f.part]
		known := own.Summary().N
		source := &from.hypotheses[0]
		if from.rewound || from.corrected || part.design.totals || source.process().Summary().N != known {
			f.adopt(h, source)
		} else {
			h.pool().FlushIn(f.part) // the copy has the same rows, and has weighed them with the other parts' help
		}
		added := own.Summary().N - known
		h.n, h.ranked = h.n+added, false
		if m.study.intake.Counts.Accepted += max(added, 0); h.outcome != nil && from.corrected {
			h.charge(h.support() - before)
			h.reconsider(at)
		}
	}
	m.markChanged(h.group)
	if h.remember(at); h.outcome == nil {
		m.design.Evaluator.(product).test(h, guard, at)
	}
}

// adoptParts starts a combination from the evidence that its monitors already hold.
func (m *Metric) adoptParts() {
	guards := map[*group]string{}
	for i, name := range m.design.Config.Combine {
		f := feed{m, i}
		for _, from := range m.study.engine.byName[name].metrics[0].groups {
			h, ok := f.hypothesis(from.key)
			if !ok {
				continue
			}
			source := &from.hypotheses[0]
			f.adopt(h, source)
			h.n += source.n
			m.study.intake.Counts.Accepted += source.n
			if source.Verdict() == decision.Invalid {
				guards[h.group] = source.outcome.Reason
			}
		}
	}
	for _, g := range m.groups {
		if h := m.at(g, 0); h.n > 0 && h.outcome == nil {
			m.design.Evaluator.(product).test(h, guards[g], m.study.Started)
		}
	}
}
