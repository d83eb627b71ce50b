package eprocess_test

import (
	"bytes"
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/monitord/monitord/decision"
	. "github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/testenv"
)

var logTwenty = math.Log(20)

func TestImpossibleSumsOfSquaresAreRefused(t *testing.T) {
	if _, err := VarianceFromSquares(4, 20, 50); err == nil {
		t.Error("four values that sum to 20 got by with squares of 50")
	}
	if variance, err := VarianceFromSquares(4, 10, 30); err != nil || math.Abs(variance-5./3) > 1e-12 {
		t.Errorf("1, 2, 3 and 4 have the variance %v: %v", variance, err)
	}
}

func TestDailySumsAreNearlyAsGoodAsTheirRows(t *testing.T) {
	const daily = 20_000
	c := lawCase{design: difference(Design{Model: Mean{}}), source: summed(2, 1, purchases(0.1, 0.115))}
	rows, days := c.model(t).NewProcess(), modelOf(t, difference(Design{Model: Mean{Counts: true, Variance: true}})).NewProcess()
	next := c.stream(0)
	for day := range 3 {
		var values [2][]float64
		for range 2 * daily {
			o := next()
			rows.Observe(o)
			values[o.Arm] = append(values[o.Arm], o.Value)
		}
		days.Observe(summaryOf(Control, values[Control]))
		days.Observe(summaryOf(Treatment, values[Treatment]))
		if t.Logf("day %d: %.2f from sums, %.2f from rows", day, days.LogE(0), rows.LogE(0)); days.LogE(0) < 0.9*rows.LogE(0)-0.5 {
			t.Error("the sums fall behind")
		}
	}
}

// TestTotalsKeepThePromise has a long form. Each look is a fresh process, given each arm's totals.
func TestTotalsKeepThePromise(t *testing.T) {
	runs := testenv.Runs(100, 4000)
	mean := Mean{Counts: true, Variance: true}
	for _, c := range []lawCase{
		{"bernoulli", difference(Design{Model: Bernoulli{Counts: true}}), 0, randomised(0.5, coin(0.1, 0.1))},
		{"bernoulli, 10:1", Design{Model: Bernoulli{Counts: true}, Arms: Difference{Allocation: tenToOne}}, 0.1, randomised(tenToOne, coin(0.1, 0.2))},
		{"poisson", ratio(Design{Model: Poisson{Counts: true}}), 1, randomised(0.5, events(0.3, 0.3))},
		{"mean", difference(Design{Model: mean}), 0, randomised(0.5, lognormal(1))},
		{"mean, 10:1", Design{Model: mean, Arms: Difference{Allocation: tenToOne}}, 0, randomised(tenToOne, lognormal(1))},
		{"mean, purchases", ratio(Design{Model: mean}), 1.5, randomised(0.5, purchases(0.1, 0.15))},
	} {
		m, missed := c.model(t), 0.0
		for run := range runs {
			var totals [2]struct{ n, sum, squares float64 }
			next := c.stream(run)
			for row := 1; row <= 3000; row++ {
				o := next()
				own := &totals[o.Arm]
				own.n, own.sum, own.squares = own.n+1, own.sum+o.Value, own.squares+o.Value*o.Value
				if row%30 != 0 || totals[Control].n*totals[Treatment].n == 0 {
					continue
				}
				look := make([]Observation, 2)
				for arm, own := range totals {
					variance, _ := VarianceFromSquares(own.n, own.sum, own.squares)
					look[arm] = Observation{Arm: Arm(arm), Count: own.n, Value: own.sum, Variance: variance}
				}
				if m.Look(look).Reaches(c.truth, Both, logTwenty) {
					missed += 1 / float64(runs)
					break
				}
			}
		}
		if t.Logf("%s: %.3f", c.name, missed); exceeds(missed, 0.05, runs) {
			t.Errorf("%s: too many errors", c.name)
		}
	}
}

