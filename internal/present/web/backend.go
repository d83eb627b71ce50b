// Package web is monitord's HTTP side: the API, the release gates and the dashboard. It checks who is
// calling and blinds what they may not see, so a Backend answers everything in full.
package web

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/api"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/internal/result"
	"github.com/monitord/monitord/internal/upload"
)

// ErrInvalid is wrapped by a Backend's error for a design or config that is not valid.
var ErrInvalid = errors.New("not valid")

// Backend is the daemon, as HTTP sees it. Its methods are called concurrently.
//
// An error that wraps ErrInvalid, a *config.Error, stream.ErrTooLarge, or the engine's ErrNotFound,
// ErrConflict or ErrBadQuery is the caller's fault. Any other means that a later try may work.
type Backend interface {
	// Config returns the config in force, which is never modified. It is called for every request.
	Config() *config.Config
	// Health may leave Version empty.
	Health(ctx context.Context) api.Health

	// Ingest returns once the body is stored, and keeps no reference to it. A body with a key that was
	// seen before is not counted again. It fails with catalog.ErrNotFound if no active monitor reads the source.
	Ingest(ctx context.Context, source, key string, body []byte) error
	// Upload is Ingest for a part of an upload.
	Upload(ctx context.Context, source string, part upload.Part) error
	// TakesTables reports whether a monitor is known to read each body of the source as its whole table.
	TakesTables(ctx context.Context, source string) bool
	// Files lists those that the source was sent.
	Files(ctx context.Context, source string) (upload.History, error)
	// Sync returns once Monitors, Query and the logs reflect everything that was stored before the call.
	Sync(ctx context.Context) error

	// Monitors, Query and Flags answer for all partitions.
	Monitors(ctx context.Context) ([]engine.Status, error)
	Query(ctx context.Context, q result.Query) (result.View, error)
	Flags(ctx context.Context) (map[string]engine.Flags, error)

	// Change fills in the ID and Time, and returns once the change is stored and applied, or with why it was refused.
	Change(ctx context.Context, c catalog.Change) error
	// Reload reads the config file again. With catalog.ErrConflict, all but the monitors named is in force.
	Reload(ctx context.Context, actor string) error

	// Decisions, Refusals and Audit return up to q.Limit entries, and fewer only at the end of the log.
	Decisions(ctx context.Context, q LogQuery) ([]Entry[result.Record], error)
	Refusals(ctx context.Context, q LogQuery) ([]Entry[intake.Refusal], error)
	Audit(ctx context.Context, q LogQuery) ([]Entry[catalog.AuditEntry], error)

	// Backup writes an archive that `monitord restore` reads.
	Backup(ctx context.Context, w io.Writer) error
	// Verify checks the stores, and computes every decision again from the retained stream.
	Verify(ctx context.Context) ([]api.Verification, error)
}

// LogQuery selects entries of a log.
type LogQuery struct {
	// Name keeps the decisions or audit entries of one monitor, or the refusals of one source.
	Name string
	// Closed reads the separate log of blinded decisions or refusals, in place of the open one.
	Closed bool
	// Newest reads backward.
	Newest bool
	// From is the Seq after which to start, in the direction of reading. 0 is that direction's start.
	From  uint64
	Limit int
}

// Entry is an item of a log, with its place there.
type Entry[T any] struct {
	Seq    uint64 // from 1
	Stored time.Time
	Item   T
}
