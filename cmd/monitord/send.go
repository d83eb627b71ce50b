package main

import (
	"cmp"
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
	"github.com/monitord/monitord/internal/result"
	"github.com/monitord/monitord/internal/upload"
)

type sendCommand struct {
	Data     string        `arg:"" predictor:"file" help:"A CSV, JSON, .xlsx or Parquet file, or - for standard input."`
	Source   string        `required:"" placeholder:"NAME" help:"The source that the monitors read."`
	Name     string        `placeholder:"TEXT" help:"The same rows under the same name count once. Default: the file's name."`
	Patience time.Duration `default:"1m" help:"How long to go on trying while the daemon is busy or away."`
	jsonFlag
	uploadFlags
	daemonFlags
	fileFlags
}

// sent is what send --json prints.
type sent struct {
	Type       string `json:"type"`
	Source     string `json:"source"`
	Rows       int64  `json:"rows"`
	Unreadable int64  `json:"unreadable"`
	// Repeated rows came in an earlier file.
	Repeated int64            `json:"repeated,omitzero"`
	Uploads  []upload.Receipt `json:"uploads,omitzero"`
}

func (s *sendCommand) Run(ctx context.Context, c *console) error {
	daemon, err := s.client()
	if err != nil {
		return err
	}
	source, err := s.describeSource(ctx, c, daemon)
	if err != nil {
		return err
	}
	file, err := s.prepare(ctx, c, source)
	if err != nil {
		return err
	}
	defer file.Close()
	before := s.readers(ctx, daemon)
	receipts, parts, err := s.send(ctx, c, daemon, file)
	if err != nil {
		return err
	}
	if err := s.printSent(c, file, receipts); err != nil {
		return err
	}
	err = s.report(ctx, c, daemon, before, parts)
	if n := file.UnreadableRows; n > 0 {
		summary := fmt.Sprintf("could not read %s of %s", plain.Count(n), plain.Counted(file.Sent.Rows, "row"))
		return listRefusals(summary, file.Unreadable, n)
	}
	return err
}

func (s *sendCommand) describeSource(ctx context.Context, c *console, daemon *client.Client) (api.Source, error) {
	request := client.Request{Method: http.MethodGet, Path: client.Path("sources", s.Source)}
	source, err := client.Do[api.Source](ctx, daemon, request)
	if _, away := errors.AsType[*net.OpError](err); away && s.Patience > 0 {
		c.notef("%v\nTrying for %s more.", err, s.Patience)
	}
	if err != nil {
		return client.Insist[api.Source](ctx, daemon, request, s.Patience)
	}
	return source, nil
}

// readers lists the active monitors of the source. It is empty for a token that may only ingest.
func (s *sendCommand) readers(ctx context.Context, daemon *client.Client) []result.Monitor {
	list, _ := client.Get[api.Monitors](ctx, daemon, "/monitors", nil) // they only add to the notes
	return slices.DeleteFunc(list.Monitors, func(m result.Monitor) bool {
		return m.ArchivedBy != "" || !slices.Contains(m.Config.Sources(), s.Source)
	})
}

func (s *sendCommand) prepare(ctx context.Context, c *console, source api.Source) (*upload.File, error) {
	rows, err := s.open(ctx, c, s.Data, source.Needs.Fields()...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	if err := cmp.Or(source.Needs.Check(rows), rows.SelectAll()); err != nil {
		return nil, fmt.Errorf("%s: %w", rows.name, err)
	}
	file, err := upload.Read(ctx, rows, upload.Options{
		Needs: source.Needs, Earlier: source.Files, Name: cmp.Or(s.Name, filepath.Base(s.Data)), Renamed: s.Name != "",
		Confirm: s.Confirm, Complete: s.CloseWindows, AsOf: s.AsOf.Time,
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w; nothing was sent", rows.name, err)
	}
	noteHandling(c, rows.name, file.Handling)
	return file, nil
}

// send returns the receipts of the file's last upload, and the number of parts in all.
func (s *sendCommand) send(
	ctx context.Context, c *console, daemon *client.Client, file *upload.File,
) ([]upload.Receipt, int64, error) {
	var answer api.Stored
	var parts, bytes int64
	for part := range file.Parts() {
		var err error
		answer, err = daemon.SendPart(ctx, s.Source, part, s.Patience)
		if refusal, ok := errors.AsType[*client.Error](err); ok && refusal.Status == http.StatusConflict {
			return nil, 0, err
		} else if err != nil {
			return nil, 0, fmt.Errorf("%w\nIt is safe to run the same command again: rows that were stored will not count twice", err)
		}
		parts, bytes = parts+1, bytes+int64(len(part.Body))
		c.progressf("sent %s MB of %s", plain.Count(bytes/1e6), plain.Counted(file.Sent.Rows, "row"))
	}
	if file.Repeated > 0 && file.Repeated == file.Sent.Rows {
		answer.Uploads = nil // they may be those of the first time
	}
	return answer.Uploads, parts, file.Err()
}

func (s *sendCommand) printSent(c *console, file *upload.File, receipts []upload.Receipt) error {
	if s.JSON {
		return printJSON(c, sent{"sent", s.Source, file.Sent.Rows, file.UnreadableRows, file.Repeated, receipts})
	}
	err := c.sayf("Sent %s to the source %s.", plain.Counted(file.Sent.Rows, "row"), s.Source)
	for _, r := range receipts {
		if r.OfTable() {
			err = cmp.Or(err, c.sayf("%s: %s.", r.Monitor, r.Changes()))
		}
	}
	return err
}

// report says what the monitors made of the source's rows meanwhile. It fails only if one of them could use none.
func (s *sendCommand) report(ctx context.Context, c *console, daemon *client.Client, before []result.Monitor, parts int64) (err error) {
	after := s.readers(ctx, daemon)
	var refused int64
	for _, m := range after {
		i := slices.IndexFunc(before, func(b result.Monitor) bool { return b.Name == m.Name && b.Run == m.Run })
		if i < 0 {
			continue
		}
		counts := countsSince(before[i].Counts, m.Counts)
		if m.Config.Rows == config.Table {
			refused = max(refused, total(counts.Refused))
			continue
		}
		if counts.RepeatedMessages >= parts && counts.Accepted == 0 {
			c.notef("%s: had these rows already, and did not count them again. If they are new observations, give them another --name.", m.Name)
			continue
		}
		c.notef("%s: %s.", m.Name, countsOf(counts, m.OpenWindows))
		if counts.Filtered > 0 && counts.Accepted == 0 {
			c.notef("%s leaves out rows that don't match its where, and rows from before a gate's release began.", m.Name)
		}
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
		c.notef("  %s: %s: %.100s", printable(r.Place()), printable(r.Reason), printable(r.Observation))
	}
}
