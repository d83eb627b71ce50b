package selection

import "math"

// Scale is the variance-stabilising scale ν = To(θ) of an exponential family. On it the estimate from n observations
// is about normal with standard error 1/√n, so the Gaussian priors carry over.
type Scale struct {
	To, From func(float64) float64
	// Range holds the possible ν.
	Range Interval
}

// The scales of a probability, of a Poisson rate and of an exponential mean.
var (
	Bernoulli = Scale{
		To:    func(p float64) float64 { return 2 * math.Asin(math.Sqrt(p)) },
		From:  func(nu float64) float64 { return math.Pow(math.Sin(nu/2), 2) },
		Range: Interval{0, math.Pi},
	}
	Poisson = Scale{
		To:    func(rate float64) float64 { return 2 * math.Sqrt(rate) },
		From:  func(nu float64) float64 { return nu * nu / 4 },
		Range: Interval{0, math.Inf(1)},
	}
	Exponential = Scale{To: math.Log, From: math.Exp, Range: Interval{math.Inf(-1), math.Inf(1)}}
)

// Estimate carries the mean of n observations to the scale.
func (s Scale) Estimate(mean, n float64) Estimate { return Estimate{s.To(mean), 1 / math.Sqrt(n)} }

// Posterior is the selective posterior of ν from the family's exact likelihood given selection, ln f(y | θ) − ln φ(θ),
// and a prior on ν: the JeffreysPrior or MatchingPrior of limit, which is the same selection made on the scale.
// From turns its quantiles into those of θ.
func (s Scale) Posterior(limit Selected, logPrior, logLikelihood func(float64) float64) *Posterior {
	wide := limit.event.grid(limit.Estimate)
	margin := 1e-6 * limit.StdErr // a likelihood need not be finite at the very ends
	lo, hi := max(wide[0], s.Range.Lo+margin), min(wide[len(wide)-1], s.Range.Hi-margin)
	return newPosterior(sinhGrid(lo, hi, limit.Value, 2*limit.StdErr, 0.01), func(nu float64) float64 {
		return logPrior(nu) + logLikelihood(s.From(nu))
	})
}
