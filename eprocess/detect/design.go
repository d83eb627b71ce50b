package detect

import (
	"math"
	"time"

	"github.com/monitord/monitord/eprocess"
)

// Design is all that must be fixed before a detector sees data.
type Design struct {
	// Model is what the stream does while nothing has changed: [Rank], [Declared] or [Objective].
	Model ModelSpec
	// Direction says which changes matter.
	Direction eprocess.Side
	// FalseAlarmEvery is the least mean number of observations between false alarms, from 10 to 10¹⁵.
	FalseAlarmEvery float64
	// Effect is the change to be quickest at, or 0: a distance from the null, or for Rank a number of
	// standard deviations.
	Effect float64
	// MinChange is the least change that raises an alarm.
	MinChange MinChange
	// AbsentAfter is the silence at which [Detector.Silent] raises an alarm, or 0 for never.
	AbsentAfter time.Duration
}

// MinChange is the larger of an amount, in the units of the values, and a share of the baseline.
type MinChange struct{ Amount, Share float64 }

func (c MinChange) of(baseline float64) float64 { return max(c.Amount, c.Share*math.Abs(baseline)) }

// ModelSpec is [Rank], [Declared] or [Objective].
type ModelSpec interface{ build(m *Model) error }

// Rank learns what is normal from the stream.
type Rank struct {
	// Season is the length of a pattern to expect, and Period is the same in observations. With neither, a daily
	// or weekly pattern is used once it has shown.
	Season time.Duration
	Period int64
	// Location is whose clock the season follows. With nil, it is the clock of each observation's time.
	Location *time.Location
	// AcceptAfter is how many observations a change must last to become the baseline. 0 means DefaultAcceptAfter.
	AcceptAfter int64
	// Limit, unless nil, raises an alarm before the values reach it.
	Limit *Limit
}

// DefaultAcceptAfter is a day of five-minute values.
const DefaultAcceptAfter = 288

// Limit is a value that the series must not reach, and how long before that to raise the alarm.
type Limit struct {
	Value  float64
	Within time.Duration
}

// Declared is a stream whose θ is Null while nothing has changed.
type Declared struct {
	Model eprocess.ModelSpec
	// Arms is nil for one sample.
	Arms eprocess.Comparison
	Null float64
	// Collection is nil for the default.
	Collection eprocess.CollectionSpec
}

// Objective is a rate of events that must stay on one side of Rate, over each Period. Design.Direction is the bad
// side. An alarm needs evidence that the objective is being missed, and a share of its error budget burnt.
type Objective struct {
	Rate float64
	// Counts says that a row has Value events among Count trials. Otherwise it is one trial.
	Counts bool
	// Period is that of the budget. 0 means DefaultBudgetPeriod.
	Period time.Duration
	// RowEvery, unless 0, is the time between rows, and their own times are not used.
	RowEvery time.Duration
}

// DefaultBudgetPeriod is the usual period of a service level objective.
const DefaultBudgetPeriod = 30 * 24 * time.Hour
