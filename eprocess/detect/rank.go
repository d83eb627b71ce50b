package detect

import (
	"math"
	"slices"

	"github.com/monitord/monitord/eprocess"
)

// The rank detector learns what is normal from the series itself. Each value is taken through
//
//	season:   less what is usual at this time of the day or week
//	baseline: to a normal score, less its prediction from the values before it, to a rank among such residuals
//	bets:     on the ranks running high, low, or to both extremes
//
// Ranks of exchangeable residuals are uniform whatever their distribution, which makes the bets fair.
type rank struct {
	model    *Model
	season   *season // nil when there is none
	history  []float64
	fitted   int // the baseline is a function of history[:fitted]
	baseline baseline
	tallies  []tally
	spikes   pastSpikes
	leaps    pastSpikes

	// While firing, the baseline stands still and readings collect here.
	leader   int       // the bet that raised the alarm
	lead     int       // how many of the last values of history came after the onset
	incident []reading // the latest, at most newBaseline of them
	recovery recovery
	leap     float64 // the step that raised the alarm, or 0 if none did
}

// A reading is a value less its seasonal level, with the seasonal scale at its time.
type reading struct{ deviation, scale float64 }

func (r reading) standardised() float64 { return r.deviation / r.scale }

const (
	// warmUp is the number of values from which the first baseline is made.
	warmUp = 24
	// window is the number of values from which a baseline is made, once there are that many.
	window = 1024
	// newBaseline is the number of an incident's values that are kept, to become the baseline if it lasts.
	newBaseline = 256
	// stirring is the log evidence at which a change may be under way, and must not be fitted as normal.
	stirring = 3
	// spikeShare is the part of the allowed false alarms that is spent on single values. The bets use
	// less than the rest, since they overshoot their threshold.
	spikeShare = 0.4
	// leapShare is the same for single steps.
	leapShare = 0.2
)

// A rankBet stakes on the normal score of a rank having mean shift.
type rankBet struct {
	shift  float64
	spread bool // the rank is that of the distance from the median
	weight float64
	asked  bool // it is the design's Effect
}

// A stake is a bet as it is played on one baseline: its log gain is caution × (shift × score − price).
type stake struct{ price, caution float64 }

func (b rankBet) score(s scores) float64 {
	if b.spread {
		return s.spread
	}
	return s.level
}

func rankBets(direction eprocess.Side, effect float64) []rankBet {
	var bets []rankBet
	for _, side := range sides(direction) {
		sign := float64(side)
		bets = append(bets, rankBet{shift: 0.5 * sign, weight: 1}, rankBet{shift: sign, weight: 2}, rankBet{shift: 2 * sign, weight: 1})
		if effect > 0 {
			bets = append(bets, rankBet{shift: min(effect, 3) * sign, weight: 5, asked: true})
		}
	}
	if direction == eprocess.Both {
		bets = append(bets, rankBet{shift: 1, spread: true, weight: 1}, rankBet{shift: 2.5, spread: true, weight: 1})
	}
	total := 0.0
	for _, b := range bets {
		total += b.weight
	}
	for i := range bets {
		bets[i].weight /= total
	}
	return bets
}

func newRank(m *Model) watcher {
	return &rank{model: m, season: newSeason(m.design), tallies: make([]tally, len(m.rankBets))}
}

// read returns false while the season is still being learnt. A row of counts is one value: its mean.
func (r *rank) read(o eprocess.Observation, now moment) (reading, bool) {
	value := o.Value / size(o)
	if r.season == nil {
		return reading{value, 1}, true
	}
	return r.season.read(value, now)
}

