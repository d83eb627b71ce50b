package eprocess_test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	. "github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/testenv"
)

func labels(shares ...float64) source {
	return one(func(r *rand.Rand, _ Arm, _ int) float64 { return float64(pickShare(r, shares)) })
}

// labelCounts gives a row for each label in turn, or in a random order.
func labelCounts(shuffled bool, shares ...float64) source {
	return func(r *rand.Rand) func() Observation {
		var due []int
		return func() Observation {
			if len(due) == 0 {
				if due = r.Perm(len(shares)); !shuffled {
					for i := range due {
						due[i] = i
					}
				}
			}
			label := due[0]
			due = due[1:]
			return Observation{Value: float64(label), Count: distuv.Poisson{Lambda: 500 * shares[label], Src: r}.Rand()}
		}
	}
}

const fixedSize = 40

// specialCases are the designs with no continuous θ, or with a fixed size, for which only some of the laws have a meaning.
func specialCases() []lawCase {
	shares := []float64{0.6, 0.3, 0.1}
	cases := []lawCase{
		{"multinomial", Design{Model: Multinomial{Shares: shares}}, 0, labels(shares...)},
		{"multinomial, dirichlet", Design{Model: Multinomial{Shares: shares}, Collection: SavageDickey{Prior: Dirichlet{Size: 30}}}, 0, labels(shares...)},
		{"multinomial, counts", Design{Model: Multinomial{Shares: shares, Counts: true}}, 0, labelCounts(false, shares...)},
		{"multinomial, counts in any order", Design{Model: Multinomial{Shares: shares, Counts: true}}, 0, labelCounts(true, shares...)},
	}
	for _, f := range []struct {
		family Family
		h0, h1 float64
		draw   func(mean float64) outcome
	}{
		{Gaussian{SD: 1}, 1e9, 1e9 + 0.4, func(mean float64) outcome { return normal(mean, 0, 1) }},
		{Bernoulli{}, 0.4, 0.25, func(mean float64) outcome { return coin(mean, 0) }},
		{Poisson{}, 0.5, 0.8, func(mean float64) outcome { return events(mean, 0) }},
		{Exponential{}, 3, 2, func(mean float64) outcome { return waits(mean, 0) }},
	} {
		add := func(name string, d Design, truth, mean float64) {
			cases = append(cases, lawCase{nameOf(f.family) + ", " + name, d, truth, one(f.draw(mean))})
		}
		pair := Simple{f.family, f.h0, f.h1}
		for h, mean := range []float64{f.h0, f.h1} {
			for _, collection := range []CollectionSpec{LikelihoodRatio{}, SavageDickey{Points{{0, 0.6}, {1, 0.4}}}, BBW{N: fixedSize, W: 0.4}} {
				add("simple, "+nameOf(collection)+", H"+strconv.Itoa(h), Design{Model: pair, Collection: collection}, float64(h), mean)
			}
		}
		add("kiefer", Design{Model: f.family, Null: f.h0, Collection: Kiefer{fixedSize, math.Log(20)}}, f.h0, f.h0)
		add("vovk", Design{Model: f.family, Null: f.h0, Collection: Vovk{fixedSize, math.Log(20)}}, f.h0, f.h0)
		add("vovk, null false", Design{Model: f.family, Null: f.h0, Collection: Vovk{fixedSize, math.Log(20)}}, f.h1, f.h1)
	}
	return cases
}

// TestSpecialDesignsKeepAlpha has a long form.
func TestSpecialDesignsKeepAlpha(t *testing.T) {
	runs := testenv.Runs(300, 10_000)
	for _, c := range specialCases() {
		rows := 300
		if c.design.FixedSize() {
			rows = fixedSize + 1
		}
		rates := c.watch(c.model(t).NewProcess, runs, rows, 0.05)
		t.Logf("%s: below, both, above: %.4f", c.name, rates.rejected)
		if rates.exceed(0.05, runs) {
			t.Errorf("%s: too many errors: %v", c.name, rates)
		}
	}
}

