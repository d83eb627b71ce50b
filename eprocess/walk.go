package eprocess

import (
	"math"

	"github.com/monitord/monitord/internal/base/numeric"
)

// Scale says how a model's estimate errs, for those who adjust it.
type Scale struct {
	// Log says that errors add on the logarithm of θ.
	Log bool
	// ByEvents says that precision grows with the number of events, and not with that of the rows.
	ByEvents bool
	// LearnsSpread says that the standard error is estimated apart from θ.
	LearnsSpread bool
	// OfRange says that the ladder is scaled to the range of the values, whatever their spread.
	OfRange bool
	// Ranked says that the estimate is one of the values, so that the data say nothing of a θ beyond them.
	Ranked bool
	// Fewest is the sample size from which the estimate's error is near enough to normal.
	Fewest float64
}

// handful is the sample size below which an estimate has far heavier tails than a normal, unless its model knows better.
const handful = 15

// Scale returns how the model's estimate errs.
func (m *Model) Scale() Scale { return m.scale }

// Walk shows a process as a Gaussian walk with unit variance, whose drift is 0 at the null. That is exact
// for gaussian, and the large-sample limit of every other model.
type Walk struct {
	// Time is how long the walk has run, in proportion to Summary.N, and Drift is its mean step.
	Time, Drift float64
	// Theta turns a drift into a value of θ. It rises, and takes Drift to the estimate.
	Theta func(drift float64) float64
	// Boundary is the test that watches the walk.
	Boundary Boundary
}

// Boundary is the evidence against the null as a function of a [Walk]. It is comparable, and the
// processes of one model have few distinct ones, so it can be the key of a cache.
type Boundary struct {
	model *Model
	// unit is one standard deviation of the walk's step on the model's ladder.
	unit float64
	// horizon is the time at which a planned collection ends.
	horizon float64
}

// Horizon is the walk's time at which a planned collection ends, or 0 for any other collection.
func (b Boundary) Horizon() float64 { return b.horizon }

// LogE is the log e-value against the null, for the design's Alternative, of a walk with this time and drift.
// A planned one is as at its horizon from then on.
func (b Boundary) LogE(time, drift float64) float64 {
	plan := b.model.plan
	if plan == nil {
		return b.unplanned(time, drift)
	}
	time = min(time, b.horizon)
	z := func(side Side) float64 { return float64(side) * drift * math.Sqrt(time) }
	return plan.logE(time/b.horizon, b.model.design.Alternative, z, b.unplanned(time, drift))
}

func (b Boundary) unplanned(time, drift float64) float64 {
	m, d := b.model, &b.model.design
	switch {
	// An exponential's own evidence grows so fast with the drift that a Gaussian walk would cross it at once.
	case m.family == nil, m.family.steep && m.ladder != nil:
		return m.ladder.walk(time*drift*b.unit, time*b.unit*b.unit, d.Alternative)
	case m.family.scale.to == nil:
		return m.evidence(time*b.unit*b.unit, time*drift*b.unit*m.sd, d.Null, d.Alternative)
	}
	// A Gaussian walk knows no end to θ's range, so from near one its evidence grows as the likelihood ratio does.
	scale := m.family.scale
	null := scale.to(d.Null)
	const nearEnd = 0.8 // of the way there
	inside := min(max(drift, nearEnd*(scale.to(m.lo)-null)), nearEnd*(scale.to(m.hi)-null))
	return m.evidence(time, time*(scale.shift(d.Null, inside)-d.Null), d.Null, d.Alternative) + time*(drift*drift-inside*inside)/2
}

// A scale is one on which an estimate's standard error hardly depends on θ.
type scale struct{ to, from func(float64) float64 }

var logScale = scale{math.Log, math.Exp}

func (s scale) shift(theta, by float64) float64 { return s.from(s.to(theta) + by) }

// stabilised reports whether the walk is on the scale of the model's family.
func (m *Model) stabilised() bool { return m.family != nil && m.family.scale.to != nil }

// clocked is a process that can tell the variance of the walk that its ladder watches at the null.
type clocked interface{ clock() float64 }

// Walk shows a process of this model, or a product of such, as a walk. It returns false while there is no
// estimate with a standard error.
func (m *Model) Walk(p Process) (Walk, bool) {
	if m.plan == nil {
		return m.walk(p)
	}
	n := float64(p.Summary().N)
	done := n / m.plan.size
	if own := plannedIn(p); own != nil {
		if p = own.own; own.atHorizon == nil {
			done = own.time(own.surge())
		}
	}
	w, ok := m.walk(p)
	// Rounding keeps the boundaries few. It is downwards, so that a walk which has ended is at its horizon.
	const stepsPerOctave = 256
	w.Boundary.horizon = math.Exp2(math.Floor(math.Log2(w.Time/done)*stepsPerOctave) / stepsPerOctave)
	return w, ok && done > 0
}

