package model

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/plain"
)

type bernoulliOptions struct {
	Success []string `json:"success,omitempty" doc:"bernoulli: the labels that mean 1."`
	Failure []string `json:"failure,omitempty" doc:"bernoulli: the labels that mean 0."`
}

// bernoulli is an outcome that happens or doesn't.
type bernoulli struct{ usual }

func (b bernoulli) Traits() Traits {
	t := b.usual.Traits()
	t.Binary, t.Aggregate = true, "max"
	return t
}

func (bernoulli) Keys() []string { return []string{"model.success", "model.failure"} }

func (b bernoulli) Check(refuse Refuse) {
	for i, labels := range [][]string{b.Success, b.Failure} {
		if b.Counts && labels != nil {
			refuse(b.Keys()[i], "applies only without fields.count, since value is then a sum: remove it, or change that")
		}
	}
	if slices.Contains([]string{"sum", "count", "mean"}, b.Aggregate) {
		refuse("window.aggregate", "a %s of 0s and 1s is not bernoulli: use max for whether it happened at all, "+
			"or model.type mean for how often", b.Aggregate)
	}
	b.dichotomy().check(refuse)
}

func (b bernoulli) dichotomy() dichotomy {
	return dichotomy{
		meaning{"model.success", b.Success, []string{"1", "true", "yes", "y", "t"}},
		meaning{"model.failure", b.Failure, []string{"0", "false", "no", "n", "f"}},
	}
}

func (b bernoulli) Reading() Reading {
	if b.Counts {
		return Reading{}
	}
	return b.dichotomy().reading()
}

func (b bernoulli) Words(outcome string) Words {
	w := b.usual.Words(outcome)
	w.Measure, w.Mean = "the rate of "+outcome, "Rate"
	if !b.Counts && b.Column != "" {
		w.Reads = b.dichotomy().sentence("A success, the event that is counted,", "A failure")
	}
	return w
}

func (b bernoulli) Simulate(t Truth) (World, error) {
	return b.arms(t, func(p float64) (Law, error) {
		if !(p > 0 && p < 1) {
			return Law{}, fmt.Errorf("a rate of %.4g is impossible: --effect and --baseline are shares, so 0.01 is one point", p)
		}
		return Law{
			Name: "a rate of " + plain.Within(p, p/1000), Variance: p * (1 - p), Summable: true,
			Draw: func(r *rand.Rand, count float64) float64 { return Binomial(r, count, p) },
		}, nil
	})
}

func (b bernoulli) Library() eprocess.ModelSpec {
	return eprocess.Bernoulli{Counts: b.Counts, Covariate: b.Covariate, Denominator: b.Denominator}
}
