package decision_test

// Each test here takes one claim of Grünwald, "The E-Posterior" (2023), in the paper's order. Where the
// paper errs, the test shows it.

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/testenv"
)

var (
	half       = decision.Dampened(0.5)
	posteriors = []decision.Posterior{decision.Raw, half, decision.Capped}
)

func normalPDF(y, mean float64) float64 { return distuv.UnitNormal.Prob(y - mean) }

// Equation (3): each S has a mean of at most 1, and exactly 1 for a likelihood ratio.
func TestEquation3(t *testing.T) {
	for _, d := range []eprocess.Design{savageDickey, twoPoint(4), {Model: eprocess.Gaussian{SD: 1}}} {
		mean := normalMean(0.3, 1, func(y float64) float64 { return math.Exp(after(t, d, 1, y).LogE(0.3)) })
		if mean > 1+1e-9 || mean < 0.9 {
			t.Errorf("%T: the mean of S is %v", d.Collection, mean)
		}
	}
}

// Under (5): an action must not promise a sure gain.
func TestNoSureGainCondition(t *testing.T) {
	p := after(t, savageDickey, 10, 3)
	_, fromTable := decision.Minimax(p, decision.Raw, decision.Table{Cuts: []float64{0}, Actions: map[string][]float64{"a": {-1, -2}}})
	_, fromFunc := decision.Assess(p, decision.Raw, func(theta float64) float64 { return -1 - theta*theta })
	if !errors.Is(fromTable, decision.ErrSureGain) || !errors.Is(fromFunc, decision.ErrSureGain) {
		t.Errorf("got %v and %v", fromTable, fromFunc)
	}
}

// Examples 1 and 2: the Savage-Dickey e-posterior is posterior over prior, (7) and (11), and its risk
// (9) is above the Bayes risk (8).
func TestExamples1And2(t *testing.T) {
	const n, mean = 25.0, 0.4
	p := after(t, savageDickey, n, n*mean)
	bayes := distuv.Normal{Mu: mean * n / (n + 1), Sigma: 1 / math.Sqrt(n+1)}
	for _, theta := range []float64{-0.5, 0, 0.4, 1} {
		near(t, "(7)", decision.Raw.At(p, theta), bayes.Prob(theta)/normalPDF(theta, 0), 1e-9)
		near(t, "(11)", decision.Raw.At(p, theta), math.Sqrt(n+1)*math.Exp(-n/2*(theta-mean)*(theta-mean)+n/(n+1)*mean*mean/2), 1e-9)
	}
	for _, action := range []float64{0, bayes.Mu, 1} {
		if bound := assess(t, p, decision.Raw, squaredFrom(action)).Bound; bound < normalMean(bayes.Mu, bayes.Sigma, squaredFrom(action)) {
			t.Errorf("the bound %v for %v is below the Bayes risk", bound, action)
		}
	}
}

// Example 3: the two points lie at ½(θ − θ±)² = C/n*, (12).
func TestExample3(t *testing.T) {
	const n, mean, theta = 100, 1.0, 1.1
	away := math.Sqrt(2.0 / n)
	likelihood := func(theta float64) float64 { return math.Exp(-n * (theta - mean) * (theta - mean) / 2) }
	near(t, "S", math.Exp(after(t, twoPoint(n), n, n*mean).LogE(theta)), (likelihood(theta-away)+likelihood(theta+away))/2/likelihood(theta), 1e-9)
}

func riskOf(a decision.Assessment, name string) float64 {
	for _, action := range a.Actions {
		if action.Name == name {
			return action.Bound
		}
	}
	return math.NaN()
}

// Examples 4 and 5: the risk of a simple test is (13) with likelihood ratios, and with BBW's e-variables
// the smaller (14), which is the Bayes risk under a uniform prior.
func TestExamples4And5(t *testing.T) {
	const y = 1.7
	p0, p1, loss := normalPDF(y, 0), normalPDF(y, 1), testingLoss(3, 2)
	lr := minimax(t, after(t, simple(eprocess.LikelihoodRatio{}), 1, y), decision.Raw, loss)
	near(t, "(13) for rejecting", riskOf(lr, "1"), 3*p0/p1, 1e-9)
	near(t, "(13) for accepting", riskOf(lr, "0"), 2*p1/p0, 1e-9)
	near(t, "(14)", minimax(t, after(t, simple(eprocess.BBW{N: 1, W: 0.5}), 1, y), decision.Raw, loss).Bound, 3*p0/(p0+p1), 1e-9)
}

