package adjust

import (
	"errors"
	"fmt"
	"math"

	"github.com/monitord/monitord/selection"
)

// An entry is a row of the table, as an estimate on a scale where it is normal and no effect is 0.
type entry struct {
	selection.Estimate
	name, group string
	line        int
	// For counts the scale is the variance-stabilising one, and base is the rate that they are compared with.
	successes, trials, base float64
	// anchor is base as the scale takes it: the rate at which Value is 0.
	anchor float64
	// origin is what is printed for no effect.
	origin float64
}

// Limits on a row, which keep every square finite.
const (
	MaxNumber = 1e50
	maxZ      = 1e5
)

func fromEstimate(numbers []float64) (entry, error) {
	if !(numbers[1] > 1/MaxNumber) {
		return entry{}, fmt.Errorf("a standard error must be positive, not %v", numbers[1])
	}
	return entry{Estimate: selection.Estimate{Value: numbers[0], StdErr: numbers[1]}}, nil
}

func fromZ(numbers []float64) (entry, error) { return fromEstimate([]float64{numbers[0], 1}) }

// fromCounts leaves the entry to be compared with a rate.
func fromCounts(numbers []float64) (entry, error) {
	successes, trials := numbers[0], numbers[1]
	switch {
	case successes != math.Floor(successes) || trials != math.Floor(trials) || successes < 0:
		return entry{}, fmt.Errorf("counts must be whole numbers from 0 up, not %v of %v", successes, trials)
	case trials < 1:
		return entry{}, errors.New("there are no trials")
	case successes > trials:
		return entry{}, fmt.Errorf("there are more successes than trials: %v of %v", successes, trials)
	}
	return entry{successes: successes, trials: trials}, nil
}

func fromTwoArms(numbers []float64) (entry, error) {
	e, err := fromCounts(numbers)
	control, controlErr := fromCounts(numbers[2:])
	if err != nil {
		return e, err
	}
	e.compare(control.rate(), control.trials)
	return e, controlErr
}

func (e *entry) rate() float64 { return e.successes / e.trials }

// compare measures counts from a rate that was itself found in so many trials.
func (e *entry) compare(rate, trials float64) {
	e.base, e.anchor, e.StdErr = rate, meanMatched(rate, trials), math.Sqrt(1/e.trials+1/trials)
	e.Value = e.fromAnchor(meanMatched(e.rate(), e.trials))
}

// meanMatched adds a quarter of a success and of a failure. The scale's curvature takes as much off on average, which
// would make rows with few successes look lower than they are, and those with none significant.
func meanMatched(rate, trials float64) float64 { return rate + (0.5-rate)/(2*trials+1) }

// fromAnchor puts a rate on the entry's scale. One that is out of range is out of reach.
func (e *entry) fromAnchor(rate float64) float64 {
	if rate < 0 || rate > 1 {
		return math.Copysign(math.Inf(1), rate)
	}
	return selection.Bernoulli.To(rate) - selection.Bernoulli.To(e.anchor)
}

func (e *entry) z() float64 { return e.Value / e.StdErr }

// printed carries a value from the entry's scale to the user's.
func (e *entry) printed(x float64) float64 {
	if e.trials == 0 {
		return e.origin + x
	}
	scale := selection.Bernoulli
	if x == 0 {
		return e.origin
	}
	return scale.From(min(max(scale.To(e.anchor)+x, scale.Range.Lo), scale.Range.Hi)) + (e.origin - e.anchor)
}

// plain is the estimate on the user's scale.
func (e *entry) plain() float64 {
	if e.trials == 0 {
		return e.origin + e.Value
	}
	return e.rate() + (e.origin - e.base)
}

// scaled undoes printed.
func (e *entry) scaled(x float64) float64 {
	if e.trials == 0 {
		return x - e.origin
	}
	return e.fromAnchor(x - (e.origin - e.anchor))
}

// valueAt is the Value that the entry would have with this plain estimate.
func (e *entry) valueAt(plain float64) float64 {
	if e.trials == 0 || math.IsInf(plain, 0) {
		return plain - e.origin
	}
	return e.fromAnchor(meanMatched(plain-(e.origin-e.base), e.trials))
}
