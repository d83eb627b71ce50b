package selection

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/monitord/monitord/eprocess"
)

// Shrunk is the method of [Adjuster.Segments]: the posterior mean of a segment, drawn towards the overall result.
const Shrunk Method = "shrunk"

// borrowedObservations is how many observations' worth of the overall variance goes into a segment's own, which a
// small segment can't be trusted to know. TestSegmentsOfEverySize fixes it.
const borrowedObservations = 100

// Segments returns each segment's effect, drawn towards the overall one by as much as the segments are alike. The
// intervals are credible ones. They allow for picking the best segment, and cover on average over the segments.
//
// A segment's effect is the overall one plus a departure. The prior of the departures is not known, so several are
// averaged by how well they fit: all depart a little or a lot, with or without outliers. See "Segments" in
// docs/methods/selection.md.
func (a *Adjuster) Segments(overall eprocess.Process, segments []eprocess.Process) []Adjusted {
	results := make([]Adjusted, len(segments))
	whole, ok := a.onScale(overall.Summary())
	if !ok || whole.StdErr == 0 {
		for i, p := range segments {
			results[i] = a.unadjusted(p)
		}
		return results
	}
	n := float64(overall.Summary().N)
	departures, room := make([]Estimate, len(segments)), roomToDepart(segments, n)
	for i, p := range segments {
		d := a.departure(p.Summary(), whole, n)
		departures[i] = Estimate{d.Value / room[i], d.StdErr / room[i]}
	}
	priors := weighPriors(departures, whole.StdErr)

	_, from := a.scale()
	lowest, highest := a.design.Model.Range()
	theta := func(x float64) float64 { return min(max(from(x), lowest), highest) }
	for i, d := range departures {
		var posterior Mixture
		for _, prior := range priors {
			for _, c := range prior.Update(d) {
				effect := Normal{whole.Value + room[i]*c.Mean, math.Hypot(whole.StdErr, room[i]*c.SD)}
				posterior = append(posterior, Component{effect, prior.weight * c.Weight})
			}
		}
		mean, ends := posterior.normalised().Mean(), Credible(posterior, a.design.Level)
		// A segment that stands apart may be unlike all the others, so it keeps the far end of its own interval.
		if own := Credible(Normal{d.Value, d.StdErr}, a.design.Level); own.Lo > 0 {
			ends.Hi = max(ends.Hi, whole.Value+room[i]*own.Hi)
		} else if own.Hi < 0 {
			ends.Lo = min(ends.Lo, whole.Value+room[i]*own.Lo)
		}
		results[i] = Adjusted{Shrunk, theta(mean), theta(min(ends.Lo, mean)), theta(max(ends.Hi, mean)), a.design.Level}
	}
	return results
}

// roomToDepart returns the standard deviation of each segment's departure from the whole, which has n observations,
// when the effects have one of 1. A segment that is most of the whole can hardly depart from it.
func roomToDepart(segments []eprocess.Process, n float64) []float64 {
	parts := make([]float64, len(segments))
	for i, p := range segments {
		parts[i] = min(float64(p.Summary().N)/n, 1)
	}
	squares := floats.Dot(parts, parts)
	return tabulate(parts, func(part float64) float64 { return math.Sqrt(max(1-2*part+squares, leastDeparture)) })
}

// leastDeparture keeps a segment that is the whole from dividing by 0.
const leastDeparture = 1e-12

// onScale carries an estimate and its standard error to the scale on which errors add.
func (a *Adjuster) onScale(s eprocess.Summary) (Estimate, bool) {
	to, _ := a.scale()
	const step = 1e-3 // of a standard error, for the scale's slope
	e := Estimate{to(s.Estimate), (to(s.Estimate+step*s.StdErr) - to(s.Estimate)) / step}
	return e, s.Known && math.Abs(e.Value)+e.StdErr < math.Inf(1)
}

// departure estimates a segment's effect less the overall one, which is from n observations.
func (a *Adjuster) departure(s eprocess.Summary, whole Estimate, n float64) Estimate {
	wholeVariance := whole.StdErr * whole.StdErr
	e, ok := a.onScale(s)
	if !ok || s.N == 0 {
		const noInformation = 1e6
		return Estimate{0, noInformation * whole.StdErr * math.Sqrt(n)}
	}
	size := float64(s.N)
	ownShare := size / (size + borrowedObservations)
	variance := ownShare*e.StdErr*e.StdErr + (1-ownShare)*wholeVariance*n/size
	// The segment is a part of the whole, so its own error counts less in the difference, and that of the rest joins in.
	part := min(size/n, 1)
	rest := max(wholeVariance-part*part*variance, 0)
	return Estimate{e.Value - whole.Value, math.Sqrt(max((1-part)*(1-part)*variance+rest, leastDeparture*wholeVariance))}
}

// A weighedPrior is a prior of the departures, with its posterior weight.
type weighedPrior struct {
	Mixture
	weight float64
}

// weighPriors returns the priors that the departures leave any weight to. Each has a spread that is common to the
// segments, and may have a few outliers. The spreads grow, from the overall standard error, below which none shows,
// until they span the largest departure. Their own prior is flat in the variance, which keeps the
// intervals from being too narrow, and has a Cauchy tail.
func weighPriors(departures []Estimate, overallError float64) []weighedPrior {
	const (
		// outlierWidth is an outlier's standard deviation, in those of another segment's estimate.
		outlierWidth = 4
		// priorScale is the spread at which the tail begins, in the same unit. TestSegmentsOfEverySize fixes both.
		priorScale    = 2
		mostDoublings = 20
	)
	count := float64(len(departures))
	segmentError := overallError * math.Sqrt(count)
	widest := outlierWidth * segmentError
	for _, d := range departures {
		widest = max(widest, 2*math.Abs(d.Value))
	}
	var priors []Mixture
	var logWeights []float64
	for spread := max(overallError, widest/math.Exp2(mostDoublings)); spread <= widest; spread *= math.Sqrt2 {
		for _, outliers := range []float64{0, 1 / max(count, 4)} {
			prior := Mixture{
				{Normal{0, spread}, 1 - outliers}, {Normal{0, outlierWidth * math.Hypot(spread, segmentError)}, outliers},
			}
			relative := spread / (priorScale * segmentError)
			logWeight := 2*math.Log(relative) - math.Log1p(relative*relative*relative)
			for _, d := range departures {
				// The departures average to 0, so they hold one number fewer than there are segments.
				logWeight += prior.logMarginal(d) * (count - 1) / count
			}
			priors, logWeights = append(priors, prior), append(logWeights, logWeight)
		}
	}
	const leastWeight = 1e-6
	total := floats.LogSumExp(logWeights)
	var weighed []weighedPrior
	for i, prior := range priors {
		if weight := math.Exp(logWeights[i] - total); weight > leastWeight {
			weighed = append(weighed, weighedPrior{prior, weight})
		}
	}
	return weighed
}
