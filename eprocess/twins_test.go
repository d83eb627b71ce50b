package eprocess

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"unsafe"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/stat/distuv"
)

// slowMix is ladder.mix for one side, with every term.
func slowMix(l *ladder, side Side, logRatio func(step float64) float64) float64 {
	var terms []float64
	for _, r := range map[Side][]rung{Above: l.up, Below: l.down}[side] {
		terms = append(terms, r.logWeight+logRatio(r.step))
	}
	return floats.LogSumExp(terms)
}

// wantBelow wants a lower bound that gives away no more than slack.
func wantBelow(t *testing.T, what string, got, exact, slack float64) {
	t.Helper()
	if !(got <= exact+1e-9*(1+math.Abs(exact)) && got >= exact-slack) {
		t.Errorf("%s is %v, want up to %v under %v", what, got, slack, exact)
	}
}

var eachSide = []Side{Below, Above}

func TestFamiliesAgainstTheirDensities(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	type density interface {
		LogProb(float64) float64
		Rand() float64
	}
	for _, c := range []struct {
		design  Design
		at      func(theta float64) density
		shifted func(theta, step float64) float64
		prior   func(theta float64) float64
	}{
		{
			Design{Model: Gaussian{SD: 2}, Null: 0.3, Collection: SavageDickey{Prior: Normal{Mean: 0.5, SD: 0.2}}},
			func(mean float64) density { return distuv.Normal{Mu: mean, Sigma: 2, Src: r} },
			func(mean, step float64) float64 { return mean + 2*step },
			distuv.Normal{Mu: 0.5, Sigma: 0.2}.Prob,
		},
		{
			Design{Model: Bernoulli{}, Null: 0.3, Collection: SavageDickey{Prior: Beta{A: 2, B: 3}}},
			func(p float64) density { return distuv.Bernoulli{P: p, Src: r} },
			func(p, step float64) float64 { return 1 / (1 + (1-p)/p*math.Exp(-step)) },
			distuv.Beta{Alpha: 2, Beta: 3}.Prob,
		},
		{
			Design{Model: Poisson{}, Null: 0.3, Collection: SavageDickey{Prior: Gamma{Shape: 3, Rate: 8}}},
			func(rate float64) density { return distuv.Poisson{Lambda: rate, Src: r} },
			func(rate, step float64) float64 { return rate * math.Exp(step) },
			distuv.Gamma{Alpha: 3, Beta: 8}.Prob,
		},
		{
			Design{Model: Exponential{}, Null: 0.3, Collection: SavageDickey{Prior: Gamma{Shape: 9, Rate: 3}}},
			func(mean float64) density { return distuv.Exponential{Rate: 1 / mean, Src: r} },
			func(mean, step float64) float64 { return mean * math.Exp(step) },
			distuv.InverseGamma{Alpha: 9, Beta: 3}.Prob,
		},
	} {
		m := mustNew(t, Design{Model: c.design.Model, Null: c.design.Null})
		mixture, conjugate := m.NewProcess(), mustNew(t, c.design).NewProcess()
		values := make([]float64, 120)
		for i := range values {
			values[i] = c.at(0.35).Rand()
			mixture.Observe(Observation{Value: values[i]})
			conjugate.Observe(Observation{Value: values[i]})
		}
		for _, theta := range []float64{0.2, 0.3, 0.45} {
			logRatio := func(alternative float64) (sum float64) {
				for _, x := range values {
					sum += c.at(alternative).LogProb(x) - c.at(theta).LogProb(x)
				}
				return sum
			}
			for _, side := range eachSide {
				exact := slowMix(m.ladder, side, func(step float64) float64 { return logRatio(c.shifted(theta, step)) })
				plain := mixture.(interface {
					evidence(float64, Side, allowance) float64
				}).evidence(theta, side, 1)
				wantBelow(t, fmt.Sprintf("%T's mixture", c.design.Model), plain, exact, 1e-6)
				wantBelow(t, "with its allowance, it", mixture.Evidence(theta, side), plain, math.Inf(1))
				from, to := max(m.lo, -2), theta
				if side == Above {
					from, to = theta, min(m.hi, 8)
				}
				marginal := quad.Fixed(func(x float64) float64 { return c.prior(x) * math.Exp(logRatio(x)) }, from, to, 300, nil, 0)
				wantClose(t, fmt.Sprintf("%T's conjugate prior", c.design.Model), conjugate.Evidence(theta, side), math.Log(marginal/quad.Fixed(c.prior, from, to, 300, nil, 0)), 1e-6)
			}
		}
	}
}

