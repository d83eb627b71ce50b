package source

import (
	"context"
	"crypto/rand"
	"errors"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/stream"
)

// quietTime is how long a subscription waits for a message before it looks at its connection.
const quietTime = 250 * time.Millisecond

var errNotListening = errors.New("the subscription is not in place")

// A subject is a plain subscription. Workers that have the same one share its messages.
type subject struct {
	link
	config    config.Source
	sub       *nats.Subscription // nil after a failure
	listening atomic.Bool
}

// openSubject subscribes at once, so that nothing published after the daemon says "ready" goes unheard.
func openSubject(l link, c config.Source) *subject {
	s := &subject{link: l, config: c}
	_ = s.subscribe() // Read tries again, and reports
	return s
}

func (s *subject) subscribe() (err error) {
	conn := s.bus.Conn()
	if s.sub, err = conn.QueueSubscribeSync(s.config.Subject, "monitord."+s.config.Name); err == nil && conn.IsConnected() {
		_ = conn.FlushTimeout(drainTime) // a reconnect subscribes again
	}
	return err
}

func (*subject) Kind() Kind { return Live }

// Read numbers the messages as a stream of their own, so that a retried write is counted once.
func (s *subject) Read(ctx context.Context, _ stream.Position, to Sink) error {
	if s.sub == nil {
		if err := s.subscribe(); err != nil {
			return err
		}
	}
	sub := s.sub
	defer func() { _, s.sub = sub.Unsubscribe(), nil; s.listening.Store(false) }()
	defer context.AfterFunc(ctx, func() { _ = sub.Drain() })()
	for at, reported := (stream.Position{Stream: rand.Text()}), 0; ; {
		m, err := sub.NextMsg(quietTime)
		switch {
		case err == nil:
			s.hear(nil, to)
			at.Seq++
			if err := to.Send(stream.Entry{Key: stream.Key(m.Header), Body: m.Data, From: at}); err != nil {
				return err
			}
		case errors.Is(err, nats.ErrSlowConsumer):
			dropped, _ := sub.Dropped()
			to.Lost(dropped-reported, "messages arrived faster than they could be stored: publish them to a stream")
			reported = dropped
		case errors.Is(err, nats.ErrTimeout) && ctx.Err() == nil:
			s.hear(s.bus.Explain(nil), to)
		default: // such as a subscription that the server denies
			return err
		}
	}
}

func (s *subject) hear(err error, to Sink) {
	if was := s.listening.Swap(err == nil); !was || err != nil {
		to.Status(err)
	}
}

// End makes a round trip, since a connection learns only after seconds that its link is cut.
func (s *subject) End(ctx context.Context, _ uint64) (uint64, error) {
	if !s.listening.Load() {
		return 0, errNotListening
	}
	return 0, s.bus.Conn().FlushWithContext(ctx)
}
