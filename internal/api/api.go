// Package api holds the bodies of the HTTP API, which the server and its client share.
// internal/present/web/openapi.yaml describes the routes.
package api

import (
	"time"

	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/internal/result"
	"github.com/monitord/monitord/internal/upload"
)

// MaxBodyBytes is the most that a request's body may hold, once decompressed. It fits one NATS message.
const MaxBodyBytes = 1_000_000

// Error is the body of every answer that is not a success.
type Error struct {
	Error string `json:"error"`
}

// Stored answers a body of observations, once it is on disk.
type Stored struct {
	Stored bool `json:"stored"`
	// Counted says that the sender asked to wait, and that results now reflect the body.
	Counted bool `json:"counted"`
	// Uploads say what each monitor made of an upload, once it is counted.
	Uploads []upload.Receipt `json:"uploads,omitzero"`
	// Repeated counts the rows of a file that came in an earlier one.
	Repeated int64 `json:"repeated,omitzero"`
}

// Source is what a sender must know to make a file ready for a source.
type Source struct {
	Needs upload.Needs   `json:"needs"`
	Files upload.History `json:"files"`
}

// FileHeader carries an upload.Sent, as JSON in base64.
const FileHeader = "Monitord-File"

// Health is how the daemon is doing. It holds nothing that depends on a monitor's results.
type Health struct {
	Version string    `json:"version"`
	Started time.Time `json:"started"`
	// Ready is false while the daemon starts, or can't store or count observations.
	Ready bool `json:"ready"`
	// Stopped says that a stream no longer continues what was counted from it, so that nothing more is.
	Stopped bool `json:"stopped,omitzero"`
	// Problems says, in plain words, what needs an operator.
	Problems []string `json:"problems"`
	// Lag is the number of stored messages that are not counted yet.
	Lag uint64 `json:"lag"`
}

// Monitors lists every monitor, archived ones too.
type Monitors struct {
	Monitors []result.Monitor `json:"monitors"`
}

// Studies lists studies, archived ones too.
type Studies struct {
	Studies []result.Study `json:"studies"`
}

// Overview is the first of the studies and monitors that match, with those that need a person first.
type Overview struct {
	Summaries []result.Summary `json:"summaries"`
	// Stages counts all that match.
	Stages map[result.Stage]int64 `json:"stages"`
}

// Position says where a page of a log ends.
type Position struct {
	// Next is the cursor of the next page, and empty on the last.
	Next string `json:"next"`
	// Resume is a cursor even on the last page, from which to ask later for what is new.
	Resume string `json:"resume"`
}

// Decisions is a page of decisions.
type Decisions struct {
	Decisions []result.Record `json:"decisions"`
	Position
}

// Refusals is a page of refused observations.
type Refusals struct {
	Refusals []intake.Refusal `json:"refusals"`
	Position
}

// Audit is a page of the audit log.
type Audit struct {
	Entries []catalog.AuditEntry `json:"entries"`
	Position
}

// Verification is what a check of one partition found, over its messages From to To.
type Verification struct {
	Partition int      `json:"partition"`
	From      uint64   `json:"from"`
	To        uint64   `json:"to"`
	Decisions int      `json:"decisions"`
	Problems  []string `json:"problems"`
}

// Verifications has the check of every partition.
type Verifications struct {
	Partitions []Verification `json:"partitions"`
}

// GateVerdict is what a monitor's verdicts mean for a release.
type GateVerdict string

// The answers of a gate.
const (
	Pass      GateVerdict = "pass"
	Fail      GateVerdict = "fail"
	Undecided GateVerdict = "undecided"
)

// Gate is a gate's answer.
type Gate struct {
	Verdict GateVerdict `json:"verdict"`
	Reason  string      `json:"reason"`
	// N counts the observations of the hypotheses that were looked at.
	N int64 `json:"n"`
	// Release is the one that the run was begun for, and ID that of the answer's decision in the log.
	Release string `json:"release,omitzero"`
	ID      string `json:"id,omitzero"`
}

// BlindedDetail is all that is left of an result.Detail for a caller who may not see it.
type BlindedDetail struct {
	Record result.Record `json:"record"`
}