func (m *Model) walk(p Process) (Walk, bool) {
	d, s := &m.design, p.Summary()
	w := Walk{Time: float64(s.N), Boundary: Boundary{model: m, unit: 1}}
	if m.stabilised() {
		if s.StdErr > 0 {
			w.Time = m.Information(s)
		} else if one, ok := p.(*poisson); ok {
			w.Time = one.n
		}
		scale := m.family.scale
		w.Drift = scale.to(s.Estimate) - scale.to(d.Null)
		w.Theta = func(drift float64) float64 { return scale.shift(d.Null, drift) }
		return w, s.Known && !math.IsInf(w.Drift, 0)
	}
	ofEvents := m.ratioOfEvents
	if ofEvents && s.Estimate == 0 {
		s = withHalfEvents(s)
	}
	if !s.Known || s.StdErr == 0 || d.Ratio && s.Estimate <= 0 {
		return Walk{}, false
	}
	switch sd := s.StdErr * math.Sqrt(w.Time); {
	case ofEvents:
		w.Drift, w.Theta = eventRatio(s, d.Null, w.Time)
	case d.Ratio:
		sd /= s.Estimate
		w.Drift = math.Log(s.Estimate/d.Null) / sd
		w.Theta = func(drift float64) float64 { return min(logScale.shift(d.Null, drift*sd), math.MaxFloat64) }
	default:
		w.Drift = (s.Estimate - d.Null) / sd
		w.Theta = func(drift float64) float64 { return min(max(d.Null+drift*sd, m.lo), m.hi) }
	}
	if c, ok := p.(clocked); ok && c.clock() > 0 {
		w.Boundary.unit = math.Exp2(math.Round(math.Log2(c.clock()/w.Time) / 2))
	} else if d.TwoArms {
		w.Boundary.unit = math.Sqrt(d.Allocation * (1 - d.Allocation))
	}
	return w, true
}

// Information is the precision of an estimate, on a scale where that hardly depends on θ. It is 0 while the standard
// error is unknown.
func (m *Model) Information(s Summary) float64 {
	switch d := &m.design; {
	case s.StdErr == 0:
		return 0
	case d.Ratio:
		return (s.Estimate / s.StdErr) * (s.Estimate / s.StdErr)
	case m.stabilised():
		return m.family.variance(s.Estimate) / (s.StdErr * s.StdErr)
	}
	return 1 / (s.StdErr * s.StdErr)
}

// eventRatio measures a ratio of rates by the signed root of the deviance of the arms' split of the events. Its
// logarithm over its standard error would not do: that falls again as one arm runs out of events, so that the
// largest effects would look like noise.
func eventRatio(s Summary, null, time float64) (drift float64, theta func(drift float64) float64) {
	control, treatment := max(s.events(Control), 0.5), max(s.events(Treatment), 0.5)
	share, sd := treatment/(control+treatment), s.StdErr/s.Estimate*math.Sqrt(time)
	// distance is from the estimate to e^u times it. Near the estimate it is u/sd.
	distance := func(u float64) float64 {
		deviance := 2 * (math.Log1p(share*math.Expm1(u)) - share*u)
		return math.Copysign(math.Sqrt(max(deviance, 0)/(share*(1-share))), u) / sd
	}
	const furthest = 500 // keeps e^u finite
	seen := -distance(math.Log(null / s.Estimate))
	return seen, func(drift float64) float64 {
		short := func(x float64) float64 { return distance(math.Sinh(x)) + seen - drift }
		return s.Estimate * math.Exp(math.Sinh(numeric.Root(short, -math.Asinh(furthest), math.Asinh(furthest))))
	}
}

// withHalfEvents gives a ratio of rates a finite logarithm while one arm has no event, by adding half of one to each.
func withHalfEvents(s Summary) Summary {
	control, treatment := s.events(Control)+0.5, s.events(Treatment)+0.5
	if s.Arms[Control].N == 0 || s.Arms[Treatment].N == 0 || control+treatment == 1 {
		return s
	}
	s.Arms[Control].Mean, s.Arms[Treatment].Mean = control/s.size(Control), treatment/s.size(Treatment)
	s.Known, s.Estimate = true, s.Arms[Treatment].Mean/s.Arms[Control].Mean
	s.StdErr = s.Estimate * math.Sqrt(1/control+1/treatment)
	return s
}
