package web

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/base/plain"
	"github.com/monitord/monitord/internal/present/describe"
	"github.com/monitord/monitord/internal/present/report"
	"github.com/monitord/monitord/internal/result"
)

// shownSegments is how many of a breakdown are drawn. The family's own page has them all.
const shownSegments = 20

type study struct {
	result.Study
	Meaning  result.Meaning
	Sentence string
	Gate     *gateView
	// Metrics leaves out the monitors of segments.
	Metrics    []result.Monitor
	Grid       []metricRow
	Progress   []*progress
	Breakdowns []breakdown
	// Flags say where the data can't be trusted.
	Flags   []string
	Uploads []uploadRow
	History []decisionRow
	Design  describe.Description
}

// metricRow is one metric of the grid, with a cell for each treatment.
type metricRow struct {
	result.Monitor
	Cells []effectCell
}

type effectCell struct {
	report.State
	Arm, Standing string
	Meaning       result.Meaning
	Bar           bar
	// Levels has the treatment's own rate or mean against the control's.
	Levels, Lift string
}

type breakdown struct {
	result.Breakdown
	Monitor, Evidence string
	Rows              []segmentRow
	Total             int64
}

type segmentRow struct {
	result.Segment
	Own, Planned report.Estimate
	Bar          bar
}

var studyLayout = newLayout[study]("study.html")

func (c *call) studyPage() error {
	now := time.Now()
	found, err := c.reader().Study(c.ctx, c.r.PathValue("name"), now)
	if err != nil {
		return err
	}
	first, answer := found.Monitors[0].Config, *found.Recommendation
	s := study{Study: found, Meaning: result.MeaningOf(first, answer), Sentence: result.Sentence(first, answer)}
	var designs []config.Monitor
	for _, m := range found.Monitors {
		if designs = append(designs, *m.Config); m.Config.Role() != config.Segments {
			s.Metrics = append(s.Metrics, m)
		}
	}
	s.Design, s.Uploads = describe.Study(designs), uploadRows(s.Metrics)
	if !answer.Blinded {
		s.addResults(answer)
		s.History, _, err = c.decisionRows(found.Monitors, logRequest{name: s.Name, newest: true, limit: shownHistory})
		if err != nil {
			return err
		}
	}
	if err := s.addProgress(c, now); err != nil {
		return err
	}
	return studyLayout.show(c, http.StatusOK, frame{Title: s.Name, Blinded: first.Blinded}, s)
}

func (s *study) addResults(answer result.Record) {
	if s.Metrics[0].Config.Gate != nil {
		s.Gate = &gateView{Meaning: result.MeaningOfGate(answer.Gate), Release: s.Release}
	}
	for _, m := range s.Metrics {
		row := newMetricRow(m, answer.Treatments)
		for _, cell := range row.Cells {
			if cell.Meaning.Tone == result.Warning || cell.Guard() {
				s.Flags = append(s.Flags, cell.Metric+", arm "+cell.Arm+": "+cell.Sentence())
			}
		}
		s.Grid = append(s.Grid, row)
	}
	for _, b := range answer.Segments {
		i := slices.IndexFunc(s.Metrics, func(m result.Monitor) bool { return m.Config.Member.Metric == b.Metric })
		if i < 0 || len(b.Segments) == 0 {
			continue
		}
		shown := newBreakdown(s.Metrics[i], b)
		s.Breakdowns = append(s.Breakdowns, shown)
		for _, row := range shown.Rows {
			if flag := b.Metric + ", " + row.Key.String() + ": " + row.Reason; row.Reason != "" && !slices.Contains(s.Flags, flag) {
				s.Flags = append(s.Flags, flag)
			}
		}
	}
}

func newMetricRow(m result.Monitor, treatments []result.Treatment) metricRow {
	row, scale := metricRow{Monitor: m}, result.ScaleOf(m.Config)
	var spans []span
	for _, t := range treatments {
		i := slices.IndexFunc(t.Metrics, func(e result.Effect) bool { return e.Metric == m.Config.Member.Metric })
		if i < 0 {
			continue
		}
		e := t.Metrics[i]
		cell := effectCell{
			State: report.State{Config: m.Config, Record: *e.State}, Arm: t.Arm, Standing: t.Standing,
			Meaning: result.MeaningOfEffect(m.Config, e),
		}
		cell.Adjusted = e.Adjusted // which also allows for the pick
		if a := e.Arms; a != nil && a.Control.Mean != nil && a.Treatment.Mean != nil && (scale.Rate || !m.Config.Traits().Labelled) {
			cell.Levels = scale.Level(*a.Treatment.Mean) + " against " + scale.Level(*a.Control.Mean)
		}
		if e.Lift != nil {
			cell.Lift = result.SignedPercent(*e.Lift)
		}
		row.Cells, spans = append(row.Cells, cell), append(spans, span{at: e.Estimate, within: e.Interval, tone: cell.Meaning.Tone})
	}
	if report.Estimated(m.Config) {
		for i, bar := range bars(m.Config, spans) {
			row.Cells[i].Bar = bar
		}
	}
	return row
}

// newBreakdown shows the segments where a guard has fired, and then the largest.
func newBreakdown(m result.Monitor, b result.Breakdown) breakdown {
	segments := slices.Clone(b.Segments)
	slices.SortStableFunc(segments, func(x, y result.Segment) int {
		return cmp.Or(min(len(y.Reason), 1)-min(len(x.Reason), 1), cmp.Compare(y.N, x.N))
	})
	segments = segments[:min(len(segments), shownSegments)]
	shown := breakdown{
		Breakdown: b, Monitor: m.Name + "." + string(config.Segments), Evidence: plain.Evidence(b.LogE), Total: int64(len(b.Segments)),
	}
	spans := make([]span, len(segments))
	for i, segment := range segments {
		spans[i] = span{at: segment.Shrunk.Estimate, within: segment.Shrunk.Interval, other: segment.Estimate, tone: result.Notable}
		if segment.Reason != "" {
			spans[i].tone = result.Warning
		}
	}
	for i, bar := range bars(m.Config, spans) {
		s := segments[i]
		state := report.State{Config: m.Config}
		state.Finding = &result.Finding{Estimate: s.Estimate, Interval: s.Shrunk.Interval, Adjusted: s.Shrunk}
		shown.Rows = append(shown.Rows, segmentRow{s, state.Plain(), state.AfterSelection(), bar.labelledIf(i == len(segments)-1)})
	}
	return shown
}

// addProgress follows, for each metric with a horizon, the treatment that is still being tested and is furthest on.
func (s *study) addProgress(c *call, now time.Time) error {
	for i, m := range s.Metrics {
		if m.Config.Test.Horizon == 0 {
			continue
		}
		state, open := result.Record{Metric: m.Config.Member.Metric, Blinded: true}, s.Blinded
		if s.Blinded {
			pooled, err := c.reader().Hypothesis(c.ctx, m.Name, 0, false)
			if err != nil {
				return err
			}
			state = pooled.Record
		} else {
			for _, cell := range s.Grid[i].Cells {
				running := cell.Verdict == decision.Undecided && cell.Standing != result.Dropped && s.Verdict != decision.Adopt
				if state.Blinded || running && !open || running == open && cell.N > state.N {
					state, open = cell.Record, running
				}
			}
		}
		trail, err := c.reader().Accrual(c.ctx, m.Name, state.Hypothesis)
		if err != nil {
			return err
		}
		if p := progressOf(m, state, open, trail, now); p != nil {
			s.Progress = append(s.Progress, p)
		}
	}
	return nil
}
