package intake

import "time"

// longestWatchedGap is the most that one silence between inputs adds to the watch clock.
const longestWatchedGap = time.Minute

// Clock measures the time for which a population's sources were being watched. Publishers can't reach a
// daemon that is down, so an outage must not close their windows or expire their keys.
type Clock struct {
	Last    int64 // Unix nanoseconds of the newest input
	Elapsed time.Duration
	Ticked  time.Duration // what had elapsed at the last tick
}

// Advance takes the time of an input.
func (c *Clock) Advance(to time.Time) {
	if to.IsZero() {
		return
	}
	switch now := to.UnixNano(); {
	case c.Last == 0:
		c.Last = now
	case now > c.Last:
		c.Elapsed += min(time.Duration(now-c.Last), longestWatchedGap)
		c.Last = now
	case now < c.Last-int64(longestWatchedGap):
		c.Last = now // a clock that had jumped forward has been put right
	}
}
