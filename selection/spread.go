package selection

import (
	"math"

	"github.com/monitord/monitord/eprocess"
)

// allowingForSpread widens an interval where the standard error is itself an estimate. That is too small in just the
// runs that stop early: after a handful of values, before the large ones of a skewed outcome have come, or with few
// values beyond a quantile.
//
// The model's own evidence allows for all that. So an end that lies some share of the way from the plain estimate to
// the end of the Gaussian walk's anytime interval is moved out to the same share of the way to the model's. In large
// samples the two agree.
func (a *Adjuster) allowingForSpread(p eprocess.Process, w eprocess.Walk, ends Interval) Interval {
	test, scale := a.design.Model.Design(), a.design.Model.Scale()
	if !scale.LearnsSpread {
		return ends
	}
	alpha, sign, stdErr := 1-a.design.Level, math.Copysign(1, w.Drift), 1/math.Sqrt(w.Time)
	logThreshold := -math.Log(alpha)
	if test.Alternative != eprocess.Both {
		sign, logThreshold = float64(test.Alternative), logThreshold+math.Ln2
	}
	// reach is the half-width of the Gaussian walk's anytime interval.
	excess := func(z float64) float64 { return w.Boundary.LogE(w.Time, sign*z*stdErr) - logThreshold }
	reach := stdErr * solve(excess, 0, furthestZ)
	if scale.OfRange {
		// Its ladder is scaled to the range, so values that happen to lie close together would seem to need no allowance.
		const mixtureCost = 3 // what a ladder that suits the data takes from z²/2
		reach = min(reach, stdErr*math.Sqrt(2*(mixtureCost-math.Log(alpha))))
	}

	to, from := a.scale()
	centre := to(w.Theta(w.Drift))
	moved := func(end, gaussian, own float64) float64 {
		share := (to(end) - centre) / (to(gaussian) - centre)
		switch {
		case !(share > 0):
			return end
		case share >= 1:
			return own
		}
		return from(centre + share*(to(own)-centre))
	}
	lo, hi := eprocess.Interval(p, eprocess.Both, alpha)
	ends = Interval{
		min(ends.Lo, moved(ends.Lo, w.Theta(w.Drift-reach), lo)),
		max(ends.Hi, moved(ends.Hi, w.Theta(w.Drift+reach), hi)),
	}
	if scale.Ranked {
		// The walk runs on past the end of the data. Drop what they refute far more firmly than the null.
		const firmer, mostLogE = 1e4, 600 // the latter keeps alpha above 0
		lo, hi = eprocess.Interval(p, eprocess.Both, math.Exp(-min(max(p.LogE(test.Null), 0), mostLogE))/firmer)
		ends = Interval{max(ends.Lo, lo), min(ends.Hi, hi)}
	}
	return ends
}
