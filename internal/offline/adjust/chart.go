package adjust

import (
	"cmp"
	"slices"

	"github.com/monitord/monitord/internal/present/chart"
)

// mostDots keeps the picture small, however many rows were selected.
const mostDots = 2000

// Shrinkage draws the adjusted estimate of each selected row against its plain one. Rows of equal precision lie on
// one curve.
func (r *Result) Shrinkage() chart.Chart {
	rows := slices.SortedFunc(slices.Values(r.Winners), func(a, b Row) int { return cmp.Compare(a.Estimate, b.Estimate) })
	dots := chart.Line{Name: "adjusted (" + string(r.Method) + ")", Dots: true}
	for i, shown := 0, min(len(rows), mostDots); i < shown; i++ {
		row := rows[i*(len(rows)-1)/max(shown-1, 1)]
		dots.X, dots.Y = append(dots.X, row.Estimate), append(dots.Y, row.Adjusted.Estimate)
	}
	var ends []float64
	if len(rows) > 0 {
		ends = []float64{min(slices.Min(dots.X), slices.Min(dots.Y)), max(slices.Max(dots.X), slices.Max(dots.Y))}
	}
	return chart.Chart{
		Title: "Adjusted against plain estimates", Width: 640, Height: 480,
		X: chart.Axis{Label: "plain " + r.Describes}, Y: chart.Axis{Label: "adjusted " + r.Describes},
		Lines: []chart.Line{{Name: "no adjustment", X: ends, Y: ends, Ink: chart.Muted, Dashed: true}, dots},
	}
}
