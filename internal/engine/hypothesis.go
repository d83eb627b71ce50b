package engine

import (
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/codec"
)

type hypothesis struct {
	state   State
	outcome *Outcome
	n       int64
	// rank caches the log e-value for sorting, when ranked is set.
	rank      float32
	points    uint16 // history slots passed
	ranked    bool
	candidate bool // the family holds its e-value
}

// Hypothesis is one treatment of one key of a metric, in its place.
type Hypothesis struct {
	*hypothesis
	metric    *Metric
	group     *group
	treatment int
}

func (m *Metric) at(g *group, treatment int) Hypothesis {
	return Hypothesis{&g.hypotheses[treatment], m, g, treatment}
}

// member numbers the hypothesis in its family.
func (h Hypothesis) member() int { return h.group.ordinal*h.metric.design.width + h.treatment }

// ofMember is the inverse of member, for a key that has not expired.
func (m *Metric) ofMember(member int) Hypothesis {
	i, _ := m.search(member / m.design.width)
	return m.at(m.groups[i], member%m.design.width)
}

// retract takes the hypothesis's e-value back from its family.
func (h Hypothesis) retract() {
	if h.candidate {
		h.candidate = false
		h.metric.family.Withdraw(h.member())
	}
}

// Outcome is the last verdict that a hypothesis reached. It is never modified.
type Outcome struct {
	ID        string           `json:"id"`
	Verdict   decision.Verdict `json:"verdict"`
	Direction eprocess.Side    `json:"direction,omitzero"`
	Reason    string           `json:"reason,omitzero"`
	N         int64            `json:"n"`
	Time      time.Time        `json:"time,omitzero"`
	// A rejection keeps its share of alpha and its process, from which the adjustment is made.
	// An inconclusive test keeps its process too, since later data are no part of it.
	Alpha  float64 `json:"alpha,omitzero"`
	Frozen []byte  `json:"frozen,omitzero"`
	// Ends is the id of the alarm that a resolution or a worse alarm ends, or of the decision that is withdrawn, and Why.
	Ends string     `json:"ends,omitzero"`
	Why  Withdrawal `json:"why,omitzero"`
	// Slack is by how much the evidence exceeded its threshold, less what corrections have taken since.
	Slack float64 `json:"slack,omitzero"`
	// Contradicted says that it has been withdrawn because of later data.
	Contradicted bool `json:"contradicted,omitzero"`
	// Escalation counts the alarms that came before this one with no resolution between.
	Escalation int `json:"escalation,omitzero"`
}

// Verdict is the last that was reached.
func (h *hypothesis) Verdict() decision.Verdict {
	if h.outcome == nil {
		return decision.Undecided
	}
	return h.outcome.Verdict
}

// verdictCounts is the number of hypotheses with each verdict.
type verdictCounts [decision.Resolved + 1]int64

func (c *verdictCounts) add(g *group, sign int64) {
	for i := range g.hypotheses {
		c[g.hypotheses[i].Verdict()] += sign
	}
}

// settle records a verdict and queues its decision.
func (h Hypothesis) settle(o Outcome, at time.Time) {
	h.retract()
	m := h.metric
	if m.design.Detector == nil {
		o.Slack = max(h.supportFor(&o), 0)
	}
	if o.Verdict == decision.Inconclusive {
		o.Frozen = codec.MustAppend(nil, h.state)
	}
	m.verdicts[h.Verdict()]--
	m.verdicts[o.Verdict]++
	h.publish(&o, at)
	h.outcome = &o
}

// publish completes a decision and queues it.
func (h Hypothesis) publish(o *Outcome, at time.Time) {
	m := h.metric
	o.N = h.n
	if m.design.Timed {
		o.Time = at.UTC()
	}
	snapshot := h.Snapshot()
	snapshot.Now, snapshot.Live = time.Time{}, false // a decision reads the same whenever it is rendered
	if snapshot.Outcome = o; o.Why == ByDoubt {
		snapshot.Doubt = h.suspicion()
	} else if m.design.Detector == nil {
		snapshot.Doubt = nil
	}
	o.ID = m.decisionID(&snapshot, o.Verdict, h.group.notes)
	m.markChanged(h.group)
	m.stir()

	pending := Pending{Definition: m.Definition(), Snapshot: snapshot}
	if o.Verdict == decision.Reject {
		pending.Prior = m.priors.decision
	}
	out := &m.study.engine.output
	out.Decisions = append(out.Decisions, pending)
}

// decisionID depends only on the design and the data, so a replay finds the same one.
func (m *Metric) decisionID(s *Snapshot, verdict decision.Verdict, n *notes) string {
	b := codec.AppendBytes(codec.AppendBytes(nil, m.design.Config.Name), m.design.fingerprint)
	b = codec.AppendInt(codec.AppendInt(codec.AppendInt(b, m.study.Run), int64(s.ID)), s.N)
	b = codec.AppendBytes(codec.AppendBytes(codec.AppendBytes(b, s.Key.String()), verdict.String()), s.State)
	if n != nil && n.withdrawals > 0 {
		b = codec.AppendInt(b, n.withdrawals) // a correction that is undone leads to the same data again
	}
	sum := sha256.Sum256(b)
	return hex.EncodeToString(sum[:16])
}
