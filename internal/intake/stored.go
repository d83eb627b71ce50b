package intake

import (
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/monitord/monitord/internal/base/canonical"
	"github.com/monitord/monitord/internal/base/codec"
)

// This file is a stored format. Lists that seldom change are written only when they have, or with whole.

func appendInts(b []byte, numbers ...*int64) []byte {
	for _, x := range numbers {
		b = codec.AppendInt(b, *x)
	}
	return b
}

func decodeInts(in *codec.Decoder, numbers ...*int64) {
	for _, x := range numbers {
		*x = in.Int64()
	}
}

// decodeLength reads the length of a list, each of whose items takes at least a byte.
func decodeLength(in *codec.Decoder) int {
	n := in.Int()
	if n < 0 || n > len(in.Rest) {
		in.Fail()
		return 0
	}
	return n
}

func (m *Metric) numbers() []*int64 {
	c := &m.Counts
	return []*int64{
		&c.Accepted, &c.Duplicates, &c.Filtered, &c.RepeatedMessages, &c.ExpiredKeys, &m.LastSeen, &m.Latest,
		&c.Corrected, &c.Withdrawn, &m.counted, &m.mendable,
	}
}

// AppendState appends what the metric knows apart from its evidence.
func (m *Metric) AppendState(b []byte, whole bool) []byte {
	b = codec.AppendBool(codec.AppendBool(appendInts(b, m.numbers()...), m.heard), m.strays)
	for _, x := range [...]float64{m.Unmended, m.Unplaced, m.Strangers, m.rises} {
		b = codec.AppendFloat(b, x)
	}
	b = codec.AppendInt(b, len(m.Counts.Refused))
	for _, code := range Reasons {
		if n, ok := m.Counts.Refused[code]; ok {
			b = codec.AppendInt(codec.AppendBytes(b, code), n)
		}
	}
	if b = codec.AppendBool(b, whole || m.newUploads); whole || m.newUploads {
		b = codec.AppendBytes(b, canonical.JSON(m.Uploads))
	}
	m.newUploads = false
	return b
}

// LoadState reads what AppendState wrote.
func (m *Metric) LoadState(in *codec.Decoder) {
	decodeInts(in, m.numbers()...)
	m.heard, m.strays = in.Bool(), in.Bool()
	m.Unmended, m.Unplaced, m.Strangers, m.rises = in.Float(), in.Float(), in.Float(), in.Float()
	if m.loadRefused(in); in.Bool() {
		if m.Uploads = nil; json.Unmarshal(in.Bytes(), &m.Uploads) != nil {
			in.Fail()
		}
	}
}

func (m *Metric) loadRefused(in *codec.Decoder) {
	for range decodeLength(in) {
		code := Reason(in.Bytes())
		if m.Counts.Refused[code] = in.Int64(); !slices.Contains(Reasons, code) {
			in.Fail()
		}
	}
}

func (p *Population) numbers() []*int64 {
	return []*int64{
		&p.clock.Last, (*int64)(&p.clock.Elapsed), (*int64)(&p.clock.Ticked), (*int64)(&p.paused),
		&p.runs, &p.tableDate, &p.entered, &p.passedUnits,
		&p.tables[0].number, &p.tables[0].chunks, &p.tables[1].number, &p.tables[1].chunks, &p.removed.number, &p.removed.chunks,
	}
}

func (u *upload) numbers() []*int64 {
	numbers := []*int64{(*int64)(&u.heardAt), &u.staged.number, &u.staged.chunks, &u.unplaced}
	for i := range u.receipts {
		r := &u.receipts[i]
		numbers = append(numbers, &r.Added, &r.Changed, &r.Removed, &r.Unchanged, &r.Refused)
	}
	return numbers
}

