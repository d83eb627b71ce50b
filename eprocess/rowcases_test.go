package eprocess_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"sort"

	"gonum.org/v1/gonum/stat"

	. "github.com/monitord/monitord/eprocess"
)

// rowCases are the law cases of the optional parts of a row.
func rowCases() []lawCase {
	stratified := func(d Design) Design {
		d.Strata = true
		return d
	}
	bandit := difference(Design{Model: Bernoulli{}, Probabilities: true})
	return []lawCase{
		{"gaussian, variance", Design{Model: Gaussian{SD: 2, Counts: true, Variance: true}}, 0.1, summarised(1, 6, normal(0.1, 0, 2))},
		{"t, variance", Design{Model: T{Counts: true, Variance: true}}, 1, summarised(1, 6, normal(1, 0, 9))},
		{"mean, variance", difference(Design{Model: Mean{Counts: true, Variance: true}}), 0.1, summarised(2, 12, waits(1, 1.1))},
		{"mean, variance, ratio", ratio(Design{Model: Mean{Counts: true, Variance: true}}), 1.2, summarised(2, 12, waits(1, 1.2))},
		{"mean, three covariates with blanks", difference(Design{Model: Mean{Covariate: true}}), 0.5, edited(randomised(0.5, normal(0, 0.5, 1)), withCovariates)},
		{"mean, sparse denominator", difference(Design{Model: Mean{Denominator: true}}), 1, edited(randomised(0.5, waits(5, 6)), func(r *rand.Rand, o *Observation) {
			o.Denominator = flag(r.Float64() < 0.2)
			o.Value *= o.Denominator
		})},

		{"bernoulli, strata", stratified(difference(Design{Model: Bernoulli{}})), 0.1, inStrata(func(level float64) outcome { return coin(level/8, level/8+0.1) })},
		{"bounded, strata, ratio", stratified(ratio(Design{Model: Bounded{Max: 5}})), 0.8, inStrata(func(level float64) outcome { return scaled(cubed(0.8), level) })},
		{"poisson, strata, ratio", stratified(ratio(Design{Model: Poisson{}})), 1, inStrata(func(level float64) outcome { return events(level, level) })},
		{"exponential, strata, ratio", stratified(ratio(Design{Model: Exponential{}})), 1.5, inStrata(func(level float64) outcome { return waits(level, 1.5*level) })},
		{"gaussian, strata", stratified(difference(Design{Model: Gaussian{SD: 1}})), 0, inStrata(func(level float64) outcome { return normal(level/9, level/9, 1) })},
		{"mean, strata", stratified(difference(Design{Model: Mean{}})), 0.5, inStrata(func(level float64) outcome { return normal(50*level, 50*level+0.5, 1) })},
		{"mean, strata, ratio", stratified(ratio(Design{Model: Mean{}})), 1, inStrata(func(level float64) outcome { return waits(level, level) })},
		{"ordinal, strata", Design{Model: Ordinal{Levels: 7}, Arms: Difference{}, Null: 0.5, Strata: true}, 0.5, inStrata(func(level float64) outcome {
			return func(r *rand.Rand, _ Arm, _ int) float64 { return level - 1 + float64(r.IntN(3)) }
		})},
		{"logrank, table, strata", stratified(ratio(Design{Model: Logrank{Durations: true}})), 0.5, edited(inStrata(func(level float64) outcome { return waits(level, 2*level) }), censored)},

		{"bernoulli, greedy bandit", bandit, 0, greedy(coin(0.3, 0.3))},
		{"bernoulli, greedy bandit, effect", bandit, 0.1, greedy(coin(0.3, 0.4))},
		{"mean, greedy bandit, ratio", ratio(Design{Model: Mean{}, Probabilities: true}), 1.3, greedy(waits(1, 1.3))},

		{"logrank, live, times", ratio(Design{Model: Logrank{Times: true}}), 1, trialInTime(1, 0.3, 20)},
		{"logrank, live, times, slow entry", ratio(Design{Model: Logrank{Times: true}}), 2, trialInTime(2, 5, 32)},
		{"logrank, table, covariates", ratio(Design{Model: Logrank{Durations: true, Covariate: true}}), 0.5, withRisk(0.5)},
	}
}

