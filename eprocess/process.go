// Package eprocess holds statistical models whose evidence may be looked at after every observation.
//
// A [Design] names a model and a collection, and [New] checks it. The [Model] then makes a [Process]
// for each stream of observations: a small state that gives an e-value S against every value of the
// parameter θ. Whenever the process is stopped, S at the true θ has a mean of at most 1, so it ever
// reaches 1/α with a chance of at most α. Tests, the [Interval] and Grünwald's e-posterior 1/S all
// follow from that. Every e-value is a natural logarithm.
package eprocess

import "encoding"

// Arm is one side of a comparison.
type Arm uint8

// A process for one sample ignores the arm.
const (
	Control Arm = iota
	Treatment
)

// Side says where an alternative lies.
type Side int8

// The sides of a value of θ.
const (
	Below Side = -1
	Both  Side = 0
	Above Side = 1
)

// Observation is one row of data. A model reads only the fields that its design asks for.
type Observation struct {
	Arm Arm
	// Entry, for a live logrank test, says that a participant has come to be at risk.
	Entry bool
	// Stratum, in a design with Strata, numbers the unit's stratum from 0 and below [MaxStrata].
	Stratum uint16
	Value   float64
	// Count, in a model with Counts, is how many observations Value is the sum of, or for [Poisson] the exposure.
	Count float64
	// Duration, for logrank from a table, is the time to the event (Value 1) or to censoring (Value 0).
	Duration float64
	// Covariate is [Blank] where it is not known.
	Covariate float64
	// MoreCovariates are those after the first, in a fixed order. A process does not keep the slice.
	MoreCovariates []float64
	Denominator    float64
	// Variance, in a model with Variance, is the sample variance of the row's Count observations.
	Variance float64
	// Probability, in a design with Probabilities, is the chance that the unit had of getting the treatment.
	Probability float64
	// Time, for a live logrank test with Times, is when this happened, in any unit.
	Time float64
	Bookkeeping
}

// Bookkeeping places a row in its stream. [Roster] and [SampleRatio] work it out for the designs that can use it.
type Bookkeeping struct {
	// MidRound, for rows of counts in two arms, says that rows of the same period are still to come, so that
	// the arms must not be compared yet.
	MidRound bool
	// Serial, for a live logrank test, numbers the participants in rising order of entry. An event or a
	// censoring carries the number of its participant's entry.
	Serial int64
}

// Summary describes the data in plain terms. It holds no NaN, and only Lo and Hi may be infinite.
type Summary struct {
	N int64
	// Known is false while there are too few data for an estimate.
	Known    bool
	Estimate float64
	// Undefined says why θ has no meaning for the data so far, as for a ratio with nothing to divide by.
	Undefined string
	// StdErr is the fixed-sample standard error of Estimate, or 0 while that is unknown.
	StdErr float64
	// Lo and Hi are the ends of the range of θ.
	Lo, Hi float64
	// Stepped says that the evidence has jumps or corners in θ, as it does for a quantile, and for t and logrank on few data.
	Stepped bool
	// Arms is indexed by [Arm], and is zero for one sample.
	Arms [2]ArmSummary
	// exposure is what each arm's rate is measured over, where that is not its N.
	exposure [2]float64
	// tail is set where rare values that have yet to be seen could move θ.
	tail openTail
}

// size is what an arm's Mean is taken over.
func (s *Summary) size(arm Arm) float64 {
	if s.exposure[arm] > 0 {
		return s.exposure[arm]
	}
	return float64(s.Arms[arm].N)
}

// events is an arm's total.
func (s *Summary) events(arm Arm) float64 { return s.size(arm) * s.Arms[arm].Mean }

// ArmSummary describes one arm. Mean is its mean, rate or quantile, or for logrank its share with an event.
type ArmSummary struct {
	N    int64
	Mean float64
	// Undefined says that the arm has rows but no Mean, as they have nothing to divide by.
	Undefined bool
}

// Collection is an e-value against each value of θ.
type Collection interface {
	// LogE is ln S against θ, for alternatives on both sides. It is +Inf where the data rule θ out.
	LogE(theta float64) float64
	Summary() Summary
}

// Discrete is a collection whose θ may take only a few values.
type Discrete interface {
	// Support returns them in rising order, or nil if θ is continuous after all.
	Support() []float64
}

// Process is a collection that grows with the data. Its answers depend on the observations alone:
// no query changes it. It is not safe for use by one goroutine while another calls Observe.
type Process interface {
	Collection
	// Observe adds an observation that has passed [Model.Check].
	Observe(o Observation)
	// Evidence is the log e-value against θ for alternatives on one side, or on both. With Above it
	// holds against all lower values too, and with Below against all higher ones.
	Evidence(theta float64, side Side) float64
	// Reaches reports whether Evidence is at least logThreshold, and is much cheaper when it is not.
	Reaches(theta float64, side Side, logThreshold float64) bool
	// Fault says which assumption of the model the data contradict as they stand, or is empty.
	Fault() string
	encoding.BinaryAppender
	// UnmarshalBinary restores what AppendBinary wrote for a process of the same design.
	encoding.BinaryUnmarshaler
}

// SurvivalProcess is the process of a live logrank test.
type SurvivalProcess interface {
	Process
	// AtRisk is how many participants of an arm have entered and not left.
	AtRisk(Arm) int64
}
