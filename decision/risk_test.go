package decision_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/testenv"
)

// A source is a design with a way to draw its data.
type source struct {
	name   string
	design eprocess.Design
	draw   func(r *rand.Rand) float64
}

func sources() []source {
	type design = eprocess.Design
	normal := func(r *rand.Rand) float64 { return 0.3 + r.NormFloat64() }
	skewed := func(r *rand.Rand) float64 { return math.Exp(r.NormFloat64()) }
	count := func(r *rand.Rand) float64 { return math.Floor(r.ExpFloat64()) }
	coin := func(r *rand.Rand) float64 { return math.Floor(r.Float64() + 0.1) }
	twoPeaks := design{Model: eprocess.Gaussian{SD: 1}}
	twoPeaks.Collection = eprocess.SavageDickey{Prior: eprocess.Points{{Theta: -1, Weight: 1}, {Theta: 0.5, Weight: 1}}}
	return []source{
		{"gaussian", design{Model: eprocess.Gaussian{SD: 1}}, normal},
		{"gaussian tuned", design{Model: eprocess.Gaussian{SD: 1}, Effect: 0.2}, normal},
		{"gaussian two-point", twoPoint(50), normal},
		{"gaussian discrete prior", twoPeaks, normal},
		{"t", design{Model: eprocess.T{}}, normal},
		{"bernoulli", design{Model: eprocess.Bernoulli{}, Null: 0.5}, coin},
		{"poisson", design{Model: eprocess.Poisson{}, Null: 1}, count},
		{"exponential", design{Model: eprocess.Exponential{}, Null: 1}, skewed},
		{"bounded", design{Model: eprocess.Bounded{Max: 1}, Null: 0.5}, func(r *rand.Rand) float64 { return r.Float64() * r.Float64() }},
		{"quantile", design{Model: eprocess.Quantile{Q: 0.5}, Null: 1}, skewed},
		{"quantile with ties", design{Model: eprocess.Quantile{Q: 0.8}, Null: 1}, count},
		{"quantile difference", design{Model: eprocess.Quantile{Q: 0.5}, Arms: eprocess.Difference{}}, skewed},
		{"t difference", design{Model: eprocess.T{}, Arms: eprocess.Difference{}}, normal},
		{"mean ratio", design{Model: eprocess.Mean{}, Arms: eprocess.Ratio{}, Null: 1}, skewed},
		{"bernoulli difference", design{Model: eprocess.Bernoulli{}, Arms: eprocess.Difference{}}, coin},
		{"bernoulli ratio", design{Model: eprocess.Bernoulli{}, Arms: eprocess.Ratio{}, Null: 1}, coin},
		{"poisson ratio", design{Model: eprocess.Poisson{}, Arms: eprocess.Ratio{}, Null: 1}, count},
		{"mean difference", design{Model: eprocess.Mean{}, Arms: eprocess.Difference{}}, skewed},
		{"logrank", design{Model: eprocess.Logrank{Durations: true}, Arms: eprocess.Ratio{}, Null: 1}, func(*rand.Rand) float64 { return 1 }},
	}
}

func (s source) sample(t testing.TB, r *rand.Rand, n int) eprocess.Process {
	p := newModel(t, s.design).NewProcess()
	for range n {
		o := eprocess.Observation{Value: s.draw(r)}
		if s.design.Layout().TwoArms {
			o.Arm = eprocess.Arm(r.IntN(2))
		}
		if s.design.Layout().Durations {
			o.Duration = 100 * r.ExpFloat64()
		}
		p.Observe(o)
	}
	return p
}

// gridOver lays points densely near the estimate, and ever more widely out to the ends of the range.
func gridOver(s eprocess.Summary) (grid []float64) {
	unit := s.StdErr
	if unit == 0 {
		unit = 1 / float64(s.N+1)
	}
	for x := -12.0; x <= 12; x += 0.01 {
		grid = append(grid, min(max(s.Estimate+unit*math.Sinh(x), s.Lo), s.Hi))
	}
	return grid
}

