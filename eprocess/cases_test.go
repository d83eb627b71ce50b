package eprocess_test

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"sort"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	. "github.com/monitord/monitord/eprocess"
)

// A source starts a stream of observations. Each call of the stream gives the next.
type source func(r *rand.Rand) (next func() Observation)

// A lawCase is a design with data that meet its assumptions. The laws run over all of them.
type lawCase struct {
	name   string
	design Design
	truth  float64
	source source
}

// An outcome draws the value of the i-th row, which is in this arm.
type outcome func(r *rand.Rand, arm Arm, i int) float64

func flag(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

func normal(control, treatment, sd float64) outcome {
	return func(r *rand.Rand, arm Arm, _ int) float64 {
		return [2]float64{control, treatment}[arm] + sd*r.NormFloat64()
	}
}

func coin(control, treatment float64) outcome {
	return func(r *rand.Rand, arm Arm, _ int) float64 {
		return flag(r.Float64() < [2]float64{control, treatment}[arm])
	}
}

func events(control, treatment float64) outcome {
	return func(r *rand.Rand, arm Arm, _ int) float64 {
		return distuv.Poisson{Lambda: [2]float64{control, treatment}[arm], Src: r}.Rand()
	}
}

func waits(control, treatment float64) outcome {
	return func(r *rand.Rand, arm Arm, _ int) float64 {
		return [2]float64{control, treatment}[arm] * r.ExpFloat64()
	}
}

// lognormal has σ = 1.5, and the treatment's values are lift times the control's.
func lognormal(lift float64) outcome {
	return func(r *rand.Rand, arm Arm, _ int) float64 {
		return [2]float64{1, lift}[arm] * math.Exp(1.5*r.NormFloat64())
	}
}

// cubed is skewed on [0, 1], with a mean of 1/4 in the control arm.
func cubed(lift float64) outcome {
	return func(r *rand.Rand, arm Arm, _ int) float64 { return [2]float64{1, lift}[arm] * math.Pow(r.Float64(), 3) }
}

// purchases is mostly 0, and otherwise has a mean of 1.
func purchases(control, treatment float64) outcome {
	return func(r *rand.Rand, arm Arm, i int) float64 {
		return coin(control, treatment)(r, arm, i) * r.ExpFloat64()
	}
}

// stars is 1 to 5, and has the median 3.
func stars(r *rand.Rand, _ Arm, _ int) float64 {
	return []float64{1, 2, 3, 3, 3, 4, 4, 4, 5, 5}[r.IntN(10)]
}

// randomised sends this share of the rows to the treatment; 0 gives one sample.
func randomised(share float64, draw outcome) source {
	return ordered(func(r *rand.Rand, _ int) bool { return r.Float64() < share }, draw)
}

func ordered(treated func(r *rand.Rand, i int) bool, draw outcome) source {
	return func(r *rand.Rand) func() Observation {
		i := -1
		return func() Observation {
			i++
			arm := Arm(flag(treated(r, i)))
			return Observation{Arm: arm, Value: draw(r, arm, i)}
		}
	}
}

func one(draw outcome) source { return randomised(0, draw) }

// summed gives rows that each sum up to most values, for each of so many arms in turn.
func summed(arms, most int, draw outcome) source {
	return func(r *rand.Rand) func() Observation {
		i := -1
		return func() Observation {
			i++
			o := Observation{Arm: Arm(i % arms), Count: float64(1 + r.IntN(most))}
			for range int(o.Count) {
				o.Value += draw(r, o.Arm, i)
			}
			return o
		}
	}
}

// edited changes each row of a source.
func edited(from source, edit func(r *rand.Rand, o *Observation)) source {
	return func(r *rand.Rand) func() Observation {
		next, o := from(r), new(Observation)
		return func() Observation {
			*o = next()
			edit(r, o)
			return *o
		}
	}
}

func withCovariate(r *rand.Rand, o *Observation) {
	o.Covariate = 50 + r.NormFloat64()
	o.Value += 2 * o.Covariate
}

// withDenominator takes each value to be a rate, for between 1 and 8 visits.
func withDenominator(r *rand.Rand, o *Observation) {
	o.Denominator = float64(1 + r.IntN(8))
	o.Value *= o.Denominator
}

func withExposure(control, treatment float64) func(r *rand.Rand, o *Observation) {
	return func(r *rand.Rand, o *Observation) {
		o.Count = 0.1 + 2*r.Float64()
		o.Value = events(o.Count*control, o.Count*treatment)(r, o.Arm, 0)
	}
}

// followed gives a table of Weibull times with this hazard ratio, censored at random and rounded up to a grain.
func followed(share, ratio, grain float64) source {
	return edited(randomised(share, waits(1, 1/ratio)), func(r *rand.Rand, o *Observation) {
		time, censored := math.Sqrt(o.Value), 2*r.Float64()
		o.Value, o.Duration = flag(time < censored), math.Ceil(min(time, censored)/grain)*grain
	})
}

// live gives 40 entries in a unit of time, and exits after Weibull times with this hazard ratio and shape. A
// shape under 1 makes the hazard fall with the time since entry. Participants are censored within a limit.
func live(share, ratio, shape, limit float64) source {
	type exit struct {
		Observation
		time float64
	}
	return func(r *rand.Rand) func() Observation {
		var exits []exit // the latest first
		var serial int64
		return func() Observation {
			now := float64(serial) / 40
			if last := len(exits) - 1; last >= 0 && exits[last].time < now {
				o := exits[last].Observation
				exits = exits[:last]
				return o
			}
			serial++
			arm := Arm(flag(r.Float64() < share))
			event, censored := math.Pow(waits(1, 1/ratio)(r, arm, 0), 1/shape), limit*r.Float64()
			e := exit{Observation{Arm: arm, Bookkeeping: Bookkeeping{Serial: serial}, Value: flag(event < censored)}, now + min(event, censored)}
			exits = slices.Insert(exits, sort.Search(len(exits), func(i int) bool { return exits[i].time < e.time }), e)
			return Observation{Arm: arm, Bookkeeping: Bookkeeping{Serial: serial}, Entry: true}
		}
	}
}

func difference(d Design) Design {
	d.Arms = Difference{d.Layout().Allocation}
	return d
}

func ratio(d Design) Design {
	d.Arms, d.Null = Ratio{d.Layout().Allocation}, 1
	return d
}

const tenToOne = 1. / 11

// lawCases has, for each model, cases in which the null holds and cases in which it does not.
func lawCases() []lawCase {
	cases := []lawCase{
		{"gaussian, counts", Design{Model: Gaussian{SD: 2, Counts: true}}, 0.3, summed(1, 4, normal(0.3, 0, 2))},
		{"gaussian, arms", difference(Design{Model: Gaussian{SD: 2}}), 0, randomised(0.5, normal(7, 7, 2))},
		{"gaussian, arms, 10:1, tuned", difference(Design{Model: Gaussian{SD: 2}, Arms: Difference{Allocation: tenToOne}, Effect: 1}), 1, randomised(tenToOne, normal(7, 8, 2))},
		{"gaussian, arms, two-point", difference(Design{Model: Gaussian{SD: 2}, Collection: TwoPoint{N: 100}}), 1, randomised(0.5, normal(7, 8, 2))},
		{"gaussian, arms, savage-dickey, counts", difference(Design{Model: Gaussian{SD: 2, Counts: true}, Collection: SavageDickey{Prior: Normal{SD: 1}}}), 0, summed(2, 4, normal(7, 7, 2))},
		{"gaussian, ratio", ratio(Design{Model: Gaussian{SD: 2}}), 1.5, randomised(0.5, normal(6, 9, 2))},

		{"t", Design{Model: T{}}, 0, one(normal(0, 0, 30))},
		{"t, tuned, counts", Design{Model: T{Counts: true}, Effect: 5}, 4, summed(1, 4, normal(4, 0, 30))},
		{"t, denominator", Design{Model: T{Denominator: true}}, 4, edited(one(normal(0, 0, 3)), func(r *rand.Rand, o *Observation) {
			o.Denominator = float64(1 + r.IntN(8))
			o.Value += 4 * o.Denominator
		})},
		{"t, arms", difference(Design{Model: T{}}), 0, randomised(0.5, normal(7, 7, 30))},
		{"t, arms, large effect", difference(Design{Model: T{}}), 10, randomised(0.5, normal(7, 17, 1))},
		{"t, arms, 10:1, large effect", difference(Design{Model: T{}, Arms: Difference{Allocation: tenToOne}}), -3, randomised(tenToOne, normal(7, 4, 1))},
		{"t, arms, counts", difference(Design{Model: T{Counts: true}}), 1, summed(2, 6, normal(7, 8, 3))},

		{"bernoulli, counts", Design{Model: Bernoulli{Counts: true}, Null: 0.02}, 0.02, summed(1, 10, coin(0.02, 0))},
		{"bernoulli, arms", difference(Design{Model: Bernoulli{}}), 0, randomised(0.5, coin(0.3, 0.3))},
		{"bernoulli, arms, tuned", difference(Design{Model: Bernoulli{}, Effect: 0.05}), 0.4, randomised(0.5, coin(0.3, 0.7))},
		{"bernoulli, arms, 10:1", difference(Design{Model: Bernoulli{}, Arms: Difference{Allocation: tenToOne}}), -0.2, randomised(tenToOne, coin(0.3, 0.1))},
		{"bernoulli, ratio", ratio(Design{Model: Bernoulli{}}), 2.5, randomised(0.5, coin(0.2, 0.5))},
		{"bernoulli, arms, counts", difference(Design{Model: Bernoulli{Counts: true}}), 0, summed(2, 12, coin(0.1, 0.1))},
		{"bernoulli, arms, covariate", difference(Design{Model: Bernoulli{Covariate: true}}), 0, edited(randomised(0.5, coin(0.3, 0.3)), func(r *rand.Rand, o *Observation) {
			o.Covariate = o.Value + r.NormFloat64()
		})},

		{"poisson, exposure", Design{Model: Poisson{Counts: true}, Null: 2}, 2, edited(one(coin(0, 0)), withExposure(2, 0))},
		{"poisson, arms", difference(Design{Model: Poisson{}}), 0, randomised(0.5, events(2, 2))},
		{"poisson, arms, tuned", difference(Design{Model: Poisson{}, Effect: 0.2}), 1, randomised(0.5, events(2, 3))},
		{"poisson, ratio, exposure, 10:1", ratio(Design{Model: Poisson{Counts: true}, Arms: Difference{Allocation: tenToOne}}), 0.5, edited(randomised(tenToOne, coin(0, 0)), withExposure(2, 1))},

		{"exponential, counts", Design{Model: Exponential{Counts: true}, Null: 3}, 3, summed(1, 4, waits(3, 0))},
		{"exponential, arms", difference(Design{Model: Exponential{}}), 2, randomised(0.5, waits(3, 5))},
		{"exponential, ratio", ratio(Design{Model: Exponential{}}), 1, randomised(0.5, waits(3, 3))},
		{"exponential, ratio, counts, tuned", ratio(Design{Model: Exponential{Counts: true}, Effect: 0.2}), 2, summed(2, 4, waits(3, 6))},

		{"bounded", Design{Model: Bounded{Max: 1}, Null: 0.25}, 0.25, one(cubed(1))},
		{"bounded, 0 or 1", Design{Model: Bounded{Max: 1}, Null: 0.5}, 0.1, one(coin(0.1, 0))},
		{"bounded, tuned", Design{Model: Bounded{Min: -1, Max: 2}, Null: 0.2, Effect: 0.05}, 0.25, one(cubed(1))},
		{"bounded, counts", Design{Model: Bounded{Max: 1, Counts: true}, Null: 0.25}, 0.25, summed(1, 3, cubed(1))},
		{"bounded, arms", difference(Design{Model: Bounded{Max: 1}}), 0, randomised(0.5, cubed(1))},
		{"bounded, ratio, tuned", ratio(Design{Model: Bounded{Max: 1}, Effect: 0.2}), 0.5, randomised(0.5, cubed(0.5))},
		{"bounded, arms, counts", difference(Design{Model: Bounded{Min: -1, Max: 1, Counts: true}}), -0.125, summed(2, 3, cubed(0.5))},

		{"mean", difference(Design{Model: Mean{}}), 0, randomised(0.5, lognormal(1))},
		{"mean, 10:1", difference(Design{Model: Mean{}, Arms: Difference{Allocation: tenToOne}}), 0, randomised(tenToOne, lognormal(1))},
		{"mean, 1:10, tuned", difference(Design{Model: Mean{}, Arms: Difference{Allocation: 1 - tenToOne}, Effect: 2}), 0, randomised(1-tenToOne, lognormal(1))},
		{"mean, lift", difference(Design{Model: Mean{}}), 0.5 * math.Exp(1.125), randomised(0.5, lognormal(1.5))},
		{"mean, ratio", ratio(Design{Model: Mean{}}), 1.5, randomised(0.5, lognormal(1.5))},
		{"mean, ratio, 10:1", ratio(Design{Model: Mean{}, Arms: Difference{Allocation: tenToOne}}), 0.5, randomised(tenToOne, lognormal(0.5))},
		{"mean, unequal spreads, 10:1", difference(Design{Model: Mean{}, Arms: Difference{Allocation: tenToOne}}), 0, randomised(tenToOne, func(r *rand.Rand, arm Arm, _ int) float64 {
			return float64(1+4*arm) * r.NormFloat64()
		})},
		{"mean, rare purchases", difference(Design{Model: Mean{}}), 0.01, randomised(0.5, purchases(0.005, 0.015))},
		{"mean, rare purchases, ratio, 10:1", ratio(Design{Model: Mean{}, Arms: Difference{Allocation: tenToOne}}), 2, randomised(tenToOne, purchases(0.02, 0.04))},
		{"mean, covariate", difference(Design{Model: Mean{Covariate: true}}), 0.5, edited(randomised(0.5, normal(0, 0.5, 1)), withCovariate)},
		{"mean, denominator", difference(Design{Model: Mean{Denominator: true}}), 1, edited(randomised(0.5, waits(2, 3)), withDenominator)},
		{"mean, denominator, ratio", ratio(Design{Model: Mean{Denominator: true}}), 1.5, edited(randomised(0.5, waits(2, 3)), withDenominator)},

		{"quantile", Design{Model: Quantile{Q: 0.5}, Null: 1}, 1, one(lognormal(1))},
		{"quantile, 0.9", Design{Model: Quantile{Q: 0.9}}, math.Ln10, one(waits(1, 0))},
		{"quantile, ties", Design{Model: Quantile{Q: 0.5}, Null: 3}, 3, one(stars)},
		{"quantile, arms", difference(Design{Model: Quantile{Q: 0.5}}), 0, randomised(0.5, lognormal(1))},
		{"quantile, arms, ties", difference(Design{Model: Quantile{Q: 0.5}}), 0, randomised(0.5, stars)},
		{"quantile, ratio, 10:1", ratio(Design{Model: Quantile{Q: 0.75}, Arms: Difference{Allocation: tenToOne}, Margin: 1}), 2, randomised(tenToOne, lognormal(2))},

		{"ordinal", difference(Design{Model: Ordinal{Levels: 7}, Null: 0.5}), 0.5, randomised(0.5, graded(rankin, rankin))},
		{"ordinal, effect, tuned", difference(Design{Model: Ordinal{Levels: 7}, Null: 0.5, Effect: 0.05}), winProbability(rankin, milder), randomised(0.5, graded(rankin, milder))},
		{"ordinal, unequal spreads, 10:1", difference(Design{Model: Ordinal{Levels: 3}, Null: 0.5, Arms: Difference{Allocation: tenToOne}}), 0.5, randomised(tenToOne, graded([]float64{0.05, 0.9, 0.05}, []float64{0.45, 0.1, 0.45}))},
		{"ordinal, rare levels, 1:10", difference(Design{Model: Ordinal{Levels: 3}, Null: 0.5, Arms: Difference{Allocation: 1 - tenToOne}}), 0.5, randomised(1-tenToOne, graded([]float64{0.95, 0.04, 0.01}, []float64{0.95, 0.04, 0.01}))},
		{"ordinal, large effect", difference(Design{Model: Ordinal{Levels: 3}, Null: 0.5}), 0.875, randomised(0.5, graded([]float64{0.5, 0.5, 0}, []float64{0, 0.5, 0.5}))},

		{"logrank, live", ratio(Design{Model: Logrank{}}), 1, live(0.5, 1, 1, 6)},
		{"logrank, live, falling hazard", ratio(Design{Model: Logrank{}}), 1, live(0.5, 1, 0.15, 100)},
		{"logrank, live, rising hazard", ratio(Design{Model: Logrank{}}), 1, live(0.5, 1, 3, 6)},
		{"logrank, live, tuned, 3:1", ratio(Design{Model: Logrank{}, Arms: Difference{Allocation: 0.25}, Effect: 0.3}), 0.5, live(0.25, 0.5, 0.5, 6)},
		{"logrank, table", ratio(Design{Model: Logrank{Durations: true}}), 1, followed(0.5, 1, 1e-3)},
		{"logrank, table, ties, 10:1", ratio(Design{Model: Logrank{Durations: true}, Arms: Difference{Allocation: tenToOne}}), 1, followed(tenToOne, 1, 0.5)},
		{"logrank, table, effect", ratio(Design{Model: Logrank{Durations: true}, Margin: 1}), 0.5, followed(0.5, 0.5, 0.05)},
	}
	cases = append(cases, rowCases()...)
	for _, family := range []struct {
		design Design
		prior  Prior
		draw   outcome
	}{
		{Design{Model: Gaussian{SD: 2}, Null: 1}, Normal{Mean: 1.2, SD: 0.5}, normal(1, 0, 2)},
		{Design{Model: Bernoulli{}, Null: 0.3}, Beta{A: 4, B: 7}, coin(0.3, 0)},
		{Design{Model: Poisson{}, Null: 2}, Gamma{Shape: 8, Rate: 3}, events(2, 0)},
		{Design{Model: Exponential{}, Null: 3}, Gamma{Shape: 8, Rate: 20}, waits(3, 0)},
	} {
		null := family.design.Null
		for _, c := range []struct {
			name string
			Design
		}{
			{"mixture", Design{}},
			{"tuned", Design{Effect: null / 4}},
			{"conjugate", Design{Collection: SavageDickey{family.prior}}},
			{"discrete", Design{Collection: SavageDickey{Points{{0.7 * null, 1}, {null, 1}, {1.3 * null, 3}}}}},
			{"generalised", Design{Collection: SavageDickey{Around(func(theta float64) Points {
				return Points{{0.6*theta + 0.1*null, 1}, {0.6*theta + 0.7*null, 1}}
			})}}},
			{"two-point", Design{Collection: TwoPoint{N: 50}}},
			{"likelihood-ratio", Design{Collection: LikelihoodRatio{}, Effect: null / 4}},
		} {
			d := family.design
			d.Collection, d.Effect = c.Collection, c.Effect
			cases = append(cases, lawCase{nameOf(d.Model) + ", " + c.name, d, null, one(family.draw)})
		}
	}
	return append(cases, plannedLawCases(cases)...)
}

func (c lawCase) model(t testing.TB) *Model {
	t.Helper()
	m, err := New(c.design)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func (c lawCase) stream(run int) func() Observation {
	return c.source(rand.New(rand.NewPCG(uint64(run), 2024)))
}

func (c lawCase) rows(run, n int) []Observation {
	rows, next := make([]Observation, n), c.stream(run)
	for i := range rows {
		rows[i] = next()
	}
	return rows
}

// fed returns a process that has seen the first n rows of a run.
func (c lawCase) fed(m *Model, run, n int) Process {
	p, next := m.NewProcess(), c.stream(run)
	for range n {
		p.Observe(next())
	}
	return p
}

func forEachCase(t *testing.T, law func(t *testing.T, c lawCase, m *Model)) {
	for _, c := range lawCases() {
		t.Run(c.name, func(t *testing.T) { law(t, c, c.model(t)) })
	}
}

func nameOf(spec any) string { return strings.ToLower(reflect.TypeOf(spec).Name()) }

func (c lawCase) prior() Prior {
	withPrior, _ := c.design.Collection.(SavageDickey)
	return withPrior.Prior
}
