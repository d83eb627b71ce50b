package result

import (
	"context"
	"slices"
	"time"
)

// Accrual returns the sizes that a hypothesis has had, and when. It is quick, since it works out no evidence.
func (r Reader) Accrual(ctx context.Context, monitor string, number uint64) ([]Moment, error) {
	view, sees, err := r.view(ctx, Query{Monitor: monitor, Hypothesis: &number, History: true})
	if err != nil || len(view.Snapshots) == 0 {
		return nil, err
	}
	return accrual(view, sees), nil
}

func accrual(view View, sees bool) (trail []Moment) {
	c := view.Definition.Config
	// With several treatments the trail counts some of the arms, and in live survival its points follow the events.
	if !sees && (c.HypothesesPerKey() > 1 || c.Live()) {
		return nil
	}
	for _, point := range view.Snapshots[0].History {
		if !sees && c.Traits().Survival { // its times are those of events
			point.Time = time.Time{}
		}
		trail = append(trail, Moment{N: point.N, Received: point.Received, Time: point.Time})
	}
	return trail
}

// Pace is how fast a hypothesis has lately grown.
type Pace struct {
	PerDay float64
	// OwnTimes says that it is by the times in the rows, and not by when they were received.
	OwnTimes bool
}

// PaceOf measures it over the later half of a trail. It is zero if that half came all at once, as a file does.
func PaceOf(trail []Moment) Pace {
	const leastSpan = time.Minute
	own := slices.ContainsFunc(trail, func(m Moment) bool { return !m.Time.IsZero() })
	when := func(m Moment) time.Time {
		if own {
			return m.Time
		}
		return m.Received
	}
	trail = slices.DeleteFunc(slices.Clone(trail), func(m Moment) bool { return when(m).IsZero() })
	if len(trail) < 2 {
		return Pace{}
	}
	last := trail[len(trail)-1]
	first := max(0, slices.IndexFunc(trail, func(m Moment) bool { return 2*m.N > last.N })-1)
	for first > 0 && when(last).Sub(when(trail[first])) < leastSpan {
		first--
	}
	span := when(last).Sub(when(trail[first]))
	if span < leastSpan {
		return Pace{}
	}
	// Rows that came in one batch with the first were not gathered during the span.
	start := when(trail[first])
	for when(trail[first+1]).Sub(start) < span/100 {
		first++
	}
	return Pace{float64(last.N-trail[first].N) / when(last).Sub(when(trail[first])).Hours() * 24, own}
}
