package eprocess

// A round is the rows of counts since the arms were last level. It finds where a period ends when rows come in no
// fixed order, or when an arm sends several in a run, such as one for each country.
type round struct {
	counts []float64
	rows   uint64
	// opening says that the row just added is of the arm that reported first. No round ends on one: if that arm
	// lost a row, the counts are level there too, and each period would be compared with the next.
	opening bool
}

// patience is how many rows an arm, on average, may send before a round is taken never to come level.
const patience = 16

// add reports whether the row ends the round. One that is overdue ends with a row of the arm that is furthest behind.
func (r *round) add(arm, first int, count float64, shares []float64) (ended bool) {
	behind := true
	for other, share := range shares {
		behind = behind && r.counts[arm]/shares[arm] <= r.counts[other]/share
	}
	r.counts[arm] += count
	r.rows, r.opening = r.rows+1, arm == first
	if ended = !r.opening && level(r.counts, shares) || r.overdue(1) && behind || r.overdue(2); ended {
		r.restart()
	}
	return ended
}

func (r *round) restart() {
	clear(r.counts)
	r.rows, r.opening = 0, false
}

func (r *round) overdue(times uint64) bool { return r.rows >= times*patience*uint64(len(r.counts)) }

// awaits reports whether one of two arms has rows still to come.
func (r *round) awaits(a, b int, shares []float64) bool {
	both := shares[a] + shares[b]
	return !r.overdue(1) && (r.opening || !level([]float64{r.counts[a], r.counts[b]}, []float64{shares[a] / both, shares[b] / both}))
}

// level allows what chance exceeds in under one round in a thousand.
func level(counts, shares []float64) bool {
	return pearson(counts, shares) <= 10+3*float64(len(counts)-1)
}
