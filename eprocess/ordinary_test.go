package eprocess_test

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	. "github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/testenv"
)

// generated gives the i-th row of a stream.
func generated(row func(r *rand.Rand, i int) Observation) source {
	return func(r *rand.Rand) func() Observation {
		i := -1
		return func() Observation {
			i++
			return row(r, i)
		}
	}
}

// sortedBy gives the first n rows of a source in another order.
func sortedBy(n int, from source, key func(Observation) float64) source {
	return func(r *rand.Rand) func() Observation {
		rows, next := make([]Observation, n), from(r)
		for i := range rows {
			rows[i] = next()
		}
		slices.SortStableFunc(rows, func(a, b Observation) int { return cmp.Compare(key(a), key(b)) })
		return generated(func(_ *rand.Rand, i int) Observation { return rows[i] })(r)
	}
}

// dropouts has equal hazards, and five times the rate of dropping out in the treatment arm.
func dropouts(grain float64) source {
	return edited(randomised(0.5, waits(2.5, 2.5)), func(r *rand.Rand, o *Observation) {
		left := min(1, waits(10, 2)(r, o.Arm, 0))
		o.Value, o.Duration = flag(o.Value < left), math.Ceil(min(o.Value, left)/grain)*grain
	})
}

// fewEvents follows the i-th participant until a common closing date, with an event for about 5%.
func fewEvents(followed func(i int) float64) source {
	return generated(func(r *rand.Rand, i int) Observation {
		time := 40_000 * r.ExpFloat64()
		return Observation{Arm: Arm(r.IntN(2)), Value: flag(time < followed(i)), Duration: min(time, followed(i))}
	})
}

// trickle enters participants so slowly that about four are at risk.
func trickle(ratio float64) source {
	return func(r *rand.Rand) func() Observation {
		var atRisk []Observation
		var serial int64
		return func() Observation {
			x := r.Float64() * (4 + float64(len(atRisk)))
			for i, o := range atRisk {
				if x -= [2]float64{1, ratio}[o.Arm]; x < 0 {
					atRisk = slices.Delete(atRisk, i, i+1)
					return Observation{Arm: o.Arm, Bookkeeping: o.Bookkeeping, Value: 1}
				}
			}
			serial++
			atRisk = append(atRisk, Observation{Arm: Arm(r.IntN(2)), Bookkeeping: Bookkeeping{Serial: serial}, Entry: true})
			return atRisk[len(atRisk)-1]
		}
	}
}

// TestOrdinaryDataKeepThePromise has a long form. These are data that people bring, and that a proof's
// assumptions or a guard's don't quite describe.
func TestOrdinaryDataKeepThePromise(t *testing.T) {
	const rows = 1000
	runs := testenv.Runs(60, 2000)
	table := ratio(Design{Model: Logrank{Durations: true}, Margin: 0.3})
	for _, c := range []lawCase{
		{"rare purchases at a null that is not 0", difference(Design{Model: Mean{}, Null: -0.005}), -0.005, randomised(0.5, purchases(0.02, 0.015))},
		{"rare successes at a null that is not 0", difference(Design{Model: Bernoulli{Covariate: true}, Null: 0.02}), 0.02,
			edited(randomised(0.5, coin(0.02, 0.04)), func(r *rand.Rand, o *Observation) { o.Covariate = o.Value + r.NormFloat64() })},
		{"rare failures at a ratio that is not 1", Design{Model: Mean{}, Arms: Ratio{}, Null: 0.98}, 0.98, randomised(0.5, coin(1, 0.98))},
		{"a heavy tail tripled in the small arm", difference(Design{Model: Mean{}, Arms: Difference{Allocation: tenToOne}}), 2 * math.Exp(1.125), randomised(tenToOne, lognormal(3))},
		{"a drifting rate over unequal denominators", difference(Design{Model: Mean{Denominator: true}}), 0, generated(func(r *rand.Rand, i int) Observation {
			arm := r.IntN(2)
			views := float64((1 + r.IntN(20)) * (1 + arm))
			return Observation{Arm: Arm(arm), Denominator: views, Value: distuv.Binomial{N: views, P: 0.1 + 0.2*float64(i)/rows, Src: r}.Rand()}
		})},
		{"slow entry", ratio(Design{Model: Logrank{}, Margin: 1/0.6 - 1}), 0.6, trickle(0.6)},
		{"a steep hazard, and no times", ratio(Design{Model: Logrank{}}), 3, trialInTime(3, 8, 100)},
		{"entries with no serial numbers", ratio(Design{Model: Logrank{}}), 0.6, edited(trickle(0.6), func(_ *rand.Rand, o *Observation) { o.Serial = 0 })},
		{"a table in order of entry", table, 1, fewEvents(func(i int) float64 { return float64(2500 - i) })},
		{"a table with few events, at a null that is not 1", Design{Model: Logrank{Durations: true}, Arms: Ratio{}, Null: 1.5}, 1.5,
			edited(randomised(0.5, waits(6, 4)), func(_ *rand.Rand, o *Observation) { o.Value, o.Duration = flag(o.Value < 1), min(o.Value, 1) })},
		{"a table with the latest entries first", table, 1, fewEvents(func(i int) float64 { return float64(1500 + i) })},
		{"a table with the longest durations first", table, 1, sortedBy(rows, dropouts(0.01), func(o Observation) float64 { return -o.Duration })},
	} {
		t.Run(c.name, func(t *testing.T) {
			rates := c.watch(c.model(t).NewProcess, runs, rows, 0.05)
			t.Logf("below, both, above: %.4f; guard: %.4f", rates.rejected, rates.faulted)
			if rates.exceed(0.05, runs) || exceeds(rates.faulted, GuardAlpha, runs) {
				t.Errorf("too many errors: %v", rates)
			}
		})
	}
}