func TestTheWorstCostBoundsTheRealOne(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 3))
	for range 2000 {
		var c cost
		var exact [2]float64
		stake, size, centre := largestBet*r.Float64(), r.Float64(), r.Float64()
		for range 1 + r.IntN(6) {
			u := size * (r.Float64() - centre)
			c.add(u, 1)
			exact[0], exact[1] = exact[0]-stake*u-math.Log1p(-stake*u), exact[1]+stake*u-math.Log1p(stake*u)
		}
		for i, sign := range []float64{-1, 1} {
			w := c.worst(sign)
			wantBelow(t, "the real cost", exact[i], w.at(stake), 0.5*stake*stake*exact[i]+1e-12)
		}
	}
}

func TestTheWealthOfBoundedAgainstItsProduct(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 4))
	m := mustNew(t, Design{Model: Bounded{Max: 1}})
	for run := range 300 {
		p, values := m.NewProcess(), make([]float64, 1+r.IntN(100))
		draw := distuv.Beta{Alpha: 0.2 + 10*r.Float64(), Beta: 0.2 + 10*r.Float64(), Src: r}
		for i := range values {
			if values[i] = draw.Rand(); run%3 == 0 {
				values[i] = math.Round(2*values[i]) / 2
			}
			p.Observe(Observation{Value: values[i]})
		}
		for _, side := range eachSide {
			theta := r.Float64()
			exact := slowMix(m.ladder, side, func(step float64) (sum float64) {
				for _, x := range values {
					sum += math.Log1p(step * (x - theta) / room(theta, side))
				}
				return sum
			})
			slack := 0.05*(1+math.Abs(exact)) + 0.4*max(exact-5, 0)
			if run%3 == 0 {
				slack = 1e-5 // exact for three values
			}
			wantBelow(t, "the wealth", p.Evidence(theta, side), exact, slack)
		}
	}
}

// TestAFirstRowOfCountsIsAnEValue sums over every outcome.
func TestAFirstRowOfCountsIsAnEValue(t *testing.T) {
	const controls, treated = 50, 64
	m := mustNew(t, Design{Model: Bernoulli{Counts: true}, Arms: Difference{}})
	for _, rates := range [][2]float64{{0.02, 0.02}, {0.5, 0.5}, {0.1, 0.3}, {0.97, 0.9}} {
		var means [2]float64
		for a := range controls + 1 {
			for b := range treated + 1 {
				p := m.NewProcess()
				p.Observe(Observation{Value: float64(a), Count: controls})
				p.Observe(Observation{Arm: Treatment, Value: float64(b), Count: treated})
				chance := distuv.Binomial{N: controls, P: rates[0]}.Prob(float64(a)) * distuv.Binomial{N: treated, P: rates[1]}.Prob(float64(b))
				for i, side := range eachSide {
					means[i] += chance * math.Exp(p.Evidence(rates[1]-rates[0], side))
				}
			}
		}
		if slices.Max(means[:]) > 1+1e-9 || slices.Min(means[:]) < 0.6 {
			t.Errorf("at the rates %v the e-values have the means %v", rates, means)
		}
	}
}

// TestABlockOfMeansIsAnEValue sums over every outcome of one block of very skewed data.
func TestABlockOfMeansIsAnEValue(t *testing.T) {
	m := mustNew(t, Design{Model: Mean{}, Arms: Difference{}})
	for _, arms := range [][]Arm{{0, 1}, {0, 0, 0, 0, 0, 0, 0, 1}, {1, 1, 1, 1, 1, 1, 1, 0}} {
		for _, rare := range []float64{-40, -8, -2, 2, 8, 40} {
			for _, chance := range []float64{0.02, 0.2, 0.6} {
				for _, side := range eachSide {
					mean := 0.0
					for outcome := range 1 << len(arms) {
						p, weight := &means{model: m, forecast: forecast{sd: 1, limit: 100, rows: 1}}, 1.0
						for i, arm := range arms {
							hit := float64(outcome >> i & 1)
							weight *= distuv.Bernoulli{P: chance}.Prob(hit)
							p.Observe(Observation{Arm: arm, Value: rare * hit})
						}
						if p.weight == 0 {
							t.Fatal("the block is still open")
						}
						mean += weight * math.Exp(p.Evidence(0, side))
					}
					if mean > 1+1e-12 {
						t.Errorf("arms %v, %v with the chance %v, side %d: the mean is %v", arms, rare, chance, side, mean)
					}
				}
			}
		}
	}
}

