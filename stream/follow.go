package stream

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/monitord/monitord/internal/base/wait"
)

// Position is the last message that a reader has taken, with enough to recognise it again.
type Position struct {
	Stream string `json:"stream"`
	Epoch  uint64 `json:"epoch"` // how many breaks were accepted on the way here
	Seq    uint64 `json:"seq"`
	Time   int64  `json:"time"`
	Hash   uint64 `json:"hash"` // 0 when the message was not read, but skipped to
}

// After reports whether p is further along than q.
func (p Position) After(q Position) bool {
	return p.Epoch > q.Epoch || p.Epoch == q.Epoch && p.Seq > q.Seq
}

// Break says that a stream no longer continues what was read from it.
type Break struct {
	At      Position
	Problem string
}

func (b *Break) Error() string {
	return fmt.Sprintf("the stream does not continue from message %d: %s", b.At.Seq, b.Problem)
}

// Reader takes each message of a stream once, in order.
type Reader struct {
	Log Log
	At  Position
	// Sparse allows holes between messages, as a user's stream may have.
	Sparse bool
	// Filtered allows holes without asking why. The caller must find out whether retention has overtaken it.
	Filtered bool
	// Connected, if set, is told when reading starts (nil) and why it paused.
	Connected func(error)
}

const retryPause = 100 * time.Millisecond

// Follow hands over every message after r.At, which is that message's position during the
// call. It outlasts any outage, and ends with ctx, an error of handle, or a *Break.
func (r *Reader) Follow(ctx context.Context, handle func(*Message) error) error {
	for {
		var final error
		err := r.Log.Deliver(ctx, r.At.Seq+1, func() error {
			checking, cancel := context.WithTimeout(ctx, retryTimeout)
			defer cancel()
			err := r.Check(checking)
			if err == nil && r.Connected != nil {
				r.Connected(nil)
			}
			return err
		}, func(m *Message) error {
			switch {
			case m.Seq <= r.At.Seq:
				return nil
			case r.Filtered:
			case m.Seq > r.At.Seq+1 && !r.Sparse:
				return r.missing(m.Seq)
			case m.Seq > r.At.Seq+1:
				if err := r.Check(ctx); err != nil { // a hole, or did retention overtake us?
					return err
				}
			}
			r.At.Seq, r.At.Time, r.At.Hash = m.Seq, m.Time, xxhash.Sum64(m.Data)
			final = handle(m)
			return final
		})
		var broken *Break
		switch {
		case final != nil:
			return final
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.As(err, &broken):
			return err
		case errors.Is(err, ErrNoStream) && r.At.Stream != "":
			return &Break{r.At, "it was deleted"}
		}
		if r.Connected != nil {
			r.Connected(err)
		}
		wait.For(ctx, retryPause)
	}
}

var errArrived = errors.New("arrived")

// FollowTo is Follow up to and including the message last, which must exist.
func (r *Reader) FollowTo(ctx context.Context, last uint64, handle func(*Message) error) error {
	if r.At.Seq >= last {
		return nil
	}
	err := r.Follow(ctx, func(m *Message) error {
		if err := handle(m); err != nil || m.Seq < last {
			return err
		}
		return errArrived
	})
	if errors.Is(err, errArrived) {
		return nil
	}
	return err
}

// Check returns a *Break unless the stream continues from r.At.
func (r *Reader) Check(ctx context.Context) error {
	state, err := r.Log.State(ctx)
	if err != nil {
		return err
	}
	if r.At.Stream == "" {
		r.At.Stream = state.ID
	}
	switch {
	case r.Sparse && r.At.Seq == 0: // nothing was promised about what came before
		return nil
	case state.ID != r.At.Stream:
		return &Break{r.At, "it was deleted and created again"}
	case state.Last < r.At.Seq:
		return &Break{r.At, fmt.Sprintf("it went backwards, and now ends at %d", state.Last)}
	case state.First > r.At.Seq+1:
		return r.missing(state.First)
	case r.At.Hash == 0 || state.First > r.At.Seq:
		return nil
	}
	m, err := r.Log.Next(ctx, r.At.Seq)
	if errors.Is(err, ErrNoMessage) {
		return nil
	} else if err != nil {
		return err
	}
	if m.Seq == r.At.Seq && (m.Time != r.At.Time || xxhash.Sum64(m.Data) != r.At.Hash) {
		return &Break{r.At, "it went backwards, and other messages have taken the same numbers"}
	}
	return nil
}

func (r *Reader) missing(next uint64) *Break {
	return &Break{r.At, fmt.Sprintf("messages %d to %d were removed unread", r.At.Seq+1, next-1)}
}

// Skip gives up what a break lost: it moves r.At to just before the first message that was
// stored later than the last one read.
func (r *Reader) Skip(ctx context.Context) error {
	state, err := r.Log.State(ctx)
	if err != nil {
		return err
	}
	seq, err := FirstAfter(ctx, r.Log, state, r.At.Time)
	if err != nil {
		return err
	}
	r.At = Position{Stream: state.ID, Epoch: r.At.Epoch + 1, Seq: seq - 1, Time: r.At.Time}
	return nil
}

// FirstAfter finds the first message stored after the given Unix nanosecond, or state.Last+1.
func FirstAfter(ctx context.Context, log Log, state State, after int64) (uint64, error) {
	found := state.Last + 1
	for lo, hi := state.First, found; lo < hi; {
		mid := lo + (hi-lo)/2
		m, err := log.Next(ctx, mid)
		switch {
		case errors.Is(err, ErrNoMessage):
			hi = mid
		case err != nil:
			return 0, err
		case m.Time > after:
			found, hi = min(found, m.Seq), mid
		default:
			lo = m.Seq + 1
		}
	}
	return found, nil
}
