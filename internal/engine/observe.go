package engine

import (
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/stream/row"
)

// maxRefusalsPerMessage bounds the memory that one message of nothing but bad lines can take.
const maxRefusalsPerMessage = 50_000

// Observe counts each observation in the message, or refuses it with a reason.
func (e *Engine) Observe(m intake.Message) {
	e.advance(m.Time)
	from := e.sources[m.Source]
	if from == nil {
		e.Refuse(m, intake.NoMonitor.Code, intake.NoMonitor.Text)
		return
	}
	from.message = m
	if readers := e.admit(from); len(readers) > 0 {
		e.observeBody(from, readers)
	}
	for i := range from.local {
		if r := &from.local[i]; !r.skips(&from.message) {
			r.End(&from.message, r.admitted)
		}
	}
	from.message = intake.Message{}
	e.advise()
}

func (e *Engine) observeBody(from *source, readers []reader) {
	m := &from.message
	room, unlisted := len(e.output.Refusals)+maxRefusalsPerMessage, 0
	from.decoder.Reset(m.Body)
	for r, ok := from.next(readers); ok; r, ok = from.next(readers) {
		e.observeRow(from, readers, m, r)
		if over := len(e.output.Refusals) - room; over > 0 {
			e.output.Refusals, unlisted = e.output.Refusals[:room], unlisted+over
		}
	}
	if unlisted > 0 {
		e.keep(intake.Unlisted(unlisted).Refusal(m, m.Body))
	}
}

// ObserveRow is Observe for a row that is already decoded. Body and Key of m are not used.
// The rows of an upload must be followed by Observe with its last part; any other is a message by itself.
func (e *Engine) ObserveRow(m *intake.Message, r *row.Row) {
	if from := e.sources[m.Source]; from != nil {
		e.observeRow(from, from.local, m, r)
		for i := 0; m.Upload == nil && i < len(from.local); i++ {
			from.local[i].End(m, true)
		}
		e.advise()
	}
}

// admit returns the local readers of a source that are to read its message.
func (e *Engine) admit(from *source) []reader {
	if e.options.Partitions > 1 {
		for _, s := range from.all {
			if !s.offered {
				s.offered, s.dirty = true, true
			}
		}
	}
	from.fresh = from.fresh[:0]
	for i := range from.local {
		r := &from.local[i]
		if r.admitted = !r.skips(&from.message) && r.Begin(&from.message); r.admitted {
			from.fresh = append(from.fresh, *r)
		}
	}
	return from.fresh
}

// skips keeps from a release the traffic that began before it.
func (r *reader) skips(m *intake.Message) bool {
	return r.first.Release != "" && !m.Since.IsZero() && m.Since.Before(r.first.Started)
}

func (e *Engine) observeRow(from *source, readers []reader, m *intake.Message, r *row.Row) {
	for i := range readers {
		readers[i].Observe(m, r)
		if s := readers[i].first; r.Err != nil && s.shard == 0 && s == from.all[0] {
			e.refuseRow(m, r, &intake.Fault{Code: intake.ReasonMalformed, Text: r.Err.Error()}, "", nil)
		}
	}
	e.advise()
}

// Refuse keeps a whole message as a refusal, in the first partition only.
func (e *Engine) Refuse(m intake.Message, code intake.Reason, text string) {
	if f := (intake.Fault{Code: code, Text: text}); e.options.Partition == 0 {
		e.keep(f.Refusal(&m, m.Body))
	}
}

func (e *Engine) refuseRow(m *intake.Message, r *row.Row, f *intake.Fault, monitor string, key intake.Key) {
	refusal := f.Refusal(m, r.Input)
	refusal.Monitor, refusal.Key, refusal.Line = monitor, key, r.Line
	e.keep(refusal)
}

func (e *Engine) keep(r intake.Refusal) {
	r.Blinded = e.SourceBlinded(r.Source)
	e.output.Refusals = append(e.output.Refusals, r)
}
