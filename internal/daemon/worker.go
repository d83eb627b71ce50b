package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/monitord/monitord/internal/base/canonical"
	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/store"
	"github.com/monitord/monitord/stream"
)

const (
	// A decision is committed at once, other output within outputDelay, and mere progress within
	// about commitEvery: the stream still has what a crash would undo.
	outputDelay = 100 * time.Millisecond
	commitEvery = time.Second
	// maxUncommitted and maxUnpublished are the records in memory and in the store at which reading waits.
	maxUncommitted = 4096
	maxUnpublished = 250_000

	auditQueue = "audit"
)

// worker moves one partition from the stream through the engine into its store.
type worker struct {
	searching sync.Mutex // held by a long search, which takes it without mu

	index    int
	store    *store.Store
	outboxes []*outbox
	decided  chan struct{}

	mu sync.Mutex // guards the replica, the store's ledger and failure
	*replica
	failure error

	committing sync.Mutex
	committed  stream.Position
	changes    [][]byte // reused by commit
	// confirm, if set, must pass before what was read from filtered lanes since a position is committed.
	confirm func(since stream.Position) error
	// refused, if set, is told of the refusals of each commit.
	refused func([]intake.Refusal)

	// reading says that the stream was last seen to continue from the replica.
	reading atomic.Bool
	counted atomic.Uint64 // At.Seq, for those who must not wait for the engine
	broken  atomic.Pointer[stream.Break]
	outlook atomic.Pointer[outlook] // as of the last commit
}

// inspect lends out the replica, unless a failure may have left it wrong.
func inspect[T any](w *worker, look func(*replica) (T, error)) (found T, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.failure == nil {
		found, err = look(w.replica)
	}
	if cmp.Or(w.failure, w.store.Ledger().Err()) != nil {
		err = errUnavailable
	}
	return found, err
}

func (w *worker) position() stream.Position {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.At
}

var errRewired = errors.New("the partition reads other sources now")

// handler counts a reader's messages. After errNotYet or errRewired, go on with a reader at the worker's position.
func (w *worker) handler(ctx context.Context, reader *stream.Reader) func(*stream.Message) error {
	return func(m *stream.Message) error {
		w.mu.Lock()
		err := w.take(ctx, reader.At, m)
		if !errors.Is(err, errNotYet) {
			w.failure = err
		}
		if err == nil && w.rewired && w.Lanes != nil {
			w.rewired, err = false, errRewired
		}
		backlog, decided := w.engine.Backlog(), w.engine.HasDecisions()
		w.counted.Store(w.At.Seq)
		w.mu.Unlock()
		if err != nil || backlog == 0 {
			return err
		}
		if decided {
			select {
			case w.decided <- struct{}{}:
			default:
			}
		}
		if backlog < maxUncommitted && !w.congested() {
			return nil
		}
		if err := w.commit(); err != nil {
			return err
		}
		return until(ctx, func() bool { return !w.congested() })
	}
}

// allPublished needs w.mu held.
func (w *worker) allPublished() bool {
	if w.engine.HasDecisions() || !w.committing.TryLock() { // a commit may have taken some, and not yet stored them
		return false
	}
	defer w.committing.Unlock()
	return !slices.ContainsFunc(w.outboxes, func(o *outbox) bool { return o.holdsDecisions() && o.bounds().Len() > 0 })
}

// outlook is what a partition tells of its monitors without waiting for the engine.
type outlook struct {
	Concerns []concern `json:"concerns,omitzero"`
	Blinded  []string  `json:"blinded,omitzero"`
	// The bytes that its keys take, and may take.
	memory, budget int64
}

// noteOutlook needs w.mu held.
func (w *worker) noteOutlook() {
	o := &outlook{Concerns: w.concerns(), Blinded: w.blindedMonitors()}
	o.memory, o.budget = w.engine.Memory()
	w.outlook.Store(o)
}

func (w *worker) congested() bool {
	return slices.ContainsFunc(w.outboxes, func(o *outbox) bool { return o.bounds().Len() > maxUnpublished })
}

