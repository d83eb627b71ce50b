package intake

import (
	"encoding/binary"
	"math"

	"github.com/cespare/xxhash/v2"

	"github.com/monitord/monitord/internal/base/codec"
)

// digest tells a true repeat from another observation under the same id. It leaves out the time,
// which a retry may stamp anew.
func (p *Population) digest(ev *event) []byte {
	b := append(p.scratch.value[:0], ev.unit...)
	b = codec.AppendBool(binary.AppendVarint(b, int64(ev.Group)), ev.Entry)
	for _, x := range [...]float64{ev.Value, ev.Count, ev.Duration, ev.Covariate, ev.Denominator} {
		b = binary.LittleEndian.AppendUint64(b, math.Float64bits(x))
	}
	p.scratch.value = b
	return binary.LittleEndian.AppendUint32(b[:0], uint32(xxhash.Sum64(b)))
}

func (p *Population) checkID(key []byte, ev *event) (duplicate bool, f *Fault) {
	before, seen := p.get(p.ledgerKey(tagID, key, ev.id))
	if !seen {
		return false, nil
	}
	if string(before) != string(p.digest(ev)) {
		return false, faultf(ReasonReusedID, "id %.60q was already used by a different observation; "+
			"fields.id must name a field that is unique to each", ev.id)
	}
	p.Counts.Duplicates++
	return true, nil
}

func (p *Population) claimID(key []byte, ev *event) {
	p.put(p.ledgerKey(tagID, key, ev.id), p.digest(ev))
}

// unitRecord is what the ledger knows of a unit that has no window.
type unitRecord struct {
	arm    int
	left   bool  // live logrank: no longer at risk
	serial int64 // live logrank: its place in the order of entry
}

func (p *Population) getUnit(ledgerKey []byte) (u unitRecord, seen bool) {
	value, seen := p.get(ledgerKey)
	in := codec.Decoder{Rest: value}
	return unitRecord{arm: in.Int(), left: in.Bool(), serial: in.Int64()}, seen
}

func (p *Population) putUnit(ledgerKey []byte, u unitRecord) {
	s := p.scratch
	s.value = codec.AppendBool(codec.AppendInt(s.value[:0], u.arm), u.left)
	s.value = codec.AppendInt(s.value, u.serial)
	p.put(ledgerKey, s.value)
}

func (p *Population) twoArms(ev *event, first int) *Fault {
	arms := p.reader.arms.labels
	return faultf(ReasonTwoArms, "unit %.60q was first seen in arm %s and is now in arm %s; "+
		"make the assignment sticky, so that a unit keeps its arm", ev.unit, arms[first], arms[ev.Group])
}

func (p *Population) claimUnit(key []byte, ev *event) *Fault {
	ledgerKey := p.ledgerKey(tagUnit, key, ev.unit)
	u, seen := p.getUnit(ledgerKey)
	switch {
	case !seen:
		p.putUnit(ledgerKey, unitRecord{arm: ev.Group})
		return nil
	case u.arm != ev.Group:
		return p.twoArms(ev, u.arm)
	case p.reader.design.Survival:
		return faultf(ReasonRepeatedUnit, "unit %.60q has already contributed; keep one row for each, with its first event or its censoring", ev.unit)
	}
	return faultf(ReasonRepeatedUnit, "unit %.60q has already contributed; "+
		"add a `window` to make one outcome of a unit's events, or fields.id if this is a resend", ev.unit)
}

// followUp checks that a participant enters once, and leaves once after that.
func (p *Population) followUp(key []byte, ev *event) *Fault {
	ledgerKey := p.ledgerKey(tagUnit, key, ev.unit)
	u, seen := p.getUnit(ledgerKey)
	switch {
	case seen && u.arm != ev.Group:
		return p.twoArms(ev, u.arm)
	case seen && ev.Entry:
		return faultf(ReasonRepeatedUnit, "unit %.60q has already entered; add fields.id if this is a resend", ev.unit)
	case u.left:
		return faultf(ReasonRepeatedUnit, "unit %.60q has already had its event or been censored", ev.unit)
	case !seen && !ev.Entry:
		return faultf(ReasonNotAtRisk, "unit %.60q has not entered; send `entry` first, or set fields.duration for a table", ev.unit)
	}
	if ev.Serial = u.serial; ev.Entry {
		ev.Serial = p.Counts.Accepted
	}
	p.putUnit(ledgerKey, unitRecord{arm: ev.Group, left: !ev.Entry, serial: ev.Serial})
	return nil
}
