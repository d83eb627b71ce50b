package report

import (
	"fmt"
	"math"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/plain"
	"github.com/monitord/monitord/internal/present/chart"
	"github.com/monitord/monitord/internal/result"
)

// BoundaryFigure draws the estimate against what it would have taken to reject. That is the null, moved by as far as
// the interval reaches from the estimate towards it.
func (h Hypothesis) BoundaryFigure() *Figure {
	if h.Blinded || !Estimated(h.Config) || len(h.Trail) < 2 || h.Config.FixedSize() {
		return nil
	}
	s := scale{h.Config}
	sizes, x := h.sizes()
	null := s.at(*h.Config.Test.NullValue)
	estimate := chart.Line{Name: "estimate", X: sizes}
	upper := chart.Line{Name: "boundary", X: sizes, Ink: chart.Secondary, Dashed: true}
	lower := chart.Line{X: sizes, Ink: chart.Secondary, Dashed: true}
	shown := []float64{null}
	for i, moment := range h.Trail {
		at, lo, hi := s.place(moment.Estimate, moment.Interval.Tested(h.Config))
		estimate.Y, upper.Y, lower.Y = append(estimate.Y, at), append(upper.Y, null+at-lo), append(lower.Y, null+at-hi)
		if sizes[i] >= sizes[len(sizes)-1]/5 {
			shown = append(shown, at, upper.Y[i], lower.Y[i])
		}
	}
	return figure(chart.Chart{
		Title: "The boundary", X: x, Y: spanning(s.axis(), shown), Lines: []chart.Line{estimate, upper, lower},
		Rules: append(s.rules(false), h.decisionRule()...),
	}, "The estimate at each look, and about what it had to pass to reject. The e-value decides.")
}

// SinceLastLook compares a table's result with that of the upload before, if there was one.
func (h Hypothesis) SinceLastLook() string {
	if h.Blinded || h.Config.Rows != config.Table || len(h.Trail) < 2 {
		return ""
	}
	then, now := h.Trail[len(h.Trail)-2], h.Trail[len(h.Trail)-1]
	say := func(m result.Moment) string {
		size := plain.Count(m.N) + " analysed"
		if h.Config.Traits().Survival {
			size += ", " + plain.Counted(m.Events, "event")
		}
		return fmt.Sprintf("%s, estimate %s, e-value %s", size, h.estimate(m.Estimate, m.Interval, 0).Value, plain.Evidence(m.LogE))
	}
	return fmt.Sprintf("At the look before: %s. Now: %s.", say(then), say(now))
}

// partsFigure is the forest plot of a combination.
func (h Hypothesis) partsFigure() *Figure {
	if len(h.Parts) == 0 || len(h.Parts) > 3*ForestRows {
		return nil
	}
	var f forest
	for _, part := range h.Parts {
		f.rows = append(f.rows, shorten(part.Monitor, 22))
		f.add(&f.plain, h.State, 0, part.Estimate, part.Interval)
	}
	f.rows = append(f.rows, "together")
	f.add(&f.plain, h.State, 0, h.Estimate, h.Plausible())
	c := f.chart(h.Config, "Each study, and all together")
	c.Height = 80 + 28*float64(len(f.rows))
	verdict := "which does not show that they differ"
	if h.Heterogeneity >= -math.Log(h.Alpha) {
		verdict = "which shows that they differ"
	}
	return figure(c, fmt.Sprintf("Heterogeneity: the e-value against one effect in all of them is %s, %s.", plain.Evidence(h.Heterogeneity), verdict))
}
