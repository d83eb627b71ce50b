package intake

import (
	"fmt"
	"strings"
	"time"
	"unicode/utf8"
)

// Reason is the kind of a refusal. There are few, so they can label a metric.
type Reason string

// The kinds of refusal.
const (
	ReasonNoMonitor    Reason = "no_monitor"
	ReasonMalformed    Reason = "malformed"
	ReasonMissing      Reason = "missing_field"
	ReasonBadValue     Reason = "bad_value"
	ReasonBadTime      Reason = "bad_time"
	ReasonUnknownArm   Reason = "unknown_arm"
	ReasonReusedID     Reason = "reused_id"
	ReasonRepeatedUnit Reason = "repeated_unit"
	ReasonTwoArms      Reason = "unit_in_two_arms"
	ReasonNotAtRisk    Reason = "not_at_risk"
	ReasonLate         Reason = "after_window"
	ReasonLimit        Reason = "limit"
)

// Reasons lists them in their stored order.
var Reasons = []Reason{
	ReasonNoMonitor, ReasonMalformed, ReasonMissing, ReasonBadValue, ReasonBadTime, ReasonUnknownArm,
	ReasonReusedID, ReasonRepeatedUnit, ReasonTwoArms, ReasonNotAtRisk, ReasonLate, ReasonLimit,
}

// losesAnOutcome is false of a row that says again, or otherwise, what is already known.
func (r Reason) losesAnOutcome() bool {
	return r != ReasonRepeatedUnit && r != ReasonTwoArms && r != ReasonLimit
}

// maxKeptBytes keeps a refusal, however it is escaped, within one NATS message.
const maxKeptBytes = 64 << 10

// Refusal is an observation that did not touch the state, and why.
type Refusal struct {
	Type    string `json:"type"` // "rejected"
	Source  string `json:"source"`
	Monitor string `json:"monitor,omitzero"` // empty when no monitor could read it
	Key     Key    `json:"key,omitzero"`
	Code    Reason `json:"code"`
	Reason  string `json:"reason"`
	// Observation is the text as it arrived. Bytes repeats it where it is not valid UTF-8, and
	// Truncated says that the rest is only in message Seq of the stream.
	Observation string    `json:"observation"`
	Bytes       []byte    `json:"bytes,omitzero"`
	Truncated   bool      `json:"truncated,omitzero"`
	Seq         uint64    `json:"seq,omitzero"`
	File        string    `json:"file,omitzero"`
	Line        int       `json:"line,omitzero"`
	Received    time.Time `json:"received,omitzero"`
	// Blinded is set when a blinded monitor reads, or has read, the source: the text may show the arm.
	Blinded bool `json:"blinded,omitzero"`
}

// Place names the row's line, after its file if it came in one.
func (r Refusal) Place() string {
	switch {
	case r.Line == 0:
		return r.File
	case r.File == "":
		return fmt.Sprint("line ", r.Line)
	}
	return fmt.Sprint(r.File, ", line ", r.Line)
}

// Fault is why a monitor refuses a row.
type Fault struct {
	Code Reason
	Text string
}

func faultf(code Reason, format string, args ...any) *Fault {
	return &Fault{code, fmt.Sprintf(format, args...)}
}

// Refusal keeps the text that a fault was found in.
func (f *Fault) Refusal(m *Message, raw []byte) Refusal {
	kept := raw[:min(len(raw), maxKeptBytes)]
	r := Refusal{
		Type: "rejected", Source: m.Source, Code: f.Code, Reason: strings.ToValidUTF8(f.Text, "\uFFFD"),
		Observation: strings.ToValidUTF8(string(kept), "\uFFFD"), Truncated: len(kept) < len(raw),
		Seq: m.Seq, Received: m.Time.UTC(),
	}
	if m.Upload != nil {
		r.File = m.Upload.Name
	}
	if !utf8.Valid(kept) {
		r.Bytes = append(r.Bytes, kept...)
	}
	return r
}

// NoMonitor is the fault of a message that nobody reads.
var NoMonitor = &Fault{ReasonNoMonitor, "no active monitor reads this source"}

// Unlisted stands for the refusals of a message that are too many to keep one by one.
func Unlisted(rows int) *Fault {
	return faultf(ReasonLimit, "%d more rows of this message were refused and counted, but are not listed; send it again once it is mended", rows)
}

// BeyondFamily is the fault of a key for which no alpha is left.
func BeyondFamily(size int) *Fault {
	return faultf(ReasonLimit, "this key is beyond family.size (%d hypotheses), so no alpha is left for it; "+
		"check its spelling, or start a new run with a larger size or none", size)
}

// BeyondMaxKeys is the fault of a new key for a monitor that is full.
func BeyondMaxKeys(keys int) *Fault {
	return faultf(ReasonLimit, "the monitor already has %d keys; raise max_keys, or set expire", keys)
}
