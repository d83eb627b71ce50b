package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"time"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/api"
	"github.com/monitord/monitord/internal/api/client"
	"github.com/monitord/monitord/internal/base/plain"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/internal/offline/replay"
	"github.com/monitord/monitord/internal/result"
)

type sendCommand struct {
	Data     string        `arg:"" predictor:"file" help:"A CSV, TSV, JSON Lines or JSON file, or - for standard input."`
	Source   string        `required:"" placeholder:"NAME" help:"The source that the monitors read."`
	Name     string        `placeholder:"TEXT" help:"The same rows under the same name count once. Default: the file's name."`
	Patience time.Duration `default:"1m" help:"How long to go on trying while the daemon is busy or away."`
	jsonFlag
	daemonFlags
	fileFlags
}

// sent is what send --json prints.
type sent struct {
	Type       string `json:"type"`
	Source     string `json:"source"`
	Rows       int64  `json:"rows"`
	Unreadable int64  `json:"unreadable"`
}

func (s *sendCommand) Run(ctx context.Context, c *console) error {
	daemon, err := s.client()
	if err != nil {
		return err
	}
	before, err := s.readers(ctx, daemon, 0)
	if _, away := errors.AsType[*net.OpError](err); away && s.Patience > 0 {
		c.notef("%v\nTrying for %s more.", err, s.Patience)
		before, err = s.readers(ctx, daemon, s.Patience)
	}
	if err != nil {
		return err
	}
	upload, err := s.prepare(ctx, c, before)
	if err != nil {
		return err
	}
	defer upload.Close()
	err = daemon.Send(ctx, s.Source, upload, s.Patience, func(batches int64) {
		c.progressf("sent %d%% of %s", 100*batches/upload.Batches, plain.Counted(upload.Rows, "row"))
	})
	if err != nil {
		return fmt.Errorf("%w\nIt is safe to run the same command again: rows that were stored will not count twice", err)
	}
	if s.JSON {
		err = printJSON(c, sent{"sent", s.Source, upload.Rows, upload.UnreadableRows})
	} else {
		err = c.sayf("Sent %s to the source %s.", plain.Counted(upload.Rows, "row"), s.Source)
	}
	if err != nil {
		return err
	}
	err = s.report(ctx, c, daemon, before, upload.Batches)
	if n := upload.UnreadableRows; n > 0 {
		return listRefusals(fmt.Sprintf("could not read %s of %s", plain.Count(n), plain.Counted(upload.Rows, "row")), upload.Unreadable, n)
	}
	return err
}

// readers lists the active monitors of the source. It is empty for a token that may only ingest.
func (s *sendCommand) readers(ctx context.Context, daemon *client.Client, patience time.Duration) ([]result.Monitor, error) {
	list, err := client.Insist[api.Monitors](ctx, daemon, client.Request{Method: http.MethodGet, Path: "/monitors"}, patience)
	if refusal, ok := errors.AsType[*client.Error](err); ok && (refusal.Status == http.StatusForbidden || refusal.Status >= http.StatusTooManyRequests) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var active []config.Monitor
	for _, m := range list.Monitors {
		if m.ArchivedBy == "" {
			active = append(active, *m.Config)
		}
	}
	return slices.DeleteFunc(list.Monitors, func(m result.Monitor) bool { return m.ArchivedBy != "" || m.Config.Source != s.Source }),
		replay.CheckSource(active, s.Source)
}

func (s *sendCommand) prepare(ctx context.Context, c *console, readers []result.Monitor) (*client.Upload, error) {
	var designs []config.Monitor
	for _, m := range readers {
		designs = append(designs, *m.Config)
	}
	file, err := s.open(ctx, c, s.Data, replay.Columns(designs)...)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	for _, m := range readers {
		if err := replay.CheckColumns(m.Config, file); err != nil {
			return nil, fmt.Errorf("%s: %w", file.name, err)
		}
	}
	name := s.Name
	if name == "" {
		name = filepath.Base(s.Data)
	}
	upload, err := client.NewUpload(name, file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; nothing was sent", file.name, err)
	}
	return upload, nil
}

// report says what the monitors made of the source's rows meanwhile. It fails only if one of them could use none.
func (s *sendCommand) report(ctx context.Context, c *console, daemon *client.Client, before []result.Monitor, batches int64) (err error) {
	after, _ := s.readers(ctx, daemon, 0) // the rows are stored, whatever becomes of this
	var refused int64
	for _, m := range after {
		i := slices.IndexFunc(before, func(b result.Monitor) bool { return b.Name == m.Name && b.Run == m.Run })
		if i < 0 {
			continue
		}
		counts := countsSince(before[i].Counts, m.Counts)
		if counts.RepeatedMessages >= batches && counts.Accepted == 0 && batches > 0 {
			c.notef("%s: had these rows already, and did not count them again. If they are new observations, give them another --name.", m.Name)
			continue
		}
		c.notef("%s: %s.", m.Name, countsOf(counts, m.OpenWindows))
		if counts.Refused[intake.ReasonRepeatedUnit] > 0 {
			c.notef("%s keeps the first row of each %s: a repeat changes nothing, even if it is a correction.", m.Name, m.Config.Fields.Unit)
		}
		switch n := total(counts.Refused); {
		case n == 0:
		case counts.Accepted+counts.Duplicates == 0:
			refused, err = max(refused, n), fmt.Errorf("monitor %q accepted no row", m.Name)
		case m.Config.Fields.ID == "" && m.Config.Fields.Unit == "":
			c.notef("%s has no fields.id or fields.unit: send corrected rows on their own, or the rest would count twice.", m.Name)
			fallthrough
		default:
			refused = max(refused, n)
		}
	}
	if refused > 0 {
		s.showRefusals(ctx, c, daemon, min(refused, 5))
	}
	return err
}

func countsSince(before, after intake.Counts) intake.Counts {
	after.Accepted -= before.Accepted
	after.Duplicates -= before.Duplicates
	after.Filtered -= before.Filtered
	after.RepeatedMessages -= before.RepeatedMessages
	for reason, n := range before.Refused {
		after.Refused[reason] -= n
	}
	return after
}

func (s *sendCommand) showRefusals(ctx context.Context, c *console, daemon *client.Client, n int64) {
	c.notef("The daemon keeps refused rows: see monitord refusals --source %s", s.Source)
	query := url.Values{"source": {s.Source}, "newest": {"true"}, "limit": {fmt.Sprint(n)}}
	page, _ := client.Get[api.Refusals](ctx, daemon, "/refusals", query) // blinding may hide them
	for _, r := range slices.Backward(page.Refusals) {
		c.notef("  %s: %.100s", printable(r.Reason), printable(r.Observation))
	}
}