// keepCommitting tells timed how long each routine commit took. The others would show when a
// blinded monitor decides.
func (w *worker) keepCommitting(ctx context.Context, timed func(time.Duration)) error {
	pulse := time.NewTicker(outputDelay)
	defer pulse.Stop()
	for due := time.Now().Add(commitEvery); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-w.store.Failed():
			return w.store.Err()
		case <-w.decided:
		case <-pulse.C:
		}
		started := time.Now()
		routine := started.After(due)
		if !routine && !w.hasOutput() {
			continue
		}
		if err := w.commit(); err != nil {
			return err
		}
		if routine {
			took := time.Since(started)
			timed(took)
			// A large state is written less often, so that a key's many updates share one write.
			due = time.Now().Add(min(max(commitEvery, 10*took), 4*commitEvery))
		}
	}
}

func (w *worker) hasOutput() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.engine.Backlog() > 0
}

// commit stores the state, its position and its output as one.
func (w *worker) commit() error {
	w.committing.Lock()
	defer w.committing.Unlock()
	since := w.committed
	batch, output, err := w.begin()
	if batch == nil {
		return err
	}
	if w.confirm != nil {
		if err := w.confirm(since); err != nil {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.failure = err
			return err
		}
	}
	if w.refused != nil {
		w.refused(output.Refusals)
	}
	enqueue(batch, output)
	return w.store.Commit(batch)
}

// begin does the part of a commit that needs the engine. It returns no batch if nothing is new.
func (w *worker) begin() (*store.Batch, engine.Output, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.failure != nil || w.At == w.committed {
		return nil, engine.Output{}, cmp.Or(w.failure, w.store.Err())
	}
	w.committed = w.At
	// Taking the engine's state writes to the ledger what it had held back, so it comes before Begin.
	var snapshot [][]byte
	if w.store.SnapshotDue() || w.rewritten {
		snapshot, w.changes, w.rewritten = w.engine.Snapshot(), nil, false
	} else {
		w.changes = w.engine.Changes(w.changes)
	}
	batch := w.store.Begin(store.Checkpoint{Sequence: w.At.Seq})
	batch.SetValue(progressValue, canonical.JSON(w.progress))
	w.files.save(batch)
	w.noteOutlook()
	if snapshot != nil {
		batch.ReplaceState(snapshot...)
	} else {
		batch.AppendState(w.changes...)
	}
	return batch, w.engine.Drain(), nil
}

// close drops what was not committed.
func (w *worker) close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.failure = store.ErrClosed
	return w.store.Close()
}

var (
	errUnavailable = errors.New("the partition is starting or moving: try again")
	errStopped     = errors.New("the partition has stopped")
)

// reach waits until the message seq has been counted.
func (w *worker) reach(ctx context.Context, seq uint64) error {
	err := until(ctx, func() bool {
		return w.broken.Load() != nil || w.store.Err() != nil || w.reading.Load() && w.counted.Load() >= seq
	})
	switch {
	case w.broken.Load() != nil:
		return fmt.Errorf("%w: %w", errStopped, w.broken.Load())
	case w.store.Err() != nil:
		return errUnavailable
	}
	return err
}

// flush waits until a message has been counted, and all that came of it is stored and published.
func (w *worker) flush(ctx context.Context, f flushing) error {
	if err := w.reach(ctx, f.Seq); err != nil {
		return err
	}
	// Were a commit made only for output, its time would tell when a blinded monitor decides.
	if (w.hasOutput() || len(w.outlook.Load().Blinded) > 0) && w.commit() != nil {
		return errUnavailable
	}
	w.committing.Lock() // one may be under way with output that it has taken
	ends := make([]uint64, len(w.outboxes))
	for i, o := range w.outboxes {
		if f.Blinded || !o.blinded() {
			ends[i] = o.bounds().Next
		}
	}
	audited := w.store.Bounds(auditQueue).Next
	w.committing.Unlock()
	if err := until(ctx, func() bool {
		return w.index == 0 || w.store.Err() != nil || w.store.Bounds(auditQueue).First >= audited
	}); err != nil {
		return err
	}
	for i, o := range w.outboxes {
		if err := until(ctx, func() bool { return w.store.Err() != nil || o.bounds().First >= ends[i] }); err != nil {
			return err
		}
	}
	_, err := inspect(w, func(*replica) (none, error) { return none{}, nil })
	if err != nil || w.store.Err() != nil {
		return errUnavailable
	}
	return nil
}
