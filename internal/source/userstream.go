package source

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/stream"
)

// A userStream is a JetStream stream that monitord did not make.
type userStream struct {
	link
	log    stream.Log
	config config.Source
}

func (*userStream) Kind() Kind { return Streamed }

func (s *userStream) Read(ctx context.Context, after stream.Position, to Sink) error {
	state, err := s.log.State(ctx)
	if err != nil && (after.Stream == "" || !errors.Is(err, stream.ErrNoStream)) { // else it is a break
		return fmt.Errorf("stream %s: %w", s.config.Stream, s.bus.Explain(err))
	}
	if state.Drops != "" {
		return fmt.Errorf("stream %s has %s, so it drops messages that monitord has not read: "+
			"name a stream with limits retention and no limit for each subject", s.config.Stream, state.Drops)
	}
	// Holes in what a stream held before it was first read are no loss.
	accounted := after.Seq
	if after.Stream == "" {
		accounted = state.Last
	}
	reader := &stream.Reader{Log: s.log, At: after, Sparse: true, Connected: func(err error) {
		if err != nil {
			err = s.bus.Explain(err)
		}
		to.Status(err)
	}}
	for {
		// A consumer with a filter would hide whether retention removed a matching message.
		err := reader.Follow(ctx, func(m *stream.Message) error {
			if m.Seq > accounted+1 {
				to.Lost(int(m.Seq-accounted-1), "messages were deleted from the stream before they were read")
			}
			accounted = max(accounted, m.Seq)
			return to.Send(s.entry(m, reader.At))
		})
		broken, ok := errors.AsType[*stream.Break](err)
		if !ok {
			return err
		}
		if err := to.Pass(broken); err != nil {
			return err
		}
		if err := reader.Skip(ctx); err != nil {
			return err
		}
		accounted = reader.At.Seq
	}
}

// entry takes no key from Nats-Msg-Id. The stream has dropped the repeats within its window, and after that
// publishers are free to use an id again.
func (s *userStream) entry(m *stream.Message, at stream.Position) stream.Entry {
	if s.config.Subject != "" && !server.SubjectMatchesFilter(m.Subject, s.config.Subject) {
		return stream.Entry{Kind: stream.Passed, From: at}
	}
	return stream.Entry{Key: stream.LastingKey(m.Header), Body: m.Data, From: at, Since: m.Time}
}

func (s *userStream) End(ctx context.Context, stored uint64) (uint64, error) {
	state, err := s.log.State(ctx)
	if err != nil || state.Last <= stored {
		return state.Last, err
	}
	// The newest messages may have been deleted.
	if _, err = s.log.Next(ctx, stored+1); errors.Is(err, stream.ErrNoMessage) {
		return stored, nil
	}
	return state.Last, err
}
