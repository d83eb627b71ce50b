package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/plain"
	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/internal/offline/replay"
	"github.com/monitord/monitord/internal/result"
	"github.com/monitord/monitord/internal/upload"
)

// tableRows is how many hypotheses of a monitor people are shown.
const tableRows = 40

type replayCommand struct {
	Data   []string `arg:"" predictor:"file" help:"CSV, JSON, .xlsx or Parquet files, in order; - is standard input. SOURCE=FILE gives a file to one source."`
	Config string   `short:"c" required:"" predictor:"file" placeholder:"FILE" help:"The config."`
	jsonFlag
	replayFlags
}

// replayFlags are for a command that runs monitors over a file.
type replayFlags struct {
	Source string `placeholder:"NAME" help:"Run only the monitors of this source."`
	Live   bool   `help:"Take the rows as they come, however they are sorted, and print each decision at once."`
	uploadFlags
	fileFlags
}

// replay runs the monitors over files. The caller closes the result, and ends with its refusedRows.
func (f replayFlags) replay(ctx context.Context, c *console, options replay.Options, paths ...string) (*replay.Result, error) {
	var inputs []replay.Input
	for i, argument := range paths {
		source, path := splitSource(argument)
		if path == "-" && slices.ContainsFunc(inputs[:i], func(in replay.Input) bool { return in.Name == nameOfPath(path) }) {
			return nil, usagef("standard input can be read only once")
		}
		content, closer, err := openContent(ctx, c, path)
		if err != nil {
			return nil, err
		}
		defer closer.Close()
		inputs = append(inputs, replay.Input{Name: nameOfPath(path), Source: source, Content: content})
	}
	options.Source, options.Live, options.Reading = f.Source, f.Live, f.options(nil)
	options.CloseWindows, options.Confirm, options.AsOf = f.CloseWindows, f.Confirm, f.AsOf.Time
	replayed, err := replay.RunFiles(ctx, options, inputs...)
	if err != nil {
		return nil, err
	}
	if replayed.Rows == 0 {
		c.notef("%s has no rows%s.", inputs[len(inputs)-1].Name, f.AsOf.upTo())
	}
	for _, file := range replayed.Files {
		noteHandling(c, file.Name, file.Handling)
		if file.Unsorted && !f.Live {
			c.notef("%s is out of time order, or sorted by arm or outcome, and was read as it came. "+
				"Save it to a file, and replay that.", file.Name)
		}
		for _, r := range file.Receipts {
			if r.OfTable() && r.Applied {
				c.notef("%s: %s: %s.", r.Monitor, file.Name, r.Changes())
			}
		}
	}
	for _, s := range replayed.Engine.Monitors() {
		if s.OpenWindows > 0 {
			c.notef("%s: %s still open when the file ends, and not counted. If the file holds all their events, pass --close-windows.",
				s.Config.Name, plain.Counted(s.OpenWindows, "window"))
		}
		if s.Accepted == 0 && s.Filtered > 0 && total(s.Refused) == 0 {
			c.notef("%s: no row matches its where.", s.Config.Name)
		}
	}
	return replayed, nil
}

// splitSource reads SOURCE=FILE. A file that has such a name, as those of a partitioned table do, is just that.
func splitSource(argument string) (source, path string) {
	source, path, found := strings.Cut(argument, "=")
	if _, err := os.Stat(argument); !found || err == nil || !config.ValidName(source) {
		return "", argument
	}
	return source, path
}

// refusedRows returns an error that names the refused tables and the first refused rows, if there were any.
func refusedRows(replayed *replay.Result) (err error) {
	for _, file := range replayed.Files {
		if refusal := upload.Refusal(file.Receipts, "pass --confirm"); refusal != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", file.Name, refusal))
		}
	}
	if replayed.RefusedRows == 0 {
		return err
	}
	first := slices.Clone(replayed.Refusals)
	for i := 0; i < len(first) && len(replayed.Files) == 1; i++ {
		first[i].File = ""
	}
	summary := fmt.Sprintf("refused %s of %s", plain.Count(replayed.RefusedRows), plain.Counted(replayed.Rows, "row"))
	return errors.Join(err, listRefusals(summary, first, replayed.RefusedRows))
}

func listRefusals(summary string, first []intake.Refusal, rows int64) error {
	lines := map[string]bool{}
	for _, r := range first {
		lines[r.Place()] = true
		summary += fmt.Sprintf("\n  %s: %s", printable(r.Place()), printable(r.Reason))
		if r.Monitor != "" {
			summary += " (" + r.Monitor + ")"
		}
	}
	if more := rows - int64(len(lines)); more > 0 {
		summary += "\n  and " + plain.Count(more) + " more"
	}
	return errors.New(summary)
}

func (r *replayCommand) Run(ctx context.Context, c *console) error {
	monitors, err := config.LoadMonitors(r.Config)
	if err != nil {
		return err
	}
	designs, decided := byName(monitors), false
	replayed, err := r.replay(ctx, c, replay.Options{Monitors: monitors, OnDecision: func(record result.Record) error {
		if decided = true; r.JSON {
			return printJSON(c, record)
		}
		return c.printDecision(designs[record.Monitor], record)
	}}, r.Data...)
	if err != nil {
		return err
	}
	defer replayed.Close()
	for _, status := range replayed.Engine.Monitors() {
		if r.JSON {
			err = printAllStates(ctx, c, replayed, status)
		} else if status.Config.Member == nil {
			err = printSomeStates(c, replayed, status, decided)
			decided = true
		}
		if err != nil {
			return err
		}
	}
	if err := printStudies(ctx, c, result.OfEngine(replayed.Engine), r.JSON, decided); err != nil {
		return err
	}
	return refusedRows(replayed)
}

func printAllStates(ctx context.Context, c *console, replayed *replay.Result, status engine.Status) error {
	printed := 0
	for page, err := range replayed.States(status.Config.Name) {
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		if err := printJSON(c, page...); err != nil {
			return err
		}
		printed += len(page)
		c.progressf("printed %s of %s", plain.Count(printed), plain.Counted(status.Hypotheses, "state"))
	}
	return nil
}

// printSomeStates prints all of a small monitor, and of a large one the hypotheses with the most evidence.
func printSomeStates(c *console, replayed *replay.Result, status engine.Status, afterBlankLine bool) error {
	query := result.Query{Monitor: status.Config.Name, Limit: tableRows, Order: result.ByKey}
	if status.Hypotheses > tableRows {
		query.Order, query.Descending = result.ByEvidence, true
	}
	view, err := query.Run(replayed.Engine)
	if err != nil {
		return err
	}
	states, err := replayed.Renderer.States(view)
	if err == nil && afterBlankLine {
		err = c.sayf("")
	}
	if err != nil {
		return err
	}
	return c.printMonitor(status, states, view.Next != "")
}
