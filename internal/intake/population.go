// Package intake turns rows into outcomes: it reads them, drops repeats, and follows units through their windows.
package intake

import (
	"maps"
	"math"

	"github.com/cespare/xxhash/v2"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/codec"
	"github.com/monitord/monitord/stream/row"
)

// Sink takes a population's outcomes.
type Sink interface {
	// Select names the key that the next calls are about. It fails for a new key that there is no room for.
	Select(key []byte) *Fault
	// Expect changes the number of the key's units whose outcomes are still to come.
	Expect(units int)
	Append(o *Outcome)
}

// Counts says what became of the rows that a monitor has read.
type Counts struct {
	Accepted int64 `json:"accepted"`
	// Duplicates repeated an id, and Filtered did not match `where`.
	Duplicates int64 `json:"duplicates"`
	Filtered   int64 `json:"filtered"`
	// RepeatedMessages had an idempotency key that was seen before.
	RepeatedMessages int64            `json:"repeated_messages"`
	Refused          map[Reason]int64 `json:"refused"`
	ExpiredKeys      int64            `json:"expired_keys"`
}

// Site is what all the populations of one engine share.
type Site struct {
	Ledger Ledger
	Clock  Clock
	buffers
}

type buffers struct {
	marks                 changeMarks
	key, ledgerKey, value []byte
	event                 event
}

// Share says which keys of a population are kept here: those whose hash leaves Index when divided by Of.
type Share struct{ Index, Of int }

// Population is the units of one run, as far as one partition keeps them.
type Population struct {
	Counts   Counts
	LastSeen int64 // when the last observation was received, in Unix nanoseconds
	Latest   int64 // the latest fields.time accepted, likewise

	config  *config.Monitor
	reader  *reader
	sink    Sink
	share   Share
	ledger  Ledger
	space   uint32
	clock   *Clock
	scratch *buffers
	windows windowQueue
}

// NewPopulation returns one with no units, which keeps its records in a space of the ledger.
func (s *Site) NewPopulation(space uint32, share Share, sink Sink) *Population {
	return &Population{
		Counts: Counts{Refused: map[Reason]int64{}},
		sink:   sink, share: share, ledger: s.Ledger, space: space, clock: &s.Clock, scratch: &s.buffers,
	}
}

// Connect prepares for rows whose cells lie where position says.
func (p *Population) Connect(c *config.Monitor, d *config.Design, position func(field string) int) {
	p.config, p.reader = c, newReader(c, d, position)
}

// first picks the one shard that counts and refuses the rows that belong to no key.
func (p *Population) first() bool { return p.share.Index == 0 }

// Admit reports whether a message is new.
func (p *Population) Admit(m *Message) bool {
	key := p.ledgerKey(tagMessage, nil, []byte(m.Key))
	_, seen := p.get(key)
	if !seen {
		p.put(key, nil)
	} else if p.first() {
		p.Counts.RepeatedMessages++
	}
	return !seen
}

// Observe takes in a row, or says why not and for which key.
func (p *Population) Observe(m *Message, r *row.Row) (*Fault, Key) {
	if !p.reader.selects(r) {
		if p.first() {
			p.Counts.Filtered++
		}
		return nil, nil
	}
	key, f := p.reader.key(p.scratch.key[:0], r)
	switch p.scratch.key = key; {
	case f != nil && p.first():
		p.Counts.Refused[f.Code]++
		return f, nil
	case f != nil, p.share.Of > 1 && xxhash.Sum64(key)%uint64(p.share.Of) != uint64(p.share.Index):
		return nil, nil
	}
	if f := p.accept(m, r, key); f != nil {
		p.Counts.Refused[f.Code]++
		return f, maps.Collect(KeyValues(p.config.By, string(key)))
	}
	return nil, nil
}

// accept counts a row, unless it is a duplicate or there is a fault. Every check comes before the
// first change of state.
func (p *Population) accept(m *Message, r *row.Row, key []byte) *Fault {
	ev := &p.scratch.event
	*ev = event{}
	if f := p.reader.read(ev, r); f != nil {
		return f
	}
	if ev.id != nil {
		if duplicate, f := p.checkID(key, ev); duplicate || f != nil {
			return f
		}
	}
	f := p.sink.Select(key)
	switch {
	case f != nil:
	case p.config.Window != nil:
		f = p.addToWindow(key, ev, m.Time)
	case p.reader.live:
		f = p.followUp(key, ev)
	case ev.unit != nil:
		f = p.claimUnit(key, ev)
	}
	if f != nil {
		return f
	}

	if ev.id != nil {
		p.claimID(key, ev)
	}
	p.Counts.Accepted++
	p.LastSeen = p.clock.Last
	if at := codec.Nanos(ev.At); p.reader.time != absent && (p.Latest == 0 || at > p.Latest) {
		p.Latest = at
	}
	switch {
	case p.config.Window == nil:
		if p.config.Detect != nil && ev.At.IsZero() {
			ev.At = m.Time
		}
		p.emit(ev)
		return nil
	case ev.opens:
		p.sink.Expect(1)
	default:
		p.sink.Expect(0)
	}
	p.closeWindows(p.windows.watermark)
	return nil
}

func (p *Population) emit(ev *event) {
	switch {
	case ev.Empty, p.reader.live && !ev.Entry:
	case ev.Count == 0 || p.reader.exposure:
		ev.Size = 1
	default:
		ev.Size = int64(ev.Count)
	}
	p.sink.Append(&ev.Outcome)
}

// Tick lets time pass without rows.
func (p *Population) Tick() { p.closeIdleWindows() }

// Complete counts every open window as it stands.
func (p *Population) Complete() { p.closeWindows(math.MaxInt64) }

// OpenWindows is the number of units whose outcome is not yet due.
func (p *Population) OpenWindows() int64 { return p.windows.opened - p.windows.closed }

// Stored lists the numbers and the two ends of the queue of windows that are stored with the state.
func (p *Population) Stored() (numbers []*int64, head, tail *[]byte) {
	q := &p.windows
	return []*int64{&q.nextChunk, &q.endChunk, &q.opened, &q.closed, &q.watermark, (*int64)(&q.watermarkAt)}, &q.head, &q.tail
}

// KeyOf returns the key of a row, unchecked. It is valid until the next call.
func (p *Population) KeyOf(r *row.Row) []byte {
	s := p.scratch
	s.key = s.key[:0]
	for _, cell := range p.reader.by {
		s.key = codec.AppendBytes(s.key, r.Cells[cell].Text)
	}
	return s.key
}

// UsesLedger reports whether rows have ids or units to look up.
func (p *Population) UsesLedger() bool { return p.reader.id != absent || p.reader.unit != absent }

// Prefetch tells the ledger of the ids and units that are coming.
func (p *Population) Prefetch(rows []row.Row) {
	for i := range rows {
		r := &rows[i]
		key := p.KeyOf(r)
		if p.reader.id != absent {
			p.ledger.Expect(p.space, p.ledgerKey(tagID, key, r.Cells[p.reader.id].Text))
		}
		if p.reader.unit != absent {
			p.ledger.Expect(p.space, p.ledgerKey(tagUnit, key, r.Cells[p.reader.unit].Text))
		}
	}
}
