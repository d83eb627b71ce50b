package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/plain"
	"github.com/monitord/monitord/internal/base/suggest"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/internal/offline/backtest"
	"github.com/monitord/monitord/internal/offline/replay"
	"github.com/monitord/monitord/internal/present/report"
	"github.com/monitord/monitord/internal/result"
	"github.com/monitord/monitord/stream/row"
)

type backtestCommand struct {
	Data    []string        `arg:"" optional:"" predictor:"file" help:"Files to run over. Default: the Prometheus of the monitor's source."`
	Config  string          `short:"c" required:"" predictor:"file" placeholder:"FILE" help:"The config."`
	Monitor string          `placeholder:"NAME" help:"Which monitor of the config, if it has several detectors."`
	From    pastTime        `placeholder:"TIME" help:"Prometheus: a date or a time, or how long before --to, such as 30d. Default: 14d."`
	To      pastTime        `placeholder:"TIME" help:"Prometheus: a date or a time, or how long ago. Default: now."`
	Rule    string          `xor:"rule" placeholder:"EXPR" help:"A rule to compare with: PromQL, or a threshold on the monitor's values such as '> 200'."`
	For     config.Duration `placeholder:"TIME" help:"How long --rule must hold before it fires."`
	Rules   string          `xor:"rule" predictor:"file" placeholder:"FILE" help:"A rule file of Prometheus with the alert to compare with."`
	Alert   string          `placeholder:"NAME" help:"Which alert of --rules, if it has several."`
	Output  string          `short:"o" default:"backtest.html" predictor:"file" placeholder:"FILE" help:"Where to write the chart. Default: backtest.html."`
	jsonFlag
	fileFlags
}

// pastTime is a moment, or a length of time before another.
type pastTime struct {
	at  time.Time
	ago config.Duration
}

func (t *pastTime) UnmarshalText(text []byte) (err error) {
	if t.ago.UnmarshalText(text) == nil {
		return nil
	}
	if t.at, err = (row.Cell{Kind: row.Text, Text: text}).Time(); err != nil {
		return fmt.Errorf("%q is neither a time, such as 2026-03-31T12:00:00Z, nor a length of time, such as 30d", text)
	}
	return nil
}

func (t pastTime) before(end time.Time) time.Time {
	return cmp.Or(t.at, end.Add(-time.Duration(t.ago)))
}

func (b *backtestCommand) Run(ctx context.Context, c *console) error {
	inputs := slices.Concat(b.Data, []string{b.Config, b.Rules})
	if slices.ContainsFunc(inputs, func(path string) bool { return sameFile(b.Output, path) }) {
		return usagef("the chart would overwrite %s: give -o another name", b.Output)
	}
	rule, err := b.rule()
	if err != nil {
		return err
	}
	monitor, err := b.detector()
	if err != nil {
		return err
	}
	test, err := backtest.New(monitor, rule)
	if err != nil {
		return err
	}
	run := b.overPrometheus
	if len(b.Data) > 0 {
		run = b.overFiles
	}
	refused, err := run(ctx, c, test)
	if err != nil {
		return err
	}
	if test.From.IsZero() {
		return errors.Join(fmt.Errorf("monitor %q got no values: check its query, its fields and the range", monitor.Name), refused)
	}
	series := test.Finish()
	if err := b.print(c, test, series); err != nil {
		return err
	}
	var page bytes.Buffer
	if err := report.WriteBacktest(&page, test, series); err != nil {
		return err
	}
	if err := os.WriteFile(b.Output, page.Bytes(), 0o666); err != nil {
		return err
	}
	c.notef("Wrote the chart to %s.", b.Output)
	return refused
}

func (b *backtestCommand) rule() (*backtest.Rule, error) {
	switch {
	case b.For > 0 && b.Rule == "":
		return nil, usagef("--for goes with --rule")
	case b.Alert != "" && b.Rules == "":
		return nil, usagef("--alert goes with --rules")
	case b.Rule != "":
		return backtest.NewRule(b.Rule, time.Duration(b.For))
	case b.Rules == "":
		return nil, nil
	}
	content, err := os.ReadFile(b.Rules)
	if err != nil {
		return nil, err
	}
	rule, err := backtest.ReadRule(content, b.Alert)
	if err != nil {
		return nil, fmt.Errorf("%s %w", b.Rules, err)
	}
	return rule, nil
}

// detector returns the monitor that is named, or else the config's only detector.
func (b *backtestCommand) detector() (*config.Monitor, error) {
	monitors, err := config.LoadMonitors(b.Config)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, m := range monitors {
		if m.Detect != nil {
			names = append(names, m.Name)
		}
	}
	switch {
	case b.Monitor != "":
		return designFrom(b.Config, b.Monitor)
	case len(names) == 0:
		return nil, fmt.Errorf("%s has no monitor with detect: replay runs tests over a file", b.Config)
	case len(names) > 1:
		return nil, usagef("%s has several detectors, so name one with --monitor: %s", b.Config, suggest.Fix("", names))
	}
	return designFrom(b.Config, names[0])
}

