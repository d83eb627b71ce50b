package intake

import (
	"cmp"
	"slices"
	"time"

	"github.com/monitord/monitord/internal/base/codec"
)

const (
	// mostUploads is how many may be under way at once. One more ends the oldest.
	mostUploads = 16
	// uploadPatience is how long one may be silent before it is given up.
	uploadPatience = 5 * time.Minute
	// keptReceipts is how many a monitor's status lists. The audit log has them all.
	keptReceipts = 20
)

// noUpload describes a message that is complete in itself.
var noUpload = &Upload{}

// upload is a file whose parts are arriving.
type upload struct {
	id, name string
	parts    int // how many have come
	heardAt  time.Duration
	oneLook  bool
	broken   bool      // a part is missing
	receipts []Receipt // so far, for each slot
	staged   run       // the rows of a table
	proposal *proposal // only while its last part is being read
	unplaced int64     // those of its rows that were refused, and could not be staged
}

func (p *Population) oneLook() bool {
	return slices.ContainsFunc(p.uploads, func(u *upload) bool { return u.oneLook })
}

// resume makes the message's upload the one at hand.
func (p *Population) resume(m *Message) {
	if p.upload = &p.message; m.Upload == nil {
		return
	}
	if i := slices.IndexFunc(p.uploads, func(u *upload) bool { return u.id == m.Upload.ID }); i >= 0 {
		p.upload = p.uploads[i]
		return
	}
	if len(p.uploads) == mostUploads {
		p.abandon(p.uploads[0])
	}
	p.upload = &upload{
		id: m.Upload.ID, name: m.Upload.Name, oneLook: m.Upload.OneLook, heardAt: p.Watched(),
		receipts: make([]Receipt, len(p.metrics)),
	}
	p.uploads = append(p.uploads, p.upload)
}

// Begin comes before the rows of a message, and reports whether they are to be read.
func (f *Feed) Begin(m *Message) bool {
	f.Changed = true
	f.clock.Advance(m.Time)
	if m.Upload == nil {
		f.upload = &f.message
		return f.Admit(m)
	}
	if f.kind == table && m.Upload.Part > 0 && f.ended(m.Upload.ID) || !f.Admit(m) {
		f.upload = &f.message
		return false
	}
	f.resume(m)
	u := f.upload
	if f.kind == table && m.Upload.Part < u.parts {
		return false
	}
	u.broken = u.broken || m.Upload.Part > u.parts
	u.parts, u.heardAt = m.Upload.Part+1, f.Watched()
	return true
}

// ended reports whether an upload is over, so that a part of it is a repeat.
func (p *Population) ended(id string) bool {
	return !slices.ContainsFunc(p.uploads, func(u *upload) bool { return u.id == id }) &&
		slices.ContainsFunc(p.active[0].Uploads, func(r Receipt) bool { return r.Upload == id })
}

// ends reports whether a message is the last of the upload at hand, or complete in itself.
func (p *Population) ends(m *Message, read bool) bool {
	if m.Upload == nil {
		return read
	}
	return m.Upload.Last && p.upload.id == m.Upload.ID
}

// End comes after the rows of a message, whether or not they were read.
func (f *Feed) End(m *Message, read bool) {
	u := f.upload
	if !f.ends(m, read) {
		f.flushRun(&u.staged)
		return
	}
	f.Object(m, read)
	f.dismiss(u)
	about := cmp.Or(m.Upload, noUpload)
	if f.kind == table {
		f.applyTable(u, about)
	} else {
		f.endRows(u, about, m.Upload != nil)
	}
	if m.Upload != nil || f.kind == table {
		f.issueReceipts(u, about)
	}
	clear(u.receipts)
	u.staged, u.unplaced, f.upload = run{}, 0, &f.message
}

func (p *Population) dismiss(u *upload) {
	if len(p.uploads) > 0 {
		p.uploads = slices.DeleteFunc(p.uploads, func(other *upload) bool { return other == u })
	}
}

// endRows ends a file or a message whose rows were taken as they came.
func (p *Population) endRows(u *upload, about *Upload, file bool) {
	for _, m := range p.active {
		if u.receipts[m.slot].Applied = true; file && m.Unmended > 0 {
			m.forgive(&u.receipts[m.slot])
		}
	}
	if p.keepsUnits() && (file || len(p.uploads) == 0) {
		p.migrate()
		if file || p.kind != live {
			p.release()
		}
		if p.followed && p.config.Fields.Entered != "" && !p.looked && p.entered > 0 && !p.final {
			p.replayCalendar()
			p.looked = true
		}
		p.settle(file)
	}
	if about.Complete {
		p.Complete()
	}
	if (p.followed || u.oneLook) && p.stale == afterAll && !p.oneLook() && (file || len(p.uploads) == 0) {
		for _, m := range p.active {
			m.sink.EndTable()
		}
		p.look()
	}
}

func (p *Population) issueReceipts(u *upload, about *Upload) {
	for _, m := range p.active {
		r := u.receipts[m.slot]
		r.Upload, r.Name, r.Actor, r.AsOf, r.Time = u.id, u.name, about.Actor, about.AsOf, codec.Time(p.clock.Last)
		r.Pending = m.Pending()
		m.Uploads, m.newUploads = append(slices.Clone(m.Uploads[max(0, len(m.Uploads)+1-keptReceipts):]), r), true
		effect := Uploaded
		if !r.Applied {
			effect = Declined
		}
		m.sink.Log(Revision{Effect: effect, Actor: about.Actor, Receipt: &r})
	}
}

func (p *Population) abandonUploads() {
	for len(p.uploads) > 0 {
		i := slices.IndexFunc(p.uploads, func(u *upload) bool { return p.Watched()-u.heardAt > uploadPatience })
		if i < 0 {
			return
		}
		p.abandon(p.uploads[i])
	}
}

// abandon ends an upload whose last part never came. Rows that were held stay held, until the next is tested.
func (p *Population) abandon(u *upload) {
	p.dismiss(u)
	p.dropRun(&u.staged)
	for i := range u.receipts {
		u.receipts[i].Applied, u.receipts[i].Reason = p.kind != table, "its last part never came; send it again"
	}
	p.issueReceipts(u, noUpload)
	p.Changed, p.upload = true, &p.message
}