func TestOneLookIsTheSameInAnyOrder(t *testing.T) {
	forEachCase(t, func(t *testing.T, c lawCase, m *Model) {
		if _, live := m.NewProcess().(SurvivalProcess); live {
			return
		}
		rows := c.rows(0, 600)
		sorted := slices.SortedStableFunc(slices.Values(rows), func(a, b Observation) int {
			return cmp.Or(cmp.Compare(b.Arm, a.Arm), cmp.Compare(a.Duration, b.Duration), cmp.Compare(a.Value, b.Value))
		})
		if a, b := m.Look(rows), m.Look(sorted); !bytes.Equal(state(t, a), state(t, b)) || a.Fault() != "" {
			t.Errorf("ln S is %v, and sorted %v; the fault is %q", a.LogE(c.truth), b.LogE(c.truth), a.Fault())
		}
	})
	c := lawCase{design: difference(Design{Model: Bernoulli{}}), source: ordered(func(_ *rand.Rand, i int) bool { return i >= 300 }, coin(0.4, 0.2))}
	if p := c.model(t).Look(c.rows(0, 600)); !p.Reaches(0, Below, 6) {
		t.Errorf("a table sorted by arm has ln S = %v", p.LogE(0))
	}
}

func TestFlushTakesInTheLastRow(t *testing.T) {
	forEachCase(t, func(t *testing.T, c lawCase, m *Model) {
		if _, ranked := c.design.Model.(Quantile); c.design.Arms == nil || ranked || m.Scale().ByEvents {
			return
		}
		// The last block gets both arms, and two last values are tried.
		var logE [2]float64
		for value := range logE {
			p, last := c.fed(m, 0, 250), c.rows(0, 1)[0]
			Flush(p)
			last.Denominator = 1
			values := []float64{1, 1, float64(value)}
			if _, cut := c.design.Model.(Mean); cut {
				values = []float64{last.Value, last.Value, last.Value + float64(value)}
			}
			for arm, value := range values {
				last.Arm, last.Value = Arm(min(arm, 1)), value
				last.MidRound = true
				p.Observe(last)
			}
			Flush(p)
			logE[value] = p.LogE(c.design.Null)
		}
		if logE[0] == logE[1] {
			t.Errorf("ln S is %v either way", logE[0])
		}
	})
}

func TestCovariatesCostOnlyWhatTheyLack(t *testing.T) {
	full := lawCase{design: difference(Design{Model: Mean{Covariate: true}}), source: edited(randomised(0.5, normal(0, 0.5, 1)), withCovariates)}
	// The variance is 6 in all, 1 of it from the first covariate and 4 from the second.
	for name, c := range map[string]struct {
		edit     func(*rand.Rand, *Observation)
		variance float64
	}{
		"all":       {func(*rand.Rand, *Observation) {}, 1.2},
		"the first": {func(_ *rand.Rand, o *Observation) { o.MoreCovariates = nil }, 5.2},
		"all blank": {func(_ *rand.Rand, o *Observation) { o.Covariate, o.MoreCovariates = Blank(), []float64{Blank()} }, 6},
	} {
		own := lawCase{design: full.design, source: edited(full.source, c.edit)}
		s := own.fed(own.model(t), 0, 8000).Summary()
		if want := math.Sqrt(c.variance / 2000); s.N != 8000 || math.Abs(s.StdErr/want-1) > 0.04 || math.Abs(s.Estimate-0.5) > 3*want {
			t.Errorf("%s: %v ± %v from %d rows, where the error should be %v", name, s.Estimate, s.StdErr, s.N, want)
		}
	}
}

// TestARampBringsNoParadox raises the treatment's share from 5% to 50% as the base rate halves, and tells nobody.
func TestARampBringsNoParadox(t *testing.T) {
	const half = 20_000
	ramp := func(at func(control, treatment float64) outcome) source {
		return ordered(func(r *rand.Rand, i int) bool { return r.Float64() < 0.05+0.45*flag(i >= half) },
			func(r *rand.Rand, arm Arm, i int) float64 {
				base := 0.2 - 0.1*flag(i >= half)
				return at(base, base+0.02)(r, arm, i)
			})
	}
	for model, source := range map[ModelSpec]source{
		Bernoulli{}: ramp(coin), Bounded{Max: 1}: ramp(coin), Poisson{}: ramp(events), Mean{}: ramp(purchases),
		Gaussian{SD: 0.4}: ramp(func(control, treatment float64) outcome { return normal(control, treatment, 0.4) }),
	} {
		c := lawCase{design: Design{Model: model, Arms: Difference{Allocation: 0.05}}, source: source}
		p := c.fed(c.model(t), 0, 2*half)
		s := p.Summary()
		if lo, hi := Interval(p, Both, 0.05); math.Abs(s.Estimate-0.02) > 3*s.StdErr || s.StdErr > 0.009 || s.Estimate < lo || s.Estimate > hi {
			t.Errorf("%T: %v ± %v, in [%v, %v]", model, s.Estimate, s.StdErr, lo, hi)
		}
	}
	steady := lawCase{design: difference(Design{Model: Bernoulli{}}), source: randomised(0.5, coin(0.2, 0.25))}
	for run := range 200 {
		if s := steady.fed(steady.model(t), run, 20+5*run).Summary(); s.Estimate != s.Arms[Treatment].Mean-s.Arms[Control].Mean {
			t.Errorf("without a ramp, the estimate from %d rows is not the plain one", s.N)
		}
	}
}

