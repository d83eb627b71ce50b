package backtest

import (
	"math"
	"time"

	"github.com/monitord/monitord/eprocess/detect"
)

// mostBuckets is about twice the width of a chart, in pixels.
const mostBuckets = 1600

// Trace is a series in bounded space. Each bucket keeps its extremes, so that no spike is lost.
type Trace struct {
	Buckets []Bucket
	width   int // values to a bucket, or 0 if nothing is kept
}

// Bucket is some successive values, with the widest band that any had. The band is NaN where there was none.
type Bucket struct {
	Time                     time.Time
	Least, Most              float64
	Expected, BandLo, BandHi float64
	values                   int
}

func (b *Bucket) join(next Bucket) {
	if math.IsNaN(b.Expected) {
		b.Expected, b.BandLo, b.BandHi = next.Expected, next.BandLo, next.BandHi
	} else if !math.IsNaN(next.Expected) {
		b.BandLo, b.BandHi = min(b.BandLo, next.BandLo), max(b.BandHi, next.BandHi)
	}
	b.Least, b.Most, b.values = min(b.Least, next.Least), max(b.Most, next.Most), b.values+next.values
}

func (t *Trace) add(p detect.Point) {
	one, last := Bucket{p.Time, p.Value, p.Value, p.Expected, p.Lo, p.Hi, 1}, len(t.Buckets)-1
	switch {
	case t.width == 0:
		return
	case last >= 0 && t.Buckets[last].values < t.width:
		t.Buckets[last].join(one)
		return
	case len(t.Buckets) == mostBuckets:
		for i := range mostBuckets / 2 {
			t.Buckets[i] = t.Buckets[2*i]
			t.Buckets[i].join(t.Buckets[2*i+1])
		}
		t.Buckets, t.width = t.Buckets[:mostBuckets/2], 2*t.width
	}
	t.Buckets = append(t.Buckets, one)
}
