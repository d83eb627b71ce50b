package eprocess

import (
	"math"
	"slices"
	"sort"
)

// logrankLive follows entries, events and censorings as they happen. With times, its evidence is that of ages.
// Without, an event is compared only with its cohort, those who entered at about the same time: against everyone
// at risk, a hazard that falls with the time since entry would make the test reject too often. ages then
// counts entries in place of time, and checks the cohorts where the hazard changes faster than they fill.
type logrankLive struct {
	survival
	atRisk [2]float64
	// cohorts are in order of entry. The last one still takes entries if joined is not 0.
	cohorts []cohort
	joined  float64
	// waiting holds the exits from that cohort, each as twice its value plus its arm. They count once it is complete.
	waiting []float64
	// exits is how many have left since the last entry.
	exits float64
	// together compares those exits with the whole cohort, and shares survival's watched. That keeps the test of no effect
	// exact, but draws the hazard ratio towards 1 when participants leave about as fast as a cohort fills. So
	// present compares them only with those of it who were at risk at the time, who are counted in open.
	together, present comparisons
	open              [2]float64
	ages              ages
}

func newLogrankLive(s survival) *logrankLive {
	p := &logrankLive{survival: s}
	p.together.watched, p.present.watched = s.watched, slices.Clone(s.watched)
	p.together.odds.dropped, p.present.odds.dropped = fineBins, fineBins
	p.ages.watched = slices.Clone(s.watched)
	return p
}

type cohort struct {
	first  float64 // the serial number of its first participant
	atRisk [2]float64
}

const (
	// leastCohort is the size of the first cohorts. They grow with the root of the number of entries.
	leastCohort = 32
	// pause is how many exits in a row show that entries have stopped, and complete a smaller cohort.
	pause = 8
	// exitTick is the time that an exit takes while entries go on. It only keeps the exits in order.
	exitTick = 1. / 1024
	// fewestStaggered is how many must enter after the first exit to show that the others did not enter together.
	fewestStaggered = 4
)

func (p *logrankLive) AtRisk(arm Arm) int64 { return int64(p.atRisk[arm]) }

// Observe ignores an event or censoring in an arm that has nobody at risk.
func (p *logrankLive) Observe(o Observation) {
	time := o.Time
	if !p.model.design.Times {
		// Time passes with the entries, and with the exits once those have stopped.
		if time = p.ages.now + 1; !o.Entry && p.exits < pause {
			time = p.ages.now + exitTick
		}
	}
	p.ages.observe(p.model, &o, time)
	p.observeCohorts(&o)
}

func (p *logrankLive) observeCohorts(o *Observation) {
	arm, serial, last := o.Arm&1, float64(o.Serial), len(p.cohorts)-1
	switch {
	case o.Entry && p.joined == 0 && last >= 0 && serial <= p.cohorts[last].first:
		// Without rising serial numbers, exits could not find their cohorts, so there is only one.
		p.cohorts[last].atRisk[arm]++
		p.size[arm], p.atRisk[arm] = p.size[arm]+1, p.atRisk[arm]+1
	case o.Entry:
		if p.joined == 0 {
			p.cohorts, p.open, last = append(p.cohorts, cohort{first: serial}), [2]float64{}, last+1
		}
		p.open[arm]++
		p.cohorts[last].atRisk[arm]++
		p.size[arm], p.atRisk[arm], p.joined, p.exits = p.size[arm]+1, p.atRisk[arm]+1, p.joined+1, 0
	case p.atRisk[arm] == 0 || last < 0:
		return
	default:
		p.hits[arm], p.atRisk[arm], p.exits = p.hits[arm]+o.Value, p.atRisk[arm]-1, p.exits+1
		own := max(sort.Search(last+1, func(i int) bool { return p.cohorts[i].first > serial })-1, 0)
		if own == last && p.joined > 0 {
			p.waiting = append(p.waiting, 2*o.Value+float64(arm))
			p.present.leave(p.model, &p.open, arm, o.Value == 1)
		} else {
			same := p.cohorts[own].atRisk
			p.together.leave(p.model, &p.cohorts[own].atRisk, arm, o.Value == 1)
			p.present.leave(p.model, &same, arm, o.Value == 1)
		}
	}
	// Those who enter before anyone leaves stay together, however many they are.
	full := p.joined >= leastCohort && p.joined*p.joined >= p.size[Control]+p.size[Treatment]
	if p.joined > 0 && (full && (p.exits > 0 || len(p.waiting) > 0) || p.exits >= pause) {
		for _, exit := range p.waiting {
			p.together.leave(p.model, &p.cohorts[len(p.cohorts)-1].atRisk, Arm(int(exit)&1), exit >= 2)
		}
		p.joined, p.waiting = 0, p.waiting[:0]
		p.cohorts = slices.DeleteFunc(p.cohorts, func(c cohort) bool { return c.atRisk == [2]float64{} })
	}
}