// stopWhenFarOff samples N(θ, 1) until n(mean − θ)² ≥ k, which is Example 7's rule as it should read.
// It reports false if the limit came first.
func stopWhenFarOff(r *rand.Rand, theta, k, limit float64) (n, sum float64, farOff bool) {
	for n = 1; ; n++ {
		sum += r.NormFloat64()
		if farOff = sum*sum >= k*n; farOff || n >= limit {
			return n, sum + n*theta, farOff
		}
	}
}

// Propositions 1 and 2: E[loss/R] ≤ 1 under aggressive stopping, for the raw, the dampened and
// twice the capped posterior. With a table, the capped supremum alone would not do.
func TestPropositions1And2(t *testing.T) {
	const theta = 0.2
	runs := testenv.Runs(300, 10_000)
	for _, d := range []eprocess.Design{savageDickey, twoPoint(50), {Model: eprocess.Gaussian{SD: 1}}} {
		for _, post := range posteriors {
			r, mean := seeded(1), 0.0
			for range runs {
				n, sum, _ := stopWhenFarOff(r, theta, 4, 500)
				a := minimax(t, after(t, d, n, sum), post, decision.Squared)
				mean += squaredFrom(a.Action)(theta) / a.Bound / float64(runs)
			}
			t.Logf("%T, %v: E[loss/R] = %.2f", d.Collection, post, mean)
			if mean > 1 {
				t.Error("the bound fails")
			}
		}
	}
	undoubled := normalMean(0, 1, func(y float64) float64 {
		return 1 / (riskOf(minimax(t, after(t, simple(eprocess.LikelihoodRatio{}), 1, y), decision.Capped, testingLoss(1, 1)), "1") / 2)
	})
	if undoubled < 1.3 || undoubled > 2 {
		t.Errorf("without the factor 2, E[loss/R] is %v; want between 1.3 and 2", undoubled)
	}
}

// Proposition 1: no action has a smaller bound than the minimax one.
func TestProposition1Domination(t *testing.T) {
	p := after(t, eprocess.Design{Model: eprocess.Bernoulli{}, Null: 0.5}, 30, 2)
	best := minimax(t, p, decision.Capped, decision.Squared)
	for action := 0.0; action < 0.5; action += 0.005 {
		if bound := assess(t, p, decision.Capped, squaredFrom(action)).Bound; bound < best.Bound*(1-1e-6) {
			t.Errorf("%v has the bound %v, below %+v", action, bound, best)
		}
	}
}

// Figure 1: n = 100, mean 1.
func TestFigure1(t *testing.T) {
	pure, two := after(t, savageDickey, 100, 100), after(t, twoPoint(100), 100, 100)
	near(t, "the peak, about 17,", decision.Raw.At(pure, 1), 16.49, 1e-3)
	for theta := 0.4; theta < 1.6; theta += 0.01 {
		raw, twoTails := decision.Raw.At(pure, theta), math.Erfc(10*math.Abs(theta-1)/math.Sqrt2)
		near(t, "the capped curve", decision.Capped.At(pure, theta), min(1, raw), 1e-12)
		if half.At(pure, theta) > 2 {
			t.Errorf("the dampened curve is above 2 at %v", theta)
		}
		if min(raw, decision.Raw.At(two, theta)) < twoTails {
			t.Errorf("an e-posterior is below the objective Bayes tail area at %v", theta)
		}
	}
	// The middle panel: the interval is where the posterior is at least alpha.
	_, hi := eprocess.Interval(pure, eprocess.Both, 0.05)
	near(t, "the posterior at the interval's end", decision.Raw.At(pure, hi), 0.05, 1e-6)
	// The right panel: two points give by far the lowest maximum, and the pure prior the highest.
	top := func(p eprocess.Process, post decision.Posterior) float64 {
		return assess(t, p, post, squaredFrom(1)).Bound
	}
	if low, middle, high := top(two, decision.Raw), top(pure, half), top(pure, decision.Raw); !(3*low < middle && 2*middle < high) {
		t.Errorf("the maxima are %v, %v and %v", low, middle, high)
	}
}