// AppendState appends the population's running state, and gives the ledger all that is due to it.
func (p *Population) AppendState(b []byte, whole bool) []byte {
	p.roster.flush()
	b = codec.AppendBool(appendInts(b, p.numbers()...), p.down)
	b = codec.AppendBool(b, p.finished)
	b = codec.AppendInt(codec.AppendInt(b, len(p.metrics)), len(p.uploads))
	for _, u := range p.uploads {
		b = codec.AppendInt(codec.AppendBytes(codec.AppendBytes(b, u.id), u.name), u.parts)
		b = appendInts(codec.AppendBool(codec.AppendBool(b, u.oneLook), u.broken), u.numbers()...)
	}
	var labels []string
	if whole || p.strata.changed {
		labels, p.strata.changed = p.strata.labels, false
	}
	b = codec.AppendInt(b, len(labels))
	for _, label := range labels {
		b = codec.AppendBytes(b, label)
	}
	if b = codec.AppendBool(b, p.keepsUnits()); p.keepsUnits() {
		b = p.old.append(p.appendUnits(b))
	}
	return b
}

// LoadState reads what AppendState wrote.
func (p *Population) LoadState(in *codec.Decoder) {
	decodeInts(in, p.numbers()...)
	p.down, p.finished, p.uploads = in.Bool(), in.Bool(), nil
	for slots := in.Int(); len(p.metrics) < min(slots, MaxSlots); {
		p.Metric(len(p.metrics), nil)
	}
	for range decodeLength(in) {
		u := &upload{id: string(in.Bytes()), name: string(in.Bytes()), parts: in.Int(), oneLook: in.Bool(), broken: in.Bool()}
		u.receipts = make([]Receipt, len(p.metrics))
		decodeInts(in, u.numbers()...)
		p.uploads = append(p.uploads, u)
	}
	for range decodeLength(in) {
		p.strata.number(in.Bytes())
	}
	if p.strata.changed = false; in.Bool() {
		p.loadUnits(in)
		p.old = loadFormat1(in)
	}
}

func (u *units) numbers() []*int64 {
	c := &u.checkpoints
	numbers := []*int64{&u.roster.pages, &u.serial, &u.origin, &u.staleRows, (*int64)(&u.rested), &c.passed, &c.next, &c.taken}
	for i := range u.times {
		t := &u.times[i]
		numbers = append(numbers, &t.heard, &t.mark, &t.limit, (*int64)(&t.markedAt), &t.markedAfter, (*int64)(&t.silence))
	}
	return numbers
}

func (u *units) positions() [6]*position {
	return [...]*position{&u.roster.last, &u.roster.cursor, &u.known, &u.released, &u.complete, &u.stale}
}

func (u *units) appendUnits(b []byte) []byte {
	b = codec.AppendBool(codec.AppendBool(appendInts(b, u.numbers()...), u.corrected), u.looked)
	for _, at := range u.positions() {
		b = at.append(b)
	}
	for i := range u.times {
		b = codec.AppendInt(b, len(u.times[i].recent))
		for _, at := range u.times[i].recent {
			b = codec.AppendInt(b, at-u.times[i].mark)
		}
	}
	b = codec.AppendInt(b, len(u.checkpoints.list))
	for _, c := range u.checkpoints.list {
		b = appendInts(c.at.append(b), &c.passed, &c.number, &c.parts)
	}
	return b
}

func (u *units) loadUnits(in *codec.Decoder) {
	decodeInts(in, u.numbers()...)
	u.corrected, u.looked = in.Bool(), in.Bool()
	for _, at := range u.positions() {
		*at = decodePosition(in)
	}
	for i := range u.times {
		t := &u.times[i]
		t.recent = nil
		for range decodeLength(in) {
			t.recent = append(t.recent, t.mark+in.Int64())
		}
		if len(t.recent) > readings || t.heard < 0 {
			in.Fail()
		}
	}
	u.checkpoints.list = nil
	for range decodeLength(in) {
		u.checkpoints.list = append(u.checkpoints.list, checkpoint{decodePosition(in), in.Int64(), in.Int64(), in.Int64()})
	}
}
