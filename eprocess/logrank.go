package eprocess

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/monitord/monitord/internal/base/numeric"
)

// Logrank is the hazard ratio of two arms.
type Logrank struct {
	// Durations says that each row is one participant's whole follow-up. Without it the test is live: it sees
	// entries, events and censorings as they happen, from a [Roster].
	Durations bool
	// Times says that the rows of a live test have an [Observation.Time]. Participants are then compared at equal
	// times since their entry, and exits at one time are ties.
	Times bool
	// Covariate, with Durations, makes θ the hazard ratio between participants with the same covariates.
	Covariate bool
}

func (l Logrank) rows() Rows {
	return Rows{Durations: l.Durations, Times: l.Times && !l.Durations, Covariate: l.Covariate}
}

func (Logrank) build(m *Model) error {
	m.ratioOfEvents, m.scale.ByEvents = true, true
	d := m.design
	switch {
	case !d.TwoArms:
		return refuse("Design.Arms", "logrank compares two arms; for one, "+
			"use Model eprocess.Poisson with the time at risk as Model.Counts")
	case !d.Ratio:
		return refuse("Ratio", "logrank measures a hazard ratio: use the scale ratio")
	case d.Probabilities:
		return refuse("Design.Probabilities", "logrank compares those who are at risk, "+
			"whatever their chances were: remove it")
	case d.Covariate && !d.Durations:
		return refuse("Model.Covariate", "logrank needs a row for each participant to adjust for it: add durations, "+
			"or make it Design.Strata")
	}
	m.checkValue = func(o Observation) error {
		switch {
		case o.Entry && d.Durations:
			return errors.New("a table has no entries, only events (1) and censorings (0)")
		case !o.Entry && o.Value != 0 && o.Value != 1:
			return fmt.Errorf("%v is not 1 for an event or 0 for a censoring", o.Value)
		case !(o.Duration >= 0 && o.Duration <= MaxValue):
			return fmt.Errorf("a duration must be from 0 to %g, not %v", MaxValue, o.Duration)
		}
		return nil
	}
	m.ladder = m.ladderFor(typicalLogHazard, func(theta float64) float64 { return math.Log(theta / d.Null) })
	m.newProcess = func() Process {
		s := survival{model: m, watched: make([]expectation, len(m.watched))}
		switch {
		case d.Covariate:
			return &cox{survival: s}
		case d.Durations:
			return &logrankTable{survival: s}
		}
		return newLogrankLive(s)
	}
	return m.onlyMixture()
}

// typicalLogHazard is the centre of the default ladder: a hazard ratio of 0.7.
const typicalLogHazard = 0.35

// largestHazardRatio keeps the odds of an event finite.
const largestHazardRatio = 1e200

// survival is what all forms of the logrank test share. Given who was at risk, an event is in the
// treatment arm with the odds θ·(treated at risk)/(controls at risk): Cox's (1972) partial likelihood.
type survival struct {
	model      *Model
	size, hits [2]float64 // each arm's participants and events
	// watched has an entry for each of the model's watched values of θ.
	watched []expectation
}

// expectation is about the events that came while both arms had someone at risk.
type expectation struct {
	events, treated float64
	// expected is how many of them θ expects in the treatment arm, and variance is that number's.
	expected, variance float64
	// spared is how many it expects in the control arm, kept apart as it may be tiny.
	spared float64
	// doubt is how much less than expected the exact number may be.
	doubt float64
}

// add counts events whose odds of being in the treatment arm were on to against.
func (e *expectation) add(events, treated, on, against float64) {
	each := 1 / (on + against)
	p, q := on*each, against*each
	e.events, e.treated = e.events+events, e.treated+treated
	e.expected, e.spared, e.variance = e.expected+events*p, e.spared+events*q, e.variance+events*p*q
}

// absorb adds another stratum's events.
func (e *expectation) absorb(other expectation) {
	e.events, e.treated, e.expected = e.events+other.events, e.treated+other.treated, e.expected+other.expected
	e.variance, e.spared, e.doubt = e.variance+other.variance, e.spared+other.spared, e.doubt+other.doubt
}

// evidence takes every event to have had the mean chance, which by Jensen's inequality can only lower it.
func (e expectation) evidence(l *ladder, side Side) float64 {
	if e.events == 0 {
		return 0
	}
	return l.mix(side, func(r *rung) float64 {
		expected := e.expected
		if r.step < 0 {
			expected -= e.doubt
		}
		return bernoulliTilt(e.events, e.treated-expected, expected/e.events, r)
	})
}

func (e *expectation) mayReach(side Side, need float64) bool {
	return binomialMayReach(e.events, e.treated, e.expected/e.events, side, need)
}

// binomialMayReach is false only if the maximised log likelihood ratio against p, on that side, is below need.
func binomialMayReach(n, successes, p float64, side Side, need float64) bool {
	share := successes / n
	return need <= 0 || n > 0 && mayReach(successes-n*p, 2*n*min(p*(1-p), share*(1-share)), side, need) &&
		n*bernoulliDivergence(share, p) >= need
}

