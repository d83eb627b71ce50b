package model

import (
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/plain"
)

type boundedOptions struct {
	Min *float64 `json:"min,omitzero" doc:"bounded: the least possible value."`
	Max *float64 `json:"max,omitzero" doc:"bounded: the greatest possible value."`
}

// bounded is an outcome of any distribution between two known limits.
type bounded struct{ usual }

func (b bounded) Traits() Traits {
	t := b.usual.Traits()
	t.FreeSpread = true
	return t
}

func (bounded) Keys() []string { return []string{"model.min", "model.max"} }

func (b bounded) Check(refuse Refuse) {
	if !b.Combined && (b.Min == nil || b.Max == nil) {
		refuse("model", "bounded needs both limits, as in {type: bounded, min: 0, max: 10}")
	}
}

func (b bounded) Words(outcome string) Words {
	w := b.usual.Words(outcome)
	w.Assumes = fmt.Sprintf("Outcomes lie between %s and %s; others are refused.",
		plain.Exact(valueOf(b.Min)), plain.Exact(valueOf(b.Max)))
	return w
}

func (b bounded) Simulate(t Truth) (World, error) {
	return b.arms(t, func(mean float64) (Law, error) { return between(*b.Min, *b.Max, mean, t.SD) })
}

// between is a beta law, or with an sd of 0 the law with the largest one.
func between(lo, hi, mean, sd float64) (Law, error) {
	share, largest := (mean-lo)/(hi-lo), math.Sqrt((mean-lo)*(hi-mean))
	switch {
	case !(share > 0 && share < 1):
		return Law{}, fmt.Errorf("a mean of %.4g is not between model.min and model.max: change --effect or --baseline", mean)
	case sd >= largest:
		return Law{}, fmt.Errorf("--sd must be below %.4g for a mean of %.4g between these limits", largest, mean)
	case sd == 0:
		return Law{
			Name:     fmt.Sprintf("mean %s with every value at a limit (the worst case; see --sd)", plain.Within(mean, largest/100)),
			Variance: largest * largest,
			Draw:     func(r *rand.Rand, _ float64) float64 { return [2]float64{lo, hi}[int(Binomial(r, 1, share))] },
		}, nil
	}
	size := largest*largest/(sd*sd) - 1
	return Law{Name: withMeanAndSD("beta", mean, sd), Variance: sd * sd, Draw: func(r *rand.Rand, _ float64) float64 {
		x := distuv.Beta{Alpha: share * size, Beta: (1 - share) * size, Src: r}.Rand()
		if math.IsNaN(x) {
			x = Binomial(r, 1, share) // both gamma draws underflowed, as they do when nearly all values are at a limit
		}
		return min(lo+(hi-lo)*x, hi)
	}}, nil
}

func (b bounded) Library() eprocess.ModelSpec {
	return eprocess.Bounded{
		Min: valueOf(b.Min), Max: valueOf(b.Max),
		Counts: b.Counts, Covariate: b.Covariate, Denominator: b.Denominator,
	}
}
