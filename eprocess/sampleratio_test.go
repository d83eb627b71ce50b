package eprocess_test

import (
	"bytes"
	"encoding/csv"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unsafe"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/testenv"
)

func equalShares(arms int) []float64 { return slices.Repeat([]float64{1 / float64(arms)}, arms) }

func pickShare(r *rand.Rand, shares []float64) int {
	u := r.Float64()
	for i, share := range shares {
		if u -= share; u < 0 {
			return i
		}
	}
	return len(shares) - 1
}

// splitSources each feed a guard the rows of one experiment whose real shares are as given.
var splitSources = []struct {
	name    string
	batched bool
	feed    func(r *rand.Rand, shares []float64, add func(arm int, count float64))
}{
	{"units", false, func(r *rand.Rand, shares []float64, add func(int, float64)) {
		for range 3000 {
			add(pickShare(r, shares), 1)
		}
	}},
	{"rounds of counts", true, func(r *rand.Rand, shares []float64, add func(int, float64)) {
		for range 30 {
			traffic := 2000 * r.ExpFloat64()
			for arm, share := range shares {
				add(arm, distuv.Poisson{Lambda: traffic * share, Src: r}.Rand())
			}
		}
	}},
	{"rounds in any order", true, func(r *rand.Rand, shares []float64, add func(int, float64)) {
		for range 100 {
			for _, arm := range r.Perm(len(shares)) {
				add(arm, distuv.Poisson{Lambda: 2000 * shares[arm], Src: r}.Rand())
			}
		}
	}},
}

func TestTheSampleRatioGuardFiresOnlyOnAMismatch(t *testing.T) {
	for _, source := range splitSources {
		for _, shares := range [][]float64{{0.5, 0.5}, {0.9, 0.1}, equalShares(5)} {
			g, r := eprocess.NewSampleRatio(shares, source.batched), rand.New(rand.NewPCG(1, 1))
			fires := func(real []float64, runs int) (fired int) {
				for range runs {
					s := g.NewSplit()
					if source.feed(r, real, func(arm int, count float64) { g.Add(&s, arm, count) }); s.Fired() {
						fired++
					}
				}
				return fired
			}
			runs := testenv.Runs(200, 20_000)
			sound := fires(shares, runs)
			t.Logf("%s, %v: %d false alarms in %d runs", source.name, shares, sound, runs)
			if float64(sound) > 2+eprocess.SampleRatioAlpha*float64(runs) {
				t.Error("too many")
			}
			skewed := slices.Clone(shares)
			skewed[0], skewed[1] = skewed[0]-0.08, skewed[1]+0.08
			if caught := fires(skewed, 20); caught < 19 {
				t.Errorf("%s: %v for %v was caught in %d of 20 runs", source.name, skewed, shares, caught)
			}
		}
	}
}

func TestAnEmptyArmIsAMismatch(t *testing.T) {
	for _, batched := range []bool{false, true} {
		g := eprocess.NewSampleRatio(equalShares(3), batched)
		s := g.NewSplit()
		if batched {
			for arm, count := range []float64{0, 510, 490} {
				g.Add(&s, arm, count)
			}
		} else {
			for i := range 1000 {
				g.Add(&s, 1+i%100/51, 1)
			}
		}
		reason := g.Reason(&s, []string{"a", "b", "c"})
		if !s.Fired() || !slices.Equal(g.Counts(&s), []float64{0, 510, 490}) || !strings.Contains(reason, "a has 0 where 333 were expected") {
			t.Errorf("batched %v: fired %v: %s", batched, s.Fired(), reason)
		}
	}
}

func TestAnArmThatStopsReportingIsAMismatch(t *testing.T) {
	g := eprocess.NewSampleRatio(equalShares(3), true)
	s := g.NewSplit()
	for i := range 48 {
		g.Add(&s, 1+i%2, 500)
	}
	if !s.Fired() {
		t.Error("24 rounds without the first arm went unnoticed")
	}
}

