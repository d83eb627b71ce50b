// Package stream is monitord's use of NATS: the embedded server, the layout of
// the JetStream streams, and reading and publishing exactly once.
package stream

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/mod/semver"
)

// Subject prefixes. A source's or a monitor's name follows.
const (
	ObservationPrefix     = "monitord.obs."
	decisionPrefix        = "monitord.decisions."
	rejectedPrefix        = "monitord.rejected."
	blindedDecisionPrefix = "monitord.blinded.decisions."
	blindedRejectedPrefix = "monitord.blinded.rejected."
)

// Stream names.
const (
	Observations     = "MONITORD_OBSERVATIONS"
	Decisions        = "MONITORD_DECISIONS"
	Rejected         = "MONITORD_REJECTED"
	BlindedDecisions = "MONITORD_BLINDED_DECISIONS"
	BlindedRejected  = "MONITORD_BLINDED_REJECTED"
)

const (
	// controlSubject carries what the daemon itself adds to the observation stream.
	controlSubject = "monitord.control"
	// descriptionFormat holds a stream's identity and partitions. Metadata would need NATS 2.10.
	descriptionFormat = "monitord stream %s for %d partitions; do not edit"
	requestTimeout    = 5 * time.Second
	// retryTimeout is for a request that is simply made again. One sent during an election is never answered.
	retryTimeout = 1500 * time.Millisecond
)

// Limits sizes the streams. A size of 0 is no limit.
type Limits struct {
	Replicas int
	// Partitions is the number that the cluster began with. It is recorded with the streams.
	Partitions int
	// ObservationBytes is where publishers are pushed back: nothing old is dropped to make room.
	ObservationBytes int64
	// OutputBytes is where a stream of decisions or refusals drops its oldest.
	OutputBytes int64
}

// Transient reports whether an error may pass by itself, as while a cluster elects a leader.
func Transient(err error) bool {
	const unavailable = 10008
	if _, refused := errors.AsType[*jetstream.APIError](err); refused {
		return refusedWith(err, unavailable, noPeers) && !lacksRoom(err)
	}
	return slices.ContainsFunc([]error{
		context.DeadlineExceeded, nats.ErrTimeout, nats.ErrReconnectBufExceeded, nats.ErrConnectionReconnecting, jetstream.ErrNoStreamResponse,
	}, func(kind error) bool { return errors.Is(err, kind) })
}

// Bus is the daemon's connection to NATS.
type Bus struct {
	js      jetstream.JetStream
	blinded jetstream.JetStream // another account of the embedded server; js on an outside one
	groups  groups
	lanes   sync.Map // source → *groups

	complaint complaint
}

// Close ends the connection.
func (b *Bus) Close() {
	b.js.Conn().Close()
	b.blinded.Conn().Close()
}

// Conn is the connection that the observation stream is reached by.
func (b *Bus) Conn() *nats.Conn { return b.js.Conn() }

// Log opens a stream by name, ours or a user's.
func (b *Bus) Log(name string) Log { return b.log(name) }

func (b *Bus) log(name string) *jetLog { return &jetLog{js: b.account(name), name: name} }

func (b *Bus) account(stream string) jetstream.JetStream {
	if stream == BlindedDecisions || stream == BlindedRejected {
		return b.blinded
	}
	return b.js
}

// Partitions is the number that the streams were made for, or 0 if there are none yet.
func (b *Bus) Partitions(ctx context.Context) (int, error) {
	found, err := b.js.Stream(ctx, Observations)
	if errors.Is(err, ErrNoStream) || errors.Is(err, nats.ErrNoResponders) { // Prepare explains the second
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	_, partitions := identity(found.CachedInfo().Config)
	return partitions, nil
}

// identity is empty for a stream that monitord did not make.
func identity(config jetstream.StreamConfig) (id string, partitions int) {
	if _, err := fmt.Sscanf(config.Description, descriptionFormat, &id, &partitions); err != nil {
		return "", 0
	}
	return id, partitions
}

func ensure(ctx context.Context, js jetstream.JetStream, want jetstream.StreamConfig) error {
	found, err := js.Stream(ctx, want.Name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		want.DenyDelete = true
		want.AllowAtomicPublish = prefixes[want.Name] != "" && semver.Compare("v"+js.Conn().ConnectedServerVersion(), "v2.12.0") >= 0
		// NATS compares message ids across subjects, so it would drop one source's id 1 for
		// another's. This is the shortest window that it allows; the engine finds repeats.
		want.Duplicates = 100 * time.Millisecond
		if found, err = js.CreateStream(ctx, want); errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
			found, err = js.Stream(ctx, want.Name) // another worker was first
		}
	}
	if err != nil {
		return err
	}
	config := found.CachedInfo().Config
	_, have := identity(config)
	if _, asked := identity(want); have != asked {
		return fmt.Errorf("it was made for %d partitions, not %d", have, asked)
	}
	if max(config.MaxBytes, 0) == want.MaxBytes && config.Discard == want.Discard && config.Replicas >= want.Replicas {
		return nil
	}
	// NATS meets a lower limit by dropping the oldest messages, read or not.
	if held := found.CachedInfo().State.Bytes; want.Discard == jetstream.DiscardNew && want.MaxBytes > 0 && held > uint64(want.MaxBytes) {
		return fmt.Errorf("it holds %d bytes, more than the new limit of %d; lower retention.max_age first", held, want.MaxBytes)
	}
	config.MaxBytes, config.Discard, config.Replicas = want.MaxBytes, want.Discard, max(config.Replicas, want.Replicas)
	_, err = js.UpdateStream(ctx, config)
	return err
}

// Admit opens the observation stream to publishers.
func (b *Bus) Admit(ctx context.Context) error {
	found, err := b.js.Stream(ctx, Observations)
	if err != nil {
		return err
	}
	config := found.CachedInfo().Config
	subjects := []string{ObservationPrefix + ">", controlSubject, packedPrefix + ">"}
	if len(config.Subjects) >= len(subjects) {
		return nil
	}
	config.Subjects = subjects
	_, err = b.js.UpdateStream(ctx, config)
	return err
}

// Trim drops the observation stream's messages before seq.
func (b *Bus) Trim(ctx context.Context, seq uint64) error {
	if seq <= 1 {
		return nil // NATS takes 0 to mean everything
	}
	found, err := b.js.Stream(ctx, Observations)
	if err != nil {
		return err
	}
	return found.Purge(ctx, jetstream.WithPurgeSequence(seq))
}
