package engine

import (
	"bytes"
	"math"
	"slices"
	"strings"

	"github.com/monitord/monitord/stream/row"
)

type hit struct {
	Position
	group     *group
	treatment int
}

// scan returns the first hypotheses after a position that match q: a page and one more, in order.
// It keeps at most two pages of them, however many there are.
func (m *monitor) scan(q *Query, after *Position) []hit {
	want := q.limit() + 1
	matches := m.matcher(q)
	var hits []hit
	var worst *Position
	trim := func() {
		slices.SortFunc(hits, func(a, b hit) int { return q.compare(a.Position, b.Position) })
		hits = hits[:min(len(hits), want)]
	}
	groups := m.groupsToScan(q, after)
	for i := range groups {
		// Walking the way that the order runs lets the first hits shut out the rest.
		g := groups[i]
		if q.Descending {
			g = groups[len(groups)-1-i]
		}
		for treatment := range g.hypotheses {
			if !matches(g, treatment) {
				continue
			}
			p := m.position(q.Order, g, treatment)
			if (after == nil || q.compare(p, *after) > 0) && (worst == nil || q.compare(p, *worst) < 0) {
				hits = append(hits, hit{p, g, treatment})
			}
		}
		if q.Order == ByArrival && len(hits) >= want {
			break
		}
		if len(hits) >= 2*want {
			trim()
			worst = new(hits[want-1].Position)
		}
	}
	trim()
	return hits
}

// groupsToScan narrows the search where the query allows it.
func (m *monitor) groupsToScan(q *Query, after *Position) []*group {
	around := func(id uint64) (before, through int) {
		ordinal := min(id/uint64(m.design.shards*m.design.width), math.MaxInt32<<16)
		i, found := m.search(int(ordinal))
		if found {
			return i, i + 1
		}
		return i, i
	}
	switch {
	case q.Hypothesis != nil:
		before, through := around(*q.Hypothesis)
		return m.groups[before:through]
	case q.Order == ByArrival && after != nil:
		before, through := around(after.ID)
		if q.Descending {
			return m.groups[:through]
		}
		return m.groups[before:]
	}
	var key []byte
	for _, field := range m.Config.By {
		value, given := q.Key[field]
		if !given {
			return m.groups
		}
		key = appendBytes(key, value)
	}
	if g := m.byKey.get(key); g != nil {
		return []*group{g}
	}
	return nil
}

func (m *monitor) matcher(q *Query) func(g *group, treatment int) bool {
	search := row.Fold(nil, []byte(q.Search))
	var folded []byte
	contains := func(value string) bool {
		folded = row.Fold(folded[:0], []byte(value))
		return bytes.Contains(folded, search)
	}
	return func(g *group, treatment int) bool {
		if q.Hypothesis != nil && *q.Hypothesis != m.hypothesisID(m.member(g, treatment)) ||
			len(q.Verdicts) > 0 && !slices.Contains(q.Verdicts, g.hypotheses[treatment].verdict()) {
			return false
		}
		if len(q.Key) == 0 && len(search) == 0 {
			return true
		}
		equal, found := 0, len(search) == 0
		for name, value := range m.design.keyValues(g.key, treatment) {
			if wanted, ok := q.Key[name]; ok && wanted == value {
				equal++
			}
			found = found || contains(value)
		}
		return found && equal == len(q.Key)
	}
}

func (m *monitor) position(order Order, g *group, treatment int) Position {
	h := &g.hypotheses[treatment]
	p := Position{ID: m.hypothesisID(m.member(g, treatment))}
	switch order {
	case ByKey:
		for _, value := range m.design.keyValues(g.key, absent) {
			if p.Text == "" {
				p.Text = value
			} else {
				p.Text = strings.Join([]string{p.Text, value}, "\x00")
			}
		}
	case BySize:
		p.Number = float64(h.n)
	case ByEvidence:
		if !h.ranked {
			h.rank, h.ranked = float32(min(max(m.design.logE(h), -math.MaxFloat32), math.MaxFloat32)), true
		}
		p.Number = float64(h.rank)
	}
	return p
}

func (d *design) logE(h *hypothesis) float64 {
	if h.detector != nil {
		return h.detector.Status().LogE
	}
	return d.evidence(h.process)
}
