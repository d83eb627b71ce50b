package report

import (
	"fmt"
	"html/template"
	"math"
	"slices"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/base/plain"
	"github.com/monitord/monitord/internal/present/chart"
	"github.com/monitord/monitord/internal/present/describe"
	"github.com/monitord/monitord/internal/result"
)

// Figure is a chart with the words that go with it.
type Figure struct {
	Title, Caption string
	SVG            template.HTML
}

func figure(c chart.Chart, caption string) *Figure {
	return &Figure{Title: c.Title, Caption: caption, SVG: template.HTML(c.SVG())} // chart escapes its text
}

// scale places values of θ on an axis. That of a ratio is logarithmic, so that a half is as far from 1 as a double.
type scale struct{ *config.Monitor }

func (s scale) ratio() bool { return s.Test.Scale == "ratio" }

func (s scale) at(theta float64) float64 {
	if s.ratio() {
		return math.Log10(max(theta, 0))
	}
	if result.ScaleOf(s.Monitor).Percent {
		return 100 * theta
	}
	return theta
}

// or places a value, or gives what stands for a missing one.
func (s scale) or(theta *float64, missing float64) float64 {
	if theta == nil {
		return missing
	}
	return s.at(*theta)
}

func (s scale) place(value *float64, in result.Interval) (at, lo, hi float64) {
	return s.or(value, math.NaN()), s.or(in[0], math.Inf(-1)), s.or(in[1], math.Inf(1))
}

func (s scale) axis() chart.Axis {
	label := s.Test.Scale
	if s.Arms == nil {
		label = describe.Measure(s.Monitor)[len("the "):]
		if s.Fields.Denominator != "" {
			label = describe.Measure(s.Monitor)
		}
	} else if contrast := s.Words().Contrast; contrast != "" {
		label = contrast
	}
	if s.Arms != nil && s.ratio() {
		label += ", treatment / control"
	} else if s.Arms != nil && s.Words().Contrast == "" {
		label += ", treatment − control"
	}
	if label = shorten(label, 40); result.ScaleOf(s.Monitor).Percent {
		label += map[bool]string{true: " (%)", false: " (points)"}[s.Arms == nil]
	}
	return chart.Axis{Label: label, Ratios: s.ratio()}
}

// rules marks no effect and the margins.
func (s scale) rules(vertical bool) []chart.Rule {
	null := *s.Test.NullValue
	rules := []chart.Rule{{Name: "no effect", At: s.at(result.Reference(s.Monitor)), Vertical: vertical, Ink: chart.Muted, Pattern: chart.Solid}}
	if s.Arms == nil {
		rules[0].Name = "null"
	} else if null != result.Reference(s.Monitor) {
		rules = append(rules, chart.Rule{Name: "margin", At: s.at(null), Vertical: vertical, Ink: chart.Secondary})
	}
	if s.Test.Margin > 0 {
		lo, hi := s.Test.Margins()
		margins := map[string][]float64{"greater": {hi}, "less": {lo}, "two-sided": {lo, hi}}[s.Test.Alternative]
		for _, margin := range margins {
			rules = append(rules, chart.Rule{At: s.at(margin), Vertical: vertical, Ink: chart.Secondary})
		}
		rules[1].Name = "margin"
	}
	return rules
}

func shorten(text string, most int) string {
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most/2]) + "…" + string(runes[len(runes)-most/2+1:])
	}
	return text
}

// sizeOf places a moment on the axis of time. In survival, that is the events, which go on after the last entry.
func (h Hypothesis) sizeOf(moment result.Moment) float64 {
	if h.Config.Traits().Survival {
		return float64(moment.Events)
	}
	return float64(moment.N)
}

func (h Hypothesis) sizes() (sizes []float64, axis chart.Axis) {
	for _, moment := range h.Trail {
		sizes = append(sizes, h.sizeOf(moment))
	}
	if h.Config.Traits().Survival && len(sizes) > 0 {
		return sizes, chart.Axis{Label: "events", Whole: true, Max: 1.02 * max(sizes[len(sizes)-1], 1)}
	}
	return sizes, chart.Axis{Label: "observations", Whole: true, Max: 1.02 * float64(h.N)}
}

