// Command library runs an A/B test with the packages alone: no daemon, config or store.
package main

import (
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"

	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/selection"
)

func main() { run(os.Stdout) }

func run(out io.Writer) {
	model, err := eprocess.New(eprocess.Design{Model: eprocess.Bernoulli{}, Arms: eprocess.Difference{}, Effect: 0.03})
	if err != nil {
		log.Fatal(err)
	}
	test := decision.Test{Alpha: 0.05, Horizon: 20_000}
	process, rule := model.NewProcess(), test.Rule(model.Design())

	verdict := decision.Undecided
	for verdict == decision.Undecided {
		visit := nextVisit()
		if err := model.Check(visit); err != nil {
			log.Fatal(err)
		}
		process.Observe(visit)
		verdict = rule.Judge(process)
	}
	summary := process.Summary()
	lo, hi := eprocess.Interval(process, eprocess.Both, test.Alpha)
	fmt.Fprintf(out, "%v after %d visits: a lift of %.3f, from %.3f to %.3f\n", verdict, summary.N, summary.Estimate, lo, hi)

	adjuster := selection.NewAdjuster(selection.Design{Model: model, Horizon: test.Horizon, Level: 0.95})
	fmt.Fprintf(out, "adjusted for selection: %.3f\n", adjuster.Stopped(process, summary.N, test.Alpha).Estimate)

	best, err := decision.Minimax(process, decision.Capped, decision.Table{
		Cuts:    []float64{0}, // the regions are θ ≤ 0 and θ > 0
		Actions: map[string][]float64{"ship": {10, -1}, "hold": {0, 3}},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Fprintf(out, "%s, with a risk bound of %.2f\n", best.Name, best.Bound)
}

var random = rand.New(rand.NewPCG(1, 2))

// nextVisit simulates rates of 10% and 13%.
func nextVisit() eprocess.Observation {
	visit := eprocess.Observation{Arm: eprocess.Arm(random.IntN(2))}
	if random.Float64() < 0.10+0.03*float64(visit.Arm) {
		visit.Value = 1
	}
	return visit
}
