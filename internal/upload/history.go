package upload

import (
	"bytes"
	"compress/flate"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"
)

// Sent is what is remembered of a file, so that its rows are known when they come again in a longer one.
type Sent struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Upload is the id that monitors know it by. It says nothing of its rows, since blinded readers see it.
	Upload string `json:"upload"`
	// The daemon fills in who sent it last, and when.
	Actor string    `json:"actor,omitzero"`
	At    time.Time `json:"at,omitzero"`
	Rows  int64     `json:"rows"`
	// Hash is that of all its rows. Head and Tail are those of its first and last few, or 0 if chance could repeat them.
	Hash uint64 `json:"hash,string"`
	Head uint64 `json:"head,omitzero,string"`
	Tail uint64 `json:"tail,omitzero,string"`
	// Varied says that chance won't repeat the whole, so that it is known under any name.
	Varied bool `json:"varied,omitzero"`
	// Base is the id of the file that it grew from: by Added rows at its end, or at its top.
	Base  string `json:"base,omitzero"`
	Added int64  `json:"added,omitzero"`
	AtTop bool   `json:"at_top,omitzero"`
}

// History lists the files that a source was sent, the oldest first.
type History []Sent

// keptFiles bounds a History: it is nearly three years of daily files.
const keptFiles = 1000

// With returns a history that has this file as its latest.
func (h History) With(s Sent) History {
	h = slices.DeleteFunc(slices.Clone(h), func(old Sent) bool { return old.ID == s.ID })
	return append(h[max(0, len(h)+1-keptFiles):], s)
}

func (h History) find(id string) (Sent, bool) {
	if i := slices.IndexFunc(h, func(s Sent) bool { return s.ID == id }); i >= 0 {
		return h[i], true
	}
	return Sent{}, false
}

// The hash of some rows is a polynomial in base, modulo 2^64, whose coefficients are the rows' own hashes. So that
// of any stretch follows from those of the rows up to its two ends (Karp and Rabin, 1987). It is stored.
const base = 0x9e3779b97f4a7c15

// stretch returns the hash of the n rows that lead from one running hash to another.
func stretch(before, after uint64, n int64) uint64 {
	for power := uint64(base); n > 0; n, power = n/2, power*power {
		if n%2 == 1 {
			before *= power
		}
	}
	return after - before
}

const (
	endRows    = 32  // in a Head or a Tail
	sampleRows = 512 // that tell whether a file is varied
)

// summary takes in a file's rows.
type summary struct {
	rows   int64
	hash   uint64
	recent [endRows]struct{ row, before uint64 } // by the row's number, modulo their count
	head   uint64
	sample []byte
}

func (s *summary) add(text []byte) {
	h := xxhash.Sum64(text)
	s.recent[s.rows%endRows].row, s.recent[s.rows%endRows].before = h, s.hash
	if s.rows, s.hash = s.rows+1, s.hash*base+h; s.rows <= sampleRows {
		s.sample = append(s.sample, byte(h), byte(h>>8))
	}
	if s.rows == endRows {
		s.head = s.end()
	}
}

// latest is the hash of the last endRows rows.
func (s *summary) latest() uint64 { return stretch(s.recent[s.rows%endRows].before, s.hash, endRows) }

// end is latest, or 0 if those rows are so much alike that chance could repeat them. It takes 20 different
// triples of neighbours, which is about 45 bits with two arms and two outcomes.
func (s *summary) end() uint64 {
	triples := map[[3]uint64]bool{}
	for i := s.rows - endRows; i >= 0 && i+2 < s.rows; i++ {
		triples[[3]uint64{s.recent[i%endRows].row, s.recent[(i+1)%endRows].row, s.recent[(i+2)%endRows].row}] = true
	}
	if len(triples) < 20 {
		return 0
	}
	return s.latest()
}

// variedBytes is more than a constant or alternating sample is compressed to, and less than a dozen different rows.
const variedBytes = 28

func (s *summary) sent() Sent {
	var compressed bytes.Buffer
	w, _ := flate.NewWriter(&compressed, flate.BestCompression) // the level is valid, and memory takes any write
	_, _ = w.Write(s.sample)
	w.Close()
	return Sent{Rows: s.rows, Hash: s.hash, Head: s.head, Tail: s.end(), Varied: compressed.Len() >= variedBytes}
}
