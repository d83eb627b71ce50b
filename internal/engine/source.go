package engine

import (
	"slices"

	"github.com/monitord/monitord/stream/row"
)

// source decodes each message once for all the studies that read it.
type source struct {
	fields  []string
	decoder *row.Decoder
	held    heldRows
	all     []*study // active, in any partition
	local   []*study
	fresh   []*study // reused by admit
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
	e.sources = map[string]*source{}
	for _, s := range e.studies {
		s.metrics[0].feeds = nil
	}
	for _, s := range e.studies {
		if !s.Active() {
			continue
		}
		if len(s.Parts) > 0 {
			e.wireCombination(s)
			continue
		}
		from := e.sources[s.Config.Source]
		if from == nil {
			from = &source{}
			e.sources[s.Config.Source] = from
		}
		from.all = append(from.all, s)
		if s.local {
			from.local = append(from.local, s)
			s.population.Connect(s.Config, s.metrics[0].design.Design, from.position)
		}
	}
	for _, from := range e.sources {
		from.decoder = row.NewDecoder(from.fields)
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
		reads := s.Config.Source == source
		if reads && s.Config.Blinded {
			return true
		}
		known, anyBlinded = known || reads, anyBlinded || s.Config.Blinded
	}
	return anyBlinded && !known
}
