package decision

import (
	"math"

	"github.com/monitord/monitord/eprocess"
)

// Test says when to stop testing a design. Like the design, it is fixed before the data arrive.
type Test struct {
	Alpha   float64 // the chance of ever rejecting a true null
	Horizon int64   // the largest sample size, if there is one. The default is that of a planned collection
	// Passing, if set, is the side on which a rejection lets something through, as at a gate.
	Passing eprocess.Side
}

// Rule is a Test made ready to run after every observation. It holds no state,
// so any number of hypotheses and goroutines can share one.
type Rule struct {
	test         Test
	design       eprocess.Design
	logThreshold float64
	lo, hi       float64
	// endsWithPlan is set where the horizon is that of a planned collection alone.
	endsWithPlan bool
}

// Rule prepares the test of a design's null, on its side and with its margin.
func (t Test) Rule(d eprocess.Design) *Rule {
	lo, hi := d.Margins()
	plan, planned := d.Collection.(eprocess.Planned)
	endsWithPlan := planned && (t.Horizon == 0 || plan.Events > 0)
	return &Rule{test: t, design: d, logThreshold: -math.Log(t.Alpha), lo: lo, hi: hi, endsWithPlan: endsWithPlan}
}

// LogThreshold returns ln(1/alpha), the log e-value at which a lone hypothesis is rejected.
func (r *Rule) LogThreshold() float64 { return r.logThreshold }

// Crossed reports whether the e-value against the null has reached 1/alpha.
func (r *Rule) Crossed(p eprocess.Process) bool {
	return p.Reaches(r.design.Null, r.design.Alternative, r.logThreshold) && !r.rejectionWaits(p)
}

// Otherwise returns the verdict on a hypothesis that was not rejected after n observations:
// Equivalent, Futile, Inconclusive or Undecided. A margin counts as ruled out at logThreshold,
// which for a member of a family is higher than the rule's own.
func (r *Rule) Otherwise(p eprocess.Process, n int64, logThreshold float64) Verdict {
	if verdict := r.onMargins(p, logThreshold); verdict != Undecided && !r.marginsWait(p) {
		return verdict
	}
	if r.test.Horizon > 0 && n >= r.test.Horizon || r.endsWithPlan && eprocess.PlanEnded(p) {
		return Inconclusive
	}
	return Undecided
}

// onMargins is the verdict that the evidence against the margins supports.
func (r *Rule) onMargins(p eprocess.Process, logThreshold float64) Verdict {
	switch side := r.design.Alternative; {
	case r.design.Margin == 0:
	case side == eprocess.Above && p.Reaches(r.hi, eprocess.Below, logThreshold),
		side == eprocess.Below && p.Reaches(r.lo, eprocess.Above, logThreshold):
		return Futile
	case side == eprocess.Both && r.withinMargins(p, logThreshold):
		return Equivalent
	}
	return Undecided
}

// withinMargins makes two one-sided tests, which is all that validity needs, and then asks the
// two-sided collection too, so that the interval published with the verdict lies inside the margins.
func (r *Rule) withinMargins(p eprocess.Process, logThreshold float64) bool {
	return p.Reaches(r.hi, eprocess.Below, logThreshold) && p.Reaches(r.lo, eprocess.Above, logThreshold) &&
		p.Reaches(r.hi, eprocess.Both, logThreshold) && p.Reaches(r.lo, eprocess.Both, logThreshold)
}

// Judge returns the verdict on a lone hypothesis as the evidence stands. Call it after every
// observation; the first answer other than Undecided is final.
func (r *Rule) Judge(p eprocess.Process) Verdict {
	if p.Fault() != "" {
		return Invalid
	}
	if r.Crossed(p) {
		return Reject
	}
	var n int64
	if r.test.Horizon > 0 {
		n = p.Summary().N
	}
	return r.Otherwise(p, n, r.logThreshold)
}

// Direction returns the side of the null to which the evidence points.
func (r *Rule) Direction(p eprocess.Process) eprocess.Side {
	switch {
	case r.design.Alternative != eprocess.Both:
		return r.design.Alternative
	case p.Evidence(r.design.Null, eprocess.Above) >= p.Evidence(r.design.Null, eprocess.Below):
		return eprocess.Above
	default:
		return eprocess.Below
	}
}
