package engine_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/internal/result"
	"github.com/monitord/monitord/selection"
)

// A population is the keys of a monitor "m" of a gaussian with sd 1, whose effects are drawn from a known prior.
type population struct {
	prior   selection.Mixture
	effects []float64
	// correlation is that between any two keys in one round.
	correlation float64
	random      *rand.Rand
}

func newPopulation(seed, keys int, share, sd, correlation float64) *population {
	p := &population{selection.TwoGroups(share, sd), make([]float64, keys), correlation, seeded(seed)}
	for i := range p.effects {
		if p.random.Float64() < share {
			p.effects[i] = sd * p.random.NormFloat64()
		}
	}
	return p
}

// round sends each key one row of so many observations.
func (p *population) round(r *rig, count float64) {
	common := math.Sqrt(p.correlation) * p.random.NormFloat64()
	var body []byte
	for i, effect := range p.effects {
		noise := common + math.Sqrt(1-p.correlation)*p.random.NormFloat64()
		body = fmt.Appendf(body, `{"k":%d,"count":%g,"value":%.5f}`+"\n", i, count, count*effect+math.Sqrt(count)*noise)
	}
	r.Observe(intake.Message{Source: "m", Time: r.now, Body: body})
}

// misses sums, over rejections, the errors of estimates away from the null.
type misses struct{ n, plain, adjusted, oracle, adjustedSquares, oracleSquares, covered, nulls float64 }

func (m *misses) add(p *population, records []result.Record) {
	for _, r := range records {
		if r.Verdict != decision.Reject {
			continue
		}
		key, _ := strconv.Atoi(r.Key["k"])
		effect, plain, adjusted := p.effects[key], *r.Estimate, *r.Adjusted.Estimate
		oracle := p.prior.Update(selection.Estimate{Value: plain, StdErr: 1 / math.Sqrt(float64(r.N))}).Mean()
		away := math.Copysign(1, plain)
		m.n++
		m.plain += away * (plain - effect)
		m.adjusted += away * (adjusted - effect)
		m.oracle += away * (oracle - effect)
		m.adjustedSquares += (adjusted - effect) * (adjusted - effect)
		m.oracleSquares += (oracle - effect) * (oracle - effect)
		if *r.Adjusted.Interval[0] <= effect && effect <= *r.Adjusted.Interval[1] {
			m.covered++
		}
		if effect == 0 {
			m.nulls++
		}
	}
}

func (m *misses) report(t *testing.T, what string) (biasKept, overOracle float64) {
	biasKept, overOracle = m.adjusted/m.plain, math.Sqrt(m.adjustedSquares/m.oracleSquares)
	t.Logf("%s: %.0f rejections; bias %.4f of %.4f (%.0f%%, the oracle's %.0f%%); RMSE %.3f of the oracle's; coverage %.3f",
		what, m.n, m.adjusted/m.n, m.plain/m.n, 100*biasKept, 100*m.oracle/m.plain, overOracle, m.covered/m.n)
	return biasKept, overOracle
}

const familyMonitor = "name: m, by: [k], fields: {count: count}, model: {type: gaussian, sd: 1}"

// 2,000 keys, 80% of them null, and the rest N(0, 0.3²), each with 200 observations.
func TestFamilyErrorAndShrinkage(t *testing.T) {
	runs, count := testenv.Runs(2, 40), float64(testenv.Runs(10, 1))
	slack := float64(testenv.Runs(1, 0))
	for name, c := range map[string]struct {
		family      string
		correlation float64
	}{"sized": {"{size: 2000}", 0}, "growing": {"{}", 0}, "sized correlated": {"{size: 2000}", 0.5}, "growing correlated": {"{}", 0.5}} {
		t.Run(name, func(t *testing.T) {
			var decided, final misses
			falseShare := 0.0
			for seed := range runs {
				r := rigOf(t, engine.Options{}, parse(t, familyMonitor+", family: "+c.family))
				p, before := newPopulation(seed, 2000, 0.2, 0.3, c.correlation), decided
				for range int(200 / count) {
					p.round(r, count)
				}
				decided.add(p, r.decisions())
				final.add(p, r.states("m"))
				falseShare += (decided.nulls - before.nulls) / max(decided.n-before.n, 1) / float64(runs)
			}
			if t.Logf("false discovery rate %.4f", falseShare); falseShare > 0.05 {
				t.Error("that is more than alpha")
			}
			biasKept, overOracle := decided.report(t, "decisions")
			final.report(t, "final states")
			// Noise that all keys share looks like an effect that they share, so only the error rate is promised for it.
			if c.correlation == 0 && !(math.Abs(biasKept) <= 0.15+0.15*slack && overOracle <= 1.1+0.05*slack) {
				t.Error("the decisions' estimates miss their targets")
			}
		})
	}
}

