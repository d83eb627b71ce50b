package selection_test

import (
	"fmt"
	"log"
	"math"
	"math/rand/v2"

	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/selection"
)

// A test is stopped as soon as it rejects, and its estimate is then corrected for that.
func ExampleAdjuster() {
	model, err := eprocess.New(eprocess.Design{
		Model: eprocess.Gaussian{SD: 1}, Collection: eprocess.SavageDickey{Prior: eprocess.Normal{SD: 0.2}},
	})
	if err != nil {
		log.Fatal(err)
	}
	const alpha = 0.05
	p, n := model.NewProcess(), int64(0)
	for ; !p.Reaches(0, eprocess.Both, -math.Log(alpha)); n++ {
		p.Observe(eprocess.Observation{Value: 0.3})
	}
	a := selection.NewAdjuster(selection.Design{Model: model, Horizon: 400, Level: 0.9}).Stopped(p, n, alpha)
	fmt.Printf("n = %d: plain %.2f, %s %.2f (%.2f to %.2f)\n", n, p.Summary().Estimate, a.Method, a.Estimate, a.Lo, a.Hi)
	// Output: n = 106: plain 0.30, debiased 0.21 (-0.04 to 0.44)
}

// A study was published because its z-value was beyond 2.
func ExampleRegion_Select() {
	s := selection.Beyond(2).Select(selection.Estimate{Value: 3, StdErr: 1})
	interval := s.Interval(0.9)
	fmt.Printf("%.2f (%.2f to %.2f)\n", s.Jeffreys().Quantile(0.5), interval.Lo, interval.Hi)
	// Output: 2.39 (0.19 to 4.60)
}

// Whether selection changes a posterior depends on the regime.
func ExampleSelected_Update() {
	s, prior := selection.Above(0).Select(selection.Estimate{Value: 0.1, StdErr: 1}), selection.Normal{SD: 1}
	fmt.Printf("random %.2f, fixed %.2f\n", s.Update(prior, selection.Random).Mean(), s.Update(prior, selection.Fixed).Mean())
	// Output: random 0.05, fixed -0.58
}

// The 20th largest of 5,000 estimates is shrunk by what the others say of the effects.
func ExamplePredictiveRecursion() {
	rng := rand.New(rand.NewPCG(1, 1))
	z, estimates := make([]float64, 5000), make([]selection.Estimate, 5000)
	for i := range z {
		z[i] = rng.ExpFloat64() + rng.NormFloat64()
		estimates[i] = selection.Estimate{Value: z[i], StdErr: 1}
	}
	tweedie, err := selection.FitTweedie(z, 5)
	if err != nil {
		log.Fatal(err)
	}
	top, _ := selection.Top(estimates, 20)
	last := estimates[top[19]]
	mean, _ := tweedie.Posterior(last.Value)
	fmt.Printf("plain %.1f, predictive recursion %.1f, Tweedie %.1f\n", last.Value, selection.PredictiveRecursion(estimates).Update(last).Mean(), mean)
	// Output: plain 6.3, predictive recursion 5.3, Tweedie 5.5
}

// Where most effects are 0, a set can be shorter near 0 and still cover every effect.
func ExampleScreen_Optimal() {
	screen := selection.Screen{Threshold: 2, Regime: selection.Random}
	optimal := screen.Optimal(selection.TwoGroups(0.2, math.Sqrt(3)), 0.9).Set(2.5)
	equalTailed := selection.Beyond(2).Select(selection.Estimate{Value: 2.5, StdErr: 1}).Interval(0.9)
	fmt.Printf("optimal %.2f, equal-tailed %.2f\n", optimal, equalTailed)
	// Output: optimal [{-0.19 3.49}], equal-tailed {-0.28 3.94}
}

// One member's evidence can carry another's.
func ExampleFamily() {
	family := selection.NewFamily(selection.FDR, 0.05, 10)
	fmt.Println(family.Offer(3, math.Log(150)))
	fmt.Println(family.Offer(7, math.Log(120)))
	// Output:
	// []
	// [3 7]
}
