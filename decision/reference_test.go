package decision_test

// The expected values in this file were worked out by brute force, apart from this code, to a relative 1e-6.

import (
	"fmt"
	"math"
	"testing"

	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/eprocess"
)

const referenceTolerance = 1e-6

func TestEstimationMatchesBruteForce(t *testing.T) {
	conjugate := func(model eprocess.ModelSpec, prior eprocess.Prior) eprocess.Design {
		return eprocess.Design{Model: model, Null: 0.5, Collection: eprocess.SavageDickey{Prior: prior}}
	}
	for _, c := range []struct {
		design                eprocess.Design
		n, sum                float64
		logE                  [][2]float64
		interval              [2]float64
		raw, dampened, capped float64
	}{
		{savageDickey, 100, 100.0, [][2]float64{{0.0, 47.1973902}, {1.0, -2.80260976}, {1.2, -0.802609763}},
			[2]float64{0.659460956, 1.34053904}, 0.121309125, 0.0575520078, 0.112103777},
		{savageDickey, 100, 0.0, [][2]float64{{0.0, -2.30756026}, {0.0, -2.30756026}, {0.2, -0.307560258}},
			[2]float64{-0.325677526, 0.325677526}, 0.0739428525, 0.0463815331, 0.092301866},
		{savageDickey, 1000000, 3000.0, [][2]float64{{0.0, -2.40776028}, {0.003, -6.90776028}, {0.005, -4.90776028}},
			[2]float64{-0.00145050392, 0.00745050392}, 0.000735762561, 1.76852865e-05, 2.76309291e-05},
		{twoPoint(100), 50, 50.0, [][2]float64{{0.0, 5.87792135}, {1.0, -0.5}, {1.2, 0.278491299}},
			[2]float64{0.407635514, 1.59236449}, 0.0350994345, 0.0529993869, 0.0701988689},
		{twoPoint(100), 100, 100.0, [][2]float64{{0.0, 12.4489884}, {1.0, -1.0}, {1.2, 1.13876735}},
			[2]float64{0.668452136, 1.33154786}, 0.014467296, 0.0194474724, 0.0289345921},
		{twoPoint(100), 200, 200.0, [][2]float64{{0.0, 25.5911241}, {1.0, -2.0}, {1.2, 2.96371927}},
			[2]float64{0.798868143, 1.20113186}, 0.00983154698, 0.00961395578, 0.0180705258},
		{conjugate(eprocess.Bernoulli{}, eprocess.Beta{A: 0.5, B: 0.5}), 200, 37, [][2]float64{{0.1, 3.71443628}, {0.185, -2.8767484}, {0.3, 4.03003341}},
			[2]float64{0.103963182, 0.290229597}, 0.0653223012, 0.0296561936, 0.0575348459},
		{conjugate(eprocess.Poisson{}, eprocess.Gamma{Shape: 2, Rate: 1}), 50, 160, [][2]float64{{2.0, 12.7069597}, {3.2, -2.49362099}, {4.0, 1.8034108}},
			[2]float64{2.43330245, 4.11296882}, 0.178127654, 0.100911946, 0.199489252},
		{conjugate(eprocess.Exponential{}, eprocess.Gamma{Shape: 2, Rate: 1}), 80, 200.0, [][2]float64{{1.5, 8.96711296}, {2.5, -3.50017047}, {3.0, -2.24777926}},
			[2]float64{1.7136889, 3.85072151}, 0.304614272, 0.0936379085, 0.175008499},
	} {
		t.Run(fmt.Sprint(c.design.Model, " ", c.design.Collection, " ", c.n), func(t *testing.T) {
			p := after(t, c.design, c.n, c.sum)
			for _, point := range c.logE {
				near(t, "ln S", p.LogE(point[0]), point[1], referenceTolerance)
			}
			lo, hi := eprocess.Interval(p, eprocess.Both, 0.05)
			near(t, "lower end", lo, c.interval[0], referenceTolerance)
			near(t, "upper end", hi, c.interval[1], referenceTolerance)
			loss := decision.KL(newModel(t, c.design).Divergence())
			for post, want := range map[decision.Posterior]float64{decision.Raw: c.raw, decision.Dampened(0.5): c.dampened, decision.Capped: c.capped} {
				a := minimax(t, p, post, loss)
				tolerance := referenceTolerance
				if post == decision.Capped {
					tolerance = 1e-5 // brute force falls a little short of the corner at S = 1; see below
				}
				near(t, post.String()+" risk", a.Bound, want, tolerance)
				near(t, post.String()+" action", 1+a.Action, 1+c.sum/c.n, referenceTolerance)
			}
			if _, ok := c.design.Collection.(eprocess.SavageDickey); ok {
				// At the corner 2D = −2 ln S(MLE)/n, by (43).
				near(t, "capped risk", minimax(t, p, decision.Capped, loss).Bound, -4*p.LogE(c.sum/c.n)/c.n, 1e-7)
			}
		})
	}
}

