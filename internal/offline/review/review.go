// Package review looks back over finished studies: what each found, and what those adopted add up to.
package review

import (
	"cmp"
	"math"
	"slices"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/result"
	"github.com/monitord/monitord/selection"
)

// Level is that of the intervals that a review works out.
const Level = 0.95

// Metric is the review of the effects that share a name and a scale.
type Metric struct {
	Type    string   `json:"type"` // "review"
	Name    string   `json:"metric"`
	Scale   string   `json:"scale"`
	Better  string   `json:"better,omitzero"`
	Effects []Effect `json:"effects"`
	// Pooled says that the effects were enough to be adjusted together, by empirical Bayes.
	Pooled bool `json:"pooled"`
	// Adopted is nil if no arm was.
	Adopted *Total `json:"adopted,omitzero"`
	// Prior is nil while there are too few effects to fit one.
	Prior *Prior `json:"prior,omitzero"`

	noEffect float64
}

// Effect is one treatment of one finished run.
type Effect struct {
	Study    string           `json:"study"`
	Run      int              `json:"run"`
	Verdict  decision.Verdict `json:"verdict"`
	Arm      string           `json:"arm"`
	Adopted  bool             `json:"adopted"`
	N        int64            `json:"n"`
	Estimate *float64         `json:"estimate"`
	// Adjusted is nil for an effect that had no selection to allow for.
	Adjusted *result.Adjusted `json:"adjusted,omitzero"`

	stdErr *float64
}

// Total is the sum of the adopted effects, or the product of ratios.
type Total struct {
	// Count is how many effects are in it, and Unknown how many are left out for want of an estimate.
	Count    int             `json:"count"`
	Unknown  int             `json:"unknown,omitzero"`
	Estimate float64         `json:"estimate"`
	Adjusted float64         `json:"adjusted"`
	Interval result.Interval `json:"interval"`
}

// Prior says what to expect of the next study, in a config's terms.
type Prior struct {
	// Mean and SD are for selection.prior. For a ratio they are those of its logarithm.
	Mean float64 `json:"mean"`
	SD   float64 `json:"sd"`
	// Effect is for test.effect: the mean distance from the null of the arms that are better.
	Effect float64 `json:"effect"`
}

// FewestForPrior is how many effects it takes to fit a prior.
const FewestForPrior = 5

// Finished reports whether a record is the recommendation of a study that has its answer.
func Finished(r result.Record) bool {
	return r.Type == result.TypeRecommendation && r.Finding != nil &&
		(r.Verdict == decision.Adopt || r.Verdict == decision.KeepControl)
}

// Of reviews the finished ones among the recommendations, of which each run must have only its last. It takes the
// metrics with these names or, with none, those that are primary in any of them.
func Of(recommendations []result.Record, names []string) []*Metric {
	finished := slices.DeleteFunc(slices.Clone(recommendations), func(r result.Record) bool { return !Finished(r) })
	type identity struct {
		name, scale, better string
		noEffect            float64
	}
	var metrics []*Metric
	known, wanted := map[identity]*Metric{}, map[string]bool{}
	for _, name := range names {
		wanted[name] = true
	}
	for _, r := range finished {
		for _, t := range r.Treatments {
			for _, e := range t.Metrics {
				if len(names) == 0 && e.Role == config.Primary {
					wanted[e.Metric] = true
				}
				id := identity{e.Metric, e.Scale, e.Better, e.NoEffect}
				if known[id] == nil {
					known[id] = &Metric{Type: "review", Name: e.Metric, Scale: e.Scale, Better: e.Better, noEffect: e.NoEffect}
					metrics = append(metrics, known[id])
				}
				known[id].Effects = append(known[id].Effects, Effect{
					Study: r.Study, Run: r.Run, Verdict: r.Verdict, Arm: t.Arm, Adopted: t.Standing == result.Adopted,
					N: e.N, Estimate: e.Estimate, Adjusted: e.Adjusted, stdErr: e.StdErr,
				})
			}
		}
	}
	metrics = slices.DeleteFunc(metrics, func(m *Metric) bool { return !wanted[m.Name] })
	for _, m := range metrics {
		m.pool()
		m.addUp()
	}
	return metrics
}

// IsRatio reports whether effects multiply.
func (m *Metric) IsRatio() bool { return m.Scale == "ratio" }

// gain carries θ to the scale on which effects add, where no effect is 0.
func (m *Metric) gain(theta float64) float64 {
	if m.IsRatio() {
		return math.Log(theta)
	}
	return theta - m.noEffect
}

