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
	// origin is what is printed for no effect.
	origin float64
	// ratio says that the scale is the logarithm of what is printed.
	ratio bool
	// uneven says how far its confidence limits are from being even around it, as they are and as logarithms.
	uneven, unevenAsLogs float64

	// family is set for a count, whose scale is the variance-stabilising one. Its size is its trials or its exposure.
	family      *selection.CountFamily
	count, size float64
	// base is the rate that the count is compared with, and anchor the same as the scale takes it: where Value is 0.
	base, anchor float64
	// againstSample says that base is itself an estimate.
	againstSample bool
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
	return entry{family: selection.Successes, count: successes, size: trials}, nil
}

// fromEvents takes a count, and its exposure if there is one.
func fromEvents(numbers []float64) (entry, error) {
	e := entry{family: selection.Events, count: numbers[0], size: 1}
	if len(numbers) > 1 {
		e.size = numbers[1]
	}
	switch {
	case e.count != math.Floor(e.count) || e.count < 0:
		return entry{}, fmt.Errorf("a count must be a whole number from 0 up, not %v", e.count)
	case !(e.size > 1/MaxNumber):
		return entry{}, fmt.Errorf("an exposure must be positive, not %v", e.size)
	}
	return e, nil
}

func fromTwoArms(numbers []float64) (entry, error) {
	e, err := fromCounts(numbers)
	control, controlErr := fromCounts(numbers[2:])
	if err != nil {
		return e, err
	}
	e.compare(control.rate(), control.size)
	return e, controlErr
}

func (e *entry) rate() float64 { return e.count / e.size }

// compare measures a count from a rate that was itself found in a sample of this size.
func (e *entry) compare(rate, size float64) {
	e.base, e.anchor, e.againstSample = rate, e.meanMatched(rate, size), !math.IsInf(size, 1)
	e.Value, e.StdErr = e.fromAnchor(e.meanMatched(e.rate(), e.size)), math.Sqrt(1/e.size+1/size)
}

// meanMatched adds a quarter of an event, or of a success and of a failure. The scale's curvature takes as much off on
// average, which would make rows with few successes look lower than they are, and those with none significant.
func (e *entry) meanMatched(rate, size float64) float64 {
	if e.family == selection.Events {
		return rate + 0.25/size
	}
	return rate + (0.5-rate)/(2*size+1)
}

// fromAnchor puts a rate on the entry's scale. One that is out of range is out of reach.
func (e *entry) fromAnchor(rate float64) float64 {
	if rate < 0 || rate > e.family.From(e.family.Range.Hi) {
		return math.Copysign(math.Inf(1), rate)
	}
	return e.family.To(rate) - e.family.To(e.anchor)
}

func (e *entry) z() float64 { return e.Value / e.StdErr }

// printed carries a value from the entry's scale to the user's.
func (e *entry) printed(x float64) float64 {
	switch f := e.family; {
	case e.ratio:
		return min(e.origin*math.Exp(x), math.MaxFloat64)
	case f == nil || x == 0:
		return e.origin + x
	default:
		return f.From(min(max(f.To(e.anchor)+x, f.Range.Lo), f.Range.Hi)) + (e.origin - e.anchor)
	}
}

// plain is the estimate on the user's scale.
func (e *entry) plain() float64 {
	if e.family == nil {
		return e.printed(e.Value)
	}
	return e.rate() + (e.origin - e.base)
}

// scaled undoes printed.
func (e *entry) scaled(x float64) float64 {
	switch {
	case e.ratio:
		return math.Log(max(x, 0) / e.origin)
	case e.family == nil:
		return x - e.origin
	}
	return e.fromAnchor(x - (e.origin - e.anchor))
}

// valueAt is the Value that the entry would have with this plain estimate.
func (e *entry) valueAt(plain float64) float64 {
	switch {
	case math.IsInf(plain, 0):
		return plain
	case e.family == nil:
		return e.scaled(plain)
	}
	return e.fromAnchor(e.meanMatched(plain-(e.origin-e.base), e.size))
}
