package eprocess

import (
	"math"
	"slices"
)

// logrankTable takes a row for each participant. Its evidence is what the live test would end with if
// the participants so far had all entered together.
type logrankTable struct {
	survival
	// durations tallies the censorings of each arm, then the events.
	durations histogram[[4]float64]
	// refreshed is the size of the table when watched was computed.
	refreshed float64
	// The last duration, and how often one was longer or shorter than that before it.
	last, rises, falls float64
}

func (p *logrankTable) Observe(o Observation) {
	arm := o.Arm & 1
	if h := &p.durations; h.dropped == 0 && len(h.bins) >= exactValues {
		h.regroup(h.bin(0).least, h.bin(exactValues/8).least-h.bin(0).least, fineBins)
	}
	p.durations.at(o.Duration)[2*int(o.Value)&2+int(arm)]++
	p.size[arm]++
	p.hits[arm] += o.Value
	size := p.size[Control] + p.size[Treatment]
	if size > 1 && o.Duration > p.last {
		p.rises++
	} else if o.Duration < p.last {
		p.falls++
	}
	p.last = o.Duration
	if size-p.refreshed >= size/16 {
		p.refreshed = size
		for i, theta := range p.model.watched {
			p.watched[i] = p.expect(theta)
		}
	}
}

// tieSteps is the most steps in which tied events leave.
const tieSteps = 8

// expect handles ties as Efron does: tied events leave the risk sets evenly.
func (p *logrankTable) expect(theta float64) (e expectation) {
	controls, treated := p.size[Control], p.size[Treatment]
	for i := range p.durations.bins {
		if controls == 0 || treated == 0 {
			break
		}
		tally := &p.durations.bin(i).tally
		if events := tally[2] + tally[3]; events == 1 {
			e.add(1, tally[3], theta*treated, controls)
		} else if events > 0 {
			e.treated += tally[3]
			steps := min(events, tieSteps, math.Ceil(32*events/min(controls, treated)))
			for step := 0.5; step < steps; step++ {
				gone := step/steps - 0.5/events
				e.add(events/steps, 0, theta*(treated-gone*tally[3]), controls-gone*tally[2])
			}
		}
		controls, treated = controls-tally[0]-tally[2], treated-tally[1]-tally[3]
	}
	return e
}

func (p *logrankTable) LogE(theta float64) float64 { return p.Evidence(theta, Both) }

func (p *logrankTable) Evidence(theta float64, side Side) float64 {
	return p.evidence(p.expect, theta, side)
}

// Reaches goes through the table only if the evidence was well on its way at most 6% of the rows ago. So
// in the rare case that it leaps, the answer is late by that many rows; it is never early.
func (p *logrankTable) Reaches(theta float64, side Side, logThreshold float64) bool {
	i := slices.Index(p.model.watched, theta)
	return (i < 0 || p.watched[i].mayReach(side, 0.6*oneSided(side, logThreshold))) && p.Evidence(theta, side) >= logThreshold
}

// sortedRun distinct durations are in order by chance less than once in a million times.
const sortedRun = 10

// Fault finds a table sorted by duration. Its first rows were chosen by their outcome, which draws their
// hazard ratio towards 1: that is harmless to a test of no effect, and to no other.
func (p *logrankTable) Fault() string {
	m := p.model
	if len(m.watched) == 1 && m.design.Null == 1 || min(p.rises, p.falls) > 0 || max(p.rises, p.falls) < sortedRun {
		return ""
	}
	return "the table is sorted by duration, which makes the arms look alike in its first rows; put it in order of entry"
}

func (p *logrankTable) Summary() Summary { return p.summary(p.expect) }

func (p *logrankTable) code(c codec) codec {
	return *p.durations.code(p.survival.code(&c)).floats(&p.refreshed, &p.last, &p.rises, &p.falls)
}

func (p *logrankTable) AppendBinary(b []byte) ([]byte, error) { return p.code(writer(b)).written() }

func (p *logrankTable) UnmarshalBinary(b []byte) error { return p.code(reader(b)).read() }
