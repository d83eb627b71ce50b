package intake

import (
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/codec"
	"github.com/monitord/monitord/stream/row"
)

// Feed is how a population reads one of its sources.
type Feed struct {
	*Population
	source int // 0 has the outcomes, and 1 the assignments if they are apart
	// A row is read in one of two ways. Either may be nil.
	outcomes, assignments *layout
	assigns               filter
}

// layout is one way to read a row.
type layout struct {
	head   *headReader
	values []*valueReader // for each active metric
}

// Sources lists those that the population reads.
func (p *Population) Sources() []string { return p.config.Sources() }

// Connect prepares for the rows of a source, whose cells lie where position says.
func (p *Population) Connect(source string, position func(field string) int) *Feed {
	p.active = slices.DeleteFunc(slices.Clone(p.metrics), func(m *Metric) bool { return m.config == nil })
	f, a := &Feed{Population: p, source: slices.Index(p.Sources(), source)}, p.config.Assignment
	if f.source == 0 {
		f.outcomes = &layout{head: newHeadReader(p, p.config.Fields, a != nil, position)}
		for _, m := range p.active {
			fields := m.config.Fields
			if a != nil {
				fields.Covariate = nil
			}
			f.outcomes.values = append(f.outcomes.values, newValueReader(m, fields, m.config.Where, position))
		}
	}
	if a == nil || a.Source != source {
		return f
	}
	fields := a.Fields
	if own := p.config.Fields; f.source == 0 && fields.ID == "" {
		fields.ID, fields.Retract, fields.Revision = own.ID, own.Retract, own.Revision
	}
	f.assigns, f.assignments = newFilter(a.Where, position), &layout{head: newHeadReader(p, fields, false, position)}
	for _, m := range p.active {
		var own config.Fields
		var where config.Where
		if f.source == 0 {
			own, where = m.config.Fields, m.config.Where
		}
		own.Covariate = m.config.Assignment.Fields.Covariate
		r := newValueReader(m, own, where, position)
		r.assignsOnly = f.source != 0
		f.assignments.values = append(f.assignments.values, r)
	}
	return f
}

// layoutOf returns nil for a row of the assignments that is about another experiment.
func (f *Feed) layoutOf(r *row.Row) *layout {
	if f.assignments != nil && f.assigns.failed(r) == nil && (f.outcomes == nil || !f.assignments.head.arm.blank(r)) {
		return f.assignments
	}
	return f.outcomes
}

// Observe takes in a row. Every check comes before the first change to the evidence.
func (f *Feed) Observe(m *Message, r *row.Row) {
	f.Changed = true
	if m.Upload != nil && m.Upload.ID != f.upload.id || m.Upload == nil && f.upload != &f.message {
		f.resume(m)
	}
	if r.Err != nil {
		if f.first() {
			f.upload.unplaced++
			for _, metric := range f.active {
				metric.refuseMalformed()
			}
		}
		return
	}
	in, l := &f.scratch.input, f.layoutOf(r)
	in.reset(m, r)
	if !f.choose(l, in) || !f.read(l, in) {
		return
	}
	switch f.kind {
	case table:
		f.stage(in)
	case plain, totals:
		f.observeRow(in, l.head)
	default:
		f.migrate()
		f.observeUnit(in)
	}
}

// choose lists the metrics that a row is for, and reports whether there is any.
func (f *Feed) choose(l *layout, in *input) bool {
	for i, m := range f.active {
		switch {
		case l == nil:
		case l == f.assignments || len(l.values[i].where) == 0 || l.values[i].where.failed(in.row) == nil:
			in.takers = append(in.takers, m)
			continue
		default:
			f.noteFiltered(l, l.values[i], in)
		}
		if f.first() {
			m.Counts.Filtered++
		}
	}
	if len(in.takers) == 0 && l != nil && f.kind == windowed && f.config.Assignment != nil {
		f.hearFiltered(l.head, in.row)
	}
	return len(in.takers) > 0
}

