package detect

import "math"

// A tally is the account of one bet that is placed afresh at every observation.
type tally struct {
	sum   float64 // the Shiryaev-Roberts statistic: the bet's e-value, summed over all starts
	run   float64 // the CUSUM statistic: the log e-value from the best start
	onset moment  // that start
}

// mostLogGain keeps the statistics finite; it is far above any threshold.
const mostLogGain = 600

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
	t.sum = (t.sum + 1) * math.Exp(logGain)
}

func (t *tally) code(c *codec) {
	c.floats(&t.sum, &t.run)
	t.onset.code(c)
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

// mean is the level during the change, or 0 before there is one.
func (r *recovery) mean() float64 {
	if r.changed.count == 0 {
		return 0
	}
	return r.changed.sum / r.changed.count
}

func (l *level) code(c *codec) { c.floats(&l.sum, &l.count) }

func (r *recovery) code(c *codec) {
	c.floats(&r.run)
	codeInt(c, &r.rows)
	c.index(&r.since, math.MaxInt)
	r.changed.code(c)
	r.pending.code(c)
}
