package adjust

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/monitord/monitord/selection"
)

const (
	// The splines' degrees of freedom. Efron (2011) has 7 for z-values. Counts take fewer distinct values.
	splineFreedom, countFreedom = 7, 5
	// With fewer rows the spline follows the noise.
	tweedieRows = 200
	// unequalPrecision is by how much the rows' standard errors may differ.
	unequalPrecision = 0.1
)

// fitTweedie uses the formula for counts where they are all of one size, and else that for z-values.
func fitTweedie(entries []entry, z []float64) (func(*entry) float64, error) {
	first := entries[0]
	if slices.ContainsFunc(entries, func(e entry) bool { return math.Abs(e.StdErr/first.StdErr-1) > unequalPrecision }) {
		return nil, errors.New("tweedie needs rows of about equal precision: use --method empirical-bayes")
	}
	noFit := fmt.Errorf("tweedie needs at least %d rows, with no wide gap among them: "+
		"use --method empirical-bayes", tweedieRows)
	if len(entries) < tweedieRows {
		return nil, noFit
	}
	unlike := func(e entry) bool { return e.family == nil || e.againstSample || e.size != first.size }
	if !slices.ContainsFunc(entries, unlike) {
		counts := make([]float64, len(entries))
		for i, e := range entries {
			counts[i] = e.count
		}
		fit, err := selection.FitCountTweedie(first.family, counts, first.size, countFreedom)
		if err != nil {
			return nil, noFit
		}
		return func(e *entry) float64 { return fit.Rate(e.count) }, nil
	}
	fit, err := selection.FitTweedieSpline(z, splineFreedom)
	if err != nil {
		return nil, noFit
	}
	return func(e *entry) float64 {
		mean, _ := fit.Posterior(e.z())
		return e.printed(mean * e.StdErr)
	}, nil
}
