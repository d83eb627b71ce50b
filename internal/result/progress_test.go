package result

import (
	"math"
	"testing"
	"time"
)

func TestPace(t *testing.T) {
	start := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	days := func(d float64) time.Time { return start.Add(time.Duration(d * 24 * float64(time.Hour))) }
	for name, c := range map[string]struct {
		at   func(n float64) Moment
		want Pace
	}{
		"steady":       {func(n float64) Moment { return Moment{Received: days(n / 100)} }, Pace{100, false}},
		"one file":     {func(n float64) Moment { return Moment{Received: days(n / 1e9)} }, Pace{}},
		"dated file":   {func(n float64) Moment { return Moment{Received: start, Time: days(n / 50)} }, Pace{50, true}},
		"weekly files": {func(n float64) Moment { return Moment{Received: days(7 * math.Ceil(n/700))} }, Pace{100, false}},
		"a slow start": {func(n float64) Moment { return Moment{Received: days(min(n, 100) + n/100)} }, Pace{100, false}},
	} {
		var trail []Moment
		for n := 10.0; n <= 2100; n += 10 {
			m := c.at(n)
			m.N = int64(n)
			trail = append(trail, m)
		}
		if got := PaceOf(trail); math.Abs(got.PerDay-c.want.PerDay) > 0.01 || got.OwnTimes != c.want.OwnTimes {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
