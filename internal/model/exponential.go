package model

import (
	"math/rand/v2"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/monitord/monitord/eprocess"
)

// exponential is a waiting time with a constant hazard.
type exponential struct{ usual }

func (e exponential) Words(outcome string) Words {
	w := e.usual.Words(outcome)
	if w.Assumes = "Outcomes are exponential waiting times."; !e.Ratio {
		w.Caveat = e.largeSampleCaveat()
	}
	return w
}

func (e exponential) Simulate(t Truth) (World, error) {
	return e.arms(t, func(mean float64) (Law, error) {
		return positive("exponential", mean, Law{Variance: mean * mean, Draw: func(r *rand.Rand, count float64) float64 {
			return mean * distuv.Gamma{Alpha: count, Beta: 1, Src: r}.Rand()
		}})
	})
}

func (e exponential) Library() eprocess.ModelSpec {
	return eprocess.Exponential{Counts: e.Counts, Covariate: e.Covariate, Denominator: e.Denominator}
}
