package report

import (
	"slices"
	"strings"

	"github.com/monitord/monitord/internal/base/plain"
	"github.com/monitord/monitord/internal/result"
)

// Hypothesis is a state with its history.
type Hypothesis struct {
	State
	Decision      *result.Record
	LogThreshold  float64
	Trail         []result.Moment
	Posterior     []result.Density
	Parts         []result.Part
	Heterogeneity float64
	Series        []result.SeriesPoint
}

// NewHypothesis prepares a hypothesis to be shown.
func NewHypothesis(h result.Hypothesis) Hypothesis {
	return Hypothesis{State{h.Config, h.Record}, h.Decision, h.LogThreshold, h.Trail, h.Posterior, h.Detail.Parts, h.Heterogeneity, h.Series}
}

// Figures draws those that there is something to draw in.
func (h Hypothesis) Figures() (figures []*Figure) {
	switch {
	case h.Blinded:
		figures = []*Figure{h.accrualFigure()}
	case h.N == 0:
	case Estimated(h.Config):
		figures = []*Figure{h.evidenceFigure(), h.intervalFigure(), h.PosteriorFigure(nil), h.selectionFigure(), h.partsFigure()}
	default:
		figures = []*Figure{h.seriesFigure(), h.evidenceFigure()}
	}
	return slices.DeleteFunc(figures, func(f *Figure) bool { return f == nil })
}

// EstimateRow is a row of the table of estimates.
type EstimateRow struct {
	Name, Basis string
	Estimate

	short    string
	adjusted bool
	value    *float64
	interval result.Interval
}

func (h Hypothesis) plainRow(short, name string, r result.Record) EstimateRow {
	return EstimateRow{
		Name: name, Basis: plain.Counted(r.N, "observation") + ", e-value " + plain.Evidence(r.LogE),
		Estimate: State{h.Config, r}.Plain(), short: short, value: r.Estimate, interval: r.Plausible(),
	}
}

// Estimates lists the estimate at the decision, its adjustment, and the estimate from all the data.
func (h Hypothesis) Estimates() (rows []EstimateRow) {
	if !Estimated(h.Config) {
		return nil
	}
	if h.Decision != nil && h.Decision.N < h.N {
		rows = append(rows, h.plainRow("at the decision", "Plain, at the decision", *h.Decision))
	}
	if a := h.Adjusted; a != nil {
		basis := plain.Counted(h.N, "observation")
		if a.Method == empiricalBayes {
			basis += " and the family"
		}
		rows = append(rows, EstimateRow{
			Name: "Adjusted for selection", Basis: basis + ", " + a.Method + " method", Estimate: h.AfterSelection(),
			short: "adjusted", adjusted: true, value: a.Estimate, interval: a.Interval,
		})
	}
	return append(rows, h.plainRow("all data", "Plain, from all data", h.Record))
}

// values is the key without the names of its fields.
func (s State) values() string {
	var values []string
	for _, field := range keyFields(s.Config) {
		values = append(values, s.Key[field])
	}
	return strings.Join(values, ", ")
}
