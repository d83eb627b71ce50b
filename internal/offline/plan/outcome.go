package plan

import (
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/plain"
)

// An outcome is the distribution of one arm.
type outcome struct {
	// variance is that of the arm's estimate from one observation.
	variance float64
	// draw returns the sum of count observations. Unless summable, count is 1.
	draw     func(r *rand.Rand, count float64) float64
	summable bool
	name     string
}

// newOutcome returns the model's distribution with this parameter. The standard deviation sd may be 0 for a
// model that does not need it.
func newOutcome(m config.Model, mean, sd float64) (outcome, error) {
	kind := m.Type
	if kind == "simple" {
		kind = m.Family
	}
	switch kind {
	case "gaussian":
		o := normal(mean, m.SD)
		o.summable = true
		return o, nil
	case "bernoulli":
		return coin(mean)
	case "poisson", "exponential":
		return positive(kind, mean)
	case "bounded":
		return bounded(*m.Min, *m.Max, mean, sd)
	}
	switch {
	case sd == 0:
		return outcome{}, fmt.Errorf("model.type %s learns the spread from the data, so a plan needs --sd", kind)
	case kind == "quantile":
		z := distuv.UnitNormal.Quantile(m.Q)
		o := normal(mean-z*sd, sd)
		o.variance *= m.Q * (1 - m.Q) / math.Pow(distuv.UnitNormal.Prob(z), 2)
		return o, nil
	case kind == "mean" && mean > 0:
		// Revenue and latency are skewed, which slows a test down.
		logVariance := math.Log1p(sd * sd / (mean * mean))
		return outcome{
			variance: sd * sd, name: fmt.Sprintf("lognormal with mean %s and SD %s", plain.Within(mean, sd/100), plain.Number(sd)),
			draw: func(r *rand.Rand, _ float64) float64 {
				return mean * math.Exp(math.Sqrt(logVariance)*r.NormFloat64()-logVariance/2)
			},
		}, nil
	}
	return normal(mean, sd), nil
}

func normal(mean, sd float64) outcome {
	return outcome{
		variance: sd * sd, name: fmt.Sprintf("normal with mean %s and SD %s", plain.Within(mean, sd/100), plain.Number(sd)),
		draw: func(r *rand.Rand, count float64) float64 { return count*mean + math.Sqrt(count)*sd*r.NormFloat64() },
	}
}

func binomial(r *rand.Rand, count, p float64) float64 {
	switch {
	case count != 1:
		return distuv.Binomial{N: count, P: p, Src: r}.Rand()
	case r.Float64() < p:
		return 1
	}
	return 0
}

func coin(p float64) (outcome, error) {
	if !(p > 0 && p < 1) {
		return outcome{}, fmt.Errorf("a rate of %.4g is impossible: --effect and --baseline are shares, so 0.01 is one point", p)
	}
	return outcome{
		variance: p * (1 - p), summable: true, name: "a rate of " + plain.Within(p, p/1000),
		draw: func(r *rand.Rand, count float64) float64 { return binomial(r, count, p) },
	}, nil
}

func positive(kind string, mean float64) (outcome, error) {
	if !(mean > 0) {
		return outcome{}, fmt.Errorf("a %s mean of %.4g is impossible: change --effect or --baseline", kind, mean)
	}
	o := outcome{summable: true, name: fmt.Sprintf("%s with mean %s", kind, plain.Within(mean, mean/1000))}
	if kind == "poisson" {
		o.variance = mean
		o.draw = func(r *rand.Rand, count float64) float64 { return distuv.Poisson{Lambda: count * mean, Src: r}.Rand() }
	} else {
		o.variance = mean * mean
		o.draw = func(r *rand.Rand, count float64) float64 {
			return mean * distuv.Gamma{Alpha: count, Beta: 1, Src: r}.Rand()
		}
	}
	return o, nil
}

func bounded(lo, hi, mean, sd float64) (outcome, error) {
	share, largest := (mean-lo)/(hi-lo), math.Sqrt((mean-lo)*(hi-mean))
	switch {
	case !(share > 0 && share < 1):
		return outcome{}, fmt.Errorf("a mean of %.4g is not between model.min and model.max: change --effect or --baseline", mean)
	case sd >= largest:
		return outcome{}, fmt.Errorf("--sd must be below %.4g for a mean of %.4g between these limits", largest, mean)
	case sd == 0:
		return outcome{
			variance: largest * largest, name: fmt.Sprintf("mean %s with every value at a limit (the worst case; see --sd)", plain.Within(mean, largest/100)),
			draw: func(r *rand.Rand, _ float64) float64 { return [2]float64{lo, hi}[int(binomial(r, 1, share))] },
		}, nil
	}
	size := largest*largest/(sd*sd) - 1
	return outcome{
		variance: sd * sd, name: fmt.Sprintf("beta with mean %s and SD %s", plain.Within(mean, sd/100), plain.Number(sd)),
		draw: func(r *rand.Rand, _ float64) float64 {
			x := distuv.Beta{Alpha: share * size, Beta: (1 - share) * size, Src: r}.Rand()
			if math.IsNaN(x) {
				x = binomial(r, 1, share) // both gamma draws underflowed, as they do when nearly all values are at a limit
			}
			return min(lo+(hi-lo)*x, hi)
		},
	}, nil
}

// survival draws times to an event. Follow-up ends at 1, where the cumulative hazard is as given.
func survival(hazard float64) outcome {
	events := -math.Expm1(-hazard)
	return outcome{
		variance: 1 / events, name: fmt.Sprintf("an event for %s by the end of follow-up", plain.Percent(math.Round(1000*events)/1000)),
		draw: func(r *rand.Rand, _ float64) float64 { return r.ExpFloat64() / hazard },
	}
}

// labelled draws the index of a label.
func labelled(shares []float64) outcome {
	return outcome{name: "the given shares", draw: func(r *rand.Rand, _ float64) float64 {
		u := r.Float64()
		for i, share := range shares {
			if u -= share; u < 0 {
				return float64(i)
			}
		}
		return float64(len(shares) - 1)
	}}
}
