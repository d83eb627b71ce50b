package intake

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/monitord/monitord/internal/base/codec"
	"github.com/monitord/monitord/internal/base/spill"
	"github.com/monitord/monitord/stream/row"
)

// A table is kept as one run, sorted by hashes of the unit and the key. An upload is staged, sorted, and compared with
// it row by row. Only then does anything change.

const (
	// An upload that loses this many units, and this share of them, must be confirmed.
	manyLost      = 5
	manyLostShare = 0.05
	// namesPerEntry is how many units one entry of the audit log names.
	namesPerEntry = 500
)

// stage keeps a row of an upload.
func (f *Feed) stage(in *input) {
	s := f.scratch
	s.value = appendFact(codec.AppendBytes(codec.AppendBytes(s.value[:0], in.recordKey()), in.unit), &in.head, in.values)
	f.addToRun(&f.upload.staged, s.value)
}

// keyOf is what a row is sorted by. The rows of a unit that have no key come first.
func keyOf(body []byte) spill.Key {
	t := decodeTableRow(body)
	key := spill.Key{Major: int64(xxhash.Sum64(t.unit))}
	if string(t.key) != anyKey {
		key.Minor = xxhash.Sum64(t.key) | 1
	}
	return key
}

// tableRow is a row of a run, decoded.
type tableRow struct{ key, unit, fact []byte }

func decodeTableRow(body []byte) tableRow {
	in := codec.Decoder{Rest: body}
	return tableRow{in.Bytes(), in.Bytes(), in.Rest}
}

// proposal is an upload that has been compared with the table, and has yet to change anything.
type proposal struct {
	next run
	diff tableDiff
	Objection
}

// Objection is why a table can't be applied. The zero value is none.
type Objection struct {
	Reason      string
	Unconfirmed bool // confirming the upload would lift it
}

// Object says why the table that a message ends can't be applied. It comes between the rows and End.
func (f *Feed) Object(m *Message, read bool) Objection {
	if f.kind != table || !f.ends(m, read) {
		return Objection{}
	}
	u := f.upload
	if u.proposal == nil {
		f.flushRun(&u.staged)
		p := &proposal{}
		if p.next, p.Reason = f.sortUpload(u); p.Reason == "" {
			p.diff, p.Reason = f.compare(f.tables[f.source], p.next), f.roomForKeys(p.next)
		}
		if p.Unconfirmed = p.Reason == "" && (m.Upload == nil || !m.Upload.Confirm) && p.diff.losesMany(); p.Unconfirmed {
			p.Reason = fmt.Sprintf("it would remove %d of %d units or their outcomes, as a truncated or older export does; "+
				"if that is meant, send it again and confirm it", p.diff.lost, p.diff.before)
		}
		u.proposal = p
	}
	return u.proposal.Objection
}

// Veto refuses a table because another population of the study has.
func (f *Feed) Veto(o Objection) {
	if p := f.upload.proposal; p != nil && p.Reason == "" {
		p.Objection = o
	}
}

// applyTable makes an upload the table, or says in its receipts why not.
func (f *Feed) applyTable(u *upload, about *Upload) {
	before, next, d := f.tables[f.source], u.proposal.next, u.proposal.diff
	reason, unconfirmed := u.proposal.Reason, u.proposal.Unconfirmed
	u.proposal = nil
	hash := f.hash(next)
	for _, m := range f.active {
		r := &u.receipts[m.slot]
		r.Applied, r.Reason, r.Unconfirmed, r.Hash = reason == "", reason, unconfirmed, hash
		r.Added, r.Changed, r.Removed, r.Unchanged = d.added, d.changed, d.removed, d.unchanged
	}
	if reason != "" {
		f.dropRun(&next)
		return
	}

	f.logChanges(before, next, about.Actor, &d)
	if d.corrected+d.removed > 0 && slices.ContainsFunc(f.active, func(m *Metric) bool { return m.sink.Decided() }) {
		f.countTable(f.source, f.amended(before, next))
		for _, m := range f.active {
			m.sink.EndTable()
			m.sink.Amend()
		}
	}
	f.tables[f.source] = next
	f.dropRun(&before)
	f.tableDate, f.finished = f.dateOf(about), about.Complete
	f.countTable(f.source, f.rowsOf(next))
	for _, m := range f.active {
		m.Counts.Accepted += d.added
		m.Counts.Corrected, m.Counts.Withdrawn = m.Counts.Corrected+d.corrected, m.Counts.Withdrawn+d.removed
		m.LastSeen, m.rises = f.clock.Last, d.rises(m.slot, m.rises)
		m.Unplaced = float64(u.unplaced)
		if !about.AsOf.IsZero() {
			m.Latest = about.AsOf.UnixNano()
		}
	}
	f.look()
}

