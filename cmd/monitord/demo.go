package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/base/wait"
	"github.com/monitord/monitord/internal/daemon"
	"github.com/monitord/monitord/internal/offline/demo"
	"github.com/monitord/monitord/internal/present/web"
)

type demoCommand struct {
	Listen      string        `default:"127.0.0.1:0" placeholder:"HOST:PORT" help:"The dashboard's address. Default: a free port on loopback."`
	Duration    time.Duration `default:"40s" help:"How long the simulated traffic takes."`
	Seed        uint64        `default:"1" help:"Another seed gives other data."`
	Stay        *bool         `negatable:"" help:"Keep the dashboard up at the end, until Ctrl-C. Default: only on a terminal."`
	PrintConfig bool          `help:"Print the demo's config, as a start for your own, and run nothing."`
	jsonFlag
}

func (d *demoCommand) Run(ctx context.Context, c *console) (err error) {
	if d.PrintConfig {
		_, err := c.out.Write(demo.YAML)
		return err
	}
	monitors, err := demo.Config()
	if err != nil {
		return err
	}
	// A closed pipe or terminal must not leave the folder behind.
	signal.Ignore(syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGHUP)
	defer stop()
	dir, err := os.MkdirTemp("", "monitord-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	running, err := daemon.Start(ctx, daemon.Options{
		Config: monitors, Dir: dir, Listen: d.Listen, Version: buildVersion(),
		Log: slog.New(slog.NewTextHandler(c.err, &slog.HandlerOptions{Level: slog.LevelError})),
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, running.Close()) }()

	show := demoShow{console: c, json: d.JSON, daemon: running, monitors: byName(monitors.Monitors)}
	show.narrate("Dashboard: %s\n\nA study, a trial, an experiment in many segments, a canary and an alert, on %s of simulated traffic.\n", running.URL(), d.Duration)
	if err = show.play(ctx, demo.NewTraffic(d.Seed), d.Duration); err == nil {
		err = show.sumUp(ctx)
	}
	if ctx.Err() != nil {
		return nil // Ctrl-C is how a demo ends
	}
	if err == nil && (d.Stay == nil && c.terminal || d.Stay != nil && *d.Stay) {
		show.narrate("\nThe dashboard stays at %s until you press Ctrl-C.\nmonitord demo --print-config shows the config behind it.", running.URL())
		<-ctx.Done()
	}
	return err
}

// demoShow feeds the daemon and tells what it finds.
type demoShow struct {
	console  *console
	json     bool
	daemon   *daemon.Daemon
	monitors map[string]*config.Monitor
	told     uint64 // the place in the log of the last decision
}

func (s *demoShow) narrate(format string, args ...any) {
	if s.json {
		s.console.notef(format, args...)
	} else {
		_ = s.console.sayf(format, args...) // the next decision would fail too, and say so
	}
}

func (s *demoShow) play(ctx context.Context, traffic *demo.Traffic, duration time.Duration) error {
	start := time.Now()
	for step := range demo.Steps {
		if !wait.For(ctx, time.Until(start.Add(duration/demo.Steps*time.Duration(step)))) {
			return ctx.Err()
		}
		for _, batch := range traffic.Step() {
			if err := s.daemon.Ingest(ctx, batch.Source, "", batch.Body); err != nil {
				return err
			}
		}
		if step%4 == 0 {
			if err := s.tellDecisions(ctx); err != nil {
				return err
			}
		}
		s.console.progressf("%d%% of the traffic sent; watch it at %s", 100*step/demo.Steps, s.daemon.URL())
	}
	if err := s.daemon.Sync(ctx); err != nil {
		return err
	}
	return s.tellDecisions(ctx)
}

// tellDecisions leaves the many segments in which nothing was found to the summary.
func (s *demoShow) tellDecisions(ctx context.Context) error {
	entries, err := s.daemon.Decisions(ctx, web.LogQuery{From: s.told, Limit: 1000})
	for _, entry := range entries {
		switch r := entry.Item; {
		case err != nil:
		case s.json:
			err = printJSON(s.console, r)
		case len(r.Key) == 0 || r.Verdict == decision.Reject:
			err = s.console.printDecision(s.monitors[r.Monitor], r)
		}
		s.told = entry.Seq
	}
	return err
}

func (s *demoShow) sumUp(ctx context.Context) error {
	statuses, err := s.daemon.Monitors(ctx)
	if err != nil || s.json {
		return err
	}
	var rows [][]string
	for _, status := range statuses {
		rows = append(rows, []string{status.Config.Name, tally(status.Verdicts), demo.Truth()[status.Config.Name]})
	}
	s.narrate("")
	return s.console.printTable([]string{"MONITOR", "VERDICTS", "WHAT THE SIMULATION HELD"}, rows)
}