func (h Hypothesis) decisionRule() []chart.Rule {
	if h.DecidedAt == 0 {
		return nil
	}
	then := result.Moment{N: h.DecidedAt}
	if d := h.Decision; d != nil && d.Arms != nil {
		then.Events = d.Arms.Control.Events() + d.Arms.Treatment.Events()
	} else if h.Config.Traits().Survival {
		return nil
	}
	return []chart.Rule{{Name: eventName(h.Verdict), At: h.sizeOf(then), Vertical: true, Ink: chart.Muted, Pattern: chart.Dotted}}
}

func eventName(verdict decision.Verdict) string {
	if verdict == decision.Alarm || verdict == decision.Resolved {
		return verdict.String()
	}
	return "decision"
}

// Evidence far below 1 is all alike, and would squeeze the part of the chart that matters.
const leastDecade = -3

func (h Hypothesis) evidenceFigure() *Figure {
	sizes, x := h.sizes()
	decades := make([]float64, len(h.Trail))
	for i, moment := range h.Trail {
		decades[i] = max(moment.LogE/math.Ln10, leastDecade)
	}
	threshold := plain.Evidence(h.LogThreshold)
	caption := fmt.Sprintf("The e-value is how many times over a bet against the null has paid. It is now %s, and %s is enough to reject.", h.Evidence(), threshold)
	if h.Config.Detect != nil {
		caption = fmt.Sprintf("Evidence that the series has changed. It is now %s, and %s raises an alarm.", h.Evidence(), threshold)
	} else if h.Config.FixedSize() {
		caption = fmt.Sprintf("Only the e-value at %s counts, where %s is enough to reject.", plain.Counted(h.Config.Collection.N, "observation"), threshold)
	}
	return figure(chart.Chart{
		Title: "Evidence over time", X: x, Y: chart.Axis{Label: "e-value", Decades: true},
		Lines: []chart.Line{{X: sizes, Y: decades}},
		Rules: append([]chart.Rule{{Name: "threshold", At: h.LogThreshold / math.Ln10, Ink: chart.Secondary}}, h.decisionRule()...),
	}, caption)
}

func (h Hypothesis) intervalFigure() *Figure {
	s := scale{h.Config}
	sizes, x := h.sizes()
	line, band := chart.Line{Name: "estimate", X: sizes}, chart.Band{Name: "interval", X: sizes}
	rules := s.rules(false)
	// The first intervals are so wide that they would flatten the rest, so they run off the chart.
	var shown []float64
	for _, rule := range rules {
		shown = append(shown, rule.At)
	}
	for _, moment := range h.Trail {
		at, lo, hi := s.place(moment.Estimate, moment.Interval.Tested(h.Config))
		line.Y, band.Lo, band.Hi = append(line.Y, at), append(band.Lo, lo), append(band.Hi, hi)
		if h.sizeOf(moment) >= x.Max/5 || moment.N == h.DecidedAt && !h.Config.Traits().Survival {
			shown = append(shown, at, lo, hi)
		}
	}
	return figure(chart.Chart{
		Title: "The interval over time", X: x, Y: spanning(s.axis(), shown),
		Lines: []chart.Line{line}, Bands: []chart.Band{band}, Rules: append(rules, h.decisionRule()...),
	}, fmt.Sprintf("The %s interval for %s. %s", h.Plain().Level, describe.Parameter(h.Config), h.intervalPromise()))
}

func (h Hypothesis) intervalPromise() string {
	if h.Config.FixedSize() {
		return "It holds only at the planned size."
	}
	return "It holds at every look at once."
}

// spanning fits an axis to those of the values that are finite.
func spanning(axis chart.Axis, values []float64) chart.Axis {
	values = slices.DeleteFunc(values, func(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) })
	if len(values) > 0 {
		lo, hi := slices.Min(values), slices.Max(values)
		axis.Min, axis.Max = lo-(hi-lo)/12, hi+(hi-lo)/12
	}
	return axis
}

// PosteriorFigure draws the capped e-posterior, with the cuts of a loss table if there are any.
func (h Hypothesis) PosteriorFigure(cuts []float64) *Figure {
	if len(h.Posterior) == 0 {
		return nil
	}
	s := scale{h.Config}
	var thetas, values []float64
	for _, d := range h.Posterior {
		if at := s.at(d.Theta); !math.IsInf(at, 0) {
			thetas, values = append(thetas, at), append(values, d.Value)
		}
	}
	rules := s.rules(true)
	if len(cuts) > 0 {
		rules = rules[:1]
		for _, cut := range cuts {
			rules = append(rules, chart.Rule{At: s.at(cut), Vertical: true, Ink: chart.Secondary})
		}
		rules[1].Name = "where the loss changes"
	}
	return figure(chart.Chart{
		Title: "The capped e-posterior", X: s.axis(), Y: chart.Axis{Label: "e-posterior", Max: 1.06},
		Bands: []chart.Band{{X: thetas, Lo: make([]float64, len(thetas)), Hi: values}},
		Lines: []chart.Line{{X: thetas, Y: values}}, Rules: rules,
	}, "How well each value still fits the data: 1 means no evidence against it, and 0.05 means an e-value of 20 against it. It is not a probability density.")
}

