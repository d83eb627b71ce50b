package eprocess

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/combin"
)

// logrankTable takes a row for each participant. Its evidence is what the live test would end with if
// the participants so far had all entered together.
type logrankTable struct {
	survival
	// durations tallies the censorings of each arm, then the events.
	durations histogram[[4]float64]
	// refreshed is the size of the table when watched was computed.
	refreshed float64
	// last is the last duration, and tied how many rows on end have had it. While no duration has fallen, sorted is
	// minus the log of the chance of that in a random order; after that it is −1.
	last, tied, sorted float64
	// outcome is the last row's value, and switches how often a value has differed from the one before.
	outcome, switches float64
	// rises is how often a duration has been longer than the one before.
	rises float64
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
	p.watchOrder(o.Duration, size)
	p.outcome, p.switches = o.Value, p.switches+indicator(size > 1 && o.Value != p.outcome)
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

// Evidence is withheld while no duration has fallen and the guard has yet to decide.
func (p *logrankTable) Evidence(theta float64, side Side) float64 {
	logE := p.evidence(p.expect, theta, side)
	if p.withheld() {
		return min(logE, 0)
	}
	return logE
}

func (p *logrankTable) withheld() bool { return p.sorted >= 0 && p.sorted < surelySorted }

// staleShare is how far on its way to a threshold the evidence must have been when it was last computed.
const staleShare = 0.6

// Reaches goes through the table only if the evidence was well on its way at most 6% of the rows ago. So
// in the rare case that it leaps, the answer is late by that many rows; it is never early.
func (p *logrankTable) Reaches(theta float64, side Side, logThreshold float64) bool {
	i := slices.Index(p.model.watched, theta)
	return (i < 0 || p.watched[i].mayReach(side, staleShare*oneSided(side, logThreshold))) && p.Evidence(theta, side) >= logThreshold
}

// surelySorted is a chance of one in a million.
const surelySorted = 6 * math.Ln10

func (p *logrankTable) watchOrder(duration, size float64) {
	last := p.last
	if p.last = duration; duration > last && size > 1 {
		p.rises, p.tied = p.rises+1, 0
	}
	if p.sorted < 0 || duration < last {
		p.sorted = -1
		return
	}
	p.tied++
	p.sorted += math.Log(size / p.tied)
}

// Fault finds a table sorted by its events, or by rising duration. Its first rows were chosen by their outcome: that draws their hazard
// ratio towards 1, and makes an arm with more dropouts look safer. Falling durations do no harm, as every risk set is
// then complete. It waits for events, as censored durations alone also rise when the latest entries come first.
func (p *logrankTable) Fault() string {
	const advice = ", so its first rows are not a fair sample of the participants; put it in order of entry"
	switch size, events := p.size[Control]+p.size[Treatment], p.hits[Control]+p.hits[Treatment]; {
	case events < 3:
	case p.sorted >= surelySorted:
		return "the table is sorted by duration" + advice
	case p.switches == 1 && p.rises > 0 && size-events >= 3 && combin.LogGeneralizedBinomial(size, events) >= surelySorted:
		return "the table is sorted by whether there was an event" + advice
	}
	return ""
}

func (p *logrankTable) Summary() Summary { return p.summary(p.expect) }

func (p *logrankTable) code(c codec) codec {
	return *p.durations.code(p.survival.code(&c)).floats(&p.refreshed, &p.last, &p.tied, &p.sorted, &p.outcome, &p.switches, &p.rises)
}

func (p *logrankTable) AppendBinary(b []byte) ([]byte, error) { return p.code(writer(b)).written() }

func (p *logrankTable) UnmarshalBinary(b []byte) error { return p.code(reader(b)).read() }
