package engine_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/internal/result"
)

// The simulated study has five arms and ten binary metrics: two primary, five guardrails and three secondary.
const (
	lawArms, lawMetrics, lawPrimaries, lawGuardrails = 5, 10, 2, 5
	lawBatches, lawBatch                             = 15, 80
	lawMargin                                        = 0.25
)

// lawWorld is one run's users. Their metrics are correlated: each is half the time decided by the same draw.
type lawWorld struct {
	random     *rand.Rand
	allocation string
	gain, harm float64 // of every treatment: on the first primary, and on the first guardrail
	n          [lawArms]float64
	sums       [lawArms][lawMetrics]float64
}

func lawStudy(allocation string) (keys string, metrics []string) {
	keys = map[string]string{
		"equal":    "arms: {control: a, treatment: [b, c, d, e]}",
		"ramp":     "arms: {control: a, treatment: [b, c, d, e], allocation: 0.2}",
		"thompson": "arms: {control: a, treatment: [b, c, d, e]}, fields: {probability: p}",
	}[allocation]
	for i := range lawMetrics {
		role := "role: secondary"
		if i < lawPrimaries {
			role = fmt.Sprintf("role: primary, better: above, test: {horizon: %d}", 2*lawBatches*lawBatch/lawArms)
		} else if i < lawPrimaries+lawGuardrails {
			role = fmt.Sprintf("role: guardrail, better: below, test: {margin: %v}", lawMargin)
		}
		metrics = append(metrics, fmt.Sprintf("{name: m%d, fields: {value: m%[1]d}, %s}", i, role))
	}
	return keys, metrics
}

// shares are those of a batch. A ramp declares its change, a third of the way in.
func (w *lawWorld) shares(r *rig, batch int) []float64 {
	switch {
	case w.allocation == "thompson":
		return w.thompson()
	case w.allocation == "ramp" && batch < lawBatches/3:
		return []float64{0.8, 0.05, 0.05, 0.05, 0.05}
	case w.allocation == "ramp" && batch == lawBatches/3:
		r.allocate(map[string]float64{"a": 20, "b": 20, "c": 20, "d": 20, "e": 20})
	}
	return []float64{0.2, 0.2, 0.2, 0.2, 0.2}
}

// thompson gives each arm its posterior chance of being best on the first primary, and at least 10%.
func (w *lawWorld) thompson() []float64 {
	const draws, floor = 50, 0.1
	shares := slices.Repeat([]float64{floor}, lawArms)
	for range draws {
		var sample [lawArms]float64
		for arm := range sample {
			sample[arm] = distuv.Beta{Alpha: 1 + w.sums[arm][0], Beta: 1 + w.n[arm] - w.sums[arm][0],
				Src: w.random}.Rand()
		}
		shares[slices.Index(sample[:], slices.Max(sample[:]))] += (1 - lawArms*floor) / draws
	}
	return shares
}

func (w *lawWorld) send(r *rig, batch int) {
	shares, base := w.shares(r, batch), 0.3
	if w.allocation != "equal" {
		base = 0.15 + 0.3*float64(batch)/lawBatches
	}
	var body []byte
	for range lawBatch {
		arm, common := pick(w.random, shares), w.random.Float64()
		body = fmt.Appendf(body, `{"arm":%q,"p":%.4f`, armName(arm), shares[arm])
		w.n[arm]++
		for metric := range lawMetrics {
			rate, u, value := base, common, byte('0')
			if arm > 0 && metric == 0 {
				rate += w.gain
			} else if arm > 0 && metric == lawPrimaries {
				rate += w.harm
			}
			if w.random.IntN(2) == 0 {
				u = w.random.Float64()
			}
			if u < rate {
				value, w.sums[arm][metric] = '1', w.sums[arm][metric]+1
			}
			body = append(body, ',', '"', 'm', '0'+byte(metric), '"', ':', value)
		}
		body = append(body, '}', '\n')
	}
	r.now = r.now.Add(time.Second)
	r.Observe(intake.Message{Source: "m", Time: r.now, Body: body})
}

// plainRuleAdopts is what a user would write: a primary is significantly better, and no guardrail significantly worse.
func (w *lawWorld) plainRuleAdopts() bool {
	significant := func(arm, metric int) bool {
		pooled := (w.sums[0][metric] + w.sums[arm][metric]) / (w.n[0] + w.n[arm])
		return w.sums[arm][metric]/w.n[arm]-w.sums[0][metric]/w.n[0] > 1.96*math.Sqrt(pooled*(1-pooled)*(1/w.n[0]+1/w.n[arm]))
	}
	for arm := 1; arm < lawArms; arm++ {
		better, worse := false, false
		for metric := range lawPrimaries + lawGuardrails {
			better = better || metric < lawPrimaries && significant(arm, metric)
			worse = worse || metric >= lawPrimaries && significant(arm, metric)
		}
		if better && !worse {
			return true
		}
	}
	return false
}

