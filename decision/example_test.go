package decision_test

import (
	"fmt"
	"log"
	"math/rand/v2"

	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/eprocess"
)

// Look after every observation, stop at the verdict, and only then choose the loss.
func Example() {
	model, err := eprocess.New(eprocess.Design{Model: eprocess.Gaussian{SD: 1}})
	if err != nil {
		log.Fatal(err)
	}
	process, random := model.NewProcess(), rand.New(rand.NewPCG(1, 1))
	rule := decision.Test{Alpha: 0.05, Horizon: 1000}.Rule(model.Design())
	verdict := decision.Undecided
	for verdict == decision.Undecided {
		process.Observe(eprocess.Observation{Value: 0.3 + random.NormFloat64()})
		verdict = rule.Judge(process)
	}

	best, err := decision.Minimax(process, decision.Capped, decision.Table{
		Cuts:    []float64{0}, // the regions are θ ≤ 0 and θ > 0
		Actions: map[string][]float64{"ship": {10, -1}, "hold": {0, 3}},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%v: %s, with a risk bound under 1: %v\n", verdict, best.Name, best.Bound < 1.001)
	// Output:
	// reject: ship, with a risk bound under 1: true
}

// exampleStudy is 100 observations with a mean of 1, under the paper's two-point collection.
func exampleStudy() eprocess.Process {
	model, err := eprocess.New(eprocess.Design{
		Model: eprocess.Gaussian{SD: 1, Counts: true}, Collection: eprocess.TwoPoint{N: 100, C: 1},
	})
	if err != nil {
		log.Fatal(err)
	}
	study := model.NewProcess()
	study.Observe(eprocess.Observation{Value: 100, Count: 100})
	return study
}

func ExampleMinimax() {
	best, err := decision.Minimax(exampleStudy(), decision.Raw, decision.Squared)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("estimate %.2f, bound %.4f, Condition Zero %v, stake %.0f\n", best.Action, best.Bound, best.ConditionZero, best.Stake(1))
	// Output:
	// estimate 1.00, bound 0.0145, Condition Zero true, stake 69
}

// Ordering too little costs nine times as much as ordering too much.
func ExampleFunc() {
	best, err := decision.Minimax(exampleStudy(), decision.Capped, decision.Func(func(demand, order float64) float64 {
		return max(9*(demand-order), order-demand)
	}))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("order %.2f, bound %.2f\n", best.Action, best.Bound)
	// Output:
	// order 1.12, bound 0.47
}

// Evidence multiplies over studies, and the cap is applied once, to the product.
func ExamplePosterior_At() {
	one, both := exampleStudy(), eprocess.Product(exampleStudy(), exampleStudy())
	fmt.Printf("the e-posterior of 0.7: %.3f after one study, %.4f after two\n", decision.Capped.At(one, 0.7), decision.Capped.At(both, 0.7))
	// Output:
	// the e-posterior of 0.7: 0.078 after one study, 0.0061 after two
}