func orders(control, treatment float64) source {
	return edited(randomised(0.5, coin(control, treatment)), func(r *rand.Rand, o *Observation) {
		o.Denominator = o.Value
		o.Value *= math.Exp(4 + 0.6*r.NormFloat64())
	})
}

func TestASparseDenominatorHasAUsableInterval(t *testing.T) {
	for _, d := range []Design{difference(Design{Model: Mean{Denominator: true}}), ratio(Design{Model: Mean{Denominator: true}})} {
		c := lawCase{design: d, source: orders(0.01, 0.01)}
		for run := range 3 {
			p := c.fed(c.model(t), run, 100_000)
			lo, hi := Interval(p, Both, 0.05)
			times := (hi - lo) / (2 * 1.96 * p.Summary().StdErr)
			if t.Logf("%.2f times the fixed-sample width", times); !(times < 2) || p.Summary().N != 100_000 {
				t.Error("too wide")
			}
		}
	}
}

func TestARatioWithNothingToDivideByIsUndefined(t *testing.T) {
	c := lawCase{design: difference(Design{Model: Mean{Denominator: true}}), source: edited(orders(0.2, 0.2), func(_ *rand.Rand, o *Observation) {
		o.Denominator *= flag(o.Arm == Control)
	})}
	p := c.fed(c.model(t), 0, 2000)
	if s := p.Summary(); s.Known || s.Undefined == "" || !s.Arms[Treatment].Undefined || s.Arms[Control].Undefined || p.LogE(0) > 0 {
		t.Errorf("%+v, with ln S = %v", s, p.LogE(0))
	}
}

// TestStrataKeepThePooledPower has a long form. The sites are alike, so that pooling their rows is valid too.
func TestStrataKeepThePooledPower(t *testing.T) {
	const sites, patients = 30, 2000
	runs := testenv.Runs(100, 1000)
	for _, c := range []lawCase{
		{name: "bernoulli", design: difference(Design{Model: Bernoulli{}}), source: randomised(0.5, coin(0.2, 0.27))},
		{name: "mean", design: difference(Design{Model: Mean{}}), source: randomised(0.5, normal(0, 0.17, 1))},
		{name: "logrank", design: ratio(Design{Model: Logrank{Durations: true}}), source: followed(0.5, 0.8, 0.01)},
	} {
		plain := c.model(t)
		c.design.Strata = true
		strata := c.model(t)
		var power [3]float64
		for run := range runs {
			parts := make([]Process, sites)
			for i := range parts {
				parts[i] = plain.NewProcess()
			}
			pool, next := NewPool(parts...), c.stream(run)
			all := [3]Process{plain.NewProcess(), strata.NewProcess(), pool}
			var rejected [3]bool
			for row := 0; row < patients && rejected != [3]bool{true, true, true}; row++ {
				o := next()
				o.Stratum = uint16(row % sites)
				all[0].Observe(o)
				all[1].Observe(o)
				pool.ObserveIn(row%sites, o)
				for i, p := range all {
					if row == patients-1 {
						Flush(p)
					}
					rejected[i] = rejected[i] || row%20 == 19 && p.Reaches(c.design.Null, Both, logTwenty)
				}
			}
			for i := range power {
				power[i] += flag(rejected[i]) / float64(runs)
			}
		}
		t.Logf("%s: pooled %.3f, strata %.3f, combined %.3f", c.name, power[0], power[1], power[2])
		if exceeds(1-min(power[1], power[2])/power[0], 0.15, runs) {
			t.Errorf("%s loses too much", c.name)
		}
	}
}

func TestOnlyStrataWithRowsTakeRoom(t *testing.T) {
	d := difference(Design{Model: Bernoulli{}, Strata: true})
	if low, high := feed(t, d, Observation{}), feed(t, d, Observation{Stratum: MaxStrata - 1}); len(state(t, high)) != len(state(t, low)) {
		t.Errorf("the last stratum alone takes %d bytes, and the first %d", len(state(t, high)), len(state(t, low)))
	}
}

