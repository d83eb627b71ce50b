package upload

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/monitord/monitord/stream/row"
)

// Order finds out, row by row, how a file was sorted.
type Order struct {
	time         int // the cell, or -1
	last         int64
	outOfOrder   bool
	arms         []*armRuns
	outcomes     []*outcomeTrend
	rows         uint64
	counts, keep bool // see Needs
}

// NewOrder is for rows that have a cell for each of the fields, which include those of the needs.
func NewOrder(n Needs, fields []string) *Order {
	o := &Order{time: slices.Index(fields, n.Time), last: math.MinInt64, keep: n.KeepOrder}
	for _, t := range n.Tests {
		if t.Arm != "" {
			o.arms = append(o.arms, &armRuns{cell: slices.Index(fields, t.Arm), usual: t.Counts || t.Windows})
		}
		o.counts = o.counts || t.Counts
		var by []int
		for _, field := range t.By {
			by = append(by, slices.Index(fields, field))
		}
		// A file may be sorted by outcome as a whole, for each key, or for each day.
		groupings := [][]int{nil}
		if by != nil {
			groupings = append(groupings, by)
		}
		if o.time >= 0 {
			groupings = append(groupings, append(slices.Clone(by), o.time))
		}
		for _, field := range t.Outcomes {
			for _, by := range groupings {
				o.outcomes = append(o.outcomes, &outcomeTrend{cell: slices.Index(fields, field), by: by})
			}
		}
	}
	return o
}

// Add takes the next row, and returns its time in Unix nanoseconds. A row with no readable time stays beside the
// one before it. A row that is later than asOf, if that is set, is not wanted and leaves no trace.
func (o *Order) Add(r *row.Row, asOf time.Time) (at int64, wanted bool) {
	if o.time >= 0 {
		if t, err := r.Cells[o.time].Time(); err == nil {
			if !asOf.IsZero() && t.After(asOf) {
				return 0, false
			}
			o.outOfOrder = o.outOfOrder || t.UnixNano() < o.last
			o.last = t.UnixNano()
		}
	}
	for _, a := range o.arms {
		a.add(r.Cells[a.cell].Text)
	}
	for _, t := range o.outcomes {
		if !t.rose || !t.fell {
			t.add(r)
		}
	}
	o.rows++
	return o.last, true
}

// mix returns where the last row goes among those of its time, if the file is Grouped. Rows of counts take
// turns by arm, so that each period's stay together. Others are shuffled, in a way that depends on their places alone.
func (o *Order) mix() uint64 {
	switch {
	case o.keep, o.counts && (len(o.arms) == 0 || len(o.arms[0].rows) == 0):
		return 0
	case o.counts:
		return uint64(o.arms[0].rows[o.arms[0].current])
	}
	var place [8]byte
	binary.LittleEndian.PutUint64(place[:], o.rows)
	return xxhash.Sum64(place[:])
}

// OutOfTime reports whether any row so far is earlier than the one before it.
func (o *Order) OutOfTime() bool { return o.outOfOrder }

// Grouped reports whether the rows so far are sorted by arm or by outcome. Their beginning then says nothing
// about the whole.
func (o *Order) Grouped() bool {
	return slices.ContainsFunc(o.arms, (*armRuns).sorted) || slices.ContainsFunc(o.outcomes, (*outcomeTrend).sorted)
}

const (
	maxArms = 64 // further labels count as one
	// Random arms change this many times as often as sorted ones, or more. With 16 rows in two arms, the fewest
	// that can be told, chance does as much once in 6,435 files.
	fewerChanges = 8
	// Rows of counts may come 16 to an arm and period.
	fewerChangesInRuns = 32
)

// armRuns counts how often the arm changes from one row to the next.
type armRuns struct {
	cell    int
	usual   bool // see Test.Counts
	labels  [][]byte
	rows    []float64 // of each label
	current int
	changes float64
}

func (a *armRuns) add(label []byte) {
	if len(label) == 0 {
		return
	}
	i := 0
	for i < len(a.labels) && i < maxArms && string(a.labels[i]) != string(label) {
		i++
	}
	if i == len(a.labels) {
		a.labels, a.rows = append(a.labels, bytes.Clone(label)), append(a.rows, 0)
	}
	if a.rows[i]++; i != a.current {
		a.current, a.changes = i, a.changes+1
	}
}

func (a *armRuns) sorted() bool {
	var n, squares float64
	for _, rows := range a.rows {
		n, squares = n+rows, squares+rows*rows
	}
	// The mean number of changes in a random order (Wald and Wolfowitz's runs, less one).
	expected, fewer := n-squares/n, float64(fewerChanges)
	if eachOnce := a.changes == float64(len(a.labels)-1); a.usual && !eachOnce {
		fewer = fewerChangesInRuns
	}
	return a.changes > 0 && fewer*a.changes <= expected
}

// sortedOdds is how unlikely it must be that chance put the outcomes in order.
const sortedOdds = 1e5

// outcomeTrend notices outcomes that never fall, or never rise, from one row to the next with the same key.
type outcomeTrend struct {
	cell int
	by   []int

	key, nextKey, text []byte
	number             float64
	rose, fell         bool
	// rows and ties count those of the present key and the present value. Of the n! orders of n rows, the
	// product of the ties' factorials are sorted: logOdds adds up the log of that ratio.
	rows, ties, logOdds float64
}

func (t *outcomeTrend) add(r *row.Row) {
	cell := r.Cells[t.cell]
	if cell.Kind == row.Missing {
		return
	}
	t.nextKey = t.nextKey[:0]
	for _, i := range t.by {
		t.nextKey = append(append(t.nextKey, r.Cells[i].Text...), 0)
	}
	number, err := cell.Float()
	if err != nil {
		number = math.Inf(1) // spreadsheets sort words after numbers
	}
	step := cmp.Compare(number, t.number)
	if step == 0 && err != nil {
		step = bytes.Compare(cell.Text, t.text)
	}
	switch {
	case t.rows == 0 || !bytes.Equal(t.key, t.nextKey):
		t.rows, t.ties = 0, 0
	case step != 0:
		t.rose, t.fell, t.ties = t.rose || step > 0, t.fell || step < 0, 0
	}
	if t.rows, t.ties = t.rows+1, t.ties+1; t.rows > t.ties {
		t.logOdds += math.Log(t.rows / t.ties)
	}
	t.key, t.nextKey, t.text, t.number = t.nextKey, t.key, append(t.text[:0], cell.Text...), number
}

func (t *outcomeTrend) sorted() bool { return t.rose != t.fell && t.logOdds > math.Log(2*sortedOdds) }
