package eprocess_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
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
	// The truth is made a margin, as a monitor would have it, so that it is tested at a monitor's speed.
	if d := &c.design; c.truth != d.Null {
		if d.Margin = math.Abs(c.truth - d.Null); d.Layout().Ratio && c.truth < d.Null {
			d.Margin = d.Null*d.Null/c.truth - d.Null
		}
		if lo, hi := d.Margins(); c.truth < d.Null {
			c.truth = lo
		} else {
			c.truth = hi
		}
	}
	return c
}

// plannedLawCases are held to every law. Their horizon lies within the rows that the laws look at.
func plannedLawCases(cases []lawCase) (planned []lawCase) {
	for _, c := range cases {
		if slices.Contains([]string{
			"gaussian, mixture", "t", "bernoulli, arms", "bernoulli, arms, counts", "poisson, ratio, exposure, 10:1", "bounded",
			"mean, covariate", "quantile, arms", "logrank, live", "logrank, table",
		}, c.name) {
			planned = append(planned, c.planned(250))
		}
	}
	return planned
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

func TestAPlannedVerdictAgreesWithItsInterval(t *testing.T) {
	forEachPlannedCase(t, 120, func(t *testing.T, c lawCase, m *Model) {
		if m.Scale().Ranked {
			return // a quantile's evidence has steps, and an end of the interval may be the null itself
		}
		p, next := m.NewProcess(), c.stream(1)
		for row := 1; row <= 150; row++ {
			if p.Observe(next()); row%30 == 0 {
				lo, hi := Interval(p, Both, 0.05)
				if null := c.design.Null; p.Reaches(null, Both, math.Log(20)) != (null < lo || null > hi) {
					t.Errorf("row %d: ln S is %v, and the interval [%v, %v]", row, p.LogE(null), lo, hi)
				}
			}
		}
	})
}

// TestPlannedKeepsAlphaWhenInformationSurges has a long form. Late rows say far more than early ones.
func TestPlannedKeepsAlphaWhenInformationSurges(t *testing.T) {
	const rows = 300
	for name, exposure := range map[string]func(share float64) float64{
		"steady growth":    func(share float64) float64 { return 20 * share },
		"doubling":         func(share float64) float64 { return math.Exp2(6 * share) },
		"a jump half way":  func(share float64) float64 { return 1 + 30*flag(share > 0.5) },
		"a jump very late": func(share float64) float64 { return 1 + 30*flag(share > 0.85) },
	} {
		design := Design{Model: Poisson{Counts: true}, Null: 5, Collection: Planned{Horizon: rows}}
		c := lawCase{design: design, truth: 5, source: generated(func(r *rand.Rand, i int) Observation {
			time := exposure(float64(i+1) / rows)
			return Observation{Count: time, Value: events(5*time, 0)(r, Control, i)}
		})}
		runs := testenv.Runs(200, 10_000)
		rates := c.watch(c.model(t).NewProcess, runs, rows, 0.05)
		if t.Logf("%s: below, both, above: %.4f", name, rates.rejected); rates.exceed(0.05, runs) {
			t.Errorf("%s: too many errors: %v", name, rates)
		}
	}
}

func TestEvidenceGoesOnPastAPlansHorizon(t *testing.T) {
	c := lawCase{design: Design{Model: Gaussian{SD: 1}, Collection: Planned{Horizon: 20}}, source: one(normal(0.1, 0, 1))}
	m := c.model(t)
	if then, later := c.fed(m, 0, 20).LogE(0), c.fed(m, 0, 5000).LogE(0); then > 0 || later < math.Log(20) {
		t.Errorf("ln S is %v at the horizon, and %v long after", then, later)
	}
}

// TestPlannedKeepsAlphaAsFollowUpGrows has a long form. All but one have entered, and each look has the table anew.
func TestPlannedKeepsAlphaAsFollowUpGrows(t *testing.T) {
	const size, looks = 80, 12
	for _, plan := range []Planned{{Horizon: size + 1, Growing: true}, {Events: 40, Growing: true}} {
		m := modelOf(t, ratio(Design{Model: Logrank{Durations: true}, Collection: plan}))
		runs, rejected := testenv.Runs(500, 10_000), 0.0
		for run := range runs {
			all := lawCase{source: randomised(0.5, waits(1, 1))}.rows(run, size)
			for look := 1.0; look <= looks; look++ {
				p, until := m.NewProcess(), look/looks
				for _, o := range all {
					p.Observe(Observation{Arm: o.Arm, Duration: min(o.Value, until), Value: flag(o.Value < until)})
				}
				EndTable(p)
				crossed := p.Reaches(1, Both, math.Log(20))
				if rejected += flag(crossed); crossed || PlanEnded(p) {
					break
				}
			}
		}
		if t.Logf("%+v: %.4f", plan, rejected/float64(runs)); exceeds(rejected/float64(runs), 0.05, runs) {
			t.Errorf("%+v: %v of %d runs rejected a true null, at an alpha of 0.05", plan, rejected, runs)
		}
	}
}
