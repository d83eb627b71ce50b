package intake

import (
	"maps"
	"slices"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/stream/row"
)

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
	// Corrected and Withdrawn count the events and units that were changed or taken back after they had arrived.
	Corrected int64 `json:"corrected,omitzero"`
	Withdrawn int64 `json:"withdrawn,omitzero"`
}

// Metric is one measure of a population's units.
type Metric struct {
	Counts   Counts
	LastSeen int64 // when the last observation was received, in Unix nanoseconds
	Latest   int64 // the latest fields.time accepted, likewise
	// Uploads are the latest receipts, oldest first.
	Uploads []Receipt
	// Unmended is how many refused rows have not been sent again. Of those, Unplaced had no arm or key that could
	// be read, and Strangers an arm that the monitor doesn't know.
	Unmended, Unplaced, Strangers float64
	// NotBefore, unless 0, leaves out the rows with an earlier time, in Unix nanoseconds. It is not stored.
	NotBefore int64

	population *Population
	slot       int // its number in the population
	config     *config.Monitor
	design     *config.Design
	sink       Sink
	counted    int64   // units whose outcome is in the evidence
	mendable   int64   // refused rows whose ids or units are in the ledger
	rises      float64 // see tableDiff.rises
	limited    *bool   // whether the model has a largest outcome, once that is known
	// heard says that some row had an outcome, and strays that rows which could have had one were filtered.
	heard, strays bool
	newUploads    bool // Uploads has changed since it was stored
}

// Population returns the units that the metric measures.
func (m *Metric) Population() *Population { return m.population }

// Define gives the metric its design. A metric without one reads nothing.
func (m *Metric) Define(c *config.Monitor, d *config.Design) {
	if m.config, m.design = c, d; c != nil {
		m.population.define(c, d)
	}
}

// Entered is how many units have a place in the order of entry.
func (m *Metric) Entered() int64 { return m.population.entered }

// Pending is how many units have entered, and have no outcome in the evidence.
func (m *Metric) Pending() int64 { return max(m.population.entered-m.counted, 0) }

// TowardsHorizon is how much of a horizon of patients a sample of n has used. Those who withdrew will bring no outcome,
// nor will those who are pending once the data are complete. Until then, follow-up in a table goes on.
func (m *Metric) TowardsHorizon(n int64) int64 {
	p := m.population
	switch {
	case p.kind != table && p.kind != single:
		return n
	case m.design != nil && m.design.Survival && p.kind == table && !p.finished:
		return 0
	case len(p.config.By) > 0 || p.config.HypothesesPerKey() > 1:
		return n
	case p.finished:
		n += m.Pending()
	}
	if p.kind == table {
		n += m.Counts.Withdrawn
	}
	return n
}

// Maturing is the share of a table's outcomes that have risen between uploads, if enough have to show a habit.
func (m *Metric) Maturing() float64 {
	const enough = 10
	if m.rises < enough {
		return 0
	}
	return m.rises / max(float64(m.Entered()), m.rises)
}

// Silent reports whether windows close with no sign that outcomes can reach them.
func (m *Metric) Silent() bool {
	return m.population.kind == windowed && !m.heard && (m.config.Assignment != nil || m.strays)
}

// refuse counts and keeps a row that the metric can't use.
func (m *Metric) refuse(in *input, f *Fault) {
	m.Counts.Refused[f.Code]++
	m.population.upload.receipts[m.slot].Refused++
	var key Key
	if in.keyed {
		key = maps.Collect(KeyValues(m.config.By, string(in.key)))
	}
	m.sink.Refuse(in.message, in.row, f, key)
	if f.Code.losesAnOutcome() && m.population.kind != table {
		m.noteRefused(in, f.Code)
	}
}

// refuseMalformed counts a row that could not be decoded.
func (m *Metric) refuseMalformed() {
	m.Counts.Refused[ReasonMalformed]++
	m.population.upload.receipts[m.slot].Refused++
	if m.population.kind != table {
		m.Unmended++
		m.Unplaced++
	}
}

func (m *Metric) accept(in *input) {
	m.Counts.Accepted++
	m.population.upload.receipts[m.slot].Added++
	m.LastSeen = m.population.clock.Last
	if in.timed && (m.Latest == 0 || in.at > m.Latest) {
		m.Latest = in.at
	}
	if !m.heard {
		v := (&fact{values: in.values}).valueFor(m.slot)
		m.heard = v != nil && v.known && (v.Value != 0 || !in.enters)
	}
	if m.mendable > 0 {
		m.noteMended(in)
	}
}

func (m *Metric) repeat() {
	m.Counts.Duplicates++
	m.population.upload.receipts[m.slot].Unchanged++
}

// emit gives an outcome to the key that is selected.
func (m *Metric) emit(o *Outcome) {
	switch {
	case o.Empty, m.population.kind == live && !o.Entry:
		o.Size = 0
	case o.Unknown || m.config.Fields.Count == "" || m.design.Exposure:
		o.Size = 1
	default:
		o.Size = int64(o.Count)
	}
	o.Arm = armOf(o.Group)
	o.Held = o.Held || m.population.holds()
	if o.Entered == 0 {
		o.Entered = m.population.clock.Last
	}
	m.sink.Append(o)
}

// input is a row as a population has read it.
type input struct {
	message *Message
	row     *row.Row
	head
	key      []byte
	keyed    bool // false for an outcome that belongs to every key of its unit
	id, unit []byte
	retract  bool
	revision float64
	// undated is set for a row that would be a unit's entry, if it had the date.
	undated bool
	// replaced is the unit of the event that it corrects or retracts.
	replaced []byte
	// partial is set if some metric refused it.
	partial bool
	values  []value
	takers  []*Metric // those that have not refused or filtered it
}

func (in *input) reset(m *Message, r *row.Row) {
	in.message, in.row, in.head, in.id, in.unit = m, r, head{arm: absent}, nil, nil
	in.keyed, in.retract, in.undated, in.partial, in.revision = false, false, false, false, 0
	in.values, in.takers = in.values[:0], in.takers[:0]
}

// leave takes a metric, and its value at this index, out of the input.
func (in *input) leave(m *Metric, index int) {
	in.values, in.partial = slices.Delete(in.values, index, index+1), true
	in.takers = slices.DeleteFunc(in.takers, func(other *Metric) bool { return other == m })
}