// read fills in the input, and reports whether any metric still takes it.
func (f *Feed) read(l *layout, in *input) bool {
	fault := l.head.readKey(in)
	if in.keyed && !f.owns(in.key) || fault != nil && !f.first() {
		return false
	}
	if fault == nil {
		fault = l.head.read(in)
	}
	if fault != nil {
		if f.refuseAll(in, fault); fault.Code != ReasonUnknownArm {
			f.upload.unplaced++
		}
		return false
	}
	if since := in.takers[0].NotBefore; since != 0 && in.timed && in.at < since {
		for _, m := range in.takers {
			m.Counts.Filtered++
		}
		return false
	}
	if in.retract {
		return true
	}
	if u := in.message.Upload; u != nil && !u.AsOf.IsZero() && in.enters && in.start > u.AsOf.UnixNano() {
		return false
	}
	kept := in.takers[:0]
	for _, r := range l.values {
		if len(l.values) > 1 && !slices.Contains(in.takers, r.Metric) {
			continue
		}
		in.values = append(in.values, value{metric: r.slot})
		v := &in.values[len(in.values)-1]
		if fault := r.read(v, in, f.isEvent(l, r, in)); fault != nil {
			r.refuse(in, fault)
			in.values, in.partial = in.values[:len(in.values)-1], true
			continue
		}
		if kept = append(kept, r.Metric); f.keepsUnits() && !v.known && len(r.covariates) == 0 {
			in.values = in.values[:len(in.values)-1]
		}
	}
	in.takers = kept
	// A table keeps the unit of a row that it can't read, which would otherwise pass for a withdrawal.
	return len(kept) > 0 || f.kind == table
}

// isEvent reports whether a row may give a metric an outcome. One that needs no value would count assignments too.
func (f *Feed) isEvent(l *layout, r *valueReader, in *input) bool {
	switch {
	case l == f.assignments:
		return !r.assignsOnly && r.where.failed(in.row) == nil && (r.value.used() || len(r.where) > 0)
	case r.value.used() || l.head.joined || l.head.arms == nil:
		return true
	}
	return !in.enters || r.config.Window.Aggregate != config.AggregateAny
}

func (p *Population) owns(key []byte) bool {
	return p.share.Of <= 1 || xxhash.Sum64(key)%uint64(p.share.Of) == uint64(p.share.Index)
}

func (p *Population) refuseAll(in *input, f *Fault) {
	for _, m := range in.takers {
		m.refuse(in, f)
	}
}

// selectKey names a key to every metric.
func (p *Population) selectKey(key []byte) *Fault {
	for _, m := range p.active {
		if f := m.sink.Select(key); f != nil {
			return f
		}
	}
	return nil
}

// observeRow takes a row that is about no unit.
func (f *Feed) observeRow(in *input, reader *headReader) {
	m, v := in.takers[0], &in.values[0]
	if in.id != nil && f.checkID(in) != idNew {
		return
	}
	if fault := m.sink.Select(in.key); fault != nil {
		m.refuse(in, fault)
		return
	}
	if in.id != nil {
		f.claimID(in)
	}
	if m.accept(in); !v.known {
		if m.config.Fields.Count != "" {
			m.sink.Miss(GapUnknown, in.arm, 1)
			return
		}
		v = nil
	}
	if f.kind == totals {
		f.replaceTotals(m, in)
		return
	}
	o := &f.scratch.outcome
	m.outcomeOf(o, &in.head, v)
	if o.At = reader.at; !in.timed && m.config.Detect != nil {
		o.At = in.message.Time
	}
	m.emit(o)
}

// KeyOf returns the key of a row, unchecked. It is valid until the next row is read.
func (f *Feed) KeyOf(r *row.Row) []byte {
	in := &f.scratch.input
	in.key = in.key[:0]
	if l := f.layoutOf(r); l != nil {
		for _, c := range l.head.by {
			in.key = codec.AppendBytes(in.key, r.Cells[c.at].Text)
		}
	}
	return in.key
}

// manyRows is about when a population's ids and units stop fitting in the processor's caches.
const manyRows = 8192

// LooksUp reports whether rows have ids or units to find among many.
func (f *Feed) LooksUp() bool {
	fields := &f.config.Fields
	return f.kind != table && (fields.ID != "" || fields.Unit != "") && f.active[0].Counts.Accepted > manyRows
}

// Prefetch tells the ledger of the ids and units that are coming.
func (f *Feed) Prefetch(rows []row.Row) {
	for i := range rows {
		r := &rows[i]
		l := f.layoutOf(r)
		if l == nil {
			continue
		}
		key := f.KeyOf(r)
		if c := l.head.id; c.used() {
			f.ledger.Expect(f.space, f.ledgerKey(f.idTag(), key, r.Cells[c.at].Text))
		}
		if c := l.head.unit; c.used() {
			f.ledger.Expect(f.space, f.ledgerKey(tagRecord, key, r.Cells[c.at].Text))
		}
	}
}
