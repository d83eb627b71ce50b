package eprocess

import "math"

// swings measures how far rates swing from one period of counts to the next, beyond the noise of counting.
// A period's effect is its log odds ratio, or for one sample its log odds; for events in an exposure, rates stand
// in for odds. Each effect is taken to have a variance of its own, τ, added to that of counting. The estimate of τ
// is by the method of moments, from how each period differs from those before.
// See "Swings" in docs/methods/e-processes.md.
type swings struct {
	// open holds each arm's part of the period, which goes on until it has enough events to tell its effect.
	open [2]periodCounts
	// level is the precision-weighted mean of the periods since the effect last changed.
	level period
	// moves has a term for each period after the first, and growth is how much a τ of 1 would add to its squares.
	moves  spread
	growth float64
	// precision and precisionSquares sum the finished periods' precisions, and their squares.
	precision, precisionSquares float64
}

type periodCounts struct{ events, size float64 }

// A period has an effect, whose precision is one over its variance from counting.
type period struct{ effect, precision float64 }

// TestSwingsAreAllowedFor and TestAGrossFailureIsCaughtInTwoPeriods fix these between them.
const (
	// periodEvents is the fewest events, and non-events, from which an effect is near enough to normal.
	periodEvents = 10
	// expectedSwing is one arm's part of τ before any data, in a design with Swings: rates that are off by about 60%.
	// It halves with every swingHalving periods.
	expectedSwing, swingHalving = 0.3, 2
	// An effect that moves by more than leap, a factor of 7, and by more than leapErrors of its usual moves,
	// has changed. That is no swing.
	leap, leapErrors = 2, 2.5
)

// add takes an arm's counts. One sample is the control.
func (s *swings) add(arm Arm, events, size float64) {
	s.open[arm].events, s.open[arm].size = s.open[arm].events+events, s.open[arm].size+size
}

// current is the open period, with half an event added to each count (Haldane 1956).
func (s *swings) current(trials bool) period {
	var effect, variance float64
	for arm, c := range s.open {
		if c.size == 0 {
			continue
		}
		against := c.size
		if variance += 1 / (c.events + 0.5); trials {
			against = c.size - c.events + 0.5
			variance += 1 / against
		}
		effect += float64(2*arm-1) * math.Log((c.events+0.5)/against)
	}
	if variance == 0 {
		return period{}
	}
	return period{effect, 1 / variance}
}

// endPeriod is called when the arms are level. trials says that a size counts trials, and is no exposure.
func (s *swings) endPeriod(trials bool) {
	events, size := s.open[Control].events+s.open[Treatment].events, s.open[Control].size+s.open[Treatment].size
	if events < periodEvents || trials && size-events < periodEvents {
		return
	}
	now := s.current(trials)
	s.compare(now, trials)
	s.precision, s.precisionSquares = s.precision+now.precision, s.precisionSquares+now.precision*now.precision
	s.open = [2]periodCounts{}
}

// compare adds a period's move from the level, and then moves the level.
func (s *swings) compare(now period, trials bool) {
	move, variance := now.effect-s.level.effect, 1/now.precision+1/s.level.precision
	if usual := math.Sqrt(variance + 2*s.measured()); s.level.precision == 0 ||
		math.Abs(move) > max(leap+math.Sqrt(variance), leapErrors*usual) {
		s.level = now
		return
	}
	// A τ of 1 adds 1 to the period's variance, and to the level's about one over the number of its periods.
	share := now.precision / (now.precision + s.level.precision)
	s.moves.add(max(move*move/variance, s.pearson(trials)*(1-share)), 1)
	s.growth += 1 / (1 - share) / variance
	s.level = period{s.level.effect + share*move, s.level.precision + now.precision}
}

// fewExpected is the number of events in an arm below which a log odds ratio understates how far a period is out.
const fewExpected = 20

