package adjust

import (
	"fmt"
	"math"

	"github.com/monitord/monitord/selection"
)

// limitNames gives the usual names of a confidence limit from its short ones: lower, ci_lower, conf_low, lower_95.
func limitNames(words ...string) (names []string) {
	for _, word := range words {
		names = append(names, word, "ci_"+word, "conf_"+word, word+"_ci", word+"_95", word+"95", word+"_limit")
	}
	return names
}

// fromLimits takes an estimate with its lower and upper confidence limits.
func (c Columns) fromLimits(numbers []float64) (entry, error) {
	estimate, lower, upper := numbers[0], numbers[1], numbers[2]
	if err := checkLimits(estimate, lower, upper); err != nil {
		return entry{}, err
	}
	z := selection.Credible(selection.Normal{SD: 1}, c.LimitsLevel).Hi
	e, err := fromEstimate([]float64{estimate, (upper - lower) / (2 * z)})
	e.uneven, e.unevenAsLogs = unevenness(estimate, lower, upper), math.Inf(1)
	if lower > 0 {
		e.unevenAsLogs = unevenness(math.Log(estimate), math.Log(lower), math.Log(upper))
	}
	return e, err
}

// fromRatio is fromLimits for a ratio, whose logarithm is normal.
func (c Columns) fromRatio(numbers []float64) (entry, error) {
	if err := checkLimits(numbers[0], numbers[1], numbers[2]); err != nil {
		return entry{}, err
	}
	if numbers[1] <= 0 {
		return entry{}, fmt.Errorf("a ratio's lower limit must be above 0, not %v", numbers[1])
	}
	e, err := c.fromLimits([]float64{math.Log(numbers[0]), math.Log(numbers[1]), math.Log(numbers[2])})
	return entry{Estimate: e.Estimate, origin: 1, ratio: true}, err
}

func checkLimits(estimate, lower, upper float64) error {
	if !(lower <= estimate && estimate <= upper && lower < upper) {
		return fmt.Errorf("%v is not between the limits %v and %v", estimate, lower, upper)
	}
	return nil
}

// unevenness is how far an estimate is from the middle of its limits, as a share of their distance.
func unevenness(estimate, lower, upper float64) float64 {
	return math.Abs((lower+upper)/2-estimate) / (upper - lower)
}

// lopsided reports whether estimates with limits look like ratios, which would all pass for far from no effect.
func (s *sheet) lopsided() bool {
	// Rounding alone seldom moves an estimate by this share, on average.
	const beyondRounding = 0.01
	var uneven, asLogs float64
	for _, e := range s.entries {
		uneven, asLogs = uneven+e.uneven, asLogs+e.unevenAsLogs
	}
	return uneven > beyondRounding*float64(len(s.entries)) && asLogs < uneven/2
}
