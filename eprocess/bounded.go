package eprocess

import (
	"fmt"
	"math"

	"github.com/monitord/monitord/internal/base/numeric"
)

const (
	// A step on the ladder of one sample is the share of the wealth that the worst possible value would lose.
	typicalRisk, largestRisk = 0.5, 0.95
	// typicalBoundedBet is larger than for 0s and 1s, as other bounded data vary less.
	typicalBoundedBet = 0.7
)

// Bounded is the mean of any distribution between known limits.
type Bounded struct {
	Min, Max                       float64
	Counts, Covariate, Denominator bool // see [ModelSpec]
}

func (b Bounded) rows() Rows {
	return Rows{Counts: b.Counts, Covariate: b.Covariate, Denominator: b.Denominator}
}

func (b Bounded) build(m *Model) error {
	d := m.design
	m.scale.LearnsSpread, m.scale.OfRange = true, true
	switch {
	case !(b.Max-b.Min >= 1/MaxValue && b.Min >= -MaxValue && b.Max <= MaxValue):
		return refuse("Bounded.Max", "bounded needs limits, with min below max; "+
			"without any, use Model eprocess.Mean for two arms, or quantile")
	case d.Ratio && b.Min < 0:
		return refuse("Ratio", "a ratio needs values that can't be negative: use the scale difference")
	}
	m.origin, m.span = b.Min, b.Max-b.Min
	m.checkValue = func(o Observation) error {
		// A sum may be off by its rounding.
		count := m.count(&o)
		slack := 1e-12 * (count - 1) * max(math.Abs(b.Min), math.Abs(b.Max))
		if o.Value < count*b.Min-slack || o.Value > count*b.Max+slack {
			return fmt.Errorf("%v is not between %v and %v", o.Value, count*b.Min, count*b.Max)
		}
		return nil
	}
	m.limitMeans(b.Min, b.Max)
	switch {
	case d.needsResiduals():
		return buildMean(m)
	case d.TwoArms:
		m.newProcess = func() Process { return &boundedArms{bets: m.newBets(), centres: [2]float64{0.5, 0.5}} }
		return m.useBets(typicalBoundedBet, !d.Counts)
	}
	m.ladder = evenLadder(typicalRisk, 0, largestRisk)
	m.newProcess = func() Process { return &bounded{model: m} }
	return m.onlyMixture()
}

var logTwiceTuned, logTwiceRest = math.Log(2*tunedShare) + roundingSlack, math.Log(2*(1-tunedShare)) + roundingSlack

// A lot is so many values of x, as a share of the span.
type lot struct{ x, times float64 }

// lots takes a row that sums several values to be all at the limits, which is the worst case for a bet.
func (m *Model) lots(o *Observation) (lots [2]lot, sum float64) {
	count := m.count(o)
	sum = min(max((o.Value-count*m.origin)/m.span, 0), count)
	if count == 1 {
		return [2]lot{{sum, 1}}, sum
	}
	return [2]lot{{0, count - sum}, {1, sum}}, sum
}

// powers sums the first four powers of values less the first of them.
type powers struct {
	n, first, total float64
	cost
}

func (p *powers) add(l lot) {
	if p.n == 0 {
		p.first = l.x
	}
	p.n, p.total = p.n+l.times, p.total+l.times*(l.x-p.first)
	p.cost.add(l.x-p.first, l.times)
}

// about returns the sums of the values less theta, and of their powers.
func (p *powers) about(theta float64) (float64, cost) {
	s := p.first - theta
	return p.total + p.n*s, cost{
		max(p.squares+s*(2*p.total+s*p.n), 0),
		p.cubes + s*(3*p.squares+s*(3*p.total+s*p.n)),
		p.fourths + s*(4*p.cubes+s*(6*p.squares+s*(4*p.total+s*p.n))),
	}
}

func (p *powers) absorb(other *powers) {
	if p.n == 0 {
		p.first = other.first
	}
	sum, sums := other.about(p.first)
	p.n, p.total = p.n+other.n, p.total+sum
	p.merge(sums, 1)
}

