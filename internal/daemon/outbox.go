package daemon

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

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
	store     *store.Store
	name      string
	outlet    *stream.Outlet
	renderer  *result.Renderer
	partition int
	log       stream.Log
	keeping   *keeping // nil until earlier decisions are adopted
	watch     watcher
}

// watcher is told how an outbox is doing.
type watcher interface {
	// report takes the result of each attempt to publish.
	report(error)
	published(result.Record)
	// lost takes the number of decisions that are about to be published again.
	lost(decisions int)
}

// unwatched is for blinded records: whether there is anything to publish is itself a result.
type unwatched struct{}

func (unwatched) report(error)            {}
func (unwatched) published(result.Record) {}
func (unwatched) lost(int)                {}

// openWatcher puts an outbox in the status, the metrics and the log.
type openWatcher struct {
	*Daemon
	part string
}

func (w openWatcher) report(err error) { w.troubles.report(w.part, err) }

func (w openWatcher) published(r result.Record) {
	w.metrics.decisions.WithLabelValues(r.Monitor, r.Verdict.String()).Inc()
	if w.options.onPublished != nil {
		w.options.onPublished()
	}
}

func (w openWatcher) lost(decisions int) {
	w.metrics.republished.Add(float64(decisions))
	w.report(fmt.Errorf("the stream has lost up to %d decisions, which are being published again", decisions))
}

func cursorValue(name string) string { return "cursor/" + name }

func (o *outbox) holdsDecisions() bool {
	return o.name == stream.Decisions || o.name == stream.BlindedDecisions
}

func (o *outbox) blinded() bool {
	return o.name == stream.BlindedDecisions || o.name == stream.BlindedRejected
}

func (o *outbox) bounds() store.Bounds { return o.store.Bounds(o.name) }

// mendEvery is how long a stream's loss of decisions may go unnoticed.
const mendEvery = 2 * time.Second

// run publishes until ctx ends or the store fails. It calls prepare if the stream is gone.
func (o *outbox) run(ctx context.Context, prepare func(context.Context) error) {
	for mended := (time.Time{}); ; {
		var err error
		if o.holdsDecisions() && time.Since(mended) >= mendEvery {
			err, mended = o.mend(ctx), time.Now()
		}
		// Even with nothing to publish, the first pass finds the stream's end before a decision waits for that.
		if err == nil {
			err = o.publish(ctx)
		}
		if ctx.Err() != nil || o.store.Err() != nil {
			return
		}
		if o.watch.report(err); err != nil {
			if errors.Is(err, stream.ErrNoStream) {
				_ = prepare(ctx) // the next attempt tells
			}
			mended = time.Time{}
			wait.For(ctx, outputDelay)
			continue
		}
		idle, cancel := context.WithTimeout(ctx, mendEvery)
		_ = o.store.Wait(idle, o.name, o.bounds().First)
		cancel()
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
	if o.holdsDecisions() {
		o.keep(&batch, records, time.Now().UnixNano())
		for _, it := range items {
			notify.Enqueue(&batch, it.monitor, it.decision)
			o.watch.published(it.decision)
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
	var decision result.Record
	if survive(0, func() (err error) { decision, err = o.renderer.Decision(pending); return err }) != nil {
		decision = bare(pending)
	}
	record := stream.Record{ID: decision.ID, Subject: stream.Subject(o.name, decision.Monitor), Data: canonical.JSON(decision)}
	return item{record, pending.Definition.Config, decision}, nil
}

// bare is a decision without its figures, for one that would otherwise hold up those of every monitor.
func bare(p engine.Pending) result.Record {
	s := p.Snapshot
	return result.Record{
		Type: result.TypeDecision, ID: s.Outcome.ID, Monitor: p.Definition.Config.Name, Run: p.Definition.Run,
		Hypothesis: s.ID, Key: s.Key, N: s.N,
		Finding: &result.Finding{Verdict: s.Outcome.Verdict, Reason: "a bug in monitord kept its figures from being worked out"},
	}
}
