package intake

import (
	"time"

	"github.com/monitord/monitord/internal/base/codec"
)

// mostInCensus is the most units that a census goes through, since the engine waits for it.
const mostInCensus = 200_000

// Participant is a unit as a report describes it.
type Participant struct {
	Arm     int
	Stratum string
	Entered time.Time // zero if rows have no times
	Status  Standing
	// Value is its outcome. In survival it is 1 for an event, after FollowUp: days, unless the durations are the user's own.
	Value, FollowUp float64
}

// Standing is where a unit is in a study.
type Standing int

// The standings.
const (
	Pending Standing = iota
	Analysed
	Withdrawn
)

// Census visits every unit that has entered, and changes nothing. It reports false if units have no records here,
// or are too many.
func (m *Metric) Census(visit func(Participant)) bool {
	p := m.population
	switch {
	case m.config == nil || p.entered > mostInCensus || p.old != nil || p.kind == table && len(p.Sources()) > 1:
		return false
	case p.kind == table:
		m.censusOfTable(visit)
	case p.keepsUnits():
		m.censusOfRoster(visit)
	default:
		return false
	}
	return true
}

func (m *Metric) censusOfTable(visit func(Participant)) {
	p, list := m.population, &m.population.scratch.facts
	seen := map[string]bool{}
	for _, r := range [...]run{p.tables[0], p.removed} {
		for _, body := range p.rowsOf(r) {
			t := decodeTableRow(body)
			if name := string(t.key) + string(t.unit); !seen[name] {
				seen[name] = true
				list.reset()
				list.decode(t.fact)
				m.describe(list.facts, r.number == p.removed.number, p.dueInTable(list.facts[0].start), false, visit)
			}
		}
	}
}

func (m *Metric) censusOfRoster(visit func(Participant)) {
	p := m.population
	cursor := p.roster.cursor
	defer p.roster.seek(cursor)
	gone := map[string]bool{}
	for p.roster.seek(beforeAll); p.roster.peek() != nil; p.roster.pass() {
		e := p.roster.peek()
		r := p.recordAt(e)
		if p.kind == live { // the copy at its entry knows nothing of its exit
			p.load(r, r.key, r.name)
		}
		if name := string(r.key) + string(r.name); r.entry == e.position || r.withdrawn && !gone[name] {
			if r.withdrawn {
				gone[name] = true
			}
			m.describe(p.factsOf(r), r.withdrawn, !e.after(cursor), p.kind == windowed || !e.after(p.complete), visit)
		}
	}
}

func (m *Metric) describe(facts []fact, withdrawn, due, quiet bool, visit func(Participant)) {
	p := m.population
	first := p.entryOf(facts)
	if first == nil {
		return
	}
	entry := *first
	unit := Participant{Arm: entry.arm}
	if p.timed {
		unit.Entered = codec.Time(entry.start)
	}
	if len(p.strata.labels) > 0 {
		unit.Stratum = p.strata.labels[entry.stratum]
	}
	if _, exit := followUp(facts); p.kind == live {
		end := m.Latest
		if unit.Status = Analysed; exit != nil {
			end, unit.Value = exit.at, exit.values[0].Value
		}
		unit.FollowUp = float64(end-entry.start) / day
	} else if due {
		if p.kind == windowed {
			sortByTime(facts)
		}
		if v, _ := m.valueOf(facts, &entry, quiet); v.known {
			unit.Status, unit.Value, unit.FollowUp = Analysed, v.Value, v.Duration
		}
	}
	if withdrawn {
		unit.Status = Withdrawn
	}
	visit(unit)
}