// forest collects rows of estimates.
type forest struct {
	rows            []string
	plain, adjusted chart.Whiskers
	shown           []float64
}

func (f *forest) add(to *chart.Whiskers, s State, offset float64, value *float64, in result.Interval) {
	at, lo, hi := scale{s.Config}.place(value, in)
	to.Y, to.X, to.Lo, to.Hi = append(to.Y, float64(len(f.rows)-1)+offset), append(to.X, at), append(to.Lo, lo), append(to.Hi, hi)
	f.shown = append(f.shown, at, lo, hi)
}

func (f *forest) chart(m *config.Monitor, title string) chart.Chart {
	s := scale{m}
	c := chart.Chart{Title: title, Y: chart.Axis{Rows: f.rows}, Rules: s.rules(true)}
	for _, rule := range c.Rules {
		f.shown = append(f.shown, rule.At)
	}
	c.X = spanning(s.axis(), f.shown)
	f.plain.Name, f.plain.Ink, f.plain.Square, f.adjusted.Name = "plain", chart.Muted, true, "adjusted"
	if c.Whiskers = []chart.Whiskers{f.plain}; len(f.adjusted.Y) > 0 {
		c.Whiskers = append(c.Whiskers, f.adjusted)
	}
	return c
}

// adjustmentCaption says what an adjustment rests on.
func adjustmentCaption(a *result.Adjusted) string {
	const why = "An effect reported for crossing a threshold tends to be overstated. The adjusted estimate allows for that"
	if a.Method == empiricalBayes {
		return why + ", by what the whole family shows."
	}
	return why + ", in the data up to the decision; later data count as they are. Its interval is about size, not a second test, and may include the null."
}

func (h Hypothesis) selectionFigure() *Figure {
	if h.Adjusted == nil {
		return nil
	}
	var f forest
	for _, row := range h.Estimates() {
		f.rows = append(f.rows, row.short)
		whiskers := &f.plain
		if row.adjusted {
			whiskers = &f.adjusted
		}
		f.add(whiskers, h.State, 0, row.value, row.interval)
	}
	return figure(f.chart(h.Config, "Plain against adjusted"), adjustmentCaption(h.Adjusted))
}

// ForestRows is the most hypotheses in a forest plot.
const ForestRows = 20

// Forest plots the first states of one monitor, each with its plain and any adjusted estimate.
func Forest(title string, states []State) *Figure {
	if len(states) == 0 || !Estimated(states[0].Config) {
		return nil
	}
	var f forest
	caption := "Each estimate from all data, with its interval."
	for _, s := range states[:min(len(states), ForestRows)] {
		f.rows = append(f.rows, shorten(s.values(), 22))
		if s.Adjusted == nil {
			f.add(&f.plain, s, 0, s.Estimate, s.Plausible())
			continue
		}
		caption = "Plain estimates are from all data. " + adjustmentCaption(s.Adjusted)
		f.add(&f.plain, s, -0.18, s.Estimate, s.Plausible())
		f.add(&f.adjusted, s, 0.18, s.Adjusted.Estimate, s.Adjusted.Interval)
	}
	c := f.chart(states[0].Config, title)
	c.Height = 80 + 28*float64(max(len(f.rows), 3))
	return figure(c, caption)
}

// accrualFigure shows when the observations were made or else received, which is all that a pooled trail holds.
func (h Hypothesis) accrualFigure() *Figure {
	var received, made []result.Accrued
	for _, moment := range h.Trail {
		if !moment.Time.IsZero() {
			made = append(made, result.Accrued{Date: moment.Time, N: moment.N})
		} else if !moment.Received.IsZero() {
			received = append(received, result.Accrued{Date: moment.Received, N: moment.N})
		}
	}
	if made != nil {
		return accrual(made, "observations", "Observations in all arms together, by their own times.")
	}
	return accrual(received, "observations", "Observations in all arms together, by when they were received.")
}
