package selection

import (
	"math"
	"slices"
)

// A Boundary holds the first-passage law of a test: a Gaussian walk with unit variance and drift θ is watched without
// pause, and stops when its e-value reaches a threshold.
//
// In log time u = ln t the boundary lies z(u) standard errors above the null, and the walk first meets it with
// density rate(u)·φ(z(u) − θ√t). By Girsanov's theorem the rate is the same for every θ, so one table serves all.
type Boundary struct {
	logTime, z, rate []float64
}

const (
	earliest, latest = 1e-12, 1e15
	// The table leaves out the times when the boundary is further away than this: φ would underflow.
	furthestZ = 36
	// An estimate further out than this is left plain: its bias is under a twentieth of a standard error.
	plainZ = 25
	// However few the looks, so much log time before a crossing is kept for the steeper drifts to cross in.
	leastPast = 5
)

// NewBoundary tabulates where logE, the log e-value of n observations with this mean, first reaches a positive
// logThreshold as the mean grows from 0.
func NewBoundary(logE func(n, mean float64) float64, logThreshold float64) *Boundary {
	return boundaryUntil(latest, logE, logThreshold)
}

// boundaryUntil is for a test that ends at a horizon. A planned boundary falls there like the root of the time that is
// left, so the steps shrink with that time.
func boundaryUntil(horizon float64, logE func(n, mean float64) float64, logThreshold float64) *Boundary {
	const (
		// searchStep is in log time, until the boundary comes within reach.
		searchStep = 0.05
		// A crossing time is spread over about 2/z in log time, and a step takes a quarter of that.
		stepTimesZ = 0.5
		// A step takes at most leftShare of the log time that is left, until only leastLeft is.
		leftShare, leastLeft = 0.25, 1e-5
	)
	end := math.Log(horizon)
	excess := func(u, z float64) float64 { return logE(math.Exp(u), z*math.Exp(-u/2)) - logThreshold }
	b := &Boundary{}
	var slopes []float64
	for u := math.Log(earliest); end-u > leastLeft; {
		if !(excess(u, furthestZ) > 0) {
			if len(b.z) > 0 {
				break
			}
			u += searchStep
			continue
		}
		z := solve(func(z float64) float64 { return excess(u, z) }, 0, furthestZ)
		h := min(1e-4, (end-u)/100) // for the slope of z in u, by implicit differentiation
		slopes = append(slopes, (excess(u-h, z)-excess(u+h, z))/(excess(u, z+h)-excess(u, z-h)))
		b.logTime, b.z = append(b.logTime, u), append(b.z, z)
		u += min(stepTimesZ/math.Hypot(z, 2), leftShare*(end-u))
	}
	b.solveRates(slopes)
	return b
}

// rootEndWeight is 1 − ζ(−½): the trapezoid rule's correction for a kernel that ends like a square root.
const rootEndWeight = 1.2078862

// solveRates steps through the integral equation of the second kind for a first-passage density: the density of
// crossing the tangent, less a sum over the paths that crossed the curve earlier. See "First passage" in
// docs/methods/selection.md.
func (b *Boundary) solveRates(slopes []float64) {
	root := tabulate(b.logTime, func(u float64) float64 { return math.Exp(u / 2) })
	b.rate = make([]float64, len(b.z))
	for i, z := range b.z {
		t, height, tangent := root[i]*root[i], z*root[i], (z/2+slopes[i])/root[i]
		earlier := 0.0
		for j := range i {
			elapsed, rise := t-root[j]*root[j], height-b.z[j]*root[j]
			weight := (b.logTime[j+1] - b.logTime[max(j-1, 0)]) / 2
			if j == i-1 {
				weight *= rootEndWeight
			}
			bridge := math.Exp((z*z-b.z[j]*b.z[j]-rise*rise/elapsed)/2-logRootTwoPi) / math.Sqrt(elapsed)
			earlier += weight * b.rate[j] * (rise/elapsed - tangent) * bridge
		}
		b.rate[i] = max(z/2-slopes[i]-t*earlier, 0)
	}
}

