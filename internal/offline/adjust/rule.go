package adjust

import (
	"errors"
	"fmt"
	"math"

	"github.com/monitord/monitord/internal/base/plain"
	"github.com/monitord/monitord/selection"
)

// Rule says which rows were selected. Set one of Region, Top and BestIn.
type Rule struct {
	// Region selects by a threshold on the estimate, or with OnZ on the z-value.
	Region *selection.Region
	OnZ    bool
	// Top selects so many of the largest estimates.
	Top int
	// BestIn is a column that parts the rows into groups. It selects the largest estimate of each, and measures
	// every row by its lead over the rest of its group.
	BestIn string
	// Lowest makes Top and BestIn select the smallest estimates.
	Lowest bool
}

func (r Rule) String() string {
	best, subject := "largest", "an estimate"
	if r.Lowest {
		best = "smallest"
	}
	if r.OnZ {
		subject = "z"
	}
	switch {
	case r.BestIn != "":
		return fmt.Sprintf("the %s of each %s", best, r.BestIn)
	case r.Top > 0:
		return fmt.Sprintf("the %s", best)
	case math.IsInf(r.Region.Below, -1):
		return fmt.Sprintf("%s of at least %s", subject, plain.Number(r.Region.Above))
	case math.IsInf(r.Region.Above, 1):
		return fmt.Sprintf("%s of at most %s", subject, plain.Number(r.Region.Below))
	}
	return fmt.Sprintf("%s of at least %s or at most %s", subject, plain.Number(r.Region.Above), plain.Number(r.Region.Below))
}

// A winner is a selected entry, with the region that selected it on its own scale.
type winner struct {
	*entry
	region selection.Region
	// share is the share of its rivals that a ranking selected, and 0 under a threshold.
	share float64
}

func (w winner) selected() selection.Selected {
	// Rounding between the scales must not leave a winner just outside its region.
	if r := &w.region; !r.Contains(w.Value) && r.Above-w.Value < w.Value-r.Below {
		r.Above = w.Value
	} else if !r.Contains(w.Value) {
		r.Below = w.Value
	}
	return w.region.Select(w.Estimate)
}

// centre measures each entry from the null: 0 by default, and for rates their pooled rate.
func (s *sheet) centre(null *float64) error {
	if s.describes != "rate" {
		if null == nil {
			return nil
		}
		if s.entries[0].trials > 0 {
			return errors.New("--null does not apply to counts with a control arm")
		}
		for i := range s.entries {
			s.entries[i].origin, s.entries[i].Value = *null, s.entries[i].Value-*null
		}
		return nil
	}
	var pooled entry
	for _, e := range s.entries {
		pooled.successes, pooled.trials = pooled.successes+e.successes, pooled.trials+e.trials
	}
	rate := pooled.rate()
	if null != nil {
		if rate = *null; rate < 0 || rate > 1 {
			return fmt.Errorf("--null must be a rate from 0 to 1, not %v", rate)
		}
	}
	for i := range s.entries {
		s.entries[i].origin = rate
		s.entries[i].compare(rate, math.Inf(1))
	}
	return nil
}

// winners applies a threshold or a ranking of the whole table.
func (r Rule) winners(entries []entry) (winners []winner) {
	if r.Top > 0 {
		chosen, edge := r.rank(entries, r.Top)
		for _, i := range chosen {
			e := &entries[i]
			winners = append(winners, winner{e, r.past(e.valueAt(edge)), float64(len(chosen)) / float64(len(entries))})
		}
		return winners
	}
	for i := range entries {
		switch e := &entries[i]; {
		case r.OnZ && r.Region.Contains(e.z()):
			winners = append(winners, winner{entry: e, region: selection.Region{Below: r.Region.Below * e.StdErr, Above: r.Region.Above * e.StdErr}})
		case !r.OnZ && r.Region.Contains(e.plain()):
			winners = append(winners, winner{entry: e, region: selection.Region{Below: e.valueAt(r.Region.Below), Above: e.valueAt(r.Region.Above)}})
		}
	}
	return winners
}

// rank returns the k best entries, and the plain estimate of the next.
func (r Rule) rank(entries []entry, k int) (chosen []int, edge float64) {
	sign := 1.0
	if r.Lowest {
		sign = -1
	}
	estimates := make([]selection.Estimate, len(entries))
	for i := range entries {
		estimates[i].Value = sign * entries[i].plain()
	}
	chosen, region := selection.Top(estimates, k)
	return chosen, sign * region.Above
}

func (r Rule) past(edge float64) selection.Region {
	if r.Lowest {
		return selection.Below(edge)
	}
	return selection.Above(edge)
}
