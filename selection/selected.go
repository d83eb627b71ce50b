package selection

import (
	"math"
	"sort"
)

// Regime says how θ and selection interact (Yekutieli, 2012).
type Regime uint8

const (
	// Fixed is one θ, with data drawn until they are selected. The likelihood is divided by the chance of selection.
	Fixed Regime = iota
	// Random is a new θ for each try, as in a large family. The posterior needs no correction.
	Random
)

// An event is what had to happen for an estimate to be reported.
type event interface {
	// given returns ln φ(θ), the log chance of the event, and the Fisher information of the data given the event.
	given(theta float64) (logChance, information float64)
	// tail is H(θ): the chance, given the event, of a result at least as high as the one seen.
	tail(theta float64) float64
	// grid covers the values of θ that a likelihood of this centre and width, divided by φ, gives weight to.
	grid(Estimate) []float64
}

// Selected is an estimate together with the reason why it is reported. It comes from [Region.Select], [Top] or
// [Boundary.Stopped].
type Selected struct {
	Estimate
	event event
}

// LogChance is ln φ(θ), where φ is the chance of being selected.
func (s Selected) LogChance(theta float64) float64 {
	logChance, _ := s.event.given(theta)
	return logChance
}

// Posterior is the selective posterior of a prior given by its log density: prior × likelihood / φ, which is
// equation (2) of the lecture. The prior may be improper, and must be smooth on the scale of the standard error.
// For a narrow one use [Selected.Update].
func (s Selected) Posterior(logPrior func(theta float64) float64) *Posterior {
	return newPosterior(s.event.grid(s.Estimate), func(theta float64) float64 {
		return logPrior(theta) + s.logLikelihood(theta) - s.LogChance(theta)
	})
}

// Update is the posterior of a normal prior of any positive width.
func (s Selected) Update(prior Normal, regime Regime) *Posterior {
	plain := prior.Update(s.Estimate)
	return newPosterior(s.event.grid(Estimate{plain.Mean, plain.SD}), func(theta float64) float64 {
		if regime == Random {
			return plain.logDensity(theta)
		}
		return plain.logDensity(theta) - s.LogChance(theta)
	})
}

// Jeffreys is the selective posterior of [Selected.JeffreysPrior].
func (s Selected) Jeffreys() *Posterior {
	return newPosterior(s.event.grid(s.Estimate), s.logJeffreys)
}

// JeffreysWithin is [Selected.Jeffreys] for a θ known to be within so many standard errors of the estimate. Without
// that, an estimate that barely passes a one-sided threshold is taken for a fluke of an arbitrarily low θ.
func (s Selected) JeffreysWithin(stdErrs float64) *Posterior {
	reach := stdErrs * s.StdErr
	return newPosterior(sinhGrid(s.Value-reach, s.Value+reach, s.Value, reach, gridStep), s.logJeffreys)
}

func (s Selected) logJeffreys(theta float64) float64 {
	logChance, information := s.event.given(theta)
	return math.Log(information)/2 + s.logLikelihood(theta) - logChance
}

func (s Selected) logLikelihood(theta float64) float64 {
	z := (theta - s.Value) / s.StdErr
	return -z * z / 2
}

// JeffreysPrior is the log density of the selective Jeffreys prior: the root of the information given selection,
// which is equation (11) of the lecture.
func (s Selected) JeffreysPrior(theta float64) float64 {
	_, information := s.event.given(theta)
	return math.Log(information) / 2
}

// MatchingPrior is the log density of the probability-matching prior, whose posterior has the distribution
// function H: equation (12) of the lecture. It depends on the data.
func (s Selected) MatchingPrior(theta float64) float64 {
	h := 1e-4 * s.StdErr
	slope := (s.event.tail(theta+h) - s.event.tail(theta-h)) / (2 * h)
	if slope <= 0 {
		return math.Inf(-1)
	}
	return math.Log(slope) + s.LogChance(theta) - s.logLikelihood(theta)
}

// Matching is the median of the probability-matching posterior. Given selection, it is as often above θ as below.
func (s Selected) Matching() float64 {
	if walk, ok := s.event.(*stop); ok {
		return walk.highest(func(theta float64) float64 { return walk.tail(theta) - 0.5 })
	}
	return s.invert(0.5)
}

// stagewise is [Selected.Matching] for a walk that is sure to be selected in the end.
func (s Selected) stagewise() float64 {
	if walk, ok := s.event.(*stop); ok {
		return walk.highest(func(theta float64) float64 { return walk.stagewiseTail(theta) - 0.5 })
	}
	return s.Matching()
}

// Interval covers θ at this level given selection. At a fixed sample size it is equal-tailed, and also the credible
// interval of the probability-matching prior. See [Boundary.Stopped] for a stopped walk.
func (s Selected) Interval(level float64) Interval {
	if walk, ok := s.event.(*stop); ok {
		return walk.interval(1 - level)
	}
	return Interval{s.invert((1 - level) / 2), s.invert((1 + level) / 2)}
}

// invert finds where a rising tail is p, or the end of the grid beyond which that is.
func (s Selected) invert(p float64) float64 {
	grid := s.event.grid(s.Estimate)
	above := sort.Search(len(grid), func(i int) bool { return s.event.tail(grid[i]) >= p })
	lo, hi := grid[max(above-1, 0)], grid[min(above, len(grid)-1)]
	return solve(func(theta float64) float64 { return s.event.tail(theta) - p }, lo, hi)
}
