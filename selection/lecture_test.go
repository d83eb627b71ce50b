package selection

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/monitord/monitord/internal/base/testenv"
)

// These tests follow the lecture "Bayes and selection", claim by claim. Numbers in brackets are its equations.

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }

// coverageGivenPositive integrates over y ~ N(θ, se²) given y > 0, by its quantiles.
func coverageGivenPositive(theta, se float64, interval func(y float64) Interval) float64 {
	const points = 400
	covered := 0.0
	for i := range points {
		y := Normal{-theta, se}.Quantile((float64(i) + 0.5) / points * normalCDF(theta/se))
		if interval(-y).Contains(theta) {
			covered++
		}
	}
	return covered / points
}

// The coverage figure: θ ~ N(0, 1), y ~ N(θ, 0.2), kept if y > 0, with 90% credible intervals.
func TestLectureCoverageFigure(t *testing.T) {
	prior, se := Normal{0, 1}, math.Sqrt(0.2)
	unadjusted := func(y float64) Interval { return Credible(prior.Update(Estimate{y, se}), 0.9) }
	selective := func(y float64) Interval { return Credible(Above(0).Select(Estimate{y, se}).Update(prior, Fixed), 0.9) }

	if got := coverageGivenPositive(-1, se, unadjusted); got != 0 {
		t.Errorf("the unadjusted posterior covers θ = -1 with chance %v, want never", got)
	}
	for _, theta := range []float64{-1, -0.5, 0, 0.5, 1} {
		if got := coverageGivenPositive(theta, se, selective); got < 0.85 {
			t.Errorf("the selective posterior covers θ = %v with chance %v", theta, got)
		}
	}

	// Each posterior covers 90% on average in its own regime, (7) and (8).
	const points = 40
	var fixed, random float64
	for i := range points {
		theta := prior.Quantile((float64(i) + 0.5) / points)
		fixed += coverageGivenPositive(theta, se, selective) / points
		random += 2 * normalCDF(theta/se) * coverageGivenPositive(theta, se, unadjusted) / points
	}
	near(t, "mean coverage in the fixed regime", fixed, 0.9, 0.01)
	near(t, "mean coverage in the random regime", random, 0.9, 0.01)
}

// (3): the selective posterior is the usual one of the prior π/φ. So the prior π·φ of (5) undoes the correction.
func TestLectureModifiedPrior(t *testing.T) {
	s, prior := Beyond(2).Select(Estimate{2.5, 1}), Normal{0.5, 2}
	got := s.Posterior(func(theta float64) float64 { return prior.logDensity(theta) + s.LogChance(theta) })
	near(t, "upper quartile", got.Quantile(0.75), prior.Update(s.Estimate).Quantile(0.75), 1e-5)
}

// (11): the Jeffreys prior is the root of n + ∂² ln φ.
func TestLectureJeffreysPrior(t *testing.T) {
	const n, h = 20, 1e-3
	e := Estimate{0.7, 1 / math.Sqrt(n)}
	for _, s := range []Selected{Above(0).Select(e), Beyond(0.4).Select(e), Above(0).SelectEarly(e, 0.8)} {
		for _, theta := range []float64{-2, -0.3, 0, 0.2, 1} {
			curvature := (s.LogChance(theta+h) - 2*s.LogChance(theta) + s.LogChance(theta-h)) / (h * h)
			near(t, "Jeffreys prior", s.JeffreysPrior(theta), math.Log(n+curvature)/2, 1e-3)
		}
	}
}

// (13): credible intervals of the matching prior are confidence intervals given selection.
func TestLectureProbabilityMatching(t *testing.T) {
	for _, theta := range []float64{-1, 0, 2} {
		got := coverageGivenPositive(theta, 1, func(y float64) Interval { return Above(0).Select(Estimate{y, 1}).Interval(0.9) })
		near(t, "coverage", got, 0.9, 0.003)
	}

	rng, covered, runs := seeded(1), 0, testenv.Runs(300, 4000)
	for range runs {
		const theta, share = -0.5, 0.6
		first := -1.0
		for first < 0 {
			first = theta + rng.NormFloat64()/math.Sqrt(share)
		}
		all := share*first + (1-share)*theta + math.Sqrt(1-share)*rng.NormFloat64()
		if Above(0).SelectEarly(Estimate{all, 1}, share).Interval(0.9).Contains(theta) {
			covered++
		}
	}
	near(t, "coverage after selection on a first look", float64(covered)/float64(runs), 0.9, 1/math.Sqrt(float64(runs)))
}

