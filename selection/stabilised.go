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
	return s.posteriorWithin(limit, math.Inf(1), logPrior, logLikelihood)
}

// posteriorWithin takes ν to be within so many standard errors of its estimate.
func (s Scale) posteriorWithin(
	limit Selected, stdErrs float64, logPrior, logLikelihood func(float64) float64,
) *Posterior {
	const step = 0.02
	wide, span := limit.event.grid(limit.Estimate), s.span(limit, stdErrs)
	lo, hi := max(wide[0], span.Lo), min(wide[len(wide)-1], span.Hi)
	return newPosterior(sinhGrid(lo, hi, limit.Value, 2*limit.StdErr, step), func(nu float64) float64 {
		return logPrior(nu) + logLikelihood(s.From(nu))
	})
}

// span holds the possible ν within so many standard errors of an estimate.
func (s Scale) span(limit Selected, stdErrs float64) Interval {
	margin, reach := 1e-6*limit.StdErr, stdErrs*limit.StdErr // a likelihood need not be finite at the very ends
	return Interval{max(limit.Value-reach, s.Range.Lo+margin), min(limit.Value+reach, s.Range.Hi-margin)}
}
