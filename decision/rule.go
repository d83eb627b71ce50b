package decision

import (
	"math"

	"github.com/monitord/monitord/eprocess"
)

// Test is a sequential test, fixed before the data arrive.
type Test struct {
	Null        float64
	Alternative eprocess.Side
	Alpha       float64 // the chance of ever rejecting a true null
	Margin      float64 // effects nearer to the null than this don't matter; 0 for none
	Horizon     int64   // the largest sample size; 0 for none
	Ratio       bool    // θ is a ratio
}

// Margins returns the ends of the region of effects that don't matter: Null ± Margin, except that
// the lower end of a ratio mirrors the upper one, so that a margin of 0.25 means 0.8 to 1.25.
func (t Test) Margins() (lo, hi float64) {
	hi = t.Null + t.Margin
	if t.Ratio {
		return t.Null * t.Null / hi, hi
	}
	return t.Null - t.Margin, hi
}

// Rule is a Test made ready to run after every observation. It holds no state,
// so any number of hypotheses and goroutines can share one.
type Rule struct {
	test         Test
	logThreshold float64
	lo, hi       float64
}

// Rule prepares the test.
func (t Test) Rule() *Rule {
	lo, hi := t.Margins()
	return &Rule{test: t, logThreshold: -math.Log(t.Alpha), lo: lo, hi: hi}
}

// LogThreshold returns ln(1/alpha), the log e-value at which a lone hypothesis is rejected.
func (r *Rule) LogThreshold() float64 { return r.logThreshold }

// Crossed reports whether the e-value against the null has reached 1/alpha.
func (r *Rule) Crossed(p eprocess.Process) bool {
	return p.Reaches(r.test.Null, r.test.Alternative, r.logThreshold)
}

// Otherwise returns the verdict on a hypothesis that was not rejected after n observations:
// Equivalent, Futile, Inconclusive or Undecided. A margin counts as ruled out at logThreshold,
// which for a member of a family is higher than the rule's own.
func (r *Rule) Otherwise(p eprocess.Process, n int64, logThreshold float64) Verdict {
	if r.test.Margin > 0 {
		switch r.test.Alternative {
		case eprocess.Above:
			if p.Reaches(r.hi, eprocess.Below, logThreshold) {
				return Futile
			}
		case eprocess.Below:
			if p.Reaches(r.lo, eprocess.Above, logThreshold) {
				return Futile
			}
		default:
			if r.withinMargins(p, logThreshold) {
				return Equivalent
			}
		}
	}
	if r.test.Horizon > 0 && n >= r.test.Horizon {
		return Inconclusive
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
	case r.test.Alternative != eprocess.Both:
		return r.test.Alternative
	case p.Evidence(r.test.Null, eprocess.Above) >= p.Evidence(r.test.Null, eprocess.Below):
		return eprocess.Above
	default:
		return eprocess.Below
	}
}
