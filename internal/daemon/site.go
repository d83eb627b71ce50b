package daemon

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"

	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/result"
	"github.com/monitord/monitord/store"
	"github.com/monitord/monitord/stream"
)

// broker is what a worker needs of NATS. The simulation has one of its own.
type broker interface {
	Log(name string) stream.Log
	Snapshots(ctx context.Context, partition int) ([]stream.Snapshot, error)
	ReadSnapshot(ctx context.Context, s stream.Snapshot, w io.Writer) error
}

// site is a folder in which workers of one partition follow each other.
type site struct {
	dir               string
	index, partitions int
	options           store.Options
	broker            broker
	renderer          *result.Renderer
	log               *slog.Logger
}

func (d *Daemon) site(dir string, index int) site {
	return site{dir, index, len(d.held), d.options.store, d.bus, &d.renderer, d.log.With("partition", index)}
}

func isDamage(err error) bool {
	return errors.Is(err, store.ErrDamaged) || errors.Is(err, engine.ErrDamaged)
}

// resume starts a worker from the local store or a snapshot, whichever is sound and further along.
// Damaged says that the last worker found the local store not to be.
func (s site) resume(ctx context.Context, damaged bool) (*worker, error) {
	if damaged {
		s.log.Warn("setting the damaged store aside, and rebuilding it from snapshot and stream", "folder", s.dir)
		if err := store.Discard(s.dir); err != nil {
			return nil, err
		}
	}
	err := s.catchUp(ctx)
	var w *worker
	if err == nil {
		w, err = s.open()
	}
	if isDamage(err) && !damaged {
		s.log.Error("the store can't be trusted", "error", err)
		return s.resume(ctx, true)
	}
	return w, err
}

// catchUp puts the newest sound snapshot in the place of a store that is behind it.
func (s site) catchUp(ctx context.Context) error {
	snapshots, err := s.broker.Snapshots(ctx, s.index)
	if err != nil || len(snapshots) == 0 {
		return err
	}
	st, err := store.Open(s.dir, s.options)
	if err != nil {
		return err
	}
	var local progress
	if err := errors.Join(loadValue(st, progressValue, &local), st.Close()); err != nil {
		return err
	}
	for _, snapshot := range snapshots {
		if !snapshot.At.After(local.At) {
			break
		}
		err := s.restore(ctx, snapshot)
		if err == nil || ctx.Err() != nil || stream.Transient(err) || errors.Is(err, store.ErrNewerFormat) {
			return err
		}
		s.log.Warn("a snapshot could not be restored", "message", snapshot.At.Seq, "error", err)
	}
	return nil
}

func (s site) restore(ctx context.Context, snapshot stream.Snapshot) error {
	return restoreFrom(s.dir, func(w io.Writer) error { return s.broker.ReadSnapshot(ctx, snapshot, w) })
}

// restoreFrom replaces the store in dir by the copy that write gives.
func restoreFrom(dir string, write func(io.Writer) error) error {
	return pipe(write, func(r io.Reader) error { _, err := store.Restore(dir, r); return err })
}

// open starts a worker from the local store as it is.
func (s site) open() (*worker, error) {
	st, err := store.Open(s.dir, s.options)
	if err != nil {
		return nil, err
	}
	r, err := loadReplica(st, s.index, s.partitions)
	w := &worker{index: s.index, store: st, replica: r, committed: r.At, decided: make(chan struct{}, 1)}
	w.counted.Store(r.At.Seq)
	for _, name := range outputStreams {
		var cursor stream.Cursor
		err = cmp.Or(err, loadValue(st, cursorValue(name), &cursor))
		outlet := stream.NewOutlet(s.broker.Log(name), s.index, cursor)
		w.outboxes = append(w.outboxes, &outbox{store: st, name: name, outlet: outlet, renderer: s.renderer})
	}
	if err != nil {
		st.Close()
		return nil, err
	}
	return w, nil
}
