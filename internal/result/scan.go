package result

import (
	"maps"
	"math"
	"slices"

	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/base/codec"
	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/selection"
)

type hit struct {
	Position
	engine.Hypothesis
}

// Run copies out a page of the hypotheses that an engine holds. It needs the engine to itself.
func (q Query) Run(e *engine.Engine) (View, error) { return q.RunInTurns(e, func() {}) }

// turnKeys is how many keys a search looks at before it lets the engine go on counting.
const turnKeys = 512

// RunInTurns is Run for a shared engine. A long search calls pause now and then, during which the engine may change.
func (q Query) RunInTurns(e *engine.Engine, pause func()) (View, error) {
	if q.Answer {
		return q.runAnswer(e)
	}
	m, err := e.Metric(q.Monitor)
	if err != nil {
		return View{}, err
	}
	after, err := q.after()
	if err != nil {
		return View{}, err
	}
	v := View{Definition: m.Definition(), Gate: m.Gate()}
	if q.Census {
		v.Census = takeCensus(m)
	}
	hits := q.pick(m)
	if q.Among == nil {
		hits, v.Matching = q.scan(m, after, pause)
	}
	v.Snapshots = make([]Placed, 0, len(hits))
	for _, hit := range hits {
		if q.Bare {
			v.Snapshots = append(v.Snapshots, Placed{engine.Snapshot{ID: hit.Position.ID}, hit.Position})
			continue
		}
		s := Placed{hit.Snapshot(), hit.Position}
		if q.History && q.Hypothesis != nil {
			s.History = hit.History()
		}
		if hit.Verdict() == decision.Reject && v.Priors == nil {
			v.Priors = map[int]*selection.Prior{m.Shard(): m.Prior()}
		}
		v.Snapshots = append(v.Snapshots, s)
	}
	v.cut(q.limit(), false)
	return v, nil
}

// pick returns those of q.Among that are kept here.
func (q *Query) pick(m *engine.Metric) (hits []hit) {
	for place, number := range q.Among {
		from, to := m.Around(number)
		for treatment := range (to - from) * m.Definition().Config.HypothesesPerKey() {
			if h := m.At(from, treatment); h.ID() == number {
				hits = append(hits, hit{Position{Number: float64(place)}, h})
			}
		}
	}
	return hits
}

// scan returns the first hypotheses after a position that match q: a page and one more, in order.
// It keeps at most two pages of them, however many there are.
func (q *Query) scan(m *engine.Metric, after *Position, pause func()) (hits []hit, matching int64) {
	want, treatments := q.limit()+1, m.Definition().Config.HypothesesPerKey()
	matches := q.matcher(append([]string{"arm"}, m.Definition().Config.By...))
	var worst *Position
	trim := func() {
		slices.SortFunc(hits, func(a, b hit) int { return q.Compare(a.Position, b.Position) })
		hits = hits[:min(len(hits), want)]
	}
	from, to := q.keysToScan(m, after)
	for looked := 1; from < to; looked++ {
		if looked%turnKeys == 0 {
			// Keys that expire meanwhile move the others.
			first, last := m.At(from, 0).ID(), m.At(to-1, 0).ID()
			pause()
			from, _ = m.Around(first)
			if _, to = m.Around(last); from >= to {
				break
			}
		}
		// Walking the way that the order runs lets the first hits shut out the rest.
		key := from
		if q.Descending {
			to--
			key = to
		} else {
			from++
		}
		for treatment := range treatments {
			h := m.At(key, treatment)
			if !matches(h) {
				continue
			}
			matching++
			if p := q.position(h); (after == nil || q.Compare(p, *after) > 0) && (worst == nil || q.Compare(p, *worst) < 0) {
				hits = append(hits, hit{p, h})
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
	return hits, matching
}

// keysToScan narrows the search where the query allows it.
func (q *Query) keysToScan(m *engine.Metric, after *Position) (from, to int) {
	switch {
	case q.Hypothesis != nil:
		return m.Around(*q.Hypothesis)
	case q.Order == ByArrival && after != nil:
		if from, to = m.Around(after.ID); q.Descending {
			return 0, to
		}
		return from, m.Keys()
	}
	var key []byte
	for _, field := range m.Definition().Config.By {
		value, given := q.Key[field]
		if !given {
			return 0, m.Keys()
		}
		key = codec.AppendBytes(key, value)
	}
	return m.Find(key)
}

// matcher takes the fields that a search may name.
func (q *Query) matcher(fields []string) func(engine.Hypothesis) bool {
	search := newKeySearch(q.Search, fields)
	return func(h engine.Hypothesis) bool {
		switch {
		case q.Hypothesis != nil && *q.Hypothesis != h.ID(), len(q.Verdicts) > 0 && !slices.Contains(q.Verdicts, h.Verdict()),
			q.Direction != "" && q.Direction != directionName(h.Direction()), q.Flagged && !h.Flagged():
			return false
		case len(q.Key) == 0:
			return search.matches(h)
		}
		equal := 0
		for name, value := range h.KeyValues() {
			if wanted, ok := q.Key[name]; ok && wanted == value {
				equal++
			}
		}
		return equal == len(q.Key) && search.matches(h)
	}
}

func (q *Query) position(h engine.Hypothesis) Position {
	p := Position{ID: h.ID()}
	switch q.Order {
	case ByKey:
		for _, value := range h.ByValues() {
			if p.Text == "" {
				p.Text = value
			} else {
				p.Text += "\x00" + value
			}
		}
	case BySize:
		p.Number = float64(h.N())
	case ByEvidence:
		p.Number = h.Rank()
	case ByEstimate:
		estimate, known := h.Estimate()
		if !known { // it comes last either way
			estimate = math.Inf(q.Compare(Position{Number: 1}, Position{}))
		}
		p.Number = clampFinite(estimate)
	}
	return p
}

// Evidence is the little of a hypothesis that a gauge needs.
type Evidence struct {
	Key  intake.Key
	N    int64
	LogE float64
}

// FirstEvidence lists that of a monitor's first hypotheses in an engine. Blinding must hide it.
func FirstEvidence(e *engine.Engine, monitor string, limit int) (list []Evidence) {
	m, err := e.Metric(monitor)
	if err != nil {
		return nil
	}
	treatments := m.Definition().Config.HypothesesPerKey()
	for i := range min(limit, m.Keys()*treatments) {
		h := m.At(i/treatments, i%treatments)
		list = append(list, Evidence{maps.Collect(h.KeyValues()), h.N(), h.LogE()})
	}
	return list
}
