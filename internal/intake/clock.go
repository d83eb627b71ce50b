package intake

import "time"

// longestWatchedGap is the most that one silence between inputs adds to the watch clock.
const longestWatchedGap = time.Minute

// Clock measures the time for which the stream was being watched. Publishers can't reach a
// daemon that is down, so an outage must not close their windows or expire their keys.
type Clock struct {
	Last    int64 // Unix nanoseconds of the newest input
	Elapsed time.Duration
}

// Advance takes the time of an input.
func (c *Clock) Advance(to time.Time) {
	if to.IsZero() {
		return
	}
	if now := to.UnixNano(); now > c.Last {
		c.Elapsed += min(time.Duration(now-c.Last), longestWatchedGap)
		c.Last = now
	}
}
