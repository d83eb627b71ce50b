package selection

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/testenv"
)

// Keys differ in traffic a thousandfold, so that many have a handful of observations, and in base rate or spread.
// Four in five have no effect. Each is adjusted as it is rejected, by a prior that is refitted as the data grow.
func TestFamiliesOfUnevenKeys(t *testing.T) {
	const keys, rounds = 2000, 12
	for _, c := range []struct {
		design eprocess.Design
		// key returns θ and the data of a key with this standardised effect and size, from 1 to 2.
		key func(effect, size float64) (float64, func(*rand.Rand) eprocess.Observation)
	}{
		{eprocess.Design{Model: eprocess.T{}}, func(effect, size float64) (float64, func(*rand.Rand) eprocess.Observation) {
			return 0.15 * effect * size, func(rng *rand.Rand) eprocess.Observation { return value(size * (0.15*effect + rng.NormFloat64())) }
		}},
		{twoArms(eprocess.Bernoulli{}, false), func(effect, size float64) (float64, func(*rand.Rand) eprocess.Observation) {
			base := 0.05 * size * size
			lift := base * math.Expm1(0.5*min(effect, 2.5))
			return lift, inArms(base, base+lift, coin)
		}},
		{twoArms(eprocess.Bernoulli{}, true), func(effect, size float64) (float64, func(*rand.Rand) eprocess.Observation) {
			base, ratio := 0.05*size*size, math.Exp(0.5*min(effect, 2.5))
			return ratio, inArms(base, base*ratio, coin)
		}},
	} {
		model, runs := mustModel(t, c.design), testenv.Runs(1, 30)
		adjuster, scale := NewAdjuster(Design{Model: model, Level: 0.9}), scaleOf(c.design)
		var plain, adjusted tally
		falseShare := 0.0
		for seed := range uint64(runs) {
			rng, family := seeded(seed), NewFamily(FDR, 0.05, keys)
			theta, draws, processes := make([]float64, keys), make([]func(*rand.Rand) eprocess.Observation, keys), make([]eprocess.Process, keys)
			for i := range keys {
				theta[i], draws[i] = c.key(indicator(rng.Float64() < 0.2)*rng.NormFloat64(), 1+rng.Float64())
				processes[i] = model.NewProcess()
			}
			rejected, nulls := make([]bool, keys), 0.0
			for range rounds {
				var winners []int
				var members []Estimate
				for i, p := range processes {
					for range int(300*math.Pow(1000, -float64(i)/keys) + rng.Float64()) {
						p.Observe(draws[i](rng))
					}
					if e, ok := adjuster.Member(p); ok {
						members = append(members, e)
					}
					if !rejected[i] {
						for _, winner := range family.Offer(i, p.Evidence(c.design.Null, eprocess.Both)) {
							winners, rejected[winner] = append(winners, winner), true
						}
					}
				}
				prior, _ := adjuster.FitPrior(members, nil)
				for _, i := range winners {
					a, estimate := adjuster.InFamily(processes[i], prior), processes[i].Summary().Estimate
					away := math.Copysign(1, estimate-c.design.Null)
					plain.add(away*(scale(estimate)-scale(theta[i])), false)
					adjusted.add(away*(scale(a.Estimate)-scale(theta[i])), a.Lo <= theta[i] && theta[i] <= a.Hi)
					nulls += indicator(theta[i] == c.design.Null)
				}
			}
			falseShare += nulls / float64(max(family.Rejected(), 1)*runs)
		}
		noise := 1 / math.Sqrt(plain.n)
		t.Logf("%s, ratio %v: %.0f rejections, false discovery rate %.4f, bias %.4f of %.4f (%.0f%%), RMSE %.2f of plain, coverage %.3f",
			c.design.Model, c.design.Layout().Ratio, plain.n, falseShare, adjusted.bias(), plain.bias(), 100*adjusted.bias()/plain.bias(), adjusted.rmse()/plain.rmse(), adjusted.coverage())
		if falseShare > 0.05 || math.Abs(adjusted.bias()) > (0.3+4*noise)*plain.bias() || adjusted.rmse() > (1+2*noise)*plain.rmse() || adjusted.coverage() < 0.85-noise {
			t.Error("missed")
		}
	}
}

// A prior is stored with each decision, so every later version must read this one alike.
func TestStoredPrior(t *testing.T) {
	const stored = `{"unit":0.5,"normals":"AAAAAAAAgD8AAEA/AACAQAAAAEAAAIA+"}`
	var prior Prior
	if err := json.Unmarshal([]byte(stored), &prior); err != nil {
		t.Fatal(err)
	}
	want := Mixture{{Normal{0, 0.5}, 0.75}, {Normal{2, 1}, 0.25}}
	if written, _ := json.Marshal(pack(want)); !slices.Equal(prior.mixture(), want) || string(written) != stored {
		t.Errorf("read %v, wrote %s", prior.mixture(), written)
	}
}

func BenchmarkFamilyPrior(b *testing.B) {
	s := biasScenarios[0]
	model := mustModel(b, s.design)
	adjuster, p := NewAdjuster(Design{Model: model, Level: 0.95}), s.rejections(model, 1, 1e5)[0].Process
	for _, size := range []int{100, 4096} {
		_, _, members := exponentialExample(seeded(8), size)
		for i := range members {
			members[i] = Estimate{members[i].Value / 10, 0.1}
		}
		prior, _ := adjuster.FitPrior(members, nil)
		b.Run(fmt.Sprint("fit/", size), func(b *testing.B) {
			for b.Loop() {
				adjuster.FitPrior(members, nil)
			}
		})
		b.Run(fmt.Sprint("adjust/", size), func(b *testing.B) {
			for b.Loop() {
				adjuster.InFamily(p, prior)
			}
		})
	}
}