// deviations is the sum of the squared deviations from the mean.
func (p *powers) deviations() float64 { return max(p.squares-p.total*p.total/max(p.n, 1), 0) }

// variance is a forecast: it starts from the largest possible, and soon forgets that.
func (p *powers) variance() float64 { return (p.deviations() + 0.25/(p.n+1)) / max(p.n, 1) }

func (p *powers) code(c *codec) *codec {
	p.cost.code(c)
	return c.floats(&p.n, &p.first, &p.total)
}

// bounded is the process of a bounded mean: the wealth from betting against θ. The wealth of each stake
// is bounded from below, for every θ at once, by the powers of the values and their extremes.
// See "One sample" in docs/methods/e-processes.md.
type bounded struct {
	model *Model
	powers
	least, most float64
	// tuned holds the bets against the null, below and above, that suit the design's effect.
	tuned [2]struct{ logWealth, stakes float64 }
}

func (p *bounded) Observe(o Observation) {
	m := p.model
	lots, _ := m.lots(&o)
	if m.design.Effect != 0 {
		p.betOnEffect(lots)
	}
	for _, l := range lots {
		if l.times == 0 {
			continue
		}
		if p.n == 0 {
			p.least = l.x
		}
		p.least, p.most = min(p.least, l.x), max(p.most, l.x)
		p.add(l)
	}
}

func (p *bounded) modelOf() *Model { return p.model }

func (p *bounded) sum(other, old poolable) poolable {
	into := reuse[bounded](old)
	*into = *p
	o, ok := other.(*bounded)
	if !ok || o.n == 0 {
		return into
	}
	if p.n == 0 {
		into.least = o.least
	}
	into.least, into.most = min(into.least, o.least), max(p.most, o.most)
	into.absorb(&o.powers)
	for i, bet := range o.tuned {
		into.tuned[i].logWealth += bet.logWealth
		into.tuned[i].stakes += bet.stakes
	}
	return into
}

func (p *bounded) betOnEffect(lots [2]lot) {
	m := p.model
	null, effect := p.share(m.design.Null), m.design.Effect/m.span
	best := effect / (p.variance() + effect*effect)
	for i, stake := range [2]float64{-min(best, largestRisk/room(null, Below)), min(best, largestRisk/room(null, Above))} {
		for _, l := range lots {
			if l.times > 0 {
				p.tuned[i].logWealth += l.times * math.Log(1+stake*(l.x-null))
				p.tuned[i].stakes += l.times * stake
			}
		}
	}
}

func (p *bounded) share(theta float64) float64 { return (theta - p.model.origin) / p.model.span }

// room is how far a value can fall short of θ on the side of a bet.
func room(theta float64, side Side) float64 {
	if side == Below {
		theta = 1 - theta
	}
	return max(theta, 1e-30)
}

// worstLots is the Gauss-Radau rule: of all data that have these powers and go no further than these against a
// bet on the side, those that leave it the least wealth. They lie at the extreme and at two other points.
func (p *bounded) worstLots(side Side) [3]lot {
	end, sign := p.least, float64(side)
	if side == Below {
		end = p.most
	}
	sum, sums := p.about(end)
	if !(sum*sign > 0 && sums.squares > 0) {
		return [3]lot{{end, p.n}}
	}
	// The other points are Gauss's rule for the values less end, each weighted by itself.
	mean := sums.squares / sum
	variance := sums.cubes/sum - mean*mean
	lots := [3]lot{1: {mean, sum / mean}}
	if variance > 1e-9*mean*mean {
		lean := (sums.fourths/sum - mean*(3*variance+mean*mean)) / (2 * variance)
		reach := math.Sqrt(lean*lean + variance)
		if low, high := mean+lean-reach, mean+lean+reach; low*sign > 1e-9*mean*sign && high*sign > 1e-9*mean*sign {
			lots[1] = lot{low, sum * (reach + lean) / (2 * reach * low)}
			lots[2] = lot{high, sum * (reach - lean) / (2 * reach * high)}
		}
	}
	lots[0].times = max(p.n-lots[1].times-lots[2].times, 0)
	for i := range lots {
		lots[i].x = min(max(lots[i].x+end, p.least), p.most)
	}
	return lots
}

