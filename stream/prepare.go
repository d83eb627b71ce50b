package stream

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Codes of JetStream's errors.
const (
	noPeers          = 10005
	noStorage        = 10047
	maxBytesRequired = 10113
	maxBytesTooLarge = 10122
)

const (
	// leastObservationBytes holds two of the largest messages.
	leastObservationBytes = 16 << 20
	leaseBytes            = 1 << 20
)

func refusedWith(err error, codes ...jetstream.ErrorCode) bool {
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	return ok && slices.Contains(codes, refusal.ErrorCode)
}

func lacksRoom(err error) bool {
	return refusedWith(err, noStorage, maxBytesTooLarge) || refusedWith(err, noPeers) && strings.Contains(err.Error(), "insufficient storage")
}

// Prepare creates the streams, or gives them the limits. NATS reserves a stream's whole size, so where an account
// or a server has less room, all sizes are halved until they fit; State tells the size in force.
// A new observation stream takes nothing from publishers until Admit, so that the config can be its first message.
func (b *Bus) Prepare(ctx context.Context, limits Limits) error {
	had := map[string]int64{} // the size of each stream before this call
	for halvings, sized := 0, false; ; {
		err := b.prepare(ctx, limits.streams(sized), halvings, had)
		switch {
		case refusedWith(err, maxBytesRequired) && limits.ObservationBytes == 0:
			return errors.New("this NATS account requires a size for every stream: remove retention.keep_all, or use another account")
		case refusedWith(err, maxBytesRequired) && !sized:
			sized = true
		case lacksRoom(err) && limits.ObservationBytes>>(halvings+1) >= leastObservationBytes:
			halvings++
		case lacksRoom(err):
			return fmt.Errorf("NATS has too little storage for monitord: raise the limit of its account or server: %w", err)
		default:
			return err
		}
	}
}

// streams gives the snapshots a size only where every stream needs one.
func (l Limits) streams(sized bool) []jetstream.StreamConfig {
	list := []jetstream.StreamConfig{
		{Name: Observations, Subjects: []string{controlSubject}, MaxBytes: l.ObservationBytes, Discard: jetstream.DiscardNew},
		{Name: snapshotStream, Subjects: []string{snapshotPrefix + ">"}, AllowDirect: true},
	}
	if sized {
		list[1].MaxBytes, list[1].Discard = l.ObservationBytes/4*3, jetstream.DiscardNew
	}
	for _, name := range []string{Decisions, Rejected, BlindedDecisions, BlindedRejected} {
		list = append(list, jetstream.StreamConfig{Name: name, Subjects: []string{prefixes[name] + ">"}, MaxBytes: l.OutputBytes})
	}
	for i := range list {
		list[i].Replicas, list[i].Description = l.Replicas, fmt.Sprintf(descriptionFormat, rand.Text(), l.Partitions)
	}
	return list
}

func (b *Bus) prepare(ctx context.Context, streams []jetstream.StreamConfig, halvings int, had map[string]int64) error {
	for _, want := range streams {
		if _, known := had[want.Name]; !known {
			state, err := b.log(want.Name).State(ctx)
			if errors.Is(err, nats.ErrNoResponders) {
				return errors.New("this NATS has no JetStream for monitord's account: start it with -js, or set access.nats.domain")
			} else if err != nil && !errors.Is(err, ErrNoStream) {
				return fmt.Errorf("prepare stream %s: %w", want.Name, b.Explain(err))
			}
			had[want.Name] = state.Limit
		}
		// Lack of room never takes from a stream what it had.
		want.MaxBytes = max(want.MaxBytes>>halvings, min(want.MaxBytes, had[want.Name]))
		if err := ensure(ctx, b.account(want.Name), want); err != nil {
			return fmt.Errorf("prepare stream %s: %w", want.Name, b.Explain(err))
		}
	}
	return nil
}
