package eprocess

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/monitord/monitord/internal/base/testenv"
)

// A stopper takes the observations of one step, and reports whether it rejects at 0.05.
type stopper func(step []Observation) bool

// A race is a scenario with its effect multiplied by a factor.
type race struct {
	name           string
	design         Design
	effect         float64
	untuned, tuned float64 // the targets for the mean number of steps
	draw           func(r *rand.Rand, step []Observation, factor float64) []Observation
	null           func(factor float64) float64
	peer           func(null float64) stopper
}

var log20 = math.Log(20)

var races = []race{
	{
		name: "normal", design: Design{Model: Gaussian{SD: 1}}, effect: 0.2, untuned: 230, tuned: 205,
		draw: func(r *rand.Rand, step []Observation, factor float64) []Observation {
			return append(step, Observation{Value: 0.2*factor + r.NormFloat64()})
		},
		peer: tTestWithUnitPrior,
	},
	{
		name: "two rates", design: Design{Model: Bernoulli{}, Arms: Difference{}}, effect: 0.02, untuned: 4600, tuned: 4000,
		draw: func(r *rand.Rand, step []Observation, factor float64) []Observation {
			return append(step, Observation{Value: indicator(r.Float64() < 0.1)},
				Observation{Arm: Treatment, Value: indicator(r.Float64() < 0.1+0.02*factor)})
		},
		peer: dirichletOnSuccesses,
	},
	{
		name: "beta", design: Design{Model: Bounded{Max: 1}}, effect: 0.02, untuned: 105, tuned: 95,
		draw: func(r *rand.Rand, step []Observation, _ float64) []Observation {
			return append(step, Observation{Value: distuv.Beta{Alpha: 10, Beta: 30, Src: r}.Rand()})
		},
		null: func(factor float64) float64 { return 0.25 - 0.02*factor },
		peer: plugInBets,
	},
}

// tTestWithUnitPrior is savvi's t test, with a standard normal prior on the standardised effect.
func tTestWithUnitPrior(float64) stopper {
	var n, sum, squares float64
	return func(step []Observation) bool {
		x := step[0].Value
		n, sum, squares = n+1, sum+x, squares+x*x
		signal := sum * sum / n
		return n > 1 && tNormalPrior(n, signal/(squares-signal), n) >= log20
	}
}

// dirichletOnSuccesses is savvi's multinomial test of which arm each success is in, with a prior worth 100.
func dirichletOnSuccesses(float64) stopper {
	a, b := 0.0, 0.0
	return func(step []Observation) bool {
		a, b = a+step[0].Value, b+step[1].Value
		return step[0].Value+step[1].Value > 0 && mathext.Lbeta(50+a, 50+b)-mathext.Lbeta(50, 50)+(a+b)*math.Ln2 >= log20
	}
}

// plugInBets is confseq's hedged betting.
func plugInBets(null float64) stopper {
	n, sum, squares, up, down := 0.0, 0.5, 0.25, 1.0, 1.0
	return func(step []Observation) bool {
		x := step[0].Value
		n++
		bet := math.Sqrt(2 * math.Log(40) / (n * math.Log(1+n) * squares / n))
		up, down = up*(1+min(bet, 0.5/null)*(x-null)), down*(1-min(bet, 0.5/(1-null))*(x-null))
		sum += x
		squares += (x - sum/(n+1)) * (x - sum/(n+1))
		return max(up, down) >= 40
	}
}

func mustNew(t testing.TB, d Design) *Model {
	t.Helper()
	m, err := New(d)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func (c race) nullAt(factor float64) float64 {
	if c.null == nil {
		return 0
	}
	return c.null(factor)
}

func (c race) ours(t *testing.T, effect, factor float64) func(null float64) stopper {
	d := c.design
	d.Effect, d.Null = effect, c.nullAt(factor)
	m := mustNew(t, d)
	return func(null float64) stopper {
		p := m.NewProcess()
		return func(step []Observation) bool {
			for _, o := range step {
				p.Observe(o)
			}
			return p.Reaches(null, Both, log20)
		}
	}
}

// run returns the mean number of steps to a rejection, and its standard error.
func (c race) run(t *testing.T, start func(null float64) stopper, factor float64, runs int) (mean, stdErr float64) {
	steps := make([]float64, runs)
	step := make([]Observation, 0, 2)
	for i := range steps {
		r, stop := rand.New(rand.NewPCG(7, uint64(i))), start(c.nullAt(factor))
		for steps[i] = 1; !stop(c.draw(r, step, factor)); steps[i]++ {
			if steps[i] > 50*c.untuned/min(factor*factor, 1) {
				t.Fatalf("run %d never stopped", i)
			}
		}
	}
	mean, sd := stat.MeanStdDev(steps, nil)
	return mean, sd / math.Sqrt(float64(runs))
}

// TestSamplesToADecision has a long form.
func TestSamplesToADecision(t *testing.T) {
	for _, c := range races {
		t.Run(c.name, func(t *testing.T) {
			runs := testenv.Runs(int(4e5/c.untuned), 10_000)
			for effect, target := range map[float64]float64{0: c.untuned, c.effect: c.tuned} {
				mean, stdErr := c.run(t, c.ours(t, effect, 1), 1, runs)
				t.Logf("effect %v: %.1f ± %.1f steps, target %v", effect, mean, stdErr, target)
				if mean > target+2*stdErr {
					t.Errorf("effect %v misses its target", effect)
				}
			}
			half, _ := c.run(t, c.ours(t, c.effect, 0.5), 0.5, runs/10)
			t.Logf("tuned, at half the effect: %.0f steps, and every run stopped", half)
			for factor, runs := range map[float64]int{0.25: runs / 10, 1: runs, 4: 2 * runs} {
				ours, stdErr := c.run(t, c.ours(t, 0, factor), factor, runs)
				peer, _ := c.run(t, c.peer, factor, runs)
				t.Logf("untuned, at %v times the effect: %.1f ± %.1f steps, the peer %.1f", factor, ours, stdErr, peer)
				if ours > 1.05*peer+2*stdErr {
					t.Errorf("at %v times the effect, the default falls behind the peer", factor)
				}
			}
		})
	}
}
