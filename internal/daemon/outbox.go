package daemon

import (
	"context"
	"fmt"
	"strconv"

	"github.com/cespare/xxhash/v2"
	"github.com/go-json-experiment/json"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/canonical"
	"github.com/monitord/monitord/internal/base/wait"
	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/internal/notify"
	"github.com/monitord/monitord/internal/result"
	"github.com/monitord/monitord/store"
	"github.com/monitord/monitord/stream"
)

// outputStreams each have a queue of the same name in the store.
var outputStreams = []string{stream.Decisions, stream.BlindedDecisions, stream.Rejected, stream.BlindedRejected}

func decisionStream(blinded bool) string {
	if blinded {
		return stream.BlindedDecisions
	}
	return stream.Decisions
}

func refusalStream(blinded bool) string {
	if blinded {
		return stream.BlindedRejected
	}
	return stream.Rejected
}

func enqueue(batch *store.Batch, output engine.Output) {
	for _, pending := range output.Decisions {
		batch.Append(decisionStream(pending.Definition.Config.Blinded), canonical.JSON(pending))
	}
	for _, refusal := range output.Refusals {
		batch.Append(refusalStream(refusal.Blinded), canonical.JSON(refusal))
	}
	for _, entry := range output.Audit {
		batch.Append(auditQueue, canonical.JSON(entry))
	}
}

// How many are published together. A decision waits for the rendering of those after it.
const (
	decisionsAtOnce = 64
	refusalsAtOnce  = 500
)

// outbox moves one queue of a store to its stream. Decisions are rendered here, off the hot path.
type outbox struct {
	store    *store.Store
	name     string
	outlet   *stream.Outlet
	renderer *result.Renderer
	// published, if set, is told of each decision.
	published func(result.Record)
}

func cursorValue(name string) string { return "cursor/" + name }

func (o *outbox) holdsDecisions() bool {
	return o.name == stream.Decisions || o.name == stream.BlindedDecisions
}

func (o *outbox) bounds() store.Bounds { return o.store.Bounds(o.name) }

// run publishes until ctx ends or the store fails.
func (o *outbox) run(ctx context.Context, report func(error)) {
	for {
		// Even with nothing to publish, the first pass finds the stream's end before a decision waits for that.
		err := o.publish(ctx)
		if ctx.Err() != nil || o.store.Err() != nil {
			return
		}
		report(err)
		if err != nil {
			wait.For(ctx, outputDelay)
		} else if o.store.Wait(ctx, o.name, o.bounds().First) != nil {
			return
		}
	}
}

// publish moves the oldest few entries.
func (o *outbox) publish(ctx context.Context) error {
	limit := refusalsAtOnce
	if o.holdsDecisions() {
		limit = decisionsAtOnce
	}
	entries, err := o.store.Read(o.name, 0, limit)
	if err != nil {
		return err
	}
	items, records := make([]item, len(entries)), make([]stream.Record, len(entries))
	for i, entry := range entries {
		if items[i], err = o.render(entry); err != nil {
			return err
		}
		records[i] = items[i].Record
	}
	if err := o.outlet.Publish(ctx, records); err != nil || len(entries) == 0 {
		return err
	}
	var batch store.Batch
	batch.Trim(o.name, entries[len(entries)-1].Ordinal+1)
	batch.SetValue(cursorValue(o.name), canonical.JSON(o.outlet.Cursor()))
	for _, it := range items {
		if it.monitor == nil {
			continue
		}
		notify.Enqueue(&batch, it.monitor, it.decision)
		if o.published != nil {
			o.published(it.decision)
		}
	}
	return o.store.Commit(&batch)
}

// item is an entry as it is published. A refusal has only the Record.
type item struct {
	stream.Record
	monitor  *config.Monitor
	decision result.Record
}

// render gives every owner of the partition the same id for the same entry.
func (o *outbox) render(entry store.Entry) (item, error) {
	if !o.holdsDecisions() {
		var refusal intake.Refusal
		err := json.Unmarshal(entry.Data, &refusal)
		id := strconv.FormatUint(entry.Ordinal, 10) + "-" + strconv.FormatUint(xxhash.Sum64(entry.Data), 16)
		return item{Record: stream.Record{ID: id, Subject: stream.Subject(o.name, refusal.Source), Data: entry.Data}}, err
	}
	var pending engine.Pending
	if err := json.Unmarshal(entry.Data, &pending); err != nil {
		return item{}, err
	}
	decision, err := o.renderer.Decision(pending)
	if err != nil {
		return item{}, fmt.Errorf("render a decision: %w", err)
	}
	record := stream.Record{ID: decision.ID, Subject: stream.Subject(o.name, decision.Monitor), Data: canonical.JSON(decision)}
	return item{record, pending.Definition.Config, decision}, nil
}
