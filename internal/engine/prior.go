package engine

import (
	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/selection"
)

// priorSample is the most members from which a family's prior is fitted.
const priorSample = 4096

// priors are a family's empirical priors, each with the count of accepted rows at its fit. A prior is
// never modified, and nil while there are too few members.
type priors struct {
	decision   *selection.Prior // stored: decisions must come out the same after a restart
	decisionAt int64
	changed    bool

	current   *selection.Prior // only a cache, for states
	currentAt int64
}

// refreshDecisionPrior refits once the data have grown by a quarter, so that a burst of decisions
// shares one fit.
func (m *monitor) refreshDecisionPrior() {
	if p, now := &m.priors, m.counts.Accepted; p.decisionAt == 0 || now > p.decisionAt+p.decisionAt/4 {
		p.decision, p.decisionAt, p.changed = m.fitPrior(), now, true
	}
}

func (m *monitor) currentPrior() *selection.Prior {
	if p := &m.priors; p.currentAt != m.counts.Accepted {
		p.current, p.currentAt = m.fitPrior(), m.counts.Accepted
	}
	return m.priors.current
}

// fitPrior takes members evenly by order of arrival, rejected or not. It leaves out only those that
// a guard has shown to be broken.
func (m *monitor) fitPrior() *selection.Prior {
	if m.design.Adjuster == nil {
		return nil
	}
	total := len(m.groups) * m.design.width
	size := min(total, priorSample)
	members := make([]selection.Estimate, 0, size)
	for i := range size {
		index := int(int64(i) * int64(total) / int64(size))
		h := &m.groups[index/m.design.width].hypotheses[index%m.design.width]
		if estimate, ok := m.design.Adjuster.Member(h.process); ok && h.verdict() != decision.Invalid {
			members = append(members, estimate)
		}
	}
	if prior, ok := m.design.Adjuster.FitPrior(members); ok {
		return &prior
	}
	return nil
}
