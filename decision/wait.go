package decision

import "github.com/monitord/monitord/eprocess"

// No test of an unbounded mean can rule out a tail that it has not seen. So a verdict that says "no harm"
// waits until rare values would have shown: see [eprocess.Summary.Hides].

// Waiting reports whether the evidence supports a verdict that is only waiting for rare values to show.
func (r *Rule) Waiting(p eprocess.Process) bool {
	return p.Reaches(r.design.Null, r.design.Alternative, r.logThreshold) && r.rejectionWaits(p) ||
		r.onMargins(p, r.logThreshold) != Undecided && r.marginsWait(p)
}

// rejectionWaits holds for a rejection that passes a gate, or that shows non-inferiority: one that points from the
// null towards no effect.
func (r *Rule) rejectionWaits(p eprocess.Process) bool {
	layout, noEffect := r.design.Layout(), 0.0
	if layout.Ratio {
		noEffect = 1
	}
	if !layout.TwoArms || r.test.Passing == eprocess.Both && r.design.Null == noEffect {
		return false
	}
	side := r.Direction(p)
	clears := side == r.test.Passing || (noEffect-r.design.Null)*float64(side) > 0
	return clears && p.Summary().Hides(r.design.Null, r.test.Alpha)
}

func (r *Rule) marginsWait(p eprocess.Process) bool {
	s, side := p.Summary(), r.design.Alternative
	return side != eprocess.Below && s.Hides(r.hi, r.test.Alpha) || side != eprocess.Above && s.Hides(r.lo, r.test.Alpha)
}
