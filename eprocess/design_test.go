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
		{Design{}, "Design.Model", "missing"},
		{Design{Model: Mean{}}, "Design.Model", "bounded"},
		{Design{Model: Gaussian{}}, "Gaussian.SD", "eprocess.T"},
		{Design{Model: Bounded{Min: 1, Max: 1}}, "Bounded.Max", "quantile"},
		{Design{Model: Quantile{Q: 50}}, "Quantile.Q", "0.5"},
		{Design{Model: Logrank{}, Null: 1}, "Design.Arms", "Poisson"},
		{difference(Design{Model: Logrank{}}), "Ratio", "ratio"},
		{ratio(Design{Model: Bounded{Min: -1, Max: 1}}), "Ratio", "difference"},
		{Design{Model: T{Covariate: true}}, "Model.Covariate", "two randomised arms"},
		{Design{Model: Gaussian{SD: 1, Denominator: true}}, "Model.Denominator", "eprocess.T"},
		{difference(Design{Model: Mean{Counts: true, Covariate: true}}), "Model.Covariate", "a row for each"},
		{difference(Design{Model: Bernoulli{}, Collection: SavageDickey{}}), "Design.Collection", "default collection"},
		{difference(Design{Model: Bernoulli{}, Arms: Difference{Allocation: 1}}), "Arms.Allocation", "between 0 and 1"},
		{Design{Model: Bernoulli{}, Null: 1.5}, "Design.Null", "from 0 to 1"},
		{Design{Model: Bernoulli{}, Null: 1.5, Effect: 0.1}, "Design.Null", "from 0 to 1"},
		{Design{Model: Bounded{Max: 1}, Null: -2, Effect: 0.1}, "Design.Null", "from 0 to 1"},
		{Design{Model: Poisson{}, Null: -1, Effect: 0.1}, "Design.Null", "from 0"},
		{Design{Model: Bernoulli{}, Effect: 0.1}, "Design.Null", "remove Design.Effect"},
		{Design{Model: Exponential{}}, "Design.Null", "positive"},
		{Design{Model: T{}, Null: math.NaN()}, "Design.Null", "finite"},
		{Design{Model: T{}, Effect: -1}, "Design.Effect", "Design.Alternative"},
		{Design{Model: Bernoulli{}, Null: 0.5, Collection: SavageDickey{Prior: Normal{SD: 1}}}, "SavageDickey.Prior", "a and b"},
		{Design{Model: Bernoulli{}, Null: 0.5, Collection: SavageDickey{Prior: Points{{2, 1}}}}, "SavageDickey.Prior", "between 0 and 1"},
		{Design{Model: Poisson{}, Null: 1, Collection: TwoPoint{}}, "Collection.N", "sample size"},
		{Design{Model: Poisson{}, Null: 1, Collection: LikelihoodRatio{}}, "Design.Effect", "default collection"},
	} {
		var refusal *DesignError
		if _, err := New(c.design); !errors.As(err, &refusal) || refusal.Field != c.key || !strings.Contains(refusal.Problem, c.fix) {
			t.Errorf("%+v gives %v, want %s: …%s…", c.design, err, c.key, c.fix)
		}
	}
}

func TestAnImpossibleObservationIsRefused(t *testing.T) {
	for _, c := range []struct {
		design Design
		row    Observation
	}{
		{Design{Model: T{}}, Observation{Value: math.NaN()}},
		{Design{Model: T{}}, Observation{Value: 1e300}},
		{Design{Model: T{}}, Observation{Count: 2}},
		{Design{Model: T{Counts: true}}, Observation{Count: -1}},
		{Design{Model: T{Counts: true}}, Observation{Count: 1.5}},
		{Design{Model: T{Denominator: true}}, Observation{Denominator: -1}},
		{difference(Design{Model: Mean{}}), Observation{Arm: 2}},
		{difference(Design{Model: Mean{Covariate: true}}), Observation{Covariate: math.Inf(1)}},
		{Design{Model: Bernoulli{}}, Observation{Value: 0.5}},
		{Design{Model: Bernoulli{Counts: true}}, Observation{Value: 20, Count: 4}},
		{Design{Model: Bounded{Max: 3, Counts: true}}, Observation{Value: 20, Count: 4}},
		{Design{Model: Bounded{Max: 3}}, Observation{Value: -1e-9}},
		{Design{Model: Poisson{}}, Observation{Value: 1.5}},
		{Design{Model: Exponential{}, Null: 1}, Observation{Value: -1}},
		{ratio(Design{Model: Quantile{Q: 0.5}}), Observation{Value: -1}},
		{ratio(Design{Model: Logrank{}}), Observation{Value: 2}},
		{ratio(Design{Model: Logrank{Durations: true}}), Observation{Duration: -1}},
		{ratio(Design{Model: Logrank{Durations: true}}), Observation{Entry: true}},
	} {
		if (lawCase{design: c.design}).model(t).Check(c.row) == nil {
			t.Errorf("%T took %+v", c.design.Model, c.row)
		}
	}
}

// TestANullAtTheEndOfTheRange is for "this never happens".
func TestANullAtTheEndOfTheRange(t *testing.T) {
	for _, d := range []Design{{Model: Bernoulli{}}, {Model: Poisson{}}, {Model: Bounded{Max: 1}}, {Model: Bounded{Max: 1}, Effect: 0.1}} {
		p := feed(t, d, make([]Observation, 50)...)
		for _, side := range allSides {
			if logE := p.Evidence(0, side); !(logE <= 1e-9) {
				t.Errorf("%T: ln S is %v on side %d before it happens", d.Model, logE, side)
			}
		}
		if p.Observe(Observation{Value: 1}); !p.Reaches(0, Above, 3) || !p.Reaches(0, Both, 3) || p.Reaches(0, Below, 3) {
			t.Errorf("%T does not reject upwards once it happens", d.Model)
		}
	}
}
