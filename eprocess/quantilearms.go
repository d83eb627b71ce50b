package eprocess

import (
	"math"
	"slices"
	"sort"
)

// quantileArms compares two quantiles. If the control's is x, and θ holds, then the treatment's is known
// too, and the product of the arms' sign tests is an e-process. The evidence is its least over x.
// See "Quantile" in docs/methods/e-processes.md.
type quantileArms struct {
	ranks
	// pivots has an x for each watched θ, where the product is near its least, and so bounds it from above.
	pivots    []pivot
	refreshed float64 // the number of values when they were chosen
}

// pivotRows is the fewest values between two choices of the pivots. It bears on speed alone.
const pivotRows = 8

// pivot has each arm's quantile under θ, and the most values that can be on each side of it.
type pivot struct {
	at     [2]float64
	counts [2]sides
}

func (p *quantileArms) Observe(o Observation) {
	arm := o.Arm & 1
	p.add(arm, o.Value)
	if n := p.n[Control] + p.n[Treatment]; n-p.refreshed >= n*refreshAfter+pivotRows || n == 1 {
		p.refreshed = n
		for i, theta := range p.model.watched {
			p.pivots[i] = p.choosePivot(theta)
		}
		return
	}
	for i := range p.pivots {
		p.pivots[i].counts[arm].add(o.Value, p.pivots[i].at[arm])
	}
}

// carry returns the other arm's quantile under θ, if this arm's is x.
func (p *quantileArms) carry(from Arm, x, theta float64) float64 {
	switch ratio := p.model.design.Ratio; {
	case ratio && from == Control:
		return x * theta
	case ratio:
		return x / max(theta, 1e-200)
	case from == Control:
		return x + theta
	}
	return x - theta
}

// choosePivot takes the quantile of both arms together, with θ taken out of the treatment's values.
func (p *quantileArms) choosePivot(theta float64) (v pivot) {
	wanted := p.q * (p.n[Control] + p.n[Treatment])
	seen, next := 0.0, 0
	for i := 0; i < len(p.bins) && seen < wanted; i++ {
		v.at = [2]float64{p.bin(i).most, p.carry(Control, p.bin(i).most, theta)}
		seen += p.bin(i).tally[Control]
		for ; next < len(p.bins) && p.bin(next).most <= v.at[Treatment]; next++ {
			seen += p.bin(next).tally[Treatment]
		}
	}
	for arm, at := range v.at {
		_, v.counts[arm] = p.around(Arm(arm), at)
	}
	return v
}

// signTest is a beta-binomial e-process for the number of an arm's values that are below its quantile.
type signTest struct {
	n, q float64
	// best is the number at which it is least.
	best float64
	// size is how many observations its prior is worth, and start is that prior's kernel.
	size, start float64
	// maximised puts the best alternative in place of the prior.
	maximised bool
}

// signPrior is how many observations the prior of a signTest is worth, at the median. TestLawTheIntervalIsSharp
// holds it to its purpose.
const signPrior = 60

func (p *quantileArms) signTest(arm Arm) signTest {
	n, q := p.n[arm], p.q
	size := signPrior / (4 * q * (1 - q))
	return signTest{n, q, min(max(n*q+0.5-q, 0), n), size, betaKernel(size*q, size*(1-q), q), false}
}

func (s signTest) at(below float64) float64 {
	if s.n == 0 {
		return 0
	}
	if s.maximised {
		return s.n * bernoulliDivergence(below/s.n, s.q)
	}
	// best is approximate, by far less than this.
	const bestSlack = 1e-5
	return betaKernel(s.size*s.q+below, s.size*(1-s.q)+s.n-below, s.q) - s.start - bestSlack
}

// tooMany is the evidence that the quantile is lower than a point with at least so many values below it.
func (s signTest) tooMany(below float64) float64 { return s.at(max(below, s.best)) }

// tooFew is the evidence that the quantile is higher than a point with at least so many values above it.
func (s signTest) tooFew(above float64) float64 { return s.at(min(s.n-above, s.best)) }

// runningSums holds each arm's number of values in the bins before each.
type runningSums [maxBins + 1][2]float64

func (p *quantileArms) accumulate(sums *runningSums) {
	for i := range p.bins {
		tally := &p.bin(i).tally
		sums[i+1] = [2]float64{sums[i][0] + tally[0], sums[i][1] + tally[1]}
	}
}

// interval takes, of the pairs of quantiles that the sign tests accept together, those furthest apart each way.
func (p *quantileArms) interval(side Side, logThreshold float64) (lo, hi float64) {
	var sums runningSums
	p.accumulate(&sums)
	lo, hi = math.Inf(-1), math.Inf(1)
	if side != Below {
		lo = p.closest(&sums, Control, logThreshold)
	}
	if side != Above {
		if hi = 0 - p.closest(&sums, Treatment, logThreshold); p.model.design.Ratio {
			hi = 1 / max(0-hi, 0)
		}
	}
	return lo, hi
}

