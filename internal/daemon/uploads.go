package daemon

import (
	"context"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/canonical"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/internal/upload"
	"github.com/monitord/monitord/store"
	"github.com/monitord/monitord/stream"
)

// Upload returns once the part is stored.
func (d *Daemon) Upload(ctx context.Context, source string, part upload.Part) error {
	e := stream.Entry{Source: source, Key: part.Key, Body: part.Body, Upload: canonical.JSON(part.Header)}
	return d.ingest(ctx, e, part.Sent != nil) // the first partition lists the files of every source
}

// filesValue names the stored sentFiles.
const filesValue = "files"

// sentFiles remembers the files that each source was sent. It is part of a replica, and stored only when it changes.
type sentFiles struct {
	bySource map[string]upload.History
	changed  bool
}

// attach tells a message which upload it is a part of, if any.
func (f *sentFiles) attach(m *intake.Message, encoded []byte) error {
	if encoded == nil {
		return nil
	}
	var header upload.Header
	if err := json.Unmarshal(encoded, &header, json.RejectUnknownMembers(true)); err != nil {
		return err
	}
	if m.Upload = &header.Upload; header.Sent != nil {
		if f.bySource == nil {
			f.bySource = map[string]upload.History{}
		}
		header.Sent.Actor, header.Sent.At = header.Actor, m.Time.UTC()
		f.bySource[m.Source], f.changed = f.bySource[m.Source].With(*header.Sent), true
	}
	return nil
}

func (f *sentFiles) save(batch *store.Batch) {
	if f.changed {
		batch.SetValue(filesValue, canonical.JSON(f.bySource))
		f.changed = false
	}
}

var askFiles = define("files", func(s *shift, ctx context.Context, source string) (upload.History, error) {
	if err := s.reachEnd(ctx); err != nil {
		return nil, err
	}
	return inspect(s.worker, func(r *replica) (upload.History, error) { return r.files.bySource[source], nil })
})

// Files lists those that the source was sent, up to now.
func (d *Daemon) Files(ctx context.Context, source string) (upload.History, error) {
	return askFiles.ask(ctx, d, 0, source)
}

// tableSources are those that had a monitor with `rows: table` when they were listed.
type tableSources struct {
	names  []string
	listed time.Time
}

var askTableSources = define("tables", func(s *shift, _ context.Context, _ none) ([]string, error) {
	return inspect(s.worker, func(r *replica) (names []string, _ error) {
		for _, m := range r.engine.Monitors() {
			if m.Active() && m.Config.Rows == config.Table {
				names = append(names, m.Config.Sources()...)
			}
		}
		slices.Sort(names)
		return slices.Compact(names), nil
	})
})

// TakesTables reports whether a monitor is known to read each body of the source as its whole table. If that can't be
// found out, the body is stored as any other, and the engine still takes it for a table.
func (d *Daemon) TakesTables(ctx context.Context, source string) bool {
	known := d.tableSources.Load()
	if known == nil || time.Since(known.listed) > sourceMemory {
		if !d.ready.Load() {
			return false
		}
		// Other requests go on with the old list meanwhile.
		if known != nil {
			d.tableSources.Store(&tableSources{known.names, time.Now()})
		}
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		if names, err := askTableSources.askOnce(ctx, d, 0, none{}); err == nil || known == nil {
			known = &tableSources{names, time.Now()}
			d.tableSources.Store(known)
		}
	}
	return slices.Contains(known.names, source)
}