// drainAnswers returns the first answer that is not continue, or nil.
func drainAnswers(r *rig) *engine.Pending {
	for _, p := range r.Drain().Decisions {
		if p.Advice != nil && p.Advice.Verdict != decision.Continue {
			return &p
		}
	}
	return nil
}

// atMost fails if a share is so far above a bound that chance would put it there once in a thousand times.
func atMost(t *testing.T, what string, count, runs int, bound float64) {
	t.Helper()
	if (distuv.Binomial{N: float64(runs), P: bound}).Survival(float64(count-1)) < 0.001 {
		t.Errorf("%s in %d of %d runs, where at most %v should", what, count, runs, bound)
	}
}

func TestStudiesAdoptOnlyWhatHasEarnedIt(t *testing.T) {
	for _, allocation := range []string{"equal", "ramp", "thompson"} {
		t.Run(allocation, func(t *testing.T) {
			keys, metrics := lawStudy(allocation)
			monitors := studyOf(t, keys, metrics...)
			for _, truth := range []struct {
				name       string
				gain, harm float64
				runs       int
			}{
				{"none is better", 0, 0, testenv.Runs(80, 2000)},
				{"better, and worse by the margin", 0.25, lawMargin, testenv.Runs(80, 2000)},
				{"better and safe", 0.25, 0, testenv.Runs(15, 200)},
			} {
				adopted, plain := 0, 0
				for run := range truth.runs {
					r := rigOf(t, engine.Options{}, monitors)
					w := lawWorld{random: seeded(run), allocation: allocation, gain: truth.gain, harm: truth.harm}
					var answer *engine.Pending
					plainAdopts := false
					for batch := 0; batch < lawBatches && answer == nil; batch++ {
						w.send(r, batch)
						answer, plainAdopts = drainAnswers(r), plainAdopts || w.plainRuleAdopts()
					}
					if answer != nil && answer.Advice.Verdict == decision.Adopt {
						adopted++
					}
					if plainAdopts {
						plain++
					}
				}
				t.Logf("%s, %s: %.1f%% adopt; the plain rule %.1f%%", allocation, truth.name,
					percent(adopted, truth.runs), percent(plain, truth.runs))
				if truth.gain > 0 && truth.harm == 0 {
					atMost(t, allocation+": no good arm is adopted", truth.runs-adopted, truth.runs, 0.4)
				} else {
					atMost(t, allocation+", "+truth.name+": an arm is adopted", adopted, truth.runs, 0.05)
				}
			}
		})
	}
}

func percent(count, runs int) float64 { return 100 * float64(count) / float64(runs) }

func TestTheAdoptedArmLosesMostOfItsBias(t *testing.T) {
	for _, gain := range []float64{0.08, 0.16} {
		monitors := studyOf(t, "arms: {control: a, treatment: [b, c, d, e, f]}, test: {horizon: 500}", boughtMetric)
		renderer := result.NewRenderer()
		truth := shop{bought: append([]float64{0.3}, slices.Repeat([]float64{0.3 + gain}, 5)...)}
		var plain, adjusted []float64
		covered := 0
		for run := range testenv.Runs(100, 2000) {
			r, random := rigOf(t, engine.Options{}, monitors), seeded(run)
			var answer *engine.Pending
			for answer == nil {
				r.visit(random, 100, truth)
				if answer = drainAnswers(r); r.now.Sub(epoch) > time.Minute {
					break // a guard has fired
				}
			}
			if answer == nil || answer.Advice.Verdict != decision.Adopt {
				continue
			}
			record, err := renderer.Decision(*answer)
			testenv.Check(t, err)
			plain, adjusted = append(plain, *record.Estimate-gain), append(adjusted, *record.Adjusted.Estimate-gain)
			if in := record.Adjusted.Interval; *in[0] <= gain && gain <= *in[1] {
				covered++
			}
		}
		before := stat.Mean(plain, nil)
		after, spread := stat.MeanStdDev(adjusted, nil)
		t.Logf("a gain of %v, %d adopted: bias %.4f plain and %.4f adjusted, which is %.0f%%; %.1f%% covered",
			gain, len(plain), before, after, 100*after/before, percent(covered, len(plain)))
		if math.Abs(after)-3*spread/math.Sqrt(float64(len(plain))) > 0.4*before {
			t.Errorf("a gain of %v keeps %.0f%% of its bias", gain, 100*after/before)
		}
	}
}

