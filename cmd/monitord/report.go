package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/api/client"
	"github.com/monitord/monitord/internal/base/plain"
	"github.com/monitord/monitord/internal/offline/replay"
	"github.com/monitord/monitord/internal/present/report"
	"github.com/monitord/monitord/internal/result"
)

type reportCommand struct {
	Data    []string `arg:"" optional:"" predictor:"file" help:"Data files, as for replay. With none, the report is on a running daemon."`
	Config  string   `short:"c" predictor:"file" placeholder:"FILE" help:"The config, for a data file."`
	Output  string   `short:"o" predictor:"file" placeholder:"FILE" help:"Where to write the report. Default: standard output."`
	Monitor []string `short:"m" placeholder:"NAME" help:"The monitors to report on. Default: all that are not archived."`
	Closed  bool     `xor:"kind" help:"Show results by arm, for the committee alone."`
	Open    bool     `xor:"kind" help:"Show only pooled counts and the design. This is the default."`
	Title   string   `help:"The name of the study."`
	CSV     bool     `name:"csv" help:"Write the table of every hypothesis in place of HTML. An output named *.csv does so too."`
	replayFlags
	daemonFlags
}

func (r *reportCommand) Run(ctx context.Context, c *console) error {
	r.CSV = r.CSV || strings.EqualFold(filepath.Ext(r.Output), ".csv")
	switch {
	case (len(r.Data) == 0) != (r.Config == ""):
		return usagef("give both -c CONFIG and a data file, or neither to report on a running daemon")
	case strings.EqualFold(filepath.Ext(r.Output), ".pdf"):
		return usagef("a report is HTML: write it to a .html file, and print that to PDF from a browser")
	case slices.ContainsFunc(r.Data, r.overwrites), sameFile(r.Output, r.Config):
		return usagef("the report would overwrite %s: give -o another name", r.Output)
	case len(r.Data) == 0 && !r.AsOf.IsZero():
		return usagef("a daemon reports on the present: for --as-of, give -c CONFIG and the data file")
	case len(r.Data) == 0:
		return r.fromDaemon(ctx, c)
	}
	return r.fromFile(ctx, c)
}

func (r *reportCommand) overwrites(argument string) bool {
	_, path := splitSource(argument)
	return sameFile(r.Output, path)
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

func (r *reportCommand) fromDaemon(ctx context.Context, c *console) error {
	daemon, err := r.client()
	if err != nil {
		return err
	}
	request := client.Request{Method: http.MethodGet, Path: "/report", Query: url.Values{"monitor": r.Monitor, "title": {r.Title}}}
	if r.Closed {
		request.Query.Set("closed", "true")
	}
	if r.CSV {
		request.Path += ".csv"
	}
	body, err := daemon.Open(ctx, request)
	if err != nil {
		return err
	}
	defer body.Close()
	return r.write(c, func(w io.Writer) error {
		_, err := io.Copy(w, body)
		return err
	})
}

func (r *reportCommand) fromFile(ctx context.Context, c *console) error {
	monitors, err := config.LoadMonitors(r.Config)
	if err != nil {
		return err
	}
	replayed, err := r.replay(ctx, c, replay.Options{Monitors: monitors, History: r.Closed && !r.CSV, Hash: true}, r.Data...)
	if err != nil {
		return err
	}
	defer replayed.Close()
	options := report.Options{
		Monitors: r.Monitor, Closed: r.Closed, Title: r.Title,
		Data: describeFiles(replayed.Files) + r.AsOf.upTo(), Version: buildVersion(), Now: time.Now(),
	}
	made, err := report.New(ctx, result.OfEngine(replayed.Engine), options)
	if err != nil {
		return err
	}
	write := made.WriteHTML
	if r.CSV {
		write = made.WriteCSV
	}
	if err := r.write(c, func(w io.Writer) error { return write(ctx, w) }); err != nil {
		return err
	}
	return refusedRows(replayed)
}

func describeFiles(files []replay.File) string {
	var names []string
	for _, file := range files {
		name := file.Name
		if name != nameOfPath("-") {
			name = "the file " + filepath.Base(name)
		}
		names = append(names, fmt.Sprintf("%s (SHA-256 %s)", name, file.SHA256))
	}
	return plain.List(names, "and")
}

// write leaves an earlier report as it is unless the new one is whole.
func (r *reportCommand) write(c *console, write func(io.Writer) error) error {
	if r.Output == "" || r.Output == "-" {
		return c.print(write)
	}
	var whole bytes.Buffer
	if err := write(&whole); err != nil {
		return err
	}
	kind, mode := "open report, with no results (--closed shows them),", os.FileMode(0o666)
	if r.Closed {
		kind, mode = "closed report", 0o600
	}
	if err := os.WriteFile(r.Output, whole.Bytes(), mode); err != nil {
		return err
	}
	c.notef("Wrote the %s to %s.", kind, r.Output)
	return nil
}
