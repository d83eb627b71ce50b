package engine

import (
	"slices"

	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/stream/row"
)

// source decodes each message once for all the studies that read it.
type source struct {
	fields  []string
	decoder *row.Decoder
	held    heldRows
	all     []*study // active, in any partition
	local   []*reader
	router  *router // nil if every reader sees every row
	offered bool    // all know that it has had a message

	message intake.Message // the one being read
	begun   []*reader      // those that have been told of it
}

// reader is a cohort that reads a source in this partition, and the first of its studies that does.
type reader struct {
	*intake.Feed
	first *study
	// It has begun the present message, and either reads it or has skipped or seen it.
	begun, admitted, skipped bool
	routed                   bool
	rows, rowsBefore         int64 // of the router's: those accounted for, and those before the present message
}

// position returns where a field is among the cells of a row, adding it if it is new.
func (s *source) position(field string) int {
	if field != "" && !slices.Contains(s.fields, field) {
		s.fields = append(s.fields, field)
	}
	return slices.Index(s.fields, field)
}

// wire connects sources to studies, and metrics to those that combine them.
func (e *Engine) wire() {
	e.wireAdvisers()
	e.settleFiltered()
	e.sources, e.reading, e.routed = map[string]*source{}, nil, nil
	for _, s := range e.studies {
		m := s.metrics[0]
		if m.feeds = nil; s.reads() {
			s.intake.Define(m.design.Config, m.design.Design)
			s.intake.NotBefore = s.releasedAt()
		} else {
			s.intake.Define(nil, nil)
		}
	}
	for _, s := range e.studies {
		switch {
		case !s.Active():
		case len(s.Parts) > 0:
			e.wireCombination(s)
		default:
			e.wireSources(s)
		}
	}
	for name, from := range e.sources {
		if from.router = newRouter(name, from); from.router != nil {
			e.routed = append(e.routed, from)
		}
		from.decoder = row.NewDecoder(from.fields)
	}
}

func (e *Engine) wireSources(s *study) {
	leads := s.local && s.cohort.members[slices.IndexFunc(s.cohort.members, (*study).reads)] == s
	if leads {
		e.reading = append(e.reading, s.cohort)
	}
	for _, name := range s.Config.Sources() {
		from := e.sources[name]
		if from == nil {
			from = &source{}
			e.sources[name] = from
		}
		if from.all = append(from.all, s); leads {
			from.local = append(from.local, &reader{Feed: s.cohort.Connect(name, from.position), first: s})
		}
	}
}

// Fields lists the fields that the studies of a source read, in the order that ObserveRow expects.
func (e *Engine) Fields(source string) []string {
	if s := e.sources[source]; s != nil {
		return s.fields
	}
	return nil
}

// Reads reports whether an active study, in any partition, reads the source.
func (e *Engine) Reads(source string) bool { return e.sources[source] != nil }

// SourceBlinded reports whether the rows of a source can reveal the arms of a blinded study. A source
// that no study knows may be a misspelling of such a one.
func (e *Engine) SourceBlinded(source string) bool {
	known, anyBlinded := false, false
	for _, s := range e.studies {
		reads := slices.Contains(s.Config.Sources(), source)
		if reads && s.Config.Blinded {
			return true
		}
		known, anyBlinded = known || reads, anyBlinded || s.Config.Blinded
	}
	return anyBlinded && !known
}
