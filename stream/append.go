package stream

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/nats-io/nats.go/jetstream"
)

// Errors of Append. After either, nothing was stored.
var (
	ErrTooLarge = errors.New("the message is larger than NATS takes")
	ErrFull     = errors.New("the observation stream is full until the monitors have caught up")
)

// groups lets the appends that arrive during one write share the next.
type groups struct {
	mu      sync.Mutex
	open    *group
	writing sync.Mutex
}

type group struct {
	data []byte
	done chan struct{}
	seq  uint64
	err  error
}

// groupBytes is where a group takes no more: a larger one saves nothing and delays its decisions.
const groupBytes = 256 << 10

// entryOverhead leaves room for an entry's source, key and position.
const entryOverhead = 4 << 10

// MaxBody is the size of the largest body that Append takes.
func (b *Bus) MaxBody() int { return int(b.Conn().MaxPayload()) - entryOverhead }

// Append stores the entries in the observation stream, all or none, and returns the sequence
// of the message that holds them.
func (b *Bus) Append(ctx context.Context, entries ...Entry) (uint64, error) {
	return b.append(ctx, &b.groups, controlSubject, entries...)
}

func (b *Bus) append(ctx context.Context, gs *groups, subject string, entries ...Entry) (uint64, error) {
	data, limit := Pack(entries...).Data, int(b.Conn().MaxPayload())
	if len(data) > limit {
		return 0, fmt.Errorf("%w: the limit is %d bytes", ErrTooLarge, b.MaxBody())
	}
	gs.mu.Lock()
	if g := gs.open; g != nil && len(g.data)+len(data) <= min(limit, groupBytes) {
		g.data = append(g.data, data[len(packMagic):]...)
		gs.mu.Unlock()
		<-g.done
		return g.seq, g.err
	}
	g := &group{data: data, done: make(chan struct{})}
	gs.open = g
	gs.mu.Unlock()
	defer close(g.done)

	// The deadline starts in the queue, so that an outage doesn't pile one wait on another.
	// Others share the write, so this caller's leaving doesn't end it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
	defer cancel()
	gs.writing.Lock()
	defer gs.writing.Unlock()
	gs.mu.Lock()
	if gs.open == g {
		gs.open = nil
	}
	gs.mu.Unlock()
	g.seq, g.err = b.store(ctx, subject, g.data)
	return g.seq, g.err
}

func (b *Bus) store(ctx context.Context, subject string, data []byte) (uint64, error) {
	ack, err := b.js.Publish(ctx, subject, data)
	var refusal *jetstream.APIError
	if errors.As(err, &refusal) && strings.Contains(refusal.Description, "maximum bytes exceeded") {
		return 0, ErrFull // NATS has one code for every failure to store
	} else if err != nil {
		return 0, fmt.Errorf("store in NATS: %w", err)
	}
	return ack.Sequence, nil
}
