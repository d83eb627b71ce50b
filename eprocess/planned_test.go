package eprocess_test

import (
	"fmt"
	"testing"

	. "github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/testenv"
)

// planned returns a case whose horizon is the size that so many rows have on average.
func (c lawCase) planned(rows int) lawCase {
	_, exposure := c.design.Model.(Poisson)
	size, next := 0.0, c.stream(0)
	for range 20 * rows {
		if o := next(); c.design.Layout().Counts && !exposure {
			size += o.Count
		} else if !o.Entry {
			size++
		}
	}
	c.name, c.design.Collection = c.name+", planned", Planned{Horizon: int64(size / 20)}
	return c
}

// rareCases have so few events by their horizon that a normal approximation would fail.
func rareCases() (cases []lawCase) {
	for _, rate := range []float64{0.008, 0.02, 0.04} {
		add := func(name string, d Design, truth float64, s source) {
			cases = append(cases, lawCase{fmt.Sprintf("%s at %v", name, rate), d, truth, s})
		}
		rare, tenth := coin(rate, rate), Difference{Allocation: tenToOne}
		add("one rate", Design{Model: Bernoulli{}, Null: rate}, rate, one(rare))
		add("two rates", difference(Design{Model: Bernoulli{}}), 0, randomised(0.5, rare))
		add("two rates, 10:1", Design{Model: Bernoulli{}, Arms: tenth}, 0, randomised(tenToOne, coin(4*rate, 4*rate)))
		add("a margin", difference(Design{Model: Bernoulli{}}), rate, randomised(0.5, coin(rate/2, 1.5*rate)))
		add("a ratio", ratio(Design{Model: Poisson{}}), 3, randomised(0.5, events(rate/2, 1.5*rate)))
		add("bounded", Design{Model: Bounded{Max: 1}, Null: rate}, rate, one(rare))
		add("bounded, 10:1", Design{Model: Bounded{Max: 1}, Arms: tenth}, 0, randomised(tenToOne, coin(4*rate, 4*rate)))
		add("means", difference(Design{Model: Mean{}}), 0, randomised(0.5, rare))
		add("means, 10:1", Design{Model: Mean{}, Arms: tenth}, 0, randomised(tenToOne, coin(4*rate, 4*rate)))
		add("a far quantile", difference(Design{Model: Quantile{Q: 1 - rate}}), 0, randomised(0.5, waits(1, 1)))
	}
	return cases
}

func forEachPlannedCase(t *testing.T, rows int, law func(t *testing.T, c lawCase, m *Model)) {
	for _, c := range append(lawCases(), rareCases()...) {
		if c.design.Collection == nil {
			c = c.planned(rows)
			t.Run(fmt.Sprint(c.name, " ", rows), func(t *testing.T) { law(t, c, c.model(t)) })
		}
	}
}

// TestPlannedKeepsAlpha has a long form. It goes on for a tenth past the horizon.
func TestPlannedKeepsAlpha(t *testing.T) {
	horizons, runs := []int{100}, testenv.Runs(200, 10_000)
	if testenv.Long() {
		horizons = []int{30, 300}
	}
	for _, rows := range horizons {
		forEachPlannedCase(t, rows, func(t *testing.T, c lawCase, m *Model) {
			rates := c.watch(m.NewProcess, runs, rows+rows/10, 0.05)
			if t.Logf("below, both, above: %.4f", rates.rejected); rates.exceed(0.05, runs) {
				t.Errorf("too many errors at an alpha of 0.05: %v", rates)
			}
		})
	}
}

// TestPlannedLossStaysWithinItsBound has a long form. A third of its runs or so go past the horizon.
func TestPlannedLossStaysWithinItsBound(t *testing.T) {
	forEachPlannedCase(t, 280, func(t *testing.T, c lawCase, m *Model) {
		mean, stdErr := c.lossOverBound(t, m.NewProcess, testenv.Runs(10, 1000))
		if t.Logf("E[loss/bound] = %.3f ± %.3f", mean, stdErr); !(mean <= 1+2*stdErr) {
			t.Errorf("E[loss/bound] is %.3f ± %.3f, above 1", mean, stdErr)
		}
	})
}