func (b *backtestCommand) overFiles(ctx context.Context, c *console, test *backtest.Backtest) (refused, err error) {
	switch {
	case b.From != pastTime{} || b.To != pastTime{}:
		return nil, usagef("--from and --to are for a Prometheus: a file is read whole")
	case test.Rule.IsPromQL():
		return nil, usagef("a file can't answer PromQL: give a threshold on the monitor's values, as in --rule '> 200'")
	case test.Monitor.Fields.Time == "":
		return nil, fmt.Errorf("a backtest goes by the time of each row: set fields.time in monitor %q", test.Monitor.Name)
	}
	options := replay.Options{Monitors: []config.Monitor{*test.Monitor}, OnValue: test.OnValue, OnDecision: test.OnDecision}
	replayed, err := replayFlags{fileFlags: b.fileFlags}.replay(ctx, c, options, b.Data...)
	if err != nil {
		return nil, err
	}
	defer replayed.Close()
	return refusedRows(replayed), nil
}

func (b *backtestCommand) overPrometheus(ctx context.Context, c *console, test *backtest.Backtest) (refused, err error) {
	source, err := config.LoadPrometheus(b.Config, test.Monitor.Source)
	if err != nil {
		return nil, err
	}
	if source == nil {
		return nil, usagef("monitor %q doesn't read a Prometheus: give a file to run it over", test.Monitor.Name)
	}
	const defaultLength = config.Duration(14 * 24 * time.Hour)
	ready := time.Now().Add(-time.Duration(source.Delay)).Truncate(time.Second).UTC()
	r := backtest.Range{Source: source, To: slices.MinFunc([]time.Time{b.To.before(ready), ready}, time.Time.Compare)}
	if r.From = cmp.Or(b.From, pastTime{ago: defaultLength}).before(r.To); !r.From.Before(r.To) {
		return nil, usagef("--from must be before --to, and in the past")
	}
	r.Progress = func(what string, share float64) { c.progressf("read %.0f%% of %s", 100*share, what) }
	refusals, err := test.Poll(ctx, r)
	if refusals.Count > 0 {
		refused = fmt.Errorf("refused %s; the first: %s", plain.Counted(refusals.Count, "row"), printable(refusals.First.Reason))
	}
	return refused, err
}

// backtestRecord is what --json prints for each key.
type backtestRecord struct {
	Type    string         `json:"type"`
	Monitor string         `json:"monitor"`
	Key     intake.Key     `json:"key"`
	N       int64          `json:"n"`
	Alarms  backtestPages  `json:"monitord"`
	Alerts  *backtestPages `json:"rule,omitzero"`
}

type backtestPages struct {
	Pages    int               `json:"pages"`
	Seconds  float64           `json:"firing_seconds"`
	Episodes backtest.Episodes `json:"episodes"`
}

func pagesOf(e backtest.Episodes) backtestPages {
	return backtestPages{len(e), e.Firing().Seconds(), e}
}

func (b *backtestCommand) print(c *console, test *backtest.Backtest, series []*backtest.Series) error {
	m := test.Monitor
	if b.JSON {
		records := make([]backtestRecord, len(series))
		for i, s := range series {
			if records[i] = (backtestRecord{"backtest", m.Name, s.Key, s.Values, pagesOf(s.Alarms), nil}); test.Rule != nil {
				records[i].Alerts = new(pagesOf(s.Alerts))
			}
		}
		return printJSON(c, records...)
	}
	err := c.sayf("%s, from %s to %s", m.Name, result.ClockTime(m, test.From), result.ClockTime(m, test.To))
	shown := series[:min(len(series), tableRows)]
	header, rows := []string{"KEY", "PAGES", "FIRING", "RULE PAGES", "RULE FIRING"}, [][]string{}
	addRow := func(name string, t backtest.Total) {
		cells := []string{name, strconv.Itoa(t.Pages), backtest.Length(t.Firing), strconv.Itoa(t.RulePages), backtest.Length(t.RuleFiring)}
		rows = append(rows, cells[:len(header)])
	}
	if test.Rule == nil {
		header = header[:3]
	}
	for _, s := range shown {
		if len(m.By) > 0 {
			addRow(cmp.Or(s.Key.String(), "none"), backtest.Sum(s))
		}
		for _, alarm := range s.Alarms[:min(len(s.Alarms), tableRows/len(shown))] {
			err = errors.Join(err, c.sayf("  %s", printable(keyPrefix(s.Key)+alarm.Summary)))
		}
	}
	addRow("all", backtest.Sum(series...))
	return errors.Join(err, c.sayf(""), c.printTable(header, rows))
}

func keyPrefix(key intake.Key) string {
	if len(key) == 0 {
		return ""
	}
	return key.String() + ": "
}
