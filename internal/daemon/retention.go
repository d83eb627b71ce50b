package daemon

import (
	"context"
	"io"
	"sync"
	"time"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/wait"
	"github.com/monitord/monitord/stream"
)

const (
	retentionEvery = 500 * time.Millisecond
	// A partition that has moved on is snapshot at least this often, unless it is so large that this would
	// cost much of its time. In a cluster, the next owner has to read again what came after.
	snapshotEvery        = 10 * time.Minute
	snapshotEveryCluster = 10 * time.Second
	// A stream of decisions or refusals drops its oldest at this fraction of the observations' limit.
	outputShare = 4
)

// snapshotter is what a worker knows of its partition's newest snapshot.
type snapshotter struct {
	mu    sync.Mutex
	at    stream.Position
	taken time.Time
	took  time.Duration
}

// keepSnapshots takes snapshots when they are due. The first partition also trims what all of them cover.
func (s *shift) keepSnapshots() error {
	d, part := s.partition.Daemon, partitionPart(s.index)+", retention"
	defer d.troubles.forget(part)
	s.snapshots.mu.Lock()
	s.snapshots.taken = time.Now()
	if list, err := d.bus.Snapshots(s.ctx, s.index); err == nil && len(list) > 0 {
		s.snapshots.at = list[0].At
	}
	s.snapshots.mu.Unlock()
	for wait.For(s.ctx, retentionEvery) {
		if !s.reading.Load() {
			continue
		}
		if err := s.retain(); s.ctx.Err() == nil {
			d.troubles.report(part, err)
		}
	}
	return nil
}

func (s *shift) retain() error {
	d := s.partition.Daemon
	log := d.bus.Log(stream.Observations)
	state, err := log.State(s.ctx)
	if err != nil {
		return err
	}
	if age := d.Config().Retention.MaxAuditAge; age > 0 && s.index == 0 {
		if err := s.trimAudit(time.Duration(age)); err != nil {
			return err
		}
	}
	if s.crowded.Swap(crowded(state)) != crowded(state) && d.partitions() > 1 {
		select {
		case s.interrupt <- struct{}{}:
		default:
		}
	}
	keep, err := firstToKeep(s.ctx, log, state, d.Config().Retention)
	if err != nil {
		return err
	}
	if s.snapshotDue(state, keep) {
		if err := s.snapshot(s.ctx); err != nil {
			return err
		}
	}
	if s.index != 0 || keep <= state.First {
		return nil
	}
	return s.trim(state, keep)
}

// trim drops the messages before keep that no partition can need again.
func (s *shift) trim(state stream.State, keep uint64) error {
	d := s.partition.Daemon
	if err := s.reachEnd(s.ctx); err != nil { // a change may have asked for earlier rows, or added partitions
		return err
	}
	s.trimming.Lock()
	defer s.trimming.Unlock()
	if time.Now().Before(s.pinnedUntil) && !crowded(state) {
		return nil
	}
	count, err := inspect(s.worker, func(r *replica) (int, error) { return r.engine.Partitions(), nil })
	if err != nil {
		return err
	}
	covered, err := d.bus.Covered(s.ctx, state.ID, count)
	if err != nil {
		return err
	}
	keep, err = inspect(s.worker, func(r *replica) (uint64, error) {
		if r.Lanes != nil && !crowded(state) {
			keep = min(keep, r.Lanes.Swept+1)
		}
		return min(keep, r.Absences.firstNeeded(covered)), nil
	})
	if err != nil {
		return err
	}
	// The last message covered stays, so that a reader can recognise it.
	return d.bus.Trim(s.ctx, min(keep, covered))
}

const pinTime = 10 * time.Second

var askPin = define("pin", func(s *shift, _ context.Context, milliseconds int64) (none, error) {
	s.trimming.Lock()
	defer s.trimming.Unlock()
	if until := time.Now().Add(time.Duration(milliseconds) * time.Millisecond); until.After(s.pinnedUntil) {
		s.pinnedUntil = until
	}
	return none{}, nil
})

// pin holds off trimming for a reader of old messages, unless the stream is about to push back on publishers.
func (d *Daemon) pin(ctx context.Context) (unpin func()) {
	_, _ = askPin.ask(ctx, d, 0, pinTime.Milliseconds()) // the reader notices if it is overtaken
	return spawn(func(ctx context.Context) {
		for wait.For(ctx, pinTime/4) {
			_, _ = askPin.ask(ctx, d, 0, pinTime.Milliseconds())
		}
	})
}

// firstToKeep lets the stream run somewhat past each bound, so that it is trimmed in few, large steps.
func firstToKeep(ctx context.Context, log stream.Log, state stream.State, r config.Retention) (uint64, error) {
	if r.KeepAll || state.First >= state.Last {
		return state.First, nil
	}
	if quarter := uint64(state.Limit / 4); state.Bytes > quarter+quarter/2 {
		messages := float64(state.Last + 1 - state.First)
		return min(state.Last, state.Last+1-uint64(messages*float64(quarter)/float64(state.Bytes))), nil
	}
	age := time.Duration(r.Age())
	oldest, err := log.Next(ctx, state.First)
	if err != nil || time.Since(time.Unix(0, oldest.Time)) < age+age/16 {
		return state.First, err
	}
	keep, err := stream.FirstAfter(ctx, log, state, time.Now().Add(-age).UnixNano())
	return min(keep, state.Last), err
}

func (s *shift) snapshotDue(state stream.State, keep uint64) bool {
	last := &s.snapshots
	last.mu.Lock()
	defer last.mu.Unlock()
	at, every := s.position(), max(snapshotEvery, 100*last.took)
	if !at.After(last.at) {
		return false
	}
	if s.partition.leases != nil {
		every = max(snapshotEveryCluster, 10*last.took)
	}
	since := time.Since(last.taken)
	needed, _ := inspect(s.worker, func(r *replica) (uint64, error) { return r.Absences.firstNeeded(last.at.Seq), nil })
	holdsUpTrimming := keep > state.First && (needed <= keep || last.at.Epoch != at.Epoch)
	return holdsUpTrimming && since > 2*last.took || since > every
}

// snapshot commits, and copies the store to NATS.
func (s *shift) snapshot(ctx context.Context) error {
	last := &s.snapshots
	last.mu.Lock()
	defer last.mu.Unlock()
	started := time.Now()
	// The copy may be of a later commit than its name says, which only makes trimming more careful.
	at := s.position()
	if err := s.commit(); err != nil || !at.After(last.at) {
		return err
	}
	err := s.site.put(ctx, stream.Snapshot{Partition: s.index, At: at}, func(w io.Writer) error {
		_, err := s.store.Backup(w)
		return err
	})
	if last.taken, last.took = time.Now(), time.Since(started); err == nil {
		last.at = at
	}
	return err
}

// pipe runs write and read side by side.
func pipe(write func(io.Writer) error, read func(io.Reader) error) error {
	r, w := io.Pipe()
	var writer sync.WaitGroup
	writer.Go(func() { w.CloseWithError(write(w)) })
	defer writer.Wait()
	defer r.Close()
	return read(r)
}
