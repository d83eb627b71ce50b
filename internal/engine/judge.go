package engine

import (
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/eprocess/detect"
)

// Outcome is the last verdict that a hypothesis reached. It is never modified.
type Outcome struct {
	ID        string           `json:"id"`
	Verdict   decision.Verdict `json:"verdict"`
	Direction eprocess.Side    `json:"direction,omitzero"`
	Reason    string           `json:"reason,omitzero"`
	N         int64            `json:"n"`
	Time      time.Time        `json:"time,omitzero"`
	// A rejection keeps its share of alpha and its process, from which the adjustment is made.
	Alpha  float64 `json:"alpha,omitzero"`
	Frozen []byte  `json:"frozen,omitzero"`
	// Ends is the id of the alarm that a resolution ends.
	Ends string `json:"ends,omitzero"`
}

func (h *hypothesis) verdict() decision.Verdict {
	if h.outcome == nil {
		return decision.Undecided
	}
	return h.outcome.Verdict
}

// verdictCounts is the number of hypotheses with each verdict.
type verdictCounts [decision.Resolved + 1]int64

func (c *verdictCounts) add(g *group, sign int64) {
	for i := range g.hypotheses {
		c[g.hypotheses[i].verdict()] += sign
	}
}

// count adds an outcome to the hypotheses of its arm, and tests them.
func (m *monitor) count(g *group, ev *event) {
	size := ev.size(m.design)
	settled := true
	if ratio := m.design.ratio; ratio != nil {
		if m.design.exposure {
			ratio.Add(&g.split, ev.arm, 1) // a unit with no exposure was randomised too
		} else if !m.design.live || ev.Entry {
			ratio.Add(&g.split, ev.arm, float64(size))
		}
		settled = g.split.Fired() || ratio.Settled(&g.split)
	}
	if ev.arm == 0 && len(g.hypotheses) > 1 {
		// Else a control's row could lift one treatment, and that one carry another whose e-value has yet to see the row.
		for i := range g.hypotheses {
			m.withdraw(g, i)
		}
	}
	for i := range g.hypotheses {
		h := &g.hypotheses[i]
		var change detect.Event
		if ev.observed() && (ev.arm == 0 || ev.arm == i+1) {
			ev.MidRound = m.design.ratio != nil && m.design.ratio.MidRound(&g.split, i+1)
			if h.detector != nil {
				change = h.detector.Observe(ev.Observation, ev.at)
			} else {
				h.process.Observe(ev.Observation)
			}
			h.n += size
			h.ranked = false
			m.remember(g, i)
		}
		switch {
		case h.detector != nil:
			m.judgeChange(g, i, change, ev.at)
		case h.outcome != nil:
		case settled:
			m.judge(g, i, m.design.guard(g), ev.at)
		default:
			m.withdraw(g, i)
		}
	}
	for _, f := range m.feeds {
		f.pass(m, g, ev, settled)
	}
}

// observed is false for a row with a count of zero, unless the model has a use for it.
func (ev *event) observed() bool { return !ev.empty || ev.Count == eprocess.EmptyCount }

// size is how many observations an event stands for.
func (ev *event) size(d *design) int64 {
	switch {
	case ev.empty, d.live && !ev.Entry:
		return 0
	case ev.Count == 0 || d.exposure:
		return 1
	}
	return int64(ev.Count)
}

// judge tests an undecided hypothesis. A guard that has fired comes first: the evidence rests on
// what it guards.
func (m *monitor) judge(g *group, treatment int, guard string, at time.Time) {
	h, rule := &g.hypotheses[treatment], m.design.rule
	if guard == "" {
		guard = h.process.Fault()
	}
	if guard != "" {
		m.settle(g, treatment, Outcome{Verdict: decision.Invalid, Reason: guard}, at)
		return
	}
	member := m.member(g, treatment)
	if rule.Crossed(h.process) {
		h.candidate = true
		for _, rejected := range m.family.Offer(member, m.design.evidence(h.process)) {
			m.reject(rejected, at)
		}
		if h.outcome != nil {
			return
		}
	} else if h.candidate {
		m.withdraw(g, treatment)
	}
	var threshold float64
	if m.design.Test.Margin > 0 {
		threshold = m.logThreshold(member)
	}
	n := h.n
	if horizon := m.design.Test.Horizon; horizon > 0 && n >= horizon {
		n -= stillAtRisk(h.process)
	}
	if verdict := rule.Otherwise(h.process, n, threshold); verdict != decision.Undecided {
		m.settle(g, treatment, Outcome{Verdict: verdict}, at)
	}
}

