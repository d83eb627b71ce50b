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
	Monitors []string `arg:"" optional:"" name:"monitor" help:"Default: all that are not archived."`
	Search   string   `placeholder:"TEXT" help:"Only hypotheses with this text in their key."`
	Verdict  []string `placeholder:"VERDICT" help:"Only hypotheses with one of these verdicts."`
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
	monitors, err := s.choose(ctx, daemon)
	if err != nil {
		return err
	}
	if !s.JSON {
		state := map[bool]string{true: "ready", false: "not ready"}[health.Ready]
		err = c.sayf("The daemon is %s, with %s waiting to be counted.", state, plain.Counted(health.Lag, "message"))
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
	return err
}

func (s *statusCommand) choose(ctx context.Context, daemon *client.Client) ([]result.Monitor, error) {
	if len(s.Monitors) == 0 {
		list, err := client.Get[api.Monitors](ctx, daemon, "/monitors", nil)
		return slices.DeleteFunc(list.Monitors, func(m result.Monitor) bool { return m.ArchivedBy != "" }), err
	}
	monitors := make([]result.Monitor, len(s.Monitors))
	for i, name := range s.Monitors {
		var err error
		if monitors[i], err = client.Get[result.Monitor](ctx, daemon, client.Path("monitors", name), nil); err != nil {
			return nil, err
		}
	}
	return monitors, nil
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
	case m.Config.Gate != nil:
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
