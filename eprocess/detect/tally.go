package detect

import (
	"math"

	"github.com/monitord/monitord/internal/base/codec"
)

// A tally is the account of one bet that is placed afresh at every observation.
type tally struct {
	sum   float64 // the Shiryaev-Roberts statistic: the bet's e-value, summed over all starts
	run   float64 // the CUSUM statistic: the log e-value from the best start
	onset moment  // that start
}

// These keep the statistics finite. They are far above any threshold.
const mostLogGain, mostSum = 600, 1e300

func (t *tally) add(logGain float64, now moment) {
	if t.run == 0 {
		t.onset = now
	}
	if t.run += logGain; !(t.run > 0) {
		t.run = 0
	}
	if logGain > mostLogGain {
		logGain = mostLogGain
	}
	if t.sum = (t.sum + 1) * math.Exp(logGain); t.sum > mostSum {
		t.sum = mostSum
	}
}

func (t *tally) code(f *codec.Fields) {
	f.Floats(&t.sum, &t.run)
	t.onset.code(f)
}

// leading returns the bet that explains the change best.
func leading(tallies []tally) (leader int) {
	for i, t := range tallies {
		if t.run > tallies[leader].run {
			leader = i
		}
	}
	return leader
}

// logSum returns the log of the weighted sum of the tallies, or 0 if that is more.
func logSum(tallies []tally, weight func(i int) float64) float64 {
	total := 0.0
	for i, t := range tallies {
		total += weight(i) * t.sum
	}
	return math.Log(max(total, 1))
}

// A recovery is a CUSUM of the evidence that a change is over, with the level at which it ran.
type recovery struct {
	run   float64
	rows  int64 // since the alarm
	since int   // rows since the run last stood at 0, which may already be back to normal

	changed, pending level // the rows before those, and those
}

// A level is a sum and the count that it is over.
type level struct{ sum, count float64 }

func (l level) plus(other level) level { return level{l.sum + other.sum, l.count + other.count} }

func (r *recovery) add(logGain float64, row level) {
	r.rows++
	r.since++
	r.pending = r.pending.plus(row)
	if r.run += min(logGain, mostLogGain); !(r.run > 0) {
		r.run, r.since, r.changed, r.pending = 0, 0, r.changed.plus(r.pending), level{}
	}
}

// mean is 0 for no rows.
func (l level) mean() float64 {
	if l.count == 0 {
		return 0
	}
	return l.sum / l.count
}

func (l *level) code(f *codec.Fields) { f.Floats(&l.sum, &l.count) }

func (r *recovery) code(f *codec.Fields) {
	f.Floats(&r.run)
	codec.Int(f, &r.rows)
	f.Index(&r.since, math.MaxInt)
	r.changed.code(f)
	r.pending.code(f)
}
