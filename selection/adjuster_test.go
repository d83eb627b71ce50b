package selection

import (
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/testenv"
)

// The reference values of TestStoppedWalk, through a real process that is steered to each stop.
func TestAdjusterMatchesTheReference(t *testing.T) {
	for _, sd := range []float64{1, -30} {
		model := mustModel(t, eprocess.Design{
			Model: eprocess.Gaussian{SD: math.Abs(sd)}, Collection: eprocess.SavageDickey{Prior: eprocess.Normal{SD: math.Abs(sd) / 5}},
		})
		adjuster := NewAdjuster(Design{Model: model, Horizon: 400, Method: Jeffreys, Level: 0.9})
		for _, c := range referenceStops {
			p := model.NewProcess()
			for range int(c.n) {
				p.Observe(eprocess.Observation{Value: sd * c.mean})
			}
			a := adjuster.Stopped(p, int64(c.n), 0.05)
			near(t, "estimate", a.Estimate/sd, c.median, 0.002)
			near(t, "lo", min(a.Lo/sd, a.Hi/sd), c.interval.Lo, 0.002)
			near(t, "hi", max(a.Lo/sd, a.Hi/sd), c.interval.Hi, 0.002)
		}
	}
}

func value(x float64) eprocess.Observation { return eprocess.Observation{Value: x} }

func constant(_ *rand.Rand, x float64) eprocess.Observation { return value(x) }

func shifted(rng *rand.Rand, mean float64) eprocess.Observation {
	return value(mean + rng.NormFloat64())
}

func waiting(rng *rand.Rand, mean float64) eprocess.Observation {
	return value(mean * rng.ExpFloat64())
}

func thousand(rng *rand.Rand, p float64) eprocess.Observation {
	return eprocess.Observation{Value: math.Round(1000*p + math.Sqrt(1000*p*(1-p))*rng.NormFloat64()), Count: 1000}
}

// outcomes gives each model data that are high or low: ordinary data, and those that leave no spread or an empty arm.
var outcomes = []struct {
	design    eprocess.Design
	prior     eprocess.Prior
	low, high float64
	draw      func(*rand.Rand, float64) eprocess.Observation
}{
	{eprocess.Design{Model: eprocess.Gaussian{SD: 1}}, eprocess.Normal{Mean: 0.3, SD: 0.5}, 1, 1.5, shifted},
	{eprocess.Design{Model: eprocess.Gaussian{SD: 1}}, eprocess.Normal{SD: 5}, 1, 1e4, shifted},
	{eprocess.Design{Model: eprocess.Gaussian{SD: 1}}, eprocess.Normal{Mean: 1e9, SD: 1}, 1e9, 1e9 + 1, shifted},
	{eprocess.Design{Model: eprocess.Bernoulli{}}, eprocess.Beta{A: 1, B: 1}, 0.2, 0.4, coin},
	{eprocess.Design{Model: eprocess.Bernoulli{}}, eprocess.Beta{A: 1, B: 1}, 0, 0.3, coin},
	{eprocess.Design{Model: eprocess.Bernoulli{}}, eprocess.Beta{A: 1, B: 1}, 0, 1, coin},
	{eprocess.Design{Model: eprocess.Bernoulli{Counts: true}}, eprocess.Beta{A: 1, B: 9}, 0.1, 0.15, thousand},
	{eprocess.Design{Model: eprocess.Poisson{}}, eprocess.Gamma{Shape: 1, Rate: 1}, 0.1, 0.4, coin},
	{eprocess.Design{Model: eprocess.Poisson{}}, eprocess.Gamma{Shape: 1, Rate: 1}, 0, 2, constant},
	{eprocess.Design{Model: eprocess.Exponential{}}, eprocess.Gamma{Shape: 2, Rate: 2}, 1, 2, waiting},
	{eprocess.Design{Model: eprocess.T{}}, eprocess.Normal{SD: 1}, 1, 1.6, shifted},
	{eprocess.Design{Model: eprocess.T{}}, eprocess.Normal{SD: 1}, 1, 2, constant},
	{eprocess.Design{Model: eprocess.Bounded{Max: 1}}, nil, 0.2, 0.5, coin},
	{eprocess.Design{Model: eprocess.Bounded{Max: 1}}, nil, 0.2, 0.5, constant},
	{eprocess.Design{Model: eprocess.Mean{}}, nil, 1, 2, waiting},
	{eprocess.Design{Model: eprocess.Quantile{Q: 0.5}}, nil, 1, 2, shifted},
	{eprocess.Design{Model: eprocess.Quantile{Q: 0.9}}, nil, 1, 2, constant},
	{eprocess.Design{Model: eprocess.Logrank{Durations: true}}, nil, 0.5, 1.2, survival},
	{eprocess.Design{Model: eprocess.Logrank{Durations: true}}, nil, 1e-9, 1, survival},
}