func TestBernoulliTwoPointMatchesBruteForce(t *testing.T) {
	p := after(t, eprocess.Design{Model: eprocess.Bernoulli{}, Null: 0.5, Collection: eprocess.TwoPoint{N: 200, C: 1}}, 200, 37)
	for _, c := range []struct{ theta, below, above, logE float64 }{
		{0.1, 0.0726722212, 0.132640943, 3.73695934},
		{0.185, 0.148331858, 0.22585434, -1.0},
		{0.3, 0.255608112, 0.347050343, 3.40425512},
	} {
		logRatio := func(a float64) float64 { return 37*math.Log(a/c.theta) + 163*math.Log((1-a)/(1-c.theta)) }
		near(t, "ln S", p.LogE(c.theta), c.logE, referenceTolerance)
		near(t, "ln S below", p.Evidence(c.theta, eprocess.Below), logRatio(c.below), referenceTolerance)
		near(t, "ln S above", p.Evidence(c.theta, eprocess.Above), logRatio(c.above), referenceTolerance)
	}
}

func TestSimpleTestsMatchBruteForce(t *testing.T) {
	type choice struct {
		action string
		risk   float64
	}
	collections := [3]eprocess.CollectionSpec{eprocess.LikelihoodRatio{}, eprocess.SavageDickey{}, eprocess.BBW{N: 1}}
	for _, c := range []struct {
		y, wrongRejection, wrongAcceptance float64
		want                               [3]choice
	}{
		{0.2, 1, 1, [3]choice{{"0", 0.740818221}, {"0", 0.851114966}, {"0", 0.425557483}}},
		{1.0, 4, 1, [3]choice{{"0", 1.64872127}, {"0", 1.24491866}, {"1", 1.51016268}}},
		{1.5, 4, 1, [3]choice{{"1", 1.47151776}, {"0", 1.46211716}, {"1", 1.07576569}}},
		{3.0, 4, 1, [3]choice{{"1", 0.328339994}, {"1", 0.60686544}, {"1", 0.30343272}}},
	} {
		for i, collection := range collections {
			a := minimax(t, after(t, simple(collection), 1, c.y), decision.Raw, testingLoss(c.wrongRejection, c.wrongAcceptance))
			if a.Name != c.want[i].action {
				t.Errorf("%s at %v chose %s", collection, c.y, a.Name)
			}
			near(t, fmt.Sprint(collection, " at ", c.y), a.Bound, c.want[i].risk, referenceTolerance)
		}
	}
}

func TestBBWCutsMatchBruteForce(t *testing.T) {
	for w, cut := range map[float64]float64{0.2: -0.709280767, 0.5: 0.5, 0.9: 2.22826221} {
		for y, want := range map[float64]string{cut - 1e-7: "0", cut + 1e-7: "1"} {
			if a := minimax(t, after(t, simple(eprocess.BBW{N: 1, W: w}), 1, y), decision.Raw, testingLoss(1, 1)); a.Name != want {
				t.Errorf("w = %v chose %s at %v", w, a.Name, y)
			}
		}
	}
}
