package selection

import (
	"math"

	"github.com/monitord/monitord/eprocess"
)

// Later adjusts a rejected process that has gone on taking data. The first arguments are those of
// [Adjuster.Stopped], and now is the process as it stands.
//
// What has been selected is a rejection by now, or by the horizon if that has passed. The interval covers given that,
// whenever it is asked for. The correction fades as the data make a rejection certain, or outgrow the horizon.
func (a *Adjuster) Later(stopped eprocess.Process, n int64, alpha float64, now eprocess.Process) Adjusted {
	model := a.design.Model
	share := a.shareAtStop(stopped.Summary(), now.Summary())
	if !(share < 1) {
		return a.Stopped(stopped, n, alpha)
	}
	w, ok := model.Walk(now)
	if !ok {
		return a.unadjusted(now)
	}
	s := standardised{Above(math.Inf(-1)).Select(estimateOf(w)), 1}
	if then, ok := model.Walk(stopped); ok && share > 0 {
		s = a.grown(stopped, then, float64(max(n, 1)), alpha, share, w)
	}
	if a.design.Method == GivenPrior {
		return a.underPrior(now, w, s)
	}
	var estimate float64
	method := a.method()
	switch method {
	case Debiased:
		estimate = s.Value - laterWeight*s.bias()
	case Jeffreys:
		estimate = s.Jeffreys().Quantile(0.5)
	default:
		estimate = s.Matching()
	}
	return a.adjusted(method, now, w, s.unit, estimate, s.Interval(a.design.Level))
}

// laterWeight is the share of the estimated bias that is taken out of a later estimate. At a fixed time each step
// towards no bias adds variance, and more than this would add more error than it removes. TestLaterDataAreTakenIn
// fixes it.
const laterWeight = 0.5

// grown selects the walk w by a rejection like that of the walk then, which had this share of its information.
func (a *Adjuster) grown(
	stopped eprocess.Process, then eprocess.Walk, n, alpha, share float64, w eprocess.Walk,
) standardised {
	// The estimate is a z-value towards the side that was rejected.
	sign := math.Copysign(1, then.Drift)
	z, unit := Estimate{sign * w.Drift * math.Sqrt(w.Time), 1}, sign/math.Sqrt(w.Time)
	if a.design.Model.Design().FixedSize() {
		return standardised{Beyond(a.threshold(then, alpha)/math.Sqrt(share)).SelectEarly(z, share), unit}
	}
	c, ok := a.crossing(stopped, then, n, alpha)
	if !ok || math.Abs(z.Value) > plainZ {
		return standardised{Above(math.Inf(-1)).Select(z), unit}
	}
	now := then.Time / share
	end := math.Log(min(now, c.horizon))
	// Earlier crossings than this are too few to matter at any z up to plainZ.
	const logTimeKept = 10
	crossings := c.boundary.passages(end-logTimeKept, end)
	for i := range crossings {
		crossings[i].z /= c.stretch
		crossings[i].rootTime /= math.Sqrt(now)
	}
	if len(crossings) == 0 {
		return standardised{Above(math.Inf(-1)).Select(z), unit}
	}
	return standardised{Selected{z, crossedBefore{z.Value, crossings}}, unit}
}

// shareAtStop is the share of the information now that was in at the stop.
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

// crossedBefore is the event that a walk, which is seen at time 1, made one of these crossings or their mirror images.
type crossedBefore struct {
	seen      float64
	crossings passages
}

// each calls visit with the chance of each crossing, the walk's height there, and the time that was then left.
func (c crossedBefore) each(theta float64, visit func(chance, height, left float64)) {
	for _, p := range c.crossings {
		for _, z := range [2]float64{p.z, -p.z} {
			if x := z - theta*p.rootTime; math.Abs(x) < furthestZ {
				visit(p.weight*math.Exp(-x*x/2), z*p.rootTime, max(1-p.rootTime*p.rootTime, 0))
			}
		}
	}
}

// given uses that the information is the variance of the walk at time 1, given the event.
func (c crossedBefore) given(theta float64) (logChance, information float64) {
	var total, sum, squares float64
	c.each(theta, func(chance, height, left float64) {
		ahead := height + theta*left - theta
		total, sum, squares = total+chance, sum+chance*ahead, squares+chance*(ahead*ahead+left)
	})
	if total == 0 { // a drift so steep that it crosses before all of them
		return 0, 1
	}
	return math.Log(total), squares/total - sum*sum/(total*total)
}

// tail follows each crossing on to time 1, as a free walk.
func (c crossedBefore) tail(theta float64) float64 {
	var total, higher float64
	c.each(theta, func(chance, height, left float64) {
		total, higher = total+chance, higher+chance*normalCDF((height+theta*left-c.seen)/math.Sqrt(left))
	})
	if total == 0 {
		return normalCDF(theta - c.seen)
	}
	return higher / total
}

func (c crossedBefore) grid(e Estimate) []float64 {
	reach := gridReach * e.StdErr
	return sinhGrid(e.Value-reach, e.Value+reach, e.Value, reach, gridStep)
}
