package intake

import (
	"math"
	"slices"
	"time"

	"github.com/monitord/monitord/stream/row"
)

const (
	// readings is how many rows have a say in a source's time. Fewer than half of them can't move it far.
	readings = 64
	// reachInQuarters bounds a plausible time. The newest row lies two quarters of the readings past their median,
	// and two more quarters arrive before the median is found again. The rest allows for an uneven pace.
	reachInQuarters = 8
	// fewRows can't outvote each other, and have few windows to close. Each is believed until the next.
	fewRows = 8
	// doubtedRows is how many rows it takes for a time to be beyond recall.
	doubtedRows = 256
)

// timeline is the time that a source's rows have reached. It moves on the word of many rows, never of one.
type timeline struct {
	recent []int64 // the latest readings, in a ring
	heard  int64   // how many there have been
	// mark is the latest reading that was plausible, which is to say not past limit. It came at the watch time markedAt,
	// after markedAfter readings.
	mark, limit int64
	markedAt    time.Duration
	markedAfter int64
	// silence is how long the mark had stood at the last tick. Time is taken to have gone on with the clock.
	silence time.Duration
}

func (t *timeline) now() int64 {
	if t.heard == 0 {
		return math.MinInt64
	}
	return t.mark + int64(t.silence)
}

func (t *timeline) idle(watched time.Duration) { t.silence = max(watched-t.markedAt, 0) }

// hear takes a reading. Slack is an error that does no harm. It reports whether the time had to be put back.
func (t *timeline) hear(at int64, slack, watched time.Duration, reversible bool) (retreated bool) {
	if len(t.recent) < readings {
		t.recent = append(t.recent, at)
	} else {
		t.recent[t.heard%readings] = at
	}
	if t.heard++; t.heard <= fewRows && reversible && t.markedAfter < doubtedRows {
		retreated, t.limit = at < t.mark, math.MaxInt64
	} else if t.heard <= readings || t.heard%(readings/2) == 0 {
		at = t.review(slack)
		// The first rows may have been the odd ones.
		retreated = t.heard > 1 && t.mark > t.limit && t.markedAfter <= max(min(t.heard/2, doubtedRows-1), fewRows)
	}
	if t.heard == 1 || retreated || at > t.mark && at <= max(t.limit, t.now()+min(int64(t.silence), int64(slack))) {
		t.mark, t.markedAt, t.markedAfter, t.silence = at, watched, t.heard, 0
	}
	return retreated
}

// review sets the limit, and returns the latest reading within it. It asks only the earlier half of the readings
// for their pace, since a fast clock is among the later.
func (t *timeline) review(slack time.Duration) int64 {
	var room [readings]int64
	sorted := room[:copy(room[:], t.recent)]
	slices.Sort(sorted)
	median, quarter := sorted[(len(sorted)-1)/2], sorted[(len(sorted)-1)/4]
	reach := min(float64(median)-float64(quarter), float64(365*24*time.Hour)) * reachInQuarters
	t.limit = median + int64(reach) + int64(slack)
	within, _ := slices.BinarySearch(sorted, t.limit+1)
	return sorted[within-1]
}

// eventTime is no later than that of the slowest source.
func (p *Population) eventTime() int64 {
	if !p.timed {
		return p.origin + int64(p.Watched())
	}
	if a := p.config.Assignment; a != nil && a.Source != p.config.Source && p.config.Fields.Time != "" {
		return min(p.times[0].now(), p.times[1].now())
	}
	return max(p.times[0].now(), p.times[1].now())
}

// hear takes the time of a row of a window, or gives it that of its arrival.
func (f *Feed) hear(in *input) {
	switch {
	case !f.timed:
		if f.origin == 0 {
			f.origin = f.clock.Last - int64(f.Watched())
		}
		in.at = f.eventTime()
		in.start = in.at
	case in.timed:
		f.hearTime(in.at)
	case in.enters:
		f.hearTime(in.start)
	}
}

// hearFiltered lets a source move on while none of its rows is for the population.
func (f *Feed) hearFiltered(reader *headReader, r *row.Row) {
	if !reader.time.blank(r) {
		if at, fault := reader.time.time(r); fault == nil {
			f.migrate()
			f.hearTime(at.UnixNano())
			f.countRow()
		}
	}
}

func (f *Feed) hearTime(at int64) {
	slack := max(time.Duration(f.config.Window.Length)/10, time.Second)
	if f.times[f.source].hear(at, slack, f.Watched(), !f.final) && f.roster.cursor.after(f.due()) {
		f.reopen(f.due(), true)
	}
}
