// Package replay runs the engine over a file, with no server, in constant memory.
package replay

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/internal/result"
	"github.com/monitord/monitord/store"
	"github.com/monitord/monitord/stream/table"
)

// Options say what to run.
type Options struct {
	Monitors []config.Monitor
	// Source, if set, keeps only the monitors that read it.
	Source string
	// History keeps each hypothesis's trail, for plots.
	History bool
	// CloseWindows says that the file holds every event, so that windows close at its end.
	CloseWindows bool
	// OnDecision is given each decision in order, on a goroutine of its own. If it is nil, none is rendered.
	OnDecision func(result.Record) error
}

// keptRefusals is how many refusals a Result holds.
const keptRefusals = 10

// Result is the engine at the end of the file. Close it after use.
type Result struct {
	Engine   *engine.Engine
	Renderer *result.Renderer
	// Rows counts those that were read, and RefusedRows those that any monitor refused.
	Rows, RefusedRows int64
	// Refusals are the first few.
	Refusals []intake.Refusal

	ledger *store.Ledger
}

// Close removes the ids and units that were kept on disk.
func (r *Result) Close() error { return r.ledger.Close() }

// Run gives every row of the file to the monitors. It reaches the same decisions, with the same ids,
// as a daemon that is sent the file.
func Run(ctx context.Context, options Options, file table.Reader) (*Result, error) {
	monitors, err := choose(options.Monitors, options.Source)
	if err != nil {
		return nil, err
	}
	r := &Result{Renderer: result.NewRenderer(), ledger: store.NewTemporaryLedger()}
	r.Engine = engine.New(engine.Options{Ledger: r.ledger, History: options.History})
	if err = r.Engine.Apply(catalog.Change{Action: catalog.Reload, Monitors: monitors}); err == nil {
		r.Engine.Drain()
		decisions := newPublisher(r.Renderer, options.OnDecision)
		err = r.read(ctx, options, monitors, file, decisions)
		err = errors.Join(err, decisions.close())
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (r *Result) read(ctx context.Context, options Options, monitors []config.Monitor, file table.Reader, decisions *publisher) error {
	feeds, err := connect(r.Engine, monitors, file)
	if err != nil {
		return err
	}
	for next, ok := file.Next(); ok; next, ok = file.Next() {
		for i := range feeds {
			feeds[i].pass(r.Engine, next)
		}
		r.Rows++
		if r.Engine.Backlog() > 0 || r.Rows%4096 == 0 {
			if err := r.drain(ctx, decisions); err != nil || decisions.failed() {
				return err
			}
		}
	}
	if err := file.Err(); err != nil {
		return err
	}
	if options.CloseWindows {
		r.Engine.CloseWindows()
	}
	return r.drain(ctx, decisions)
}

// drain takes the output of one row.
func (r *Result) drain(ctx context.Context, decisions *publisher) error {
	if err := errors.Join(ctx.Err(), r.ledger.Err()); err != nil {
		return err
	}
	out := r.Engine.Drain()
	for _, pending := range out.Decisions {
		decisions.add(pending)
	}
	if len(out.Refusals) > 0 {
		r.RefusedRows++
	}
	for i, refusal := range out.Refusals {
		if len(r.Refusals) < keptRefusals && (i == 0 || refusal.Reason != out.Refusals[i-1].Reason) {
			r.Refusals = append(r.Refusals, refusal)
		}
	}
	return nil
}

// States yields the states of a monitor's hypotheses, a page at a time.
func (r *Result) States(monitor string) iter.Seq2[[]result.Record, error] {
	return func(yield func([]result.Record, error) bool) {
		for query := (result.Query{Monitor: monitor}); ; {
			view, err := query.Run(r.Engine)
			var page []result.Record
			if err == nil {
				page, err = r.render(view)
			}
			if err != nil {
				err = fmt.Errorf("monitor %q: %w", monitor, err)
			}
			if query.Cursor = view.Next; !yield(page, err) || err != nil || view.Next == "" {
				return
			}
		}
	}
}

// render shares a page's intervals and adjustments among the processors.
func (r *Result) render(view result.View) ([]result.Record, error) {
	shares := slices.Collect(slices.Chunk(view.Snapshots, 1+len(view.Snapshots)/runtime.GOMAXPROCS(0)))
	records := make([][]result.Record, len(shares))
	var group errgroup.Group
	for i, snapshots := range shares {
		share := view
		share.Snapshots = snapshots
		group.Go(func() (err error) {
			records[i], err = r.Renderer.States(share)
			return err
		})
	}
	err := group.Wait()
	return slices.Concat(records...), err
}