// comparisons are the events, each with the ratio of the arms' numbers at risk that it was compared with.
type comparisons struct {
	watched []expectation
	// odds tallies the events, and sums their ratios.
	odds histogram[[2]float64]
}

// leave takes a participant out of a risk set.
func (c *comparisons) leave(m *Model, atRisk *[2]float64, arm Arm, event bool) {
	if event && atRisk[Control] > 0 && atRisk[Treatment] > 0 {
		ratio := atRisk[Treatment] / atRisk[Control]
		tally := c.odds.at(ratio)
		tally[0], tally[1] = tally[0]+1, tally[1]+ratio
		for i, theta := range m.watched {
			c.watched[i].add(1, float64(arm), theta*ratio, 1)
		}
	}
	atRisk[arm] = max(atRisk[arm]-1, 0)
}

func (c *comparisons) expect(m *Model, theta float64) expectation {
	if i := slices.Index(m.watched, theta); i >= 0 {
		return c.watched[i]
	}
	e := expectation{treated: c.watched[0].treated}
	for i := range c.odds.bins {
		b := c.odds.bin(i)
		// A chance is concave in the odds, with a curvature that the bin's width bounds.
		before, width := e.variance, b.most/b.least-1
		e.add(b.tally[0], 0, theta*b.tally[1], b.tally[0])
		e.doubt += (e.variance - before) * width * width * (1 + width) / 4
	}
	return e
}

// byTimes reports whether the times since entry are known, so that no other view is needed.
func (p *logrankLive) byTimes() bool { return p.model.design.Times && !p.ages.lost }

func (p *logrankLive) views() int {
	switch {
	case p.byTimes():
		return 1
	case p.ages.lost || p.ages.staggered < fewestStaggered:
		return 2
	}
	return 3
}

func (p *logrankLive) expect(view int, theta float64) expectation {
	switch {
	case p.byTimes():
		return p.ages.expect(theta)
	case view == 2:
		return p.ages.expect(math.Pow(theta, p.ages.reliability()))
	}
	return [2]*comparisons{&p.together, &p.present}[view].expect(p.model, theta)
}

func (p *logrankLive) screen() ([]expectation, bool) {
	if p.byTimes() {
		return p.ages.watched, true
	}
	return p.watched, false
}

func (p *logrankLive) withheld() bool { return false }

func (p *logrankLive) flush(bool) {
	p.ages.release(p.model)
	p.ages.refresh(p.model)
}

func (p *logrankLive) LogE(theta float64) float64 { return p.Evidence(theta, Both) }

func (p *logrankLive) Evidence(theta float64, side Side) float64 {
	return survivalEvidence(p, theta, side)
}

func (p *logrankLive) Reaches(theta float64, side Side, logThreshold float64) bool {
	return survivalReaches(p, theta, side, logThreshold)
}

func (p *logrankLive) scoreAt(theta float64, side Side) score { return survivalScore(p, theta, side) }

func (p *logrankLive) scoreMayReach(theta float64, side Side, need float64) bool {
	return survivalMayReach(p, theta, side, need)
}

func (p *logrankLive) Summary() Summary { return survivalSummary(p) }

func (p *logrankLive) sum(other, old poolable) poolable { return sumSurvival(p, other, old) }

func (p *logrankLive) Fault() string { return "" }

func (p *logrankLive) code(c codec) codec {
	p.together.odds.code(p.survival.code(&c)).floats(&p.atRisk[Control], &p.atRisk[Treatment], &p.joined, &p.exits)
	p.present.odds.code(codeExpectations(&c, p.present.watched)).floats(&p.open[Control], &p.open[Treatment])
	for i := range codeLength(&c, &p.cohorts) {
		c.floats(&p.cohorts[i].first, &p.cohorts[i].atRisk[Control], &p.cohorts[i].atRisk[Treatment])
	}
	for i := range codeLength(&c, &p.waiting) {
		c.floats(&p.waiting[i])
	}
	c.Failed = c.Failed || p.joined != 0 && len(p.cohorts) == 0
	if c.more(true) {
		p.ages.code(&c)
	} else {
		p.ages = ages{lost: p.size != [2]float64{}, watched: make([]expectation, len(p.watched))}
	}
	return c
}

func (p *logrankLive) AppendBinary(b []byte) ([]byte, error) { return p.code(writer(b)).written() }

func (p *logrankLive) UnmarshalBinary(b []byte) error { return p.code(reader(b)).read() }
