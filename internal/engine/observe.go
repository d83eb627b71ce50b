package engine

import (
	"cmp"
	"github.com/monitord/monitord/config"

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
	if e.options.Partitions > 1 && !from.offered {
		from.offered = true
		for _, s := range from.all {
			s.offered, s.dirty = true, true
		}
	}
	from.message, e.backfilling = m, m.Backfill
	// Readers that are routed to hear of a message only with their first row, unless it says something as a whole.
	readers := from.local
	if from.router != nil && m.Key == "" && m.Upload == nil && m.Since.IsZero() {
		readers = from.router.others
	}
	admitted := len(readers) < len(from.local)
	var reused *intake.Fault
	for _, r := range readers {
		from.begin(r, &from.message)
		admitted, reused = admitted || r.admitted, cmp.Or(r.ReusedKey(m.Key), reused)
	}
	if reused != nil {
		e.keep(reused.Refusal(&from.message, m.Body))
	}
	if admitted {
		e.observeBody(from)
	}
	from.end(&from.message)
	from.message, e.backfilling = intake.Message{}, false
	e.advise()
}

func (e *Engine) observeBody(from *source) {
	m := &from.message
	room, unlisted := len(e.output.Refusals)+maxRefusalsPerMessage, 0
	from.decoder.Reset(m.Body)
	event := row.BinaryEventID(m.Key) // so that the same event in structured mode is a repeat
	for r, ok := from.next(); ok; r, ok = from.next() {
		if event != nil && r.EventID == nil {
			r.EventID, event = event, nil
		}
		e.observeRow(from, m, r)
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
	from := e.sources[m.Source]
	if from == nil {
		return
	}
	if m.Upload == nil {
		e.observeRow(from, m, r)
		from.end(m)
	} else {
		for _, to := range from.readersOf(r) {
			e.give(from, to, m, r)
		}
	}
	e.advise()
}

// begin tells a reader of a message, unless it is of traffic from before the reader's release.
func (s *source) begin(r *reader, m *intake.Message) {
	r.skipped = r.first.Release != "" && !m.Since.IsZero() && m.Since.Before(r.first.Started)
	r.begun, r.admitted, s.begun = true, !r.skipped && r.Begin(m), append(s.begun, r)
	if s.router != nil {
		r.rowsBefore = s.router.rows
	}
}

// agree refuses a table for all the metrics of a study if any refuses it, so that they never read different exports.
func (s *source) agree(m *intake.Message) {
	for _, r := range s.begun {
		member := r.first.Config.Member
		if member == nil || r.skipped || r.first.Config.Rows != config.Table {
			continue
		}
		objection := r.Object(m, r.admitted)
		for i := 0; objection.Reason != "" && i < len(s.begun); i++ {
			if other := s.begun[i]; other.first.Config.StudyName() == member.Study && !other.skipped {
				other.Object(m, other.admitted)
				other.Veto(objection)
			}
		}
	}
}

func (s *source) end(m *intake.Message) {
	s.agree(m)
	for _, r := range s.begun {
		if r.begun = false; !r.skipped {
			r.End(m, r.admitted)
		}
		if s.router != nil && !r.admitted {
			r.rows += s.router.rows - r.rowsBefore // they were neither read nor filtered
		}
	}
	s.begun = s.begun[:0]
}

func (e *Engine) observeRow(from *source, m *intake.Message, r *row.Row) {
	for _, to := range from.readersOf(r) {
		if !to.begun {
			from.begin(to, m)
		}
		if to.admitted {
			e.give(from, to, m, r)
		}
	}
	e.advise()
}

func (e *Engine) give(from *source, to *reader, m *intake.Message, r *row.Row) {
	to.rows++
	if to.Observe(m, r); r.Err != nil && to.first.shard == 0 && to.first == from.all[0] {
		e.refuseRow(m, r, &intake.Fault{Code: intake.ReasonMalformed, Text: r.Err.Error()}, "", nil)
	}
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
