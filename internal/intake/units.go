package intake

import (
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/codec"
)

// observeUnit takes a row that is about a unit. With no fields.unit, each id is a unit of its own.
func (f *Feed) observeUnit(in *input) {
	if f.config.Fields.Unit == "" {
		in.unit = in.id
	}
	status := idNew
	if in.id != nil {
		if f.revisable() || in.partial {
			in.event = (xxhash.Sum64(in.id) + uint64(f.source)) | 1<<63
		}
		if status = f.checkID(in); status == idDone {
			return
		}
	}
	if f.kind == windowed {
		f.hear(in)
	}
	if !f.applyRow(in, status) {
		return
	}
	if in.id != nil {
		f.claimID(in)
	}
	if in.keyed || f.first() {
		for _, m := range in.takers {
			m.accept(in)
		}
	}
	if status == idReplaces || in.retract {
		f.noteRevision(in)
	}
	f.countRow()
}

// applyRow changes the records that a row is about, unless it refuses the row.
func (f *Feed) applyRow(in *input, status idStatus) bool {
	r := &f.scratch.record
	if in.retract && in.id != nil {
		if status == idReplaces {
			f.dropEvent(in)
		}
		return true
	}
	seen := f.load(r, in.recordKey(), in.unit)
	var fault *Fault
	if !seen && f.old != nil {
		fault = f.inherit(r, in)
	}
	if fault == nil && !in.retract {
		fault = f.conflict(r, in, status == idReplaces)
	}
	if fault == nil && in.enters {
		fault = f.selectKey(in.key)
	}
	if fault != nil {
		f.refuseAll(in, fault)
		// The earlier assignment is the unit's arm, whichever arrived first.
		if fault.Code != ReasonTwoArms || !in.enters || !f.timed || f.final || in.start >= r.entry.time {
			return false
		}
		in.takers = in.takers[:0]
	}
	if len(in.takers) == 0 && fault == nil {
		return false
	}
	if status == idReplaces {
		f.dropEvent(in)
		seen = f.load(r, in.recordKey(), in.unit)
	}
	if !seen && in.keyed && f.joinsKeys() {
		f.joinKey(r)
	}
	if f.change(r, in); !in.keyed {
		f.forEachKey(in.unit, func(r *record) { f.change(r, in) })
	}
	return true
}

// change adds a row to a record.
func (p *Population) change(r *record, in *input) {
	if in.retract {
		r.withdrawn = true
		p.revise(r, nil)
		return
	}
	if p.isNext(r, in) {
		p.countNext(r, in)
		return
	}
	r.facts = appendFact(r.facts, &in.head, in.values)
	p.revise(r, in)
}

func (p *Population) dropEvent(in *input) {
	drop := func(r *record) {
		p.drop(r, in.event)
		p.revise(r, nil)
	}
	r := &p.scratch.record
	p.load(r, in.recordKey(), in.replaced)
	if drop(r); !in.keyed {
		p.forEachKey(in.replaced, drop)
	}
}

func (p *Population) noteRevision(in *input) {
	revision := Revision{Effect: Corrected, Events: []string{string(in.id)}}
	if in.id == nil {
		revision.Units, revision.Events = []string{string(in.unit)}, nil
	}
	if u := in.message.Upload; u != nil {
		revision.Actor = u.Actor
	}
	for _, m := range in.takers {
		receipt := &p.upload.receipts[m.slot]
		if receipt.Added--; in.retract {
			revision.Effect = Removed
			m.Counts.Withdrawn++
			receipt.Removed++
		} else {
			m.Counts.Corrected++
			receipt.Changed++
		}
		m.sink.Log(revision)
	}
}

// conflict says why a row can't join a record. Metrics that alone can't take it refuse it, and leave the input.
func (p *Population) conflict(r *record, in *input, replacing bool) *Fault {
	switch {
	case in.undated && !r.entered():
		return &Fault{ReasonMissing, p.config.Fields.Entered + " is missing"}
	case replacing && string(in.replaced) == string(in.unit):
		return nil
	case r.entered() && in.arm != absent && in.arm != r.arm:
		arms := p.config.Arms.Labels()
		return faultf(ReasonTwoArms, "unit %.60q was first seen in arm %s and is now in arm %s; "+
			"make the assignment sticky, so that a unit keeps its arm", in.unit, arms[r.arm], arms[in.arm])
	case p.kind == live:
		return p.liveConflict(r, in)
	case p.kind == windowed:
		return p.windowConflict(r, in)
	}
	if len(r.facts) == 0 && r.pages == 0 {
		return nil
	}
	facts, disputed := p.factsOf(r), r.disputed
	p.refuseEach(in, func(m *Metric, v *value) *Fault {
		before := firstValue(facts, m.slot)
		if before == nil {
			return nil
		}
		if !disputed && r.entered() && (v.Value != before.Value || v.Duration != before.Duration) && m.sink.Select(r.key) == nil {
			r.disputed = true
			m.sink.Miss(GapChanged, r.arm, 1)
		}
		if m.design.Survival {
			return faultf(ReasonRepeatedUnit, "unit %.60q has already contributed; keep one row for each, "+
				"with its first event or its censoring, or set rows: table if the whole table is sent again", in.unit)
		}
		return faultf(ReasonRepeatedUnit, "unit %.60q has already contributed; add a `window` to make one outcome of "+
			"a unit's events, rows: table if the whole table is sent again, or fields.id if this is a resend", in.unit)
	})
	if r.disputed != disputed {
		p.save(r)
	}
	return nil
}

