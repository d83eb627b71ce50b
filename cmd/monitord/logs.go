package main

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/monitord/monitord/internal/api"
	"github.com/monitord/monitord/internal/api/client"
	"github.com/monitord/monitord/internal/base/plain"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/internal/result"
)

// logFlags are for a command that reads one of the daemon's logs.
type logFlags struct {
	Last *int `placeholder:"N" help:"Only the newest N. Default: 40 in a table, and all with --json."`
	jsonFlag
	daemonFlags
}

// logView says how to fetch and show a log.
type logView[Page, Entry any] struct {
	path          string
	filter, value string
	blindable     bool
	open          func(Page) ([]Entry, api.Position)
	header        []string
	cells         func(Entry) []string
}

// print shows the entries, oldest first.
func (v logView[Page, Entry]) print(ctx context.Context, c *console, flags logFlags) error {
	daemon, err := flags.client()
	if err != nil {
		return err
	}
	if flags.JSON && flags.Last == nil {
		return v.pages(ctx, daemon, url.Values{}, func(entries []Entry) (bool, error) { return true, printJSON(c, entries...) })
	}
	last := tableRows
	if flags.Last != nil {
		if last = *flags.Last; last < 1 {
			return usagef("--last must be at least 1")
		}
	}
	var newest []Entry
	query := url.Values{"newest": {"true"}, "limit": {strconv.Itoa(min(last+1, result.DefaultLimit))}}
	if err := v.pages(ctx, daemon, query, func(entries []Entry) (bool, error) {
		newest = append(newest, entries...)
		return len(newest) <= last, nil
	}); err != nil {
		return err
	}
	if len(newest) > last && flags.Last == nil {
		defer c.notef("These are the newest %d; --last or --json prints more.", last)
	}
	newest = newest[:min(len(newest), last)]
	switch slices.Reverse(newest); {
	case flags.JSON:
		return printJSON(c, newest...)
	case len(newest) == 0:
		return c.sayf("There are none%s.", v.caveat(ctx, daemon))
	}
	rows := make([][]string, len(newest))
	for i, entry := range newest {
		rows[i] = v.cells(entry)
	}
	return c.printTable(v.header, rows)
}

// caveat keeps a log that blinding has emptied from passing for one with no entries. It says nothing of what is hidden.
func (v logView[Page, Entry]) caveat(ctx context.Context, daemon *client.Client) string {
	if !v.blindable {
		return ""
	}
	list, _ := client.Get[api.Monitors](ctx, daemon, "/monitors", nil)
	if slices.ContainsFunc(list.Monitors, func(m result.Monitor) bool { return m.Blinded }) {
		return " to show. Those of a blinded monitor need the unblinded role"
	}
	return ""
}

func (v logView[Page, Entry]) pages(ctx context.Context, daemon *client.Client, query url.Values, take func([]Entry) (more bool, err error)) error {
	if v.value != "" {
		query.Set(v.filter, v.value)
	}
	for {
		page, err := client.Get[Page](ctx, daemon, v.path, query)
		if err != nil {
			return err
		}
		entries, position := v.open(page)
		if more, err := take(entries); err != nil || !more || position.Next == "" {
			return err
		}
		query.Set("cursor", position.Next)
	}
}

func timeCell(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}

type decisionsCommand struct {
	Monitor string `placeholder:"NAME" help:"Only those of this monitor."`
	logFlags
}

func (d *decisionsCommand) Run(ctx context.Context, c *console) error {
	return logView[api.Decisions, result.Record]{
		path: "/decisions", filter: "monitor", value: d.Monitor, blindable: true,
		open:   func(p api.Decisions) ([]result.Record, api.Position) { return p.Decisions, p.Position },
		header: []string{"TIME", "HYPOTHESIS", "RUN", "N", "VERDICT", "ESTIMATE", "ADJUSTED", "ID", "NOTE"},
		cells: func(r result.Record) []string {
			var estimate, adjusted string
			if r.Estimate != nil {
				estimate = estimateCell(r.Estimate, r.Interval)
			}
			if r.Adjusted != nil {
				adjusted = estimateCell(r.Adjusted.Estimate, r.Adjusted.Interval)
			}
			return []string{timeCell(r.Time), title(r), strconv.Itoa(r.Run), plain.Count(r.N), verdictOf(r), estimate, adjusted, r.ID, r.Reason}
		},
	}.print(ctx, c, d.logFlags)
}

type refusalsCommand struct {
	Source string `placeholder:"NAME" help:"Only those of this source."`
	logFlags
}

func (r *refusalsCommand) Run(ctx context.Context, c *console) error {
	return logView[api.Refusals, intake.Refusal]{
		path: "/refusals", filter: "source", value: r.Source, blindable: true,
		open:   func(p api.Refusals) ([]intake.Refusal, api.Position) { return p.Refusals, p.Position },
		header: []string{"RECEIVED", "SOURCE", "MONITOR", "WHERE", "REASON", "OBSERVATION"},
		cells: func(r intake.Refusal) []string {
			return []string{timeCell(r.Received), r.Source, r.Monitor, r.Place(), r.Reason, fmt.Sprintf("%.200s", r.Observation)}
		},
	}.print(ctx, c, r.logFlags)
}

type auditCommand struct {
	Monitor string `placeholder:"NAME" help:"Only the entries of this monitor."`
	logFlags
}

func (a *auditCommand) Run(ctx context.Context, c *console) error {
	return logView[api.Audit, catalog.AuditEntry]{
		path: "/audit", filter: "monitor", value: a.Monitor,
		open:   func(p api.Audit) ([]catalog.AuditEntry, api.Position) { return p.Entries, p.Position },
		header: []string{"TIME", "WHO", "ASKED", "RESULT", "MONITOR", "DESIGN", "NOTE"},
		cells: func(e catalog.AuditEntry) []string {
			note := cmp.Or(e.Note, someOf(e.Units), someOf(e.Events))
			return []string{timeCell(e.Time), e.Actor, string(e.Action), e.Effect, e.Monitor, e.Fingerprint, note}
		},
	}.print(ctx, c, a.logFlags)
}

// someOf lists the first few names. --json has them all.
func someOf(names []string) string {
	const shown = 8
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}