func (r *rank) watch(o eprocess.Observation, now moment) bool {
	read, ok := r.read(o, now)
	if !ok {
		return false
	}
	value := read.standardised()
	r.history = append(r.history, value)
	if r.fitted == 0 {
		if len(r.history) >= warmUp {
			r.refit()
		}
		return false
	}
	s := r.baseline.observe(value)
	total, highest, trust := 0.0, 0.0, 1.0
	if r.season != nil {
		trust = r.season.trust()
	}
	for i, bet := range r.model.rankBets {
		t := &r.tallies[i]
		stake := r.baseline.stakes[i]
		t.add(trust*stake.caution*(bet.shift*bet.score(s)-stake.price), now)
		total, highest = total+bet.weight*t.sum, max(highest, t.run)
	}
	if side, leap := r.outlier(value, now); side != eprocess.Both && total < r.model.design.FalseAlarmEvery {
		r.leap = leap
		// The boldest bet on that side takes the alarm, with the evidence that the spike is worth.
		r.leader = slices.IndexFunc(r.model.rankBets, func(b rankBet) bool { return b.shift == 2*float64(side) })
		r.tallies[r.leader] = tally{sum: r.model.design.FalseAlarmEvery / r.weight(r.leader), onset: now}
		r.lead = 1
		return true
	}
	if total >= r.model.design.FalseAlarmEvery {
		r.leader = leading(r.tallies)
		r.lead = int(min(now.n-r.tallies[r.leader].onset.n+1, int64(len(r.history))))
		return true
	}
	if fresh := len(r.history) - r.fitted; fresh >= r.fitted || fresh >= r.fitted/2 && highest < stirring {
		r.refit()
	}
	return false
}

func (r *rank) weight(i int) float64 { return r.model.rankBets[i].weight }

func (r *rank) refit() {
	r.history = slices.Delete(r.history, 0, max(0, len(r.history)-window))
	r.fitted = len(r.history)
	r.baseline.fit(r.history, r.model)
}

func (r *rank) follow(o eprocess.Observation, now moment) ending {
	read, ok := r.read(o, now)
	if !ok {
		return ongoing
	}
	if len(r.incident) == newBaseline {
		r.incident = slices.Delete(r.incident, 0, 1)
	}
	r.incident = append(r.incident, read)

	// Recovery is judged on the values themselves: their residuals fade under any lasting change.
	bet := r.model.rankBets[r.leader]
	score := bet.score(r.baseline.marginal.scores(read.standardised()))
	sign := math.Copysign(1, bet.shift)
	if r.leap != 0 {
		// After a leap the values may well be usual ones. What counts is how much of it is left.
		score = sign * min(max(1+(read.standardised()-r.history[len(r.history)-1])/r.leap, 0), 1)
	}
	bet.shift = sign * min(max(sign*r.recovery.mean(), 0.5), 1)
	r.recovery.add(-bet.shift*(score-bet.shift/2), level{score, 1})
	switch {
	case r.recovery.run >= r.model.logThreshold:
		return recovered
	case r.recovery.rows >= r.model.design.AcceptAfter && r.recovery.run < stirring,
		r.recovery.rows >= 2*r.model.design.AcceptAfter,
		r.season != nil && r.season.absorbing(r.tallies[r.leader].onset):
		return accepted
	}
	return ongoing
}

// restart keeps the values that led up to a passing alarm in the baseline: an upset that keeps coming
// back is then met with more caution each time.
func (r *rank) restart(how ending) {
	if how == accepted {
		shift := 0.0
		if r.season != nil {
			shift = median(r.incident, func(read reading) float64 { return read.deviation })
			r.season.move(shift, r.tallies[r.leader].onset)
		}
		// A short incident needs the end of the old baseline beside it.
		r.history = r.history[:len(r.history)-r.lead]
		r.history = slices.Delete(r.history, 0, max(0, len(r.history)-max(0, warmUp-len(r.incident))))
		for _, read := range r.incident {
			r.history = append(r.history, (read.deviation-shift)/read.scale)
		}
	} else {
		// The last values of the recovery give the prediction of the next one a fair start.
		for _, read := range r.incident[max(0, len(r.incident)-min(r.recovery.since, maxOrder)):] {
			r.history = append(r.history, read.standardised())
		}
	}
	if r.recovery.rows-int64(r.recovery.since) > briefest {
		// What began as a spike and lasted was an incident, and the next one must be found as fast.
		r.spikes, r.leaps = pastSpikes{}, pastSpikes{}
	}
	r.refit()
	clear(r.tallies)
	r.incident, r.recovery, r.lead, r.leap = r.incident[:0], recovery{}, 0, 0
}

