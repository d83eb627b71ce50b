package intake

import (
	"time"

	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/stream/row"
)

// Sink takes the outcomes of one metric. Evidence depends on their order, so none can be taken back by itself:
// a revision is Rewind, the outcomes from there on again, Amend if any was corrected, and Look.
type Sink interface {
	// Select names the key that the next calls are about. It fails for a new key that there is no room for.
	Select(key []byte) *Fault
	// Expect changes the number of the key's units whose outcomes are still to come.
	Expect(units int)
	Append(o *Outcome)
	// Miss changes the number of rows of the key that its evidence lacks. It fails for a key with no evidence.
	Miss(cause Gap, arm int, rows float64) bool
	// Forgive says that a share of the refused rows has been sent again.
	Forgive(share float64)

	// Save appends the evidence of every key, and Rewind returns to it. Nil is no evidence.
	Save(b []byte) []byte
	Rewind(saved []byte)
	// RewindKey is Rewind to no evidence, for the key alone.
	RewindKey()
	// Flush says that no more outcomes come for any key, and holds them all for a look.
	Flush()
	// EndTable says that the outcomes that have been held are a whole table, with no more to come for now.
	EndTable()
	// Amend says that what has changed since the rewind is due to corrections.
	Amend()
	// Look tests every key whose outcomes were held, as it stands. LookAtKey tests the key alone.
	Look(at time.Time)
	LookAtKey(at time.Time)
	// Keys is how many there are, and Decided whether any has a verdict.
	Keys() int
	Decided() bool

	Refuse(m *Message, r *row.Row, f *Fault, key Key)
	Log(r Revision)
}

// Outcome is what one row or unit gives to a metric.
type Outcome struct {
	eprocess.Observation
	Group int       // 0 for control or one sample, then the treatments
	Size  int64     // how many observations it stands for
	At    time.Time // when it was observed, if that is known
	// Entered is when its unit was assigned, or failing that when it arrived, in Unix nanoseconds.
	Entered int64
	// Chance is that with which the unit was given its arm, or 0.
	Chance float64
	Empty  bool // a count of zero
	// Unknown is set for a unit that has an arm and no outcome.
	Unknown bool
	// Held outcomes are not tested until a Look.
	Held bool
}

// Gap is why a row is not in the evidence.
type Gap int

// The gaps. Their numbers are stored.
const (
	GapRefused   Gap = iota
	GapUnknown       // its outcome is blank, or declared to be missing
	GapFiltered      // it did not match `where`
	GapUnlabeled     // it is an outcome of a known unit, and lacks the field that `where` tests
	GapChanged       // it gave another value for a unit that had counted
	Gaps
)