// Example 6: a vaccine's efficacy is at most 30%, or at least 50%. Among cases in a 1:1 trial, the
// vaccinated share is (1 − VE)/(2 − VE). Policy makers scale the losses by the whole stake ℓ/R, so
// stronger evidence allows a larger campaign, and the expected loss stays within ℓ, (16).
func TestExample6(t *testing.T) {
	const cases, budget = 160, 10.0
	share := func(efficacy float64) float64 { return (1 - efficacy) / (2 - efficacy) }
	d := eprocess.Design{Model: eprocess.Simple{Family: eprocess.Bernoulli{}, H0: share(0.3), H1: share(0.5)}}
	table := decision.Table{Cuts: []float64{0}, Actions: map[string][]float64{"vaccinate": {20, -5}, "wait": {-1, 10}}}
	choose := func(vaccinated float64) decision.Assessment {
		return minimax(t, after(t, d, cases, vaccinated), decision.Raw, table)
	}
	if weak, strong := choose(50), choose(35); weak.Name != "vaccinate" || strong.Stake(budget) < 100*weak.Stake(budget) || choose(70).Name != "wait" {
		t.Errorf("weak evidence gives %+v, and strong %+v", weak, strong)
	}
	// An efficacy beyond a hypothesis counts as that hypothesis.
	for efficacy, state := range map[float64]int{0: 0, 0.3: 0, 0.5: 1, 0.9: 1} {
		var expected, harm float64
		for vaccinated := 0.0; vaccinated <= cases; vaccinated++ {
			a := choose(vaccinated)
			term := distuv.Binomial{N: cases, P: share(efficacy)}.Prob(vaccinated) * a.Stake(budget) * table.Actions[a.Name][state]
			expected, harm = expected+term, harm+max(term, 0)
		}
		if expected > budget || harm > budget {
			t.Errorf("at an efficacy of %v the expected loss is %v, and %v without the gains", efficacy, expected, harm)
		}
	}
}

// Example 7: with weights b = n and aggressive stopping, the objective Bayes risk (19) is always 1, while
// the real loss is larger. The stake of the e-posterior keeps the real loss within the 1 promised.
func TestExample7(t *testing.T) {
	const theta, k = 0.5, 3.0
	r, runs := seeded(7), testenv.Runs(400, 5000)
	var bayesLoss, safeLoss float64
	for range runs {
		n, sum, farOff := stopWhenFarOff(r, theta, k, 20_000)
		loss := squaredFrom(sum / n)(theta)
		if farOff && n*loss < k*(1-1e-9) {
			t.Fatalf("a loss of %v at the stop", n*loss)
		}
		bayesLoss += n * loss / float64(runs)
		safeLoss += assess(t, after(t, savageDickey, n, sum), half, squaredFrom(sum/n)).Stake(1) * loss / float64(runs)
	}
	t.Logf("a promised risk of 1 is really %.2f under Bayes, and %.2f under the e-posterior", bayesLoss, safeLoss)
	if bayesLoss < 2.5 || safeLoss > 1 {
		t.Error("want Bayes to fail and the e-posterior to hold")
	}
}

// Example 8 and Section A.2: the minimax action is the mean, with the risk (24), reached 1.46 standard errors
// out, where the posterior is 0.678.
func TestExample8(t *testing.T) {
	for _, n := range []float64{20, 100, 300} {
		a := minimax(t, after(t, twoPoint(100), n, 0.7*n), decision.Raw, decision.Squared)
		near(t, "the action", a.Action, 0.7, 1e-6)
		near(t, "(24)", a.Bound, 1.446729604*(100/n)*math.Exp(n/100-1)/n, 1e-7)
	}
	near(t, "the posterior at the worst case", decision.Raw.At(after(t, twoPoint(100), 100, 0), 2.065338138969/math.Sqrt(200)), 0.6783206434, 1e-8)
	// C = 1 is the best.
	for _, c := range []float64{0.8, 1.25} {
		d := twoPoint(100)
		if d.Collection = (eprocess.TwoPoint{N: 100, C: c}); minimax(t, after(t, d, 100, 0), decision.Raw, decision.Squared).Bound <= 0.01446729604 {
			t.Errorf("C = %v beats C = 1", c)
		}
	}
}

