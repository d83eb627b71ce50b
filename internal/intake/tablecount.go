package intake

import (
	"math"
	"slices"

	"github.com/monitord/monitord/internal/base/codec"
	"github.com/monitord/monitord/internal/base/spill"
)

// countTable makes the evidence that of a table, in which these rows are those of one source.
func (p *Population) countTable(source int, own rows) {
	units := own
	if a := p.config.Assignment; a != nil && a.Source != p.config.Source {
		units = joined(p.sorted(own, p.rowsOf(p.tables[1-source])))
	}
	list := &p.scratch.facts
	decode := func(body []byte) ([]byte, *head) {
		t := decodeTableRow(body)
		list.reset()
		list.decode(t.fact)
		return t.key, p.entryOf(list.facts)
	}
	if p.config.Fields.Entered != "" {
		unsorted := units
		units = p.sorted(func(yield func(spill.Key, []byte) bool) {
			for key, body := range unsorted {
				if _, entry := decode(body); entry != nil && !yield(spill.Key{Major: entry.start, Minor: uint64(key.Major)}, body) {
					return
				}
			}
		})
	}
	p.forget()
	for _, m := range p.active {
		m.Latest = 0 // a mistyped date is forgotten once it is corrected
	}
	p.entered, p.recounting = 0, true
	for _, body := range units {
		key, entry := decode(body)
		if entry == nil {
			continue
		}
		if p.entered++; p.dueInTable(entry.start) {
			p.noteLatest(entry, list.facts)
			p.countUnit(key, list.facts, p.config.Assignment != nil && len(list.facts) == 1 && len(p.Sources()) > 1 && p.tables[0].chunks > 0)
		}
	}
	p.recounting = false
}

// noteLatest finds the date that a table reaches.
func (p *Population) noteLatest(entry *head, facts []fact) {
	for _, m := range p.active {
		latest := max(entry.start, entry.at)
		if v := firstValue(facts, m.slot); v != nil && p.config.Fields.Entered != "" {
			latest = max(latest, entry.start+int64(v.Duration*day+0.5))
		}
		if m.Latest == 0 || latest > m.Latest {
			m.Latest = latest
		}
	}
}

// joined makes one row of the rows of each unit and key. A row with no key comes first, and goes to each of the unit's.
func joined(sorted rows) rows {
	return func(yield func(spill.Key, []byte) bool) {
		var at spill.Key
		var unit, shared []byte
		for key, body := range sorted {
			if key != at && len(unit) > 0 {
				if !yield(at, append(unit, shared...)) {
					return
				}
				unit = unit[:0]
			}
			if key.Major != at.Major {
				shared = shared[:0]
			}
			switch at = key; {
			case key.Minor == 0:
				shared = append(shared, decodeTableRow(body).fact...)
			case len(unit) == 0:
				unit = append(unit, body...)
			default:
				unit = append(unit, decodeTableRow(body).fact...)
			}
		}
		if len(unit) > 0 {
			yield(at, append(unit, shared...))
		}
	}
}

// dueInTable reports whether the window of a unit had passed at the date of the table.
func (p *Population) dueInTable(start int64) bool {
	w := p.config.Window
	return w == nil || start+int64(w.Length+w.Grace) <= p.tableDate
}

// dateOf returns the date of the table: that of its latest entries, apart from a few that may be mistyped.
func (p *Population) dateOf(about *Upload) int64 {
	const doubted = 3
	switch {
	case p.config.Window == nil:
		return 0
	case about.Complete:
		return math.MaxInt64
	case !about.AsOf.IsZero():
		return about.AsOf.UnixNano()
	}
	var latest []int64 // in rising order
	for _, r := range p.tables {
		for _, body := range p.rowsOf(r) {
			h := decodeHead(&codec.Decoder{Rest: decodeTableRow(body).fact})
			if date := max(h.start, h.at); len(latest) <= doubted || date > latest[0] {
				i, _ := slices.BinarySearch(latest, date)
				latest = slices.Insert(latest, i, date)
				latest = latest[max(0, len(latest)-doubted-1):]
			}
		}
	}
	if len(latest) == 0 {
		return math.MinInt64
	}
	return latest[0]
}
