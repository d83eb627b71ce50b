package engine_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/base/canonical"
	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/engine"
)

// rowMaker writes the rows of the i-th unit, which is in an arm.
type rowMaker func(random *rand.Rand, i int, arm string) string

func (r *rig) generate(seed, n int, rows rowMaker) {
	random := seeded(seed)
	for i := range n {
		r.send("%s", rows(random, i, armName(random.IntN(2))))
	}
}

// spoilt has no effect, but writes two in five of b's events as this.
func spoilt(event string) rowMaker {
	return func(random *rand.Rand, i int, arm string) string {
		value := fmt.Sprint(flip(random, 0.3))
		if value == "1" && arm == "b" && flip(random, 0.4) == 1 {
			return fmt.Sprintf(`{"id":%d,%s}`, i, event)
		}
		return fmt.Sprintf(`{"id":%d,"arm":%q,"status":"ok","value":%s}`, i, arm, value)
	}
}

const rates = twoArms + ", model: {type: bernoulli}"

func coded(code float64, ordinary func(*rand.Rand) float64) rowMaker {
	return func(random *rand.Rand, _ int, arm string) string {
		value := ordinary(random)
		if flip(random, map[string]float64{"a": 0.02, "b": 0.2}[arm]) == 1 {
			value = code
		}
		return fmt.Sprintf(`{"arm":%q,"value":%.1f}`, arm, value)
	}
}

func TestABiasedSampleGivesNoVerdict(t *testing.T) {
	score := func(random *rand.Rand) float64 { return math.Round(50 + 10*random.NormFloat64()) }
	for _, c := range []struct {
		design, hint string
		rows         rowMaker
	}{
		{rates, "refused rows", spoilt(`"arm":"b","value":"crash"`)},
		{rates, "refused rows", spoilt(`"arm":"b-retry","value":1`)},
		{rates, "refused rows", spoilt(`"arm":"b","value":1,`)},
		{rates + ", missing: [NA]", "pending or missing", spoilt(`"arm":"b","value":"NA"`)},
		{rates + ", fields: {unit: id}", "pending or missing", spoilt(`"arm":"b"`)},
		{rates + ", where: {status: ok}", "filtered more rows", spoilt(`"arm":"b","status":"failed","value":1`)},
		{twoArms + ", model: {type: mean}", "missing: [999]", coded(999, score)},
		{twoArms + ", model: {type: mean}", "missing: [9999]", coded(9999, score)},
		{twoArms + ", model: {type: mean}", "missing: [999]", coded(999, func(r *rand.Rand) float64 { return float64(flip(r, 0.3) * r.IntN(20)) })},
		{twoArms + ", model: {type: mean}", "missing: [999]", coded(999, func(r *rand.Rand) float64 { return min(30+score(r), 99) })},
		{twoArms + ", model: {type: mean}", "missing: [-99]", coded(-99, score)},
		{twoArms + ", model: {type: mean}", "missing: [-1]", coded(-1, func(r *rand.Rand) float64 { return 100 * r.ExpFloat64() })},
		{"model: {type: bernoulli}, test: {null_value: 0.3}", "refused rows", spoilt(`"value":"crash"`)},
		{
			rates + ", fields: {unit: user, time: at}, window: {length: 1h}, where: {experiment: x}, test: {alternative: less, margin: 0.02}",
			"no outcome is arriving", func(_ *rand.Rand, i int, arm string) string {
				return fmt.Sprintf(`{"user":%d,"arm":%q,"at":%q,"experiment":"x","value":0}`+"\n"+`{"user":%[1]d,"at":%[3]q,"value":1}`,
					i, arm, at(time.Duration(i)*time.Minute))
			},
		},
	} {
		claims, explained := 0, 0
		const runs = 10
		for seed := range runs {
			r := newRig(t, "name: m, "+c.design)
			r.generate(seed, 2500, c.rows)
			s := r.state()
			if s.Verdict != decision.Undecided && s.Verdict != decision.Invalid {
				claims++
			}
			if s.Withheld && strings.Contains(s.Reason, c.hint) {
				explained++
			}
		}
		if claims > 1 || explained < runs/2 {
			t.Errorf("%s: %d of %d runs have a verdict, and %d say %q", c.design, claims, runs, explained, c.hint)
		}
	}
}

func TestAVerdictIsReleasedOnceItsRowsAreMended(t *testing.T) {
	for _, fields := range []string{"{}", "{id: patient}", "{unit: patient}"} {
		r := newRig(t, "name: m, "+rates+", fields: "+fields)
		var spoiled, mended []string
		for i, line := range patients(600, 3, 6) {
			if i%14 == 1 || i%14 == 7 {
				line, mended = strings.Replace(line, `"value":`, `"value":"?","was":`, 1), append(mended, line)
			}
			spoiled = append(spoiled, line)
		}
		if r.upload(spoiled); !r.state().Withheld {
			t.Fatalf("%s: %s", fields, canonical.JSON(r.state()))
		}
		r.restart()
		if r.upload(mended); r.state().Verdict != decision.Reject || r.state().N != 600 {
			t.Errorf("%s: %s", fields, canonical.JSON(r.state()))
		}
	}
}

