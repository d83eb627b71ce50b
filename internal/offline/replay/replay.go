// Package replay runs the engine over files, with no server, in bounded memory.
package replay

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"iter"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/eprocess/detect"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/internal/result"
	"github.com/monitord/monitord/internal/upload"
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
	// Reading settles what the files leave ambiguous.
	Reading table.Options
	// AsOf, if set, leaves out what was not known then.
	AsOf time.Time
	// Confirm is as for upload.Options.
	Confirm bool
	// Live takes the rows as they come, however they are sorted.
	Live bool
	// Hash asks for each file's SHA-256.
	Hash bool
	// OnValue is as in engine.Options. A file that needs sorting gives its values again from the first.
	OnValue func(engine.Hypothesis, detect.Point)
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
	// Files has one for each Input.
	Files []File

	ledger *store.Ledger
}

// Close removes the ids and units that were kept on disk.
func (r *Result) Close() error { return r.ledger.Close() }

// File is what became of an Input.
type File struct {
	Name, SHA256 string
	upload.Handling
	// Unsorted says that it needed another order, and could be read only once.
	Unsorted bool
	Receipts []upload.Receipt
}

// Run gives the monitors the rows of one file, as they come.
func Run(ctx context.Context, options Options, file table.Reader) (*Result, error) {
	options.Live = true
	return run(ctx, options, []*input{{opened: file}})
}

// RunFiles gives the monitors the files of each source one after another, and merges those of different sources by
// time. It reaches the same decisions, with the same ids, as a daemon that is sent the files.
func RunFiles(ctx context.Context, options Options, files ...Input) (*Result, error) {
	inputs := make([]*input, len(files))
	for i, file := range files {
		inputs[i] = &input{Input: file}
		if _, stored := file.Content.(table.Stored); stored {
			continue
		}
		p := &pipe{in: file.Content}
		defer p.close()
		if p.once.Store(options.Live); options.Hash {
			p.hash = sha256.New()
		}
		inputs[i].pipe = p
	}
	return run(ctx, options, inputs)
}

func run(ctx context.Context, options Options, inputs []*input) (_ *Result, err error) {
	if options.Monitors, err = choose(options.Monitors, options.Source, inputs); err != nil {
		return nil, err
	}
	// A later file may have the rows of an earlier one.
	careful := !options.Live && len(cursorsFor(inputs)) < len(inputs)
	r, err := runPass(ctx, options, inputs, careful)
	if errors.Is(err, errSorted) {
		r, err = runPass(ctx, options, inputs, true)
	}
	return r, err
}

func runPass(ctx context.Context, options Options, inputs []*input, careful bool) (*Result, error) {
	r := &Result{Renderer: result.NewRenderer(), ledger: store.NewTemporaryLedger()}
	r.Engine = engine.New(engine.Options{Ledger: r.ledger, History: options.History, OnValue: options.OnValue})
	p := &pass{Result: r, options: options, inputs: inputs, careful: careful}
	p.decisions = &publisher{renderer: r.Renderer, deliver: options.OnDecision}
	for _, in := range inputs {
		if r.Files = append(r.Files, File{Name: in.Name}); in.pipe != nil {
			p.decisions.onLive = func() { in.pipe.once.Store(true) }
		}
	}
	err := r.Engine.Apply(catalog.Change{Action: catalog.Reload, Monitors: options.Monitors})
	if err == nil {
		r.Engine.Drain()
		p.decisions.start(!careful && !options.Live)
		err = p.read(ctx)
		err = errors.Join(err, p.decisions.close())
	}
	for i := 0; i < len(inputs) && err == nil && options.Hash; i++ {
		r.Files[i].SHA256, err = inputs[i].sha256()
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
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
