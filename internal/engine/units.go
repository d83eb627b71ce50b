package engine

import (
	"encoding/binary"
	"math"

	"github.com/cespare/xxhash/v2"

	"github.com/monitord/monitord/eprocess"
)

// The kinds of ledger entry. They are stored, so they never change.
const (
	tagMessage = 'm'
	tagID      = 'i'
	tagUnit    = 'u'
	tagQueue   = 'q'
	tagHistory = 'h'
	tagChanged = 'c'
)

// ledgerKey is valid until the next call. Ids and units are scoped by key: a user may be in several
// experiments, and two hospitals may each have a patient 1.
func (m *monitor) ledgerKey(tag byte, key, name []byte) []byte {
	s := &m.engine.scratch
	s.ledgerKey = append(appendBytes(append(s.ledgerKey[:0], tag), key), name...)
	return s.ledgerKey
}

func (m *monitor) numberedKey(tag byte, number uint64) []byte {
	s := &m.engine.scratch
	s.ledgerKey = binary.BigEndian.AppendUint64(append(s.ledgerKey[:0], tag), number)
	return s.ledgerKey
}

func (m *monitor) get(key []byte) ([]byte, bool) { return m.engine.options.Ledger.Get(m.space, key) }
func (m *monitor) put(key, value []byte)         { m.engine.options.Ledger.Put(m.space, key, value) }
func (m *monitor) delete(key []byte)             { m.engine.options.Ledger.Delete(m.space, key) }

// digest tells a true repeat from another observation under the same id. It leaves out the time,
// which a retry may stamp anew.
func (m *monitor) digest(ev *event) []byte {
	b := append(m.engine.scratch.value[:0], ev.unit...)
	b = appendBool(binary.AppendVarint(b, int64(ev.arm)), ev.Entry)
	for _, x := range [...]float64{ev.Value, ev.Count, ev.Duration, ev.Covariate, ev.Denominator} {
		b = binary.LittleEndian.AppendUint64(b, math.Float64bits(x))
	}
	m.engine.scratch.value = b
	return binary.LittleEndian.AppendUint32(b[:0], uint32(xxhash.Sum64(b)))
}

func (m *monitor) checkID(key []byte, ev *event) (duplicate bool, f *fault) {
	before, seen := m.get(m.ledgerKey(tagID, key, ev.id))
	if !seen {
		return false, nil
	}
	if string(before) != string(m.digest(ev)) {
		return false, faultf(ReasonReusedID, "id %.60q was already used by a different observation; "+
			"fields.id must name a field that is unique to each", ev.id)
	}
	m.counts.Duplicates++
	return true, nil
}

func (m *monitor) claimID(key []byte, ev *event) { m.put(m.ledgerKey(tagID, key, ev.id), m.digest(ev)) }

// unitRecord is what the ledger knows of a unit that has no window.
type unitRecord struct {
	arm    int
	left   bool  // live logrank: no longer at risk
	serial int64 // live logrank: its place in the order of entry
}

func (m *monitor) getUnit(ledgerKey []byte) (u unitRecord, seen bool) {
	value, seen := m.get(ledgerKey)
	in := decoder{rest: value}
	return unitRecord{arm: in.int(), left: in.bool(), serial: in.int64()}, seen
}

func (m *monitor) putUnit(ledgerKey []byte, u unitRecord) {
	s := &m.engine.scratch
	s.value = appendBool(appendInt(s.value[:0], u.arm), u.left)
	s.value = appendInt(s.value, u.serial)
	m.put(ledgerKey, s.value)
}

func (m *monitor) twoArms(ev *event, first int) *fault {
	arms := m.reader.arms.labels
	return faultf(ReasonTwoArms, "unit %.60q was first seen in arm %s and is now in arm %s; "+
		"make the assignment sticky, so that a unit keeps its arm", ev.unit, arms[first], arms[ev.arm])
}

func (m *monitor) claimUnit(key []byte, ev *event) *fault {
	ledgerKey := m.ledgerKey(tagUnit, key, ev.unit)
	u, seen := m.getUnit(ledgerKey)
	switch {
	case !seen:
		m.putUnit(ledgerKey, unitRecord{arm: ev.arm})
		return nil
	case u.arm != ev.arm:
		return m.twoArms(ev, u.arm)
	case m.design.config.Model.Type == "logrank":
		return faultf(ReasonRepeatedUnit, "unit %.60q has already contributed; keep one row for each, with its first event or its censoring", ev.unit)
	}
	return faultf(ReasonRepeatedUnit, "unit %.60q has already contributed; "+
		"add a `window` to make one outcome of a unit's events, or fields.id if this is a resend", ev.unit)
}

// followUp checks that a participant enters once, and leaves once after that.
func (m *monitor) followUp(key []byte, g *group, ev *event) *fault {
	if ev.unit == nil {
		if !ev.Entry && (g == nil || g.atRisk(ev.arm) == 0) {
			return &fault{ReasonNotAtRisk, "nobody is at risk in this arm; send `entry` first, or set fields.duration for a table"}
		}
		return nil
	}
	ledgerKey := m.ledgerKey(tagUnit, key, ev.unit)
	u, seen := m.getUnit(ledgerKey)
	switch {
	case seen && u.arm != ev.arm:
		return m.twoArms(ev, u.arm)
	case seen && ev.Entry:
		return faultf(ReasonRepeatedUnit, "unit %.60q has already entered; add fields.id if this is a resend", ev.unit)
	case u.left:
		return faultf(ReasonRepeatedUnit, "unit %.60q has already had its event or been censored", ev.unit)
	case !seen && !ev.Entry:
		return faultf(ReasonNotAtRisk, "unit %.60q has not entered; send `entry` first, or set fields.duration for a table", ev.unit)
	}
	if ev.Serial = u.serial; ev.Entry {
		ev.Serial = m.counts.Accepted
	}
	m.putUnit(ledgerKey, unitRecord{arm: ev.arm, left: !ev.Entry, serial: ev.Serial})
	return nil
}

// atRisk is the size of an arm's risk set in a live logrank test.
func (g *group) atRisk(arm int) int64 {
	p := g.hypotheses[max(arm-1, 0)].process
	return p.(eprocess.SurvivalProcess).AtRisk(armOf(arm))
}