// everyScenario crosses the outcomes with each layout, side and collection, and keeps those that have a test.
func everyScenario() (all []scenario) {
	for _, o := range outcomes {
		for layout, name := range []string{"one sample", "difference", "ratio"} {
			for _, collection := range []eprocess.CollectionSpec{
				eprocess.Mixture{}, eprocess.SavageDickey{Prior: o.prior}, eprocess.TwoPoint{N: 200, C: 3},
				eprocess.LikelihoodRatio{}, eprocess.Kiefer{N: 200, C: 3}, eprocess.Vovk{N: 200, C: 3},
			} {
				for i, side := range []eprocess.Side{eprocess.Both, eprocess.Both, eprocess.Above, eprocess.Below} {
					d, from, to := o.design, o.low, o.high
					if i%2 == 1 {
						from, to = to, from
					}
					d.Alternative, d.Collection = side, collection
					d.Arms = []eprocess.Comparison{nil, eprocess.Difference{}, eprocess.Ratio{}}[layout]
					d.Null = [3]float64{(from + to) / 2, 0, 1}[layout]
					if collection == (eprocess.LikelihoodRatio{}) {
						d.Effect = (o.high - o.low) / 3
					}
					s := scenario{fmt.Sprintf("%T from %v to %v, %s, %T, side %d", d.Model, from, to, name, collection, side), d, to, inArms(from, to, o.draw)}
					if layout == 0 {
						s.draw = alone(to, o.draw)
					}
					if _, err := eprocess.New(d); err == nil {
						all = append(all, s)
					}
				}
			}
		}
	}
	return all
}

func sensible(a Adjusted, s eprocess.Summary, null float64) bool {
	plain, width := s.Estimate, a.Hi-a.Lo
	if !s.Known {
		plain = s.Hi // a ratio to nothing
	}
	slack := 0.15*math.Abs(plain-null) + 0.05*width
	switch {
	case math.IsInf(a.Estimate, 0) || !(s.Lo <= a.Lo && a.Lo <= a.Estimate && a.Estimate <= a.Hi && a.Hi <= s.Hi):
		return false
	case a.Method == Unadjusted:
		return true
	case s.Stepped && math.IsInf(width, 1): // too few values lie beyond the quantile to bound it
		width, slack = math.MaxFloat64, 0.15*math.Abs(plain-null)+s.StdErr
	}
	return width > 0 && width < math.Inf(1) && (a.Method == GivenPrior || min(plain, null)-slack <= a.Estimate && a.Estimate <= max(plain, null)+slack)
}