func TestSpecialDesignsAreLazyExactlyAndSurviveARoundTrip(t *testing.T) {
	for _, c := range specialCases() {
		m := c.model(t)
		p, restored := m.NewProcess(), m.NewProcess()
		for i, o := range c.rows(0, 200) {
			if err := m.Check(o); err != nil {
				t.Fatalf("%s: %v", c.name, err)
			}
			if i%7 == 0 {
				saved := state(t, restored)
				if restored = m.NewProcess(); restored.UnmarshalBinary(saved) != nil || m.NewProcess().UnmarshalBinary(saved[:len(saved)-1]) == nil {
					t.Fatalf("%s: a sound state was refused, or a cut one accepted", c.name)
				}
			}
			p.Observe(o)
			restored.Observe(o)
			logE := p.LogE(c.design.Null)
			if !bytes.Equal(state(t, p), state(t, restored)) || math.IsNaN(logE) || math.IsInf(logE, 0) {
				t.Fatalf("%s, row %d: the states differ, or ln S is %v", c.name, i, logE)
			}
			if !p.Reaches(c.design.Null, Both, logE) || !restored.Reaches(c.design.Null, Both, logE) || p.Reaches(c.design.Null, Both, logE+1e-9) {
				t.Fatalf("%s, row %d: the lazy test is wrong at %v", c.name, i, logE)
			}
		}
	}
}

// For whole numbers the mean of an e-value can be summed exactly, as the slow twin of the tail formulas.
func TestFixedSizeEValuesHaveAMeanOfAtMostOne(t *testing.T) {
	const n = 25
	designs := []Design{
		{Model: Bernoulli{}, Null: 0.3, Collection: Kiefer{C: 3}},
		{Model: Bernoulli{}, Null: 0.3, Collection: Vovk{C: 3}},
		{Model: Bernoulli{}, Null: 0.3, Collection: Starred{}},
		{Model: Simple{Family: Bernoulli{Counts: true}, H0: 0.3, H1: 0.55}, Collection: BBW{W: 0.3}},
		{Model: Simple{Family: Bernoulli{Counts: true}, H0: 0.55, H1: 0.3}, Collection: BBW{}},
		{Model: Simple{Family: Bernoulli{Counts: true}, H0: 0.3, H1: 0.55}, Collection: Starred{}},
	}
	for _, d := range designs {
		d.Collection, d.Model = testenv.With(d.Collection, "N", n), testenv.With(d.Model, "Counts", true)
		pair, simple := d.Model.(Simple)
		m, truths := modelOf(t, d), map[float64]float64{0.02: 0.02, 0.3: 0.3, 0.9: 0.9}
		if simple {
			truths = map[float64]float64{0: pair.H0, 1: pair.H1}
		}
		for theta, rate := range truths {
			for _, side := range allSides {
				mean := 0.0
				for sum := 0.0; sum <= n; sum++ {
					p := m.NewProcess()
					p.Observe(Observation{Value: sum, Count: n})
					mean += distuv.Binomial{N: n, P: rate}.Prob(sum) * math.Exp(p.Evidence(theta, side))
				}
				if exact := simple && side == Both; mean > 1+1e-7 || exact && mean < 1-1e-7 {
					t.Errorf("%+v at %v, side %d: the mean is %v", d, theta, side, mean)
				}
			}
		}
	}
}

