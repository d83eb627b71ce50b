package plan

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/base/plain"
	"github.com/monitord/monitord/internal/present/chart"
)

// SVG draws the power curve and the boundary of the planned collection, beside those of the classical designs.
// A monitor that is planned is drawn at its own horizon, and any other at the one that has the wanted power.
func (p *Plan) SVG() ([]byte, error) {
	if p.Planned == nil || p.Goal != decision.Reject {
		return nil, errors.New("--svg draws a planned collection that aims to reject, and this plan has none")
	}
	horizon := p.Planned.Largest
	if p.drawnHorizon > 0 {
		horizon = p.drawnHorizon
	}
	planned, classical := plannedBoundary(p.sideAlpha), obrienFleming(p.sideAlpha)
	return chart.Stack(p.powerCurve(planned, horizon), p.boundaries(planned, classical, horizon)), nil
}

// powerCurve goes by the normal approximation, scaled so that the horizon for the wanted power has it at the effect.
func (p *Plan) powerCurve(planned boundary, horizon int64) chart.Chart {
	const points, furthest = 30, 1.5
	once := singleLookDrift(p.sideAlpha, p.WantedPower)
	largest, _ := planned.sized(p.sideAlpha, p.WantedPower)
	own := chart.Line{Name: "planned, with a horizon of " + plain.Count(horizon)}
	fixed := chart.Line{Name: "one look at " + plain.Count(p.FixedN), Ink: chart.Muted, Dashed: true}
	for i := range points + 1 {
		times := furthest * float64(i) / points
		power, _ := planned.stops(times * once * math.Sqrt(largest*float64(horizon)/float64(p.Planned.Largest)))
		own.X, own.Y = append(own.X, times*p.Effect), append(own.Y, power)
		fixed.Y = append(fixed.Y, distuv.UnitNormal.CDF(times*once+distuv.UnitNormal.Quantile(p.sideAlpha)))
	}
	fixed.X = own.X
	return chart.Chart{
		Title: "Power against the effect",
		X:     chart.Axis{Label: "true distance from the null"}, Y: chart.Axis{Label: "power", Max: 1},
		Lines: []chart.Line{own, fixed},
		Rules: []chart.Rule{
			{Name: "the effect planned for", At: p.Effect, Vertical: true, Ink: chart.Muted, Pattern: chart.Dotted},
		},
	}
}

func (p *Plan) boundaries(planned, classical boundary, horizon int64) chart.Chart {
	line := func(l chart.Line, b boundary, largest int64) chart.Line {
		for i, z := range b {
			l.X, l.Y = append(l.X, float64(largest)*float64(i+1)/float64(len(b))), append(l.Y, z)
		}
		return l
	}
	once := -distuv.UnitNormal.Quantile(p.sideAlpha)
	return chart.Chart{
		Title: "The boundary",
		X:     chart.Axis{Label: "n", Whole: true},
		Y:     chart.Axis{Label: "z at which it rejects", Max: math.Ceil(classical[0] + 1)},
		Lines: []chart.Line{
			line(chart.Line{Name: "planned"}, planned, horizon),
			line(chart.Line{Name: "O'Brien-Fleming", Ink: chart.Secondary, Dots: true}, classical, p.OBrienFleming.Largest),
		},
		Rules: []chart.Rule{{Name: "one look", At: once, Ink: chart.Muted}},
	}
}
