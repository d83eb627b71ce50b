package selection

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
)

const (
	// These bound the cost of a fit, whatever the range and number of the estimates.
	maxKernels, mostMembers = 100, 30_000
	// Each sweep visits the members in a new order. The fit is the mean over all sweeps but the first.
	sweeps = 4
	// strangers is how many members' worth of weight stays with the first guess, for effects unlike any seen so far.
	strangers = 2
	// The step after k visits is (k + headStart)^−decay. Any decay between a half and 1 converges; a greater one is
	// smoother. The head start keeps the first few members from wiping out the first guess.
	decay, headStart = 0.67, 10
	// A member this many standard deviations from a component has no chance of coming from it.
	outOfReach = 8
)

// PredictiveRecursion fits the prior of a family to the estimates of all its members, selected or not, with 0 as
// "no effect". Members may differ in precision, and may have been stopped early: the likelihood ignores stopping.
// Each member in turn moves the prior a step towards its own posterior. The orders are fixed, so the fit repeats.
// It takes at least one member.
func PredictiveRecursion(members []Estimate) Mixture {
	return recurse(members, nil, certain)
}

// certain is the chance of being seen for a member of a family, which is seen whether selected or not.
func certain(Normal) float64 { return 1 }

// sampled is a member that stands for so many of its family.
type sampled struct {
	Estimate
	weight float64
}

// recurse fits to members that are seen only with a chance that depends on their effect.
func recurse(estimates []Estimate, standsFor []float64, chance func(Normal) float64) Mixture {
	members := thinned(estimates, standsFor)
	heaviest := slices.MaxFunc(members, func(a, b sampled) int { return cmp.Compare(a.weight, b.weight) }).weight
	prior := firstGuess(members)
	k := len(prior)
	guess, chances := make([]float64, k), make([]float64, k)
	for j, c := range prior {
		guess[j], chances[j] = c.Weight, chance(c.Normal)
	}
	likelihoods, cells := make([][]float64, len(members)), make([]float64, len(members)*k)
	for i, e := range members {
		likelihoods[i] = cells[i*k : (i+1)*k]
		for j, c := range prior {
			sd := math.Sqrt(c.SD*c.SD + e.StdErr*e.StdErr)
			if z := (e.Value - c.Mean) / sd; math.Abs(z) < outOfReach {
				likelihoods[i][j] = math.Exp(-z*z/2) * e.StdErr / (sd * chances[j])
			}
		}
	}

	weights, sum := slices.Clone(guess), make([]float64, k)
	rng := rand.New(rand.NewPCG(1, 2))
	visits := 0.0
	for sweep := range sweeps {
		for _, i := range rng.Perm(len(members)) {
			share := members[i].weight / heaviest
			visits += share
			step := share * math.Exp(-decay*math.Log(visits+headStart))
			gain := step / floats.Dot(weights, likelihoods[i])
			for j, l := range likelihoods[i] {
				weights[j] *= 1 - step + gain*l
			}
			if sweep > 0 {
				floats.AddScaled(sum, members[i].weight, weights)
			}
		}
	}
	for j := range prior {
		prior[j].Weight = sum[j]/(sweeps-1) + strangers*guess[j]
	}
	return prior.normalised()
}

// thinned sorts the members, so that their order has no effect, and takes at most mostMembers evenly.
func thinned(estimates []Estimate, standsFor []float64) []sampled {
	all := make([]sampled, len(estimates))
	for i, e := range estimates {
		if all[i] = (sampled{e, 1}); standsFor != nil {
			all[i].weight = standsFor[i]
		}
	}
	slices.SortFunc(all, func(a, b sampled) int {
		return cmp.Or(cmp.Compare(a.Value, b.Value), cmp.Compare(a.StdErr, b.StdErr), cmp.Compare(a.weight, b.weight))
	})
	if len(all) <= mostMembers {
		return all
	}
	// The tails stay whole: they are where the winners are.
	const tail = mostMembers / 10
	stride := float64(len(all)-2*tail) / (mostMembers - 2*tail)
	kept := slices.Concat(all[:tail], make([]sampled, mostMembers-2*tail), all[len(all)-tail:])
	for i := range mostMembers - 2*tail {
		kept[tail+i] = all[tail+int((float64(i)+0.5)*stride)]
		kept[tail+i].weight *= stride
	}
	return kept
}

// firstGuess has a spike at 0 and normals of every width around it, which suit most families with few parameters; a
// row of overlapping kernels across the sorted estimates, for any other shape; and ever wider normals around those, so
// that an effect far from all the others is left where it is.
func firstGuess(members []sampled) Mixture {
	// The weights of the four kinds of component. The engine's TestFamilyErrorAndShrinkage fixes all these constants.
	const spikeWeight, kernelsWeight, centredWeight, wideWeight = 0.25, 0.25, 0.45, 0.03
	const (
		// The spike's width is this share of a small standard error, and the centred normals start at the next.
		spikeWidth, narrowestCentred = 1. / 20, 1. / 3
		// The kernels are evenly spaced within evenWithin small standard errors of the median, closestKernels of that
		// apart. Each is kernelWidth of the gap to the next.
		evenWithin, closestKernels, kernelWidth = 4, 0.12, 0.7
		centredCount, wideCount                 = 10, 10
		// Each wide normal is so many times wider than the last, and so many times less likely.
		wider, rarer = 8, 3
	)
	values, errs := make([]float64, len(members)), make([]float64, len(members))
	for i, e := range members {
		values[i], errs[i] = e.Value, e.StdErr
	}
	slices.Sort(errs)
	centre, fine := values[len(values)/2], errs[len(errs)/10] // fine is a small standard error
	lo, hi, scale := values[0]-fine, values[len(values)-1]+fine, evenWithin*fine
	span := math.Asinh((hi-centre)/scale) - math.Asinh((lo-centre)/scale)
	grid := sinhGrid(lo, hi, centre, scale, max(closestKernels, span/maxKernels))

	guess := Mixture{{Normal{0, spikeWidth * fine}, spikeWeight}}
	for i, at := range grid {
		gap := max(at-grid[max(i-1, 0)], grid[min(i+1, len(grid)-1)]-at)
		guess = append(guess, Component{Normal{at, kernelWidth * gap}, kernelsWeight / float64(len(grid))})
	}
	for _, sd := range floats.LogSpan(make([]float64, centredCount), narrowestCentred*fine, hi-lo) {
		guess = append(guess, Component{Normal{0, sd}, centredWeight / centredCount})
	}
	for i := range wideCount {
		sd := (hi - lo) * math.Pow(wider, float64(i))
		guess = append(guess, Component{Normal{centre, sd}, wideWeight / math.Pow(rarer, float64(i))})
	}
	return guess.normalised()
}