// theta undoes gain.
func (m *Metric) theta(gain float64) *float64 {
	if m.IsRatio() {
		return new(min(math.Exp(gain), math.MaxFloat64))
	}
	return new(gain + m.noEffect)
}

// plain returns an effect as a gain, or false if it has no estimate with a standard error.
func (m *Metric) plain(e Effect) (selection.Estimate, bool) {
	if e.Estimate == nil || e.stdErr == nil {
		return selection.Estimate{}, false
	}
	plain := selection.Estimate{Value: m.gain(*e.Estimate), StdErr: *e.stdErr}
	if m.IsRatio() {
		plain.StdErr /= *e.Estimate
	}
	const largest = 1e100 // keeps every square finite
	return plain, plain.StdErr > 1/largest && math.Abs(plain.Value)+plain.StdErr < largest
}

// pool learns from all the effects, adopted or not, how large they tend to be. A study alone can't know that most
// ideas do little, and so corrects a lucky one too little.
func (m *Metric) pool() {
	var estimates []selection.Estimate
	for _, e := range m.Effects {
		if plain, ok := m.plain(e); ok {
			estimates = append(estimates, plain)
		}
	}
	if len(estimates) >= FewestForPrior {
		m.Prior = m.priorOf(selection.FitNormal(estimates))
	}
	if m.Pooled = len(estimates) >= selection.EmpiricalBayes.FewestMembers(); !m.Pooled {
		return
	}
	prior := selection.PredictiveRecursion(estimates)
	for i, e := range m.Effects {
		if plain, ok := m.plain(e); ok {
			mean, ends := prior.Shrink(plain, Level)
			m.Effects[i].Adjusted = &result.Adjusted{
				Method: string(selection.EmpiricalBayes), Estimate: m.theta(mean),
				Interval: result.Interval{m.theta(ends.Lo), m.theta(ends.Hi)}, Level: Level,
			}
		}
	}
}

func (m *Metric) priorOf(gains selection.Normal) *Prior {
	sign := 1.0
	if m.Better == "below" {
		sign = -1
	}
	better := sign * selection.Normal{Mean: sign * gains.Mean, SD: gains.SD}.MeanAbove()
	p := &Prior{Mean: gains.Mean, SD: gains.SD, Effect: *m.theta(better) - *m.theta(0)}
	if !m.IsRatio() {
		p.Mean += m.noEffect
	}
	return p
}

// addUp takes the studies' errors for independent, and adds the two sides of their intervals apart. No interval
// counts for less than a plain one.
func (m *Metric) addUp() {
	var total Total
	var plainSum, sum, below, above float64
	for _, e := range m.Effects {
		plain, ok := m.plain(e)
		if !e.Adopted {
			continue
		} else if !ok {
			total.Unknown++
			continue
		}
		gain, ends := plain.Value, selection.Credible(selection.Normal{Mean: plain.Value, SD: plain.StdErr}, Level)
		reach := ends.Hi - gain
		if a := e.Adjusted; a != nil && a.Estimate != nil {
			lo, hi := cmp.Or(a.Interval[0], m.theta(math.Inf(-1))), cmp.Or(a.Interval[1], new(math.Inf(1)))
			gain, ends = m.gain(*a.Estimate), selection.Interval{Lo: m.gain(*lo), Hi: m.gain(*hi)}
		}
		below, above = math.Hypot(below, max(gain-ends.Lo, reach)), math.Hypot(above, max(ends.Hi-gain, reach))
		total.Count, plainSum, sum = total.Count+1, plainSum+plain.Value, sum+gain
	}
	if total.Count+total.Unknown == 0 {
		return
	}
	// The corrections all lean on one prior, so their errors add up. They are allowed to be off by this share.
	const correctionError = 0.5
	shared := correctionError * (plainSum - sum)
	below, above = math.Hypot(below, shared), math.Hypot(above, shared)
	// A sum of gains is itself a gain, which for a difference needs no centre.
	of := func(gain float64) *float64 {
		switch {
		case math.IsInf(gain, 0) || math.IsNaN(gain):
			return nil
		case m.IsRatio():
			return m.theta(gain)
		}
		return &gain
	}
	total.Estimate, total.Adjusted = *of(plainSum), *cmp.Or(of(sum), new(0.0))
	total.Interval = result.Interval{of(sum - below), of(sum + above)}
	m.Adopted = &total
}
