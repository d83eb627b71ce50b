package selection

import (
	"math"

	"github.com/monitord/monitord/eprocess"
)

// The constants of stoppingBias. The weights are 1 to the first order. All were fitted to the scenarios of
// TestStoppedBiasAndCoverage and TestSuddenStops, on other seeds, and those tests fix them.
const (
	// earlyWeight is above 1 because the same estimate must serve where only half of the runs stop in time.
	earlyWeight = 1.6
	// endlessWeight takes its place in a test with no horizon, where most runs are let go on until they stop.
	endlessWeight = 1.45
	// The horizon's term counts lateWeight times for a stop at the horizon, and fades lateFading times as fast as
	// the first order has it. It also fades once the drift is more than about lateDrift, where the stop comes after
	// so few observations that its time says little.
	lateWeight, lateFading, lateDrift = 1.9, 3.3, 0.18
	// From suddenDrift on, a stop with an estimated spread owes more to luck in the spread than in the mean. Only
	// suddenShare of the estimate is then taken off. A correction in standard errors would add to the error there.
	suddenDrift, suddenShare = 0.85, 0.045
	// rankedWeight is for a quantile, whose estimate does not move with all of the luck in its evidence.
	rankedWeight = 0.85
	// largestCorrection is in standard errors.
	largestCorrection = 2.5
)

// suddenness rises from 0 to 1 around suddenDrift.
func suddenness(w eprocess.Walk) float64 {
	const sharpness = 4
	return 1 - 1/(1+math.Pow(w.Drift/suddenDrift, sharpness))
}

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
	bias /= lag
	scale := a.design.Model.Scale()
	if scale.LearnsSpread {
		bias = max(bias*(1-suddenness(w)), suddenShare*z)
	}
	if scale.Ranked {
		bias *= rankedWeight
	}
	return min(bias*math.Exp(-overshoot), largestCorrection, z)
}