// Example 9: the rule (27) has γ = 1 for a pure prior and γ = ½ for likelihood ratios, and the risks are
// (28) and (29). The generalised collection (25) with degenerate priors is the likelihood ratio.
func TestExample9(t *testing.T) {
	loss := testingLoss(4, 1)
	for collection, gamma := range map[eprocess.CollectionSpec]float64{eprocess.SavageDickey{}: 1, eprocess.LikelihoodRatio{}: 0.5} {
		cut := 0.5 + gamma*math.Log(4) // ln(p₁/p₀) = y − ½
		for y, want := range map[float64]string{cut - 1e-6: "0", cut + 1e-6: "1"} {
			if got := minimax(t, after(t, simple(collection), 1, y), decision.Raw, loss).Name; got != want {
				t.Errorf("%s chose %s at %v", collection, got, y)
			}
		}
	}
	const y = 2.5
	h0 := normalPDF(y, 0) / (normalPDF(y, 0) + normalPDF(y, 1))
	near(t, "(28)", minimax(t, after(t, simple(eprocess.SavageDickey{}), 1, y), decision.Raw, loss).Bound, 2*4*h0, 1e-9)
	other := func(theta float64) eprocess.Points { return eprocess.Points{{Theta: 1 - theta, Weight: 1}} }
	general := simple(eprocess.SavageDickey{Prior: eprocess.Around(other)})
	for _, d := range []eprocess.Design{simple(eprocess.LikelihoodRatio{}), general} {
		near(t, "(29)", minimax(t, after(t, d, 1, y), decision.Raw, loss).Bound, 4*h0/(1-h0), 1e-9)
	}
}

// Section 3.2: BBW's e-variables (31) have a mean of 1, and give a finite risk to one action alone, whatever the loss.
func TestSection32BBW(t *testing.T) {
	for _, w := range []float64{0.2, 0.5, 0.9} {
		for _, theta := range []float64{0, 1} {
			near(t, "the mean of S", normalMean(theta, 1, func(y float64) float64 { return math.Exp(after(t, simple(eprocess.BBW{N: 1, W: w}), 1, y).LogE(theta)) }), 1, 5e-3)
		}
	}
	a := minimax(t, after(t, simple(eprocess.BBW{N: 1, W: 0.5}), 1, 0.6), decision.Raw, testingLoss(1000, 1))
	if a.Name != "1" || !math.IsInf(riskOf(a, "0"), 1) {
		t.Errorf("got %+v", a)
	}
}

// Section 3.2: BBW's e-variables don't survive optional stopping. Stopping at 1 if S is positive there,
// and else at 2, gives a mean above 1.
func TestSection32BBWIsNoEProcess(t *testing.T) {
	r, atTwo, mean := seeded(3), simple(eprocess.BBW{N: 2, W: 0.5}), 0.0
	const runs = 5000
	for range runs {
		y := r.NormFloat64()
		s := math.Exp(after(t, simple(eprocess.BBW{N: 1, W: 0.5}), 1, y).LogE(0))
		if s == 0 {
			s = math.Exp(after(t, atTwo, 2, y+r.NormFloat64()).LogE(0))
		}
		mean += s / runs
	}
	if mean < 1.15 {
		t.Errorf("the mean is only %v", mean)
	}
}

