package result

import (
	"bytes"
	"slices"
	"strings"
	"unicode"

	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/stream/row"
)

// keySearch is what someone has typed to find keys. A key matches if it has every term, in any case.
type keySearch struct {
	terms  []term
	folded []byte
}

// term is a word to find in any value or, as in country=FR, the value of one field.
type term struct {
	field string
	text  []byte
}

func newKeySearch(typed string, fields []string) *keySearch {
	s := &keySearch{}
	for word := range strings.FieldsFuncSeq(typed, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		name, value, paired := strings.Cut(word, "=")
		i := slices.IndexFunc(fields, func(field string) bool { return strings.EqualFold(field, name) })
		if paired && i >= 0 {
			s.terms = append(s.terms, term{fields[i], row.Fold(nil, []byte(value))})
		} else {
			s.terms = append(s.terms, term{text: row.Fold(nil, []byte(word))})
		}
	}
	return s
}

func (s *keySearch) matches(h engine.Hypothesis) bool {
	for _, t := range s.terms {
		found := false
		for field, value := range h.KeyValues() {
			if t.field == "" || t.field == field {
				s.folded = row.Fold(s.folded[:0], []byte(value))
				found = found || t.matches(s.folded)
			}
		}
		if !found {
			return false
		}
	}
	return true
}

// matches holds a field to its first word, so that site=1 doesn't find site 10, and city=New York finds its city.
func (t term) matches(value []byte) bool {
	if t.field == "" || len(t.text) == 0 {
		return bytes.Contains(value, t.text)
	}
	rest, ok := bytes.CutPrefix(value, t.text)
	return ok && (len(rest) == 0 || rest[0] == ' ' || rest[0] == ',')
}
