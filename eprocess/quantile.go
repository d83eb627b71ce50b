package eprocess

import (
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/monitord/monitord/internal/base/numeric"
)

// Quantile is the value below which a share Q of any distribution lies.
type Quantile struct {
	Q float64
}

func (Quantile) rows() Rows { return Rows{} }

func (q Quantile) build(m *Model) error {
	d := m.design
	switch {
	case d.Probabilities:
		return refuse("Design.Probabilities", "quantile needs a fixed allocation: "+
			"use Model eprocess.Mean, or eprocess.Bernoulli for a threshold")
	case !(q.Q >= 1e-6 && q.Q <= 1-1e-6):
		return refuse("Quantile.Q", "must be between 0 and 1, such as 0.5 for the median")
	case d.Ratio:
		m.checkValue = func(o Observation) error {
			if o.Value < 0 {
				return fmt.Errorf("%v is negative, and so has no ratio", o.Value)
			}
			return nil
		}
	}
	// With few values beyond it, a sample's quantile falls short of the real one, by far more than its spacing says.
	const valuesBeyond = 5
	m.scale.LearnsSpread, m.scale.Ranked = true, true
	if m.scale.Fewest = max(handful, valuesBeyond/min(q.Q, 1-q.Q)); d.TwoArms {
		m.scale.Fewest /= min(d.Allocation, 1-d.Allocation)
	}
	m.ladder = evenLadder(bernoulliFamily.typical, 0, longestStep)
	m.newProcess = func() Process {
		if d.TwoArms {
			return &quantileArms{ranks: ranks{model: m, q: q.Q}, pivots: make([]pivot, len(m.watched))}
		}
		return &quantile{ranks: ranks{model: m, q: q.Q}, watched: make([]sides, len(m.watched))}
	}
	return m.onlyMixture()
}

// ranks tallies each arm's values.
type ranks struct {
	model *Model
	q     float64
	n     [2]float64
	histogram[[2]float64]
}

func (r *ranks) add(arm Arm, x float64) {
	if r.dropped == 0 && len(r.bins) >= exactValues {
		// The finest bins cover an eighth of the span of the values that are nearest to the quantile.
		const near, finest = exactValues / 16, 1. / 8
		centre := r.index(r.q*(r.n[0]+r.n[1]), [2]float64{1, 1})
		width := r.bin(min(centre+near, exactValues-1)).least - r.bin(max(centre-near, 0)).least
		// The bins start finer than most data can keep them, in case these first values are unlike the rest.
		r.regroup(r.bin(centre).least, width*finest, finestBins)
	}
	r.n[arm]++
	r.at(x)[arm]++
}

// index returns the first bin by which so many values have come, with the arms weighted.
func (r *ranks) index(rank float64, weights [2]float64) int {
	seen := 0.0
	for i := range r.bins {
		tally := &r.bin(i).tally
		if seen += weights[0]*tally[0] + weights[1]*tally[1]; seen >= rank {
			return i
		}
	}
	return len(r.bins) - 1
}

// estimate returns an arm's quantile, with a variance from the spacing of the values around it.
func (r *ranks) estimate(arm Arm) armEstimate {
	n, q := r.n[arm], r.q
	if n == 0 {
		return armEstimate{}
	}
	var weights [2]float64
	weights[arm] = 1
	at := func(rank float64) float64 {
		b := r.bin(r.index(min(max(rank, 1), n), weights))
		return b.least + (b.most-b.least)/2
	}
	// The quantile's rank is binomial, so the values this many sd of it to each side are as many standard errors away.
	const errors = 2
	reach := errors * math.Sqrt(n*q*(1-q))
	stdErr := (at(n*q+reach) - at(n*q-reach)) / (2 * errors)
	return armEstimate{n, (at(n*q) + at(math.Floor(n*q)+1)) / 2, stdErr * stdErr}
}

// sides counts values strictly below and above a point. Ties count for neither side, which keeps every test valid.
type sides struct{ below, above float64 }

func (s *sides) add(x, point float64) {
	s.below, s.above = s.below+indicator(x < point), s.above+indicator(x > point)
}

func indicator(b bool) float64 {
	var i int
	if b {
		i = 1
	}
	return float64(i)
}