// stillAtRisk is how many of a live logrank test's participants have no outcome yet, and so don't count towards its horizon.
func stillAtRisk(p eprocess.Process) (n int64) {
	switch p := p.(type) {
	case eprocess.SurvivalProcess:
		return p.AtRisk(eprocess.Control) + p.AtRisk(eprocess.Treatment)
	case *combination:
		for _, part := range p.parts {
			n += stillAtRisk(part)
		}
	}
	return n
}

func (d *design) evidence(p eprocess.Process) float64 {
	return p.Evidence(d.Test.Null, d.Test.Alternative)
}

func (m *monitor) withdraw(g *group, treatment int) {
	if h := &g.hypotheses[treatment]; h.candidate {
		h.candidate = false
		m.family.Withdraw(m.member(g, treatment))
	}
}

func (m *monitor) reject(member int, at time.Time) {
	g, treatment := m.groupOf(member)
	p := g.hypotheses[treatment].process
	m.refreshDecisionPrior()
	m.settle(g, treatment, Outcome{
		Verdict: decision.Reject, Direction: m.design.rule.Direction(p),
		Alpha: m.family.Level(member), Frozen: mustAppend(nil, p),
	}, at)
}

func (m *monitor) judgeChange(g *group, treatment int, change detect.Event, at time.Time) {
	h := &g.hypotheses[treatment]
	switch firing := h.verdict() == decision.Alarm; {
	case h.verdict() == decision.Invalid:
	case change == detect.Resolved && firing:
		m.settle(g, treatment, Outcome{Verdict: decision.Resolved, Direction: h.outcome.Direction, Ends: h.outcome.ID}, at)
	case g.split.Fired() && !firing:
		m.settle(g, treatment, Outcome{Verdict: decision.Invalid, Reason: m.design.guard(g)}, at)
	case change == detect.Alarm:
		m.settle(g, treatment, Outcome{Verdict: decision.Alarm, Direction: h.detector.Status().Direction}, at)
	}
}

// settle records a verdict and queues its decision.
func (m *monitor) settle(g *group, treatment int, o Outcome, at time.Time) {
	m.withdraw(g, treatment)
	h := &g.hypotheses[treatment]
	o.N = h.n
	if m.design.timed {
		o.Time = at
	}
	snapshot := m.snapshot(g, treatment)
	o.ID = m.decisionID(&snapshot, o.Verdict)
	m.verdicts[h.verdict()]--
	m.verdicts[o.Verdict]++
	h.outcome, snapshot.Outcome = &o, &o
	m.markChanged(g)

	pending := Pending{Definition: m.Definition, Snapshot: snapshot}
	if o.Verdict == decision.Reject {
		pending.Prior = m.priors.decision
	}
	m.engine.output.Decisions = append(m.engine.output.Decisions, pending)
}

// decisionID depends only on the design and the data, so a replay finds the same one.
func (m *monitor) decisionID(s *Snapshot, verdict decision.Verdict) string {
	b := appendBytes(appendBytes(nil, m.Config.Name), m.design.fingerprint)
	b = appendInt(appendInt(appendInt(b, m.Run), int64(s.ID)), s.N)
	b = appendBytes(appendBytes(appendBytes(b, s.Key.String()), verdict.String()), s.State)
	sum := sha256.Sum256(b)
	return hex.EncodeToString(sum[:16])
}
