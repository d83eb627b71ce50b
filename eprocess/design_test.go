package eprocess_test

import (
	"errors"
	"math"
	"strings"
	"testing"

	. "github.com/monitord/monitord/eprocess"
)

func TestADesignWithNoValidTestIsRefused(t *testing.T) {
	for _, c := range []struct {
		design   Design
		key, fix string
	}{
		{Design{Model: "cauchy"}, "model.type", "no model"},
		{Design{Model: Mean}, "model.type", "bounded"},
		{Design{Model: Gaussian}, "model.sd", "model.type t"},
		{Design{Model: Bounded, Min: 1, Max: 1}, "model.max", "quantile"},
		{Design{Model: Quantile, Q: 50}, "model.q", "0.5"},
		{Design{Model: Quantile, Q: 0.5, Counts: true}, "fields.count", "a row for each"},
		{Design{Model: Logrank, Ratio: true, Null: 1}, "arms", "poisson"},
		{difference(Design{Model: Logrank}), "test.scale", "ratio"},
		{ratio(Design{Model: Logrank, Counts: true}), "fields.count", "poisson"},
		{ratio(Design{Model: Bounded, Min: -1, Max: 1}), "test.scale", "difference"},
		{Design{Model: T, Ratio: true, Null: 1}, "test.scale", "two arms"},
		{Design{Model: T, Covariate: true}, "fields.covariate", "two randomised arms"},
		{Design{Model: Gaussian, SD: 1, Denominator: true}, "fields.denominator", "model.type t"},
		{difference(Design{Model: Poisson, Denominator: true}), "fields.denominator", "fields.count"},
		{difference(Design{Model: Mean, Covariate: true, Counts: true}), "fields.covariate", "a row for each"},
		{difference(Design{Model: Bernoulli, Collection: SavageDickey}), "collection.type", "default collection"},
		{difference(Design{Model: Bernoulli, Allocation: 1}), "arms.allocation", "between 0 and 1"},
		{Design{Model: Bernoulli, Null: 1.5}, "test.null_value", "from 0 to 1"},
		{Design{Model: Bernoulli, Null: 1.5, Effect: 0.1}, "test.null_value", "from 0 to 1"},
		{Design{Model: Bounded, Max: 1, Null: -2, Effect: 0.1}, "test.null_value", "from 0 to 1"},
		{Design{Model: Poisson, Null: -1, Effect: 0.1}, "test.null_value", "from 0"},
		{Design{Model: Bernoulli, Effect: 0.1}, "test.null_value", "remove test.effect"},
		{Design{Model: Exponential}, "test.null_value", "positive"},
		{Design{Model: T, Null: math.NaN()}, "test.null_value", "finite"},
		{Design{Model: T, Effect: -1}, "test.effect", "test.alternative"},
		{Design{Model: Bernoulli, Null: 0.5, Collection: SavageDickey, Prior: Prior{SD: 1}}, "collection.prior", "a and b"},
		{Design{Model: Bernoulli, Null: 0.5, Collection: SavageDickey, Prior: Prior{Points: []Point{{2, 1}}}}, "collection.prior", "between 0 and 1"},
		{Design{Model: Poisson, Null: 1, Collection: TwoPoint}, "collection.n", "sample size"},
		{Design{Model: Poisson, Null: 1, Collection: LikelihoodRatio}, "test.effect", "default collection"},
	} {
		var refusal *DesignError
		if _, err := New(c.design); !errors.As(err, &refusal) || refusal.Key != c.key || !strings.Contains(refusal.Problem, c.fix) {
			t.Errorf("%+v gives %v, want %s: …%s…", c.design, err, c.key, c.fix)
		}
	}
}

func TestAnImpossibleObservationIsRefused(t *testing.T) {
	for _, c := range []struct {
		design Design
		row    Observation
	}{
		{Design{Model: T}, Observation{Value: math.NaN()}},
		{Design{Model: T}, Observation{Value: 1e300}},
		{Design{Model: T}, Observation{Count: 2}},
		{Design{Model: T, Counts: true}, Observation{Count: -1}},
		{Design{Model: T, Counts: true}, Observation{Count: 1.5}},
		{Design{Model: T, Denominator: true}, Observation{Denominator: -1}},
		{difference(Design{Model: Mean}), Observation{Arm: 2}},
		{difference(Design{Model: Mean, Covariate: true}), Observation{Covariate: math.Inf(1)}},
		{Design{Model: Bernoulli}, Observation{Value: 0.5}},
		{Design{Model: Bernoulli, Counts: true}, Observation{Value: 20, Count: 4}},
		{Design{Model: Bounded, Max: 3, Counts: true}, Observation{Value: 20, Count: 4}},
		{Design{Model: Bounded, Max: 3}, Observation{Value: -1e-9}},
		{Design{Model: Poisson}, Observation{Value: 1.5}},
		{Design{Model: Exponential, Null: 1}, Observation{Value: -1}},
		{ratio(Design{Model: Quantile, Q: 0.5}), Observation{Value: -1}},
		{ratio(Design{Model: Logrank}), Observation{Value: 2}},
		{ratio(Design{Model: Logrank, Durations: true}), Observation{Duration: -1}},
		{ratio(Design{Model: Logrank, Durations: true}), Observation{Entry: true}},
	} {
		if (lawCase{design: c.design}).model(t).Check(c.row) == nil {
			t.Errorf("%s took %+v", c.design.Model, c.row)
		}
	}
}

// TestANullAtTheEndOfTheRange is for "this never happens".
func TestANullAtTheEndOfTheRange(t *testing.T) {
	for _, d := range []Design{{Model: Bernoulli}, {Model: Poisson}, {Model: Bounded, Max: 1}, {Model: Bounded, Max: 1, Effect: 0.1}} {
		p := feed(t, d, make([]Observation, 50)...)
		for _, side := range allSides {
			if logE := p.Evidence(0, side); !(logE <= 1e-9) {
				t.Errorf("%s: ln S is %v on side %d before it happens", d.Model, logE, side)
			}
		}
		if p.Observe(Observation{Value: 1}); !p.Reaches(0, Above, 3) || !p.Reaches(0, Both, 3) || p.Reaches(0, Below, 3) {
			t.Errorf("%s does not reject upwards once it happens", d.Model)
		}
	}
}
