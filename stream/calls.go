package stream

import (
	"context"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
)

const callPrefix = "monitord.call."

// An answer is any number of parts, and then this. An empty part says that it is on its way.
const (
	endHeader = "Monitord-End"
	keepAlive = 500 * time.Millisecond
	patience  = 4 * keepAlive
)

// Answer serves other workers' calls to this one, until ctx ends.
func (b *Bus) Answer(ctx context.Context, worker string, answer func(ctx context.Context, request []byte) []byte) error {
	sub, err := b.Conn().Subscribe(callPrefix+worker, func(m *nats.Msg) {
		answered := make(chan []byte, 1)
		go func() { answered <- answer(ctx, m.Data) }()
		go b.reply(m, answered)
	})
	if err == nil {
		context.AfterFunc(ctx, func() { _ = sub.Unsubscribe() })
	}
	return err
}

// reply ignores errors, which the caller sees as silence.
func (b *Bus) reply(m *nats.Msg, answered <-chan []byte) {
	for {
		select {
		case <-time.After(keepAlive):
			_ = m.Respond(nil)
		case data := <-answered:
			for part := range slices.Chunk(data, b.MaxBody()) {
				if m.Respond(part) != nil {
					return
				}
			}
			_ = m.RespondMsg(&nats.Msg{Header: nats.Header{endHeader: {"1"}}})
			return
		}
	}
}

// Call asks another worker. The answer may be slow and of any size, but silence soon fails.
func (b *Bus) Call(ctx context.Context, worker string, request []byte) ([]byte, error) {
	sub, err := b.Conn().SubscribeSync(b.Conn().NewInbox())
	if err != nil {
		return nil, err
	}
	defer sub.Unsubscribe() //nolint:errcheck // fails only once the connection is closed
	if err := b.Conn().PublishRequest(callPrefix+worker, sub.Subject, request); err != nil {
		return nil, err
	}
	var answer []byte
	for {
		wait, cancel := context.WithTimeout(ctx, patience)
		m, err := sub.NextMsgWithContext(wait)
		cancel()
		if err != nil || m.Header.Get(endHeader) != "" {
			return answer, err
		}
		answer = append(answer, m.Data...)
	}
}
