package eprocess

import (
	"cmp"
	"math"
	"slices"

	"github.com/monitord/monitord/internal/base/numeric"
)

// Simple tests one member of a family against another, by their means: θ is 0 under H0 and 1 under H1.
type Simple struct {
	Family Family
	H0, H1 float64
}

func (s Simple) rows() Rows {
	if s.Family == nil {
		return Rows{}
	}
	return s.Family.rows()
}

type simple struct {
	*totalsModel
	pair Simple
	// The log likelihood ratio of H1 to H0 is slope × (sum − count × H0) − count × cost.
	slope, cost float64
}

func (s Simple) build(m *Model) error {
	d := &m.design
	switch {
	case s.Family == nil:
		return refuse("Simple.Family", "simple needs the family of its two distributions: gaussian, bernoulli, poisson or exponential")
	case d.TwoArms:
		return refuse("Design.Arms", "simple takes one sample; to compare arms, use Model %T", s.Family)
	case d.Null != 0:
		return refuse("Design.Null", "is always 0 for simple, which stands for Simple.H0: remove it")
	case d.Alternative == Below:
		return refuse("Design.Alternative", "is always Simple.H1 for simple: remove it")
	}
	t, members, err := newTotalsModel(m, s.Family, simpleProbe, Design{})
	if err != nil {
		return err
	}
	m.checkCount = checkWholeCount
	for _, h := range []struct {
		key  string
		mean float64
	}{{"Simple.H0", s.H0}, {"Simple.H1", s.H1}} {
		if !(h.mean > members.lo && h.mean < members.hi && math.Abs(h.mean) <= MaxValue) {
			return refuse(h.key, "must be a %T mean, strictly between %v and %v", s.Family, members.lo, members.hi)
		}
	}
	cost := members.divergence(s.H0, s.H1)
	test := simple{t, s, (cost + members.divergence(s.H1, s.H0)) / (s.H1 - s.H0), cost}
	if !(cost > 0 && cost < MaxValue) {
		return refuse("Simple.H1", "must differ from Simple.H0, and by less than 1e25 standard deviations")
	}
	if m.lo, m.hi, t.support = 0, 1, []float64{0, 1}; members.sd > 0 {
		t.centre = s.H0
	}
	t.estimate = func(x sample, into *Summary) {
		if test.logRatio(x) > 0 {
			into.Estimate = 1
		}
	}
	return test.chooseCollection()
}

// simpleProbe is a mean that every family allows.
const simpleProbe = 0.5

func (s simple) chooseCollection() error {
	var against func(x sample, h int) float64
	collection := s.design.Collection
	starred, isStarred := collection.(Starred)
	if isStarred {
		collection = orMixture(starred.Of)
	}
	switch c := collection.(type) {
	case Mixture, LikelihoodRatio:
		against = func(x sample, h int) float64 { return s.logRatio(x) * float64(1-2*h) }
	case SavageDickey:
		weights, err := priorWeights(c.Prior)
		if err != nil {
			return err
		}
		against = func(x sample, h int) float64 { return s.logMarginal(x, h, weights[h]) }
	case BBW:
		w := cmp.Or(c.W, 0.5)
		if !(w > 0 && w < 1) {
			return refuse("BBW.W", "must lie between 0 and 1")
		}
		against = func(x sample, h int) float64 { return s.bbw(x, h, w) }
	case Kiefer, Vovk:
		return refuse("Design.Collection", "for simple, the confidence estimator of Kiefer and of Vovk is bbw")
	default:
		return refuse("Design.Collection", "simple takes likelihood-ratio, savage-dickey or bbw")
	}
	s.evidence = func(x sample, theta float64, side Side) float64 {
		switch {
		case theta < 0.5 && side != Below:
			return against(x, 0)
		case theta >= 0.5 && side != Above:
			return against(x, 1)
		}
		return 0 // no alternative lies on that side
	}
	if isStarred {
		s.star(func(theta float64) float64 { return s.mean(int(math.Round(theta))) })
	}
	if s.design.FixedSize() {
		return s.fixSize()
	}
	return nil
}

// priorWeights returns the weight of H1 in the prior that is used against each hypothesis: (25) of the paper.
func priorWeights(prior Prior) (weights [2]float64, err error) {
	for h := range weights {
		var points Points
		switch prior := prior.(type) {
		case nil:
			points = Points{{0, 1}, {1, 1}}
		case Points:
			points = prior
		case Around:
			points = prior(float64(h))
		}
		if len(points) == 0 {
			return weights, refuse("SavageDickey.Prior", "for simple, a prior has positive weights on 0 and 1 alone")
		}
		total := 0.0
		for _, p := range points {
			if p.Theta != 0 && p.Theta != 1 || !(p.Weight > 0) {
				return weights, refuse("SavageDickey.Prior", "for simple, a prior has positive weights on 0 and 1 alone")
			}
			total, weights[h] = total+p.Weight, weights[h]+p.Theta*p.Weight
		}
		weights[h] /= total
	}
	return weights, nil
}

func (s simple) mean(h int) float64 { return [...]float64{s.pair.H0, s.pair.H1}[h] }

func (s simple) logRatio(x sample) float64 {
	return s.slope*(x.excess-x.count*(s.pair.H0-s.centre)) - x.count*s.cost
}

// logMarginal is ln of ((1 − w)p₀ + wp₁)/pₕ.
func (s simple) logMarginal(x sample, h int, w float64) float64 {
	if h == 0 {
		return numeric.LogAddExp(math.Log1p(-w), math.Log(w)+s.logRatio(x))
	}
	return numeric.LogAddExp(math.Log1p(-w)-s.logRatio(x), math.Log(w))
}

// bbw is (31) of the paper. Each e-value is divided by the true mass of its side of the cut, which
// for whole-number data is not quite the w or 1 − w of (30).
func (s simple) bbw(x sample, h int, w float64) float64 {
	// low is the hypothesis with the lower mean, which the sums below the cut speak for.
	low, lowWeight := 0, 1-w
	if s.slope < 0 {
		low, lowWeight = 1, w
	}
	lower, upper := s.law(x, s.mean(low)), s.law(x, s.mean(1-low))
	// surplus is the mass below a cut less its aim, 1 − lowWeight, written with the small tails.
	surplus := func(cut float64) float64 {
		_, missedLower := lower.tails(cut)
		missedUpper, _ := upper.tails(cut)
		return (2*lowWeight - 1) + ((1-lowWeight)*missedUpper - lowWeight*missedLower)
	}
	cut := numeric.Root(surplus, lower.lo, upper.hi+1)
	if lower.discrete {
		cut = math.Round(cut)
		if math.Abs(surplus(cut+1)) < math.Abs(surplus(cut)) {
			cut++
		}
	}
	massBelow := 1 - lowWeight + surplus(cut)
	switch below := s.sum(x) < cut; {
	case below == (h == low):
		return logZero
	case below:
		return s.logMarginal(x, h, w) - math.Log(max(massBelow, 1e-12))
	}
	return s.logMarginal(x, h, w) - math.Log(max(1-massBelow, 1e-12))
}

// hull returns the ends of the points that are not rejected. If all are, it spans them all.
func hull(support []float64, excess func(float64) float64) (lo, hi float64) {
	kept := slices.DeleteFunc(slices.Clone(support), func(theta float64) bool { return excess(theta) >= 0 })
	if len(kept) == 0 {
		kept = support
	}
	return kept[0], kept[len(kept)-1]
}
