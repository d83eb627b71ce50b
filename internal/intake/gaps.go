package intake

import (
	"encoding/binary"
	"slices"

	"github.com/monitord/monitord/internal/base/codec"
)

// Rows that are refused or filtered may depend on the arm or the outcome. Each is accounted to its key and arm
// where those can be told, so that the engine can withhold a verdict that they might have made.

func (m *Metric) noteRefused(in *input, code Reason) {
	p, arm, stranger := m.population, in.arm, code == ReasonUnknownArm
	if r := &p.scratch.counting; p.keepsUnits() && in.unit != nil && in.keyed && p.load(r, in.key, in.unit) && r.entered() {
		if p.kind == single {
			return // it has its outcome, or is known to lack one
		}
		arm = r.arm
	}
	if name := in.identity(); name != nil {
		key := m.refusedKey(in, name)
		if _, again := p.get(key); again {
			return
		}
		m.mendable++
		key = slices.Clone(key)
		p.put(key, codec.AppendBool(codec.AppendInt(nil, m.account(in, arm, stranger, 1)), stranger))
		return
	}
	m.account(in, arm, stranger, 1)
}

// account returns the arm to which it has put the rows, or absent.
func (m *Metric) account(in *input, arm int, stranger bool, rows float64) int {
	switch m.Unmended = max(m.Unmended+rows, 0); {
	case stranger:
		m.Strangers = max(m.Strangers+rows, 0)
	case arm == absent || !in.keyed || m.sink.Select(in.key) != nil || !m.sink.Miss(GapRefused, arm, rows):
		m.Unplaced = max(m.Unplaced+rows, 0)
	default:
		return arm
	}
	return absent
}

// identity is what a row would still have when it came again, mended. It is nil if there is no telling.
func (in *input) identity() []byte {
	if in.id != nil {
		return in.id
	}
	if in.unit != nil && in.timed {
		return binary.LittleEndian.AppendUint64(slices.Clone(in.unit), uint64(in.at))
	}
	return in.unit
}

func (m *Metric) refusedKey(in *input, name []byte) []byte {
	s := m.population.scratch
	s.ledgerKey = append(m.population.ledgerKey(tagRefused, in.key, name), byte(m.slot))
	return s.ledgerKey
}

// noteMended takes back the refusal of a row that has now been accepted.
func (m *Metric) noteMended(in *input) {
	// A row that was refused for its time is known by its unit alone.
	for _, name := range [...][]byte{in.identity(), in.unit} {
		key := m.refusedKey(in, name)
		if stored, ok := m.population.get(key); ok && name != nil {
			before := codec.Decoder{Rest: stored}
			arm, stranger := before.Int(), before.Bool()
			m.population.delete(key)
			m.mendable--
			m.account(in, arm, stranger, -1)
			return
		}
	}
}

// forgive takes a file with no faults, and about as many rows as were refused, to be those rows again.
// That is all that can be told of rows with no id or unit.
func (m *Metric) forgive(r *Receipt) {
	nameless, added := m.Unmended-float64(m.mendable), float64(r.Added)
	if r.Refused > 0 || added > nameless || added < nameless/2 {
		return
	}
	share := added / m.Unmended
	m.Unmended, m.Unplaced, m.Strangers = m.Unmended-added, m.Unplaced*(1-share), m.Strangers*(1-share)
	m.sink.Forgive(share)
}

func (f *Feed) noteFiltered(l *layout, r *valueReader, in *input) {
	if l.head.arms == nil || f.kind == table || f.kind == totals {
		return
	}
	if !l.head.arm.blank(in.row) {
		arm := l.head.arms.index(in.row.Cells[l.head.arm.at].Text)
		if !f.keepsUnits() || f.kind == single {
			if arm != absent && l.head.readKey(in) == nil && f.owns(in.key) && r.sink.Select(in.key) == nil {
				r.sink.Miss(GapFiltered, arm, 1)
			}
		}
		return
	}
	r.strays = true
	// An outcome that lacks the field of the filter was not left out on purpose.
	if l.head.joined || !f.keepsUnits() || l.head.unit.blank(in.row) || !r.where.failed(in.row).blank(in.row) {
		return
	}
	unit := &f.scratch.counting
	if (!r.value.used() || !r.value.blank(in.row)) && l.head.readKey(in) == nil &&
		f.load(unit, in.key, in.row.Cells[l.head.unit.at].Text) && unit.entered() && r.sink.Select(in.key) == nil {
		r.sink.Miss(GapUnlabeled, unit.arm, 1)
	}
}
