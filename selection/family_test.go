package selection

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

// sortedFamily is e-BH as its definition reads: try every number of rejections, from the largest down.
type sortedFamily struct {
	alpha    float64
	divisor  func(int) float64
	logE     map[int]float64
	rejected int
}

func (s *sortedFamily) offer(member int, logE float64) []int {
	s.logE[member] = logE
	for more := len(s.logE); more > 0; more-- {
		var passed []int
		for m, e := range s.logE {
			if math.Exp(e) >= max(1, s.divisor(m)/float64(s.rejected+more))/s.alpha {
				passed = append(passed, m)
			}
		}
		if len(passed) >= more {
			for _, m := range passed {
				delete(s.logE, m)
			}
			s.rejected += len(passed)
			slices.Sort(passed)
			return passed
		}
	}
	return nil
}

func TestFamilyEqualsItsDefinitionAcrossRestarts(t *testing.T) {
	const members, alpha = 40, 0.1
	together := 0
	for seed := range uint64(60) {
		rng := rand.New(rand.NewPCG(seed, 1))
		size := members * int(seed%2)
		fast := NewFamily(FDR, alpha, size)
		slow := sortedFamily{alpha: alpha, divisor: fast.divisor, logE: map[int]float64{}}
		logE, done := make([]float64, members), make([]bool, members)
		for step := range 1000 {
			m := rng.IntN(members)
			if done[m] {
				continue
			}
			logE[m] += 0.25 + 0.4*rng.NormFloat64()
			got, want := fast.Offer(m, logE[m]), slow.offer(m, logE[m])
			if !slices.Equal(got, want) {
				t.Fatalf("seed %d, step %d: rejected %v, want %v", seed, step, got, want)
			}
			for _, r := range got {
				done[r] = true
				if logE[r] < -math.Log(fast.Level(r)) {
					t.Fatalf("seed %d: member %d is rejected below its level", seed, r)
				}
			}
			if len(got) > 1 {
				together++
			}
			if step%97 == 0 {
				fast = NewFamily(FDR, alpha, size)
				fast.Restore(slow.rejected)
				for m, e := range slow.logE {
					if again := fast.Offer(m, e); again != nil {
						t.Fatalf("seed %d: a restart rejected %v", seed, again)
					}
				}
			}
		}
	}
	if together == 0 {
		t.Error("no member ever carried another, so the step-up went untested")
	}
}

func TestFamilyThresholds(t *testing.T) {
	for _, c := range []struct {
		rate                   ErrorRate
		size, rejected, member int
		e                      float64
	}{
		{FDR, 1, 0, 0, 20},
		{FWER, 1, 0, 0, 20},
		{None, 0, 5, 1000, 20},
		{FDR, 10, 0, 9, 200},
		{FDR, 10, 3, 9, 50},
		{FWER, 10, 3, 9, 200},
		{FDR, 0, 0, 2, 20 * 12},
		{FDR, 0, 0, 19, 20 * 168},
		{FDR, 0, 0, 999_999, 20 * 33_030_144},
		{FDR, 0, 500, 2, 20},
	} {
		f := NewFamily(c.rate, 0.05, c.size)
		f.Restore(c.rejected)
		if got := math.Exp(f.LogThreshold(c.member)); math.Abs(got/c.e-1) > 1e-9 {
			t.Errorf("%+v: threshold %g", c, got)
		}
		if f.Offer(c.member, math.Log(c.e)-1e-6) != nil || f.Offer(c.member, math.Log(c.e)+1e-6) == nil {
			t.Errorf("%+v: the member is not rejected at that e-value", c)
		}
	}
}

func TestGrowingWeightsSumToLessThanOne(t *testing.T) {
	f, sum := NewFamily(FWER, 1, 0), 0.0
	for m := range 1 << 20 {
		sum += f.Level(m)
	}
	if want := 1 - 2.0/9; math.Abs(sum-want) > 1e-9 {
		t.Errorf("seven blocks weigh %v, want %v", sum, want)
	}
}

func TestFamilyKeepsOnlyCandidates(t *testing.T) {
	f := NewFamily(FDR, 0.05, 100)
	f.Offer(0, 4)
	f.Offer(1, 4)
	f.Offer(0, 1)
	f.Offer(1, math.NaN())
	if f.Offer(100, math.Inf(1)) != nil || f.Offer(101, 1000) != nil {
		t.Error("a member beyond the size was rejected")
	}
	if len(f.candidates) != 0 || f.ranking != nil {
		t.Errorf("%d members are kept, want none", len(f.candidates))
	}
}

func BenchmarkFamilyOffer(b *testing.B) {
	for _, candidates := range []int{1000, 1_000_000} {
		b.Run(strconv.Itoa(candidates), func(b *testing.B) {
			rng := rand.New(rand.NewPCG(1, 1))
			f := NewFamily(FDR, 0.05, 100*candidates)
			for m := range candidates {
				f.Offer(m, 3+rng.Float64())
			}
			b.ReportAllocs()
			for b.Loop() {
				f.Offer(rng.IntN(candidates), 3+rng.Float64())
			}
		})
	}
}
