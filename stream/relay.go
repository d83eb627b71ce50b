package stream

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"
)

// keptOfOversized is how much of a message too large to relay is kept for its refusal.
const keptOfOversized = 1 << 10

func (b *Bus) relayed(source string, header nats.Header, body []byte) Entry {
	e := Entry{Source: source, Key: Key(header), Body: body}
	if len(e.Key)+len(body) > b.MaxBody() {
		e = Entry{Kind: Oversized, Source: source, Body: body[:min(len(body), keptOfOversized)]}
	}
	return e
}

// RelayStream copies the messages that match a subject from a user's stream to the observation
// stream, until ctx ends or the user's stream breaks. Each entry carries its position, by which
// the workers drop whatever is relayed twice.
func (b *Bus) RelayStream(ctx context.Context, source, subject string, from *Reader) error {
	return b.relay(ctx, func(send func(Entry) error) error {
		// A filtering consumer would hide whether retention removed a matching message.
		return from.Follow(ctx, func(m *Message) error {
			e := Entry{Kind: Passed, Source: source}
			if subject == "" || server.SubjectMatchesFilter(m.Subject, subject) {
				e = b.relayed(source, m.Header, m.Data)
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
	return b.relay(draining, func(send func(Entry) error) error {
		for reported := 0; ; {
			m, err := s.sub.NextMsgWithContext(draining)
			if errors.Is(err, nats.ErrSlowConsumer) {
				dropped, _ := s.sub.Dropped()
				lost(dropped - reported)
				reported = dropped
				continue
			}
			if err == nil {
				e := b.relayed(s.source, m.Header, m.Data)
				at.Seq++
				e.From = at
				err = send(e)
			}
			if err != nil {
				return err
			}
		}
	})
}

// relay stores entries in the order in which they are sent, as many at a time as are waiting.
func (b *Bus) relay(ctx context.Context, read func(send func(Entry) error) error) error {
	waiting := make(chan Entry, 1024)
	var tasks errgroup.Group
	tasks.Go(func() error {
		defer close(waiting)
		return read(func(e Entry) error {
			select {
			case waiting <- e:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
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
		cost := len(e.Body) + len(e.Key) + len(e.Source) + len(e.From.Stream) + 64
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