// So few keys have an effect that a plain sample of the family would hold almost none of them.
func TestRareEffectsInALargeFamily(t *testing.T) {
	keys := testenv.Runs(40_000, 400_000)
	r := rigOf(t, engine.Options{}, parse(t, fmt.Sprintf("%s, family: {size: %d}", familyMonitor, keys)))
	p := newPopulation(1, keys, 800/float64(keys), 0.15, 0)
	for range 4 {
		p.round(r, 100)
	}
	var decided misses
	decided.add(p, r.decisions())
	if biasKept, overOracle := decided.report(t, "decisions"); math.Abs(biasKept) > 0.6 || overOracle > 1.25 {
		t.Error("the estimates are far from the oracle's")
	}
}

func TestSmallFamilyAdjustsEachMemberAlone(t *testing.T) {
	for keys, want := range map[int]string{10: "debiased", 60: "empirical-bayes"} {
		r, p := newRig(t, familyMonitor), newPopulation(1, keys, 1, 0.3, 0)
		p.round(r, 1)
		p.round(r, 400)
		records := r.decisions()
		if got := records[len(records)-1].Adjusted.Method; got != want {
			t.Errorf("%d keys: method %s, want %s", keys, got, want)
		}
	}
}

// burst returns an engine in which the next round rejects nearly every one of 10,000 keys.
func burst(t testing.TB) (*rig, *population) {
	r, p := rigOf(t, engine.Options{}, parse(t, familyMonitor)), newPopulation(1, 10_000, 1, 0.1, 0)
	p.round(r, 1)
	return r, p
}

func TestBurstSharesItsFitsAndSurvivesARestart(t *testing.T) {
	unbroken, p := burst(t)
	p.round(unbroken, 1e6)
	restarted, p := burst(t)
	restarted.restart()
	p.round(restarted, 1e6)

	pending, fits := unbroken.Drain().Decisions, map[*selection.Prior]bool{}
	for _, d := range pending {
		fits[d.Prior] = true
	}
	if len(pending) < 9000 || len(fits) > 5 {
		t.Errorf("%d decisions took %d fits", len(pending), len(fits))
	}
	sameJSON(t, restarted.Drain().Decisions, pending)
}

func BenchmarkBurst(b *testing.B) {
	ingest := func(b *testing.B, count float64) (r *rig) {
		for b.Loop() {
			b.StopTimer()
			var p *population
			r, p = burst(b)
			b.StartTimer()
			p.round(r, count)
		}
		return r
	}
	b.Run("ingest", func(b *testing.B) { ingest(b, 1e6) })
	b.Run("baseline-no-decisions", func(b *testing.B) { ingest(b, 1) })
	b.Run("render-one", func(b *testing.B) {
		r, p := burst(b)
		p.round(r, 1e6)
		pending := r.Drain().Decisions
		for i := 0; b.Loop(); i++ {
			if _, err := r.renderer.Decision(pending[i%len(pending)]); err != nil {
				b.Fatal(err)
			}
		}
	})
}

// e-BH takes current e-values, so a treatment that another carries with it has seen every row of their control.
func TestCarriedTreatmentsHaveSeenTheControl(t *testing.T) {
	together := 0
	for seed := range 40 {
		r := newRig(t, `name: m, model: {type: gaussian, sd: 1}, arms: {control: a, treatment: [b, c, d]}`)
		random, controls := seeded(seed), int64(0)
		for row := range 600 {
			arm := row % 4
			if arm == 0 {
				controls++
			}
			r.send(`{"arm":%q,"value":%.4f}`, armName(arm), 0.6*float64(min(arm, 1))+random.NormFloat64())
			decisions := r.decisions()
			if arm == 0 && len(decisions) > 1 {
				together++
			}
			for _, d := range decisions {
				if d.Arms.Control.N != controls {
					t.Fatalf("seed %d: %v was rejected on %d of %d control rows", seed, d.Key, d.Arms.Control.N, controls)
				}
			}
		}
	}
	if together == 0 {
		t.Error("no control row rejected two treatments")
	}
}
