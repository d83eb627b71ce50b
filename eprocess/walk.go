package eprocess

import "math"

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
}

// LogE is the log e-value against the null, for the design's Alternative, of a walk with this time and drift.
func (b Boundary) LogE(time, drift float64) float64 {
	return b.model.ladder.logE(time*drift, time, b.model.design.Alternative)
}

// Walk shows a process of this model, or a product of such, as a walk. It returns false while there is no
// estimate with a standard error.
func (m *Model) Walk(p Process) (Walk, bool) {
	s := p.Summary()
	if !s.Known || s.StdErr == 0 {
		return Walk{}, false
	}
	time := float64(s.N)
	sd := s.StdErr * math.Sqrt(time)
	return Walk{
		Time: time, Drift: (s.Estimate - m.design.Null) / sd, Boundary: Boundary{m},
		Theta: func(drift float64) float64 { return min(max(m.design.Null+drift*sd, m.lo), m.hi) },
	}, true
}
