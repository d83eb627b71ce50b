package stream

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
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

// A snapshot is its chunks and then, once each of them is acknowledged, its description. The library's object
// store would describe an object before it knows that no chunk was dropped, and trimming trusts a description.
const (
	snapshotStream    = "MONITORD_SNAPSHOTS"
	snapshotPrefix    = "monitord.snapshots."
	chunkPrefix       = snapshotPrefix + "chunks."
	descriptionPrefix = snapshotPrefix + "descriptions."
	snapshotChunk     = 900 << 10
	// abandonedAfter is how long an upload may stall before its chunks count as left behind by a crash.
	abandonedAfter = 10 * time.Minute
)

// Snapshot describes a copy of a partition's store. Each has an id of its own, so a paused
// earlier owner can add an old one but never replace a newer.
type Snapshot struct {
	ID        string   `json:"id"`
	Partition int      `json:"partition"`
	At        Position `json:"at"`
	Bytes     int64    `json:"bytes"`
	// To is set if this is no store but a parcel: the monitors that the change at At moves to that partition.
	To *int `json:"to,omitzero"`
}

// Snapshots lists a partition's snapshots, the furthest along first.
func (b *Bus) Snapshots(ctx context.Context, partition int) ([]Snapshot, error) {
	list, err := b.allSnapshots(ctx)
	list = slices.DeleteFunc(list, func(s Snapshot) bool { return s.Partition != partition || s.To != nil })
	slices.SortStableFunc(list, func(a, b Snapshot) int {
		return cmp.Or(cmp.Compare(b.At.Epoch, a.At.Epoch), cmp.Compare(b.At.Seq, a.At.Seq))
	})
	return list, err
}

func (b *Bus) allSnapshots(ctx context.Context) ([]Snapshot, error) {
	descriptions, err := b.log(snapshotStream).between(ctx, descriptionPrefix+"*", 1, math.MaxUint64, math.MaxInt)
	list := make([]Snapshot, len(descriptions))
	for i, m := range descriptions {
		err = cmp.Or(err, json.Unmarshal(m.Data, &list[i]))
	}
	return list, err
}

// Parcel finds what a partition has sent to another for the change at a position.
func (b *Bus) Parcel(ctx context.Context, from, to int, at Position) (parcel Snapshot, found bool, err error) {
	list, err := b.allSnapshots(ctx)
	for _, s := range list {
		if s.Partition == from && s.To != nil && *s.To == to && s.At.Seq == at.Seq && s.At.Time == at.Time {
			return s, true, err
		}
	}
	return parcel, false, err
}

// Seeded is one more than the highest partition that has a snapshot. An added partition has one from its start.
func (b *Bus) Seeded(ctx context.Context) (partitions int, err error) {
	list, err := b.allSnapshots(ctx)
	for _, s := range list {
		partitions = max(partitions, s.Partition+1)
	}
	return partitions, err
}

// SnapshotBytes is the size of all snapshots together.
func (b *Bus) SnapshotBytes(ctx context.Context) (uint64, error) {
	state, err := b.log(snapshotStream).State(ctx)
	return state.Bytes, err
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

// PutSnapshot stores the content that s describes, and fills in its ID and size. It then removes what is spare.
func (b *Bus) PutSnapshot(ctx context.Context, s Snapshot, content io.Reader) error {
	snapshots, err := b.js.Stream(ctx, snapshotStream)
	if err != nil {
		return err
	}
	s.ID = rand.Text()
	if err := b.upload(ctx, &s, content); err != nil {
		_ = snapshots.Purge(ctx, jetstream.WithPurgeSubject(chunkPrefix+s.ID)) // or else a later sweep does
		return err
	}
	description, err := json.Marshal(s)
	if err == nil {
		_, err = b.js.Publish(ctx, descriptionPrefix+s.ID, description)
	}
	if err != nil {
		return err
	}
	if err := b.prune(ctx, snapshots, s.Partition); err != nil {
		return err
	}
	return b.sweep(ctx, snapshots)
}

func (b *Bus) upload(ctx context.Context, s *Snapshot, content io.Reader) error {
	var chunk bytes.Buffer
	for {
		chunk.Reset()
		n, err := chunk.ReadFrom(io.LimitReader(content, int64(min(snapshotChunk, b.MaxBody()))))
		if err != nil || n == 0 {
			return err
		}
		if _, err := b.js.Publish(ctx, chunkPrefix+s.ID, chunk.Bytes()); err != nil {
			return err
		}
		s.Bytes += n
	}
}

// spare lists the snapshots of a partition, newest first, that need not be kept. The newest is needed. The Oldest
// and the second newest are kept while the three take no more than half of what the observations may.
func spare(list []Snapshot, state State) []Snapshot {
	if len(list) == 0 {
		return nil
	}
	rest, taken := slices.Clone(list[1:]), list[0].Bytes
	oldest, _ := Oldest(list, state)
	for _, wanted := range []Snapshot{oldest, list[min(1, len(list)-1)]} {
		if i := slices.Index(rest, wanted); i >= 0 && (state.Limit == 0 || taken+wanted.Bytes <= state.Limit/2) {
			rest, taken = slices.Delete(rest, i, i+1), taken+wanted.Bytes
		}
	}
	return rest
}

func (b *Bus) prune(ctx context.Context, snapshots jetstream.Stream, partition int) error {
	list, err := b.Snapshots(ctx, partition)
	if err != nil {
		return err
	}
	state, err := b.Log(Observations).State(ctx)
	if err != nil {
		return err
	}
	parcels, err := b.allSnapshots(ctx)
	if err != nil {
		return err
	}
	// A parcel is needed for as long as its change can be read again.
	parcels = slices.DeleteFunc(parcels, func(s Snapshot) bool {
		return s.To == nil || s.At.Stream == state.ID && s.At.Seq >= state.First
	})
	for _, old := range append(spare(list, state), parcels...) {
		for _, prefix := range []string{descriptionPrefix, chunkPrefix} {
			if err := snapshots.Purge(ctx, jetstream.WithPurgeSubject(prefix+old.ID)); err != nil {
				return err
			}
		}
	}
	return nil
}

// sweep removes the chunks of uploads that were cut short.
func (b *Bus) sweep(ctx context.Context, snapshots jetstream.Stream) error {
	info, err := snapshots.Info(ctx, jetstream.WithSubjectFilter(anySubject))
	if err != nil {
		return err
	}
	for subject := range info.State.Subjects {
		id, isChunks := strings.CutPrefix(subject, chunkPrefix)
		if !isChunks || info.State.Subjects[descriptionPrefix+id] > 0 {
			continue
		}
		last, err := snapshots.GetLastMsgForSubject(ctx, subject)
		if err == nil && time.Since(last.Time) > abandonedAfter {
			err = snapshots.Purge(ctx, jetstream.WithPurgeSubject(subject))
		}
		if err != nil && !errors.Is(err, ErrNoMessage) {
			return err
		}
	}
	return nil
}

// ReadSnapshot writes a snapshot's content to w.
func (b *Bus) ReadSnapshot(ctx context.Context, s Snapshot, w io.Writer) error {
	log := b.log(snapshotStream)
	for read, seq := int64(0), uint64(1); read < s.Bytes; {
		m, err := log.next(ctx, seq, chunkPrefix+s.ID)
		if err != nil {
			return fmt.Errorf("after %d of %d bytes: %w", read, s.Bytes, err)
		}
		if _, err := w.Write(m.Data); err != nil {
			return err
		}
		read, seq = read+int64(len(m.Data)), m.Seq+1
	}
	return nil
}
