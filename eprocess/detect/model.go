package detect

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/monitord/monitord/eprocess"
)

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
	format       byte // of its stored states

	// A declared model and an objective have these.
	null     *eprocess.Model
	blank    []byte // the state of a process that has seen nothing
	inRounds bool   // two arms send rows of counts
	bets     []bet

	objective *Objective

	rank       *Rank
	rankBets   []rankBet
	strictness float64 // the e-folds that every limit owes to FalseAlarmEvery
}

// New checks a design. Its error is a [*eprocess.DesignError].
func New(d Design) (*Model, error) {
	distance := func(x float64) bool { return x >= 0 && x <= eprocess.MaxValue }
	switch {
	case d.Model == nil:
		return nil, refuse("Design.Model", "is missing")
	case !(d.FalseAlarmEvery >= leastFalseAlarmEvery && d.FalseAlarmEvery <= mostFalseAlarmEvery):
		return nil, refuse("Design.FalseAlarmEvery", "is a number of observations, from %v to %g, not %v",
			leastFalseAlarmEvery, mostFalseAlarmEvery, d.FalseAlarmEvery)
	case !distance(d.Effect):
		return nil, refuse("Design.Effect", "is a distance, so it must be above 0; Design.Direction says which way")
	case !distance(d.MinChange.Amount) || !distance(d.MinChange.Share):
		return nil, refuse("Design.MinChange", "is a distance, so it must be above 0; Design.Direction says which way")
	case d.AbsentAfter < 0:
		return nil, refuse("Design.AbsentAfter", "must be above 0")
	}
	m := &Model{design: d, logThreshold: math.Log(d.FalseAlarmEvery), format: firstFormat}
	if err := d.Model.build(m); err != nil {
		return nil, err
	}
	return m, nil
}

func (r Rank) build(m *Model) error {
	r.AcceptAfter = cmp.Or(r.AcceptAfter, DefaultAcceptAfter)
	switch {
	case r.Season != 0 && r.Period != 0:
		return refuse("Rank.Period", "says the same as Rank.Season in other units: keep one")
	case r.Season != 0 && r.Season < time.Second:
		return refuse("Rank.Season", "must be at least 1s")
	case r.Period != 0 && r.Period < 2:
		return refuse("Rank.Period", "must be at least 2 observations")
	case r.AcceptAfter < warmUp:
		return refuse("Rank.AcceptAfter", "must be at least %d, since a baseline needs that many observations", warmUp)
	case r.Limit != nil && !(math.Abs(r.Limit.Value) <= eprocess.MaxValue):
		return refuse("Limit.Value", "must be finite and no larger than %g", eprocess.MaxValue)
	case r.Limit != nil && r.Limit.Within < time.Second:
		return refuse("Limit.Within", "must be at least 1s: it is how long before the limit to raise the alarm")
	}
	// The constants were tuned at this FalseAlarmEvery. A stricter one adds its e-folds, and a margin for the
	// error of reaching so far beyond the data.
	const tunedFor, reachError = 10_000, 1.25
	m.strictness = reachError * math.Log(m.design.FalseAlarmEvery/tunedFor)
	m.rank, m.rankBets, m.newWatcher, m.format = &r, rankBets(m.design.Direction, m.design.Effect), newRank, secondFormat
	return nil
}

func (spec Declared) build(m *Model) (err error) {
	d := eprocess.Design{
		Model: spec.Model, Arms: spec.Arms, Null: spec.Null, Collection: spec.Collection,
		Alternative: m.design.Direction, Effect: m.design.Effect,
	}
	_, labels := d.Model.(eprocess.Multinomial)
	_, pair := d.Model.(eprocess.Simple)
	switch least := m.design.MinChange; {
	case d.Model == nil:
		return refuse("Declared.Model", "is missing")
	case d.Model == eprocess.Logrank{}:
		return refuse("Logrank.Durations", "is needed: a detector forgets old rows, so it can't follow who is at risk. "+
			"Give a row per participant, or count events with Model eprocess.Poisson")
	case labels && d.Layout().Counts:
		return refuse("Model.Counts", "a multinomial detector takes one label a row: "+
			"for counts, watch one label's share with Model eprocess.Bernoulli")
	case pair && least != MinChange{}:
		return refuse("Design.MinChange", "doesn't apply to Model eprocess.Simple, which has one change to find")
	case !labels && least.Share > 0 && least.of(d.Null) == 0:
		return refuse("Design.MinChange", "can't be a share of a null of 0: give an amount")
	}
	if labels || pair {
		d.Alternative = eprocess.Both // their tests have no sides, though a label's share has
	}
	if m.null, err = eprocess.New(d); err != nil {
		return err
	}
	if m.bets, err = m.placeBets(); err != nil || m.bets != nil {
		m.newWatcher = func(m *Model) watcher { return &alternation{phases: newBetting(m)} }
		return err
	}
	lo, hi := m.null.Range()
	for _, side := range sides(m.design.Direction) {
		if edge := m.edge(d.Null, side); edge != d.Null && (edge <= lo || edge >= hi) {
			return refuse("Design.MinChange", "reaches beyond the parameter's range")
		}
	}
	m.newWatcher = func(m *Model) watcher { return &alternation{phases: &staggered{model: m}} }
	m.inRounds = d.Layout().TwoArms && d.Layout().Counts
	m.blank, err = m.null.NewProcess().AppendBinary(nil)
	return err
}

// edge is where the changes that matter begin, on one side of a null.
func (m *Model) edge(null float64, side eprocess.Side) float64 {
	return null + float64(side)*m.design.MinChange.of(null)
}

func (o Objective) build(m *Model) error {
	switch o.Period = cmp.Or(o.Period, DefaultBudgetPeriod); {
	case m.design.Direction == eprocess.Both:
		return refuse("Design.Direction", "must say which side of an objective is bad")
	case !(o.Rate > 0 && o.Rate < 1):
		return refuse("Design.Null", "must be between 0 and 1, or there is no error budget")
	case o.Period < time.Minute:
		return refuse("Objective.Period", "must be at least 1m")
	case o.RowEvery < 0:
		return refuse("Objective.RowEvery", "must be above 0")
	}
	err := Declared{Model: eprocess.Bernoulli{Counts: o.Counts}, Null: o.Rate}.build(m)
	m.objective, m.newWatcher, m.format = &o, newBudget, secondFormat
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

func refuse(field, format string, args ...any) error {
	return &eprocess.DesignError{Field: field, Problem: fmt.Sprintf(format, args...)}
}