func TestAPoolOfOneSampleIsItsRowsTogether(t *testing.T) {
	forEachCase(t, func(t *testing.T, c lawCase, m *Model) {
		if c.design.Arms != nil || m.Scale().Ranked || c.design.Effect > 0 {
			return
		}
		if _, planned := c.design.Collection.(Planned); planned {
			c.design.Collection = nil // a plan is for one study's horizon
		}
		pool, together := NewPool(m.NewProcess(), m.NewProcess(), m.NewProcess()), c.model(t).NewProcess()
		for i, o := range c.rows(0, 3000) {
			pool.ObserveIn(i%3, o)
			together.Observe(o)
		}
		s := together.Summary()
		if got, want := pool.LogE(s.Estimate-4*s.StdErr), together.LogE(s.Estimate-4*s.StdErr); math.Abs(got-want) > 0.1*(1+math.Abs(want)) {
			t.Errorf("ln S is %v, not %v", got, want)
		}
	})
}

func TestAPoolMultipliesWhatItCannotAdd(t *testing.T) {
	coins := lawCase{design: difference(Design{Model: Bernoulli{}}), source: randomised(0.5, coin(0.2, 0.3))}
	means, uneven := coins, coins
	means.design.Model, uneven.design.Arms = Mean{}, Difference{Allocation: 0.4}
	parts := func(rows int) []Process {
		return []Process{coins.fed(coins.model(t), 0, rows), means.fed(means.model(t), 1, rows), uneven.fed(uneven.model(t), 2, rows)}
	}
	fed := parts(500)
	pool, restored := NewPool(fed...), NewPool(parts(0)...)
	if want := NewPool(fed[0], fed[2]).LogE(0) + fed[1].LogE(0); pool.LogE(0) != want || want <= Product(fed...).LogE(0) {
		t.Errorf("ln S is %v, not %v; the product's is %v", pool.LogE(0), want, Product(fed...).LogE(0))
	}
	if err := restored.UnmarshalBinary(state(t, Product(fed...))); err != nil || restored.LogE(0) != pool.LogE(0) {
		t.Errorf("from a product's state, ln S is %v: %v", restored.LogE(0), err)
	}
}

func TestASwappedRoundWithAGrossFailureCountsAtOnce(t *testing.T) {
	m := modelOf(t, Design{Model: Bernoulli{Counts: true}, Arms: Difference{Allocation: 0.2}})
	rows := []Observation{
		{Value: 180, Count: 18000}, {Arm: Treatment, Value: 45, Count: 4500},
		{Value: 240, Count: 24023}, {Arm: Treatment, Value: 2080, Count: 5677},
	}
	var logE []float64
	for _, order := range [][]int{{0, 1, 2, 3}, {0, 1, 3, 2}} {
		guard, p := NewSampleRatio([]float64{0.8, 0.2}, true), m.NewProcess()
		split := guard.NewSplit()
		for _, i := range order {
			o := rows[i]
			guard.Add(&split, int(o.Arm), o.Count)
			o.MidRound = guard.MidRound(&split, 1)
			p.Observe(o)
		}
		logE = append(logE, p.LogE(0))
	}
	if logE[0] < 100 || logE[1] != logE[0] {
		t.Errorf("ln S is %v", logE)
	}
}

func TestATolerantGuardBearsARoutersError(t *testing.T) {
	guard := NewSampleRatio([]float64{0.8, 0.2}, true).Tolerating(RouterError)
	for share, want := range map[float64]bool{0.19: false, 0.21: false, 0.17: true, 0.23: true} {
		r, split := rand.New(rand.NewPCG(1, 1)), guard.NewSplit()
		for range 200 {
			guard.Add(&split, 0, events(1e4*(1-share), 0)(r, Control, 0))
			guard.Add(&split, 1, events(1e4*share, 0)(r, Control, 0))
		}
		if split.Fired() != want {
			t.Errorf("at a share of %v, fired is %v", share, split.Fired())
		}
	}
}

// TestSlowEntryIsNotWronglyNonInferior has a long form. The hazard ratio is 2, and rises steeply after entry.
func TestSlowEntryIsNotWronglyNonInferior(t *testing.T) {
	runs := testenv.Runs(60, 2000)
	for _, timed := range []bool{true, false} {
		c := lawCase{design: Design{Model: Logrank{Times: timed}, Arms: Ratio{}, Null: 2, Alternative: Below}, source: trialInTime(2, 5, 32)}
		shares, _ := c.verdicts(t, atFivePercent, runs, 2000)
		p := c.fed(c.model(t), 0, 8000)
		lo, hi := Interval(p, Both, 0.05)
		t.Logf("with times %v: %.3f; the estimate is %.3f, in [%.2f, %.2f]", timed, shares[decision.Reject], p.Summary().Estimate, lo, hi)
		if exceeds(shares[decision.Reject], 0.05, runs) || !(1 < lo && lo < 2 && 2 < hi) || timed && hi-lo > 0.6 {
			t.Error("too many errors, or the interval is off")
		}
	}
}

