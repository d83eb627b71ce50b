package stream

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
)

// keptOfOversized is how much of a message too large to relay is kept for its refusal.
const keptOfOversized = 1 << 10

// RelayStream copies the messages that match a subject from a user's stream to the observation
// stream, until ctx ends or the user's stream breaks. Each entry carries its position, by which
// the workers drop whatever is relayed twice.
func (b *Bus) RelayStream(ctx context.Context, source, subject string, from *Reader) error {
	return b.Relay(ctx, func(send func(Entry) error) error {
		// A filtering consumer would hide whether retention removed a matching message.
		return from.Follow(ctx, func(m *Message) error {
			e := Entry{Kind: Passed, Source: source}
			if subject == "" || server.SubjectMatchesFilter(m.Subject, subject) {
				e = Entry{Source: source, Key: Key(m.Header), Body: m.Data}
			}
			e.From = from.At
			return send(e)
		})
	})
}

// Subscription holds plain NATS messages until they are relayed.
type Subscription struct {
	source string
	sub    *nats.Subscription
}

// Subscribe starts listening for a source. Workers that do the same share the messages.
func (b *Bus) Subscribe(source, subject string) (*Subscription, error) {
	sub, err := b.Conn().QueueSubscribeSync(subject, "monitord."+source)
	if err == nil && b.Conn().IsConnected() {
		_ = b.Conn().FlushTimeout(requestTimeout) // a reconnect subscribes again
	}
	return &Subscription{source, sub}, err
}

// drainTime is how long a relay that is told to stop may take to store what it has received.
const drainTime = 2 * time.Second

// RelaySubject copies a subscription's messages to the observation stream until ctx ends. Nothing
// stores such a message, so lost is told how many a backlog has cost. The entries are numbered as
// a stream of their own, so that a retried write is counted once.
func (b *Bus) RelaySubject(ctx context.Context, s *Subscription, lost func(int)) error {
	defer s.sub.Unsubscribe() //nolint:errcheck // fails only once it has ended
	draining, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() {
		_ = s.sub.Drain()
		time.AfterFunc(drainTime, cancel)
	})()
	at := Position{Stream: rand.Text()}
	return b.Relay(draining, func(send func(Entry) error) error {
		for reported := 0; ; {
			m, err := s.sub.NextMsgWithContext(draining)
			if errors.Is(err, nats.ErrSlowConsumer) {
				dropped, _ := s.sub.Dropped()
				lost(dropped - reported)
				reported = dropped
				continue
			}
			if err == nil {
				at.Seq++
				err = send(Entry{Source: s.source, Key: Key(m.Header), Body: m.Data, From: at})
			}
			if err != nil {
				return err
			}
		}
	})
}

// Relay stores entries in the order in which read sends them, as many at a time as are waiting.
// It retries until ctx ends, so each entry needs a From.
func (b *Bus) Relay(ctx context.Context, read func(send func(Entry) error) error) error {
	waiting, room := make(chan Entry, 4096), semaphore.NewWeighted(int64(4*groupBytes+b.MaxBody()+entryOverhead))
	var tasks errgroup.Group
	tasks.Go(func() error {
		defer close(waiting)
		return read(func(e Entry) error {
			if len(e.Key)+len(e.Body) > b.MaxBody() {
				e = Entry{Kind: Oversized, Source: e.Source, Body: e.Body[:min(len(e.Body), keptOfOversized)], From: e.From}
			}
			if err := room.Acquire(ctx, int64(e.size())); err != nil {
				return err
			}
			waiting <- e
			return nil
		})
	})
	var batch []Entry
	size := 0
	flush := func() {
		for len(batch) > 0 && ctx.Err() == nil {
			if _, err := b.Append(ctx, batch...); err == nil {
				batch, size = batch[:0], 0
			} else {
				time.Sleep(retryPause)
			}
		}
	}
	for e := range waiting {
		cost := e.size()
		room.Release(int64(cost))
		if size+cost > min(groupBytes, b.MaxBody()) {
			flush()
		}
		batch, size = append(batch, e), size+cost
		if len(waiting) == 0 {
			flush()
		}
	}
	return tasks.Wait()
}