// pearson is the χ² of the split of the open period's events against the level, if an arm expects few of them.
func (s *swings) pearson(trials bool) float64 {
	c, t := s.open[Control], s.open[Treatment]
	events, odds := c.events+t.events, math.Exp(s.level.effect)*t.size/c.size
	share := odds / (1 + odds)
	variance, gap := events*share*(1-share), t.events-events*share
	// Odds and rates are alike only while events are rare.
	if !(variance > 0 && variance < fewExpected) || trials && events*fewExpected > c.size+t.size {
		return 0
	}
	return gap * gap / variance
}

// measured is the plain estimate of τ.
func (s *swings) measured() float64 {
	if s.growth == 0 {
		return 0
	}
	return max(s.moves.squares-s.moves.terms, 0) / s.growth
}

// shown is the τ that the periods show.
func (s *swings) shown() float64 {
	if s.growth == 0 {
		return 0
	}
	return float64(s.moves.shown()-1) * s.moves.terms / s.growth
}

// allowance is the variance of the periods' precision-weighted mean effect with swings, over that without.
// A nil receiver is that of a design without counts.
func (s *swings) allowance(m *Model, trials bool) allowance {
	if s == nil {
		return 1
	}
	tau := s.shown()
	if d := &m.design; d.Swings {
		// The expectation fades once there are pairs to go by.
		expected := expectedSwing * (1 + indicator(d.TwoArms))
		tau = max(tau, expected*math.Exp2(-s.moves.terms/swingHalving))
	}
	if tau == 0 {
		return 1
	}
	open := s.current(trials).precision
	return allowance(1 + tau*(s.precisionSquares+open*open)/max(s.precision+open, math.SmallestNonzeroFloat64))
}

// The expectation fades once there are pairs to go by.
// expectedMeanSwing is how far an arm's mean is expected to be off in a period, as a share of itself, in a design with
// Swings. TestAGateOnMeansAllowsForSwings fixes it.
const expectedMeanSwing = 0.1

// expectedOfMeans is the allowance of a design with Swings for periods of means at this level, before they have shown
// their own. variance is that of the estimated difference. pairs has compared the periods, but for one that waits.
func (m *Model) expectedOfMeans(level, variance float64, pairs spread, waiting neighbour) allowance {
	if !m.design.Swings || !(variance > 0) {
		return 1
	}
	periods := max(2*pairs.terms+indicator(waiting.count != 0), 1)
	tau := 2 * (expectedMeanSwing * level) * (expectedMeanSwing * level) * math.Exp2(-(periods-1)/meanSwingHalving)
	return allowance(1 + min(tau/(periods*variance), MaxValue))
}

// meanSwingHalving is swingHalving for means, whose periods are compared in pairs and so tell half as fast.
const meanSwingHalving = 2 * swingHalving

// newSwings returns nil for a design whose rows are not counts.
func (m *Model) newSwings() *swings {
	if !m.design.Counts {
		return nil
	}
	return new(swings)
}

// poolSwings sums the strata's measures in the memory of into, which may be nil. Their open periods are left out.
func poolSwings(into *swings, parts ...*swings) *swings {
	var sum swings
	counted := false
	for _, s := range parts {
		if s != nil {
			sum.moves.absorb(&s.moves)
			sum.growth, sum.precision = sum.growth+s.growth, sum.precision+s.precision
			sum.precisionSquares, counted = sum.precisionSquares+s.precisionSquares, true
		}
	}
	if !counted {
		return nil
	}
	if into == nil {
		into = new(swings)
	}
	*into = sum
	return into
}

// code ends a state. One that was stored without swings starts to measure them now.
func (s *swings) code(c *codec) *codec {
	if s == nil {
		return c
	}
	if !c.more(true) {
		*s = swings{}
		return c
	}
	for arm := range s.open {
		c.floats(&s.open[arm].events, &s.open[arm].size)
	}
	return c.floats(&s.level.effect, &s.level.precision, &s.moves.squares, &s.moves.terms, &s.growth).
		floats(&s.precision, &s.precisionSquares)
}
