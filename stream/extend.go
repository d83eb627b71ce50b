package stream

import (
	"context"
	"crypto/rand"
	"maps"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// An atomic batch shares one sync and one fence. Staging it costs as much as a few single messages.
const (
	smallestBatch = 8
	largestBatch  = 1000 // the server's default limit
	batchBytes    = 2 << 20
)

// Extend never has two fenced writes in flight: the second would get through where another writer
// had taken the place of the first.
func (l *jetLog) Extend(ctx context.Context, last uint64, messages []Message) error {
	found := l.handle.Load()
	batches := found != nil && (*found).CachedInfo().Config.AllowAtomicPublish
	for len(messages) > 0 {
		count := 1
		if batches && len(messages) >= smallestBatch {
			for size := 0; count < min(len(messages), largestBatch) && size < batchBytes; count++ {
				size += len(messages[count].Data)
			}
		}
		if err := l.write(ctx, last, messages[:count]); err != nil {
			return err
		}
		messages, last = messages[count:], last+uint64(count)
	}
	return nil
}

// write stores all of the messages directly after last, or none.
func (l *jetLog) write(ctx context.Context, last uint64, messages []Message) error {
	batch := rand.Text()
	var m *nats.Msg
	for i, message := range messages {
		if m != nil {
			if err := l.js.Conn().PublishMsg(m); err != nil {
				return err
			}
		}
		m = &nats.Msg{Subject: message.Subject, Header: nats.Header{}, Data: message.Data}
		maps.Copy(m.Header, message.Header)
		if i == 0 {
			m.Header.Set(jetstream.ExpectedLastSeqHeader, strconv.FormatUint(last, 10))
		}
		if len(messages) > 1 {
			m.Header.Set("Nats-Batch-Id", batch)
			m.Header.Set("Nats-Batch-Sequence", strconv.Itoa(i+1))
		}
	}
	if len(messages) > 1 {
		m.Header.Set("Nats-Batch-Commit", "1")
	}
	ctx, cancel := context.WithTimeout(ctx, retryTimeout)
	defer cancel()
	_, err := l.js.PublishMsg(ctx, m, jetstream.WithRetryAttempts(0))
	const wrongLastSequence, lastSequenceInFlight = 10071, 10164
	if refusedWith(err, wrongLastSequence, lastSequenceInFlight) {
		return ErrOutrun
	}
	return err
}
