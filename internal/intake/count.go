package intake

import (
	"math"
	"time"

	"github.com/monitord/monitord/internal/base/codec"
)

// A unit counts when its outcome is due, in order of entry. That order was fixed before any outcome was known, so early
// converters can't jump the queue. A change to a unit that has been passed makes the evidence stale: nothing is counted
// or tested until a recount, which starts from the last checkpoint before the change and tests only the present.

// units is how far a population's units have been counted.
type units struct {
	roster      roster
	serial      int64 // the last one given out
	entered     int64 // units that have a place
	passedUnits int64
	// Without a window, the units up to the earlier of these are due: the last one that has an outcome,
	// and the last one whose time no further row is expected to share.
	known, released position
	// complete is the last entry at the time when the data were said to be complete.
	complete position
	times    [2]timeline // for each source
	// origin is the time at which the watch clock began, for rows that have none of their own.
	origin int64

	// stale is the first place at which the evidence is out of date, or afterAll.
	stale position
	// corrected says that an outcome there was changed, and not merely late.
	corrected bool
	staleRows int64
	// rested is the watch time up to which recounts have used their allowance.
	rested      time.Duration
	checkpoints checkpoints
	looked      bool // at dates of follow-up

	// These hold only during a call, or are a cache.
	recounting bool
	cut        int64 // the date of the look that is being taken, or 0 for the present
	marks      []changeMarks
}

func (u *units) startUnits() {
	u.roster.last, u.known, u.released, u.complete, u.stale = beforeAll, beforeAll, beforeAll, beforeAll, afterAll
	u.roster.seek(beforeAll)
	u.rested = -longestRest
}

// Recounts are rationed, by measures that are the same on every replay.
const (
	// A recount waits for at least this many rows, and for one in every unitsPerRow that it will pass.
	leastStaleRows = 256
	unitsPerRow    = 4
	// Or it takes place between messages, if each of its units has had this much watch time to itself.
	timePerUnit = 5 * time.Microsecond
	longestRest = 5 * time.Second
)

func (p *Population) passed(at position) bool { return !at.after(p.roster.cursor) }

// OpenWindows is the number of units whose window has not closed.
func (p *Population) OpenWindows() int64 {
	if p.kind != windowed {
		return 0
	}
	return max(p.entered-p.passedUnits, 0) + p.old.openWindows()
}

// reopen says that the evidence is out of date from a place on.
func (p *Population) reopen(at position, corrected bool) {
	if !p.final {
		if p.corrected = p.corrected || corrected; p.stale.after(at) {
			p.stale = at
		}
	}
}

// noteKnown lets the count reach a unit that has an outcome.
func (p *Population) noteKnown(r *record) {
	facts := p.factsOf(r)
	for _, m := range p.active {
		if firstValue(facts, m.slot) == nil {
			continue
		}
		if p.known = later(p.known, r.entry); p.final && p.passed(r.entry) {
			if m.sink.Select(r.key) == nil {
				m.sink.Miss(GapUnknown, r.arm, -1)
			}
			p.countUnit(r.key, facts, false)
		}
		return
	}
}

// due returns the last place whose outcome counts.
func (p *Population) due() position {
	if p.kind == windowed {
		now := p.eventTime()
		if now == math.MinInt64 {
			return p.complete
		}
		return later(p.complete, endOf(now-int64(p.config.Window.Length+p.config.Window.Grace)-1))
	}
	due := p.known
	if p.kind == live {
		due = afterAll
	}
	if p.tied && due.after(p.released) {
		due = p.released
	}
	return later(due, p.complete)
}

// countRow follows each row that changed a record.
func (p *Population) countRow() {
	if p.stale == afterAll {
		p.countDue()
	} else if p.staleRows++; p.staleRows >= leastStaleRows && p.staleRows*unitsPerRow >= p.recountCost() {
		p.recount()
	}
}

func (p *Population) countDue() {
	for due := p.due(); due.after(p.roster.cursor); {
		e := p.roster.peek()
		if e == nil || e.after(due) {
			return
		}
		p.Changed = true
		p.roster.pass()
		if r := p.recordAt(e); p.kind == live {
			p.countLive(r, e.position)
		} else if r.entry == e.position {
			p.countUnit(r.key, p.factsOf(r), p.kind == windowed || !e.after(p.complete))
		}
		p.pass()
	}
}

