package selection

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat/distuv"
)

// A CountFamily is the law of a count at a rate: [Successes] or [Events].
type CountFamily struct {
	// Scale stabilises the variance of the rate.
	Scale
	// most is the largest count of a size.
	most func(size float64) float64
	// logChance and atLeast give the chance of a count, and of that or more.
	logChance, atLeast func(count, size, rate float64) float64
}

// The families of successes in so many trials, and of Poisson events in so much exposure.
var (
	Successes = &CountFamily{
		Scale:     Bernoulli,
		most:      func(trials float64) float64 { return trials },
		logChance: func(count, trials, p float64) float64 { return distuv.Binomial{N: trials, P: p}.LogProb(count) },
		atLeast:   func(count, trials, p float64) float64 { return mathext.RegIncBeta(count, trials-count+1, p) },
	}
	Events = &CountFamily{
		Scale: Poisson,
		most:  func(float64) float64 { return math.Inf(1) },
		logChance: func(count, exposure, rate float64) float64 {
			return distuv.Poisson{Lambda: exposure * rate}.LogProb(count)
		},
		atLeast: func(count, exposure, rate float64) float64 { return mathext.GammaIncReg(count, exposure*rate) },
	}
)

// Count is a count that was reported because it, or its first part, fell in a region. Its methods use the exact
// likelihood given that, and take time in proportion to the root of the count.
type Count struct {
	Family      *CountFamily
	Count, Size float64
	// LookSize is the part of Size that the selection saw: all of it, or that of a first look.
	LookSize float64
	// Region selects the count of that part. Its ends are whole numbers, or infinite.
	Region Region
}

// limit is the same selection in the Gaussian limit, where a count stands for the values within a half of it.
func (c Count) limit() Selected {
	f := c.Family
	edge := func(count float64) float64 {
		if count < 0 || count > f.most(c.LookSize) {
			return math.Copysign(math.Inf(1), count)
		}
		return f.To(count / c.LookSize)
	}
	region, e := Region{edge(c.Region.Below + 0.5), edge(c.Region.Above - 0.5)}, f.Estimate(c.Count/c.Size, c.Size)
	if c.LookSize < c.Size {
		return region.SelectEarly(e, c.LookSize/c.Size)
	}
	return region.Select(e)
}

// selectable returns the counts at the look that are selected and not too unlikely to matter, with their log chances.
func (c Count) selectable(rate float64) (counts, logChances []float64) {
	mean := c.LookSize * rate
	// A count further than this from both the mean and the region's edge is under e^−24 times as likely as the nearer.
	reach := math.Ceil(farOut*math.Sqrt(min(mean, c.Family.most(c.LookSize)-mean)) + 2*farOut)
	add := func(from, to float64) {
		for count := max(from, 0); count <= min(to, c.Family.most(c.LookSize)); count++ {
			counts, logChances = append(counts, count), append(logChances, c.Family.logChance(count, c.LookSize, rate))
		}
	}
	below, centre := min(c.Region.Below, c.Region.Above-1), math.Round(mean)
	if below >= 0 {
		add(min(below, centre)-reach, min(below, centre+reach))
	}
	if above := c.Region.Above; !math.IsInf(above, 1) {
		add(max(above, centre-reach), max(above, centre)+reach)
	}
	return counts, logChances
}

// logLikelihood is given selection: equation (9) of the lecture.
func (c Count) logLikelihood(rate float64) float64 {
	_, logChances := c.selectable(rate)
	return c.Family.logChance(c.Count, c.Size, rate) - floats.LogSumExp(logChances)
}

// Jeffreys is the posterior of the rate on its [Scale], under the selective Jeffreys prior of the Gaussian limit:
// equation (16) of the lecture. It takes the rate to be within so many standard errors of its estimate.
func (c Count) Jeffreys(stdErrs float64) *Posterior {
	limit := c.limit()
	return c.Family.posteriorWithin(limit, stdErrs, limit.JeffreysPrior, c.logLikelihood)
}

// Matching is the rate under which, given selection, the count is as often higher than the one seen as lower.
func (c Count) Matching() float64 {
	return c.rateWhere(func(rate float64) float64 { return (c.tail(c.Count, rate)+c.tail(c.Count+1, rate))/2 - 0.5 })
}

// Interval covers the rate at this level or more, given selection. With none, it is Clopper and Pearson's.
func (c Count) Interval(level float64) Interval {
	return Interval{
		c.rateWhere(func(rate float64) float64 { return c.tail(c.Count, rate) - (1-level)/2 }),
		c.rateWhere(func(rate float64) float64 { return c.tail(c.Count+1, rate) - (1+level)/2 }),
	}
}

// tail is the chance, given selection, of this count or more in all.
func (c Count) tail(count, rate float64) float64 {
	counts, logChances := c.selectable(rate)
	logTotal, restSize, tail := floats.LogSumExp(logChances), c.Size-c.LookSize, 0.0
	for i, first := range counts {
		switch rest, chance := count-first, math.Exp(logChances[i]-logTotal); {
		case rest <= 0:
			tail += chance
		case restSize > 0 && rest <= c.Family.most(restSize):
			tail += chance * c.Family.atLeast(rest, restSize, rate)
		}
	}
	return tail
}

// rateWhere finds where a rising f is 0, or the end of the range beyond which that is.
func (c Count) rateWhere(f func(rate float64) float64) float64 {
	scale, limit := c.Family.Scale, c.limit()
	span := scale.span(limit, furthestZ)
	switch nu := solve(func(nu float64) float64 { return f(scale.From(nu)) }, span.Lo, span.Hi); nu {
	case span.Lo:
		return scale.From(scale.Range.Lo)
	case span.Hi:
		return scale.From(scale.Range.Hi)
	default:
		return scale.From(nu)
	}
}