func TestReciprocalsGiveTheLogGammaFunction(t *testing.T) {
	for _, n := range []float64{1, 2, 11, 12, 500} {
		var slow cost
		for k := 1e5; k >= n; k-- {
			slow.add(1/k, 1)
		}
		got := reciprocals(n)
		wantClose(t, "squares", got.squares, slow.squares+1/(1e5+0.5), 1e-9)
		wantClose(t, "cubes", got.cubes, slow.cubes, 1e-8)
		wantClose(t, "fourths", got.fourths, slow.fourths, 1e-8)
	}
}

func TestLiveLogrankAgainstThePartialLikelihood(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 5))
	m := mustNew(t, Design{Model: Logrank{}, Arms: Ratio{}, Null: 1})
	table := mustNew(t, Design{Model: Logrank{Durations: true}, Arms: Ratio{}, Null: 1}).NewProcess()
	p := m.NewProcess().(SurvivalProcess)
	for i := range 250 {
		p.Observe(Observation{Arm: Arm(i % 2), Entry: true})
	}
	var odds, treated []float64
	for day := 1.0; p.AtRisk(Control)+p.AtRisk(Treatment) > 0; day++ {
		ratio := float64(p.AtRisk(Treatment)) / float64(p.AtRisk(Control))
		o := Observation{Arm: Arm(indicator(r.Float64() > 1/(1+0.7*ratio))), Value: indicator(r.Float64() < 0.6), Duration: day}
		if o.Value == 1 && ratio > 0 && !math.IsInf(ratio, 0) {
			odds, treated = append(odds, ratio), append(treated, float64(o.Arm))
		}
		p.Observe(o)
		table.Observe(o)
	}
	for _, theta := range []float64{0.3, 0.7, 1, 1.4} {
		for _, side := range eachSide {
			exact := slowMix(m.ladder, side, func(step float64) (sum float64) {
				for i, ratio := range odds {
					sum += step*treated[i] - math.Log((1+theta*math.Exp(step)*ratio)/(1+theta*ratio))
				}
				return sum
			})
			wantBelow(t, "live", p.Evidence(theta, side), exact, 0.1*(1+math.Abs(exact)))
			wantClose(t, "the table", table.Evidence(theta, side), p.Evidence(theta, side), 1e-2)
		}
	}
}

func TestQuantilesAgainstSorting(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 6))
	for _, n := range []int{60, 3000} {
		two := mustNew(t, Design{Model: Quantile{Q: 0.3}, Arms: Difference{}}).NewProcess().(*quantileArms)
		m := mustNew(t, Design{Model: Quantile{Q: 0.3}})
		one := m.NewProcess()
		var values [2][]float64
		for i := range 2 * n {
			o := Observation{Arm: Arm(i % 2), Value: math.Round(4096*r.NormFloat64()) / 4096}
			values[o.Arm] = append(values[o.Arm], o.Value)
			if two.Observe(o); o.Arm == Control {
				one.Observe(o)
			}
		}
		slices.Sort(values[0])
		slices.Sort(values[1])
		above := func(arm Arm, x float64) float64 {
			i, _ := slices.BinarySearch(values[arm], math.Nextafter(x, 99))
			return float64(n - i)
		}
		for _, z := range []float64{-6, -3, 0} {
			theta, slack := math.Round(4096*z/math.Sqrt(float64(n)))/4096, 1e-6+indicator(n > exactValues)
			least := two.signTest(Control).tooMany(float64(n)) + two.signTest(Treatment).tooFew(0)
			for below, x := range values[Control] {
				least = min(least, two.signTest(Control).tooMany(float64(below))+two.signTest(Treatment).tooFew(above(Treatment, x+theta)))
			}
			wantBelow(t, "two arms", two.Evidence(theta, Above), least, slack)
			exact := slowMix(m.ladder, Above, func(step float64) float64 {
				return step*above(Control, theta-0.5) - float64(n)*math.Log(0.3+0.7*math.Exp(step))
			})
			wantBelow(t, "one sample", one.Evidence(theta-0.5, Above), exact, slack)
		}
	}
}

