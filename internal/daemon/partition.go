package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/monitord/monitord/internal/base/wait"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/notify"
	"github.com/monitord/monitord/store"
	"github.com/monitord/monitord/stream"
)

// partition keeps a worker running for as long as this process holds its share of the monitors.
type partition struct {
	*Daemon
	index int
	shift atomic.Pointer[shift] // nil between workers

	cancel context.CancelFunc
	done   chan struct{}
}

// shift is the life of one worker.
type shift struct {
	*worker
	partition *partition
	ctx       context.Context
	snapshots snapshotter
	notifier  *notify.Notifier

	trimming    sync.Mutex
	pinnedUntil time.Time

	// crowded makes the worker read every lane. A full stream takes no message by which its position would move on.
	crowded atomic.Bool
	// filtered says that it has read with a filter.
	filtered     atomic.Bool
	waitingSince time.Time // for a move
	// interrupt makes it choose its lanes again.
	interrupt chan struct{}
}

func partitionDir(dir string, index int) string {
	return filepath.Join(dir, "partition-"+strconv.Itoa(index))
}

func partitionPart(index int) string { return "partition " + strconv.Itoa(index) }

// workerPart fails from the end of one worker until the next has made a commit.
func workerPart(index int) string { return partitionPart(index) + ", worker" }

func (d *Daemon) hold(index int) {
	ctx, cancel := context.WithCancel(context.Background())
	p := &partition{Daemon: d, index: index, cancel: cancel, done: make(chan struct{})}
	d.held[index].Store(p)
	go p.run(ctx)
}

// release returns once the partition's last commit is made.
func (d *Daemon) release(index int) {
	if p := d.held[index].Swap(nil); p != nil {
		p.cancel()
		<-p.done
	}
}

// shiftOf returns the worker that this process runs for a partition, or nil.
func (d *Daemon) shiftOf(index int) *shift {
	if p := d.held[index].Load(); p != nil {
		return p.shift.Load()
	}
	return nil
}

var errOvertaken = errors.New("the stream has moved on, so a later snapshot must be restored")

// run starts over from the store after any failure, since that is what a crash would do.
func (p *partition) run(ctx context.Context) {
	defer close(p.done)
	part, site := workerPart(p.index), p.site(partitionDir(p.options.Dir, p.index), p.index)
	defer p.troubles.forget(part)
	defer p.troubles.forget(partitionPart(p.index))
	for damaged := false; ; {
		w, err := site.resume(ctx, damaged)
		if err == nil {
			err = cmp.Or(p.work(ctx, w), w.close())
		}
		if ctx.Err() != nil {
			return
		}
		if errors.Is(err, store.ErrNewerFormat) || errors.Is(err, stream.ErrNewer) {
			p.fail(err)
			return
		}
		pause := time.Second
		if _, expected := errors.AsType[*fault](err); expected || errors.Is(err, errUnseeded) {
			pause = outputDelay
		} else {
			p.troubles.report(part, err)
		}
		if damaged = isDamage(err); !wait.For(ctx, pause) {
			return
		}
	}
}

// work runs everything that belongs to a worker, until ctx ends or any of it fails.
func (p *partition) work(ctx context.Context, w *worker) error {
	tasks, ctx := errgroup.WithContext(ctx)
	s := &shift{worker: w, partition: p, ctx: ctx, interrupt: make(chan struct{}, 1)}
	p.learn(w.engine.Partitions())
	s.notifier = notify.New(w.store, s, p.log)
	w.refused = p.noteRefusals
	w.confirm = func(since stream.Position) error {
		if !s.filtered.Load() {
			return nil
		}
		return s.confirm(since)
	}
	for _, o := range w.outboxes {
		if !o.blinded() {
			part := partitionPart(p.index) + ", publishing to " + o.name
			defer p.troubles.forget(part)
			o.watch = openWatcher{p.Daemon, part}
		}
		tasks.Go(func() error { o.run(ctx, p.prepareStreams); return nil })
	}
	tasks.Go(s.follow)
	tasks.Go(func() error {
		return w.keepCommitting(ctx, func(took time.Duration) {
			p.metrics.commits.Observe(took.Seconds())
			p.troubles.report(workerPart(p.index), nil)
		})
	})
	tasks.Go(s.keepSnapshots)
	tasks.Go(s.notify)
	if p.index == 0 {
		tasks.Go(s.tick)
		tasks.Go(s.keepSweeping)
	} else {
		tasks.Go(s.forwardAudit)
	}
	p.shift.Store(s)
	err := tasks.Wait()
	p.shift.Store(nil)
	return cmp.Or(err, w.commit())
}

