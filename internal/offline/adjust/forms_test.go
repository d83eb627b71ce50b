package adjust

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/monitord/monitord/selection"
)

func TestRatiosAreAdjustedAsTheirLogarithms(t *testing.T) {
	const z = 1.959963984540054
	ratios, logs := "trial,test,HR,Lower CI,Upper CI\n", "trial,test,estimate,se\n"
	for i, e := range []selection.Estimate{{Value: -0.5, StdErr: 0.2}, {Value: 0.1, StdErr: 0.3}, {Value: 0.9, StdErr: 0.4}, {Value: 0.2, StdErr: 0.3}} {
		ratios += fmt.Sprintf("t%d,%d,%v,%v,%v\n", i, i/2, math.Exp(e.Value), math.Exp(e.Value-z*e.StdErr), math.Exp(e.Value+z*e.StdErr))
		logs += fmt.Sprintf("t%d,%d,%v,%v\n", i, i/2, e.Value, e.StdErr)
	}
	prior := selection.Normal{Mean: -0.1, SD: 0.3}
	for name, pair := range map[string][2]Options{
		"significant":  {{Rule: significant}, {Rule: significant}},
		"threshold":    {{Rule: Rule{Region: new(selection.Below(0.8))}}, {Rule: Rule{Region: new(selection.Below(math.Log(0.8)))}}},
		"another null": {{Rule: significant, Null: new(1.25)}, {Rule: significant, Null: new(math.Log(1.25))}},
		"lowest":       {{Rule: Rule{Top: 1, Lowest: true}}, {Rule: Rule{Top: 1, Lowest: true}}},
		"best in":      {{Rule: Rule{BestIn: "test"}}, {Rule: Rule{BestIn: "test"}}},
		"prior": {
			{Rule: significant, Method: selection.GivenPrior, Prior: prior}, {Rule: significant, Method: selection.GivenPrior, Prior: prior},
		},
	} {
		got, want := adjusted(t, ratios, pair[0]).Winners, adjusted(t, logs, pair[1]).Winners
		if len(got) == 0 || len(got) != len(want) {
			t.Fatalf("%s: %d ratios are selected, and %d logarithms", name, len(got), len(want))
		}
		for i, w := range want {
			near(t, name+": the estimate", math.Log(got[i].Adjusted.Estimate), w.Adjusted.Estimate, 1e-6)
			near(t, name+": the lower end", math.Log(*got[i].Adjusted.Interval[0]), *w.Adjusted.Interval[0], 1e-6)
		}
	}
}

func TestLimitsThatCannotBeRight(t *testing.T) {
	if _, err := try(t, "estimate,conf.low,conf.high\n0.62,0.41,0.94\n1.10,0.80,1.51\n", Options{Rule: significant}); err == nil {
		t.Error("ratios passed for differences")
	}
	r := adjusted(t, "estimate,lower,upper\n0.62,0.23,1.01\n5,6,7\n1.1,0.5,1.7\n", Options{Rule: significant})
	if len(r.Winners) != 2 || len(r.Refusals) != 1 {
		t.Errorf("got %+v", r)
	}
	if r := adjusted(t, "or,lo,hi\n2,0,4\n2,1.1,3.6\n", Options{Rule: significant}); len(r.Refusals) != 1 {
		t.Errorf("a lower limit of 0: %+v", r)
	}
}

// Coverage is summed over every count that is selected, so it has no error of simulation.
func TestSmallCountsAreCoveredExactly(t *testing.T) {
	const size = 30
	for header, chance := range map[string]func(count, rate float64) float64{
		"successes,trials": func(count, rate float64) float64 { return distuv.Binomial{N: size, P: rate}.Prob(count) },
		"cases,exposure":   func(count, rate float64) float64 { return distuv.Poisson{Lambda: size * rate}.Prob(count) },
	} {
		text := header + "\n"
		for count := range size + 1 {
			text += fmt.Sprintf("%d,%d\n", count, size)
		}
		for _, rule := range []Rule{significant, {Region: new(selection.Above(0.2))}} {
			winners := adjusted(t, text, Options{Rule: rule, Null: new(0.1), Incomplete: true}).Winners
			for _, rate := range []float64{0.02, 0.05, 0.1, 0.2, 0.3, 0.5} {
				var selected, covered float64
				for _, w := range winners {
					p := chance(float64(w.Line-2), rate)
					if selected += p; w.Adjusted.Interval.contains(rate) {
						covered += p
					}
				}
				if covered < 0.9*selected {
					t.Errorf("%s, %s, a rate of %v: coverage %.3f", header, rule, rate, covered/selected)
				}
			}
		}
	}
}

