package result

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/intake"
)

// Census describes a monitor's participants, over all its keys. Lists by arm have the control first.
type Census struct {
	Arms    []Flow        `json:"arms"`
	Strata  []Stratum     `json:"strata,omitempty"`
	Accrual []Accrued     `json:"accrual,omitempty"`
	Curves  [][]Surviving `json:"curves,omitempty"`
}

// Flow is what became of an arm's participants.
type Flow struct {
	Pending   int64 `json:"pending"`
	Withdrawn int64 `json:"withdrawn"`
	Analysed  int64 `json:"analysed"`
	// Sum is that of the analysed outcomes.
	Sum float64 `json:"sum"`
}

// Randomised is all of them.
func (f Flow) Randomised() int64 { return f.Pending + f.Withdrawn + f.Analysed }

func (f *Flow) add(unit intake.Participant) {
	switch unit.Status {
	case intake.Withdrawn:
		f.Withdrawn++
	case intake.Analysed:
		f.Analysed, f.Sum = f.Analysed+1, f.Sum+unit.Value
	default:
		f.Pending++
	}
}

// Stratum is the flow of each arm within one.
type Stratum struct {
	Label string `json:"label"`
	Arms  []Flow `json:"arms"`
}

// Accrued is how many had entered by a date.
type Accrued struct {
	Date time.Time `json:"date"`
	N    int64     `json:"n"`
}

// Surviving is a step of a Kaplan-Meier curve: the share with no event just after a time, and how many are still at risk then.
type Surviving struct {
	Time   float64 `json:"time"`
	Share  float64 `json:"share"`
	AtRisk int64   `json:"at_risk"`
}

// censusPoints is about the most that a curve has.
const censusPoints = 1000

// takeCensus is nil if the monitor has no records of its units to go through.
func takeCensus(m *engine.Metric) *Census {
	c := m.Definition().Config
	arms := 1
	if c.Arms != nil {
		arms += len(c.Arms.Treatment)
	}
	census, strata := &Census{Arms: make([]Flow, arms)}, map[string][]Flow{}
	var dates []time.Time
	followed, survival := make([][]intake.Participant, arms), c.Traits().Survival
	if !m.Census(func(unit intake.Participant) {
		if census.Arms[unit.Arm].add(unit); unit.Stratum != "" {
			if strata[unit.Stratum] == nil {
				strata[unit.Stratum] = make([]Flow, arms)
			}
			strata[unit.Stratum][unit.Arm].add(unit)
		}
		if !unit.Entered.IsZero() {
			dates = append(dates, unit.Entered)
		}
		if survival && unit.Status == intake.Analysed && (!c.Live() || !unit.Entered.IsZero()) {
			followed[unit.Arm] = append(followed[unit.Arm], unit)
		}
	}) {
		return nil
	}
	for _, label := range slices.Sorted(maps.Keys(strata)) {
		census.Strata = append(census.Strata, Stratum{label, strata[label]})
	}
	slices.SortFunc(dates, time.Time.Compare)
	for i, date := range dates {
		if i%(1+len(dates)/censusPoints) == 0 || i == len(dates)-1 {
			census.Accrual = append(census.Accrual, Accrued{date, int64(i + 1)})
		}
	}
	if slices.ContainsFunc(followed, func(units []intake.Participant) bool { return len(units) > 0 }) {
		for _, units := range followed {
			census.Curves = append(census.Curves, kaplanMeier(units))
		}
	}
	return census
}

// kaplanMeier multiplies, at each time, the share of those at risk who had no event. Those censored then were still at risk.
func kaplanMeier(units []intake.Participant) []Surviving {
	slices.SortFunc(units, func(a, b intake.Participant) int { return cmp.Compare(a.FollowUp, b.FollowUp) })
	now := Surviving{Share: 1, AtRisk: int64(len(units))}
	curve, stride := []Surviving{now}, int64(1+len(units)/censusPoints)
	for from, to := 0, 0; from < len(units); from = to {
		events := 0.0
		for ; to < len(units) && units[to].FollowUp == units[from].FollowUp; to++ {
			events += units[to].Value
		}
		now = Surviving{units[from].FollowUp, now.Share * (1 - events/float64(now.AtRisk)), int64(len(units) - to)}
		if curve[len(curve)-1].AtRisk-now.AtRisk >= stride || now.AtRisk == 0 {
			curve = append(curve, now)
		}
	}
	return curve
}

// Census returns that of a monitor, or nil. A blinded one has only the accrual, and how many entered and withdrew in all.
func (r Reader) Census(ctx context.Context, monitor string) (*Census, error) {
	view, err := r.Source.Query(ctx, Query{Monitor: monitor, Census: true, Limit: 1})
	if err != nil || view.Census == nil || view.Definition.Config.Shards > 1 {
		return nil, err
	}
	if sees, err := r.Sees(ctx, view.Definition.Config); sees || err != nil {
		return view.Census, err
	}
	var pooled Flow
	for _, arm := range view.Census.Arms {
		pooled.Pending, pooled.Withdrawn = pooled.Pending+arm.Pending+arm.Analysed, pooled.Withdrawn+arm.Withdrawn
	}
	return &Census{Arms: []Flow{pooled}, Accrual: view.Census.Accrual}, nil
}
