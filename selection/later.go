package selection

import (
	"math"

	"github.com/monitord/monitord/eprocess"
)

// Later brings the adjustment of a stopped process up to date with the data that have come since. Those were not
// selected, so the correction counts only by the share of the information that was in at the stop, and each end of the
// interval adds the two parts' errors as independent ones.
func (a *Adjuster) Later(atStop Adjusted, stopped, now eprocess.Process) Adjusted {
	model := a.design.Model
	share := a.shareAtStop(stopped.Summary(), now.Summary())
	if !(share < 1) {
		return atStop
	}
	then, adjustedThen := model.Walk(stopped)
	w, ok := model.Walk(now)
	if !ok || !adjustedThen {
		return a.unadjusted(now)
	}
	to, from := a.scale()
	plain := a.adjusted(atStop.Method, now, w, 1, w.Drift, Credible(Normal{w.Drift, 1 / math.Sqrt(w.Time)}, a.design.Level))
	centre := to(plain.Estimate) + share*(to(atStop.Estimate)-to(then.Theta(then.Drift)))
	lowest, highest := model.Range()
	inRange := func(x float64) float64 { return min(max(from(x), lowest), highest) }
	end := func(side, stoppedEnd, plainEnd, anytimeEnd float64) float64 {
		reach := math.Hypot(share*(to(stoppedEnd)-to(atStop.Estimate)), math.Sqrt(1-share)*(to(plainEnd)-to(plain.Estimate)))
		if math.IsInf(reach, 0) { // an end that was unbounded at the stop need not stay so
			return anytimeEnd
		}
		return inRange(centre + side*reach)
	}
	lo, hi := eprocess.Interval(now, eprocess.Both, 1-a.design.Level)
	lo, hi = end(-1, atStop.Lo, plain.Lo, lo), end(1, atStop.Hi, plain.Hi, hi)
	estimate := inRange(centre)
	return Adjusted{atStop.Method, estimate, min(lo, estimate), max(hi, estimate), a.design.Level}
}

func (a *Adjuster) shareAtStop(stopped, now eprocess.Summary) float64 {
	model := a.design.Model
	events := func(s eprocess.Summary) float64 {
		control, treatment := s.Arms[eprocess.Control], s.Arms[eprocess.Treatment]
		return math.Round(float64(control.N)*control.Mean + float64(treatment.N)*treatment.Mean)
	}
	switch {
	case a.design.Earlier.StdErr > 0 && stopped.N < now.N: // a reported study need not say its size
		return model.Information(stopped) / model.Information(now)
	case model.Scale().ByEvents:
		return events(stopped) / events(now)
	}
	return float64(stopped.N) / float64(now.N)
}

// scale is the one on which errors add: the logarithm of a ratio, and else θ itself.
func (a *Adjuster) scale() (to, from func(float64) float64) {
	if a.design.Model.Scale().Log {
		return math.Log, math.Exp
	}
	same := func(theta float64) float64 { return theta }
	return same, same
}
