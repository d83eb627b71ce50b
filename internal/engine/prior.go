package engine

import (
	"math/rand/v2"

	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/selection"
)

// priorSample is the most members of each kind from which a family's prior is fitted.
const priorSample = 2048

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
func (m *Metric) refreshDecisionPrior() {
	if p, now := &m.priors, m.study.intake.Counts.Accepted; p.decisionAt == 0 || now > p.decisionAt+p.decisionAt/4 {
		p.decision, p.decisionAt, p.changed = m.fitPrior(), now, true
	}
}

// Prior is the family's empirical prior as the data stand, or nil.
func (m *Metric) Prior() *selection.Prior {
	// A large family is slow to fit, and changes little with a hundredth more data.
	if p, now := &m.priors, m.study.intake.Counts.Accepted; p.currentAt != now && (!m.large() || now > p.currentAt+p.currentAt/100) {
		p.current, p.currentAt = m.fitPrior(), m.study.intake.Counts.Accepted
	}
	return m.priors.current
}

// fitPrior leaves out only the members that a guard has shown to be broken. In a large family it samples the
// rejected and the candidates apart from the rest: they may be too rare for one sample to hold any, and the prior
// matters most where they lie.
func (m *Metric) fitPrior() *selection.Prior {
	adjuster := m.design.Adjuster
	if adjuster == nil || !adjuster.FitsPrior() {
		return nil
	}
	var rejected, candidates, rest []eprocess.Process
	for _, g := range m.groups {
		for i := range g.hypotheses {
			switch h := &g.hypotheses[i]; {
			case h.Verdict() == decision.Reject:
				rejected = append(rejected, h.process())
			case h.candidate:
				candidates = append(candidates, h.process())
			case h.Verdict() != decision.Invalid:
				rest = append(rest, h.process())
			}
		}
	}
	var members []selection.Estimate
	var standsFor []float64
	random := rand.New(rand.NewPCG(1, 1)) // a fixed stride could fall in step with the arms or the keys
	for _, processes := range [][]eprocess.Process{rejected, candidates, rest} {
		size := min(len(processes), priorSample)
		for i := range size {
			from, to := int64(i)*int64(len(processes))/int64(size), int64(i+1)*int64(len(processes))/int64(size)
			if estimate, ok := adjuster.Member(processes[from+random.Int64N(to-from)]); ok {
				members, standsFor = append(members, estimate), append(standsFor, float64(to-from))
			}
		}
	}
	if prior, ok := adjuster.FitPrior(members, standsFor); ok {
		return &prior
	}
	return nil
}