// around returns the counts that the bins prove, and the most that they allow.
func (r *ranks) around(arm Arm, point float64) (least, most sides) {
	for i := range r.bins {
		b := r.bin(i)
		count := b.tally[arm]
		if b.most < point {
			least.below += count
		} else if b.least > point {
			least.above += count
		} else {
			most.below, most.above = count*indicator(b.least < point), count*indicator(b.most > point)
		}
	}
	return least, sides{least.below + most.below, least.above + most.above}
}

func (r *ranks) Fault() string { return "" }

func (r *ranks) code(c *codec) *codec { return r.histogram.code(c).floats(&r.n[0], &r.n[1]) }

// quantile is the process of one sample's quantile: a sign test of every θ.
// See "One sample" in docs/methods/e-processes.md.
type quantile struct {
	ranks
	watched []sides
}

func (p *quantile) Observe(o Observation) {
	p.add(Control, o.Value)
	for i, theta := range p.model.watched {
		p.watched[i].add(o.Value, theta)
	}
}

// counts is exact for a watched θ. For any other it is the most that the bins and the watched values prove.
func (p *quantile) counts(theta float64) sides {
	if i := slices.Index(p.model.watched, theta); i >= 0 {
		return p.watched[i]
	}
	s, _ := p.around(Control, theta)
	for i, at := range p.model.watched {
		if at < theta {
			s.below = max(s.below, p.n[Control]-p.watched[i].above)
		} else {
			s.above = max(s.above, p.n[Control]-p.watched[i].below)
		}
	}
	return s
}

func (p *quantile) LogE(theta float64) float64 { return p.Evidence(theta, Both) }

func (p *quantile) Evidence(theta float64, side Side) float64 {
	n, q, s := p.n[Control], p.q, p.counts(theta)
	tooMany := func(count, share float64) float64 {
		return p.model.ladder.mix(Above, func(r *rung) float64 { return bernoulliTilt(n, count-n*share, share, r) })
	}
	switch {
	case n == 0:
		return 0
	case side == Above:
		return tooMany(s.above, 1-q)
	case side == Below:
		return tooMany(s.below, q)
	}
	return numeric.LogAddExp(tooMany(s.above, 1-q), tooMany(s.below, q)) - math.Ln2
}

func (p *quantile) Reaches(theta float64, side Side, logThreshold float64) bool {
	n, q, s, need := p.n[Control], p.q, p.counts(theta), oneSided(side, logThreshold)
	above := side != Below && binomialMayReach(n, s.above, 1-q, Above, need)
	return (above || side != Above && binomialMayReach(n, s.below, q, Above, need)) &&
		p.Evidence(theta, side) >= logThreshold
}

// interval searches the steps of the evidence, which are at the ends of the bins and at the watched values.
func (p *quantile) interval(side Side, logThreshold float64) (lo, hi float64) {
	accepted := func(theta float64) bool { return !p.Reaches(theta, side, logThreshold) }
	centre := p.index(p.q*p.n[Control], [2]float64{1, 0})
	if lo, hi = math.Inf(-1), math.Inf(1); !accepted(lo) {
		lo = p.bin(sort.Search(centre, func(i int) bool { return accepted(p.bin(i).least) })).least
	}
	if !accepted(hi) {
		nextRejected := func(i int) bool { return !accepted(p.bin(centre + i + 1).most) }
		hi = p.bin(centre + sort.Search(len(p.bins)-centre-1, nextRejected)).most
	}
	for _, at := range p.model.watched {
		if at < lo && accepted(math.Nextafter(at, lo)) || at > hi && accepted(math.Nextafter(at, hi)) {
			lo, hi = min(lo, at), max(hi, at)
		}
	}
	return lo, hi
}

func (p *quantile) clock() float64 { return p.n[Control] * p.q * (1 - p.q) }

func (p *quantile) Summary() Summary {
	s, e := p.model.summary(p.n[Control]), p.estimate(Control)
	s.Known, s.Estimate, s.StdErr = e.n > 0, e.mean, math.Sqrt(e.variance)
	return s
}

func (p *quantile) code(c codec) codec {
	for i := range p.watched {
		c.floats(&p.watched[i].below, &p.watched[i].above)
	}
	return *p.ranks.code(&c)
}

func (p *quantile) AppendBinary(b []byte) ([]byte, error) { return p.code(writer(b)).written() }

func (p *quantile) UnmarshalBinary(b []byte) error { return p.code(reader(b)).read() }
