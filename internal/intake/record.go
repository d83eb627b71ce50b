package intake

import (
	"encoding/binary"

	"github.com/monitord/monitord/internal/base/codec"
)

// recordBytes is the most facts that a record holds itself. Earlier ones go to pages of their own, so that
// a unit with very many events costs no more for each.
const recordBytes = 1 << 10

// record is all that is known of a unit.
type record struct {
	key, name []byte
	// entry is its place in the roster, with a serial number of 0 until it has entered. Then it has an arm.
	entry position
	arm   int
	// exit is the place of its event or censoring, in live survival.
	exit      position
	withdrawn bool
	// marked says that the copy at its entry is already known to be out of date.
	marked bool
	// disputed says that a row has given another value for it.
	disputed bool
	// inherited says that its entry was counted by format 1, and is not in the roster.
	inherited bool
	pages     int64
	facts     []byte
}

func (r *record) entered() bool { return r.entry.serial != 0 }

const (
	recordEntered = 1 << iota
	recordLeft
	recordWithdrawn
	recordMarked
	recordPaged
	recordDisputed
	recordInherited
)

func (r *record) append(b []byte) []byte {
	b = binary.AppendUvarint(b, bit(recordEntered, r.entered())|bit(recordLeft, r.exit.serial != 0)|
		bit(recordWithdrawn, r.withdrawn)|bit(recordMarked, r.marked)|bit(recordPaged, r.pages > 0)|
		bit(recordDisputed, r.disputed)|bit(recordInherited, r.inherited))
	if r.entered() {
		b = codec.AppendInt(r.entry.append(b), r.arm)
	}
	if r.exit.serial != 0 {
		b = r.exit.append(b)
	}
	if r.pages > 0 {
		b = codec.AppendInt(b, r.pages)
	}
	return append(b, r.facts...)
}

func (r *record) decode(key, name, stored []byte) {
	in := codec.Decoder{Rest: stored}
	var flags uint64
	if len(stored) > 0 {
		flags = in.Uvarint()
	}
	*r = record{
		key: key, name: name, arm: absent, facts: r.facts[:0], withdrawn: flags&recordWithdrawn != 0,
		marked: flags&recordMarked != 0, disputed: flags&recordDisputed != 0, inherited: flags&recordInherited != 0,
	}
	if flags&recordEntered != 0 {
		r.entry, r.arm = decodePosition(&in), in.Int()
	}
	if flags&recordLeft != 0 {
		r.exit = decodePosition(&in)
	}
	if flags&recordPaged != 0 {
		r.pages = in.Int64()
	}
	r.facts = append(r.facts, in.Rest...)
}

// load reads a unit's record, which is empty if there is none.
func (p *Population) load(r *record, key, name []byte) (seen bool) {
	stored, seen := p.get(p.ledgerKey(tagRecord, key, name))
	r.decode(key, name, stored)
	return seen
}

func (p *Population) save(r *record) {
	if len(r.facts) > recordBytes {
		p.put(p.factsKey(r, r.pages), r.facts)
		r.pages, r.facts = r.pages+1, r.facts[:0]
	}
	p.scratch.value = r.append(p.scratch.value[:0])
	p.put(p.ledgerKey(tagRecord, r.key, r.name), p.scratch.value)
}

func (p *Population) factsKey(r *record, page int64) []byte {
	s := p.scratch
	s.ledgerKey = binary.BigEndian.AppendUint64(p.ledgerKey(tagFacts, r.key, r.name), uint64(page))
	return s.ledgerKey
}

// factsOf returns a unit's facts in order of arrival. They are valid until the next call.
func (p *Population) factsOf(r *record) []fact {
	list := &p.scratch.facts
	list.reset()
	for page := range r.pages {
		stored, _ := p.get(p.factsKey(r, page))
		list.decode(stored)
	}
	list.decode(r.facts)
	return list.facts
}

// drop takes the facts of an event out of a record.
func (p *Population) drop(r *record, event uint64) {
	facts := p.factsOf(r)
	for ; r.pages > 0; r.pages-- {
		p.delete(p.factsKey(r, r.pages-1))
	}
	r.facts = r.facts[:0]
	for i := range facts {
		if f := &facts[i]; f.event != event {
			r.facts = appendFact(r.facts, &f.head, f.values)
		}
	}
}