// The slow twin: no point of a dense grid may beat the supremum, and no action the minimax one.
func TestTheSupremumAgainstAGrid(t *testing.T) {
	losses := map[string]decision.Func{
		"squared":  decision.Squared,
		"absolute": decision.Absolute,
		"lopsided": func(theta, action float64) float64 { return max(9*(theta-action), action-theta) },
	}
	for seed, s := range sources() {
		t.Run(s.name, func(t *testing.T) {
			r, tight, finite := seeded(uint64(seed)), 0, 0
			for run := range testenv.Runs(3, 100) {
				n := int(math.Exp(8 * r.Float64()))
				if run == 0 {
					n = 3000
				}
				p := s.sample(t, r, n)
				grid := gridOver(p.Summary())
				memo := memoised{p, map[float64]float64{}}
				for name, loss := range losses {
					for _, post := range posteriors {
						a := minimax(t, p, post, loss)
						onGrid := func(action float64) (worst float64) {
							for _, theta := range grid {
								if l := loss(theta, action); l > 0 {
									worst = max(worst, post.At(memo, theta)*l)
								}
							}
							if post == decision.Capped {
								return 2 * worst
							}
							return worst
						}
						worst := onGrid(a.Action)
						if !(a.Bound >= worst*(1-1e-6)) {
							t.Errorf("n = %d, %s, %v: the bound is %v, but the grid has %v", n, name, post, a.Bound, worst)
						}
						if math.IsInf(a.Bound, 1) {
							continue
						}
						if finite++; a.Bound < 1.05*worst {
							tight++
						}
						other := grid[len(grid)/2+r.IntN(201)-100]
						if rival := assess(t, p, post, func(theta float64) float64 { return loss(theta, other) }); rival.Bound < a.Bound*0.99 {
							t.Errorf("n = %d, %s, %v: %+v, but %v has %v", n, name, post, a, other, rival.Bound)
						}
					}
				}
			}
			if tight < finite*9/10 || finite == 0 {
				t.Errorf("only %d of %d finite bounds were within 5%% of the grid's", tight, finite)
			}
		})
	}
}

type memoised struct {
	eprocess.Collection
	known map[float64]float64
}

func (m memoised) LogE(theta float64) float64 {
	if _, ok := m.known[theta]; !ok {
		m.known[theta] = m.Collection.LogE(theta)
	}
	return m.known[theta]
}

func TestATableAgainstAGrid(t *testing.T) {
	for seed, s := range sources() {
		t.Run(s.name, func(t *testing.T) {
			r := seeded(uint64(seed))
			for range testenv.Runs(3, 100) {
				p := s.sample(t, r, 200+r.IntN(500))
				grid := gridOver(p.Summary())
				cut := grid[len(grid)/2-r.IntN(250)]
				if cut <= p.Summary().Lo {
					continue
				}
				a := minimax(t, p, decision.Raw, decision.Table{Cuts: []float64{cut}, Actions: map[string][]float64{"ship": {10, -1}}})
				worst := 0.0
				for _, theta := range grid {
					if theta <= cut {
						worst = max(worst, 10*decision.Raw.At(p, theta))
					}
				}
				if a.Bound < worst*(1-1e-6) || a.Bound > worst*1.05 {
					t.Errorf("cut %v: the bound is %v, and the grid has %v", cut, a.Bound, worst)
				}
			}
		})
	}
}

func TestWithoutDataOnlyTheRangeLimitsTheRisk(t *testing.T) {
	if a := minimax(t, newModel(t, savageDickey).NewProcess(), decision.Capped, decision.Squared); !math.IsInf(a.Bound, 1) || a.Stake(5) != 0 {
		t.Errorf("gaussian: %+v", a)
	}
	a := minimax(t, newModel(t, eprocess.Design{Model: eprocess.Bernoulli{}, Null: 0.5}).NewProcess(), decision.Capped, decision.Squared)
	near(t, "the action", a.Action, 0.5, 1e-6)
	near(t, "the bound", a.Bound, 0.5, 1e-6)
}

