package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/monitord/monitord/internal/base/canonical"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/store"
	"github.com/monitord/monitord/stream"
)

// A monitor moves at one message of the stream. Its old partition counts all before that and sends the state in a
// parcel; its new one waits for the parcel and counts all after. The parcel follows from the stream like any state,
// so after a kill either side just does its part again.

var (
	// errNotYet says that a message can't be taken until another task or partition has done something.
	errNotYet = errors.New("a move of monitors waits")
	// errUnseeded is that of a partition whose first state is still on its way.
	errUnseeded = errors.New("the partition is being added")
)

// exchange does what must come before a change that moves monitors, and returns the parcels to unpack after it.
// Every partition sends before it waits, so none waits for ever.
func (r *replica) exchange(ctx context.Context, at stream.Position, c catalog.Change) ([]stream.Snapshot, error) {
	if c.Action != catalog.Move && c.Action != catalog.Grow {
		return nil, nil
	}
	steps, refusal := r.engine.Steps(c)
	if refusal != nil {
		return nil, nil //nolint:nilerr // it is logged when the change is applied
	}
	here := r.site.index
	for added := r.engine.Partitions(); here == 0 && added < c.Partitions; added++ {
		if err := r.seed(ctx, added); err != nil {
			return nil, err
		}
	}
	leaving, senders := map[int][]string{}, map[int]bool{}
	for _, step := range steps {
		for shard, from := range step.From {
			if to := step.Placed[shard]; from == here && to != here {
				leaving[to] = append(leaving[to], step.Config.Name)
			} else if to == here && from != here {
				senders[from] = true
			}
		}
	}
	for _, to := range slices.Sorted(maps.Keys(leaving)) {
		if err := r.send(ctx, stream.Snapshot{Partition: here, To: &to, At: at}, leaving[to]); err != nil {
			return nil, err
		}
	}
	var arrivals []stream.Snapshot
	for _, from := range slices.Sorted(maps.Keys(senders)) {
		parcel, found, err := r.site.broker.Parcel(ctx, from, here, at)
		if err != nil {
			return nil, notYet(err)
		} else if !found {
			return nil, fmt.Errorf("%w for partition %d to send them", errNotYet, from)
		}
		arrivals = append(arrivals, parcel)
	}
	r.rewritten = r.rewritten || len(leaving)+len(senders) > 0
	return arrivals, nil
}

// notYet is for a failure that has left the replica as it was.
func notYet(err error) error {
	if err == nil || isDamage(err) {
		return err
	}
	return fmt.Errorf("%w: %w", errNotYet, err)
}

func (r *replica) leaves(step catalog.Step) bool { return slices.Contains(step.From, r.site.index) }

// seed stores a new partition's first snapshot, from just before the change that adds it.
func (r *replica) seed(ctx context.Context, partition int) error {
	if have, err := r.site.broker.Snapshots(ctx, partition); err != nil || len(have) > 0 {
		return notYet(err)
	}
	dir := r.site.dir + "-seed"
	os.RemoveAll(dir) // left by a crash
	defer os.RemoveAll(dir)
	st, err := store.Open(dir, store.Options{NoSync: true})
	if err != nil {
		return notYet(err)
	}
	defer st.Close()
	first := r.progress
	first.Halted = nil
	batch := st.Begin(store.Checkpoint{Sequence: r.At.Seq})
	batch.SetValue(progressValue, canonical.JSON(first))
	batch.ReplaceState(r.engine.Seed(partition)...)
	if err := st.Commit(batch); err != nil {
		return notYet(err)
	}
	return notYet(r.site.put(ctx, stream.Snapshot{Partition: partition, At: r.At}, func(w io.Writer) error {
		_, err := st.Backup(w)
		return err
	}))
}

func (r *replica) send(ctx context.Context, parcel stream.Snapshot, names []string) error {
	if _, found, err := r.site.broker.Parcel(ctx, parcel.Partition, *parcel.To, parcel.At); found || err != nil {
		return notYet(err)
	}
	if !r.published() { // or else the new partition's decisions could overtake these
		return fmt.Errorf("%w for their decisions to be published", errNotYet)
	}
	r.rewritten = true
	return notYet(r.site.put(ctx, parcel, func(w io.Writer) error { return r.pack(w, names) }))
}
