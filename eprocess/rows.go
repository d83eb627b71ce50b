package eprocess

import (
	"fmt"
	"math"
)

const (
	// MaxStrata is the most strata that a process compares the arms in.
	MaxStrata = 4096
	// MaxCovariates is the most covariates of a row, the first included.
	MaxCovariates = 8
)

// Blank returns the value of a covariate that is not known. The row counts, without that covariate's help.
func Blank() float64 { return math.NaN() }

// VarianceFromSquares returns the sample variance of count observations with this sum and sum of squares.
// It refuses sums that no observations can have.
func VarianceFromSquares(count, sum, squares float64) (float64, error) {
	// Exports round their sums, often to six digits.
	const rounding = 1e-5
	least := sum * sum / count
	switch {
	case !(squares >= least*(1-rounding)):
		return 0, fmt.Errorf("%v values that sum to %v have a sum of squares of at least %.6g, not %v",
			count, sum, least, squares)
	case count <= 1:
		return 0, nil
	}
	return max(squares-least, 0) / (count - 1), nil
}

// checkRows refuses the optional parts of a row where they have no meaning.
func (d *settings) checkRows() error {
	switch {
	case d.Variance && !d.Counts:
		return refuse("Model.Variance", "describes a row of several observations, and so needs Model.Counts")
	case d.Variance && d.Denominator:
		return refuse("Model.Variance", "says nothing of how the denominators vary: remove it, or Model.Denominator")
	case d.Strata && !d.TwoArms:
		return refuse("Design.Strata", "says where two arms are compared: remove it, or add Design.Arms")
	case d.Probabilities && (!d.TwoArms || d.Counts):
		return refuse("Design.Probabilities", "needs two arms, and a row for each unit")
	}
	return nil
}

// checkDetails refuses what can't be in the optional parts of a row.
func (m *Model) checkDetails(o *Observation) error {
	switch d := &m.design; {
	case d.Variance && !(o.Variance >= 0 && o.Variance <= MaxValue*MaxValue):
		return fmt.Errorf("a variance must be from 0 to %g, not %v", MaxValue*MaxValue, o.Variance)
	case d.Probabilities && !(o.Probability > 0 && o.Probability < 1):
		return fmt.Errorf("the chance of treatment must be between 0 and 1, not %v", o.Probability)
	case d.Strata && o.Stratum >= MaxStrata:
		return fmt.Errorf("there may be at most %d strata", MaxStrata)
	case d.Times && !(math.Abs(o.Time) <= MaxValue):
		return fmt.Errorf("a time must be finite and no larger than %g", MaxValue)
	case len(o.MoreCovariates) >= MaxCovariates:
		return fmt.Errorf("there may be at most %d covariates", MaxCovariates)
	}
	for i := range 1 + len(o.MoreCovariates) {
		if math.Abs(o.covariate(i)) > MaxValue {
			return fmt.Errorf("numbers must be finite and no larger than %g", MaxValue)
		}
	}
	return nil
}

// covariate returns the i-th of all the row's covariates.
func (o *Observation) covariate(i int) float64 {
	switch {
	case i == 0:
		return o.Covariate
	case i <= len(o.MoreCovariates):
		return o.MoreCovariates[i-1]
	}
	return Blank()
}

// deviations is the sum of the squared deviations of a row's observations from their own mean, if the row gives it.
func (m *Model) deviations(o *Observation) float64 {
	if !m.design.Variance {
		return 0
	}
	return o.Variance * (o.Count - 1)
}

// needsResiduals reports whether a model of two means must be tested as [Mean] is, since what is left of its
// values after a forecast has no known distribution.
func (d *settings) needsResiduals() bool { return d.Covariate || d.Denominator || d.Probabilities }
