package intake

import (
	"cmp"
	"math"
	"slices"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/codec"
)

// entryOf returns the fact by which a unit entered, or nil.
func (p *Population) entryOf(facts []fact) (first *head) {
	for i := range facts {
		if h := &facts[i].head; h.enters && (first == nil || p.timed && h.start < first.start) {
			first = h
		}
	}
	return first
}

// firstValue returns the first outcome that a metric was given, or nil.
func firstValue(facts []fact, metric int) *value {
	for i := range facts {
		if v := facts[i].valueFor(metric); v != nil && v.known {
			return v
		}
	}
	return nil
}

// outcomeOf makes an outcome of a unit's entry and a value, which is nil if it has none.
func (m *Metric) outcomeOf(o *Outcome, entry *head, v *value) {
	if *o = (Outcome{Group: entry.arm, Unknown: v == nil, Entered: entry.start, Chance: entry.probability}); v != nil {
		o.Observation, o.Empty = v.Observation, m.isEmpty(&v.Observation)
	}
	entry.describe(&o.Observation)
}

// countUnit gives every metric the outcome of a unit. With quiet, no event is taken to mean that nothing happened.
func (p *Population) countUnit(key []byte, facts []fact, quiet bool) {
	first := p.entryOf(facts)
	if first == nil {
		return
	}
	entry := *first
	if p.kind == windowed && len(facts) > 1 {
		sortByTime(facts)
	}
	o := &p.scratch.outcome
	for _, m := range p.active {
		v, at := m.valueOf(facts, &entry, quiet)
		if p.cut != 0 && !cutFollowUp(&v, entry.start, p.cut) || m.sink.Select(key) != nil {
			continue
		}
		if v.known {
			m.outcomeOf(o, &entry, &v)
			m.counted++
		} else {
			m.outcomeOf(o, &entry, nil)
		}
		if p.final && p.kind == windowed {
			m.sink.Expect(-1)
		}
		if o.At = codec.Time(at); at == 0 && m.config.Detect != nil {
			o.At = codec.Time(p.clock.Last)
		}
		m.emit(o)
	}
	p.passedUnits++
}

// sortByTime orders ties by value where there are times, so that sums and `first` don't depend on arrival.
func sortByTime(facts []fact) {
	slices.SortStableFunc(facts, func(a, b fact) int {
		if a.at != b.at || !a.timed {
			return cmp.Compare(a.at, b.at)
		}
		return slices.CompareFunc(a.values, b.values, func(a, b value) int { return cmp.Compare(a.Value, b.Value) })
	})
}

// valueOf returns what a unit's facts come to, and when that was settled.
func (m *Metric) valueOf(facts []fact, entry *head, quiet bool) (v value, at int64) {
	p, events := m.population, 0.0
	var covariates *value
	for i := range facts {
		f := &facts[i]
		next := f.valueFor(m.slot)
		if next == nil || f.arm != absent && f.arm != entry.arm || p.kind == windowed && !p.inWindow(entry.start, &f.head) {
			continue
		}
		if (f.enters || p.config.Assignment == nil) && (covariates == nil || math.IsNaN(covariates.Covariate)) {
			covariates = next
		}
		switch {
		case !next.known:
			continue
		case p.kind == windowed:
			v.aggregate(m.config.Window.Aggregate, next)
		case !v.known:
			v, at = *next, f.at
		}
		events++
	}
	// A label that stands for no number, or an exposure, has no value that means "nothing happened".
	if quiet && !m.design.Survival && !m.design.Labelled && (p.config.Assignment != nil || m.countsEvents()) {
		v.known = true
	}
	if covariates != nil {
		v.Covariate, v.MoreCovariates = covariates.Covariate, covariates.MoreCovariates
	}
	if p.kind == windowed {
		if at = entry.start + int64(m.config.Window.Length); m.config.Window.Aggregate == config.AggregateMean && events > 0 {
			v.Value, v.Count, v.Denominator = v.Value/events, v.Count/events, v.Denominator/events
		}
		m.cap(&v.Observation)
	}
	// One event has been checked as a row, unless it was to be part of a sum.
	if v.known && (events != 1 || p.kind == windowed && m.config.Window.Aggregate == config.AggregateSum) && !m.isEmpty(&v.Observation) {
		v.known = m.check(v.Observation, entry) == nil
	}
	return v, at
}

// aggregate takes in the next event of a window.
func (v *value) aggregate(how string, next *value) {
	switch {
	case how == config.AggregateAny:
		if next.Value != 0 {
			v.Value = 1
		}
	case how == config.AggregateCount:
		if v.Count += next.Count; next.Value != 0 {
			v.Value++
		}
	case !v.known, how == config.AggregateLast, how == config.AggregateMax && next.Value > v.Value:
		*v = *next
	case how == config.AggregateSum, how == config.AggregateMean:
		v.add(next)
	}
	v.known = true
}

func (v *value) add(other *value) {
	v.Value, v.Count, v.Denominator = v.Value+other.Value, v.Count+other.Count, v.Denominator+other.Denominator
}
