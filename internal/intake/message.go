package intake

import (
	"fmt"
	"slices"
	"time"
)

// Message is a body of observations from one source.
type Message struct {
	Seq    uint64    // position in the stream; 0 for a file
	Time   time.Time // when it was received
	Source string
	Key    string // optional idempotency key: each run of a monitor counts one message with it
	Body   []byte
	// Since is when the traffic in the body began, if that is known.
	Since time.Time
	// Backfill says that the body is history, with more to come at once. It raises no alarm until the present.
	Backfill bool
	// Upload is set on each part of a file. A message without it is complete in itself.
	Upload *Upload
}

// Upload says which part of which file a message is.
type Upload struct {
	ID    string `json:"id"`
	Name  string `json:"name,omitzero"`
	Actor string `json:"actor,omitzero"`
	// Part counts from 0. The one that is Last may have an empty body.
	Part int  `json:"part,omitzero"`
	Last bool `json:"last,omitzero"`
	// OneLook holds every test until the last part.
	OneLook bool `json:"one_look,omitzero"`
	// Confirm lets a table remove many units.
	Confirm bool `json:"confirm,omitzero"`
	// Complete says that no event is still to come, so that every window closes.
	Complete bool `json:"complete,omitzero"`
	// AsOf leaves out what the dates show to have happened later.
	AsOf time.Time `json:"as_of,omitzero"`
}

// Receipt says what an upload did to one monitor.
type Receipt struct {
	Upload string    `json:"upload,omitzero"`
	Name   string    `json:"name,omitzero"`
	Actor  string    `json:"actor,omitzero"`
	Time   time.Time `json:"time,omitzero"`
	AsOf   time.Time `json:"as_of,omitzero"`
	// Applied is false for a table that changed nothing, for the Reason given. Unconfirmed says that Confirm would lift it.
	Applied     bool   `json:"applied"`
	Reason      string `json:"reason,omitzero"`
	Unconfirmed bool   `json:"unconfirmed,omitzero"`
	// These count the units of a table, and otherwise rows. Pending units have no outcome yet.
	Added     int64 `json:"added"`
	Changed   int64 `json:"changed"`
	Removed   int64 `json:"removed"`
	Unchanged int64 `json:"unchanged"`
	Pending   int64 `json:"pending"`
	Refused   int64 `json:"refused"`
	// Hash identifies a table's data, whatever the order of its rows.
	Hash string `json:"hash,omitzero"`
}

// Effect is what happened to data that a monitor already had.
type Effect string

// The effects, as the audit log names them.
const (
	Uploaded  Effect = "uploaded"
	Declined  Effect = "refused"
	Updated   Effect = "updated" // an outcome became known, or follow-up grew longer
	Corrected Effect = "corrected"
	Removed   Effect = "removed"
)

// Revision is an entry for the audit log. It names no arm and no outcome.
type Revision struct {
	Effect Effect
	Actor  string
	// Units or Events are the names or ids that it is about.
	Units, Events []string
	Receipt       *Receipt
}

// String says it in a line.
func (r *Receipt) String() string {
	text := fmt.Sprintf("%d added, %d changed, %d removed, %d unchanged, %d refused",
		r.Added, r.Changed, r.Removed, r.Unchanged, r.Refused)
	if r.Reason != "" {
		text = r.Reason
	}
	if r.Name != "" {
		return r.Name + ": " + text
	}
	return text
}

// MergeReceipts adds up what two shards say of the same uploads. Either list may be empty.
func MergeReceipts(a, b []Receipt) []Receipt {
	if len(a) == 0 {
		return b
	}
	a = slices.Clone(a)
	for i := range min(len(a), len(b)) {
		r, other := &a[len(a)-1-i], &b[len(b)-1-i]
		r.Added, r.Changed, r.Removed = r.Added+other.Added, r.Changed+other.Changed, r.Removed+other.Removed
		r.Unchanged, r.Pending, r.Refused = r.Unchanged+other.Unchanged, r.Pending+other.Pending, r.Refused+other.Refused
	}
	return a
}

// Uncounted leaves out how many rows were taken, which in live survival tells how many have had an event.
func (r Receipt) Uncounted() Receipt {
	r.Added, r.Changed, r.Removed, r.Unchanged, r.Pending = 0, 0, 0, 0, 0
	return r
}