// Section 3.2: Kiefer's and Vovk's confidence estimators are e-collections, (33), whose posterior is infinite inside the set.
func TestSection32KieferAndVovk(t *testing.T) {
	for _, collection := range []eprocess.CollectionSpec{eprocess.Kiefer{N: 4, C: math.Log(20)}, eprocess.Vovk{N: 4, C: math.Log(20)}} {
		d := eprocess.Design{Model: eprocess.Gaussian{SD: 1}, Collection: collection}
		for _, theta := range []float64{0, 0.5, -3} {
			if mean := normalMean(4*theta, 2, func(sum float64) float64 { return math.Exp(after(t, d, 4, sum).LogE(theta)) }); mean > 1.005 || theta == 0 && mean < 0.4 {
				t.Errorf("%s: the mean of S at %v is %v", collection, theta, mean)
			}
		}
		p := after(t, d, 4, 8)
		if !math.IsInf(decision.Raw.At(p, 2), 1) || p.LogE(0) < math.Log(20) {
			t.Errorf("%s: ln S is %v inside and %v at the null", collection, p.LogE(2), p.LogE(0))
		}
	}
	set := eprocess.ConfidenceSet{Lo: 0.1, Hi: 0.5, Alpha: 0.05, Data: eprocess.Summary{N: 100, Known: true, Estimate: 0.3, Lo: -1, Hi: 1}}
	if a := minimax(t, set, decision.Raw, testingLoss(10, 1)); a.Name != "1" || math.Abs(a.Bound-0.5) > 1e-9 || !math.IsInf(riskOf(a, "0"), 1) {
		t.Errorf("got %+v", a)
	}
}

// Definition 1 and Example 10. The paper says that two points meet Condition Zero at every n, but they do
// only up to about 1.39 n*, and at 10 n* the raw risk is 1172/n.
func TestExample10(t *testing.T) {
	for n, want := range map[float64]bool{10: true, 100: true, 138: true, 140: false, 1000: false} {
		if got := minimax(t, after(t, twoPoint(100), n, n), decision.Raw, decision.Squared).ConditionZero; got != want {
			t.Errorf("at n = %v Condition Zero is %v", n, got)
		}
	}
	near(t, "n × the risk at 10 n*", 1000*minimax(t, after(t, twoPoint(100), 1000, 0), decision.Raw, decision.Squared).Bound, 1172, 1e-3)
	if minimax(t, after(t, savageDickey, 100, 100), decision.Capped, decision.Squared).ConditionZero {
		t.Error("the pure prior meets Condition Zero")
	}
}

// Equation (35): S* has a mean of 1, it and the dampened S are at least ½ max(1, S), and no posterior exceeds 2.
func TestEquation35(t *testing.T) {
	starred := savageDickey
	starred.Collection = eprocess.Starred{Of: savageDickey.Collection, N: 10}
	const theta = 0.3
	divisor := normalMean(10*theta, math.Sqrt(10), func(sum float64) float64 { return max(0, 1-math.Exp(after(t, savageDickey, 10, sum).LogE(theta))) }) + 1
	for sum := -10.0; sum < 20; sum++ {
		p := after(t, savageDickey, 10, sum)
		s, star := math.Exp(p.LogE(theta)), math.Exp(after(t, starred, 10, sum).LogE(theta))
		near(t, "S*", star, max(s, 1)/divisor, 1e-4)
		if floor := max(1, s) / 2; star < floor || 1/half.At(p, theta) < floor {
			t.Errorf("at %v, S* is %v and the dampened S %v, against %v", sum, star, 1/half.At(p, theta), floor)
		}
	}
	// For whole numbers the mean can be summed exactly.
	coin := eprocess.Design{Model: eprocess.Bernoulli{}, Null: 0.5, Collection: eprocess.Starred{N: 30}}
	mean := 0.0
	for sum := 0.0; sum <= 30; sum++ {
		mean += distuv.Binomial{N: 30, P: theta}.Prob(sum) * math.Exp(after(t, coin, 30, sum).LogE(theta))
	}
	if mean > 1+1e-9 || mean < 0.9 {
		t.Errorf("the mean of S* is %v", mean)
	}
}

