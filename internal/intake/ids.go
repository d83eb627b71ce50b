package intake

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/cespare/xxhash/v2"

	"github.com/monitord/monitord/internal/base/codec"
)

// Admit reports whether a message is new.
func (p *Population) Admit(m *Message) bool {
	if m.Key == "" || m.Upload != nil && p.kind == table {
		return true
	}
	var source []byte
	if m.Source != p.config.Source {
		source = []byte(m.Source)
	}
	key := p.ledgerKey(tagMessage, source, []byte(m.Key))
	before, seen := p.get(key)
	// The key of an upload's part is made from its rows, and format 1 stored no digest.
	var digest []byte
	if m.Upload == nil {
		digest = binary.LittleEndian.AppendUint32(p.scratch.value[:0], uint32(xxhash.Sum64(bytes.TrimSpace(m.Body))))
	}
	p.keyReused = seen && len(before) > 0 && len(digest) > 0 && !bytes.Equal(before, digest)
	if p.Changed = true; !seen {
		p.put(key, digest)
	} else if p.first() {
		for _, metric := range p.active {
			if p.keyReused {
				metric.Counts.Refused[ReasonReusedID]++
			} else {
				metric.Counts.RepeatedMessages++
			}
		}
	}
	return !seen
}

// ReusedKey is the fault of a message that was just not admitted, if its key had come with another body.
func (p *Population) ReusedKey(key string) *Fault {
	reused := p.keyReused
	if p.keyReused = false; !reused || !p.first() {
		return nil
	}
	return faultf(ReasonReusedID, "the idempotency key %.60q was already used for a different body, so nothing in this one counts; "+
		"send it again with a key of its own", key)
}

// idRecord is what the ledger knows of an id. Only the digest is stored unless the event can be replaced.
type idRecord struct {
	digest    uint32
	revision  float64
	retracted bool
	partial   bool // a metric refused it, so that it may come again, mended
	unit      []byte
}

func (f *Feed) idTag() byte {
	if f.source > 0 {
		return tagAssignmentID
	}
	return tagID
}

// revisable reports whether rows can correct or retract others.
func (f *Feed) revisable() bool {
	l := f.outcomes
	if l == nil {
		l = f.assignments
	}
	return l.head.retract.used() || l.head.revision.used()
}

// digest tells a true repeat from another observation under the same id. It leaves out the time,
// which a retry may stamp anew.
func (p *Population) digest(in *input) uint32 {
	b := binary.AppendVarint(append(p.scratch.value[:0], in.unit...), int64(in.arm))
	for i := range in.values {
		v := &in.values[i]
		b = codec.AppendBool(b, v.Entry)
		for _, x := range [...]float64{v.Value, v.Count, v.Duration, v.Covariate, v.Denominator} {
			b = binary.LittleEndian.AppendUint64(b, math.Float64bits(x))
		}
	}
	p.scratch.value = b
	return uint32(xxhash.Sum64(b))
}

func (f *Feed) getID(in *input) (r idRecord, seen bool) {
	stored, seen := f.get(f.ledgerKey(f.idTag(), in.key, in.id))
	if len(stored) < 4 {
		return r, seen
	}
	r.digest = binary.LittleEndian.Uint32(stored)
	if rest := (codec.Decoder{Rest: stored[4:]}); len(rest.Rest) > 0 {
		r.revision, r.retracted, r.partial = rest.Float(), rest.Bool(), rest.Bool()
		r.unit = append([]byte{}, rest.Bytes()...)
	}
	return r, true
}

func (f *Feed) claimID(in *input) {
	b := binary.LittleEndian.AppendUint32(f.scratch.value[:0], f.digest(in))
	if in.event != 0 {
		b = codec.AppendBool(codec.AppendBool(codec.AppendFloat(b, in.revision), in.retract), in.partial)
		b = codec.AppendBytes(b, in.unit)
	}
	f.scratch.value = b
	f.put(f.ledgerKey(f.idTag(), in.key, in.id), b)
}

// idStatus is what a row is to the earlier ones with its id.
type idStatus int

const (
	idNew      idStatus = iota
	idReplaces          // it corrects or retracts an event, which is in input.replaced
	idDone              // it has been counted as a duplicate, or refused
)

// checkID gives the same end whatever the order of an event's versions: the highest revision stands,
// and a retraction beats the version with its own number.
func (f *Feed) checkID(in *input) idStatus {
	before, seen := f.getID(in)
	in.replaced = before.unit
	switch {
	case !seen:
		return idNew
	case in.revision < before.revision, in.revision == before.revision && before.retracted:
	case in.revision > before.revision || in.retract || before.partial && before.digest != f.digest(in):
		if before.retracted {
			return idNew
		}
		if before.unit != nil {
			return idReplaces
		}
		f.refuseAll(in, faultf(ReasonReusedID, "id %.60q was stored with no record of its event, so it can't be changed", in.id))
		return idDone
	case before.digest != f.digest(in):
		f.refuseAll(in, faultf(ReasonReusedID, "id %.60q was already used by a different observation; "+
			"fields.id must name a field that is unique to each, and a correction needs a higher fields.revision", in.id))
		return idDone
	}
	for _, m := range in.takers {
		m.repeat()
	}
	return idDone
}
