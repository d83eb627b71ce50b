package web

import (
	"net/http"
	"slices"
	"strings"

	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/api"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/internal/present/report"
	"github.com/monitord/monitord/internal/result"
)

const (
	listedMonitors  = 100
	recentDecisions = 8
	recentRefusals  = 3
)

type overview struct {
	Health                    api.Health
	Accepted, Refused, Alarms int64
	// Monitors are the first of the Matching ones.
	Monitors    []monitorRow
	Matching    int64
	Studies     []result.Study
	SomeBlinded bool
	Decisions   []decisionRow
	Refusals    []intake.Refusal
}

type monitorRow struct {
	result.Monitor
	// Only is the hypothesis of a monitor that has just the one.
	Only *report.State
	Gate *gateView
}

var overviewLayout = newLayout[overview]("overview.html")

func (c *call) overviewPage() error {
	c.unblind = false
	monitors, err := c.reader().Monitors(c.ctx)
	if err != nil {
		return err
	}
	o := overview{Health: c.health(), SomeBlinded: anyBlinded(monitors)}
	if o.Decisions, _, err = c.decisionRows(monitors, logRequest{newest: true, limit: recentDecisions}); err != nil {
		return err
	}
	refusals, _, err := c.refusals(logRequest{newest: true, limit: recentRefusals})
	if err != nil {
		return err
	}
	o.Refusals = items(refusals)
	for _, s := range result.Studies(monitors) {
		if !s.Archived && len(o.Studies) < listedMonitors {
			o.Studies = append(o.Studies, s)
		}
	}
	slices.SortStableFunc(monitors, func(a, b result.Monitor) int { return urgency(b) - urgency(a) })
	search := strings.ToLower(strings.TrimSpace(c.query.Get("search")))
	for _, m := range monitors {
		if m.ArchivedBy == "" {
			o.Accepted, o.Refused, o.Alarms = o.Accepted+m.Accepted, o.Refused+report.Refused(m.Status), o.Alarms+m.Verdicts[decision.Alarm]
		}
		if !strings.Contains(strings.ToLower(m.Name), search) && !(result.Search{Text: search}).Matches(m.Config) {
			continue
		}
		if o.Matching++; o.Matching <= listedMonitors {
			row, err := c.monitorRow(m)
			if err != nil {
				return err
			}
			o.Monitors = append(o.Monitors, row)
		}
	}
	return overviewLayout.show(c, http.StatusOK, frame{Title: "Overview", Section: "overview"}, o)
}

func urgency(m result.Monitor) int {
	switch {
	case m.ArchivedBy != "":
		return 0
	case m.Verdicts[decision.Alarm]+m.Verdicts[decision.Invalid] > 0:
		return 2
	}
	return 1
}

func (c *call) monitorRow(m result.Monitor) (row monitorRow, err error) {
	row.Monitor = m
	if row.Gate, err = c.gateOf(m); err != nil || m.Blinded || report.IsFamily(m.Config) {
		return row, err
	}
	page, err := c.reader().States(c.ctx, result.Query{Monitor: m.Name, Limit: 1})
	if len(page.States) > 0 && !page.Blinded {
		row.Only = &report.States(page.Config, page.States)[0]
	}
	return row, err
}