// Example 11: the raw risk falls only as 1/√n, and the dampened one as (ln n)/n. The paper's (36) and (53)
// lack a ½ on the second term, and (36) is below the supremum that it should bound.
func TestExample11(t *testing.T) {
	risk := func(n float64, post decision.Posterior) float64 {
		return minimax(t, after(t, savageDickey, n, 0), post, decision.Squared).Bound
	}
	near(t, "the fall of the raw risk over a hundredfold n", risk(1e4, decision.Raw)/risk(1e6, decision.Raw), 10, 1e-3)
	near(t, "n × the dampened risk", 1e6*risk(1e6, half), 17.7, 2e-3)
	near(t, "n × (36)", math.Log(1e6+1), 13.8, 2e-3)
	const n, mean = 100.0, 1.0
	near(t, "(53) with the ½", -after(t, savageDickey, n, n*mean).LogE(mean), math.Log(n+1)/2+n/(n+1)*mean*mean/2, 1e-9)
}

// After Proposition 2, and Section 5: e-values multiply over studies, even if a study is run only because the last one
// looked promising, and capping the product once is much better than dampening each study.
func TestOptionalContinuation(t *testing.T) {
	d := twoPoint(10)
	r, runs, rejected := seeded(5), testenv.Runs(2000, 20_000), 0
	for range runs {
		var studies []eprocess.Process
		for len(studies) == 0 || len(studies) < 10 && eprocess.Product(studies...).LogE(0) > -1 && eprocess.Product(studies...).LogE(0) < math.Log(20) {
			studies = append(studies, after(t, d, 10, math.Sqrt(10)*r.NormFloat64()))
		}
		if eprocess.Product(studies...).LogE(0) >= math.Log(20) {
			rejected++
		}
	}
	if rate := float64(rejected) / float64(runs); rate > 0.05 || rate == 0 {
		t.Errorf("a true null was rejected in %v of the runs", rate)
	}
	study := after(t, d, 10, 10)
	once, each := 2*decision.Capped.At(eprocess.Product(study, study, study, study), 0), math.Pow(half.At(study, 0), 4)
	if once > each/5 {
		t.Errorf("capped once: %v; dampened each time: %v", once, each)
	}
}

// Theorem 1: for any exponential family, the two-point risk under KL loss tends to 1.45/n.
func TestTheorem1(t *testing.T) {
	const n = 1e6
	for _, model := range []eprocess.ModelSpec{eprocess.Bernoulli{}, eprocess.Poisson{}, eprocess.Exponential{}} {
		d := eprocess.Design{Model: model, Null: 0.5, Collection: eprocess.TwoPoint{N: n, C: 1}}
		divergence := newModel(t, d).Divergence()
		// The theorem is about a compact part of the range.
		risk := assess(t, after(t, d, n, 0.3*n), decision.Raw, func(theta float64) float64 { return 2 * divergence(0.3, min(max(theta, 0.1), 0.9)) })
		if near(t, fmt.Sprintf("%T", model), n*risk.Bound, 1.4467, 0.01); !risk.ConditionZero {
			t.Errorf("%s fails Condition Zero", model)
		}
	}
}

// Proposition 3: with any prior, even a discrete one, and any dampening, the MLE is minimax for KL loss.
func TestProposition3(t *testing.T) {
	points := eprocess.Points{{Theta: 1, Weight: 1}, {Theta: 2.5, Weight: 3}}
	for _, prior := range []eprocess.Prior{eprocess.Gamma{Shape: 1, Rate: 2}, points} {
		d := eprocess.Design{Model: eprocess.Poisson{}, Null: 1, Collection: eprocess.SavageDickey{Prior: prior}}
		for _, gamma := range []float64{0.1, 0.5, 1} {
			near(t, "the action", minimax(t, after(t, d, 40, 88), decision.Dampened(gamma), decision.KL(newModel(t, d).Divergence())).Action, 2.2, 1e-6)
		}
	}
}

// Proposition 4: twice the largest loss between the two values of θ at which S = 1 bounds the dampened risk.
// With the loss 2D of Section A that is (52) doubled.
func TestProposition4(t *testing.T) {
	for _, n := range []float64{100, 1e4, 1e6} {
		p := after(t, savageDickey, n, n)
		bound, corner := minimax(t, p, half, decision.Squared).Bound, -2*p.LogE(1)/n
		if bound < corner || bound > 2*corner {
			t.Errorf("at n = %v the risk is %v, and the loss where S = 1 is %v", n, bound, corner)
		}
	}
}
