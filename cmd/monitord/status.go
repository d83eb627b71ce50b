package main

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/monitord/monitord/internal/api"
	"github.com/monitord/monitord/internal/api/client"
	"github.com/monitord/monitord/internal/base/plain"
	"github.com/monitord/monitord/internal/result"
)

type statusCommand struct {
	Monitors []string `arg:"" optional:"" name:"name" help:"Monitors and studies. Default: all that are not archived."`
	Search   string   `placeholder:"TEXT" help:"Only hypotheses with these words, or these field=value pairs, in their key."`
	Verdict  []string `placeholder:"VERDICT" help:"Only hypotheses with one of these verdicts."`
	All      bool     `help:"Print every one in full. Default: a line for each, once there are more than 10."`
	searchFlags
	jsonFlag
	daemonFlags
}

func (s *statusCommand) Run(ctx context.Context, c *console) error {
	daemon, err := s.client()
	if err != nil {
		return err
	}
	health, err := client.Get[api.Health](ctx, daemon, "/status", nil)
	if err != nil {
		return err
	}
	var trouble error
	if len(health.Problems) > 0 {
		trouble = errors.New("the daemon needs attention:\n  " + strings.Join(health.Problems, "\n  "))
	}
	return errors.Join(s.printMonitors(ctx, c, daemon, health), trouble)
}

func (s *statusCommand) printMonitors(ctx context.Context, c *console, daemon *client.Client, health api.Health) error {
	overview, err := s.overview(ctx, daemon)
	if err != nil {
		return err
	}
	brief := len(overview.Summaries) > mostInFull
	var monitors []result.Monitor
	var studies []result.Study
	if !brief {
		if monitors, studies, err = s.choose(ctx, daemon); err != nil {
			return err
		}
	}
	if !s.JSON {
		state := map[bool]string{true: "ready", false: "not ready"}[health.Ready]
		err = c.sayf("The daemon is %s, with %s waiting to be counted.", state, plain.Counted(health.Lag, "message"))
	}
	if err == nil && brief {
		return c.printOverview(overview)
	} else if err == nil && len(overview.Summaries) > 1 {
		err = c.nameAttention(overview)
	}
	for _, m := range monitors {
		if err != nil {
			break
		}
		query := url.Values{"verdict": s.Verdict}
		if s.Search != "" {
			query.Set("search", s.Search)
		}
		if s.JSON {
			err = printPages(ctx, c, daemon, m, query)
		} else {
			err = printFirstPage(ctx, c, daemon, m, query)
		}
	}
	for i := 0; i < len(studies) && err == nil; i++ {
		err = c.showStudy(studies[i], s.JSON, true)
	}
	return err
}

// choose returns the monitors whose states to print, and the studies. A study's table stands for those of its metrics,
// unless JSON or a filter on hypotheses is asked for.
func (s *statusCommand) choose(ctx context.Context, daemon *client.Client) (monitors []result.Monitor, studies []result.Study, err error) {
	names := s.Monitors
	if len(names) == 0 {
		list, err := client.Get[api.Monitors](ctx, daemon, "/monitors", s.query())
		if err != nil {
			return nil, nil, err
		}
		list.Monitors = slices.DeleteFunc(list.Monitors, func(m result.Monitor) bool { return m.ArchivedBy != "" })
		for _, study := range result.Studies(list.Monitors) {
			names = append(names, study.Name)
		}
		monitors = slices.DeleteFunc(list.Monitors, func(m result.Monitor) bool { return m.Config.Member != nil })
	}
	for _, name := range names {
		study, err := getStudy(ctx, daemon, name)
		if err != nil {
			return nil, nil, err
		} else if study == nil {
			m, err := client.Get[result.Monitor](ctx, daemon, client.Path("monitors", name), nil)
			if err != nil {
				return nil, nil, err
			}
			monitors = append(monitors, m)
			continue
		}
		if studies = append(studies, *study); s.JSON || s.Search != "" || len(s.Verdict) > 0 {
			monitors = append(monitors, study.Monitors...)
		}
	}
	return monitors, studies, nil
}

func hypotheses(ctx context.Context, daemon *client.Client, m result.Monitor, query url.Values) (result.Hypotheses, error) {
	return client.Get[result.Hypotheses](ctx, daemon, client.Path("monitors", m.Name, "hypotheses"), query)
}

func printPages(ctx context.Context, c *console, daemon *client.Client, m result.Monitor, query url.Values) error {
	for {
		page, err := hypotheses(ctx, daemon, m, query)
		if err != nil {
			return err
		}
		if err := printJSON(c, page.Hypotheses...); err != nil || page.Next == "" {
			return err
		}
		query.Set("cursor", page.Next)
	}
}

func printFirstPage(ctx context.Context, c *console, daemon *client.Client, m result.Monitor, query url.Values) error {
	query.Set("limit", strconv.Itoa(tableRows))
	if query.Set("order", string(result.ByKey)); m.Hypotheses > tableRows && !m.Blinded {
		query.Set("order", string(result.ByEvidence))
		query.Set("desc", "true")
	}
	page, err := hypotheses(ctx, daemon, m, query)
	if err == nil {
		err = c.sayf("")
	}
	if err != nil {
		return err
	}
	switch err := c.printMonitor(m.Status, page.Hypotheses, page.Next != ""); {
	case err != nil:
		return err
	case m.ArchivedBy != "":
		return c.sayf("It is archived, and reads no more rows.")
	case m.Config.Gate != nil && m.Config.Member == nil:
		return printGate(ctx, c, daemon, m)
	}
	return nil
}

func printGate(ctx context.Context, c *console, daemon *client.Client, m result.Monitor) error {
	gate, err := client.Get[api.Gate](ctx, daemon, client.Path("monitors", m.Name, "gate"), nil)
	if err != nil {
		return err
	}
	subject := "The gate"
	if m.Release != "" {
		subject += " for the release " + m.Release
	}
	return c.sayf("%s says %s.\n  %s", printable(subject), gate.Verdict, printable(gate.Reason))
}