// Each arm's rates swing from period to period on their own, and the router gives the canary 19% where 20% is declared.
func TestCanariesWithBurstsAndASplitThatIsOff(t *testing.T) {
	monitors := studyOf(t, "fields: {count: n}, arms: {control: a, treatment: b, allocation: 0.2}, gate: {soak: 5m, deadline: 45m}",
		"{name: errors, role: guardrail, better: below, fields: {value: errors}, test: {margin: 0.01}}",
		"{name: slow, role: guardrail, better: below, fields: {value: slow}, test: {margin: 0.04}}")
	for _, harm := range []float64{0, 0.01, 0.03} {
		runs, passed, failed := testenv.Runs(100, 2000), 0, 0
		for run := range runs {
			r, random := rigOf(t, engine.Options{}, monitors), seeded(run)
			draw := func(n, p float64) float64 { return distuv.Binomial{N: n, P: p, Src: random}.Rand() }
			bursty := func(n, p float64) float64 { return draw(n, p*math.Exp(0.5*random.NormFloat64()-0.125)) }
			var answer *engine.Pending
			for ; answer == nil; answer = drainAnswers(r) {
				canary := draw(10000, 0.19)
				r.now = r.now.Add(30 * time.Second)
				r.send(`[{"arm":"a","n":%v,"errors":%v,"slow":%v},{"arm":"b","n":%v,"errors":%v,"slow":%v}]`,
					10000-canary, bursty(10000-canary, 0.01), bursty(10000-canary, 0.04),
					canary, bursty(canary, 0.01+harm), bursty(canary, 0.04))
			}
			if answer.Advice.Verdict == decision.Adopt {
				passed++
			} else if !answer.Advice.Overdue {
				failed++
			}
		}
		t.Logf("%v more errors: %.1f%% pass, %.1f%% fail for harm, %.1f%% at the deadline",
			harm, percent(passed, runs), percent(failed, runs), percent(runs-passed-failed, runs))
		if harm == 0 {
			atMost(t, "a healthy canary fails", runs-passed, runs, 0.05)
		} else {
			atMost(t, "a broken canary passes", passed, runs, 0.05)
		}
	}
}

// BenchmarkStudy counts the same assignments and orders with one windowed monitor, and with five metrics and a join.
func BenchmarkStudy(b *testing.B) {
	const users, perMessage = 100_000, 100
	const shared = "fields: {unit: user, time: t}, window: {length: 1h}, " + twoArms
	var messages []intake.Message
	random := seeded(1)
	for first := 0; first < users; first += perMessage {
		var assigned, ordered []byte
		for user := first; user < first+perMessage; user++ {
			at := epoch.Unix() + int64(user)
			assigned = fmt.Appendf(assigned, `{"user":%d,"t":%d,"arm":%q,"value":0}`+"\n", user, at,
				armName(random.IntN(2)))
			ordered = fmt.Appendf(ordered,
				`{"user":%d,"t":%d,"value":%d,"spend":%d,"items":%d,"late":%d,"refund":%d}`+"\n",
				user, at+60, flip(random, 0.3), random.IntN(90), random.IntN(5), flip(random, 0.1), flip(random, 0.05))
		}
		messages = append(messages, intake.Message{Source: "seen", Body: assigned},
			intake.Message{Source: "m", Body: ordered})
	}
	guardrail := "{name: %s, role: guardrail, better: below, fields: {value: %[1]s}, test: {margin: 0.001}}"
	for _, design := range []string{"monitor", "study"} {
		b.Run(design, func(b *testing.B) {
			monitors := parse(b, "name: m, model: {type: bernoulli}, "+shared)
			if design == "study" {
				monitors = studyOf(b, shared+", assignment: {source: seen}",
					"{name: bought, role: primary, better: above}",
					fmt.Sprintf(guardrail, "late"), fmt.Sprintf(guardrail, "refund"),
					"{name: spend, role: secondary, model: {type: mean}, fields: {value: spend}}",
					"{name: items, role: secondary, model: {type: mean}, fields: {value: items}}")
			}
			for b.Loop() {
				r := rigOf(b, engine.Options{}, monitors)
				for i, m := range messages {
					if m.Time = epoch.Add(time.Duration(i/2+2) * perMessage * time.Second); design == "monitor" {
						m.Source = "m"
					}
					r.Observe(m)
				}
				if s := r.Monitors()[0]; len(r.Drain().Refusals) > 0 || s.OpenWindows > users/10 {
					b.Fatalf("%+v, with %d windows open", s.Counts, s.OpenWindows)
				}
			}
			b.ReportMetric(float64(2*users*b.N)/b.Elapsed().Seconds(), "events/s")
		})
	}
}
