package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/plain"
	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/internal/offline/replay"
	"github.com/monitord/monitord/internal/result"
)

// tableRows is how many hypotheses of a monitor people are shown.
const tableRows = 40

type replayCommand struct {
	Data   string `arg:"" predictor:"file" help:"A CSV, TSV, JSON Lines or JSON file, or - for standard input."`
	Config string `short:"c" required:"" predictor:"file" placeholder:"FILE" help:"The config."`
	jsonFlag
	replayFlags
}

// replayFlags are for a command that runs monitors over a file.
type replayFlags struct {
	Source       string `placeholder:"NAME" help:"Run only the monitors of this source."`
	CloseWindows bool   `help:"The file holds every event: close the windows that are open at its end."`
	fileFlags
}

// replay runs the monitors over a file. The caller closes the result, and ends with its refusedRows.
func (f replayFlags) replay(ctx context.Context, c *console, path string, options replay.Options) (*replay.Result, error) {
	file, err := f.open(ctx, c, path, replay.Columns(options.Monitors)...)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	options.Source, options.CloseWindows = f.Source, f.CloseWindows
	replayed, err := replay.Run(ctx, options, file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.name, err)
	}
	if replayed.Rows == 0 {
		c.notef("%s has no rows.", file.name)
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

// refusedRows returns an error that names the first refused rows, if there were any.
func refusedRows(replayed *replay.Result) error {
	if replayed.RefusedRows == 0 {
		return nil
	}
	return listRefusals(fmt.Sprintf("refused %s of %s", plain.Count(replayed.RefusedRows), plain.Counted(replayed.Rows, "row")), replayed.Refusals, replayed.RefusedRows)
}

func listRefusals(summary string, first []intake.Refusal, rows int64) error {
	lines := map[int]bool{}
	for _, r := range first {
		lines[r.Line] = true
		summary += fmt.Sprintf("\n  line %d: %s", r.Line, printable(r.Reason))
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
	replayed, err := r.replay(ctx, c, r.Data, replay.Options{Monitors: monitors, OnDecision: func(record result.Record) error {
		if decided = true; r.JSON {
			return printJSON(c, record)
		}
		return c.printDecision(designs[record.Monitor], record)
	}})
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
