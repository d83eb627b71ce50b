package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/monitord/monitord/internal/base/wait"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/stream"
)

const renewEvery = stream.LeaseTime / 8

// partitions is the number that the cluster has, as far as this process knows.
func (d *Daemon) partitions() int { return int(d.count.Load()) }

// learn takes a number of partitions that the cluster is known to have reached.
func (d *Daemon) learn(count int) {
	for known := d.count.Load(); int(known) < count && !d.count.CompareAndSwap(known, int32(count)); {
		known = d.count.Load()
	}
}

// safeReplicas is the fewest with which a stream outlasts the loss of a server.
const safeReplicas = 3

// countPartitions goes by the streams, so that a cluster's backup runs wherever it is restored. It also chooses the
// replicas of new streams.
func (d *Daemon) countPartitions(ctx context.Context) error {
	return patiently(ctx, func(ctx context.Context) (err error) {
		var seeded int
		if d.founded, err = d.bus.Partitions(ctx); err == nil && d.founded > 0 {
			if seeded, err = d.bus.Seeded(ctx); errors.Is(err, stream.ErrNoStream) {
				err = nil
			}
		}
		if err == nil {
			d.replicas = max(d.options.Replicas, 1)
			if d.options.Replicas == 0 && d.founded == 0 && d.bus.Servers() >= safeReplicas {
				d.replicas = safeReplicas
			}
			d.founded = cmp.Or(d.founded, max(d.options.Partitions, 1))
			d.learn(max(d.founded, seeded))
		}
		return err
	})
}

// addPartitions grows the cluster to the number in the options. A worker that asks for fewer changes nothing.
func (d *Daemon) addPartitions(ctx context.Context) error {
	if d.options.Partitions <= d.partitions() {
		return nil
	}
	err := patiently(ctx, func(ctx context.Context) error {
		return d.Change(ctx, catalog.Change{Action: catalog.Grow, Actor: startActor, Partitions: d.options.Partitions})
	})
	if err != nil && !errors.Is(err, catalog.ErrConflict) { // another worker was first
		return fmt.Errorf("add partitions: %w", err)
	}
	d.learn(d.options.Partitions)
	return nil
}

func (d *Daemon) holdAll() {
	for index := range d.partitions() {
		if d.held[index].Load() == nil {
			d.hold(index)
		}
	}
}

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
	for index := range d.partitions() {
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
	if len(mine) == 0 { // the others learn of new partitions from the stream
		seeded, _ := d.bus.Seeded(ctx)
		d.learn(seeded)
	}
	workers, failure := d.leases.Announce(ctx)
	if failure != nil {
		return failure
	}
	fair := (d.partitions() + workers - 1) / workers
	for index := 0; index < d.partitions() && len(mine) < fair; index++ {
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
	for index := range d.partitions() {
		if reachable && d.held[index].Load() != nil {
			d.handOver(index)
		}
	}
}