// isNext reports whether a row is a whole unit that comes after all others, as most are where there is no window.
func (p *Population) isNext(r *record, in *input) bool {
	return p.kind == single && !p.tied && !r.entered() && len(r.facts) == 0 && r.pages == 0 && !r.withdrawn &&
		in.enters && in.keyed && len(in.values) > 0 && in.values[0].known &&
		p.stale == afterAll && p.roster.cursor == p.roster.last && (!p.timed || in.start >= p.roster.last.time)
}

// countNext is the short way to record and count such a unit.
func (p *Population) countNext(r *record, in *input) {
	s := p.scratch
	r.facts, r.arm, r.entry = appendFact(r.facts, &in.head, in.values), in.arm, p.place(r, in.start, 0)
	p.save(r)
	s.entry = codec.AppendBytes(codec.AppendBytes(s.entry[:0], r.key), r.name)
	p.roster.appendPassed(entry{r.entry, s.entry})
	p.entered, p.known = p.entered+1, r.entry
	s.only[0] = fact{in.head, in.values}
	p.countUnit(r.key, s.only[:], false)
	p.pass()
}

func (p *Population) pass() {
	if p.checkpoints.pass() && !p.final && p.cut == 0 {
		p.checkpoint()
	}
}

// recordAt returns the record of the unit that took a place, which it may have left since.
func (p *Population) recordAt(e *entry) *record {
	r, in := &p.scratch.counting, codec.Decoder{Rest: e.body}
	if key, name := in.Bytes(), in.Bytes(); len(in.Rest) == 0 || p.hasChanged(e.serial) {
		p.load(r, key, name)
	} else {
		r.decode(key, name, in.Rest)
	}
	return r
}

func (p *Population) recountCost() int64 {
	return p.checkpoints.passed - p.checkpoints.before(p.stale).passed + int64(p.active[0].sink.Keys())
}

func (p *Population) recount() {
	p.recountTo(0)
	if p.corrected {
		for _, m := range p.active {
			if p.followed {
				m.sink.EndTable()
			}
			m.sink.Amend()
		}
	}
	p.corrected = false
	if !p.holds() {
		p.look()
	}
}

// recountTo counts from the last sound checkpoint, with what was known at a date, or with 0 now.
func (p *Population) recountTo(cut int64) {
	p.rewind(p.stale)
	p.Changed, p.stale, p.staleRows, p.recounting, p.cut = true, afterAll, 0, true, cut
	p.countDue()
	p.recounting, p.cut = false, 0
}

// settle brings the evidence up to date between messages, if it must or can afford to.
func (p *Population) settle(must bool) {
	if p.stale == afterAll {
		p.countDue()
		return
	}
	now := p.clock.Elapsed
	rested := max(p.rested, now-longestRest) + min(time.Duration(p.recountCost())*timePerUnit, longestRest)
	if must || rested <= now {
		p.rested = min(rested, now)
		p.recount()
	}
}

// release stops waiting for further rows of the latest time.
func (p *Population) release() {
	if p.kind != windowed && p.tied && p.roster.last.after(p.released) {
		p.Changed, p.released = true, p.roster.last
	}
}

// tiesWait is how long a silence shows that the events of one time have all come.
const tiesWait = 2 * time.Second

func (p *Population) tickUnits() {
	if p.kind == windowed {
		for i := range p.times {
			p.times[i].idle(p.Watched())
		}
	} else if len(p.uploads) == 0 && time.Duration(p.clock.Last-p.active[0].LastSeen) >= tiesWait {
		p.release()
	}
	if len(p.uploads) == 0 {
		if p.settle(false); p.followed && p.stale == afterAll {
			p.look()
		}
	}
}

func (p *Population) completeUnits() {
	if p.kind == single && p.config.Assignment != nil && p.roster.cursor.after(p.complete) {
		p.reopen(p.complete, false) // those that were passed with no outcome now have one
	}
	p.complete = p.roster.last
	p.settle(true)
}
