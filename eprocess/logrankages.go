package eprocess

import (
	"slices"
	"sort"
)

// ages compares each event of a live test with those who were still at risk at the same time since their entry.
// It is the table of all follow-up so far, as an export of this moment would have it.
// See "Logrank" in docs/methods/e-processes.md.
type ages struct {
	exits exitTable
	// groups holds those at risk, in order of entry.
	groups []entryGroup
	size   [2]float64
	// atRisk and events count both arms, and refreshed is the number of events when watched was computed.
	atRisk, events, refreshed float64
	// staggered counts the entries that came after the first exit.
	staggered float64
	// now is the latest time. exited says that someone has left at it.
	now    float64
	exited bool
	// tied holds the further exits at that time. They count together once time moves on, whatever their order.
	tied    []exit
	watched []expectation
	// lost says that some entries have no known time: they had no rising serial numbers, or came before the
	// state kept any.
	lost bool
}

// An entryGroup is participants who entered at about one time.
type entryGroup struct {
	// first is the serial number of its first participant, and time is when that one entered.
	first, time float64
	atRisk      [2]float64
}

type exit struct{ serial, arm, value float64 }

// groupShare limits a group to this share of those at risk, and of the longest time that any has been.
const groupShare = 1. / 128

// observe takes an entry or an exit at a time. One from the past is taken to be at the latest time.
func (a *ages) observe(m *Model, o *Observation, time float64) {
	if a.lost {
		return
	}
	if time > a.now || a.size == [2]float64{} {
		a.release(m)
		a.now, a.exited = time, false
	}
	e := exit{float64(o.Serial), float64(o.Arm & 1), o.Value}
	switch {
	case o.Entry:
		a.enter(e.serial, o.Arm&1)
	case a.exited:
		a.tied = append(a.tied, e)
	default:
		a.exited = true
		a.leave(e)
		a.refreshIfDue(m)
	}
}

func (a *ages) enter(serial float64, arm Arm) {
	a.size[arm]++
	a.atRisk, a.staggered = a.atRisk+1, a.staggered+indicator(len(a.exits.bins) > 0)
	if last := len(a.groups) - 1; last >= 0 {
		g := &a.groups[last]
		if serial <= g.first {
			*a = ages{lost: true, watched: a.watched}
			return
		}
		small := g.atRisk[Control]+g.atRisk[Treatment] < a.atRisk*groupShare
		if gap := a.now - g.time; gap == 0 || small && gap < (a.now-a.groups[0].time)*groupShare {
			g.atRisk[arm]++
			return
		}
	}
	g := entryGroup{first: serial, time: a.now}
	g.atRisk[arm]++
	a.groups = append(a.groups, g)
}

// leave ignores a participant who is not at risk.
func (a *ages) leave(e exit) {
	i, arm := sort.Search(len(a.groups), func(i int) bool { return a.groups[i].first > e.serial })-1, Arm(int(e.arm)&1)
	if i < 0 || a.groups[i].atRisk[arm] == 0 {
		return
	}
	g := &a.groups[i]
	a.exits.add(arm, a.now-g.time, e.value == 1)
	a.atRisk, a.events = a.atRisk-1, a.events+e.value
	if g.atRisk[arm]--; g.atRisk == [2]float64{} {
		a.groups = slices.Delete(a.groups, i, i+1)
	}
}

// release counts the exits that were held back.
func (a *ages) release(m *Model) {
	for _, e := range a.tied {
		a.leave(e)
	}
	a.tied = a.tied[:0]
	a.refreshIfDue(m)
}

// refreshIfDue has nothing to do for a test without times, which its cohorts screen.
func (a *ages) refreshIfDue(m *Model) {
	if m.design.Times && a.events-a.refreshed > a.events*refreshAfter {
		a.refresh(m)
	}
}

func (a *ages) refresh(m *Model) {
	a.refreshed = a.events
	for i, theta := range m.watched {
		a.watched[i] = a.expect(theta)
	}
}

func (a *ages) expect(theta float64) expectation {
	return a.exits.expect(theta, a.size, a.groups, a.now)
}

// TestSlowEntryIsNotWronglyNonInferior fixes these.
const (
	// entryNoise is the variance, for each entry, of a span of time that is measured in entries. That is 1 for
	// entries that come at random, and this allows a quarter more.
	entryNoise = 1.25
	// leastReliability keeps a test possible.
	leastReliability = 0.25
)

// reliability is the share of a log hazard ratio that shows when ages are counted in entries. Their error blurs the risk
// sets, as far as it makes up the variance of the events' ages, and as far as the hazard is not steady. With a steady
// one, that variance is the squared mean.
func (a *ages) reliability() float64 {
	var n, sum, squares float64
	for i := range a.exits.bins {
		b := a.exits.bin(i)
		events, age := b.tally[2]+b.tally[3], (b.least+b.most)/2
		n, sum, squares = n+events, sum+events*age, squares+events*age*age
	}
	mean := sum / n
	variance := squares/n - mean*mean
	if !(variance > 0) {
		return 1
	}
	noise := entryNoise * mean
	return max(1-noise/variance*max(1-variance/(mean*mean), 0), leastReliability)
}

func (a *ages) code(c *codec) {
	c.Flag(&a.lost)
	c.Flag(&a.exited)
	a.exits.code(codeExpectations(c, a.watched)).
		floats(&a.size[Control], &a.size[Treatment], &a.atRisk, &a.events, &a.refreshed, &a.now, &a.staggered)
	for i := range codeLength(c, &a.groups) {
		g := &a.groups[i]
		c.floats(&g.first, &g.time, &g.atRisk[Control], &g.atRisk[Treatment])
	}
	for i := range codeLength(c, &a.tied) {
		c.floats(&a.tied[i].serial, &a.tied[i].arm, &a.tied[i].value)
	}
}