func TestKieferGivesTheClassicalInterval(t *testing.T) {
	for _, c := range []struct {
		design         Design
		sum, lo, hi, n float64
	}{
		{Design{Model: Gaussian{SD: 2}}, 100, 1 - 0.2*1.959964, 1 + 0.2*1.959964, 100},
		{Design{Model: Bernoulli{}, Null: 0.5}, 0, 0, 1 - math.Pow(0.025, 0.1), 10},
		{Design{Model: Bernoulli{}, Null: 0.5}, 5e5, 0.5 - 0.000980482, 0.5 + 0.000980482, 1e6},
		{Design{Model: Exponential{}, Null: 1}, 1, -1 / math.Log(0.025), -1 / math.Log(0.975), 1},
	} {
		c.design.Collection, c.design.Model = Kiefer{int64(c.n), math.Log(20)}, testenv.With(c.design.Model, "Counts", true)
		p := modelOf(t, c.design).NewProcess()
		p.Observe(Observation{Value: c.sum, Count: c.n})
		if lo, hi := Interval(p, Both, 0.05); math.Abs(lo-c.lo)+math.Abs(hi-c.hi) > 2e-6*c.hi {
			t.Errorf("%T: got [%v, %v], want [%v, %v]", c.design.Model, lo, hi, c.lo, c.hi)
		}
	}
}

func TestAFixedSizeHidesTheEvidenceBeforeItAndFreezesItAfter(t *testing.T) {
	p := modelOf(t, Design{Model: Gaussian{SD: 1}, Collection: Kiefer{N: 10, C: 3}}).NewProcess()
	for n := 1; n <= 20; n++ {
		p.Observe(Observation{Value: float64(5 - 50*(n/11))})
		if got := math.Exp(p.Evidence(0, Above)); n < 10 && got != 0 || n >= 10 && math.Abs(got-math.Exp(3)) > 1e-4 || p.Summary().N != int64(n) {
			t.Errorf("at n = %d the e-value is %v", n, got)
		}
	}
}

// The expected values are savvi's, from Multinomial(alpha, theta0, k).
func TestMultinomialMatchesAPeer(t *testing.T) {
	for _, c := range []struct {
		counts  []int
		shares  []float64
		k, logE float64
	}{
		{[]int{500, 500}, []float64{0.5, 0.5}, 100, -1.2012203220416495},
		{[]int{560, 440}, []float64{0.5, 0.5}, 100, 5.363268896000932},
		{[]int{560, 440}, []float64{0.5, 0.5}, 2, 3.9812970473752785},
		{[]int{50900, 49100}, []float64{0.5, 0.5}, 10000, 13.529093587319949},
		{[]int{130, 870}, []float64{0.1, 0.9}, 100, 2.9099359288753135},
		{[]int{100, 300, 600}, []float64{0.1, 0.4, 0.5}, 100, 18.560558059786672},
		{[]int{0, 12, 8}, []float64{0.25, 0.25, 0.5}, 3, 5.367741533868543},
		{[]int{260, 240, 300, 200}, []float64{0.25, 0.25, 0.25, 0.25}, 100, 5.914673167123965},
	} {
		p := modelOf(t, Design{Model: Multinomial{Shares: c.shares}, Collection: SavageDickey{Prior: Dirichlet{Size: c.k}}}).NewProcess()
		for label, count := range c.counts {
			for range count {
				p.Observe(Observation{Value: float64(label)})
			}
		}
		if got := p.LogE(0); math.Abs(got-c.logE) > 1e-8 {
			t.Errorf("%v: got %v, want %v", c.counts, got, c.logE)
		}
	}
}

func TestMultinomialCountsAreJudgedByTheRound(t *testing.T) {
	m := modelOf(t, Design{Model: Multinomial{Shares: []float64{0.333, 0.333, 0.333}, Counts: true}})
	for last, want := range map[float64]bool{1e9: false, 1e9 - 1e6: true} {
		p := m.NewProcess()
		for label, count := range []float64{1e9, 1e9, last} {
			if p.Observe(Observation{Value: float64(label), Count: count}); p.Reaches(0, Both, 3) != (want && label == 2) {
				t.Errorf("after label %d of a round that ends with %v, ln S is %v", label, last, p.LogE(0))
			}
		}
	}
}

func TestASimpleIntervalHoldsTheHypothesesLeft(t *testing.T) {
	m := modelOf(t, Design{Model: Simple{Family: Gaussian{SD: 1}, H0: 0, H1: 1}})
	for value, want := range map[float64][2]float64{-5: {0, 0}, 0.5: {0, 1}, 5: {1, 1}} {
		p := m.NewProcess()
		p.Observe(Observation{Value: value})
		if lo, hi := Interval(p, Both, 0.05); [2]float64{lo, hi} != want {
			t.Errorf("at %v: [%v, %v]", value, lo, hi)
		}
	}
}

