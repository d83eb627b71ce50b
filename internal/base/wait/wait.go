// Package wait lets time pass without outstaying a context.
package wait

import (
	"context"
	"time"
)

// For sleeps, and reports whether ctx has outlasted it.
func For(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(length):
		return true
	}
}
