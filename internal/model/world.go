package model

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/plain"
)

// Truth is what a plan assumes, in the terms of its flags.
type Truth struct {
	// Theta is the true θ. For a [Traits.Pair] it is the true mean.
	Theta float64
	// Baseline is the level of the control arm, if it was given.
	Baseline *float64
	// SD is the outcome's standard deviation, or 0 if it was not given.
	SD float64
	// Shares are those of the labels, if they were given.
	Shares map[string]float64
}

// World holds the laws of a plan's arms. One sample has only a treatment.
type World struct {
	Control, Treatment Law
	// Mismatch is Pearson's χ² for each observation of labels with no order.
	Mismatch float64
}

// A Law is the distribution of one arm's outcomes.
type Law struct {
	// Name describes it to the reader of a plan.
	Name string
	// Variance is that of the arm's estimate from one observation. For a ratio it is that of the logarithm.
	Variance float64
	// Draw returns the sum of count observations. Unless Summable, count is 1.
	Draw func(r *rand.Rand, count float64) float64
	// Summable laws can be sent as rows of counts. With Exposure, the count is no number of observations.
	Summable, Exposure bool
}

// A lawAt gives an arm's law at a level: its mean, rate or quantile.
type lawAt func(level float64) (Law, error)

// arms puts the control at the baseline, and the treatment θ away from it.
func (u usual) arms(t Truth, law lawAt) (w World, err error) {
	baseline := valueOf(t.Baseline)
	switch {
	case u.TwoArms && t.Baseline == nil:
		return w, errors.New("a plan needs --baseline, the control arm's mean or rate")
	case !(math.Abs(baseline) < eprocess.MaxValue) || u.Ratio && baseline <= 0:
		return w, errors.New("--baseline must be a number, and for a ratio above 0")
	}
	treated := baseline + t.Theta
	if u.Ratio {
		treated = baseline * t.Theta
	}
	if u.TwoArms {
		if w.Control, err = law(baseline); err != nil {
			return w, err
		}
	}
	if w.Treatment, err = law(treated); u.Ratio {
		w.Control.Variance /= baseline * baseline
		w.Treatment.Variance /= treated * treated
	}
	return w, err
}

// shifted is arms for a law whose shape is the same at any level, so that a difference needs no baseline.
func (u usual) shifted(t Truth, law lawAt) (World, error) {
	if t.Baseline == nil && !u.Ratio {
		t.Baseline = new(0.0)
	}
	return u.arms(t, law)
}

// spreadOut is shifted for a law that needs the standard deviation.
func (u usual) spreadOut(t Truth, law lawAt) (World, error) {
	return u.shifted(t, func(level float64) (Law, error) {
		if t.SD == 0 {
			return Law{}, fmt.Errorf("model.type %s learns the spread from the data, so a plan needs --sd", u.Type)
		}
		return law(level)
	})
}

func withMeanAndSD(family string, mean, sd float64) string {
	return fmt.Sprintf("%s with mean %s and SD %s", family, plain.Within(mean, sd/100), plain.Number(sd))
}

func normal(mean, sd float64) Law {
	return Law{
		Name: withMeanAndSD("normal", mean, sd), Variance: sd * sd,
		Draw: func(r *rand.Rand, count float64) float64 { return count*mean + math.Sqrt(count)*sd*r.NormFloat64() },
	}
}

// positive names a summable law whose mean must be above 0.
func positive(family string, mean float64, law Law) (Law, error) {
	if !(mean > 0) {
		return Law{}, fmt.Errorf("a %s mean of %.4g is impossible: change --effect or --baseline", family, mean)
	}
	law.Name, law.Summable = fmt.Sprintf("%s with mean %s", family, plain.Within(mean, mean/1000)), true
	return law, nil
}

// Binomial draws the number of successes in count trials.
func Binomial(r *rand.Rand, count, p float64) float64 {
	switch {
	case count != 1:
		return distuv.Binomial{N: count, P: p, Src: r}.Rand()
	case r.Float64() < p:
		return 1
	}
	return 0
}

// sharesOf puts the true shares in the order of the labels.
func (t Truth) sharesOf(labels []string) ([]float64, error) {
	shares, total := make([]float64, len(labels)), 0.0
	for i, label := range labels {
		share, ok := t.Shares[label]
		if !ok || !(share >= 0) || len(t.Shares) != len(labels) {
			return nil, fmt.Errorf("--shares needs a share for each of %s, and no other", strings.Join(labels, ", "))
		}
		shares[i], total = share, total+share
	}
	if math.Abs(total-1) > 0.0101 { // thirds are written as 0.33
		return nil, fmt.Errorf("--shares must sum to 1, but sum to %.4g", total)
	}
	for i := range shares {
		shares[i] /= total
	}
	return shares, nil
}

// labelled draws the index of a label.
func labelled(shares []float64) Law {
	return Law{Name: "the given shares", Draw: func(r *rand.Rand, _ float64) float64 {
		u := r.Float64()
		for i, share := range shares {
			if u -= share; u < 0 {
				return float64(i)
			}
		}
		return float64(len(shares) - 1)
	}}
}