func TestSpecialDesignsWithNoValidTestAreRefused(t *testing.T) {
	pair, halves := Simple{Bernoulli{}, 0.2, 0.4}, []float64{0.5, 0.5}
	for _, c := range []struct {
		key string
		Design
	}{
		{"Multinomial.Shares", Design{Model: Multinomial{Shares: []float64{0.5, 0.3}}}},
		{"Multinomial.Shares", Design{Model: Multinomial{Shares: []float64{1, 0}}}},
		{"Design.Alternative", Design{Model: Multinomial{Shares: halves}, Alternative: Above}},
		{"Design.Arms", Design{Model: Multinomial{Shares: halves}, Arms: Difference{}}},
		{"Simple.Family", Design{Model: Simple{}}},
		{"Simple.H1", Design{Model: Simple{Family: Bernoulli{}, H0: 0.2, H1: 1}}},
		{"Simple.H1", Design{Model: Simple{Family: Bernoulli{}, H0: 0.2, H1: 0.2}}},
		{"Collection.N", Design{Model: pair, Collection: BBW{}}},
		{"Design.Collection", Design{Model: Gaussian{SD: 1}, Collection: BBW{N: 10}}},
		{"Design.Collection", Design{Model: T{}, Collection: Kiefer{N: 10, C: 3}}},
		{"Design.Collection", Design{Model: Gaussian{SD: 1}, Arms: Difference{}, Collection: Starred{N: 10}}},
	} {
		_, err := New(c.Design)
		if refusal, ok := errors.AsType[*DesignError](err); !ok || refusal.Field != c.key {
			t.Errorf("%+v: got %v, want a refusal of %s", c.Design, err, c.key)
		}
	}
}

// BenchmarkMultinomial has the full e-value after each observation as its baseline.
func BenchmarkMultinomial(b *testing.B) {
	for _, size := range []int{2, 100} {
		c := lawCase{design: Design{Model: Multinomial{Shares: equalShares(size)}}, source: labels(equalShares(size)...)}
		m, rows := c.model(b), c.rows(0, 1<<16)
		for name, test := range map[string]func(Process){
			"lazy": func(p Process) { p.Reaches(0, Both, 3) }, "baseline": func(p Process) { p.LogE(0) },
		} {
			b.Run(strconv.Itoa(size)+"/"+name, func(b *testing.B) {
				var p Process
				for i := 0; b.Loop(); i++ {
					if i%len(rows) == 0 {
						p = m.NewProcess()
					}
					p.Observe(rows[i%len(rows)])
					test(p)
				}
			})
		}
	}
}

func modelOf(t *testing.T, d Design) *Model {
	t.Helper()
	return lawCase{design: d}.model(t)
}

// These bytes are the first version of each format, which every later one must read.
func TestTheFirstFormatOfTheSpecialStates(t *testing.T) {
	const one, two, four = "000000000000f03f", "0000000000000040", "0000000000001040"
	row := Observation{Value: 1, Count: 2}
	for want, d := range map[string]Design{
		"01" + two + two + one: {Model: Simple{Family: Bernoulli{Counts: true}, H0: 0.2, H1: 0.4}},
		"0100" + "0000000000000000" + two + "0100000000000000" + four + "01000000": {Model: Multinomial{Shares: []float64{0.5, 0.5}, Counts: true}},
	} {
		m := modelOf(t, d)
		fed, restored := m.NewProcess(), m.NewProcess()
		fed.Observe(row)
		stored, _ := hex.DecodeString(want)
		if err := restored.UnmarshalBinary(stored); err != nil || !bytes.Equal(state(t, restored), state(t, fed)) {
			t.Errorf("%T: %x, %v", d.Model, state(t, fed), err)
		}
	}
}