func TestEveryRejectionIsAdjusted(t *testing.T) {
	rng, methods := seeded(6), map[Method]int{}
	for _, s := range everyScenario() {
		model := mustModel(t, s.design)
		if !testenv.Long() && s.design.Collection != (eprocess.Mixture{}) && rng.IntN(4) > 0 {
			continue
		}
		for range testenv.Runs(1, 5) {
			alpha := []float64{0.05, 0.05, 0.4, 1e-7}[rng.IntN(4)]
			r := s.run(model.NewProcess(), rng, alpha, 20_000)
			if r.n == 0 {
				continue
			}
			for range testenv.Runs(1, 3) {
				d := Design{
					Model: model, Horizon: []int64{0, r.n, 3 * r.n, 1e12}[rng.IntN(4)], Level: 0.95,
					Method: []Method{Auto, Auto, Jeffreys, Matching, GivenPrior}[rng.IntN(5)], Prior: Normal{0.2, 0.3},
				}
				a := NewAdjuster(d).Stopped(r.Process, r.n, alpha)
				methods[a.Method]++
				if !sensible(a, r.Summary(), s.design.Null) {
					t.Errorf("%s, alpha %v, n %d, horizon %d: %v from %v ± %.3g", s.name, alpha, r.n, d.Horizon, a, r.Summary().Estimate, r.Summary().StdErr)
				}
			}
		}
	}
	t.Log(methods)
	if len(methods) < 5 {
		t.Errorf("only these methods were reached: %v", methods)
	}
}

func TestAdjustmentRepeatsAcrossGoroutines(t *testing.T) {
	s := biasScenarios[0]
	model := mustModel(t, s.design)
	d := Design{Model: model, Horizon: 1000, Level: 0.9}
	shared := NewAdjuster(d)
	var group sync.WaitGroup
	for i, r := range s.rejections(model, 16, 1000) {
		group.Go(func() {
			alpha := 0.05 * float64(1+i%3)
			if got, want := shared.Stopped(r.Process, r.n, alpha), NewAdjuster(d).Stopped(r.Process, r.n, alpha); got != want {
				t.Errorf("%v from a shared adjuster, %v from a new one", got, want)
			}
		})
	}
	group.Wait()
}

// A study that has a third of the information in hand, and a product of two, are adjusted nearly without bias.
func TestStoppedAfterOtherStudies(t *testing.T) {
	s, count := biasScenarios[0], testenv.Runs(200, 3000)
	model := mustModel(t, s.design)
	for name, horizon := range map[string]int64{"earlier": 400, "product": 500} {
		var plain, adjusted tally
		rng, adjuster := seeded(7), (*Adjuster)(nil)
		for range count {
			sum := s.theta*100 + 10*rng.NormFloat64()
			earlier, err := model.Earlier(eprocess.Study{N: 100, Sum: sum})
			if err != nil {
				t.Fatal(err)
			}
			d := Design{Model: model, Horizon: horizon, Level: 0.9}
			var p eprocess.Process
			if name == "earlier" {
				p = earlier.NewProcess()
				d.Earlier = p.Summary()
			} else {
				parts := [2]eprocess.Process{model.NewProcess(), model.NewProcess()}
				p = &alternating{Process: eprocess.Product(parts[:]...), parts: parts}
			}
			if adjuster == nil {
				adjuster = NewAdjuster(d)
			}
			if r := s.run(p, rng, 0.05, horizon); r.n > 0 {
				a := adjuster.Stopped(r.Process, r.n, 0.05)
				plain.add(r.Summary().Estimate-s.theta, false)
				adjusted.add(a.Estimate-s.theta, a.Lo <= s.theta && s.theta <= a.Hi)
			}
		}
		noise := 1 / math.Sqrt(plain.n)
		t.Logf("%s: power %.2f, bias %.4f of %.4f, coverage %.3f", name, plain.n/float64(count), adjusted.bias(), plain.bias(), adjusted.coverage())
		near(t, name+" bias", adjusted.bias(), 0, (0.5+3*noise)*plain.bias())
		near(t, name+" coverage", adjusted.coverage(), 0.92, 0.04+noise)
	}
}

// alternating is a product whose parts take turns.
type alternating struct {
	eprocess.Process
	parts [2]eprocess.Process
}

func (a *alternating) Observe(o eprocess.Observation) {
	a.parts[0].Observe(o)
	a.parts[0], a.parts[1] = a.parts[1], a.parts[0]
}