// summarised gives rows that each have the sum and the variance of up to most values, for each of so many arms in turn.
func summarised(arms, most int, draw outcome) source {
	return generated(func(r *rand.Rand, i int) Observation {
		values := make([]float64, 1+r.IntN(most))
		for j := range values {
			values[j] = draw(r, Arm(i%arms), i)
		}
		return summaryOf(Arm(i%arms), values)
	})
}

func summaryOf(arm Arm, values []float64) Observation {
	o := Observation{Arm: arm, Count: float64(len(values)), Value: stat.Mean(values, nil) * float64(len(values))}
	if len(values) > 1 {
		o.Variance = stat.Variance(values, nil)
	}
	return o
}

// withCovariates adds two that matter, in different units, and one that does not. The first is blank for a fifth.
func withCovariates(r *rand.Rand, o *Observation) {
	first, second := r.NormFloat64(), r.NormFloat64()
	o.Value += first + 2*second
	o.Covariate, o.MoreCovariates = 1000+first, []float64{1e-4 * second, r.ExpFloat64()}
	if r.Float64() < 0.2 {
		o.Covariate = Blank()
	}
}

// inStrata has five strata with the levels 1 to 5. The higher the level, the more units are treated.
func inStrata(at func(level float64) outcome) source {
	return generated(func(r *rand.Rand, i int) Observation {
		stratum := r.IntN(5)
		arm := Arm(flag(r.Float64() < 0.3+0.1*float64(stratum)))
		return Observation{Arm: arm, Stratum: uint16(stratum), Value: at(float64(1+stratum))(r, arm, i)}
	})
}

// censored turns a waiting time into a row of a survival table.
func censored(r *rand.Rand, o *Observation) {
	limit := 8 * r.Float64()
	o.Value, o.Duration = flag(o.Value < limit), min(o.Value, limit)
}

// greedy gives nine in ten units the arm whose last outcomes were better.
func greedy(draw outcome) source {
	return func(r *rand.Rand) func() Observation {
		var recent [2]float64
		return func() Observation {
			o := Observation{Probability: 0.1 + 0.8*flag(recent[Treatment] > recent[Control])}
			o.Arm = Arm(flag(r.Float64() < o.Probability))
			o.Value = draw(r, o.Arm, 0)
			recent[o.Arm] += (o.Value - recent[o.Arm]) / 4
			return o
		}
	}
}

// trialInTime has so many entries in the control's median survival time, and Weibull times of this shape.
func trialInTime(ratio, shape, entries float64) source {
	return func(r *rand.Rand) func() Observation {
		var exits []Observation // the latest first
		var serial int64
		next := 0.0
		return func() Observation {
			if last := len(exits) - 1; last >= 0 && exits[last].Time < next {
				o := exits[last]
				exits = exits[:last]
				return o
			}
			serial++
			o := Observation{Arm: Arm(r.IntN(2)), Time: next, Bookkeeping: Bookkeeping{Serial: serial}}
			exit := o
			exit.Value, exit.Time = 1, next+math.Pow(waits(1, 1/ratio)(r, o.Arm, 0)/math.Ln2, 1/shape)
			exits = slices.Insert(exits, sort.Search(len(exits), func(i int) bool { return exits[i].Time < exit.Time }), exit)
			o.Entry, next = true, next+r.ExpFloat64()/entries
			return o
		}
	}
}

// withRisk gives a survival table with this hazard ratio between participants of equal risk, and three covariates.
func withRisk(ratio float64) source {
	return edited(randomised(0.5, waits(3, 3/ratio)), func(r *rand.Rand, o *Observation) {
		age, smoker := r.NormFloat64(), flag(r.Float64() < 0.3)
		o.Value /= math.Exp(age + smoker)
		o.Covariate, o.MoreCovariates = 60+10*age, []float64{smoker, r.NormFloat64()}
		censored(r, o)
	})
}
