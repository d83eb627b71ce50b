package model

import (
	"math"
	"math/rand/v2"

	"github.com/monitord/monitord/eprocess"
)

// mean compares the means of two arms of any distribution.
type mean struct{ usual }

func (m mean) Traits() Traits {
	t := m.usual.Traits()
	t.FreeSpread = true
	return t
}

func (m mean) Check(refuse Refuse) {
	if !m.TwoArms && !m.HasNull {
		refuse("arms", "is missing: mean compares two arms. For one sample, use model.type t, bounded or quantile")
	}
}

func (m mean) Words(outcome string) Words {
	w := m.usual.Words(outcome)
	w.Caveat = m.largeSampleCaveat()
	return w
}

// Simulate is skewed where it can be, as revenue and latency are, since that slows a test down.
func (m mean) Simulate(t Truth) (World, error) {
	return m.spreadOut(t, func(level float64) (Law, error) {
		if level <= 0 || valueOf(t.Baseline) <= 0 {
			return normal(level, t.SD), nil
		}
		logVariance := math.Log1p(t.SD * t.SD / (level * level))
		return Law{Name: withMeanAndSD("lognormal", level, t.SD), Variance: t.SD * t.SD, Draw: func(r *rand.Rand, _ float64) float64 {
			return level * math.Exp(math.Sqrt(logVariance)*r.NormFloat64()-logVariance/2)
		}}, nil
	})
}

func (m mean) Library() eprocess.ModelSpec {
	return eprocess.Mean{
		Counts: m.Counts, Variance: m.Spread, Covariate: m.Covariate, Denominator: m.Denominator, Cap: m.Cap,
	}
}
