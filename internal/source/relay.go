package source

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/monitord/monitord/internal/base/wait"
	"github.com/monitord/monitord/stream"
)

const (
	// keptOfOversized is how much of a message too large to relay is kept for its refusal.
	keptOfOversized = 1 << 10
	// drainTime is how long a source that is told to stop may take to store what it has received.
	drainTime = 2 * time.Second
	// batchBytes is where a write takes no more entries: a larger one saves nothing and delays its decisions.
	batchBytes = 256 << 10
	retryPause = 100 * time.Millisecond
)

// relay stores entries in the order in which read sends them, as many at a time as are waiting, and tells
// stored the number of the last of each write. It retries a write until drainTime after the end of ctx.
func relay(ctx context.Context, bus *stream.Bus, read func(send func(stream.Entry) error) error, stored func(uint64)) error {
	storing, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(drainTime, cancel) })()

	waiting, room := make(chan stream.Entry, 4096), semaphore.NewWeighted(int64(5*batchBytes+bus.MaxBody()))
	var tasks errgroup.Group
	tasks.Go(func() error {
		defer close(waiting)
		return read(func(e stream.Entry) error {
			if len(e.Key)+len(e.Body) > bus.MaxBody() {
				e = stream.Entry{Kind: stream.Oversized, Source: e.Source, Body: e.Body[:min(len(e.Body), keptOfOversized)], From: e.From}
			}
			if err := room.Acquire(storing, int64(e.Size())); err != nil {
				return err
			}
			waiting <- e
			return nil
		})
	})
	var batch []stream.Entry
	size := 0
	flush := func() {
		for len(batch) > 0 && storing.Err() == nil {
			if _, err := bus.Append(storing, batch...); err != nil {
				wait.For(storing, retryPause)
				continue
			}
			stored(batch[len(batch)-1].From.Seq)
			batch, size = batch[:0], 0
		}
	}
	for e := range waiting {
		cost := e.Size()
		room.Release(int64(cost))
		if size+cost > min(batchBytes, bus.MaxBody()) {
			flush()
		}
		batch, size = append(batch, e), size+cost
		if len(waiting) == 0 {
			flush()
		}
	}
	return tasks.Wait()
}