func (r *rank) logEvidence() float64 { return logSum(r.tallies, r.weight) }

func (r *rank) level() (float64, bool) {
	if r.fitted == 0 {
		return 0, false
	}
	usual := r.baseline.marginal.median
	if r.season != nil {
		usual = r.season.expected + usual*r.season.scale
	}
	return usual, true
}

func (r *rank) change() Change {
	bet := r.model.rankBets[r.leader]
	usual, scaleAtAlarm := r.baseline.marginal.median, 1.0
	if len(r.incident) > 0 {
		scaleAtAlarm = r.incident[0].scale
	} else if r.season != nil {
		scaleAtAlarm = r.season.scale
	}
	var changes []float64 // in the units of the values
	for _, value := range r.history[len(r.history)-r.lead:] {
		changes = append(changes, (value-usual)*scaleAtAlarm)
	}
	changes = withoutPrelude(changes)
	for _, read := range r.incident[:max(0, len(r.incident)-r.recovery.since)] {
		changes = append(changes, read.deviation-usual*read.scale)
	}
	size, side := typical(changes, func(change float64) float64 { return change }), sideOf(bet.shift)
	if r.leap != 0 {
		size = r.leap * scaleAtAlarm
	} else if bet.spread {
		side = sideOf(size)
		size = float64(side) * typical(changes, math.Abs)
	}
	c := r.tallies[r.leader].onset.change(side)
	c.Size, c.Sized, c.Spread = size, true, bet.spread && !oneSided(changes)
	return c
}

// withoutPrelude drops the changes before the last few, if those dwarf them. Ranks can't tell a great change
// from a run of luck that came just before it.
func withoutPrelude(changes []float64) []float64 {
	const dwarfs, few = 3, 8
	for from := max(1, len(changes)-few); from < len(changes)-1; from++ {
		before := dwarfs * max(slices.Max(changes[:from]), -slices.Min(changes[:from]))
		if slices.Min(changes[from:]) > before || slices.Max(changes[from:]) < -before {
			return changes[from:]
		}
	}
	return changes
}

// typical is the median or, where most values are unchanged, the mean.
func typical(changes []float64, measure func(float64) float64) (size float64) {
	if size = median(changes, measure); size == 0 {
		for _, change := range changes {
			size += measure(change) / float64(len(changes))
		}
	}
	return size
}

func (r *rank) code(c *codec, _ bool) {
	if r.season != nil {
		r.season.code(c)
	}
	codeList(c, &r.history, 4*window, func(value *float64) { c.floats(value) })
	c.index(&r.fitted, len(r.history)+1)
	for i := range r.tallies {
		r.tallies[i].code(c)
	}
	r.spikes.code(c)
	r.leaps.code(c)
	c.floats(&r.leap)
	c.require(r.leap == 0 || len(r.history) > 0)
	c.index(&r.leader, len(r.tallies))
	c.index(&r.lead, len(r.history)+1)
	codeList(c, &r.incident, newBaseline, func(read *reading) { c.floats(&read.deviation, &read.scale) })
	r.recovery.code(c)
	if c.reading && !c.failed && r.fitted > 0 {
		r.baseline.fit(r.history[:r.fitted], r.model)
		for _, value := range r.history[r.fitted:] {
			r.baseline.observe(value)
		}
	}
}

// oneSided reports whether nearly all the changes have the same sign.
func oneSided(changes []float64) bool {
	var above, below int
	for _, change := range changes {
		if change > 0 {
			above++
		} else if change < 0 {
			below++
		}
	}
	return 5*min(above, below) < above+below
}

func median[T any](items []T, value func(T) float64) float64 {
	values := make([]float64, len(items))
	for i, item := range items {
		values[i] = value(item)
	}
	return middle(values)
}

// middle sorts the values and returns their median.
func middle(values []float64) float64 {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}