func TestRunningTotalsAreNotAddedUp(t *testing.T) {
	for seed := range 50 {
		r, random := newRig(t, "name: m, "+rates+", fields: {count: requests}"), seeded(seed)
		var errors [2]int
		for row := range 80 {
			for range 300 {
				errors[row%2] += flip(random, 0.02)
			}
			r.send(`{"arm":%q,"requests":%d,"value":%d}`, armName(row%2), 300*(1+row/2), errors[row%2])
		}
		if s := r.state(); len(r.decisions()) > 0 || !strings.Contains(s.Reason, "running totals") {
			t.Errorf("seed %d: %s", seed, canonical.JSON(s))
		}
	}
}

// The counters differ from before the first row, which alone can't be told from a whole experiment.
func TestAVerdictFromRunningTotalsIsWithdrawn(t *testing.T) {
	r := newRig(t, "name: m, "+rates+", fields: {count: requests}")
	for row := range 20 {
		r.send(`{"arm":%q,"requests":%d,"value":%d}`, armName(row%2), 1_000_000+1000*(row/2), 10_000+1000*(row%2)+10*(row/2))
	}
	sameJSON(t, verdicts(r.decisions()), []string{"reject", "withdrawn"})
	if s := r.state(); !strings.Contains(s.Reason, "running totals") {
		t.Errorf("%s", canonical.JSON(s))
	}
}

func TestADetectorSaysWhenItsRowsAreRefused(t *testing.T) {
	r := newRig(t, "name: m, model: {type: rank}, detect: {}")
	steady := func(random *rand.Rand, _ int, _ string) string {
		return fmt.Sprintf(`{"value":%.3f}`, random.NormFloat64())
	}
	r.generate(1, 200, steady)
	r.generate(2, 10, func(*rand.Rand, int, string) string { return `{"value":"timeout"}` })
	if s := r.state(); !s.Withheld {
		t.Fatalf("%s", canonical.JSON(s))
	}
	if r.generate(3, 50, steady); r.state().Withheld {
		t.Fatalf("%s", canonical.JSON(r.state()))
	}
}

// TestOrdinaryDataRaiseNoDoubt has a real effect in each case, so that a doubt would stand in the way of a verdict.
func TestOrdinaryDataRaiseNoDoubt(t *testing.T) {
	lift := map[string]float64{"a": 1, "b": 1.5}
	number := func(draw func(random *rand.Rand, lift float64) float64) rowMaker {
		return func(random *rand.Rand, _ int, arm string) string {
			return fmt.Sprintf(`{"arm":%q,"value":%.0f}`, arm, draw(random, lift[arm]))
		}
	}
	sometimes := func(share float64, members string) rowMaker {
		return func(random *rand.Rand, i int, arm string) string {
			if flip(random, share) == 1 {
				return fmt.Sprintf(`{"id":%d,"arm":%q%s}`, i, arm, members)
			}
			return fmt.Sprintf(`{"id":%d,"arm":%q,"country":"NL","value":%d}`, i, arm, flip(random, 0.2*lift[arm]))
		}
	}
	const means = twoArms + ", model: {type: mean}"
	for name, c := range map[string]struct {
		design string
		rows   rowMaker
	}{
		"heavy tails": {means, number(func(r *rand.Rand, lift float64) float64 { return lift * math.Exp(3+1.5*r.NormFloat64()) })},
		"timeouts": {means, number(func(r *rand.Rand, lift float64) float64 {
			return max(lift*100*r.ExpFloat64(), 5000*float64(flip(r, 0.01)))
		})},
		"prices": {means, number(func(r *rand.Rand, lift float64) float64 {
			return float64(flip(r, 0.1*lift) * []int{9, 19, 29, 49, 99}[r.IntN(5)])
		})},
		"a few bad rows":     {rates, sometimes(0.01, `,"value":"?"`)},
		"some lost patients": {rates + ", fields: {unit: id}", sometimes(0.05, "")},
		"a filter":           {rates + ", where: {country: NL}", sometimes(0.5, `,"country":"BE","value":1`)},
	} {
		monitors, runs, doubted := parse(t, "name: m, "+c.design), testenv.Runs(20, 1000), 0
		for seed := range runs {
			r := rigOf(t, engine.Options{}, monitors)
			if r.generate(seed, 2000, c.rows); r.state().Withheld {
				doubted++
			}
		}
		if t.Logf("%s: %d of %d end withheld", name, doubted, runs); doubted > max(1, runs/100) {
			t.Errorf("%s: %d of %d end withheld, where 1%% may", name, doubted, runs)
		}
	}
}

func TestLaterDataContradictAVerdict(t *testing.T) {
	r := newRig(t, "name: m, "+rates)
	var standings []engine.Standing
	for stage, rate := range []float64{0.05, 0.42, 0.42, 0.42, 0.42, 0.42, 0.42, 0.42, 0.42, 0.42, 0.42, 0.42} {
		r.generate(stage, 400, func(random *rand.Rand, _ int, arm string) string {
			return fmt.Sprintf(`{"arm":%q,"value":%d}`, arm, flip(random, map[string]float64{"a": 0.3, "b": rate}[arm]))
		})
		r.restart()
		standings = append(standings, r.state().Standing)
	}
	sameJSON(t, slices.Compact(standings), []engine.Standing{engine.Holds, engine.Weakened, engine.Contradicted})
	sameJSON(t, verdicts(r.decisions()), []string{"reject", "withdrawn"})
}
