package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/api"
	"github.com/monitord/monitord/internal/api/client"
	"github.com/monitord/monitord/internal/base/plain"
	"github.com/monitord/monitord/internal/base/suggest"
	"github.com/monitord/monitord/internal/result"
)

type monitorsCommand struct {
	List      listMonitors   `cmd:"" default:"withargs" help:"List the monitors, archived ones too."`
	Create    createMonitor  `cmd:"" help:"Create a monitor from a config."`
	Update    updateMonitor  `cmd:"" help:"Change a monitor's loss or routes or, while it has no data, its design."`
	Archive   archiveMonitor `cmd:"" help:"Stop a monitor from reading. Its results stay."`
	Restart   restartMonitor `cmd:"" help:"Begin a new run of a monitor, with no data."`
	Pause     pauseMonitor   `cmd:"" help:"Keep a detector from learning, for a deploy or for maintenance."`
	Resume    resumeMonitor  `cmd:"" help:"End a pause early."`
	Move      moveMonitor    `cmd:"" help:"Move a monitor, with its state, to another partition of a cluster."`
	AcceptGap acceptGap      `cmd:"" help:"Note that the rows which a monitor missed while it was archived are known of."`
	Reload    reloadMonitors `cmd:"" help:"Make the daemon read its config again."`
}

type listMonitors struct {
	searchFlags
	listFlags
}

type listFlags struct {
	jsonFlag
	daemonFlags
}

func (l *listMonitors) Run(ctx context.Context, c *console) error {
	return l.printList(ctx, c, client.Request{Method: http.MethodGet, Path: "/monitors", Query: l.query()})
}

type reloadMonitors struct{ listFlags }

func (r *reloadMonitors) Run(ctx context.Context, c *console) error {
	return r.printList(ctx, c, client.Request{Method: http.MethodPost, Path: "/reload"})
}

func (l *listFlags) printList(ctx context.Context, c *console, request client.Request) error {
	daemon, err := l.client()
	if err != nil {
		return err
	}
	list, err := client.Do[api.Monitors](ctx, daemon, request)
	switch {
	case err != nil:
		return err
	case l.JSON:
		return printJSON(c, list.Monitors...)
	case len(list.Monitors) == 0:
		return c.sayf("There are no monitors.")
	}
	var rows [][]string
	for _, m := range list.Monitors {
		state, verdicts := "active", tally(m.Verdicts)
		if m.ArchivedBy != "" {
			state = "archived"
		}
		if m.Pause.Covers(time.Now()) {
			state += ", not learning"
		}
		if len(m.Placed) > 0 {
			state += " on " + strings.Trim(fmt.Sprint(m.Placed), "[]")
		}
		if m.Conflict != nil {
			state += ", in conflict"
		}
		if m.Blinded {
			verdicts = "blinded"
		}
		rows = append(rows, []string{
			m.Name, state, strconv.Itoa(m.Run), m.Config.Source, string(m.Config.Model.Type), m.Fingerprint,
			plain.Count(m.Accepted), plain.Count(total(m.Refused)), verdicts,
		})
	}
	return c.printTable([]string{"MONITOR", "STATE", "RUN", "SOURCE", "MODEL", "DESIGN", "ACCEPTED", "REFUSED", "VERDICTS"}, rows)
}

// changeFlags are for a command that changes one monitor.
type changeFlags struct {
	Note string `placeholder:"TEXT" help:"Why, for the audit log."`
	jsonFlag
	daemonFlags

	query url.Values // of the command itself
}

// change makes the call, with a design if there is one, and says that it was done.
func (f changeFlags) change(ctx context.Context, c *console, done, method, path string, design *config.Monitor) error {
	if design != nil && design.Member != nil {
		return usagef("%s is a metric of the study %s: use monitord studies", design.Name, design.StudyName())
	}
	m, err := ask[result.Monitor](ctx, f, method, path, design)
	switch {
	case err != nil:
		return err
	case f.JSON:
		return printJSON(c, m)
	}
	if m.Config.Member != nil {
		return c.sayf("%s the study %s (run %d).", done, m.Config.StudyName(), m.Run)
	}
	return c.sayf("%s %s (run %d, design %s).", done, m.Name, m.Run, m.Fingerprint)
}

// designFrom returns the named monitor of a config, or with no name its only one.
func designFrom(path, name string) (*config.Monitor, error) {
	monitors, err := config.LoadMonitors(path)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, m := range monitors {
		names = append(names, m.Name)
	}
	if study := slices.IndexFunc(monitors, func(m config.Monitor) bool { return m.Member != nil && m.StudyName() == name }); study >= 0 {
		return nil, usagef("%s is a study: use monitord studies", name)
	}
	if name == "" && len(names) > 1 {
		return nil, usagef("%s has several monitors, so name one: %s", path, suggest.Fix("", names))
	}
	i := slices.Index(names, cmp.Or(name, names[0]))
	if i < 0 {
		return nil, fmt.Errorf("%s has no monitor named %q: %s", path, name, suggest.Fix(name, names))
	}
	return &monitors[i], nil
}

type createMonitor struct {
	Name   string `arg:"" optional:"" help:"Which monitor of the config, if it has several."`
	Config string `short:"c" required:"" predictor:"file" placeholder:"FILE" help:"The config."`
	changeFlags
}

func (m *createMonitor) Run(ctx context.Context, c *console) error {
	design, err := designFrom(m.Config, m.Name)
	if err != nil {
		return err
	}
	return m.change(ctx, c, "Created", http.MethodPost, "/monitors", design)
}

type updateMonitor struct{ createMonitor }

func (m *updateMonitor) Run(ctx context.Context, c *console) error {
	design, err := designFrom(m.Config, m.Name)
	if err != nil {
		return err
	}
	return m.change(ctx, c, "Updated", http.MethodPut, client.Path("monitors", design.Name), design)
}

type archiveMonitor struct {
	Name string `arg:"" help:"The monitor."`
	changeFlags
}

func (m *archiveMonitor) Run(ctx context.Context, c *console) error {
	return m.change(ctx, c, "Archived", http.MethodPost, client.Path("monitors", m.Name, "archive"), nil)
}

type moveMonitor struct {
	Name string `arg:"" help:"The monitor."`
	To   string `required:"" placeholder:"N" help:"The partition, or one for each shard, with commas."`
	changeFlags
}

func (m *moveMonitor) Run(ctx context.Context, c *console) error {
	m.query = url.Values{"to": {m.To}}
	return m.change(ctx, c, "Moved", http.MethodPost, client.Path("monitors", m.Name, "move"), nil)
}

type acceptGap struct{ archiveMonitor }

func (m *acceptGap) Run(ctx context.Context, c *console) error {
	return m.change(ctx, c, "Accepted the gap of", http.MethodPost, client.Path("monitors", m.Name, "accept-gap"), nil)
}

type restartMonitor struct {
	Name   string `arg:"" help:"The monitor."`
	Config string `short:"c" predictor:"file" placeholder:"FILE" help:"A config with the new run's design. Default: the same design."`
	changeFlags
}

func (m *restartMonitor) Run(ctx context.Context, c *console) (err error) {
	var design *config.Monitor
	if m.Config != "" {
		if design, err = designFrom(m.Config, m.Name); err != nil {
			return err
		}
	}
	return m.change(ctx, c, "Restarted", http.MethodPost, client.Path("monitors", m.Name, "restart"), design)
}
