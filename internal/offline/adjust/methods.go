package adjust

import (
	"errors"
	"fmt"
	"math"

	"github.com/monitord/monitord/selection"
)

// The methods that a table has beside those of a monitor.
const (
	// Tweedie is Tweedie's formula on the z-values, with Lindsey's method.
	Tweedie selection.Method = "tweedie"
	// BoundedJeffreys is Jeffreys for an effect within a few standard errors of its estimate. Without the bound, a
	// row that barely passes a one-sided rule is taken for a fluke of an arbitrarily low effect.
	BoundedJeffreys selection.Method = "bounded-jeffreys"
)

// IntervalKind says what an adjusted interval promises.
type IntervalKind string

// The kinds of interval. The empty one is that which suits the method.
const (
	// Credible covers on average over the rows, if the prior is right.
	Credible IntervalKind = "credible"
	// Conditional covers each effect given that it was selected, with equal tails.
	Conditional IntervalKind = "conditional"
	// Optimal covers as Conditional does, and is the shortest on average under a prior fitted to the other rows.
	Optimal IntervalKind = "optimal"
	// Widened is the plain interval with alpha cut by the share selected. It covers on average over those selected.
	Widened IntervalKind = "widened"
)

const (
	folds = 5
	// thresholdBound is the bound of BoundedJeffreys under a threshold. Under a ranking it is the Widened interval.
	thresholdBound = 4
	// narrowestPrior, in standard errors, keeps a prior that lies outside a rate's range from collapsing.
	narrowestPrior = 1e-9
)

// methods holds what has been chosen and fitted for a table.
type methods struct {
	Options
	method selection.Method
	kind   IntervalKind

	prior selection.Mixture
	// tweedie gives an entry's estimate on the user's scale.
	tweedie func(*entry) float64
	sets    map[*entry]selection.Set
}

func newMethods(entries []entry, o Options, complete bool) (*methods, error) {
	m := &methods{Options: o, method: o.Method, kind: o.Interval}
	m.choose(len(entries), complete)
	z, estimates := make([]float64, len(entries)), make([]selection.Estimate, len(entries))
	for i, e := range entries {
		z[i], estimates[i] = e.z(), e.Estimate
	}
	if m.method == Tweedie || m.method == selection.EmpiricalBayes {
		if !complete {
			return nil, fmt.Errorf("%s needs the rows that were not selected, too: "+
				"for a table of winners, use --method jeffreys", m.method)
		}
		m.prior = selection.PredictiveRecursion(estimates)
	}
	var err error
	if m.method == Tweedie {
		m.tweedie, err = fitTweedie(entries, z)
	}
	if err == nil && m.kind == Optimal {
		err = m.findSets(entries, z, complete)
	}
	return m, err
}

func (m *methods) choose(rows int, complete bool) {
	if m.method == selection.Auto || m.method == selection.EmpiricalBayes && complete {
		switch region := m.Rule.Region; {
		case complete && rows >= m.method.FewestMembers():
			m.method = selection.EmpiricalBayes
		case region != nil && !math.IsInf(region.Above-region.Below, 0), m.Rule.FirstLook > 0:
			m.method = selection.Jeffreys
		default:
			m.method = BoundedJeffreys
		}
	}
	switch {
	case m.kind != "":
	case m.method == BoundedJeffreys && m.Rule.Region == nil:
		m.kind = Widened
	case m.method == BoundedJeffreys, m.method == selection.Jeffreys, m.method == selection.Matching:
		m.kind = Conditional
	default:
		m.kind = Credible
	}
}

func (m *methods) findSets(entries []entry, z []float64, complete bool) error {
	const highest = 20
	region := m.Rule.Region
	if !m.Rule.OnZ || m.Rule.FirstLook > 0 || region.Above != -region.Below || region.Above > highest {
		return fmt.Errorf("optimal intervals need the rule --z-beyond, with a threshold of at most %d, "+
			"and no --first-look", highest)
	}
	screen := selection.Screen{Threshold: region.Above, Regime: selection.Random}
	if !complete {
		screen.Regime = selection.Fixed
	}
	var seen []*entry
	var seenZ []float64
	for i := range entries {
		if complete || region.Contains(z[i]) {
			seen, seenZ = append(seen, &entries[i]), append(seenZ, z[i])
		}
	}
	if len(seen) < folds {
		return errors.New("optimal intervals need more rows, to fit a prior to")
	}
	m.sets = map[*entry]selection.Set{}
	for i, set := range screen.Sets(seenZ, m.Level, folds, selection.Screen.Nonparametric) {
		for j := range set {
			set[j] = selection.Interval{Lo: set[j].Lo * seen[i].StdErr, Hi: set[j].Hi * seen[i].StdErr}
		}
		m.sets[seen[i]] = set
	}
	return nil
}

