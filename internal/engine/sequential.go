package engine

import (
	"math"
	"time"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/codec"
	"github.com/monitord/monitord/internal/intake"
)

// sequentialTest is the Evaluator of a monitor with a test.
type sequentialTest struct {
	design *config.Design
	rule   *decision.Rule
}

func (h *hypothesis) process() eprocess.Process { return h.state.(eprocess.Process) }

func (t *sequentialTest) NewState() State { return t.design.NewProcess() }

func (t *sequentialTest) LogE(s State) float64 {
	return s.(eprocess.Process).Evidence(t.design.Test.Null, t.design.Test.Alternative)
}

func (t *sequentialTest) observe(h Hypothesis, o *intake.Outcome) {
	h.process().Observe(o.Observation)
	t.closeAtHorizon(h, o)
}

// closeAtHorizon lets the evidence take in every observation, if the one just counted has reached the horizon.
// A row of counts waits for the rest of its period, which closes the block anyway.
func (t *sequentialTest) closeAtHorizon(h Hypothesis, o *intake.Outcome) {
	horizon := t.design.Test.Horizon
	if horizon == 0 || h.n < horizon || o.MidRound || o.Entry {
		return
	}
	if ended := h.n - StillAtRisk(h.process()); ended >= horizon && ended-max(o.Size, 1) < horizon {
		eprocess.Flush(h.process())
	}
}

func (t *sequentialTest) judge(h Hypothesis, level bool, at time.Time) {
	h.noticeLook()
	switch {
	case h.outcome != nil:
		if level && h.overrulesGuard() && !h.withholds(decision.Reject) {
			t.reject(h, at)
			h.metric.family.Restore(h.metric.family.Rejected() + 1)
		}
	case level:
		t.test(h, h.metric.design.guard(h.group), at)
	default:
		h.retract()
	}
}

// unfinished: silence is not the end of a participant's follow-up.
func (t *sequentialTest) unfinished(h Hypothesis) bool { return StillAtRisk(h.process()) > 0 }

// test judges an undecided hypothesis. A guard that has fired comes first: the evidence rests on what it guards.
func (t *sequentialTest) test(h Hypothesis, guard string, at time.Time) {
	m, p := h.metric, h.process()
	if guard == "" || h.overwhelmed() {
		guard = p.Fault()
	}
	if guard != "" {
		if h.retract(); !h.withholds(decision.Invalid) {
			h.settle(Outcome{Verdict: decision.Invalid, Reason: guard}, at)
		}
		return
	}
	if t.rule.Crossed(p) && h.hasAlpha() {
		if h.withholds(decision.Reject) {
			h.retract()
			return
		}
		h.candidate = true
		for _, member := range m.family.Offer(h.member(), t.LogE(p)) {
			t.reject(m.ofMember(member), at)
		}
		if h.outcome != nil {
			return
		}
	} else {
		h.retract()
	}
	var threshold float64
	if t.design.Test.Margin > 0 {
		threshold = -math.Log(m.family.Level(h.member()))
	}
	n := h.n
	if horizon := t.design.Test.Horizon; horizon > 0 {
		if n = m.study.intake.TowardsHorizon(n); n >= horizon {
			n -= StillAtRisk(p)
		}
	}
	if verdict := t.rule.Otherwise(p, n, threshold); verdict != decision.Undecided && !h.withholds(verdict) {
		h.settle(Outcome{Verdict: verdict}, at)
	} else if h.hopeless() && h.suspicion() == nil {
		h.settle(Outcome{Verdict: decision.Inconclusive}, at)
	}
}

func (t *sequentialTest) reject(h Hypothesis, at time.Time) {
	h.metric.refreshDecisionPrior()
	h.settle(Outcome{
		Verdict: decision.Reject, Direction: t.rule.Direction(h.process()),
		Alpha: h.metric.family.Level(h.member()), Frozen: codec.MustAppend(nil, h.state),
	}, at)
}

// StillAtRisk is how many of a live survival test's participants have no outcome yet, and so don't count towards its horizon.
func StillAtRisk(p eprocess.Process) (n int64) {
	switch p := p.(type) {
	case eprocess.SurvivalProcess:
		return p.AtRisk(eprocess.Control) + p.AtRisk(eprocess.Treatment)
	case *eprocess.Pool:
		for _, part := range p.Parts() {
			n += StillAtRisk(part)
		}
	}
	return n
}
