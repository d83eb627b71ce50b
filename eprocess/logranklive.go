package eprocess

import (
	"slices"
	"sort"
)

// logrankLive follows entries, events and censorings as they happen. An event is compared only with those who
// entered at about the same time. Against everyone at risk, a hazard that falls with the time since entry
// would make the test reject too often.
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
	// odds tallies the events, and sums their ratios of the arms' numbers at risk.
	odds histogram[[2]float64]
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
)

func (p *logrankLive) AtRisk(arm Arm) int64 { return int64(p.atRisk[arm]) }

// Observe ignores an event or censoring in an arm that has nobody at risk.
func (p *logrankLive) Observe(o Observation) {
	arm, serial, last := o.Arm&1, float64(o.Serial), len(p.cohorts)-1
	switch {
	case o.Entry:
		if p.joined == 0 {
			p.cohorts, last = append(p.cohorts, cohort{first: serial}), last+1
		}
		p.cohorts[last].atRisk[arm]++
		p.size[arm], p.atRisk[arm], p.joined, p.exits = p.size[arm]+1, p.atRisk[arm]+1, p.joined+1, 0
	case p.atRisk[arm] == 0 || last < 0:
		return
	default:
		p.hits[arm], p.atRisk[arm], p.exits = p.hits[arm]+o.Value, p.atRisk[arm]-1, p.exits+1
		own := max(sort.Search(last+1, func(i int) bool { return p.cohorts[i].first > serial })-1, 0)
		if own == last && p.joined > 0 {
			p.waiting = append(p.waiting, 2*o.Value+float64(arm))
		} else {
			p.leave(own, arm, o.Value == 1)
		}
	}
	// Those who enter before anyone leaves stay together, however many they are.
	full := p.joined >= leastCohort && p.joined*p.joined >= p.size[Control]+p.size[Treatment]
	if p.joined > 0 && (full && (p.exits > 0 || len(p.waiting) > 0) || p.exits >= pause) {
		for _, exit := range p.waiting {
			p.leave(len(p.cohorts)-1, Arm(int(exit)&1), exit >= 2)
		}
		p.joined, p.waiting = 0, p.waiting[:0]
		p.cohorts = slices.DeleteFunc(p.cohorts, func(c cohort) bool { return c.atRisk == [2]float64{} })
	}
}

func (p *logrankLive) leave(cohort int, arm Arm, event bool) {
	atRisk := &p.cohorts[cohort].atRisk
	if event && atRisk[Control] > 0 && atRisk[Treatment] > 0 {
		ratio := atRisk[Treatment] / atRisk[Control]
		tally := p.odds.at(ratio)
		tally[0], tally[1] = tally[0]+1, tally[1]+ratio
		for i, theta := range p.model.watched {
			p.watched[i].add(1, float64(arm), theta*ratio, 1)
		}
	}
	atRisk[arm] = max(atRisk[arm]-1, 0)
}

func (p *logrankLive) expect(theta float64) expectation {
	if i := slices.Index(p.model.watched, theta); i >= 0 {
		return p.watched[i]
	}
	e := expectation{treated: p.watched[0].treated}
	for i := range p.odds.bins {
		b := p.odds.bin(i)
		// A chance is concave in the odds, with a curvature that the bin's width bounds.
		before, width := e.variance, b.most/b.least-1
		e.add(b.tally[0], 0, theta*b.tally[1], b.tally[0])
		e.doubt += (e.variance - before) * width * width * (1 + width) / 4
	}
	return e
}

func (p *logrankLive) LogE(theta float64) float64 { return p.Evidence(theta, Both) }

func (p *logrankLive) Evidence(theta float64, side Side) float64 {
	return p.evidence(p.expect, theta, side)
}

func (p *logrankLive) Reaches(theta float64, side Side, logThreshold float64) bool {
	i := slices.Index(p.model.watched, theta)
	return (i < 0 || p.watched[i].mayReach(side, oneSided(side, logThreshold)-backstopSlack)) && p.Evidence(theta, side) >= logThreshold
}

func (p *logrankLive) Fault() string { return "" }

func (p *logrankLive) Summary() Summary { return p.summary(p.expect) }

func (p *logrankLive) code(c codec) codec {
	p.odds.code(p.survival.code(&c)).floats(&p.atRisk[Control], &p.atRisk[Treatment], &p.joined, &p.exits)
	for i := range codeLength(&c, &p.cohorts) {
		c.floats(&p.cohorts[i].first, &p.cohorts[i].atRisk[Control], &p.cohorts[i].atRisk[Treatment])
	}
	for i := range codeLength(&c, &p.waiting) {
		c.floats(&p.waiting[i])
	}
	c.failed = c.failed || p.joined != 0 && len(p.cohorts) == 0
	return c
}

func (p *logrankLive) AppendBinary(b []byte) ([]byte, error) { return p.code(writer(b)).written() }

func (p *logrankLive) UnmarshalBinary(b []byte) error { return p.code(reader(b)).read() }
