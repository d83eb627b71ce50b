package intake

import (
	"bytes"

	"github.com/monitord/monitord/internal/base/spill"
)

// tableDiff counts the units in which an upload differs from the table before it.
type tableDiff struct {
	before, added, changed, removed, unchanged int64
	// corrected are those of changed that are more than progress. Lost were removed, or lost an outcome.
	corrected, lost int64
	// For each slot: how many outcomes were revised, and how many of those rose.
	revised, rose []int64
}

func (d *tableDiff) losesMany() bool {
	return d.lost >= manyLost && float64(d.lost) >= manyLostShare*float64(d.before) || d.lost > 0 && d.lost == d.before
}

// rises adds this upload's to a count of the outcomes that have risen while the table grew. Mistakes go both ways, so
// any other change cancels nine rises. What is left are outcomes that were exported before they were final. The
// table has settled once nobody enters and nothing rises.
func (d *tableDiff) rises(slot int, earlier float64) float64 {
	const cancelled = 9
	net := float64(d.rose[slot] - cancelled*(d.revised[slot]-d.rose[slot]))
	switch {
	case d.added > 0:
		return max(earlier+net, 0)
	case net > 0:
		return earlier
	}
	return 0
}

// pairs visits each unit of two runs, with nil where one lacks it, until visit returns false.
func (p *Population) pairs(before, next run, visit func(key spill.Key, old, now []byte) bool) {
	for old, now, more := p.readRun(before), p.readRun(next), true; more && (!old.done || !now.done); {
		switch {
		case now.done || !old.done && old.key.Less(now.key):
			more = visit(old.key, old.body, nil)
			old.next()
		case old.done || now.key.Less(old.key):
			more = visit(now.key, nil, now.body)
			now.next()
		default:
			more = visit(now.key, old.body, now.body)
			old.next()
			now.next()
		}
	}
}

func (p *Population) compare(before, next run) tableDiff {
	slots := len(p.metrics)
	d := tableDiff{revised: make([]int64, slots), rose: make([]int64, slots)}
	p.pairs(before, next, func(_ spill.Key, old, now []byte) bool {
		switch {
		case old == nil:
			d.added++
		case now == nil:
			d.removed++
			d.lost++
		case bytes.Equal(old, now):
			d.unchanged++
		default:
			d.note(p.changeOf(old, now))
		}
		return true
	})
	d.before = d.unchanged + d.changed + d.removed
	return d
}

func (d *tableDiff) note(c rowChange) {
	if d.changed++; !c.progress {
		d.corrected++
	}
	if c.lost {
		d.lost++
	}
	for _, slot := range c.revised {
		d.revised[slot]++
	}
	for _, slot := range c.rose {
		d.rose[slot]++
	}
}

// rowChange is how a unit's row differs from its last.
type rowChange struct {
	// progress is all that time does: a blank is filled, or follow-up goes on. Anything else is a correction.
	progress      bool
	lost          bool
	revised, rose []int // slots
}

func (p *Population) changeOf(old, now []byte) rowChange {
	list := &p.scratch.facts
	list.reset()
	list.decode(decodeTableRow(old).fact)
	list.decode(decodeTableRow(now).fact)
	a, b := &list.facts[0], &list.facts[1]
	sameEntry := a.arm == b.arm && a.stratum == b.stratum && a.probability == b.probability &&
		(a.start == b.start || p.config.Fields.Entered == "")
	c := rowChange{progress: sameEntry}
	for _, m := range p.active {
		was, is := a.valueFor(m.slot), b.valueFor(m.slot)
		switch {
		case was == nil || !was.known || !p.dueInTable(a.start):
		case is == nil || !is.known:
			c.progress, c.lost = false, true
		case was.same(is), m.design.Survival && was.Value == 0 && is.Duration >= was.Duration:
		case m.design.Survival && is.Value == 0 && is.Duration < was.Duration: // follow-up can't be undone
			c.progress, c.lost = false, true
		default:
			if c.progress, c.revised = false, append(c.revised, m.slot); is.Value > was.Value && !m.design.Survival {
				c.rose = append(c.rose, m.slot)
			}
		}
	}
	return c
}

// amended is the earlier table with the corrections of the later, and none of its progress.
func (p *Population) amended(before, next run) rows {
	return func(yield func(spill.Key, []byte) bool) {
		p.pairs(before, next, func(key spill.Key, old, now []byte) bool {
			switch {
			case old == nil || now == nil:
				return true
			case bytes.Equal(old, now) || p.changeOf(old, now).progress:
				return yield(key, old)
			}
			return yield(key, now)
		})
	}
}
