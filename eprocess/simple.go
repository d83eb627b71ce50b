package eprocess

import (
	"cmp"
	"math"
	"slices"

	"github.com/monitord/monitord/internal/base/numeric"
)

// simple is the test of one distribution against another: θ is 0 or 1.
type simple struct {
	*totalsModel
	// The log likelihood ratio of H1 to H0 is slope × (sum − count × H0) − count × cost.
	slope, cost float64
}

// The builder makes a model of its family, so it can't be named in the table that New reads.
func init() { builders[Simple] = buildSimple }

func buildSimple(m *Model) error {
	d := &m.design
	pair := d.Pair
	switch d.W = cmp.Or(d.W, 0.5); {
	case !isExponentialFamily(pair.Family):
		return refuse("model.family", "simple needs the family of its two distributions: gaussian, bernoulli, poisson or exponential")
	case d.TwoArms:
		return refuse("arms", "simple takes one sample; to compare arms, use model.type %s", pair.Family)
	case d.Null != 0:
		return refuse("test.null_value", "is always 0 for simple, which stands for model.h0: remove it")
	case d.Alternative == Below:
		return refuse("test.alternative", "is always model.h1 for simple: remove it")
	case !(d.W > 0 && d.W < 1):
		return refuse("collection.w", "must lie between 0 and 1")
	}
	t, members, err := newTotalsModel(m, pair.Family, simpleProbe, Design{})
	if err != nil {
		return err
	}
	for _, h := range []struct {
		key  string
		mean float64
	}{{"model.h0", pair.H0}, {"model.h1", pair.H1}} {
		if !(h.mean > members.lo && h.mean < members.hi && math.Abs(h.mean) <= MaxValue) {
			return refuse(h.key, "must be a %s mean, strictly between %v and %v", pair.Family, members.lo, members.hi)
		}
	}
	cost := members.divergence(pair.H0, pair.H1)
	s := simple{t, (cost + members.divergence(pair.H1, pair.H0)) / (pair.H1 - pair.H0), cost}
	if !(cost > 0 && cost < MaxValue) {
		return refuse("model.h1", "must differ from model.h0, and by less than 1e25 standard deviations")
	}
	if m.lo, m.hi, t.support = 0, 1, []float64{0, 1}; pair.Family == Gaussian {
		t.centre = pair.H0
	}
	t.estimate = func(x sample, into *Summary) {
		if s.logRatio(x) > 0 {
			into.Estimate = 1
		}
	}
	return s.chooseCollection()
}

// simpleProbe is a mean that every family allows.
const simpleProbe = 0.5

func (s simple) chooseCollection() error {
	var against func(x sample, h int) float64
	switch d := s.design; d.Collection {
	case Mixture, LikelihoodRatio:
		against = func(x sample, h int) float64 { return s.logRatio(x) * float64(1-2*h) }
	case SavageDickey:
		weights, err := s.priorWeights()
		if err != nil {
			return err
		}
		against = func(x sample, h int) float64 { return s.logMarginal(x, h, weights[h]) }
	case BBW:
		against = s.bbw
	case Kiefer, Vovk:
		return refuse("collection.type", "for simple, the confidence estimator of Kiefer and of Vovk is bbw")
	default:
		return refuse("collection.type", "simple takes likelihood-ratio, savage-dickey or bbw")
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
	if s.design.Starred {
		s.star(func(theta float64) float64 { return s.mean(int(math.Round(theta))) })
	}
	if s.design.FixedSize() {
		return s.fixSize()
	}
	return nil
}

// priorWeights returns the weight of H1 in the prior that is used against each hypothesis: (25) of the paper.
func (s simple) priorWeights() (weights [2]float64, err error) {
	prior := s.design.Prior
	for h := range weights {
		points := prior.Points
		if prior.Around != nil {
			points = prior.Around(float64(h))
		}
		if points == nil {
			points = []Point{{0, 1 - s.design.W}, {1, s.design.W}}
		}
		total := 0.0
		for _, p := range points {
			if p.Theta != 0 && p.Theta != 1 || !(p.Weight > 0) {
				return weights, refuse("collection.prior", "for simple, a prior has positive weights on 0 and 1 alone")
			}
			total, weights[h] = total+p.Weight, weights[h]+p.Theta*p.Weight
		}
		weights[h] /= total
	}
	return weights, nil
}

func (s simple) mean(h int) float64 { return [...]float64{s.design.Pair.H0, s.design.Pair.H1}[h] }

func (s simple) logRatio(x sample) float64 {
	return s.slope*(x.excess-x.count*(s.design.Pair.H0-s.centre)) - x.count*s.cost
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
func (s simple) bbw(x sample, h int) float64 {
	w := s.design.W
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
	from, _ := lower.bulk()
	_, to := upper.bulk()
	cut := numeric.Root(surplus, from, to+1)
	if lower.discrete() {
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