// refuseEach lets each metric that has an outcome in the row find a fault with it.
func (p *Population) refuseEach(in *input, faultOf func(m *Metric, v *value) *Fault) {
	for i := len(in.values) - 1; i >= 0; i-- {
		if v, m := &in.values[i], p.metrics[in.values[i].metric]; v.known {
			if f := faultOf(m, v); f != nil {
				m.refuse(in, f)
				in.leave(m, i)
			}
		}
	}
}

func (p *Population) windowConflict(r *record, in *input) *Fault {
	if p.final && r.entered() && p.passed(r.entry) && p.inWindow(r.entry.time, &in.head) {
		return faultf(ReasonLate, "the window of unit %.60q had closed when the event arrived; "+
			"send events in order of time, or raise window.grace", in.unit)
	}
	if p.final && in.enters && (!r.entered() || in.start < r.entry.time) && in.start <= p.roster.cursor.time && p.timed {
		return faultf(ReasonLate, "the window of unit %.60q had passed when its first event arrived; "+
			"send events in order of time, or raise window.grace", in.unit)
	}
	p.refuseEach(in, func(m *Metric, v *value) *Fault {
		if m.config.Window.Aggregate != config.AggregateSum || m.unlimited(v, &in.head) || r.pages > 0 {
			return nil
		}
		sum, facts := *v, p.factsOf(r)
		for i := range facts {
			if other := facts[i].valueFor(m.slot); other != nil && other.known && p.inWindow(r.entry.time, &facts[i].head) {
				sum.add(other)
			}
		}
		if m.cap(&sum.Observation); m.isEmpty(&sum.Observation) {
			sum.Count = 1 // a later event may bring the exposure
		}
		return m.check(sum.Observation, &in.head)
	})
	return nil
}

// unlimited reports whether the model takes this value, and any sum that it may be a part of.
func (m *Metric) unlimited(v *value, h *head) bool {
	const huge = 1 << 40
	if m.limited == nil {
		probe := v.Observation
		probe.Value = huge
		if m.check(v.Observation, h) != nil {
			return false
		}
		m.limited = new(m.check(probe, h) != nil)
	}
	return !*m.limited && m.check(v.Observation, h) == nil
}

// revise gives a record its place in the roster after a change, stores it, and notes what must be counted again.
// The change is a row that was added to it, or with nil anything.
func (p *Population) revise(r *record, added *input) {
	if string(r.key) == anyKey {
		p.save(r)
		return
	}
	if p.kind == live {
		p.reviseLive(r, added)
		return
	}
	before, h := r.entry, (*head)(nil)
	switch {
	case added == nil:
		h = p.entryOf(p.factsOf(r))
	case added.enters && (!r.entered() || p.timed && added.start < before.time):
		h = &added.head
	case !r.entered() || p.kind == windowed && !p.inWindow(before.time, &added.head):
		p.save(r)
		return
	}
	moved := r.withdrawn || added == nil && h == nil || h != nil && (!r.entered() || h.start != before.time && p.timed)
	if r.entered() {
		p.outdate(r, before)
		if p.passed(before) && (added == nil || moved || len(added.values) > 0) {
			p.reopen(before, added == nil || moved || p.kind == windowed)
		}
	}
	if h != nil {
		r.arm = h.arm
	}
	if moved {
		if r.withdrawn {
			h = nil
		}
		p.move(r, h)
	}
	p.save(r)
	if r.entered() && p.kind == single && (added == nil || moved || len(added.values) > 0) {
		p.noteKnown(r)
	}
}

// outdate says that the roster's copy of a record is no longer the record.
func (p *Population) outdate(r *record, at position) {
	if !r.marked {
		r.marked = true
		p.markChanged(at.serial)
	}
}

// move gives a unit the place of its entry, or with nil none.
func (p *Population) move(r *record, h *head) {
	change := 0
	if r.entered() {
		change--
	}
	if r.entry = (position{}); h != nil {
		change++
		r.entry, r.marked = p.place(r, h.start, 0), false
		p.enlist(r, r.entry)
	}
	if p.entered += int64(change); change == 0 || p.selectKey(r.key) != nil {
		return
	}
	if !p.final || p.kind != windowed {
		change = 0 // only expiry asks what is open
	}
	for _, m := range p.active {
		m.sink.Expect(change)
	}
}

// place returns a new position. At one time, those of a lower rank come first.
func (p *Population) place(r *record, at int64, rank uint32) position {
	p.serial++
	switch {
	case p.tied:
		tie := uint32(xxhash.Sum64(r.name)>>34) | rank<<30
		return position{at, tie, p.serial}
	case p.timed || p.kind == windowed:
		return position{time: at, serial: p.serial}
	}
	return position{serial: p.serial}
}

func (p *Population) enlist(r *record, at position) {
	s := p.scratch
	s.entry = codec.AppendBytes(codec.AppendBytes(s.entry[:0], r.key), r.name)
	if len(r.facts) <= recordBytes/4 && p.kind != single {
		s.entry = r.append(s.entry)
	}
	p.roster.insert(entry{at, s.entry})
	if p.passed(at) {
		p.reopen(at, false)
	}
	if p.kind != windowed && p.tied {
		p.released = later(p.released, endOf(at.time-1))
	}
}

// inWindow reports whether a fact belongs to the window that opened at start. An outcome with no time of its own
// that arrived before its unit's entry has only overtaken it.
func (p *Population) inWindow(start int64, h *head) bool {
	return (h.at >= start || !h.timed) && time.Duration(h.at-start) <= time.Duration(p.config.Window.Length) ||
		!h.timed && p.timed
}