// sortUpload returns the staged rows in order, with repeats dropped, or why they are no table.
func (p *Population) sortUpload(u *upload) (next run, reason string) {
	defer p.dropRun(&u.staged)
	if u.broken {
		return next, "a part of it is missing; send it again"
	}
	var last []byte
	var lastKey spill.Key
	for key, body := range p.sorted(p.rowsOf(u.staged)) {
		if last != nil && key == lastKey {
			if bytes.Equal(body, last) {
				continue
			}
			reason = fmt.Sprintf("unit %.60q has two rows that differ; a table has one row for each %s",
				decodeTableRow(body).unit, p.config.Fields.Unit)
			break
		}
		p.addToRun(&next, body)
		last, lastKey = append(last[:0], body...), key
	}
	p.flushRun(&next)
	next.tail = nil
	return next, reason
}

// roomForKeys says why the monitor can't hold the keys of a table, or is empty.
func (p *Population) roomForKeys(next run) string {
	c := p.config
	limit := c.MaxKeys
	if c.Family.Size > 0 {
		limit = min(limit, c.Family.Size/c.HypothesesPerKey())
	}
	if len(c.By) == 0 {
		return ""
	}
	keys := map[uint64]struct{}{}
	for key := range p.rowsOf(next) {
		if key.Minor != 0 {
			keys[key.Minor] = struct{}{}
		}
		if len(keys) > limit {
			return fmt.Sprintf("it has more than %d keys; raise max_keys or family.size", limit)
		}
	}
	return ""
}

// hash names strata by their labels, since their numbers depend on what came first.
func (p *Population) hash(r run) string {
	sum, list := sha256.New(), &p.scratch.facts
	var b []byte
	for _, body := range p.rowsOf(r) {
		if len(p.strata.labels) == 0 {
			b = codec.AppendBytes(b, body)
		} else {
			t := decodeTableRow(body)
			list.reset()
			list.decode(t.fact)
			f := list.facts[0]
			label := row.Fold(nil, []byte(p.strata.labels[f.stratum]))
			f.stratum = 0
			b = appendFact(codec.AppendBytes(codec.AppendBytes(codec.AppendBytes(b, t.key), t.unit), label), &f.head, f.values)
		}
		if len(b) >= runChunkBytes {
			sum.Write(b)
			b = b[:0]
		}
	}
	sum.Write(b)
	return hex.EncodeToString(sum.Sum(nil))
}

// logChanges also keeps the rows that have gone, for the census.
func (p *Population) logChanges(before, next run, actor string, d *tableDiff) {
	if d.changed+d.removed == 0 {
		return
	}
	names := map[Effect][]string{}
	flush := func(effect Effect) {
		if len(names[effect]) > 0 {
			for _, m := range p.active {
				m.sink.Log(Revision{Effect: effect, Actor: actor, Units: names[effect]})
			}
		}
		names[effect] = nil
	}
	p.pairs(before, next, func(_ spill.Key, old, now []byte) bool {
		if old != nil && !bytes.Equal(old, now) {
			effect := Corrected
			if now == nil {
				effect = Removed
				p.addToRun(&p.removed, old)
			} else if p.changeOf(old, now).progress {
				effect = Updated
			}
			if names[effect] = append(names[effect], string(decodeTableRow(old).unit)); len(names[effect]) == namesPerEntry {
				flush(effect)
			}
		}
		return true
	})
	p.flushRun(&p.removed)
	flush(Updated)
	flush(Corrected)
	flush(Removed)
}
