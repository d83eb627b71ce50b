package detect

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/monitord/monitord/eprocess"
)

// Design is all that must be fixed before a detector sees data.
type Design struct {
	// Model is what the stream does while nothing has changed. With nil, the detector is the rank
	// detector, which learns that from the stream.
	Model *eprocess.Design
	// Null is the model's θ while nothing has changed.
	Null float64
	// Direction says which changes matter.
	Direction eprocess.Side
	// FalseAlarmEvery is the least mean number of observations between false alarms.
	FalseAlarmEvery float64
	// Effect is the change to be quickest at, or 0: a distance from Null, or for rank a number of
	// standard deviations.
	Effect float64

	// Season is the length of a pattern that rank should expect. Period is the same in observations.
	Season time.Duration
	Period int64
	// AcceptAfter is how many observations a change must last for rank to take it as the new
	// baseline. 0 means DefaultAcceptAfter.
	AcceptAfter int64
}

// DefaultAcceptAfter is a day of five-minute values.
const DefaultAcceptAfter = 288

// Limits of a design.
const (
	leastFalseAlarmEvery = 10
	mostFalseAlarmEvery  = 1e15
)

// Model is a checked design. It never changes, so any number of detectors and goroutines can share one.
type Model struct {
	design       Design
	logThreshold float64
	newWatcher   func(*Model) watcher
	null         *eprocess.Model // nil for rank
	blank        []byte          // the state of a process that has seen nothing

	inRounds bool // two arms send rows of counts

	rankBets []rankBet
	bets     []bet
}

// New checks a design. Its error is a [*eprocess.DesignError].
func New(d Design) (*Model, error) {
	if !(d.FalseAlarmEvery >= leastFalseAlarmEvery && d.FalseAlarmEvery <= mostFalseAlarmEvery) {
		return nil, refuse("detect.false_alarm_every", "is a number of observations, from %v to %g, not %v",
			leastFalseAlarmEvery, mostFalseAlarmEvery, d.FalseAlarmEvery)
	}
	if !(d.Effect >= 0) || math.IsInf(d.Effect, 1) {
		return nil, refuse("detect.effect", "is a distance, so it must be above 0; detect.direction says which way")
	}
	d.AcceptAfter = cmp.Or(d.AcceptAfter, DefaultAcceptAfter)
	m := &Model{design: d, logThreshold: math.Log(d.FalseAlarmEvery)}
	build := m.buildRank
	if d.Model != nil {
		build = m.buildDeclared
	}
	if err := build(); err != nil {
		return nil, err
	}
	return m, nil
}

func (m *Model) buildRank() error {
	switch d := m.design; {
	case d.Season != 0 && d.Period != 0:
		return refuse("detect.period", "says the same as detect.season in other units: keep one")
	case d.Season != 0 && d.Season < time.Second:
		return refuse("detect.season", "must be at least 1s")
	case d.Period != 0 && d.Period < 2:
		return refuse("detect.period", "must be at least 2 observations")
	case d.AcceptAfter < warmUp:
		return refuse("detect.accept_after", "must be at least %d, since a baseline needs that many observations", warmUp)
	}
	m.rankBets, m.newWatcher = rankBets(m.design.Direction, m.design.Effect), newRank
	return nil
}

func (m *Model) buildDeclared() (err error) {
	d := *m.design.Model
	_, labels := d.Model.(eprocess.Multinomial)
	_, pair := d.Model.(eprocess.Simple)
	switch {
	case m.design.Season != 0 || m.design.Period != 0:
		return refuse("detect.season", "needs model.type rank: a declared null has no season")
	case d.Model == eprocess.Logrank{}:
		return refuse("detect", "a detector forgets old rows, so it can't follow who is at risk: give a row per participant with fields.duration, or count events with model.type poisson")
	case labels && d.Layout().Counts:
		return refuse("fields.count", "a multinomial detector takes one label a row: for counts, watch one label's share with model.type bernoulli")
	}
	d.Null, d.Alternative, d.Effect = m.design.Null, m.design.Direction, m.design.Effect
	if labels || pair {
		d.Alternative = eprocess.Both // their tests have no sides, though a label's share has
	}
	if m.null, err = eprocess.New(d); err != nil {
		return err
	}
	if m.bets, err = m.placeBets(); err != nil || m.bets != nil {
		m.newWatcher = newBetting
		return err
	}
	m.newWatcher, m.inRounds = newStaggered, d.Layout().TwoArms && d.Layout().Counts
	m.blank, err = m.null.NewProcess().AppendBinary(nil)
	return err
}

// Check says why an observation is impossible under the model, if it is.
func (m *Model) Check(o eprocess.Observation) error {
	switch {
	case m.null != nil:
		return m.null.Check(o)
	case !(math.Abs(o.Value) <= eprocess.MaxValue):
		return fmt.Errorf("numbers must be finite and no larger than %g", eprocess.MaxValue)
	case o.Count != 0 && !(o.Count >= 1/eprocess.MaxCount && o.Count <= eprocess.MaxCount):
		return fmt.Errorf("a count must be between 0 and %g, not %v", eprocess.MaxCount, o.Count)
	}
	return nil
}

func refuse(key, format string, args ...any) error {
	return &eprocess.DesignError{Field: key, Problem: fmt.Sprintf(format, args...)}
}
