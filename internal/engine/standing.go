package engine

import (
	"math"
	"math/bits"
	"time"

	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/eprocess"
)

// Withdrawal is why a decision was taken back.
type Withdrawal string

// The reasons.
const (
	ByCorrections Withdrawal = "corrections" // corrected data no longer support it
	ByLaterData   Withdrawal = "later data"  // they exclude it
	ByDoubt       Withdrawal = "doubt"       // its sample has turned out to be biased
)

// Standing is how a verdict stands with the present evidence.
type Standing string

// The standings.
const (
	Holds        Standing = "holds"
	Weakened     Standing = "weakened"     // the present evidence would not decide
	Contradicted Standing = "contradicted" // it excludes the verdict
)

// evidenceFor is the log e-value on which a verdict rests.
func (d *Design) evidenceFor(p eprocess.Process, verdict decision.Verdict, direction eprocess.Side) float64 {
	switch {
	case verdict == decision.Reject && (d.Unordered || d.rule.Direction(p) == direction):
		return d.LogE(p)
	case verdict == decision.Reject:
		return min(p.Evidence(d.Test.Null, direction), 0)
	}
	return d.withinMargins(verdict, p.Evidence)
}

// withinMargins is the log e-value for equivalence or futility, from those against each margin.
func (d *Design) withinMargins(verdict decision.Verdict, against func(float64, eprocess.Side) float64) float64 {
	lo, hi := d.Test.Margins()
	switch {
	case verdict == decision.Equivalent:
		return min(against(hi, eprocess.Below), against(lo, eprocess.Above))
	case d.Test.Alternative == eprocess.Below:
		return against(lo, eprocess.Above)
	}
	return against(hi, eprocess.Below)
}

// excludes reports whether the evidence rules out every θ that a verdict allows.
func (d *Design) excludes(p eprocess.Process, o *Outcome, logThreshold float64) bool {
	if !d.Parameter {
		return false
	}
	lo, hi := d.Test.Margins()
	switch o.Verdict {
	case decision.Reject:
		return p.Reaches(d.Test.Null, -o.Direction, logThreshold)
	case decision.Equivalent, decision.Futile:
		return d.Test.Alternative != eprocess.Below && p.Reaches(hi, eprocess.Above, logThreshold) ||
			d.Test.Alternative != eprocess.Above && p.Reaches(lo, eprocess.Below, logThreshold)
	}
	return false
}

func (o *Outcome) claims() bool {
	return o != nil && (o.Verdict == decision.Reject || o.Verdict == decision.Equivalent || o.Verdict == decision.Futile)
}

// logThreshold is that at which the verdict was reached, for a hypothesis whose share of alpha is now this.
func (o *Outcome) logThreshold(alpha float64) float64 {
	if o.Verdict == decision.Reject {
		alpha = o.Alpha
	}
	return -math.Log(alpha)
}

// Standing is empty for a verdict that claims nothing.
func (d *Design) Standing(p eprocess.Process, o *Outcome, alpha float64) Standing {
	switch {
	case !o.claims():
		return ""
	case d.excludes(p, o, o.logThreshold(alpha)):
		return Contradicted
	case d.evidenceFor(p, o.Verdict, o.Direction) >= o.logThreshold(alpha)-rounding:
		return Holds
	}
	return Weakened
}

// rounding keeps a verdict that was reached exactly from seeming weakened.
const rounding = 1e-9

// support is by how much the present evidence exceeds what the verdict needs.
func (h Hypothesis) support() float64 { return h.supportFor(h.outcome) }

func (h Hypothesis) supportFor(o *Outcome) float64 {
	const most = 1e6 // an infinite e-value leaves nothing to subtract from
	m := h.metric
	threshold := o.logThreshold(m.family.Level(h.member()))
	switch {
	case o.claims():
		return min(max(m.design.evidenceFor(h.process(), o.Verdict, o.Direction)-threshold, -most), most)
	case o.Verdict == decision.Inconclusive:
		return min(max(threshold-h.LogE(), -most), most)
	}
	return 0
}

// charge adds to a verdict's slack what a correction has done to its support.
func (h Hypothesis) charge(change float64) {
	amended := *h.outcome
	amended.Slack += change
	h.outcome = &amended
}

// reconsider follows a recount. It takes back a verdict that the data of its day, corrected, would not have given,
// unless today's do.
func (h Hypothesis) reconsider(at time.Time) {
	switch o := h.outcome; {
	case o == nil || h.metric.design.Detector != nil:
	case o.Verdict == decision.Invalid && len(h.metric.study.Parts) == 0 && !h.group.split.Fired() && h.process().Fault() == "",
		o.Slack < -rounding && h.support() < 0:
		h.withdraw(ByCorrections, at)
	}
}

// dueForReview is true of about 64 sizes in each doubling.
func dueForReview(n, added int64) bool {
	shift := max(0, bits.Len64(uint64(n))-7)
	return n>>shift != (n-added)>>shift
}

// review takes back a verdict that later data contradict, or that a biased sample may have made.
func (h Hypothesis) review(at time.Time) {
	o, m := h.outcome, h.metric
	if !o.claims() || o.Contradicted || h.group.held {
		return
	}
	threshold := o.logThreshold(m.family.Level(h.member()))
	if d := h.suspicion(); d != nil && d.outlivesVerdict() && !d.bears(h.support()+threshold, threshold) &&
		h.withheldBy(d, o.Verdict) {
		h.withdraw(ByDoubt, at)
	} else if m.design.excludes(h.process(), o, threshold) {
		h.withdraw(ByLaterData, at)
	}
}

// withdraw publishes a decision that takes back the last. After a contradiction the state keeps its verdict, with that
// standing, since its alpha is spent. Otherwise it is undecided again.
func (h Hypothesis) withdraw(why Withdrawal, at time.Time) {
	m, last := h.metric, *h.outcome
	if !last.Contradicted {
		h.publish(&Outcome{Verdict: decision.Withdrawn, Ends: last.ID, Why: why}, at)
	}
	m.notesOf(h.group).withdrawals++
	m.revised()
	if why == ByLaterData {
		last.Contradicted, h.outcome = true, &last
		return
	}
	if last.Verdict == decision.Reject {
		m.family.Restore(m.family.Rejected() - 1)
	}
	m.verdicts[last.Verdict]--
	m.verdicts[decision.Undecided]++
	h.outcome = nil
}
