package intake

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/codec"
)

// absent is the position of a field or an arm that there isn't.
const absent = -1

// head is what a row says of a unit, whatever the metric. Times are Unix nanoseconds.
type head struct {
	arm   int // absent if the row names none
	at    int64
	timed bool // at is from the row
	// enters is set if the row can be its unit's entry, which is then at start.
	enters      bool
	start       int64
	stratum     int
	probability float64
	event       uint64 // a hash of its id, if it may be corrected; otherwise 0
}

// value is what a row says for one metric.
type value struct {
	metric int
	// known is false if the row has no outcome. It may still have covariates.
	known bool
	eprocess.Observation
}

// fact is a row as it is kept.
type fact struct {
	head
	values []value
}

func (f *fact) valueFor(metric int) *value {
	for i := range f.values {
		if f.values[i].metric == metric {
			return &f.values[i]
		}
	}
	return nil
}

// The first byte of a stored head says what follows it.
const (
	headTimed = 1 << iota
	headEnters
	headAt
	headStart
	headStratum
	headProbability
	headEvent
)

func bit(mask uint64, set bool) uint64 {
	if set {
		return mask
	}
	return 0
}

// appendFact writes a fact, which ends by itself. This is a stored format.
func appendFact(b []byte, h *head, values []value) []byte {
	flags := bit(headTimed, h.timed) | bit(headEnters, h.enters) | bit(headAt, h.at != 0) |
		bit(headStart, h.enters && h.start != h.at) | bit(headStratum, h.stratum != 0) |
		bit(headProbability, h.probability != 0) | bit(headEvent, h.event != 0)
	b = codec.AppendInt(append(b, byte(flags)), h.arm)
	if flags&headAt != 0 {
		b = binary.LittleEndian.AppendUint64(b, uint64(h.at))
	}
	if flags&headStart != 0 {
		b = binary.LittleEndian.AppendUint64(b, uint64(h.start))
	}
	if flags&headStratum != 0 {
		b = codec.AppendInt(b, h.stratum)
	}
	if flags&headProbability != 0 {
		b = codec.AppendFloat(b, h.probability)
	}
	if flags&headEvent != 0 {
		b = binary.LittleEndian.AppendUint64(b, h.event)
	}
	b = codec.AppendInt(b, len(values))
	for i := range values {
		b = values[i].append(b)
	}
	return b
}

// numbers lists the numbers of a value in their stored order.
func (v *value) numbers() [6]*float64 {
	return [...]*float64{&v.Value, &v.Count, &v.Duration, &v.Denominator, &v.Covariate, &v.Variance}
}

// A stored value has three flags, and then a bit for each number that is not 0.
const (
	valueKnown = 1 << iota
	valueEntry
	valueMore // covariates, after the numbers
	valueNumbers
)

func (v *value) append(b []byte) []byte {
	flags, numbers := bit(valueKnown, v.known)|bit(valueEntry, v.Entry)|bit(valueMore, len(v.MoreCovariates) > 0), v.numbers()
	for i, x := range numbers {
		flags |= bit(valueNumbers<<i, *x != 0)
	}
	b = binary.AppendUvarint(codec.AppendInt(b, v.metric), flags)
	for _, x := range numbers {
		if *x != 0 {
			b = codec.AppendFloat(b, *x)
		}
	}
	if flags&valueMore != 0 {
		b = codec.AppendInt(b, len(v.MoreCovariates))
		for _, x := range v.MoreCovariates {
			b = codec.AppendFloat(b, x)
		}
	}
	return b
}

// same reports whether two values say the same, blank covariates included.
func (v *value) same(other *value) bool {
	theirs := other.numbers()
	for i, x := range v.numbers() {
		if *x != *theirs[i] && (!math.IsNaN(*x) || !math.IsNaN(*theirs[i])) {
			return false
		}
	}
	return v.known == other.known && v.Entry == other.Entry && slices.Compare(v.MoreCovariates, other.MoreCovariates) == 0
}

// factList is room for the facts of one unit.
type factList struct {
	facts      []fact
	values     []value
	covariates []float64
}

func (l *factList) reset() {
	l.facts, l.values, l.covariates = l.facts[:0], l.values[:0], l.covariates[:0]
}

// decode adds the facts that were appended to one another.
func (l *factList) decode(stored []byte) {
	for in := (codec.Decoder{Rest: stored}); len(in.Rest) > 0; {
		h, first := decodeHead(&in), len(l.values)
		for n := in.Int(); n > 0 && !in.Failed; n-- {
			l.values = append(l.values, value{metric: in.Int()})
			v, flags := &l.values[len(l.values)-1], in.Uvarint()
			v.known, v.Entry = flags&valueKnown != 0, flags&valueEntry != 0
			for i, x := range v.numbers() {
				if flags&(valueNumbers<<i) != 0 {
					*x = in.Float()
				}
			}
			if flags&valueMore != 0 {
				start := len(l.covariates)
				for range decodeLength(&in) {
					l.covariates = append(l.covariates, in.Float())
				}
				v.MoreCovariates = l.covariates[start:]
			}
		}
		l.facts = append(l.facts, fact{h, l.values[first:]})
	}
}

func decodeHead(in *codec.Decoder) head {
	flags := in.Uvarint()
	h := head{arm: in.Int(), timed: flags&headTimed != 0, enters: flags&headEnters != 0}
	if flags&headAt != 0 {
		h.at = int64(in.Fixed())
	}
	if flags&headStart != 0 {
		h.start = int64(in.Fixed())
	} else if h.enters {
		h.start = h.at
	}
	if flags&headStratum != 0 {
		h.stratum = in.Int()
	}
	if flags&headProbability != 0 {
		h.probability = in.Float()
	}
	if flags&headEvent != 0 {
		h.event = in.Fixed()
	}
	return h
}

func armOf(index int) eprocess.Arm {
	if index > 0 {
		return eprocess.Treatment
	}
	return eprocess.Control
}

// describe adds what the library needs to know of a unit's entry.
func (h *head) describe(o *eprocess.Observation) {
	if o.Stratum, o.Probability = uint16(h.stratum), h.probability; h.arm == 0 && h.probability != 0 {
		o.Probability = 1 - h.probability
	}
}
