package intake

import (
	"slices"
	"strings"

	"github.com/monitord/monitord/stream/row"
)

// labelSet finds a label as typed or, failing that, whatever its letter case and spacing.
type labelSet struct {
	labels []string
	exact  map[string]int // only where a scan would be slow
	folded map[string]int
	buffer []byte
}

func newLabelSet(labels []string) *labelSet {
	s := &labelSet{labels: labels, folded: map[string]int{}}
	for i, text := range slices.Backward(labels) {
		s.folded[string(row.Fold(nil, []byte(text)))] = i
	}
	if len(labels) > 12 {
		s.exact = map[string]int{}
		for i, text := range slices.Backward(labels) {
			s.exact[text] = i
		}
	}
	return s
}

func (s *labelSet) index(text []byte) int {
	if s.exact == nil {
		for i, candidate := range s.labels {
			// Labels seldom share their first byte, which spares most comparisons.
			if len(candidate) == len(text) && (len(text) == 0 || candidate[0] == text[0]) && (len(text) == 1 || candidate == string(text)) {
				return i
			}
		}
	} else if i, ok := s.exact[string(text)]; ok {
		return i
	}
	s.buffer = row.Fold(s.buffer[:0], text)
	if i, ok := s.folded[string(s.buffer)]; ok {
		return i
	}
	return absent
}

func (s *labelSet) String() string {
	const shown = 15
	if len(s.labels) > shown {
		return strings.Join(s.labels[:shown], ", ") + ", …"
	}
	return strings.Join(s.labels, ", ")
}