// closest is the least accepted difference, or ratio, of the other arm's quantile to that of the arm low.
func (p *quantileArms) closest(sums *runningSums, low Arm, logThreshold float64) float64 {
	high, size := 1-low, len(p.bins)
	lowTest, highTest := p.signTest(low), p.signTest(high)
	falling := func(j int) float64 { return highTest.tooFew(p.n[high] - sums[j][high]) }
	i := sort.Search(size, func(i int) bool { return sums[i+1][low] > lowTest.best })
	left := logThreshold - lowTest.tooMany(0)
	j := sort.Search(size, func(j int) bool { return falling(j) < left })
	least := math.Inf(1)
	for needed := falling(j); i <= size; i++ {
		if i < size && sums[i+1][low] == sums[i][low] {
			continue
		}
		for left = logThreshold - lowTest.tooMany(sums[i][low]); needed >= left; {
			if j == size || sums[j][high] >= highTest.best {
				return least
			}
			if j++; sums[j][high] > sums[j-1][high] {
				needed = falling(j)
			}
		}
		if i == size || j == 0 {
			return math.Inf(-1)
		}
		switch x, y := p.bin(i).most, p.bin(j-1).least; {
		case !p.model.design.Ratio:
			least = min(least, y-x)
		case y == 0:
			return 0
		default:
			least = min(least, y/x)
		}
	}
	return least
}

// exceeds is the evidence that the other arm's quantile is higher than θ and that of the arm low make it.
// It stops looking for the least once it has found a value under enough.
func (p *quantileArms) exceeds(low Arm, theta, enough float64) float64 {
	return p.leastOver(low, theta, enough, p.signTest(low), p.signTest(1-low))
}

func (p *quantileArms) leastOver(low Arm, theta, enough float64, lowTest, highTest signTest) float64 {
	high := 1 - low
	var sums runningSums
	p.accumulate(&sums)
	// Between one bin's greatest value and the next's, the first term stays and the second falls.
	rising := func(i int) float64 { return lowTest.tooMany(sums[i][low]) }
	falling := func(i int) float64 {
		if i == len(p.bins) {
			return highTest.tooFew(0)
		}
		point := p.carry(low, p.bin(i).most, theta)
		above := sort.Search(len(p.bins), func(j int) bool { return p.bin(j).least > point })
		return highTest.tooFew(p.n[high] - sums[above][high])
	}
	// A span of bins can't go below its first rising term plus its last falling one.
	type span struct {
		from, to        int
		rising, falling float64
	}
	least := math.Inf(1)
	spans := append(make([]span, 0, 16), span{0, len(p.bins), rising(0), falling(len(p.bins))})
	for len(spans) > 0 && least >= enough {
		s := spans[len(spans)-1]
		spans = spans[:len(spans)-1]
		switch middle := (s.from + s.to) / 2; {
		case s.rising+s.falling >= least:
		case s.from == s.to:
			least = s.rising + s.falling
		default:
			left := span{s.from, middle, s.rising, falling(middle)}
			right := span{middle + 1, s.to, rising(middle + 1), s.falling}
			if left.rising+left.falling < right.rising+right.falling {
				left, right = right, left
			}
			spans = append(spans, left, right)
		}
	}
	return least
}

func (p *quantileArms) LogE(theta float64) float64 { return p.Evidence(theta, Both) }

// Evidence needs no halving for two sides, as each is at most the product at the true quantiles.
func (p *quantileArms) Evidence(theta float64, side Side) float64 {
	if theta < p.model.lo {
		return outOfRange(false, side)
	}
	logE := math.Inf(-1)
	for low, against := range [2]Side{Below, Above} {
		if side != against {
			logE = max(logE, p.exceeds(Arm(low), theta, math.Inf(-1)))
		}
	}
	return logE
}

func (p *quantileArms) Reaches(theta float64, side Side, logThreshold float64) bool {
	i := slices.Index(p.model.watched, theta)
	if i < 0 || logThreshold <= 0 {
		return p.Evidence(theta, side) >= logThreshold
	}
	for low, against := range [2]Side{Below, Above} {
		if side != against && p.mayExceed(&p.pivots[i], Arm(low), logThreshold) &&
			p.exceeds(Arm(low), theta, logThreshold) >= logThreshold {
			return true
		}
	}
	return false
}

// mayExceed tries the pivot: first with a bound on the maximised likelihood ratios, then with the sign tests.
func (p *quantileArms) mayExceed(v *pivot, low Arm, logThreshold float64) bool {
	high, q := 1-low, p.q
	below, above := v.counts[low].below, v.counts[high].above
	bound := func(n, count, share float64) float64 {
		excess := count - n*share
		if excess <= 0 {
			return 0
		}
		return excess * excess / (2 * min(n*share*(1-share), count*(n-count)/n))
	}
	return bound(p.n[low], below, q)+bound(p.n[high], above, 1-q) >= logThreshold &&
		p.signTest(low).tooMany(below)+p.signTest(high).tooFew(above) >= logThreshold
}

func (p *quantileArms) Summary() Summary {
	return p.model.compare([2]armEstimate{p.estimate(Control), p.estimate(Treatment)})
}

func (p *quantileArms) code(c codec) codec {
	for i := range p.pivots {
		for v, arm := &p.pivots[i], 0; arm < 2; arm++ {
			c.floats(&v.at[arm], &v.counts[arm].below, &v.counts[arm].above)
		}
	}
	return *p.ranks.code(&c).floats(&p.refreshed)
}

func (p *quantileArms) AppendBinary(b []byte) ([]byte, error) { return p.code(writer(b)).written() }

func (p *quantileArms) UnmarshalBinary(b []byte) error { return p.code(reader(b)).read() }
