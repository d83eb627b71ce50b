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
}

func partitionDir(dir string, index int) string {
	return filepath.Join(dir, "partition-"+strconv.Itoa(index))
}

func partitionPart(index int) string { return "partition " + strconv.Itoa(index) }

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
	part := partitionPart(p.index)
	defer p.troubles.forget(part)
	for damaged := false; ; {
		w, err := p.site(partitionDir(p.options.Dir, p.index), p.index).resume(ctx, damaged)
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
		p.troubles.report(part, err)
		if damaged = isDamage(err); !wait.For(ctx, time.Second) {
			return
		}
	}
}

// work runs everything that belongs to a worker, until ctx ends or any of it fails.
func (p *partition) work(ctx context.Context, w *worker) error {
	tasks, ctx := errgroup.WithContext(ctx)
	s := &shift{worker: w, partition: p, ctx: ctx}
	s.notifier = notify.New(w.store, s, p.log)
	for _, o := range w.outboxes {
		// Whether a blinded queue has anything to publish is itself a result.
		report := func(error) {}
		if o.name == stream.Decisions || o.name == stream.Rejected {
			part := partitionPart(p.index) + ", publishing to " + o.name
			defer p.troubles.forget(part)
			report = func(err error) { p.troubles.report(part, err) }
		}
		if o.name == stream.Decisions {
			o.published = p.metrics.countDecision
		}
		tasks.Go(func() error { o.run(ctx, report); return nil })
	}
	tasks.Go(s.follow)
	tasks.Go(func() error { return w.keepCommitting(ctx, p.metrics.timeCommit) })
	tasks.Go(s.keepSnapshots)
	tasks.Go(s.notify)
	if p.index == 0 {
		tasks.Go(s.tick)
	}
	p.shift.Store(s)
	err := tasks.Wait()
	p.shift.Store(nil)
	return cmp.Or(err, w.commit())
}

// follow reads the stream. After a break the worker stays, so that its results can still be read.
func (s *shift) follow() error {
	p, part := s.partition, partitionPart(s.index)
	reader := &stream.Reader{Log: p.bus.Log(stream.Observations), At: s.position(), Connected: func(err error) {
		s.reading.Store(err == nil)
		p.troubles.report(part, err)
	}}
	for {
		err := s.read(s.ctx, reader)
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

// reachEnd waits until everything that is stored now has been counted.
func (s *shift) reachEnd(ctx context.Context) error {
	state, err := s.partition.bus.Log(stream.Observations).State(ctx)
	if err != nil {
		return err
	}
	return s.reach(ctx, state.Last)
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
	s.counted.Store(s.At.Seq)
	s.mu.Unlock()
	return s.snapshot(s.ctx) // the earlier ones lead only to the break
}
