package daemon

import (
	"context"
	"errors"
	"time"

	"github.com/monitord/monitord/stream"
)

// pause sleeps, and reports whether ctx has outlasted it.
func pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(length):
		return true
	}
}

// until polls, which keeps all signalling off the path of an observation.
func until(ctx context.Context, done func() bool) error {
	for wait := 200 * time.Microsecond; !done(); wait = min(2*wait, 20*time.Millisecond) {
		if !pause(ctx, wait) {
			return context.Cause(ctx)
		}
	}
	return nil
}

// retry tries until there is success, an error that is not transient, or no time left.
func retry(ctx context.Context, transient func(error) bool, try func() error) error {
	for wait := 5 * time.Millisecond; ; wait = min(2*wait, 250*time.Millisecond) {
		if err := try(); err == nil || !transient(err) || !pause(ctx, wait) {
			return err
		}
	}
}

// patiently outlasts an election in NATS, a change of a partition's owner, and the trimming of a full stream.
func patiently(ctx context.Context, try func(context.Context) error) error {
	giveUp := time.Now().Add(2 * failoverPatience)
	return retry(ctx, func(err error) bool {
		passing := stream.Transient(err) || errors.Is(err, stream.ErrFull) || errors.Is(err, errUnavailable) || errors.Is(err, errOutcomeUnknown)
		return passing && time.Now().Before(giveUp)
	}, func() error { return try(ctx) })
}
