package eprocess

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/monitord/monitord/internal/base/numeric"
)

// An Outlook is a test's conditional power: its chance to reject at the horizon, given the data so far.
// docs/methods/planned.md has the formulas, under "Conditional power".
type Outlook struct {
	// Chance takes the effect to lie between the two below, and allows for not knowing it.
	Chance float64
	// AtDesign takes it to be the effect that the horizon has a power of 0.8 for, and AtTrend to be the estimate.
	AtDesign, AtTrend float64
}

// designWeight is how much the effect of the design counts in [Outlook.Chance], where all the data up to the horizon
// count 1. TestFutilitySampleSizes fixes it.
const designWeight = 1.0

// HasOutlook reports whether the model has an [Outlook]. That takes a numeric θ, and [Mixture] or [Planned].
func (m *Model) HasOutlook() bool {
	_, ok := m.NewProcess().(scored)
	return ok && m.ladder != nil
}

// Outlook is for a process of this model that is tested against its null at logThreshold. A planned collection goes by
// its own horizon. It returns false while the data say nothing, and from the horizon on.
func (m *Model) Outlook(p Process, horizon int64, logThreshold float64) (Outlook, bool) {
	w, ok := m.remaining(p, horizon, logThreshold)
	if !ok {
		return Outlook{}, false
	}
	design := usualDrift(w.finish)
	return Outlook{w.chance(), w.chanceAt(design, 0), w.chanceAt(w.sum/w.time, 0)}, true
}

// Hopeless reports whether [Outlook.Chance] is below a least one.
func (m *Model) Hopeless(p Process, horizon int64, logThreshold, least float64) bool {
	w, ok := m.remaining(p, horizon, logThreshold)
	return ok && w.chance() < least
}

// remainingWalk is a Brownian motion at sum, whose test rejects if it is above finish at the time 1.
type remainingWalk struct{ time, sum, finish float64 }

func (w remainingWalk) chance() float64 {
	weight := designWeight + w.time
	return w.chanceAt((designWeight*usualDrift(w.finish)+w.sum)/weight, 1/weight)
}

// chanceAt is for a drift with this mean and variance.
func (w remainingWalk) chanceAt(drift, variance float64) float64 {
	left := 1 - w.time
	return distuv.UnitNormal.CDF((w.sum + drift*left - w.finish) / math.Sqrt(left+variance*left*left))
}

// remaining follows the side that is tested, or of two sides the one that the data favour.
func (m *Model) remaining(p Process, horizon int64, logThreshold float64) (w remainingWalk, ok bool) {
	own, ok := p.(scored)
	if !ok || m.ladder == nil || m.plan == nil && horizon == 0 {
		return w, false
	}
	scoreAt, d := own.scoreAt, &m.design
	plan := plannedIn(p)
	if plan != nil {
		w.time, scoreAt = plan.time(plan.surge()), plan.plannedScore
	} else {
		w.time = float64(finishedSize(p)) / float64(horizon)
	}
	if !(w.time > 0 && w.time < 1) {
		return w, false
	}
	side := d.Alternative
	if side == Both {
		side = Above
	}
	s := scoreAt(d.Null, side)
	if d.Alternative == Both && s.sum < 0 {
		side = Below
		s = scoreAt(d.Null, side)
	}
	// A walk that is shorter than its jumps says too little to give up on.
	if !(s.variance > s.jump*s.jump) {
		return w, false
	}
	w.sum = float64(side) * s.sum * math.Sqrt(w.time/s.variance)
	if plan != nil {
		w.finish = m.plan.finish(d.Alternative, logThreshold)
	} else {
		w.finish = m.ladder.finish(s.variance/w.time, side, d.Alternative, logThreshold)
	}
	return w, true
}

// finishedSize is the number of observations whose outcome is known.
func finishedSize(p Process) int64 {
	n := p.Summary().N
	if live, ok := p.(SurvivalProcess); ok {
		n -= live.AtRisk(Control) + live.AtRisk(Treatment)
	}
	return n
}

// finish is the z at which a plan reaches a threshold at its horizon.
func (p *plan) finish(side Side, logThreshold float64) float64 {
	s := p.scheduleOf(side)
	if logThreshold <= p.logThreshold+roundingSlack {
		return s.finish
	}
	return s.boundary(1, s.logThreshold+logThreshold-p.logThreshold)
}

// finish is the z, towards a side, at which a Gaussian walk with this variance reaches a threshold.
func (l *ladder) finish(variance float64, towards, tested Side, logThreshold float64) float64 {
	const tolerance = 0.01
	surplus := func(square float64) float64 {
		return l.walk(float64(towards)*math.Sqrt(square*variance), variance, tested) - logThreshold
	}
	// The log e-value is nearly linear in z², and below z²/2.
	least, most := 2*logThreshold, float64(farthestZ*farthestZ)
	return math.Sqrt(numeric.RootFrom(surplus, least, surplus(least), most, surplus(most), tolerance))
}
