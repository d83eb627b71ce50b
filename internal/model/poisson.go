package model

import (
	"math/rand/v2"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/monitord/monitord/eprocess"
)

// poisson is a count of events in an exposure.
type poisson struct{ usual }

func (p poisson) Traits() Traits {
	t := p.usual.Traits()
	t.Exposure = true
	return t
}

func (p poisson) Check(refuse Refuse) {
	if p.Denominator {
		refuse("fields.denominator", "poisson takes its exposure from fields.count; "+
			"for a ratio of two sums, use model.type mean")
	}
	if p.Aggregate == "mean" {
		refuse("window.aggregate", "a mean is not a count of events: use sum or count, or model.type mean")
	}
}

func (p poisson) Words(outcome string) Words {
	w := p.usual.Words(outcome)
	w.Measure, w.Mean = "the rate of "+outcome, "Rate"
	w.Assumes = "Outcomes are counts of events that happen independently."
	return w
}

func (p poisson) Simulate(t Truth) (World, error) {
	return p.arms(t, func(rate float64) (Law, error) {
		return positive("poisson", rate, Law{Variance: rate, Exposure: true, Draw: func(r *rand.Rand, exposure float64) float64 {
			return distuv.Poisson{Lambda: exposure * rate, Src: r}.Rand()
		}})
	})
}

func (p poisson) Library() eprocess.ModelSpec {
	return eprocess.Poisson{Counts: p.Counts, Covariate: p.Covariate}
}
