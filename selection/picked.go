package selection

import (
	"math"

	"github.com/monitord/monitord/eprocess"
)

// pickReach bounds, in standard errors, how far below its estimate a picked arm's effect is sought. Without a bound,
// a narrow win is taken for a fluke of an arbitrarily low effect. TestPickedAmongEqualArms fixes it.
const pickReach = 3.5

// Picked adjusts the arm that was adopted for having been picked among several. The adjustment alone is that of its
// process now, from [Adjuster.Stopped] or [Adjuster.Later]. The rivals are the other arms that could have been adopted,
// each against the same control. They and adopted are as they stood at the adoption.
//
// Given what does not depend on the adopted arm's estimate, it wins exactly when that estimate is above an edge. So
// the pick is a selection by a threshold, whose correction is added to that for stopping. It fades as the lead over
// the nearest rival grows. See "The adopted arm" in docs/methods/selection.md.
func (a *Adjuster) Picked(alone Adjusted, now, adopted eprocess.Process, rivals []eprocess.Process) Adjusted {
	w, ok := a.design.Model.Walk(adopted)
	if !ok {
		return alone
	}
	sign, stdErr := math.Copysign(1, w.Drift), 1/math.Sqrt(w.Time)
	z := math.Abs(w.Drift) / stdErr
	lead := math.Inf(1) // over the edge, in standard errors
	for _, rival := range rivals {
		if r, ok := a.design.Model.Walk(rival); ok {
			// As the adopted arm's z falls by 1, a rival's falls by their correlation.
			gap := math.Abs(z - sign*r.Drift*math.Sqrt(r.Time))
			lead = min(lead, gap/(1-sharedControl(adopted.Summary(), rival.Summary())))
		}
	}
	if math.IsInf(lead, 1) {
		return alone
	}
	correction := min(Above(-lead).Select(Estimate{0, 1}).JeffreysWithin(pickReach).Mean(), 0) * stdErr

	to, from := a.scale()
	shift := to(w.Theta(w.Drift+sign*correction)) - to(w.Theta(w.Drift))
	if share := a.shareAtStop(adopted.Summary(), now.Summary()); share < 1 {
		shift *= share // the data since had no part in the pick
	}
	lowest, highest := a.design.Model.Range()
	moved := func(theta float64) float64 { return min(max(from(to(theta)+shift), lowest), highest) }
	picked := alone
	picked.Estimate = moved(alone.Estimate)
	// A pick tells against the arm's lead over its rivals, and is no evidence that the arm does harm.
	if null := w.Theta(0); sign*(picked.Estimate-null) < 0 {
		picked.Estimate = sign * min(sign*alone.Estimate, sign*null)
	}
	picked.Lo, picked.Hi = min(alone.Lo, moved(alone.Lo)), max(alone.Hi, moved(alone.Hi))
	return picked
}

// sharedControl is the correlation of two arms' estimates that comes from their common control.
func sharedControl(a, b eprocess.Summary) float64 {
	// controlShare is the control's part in the variance of a comparison.
	controlShare := func(s eprocess.Summary) float64 {
		control, treatment := float64(s.Arms[eprocess.Control].N), float64(s.Arms[eprocess.Treatment].N)
		return treatment / max(control+treatment, 1)
	}
	// An arm that joined late shares only the later part of the control.
	controls := [2]float64{float64(a.Arms[eprocess.Control].N), float64(b.Arms[eprocess.Control].N)}
	overlap := min(controls[0], controls[1]) / max(controls[0], controls[1], 1)
	return math.Sqrt(controlShare(a) * controlShare(b) * overlap)
}
