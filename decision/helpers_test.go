package decision_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/testenv"
)

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0xdec1de)) }

// models saves building a design again.
var models = map[string]*eprocess.Model{}

func newModel(t testing.TB, d eprocess.Design) *eprocess.Model {
	t.Helper()
	key := fmt.Sprint(d)
	if models[key] == nil {
		m, err := eprocess.New(d)
		if err != nil {
			t.Fatal(err)
		}
		models[key] = m
	}
	return models[key]
}

// after returns a process that has seen n observations with this sum.
func after(t testing.TB, d eprocess.Design, n, sum float64) eprocess.Process {
	t.Helper()
	if pair, ok := d.Model.(eprocess.Simple); ok {
		d.Model = testenv.With(d.Model, "Family", testenv.With(pair.Family, "Counts", true))
	}
	d.Model = testenv.With(d.Model, "Counts", true)
	p := newModel(t, d).NewProcess()
	p.Observe(eprocess.Observation{Value: sum, Count: n})
	return p
}

// savageDickey is Example 2, with the prior N(0, 1).
var savageDickey = eprocess.Design{
	Model: eprocess.Gaussian{SD: 1}, Collection: eprocess.SavageDickey{Prior: eprocess.Normal{SD: 1}},
}

// twoPoint is Example 8.
func twoPoint(anticipated int64) eprocess.Design {
	return eprocess.Design{Model: eprocess.Gaussian{SD: 1}, Collection: eprocess.TwoPoint{N: anticipated, C: 1}}
}

// simple is N(0, 1) against N(1, 1).
func simple(collection eprocess.CollectionSpec) eprocess.Design {
	return eprocess.Design{
		Model: eprocess.Simple{Family: eprocess.Gaussian{SD: 1}, H0: 0, H1: 1}, Collection: collection,
	}
}

// testingLoss has Condition Zero: accepting a true H0 and rejecting a false one cost nothing.
func testingLoss(wrongRejection, wrongAcceptance float64) decision.Table {
	return decision.Table{Cuts: []float64{0}, Actions: map[string][]float64{"0": {0, wrongAcceptance}, "1": {wrongRejection, 0}}}
}

func minimax(t testing.TB, c eprocess.Collection, post decision.Posterior, loss decision.Loss) decision.Assessment {
	t.Helper()
	a, err := decision.Minimax(c, post, loss)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func assess(t testing.TB, c eprocess.Collection, post decision.Posterior, loss func(float64) float64) decision.Risk {
	t.Helper()
	risk, err := decision.Assess(c, post, loss)
	if err != nil {
		t.Fatal(err)
	}
	return risk
}

func squaredFrom(action float64) func(float64) float64 {
	return func(theta float64) float64 { return (theta - action) * (theta - action) }
}

// near checks a relative tolerance.
func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(got == want || math.Abs(got-want) <= tolerance*math.Abs(want)) {
		t.Errorf("%s is %.10g, want %.10g", what, got, want)
	}
}

// normalMean integrates f against N(mean, sd²).
func normalMean(mean, sd float64, f func(y float64) float64) (total float64) {
	const steps, reach = 8000, 8.0
	for i := range steps {
		z := reach * (2*(float64(i)+0.5)/steps - 1)
		total += f(mean+sd*z) * math.Exp(-z*z/2)
	}
	return total * 2 * reach / steps / math.Sqrt(2*math.Pi)
}
