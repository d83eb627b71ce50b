package selection

import (
	"math"
	"sync"

	"github.com/monitord/monitord/eprocess"
)

// standardised is a rejection as one upwards. A θ of 1 in it stands for a drift of unit in the process's walk.
type standardised struct {
	Selected
	unit float64
}

// lookedAtOnce is for a test at a fixed sample size, which selects beyond the z at which its Gaussian twin rejects.
func (a *Adjuster) lookedAtOnce(w eprocess.Walk, alpha float64) standardised {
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
	return standardised{Beyond(threshold).Select(Estimate{z, 1}), math.Copysign(1/math.Sqrt(w.Time), w.Drift)}
}

// Boundaries are tabulated for the log thresholds ln 20 × 1.1^rung, from about 0.6 to 220.
const (
	rungRatio               = 1.1
	lowestRung, highestRung = -16, 45
)

// longestStep is in standard deviations.
const longestStep = 2

type table struct {
	eprocess.Boundary
	sign, logThreshold float64
}

func (t table) logE(time, mean float64) float64 { return t.LogE(time, t.sign*mean) }

func (a *Adjuster) crossed(p eprocess.Process, w eprocess.Walk, n, alpha float64) standardised {
	test, mean := a.design.Model.Design(), math.Abs(w.Drift)
	t := table{Boundary: w.Boundary, sign: math.Copysign(1, w.Drift)}
	step := w.Time * (1 - a.inherited(p)) / n
	between := step // the time from one look to the next, or 0 if rows of any size make that unknown
	if test.Layout().Counts {
		between = 0
	}
	horizon := 0.0
	if a.design.Horizon > 0 {
		horizon = w.Time + step*max(float64(a.design.Horizon)-n, 0) + between/2
	}

	// A real e-value differs from the Gaussian one, most of all in small samples and in a product, and a walk in steps
	// stops a little beyond its boundary. The threshold is moved by both, which puts the Gaussian boundary through the
	// real stop. What is left of the overshoot is more than one step explains.
	gaussian := t.logE(w.Time, mean)
	oneStep := gaussian - t.logE(w.Time, max(mean-longestStep*math.Sqrt(between)/w.Time, 0))
	overshoot := max(p.Evidence(test.Null, test.Alternative)+math.Log(alpha)-oneStep, 0)
	rung := math.Round(math.Log(max(gaussian-overshoot, 0)/math.Log(20)) / math.Log(rungRatio))
	if !(rung <= highestRung && mean > 0) {
		return standardised{Above(math.Inf(-1)).Select(Estimate{mean, 1 / math.Sqrt(w.Time)}), t.sign}
	}
	t.logThreshold = math.Log(20) * math.Pow(rungRatio, max(rung, lowestRung))
	build, _ := a.boundaries.LoadOrStore(t, sync.OnceValue(func() *Boundary { return NewBoundary(t.logE, t.logThreshold) }))

	// Stretch the walk, by a few per cent, so that it overshoots the tabulated boundary as it did its own.
	stretched := solve(func(mean float64) float64 { return t.logE(w.Time, mean) - overshoot - t.logThreshold }, mean/2, 2*mean)
	selected := build.(func() *Boundary)().stopped(w.Time-step*(n-1), w.Time, stretched, horizon)
	return standardised{selected, w.Drift / stretched}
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
