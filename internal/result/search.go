package result

import (
	"bytes"
	"math/bits"
	"slices"
	"strings"
	"unicode"

	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/stream/row"
)

// keySearch is what someone has typed to find keys, in any case. A key matches if one value has the whole text, or if
// it has every term. Mere words must then be spread over its fields, so that "site 1" doesn't find site 21.
type keySearch struct {
	whole  []byte
	terms  []term
	paired bool // some term names its field
	folded []byte
}

// term is a word to find in any value or, as in country=FR, the value of one field.
type term struct {
	field string
	text  []byte
}

func newKeySearch(typed string, fields []string) *keySearch {
	s := &keySearch{whole: row.Fold(nil, []byte(typed))}
	for word := range strings.FieldsFuncSeq(typed, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		name, value, paired := strings.Cut(word, "=")
		i := slices.IndexFunc(fields, func(field string) bool { return strings.EqualFold(field, name) })
		if paired && i >= 0 {
			s.terms, s.paired = append(s.terms, term{fields[i], row.Fold(nil, []byte(value))}), true
		} else {
			s.terms = append(s.terms, term{text: row.Fold(nil, []byte(word))})
		}
	}
	return s
}

func (s *keySearch) matches(h engine.Hypothesis) bool {
	if len(s.whole) == 0 {
		return true
	}
	var found uint64 // a bit for each term
	fields := 0
	for field, value := range h.KeyValues() {
		if s.folded = row.Fold(s.folded[:0], []byte(value)); bytes.Contains(s.folded, s.whole) {
			return true
		}
		var here uint64
		for i, t := range s.terms {
			if (t.field == "" || t.field == field) && t.matches(s.folded) {
				here |= 1 << i
			}
		}
		if found |= here; here != 0 {
			fields++
		}
	}
	return bits.OnesCount64(found) == len(s.terms) && (s.paired || fields > 1)
}

// matches holds a field to its first word, so that site=1 doesn't find site 10, and city=New York finds its city.
func (t term) matches(value []byte) bool {
	if t.field == "" || len(t.text) == 0 {
		return bytes.Contains(value, t.text)
	}
	rest, ok := bytes.CutPrefix(value, t.text)
	return ok && (len(rest) == 0 || rest[0] == ' ' || rest[0] == ',')
}
