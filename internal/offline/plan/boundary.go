package plan

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/numeric"
)

// A boundary has the z at which a Gaussian walk rejects, at each of some equally spaced looks.
// A test of two sides is taken as one of one side at half the alpha.
type boundary []float64

const (
	// classicalLooks is the usual number of looks of a group sequential design.
	classicalLooks = 5
	// plannedLooks stands in for a look after every observation.
	plannedLooks = 100
)

func plannedBoundary(alpha float64) boundary {
	b, at := make(boundary, plannedLooks), eprocess.Planned{Alpha: alpha}.Boundary(eprocess.Above)
	for i := range b {
		b[i] = at(float64(i+1) / plannedLooks)
	}
	return b
}

// obrienFleming is the boundary of O'Brien and Fleming, which is level for the walk's sum.
func obrienFleming(alpha float64) boundary {
	b := make(boundary, classicalLooks)
	surplus := func(level float64) float64 {
		for i := range b {
			b[i] = level / math.Sqrt(float64(i+1)/classicalLooks)
		}
		rejects, _ := b.stops(0)
		return math.Log(rejects / alpha)
	}
	once := -distuv.UnitNormal.Quantile(alpha)
	surplus(solve(surplus, once-0.1, once+1))
	return b
}

func solve(f func(float64) float64, lo, hi float64) float64 {
	const tolerance = 1e-5
	return numeric.RootFrom(f, lo, f(lo), hi, f(hi), tolerance)
}

// stops returns the chance of rejecting, and the mean share of the looks that are taken, for a walk that has this mean
// and a variance of 1 at the last look. It integrates look by look.
func (b boundary) stops(drift float64) (rejects, meanShare float64) {
	// The cells are a fraction of a step's standard deviation wide, and go down to where no walk comes back from.
	const reach, depth, finestCell = 6, 9, 0.025
	looks := float64(len(b))
	step := distuv.Normal{Mu: drift / looks, Sigma: 1 / math.Sqrt(looks)}
	width := min(step.Sigma/4, finestCell)
	// chances[j] is that of a walk which goes on from the middle of the j-th cell below top.
	chances, top := []float64{1}, width/2
	for i, z := range b {
		edge := z * math.Sqrt(float64(i+1)/looks)
		// A step takes a walk a whole number of cells down, from offset to offset + len(kernel).
		offset := int(math.Floor((edge - top - step.Mu - reach*step.Sigma) / width))
		kernel := make([]float64, int(2*reach*step.Sigma/width)+2)
		for k := range kernel {
			kernel[k] = width * step.Prob(edge-top-float64(offset+k)*width)
		}
		next, crossed := make([]float64, int(depth/width)), 0.0
		for j, chance := range chances {
			if gap := edge - top + (float64(j)+0.5)*width; gap < step.Mu+2*reach*step.Sigma {
				crossed += chance * distuv.UnitNormal.CDF((step.Mu-gap)/step.Sigma)
			}
			for k := max(-j-offset, 0); k < len(kernel) && j+offset+k < len(next); k++ {
				next[j+offset+k] += chance * kernel[k]
			}
		}
		rejects, meanShare = rejects+crossed, meanShare+crossed*float64(i+1)/looks
		chances, top = next, edge
	}
	return rejects, meanShare + 1 - rejects
}

// sized returns the largest and the mean sample size that give a power, as multiples of that of a single look.
func (b boundary) sized(alpha, power float64) (largest, mean float64) {
	once := singleLookDrift(alpha, power)
	drift := solve(func(drift float64) float64 {
		rejects, _ := b.stops(drift)
		return rejects - power
	}, once-0.1, once+1)
	_, share := b.stops(drift)
	largest = drift * drift / (once * once)
	return largest, largest * share
}

func singleLookDrift(alpha, power float64) float64 {
	return distuv.UnitNormal.Quantile(power) - distuv.UnitNormal.Quantile(alpha)
}
