package eprocess

import "math"

// logrankTable takes a row for each participant. Its evidence is what the live test would end with if
// the participants so far had all entered together.
type logrankTable struct {
	survival
	exits exitTable
	// refreshed is the size of the table when watched was computed.
	refreshed float64
	rowOrder
}

// An exitTable tallies the durations of follow-up that have ended: the censorings of each arm, then the events.
// It depends on those alone, and not on their order.
type exitTable struct{ histogram[[4]float64] }

// exactDurations is how many distinct durations are kept apart. Beyond that, the nearest count as tied.
const exactDurations = 512

func (t *exitTable) add(arm Arm, duration float64, event bool) {
	t.at(duration)[2*int(indicator(event))+int(arm&1)]++
	for len(t.bins) > exactDurations {
		t.regroup(t.origin, t.floor, t.dropped+1)
	}
}

// Tied events leave their risk sets in at most tieSteps steps, each of about 1/tieShare of the smaller arm.
const tieSteps, tieShare = 8, 32

// expect goes through the durations of so many participants in each arm. Those who have not left are in groups,
// in order of entry, and are censored at the time now. Tied events leave evenly, as in Efron (1977).
func (t *exitTable) expect(theta float64, size [2]float64, groups []entryGroup, now float64) (e expectation) {
	controls, treated := size[Control], size[Treatment]
	for i := range t.bins {
		b := t.bin(i)
		for last := len(groups) - 1; last >= 0 && now-groups[last].time < b.least; last-- {
			controls, treated = controls-groups[last].atRisk[Control], treated-groups[last].atRisk[Treatment]
			groups = groups[:last]
		}
		if controls <= 0 || treated <= 0 {
			break
		}
		censored, events := [2]float64(b.tally[:2]), [2]float64(b.tally[2:])
		if tied := events[Control] + events[Treatment]; tied == 1 {
			e.add(1, events[Treatment], theta*treated, controls)
		} else if tied > 0 {
			e.treated += events[Treatment]
			steps := min(tied, tieSteps, math.Ceil(tieShare*tied/min(controls, treated)))
			for step := 0.5; step < steps; step++ {
				gone := step/steps - 0.5/tied
				e.add(tied/steps, 0, theta*(treated-gone*events[Treatment]), controls-gone*events[Control])
			}
		}
		controls, treated = controls-censored[Control]-events[Control], treated-censored[Treatment]-events[Treatment]
	}
	return e
}

// count adds a row of a table to the totals, and returns their size.
func (s *survival) count(o *Observation) float64 {
	s.size[o.Arm&1]++
	s.hits[o.Arm&1] += o.Value
	return s.size[Control] + s.size[Treatment]
}

func (p *logrankTable) Observe(o Observation) {
	p.exits.add(o.Arm, o.Duration, o.Value == 1)
	size := p.count(&o)
	if p.watch(&o, size); size-p.refreshed >= size*refreshAfter {
		p.flush(false)
	}
}

func (p *logrankTable) flush(whole bool) {
	p.refreshed = p.size[Control] + p.size[Treatment]
	for i, theta := range p.model.watched {
		p.watched[i] = p.expect(0, theta)
	}
	if whole {
		p.forget()
	}
}

func (p *logrankTable) views() int { return 1 }

func (p *logrankTable) expect(_ int, theta float64) expectation {
	return p.exits.expect(theta, p.size, nil, 0)
}

func (p *logrankTable) screen() ([]expectation, bool) { return p.watched, true }

func (p *logrankTable) LogE(theta float64) float64 { return p.Evidence(theta, Both) }

func (p *logrankTable) Evidence(theta float64, side Side) float64 {
	return survivalEvidence(p, theta, side)
}

func (p *logrankTable) Reaches(theta float64, side Side, logThreshold float64) bool {
	return survivalReaches(p, theta, side, logThreshold)
}

func (p *logrankTable) scoreAt(theta float64, side Side) score { return survivalScore(p, theta, side) }

func (p *logrankTable) scoreMayReach(theta float64, side Side, need float64) bool {
	return survivalMayReach(p, theta, side, need)
}

func (p *logrankTable) Summary() Summary { return survivalSummary(p) }

func (p *logrankTable) sum(other, old poolable) poolable { return sumSurvival(p, other, old) }

func (p *logrankTable) Fault() string { return p.fault(&p.survival) }

func (p *logrankTable) code(c codec) codec {
	return *p.rowOrder.code(p.exits.code(p.survival.code(&c)).floats(&p.refreshed))
}

func (p *logrankTable) AppendBinary(b []byte) ([]byte, error) { return p.code(writer(b)).written() }

func (p *logrankTable) UnmarshalBinary(b []byte) error { return p.code(reader(b)).read() }
