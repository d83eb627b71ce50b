package model

import (
	"fmt"
	"math/rand/v2"
	"slices"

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
	if b.Aggregate == "sum" {
		refuse("window.aggregate", "a sum of 0s and 1s is not bernoulli: use max for whether it happened at all, "+
			"or model.type mean for how often")
	}
	refuse.Distinct("model.failure", slices.Concat(b.Success, b.Failure))
}

func (b bernoulli) Reading() Reading {
	if b.Counts {
		return Reading{}
	}
	return Reading{
		Outcomes: slices.Concat(
			ownOrUsual(1, b.Success, b.Failure, "1", "true", "yes", "y"),
			ownOrUsual(0, b.Failure, b.Success, "0", "false", "no", "n")),
		LabelHint: "model.success and model.failure name other labels",
	}
}

func (b bernoulli) Words(outcome string) Words {
	w := b.usual.Words(outcome)
	w.Measure, w.Mean, w.Reads = "the rate of "+outcome, "Rate", meaning("A success", b.Success)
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
