package daemon

import (
	"cmp"
	"context"
	"time"

	"github.com/monitord/monitord/internal/base/wait"
	"github.com/monitord/monitord/stream"
)

const renewEvery = stream.LeaseTime / 8

// share holds this worker's part of the partitions, until ctx ends.
func (d *Daemon) share(ctx context.Context) {
	for ctx.Err() == nil {
		round, cancel := context.WithTimeout(ctx, stream.LeaseTime/2)
		if err := d.balance(round); ctx.Err() == nil {
			d.troubles.report("leases", err)
		}
		cancel()
		wait.For(ctx, renewEvery)
	}
}

// balance renews the leases held, takes free ones up to a fair share, and gives up one beyond that.
// When NATS can't be reached it keeps what it has: nobody else can take it either, and if they can, the
// partition's writes are fenced.
func (d *Daemon) balance(ctx context.Context) (err error) {
	var mine []int
	for index := range d.held {
		if d.held[index].Load() == nil {
			continue
		}
		if held, failure := d.leases.Hold(ctx, index); held || failure != nil {
			mine, err = append(mine, index), cmp.Or(err, failure)
		} else {
			d.log.Warn("lost a partition to another worker", "partition", index)
			d.release(index)
		}
	}
	workers, failure := d.leases.Announce(ctx)
	if failure != nil {
		return failure
	}
	fair := (len(d.held) + workers - 1) / workers
	for index := 0; index < len(d.held) && len(mine) < fair; index++ {
		if d.held[index].Load() != nil {
			continue
		}
		if held, _ := d.leases.Hold(ctx, index); held { // losing the race for it is no trouble
			d.log.Info("took a partition", "partition", index)
			d.hold(index)
			mine = append(mine, index)
		}
	}
	if len(mine) > fair {
		d.handOver(mine[len(mine)-1])
	}
	return err
}

// handOver spares the next owner the wait for the lease and, if the store is small, any reading again.
func (d *Daemon) handOver(index int) {
	ctx, cancel := context.WithTimeout(context.Background(), stream.LeaseTime/2)
	defer cancel()
	if s := d.shiftOf(index); s != nil && s.reading.Load() {
		_ = s.snapshot(ctx) // an earlier one will do
	}
	d.release(index)
	d.log.Info("gave up a partition", "partition", index)
	_ = d.leases.Release(ctx, index) // or else it expires
}

// leave gives up every partition.
func (d *Daemon) leave() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	reachable := d.leases.Leave(ctx) == nil
	for index := range d.held {
		if reachable && d.held[index].Load() != nil {
			d.handOver(index)
		}
	}
}
