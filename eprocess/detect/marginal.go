package detect

import (
	"math"
	"sort"
)

// A marginal is the distribution of a baseline's values, whatever their order.
type marginal struct {
	knots  []knot
	median float64
	scale  float64 // a standard deviation, from the knots
}

// A knot is a value of the baseline, with the share of values below it and up to it.
type knot struct {
	value, score float64
	ranks        cell
}

// knotScores are the normal scores at which knots are placed. They are few, and stay out of the tails: a
// rough map from values to scores would leave its mark on the residuals.
var knotScores = []float64{-2.4, -1.6, -1, -0.5, 0, 0.5, 1, 1.6, 2.4}

func (m *marginal) fit(sorted []float64) {
	m.knots, m.median = m.knots[:0], sorted[len(sorted)/2]
	for _, score := range knotScores {
		m.place(sorted, sorted[int(normalCDF(score)*float64(len(sorted)))])
	}
	if len(m.knots) == 1 {
		// Nearly all values are equal, and the others give the scale.
		m.knots = m.knots[:0]
		m.place(sorted, sorted[0])
		m.place(sorted, m.median)
		m.place(sorted, sorted[len(sorted)-1])
	}
	if m.scale = 0; len(m.knots) > 1 {
		m.scale = 1 / m.knots[0].slopeTo(m.knots[len(m.knots)-1])
	}
}

// place adds a knot at a value of the baseline, unless the last one is there.
func (m *marginal) place(sorted []float64, value float64) {
	if len(m.knots) > 0 && m.knots[len(m.knots)-1].value == value {
		return
	}
	n := float64(len(sorted))
	to := sort.Search(len(sorted), func(i int) bool { return sorted[i] > value })
	ranks := cell{float64(sort.SearchFloat64s(sorted, value)) / n, float64(to) / n}
	m.knots = append(m.knots, knot{value, ranks.level(), ranks})
}

func (k knot) slopeTo(other knot) float64 {
	return min((other.score-k.score)/(other.value-k.value), math.MaxFloat64)
}

// farthest limits the score of a value far beyond those of the baseline.
const farthest = 8

func clamp(score float64) float64 { return min(max(score, -farthest), farthest) }

func (m *marginal) standardScore(value float64) float64 { return clamp((value - m.median) / m.scale) }

// normalScore interpolates between the knots, and goes straight on beyond them, so that a leap stands
// out even in a series that wanders.
func (m *marginal) normalScore(value float64) float64 {
	if len(m.knots) == 1 {
		return clamp((value - m.median) * math.MaxFloat64)
	}
	first, last := m.knots[0], m.knots[len(m.knots)-1]
	switch {
	case value < first.value:
		return m.beyond(first, m.knots[1], value)
	case value > last.value:
		return m.beyond(last, m.knots[len(m.knots)-2], value)
	}
	i := 0
	for i < len(m.knots)-2 && value > m.knots[i+1].value {
		i++
	}
	from := m.knots[i]
	return clamp(from.score + (value-from.value)*from.slopeTo(m.knots[i+1]))
}

// beyond starts at the slope of the last stretch, and bends like a logarithm.
func (m *marginal) beyond(end, inner knot, value float64) float64 {
	reach := math.Copysign(max(math.Abs(end.value-m.median), math.Abs(end.value-inner.value)), value-end.value)
	return clamp(end.score + inner.slopeTo(end)*reach*math.Log1p((value-end.value)/reach))
}

// scores places a value among those of the baseline, whatever came before it.
func (m *marginal) scores(value float64) scores {
	for _, k := range m.knots {
		if k.value == value {
			return k.ranks.scores()
		}
	}
	const tail = 1.0 / window
	lo := min(normalCDF(m.normalScore(value)), 1-tail)
	return cell{lo, lo + tail}.scores()
}

// pastRecord is how many times further out than the last record a spike must be.
const pastRecord = 1.5

// usualRange returns the values that are no spike. On each side, a spike is half as far again from the median
// as any value so far, and has at most the given chance under a Pareto tail fitted to the furthest
// values, which overstates the chance under any lighter one.
func usualRange(sorted []float64, chance float64) span {
	const (
		tailSize     = 32
		lightestTail = 1.0 / 8 // the inverse of the largest Pareto index; it keeps steps between whole numbers from looking like spikes
	)
	n := len(sorted)
	median := sorted[n/2]
	reach := func(distance func(i int) float64) float64 {
		k := min(tailSize, n/8)
		if k == 0 || distance(k) <= 0 {
			return math.Inf(1) // too few values on this side to show its tail
		}
		logs := 0.0
		for i := range k {
			logs += math.Log(distance(i) / distance(k))
		}
		logs = max(logs, lightestTail*float64(k))
		// Hill's estimate with its uncertainty: P(distance > e^x × distance(k)) = (k+1)/(n+1) × (1 + x/logs)^-k.
		x := logs * (math.Pow(float64(k+1)/float64(n+1)/(chance/2), 1/float64(k)) - 1)
		return max(pastRecord*distance(0), distance(k)*math.Exp(x))
	}
	return span{
		median - reach(func(i int) float64 { return median - sorted[i] }),
		median + reach(func(i int) float64 { return sorted[n-1-i] - median }),
	}
}