// against is the evidence against the θ that the expectation is of.
func (e expectation) against(m *Model, theta float64, side Side) float64 {
	null, logE := m.design.Null, e.evidence(m.ladder, side)
	if side != Both || theta <= backstopFrom*null || e.events == 0 {
		return logE
	}
	// The ladder's evidence against a large θ levels off. That for the null, as the alternative, does not.
	// Jensen's inequality again, with the chance of an event among the controls.
	controls := (e.spared + e.doubt) / e.events
	return withBackstop(logE, e.treated*math.Log(null/theta)-e.events*math.Log(controls+(1-controls)*null/theta))
}

// riskSets is a form of the logrank test. It has one or more views of whom each event is compared with, and
// holds if any one of them is right.
type riskSets interface {
	core() *survival
	views() int
	expect(view int, theta float64) expectation
	// screen returns an expectation for each watched θ that is cheap to get, and whether they may be out of date.
	screen() (watched []expectation, stale bool)
	// withheld is true while the rows may be in an order that would mislead.
	withheld() bool
}

func (s *survival) core() *survival { return s }

func (s *survival) modelOf() *Model { return s.model }

// survivalEvidence is the least of the views', and none against a θ that lies between their estimates.
func survivalEvidence(p riskSets, theta float64, side Side) float64 {
	if theta < 0 {
		return outOfRange(false, side)
	}
	theta = min(theta, largestHazardRatio)
	logE, below, above := math.Inf(1), false, false
	for view := range p.views() {
		e := p.expect(view, theta)
		logE = min(logE, e.against(p.core().model, theta, side))
		below, above = below || e.treated < e.expected, above || e.treated > e.expected
	}
	if below && above || p.withheld() {
		return min(logE, 0)
	}
	return logE
}

// staleShare is how far on its way to a threshold the evidence must have been when it was last computed, at most
// a sixteenth of the data ago. In the rare case that it leaps, the answer is late by that much; it is never early.
const staleShare, refreshAfter = 0.6, 1. / 16

// survivalMayReach is false only if z²/2 is below need on that side.
func survivalMayReach(p riskSets, theta float64, side Side, need float64) bool {
	watched, stale := p.screen()
	if stale {
		need *= staleShare
	}
	i := slices.Index(p.core().model.watched, theta)
	return i < 0 || watched[i].mayReach(side, need)
}

func survivalReaches(p riskSets, theta float64, side Side, logThreshold float64) bool {
	return survivalMayReach(p, theta, side, oneSided(side, logThreshold)-backstopSlack) &&
		survivalEvidence(p, theta, side) >= logThreshold
}

// survivalScore is the least of the views'.
func survivalScore(p riskSets, theta float64, side Side) (least score) {
	if p.withheld() {
		return score{}
	}
	for view := range p.views() {
		if s := p.expect(view, min(theta, largestHazardRatio)).score(); view == 0 || s.z(side) < least.z(side) {
			least = s
		}
	}
	return least
}

// furthestLogHazard bounds the search for an estimate.
const furthestLogHazard = 70

// survivalSummary has the maximum partial likelihood estimate. A view that is wrong draws that towards 1, so it
// is that of the view which shows the effect most clearly. The first of several only serves the test.
func survivalSummary(p riskSets) Summary {
	s := p.core()
	out := s.model.summary(s.size[Control] + s.size[Treatment])
	for arm, size := range s.size {
		out.Arms[arm] = ArmSummary{N: int64(size), Mean: s.hits[arm] / max(size, 1)}
	}
	view := min(1, p.views()-1)
	e := p.expect(view, 1)
	for other := view + 1; other < p.views(); other++ {
		o := p.expect(other, 1)
		if gap, own := o.treated-o.expected, e.treated-e.expected; gap*gap*e.variance > own*own*o.variance {
			view, e = other, o
		}
	}
	out.Stepped = min(e.treated, e.events-e.treated) < jumpsBelow
	if out.Known = e.treated < e.events; out.Known && e.treated > 0 {
		short := func(logTheta float64) float64 { return p.expect(view, math.Exp(logTheta)).expected - e.treated }
		const far = furthestLogHazard
		out.Estimate = math.Exp(numeric.RootFrom(short, -far, short(-far), far, short(far), 1e-9))
		out.StdErr = out.Estimate / math.Sqrt(p.expect(view, out.Estimate).variance)
	}
	return out
}

func (s *survival) clock() float64 {
	return s.watched[0].events * s.model.design.Allocation * (1 - s.model.design.Allocation)
}

func (s *survival) code(c *codec) *codec {
	return codeExpectations(c, s.watched).floats(&s.size[Control], &s.size[Treatment], &s.hits[Control], &s.hits[Treatment])
}

func codeExpectations(c *codec, watched []expectation) *codec {
	for i := range watched {
		e := &watched[i]
		c.floats(&e.events, &e.treated, &e.expected, &e.spared, &e.variance)
	}
	return c
}
