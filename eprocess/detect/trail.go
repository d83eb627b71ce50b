package detect

import (
	"math"
	"slices"
	"time"

	"github.com/monitord/monitord/internal/base/codec"
)

// Point is one observation beside what was expected of it.
type Point struct {
	N     int64
	Time  time.Time
	Value float64
	// A single value from Lo to Hi raises no alarm. They and Expected are NaN while the baseline is being learnt.
	Expected, Lo, Hi float64
}

// A trail holds the latest observations.
type trail struct {
	marks []mark // a ring
	next  int    // the oldest, once the ring is full
}

// A mark holds distances, which keep their precision beside a large value.
type mark struct {
	micros       int64
	value        float64
	deviation    float32 // the value less what was expected
	below, above float32 // the band's reach from what was expected; negative if there is none yet
}

const trailLength = 96

func (t *trail) add(m mark) {
	if len(t.marks) < trailLength {
		t.marks = append(slices.Grow(t.marks, trailLength-len(t.marks)), m)
		return
	}
	t.marks[t.next], t.next = m, (t.next+1)%trailLength
}

// back returns the mark that is so many rows before the latest.
func (t *trail) back(rows int) *mark {
	return &t.marks[(t.next+len(t.marks)-1-rows)%len(t.marks)]
}

// point describes the mark that is so many rows before the latest, which is the n-th.
func (t *trail) point(rows int, n int64) Point {
	m := t.back(rows)
	p := Point{N: n - int64(rows), Time: time.UnixMicro(m.micros).UTC(), Value: m.value, Expected: math.NaN()}
	if m.below >= 0 {
		p.Expected = m.value - float64(m.deviation)
	}
	p.Lo, p.Hi = p.Expected-float64(m.below), p.Expected+float64(m.above)
	return p
}

func (t *trail) code(f *codec.Fields) {
	var last int64
	codec.List(f, &t.marks, trailLength, func(m *mark) {
		gap := m.micros - last
		codec.Int(f, &gap)
		m.micros, last = last+gap, last+gap
		f.Floats(&m.value)
		codeSingles(f, &m.deviation, &m.below, &m.above)
	})
	f.Index(&t.next, max(len(t.marks), 1))
}
