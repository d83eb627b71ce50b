package report

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/present/chart"
	"github.com/monitord/monitord/internal/result"
)

// seriesChart gathers a detector's values, and the band that it expected them in.
type seriesChart struct {
	values, expected chart.Line
	band             chart.Band
}

func newSeriesChart(m *config.Monitor) *seriesChart {
	c := &seriesChart{values: chart.Line{Name: shorten(m.Outcome(), 30)}}
	c.expected, c.band = chart.Line{Ink: chart.Muted, Dashed: true}, chart.Band{Name: "expected"}
	if m.HasObjective() {
		c.values.Name, c.band.Name = "rate of "+c.values.Name, "within the objective"
	}
	return c
}

func (c *seriesChart) addValue(x, value float64) {
	c.values.X, c.values.Y = append(c.values.X, x), append(c.values.Y, value)
}

func (c *seriesChart) addBand(x, expected, lo, hi float64) {
	if !math.IsNaN(expected) {
		c.expected.X, c.expected.Y = append(c.expected.X, x), append(c.expected.Y, expected)
		c.band.X, c.band.Lo, c.band.Hi = append(c.band.X, x), append(c.band.Lo, lo), append(c.band.Hi, hi)
	}
}

// span is that of the values and of what was expected, with room for as much of the band as is near them.
func (c *seriesChart) span() (lo, hi float64) {
	lo, hi = math.Inf(1), math.Inf(-1)
	for _, values := range [][]float64{c.values.Y, c.expected.Y} {
		for _, value := range values {
			lo, hi = min(lo, value), max(hi, value)
		}
	}
	room, bandLo, bandHi := (hi-lo)/2, lo, hi
	for i := range c.band.X {
		bandLo, bandHi = min(bandLo, c.band.Lo[i]), max(bandHi, c.band.Hi[i])
	}
	lo, hi = max(bandLo, lo-room), min(bandHi, hi+room)
	const margin = 0.04
	return lo - margin*(hi-lo), hi + margin*(hi-lo)
}

func (c *seriesChart) chart(title string, x chart.Axis) chart.Chart {
	lo, hi := c.span()
	drawn := chart.Chart{Title: title, X: x, Y: chart.Axis{Min: lo, Max: hi}, Lines: []chart.Line{c.expected, c.values}}
	if len(c.band.X) > 0 {
		drawn.Bands = []chart.Band{c.band}
	}
	return drawn
}

func clockAxis(m *config.Monitor) chart.Axis {
	location := cmp.Or(m.Detect.Timezone.Location(), time.UTC)
	return chart.Axis{Label: "time, " + location.String(), Clock: location}
}

func unix(t time.Time) float64 { return float64(t.UnixMilli()) / 1e3 }

// seriesFigure plots the latest values, with the onset and the verdict if they are among them.
func (h Hypothesis) seriesFigure() *Figure {
	if len(h.Series) == 0 || h.Change == nil {
		return nil
	}
	first, last := h.Series[0], h.Series[len(h.Series)-1]
	axis, timed := clockAxis(h.Config), last.Time.After(first.Time) && !first.Time.IsZero() || h.Config.HasObjective()
	place := func(n int64, at time.Time) float64 { return unix(at) }
	if !timed {
		axis, place = chart.Axis{Label: "observations", Whole: true}, func(n int64, _ time.Time) float64 { return float64(n) }
	}
	series := newSeriesChart(h.Config)
	for _, p := range h.Series {
		if series.addValue(place(p.N, p.Time), p.Value); p.Expected != nil && p.Band[0] != nil && p.Band[1] != nil {
			series.addBand(place(p.N, p.Time), *p.Expected, *p.Band[0], *p.Band[1])
		}
	}
	c := series.chart("The series", axis)
	mark := func(name string, at float64, ink chart.Ink, pattern chart.Pattern) {
		if at >= series.values.X[0] {
			c.Rules = append(c.Rules, chart.Rule{Name: name, At: at, Vertical: true, Ink: ink, Pattern: pattern})
		}
	}
	if h.Verdict == decision.Alarm || h.Verdict == decision.Resolved {
		mark("onset", place(h.Change.OnsetN, h.Change.Onset), chart.Muted, chart.Dotted)
		mark(h.Verdict.String(), place(h.DecidedAt, h.Time), chart.Secondary, chart.Solid)
	}
	return figure(c, h.seriesCaption(last))
}

func (h Hypothesis) seriesCaption(last result.SeriesPoint) (caption string) {
	if caption = "A single value outside the band raises an alarm, and so does a lasting change within it."; h.Config.HasObjective() {
		caption = "An alarm waits until errors beyond the objective have burnt a part of the budget."
	}
	if !last.Time.IsZero() && (h.Config.Fields.Time != "" || !h.Config.HasObjective()) {
		caption += fmt.Sprintf(" The latest is from %s.", result.ClockTime(h.Config, last.Time))
	}
	if h.Change.Season > 0 {
		caption += fmt.Sprintf(" The band follows a pattern that repeats every %s.", config.Duration(h.Change.Season*1e9))
	}
	return caption
}
