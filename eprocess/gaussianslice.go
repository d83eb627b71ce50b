package eprocess

import "math"

// ObserveUntil feeds values to a process of one sample until its evidence against θ reaches the threshold. It returns
// how many it took, and whether it did. That is the same as Observe and Reaches for each in turn, and
// for gaussian several times faster. Each value must have passed [Model.Check].
func ObserveUntil(p Process, values []float64, theta float64, side Side, logThreshold float64) (taken int, reached bool) {
	g, _ := p.(*gaussian)
	for taken < len(values) && !reached {
		p.Observe(Observation{Value: values[taken], Count: 1})
		taken++
		if reached = p.Reaches(theta, side, logThreshold); !reached && g != nil && g.model.ladder != nil {
			taken += g.observeQuiet(values[taken:], theta, side, logThreshold)
		}
	}
	return taken, reached
}

// observeQuiet takes pairs of values for as long as the walk stays within a distance of θ at which it falls
// short of the threshold now, and so at all later times.
func (p *gaussian) observeQuiet(values []float64, theta float64, side Side, logThreshold float64) (taken int) {
	if p.last.count != 0 || logThreshold <= 0 {
		return 0
	}
	m, sd := p.model, p.model.sd
	safe := sd * math.Sqrt(2*p.n*m.ladder.need(side, logThreshold))
	if now := math.Abs(p.excess(theta)); now > safe {
		// Near the boundary, try most of the way to where the evidence's slope says that it is. Then check that.
		const mostOfTheWay = 0.8
		further := now + (logThreshold-p.evidence(theta, side, 1))*mostOfTheWay*p.n*sd*sd/now
		if max(m.evidence(p.n, further, theta, side), m.evidence(p.n, -further, theta, side)) < logThreshold-roundingSlack {
			safe = further
		}
	}
	n, sum, squares, origin, gap, perPair := p.n, p.total, p.squares, p.origin, p.origin-theta, 1/(sd*sd*2)
	aboutOrigin := p.aboutOrigin
	for ; taken+1 < len(values); taken += 2 {
		first, second := values[taken]-origin, values[taken+1]-origin
		half := sum + first
		whole := half + second
		if math.Abs(half+(n+1)*gap) >= safe || math.Abs(whole+(n+2)*gap) >= safe {
			break
		}
		n, sum, squares = n+2, whole, squares+float64((second-first)*(second-first)*perPair)
		aboutOrigin = aboutOrigin + float64(first*first) + float64(second*second)
	}
	p.n, p.total, p.squares, p.terms = n, sum, squares, p.terms+float64(taken/2)
	p.aboutOrigin, p.rows = aboutOrigin, p.rows+float64(taken)
	return taken
}