// (16) and its figure: 5 successes in 10, selected because more than half of the first 8 were successes.
func TestLectureBernoulliExample(t *testing.T) {
	limit := Above(Bernoulli.To(0.5)).SelectEarly(Bernoulli.Estimate(0.5, 10), 0.8)
	logLikelihood := func(p float64) float64 {
		return 5*math.Log(p*(1-p)) - math.Log(distuv.Binomial{N: 8, P: 1 - p}.CDF(3))
	}
	median := func(logPrior func(float64) float64) float64 {
		return Bernoulli.From(Bernoulli.Posterior(limit, logPrior, logLikelihood).Quantile(0.5))
	}
	usual, jeffreys, matching := median(flat), median(limit.JeffreysPrior), median(limit.MatchingPrior)
	if !(usual < jeffreys && jeffreys < 0.5) {
		t.Errorf("medians %v (usual prior) and %v (selective): the selective prior should temper the correction", usual, jeffreys)
	}
	near(t, "the matching prior's median, against Jeffreys's", matching, jeffreys, 0.03)

	// With no selection, a flat prior on each scale is the usual Jeffreys prior, whose posterior is known.
	for _, c := range []struct {
		scale         Scale
		logLikelihood func(float64) float64
		want          float64
	}{
		{Bernoulli, func(p float64) float64 { return 3*math.Log(p) + 7*math.Log(1-p) }, distuv.Beta{Alpha: 3.5, Beta: 7.5}.Quantile(0.9)},
		{Poisson, func(rate float64) float64 { return 3*math.Log(rate) - 10*rate }, distuv.Gamma{Alpha: 3.5, Beta: 10}.Quantile(0.9)},
		{Exponential, func(mean float64) float64 { return -10*math.Log(mean) - 3/mean }, 1 / distuv.Gamma{Alpha: 10, Beta: 3}.Quantile(0.1)},
	} {
		all := Above(math.Inf(-1)).Select(c.scale.Estimate(0.3, 10))
		near(t, "quantile", c.scale.From(c.scale.Posterior(all, all.JeffreysPrior, c.logLikelihood).Quantile(0.9)), c.want, 1e-4)
	}
}

func exponentialExample(rng *rand.Rand, n int) (theta, z []float64, estimates []Estimate) {
	for i := range n {
		theta = append(theta, rng.ExpFloat64())
		z = append(z, theta[i]+rng.NormFloat64())
		estimates = append(estimates, Estimate{z[i], 1})
	}
	return theta, z, estimates
}

// The exponential example: θ ~ Exp(1). Far out, the true posterior is N(z − 1, 1).
func TestLectureExponentialExample(t *testing.T) {
	_, z, _ := exponentialExample(seeded(2), 200_000)
	fit, err := FitTweedie(z, 7)
	if err != nil {
		t.Fatal(err)
	}
	mean, variance := fit.Posterior(5)
	near(t, "posterior mean at 5", mean, 4, 0.1)
	near(t, "posterior variance at 5", variance, 1, 0.1)

	// 100 replications of n = 1000 with J = 5: the errors of the 20 largest and the 20 smallest.
	rng := seeded(3)
	var plain, tweedie, recursion [2][]float64
	for range 100 {
		theta, z, estimates := exponentialExample(rng, 1000)
		if fit, err = FitTweedie(z, 5); err != nil {
			t.Fatal(err)
		}
		prior := PredictiveRecursion(estimates)
		order, _ := Top(estimates, len(z))
		for end, chosen := range [][]int{order[:20], order[len(z)-20:]} {
			for _, i := range chosen {
				mean, _ := fit.Posterior(z[i])
				plain[end] = append(plain[end], z[i]-theta[i])
				tweedie[end] = append(tweedie[end], mean-theta[i])
				recursion[end] = append(recursion[end], prior.Update(estimates[i]).Mean()-theta[i])
			}
		}
	}
	for end, name := range []string{"largest", "smallest"} {
		bias, tweedieBias, recursionBias := stat.Mean(plain[end], nil), stat.Mean(tweedie[end], nil), stat.Mean(recursion[end], nil)
		t.Logf("bias of the 20 %s: plain %.3f, Tweedie %.3f, predictive recursion %.3f", name, bias, tweedieBias, recursionBias)
		near(t, "Tweedie's bias", tweedieBias, 0, 0.15*math.Abs(bias))
		near(t, "predictive recursion's bias", recursionBias, 0, 0.25*math.Abs(bias)) // its kernels blur the edge at 0
	}
}

