package detect

import (
	"math"
	"slices"
)

// A baseline is what a series normally does. All of it is derived from the series' recent values,
// so only those are stored.
type baseline struct {
	marginal  marginal
	straight  bool // predictions are made from the values themselves, not from their normal scores
	predictor predictor
	residuals histogram
	stakes    []stake // for each bet
	usual     span    // a value outside is a spike
	steps     span    // a step from the last value that is outside is a leap
}

type span struct{ lo, hi float64 }

func (b *baseline) fit(values []float64, m *Model) {
	sorted := slices.Clone(values)
	slices.Sort(sorted)
	b.marginal.fit(sorted)
	b.usual = usualRange(sorted, spikeShare/m.design.FalseAlarmEvery)

	// Some series are linear in their values, and others in a transform of them, such as the logarithm.
	// On the wrong scale, the size of the errors goes with the level.
	b.straight = false
	bins, unevenness := b.fitPredictor(values)
	if b.predictor.order > 0 && b.marginal.scale > 0 {
		other := baseline{marginal: b.marginal, straight: true}
		if otherBins, otherUnevenness := other.fitPredictor(values); otherUnevenness < unevenness+1 {
			b.straight, b.predictor, bins = true, other.predictor, otherBins
		}
	}
	b.residuals = histogram{}
	b.residuals.fill(bins)
	b.stakes = setStakes(b.stakes[:0], m.rankBets, bins, &b.residuals, b.predictor.independence())
	b.steps = b.usualSteps(values, m)
}

// usualSteps has no limits unless the series wanders, so that it can leap without leaving its usual range.
func (b *baseline) usualSteps(values []float64, m *Model) span {
	const wandering = 0.25
	if b.predictor.unexplained > wandering {
		return span{math.Inf(-1), math.Inf(1)}
	}
	steps := make([]float64, len(values)-1)
	for i := range steps {
		steps[i] = values[i+1] - values[i]
	}
	slices.Sort(steps)
	return usualRange(steps, leapShare/m.design.FalseAlarmEvery)
}

func (b *baseline) transform(value float64) float64 {
	if b.straight {
		return b.marginal.standardScore(value)
	}
	return b.marginal.normalScore(value)
}

// fitPredictor returns the bins of the values' residuals, and by how many standard errors their size goes
// with the prediction.
func (b *baseline) fitPredictor(values []float64) (bins []int, unevenness float64) {
	scores := make([]float64, len(values))
	for i, v := range values {
		scores[i] = b.transform(v)
	}
	b.predictor.fit(scores)
	bins = make([]int, len(values))
	predictions := make([]float64, len(values))
	for i, z := range scores {
		predictions[i] = b.predictor.next()
		residual := b.predictor.residual(z)
		bins[i], scores[i] = binOf(residual), min(math.Abs(residual), 3)
	}
	return bins, math.Abs(correlation(predictions, scores)) * math.Sqrt(float64(len(values)))
}

// observe scores the next value's residual by its rank among all residuals so far, itself included.
func (b *baseline) observe(value float64) scores {
	bin := binOf(b.predictor.residual(b.transform(value)))
	b.residuals.add(bin)
	return b.residuals.ranks(bin).scores()
}
