package eprocess

// A round is the rows of counts since the arms were last level. It finds where a period ends when rows come in no
// fixed order, or when an arm sends several in a run, such as one for each country.
type round struct {
	counts []float64
	rows   uint64
	// opening says that the row just added is of the arm that reported first. No round ends on one: if that arm
	// lost a row, the counts are level there too, and each period would be compared with the next.
	// A gross difference does not wait for that doubt to pass: see blocks.grosslyApart.
	opening bool
}

const (
	// patience is how many rows an arm, on average, may send before a round is taken never to come level.
	patience = 16
	// unevenRound is the factor by which an arm may be off its share in a round of one row for each arm.
	// An arm that sends two equal rows a period is off by more after the first.
	unevenRound = 1.25
)

// add reports whether the row ends the round. One that is overdue ends with a row of the arm that is furthest behind.
func (r *round) add(arm, first int, count float64, shares []float64) (ended bool) {
	behind := true
	for other, share := range shares {
		behind = behind && r.counts[arm]/shares[arm] <= r.counts[other]/share
	}
	r.counts[arm] += count
	r.rows, r.opening = r.rows+1, arm == first
	if ended = !r.opening && r.level(r.counts, shares) || r.overdue(1) && behind || r.overdue(2); ended {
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
	return r.rows > 0 && !r.overdue(1) &&
		(r.opening || !r.level([]float64{r.counts[a], r.counts[b]}, []float64{shares[a] / both, shares[b] / both}))
}

// level reports whether some arms' counts in the round match their shares. A lone row never does.
func (r *round) level(counts, shares []float64) bool {
	// Chance exceeds this χ² in under one round in a thousand.
	byChance := 10 + 3*float64(len(counts)-1)
	return r.rows > 1 && (pearson(counts, shares) <= byChance || r.rows <= uint64(len(r.counts)) && roughly(counts, shares))
}

func roughly(counts, shares []float64) bool {
	total := totalOf(counts)
	for arm, share := range shares {
		if counts[arm] > total*share*unevenRound || counts[arm] < total*share/unevenRound {
			return false
		}
	}
	return true
}
