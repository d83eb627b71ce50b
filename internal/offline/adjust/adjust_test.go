package adjust

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/selection"
	"github.com/monitord/monitord/stream/table"
)

func try(t testing.TB, text string, o Options) (*Result, error) {
	t.Helper()
	file, err := table.Open(strings.NewReader(text), table.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if o.Method == "" {
		o.Method = selection.Auto
	}
	if o.Level == 0 {
		o.Level = 0.9
	}
	o.Columns.LimitsLevel = cmp.Or(o.Columns.LimitsLevel, 0.95)
	return Table(t.Context(), file, o)
}

func adjusted(t testing.TB, text string, o Options) *Result {
	t.Helper()
	result, err := try(t, text, o)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s = %.6g, want %.6g within %g", what, got, want, tolerance)
	}
}

func (i Interval) contains(x float64) bool {
	return (i[0] == nil || *i[0] <= x) && (i[1] == nil || x <= *i[1])
}

var significant = Rule{Region: new(selection.Beyond(2)), OnZ: true}

func readData(t *testing.T, name string) string {
	data, err := os.ReadFile(testenv.Data(t, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// Published values of Tweedie's estimate for gene 610 run from 3.66 to 4.07, by smoother.
func TestProstateGene610(t *testing.T) {
	text := readData(t, "prostate_z.csv")
	for _, method := range []selection.Method{selection.Auto, Tweedie} {
		top := adjusted(t, text, Options{Rule: Rule{Top: 1}, Method: method}).Winners[0]
		t.Logf("gene %s: z = %.2f, %s %.2f", top.Name, top.Z, top.Adjusted.Method, top.Adjusted.Estimate)
		if top.Name != "610" || top.Adjusted.Estimate < 3.66 || top.Adjusted.Estimate > 4.07 {
			t.Error("that is outside the published range")
		}
	}
}

// Each impression goes to one half at random. A winner's lead in the other half is an unbiased estimate of its true one.
func TestUpworthyWinnersPredictTheOtherHalf(t *testing.T) {
	lines := strings.Fields(readData(t, "upworthy.csv"))[1:]
	for seed := range uint64(testenv.Runs(1, 5)) {
		source := rand.NewPCG(seed, 0)
		half := func(n int) int { return int(distuv.Binomial{N: float64(n), P: 0.5, Src: source}.Rand()) }
		type counts struct{ clicks, impressions float64 }
		var first strings.Builder
		first.WriteString("test,arm,impressions,clicks\n")
		second, totals := map[[2]string]counts{}, map[string]counts{}
		for _, line := range lines {
			var test, arm, week string
			var impressions, clicks int
			if _, err := fmt.Sscan(strings.ReplaceAll(line, ",", " "), &test, &arm, &week, &impressions, &clicks); err != nil {
				t.Fatal(err)
			}
			hits, misses := half(clicks), half(impressions-clicks)
			fmt.Fprintf(&first, "%s,%s,%d,%d\n", test, arm, hits+misses, hits)
			rest := counts{float64(clicks - hits), float64(impressions - hits - misses)}
			second[[2]string{test, arm}] = rest
			totals[test] = counts{totals[test].clicks + rest.clicks, totals[test].impressions + rest.impressions}
		}
		winners := adjusted(t, first.String(), Options{Rule: Rule{BestIn: "test"}}).Winners
		var plain, shrunk, later float64
		for _, w := range winners {
			own, all, points := second[[2]string{w.Group, w.Name}], totals[w.Group], 100/float64(len(winners))
			later += points * (own.clicks/own.impressions - (all.clicks-own.clicks)/(all.impressions-own.impressions))
			plain, shrunk = plain+points*w.Estimate, shrunk+points*w.Adjusted.Estimate
		}
		t.Logf("mean lead in points: plain %.3f, adjusted %.3f, other half %.3f; %.0f%% of the bias is left", plain, shrunk, later, 100*(shrunk-later)/(plain-later))
		near(t, "the adjusted lead", shrunk, later, (plain-later)/4)
	}
}

// simulated returns a table in one of the forms, with the true values on the scale that is printed.
func simulated(rng *rand.Rand, form string, rows int) (text string, truth []float64) {
	var b strings.Builder
	b.WriteString(form + "\n")
	draw := func(n, p float64) float64 { return distuv.Binomial{N: n, P: p, Src: rng}.Rand() }
	for range rows {
		effect, spread := 0.0, 0.5+rng.Float64()
		if rng.Float64() < 0.3 {
			effect = 2 * rng.NormFloat64()
		}
		n := math.Round(2000 / (spread * spread))
		switch form {
		case "z":
			fmt.Fprintf(&b, "%.6f\n", effect+rng.NormFloat64())
		case "estimate,se":
			fmt.Fprintf(&b, "%.6f,%.6f\n", effect+spread*rng.NormFloat64(), spread)
		case "successes,trials":
			effect = 0.2 + 0.01*effect
			fmt.Fprintf(&b, "%v,%v\n", draw(n, effect), n)
		default:
			effect *= 0.012
			fmt.Fprintf(&b, "%v,%v,%v,%v\n", draw(n, 0.2+effect), n, draw(n, 0.2), n)
		}
		truth = append(truth, effect)
	}
	return b.String(), truth
}

const twoArms = "successes,trials,control_successes,control_trials"

func TestIntervalsCoverAndBiasFalls(t *testing.T) {
	for _, c := range []struct {
		form    string
		rows    int
		options Options
		method  selection.Method
		kind    IntervalKind
		// biasKept is the most of the plain bias that may be left.
		biasKept float64
	}{
		{"z", 2000, Options{Rule: significant, Method: Tweedie}, Tweedie, Credible, 0.2},
		{"z", 2000, Options{Rule: significant, Interval: Optimal}, selection.EmpiricalBayes, Optimal, 0.2},
		{"estimate,se", 1000, Options{Rule: Rule{Top: 100}}, selection.EmpiricalBayes, Credible, 0.2},
		{"successes,trials", 1000, Options{Rule: Rule{Top: 100, Lowest: true}}, selection.EmpiricalBayes, Credible, 0.2},
		{twoArms, 1000, Options{Rule: significant}, selection.EmpiricalBayes, Credible, 0.2},
		{twoArms, 20, Options{Rule: significant}, selection.Jeffreys, Conditional, 0.5},
		{"estimate,se", 20, Options{Rule: Rule{Region: new(selection.Above(1.5))}}, BoundedJeffreys, Conditional, 0.5},
		{"estimate,se", 10, Options{Rule: Rule{Top: 2}}, BoundedJeffreys, Widened, 0.7},
		{"estimate,se", 20, Options{Rule: significant, Method: selection.Matching}, selection.Matching, Conditional, 0.5},
	} {
		rng := rand.New(rand.NewPCG(1, 0))
		var n, covered, plain, shrunk float64
		for n < float64(testenv.Runs(2000, 10_000)) {
			text, truth := simulated(rng, c.form, c.rows)
			for _, w := range adjusted(t, text, c.options).Winners {
				if w.Adjusted.Method != c.method || w.Adjusted.IntervalKind != c.kind {
					t.Fatalf("%+v: got %+v", c, w.Adjusted)
				}
				effect, away := truth[w.Line-2], math.Copysign(1, w.Z)
				n, plain, shrunk = n+1, plain+away*(w.Estimate-effect), shrunk+away*(w.Adjusted.Estimate-effect)
				if w.Adjusted.Interval.contains(effect) {
					covered++
				}
			}
		}
		t.Logf("%s, %d rows, %s, %s: coverage %.3f, %.0f%% of the bias is left", c.form, c.rows, c.method, c.kind, covered/n, 100*shrunk/plain)
		if covered/n < 0.885 || math.Abs(shrunk/plain) > c.biasKept {
			t.Errorf("want a coverage of 0.9, and at most %v of the bias", c.biasKept)
		}
	}
}

// Most of these rows have no success or one, which the bare arcsine takes for rates far below the rest.
func TestRareSuccesses(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 0))
	text, truth := "successes,trials\n", make([]float64, 3000)
	for i := range truth {
		trials := float64(30 + rng.IntN(270))
		truth[i] = 0.01 * math.Exp(0.3*rng.NormFloat64())
		text += fmt.Sprintf("%v,%v\n", distuv.Binomial{N: trials, P: truth[i], Src: rng}.Rand(), trials)
	}
	winners := adjusted(t, text, Options{Rule: significant}).Winners
	var bias, covered float64
	for _, w := range winners {
		bias += (w.Adjusted.Estimate - truth[w.Line-2]) / float64(len(winners))
		if w.Adjusted.Interval.contains(truth[w.Line-2]) {
			covered += 1 / float64(len(winners))
		}
	}
	if len(winners) > 300 || math.Abs(bias) > 0.002 || covered < 0.8 {
		t.Errorf("%d rows are significant, with a bias of %.4f and coverage %.2f", len(winners), bias, covered)
	}
}

func TestAClearWinnerIsNotRaised(t *testing.T) {
	for _, text := range []string{"z\n4.5\n", "successes,trials\n30,1000\n2,2000\n3,3000\n"} {
		for _, rule := range []Rule{significant, {Top: 1}} {
			if w := adjusted(t, text, Options{Rule: rule}).Winners[0]; w.Adjusted.Estimate > w.Estimate*(1+1e-12) || w.Adjusted.Estimate < 0.95*w.Estimate {
				t.Errorf("%v became %v", w.Estimate, w.Adjusted.Estimate)
			}
		}
	}
}

// The expected values were computed independently, by brute-force integration.
func TestKnownValues(t *testing.T) {
	positive, twenty := Rule{Region: new(selection.Above(0))}, fmt.Sprintf("estimate,se\n0.2,%v\n", 1/math.Sqrt(20))
	for _, c := range []struct {
		text    string
		options Options
		want    float64
	}{
		{twenty, Options{Rule: positive, Method: selection.Jeffreys}, 0.0983604594},
		{twenty, Options{Rule: positive, Method: selection.Matching}, 0.110756132},
		{"z\n0.1\n", Options{Rule: positive, Method: selection.GivenPrior, Prior: selection.Normal{SD: 1}, Regime: selection.Fixed}, -0.58115347},
		{"z\n0.1\n", Options{Rule: positive, Method: selection.GivenPrior, Prior: selection.Normal{SD: 1}, Regime: selection.Random}, 0.05},
		{fmt.Sprintf("estimate,se\n10.2,%[1]v\n10,%[1]v\n", 1/math.Sqrt(20)), Options{Rule: Rule{Top: 1}, Null: new(3.0), Method: selection.Matching}, 10.110756132},
	} {
		near(t, string(c.options.Method), adjusted(t, c.text, c.options).Winners[0].Adjusted.Estimate, c.want, 1e-5)
	}
}

// A prior fitted to winners alone would confirm them all.
func TestTableOfWinnersIsNotTakenForAFamily(t *testing.T) {
	text := "z\n" + strings.Repeat("2.1\n-2.4\n3\n", 100)
	if r := adjusted(t, text, Options{Rule: significant}); r.Method != selection.Jeffreys || r.Complete {
		t.Errorf("method %s, complete %v", r.Method, r.Complete)
	}
	if r := adjusted(t, text+"1\n", Options{Rule: significant, Incomplete: true}); r.Method != selection.Jeffreys {
		t.Errorf("method %s with Incomplete", r.Method)
	}
	if _, err := try(t, text, Options{Rule: significant, Method: selection.EmpiricalBayes}); err == nil {
		t.Error("empirical Bayes was accepted")
	}
}

func TestSpreadsheetHabits(t *testing.T) {
	o := Options{Rule: Rule{BestIn: "test"}}
	clean := adjusted(t, "test,arm,n,clicks\nx,a,100,20\nx,b,100,10\nx,c,100,9\n", o)
	typed := adjusted(t, "Test ;ARM;N;Clicks\nx;a;100;20\n X;b;100;10\nx;c;100;9\nx;Total;300;39\n", o)
	if len(typed.Refusals) != 1 || !reflect.DeepEqual(typed.Winners, clean.Winners) {
		t.Errorf("got %+v, want %+v and the total refused", typed, clean)
	}
}

func TestOrderOfRowsHasNoEffect(t *testing.T) {
	text, _ := simulated(rand.New(rand.NewPCG(2, 0)), "estimate,se", 300)
	lines := strings.Fields(text)
	slices.Sort(lines[1:])
	a, b := adjusted(t, text, Options{Rule: Rule{Top: 1}}), adjusted(t, strings.Join(lines, "\n"), Options{Rule: Rule{Top: 1}})
	near(t, "the estimate from the sorted table", b.Winners[0].Adjusted.Estimate, a.Winners[0].Adjusted.Estimate, 0)
}

func TestAwkwardTablesGiveFiniteResults(t *testing.T) {
	tables := []string{
		"g,z\na,2\na,2\na,2\n", "g,z\na,50000\na,-50000\na,0\n", "g,estimate,se\na,1e-40,1e-41\na,1e40,1e39\na,0,1\n",
		"g,clicks,n\na,0,5\na,5,5\na,1,1\n", "g,clicks,n\na,0,10\na,0,1000\n", "g,clicks,n\na,7,7\na,9,9\n",
		"g,z\n" + strings.Repeat("a,0\n", 300) + "a,3\n", "g,z\n" + strings.Repeat("a,0.5\na,-1\n", 600) + "a,9000\n",
		"g,estimate,se\n" + strings.Repeat("a,1e-30,1e-30\n", 60) + "a,3e30,1e30\n",
	}
	rules := []Rule{
		significant, {Top: 1}, {Top: 500, Lowest: true}, {BestIn: "g"}, {BestIn: "g", Lowest: true},
		{Region: new(selection.Above(0))}, {Region: new(selection.Below(2))}, {Region: new(selection.Beyond(0)), OnZ: true},
	}
	for _, text := range tables {
		for _, rule := range rules {
			for _, method := range []selection.Method{selection.Auto, selection.Jeffreys, selection.Matching, selection.GivenPrior} {
				if len(text) > 200 && method != selection.Auto {
					continue
				}
				result, err := try(t, text, Options{Rule: rule, Method: method, Prior: selection.Normal{SD: 0.5}})
				if err != nil {
					t.Fatalf("%.40q, %v, %s: %v", text, rule, method, err)
				}
				for _, w := range result.Winners {
					if _, err := json.Marshal(w); err != nil || !w.Adjusted.Interval.contains(w.Adjusted.Estimate) || w.Interval[0] == nil {
						t.Fatalf("%.40q, %v, %s: %+v, %v", text, rule, method, w, err)
					}
				}
			}
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for _, c := range []struct {
		text    string
		options Options
		want    string
	}{
		{"z\n", Options{}, "no rows"},
		{"estimate,p\n1,0.3\n", Options{Columns: Columns{Estimate: "estimate"}}, "name it with --se"},
		{"z,estimate\n1,2\n", Options{Columns: Columns{Z: "z", Estimate: "estimate"}}, "don't go together"},
		{"clicks,n,control_clicks,size\n1,2,1,2\n", Options{}, "--control-trials"},
		{"clicks,n\n3,2\n", Options{}, "more successes than trials"},
		{"clicks,n\n0.3,2\n", Options{}, "whole numbers"},
		{"clicks,n\n1,2\n", Options{Null: new(2.0)}, "from 0 to 1"},
		{"estimate,se\n1e9,1\n", Options{}, "give --null"},
		{"g,z\na,1\nb,2\n", Options{Rule: Rule{BestIn: "g"}}, "alone in its group"},
		{"z\n1\n3\n", Options{Rule: Rule{Top: 1}, Interval: Optimal}, "--z-beyond"},
		{"z\n1\n3\n", Options{Interval: Optimal}, "more rows"},
	} {
		if c.options.Rule == (Rule{}) {
			c.options.Rule = significant
		}
		if _, err := try(t, c.text, c.options); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: error %v, want one with %q", c.text, err, c.want)
		}
	}
}

func BenchmarkTable(b *testing.B) {
	every := Rule{Region: new(selection.Beyond(0.01)), OnZ: true}
	for _, rows := range []int{10_000, 100_000} {
		text, _ := simulated(rand.New(rand.NewPCG(3, 0)), "estimate,se", rows)
		for _, c := range []struct {
			name    string
			options Options
		}{
			{"baseline-none-selected", Options{Rule: Rule{Region: new(selection.Above(1e9))}, Incomplete: true}},
			{"auto", Options{Rule: significant}},
			{"optimal", Options{Rule: significant, Interval: Optimal}},
			{"every-row-empirical-bayes", Options{Rule: every}},
			{"every-row-jeffreys", Options{Rule: every, Method: selection.Jeffreys}},
			{"every-row-one-sided", Options{Rule: Rule{Region: new(selection.Above(-10))}, Method: selection.Jeffreys}},
		} {
			b.Run(fmt.Sprint(rows, "/", c.name), func(b *testing.B) {
				for b.Loop() {
					adjusted(b, text, c.options)
				}
			})
		}
	}
}
