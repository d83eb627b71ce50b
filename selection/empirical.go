package selection

import (
	"encoding/binary"
	"math"

	"github.com/monitord/monitord/eprocess"
)

// The fewest members from which a prior is fitted, under Auto and when EmpiricalBayes is asked for.
const (
	autoMembers  = 50
	leastMembers = 20
)

// Prior is the fitted prior of a family, in a form that is small enough to be stored with each decision.
type Prior struct {
	// Unit is the scale of the means and standard deviations.
	Unit float64 `json:"unit"`
	// Normals holds a mean, a standard deviation and a weight for each component, as little-endian float32.
	Normals []byte `json:"normals"`
}

const componentBytes = 12

func pack(m Mixture) Prior {
	p := Prior{Unit: m[0].SD}
	for _, c := range m {
		for _, x := range [...]float64{c.Mean / p.Unit, c.SD / p.Unit, c.Weight} {
			x = min(max(x, -math.MaxFloat32), math.MaxFloat32)
			p.Normals = binary.LittleEndian.AppendUint32(p.Normals, math.Float32bits(float32(x)))
		}
	}
	return p
}

func (p Prior) mixture() Mixture {
	m := make(Mixture, len(p.Normals)/componentBytes)
	for i := range m {
		at := func(offset int) float64 {
			return float64(math.Float32frombits(binary.LittleEndian.Uint32(p.Normals[i*componentBytes+offset:])))
		}
		m[i] = Component{Normal{at(0) * p.Unit, at(4) * p.Unit}, at(8)}
	}
	return m
}

// Member returns the effect in a process, in standard deviations of one observation. It returns false if there are
// too few data.
func (a *Adjuster) Member(p eprocess.Process) (Estimate, bool) {
	// An estimate from a handful of observations has far heavier tails than a normal, which would pass for large effects.
	if float64(p.Summary().N) < a.design.Model.Scale().Fewest {
		return Estimate{}, false
	}
	w, ok := a.design.Model.Walk(p)
	return estimateOf(w), ok && estimateOf(w).valid()
}

// FewestMembers is the size of family from which a method fits a prior, or 0 if it never does.
func (m Method) FewestMembers() int {
	switch m {
	case Auto, "":
		return autoMembers
	case EmpiricalBayes:
		return leastMembers
	}
	return 0
}

// FitsPrior reports whether the design's method ever fits a prior.
func (a *Adjuster) FitsPrior() bool { return a.design.Method.FewestMembers() > 0 }

// FitPrior fits a prior to the members of a family, rejected or not. It returns false when they are too few, and
// [Adjuster.Stopped] is then the adjustment to use. For a sample, standsFor says for how many of the family each
// member stands; otherwise it is nil.
func (a *Adjuster) FitPrior(members []Estimate, standsFor []float64) (Prior, bool) {
	if !a.FitsPrior() || len(members) < a.design.Method.FewestMembers() {
		return Prior{}, false
	}
	return pack(recurse(members, standsFor, certain)), true
}

// InFamily adjusts a member by the prior of its family. It holds whenever the process is looked at, at its
// rejection or later.
func (a *Adjuster) InFamily(p eprocess.Process, prior Prior) Adjusted {
	w, ok := a.design.Model.Walk(p)
	if !ok || len(prior.Normals) < componentBytes {
		return a.unadjusted(p)
	}
	mean, ends := prior.mixture().Shrink(estimateOf(w), a.design.Level)
	return a.adjusted(EmpiricalBayes, p, w, 1, mean, ends)
}
