package daemon

import (
	"context"
	"time"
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
