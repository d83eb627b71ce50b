package engine

import (
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/stream/row"
)

// maxRefusalsPerMessage bounds the memory that one message of nothing but bad lines can take.
const maxRefusalsPerMessage = 50_000

// Observe counts each observation in the message, or refuses it with a reason.
func (e *Engine) Observe(m intake.Message) {
	e.site.Clock.Advance(m.Time)
	e.keepDeadlines()
	from := e.sources[m.Source]
	if from == nil {
		e.Refuse(m, intake.NoMonitor.Code, intake.NoMonitor.Text)
		return
	}
	readers := e.admit(from, &m)
	if len(readers) == 0 {
		return
	}
	room, unlisted := len(e.output.Refusals)+maxRefusalsPerMessage, 0
	from.decoder.Reset(m.Body)
	for r, ok := from.next(readers); ok; r, ok = from.next(readers) {
		e.observeRow(from, readers, &m, r)
		if over := len(e.output.Refusals) - room; over > 0 {
			e.output.Refusals, unlisted = e.output.Refusals[:room], unlisted+over
		}
	}
	if unlisted > 0 {
		e.keep(intake.Unlisted(unlisted).Refusal(&m, m.Body))
	}
}

// ObserveRow is Observe for a row that is already decoded. Body and Key of m are not used.
func (e *Engine) ObserveRow(m *intake.Message, r *row.Row) {
	if from := e.sources[m.Source]; from != nil {
		e.observeRow(from, from.local, m, r)
	}
}

// admit returns the local studies of a source that have not seen the message before.
func (e *Engine) admit(from *source, m *intake.Message) []*study {
	if e.options.Partitions > 1 {
		for _, s := range from.all {
			if !s.offered {
				s.offered, s.dirty = true, true
			}
		}
	}
	if m.Key == "" {
		return from.local
	}
	from.fresh = from.fresh[:0]
	for _, s := range from.local {
		if s.dirty = true; s.population.Admit(m) {
			from.fresh = append(from.fresh, s)
		}
	}
	return from.fresh
}

func (e *Engine) observeRow(from *source, readers []*study, m *intake.Message, r *row.Row) {
	for _, s := range readers {
		s.dirty = true
		if r.Err == nil {
			if f, key := s.population.Observe(m, r); f != nil {
				e.refuseRow(m, r, f, s.Config.Name, key)
			}
		} else if s.shard == 0 {
			if s.population.Counts.Refused[intake.ReasonMalformed]++; s == from.all[0] {
				e.refuseRow(m, r, &intake.Fault{Code: intake.ReasonMalformed, Text: r.Err.Error()}, "", nil)
			}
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
