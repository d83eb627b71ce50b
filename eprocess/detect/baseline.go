package detect

import (
	"math"
	"slices"
	"sort"
)

// A baseline is what a series normally does. All of it is derived from the series' recent values,
// so only those are stored.
type baseline struct {
	knots     []knot // the map from values to normal scores
	predictor predictor
	residuals histogram
	caution   []float64 // for each bet, the factor on its log gains
}

// A knot is a value of the baseline, with the share of values below it and up to it.
type knot struct {
	value, score float64
	ranks        cell
}

// knotSpacing is the least distance between the scores of neighbouring knots.
const knotSpacing = 0.1

func (b *baseline) fit(values []float64, bets []rankBet) {
	scratch := slices.Clone(values)
	slices.Sort(scratch)
	b.placeKnots(scratch)
	for i, v := range values {
		scratch[i] = b.normalScore(v)
	}
	b.predictor.fit(scratch)
	b.residuals = histogram{}
	bins := make([]int, len(values))
	for i, z := range scratch {
		bins[i] = binOf(b.predictor.residual(z))
	}
	b.residuals.fill(bins)
	b.calibrate(bins, bets)
}

func (b *baseline) placeKnots(sorted []float64) {
	b.knots = b.knots[:0]
	n := float64(len(sorted))
	due := 0.0 // the rank at which the next knot is far enough from the last
	for from := 0; from < len(sorted); {
		to := from + 1
		for to < len(sorted) && sorted[to] == sorted[from] {
			to++
		}
		if ranks := (cell{float64(from) / n, float64(to) / n}); ranks.hi > due || to == len(sorted) {
			b.knots = append(b.knots, knot{sorted[from], ranks.level(), ranks})
			due = normalCDF(normalQuantile(ranks.hi) + knotSpacing)
		}
		from = to
	}
}

// farthest limits the normal score of a value beyond all those of the baseline.
const farthest = 8

// normalScore interpolates between the knots. Beyond them it goes on at the slope from the median
// to the last knot, so that a leap stands out even in a series that wanders.
func (b *baseline) normalScore(value float64) float64 {
	i := b.above(value)
	var from, to knot
	switch {
	case i < len(b.knots) && b.knots[i].value == value:
		return b.knots[i].score
	case i == 0:
		from, to = b.knots[0], b.medianKnot()
	case i == len(b.knots):
		from, to = b.knots[i-1], b.medianKnot()
	default:
		from, to = b.knots[i-1], b.knots[i]
	}
	if from == to {
		return math.Copysign(farthest, value-from.value)
	}
	score := from.score + (to.score-from.score)*((value-from.value)/(to.value-from.value))
	return min(max(score, -farthest), farthest)
}

// above returns the index of the first knot at or above a value.
func (b *baseline) above(value float64) int {
	return sort.Search(len(b.knots), func(i int) bool { return b.knots[i].value >= value })
}

func (b *baseline) medianKnot() knot {
	return b.knots[sort.Search(len(b.knots)-1, func(i int) bool { return b.knots[i].ranks.hi >= 0.5 })]
}

func (b *baseline) median() float64 { return b.medianKnot().value }

// marginal scores a value among those of the baseline, whatever came before it.
func (b *baseline) marginal(value float64) scores {
	const tail = 1.0 / window
	ranks := cell{0, 1}
	if i := b.above(value); i < len(b.knots) && b.knots[i].value == value {
		ranks = b.knots[i].ranks
	} else {
		ranks.lo = min(normalCDF(b.normalScore(value)), 1-tail)
		ranks.hi = ranks.lo + tail
	}
	return ranks.scores()
}

// observe scores the next value's residual by its rank among all residuals so far, itself included.
func (b *baseline) observe(value float64) scores {
	bin := binOf(b.predictor.residual(b.normalScore(value)))
	b.residuals.add(bin)
	return b.residuals.ranks(bin).scores()
}

// calibrate plays each bet on the baseline itself. On independent ranks, the most that a bet wins in
// any stretch of n values is about ln n. A bet that won more has met dependence that the predictor
// missed, and its log gains are scaled down in proportion; by Jensen's inequality it stays fair.
func (b *baseline) calibrate(bins []int, bets []rankBet) {
	var table [binCount]scores
	for bin := range table {
		if ranks := b.residuals.ranks(bin); ranks.hi > ranks.lo {
			table[bin] = ranks.scores()
		}
	}
	b.caution = b.caution[:0]
	allowed := math.Log(float64(len(bins)))
	for _, bet := range bets {
		// A stretch that is still open may be a change under way, and doesn't count.
		var run, peak, most float64
		for _, bin := range bins {
			if run += bet.logGain(table[bin]); run <= 0 {
				if peak > most {
					most = peak
				}
				run, peak = 0, 0
			} else if run > peak {
				peak = run
			}
		}
		b.caution = append(b.caution, allowed/max(allowed, most))
	}
}
