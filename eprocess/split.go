package eprocess

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
)

// Split is how many units have gone to each arm, or to each label. It is a small value, to be
// embedded: two arms counted one unit at a time need nothing on the heap.
type Split struct {
	pair  [2]float64
	wide  *wideSplit // for more arms, or rows of counts
	fired bool
}

type wideSplit struct {
	counts []float64
	total  float64

	// When a row counts many units of one arm, the totals are out of balance until every arm has reported.
	batched bool
	order   []uint32 // the arms, as they first came
	rows    uint64
	ragged  bool    // the rows have stopped repeating that order
	largest float64 // the size of the largest round that any row implies

	round round // the guard's, for rows of counts

	phase *phase // once the shares have changed; only counts is in use beside it
}

// roundsInFlight is how many rounds an arm may be behind when rows of counts come in no fixed order.
const roundsInFlight = 3

func newSplit(arms int, batched bool) Split {
	if arms == 2 && !batched {
		return Split{}
	}
	w := &wideSplit{counts: make([]float64, arms), batched: batched}
	if batched {
		w.round.counts = make([]float64, arms)
	}
	return Split{wide: w}
}

func (s *Split) counts() []float64 {
	if s.wide != nil {
		return s.wide.counts
	}
	return s.pair[:]
}

func (w *wideSplit) add(arm int, count, share float64) {
	w.counts[arm] += count
	w.total += count
	if !w.batched {
		return
	}
	switch arms := len(w.counts); {
	case w.ragged:
	case len(w.order) < arms && !slices.Contains(w.order, uint32(arm)):
		w.order = append(w.order, uint32(arm))
	case len(w.order) < arms || w.order[w.rows%uint64(arms)] != uint32(arm):
		w.ragged = true
	}
	w.rows++
	w.largest = max(w.largest, count/share)
}

func (w *wideSplit) midRound() bool {
	return w.batched && !w.ragged && w.rows%uint64(len(w.counts)) != 0
}

// comparable returns counts that can be held against the shares, which it may append to scratch.
// Unless a round has just ended, the arms that are behind get the benefit of the doubt.
func (w *wideSplit) comparable(shares, scratch []float64) []float64 {
	if !w.ragged && !w.midRound() {
		return w.counts
	}
	furthest := 0.0
	for arm, share := range shares {
		furthest = max(furthest, w.counts[arm]/share)
	}
	for arm, share := range shares {
		scratch = append(scratch, min(w.counts[arm]+roundsInFlight*w.largest*share, furthest*share))
	}
	return scratch
}

// Fired reports whether the sizes have ever been found not to match the shares.
func (s *Split) Fired() bool { return s.fired }

const (
	firedBit = 1 << iota
	raggedBit
	phasedBit
)

// AppendBinary appends the state.
func (s *Split) AppendBinary(b []byte) ([]byte, error) {
	var flags byte
	if s.fired {
		flags |= firedBit
	}
	if s.wide != nil && s.wide.ragged {
		flags |= raggedBit
	}
	b = append(b, flags|bitIf(s.phase() != nil, phasedBit))
	for _, count := range s.counts() {
		b = binary.LittleEndian.AppendUint64(b, math.Float64bits(count))
	}
	if p := s.phase(); p != nil {
		return p.append(b)
	}
	if w := s.wide; w != nil && w.batched {
		b = binary.LittleEndian.AppendUint64(b, w.rows)
		b = binary.LittleEndian.AppendUint64(b, math.Float64bits(w.largest))
		if w.round.counts != nil {
			b = binary.LittleEndian.AppendUint64(b, w.round.rows)
			for _, count := range w.round.counts {
				b = binary.LittleEndian.AppendUint64(b, math.Float64bits(count))
			}
		}
		for _, arm := range w.order {
			b = binary.LittleEndian.AppendUint32(b, arm)
		}
	}
	return b, nil
}

var errSplitState = errors.New("eprocess: damaged state of a split")

// UnmarshalBinary restores what AppendBinary wrote, into a Split made by the same guard.
func (s *Split) UnmarshalBinary(b []byte) error {
	if len(b) > 0 && b[0]&phasedBit != 0 {
		s.fired = b[0]&firedBit != 0
		return s.unmarshalPhased(b[1:])
	} else if p := s.phase(); p != nil {
		*s = newSplit(len(p.shares), p.guard.batched)
	}
	counts, w := s.counts(), s.wide
	fixed := 1 + 8*len(counts)
	batched := w != nil && w.batched
	if batched {
		if fixed += 16; w.round.counts != nil {
			fixed += 8 + 8*len(counts)
		}
	}
	if rest := len(b) - fixed; rest < 0 || rest%4 != 0 || rest > 4*len(counts) || rest > 0 && !batched || b[0] > firedBit|raggedBit {
		return errSplitState
	}
	flags, b := b[0], b[1:]
	next := func() (word uint64) {
		word, b = binary.LittleEndian.Uint64(b), b[8:]
		return word
	}
	s.fired = flags&firedBit != 0
	total := 0.0
	for i := range counts {
		counts[i] = math.Float64frombits(next())
		if total += counts[i]; !(counts[i] >= 0) || math.IsInf(total, 1) {
			return errSplitState
		}
	}
	if w != nil {
		w.total = total
	}
	if !batched {
		return nil
	}
	w.ragged, w.rows, w.largest, w.order = flags&raggedBit != 0, next(), math.Float64frombits(next()), w.order[:0]
	if w.round.counts != nil {
		w.round.rows = next()
		for i := range w.round.counts {
			w.round.counts[i] = math.Float64frombits(next())
		}
	}
	for ; len(b) > 0; b = b[4:] {
		arm := binary.LittleEndian.Uint32(b)
		if arm >= uint32(len(counts)) {
			return errSplitState
		}
		w.order = append(w.order, arm)
	}
	return nil
}
