package daemon

import (
	"context"
	"errors"
	"time"

	"github.com/monitord/monitord/internal/base/wait"
	"github.com/monitord/monitord/stream"
)

// until polls, which keeps all signalling off the path of an observation.
func until(ctx context.Context, done func() bool) error {
	for gap := 200 * time.Microsecond; !done(); gap = min(2*gap, 20*time.Millisecond) {
		if !wait.For(ctx, gap) {
			return context.Cause(ctx)
		}
	}
	return nil
}

// retry tries until there is success, an error that is not transient, or no time left.
func retry(ctx context.Context, transient func(error) bool, try func() error) error {
	for gap := 5 * time.Millisecond; ; gap = min(2*gap, 250*time.Millisecond) {
		if err := try(); err == nil || !transient(err) || !wait.For(ctx, gap) {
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