// The simulation study: batches of 2,000, θ ~ 0.2 N(0, 3) + 0.8 δ₀, selected as |y| > 2, 90% sets, five folds.
//
// The lecture's table for the fixed regime has sizes of 3.51 and 3.74. Those come from fixed-regime spending on
// random-regime data; data from the fixed regime give 3.03 and 3.61.
func TestLectureSpendingTables(t *testing.T) {
	prior := TwoGroups(0.2, math.Sqrt(3))
	for _, c := range []struct {
		name                 string
		data, spending       Regime
		batches              int
		optimal, equalTailed float64
	}{
		{"random", Random, Random, testenv.Runs(15, 1000), 3.35, 3.74},
		{"fixed", Fixed, Fixed, testenv.Runs(2, 100), 3.03, 3.61},
		{"fixed as printed", Random, Fixed, testenv.Runs(15, 1000), 3.51, 3.74},
	} {
		screen, rng := Screen{2, c.spending}, seeded(4)
		oracle := screen.Optimal(prior, 0.9)
		covered, sizes := map[string][]float64{}, map[string][]float64{}
		for range c.batches {
			theta, z := make([]float64, 2000), make([]float64, 2000)
			for i := range z {
				if rng.Float64() < 0.2 {
					theta[i] = math.Sqrt(3) * rng.NormFloat64()
				}
				for again := true; again; again = c.data == Fixed && math.Abs(z[i]) < 2 {
					z[i] = theta[i] + rng.NormFloat64()
				}
			}
			fitted := map[string][]Set{}
			if c.data == c.spending {
				fitted["parametric"] = screen.Sets(z, 0.9, 5, Screen.Parametric)
				fitted["nonparametric"] = screen.Sets(z, 0.9, 5, Screen.Nonparametric)
			}
			for i, y := range z {
				if math.Abs(y) < 2 {
					continue
				}
				sets := map[string]Set{"oracle": oracle.Set(y), "equal-tailed": {Beyond(2).Select(Estimate{y, 1}).Interval(0.9)}}
				for name, all := range fitted {
					sets[name] = all[i]
				}
				for name, set := range sets {
					covered[name], sizes[name] = append(covered[name], indicator(set.Contains(theta[i]))), append(sizes[name], set.Size())
				}
			}
		}
		for name := range sizes {
			coverage, size, noise := stat.Mean(covered[name], nil), stat.Mean(sizes[name], nil), 1/math.Sqrt(float64(len(sizes[name])))
			t.Logf("%s, %s: coverage %.4f, size %.4f", c.name, name, coverage, size)
			want := c.optimal
			if name == "equal-tailed" {
				want = c.equalTailed
			}
			near(t, c.name+", "+name+" coverage", coverage, 0.9, 0.001+noise)
			near(t, c.name+", "+name+" size", size, want, 0.02+2*noise)
		}
	}
}

func indicator(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

// (39): where w is not monotone, a set is a union of intervals. Its members are the θ whose test accepts.
func TestLectureUnionOfIntervals(t *testing.T) {
	spending := Screen{2, Random}.Optimal(Mixture{{Normal{-3, 0}, 0.3}, {Normal{0, 0}, 0.4}, {Normal{6, 0}, 0.3}}, 0.9)
	unions := 0
	for z := 2.05; z < 8; z += 0.1 {
		set, selected := spending.Set(z), Beyond(2).Select(Estimate{z, 1})
		if len(set) > 1 {
			unions++
		}
		for theta := -4.0; theta < 12; theta += 0.1 {
			below, w := 1-selected.event.tail(theta), spending.Share(theta)
			atEdge := slices.ContainsFunc(set, func(i Interval) bool { return min(math.Abs(i.Lo-theta), math.Abs(i.Hi-theta)) < 0.15 })
			clear := min(math.Abs(below-0.1*w), math.Abs(0.1*w+0.9-below)) > 0.005
			if accepts := 0.1*w <= below && below <= 0.1*w+0.9; clear && !atEdge && accepts != set.Contains(theta) {
				t.Errorf("θ = %.1f accepts z = %.2f: %v, but the set is %v", theta, z, accepts, set)
			}
		}
	}
	if unions == 0 {
		t.Error("no set was a union")
	}
}