// follow reads the stream. After a break the worker stays, so that its results can still be read.
func (s *shift) follow() error {
	p, part := s.partition, partitionPart(s.index)
	defer p.troubles.forget(part + ", moving")
	reader := &stream.Reader{Connected: func(err error) {
		s.reading.Store(err == nil)
		p.troubles.report(part, err)
	}}
	for {
		err := s.readLanes(reader)
		if waiting := errors.Is(err, errNotYet); waiting || errors.Is(err, errRewired) {
			s.noteWait(err, waiting)
			if waiting && !wait.For(s.ctx, outputDelay) {
				return nil
			}
			continue
		}
		broken, ok := errors.AsType[*stream.Break](err)
		if !ok {
			return err
		}
		s.reading.Store(false)
		if overtaken, err := s.overtaken(); err != nil || overtaken {
			return cmp.Or(err, errOvertaken)
		}
		if !p.acceptsLoss(broken) {
			s.broken.Store(broken)
			p.troubles.report(part, withWayOut(broken))
			return nil
		}
		if err := s.skip(reader, broken); err != nil {
			return err
		}
	}
}

// noteWait reports a move that has waited for longer than a failover takes. One that is done ends in errRewired.
func (s *shift) noteWait(err error, waiting bool) {
	part := partitionPart(s.index) + ", moving"
	switch {
	case !waiting:
		s.waitingSince = time.Time{}
		s.partition.troubles.report(part, nil)
		count, _ := inspect(s.worker, func(r *replica) (int, error) { return r.engine.Partitions(), nil })
		s.partition.learn(count)
	case s.waitingSince.IsZero():
		s.waitingSince = time.Now()
	case time.Since(s.waitingSince) > failoverPatience:
		s.partition.troubles.report(part, err)
	}
}

// readLanes reads until the worker must wait, or needs other lanes.
func (s *shift) readLanes(reader *stream.Reader) error {
	s.ownLanes(reader)
	// Only the reader is interrupted, and only between messages: the worker's own context is that of the shift.
	ctx, cancel := context.WithCancelCause(s.ctx)
	defer cancel(nil)
	go func() {
		select {
		case <-s.interrupt:
			cancel(errRewired)
		case <-ctx.Done():
		}
	}()
	err := reader.Follow(ctx, s.handler(s.ctx, reader))
	if errors.Is(err, context.Canceled) {
		return context.Cause(ctx)
	}
	return err
}

// reachEnd waits until everything that is stored now has been counted.
func (s *shift) reachEnd(ctx context.Context) error {
	end, err := s.partition.end(ctx)
	if err != nil {
		return err
	}
	return s.reach(ctx, end)
}

func (s *shift) overtaken() (bool, error) {
	snapshots, err := s.partition.bus.Snapshots(s.ctx, s.index)
	return len(snapshots) > 0 && snapshots[0].At.After(s.position()), err
}

func (d *Daemon) acceptsLoss(broken *stream.Break) bool {
	return slices.Contains(d.options.AcceptLoss, lossCode(broken))
}

// lossCode names one break, so that leave to pass it is no leave to pass a later one.
func lossCode(broken *stream.Break) string {
	return fmt.Sprintf("%d.%d", broken.At.Epoch, broken.At.Seq)
}

func withWayOut(broken *stream.Break) error {
	return fmt.Errorf("%w; nothing more is counted until you restore a backup, or start serve with --accept-loss %s", broken, lossCode(broken))
}

// skip carries on after a break, and puts that in the audit log.
func (s *shift) skip(reader *stream.Reader, broken *stream.Break) error {
	if err := reader.Skip(s.ctx); err != nil {
		return err
	}
	s.partition.log.Warn("carrying on after a loss", "partition", s.index, "loss", broken, "from", reader.At.Seq+1)
	if s.index == 0 {
		var batch store.Batch
		enqueue(&batch, engine.Output{Audit: []catalog.AuditEntry{{
			Time: time.Now().UTC(), Actor: startActor, Action: "accept-loss", Effect: "skipped", Note: broken.Error(),
		}}})
		if err := s.store.Commit(&batch); err != nil {
			return err
		}
	}
	s.mu.Lock()
	s.At = reader.At
	if s.Lanes != nil {
		s.Lanes = &lanes{Swept: s.At.Seq}
	}
	s.counted.Store(s.At.Seq)
	s.mu.Unlock()
	return s.snapshot(s.ctx) // the earlier ones lead only to the break
}
