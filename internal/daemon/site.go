package daemon

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"

	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/internal/result"
	"github.com/monitord/monitord/store"
	"github.com/monitord/monitord/stream"
)

// broker is what a worker needs of NATS. The simulation has one of its own.
type broker interface {
	Log(name string) stream.Log
	Snapshots(ctx context.Context, partition int) ([]stream.Snapshot, error)
	ReadSnapshot(ctx context.Context, s stream.Snapshot, w io.Writer) error
	PutSnapshot(ctx context.Context, s stream.Snapshot, content io.Reader) error
	Parcel(ctx context.Context, from, to int, at stream.Position) (stream.Snapshot, bool, error)
}

// site is a folder in which workers of one partition follow each other.
type site struct {
	dir        string
	index      int
	founded    int   // the partitions that the cluster began with
	memory     int64 // for keys, until a change says how much
	faults     faults
	wrapLedger func(intake.Ledger) intake.Ledger
	options    store.Options
	broker     broker
	renderer   *result.Renderer
	log        *slog.Logger
}

func (d *Daemon) site(dir string, index int) site {
	return site{
		dir: dir, index: index, founded: d.founded, memory: keyMemory(d.Config()), faults: faults{},
		options: d.options.store, wrapLedger: d.options.wrapLedger,
		broker: d.bus, renderer: &d.renderer, log: d.log.With("partition", index),
	}
}

// put stores what write gives as a snapshot.
func (s site) put(ctx context.Context, snapshot stream.Snapshot, write func(io.Writer) error) error {
	return pipe(write, func(r io.Reader) error { return s.broker.PutSnapshot(ctx, snapshot, r) })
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
	r, err := s.loadReplica(st)
	if err != nil {
		st.Close()
		return nil, err
	}
	w := &worker{index: s.index, store: st, replica: r, committed: r.At, decided: make(chan struct{}, 1)}
	r.published = w.allPublished
	w.counted.Store(r.At.Seq)
	w.noteOutlook()
	for _, name := range outputStreams {
		o := &outbox{store: st, name: name, partition: s.index, log: s.broker.Log(name), renderer: s.renderer, watch: unwatched{}}
		var cursor stream.Cursor
		err = cmp.Or(err, loadValue(st, cursorValue(name), &cursor), loadValue(st, o.keptName(), &o.keeping))
		o.outlet = stream.NewOutlet(o.log, s.index, cursor)
		w.outboxes = append(w.outboxes, o)
	}
	if err != nil {
		st.Close()
		return nil, err
	}
	return w, nil
}
