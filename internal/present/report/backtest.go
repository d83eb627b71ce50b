package report

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"time"

	"github.com/monitord/monitord/internal/base/plain"
	"github.com/monitord/monitord/internal/offline/backtest"
	"github.com/monitord/monitord/internal/present/chart"
	"github.com/monitord/monitord/internal/result"
)

//go:embed backtest.html
var backtestPage string

// backtestCharts is how many keys get a chart.
const backtestCharts = 12

// WriteBacktest writes a page that needs no other file.
func WriteBacktest(w io.Writer, b *backtest.Backtest, series []*backtest.Series) error {
	page := template.Must(Parts().Funcs(template.FuncMap{
		"style":  func() template.CSS { return template.CSS(Style + reportStyle) },
		"clock":  func(t time.Time) string { return result.ClockTime(b.Monitor, t) },
		"length": backtest.Length,
		"chart":  func(s *backtest.Series) *Figure { return backtestFigure(b, s) },
	}).Parse(backtestPage))
	shown := series[:min(len(series), backtestCharts)]
	return page.Execute(w, struct {
		*backtest.Backtest
		Total backtest.Total
		Shown []*backtest.Series
		More  int64
	}{b, backtest.Sum(series...), shown, int64(len(series) - len(shown))})
}

func backtestFigure(b *backtest.Backtest, s *backtest.Series) *Figure {
	if len(s.Trace.Buckets) == 0 {
		return nil
	}
	series := newSeriesChart(b.Monitor)
	for _, bucket := range s.Trace.Buckets {
		x := unix(bucket.Time)
		if series.addValue(x, bucket.Least); bucket.Most > bucket.Least {
			series.addValue(x, bucket.Most)
		}
		series.addBand(x, bucket.Expected, bucket.BandLo, bucket.BandHi)
	}
	axis, title := clockAxis(b.Monitor), b.Monitor.Name
	if axis.Min, axis.Max = unix(b.From), unix(b.To); len(s.Key) > 0 {
		title = s.Key.String()
	}
	c := series.chart(title, axis)
	c.Width, c.Height, c.Lines = 940, 340, c.Lines[1:]
	c.Lines[0].Thin = true

	// The alarms run along the top, in a lane for each set.
	const laneShare = 0.06
	lane := laneShare * (c.Y.Max - c.Y.Min)
	if lane == 0 {
		c.Y.Min, c.Y.Max, lane = c.Y.Min-1, c.Y.Max+1, 2*laneShare
	}
	addLane := func(name string, episodes backtest.Episodes, ink chart.Ink, square bool) {
		marks := chart.Whiskers{Name: name, Ink: ink, Square: square}
		for _, e := range episodes {
			marks.Y, marks.X = append(marks.Y, c.Y.Max+lane/2), append(marks.X, unix(e.Start))
			marks.Lo, marks.Hi = append(marks.Lo, unix(e.Start)), append(marks.Hi, unix(e.End))
		}
		c.Whiskers, c.Y.Max = append(c.Whiskers, marks), c.Y.Max+lane
	}
	addLane("monitord's alarms", s.Alarms, chart.Secondary, false)
	caption := pagesText("monitord", s.Alarms)
	if b.Rule != nil {
		addLane("the rule's alerts", s.Alerts, chart.Muted, true)
		caption += " " + pagesText("The rule", s.Alerts)
	}
	return figure(c, caption)
}

func pagesText(who string, episodes backtest.Episodes) string {
	return fmt.Sprintf("%s sends %s, and fires for %s.", who, plain.Counted(len(episodes), "page"), backtest.Length(episodes.Firing()))
}
