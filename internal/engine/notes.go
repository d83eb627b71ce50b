package engine

import (
	"math"
	"math/bits"

	"github.com/monitord/monitord/internal/base/codec"
	"github.com/monitord/monitord/internal/intake"
)

// notes are what a key's rows show of their own quality. Most keys have none.
type notes struct {
	arms []armNotes
	// code is the last value seen that looks like a code for "not known", and codes how often it has come.
	code, codes float64
	withdrawals int64
}

type armNotes struct {
	gaps [intake.Gaps]float64
	// For rows of counts: how many there were, how many had a higher count and no lower sum than the last, and the last.
	rows, rises, count, sum float64
}

func (m *Metric) notesOf(g *group) *notes {
	if g.notes == nil {
		g.notes = &notes{arms: make([]armNotes, max(len(m.design.Shares), 1))}
	}
	return g.notes
}

func (n *notes) miss(cause intake.Gap, arm int, rows float64) {
	n.arms[arm].gaps[cause] = max(n.arms[arm].gaps[cause]+rows, 0)
}

// rewind returns to an earlier state of what is learnt by counting, or with nil to none. Refusals stay.
func (n *notes) rewind(then *notes) {
	if then == nil {
		then = &notes{arms: make([]armNotes, len(n.arms))}
	}
	n.code, n.codes = then.code, then.codes
	for i, arm := range then.arms {
		gaps := n.arms[i].gaps
		gaps[intake.GapUnknown] = arm.gaps[intake.GapUnknown]
		n.arms[i], n.arms[i].gaps = arm, gaps
	}
}

// recentRows is about how many rows of a detector have a say in whether it is being fed.
const recentRows = 16

// note looks at an outcome for signs that it is not what the monitor takes it for.
func (m *Metric) note(g *group, o *intake.Outcome) {
	d := m.design
	if d.Detector != nil && g.notes != nil {
		for i := range g.notes.arms[o.Group].gaps {
			g.notes.arms[o.Group].gaps[i] *= 1 - 1.0/recentRows
		}
	}
	switch {
	case o.Unknown:
		m.notesOf(g).miss(intake.GapUnknown, o.Group, 1)
	case d.periods:
		a := &m.notesOf(g).arms[o.Group]
		if a.rows > 0 && o.Count > a.count && o.Value >= a.sum {
			a.rises++
		}
		if o.Count != a.count || o.Value != a.sum || a.rises == 0 { // a counter that stands still says nothing
			a.rows++
		}
		a.count, a.sum = o.Count, o.Value
	case !d.numbers:
	case !looksLikeCode(o.Value):
		m.values.add(o.Value)
	case !m.values.holds(o.Value):
		n := m.notesOf(g)
		// The top of a scale, such as 99, must not keep a true code from being counted.
		if n.code != o.Value && (n.codes < 2 || !m.values.setsApart(n.code)) {
			n.code, n.codes = o.Value, 0
		}
		if n.code == o.Value {
			n.codes++
		}
	}
}

// looksLikeCode knows the values with which surveys and databases mark what is not known.
func looksLikeCode(x float64) bool {
	if x > -1 && x < 77 {
		return false
	}
	switch math.Abs(x) {
	case 1, 7, 8, 9, 77, 88, 98, 99, 99.9, 666, 777, 888, 997, 998, 999, 999.9, 999.99,
		7777, 8888, 9997, 9998, 9999, 9999.9, 99999, 999999, 9999999, 99999999, 999999999,
		32767, 32768, 65535, 2147483647, 2147483648, 4294967295:
		return true
	}
	return false
}

// valueRange describes a metric's ordinary values, over all its keys.
type valueRange struct {
	n, zeros, mean, squares, least, most float64
	// seen has a bit for each value, by a hash, which tells a few distinct values from many.
	seen uint64
}

func (r *valueRange) add(x float64) {
	if r.n == 0 || x < r.least {
		r.least = x
	}
	if r.n == 0 || x > r.most {
		r.most = x
	}
	if x == 0 {
		r.zeros++
	}
	r.n++
	step := x - r.mean
	r.mean += step / r.n
	r.squares += step * (x - r.mean)
	r.seen |= 1 << (math.Float64bits(x) * 0x9e3779b97f4a7c15 >> 58)
}

func (r *valueRange) holds(x float64) bool { return r.n > 0 && x >= r.least && x <= r.most }

// setsApart reports whether a value is far from all the others. Prices are not: they are few, or most are 0
// and the dearest is within reach of the next.
func (r *valueRange) setsApart(x float64) bool {
	const distinct, deviations, widest, dearest = 4, 4, 10, 20
	if r.holds(x) || bits.OnesCount64(r.seen) < distinct || x > 0 && x < dearest*r.most && r.zeros > r.n/2 {
		return false
	}
	return math.Abs(x-r.mean) > deviations*math.Sqrt(r.squares/r.n) && math.Abs(x) != 1 || x < 0 && r.least >= 0 && r.most > widest
}

func (r *valueRange) numbers() [6]*float64 {
	return [...]*float64{&r.n, &r.zeros, &r.mean, &r.squares, &r.least, &r.most}
}

func (r *valueRange) append(b []byte) []byte {
	for _, x := range r.numbers() {
		b = codec.AppendFloat(b, *x)
	}
	return codec.AppendInt(b, int64(r.seen))
}

func (r *valueRange) load(in *codec.Decoder) {
	for _, x := range r.numbers() {
		*x = in.Float()
	}
	r.seen = uint64(in.Int64())
}

func (n *notes) each(visit func(x *float64)) {
	visit(&n.code)
	visit(&n.codes)
	for i := range n.arms {
		a := &n.arms[i]
		for _, x := range [...]*float64{&a.rows, &a.rises, &a.count, &a.sum} {
			visit(x)
		}
		for cause := range a.gaps {
			visit(&a.gaps[cause])
		}
	}
}

func (n *notes) append(b []byte) []byte {
	if b = codec.AppendBool(b, n != nil); n != nil {
		n.each(func(x *float64) { b = codec.AppendFloat(b, *x) })
		b = codec.AppendInt(b, n.withdrawals)
	}
	return b
}

func (m *Metric) loadNotes(in *codec.Decoder) *notes {
	if !in.Bool() {
		return nil
	}
	n := m.notesOf(&group{})
	n.each(func(x *float64) { *x = in.Float() })
	n.withdrawals = in.Int64()
	return n
}
