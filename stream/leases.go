package stream

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	leaseBucket    = "MONITORD_LEASES"
	workerSubjects = "$KV." + leaseBucket + ".worker."
	// LeaseTime is how long a silent worker keeps its partitions. It is the bucket's time to
	// live, as an update would drop a key's own.
	LeaseTime = 4 * time.Second
)

// errNoOwner says that no worker holds a partition's lease just now.
var errNoOwner = errors.New("no worker holds the partition")

// Leases shares partitions among workers. A lease only saves double work: what a worker
// writes is fenced, so it is harmless for two to believe that they hold one.
type Leases struct {
	kv     jetstream.KeyValue
	stream jetstream.Stream
	worker string
}

// Leases joins the cluster under a name that no other worker has.
func (b *Bus) Leases(ctx context.Context, worker string, replicas int) (*Leases, error) {
	kv, err := b.js.KeyValue(ctx, leaseBucket)
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		want := jetstream.KeyValueConfig{Bucket: leaseBucket, TTL: LeaseTime, Replicas: replicas}
		if kv, err = b.js.CreateKeyValue(ctx, want); refusedWith(err, maxBytesRequired) {
			want.MaxBytes = leaseBytes
			kv, err = b.js.CreateKeyValue(ctx, want)
		}
	}
	if err != nil {
		return nil, err
	}
	stream, err := b.js.Stream(ctx, "KV_"+leaseBucket)
	if err != nil {
		return nil, err
	}
	if config := stream.CachedInfo().Config; config.Replicas < replicas {
		config.Replicas = replicas
		_, err = b.js.UpdateStream(ctx, config)
	}
	return &Leases{kv, stream, worker}, err
}

func leaseKey(partition int) string { return "partition." + strconv.Itoa(partition) }

// Announce says that this worker is alive, and returns how many are.
func (l *Leases) Announce(ctx context.Context) (workers int, err error) {
	if _, err := l.kv.Put(ctx, "worker."+l.worker, nil); err != nil {
		return 0, err
	}
	// Listing the keys would need a new consumer each time, and so the leader of the whole cluster.
	info, err := l.stream.Info(ctx, jetstream.WithSubjectFilter(workerSubjects+">"))
	if err != nil {
		return 0, err
	}
	return max(len(info.State.Subjects), 1), nil
}

// Hold takes a free lease or renews this worker's, and reports whether it now has it.
func (l *Leases) Hold(ctx context.Context, partition int) (bool, error) {
	entry, err := l.kv.Get(ctx, leaseKey(partition))
	switch {
	case errors.Is(err, jetstream.ErrKeyNotFound):
		_, err = l.kv.Create(ctx, leaseKey(partition), []byte(l.worker))
	case err == nil && string(entry.Value()) != l.worker:
		return false, nil
	case err == nil:
		_, err = l.kv.Update(ctx, leaseKey(partition), []byte(l.worker), entry.Revision())
	}
	return err == nil, err
}

// Release frees a lease, if this worker still has it.
func (l *Leases) Release(ctx context.Context, partition int) error {
	entry, err := l.kv.Get(ctx, leaseKey(partition))
	if err != nil || string(entry.Value()) != l.worker {
		return err
	}
	return l.kv.Delete(ctx, leaseKey(partition), jetstream.LastRevision(entry.Revision()))
}

// Leave withdraws the announcement, so that the others take over this worker's share at once.
func (l *Leases) Leave(ctx context.Context) error {
	return l.stream.Purge(ctx, jetstream.WithPurgeSubject(workerSubjects+l.worker))
}

// Owner names the worker that holds a partition.
func (l *Leases) Owner(ctx context.Context, partition int) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, retryTimeout)
	defer cancel()
	entry, err := l.kv.Get(ctx, leaseKey(partition))
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return "", errNoOwner
	} else if err != nil {
		return "", err
	}
	return string(entry.Value()), nil
}