// wealth is one-sided, and takes θ as a share of the span.
func (p *bounded) wealth(theta float64, side Side) float64 {
	sum, sums := p.about(theta)
	lots, perRoom, furthest := p.worstLots(side), 1/room(theta, side), max(theta-p.least, p.most-theta)
	logE := p.model.ladder.mix(side, func(r *rung) float64 {
		stake := r.step * perRoom
		if math.Abs(stake*furthest) < logSeriesBelow {
			const quarterAndRest = 0.257 // the fourth term's 1/4, with room for all later ones
			return stake * (sum - stake*(sums.squares/2-stake*(sums.cubes*(1./3)-stake*sums.fourths*quarterAndRest)))
		}
		logWealth := 0.0
		for _, l := range lots {
			if l.times > 0 {
				logWealth += l.times * math.Log(1+stake*(l.x-theta))
			}
		}
		return logWealth
	})
	if p.model.design.Effect == 0 {
		return logE
	}
	return numeric.LogAddExp(logE+math.Log(1-tunedShare), p.tunedWealth(theta, side)+math.Log(tunedShare))
}

func (p *bounded) tunedWealth(theta float64, side Side) float64 {
	t := p.tuned[(side+1)/2]
	return t.logWealth - t.stakes*(theta-p.share(p.model.design.Null))
}

func (p *bounded) LogE(theta float64) float64 { return p.Evidence(theta, Both) }

func (p *bounded) Evidence(theta float64, side Side) float64 {
	switch m := p.model; {
	case theta < m.lo || theta > m.hi:
		return outOfRange(theta > m.hi, side)
	case p.n == 0:
		return 0
	case side == Both:
		return numeric.LogAddExp(p.wealth(p.share(theta), Below), p.wealth(p.share(theta), Above)) - math.Ln2
	}
	return p.wealth(p.share(theta), side)
}

// Reaches uses that y − ln(1 + y) is at least y²/(2 + 4y/3) for a gain y, and y²/2 for a loss.
func (p *bounded) Reaches(theta float64, side Side, logThreshold float64) bool {
	m, share := p.model, p.share(theta)
	need, may := oneSided(side, logThreshold), theta < m.lo || theta > m.hi
	if m.design.Effect != 0 {
		// Either the tuned bet or the ladder brings half of the evidence.
		need = logThreshold - logTwiceRest
		may = may || max(p.tunedWealth(share, Below), p.tunedWealth(share, Above)) >= logThreshold-logTwiceTuned
	}
	if !may {
		sum, sums := p.about(share)
		lean := Side(math.Copysign(1, sum))
		possible, gain := room(share, lean), max(float64(lean)*(p.most-share), float64(lean)*(p.least-share))
		spread := 2 * max(sums.squares-gain*math.Abs(sum), sums.squares*possible/(possible+gain*2/3))
		may = mayReach(sum, spread, side, need)
	}
	return may && p.Evidence(theta, side) >= logThreshold
}

func (p *bounded) clock() float64 {
	null := p.share(p.model.design.Null)
	possible := room(null, Side(math.Copysign(1, p.first+p.total/p.n-null)))
	return p.deviations() / (possible * possible)
}

func (p *bounded) Fault() string { return "" }

func (p *bounded) Summary() Summary {
	m := p.model
	s := m.summary(math.Round(p.n))
	if p.n > 0 {
		s.Known, s.Estimate = true, min(max(m.origin+m.span*(p.first+p.total/p.n), m.lo), m.hi)
		s.StdErr = m.span * math.Sqrt(p.deviations()/max(p.n-1, 1)/p.n)
	}
	return s
}

func (p *bounded) code(c codec) codec {
	below, above := &p.tuned[0], &p.tuned[1]
	return *p.powers.code(&c).floats(&p.least, &p.most, &below.logWealth, &below.stakes, &above.logWealth, &above.stakes)
}

func (p *bounded) AppendBinary(b []byte) ([]byte, error) { return p.code(writer(b)).written() }

func (p *bounded) UnmarshalBinary(b []byte) error { return p.code(reader(b)).read() }