// Stopped describes a walk that was stopped after n observations, with a positive mean on or above the boundary.
//
// The walk is selected by crossing the boundary, or its mirror image, by the horizon. A one-sided test is
// mirrored too: given a crossing, a steep fall would otherwise look just like a steep rise. Its intervals only gain
// coverage by that, at every θ ≥ 0.
func (b *Boundary) Stopped(n, mean, horizon float64) Selected { return b.stopped(0, n, mean, horizon) }

// stopped is for a walk that was first looked at after a time start.
func (b *Boundary) stopped(start, n, mean, horizon float64) Selected {
	e := Estimate{mean, 1 / math.Sqrt(n)}
	if mean > plainZ*e.StdErr || len(b.z) < cubicPoints || math.Log(n) <= b.logTime[0] || n > latest {
		return Above(math.Inf(-1)).Select(e)
	}
	met := min(b.meets(mean), math.Log(n))
	horizon = max(horizon, n)
	end := math.Log(horizon)
	return Selected{e, &stop{
		seen:    e,
		horizon: horizon,
		share:   min(math.Exp(met)/n, 1),
		early:   b.passages(min(math.Log(start), met-leastPast), met),
		late:    b.passages(met, end),
		lastZ:   b.zAt(end),
		met:     passage{z: b.zAt(met), rootTime: math.Exp(met / 2)},
	}}
}

// zAt is infinite past the end of the table.
func (b *Boundary) zAt(u float64) float64 {
	if len(b.z) < cubicPoints || u > b.logTime[len(b.logTime)-1] {
		return math.Inf(1)
	}
	return cubic(b.logTime, b.z, u)
}

// meets is the log time at which a straight line of this slope meets the boundary, or the table's end.
func (b *Boundary) meets(mean float64) float64 {
	logLead := func(u float64) float64 { return math.Log(mean/b.zAt(u)) + u/2 }
	return solve(logLead, b.logTime[0], b.logTime[len(b.logTime)-1])
}

// passages is a quadrature rule for the crossings between two log times.
func (b *Boundary) passages(from, to float64) passages {
	const cellsPerPanel = 4
	if len(b.z) < cubicPoints {
		return nil
	}
	last := len(b.logTime) - 1
	from, to = max(from, b.logTime[0]), min(to, b.logTime[last])
	i, _ := slices.BinarySearch(b.logTime, from)
	var rule passages
	for from < to {
		i += cellsPerPanel
		width := min(b.logTime[min(i, last)], to) - from
		for _, g := range gaussRule {
			u := from + g.at*width
			weight := g.weight * width * max(cubic(b.logTime, b.rate, u), 0) / math.Sqrt(2*math.Pi)
			rule = append(rule, passage{b.zAt(u), math.Exp(u / 2), weight})
		}
		from = min(b.logTime[min(i, last)], to)
	}
	return rule
}

// A passage is a point of a quadrature rule: where the boundary lies, the root of the time, and the weight of the
// crossings there before their Gaussian factor.
type passage struct{ z, rootTime, weight float64 }

type passages []passage

// sums returns the chance of these crossings under a drift, and the first two moments over them of the score S − θt.
// Crossings that are more than reach standard errors from the drift's line are too rare to count.
func (ps passages) sums(theta, reach float64) (chance, score, square float64) {
	for _, p := range ps {
		if x := p.z - theta*p.rootTime; math.Abs(x) < reach {
			w, s := p.weight*math.Exp(-x*x/2), x*p.rootTime
			chance, score, square = chance+w, score+w*s, square+w*s*s
		}
	}
	return chance, score, square
}

// first returns the earliest crossings, which with no drift make up this share of them all.
func (ps passages) first(share float64) passages {
	total, _, _ := ps.sums(0, furthestZ)
	left := share * total
	for i, p := range ps {
		chance := p.weight * math.Exp(-p.z*p.z/2)
		if chance > left {
			p.weight *= left / chance
			return append(ps[:i:i], p)
		}
		left -= chance
	}
	return ps
}
