package detect

import "math"

// maxOrder is the largest number of earlier values from which the next is predicted.
const maxOrder = 16

// A predictor is an autoregression on scores.
type predictor struct {
	order       int
	weights     [maxOrder]float64
	recent      [maxOrder]float64 // newest first
	mean        float64
	unexplained float64 // the residuals' share of the variance
	spread      float64 // of the residuals
}

// fit solves the Yule-Walker equations by the Durbin-Levinson recursion and picks the order by the
// Bayesian information criterion. A positive first lag is taken on less evidence, because missing
// one is what causes false alarms.
func (p *predictor) fit(scores []float64) {
	*p = predictor{spread: 1, unexplained: 1}
	n := float64(len(scores))
	for _, score := range scores {
		p.mean += score / n
	}
	centred := make([]float64, len(scores))
	for i, score := range scores {
		centred[i] = score - p.mean
	}
	orders := min(maxOrder, len(scores)/8)
	var covariance [maxOrder + 1]float64
	for lag := range orders + 1 {
		covariance[lag] = dot(centred[lag:], centred) / n
	}
	variance := covariance[0]
	if variance < 1e-20 {
		return
	}
	p.spread = math.Sqrt(variance)
	best := n * math.Log(variance)
	var weights [maxOrder]float64
	for order := 1; order <= orders; order++ {
		partial := covariance[order]
		for j := range order - 1 {
			partial -= weights[j] * covariance[order-1-j]
		}
		partial /= variance
		previous := weights
		for j := range order - 1 {
			weights[j] -= partial * previous[order-2-j]
		}
		weights[order-1] = partial
		variance *= 1 - partial*partial
		criterion := n*math.Log(variance) + float64(order)*math.Log(n)
		if criterion < best || order == 1 && partial*math.Sqrt(n) > 1 {
			best = min(best, criterion)
			p.unexplained = variance / covariance[0]
			p.order, p.weights, p.spread = order, weights, math.Sqrt(variance)
		}
	}
}

// residual returns the error in predicting the next score, in units of the usual error, and moves on.
func (p *predictor) residual(score float64) float64 {
	prediction := p.next()
	score -= p.mean
	copy(p.recent[1:], p.recent[:p.order-min(p.order, 1)])
	p.recent[0] = score
	return (score - prediction) / p.spread
}

// dot is written out because the result must not depend on the processor or on how the slices are
// aligned, as it may with vector instructions: a restored detector has to match the original exactly.
func dot(a, b []float64) (sum float64) {
	b = b[:len(a)]
	for i, x := range a {
		sum += x * b[i]
	}
	return sum
}

// next is the prediction of the next score, less the mean.
func (p *predictor) next() float64 { return dot(p.weights[:p.order], p.recent[:]) }

// correlation is 0 when either series is constant.
func correlation(a, b []float64) float64 {
	n := float64(len(a))
	var sumA, sumB float64
	for i := range a {
		sumA, sumB = sumA+a[i], sumB+b[i]
	}
	spread := (dot(a, a) - sumA*sumA/n) * (dot(b, b) - sumB*sumB/n)
	if !(spread > 0) {
		return 0
	}
	return (dot(a, b) - sumA*sumB/n) / math.Sqrt(spread)
}

// independence is the variance of a long mean of independent scores over that of these, at most 1.
func (p *predictor) independence() float64 {
	fading := 1.0
	for _, weight := range p.weights[:p.order] {
		fading -= weight
	}
	return min(max(fading*fading/p.unexplained, 1e-9), 1)
}