func TestExactAndNormalCountsMeet(t *testing.T) {
	var results [2]Row
	for i, count := range []float64{largestExact, largestExact + 1} {
		text := fmt.Sprintf("successes,trials\n%v,%v\n", count, 10*count)
		results[i] = adjusted(t, text, Options{Rule: significant, Null: new(0.085)}).Winners[0]
	}
	stdErr := math.Sqrt(0.09 / (10 * largestExact))
	near(t, "the normal estimate", results[1].Adjusted.Estimate, results[0].Adjusted.Estimate, 0.05*stdErr)
	near(t, "the normal upper end", *results[1].Adjusted.Interval[1], *results[0].Adjusted.Interval[1], 0.05*stdErr)
}

// Trials go on only if the first half of their data looks good, and are then reported whole.
func TestSelectionAtAFirstLook(t *testing.T) {
	const count = 400
	rng := rand.New(rand.NewPCG(3, 0))
	for header, c := range map[string]struct {
		truth, threshold float64
		half             func() (sum, size float64)
	}{
		"estimate,se":      {0.2, 0.3, func() (float64, float64) { return 0.2*20 + math.Sqrt(20)*rng.NormFloat64(), 20 }},
		"successes,trials": {0.25, 0.3, func() (float64, float64) { return distuv.Binomial{N: 20, P: 0.25, Src: rng}.Rand(), 20 }},
	} {
		text := header + "\n"
		for rows := 0; rows < count; {
			first, size := c.half()
			second, _ := c.half()
			switch {
			case first/size < c.threshold:
				continue
			case header == "estimate,se":
				text += fmt.Sprintf("%v,%v\n", (first+second)/(2*size), 1/math.Sqrt(2*size))
			default:
				text += fmt.Sprintf("%v,%v\n", first+second, 2*size)
			}
			rows++
		}
		var plain, shrunk, covered float64
		for _, w := range adjusted(t, text, Options{Rule: Rule{Region: new(selection.Above(c.threshold)), FirstLook: 0.5}}).Winners {
			plain, shrunk = plain+w.Estimate-c.truth, shrunk+w.Adjusted.Estimate-c.truth
			if w.Adjusted.Interval.contains(c.truth) {
				covered += 1.0 / count
			}
		}
		t.Logf("%s: coverage %.3f, %.0f%% of the bias is left", header, covered, 100*shrunk/plain)
		if covered < 0.885 || math.Abs(shrunk/plain) > 0.4 {
			t.Error("want a coverage of 0.9, and at most 40% of the bias")
		}
	}
	if _, err := try(t, "successes,trials\n2,40\n", Options{Rule: Rule{Region: new(selection.Above(0.3)), FirstLook: 0.5}}); err == nil {
		t.Error("2 successes in all passed for 6 in the first half")
	}
}

// The rates are gamma or beta, so that the true posterior mean is known.
func TestTweedieForCounts(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 0))
	for header, draw := range map[string]func() (row string, truth, oracle float64){
		"count": func() (string, float64, float64) {
			rate := distuv.Gamma{Alpha: 2, Beta: 1, Src: rng}.Rand()
			count := distuv.Poisson{Lambda: rate, Src: rng}.Rand()
			return fmt.Sprint(count), rate, (2 + count) / 2
		},
		"successes,trials": func() (string, float64, float64) {
			rate := distuv.Beta{Alpha: 4, Beta: 36, Src: rng}.Rand()
			count := distuv.Binomial{N: 40, P: rate, Src: rng}.Rand()
			return fmt.Sprint(count, ",40"), rate, (4 + count) / 80
		},
	} {
		var plain, tweedie, best float64
		for range 10 {
			rows, truths, oracles := make([]string, 3000), make([]float64, 3000), make([]float64, 3000)
			for i := range rows {
				rows[i], truths[i], oracles[i] = draw()
			}
			for _, w := range adjusted(t, header+"\n"+strings.Join(rows, "\n"), Options{Rule: Rule{Top: 150}, Method: Tweedie}).Winners {
				squared := func(estimate float64) float64 {
					miss := estimate - truths[w.Line-2]
					return miss * miss
				}
				plain, tweedie, best = plain+squared(w.Estimate), tweedie+squared(w.Adjusted.Estimate), best+squared(oracles[w.Line-2])
			}
		}
		t.Logf("%s: error %.2f of plain, %.2f of the oracle's", header, math.Sqrt(tweedie/plain), math.Sqrt(tweedie/best))
		if math.Sqrt(tweedie/best) > 1.1 {
			t.Error("want it within a tenth of the oracle")
		}
	}
}
