package intake

import (
	"cmp"
	"slices"

	"github.com/monitord/monitord/internal/base/codec"
)

// replaceTotals makes a key's evidence that of its arms' latest totals. They are judged as they stand and never
// differenced, since earlier units go on converting and a report may be missing.
func (p *Population) replaceTotals(m *Metric, in *input) {
	list := &p.scratch.facts
	list.reset()
	stored, _ := p.get(p.ledgerKey(tagTotals, in.key, nil))
	list.decode(stored)
	// Here a fact's event is its number among the rows since the last look, or 0 if it has been looked at.
	facts, next := list.facts, fact{in.head, in.values}
	for _, f := range facts {
		next.event = max(next.event, f.event)
	}
	next.event++
	i, found := slices.BinarySearchFunc(facts, next, func(a, b fact) int {
		return cmp.Or(cmp.Compare(a.stratum, b.stratum), cmp.Compare(a.arm, b.arm))
	})
	corrected := false
	if !found {
		facts = slices.Insert(facts, i, next)
	} else {
		before, now := &facts[i].values[0], &in.values[0]
		if in.at < facts[i].at || in.timed && in.at == facts[i].at && before.same(now) {
			return // late, or a repeat
		}
		corrected = now.Count < before.Count || in.timed && in.at == facts[i].at
		facts[i] = next
	}

	m.sink.RewindKey()
	for _, f := range facts {
		o := &p.scratch.outcome
		m.outcomeOf(o, &f.head, &f.values[0])
		o.Held = true
		m.emit(o)
	}
	if m.sink.EndTable(); corrected {
		m.Counts.Corrected++
		m.sink.Amend()
	}
	level := !p.holds() && m.level(facts, corrected)
	b := p.scratch.value[:0]
	for _, f := range facts {
		if level {
			f.event = 0
		}
		b = appendFact(b, &f.head, f.values)
	}
	p.scratch.value = b
	if p.put(p.ledgerKey(tagTotals, in.key, nil), b); level {
		m.sink.LookAtKey(codec.Time(in.at))
	}
}

// level reports whether the arms' totals cover the same time, so that they can be compared.
func (m *Metric) level(facts []fact, corrected bool) bool {
	shares := m.design.Shares
	if len(shares) == 0 {
		return true
	}
	counts, total := make([]float64, len(shares)), 0.0
	fresh, sameTime, again := len(facts) >= len(shares), facts[0].timed, false
	for _, f := range facts {
		counts[f.arm], total = counts[f.arm]+f.values[0].Count, total+f.values[0].Count
		fresh, sameTime = fresh && f.event != 0, sameTime && f.at == facts[0].at
		again = again || f.event >= 2*uint64(len(facts))
	}
	if sameTime && len(facts)%len(shares) == 0 {
		return true
	}
	// Otherwise the counts must be in their planned shares, to within what chance exceeds once in a thousand.
	pearson := 0.0
	for arm, share := range shares {
		pearson += (counts[arm] - share*total) * (counts[arm] - share*total) / (share * total)
	}
	inShares := pearson <= 8+3*float64(len(shares)-1)
	// If they are not, even after two reports of each arm, that is for the sample-ratio guard to see.
	return (fresh || corrected) && (inShares || again && !facts[0].timed)
}