func TestTheRiskKeepsItsPrecisionAtScale(t *testing.T) {
	d := eprocess.Design{Model: eprocess.Gaussian{SD: 1}}
	want := minimax(t, after(t, d, 1000, 0), decision.Capped, decision.Squared).Bound
	d.Null = 1e9
	near(t, "at an offset of 1e9", minimax(t, after(t, d, 1000, 1e12), decision.Capped, decision.Squared).Bound, want, 1e-4)
	for _, sd := range []float64{1e-20, 1e20} {
		d := eprocess.Design{Model: eprocess.Gaussian{SD: sd}}
		near(t, "in other units", minimax(t, after(t, d, 1000, 0), decision.Capped, decision.Squared).Bound, want*sd*sd, 1e-6)
	}
	overwhelming := minimax(t, after(t, savageDickey, 1e9, 1e9), decision.Capped, testingLoss(1, 1))
	if stake := overwhelming.Stake(1); overwhelming.Name != "1" || !(overwhelming.Bound > 0) || math.IsInf(stake, 0) {
		t.Errorf("got %+v with a stake of %v", overwhelming, stake)
	}
}

func TestActionsTakeAnyFunction(t *testing.T) {
	p := after(t, savageDickey, 100, 30)
	a := minimax(t, p, decision.Capped, decision.Actions{
		"ship": func(theta float64) float64 { return -theta },
		"hold": func(theta float64) float64 { return theta },
	})
	if a.Name != "ship" || len(a.Actions) != 2 || a.Bound >= riskOf(a, "hold")/10 {
		t.Errorf("got %+v", a)
	}
	narrow := func(theta float64) float64 {
		if theta == 0.123 {
			return 7
		}
		return 0
	}
	risk, _ := decision.Assess(p, decision.Raw, narrow, 0.123)
	near(t, "a loss at one declared point", risk.Bound, 7*decision.Raw.At(p, 0.123), 1e-9)
	if _, err := decision.Assess(p, decision.Raw, math.Sqrt); err == nil {
		t.Error("a loss that is NaN for negative θ got a bound")
	}
}

func TestBadTablesAreRefused(t *testing.T) {
	actions := map[string][]float64{"a": {1, 0}}
	for want, table := range map[string]decision.Table{
		"needs cuts":      {Actions: actions},
		"region empty":    {Cuts: []float64{1.5}, Actions: actions},
		"must increase":   {Cuts: []float64{0.5, 0.2}, Actions: actions},
		"needs 3 losses":  {Cuts: []float64{0.2, 0.5}, Actions: actions},
		"not a finite":    {Cuts: []float64{0.5}, Actions: map[string][]float64{"a": {math.NaN(), 0}}},
		"has no name":     {Cuts: []float64{0.5}, Actions: map[string][]float64{"": {1, 0}}},
		"holds at most 6": {Cuts: make([]float64, 65), Actions: actions},
	} {
		if err := table.Check(0, 1); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

// BenchmarkMinimax has one evaluation of the collection as its baseline.
func BenchmarkMinimax(b *testing.B) {
	for _, s := range sources() {
		for _, n := range []int{100, 100_000} {
			p := s.sample(b, seeded(1), n)
			summary := p.Summary()
			table := decision.Table{Cuts: []float64{summary.Estimate * 0.9}, Actions: map[string][]float64{"ship": {10, -1}, "hold": {0, 3}}}
			b.Run(fmt.Sprintf("%s/%d/baseline", s.name, n), func(b *testing.B) {
				for b.Loop() {
					p.LogE(summary.Estimate + summary.StdErr)
				}
			})
			for name, loss := range map[string]decision.Loss{"squared": decision.Squared, "table": table} {
				b.Run(fmt.Sprintf("%s/%d/%s", s.name, n, name), func(b *testing.B) {
					for b.Loop() {
						minimax(b, p, decision.Capped, loss)
					}
				})
			}
		}
	}
}
