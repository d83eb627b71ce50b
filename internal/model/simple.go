package model

import (
	"fmt"

	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/plain"
)

type simpleOptions struct {
	Family Name     `json:"family,omitzero" enum:"gaussian,bernoulli,poisson,exponential" doc:"simple: the kind of both distributions."`
	H0     *float64 `json:"h0,omitzero" doc:"simple: the mean under the null, where θ is 0."`
	H1     *float64 `json:"h1,omitzero" doc:"simple: the mean under the alternative, where θ is 1."`
}

// simple chooses between two known distributions of one family.
type simple struct{ usual }

// family is the model that both distributions belong to.
func (s simple) family() Model {
	s.Type, s.Success, s.Failure = s.Family, nil, nil
	return New(s.Setting)
}

func (s simple) Traits() Traits {
	family := s.family().Traits()
	return Traits{Estimand: "choice", Pair: true, Binary: family.Binary, Aggregate: family.Aggregate}
}

func (s simple) Keys() []string {
	keys := []string{"model.family", "model.h0", "model.h1", "collection.w"}
	if s.Family == "gaussian" {
		return append(keys, "model.sd")
	}
	return keys
}

func (s simple) Check(refuse Refuse) {
	if s.Family == "" || s.H0 == nil || s.H1 == nil {
		refuse("model", "simple needs its two distributions, as in {type: simple, family: bernoulli, h0: 0.5, h1: 0.6}")
	}
	s.family().Check(refuse)
}

func (s simple) Words(outcome string) Words {
	return Words{
		Measure: outcome, Mean: "Mean", Assumes: "One of the two distributions is the true one.",
		Claim: fmt.Sprintf("%s is %s with mean %s and not %s", outcome, s.Family, plain.Exact(*s.H1), plain.Exact(*s.H0)),
	}
}

func (s simple) Simulate(t Truth) (World, error) { return s.family().Simulate(t) }

func (s simple) Library() eprocess.ModelSpec {
	family, _ := s.family().Library().(eprocess.Family)
	return eprocess.Simple{Family: family, H0: *s.H0, H1: *s.H1}
}
