package engine

import (
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/monitord/monitord/stream/row"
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

var reasons = []Reason{
	ReasonNoMonitor, ReasonMalformed, ReasonMissing, ReasonBadValue, ReasonBadTime, ReasonUnknownArm,
	ReasonReusedID, ReasonRepeatedUnit, ReasonTwoArms, ReasonNotAtRisk, ReasonLate, ReasonLimit,
}

// maxKeptBytes keeps a refusal, however it is escaped, within one NATS message.
const maxKeptBytes = 64 << 10

// maxRefusalsPerMessage bounds the memory that one message of nothing but bad lines can take.
const maxRefusalsPerMessage = 50_000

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
	Line        int       `json:"line,omitzero"`
	Received    time.Time `json:"received,omitzero"`
	// Blinded is set when a blinded monitor reads, or has read, the source: the text may show the arm.
	Blinded bool `json:"blinded,omitzero"`
}

// fault is why a monitor refuses a row.
type fault struct {
	code Reason
	text string
}

func faultf(code Reason, format string, args ...any) *fault {
	return &fault{code, fmt.Sprintf(format, args...)}
}

func (e *Engine) refusal(m *Message, f *fault, raw []byte) Refusal {
	kept := raw[:min(len(raw), maxKeptBytes)]
	r := Refusal{
		Type: "rejected", Source: m.Source, Code: f.code, Reason: strings.ToValidUTF8(f.text, "\uFFFD"),
		Observation: strings.ToValidUTF8(string(kept), "\uFFFD"), Truncated: len(kept) < len(raw),
		Seq: m.Seq, Received: m.Time.UTC(), Blinded: e.SourceBlinded(m.Source),
	}
	if !utf8.Valid(kept) {
		r.Bytes = append(r.Bytes, kept...)
	}
	return r
}

// Refuse keeps a whole message as a refusal, in the first partition only.
func (e *Engine) Refuse(m Message, code Reason, text string) {
	if e.options.Partition == 0 {
		e.output.Refusals = append(e.output.Refusals, e.refusal(&m, &fault{code, text}, m.Body))
	}
}

func (e *Engine) refuseRow(m *Message, r *row.Row, f *fault, monitor string, key Key) {
	refusal := e.refusal(m, f, r.Input)
	refusal.Monitor, refusal.Key, refusal.Line = monitor, key, r.Line
	e.output.Refusals = append(e.output.Refusals, refusal)
}

// SourceBlinded reports whether the rows of a source can reveal the arms of a blinded monitor. A source
// that no monitor knows may be a misspelling of such a one.
func (e *Engine) SourceBlinded(source string) bool {
	known, anyBlinded := false, false
	for _, m := range e.monitors {
		reads := m.Config.Source == source
		if reads && m.Config.Blinded {
			return true
		}
		known, anyBlinded = known || reads, anyBlinded || m.Config.Blinded
	}
	return anyBlinded && !known
}