func TestARoundIsJudgedOnlyWhenComplete(t *testing.T) {
	g := eprocess.NewSampleRatio(equalShares(2), true)
	s := g.NewSplit()
	for i := range 6 {
		if g.Add(&s, i%2, 1e6); s.Fired() || g.Settled(&s) != (i%2 == 1) {
			t.Fatalf("row %d: fired %v, settled %v", i, s.Fired(), g.Settled(&s))
		}
	}
}

func TestASplitSurvivesARoundTrip(t *testing.T) {
	if size := unsafe.Sizeof(eprocess.Split{}); size > 32 {
		t.Errorf("a split takes %d bytes", size)
	}
	for _, source := range splitSources {
		for _, arms := range []int{2, 3} {
			g := eprocess.NewSampleRatio(equalShares(arms), source.batched)
			unbroken, restored := g.NewSplit(), g.NewSplit()
			source.feed(rand.New(rand.NewPCG(2, 2)), []float64{0.6, 0.3, 0.1}[:arms], func(arm int, count float64) {
				state, _ := restored.AppendBinary(nil)
				if restored = g.NewSplit(); restored.UnmarshalBinary(state) != nil {
					t.Fatal("a sound state was refused")
				}
				g.Add(&restored, arm, count)
				g.Add(&unbroken, arm, count)
			})
			want, _ := unbroken.AppendBinary(nil)
			if got, _ := restored.AppendBinary(nil); !bytes.Equal(got, want) || !restored.Fired() {
				t.Errorf("%s, %d arms: the states differ, or the guard never fired", source.name, arms)
			}
			if restored.UnmarshalBinary(want[:len(want)-1]) == nil || restored.UnmarshalBinary(nil) == nil {
				t.Errorf("%s, %d arms: a cut state was accepted", source.name, arms)
			}
		}
	}
}

// Upworthy's randomisation was faulty from week 25 of 2013 to week 2 of 2014 (Matias, Munger, Le Quere and Ebersole 2021).
func TestTheSampleRatioGuardOnUpworthy(t *testing.T) {
	content, err := os.ReadFile(testenv.Data(t, "upworthy.csv"))
	if err != nil {
		t.Fatal(err)
	}
	rows, err := csv.NewReader(bytes.NewReader(content)).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	impressions, faulty := map[string][]float64{}, map[string]bool{}
	for _, row := range rows[1:] {
		count, err := strconv.ParseFloat(row[3], 64)
		if err != nil {
			t.Fatal(err)
		}
		impressions[row[0]], faulty[row[0]] = append(impressions[row[0]], count), row[2] >= "201325" && row[2] <= "201402"
	}
	tests, flagged := map[bool]float64{}, map[bool]float64{}
	for test, counts := range impressions {
		if len(counts) < 2 {
			continue
		}
		g := eprocess.NewSampleRatio(equalShares(len(counts)), true)
		s := g.NewSplit()
		for arm, count := range counts {
			g.Add(&s, arm, count)
		}
		if tests[faulty[test]]++; s.Fired() {
			flagged[faulty[test]]++
		}
	}
	t.Logf("flagged %v of %v tests in the faulty weeks, and %v of %v others", flagged[true], tests[true], flagged[false], tests[false])
	if flagged[true] < tests[true]/2 || flagged[false] >= tests[false]/100 {
		t.Error("want at least half of the first, and under 1% of the second")
	}
}

// BenchmarkSampleRatio has the bare counting as its baseline.
func BenchmarkSampleRatio(b *testing.B) {
	for _, arms := range []int{2, 20} {
		r, sequence := rand.New(rand.NewPCG(3, 3)), make([]int, 1<<16)
		for i := range sequence {
			sequence[i] = i % arms
		}
		r.Shuffle(len(sequence), func(i, j int) { sequence[i], sequence[j] = sequence[j], sequence[i] })
		b.Run(strconv.Itoa(arms)+"/baseline", func(b *testing.B) {
			counts := make([]float64, arms)
			for i := 0; b.Loop(); i++ {
				counts[sequence[i&(1<<16-1)]]++
			}
		})
		b.Run(strconv.Itoa(arms)+"/guard", func(b *testing.B) {
			g := eprocess.NewSampleRatio(equalShares(arms), false)
			s := g.NewSplit()
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				g.Add(&s, sequence[i&(1<<16-1)], 1)
			}
		})
	}
}
