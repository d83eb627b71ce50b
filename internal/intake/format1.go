package intake

import (
	"bytes"
	"time"

	"github.com/monitord/monitord/internal/base/codec"
)

// format1 is what a population keeps of a run that began under format 1, which had no records. Its evidence becomes
// the first checkpoint, its open windows become records, and its other units can't be corrected.
type format1 struct {
	migrated bool
	// The queue of open windows: head, the numbered chunks in the ledger, and tail.
	head, tail          []byte
	nextChunk, endChunk int64
	opened, closed      int64
	watermark           int64
	watermarkAt         time.Duration
}

func (o *format1) numbers() []*int64 {
	return []*int64{&o.nextChunk, &o.endChunk, &o.opened, &o.closed, &o.watermark, (*int64)(&o.watermarkAt)}
}

func (o *format1) openWindows() int64 {
	if o == nil || o.migrated {
		return 0
	}
	return o.opened - o.closed
}

func (o *format1) append(b []byte) []byte {
	if b = codec.AppendBool(b, o != nil); o == nil {
		return b
	}
	return codec.AppendBytes(codec.AppendBytes(appendInts(codec.AppendBool(b, o.migrated), o.numbers()...), o.head), o.tail)
}

func loadFormat1(in *codec.Decoder) *format1 {
	if !in.Bool() {
		return nil
	}
	o := &format1{migrated: in.Bool()}
	decodeInts(in, o.numbers()...)
	o.head, o.tail = bytes.Clone(in.Bytes()), bytes.Clone(in.Bytes())
	return o
}

// LoadFormat1 reads a monitor's progress as format 1 stored it. Format 1 had one clock for all.
// The middle of the entry is the engine's, which rest reads.
func (m *Metric) LoadFormat1(in *codec.Decoder, clock Clock, sweptAt *time.Duration, rest func()) {
	m.population.clock, m.heard = clock, true
	o := &format1{}
	decodeInts(in, m.numbers()[:7]...)
	*sweptAt = in.Duration()
	decodeInts(in, o.numbers()...)
	rest()
	o.head, o.tail = bytes.Clone(in.Bytes()), bytes.Clone(in.Bytes())
	if m.loadRefused(in); m.population.keepsUnits() && m.Counts.Accepted > 0 {
		m.population.old = o
	}
}

// SetFormat1Clock takes the clock of a commit that had nothing else to say of the population.
func (p *Population) SetFormat1Clock(clock Clock) { p.clock = clock }

// migrate waits for the first input, so that what it writes to the ledger is committed with the state.
func (p *Population) migrate() {
	if p.old != nil && !p.old.migrated {
		p.migrateNow()
	}
}

func (p *Population) migrateNow() {
	o := p.old
	o.migrated, p.Changed, p.looked, p.serial = true, true, true, p.active[0].Counts.Accepted
	if !p.final {
		p.checkpoint()
	}
	if o.opened == 0 {
		return
	}
	// Rows with no time were stamped on arrival, and the queue is in that order.
	p.origin = o.watermark - int64(o.watermarkAt)
	p.times[0].hear(o.watermark, 0, o.watermarkAt, false)
	p.times[0].markedAfter = doubtedRows
	p.migrateWindows(o.head)
	for ; o.nextChunk < o.endChunk; o.nextChunk++ {
		chunk, _ := p.get(p.numberedKey(tagFormat1Queue, uint64(o.nextChunk)))
		p.migrateWindows(bytes.Clone(chunk))
		p.delete(p.numberedKey(tagFormat1Queue, uint64(o.nextChunk)))
	}
	p.migrateWindows(o.tail)
	for marks := o.closed / marksPerEntry; marks <= o.opened/marksPerEntry; marks++ {
		p.delete(p.numberedKey(tagFormat1Marks, uint64(marks)))
	}
	o.head, o.tail = nil, nil
}

// migrateWindows makes a record of each window in a part of the queue. Its events so far become one.
func (p *Population) migrateWindows(queue []byte) {
	m := p.active[0]
	for in := (codec.Decoder{Rest: queue}); len(in.Rest) > 0; {
		_, ledgerKey := in.Fixed(), in.Bytes()
		_, _, _, _ = in.Int(), in.Float(), in.Float(), in.Float() // the outcome that it opened with
		if in.Failed {
			return
		}
		stored, _ := p.get(ledgerKey)
		window, v := codec.Decoder{Rest: stored}, value{known: true}
		_, start := window.Int64(), window.Int64()
		newest := start + window.Int64()
		h := head{arm: window.Int(), at: start, timed: p.timed, enters: true, start: start}
		v.Value = window.Float()
		v.Covariate = window.Float()
		if v.Denominator = window.Float(); m.config.Fields.Count != "" {
			v.Count, v.Denominator = v.Denominator, 0
		}
		if m.config.Window.Aggregate == "last" {
			h.at = newest
		}
		p.delete(ledgerKey)

		names, r := codec.Decoder{Rest: ledgerKey[1:]}, &p.scratch.counting
		key := names.Bytes()
		r.decode(key, names.Rest, nil)
		r.facts, r.arm = appendFact(r.facts, &h, []value{v}), h.arm
		r.entry = p.place(r, start, 0)
		p.enlist(r, r.entry)
		p.save(r)
		if p.entered++; !p.final && m.sink.Select(key) == nil {
			m.sink.Expect(-1)
		}
	}
}

// inherit refuses a row for a unit that format 1 counted, unless it is the exit of one that is still at risk.
func (p *Population) inherit(r *record, in *input) *Fault {
	stored, seen := p.get(p.ledgerKey(tagFormat1Unit, in.key, in.unit))
	if !seen {
		return nil
	}
	old, code := codec.Decoder{Rest: stored}, ReasonRepeatedUnit
	if p.kind == windowed {
		code = ReasonLate
		if _, start := old.Int64(), old.Int64(); !in.retract && !p.inWindow(start, &in.head) {
			r.withdrawn = true // it can't enter again, and the event is no part of its outcome
			return nil
		}
	} else if arm, left, serial := old.Int(), old.Bool(), old.Int64(); p.kind == live && !left && !in.retract {
		entry := value{known: true}
		entry.Entry = true
		r.entry, r.arm, r.inherited = position{time: beforeAll.time, serial: serial + 1}, arm, true
		r.facts = appendFact(r.facts, &head{arm: arm, enters: true, start: beforeAll.time}, []value{entry})
		return nil
	}
	return faultf(code, "unit %.60q has already contributed, under storage format 1, which kept no record to correct; "+
		"to change it, restart the monitor and send all its data", in.unit)
}
