package selection

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/testenv"
)

// segmented is an experiment on two rates, as a whole and by segment.
type segmented struct {
	overall  eprocess.Process
	segments []eprocess.Process
}

func newSegmented(model *eprocess.Model, count int) segmented {
	s := segmented{model.NewProcess(), make([]eprocess.Process, count)}
	for i := range s.segments {
		s.segments[i] = model.NewProcess()
	}
	return s
}

const segmentBase = 0.2

// grow adds so many units to each arm of each segment.
func (s segmented) grow(rng *rand.Rand, effects []float64, size func(segment int) float64) {
	for i, p := range s.segments {
		for arm, rate := range [2]float64{segmentBase, segmentBase + effects[i]} {
			successes := distuv.Binomial{N: size(i), P: rate, Src: rng}.Rand()
			o := eprocess.Observation{Arm: eprocess.Arm(arm), Value: successes, Count: size(i)}
			p.Observe(o)
			s.overall.Observe(o)
		}
	}
}

func differenceOfCounts(t testing.TB) *eprocess.Model {
	return mustModel(t, twoArms(eprocess.Bernoulli{Counts: true}, false))
}

func each(size float64) func(int) float64 { return func(int) float64 { return size } }

func TestSegmentsOfEverySize(t *testing.T) {
	model := differenceOfCounts(t)
	adjuster := NewAdjuster(Design{Model: model, Level: 0.9})
	for _, c := range []struct {
		name     string
		segments int
		size     func(int) float64
		effect   func(rng *rand.Rand, segment int) float64
	}{
		{"all alike", 20, each(1000), func(*rand.Rand, int) float64 { return 0.05 }},
		{"all differ", 20, each(1000), func(rng *rand.Rand, _ int) float64 { return 0.05 + 0.02*rng.NormFloat64() }},
		{"one differs", 20, each(1000), func(_ *rand.Rand, i int) float64 { return 0.05 + 0.1*indicator(i == 0) }},
		{"two segments", 2, each(1000), func(rng *rand.Rand, _ int) float64 { return 0.05 + 0.02*rng.NormFloat64() }},
		{
			"sizes from 2 to 4,096", 12, func(i int) float64 { return math.Exp2(float64(i + 1)) },
			func(rng *rand.Rand, _ int) float64 { return 0.05 + 0.02*rng.NormFloat64() },
		},
	} {
		rng := seeded(13)
		var plain, shrunk, plainBest, shrunkBest tally
		for shrunk.n < float64(testenv.Runs(3000, 30_000)) {
			s, effects, estimates := newSegmented(model, c.segments), make([]float64, c.segments), make([]float64, c.segments)
			for i := range effects {
				effects[i] = c.effect(rng, i)
			}
			s.grow(rng, effects, c.size)
			results := adjuster.Segments(s.overall, s.segments)
			for i, a := range results {
				estimates[i] = s.segments[i].Summary().Estimate
				plain.add(estimates[i]-effects[i], false)
				shrunk.add(a.Estimate-effects[i], a.Lo <= effects[i] && effects[i] <= a.Hi)
			}
			best := floats.MaxIdx(estimates)
			plainBest.add(estimates[best]-effects[best], false)
			shrunkBest.add(results[best].Estimate-effects[best], results[best].Lo <= effects[best] && effects[best] <= results[best].Hi)
		}
		t.Logf("%s: error %.2f of plain, coverage %.3f; the best segment's bias %.4f of %.4f, its coverage %.3f", c.name,
			shrunk.rmse()/plain.rmse(), shrunk.coverage(), shrunkBest.bias(), plainBest.bias(), shrunkBest.coverage())
		if shrunk.rmse() > plain.rmse() || shrunk.coverage() < 0.885 {
			t.Error("want no more error than plain, and a coverage of 0.9")
		}
	}
}

