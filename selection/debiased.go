package selection

import (
	"math"

	"github.com/monitord/monitord/eprocess"
)

// The weights of the terms of stoppingBias, each of which is 1 to the first order. They were fitted to the scenarios
// of TestStoppedBiasAndCoverage, on other seeds, and that test fixes them.
const (
	// earlyWeight is above 1 because the same estimate must serve where only half of the runs stop in time.
	earlyWeight = 1.52
	// endlessWeight takes its place in a test with no horizon, where nothing else allows for the runs still going.
	endlessWeight = 1.6
	// The horizon's term counts lateWeight times for a stop at the horizon, and fades lateFading times as fast as
	// the first order has it. It also fades once the drift is more than about lateDrift, where the stop comes after
	// so few observations that its time says little.
	lateWeight, lateFading, lateDrift = 2.1, 2.2, 0.15
	// overshootFading is how fast the whole correction fades, for each standard error beyond the boundary.
	overshootFading = 0.5
	// largestCorrection is in standard errors.
	largestCorrection = 2.5
)

// bias is that of an estimate from a fixed time, were θ the estimate: its variance times the slope of ln φ.
func (s Selected) bias() float64 {
	step := 1e-3 * s.StdErr
	return s.StdErr * s.StdErr * (s.LogChance(s.Value+step) - s.LogChance(s.Value-step)) / (2 * step)
}

// stoppingBias estimates, in standard errors, by how much a walk that stopped at its boundary overstates its drift.
// It is equation (1) of docs/methods/selection.md. The horizon is in the walk's time, and may be infinite.
func (a *Adjuster) stoppingBias(p eprocess.Process, w eprocess.Walk, horizon, alpha float64) float64 {
	test, rootTime := a.design.Model.Design(), math.Sqrt(w.Time)
	sign, z := math.Copysign(1, w.Drift), math.Abs(w.Drift)*rootTime
	boundary := func(time float64) float64 {
		return solve(func(z float64) float64 {
			return w.Boundary.LogE(time, sign*z/math.Sqrt(time)) + math.Log(alpha)
		}, 0, furthestZ)
	}
	const logStep = 0.05
	here := boundary(w.Time)
	slope := (here - boundary(w.Time*math.Exp(-logStep))) / logStep
	// A small sample's real boundary lies further out than the Gaussian one, by this factor, and falls faster.
	lag := max(z/here, 1)
	// closing is how fast the walk's mean line gains on the boundary, in standard errors for each unit of log time.
	closing := max(z/2-lag*slope, earlyWeight/largestCorrection)
	// The overshoot is in standard errors, since the log e-value rises by about z for each.
	overshoot := max(p.Evidence(test.Null, test.Alternative)+math.Log(alpha), 0) / z

	bias := endlessWeight / closing
	if !math.IsInf(horizon, 1) {
		longer := horizon / w.Time
		lagThen := 1 / math.Sqrt(1-(1-1/(lag*lag))/longer)
		spare := z*math.Sqrt(longer) - lagThen*boundary(horizon) // by how much the mean line clears it at the horizon
		_, truncation, _ := upperTail(-lateFading * (max(spare, 0) + overshoot))
		bias = earlyWeight/closing + lateWeight*truncation/(1+w.Drift*w.Drift/(lateDrift*lateDrift))
	}
	bias *= math.Exp(-overshootFading*overshoot) / lag
	if a.design.Model.Scale().LearnsSpread {
		// The variance of a t-statistic is 1 + drift²/2. The rest of it is luck in the spread, and not in the mean.
		bias /= 1 + w.Drift*w.Drift/2
	}
	return min(bias, largestCorrection, z)
}
