// Package catalog says which monitors there are: their runs, their place in a cluster, and what a change does to them.
package catalog

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/monitord/monitord/config"
)

// Action is the kind of a Change.
type Action string

// The kinds of change.
const (
	// Reload makes Monitors the config file's monitors. Those that it no longer lists are archived.
	Reload Action = "reload"
	// Put creates each of Monitors, or updates the one of that name.
	Put Action = "put"
	// Archive stops Name from reading. Its states stay readable.
	Archive Action = "archive"
	// Restart begins a new run of Name with no data, with the design in Monitors if there is one.
	Restart Action = "restart"
	// Look changes nothing. It puts a view of the blinded results of Name in the audit log.
	Look Action = "view"
	// Move puts Name, with its state, on the partitions To.
	Move Action = "move"
	// Grow raises the number of partitions to Partitions, and moves monitors to the new ones.
	Grow Action = "grow"
	// AcceptGap notes that the rows which Name has missed are known of.
	AcceptGap Action = "accept-gap"
	// Allocate declares that the arms of Name have the shares in Phase.
	Allocate Action = "allocate"
	// PauseLearning keeps Name from learning for Length, from now.
	PauseLearning Action = "pause"

	// Upload and Revise are no changes of monitors. They name what happened to data, in the audit log.
	Upload Action = "upload"
	Revise Action = "revise"
)

// MaxMonitors is the most monitors that there can be, archived ones included.
const MaxMonitors = 10_000

// Errors that a refused Change wraps. Any other error is a design that is not valid.
var (
	ErrNotFound = errors.New("no such monitor")
	ErrConflict = errors.New("refused")
)

// Change alters the set of monitors, wholly or not at all. Its Name may be that of a study, for all of its metrics.
// Only a Reload may leave out a monitor, which it
// marks with a Conflict.
type Change struct {
	ID       string           `json:"id,omitzero"`
	Action   Action           `json:"action"`
	Actor    string           `json:"actor,omitzero"`
	Time     time.Time        `json:"time,omitzero"`
	Name     string           `json:"name,omitzero"`
	Monitors []config.Monitor `json:"monitors,omitzero"`
	// Release names what a Restart is for. A second Restart for the release of the current run does nothing.
	Release string `json:"release,omitzero"`
	Note    string `json:"note,omitzero"`

	Length     config.Duration `json:"length,omitzero"`
	Phase      *config.Phase   `json:"phase,omitzero"`
	To         []int           `json:"to,omitzero"`
	Partitions int             `json:"partitions,omitzero"`
	// Setting is nil where there is no stream, and in the changes that the first release stored. Those are
	// refused whole at any conflict, place monitors by hash, and make none read earlier rows.
	Setting *Setting `json:"setting,omitzero"`
}

// Setting is what the daemon knew when it stored a change, and what a later reader of the stream can't find out.
type Setting struct {
	// At is the change's own place in the stream. The reader fills it in.
	At Place `json:"-"`
	// Retained is the first message that the stream held.
	Retained uint64 `json:"retained"`
	// Unused lists monitors that had no data before the message UnusedBefore. In a cluster only a monitor's
	// own partitions know that.
	Unused       []string `json:"unused,omitzero"`
	UnusedBefore uint64   `json:"unused_before,omitzero"`
	// Memory and IDAge come with a Reload. They are the bytes that the keys of all monitors may take, and the
	// nanoseconds for which ids are remembered, or 0 for ever.
	Memory int64 `json:"memory,omitzero"`
	IDAge  int64 `json:"id_age,omitzero"`
}

// AuditEntry is what one Change did to one monitor, or why it did nothing.
type AuditEntry struct {
	Time   time.Time `json:"time"`
	Change string    `json:"change,omitzero"`
	Actor  string    `json:"actor"`
	Action Action    `json:"action"`
	// Effect is created, updated, held, archived, restarted, moved, grown, viewed or refused.
	Effect      string          `json:"effect"`
	Monitor     string          `json:"monitor,omitzero"`
	Run         int             `json:"run,omitzero"`
	Fingerprint string          `json:"fingerprint,omitzero"`
	Config      *config.Monitor `json:"config,omitzero"`
	Note        string          `json:"note,omitzero"`
	// Units and Events are the names and ids that were updated, corrected or removed. Hash is that of an uploaded table.
	Units  []string `json:"units,omitzero"`
	Events []string `json:"events,omitzero"`
	Hash   string   `json:"hash,omitzero"`
}

// Definition is one run of a monitor as every partition knows it. Config is never modified.
type Definition struct {
	Config *config.Monitor `json:"config"`
	// Parts are the monitors that Config combines, as they were when its run began.
	Parts   []*config.Monitor `json:"parts,omitzero"`
	Run     int               `json:"run"`
	Started time.Time         `json:"started,omitzero"`
	Release string            `json:"release,omitzero"`
	// Phases are the changes of allocation that were declared during the run.
	Phases []config.Phase `json:"phases,omitempty"`
	// Written is the allocation in the design as it was last given, if the run began with another.
	Written *config.Phase `json:"written,omitzero"`
	// FromFile says that the config file owns the design. Otherwise the API does.
	FromFile bool `json:"from_file,omitzero"`
	// Conflict is set while the config file has another design than the one in force.
	Conflict *Conflict `json:"conflict,omitzero"`
	// Placed has the partition of each shard. It is nil until there are several partitions.
	Placed []int `json:"placed,omitzero"`
	// ArchivedAt is the change that archived the monitor, by its place in the stream.
	ArchivedAt Place `json:"archived_at,omitzero"`
	// Pause is the latest pause in a detector's learning.
	Pause *Pause `json:"pause,omitzero"`
	// Gap is set once the run has missed rows.
	Gap *Gap `json:"gap,omitzero"`
	// ArchivedBy is empty, Archive, or Reload when the monitor left the config file.
	ArchivedBy Action `json:"archived_by,omitzero"`
}

// Active reports whether the monitor reads its source.
func (d *Definition) Active() bool { return d.ArchivedBy == "" }

// Audit returns the entries that record a change: its steps, or its refusal.
func (c Change) Audit(steps []Step, refusal error) (entries []AuditEntry) {
	add := func(entry AuditEntry) {
		entry.Time, entry.Change, entry.Actor, entry.Action = c.Time.UTC(), c.ID, c.Actor, c.Action
		entries = append(entries, entry)
	}
	if refusal != nil {
		add(AuditEntry{Effect: "refused", Monitor: c.Name, Note: refusal.Error()})
		return entries
	}
	if c.Action == Look {
		add(AuditEntry{Effect: "viewed", Monitor: c.Name, Note: c.Note})
	}
	if c.Action == Grow {
		add(AuditEntry{Effect: "grown", Note: fmt.Sprintf("to %d partitions", c.Partitions)})
	}
	for _, s := range steps {
		if s.Effect == "" {
			continue
		}
		add(AuditEntry{
			Effect: s.Effect, Monitor: s.Config.Name, Run: s.Run, Fingerprint: s.Config.Fingerprint(), Config: s.Config,
			Note: strings.Join(slices.DeleteFunc([]string{c.Note, s.Note}, func(n string) bool { return n == "" }), "; "),
		})
	}
	return entries
}