func TestAHistogramStaysSmall(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 7))
	var h histogram[[2]float64]
	const n = 50_000
	for range n {
		h.at(math.Copysign(math.Pow(10, 100*r.Float64()-50), r.NormFloat64()))[0]++
	}
	total := 0.0
	for i := range h.bins {
		if total += h.bin(i).tally[0]; i > 0 && h.bin(i).least <= h.bin(i-1).most {
			t.Fatalf("bins %d and %d overlap", i-1, i)
		}
	}
	if total != n || len(h.bins) > maxBins {
		t.Errorf("%v values in %d bins", total, len(h.bins))
	}
}

// TestABillionValuesInAHistogram multiplies the tallies of the models that take no counts.
func TestABillionValuesInAHistogram(t *testing.T) {
	const times = 1e6
	r := rand.New(rand.NewPCG(1, 8))
	quantiles := mustNew(t, Design{Model: Quantile{Q: 0.5}, Arms: Difference{}}).NewProcess().(*quantileArms)
	table := mustNew(t, Design{Model: Logrank{Durations: true}, Arms: Ratio{}, Null: 1}).NewProcess().(*logrankTable)
	for i := range 1000 {
		quantiles.Observe(Observation{Arm: Arm(i % 2), Value: r.NormFloat64()})
		table.Observe(Observation{Arm: Arm(i % 2), Value: 1, Duration: r.ExpFloat64()})
	}
	for i := range quantiles.bins {
		floats.Scale(times, quantiles.bins[i].tally[:])
	}
	for i := range table.exits.bins {
		floats.Scale(times, table.exits.bins[i].tally[:])
	}
	for _, counts := range []*[2]float64{&quantiles.n, &table.size, &table.hits} {
		floats.Scale(times, counts[:])
	}
	for _, p := range []Process{quantiles, table} {
		s := p.Summary()
		if lo, hi := Interval(p, Both, 0.05); s.N != 1e9 || !(lo <= s.Estimate && s.Estimate <= hi && hi-lo < 0.1) || !(math.Abs(p.LogE(1)) < 1e10) {
			t.Errorf("%T: %+v, [%v, %v], ln S = %v", p, s, lo, hi, p.LogE(1))
		}
	}
}

func TestASliceIsTheSameAsOneAtATime(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 9))
	for run := range 300 {
		side := Side(run%3 - 1)
		m := mustNew(t, Design{Model: []ModelSpec{Gaussian{SD: 3}, Gaussian{SD: 3}, T{}}[run/3%3], Effect: float64(run % 2)})
		values := make([]float64, 1+r.IntN(2000))
		for i, mean := 0, 5+0.3*r.NormFloat64(); i < len(values); i++ {
			values[i] = mean + 3*r.NormFloat64()
		}
		fast, slow := m.NewProcess(), m.NewProcess()
		taken, reached := ObserveUntil(fast, values, 5, side, log20)
		n := 0
		for ; n < len(values) && !slow.Reaches(5, side, log20); n++ {
			slow.Observe(Observation{Value: values[n]})
		}
		if taken != n || reached != slow.Reaches(5, side, log20) || !reflect.DeepEqual(fast, slow) {
			t.Fatalf("run %d: took %d and is %+v, want %d and %+v", run, taken, fast, n, slow)
		}
	}
}

func TestCommonStatesAreSmall(t *testing.T) {
	for i, size := range []uintptr{unsafe.Sizeof(gaussian{}), unsafe.Sizeof(oneSample{}), unsafe.Sizeof(gaussianArms{}), unsafe.Sizeof(bernoulliArms{})} {
		if size > 176 {
			t.Errorf("state %d takes %d bytes", i, size)
		}
	}
}

// TestThePoissonGuardsTermsAreSubGaussian wants each alternative's likelihood ratio to have a mean of at most 1.
func TestThePoissonGuardsTermsAreSubGaussian(t *testing.T) {
	for _, share := range []float64{0.001, 0.2, 0.46, 0.5, 0.9} {
		for _, total := range []float64{1, 5, 200} {
			for _, variance := range []float64{1.5, 3, 12} {
				mean := 0.0
				for first := 0.0; first <= total; first++ {
					var d dispersion
					d.watch(&neighbour{total - first, 1 - share}, first, share, 1)
					mean += math.Exp(distuv.Binomial{N: total, P: share}.LogProb(first) + d.squares*(1-1/variance)/2 - math.Log(variance)/2)
				}
				if mean > 1 {
					t.Errorf("%v events, a share of %v, the variance %v: the mean is %v", total, share, variance, mean)
				}
			}
		}
	}
}
