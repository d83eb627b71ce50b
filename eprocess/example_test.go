package eprocess_test

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/monitord/monitord/eprocess"
)

// A slice of measurements is tested after each one, and the test stops as soon as it can.
func ExampleObserveUntil() {
	model, err := eprocess.New(eprocess.Design{Model: eprocess.Gaussian{SD: 2}, Null: 10})
	if err != nil {
		panic(err)
	}
	random, values := rand.New(rand.NewPCG(1, 2)), make([]float64, 1000)
	for i := range values {
		values[i] = 10.5 + 2*random.NormFloat64()
	}

	p := model.NewProcess()
	n, rejected := eprocess.ObserveUntil(p, values, 10, eprocess.Both, math.Log(1/0.05))
	lo, hi := eprocess.Interval(p, eprocess.Both, 0.05)
	fmt.Printf("rejected: %v, after %d; the mean is between %.2f and %.2f\n", rejected, n, lo, hi)
	// Output: rejected: true, after 209; the mean is between 10.01 and 10.86
}
