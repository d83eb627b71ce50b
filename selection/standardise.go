package selection

import (
	"math"

	"github.com/monitord/monitord/eprocess"
)

// standardised is a rejection as one upwards. A θ of 1 in it stands for a drift of unit in the process's walk.
type standardised struct {
	Selected
	unit float64
}

// threshold is the z beyond which a test at a fixed sample size selects: that at which its Gaussian twin rejects.
func (a *Adjuster) threshold(w eprocess.Walk, alpha float64) float64 {
	test, z := a.design.Model.Design(), math.Abs(w.Drift)*math.Sqrt(w.Time)
	threshold := z
	var once eprocess.CollectionSpec
	switch c := test.Collection.(type) {
	case eprocess.Kiefer:
		once = eprocess.Kiefer{N: 1, C: c.C}
	case eprocess.Vovk:
		once = eprocess.Vovk{N: 1, C: c.C}
	case eprocess.Starred:
		once = c.Of
		if of, ok := c.Of.(eprocess.TwoPoint); ok {
			once = eprocess.TwoPoint{N: 1, C: of.C}
		}
	}
	if twin, err := eprocess.New(eprocess.Design{
		Model: eprocess.Gaussian{SD: 1}, Alternative: test.Alternative, Collection: once,
	}); err == nil {
		threshold = solve(func(z float64) float64 {
			p := twin.NewProcess()
			p.Observe(eprocess.Observation{Value: math.Copysign(z, w.Drift)})
			if p.Reaches(0, test.Alternative, -math.Log(alpha)) {
				return 1 // only the sign will do: the evidence may rise in steps
			}
			return -1
		}, 0, z)
	}
	return threshold
}

// looks says, in a walk's time, when it is looked at.
type looks struct {
	first float64
	// between is the time from one look to the next. Rows of counts may be of any size, and have the least: 0.
	between float64
	// horizon is infinite for a test that has none.
	horizon float64
}

// looksOf takes a process that was stopped after n observations.
func (a *Adjuster) looksOf(p eprocess.Process, w eprocess.Walk, n float64) looks {
	step := w.Time * (1 - a.inherited(p)) / n
	l := looks{first: w.Time - step*(n-1), between: step, horizon: math.Inf(1)}
	if a.design.Model.Design().Layout().Counts {
		l.between = 0
	}
	if a.design.Horizon > 0 {
		l.horizon = w.Time + step*max(float64(a.design.Horizon)-n, 0) + l.between/2
	}
	if end := w.Boundary.Horizon(); end > 0 {
		l.horizon = max(end, w.Time)
	}
	return l
}

// A crossing is a real stop, as one of a Gaussian walk at a tabulated boundary.
type crossing struct {
	looks
	boundary *Boundary
	// stretch multiplies the real walk, by a few per cent, so that it meets that boundary as it did its own.
	stretch float64
}

// Boundaries are tabulated for the log thresholds ln 20 × 1.1^k, from about 0.6 to 220.
const (
	thresholdRatio                    = 1.1
	lowestThreshold, highestThreshold = -16, 45
)

// longestStep, in standard deviations, is the most that one observation is taken to move a walk.
const longestStep = 2

// crossing returns false for a stop so far out that it needs no correction.
func (a *Adjuster) crossing(p eprocess.Process, w eprocess.Walk, n, alpha float64) (crossing, bool) {
	test, mean := a.design.Model.Design(), math.Abs(w.Drift)
	c, t := crossing{looks: a.looksOf(p, w, n)}, table{Boundary: w.Boundary, sign: math.Copysign(1, w.Drift)}
	if !(mean > 0) {
		return c, false
	}
	if end := w.Boundary.Horizon(); end > 0 {
		// A planned e-value ends just at its threshold, which therefore can't be moved. A stop that falls short of
		// the Gaussian boundary is put on it, no later than this share of the horizon: the real last look stands for
		// all the moments before it. TestPlannedBiasAndCoverage fixes it.
		const lastLook = 0.99
		t.logThreshold = -math.Log(alpha)
		c.boundary = a.tables.get(t)
		time := min(w.Time, lastLook*end)
		c.stretch = max(c.boundary.zAt(math.Log(time))/math.Sqrt(time)/mean, 1)
		return c, !math.IsInf(c.stretch, 1)
	}

	// A real e-value differs from the Gaussian one, most of all in small samples and in a product, and a walk in steps
	// stops a little beyond its boundary. The threshold is moved by both, which puts the Gaussian boundary through the
	// real stop. What is left of the overshoot is more than one step explains.
	gaussian := t.logE(w.Time, mean)
	oneStep := gaussian - t.logE(w.Time, max(mean-longestStep*math.Sqrt(c.between)/w.Time, 0))
	overshoot := max(p.Evidence(test.Null, test.Alternative)+math.Log(alpha)-oneStep, 0)
	k := math.Round(math.Log(max(gaussian-overshoot, 0)/math.Log(20)) / math.Log(thresholdRatio))
	if !(k <= highestThreshold) {
		return c, false
	}
	t.logThreshold = math.Log(20) * math.Pow(thresholdRatio, max(k, lowestThreshold))
	c.boundary = a.tables.get(t)
	c.stretch = solve(func(by float64) float64 { return t.logE(w.Time, by*mean) - overshoot - t.logThreshold }, 0.5, 2)
	return c, true
}

// patience is the horizon of a test that has none, as a multiple of the time of its stop. Nobody waits for ever, and
// an interval that took every effect to be rejected in the end would miss in every chance rejection.
// TestCoverageWithNoHorizon fixes it.
const patience = 4

// crossed selects a process by its crossing.
func (a *Adjuster) crossed(p eprocess.Process, w eprocess.Walk, n, alpha float64) standardised {
	c, ok := a.crossing(p, w, n, alpha)
	if !ok {
		plain := Estimate{math.Abs(w.Drift), 1 / math.Sqrt(w.Time)}
		return standardised{Above(math.Inf(-1)).Select(plain), math.Copysign(1, w.Drift)}
	}
	if math.IsInf(c.horizon, 1) {
		c.horizon = patience * w.Time
	}
	mean := c.stretch * math.Abs(w.Drift)
	return standardised{c.boundary.stopped(c.first, w.Time, mean, c.horizon), w.Drift / mean}
}

// inherited is the share of a process's information that comes from earlier studies.
func (a *Adjuster) inherited(p eprocess.Process) float64 {
	model := a.design.Model
	if before := model.Information(a.design.Earlier); before > 0 {
		if now := model.Information(p.Summary()); now > 0 {
			return min(before/now, 1)
		}
	}
	return 0
}
