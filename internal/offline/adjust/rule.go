package adjust

import (
	"cmp"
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
	// FirstLook, if set, is the share of each row's data to which Region was applied. Every row then passed it.
	FirstLook float64
}

func (r Rule) String() string {
	if share := r.FirstLook; share > 0 {
		r.FirstLook = 0
		return fmt.Sprintf("%s in the first %s of the data", r.String(), plain.Percent(share))
	}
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
	return fmt.Sprintf("%s of at least %s or at most %s",
		subject, plain.Number(r.Region.Above), plain.Number(r.Region.Below))
}

// A winner is a selected entry, with the region that selected it on its own scale.
type winner struct {
	*entry
	region selection.Region
	// share is the share of its rivals that a ranking selected, and 0 under a threshold.
	share float64
	// firstLook is as in Rule.
	firstLook float64
}

// passedAbove reports whether the winner is at the upper part of its region.
func (w winner) passedAbove() bool { return w.region.Above-w.Value < w.Value-w.region.Below }

func (w winner) selected() selection.Selected {
	if w.firstLook > 0 {
		return w.region.SelectEarly(w.Estimate, w.firstLook)
	}
	// Rounding between the scales must not leave a winner just outside its region.
	if r := &w.region; !r.Contains(w.Value) && w.passedAbove() {
		r.Above = w.Value
	} else if !r.Contains(w.Value) {
		r.Below = w.Value
	}
	return w.region.Select(w.Estimate)
}

// centre measures each entry from the null: 0 by default, 1 for ratios, and for rates their pooled rate.
func (s *sheet) centre(null *float64) error {
	if s.describes != "rate" {
		if null == nil {
			return nil
		}
		switch first := s.entries[0]; {
		case first.family != nil:
			return errors.New("--null does not apply to counts with a control arm")
		case first.ratio && *null <= 0:
			return fmt.Errorf("--null must be a ratio above 0, not %v", *null)
		}
		for i := range s.entries {
			e := &s.entries[i]
			e.origin, e.Value = *null, e.Value-e.scaled(*null)
		}
		return nil
	}
	var pooled entry
	for _, e := range s.entries {
		pooled.count, pooled.size = pooled.count+e.count, pooled.size+e.size
	}
	rate := pooled.rate()
	if null != nil {
		if rate = *null; rate < 0 || rate > 1 && s.entries[0].family == selection.Successes {
			return fmt.Errorf("--null must be a rate from 0 to 1, or for events from 0 up, not %v", rate)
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
		share := float64(len(chosen)) / float64(len(entries))
		for _, i := range chosen {
			e := &entries[i]
			winners = append(winners, winner{entry: e, region: r.past(e.valueAt(edge)), share: share})
		}
		return winners
	}
	for i := range entries {
		e := &entries[i]
		seen, region := e.plain(), selection.Region{Below: e.valueAt(r.Region.Below), Above: e.valueAt(r.Region.Above)}
		if r.OnZ {
			stdErr := e.StdErr / math.Sqrt(cmp.Or(r.FirstLook, 1))
			seen, region = e.z(), selection.Region{Below: r.Region.Below * stdErr, Above: r.Region.Above * stdErr}
		}
		if r.FirstLook > 0 || r.Region.Contains(seen) {
			winners = append(winners, winner{entry: e, region: region, firstLook: r.FirstLook})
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
