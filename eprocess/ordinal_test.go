package eprocess_test

import (
	"cmp"
	"math"
	"math/rand/v2"
	"testing"

	. "github.com/monitord/monitord/eprocess"
)

// Shares of the seven levels of a disability scale, without and with a treatment that helps.
var (
	rankin = []float64{0.08, 0.12, 0.15, 0.2, 0.2, 0.1, 0.15}
	milder = []float64{0.14, 0.18, 0.18, 0.19, 0.15, 0.07, 0.09}
)

func graded(control, treatment []float64) outcome {
	return func(r *rand.Rand, arm Arm, _ int) float64 {
		shares, u := [2][]float64{control, treatment}[arm], r.Float64()
		for level, share := range shares {
			if u -= share; u < 0 {
				return float64(level)
			}
		}
		return float64(len(shares) - 1)
	}
}

// win is 1, a half or 0.
func win(control, treated float64) float64 { return float64(1+cmp.Compare(treated, control)) / 2 }

func winProbability(control, treatment []float64) (theta float64) {
	for i, c := range control {
		for j, t := range treatment {
			theta += c * t * win(float64(i), float64(j))
		}
	}
	return theta
}

func ordinalCase(draw outcome) lawCase {
	return lawCase{design: difference(Design{Model: Ordinal{Levels: 7}, Null: 0.5}), truth: 0.5, source: randomised(0.5, draw)}
}

func TestOrdinalEstimateCountsEveryPair(t *testing.T) {
	c := ordinalCase(graded(rankin, milder))
	var arms [2][]float64
	for _, o := range c.rows(0, 300) {
		arms[o.Arm] = append(arms[o.Arm], o.Value)
	}
	want := 0.0
	for _, x := range arms[Control] {
		for _, y := range arms[Treatment] {
			want += win(x, y) / float64(len(arms[Control])*len(arms[Treatment]))
		}
	}
	if got := c.fed(c.model(t), 0, 300).Summary().Estimate; math.Abs(got-want) > 1e-12 {
		t.Errorf("the estimate is %v, and the share of pairs won %v", got, want)
	}
}

// The simplest rules take the level for a number, or split the scale in two.
func TestOrdinalIsAsQuickAsAMean(t *testing.T) {
	meanSize := func(c lawCase) (size float64) {
		const runs = 300
		m := c.model(t)
		for run := range runs {
			p, next := m.NewProcess(), c.stream(run)
			for ; !p.Reaches(c.design.Null, Both, math.Log(20)); size += 1.0 / runs {
				p.Observe(next())
			}
		}
		return size
	}
	c := ordinalCase(graded(rankin, milder))
	split := edited(c.source, func(_ *rand.Rand, o *Observation) { o.Value = flag(o.Value > 2) })
	ours := meanSize(c)
	mean := meanSize(lawCase{design: difference(Design{Model: Bounded{Max: 6}}), source: c.source})
	halves := meanSize(lawCase{design: difference(Design{Model: Bernoulli{}}), source: split})
	t.Logf("mean size: ordinal %.0f, the mean level %.0f, split in two %.0f", ours, mean, halves)
	if ours > 1.1*mean || ours > 0.9*halves {
		t.Error("want it within a tenth of the mean level, and a tenth under the split")
	}
}

// The treatment's share rises as both arms get milder, which the pooled ranks would take for an effect.
func TestOrdinalEstimateUnderARamp(t *testing.T) {
	const early = 20_000
	c := ordinalCase(nil)
	c.source = ordered(func(r *rand.Rand, i int) bool { return r.Float64() < 0.5-0.45*flag(i < early) },
		func(r *rand.Rand, arm Arm, i int) float64 {
			if i < early {
				return graded(rankin, rankin)(r, arm, i)
			}
			return graded(milder, milder)(r, arm, i)
		})
	if s := c.fed(c.model(t), 0, 2*early).Summary(); math.Abs(s.Estimate-0.5) > 3*s.StdErr {
		t.Errorf("the estimate is %.3f ± %.3f", s.Estimate, s.StdErr)
	}
}

// Both arms get milder with time, so that the earlier units' ranks are wrong for the later ones.
func TestOrdinalBearsADrift(t *testing.T) {
	const runs = 2000
	severe := []float64{0, 0, 0.05, 0.05, 0.1, 0.3, 0.5}
	c := ordinalCase(func(r *rand.Rand, arm Arm, i int) float64 {
		if i < 150 {
			return graded(severe, severe)(r, arm, i)
		}
		return graded(milder, milder)(r, arm, i)
	})
	if rates := c.watch(c.model(t).NewProcess, runs, 500, 0.05); rates.exceed(0.05, runs) {
		t.Errorf("false rejections below, both, above: %.3f", rates.rejected)
	}
}
