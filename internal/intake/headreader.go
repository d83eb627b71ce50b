package intake

import (
	"time"
	"unicode/utf8"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/codec"
	"github.com/monitord/monitord/stream/row"
)

// maxStrata is the most that one run can have.
const maxStrata = 1000

// headReader reads what a row says of its unit.
type headReader struct {
	population                              *Population
	by                                      []column
	arm, id, unit, time, entered            column
	stratum, probability, retract, revision column
	arms, truth                             *labelSet
	armOnly                                 bool // rows have none of the other columns
	// joined is set for rows of outcomes whose units are assigned by other rows.
	joined bool
	// at is the time of the row last read, in the zone that it was written in.
	at time.Time
}

// truths are the spellings of false and true, in turn.
var truths = []string{"0", "1", "false", "true", "no", "yes", "n", "y", "f", "t"}

func newHeadReader(p *Population, f config.Fields, joined bool, position locate) *headReader {
	if joined {
		f.Arm, f.Entered, f.Stratum, f.Probability = "", "", "", ""
	}
	r := &headReader{
		population: p, joined: joined, truth: newLabelSet(truths),
		arm: position.column(f.Arm), id: position.column(f.ID), unit: position.column(f.Unit),
		time: position.column(f.Time), entered: position.column(f.Entered),
		stratum: position.column(f.Stratum), probability: position.column(f.Probability),
		retract: position.column(f.Retract), revision: position.column(f.Revision),
	}
	r.armOnly = f.ID+f.Unit+f.Time+f.Entered+f.Stratum+f.Probability+f.Retract+f.Revision == ""
	for _, field := range p.config.By {
		r.by = append(r.by, position.column(field))
	}
	if p.config.Arms != nil {
		r.arms = newLabelSet(p.config.Arms.Labels())
	}
	return r
}

// readKey appends the values of the `by` fields, each after its length.
func (r *headReader) readKey(in *input) *Fault {
	in.key, in.keyed = in.key[:0], false
	for _, c := range r.by {
		if r.joined && c.blank(in.row) {
			in.key = in.key[:0]
			return nil
		}
		value, f := c.label(in.row)
		if f != nil {
			return f
		}
		if !utf8.Valid(value) {
			return faultf(ReasonBadValue, "%s is not UTF-8 text", c.name)
		}
		in.key = codec.AppendBytes(in.key, value)
	}
	if len(in.key) > MaxLabelBytes+2*len(r.by) {
		return faultf(ReasonLimit, "the key is longer than %d bytes", MaxLabelBytes)
	}
	in.keyed = true
	return nil
}

// read takes all that it can before it reports a fault, since a refused row is accounted to its arm and its unit.
func (r *headReader) read(in *input) *Fault {
	armFault := r.readArm(in)
	if r.armOnly && in.row.EventID == nil {
		in.enters = in.arm != absent
		return armFault
	}
	if f := r.readIdentity(in); f != nil || in.retract {
		return f
	}
	if armFault != nil {
		return armFault
	}
	if r.at = (time.Time{}); r.time.used() && (!r.entered.used() || !r.time.blank(in.row)) {
		var f *Fault
		if r.at, f = r.time.time(in.row); f != nil {
			return f
		}
		in.at, in.timed = r.at.UnixNano(), true
	}
	if in.enters = in.arm != absent; !in.enters {
		return nil
	}
	return r.readEntry(in)
}

func (r *headReader) readArm(in *input) *Fault {
	switch {
	case r.arms == nil:
		in.arm = 0
	case r.arm.blank(in.row):
		if !r.joined && (!r.unit.used() || r.population.kind == table || r.population.config.Assignment != nil) {
			return r.arm.missing()
		}
	default:
		text := in.row.Cells[r.arm.at].Text
		if in.arm = r.arms.index(text); in.arm == absent {
			return faultf(ReasonUnknownArm, "%s %.60q is not one of the arms %s; `where` leaves rows out on purpose",
				r.arm.name, text, r.arms)
		}
	}
	return nil
}

func (r *headReader) readIdentity(in *input) (f *Fault) {
	if !r.retract.blank(in.row) {
		text := in.row.Cells[r.retract.at].Text
		i := r.truth.index(text)
		if i == absent {
			return faultf(ReasonBadValue, "%s %.60q is neither true nor false", r.retract.name, text)
		}
		in.retract = i%2 == 1
	}
	// A retraction needs only one of the two.
	if in.id = in.row.EventID; r.id.used() && (!in.retract || !r.id.blank(in.row) || !r.unit.used()) {
		if in.id, f = r.id.label(in.row); f != nil {
			return f
		}
	} else if in.retract {
		in.id = nil
	}
	if len(in.id) > MaxLabelBytes {
		return faultf(ReasonLimit, "the event's source and id are longer than %d bytes", MaxLabelBytes)
	}
	if r.unit.used() && (!in.retract || in.id == nil) {
		if in.unit, f = r.unit.label(in.row); f != nil {
			return f
		}
	}
	if !r.revision.blank(in.row) {
		in.revision, f = r.revision.number(in.row)
	}
	return f
}

// readEntry reads what is known of a unit when it is assigned.
func (r *headReader) readEntry(in *input) (f *Fault) {
	if in.start = in.at; r.entered.used() {
		if r.entered.blank(in.row) && r.population.kind != table {
			in.enters, in.undated = false, true
			return nil
		}
		entered, f := r.entered.time(in.row)
		if f != nil {
			return f
		}
		in.start = entered.UnixNano()
	}
	if r.probability.used() {
		if in.probability, f = r.probability.number(in.row); f != nil {
			return f
		}
		if in.probability <= 0 || in.probability >= 1 {
			return faultf(ReasonBadValue, "%s is %v, and must be above 0 and below 1", r.probability.name, in.probability)
		}
	}
	if r.stratum.used() {
		label, f := r.stratum.label(in.row)
		if f != nil {
			return f
		}
		if in.stratum = r.population.strata.number(label); in.stratum == absent {
			return faultf(ReasonLimit, "%s has more than %d values; name a group that holds many units, such as the centre",
				r.stratum.name, maxStrata)
		}
	}
	return nil
}

// strata numbers the labels of fields.stratum as they come.
type strata struct {
	labels  []string
	numbers map[string]int
	changed bool
	buffer  []byte
}

func (s *strata) number(label []byte) int {
	s.buffer = row.Fold(s.buffer[:0], label)
	if i, ok := s.numbers[string(s.buffer)]; ok {
		return i
	}
	if len(s.labels) == maxStrata {
		return absent
	}
	if s.numbers == nil {
		s.numbers = map[string]int{}
	}
	s.numbers[string(s.buffer)], s.labels, s.changed = len(s.labels), append(s.labels, string(label)), true
	return len(s.labels) - 1
}