// TestATenfoldHeavyTailIsMissedAtMostTwiceAlpha has a long form. With one arm all but negligible, this is nearly
// the mean of one sample, for which no interval is valid.
func TestATenfoldHeavyTailIsMissedAtMostTwiceAlpha(t *testing.T) {
	runs := testenv.Runs(100, 2000)
	c := lawCase{design: difference(Design{Model: Mean{}}), truth: 9 * math.Exp(1.125), source: randomised(0.5, lognormal(10))}
	rates := c.watch(c.model(t).NewProcess, runs, 1000, 0.05)
	if t.Logf("below, both, above: %.4f", rates.rejected); rates.exceed(0.1, runs) {
		t.Errorf("too many errors: %v", rates)
	}
}

func TestAFaultComesBeforeAWrongRejection(t *testing.T) {
	table, duration := ratio(Design{Model: Logrank{Durations: true}}), func(o Observation) float64 { return o.Duration }
	for _, c := range []lawCase{
		{"sorted by duration", table, 1, sortedBy(1000, dropouts(1e-6), duration)},
		{"sorted by duration", table, 1, sortedBy(1000, dropouts(0.125), duration)},
		{"sorted by whether", table, 1, sortedBy(1000, dropouts(0.01), func(o Observation) float64 { return o.Value })},
		{"negative", ratio(Design{Model: Mean{}}), 1.2, randomised(0.5, normal(-10, -12, 1))},
	} {
		m := c.model(t)
		for run := range 10 {
			p, next := m.NewProcess(), c.stream(run)
			for row := 0; row < 1000 && p.Fault() == "" && !p.Reaches(1, Both, math.Log(20)); row++ {
				p.Observe(next())
			}
			if !strings.Contains(p.Fault(), c.name) {
				t.Errorf("%T, run %d: the fault is %q", c.design.Model, run, p.Fault())
			}
		}
	}
}

func TestAConjugatePriorFindsNoEvidenceOnTheWrongSide(t *testing.T) {
	p := feed(t, Design{Model: Bernoulli{Counts: true}, Null: 0.3, Collection: SavageDickey{Prior: Beta{A: 4, B: 7}}}, Observation{Count: 2048, Value: 614})
	for theta := 0.03; theta < 0.07; theta += 0.0001 {
		if logE := p.Evidence(theta, Below); logE > 0 {
			t.Fatalf("the evidence for less than %v is %v", theta, logE)
		}
	}
}

func TestOrdinaryEffectsAreFound(t *testing.T) {
	for _, c := range []struct {
		lawCase
		rows int
	}{
		{lawCase{"a median after a cold start", difference(Design{Model: Quantile{Q: 0.5}}), 5, randomised(0.5, func(r *rand.Rand, arm Arm, i int) float64 {
			return normal(100, 105, 10)(r, arm, i) * (1 + 9*flag(i < 300))
		})}, 10_000},
		{lawCase{"a disaster where a slight effect was expected", difference(Design{Model: Bernoulli{}, Effect: 0.002}), 0.4, randomised(0.5, coin(0.1, 0.5))}, 400},
		{lawCase{"a week of large bounded sums", difference(Design{Model: Bounded{Max: 1, Counts: true}}), 0.001, generated(func(r *rand.Rand, i int) Observation {
			return Observation{Arm: Arm(i % 2), Count: 1e5, Value: events(500, 600)(r, Arm(i%2), i)}
		})}, 14},
	} {
		if lo, hi := Interval(c.fed(c.model(t), 0, c.rows), Both, 0.05); !(0 < lo && lo < c.truth && c.truth < hi) {
			t.Errorf("%s: [%v, %v]", c.name, lo, hi)
		}
	}
}
