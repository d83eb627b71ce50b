package adjust

import (
	"math"

	"github.com/monitord/monitord/stream/row"
)

// leads replaces each entry by its lead over the rest of its group, and returns the winner of each group.
//
// The rest are pooled by precision. The lead is then independent of the differences among them, so given those, an
// entry wins exactly when its lead passes that of the runner-up.
func (s *sheet) leads(rule Rule) (winners []winner) {
	var order []string
	groups := map[string][]entry{}
	for _, e := range s.entries {
		name := string(row.Fold(nil, []byte(e.group)))
		if groups[name] == nil {
			order = append(order, name)
		}
		groups[name] = append(groups[name], e)
	}
	s.entries = s.entries[:0]
	for _, name := range order {
		group := groups[name]
		if len(group) == 1 {
			s.refusals = append(s.refusals, Refusal{group[0].line, "it is alone in its group"})
			continue
		}
		best, runnerUp := rule.rank(group, 1)
		for i, rest := range others(group) {
			e := group[i]
			e.group = group[0].group
			if e.family != nil {
				e.compare(rest.mean(), rest.weight)
			} else {
				e.Value, e.StdErr = e.Value-rest.mean(), math.Sqrt(e.StdErr*e.StdErr+1/rest.weight)
			}
			s.entries = append(s.entries, e)
			if i == best[0] {
				lead := &s.entries[len(s.entries)-1]
				edge := runnerUp - rest.mean()
				if e.ratio {
					edge = runnerUp / math.Exp(rest.mean())
				}
				region := rule.past(lead.valueAt(edge))
				winners = append(winners, winner{entry: lead, region: region, share: 1 / float64(len(group))})
			}
		}
	}
	return winners
}

type pool struct{ sum, weight float64 }

func (p pool) mean() float64 { return p.sum / p.weight }

func (p pool) with(e *entry) pool {
	if e.family != nil {
		return pool{p.sum + e.count, p.weight + e.size}
	}
	precision := 1 / (e.StdErr * e.StdErr)
	return pool{p.sum + precision*e.Value, p.weight + precision}
}

// others pools all but each entry. It adds from both ends, since taking a precise entry off the total would cancel.
func others(group []entry) []pool {
	pools := make([]pool, len(group))
	for i := 1; i < len(group); i++ {
		pools[i] = pools[i-1].with(&group[i-1])
	}
	var after pool
	for i := len(group) - 1; i >= 0; i-- {
		pools[i] = pool{pools[i].sum + after.sum, pools[i].weight + after.weight}
		after = after.with(&group[i])
	}
	return pools
}