func (m *methods) row(w winner) (Row, error) {
	plain := selection.Normal{Mean: w.Value, SD: w.StdErr}
	widened := selection.Credible(plain, 1-(1-m.Level)*w.share)
	row := Row{Line: w.line, Group: w.group, Name: w.name, Z: w.z(), Estimate: w.plain()}
	row.Interval = w.interval(selection.Credible(plain, m.Level))
	bound := math.Inf(1)
	if m.method == BoundedJeffreys {
		if bound = thresholdBound; w.share > 0 {
			bound = (widened.Hi - w.Value) / w.StdErr
		}
	}
	a := &row.Adjusted
	*a = Adjusted{Method: m.method, IntervalKind: m.kind, Level: m.Level}
	if w.firstLook > 0 && w.region == (selection.Region{Below: math.Inf(-1), Above: math.Inf(1)}) {
		return row, errCannotPass
	}
	if m.isExact(w) {
		return row, m.adjustExactly(a, w, bound, widened)
	}
	estimate, posterior := m.estimate(w, bound)
	a.Estimate = w.printed(estimate)
	if m.method == Tweedie {
		a.Estimate = m.tweedie(w.entry)
		estimate = w.scaled(a.Estimate)
	}

	var interval selection.Interval
	switch set := m.sets[w.entry]; {
	case m.kind == Credible:
		interval = selection.Credible(posterior, m.Level)
	case m.kind == Widened:
		interval = widened
	case len(set) == 0:
		interval = w.selected().Interval(m.Level)
	default:
		interval = selection.Interval{Lo: set[0].Lo, Hi: set[len(set)-1].Hi}
		for i := 0; len(set) > 1 && i < len(set); i++ {
			a.Parts = append(a.Parts, w.interval(set[i]))
		}
	}
	if m.kind != Optimal {
		interval = selection.Interval{Lo: min(interval.Lo, estimate), Hi: max(interval.Hi, estimate)}
	}
	a.Interval = w.interval(interval)
	return row, nil
}

type distribution interface{ Quantile(p float64) float64 }

// estimate returns the adjusted estimate, and the posterior behind it where credible intervals can be had.
// The bound is that of BoundedJeffreys, in standard errors.
func (m *methods) estimate(w winner, bound float64) (float64, distribution) {
	switch m.method {
	// Tweedie's fitted variance is a second derivative, and too rough for an interval at the extremes.
	case selection.EmpiricalBayes, Tweedie:
		posterior := m.prior.Update(w.Estimate)
		return posterior.Mean(), posterior
	case selection.GivenPrior:
		posterior := w.selected().Update(w.scaledPrior(m.Prior), m.Regime)
		return posterior.Mean(), posterior
	case selection.Matching:
		return w.withinPlain(w.selected().Matching()), nil
	case selection.Jeffreys:
		return w.withinPlain(w.selected().Jeffreys().Quantile(0.5)), nil
	}
	return w.withinPlain(w.selected().JeffreysWithin(bound).Quantile(0.5)), nil
}

// withinPlain keeps the estimate of a clear winner, which needs no correction, from landing a hair beyond the plain one.
func (w winner) withinPlain(estimate float64) float64 {
	switch plain := w.scaled(w.plain()); {
	case math.IsInf(plain, 0):
		return estimate
	case w.passedAbove():
		return min(estimate, plain)
	default:
		return max(estimate, plain)
	}
}

// scaledPrior matches a prior at one standard deviation from its mean, or at the end of a rate's range.
func (e *entry) scaledPrior(prior selection.Normal) selection.Normal {
	if e.ratio {
		prior.Mean, prior.SD = prior.Mean-math.Log(e.origin), max(prior.SD, narrowestPrior*e.StdErr)
		return prior
	}
	const rounding = 1e-15
	lowest, highest := e.printed(math.Inf(-1)), e.printed(math.Inf(1))
	at := func(x float64) float64 { return e.scaled(min(max(x, lowest), highest-rounding)) }
	lo, hi := at(prior.Mean-prior.SD), at(prior.Mean+prior.SD)
	return selection.Normal{Mean: (lo + hi) / 2, SD: max((hi-lo)/2, narrowestPrior*e.StdErr)}
}
