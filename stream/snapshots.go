package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	snapshotBucket      = "MONITORD_SNAPSHOTS"
	snapshotStream      = "OBJ_" + snapshotBucket
	chunkPrefix         = "$O." + snapshotBucket + ".C."
	descriptionSubjects = "$O." + snapshotBucket + ".M.>"
	snapshotName        = "%s %d %d %d"
	// abandonedAfter is how long an upload may stall before its chunks count as left behind by a crash.
	abandonedAfter = 10 * time.Minute
)

// Snapshot names a copy of a partition's store. Each has a name of its own, so a paused
// earlier owner can add an old one but never replace a newer.
type Snapshot struct {
	Partition int
	At        Position // without Time and Hash
}

func (s Snapshot) name() string {
	return fmt.Sprintf(snapshotName, s.At.Stream, s.Partition, s.At.Epoch, s.At.Seq)
}

// Snapshots lists a partition's snapshots, the furthest along first.
func (b *Bus) Snapshots(ctx context.Context, partition int) ([]Snapshot, error) {
	objects, err := b.objects(ctx)
	var list []Snapshot
	for _, object := range objects {
		var s Snapshot
		_, err := fmt.Sscanf(object.Name, snapshotName, &s.At.Stream, &s.Partition, &s.At.Epoch, &s.At.Seq)
		if err == nil && s.Partition == partition {
			list = append(list, s)
		}
	}
	slices.SortFunc(list, func(a, b Snapshot) int {
		return cmp.Or(cmp.Compare(b.At.Epoch, a.At.Epoch), cmp.Compare(b.At.Seq, a.At.Seq))
	})
	return list, err
}

// objects does without the library's List, whose consumer needs the leader of the whole cluster.
func (b *Bus) objects(ctx context.Context) (live []*jetstream.ObjectInfo, err error) {
	descriptions, err := b.log(snapshotStream).between(ctx, descriptionSubjects, 1, math.MaxUint64, math.MaxInt)
	for _, m := range descriptions {
		var object jetstream.ObjectInfo
		if json.Unmarshal(m.Data, &object) == nil && !object.Deleted {
			live = append(live, &object)
		}
	}
	return live, err
}

// Covered returns the last message of a stream that a snapshot of every partition includes, or 0.
func (b *Bus) Covered(ctx context.Context, streamID string, partitions int) (uint64, error) {
	covered := uint64(math.MaxUint64)
	for partition := range partitions {
		list, err := b.Snapshots(ctx, partition)
		if err != nil || len(list) == 0 || list[0].At.Stream != streamID {
			return 0, err
		}
		covered = min(covered, list[0].At.Seq)
	}
	return covered, nil
}

// Oldest returns the earliest of a partition's snapshots from which the stream leads to the newest.
func Oldest(list []Snapshot, state State) (Snapshot, bool) {
	for _, s := range slices.Backward(list) {
		if s.At.Stream == state.ID && s.At.Epoch == list[0].At.Epoch && s.At.Seq+1 >= state.First {
			return s, true
		}
	}
	return Snapshot{}, false
}

// PutSnapshot stores a snapshot. It removes all but the partition's newest two and the Oldest.
func (b *Bus) PutSnapshot(ctx context.Context, s Snapshot, content io.Reader) error {
	bucket, err := b.js.ObjectStore(ctx, snapshotBucket)
	if err != nil {
		return err
	}
	meta := jetstream.ObjectMeta{Name: s.name(), Opts: &jetstream.ObjectMetaOptions{ChunkSize: uint32(min(512<<10, b.MaxBody()))}}
	if _, err := bucket.Put(ctx, meta, content); err != nil {
		return err
	}
	list, err := b.Snapshots(ctx, s.Partition)
	if err != nil {
		return err
	}
	objects, err := b.js.Stream(ctx, snapshotStream)
	if err != nil {
		return err
	}
	state, err := b.Log(Observations).State(ctx)
	if err != nil {
		return err
	}
	oldest, _ := Oldest(list, state)
	for _, old := range list[min(2, len(list)):] {
		if old == oldest {
			continue
		}
		if err := bucket.Delete(ctx, old.name()); err != nil {
			return err
		}
	}
	return b.sweep(ctx, objects)
}

// sweep removes what the object store itself never does: the chunks of an upload that was
// cut short, and the marker of each deleted object.
func (b *Bus) sweep(ctx context.Context, objects jetstream.Stream) error {
	info, err := objects.Info(ctx, jetstream.WithSubjectFilter(">"))
	if err != nil {
		return err
	}
	live, err := b.objects(ctx)
	if err != nil {
		return err
	}
	for subject := range info.State.Subjects {
		if slices.ContainsFunc(live, func(o *jetstream.ObjectInfo) bool { return subject == chunkPrefix+o.NUID }) {
			continue
		}
		last, err := objects.GetLastMsgForSubject(ctx, subject)
		if errors.Is(err, ErrNoMessage) {
			continue
		} else if err != nil {
			return err
		}
		chunk := strings.HasPrefix(subject, chunkPrefix)
		if chunk && info.TimeStamp.Sub(last.Time) > abandonedAfter || !chunk && strings.Contains(string(last.Data), `"deleted":true`) {
			if err := objects.Purge(ctx, jetstream.WithPurgeSubject(subject), jetstream.WithPurgeSequence(last.Sequence+1)); err != nil {
				return err
			}
		}
	}
	return nil
}

// OpenSnapshot reads a snapshot. The last read fails if its digest is wrong.
func (b *Bus) OpenSnapshot(ctx context.Context, s Snapshot) (io.ReadCloser, error) {
	bucket, err := b.js.ObjectStore(ctx, snapshotBucket)
	if err != nil {
		return nil, err
	}
	return bucket.Get(ctx, s.name())
}
