package web

import (
	"net/http"
	"slices"

	"github.com/monitord/monitord/internal/api"
	"github.com/monitord/monitord/internal/result"
)

const (
	recentDecisions = 6
	mostSummaries   = 1000
)

type overview struct {
	Health                    api.Health
	Accepted, Refused, Alarms int64
	FailedGates               int64
	Stages                    []stageCount
	// Attention and Others together are one page of those that match.
	Attention, Others []result.Summary
	Pages             pager
	SomeBlinded       bool
	Decisions         []decisionRow
}

type stageCount struct {
	Stage result.Stage
	Name  string
	Count int64
}

var stageNames = map[result.Stage]string{
	result.NeedsAPerson: "Need a person", result.Decided: "Decided", result.UnderWay: "Running", result.Archived: "Archived",
}

var overviewLayout = newLayout[overview]("overview.html")

// summaries are blinded for everyone, like any list of monitors.
func (c *call) summaries() ([]result.Monitor, []result.Summary, error) {
	monitors, err := c.blindReader().Monitors(c.ctx)
	if err != nil {
		return nil, nil, err
	}
	flags, err := c.backend.Flags(c.ctx)
	return monitors, result.Summarise(monitors, flags), err
}

// narrow keeps the summaries that the query asks for, and counts by stage those that its search matches.
func (c *call) narrow(all []result.Summary) (kept []result.Summary, stages map[result.Stage]int64, err error) {
	search, stage := c.search(), result.Stage(c.query.Get("stage"))
	if stage != "" && !slices.Contains(result.Stages, stage) {
		return nil, nil, refuse(http.StatusBadRequest, "the stage %.80q is not one of %v", stage, result.Stages)
	}
	stages = map[result.Stage]int64{}
	for _, s := range all {
		if !search.Matches(s.Monitors[0].Config) {
			continue
		}
		if stages[s.Stage]++; stage == "" || s.Stage == stage {
			kept = append(kept, s)
		}
	}
	return kept, stages, nil
}

func (c *call) getOverview() error {
	limit, err := c.limit(rowsPerPage, mostSummaries)
	if err != nil {
		return err
	}
	_, all, err := c.summaries()
	if err != nil {
		return err
	}
	kept, stages, err := c.narrow(all)
	if err != nil {
		return err
	}
	kept = kept[:min(len(kept), limit)]
	if err := c.blindReader().Explain(c.ctx, kept); err != nil {
		return err
	}
	return c.reply(api.Overview{Summaries: kept, Stages: stages})
}

func (c *call) overviewPage() error {
	c.unblind = false
	monitors, all, err := c.summaries()
	if err != nil {
		return err
	}
	o := overview{Health: c.health(), SomeBlinded: anyBlinded(monitors)}
	o.addUp(all)
	if o.Decisions, _, err = c.decisionRows(monitors, logRequest{newest: true, limit: recentDecisions}); err != nil {
		return err
	}
	kept, stages, err := c.narrow(all)
	if err != nil {
		return err
	}
	for _, stage := range result.Stages {
		o.Stages = append(o.Stages, stageCount{stage, stageNames[stage], stages[stage]})
	}
	f := frame{Title: "Overview", Section: "overview", call: c}
	o.Pages = f.pager(len(kept), "")
	kept = kept[o.Pages.from:o.Pages.to]
	if err := c.reader().Explain(c.ctx, kept); err != nil {
		return err
	}
	for _, s := range kept {
		if s.Stage == result.NeedsAPerson {
			o.Attention = append(o.Attention, s)
		} else {
			o.Others = append(o.Others, s)
		}
	}
	return overviewLayout.show(c, http.StatusOK, f, o)
}

func (o *overview) addUp(all []result.Summary) {
	for _, s := range all {
		if s.Stage == result.Archived {
			continue
		}
		o.Accepted, o.Refused, o.Alarms = o.Accepted+s.Accepted, o.Refused+s.Refused, o.Alarms+s.Alarms
		if s.GateFailed {
			o.FailedGates++
		}
	}
}