// TestExitsAtOneTimeAreTies lists each visit's events by arm.
func TestExitsAtOneTimeAreTies(t *testing.T) {
	c := lawCase{design: ratio(Design{Model: Logrank{Times: true}}), truth: 1, source: sortedBy(600, func(r *rand.Rand) func() Observation {
		var entry Observation
		return func() Observation {
			if entry.Entry {
				entry.Entry, entry.Value, entry.Time = false, 1, math.Ceil(3*r.ExpFloat64())
			} else {
				entry = Observation{Arm: Arm(r.IntN(2)), Entry: true, Bookkeeping: Bookkeeping{Serial: entry.Serial + 1}}
			}
			return entry
		}
	}, func(o Observation) float64 { return o.Time + o.Value*float64(o.Arm)/2 })}
	if rates := c.watch(c.model(t).NewProcess, 200, 600, 0.05); rates.exceed(0.05, 200) {
		t.Errorf("%.3f reject", rates.rejected)
	}
}

// TestWeeklyExportsKeepThePromise has a long form. Participants enter over a year, and each week the whole table
// is looked at afresh, with the follow-up so far.
func TestWeeklyExportsKeepThePromise(t *testing.T) {
	const participants = 200
	runs := testenv.Runs(50, 4000)
	for _, effect := range []float64{0, 0.5} {
		m, rejected := modelOf(t, ratio(Design{Model: Logrank{Durations: true}, Effect: effect})), 0.0
		for run := range runs {
			r, rows := rand.New(rand.NewPCG(uint64(run), 9)), make([]Observation, participants)
			for i := range rows {
				rows[i] = Observation{Arm: Arm(r.IntN(2)), Duration: math.Ceil(400 * r.ExpFloat64())}
			}
			for today := 7.0; today < 730; today += 7 {
				p := m.NewProcess()
				for i, o := range rows {
					if followed := today - float64(365*i/participants); followed > 0 {
						o.Value, o.Duration = flag(o.Duration <= followed), min(o.Duration, followed)
						p.Observe(o)
					}
				}
				if EndTable(p); p.Reaches(1, Both, logTwenty) {
					rejected += 1 / float64(runs)
					break
				}
			}
		}
		if t.Logf("effect %v: %.3f", effect, rejected); exceeds(rejected, 0.05, runs) {
			t.Error("too many errors")
		}
	}
}

func TestAWholeSurvivalTableIsTheSameInAnyOrder(t *testing.T) {
	c := lawCase{design: ratio(Design{Model: Logrank{Durations: true}}), source: followed(0.5, 0.7, 1e-6)}
	rows := c.rows(0, 3000)
	first := feed(t, c.design, rows...)
	slices.SortFunc(rows, func(a, b Observation) int { return cmp.Compare(a.Duration, b.Duration) })
	second := feed(t, c.design, rows...)
	EndTable(first)
	if EndTable(second); !bytes.Equal(state(t, first), state(t, second)) || second.Fault() != "" {
		t.Errorf("ln S is %v, and sorted %v; the fault is %q", first.LogE(1), second.LogE(1), second.Fault())
	}
}

// TestCovariatesOfSurvivalKeepThePromise has a long form. Eight covariates that say nothing tempt a small trial's fit.
func TestCovariatesOfSurvivalKeepThePromise(t *testing.T) {
	runs := testenv.Runs(40, 2000)
	c := lawCase{design: ratio(Design{Model: Logrank{Durations: true, Covariate: true}}), truth: 1, source: edited(withRisk(1), func(r *rand.Rand, o *Observation) {
		for len(o.MoreCovariates) < MaxCovariates-1 {
			o.MoreCovariates = append(o.MoreCovariates, r.NormFloat64())
		}
	})}
	rates := c.watch(c.model(t).NewProcess, runs, 100, 0.05)
	if t.Logf("%.3f", rates.rejected); rates.exceed(0.05, runs) {
		t.Error("too many errors")
	}
}