func TestSegmentsWithTooFewData(t *testing.T) {
	for _, model := range []*eprocess.Model{differenceOfCounts(t), mustModel(t, twoArms(eprocess.Bernoulli{Counts: true}, true))} {
		adjuster := NewAdjuster(Design{Model: model, Level: 0.95})
		overall := counted(model, 100, 150, 1010)
		segments := []eprocess.Process{
			counted(model, 100, 145, 1000), counted(model, 0, 5, 5), counted(model, 0, 0, 5), model.NewProcess(),
		}
		for _, a := range slices.Concat(adjuster.Segments(overall, segments), adjuster.Segments(overall, []eprocess.Process{overall})) {
			if !(a.Lo < a.Estimate && a.Estimate < a.Hi && a.Hi < math.Inf(1)) {
				t.Errorf("got %v", a)
			}
		}
		if a := adjuster.Segments(model.NewProcess(), segments[3:])[0]; a.Method != Unadjusted {
			t.Errorf("with no data at all: %v", a)
		}
		if logE := Heterogeneity(segments[3:]); logE != 0 {
			t.Errorf("one empty segment has a log e-value of %v", logE)
		}
	}
}

// cochranRejects is the usual test of whether segments differ, which holds for one look only.
func cochranRejects(segments []eprocess.Process) bool {
	var weight, sum, squares float64
	for _, p := range segments {
		s := p.Summary()
		w := 1 / (s.StdErr * s.StdErr)
		weight, sum, squares = weight+w, sum+w*s.Estimate, squares+w*s.Estimate*s.Estimate
	}
	return distuv.ChiSquared{K: float64(len(segments) - 1)}.Survival(squares-sum*sum/weight) < 0.05
}

// apart is the simplest test that holds at any time: two segments' intervals, which share alpha, don't meet.
func apart(segments []eprocess.Process) bool {
	common := Interval{math.Inf(-1), math.Inf(1)}
	for _, p := range segments {
		lo, hi := eprocess.Interval(p, eprocess.Both, 0.05/float64(len(segments)))
		common = Interval{max(common.Lo, lo), min(common.Hi, hi)}
	}
	return common.Lo > common.Hi
}

func TestHeterogeneityAtEveryLook(t *testing.T) {
	const segments, looks = 10, 8
	model, count := differenceOfCounts(t), float64(testenv.Runs(40, 1000))
	for name, effect := range map[string]func(segment int) float64{
		"all alike":   func(int) float64 { return 0.05 },
		"one differs": func(i int) float64 { return 0.05 + 0.07*indicator(i == 0) },
		"half differ": func(i int) float64 { return 0.05 * float64(i%2) },
	} {
		rng, effects := seeded(14), make([]float64, segments)
		for i := range effects {
			effects[i] = effect(i)
		}
		var ours, cochran, simplest float64
		for range int(count) {
			s := newSegmented(model, segments)
			var found [3]bool
			for range looks {
				s.grow(rng, effects, each(300))
				found = [3]bool{
					found[0] || Heterogeneity(s.segments) >= math.Log(20), found[1] || cochranRejects(s.segments), found[2] || apart(s.segments),
				}
			}
			ours, cochran, simplest = ours+indicator(found[0]), cochran+indicator(found[1]), simplest+indicator(found[2])
		}
		t.Logf("%s: found in %.3f; by intervals that don't meet %.3f; by Cochran's Q at every look %.3f",
			name, ours/count, simplest/count, cochran/count)
		if alike := name == "all alike"; alike && ours > 0.05*count || !alike && ours < 1.3*simplest {
			t.Error("want at most 0.05 when all are alike, and else well above the intervals")
		}
	}
}

// The search for the common θ finds the value that a dense grid does.
func TestHeterogeneityFindsTheLeast(t *testing.T) {
	model, rng := differenceOfCounts(t), seeded(15)
	for range 20 {
		effects := make([]float64, 2+rng.IntN(25))
		for i := range effects {
			effects[i] = 0.1 * float64(rng.IntN(3)) * rng.Float64()
		}
		s := newSegmented(model, len(effects))
		s.grow(rng, effects, func(i int) float64 { return math.Exp2(float64(3 + i%9)) })
		want := math.Inf(1)
		for theta := -0.3; theta < 0.5; theta += 0.001 {
			products := [4]float64{1, 1, 1, 1}
			for _, p := range s.segments {
				e := math.Exp(p.LogE(theta))
				for i, stake := range segmentStakes {
					products[i] *= 1 - stake + stake*e
				}
			}
			want = min(want, math.Log(floats.Sum(products[:])/4))
		}
		if got := Heterogeneity(s.segments); got > want+1e-3 || got < want-0.1 {
			t.Errorf("%d segments: log e-value %v, and %v on a dense grid", len(effects), got, want)
		}
	}
}
