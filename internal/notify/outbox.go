package notify

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/canonical"
	"github.com/monitord/monitord/internal/base/outbound"
	"github.com/monitord/monitord/internal/result"
	"github.com/monitord/monitord/store"
)

const (
	// storePrefix and a receiver's name are the name of its queue, and of the value that holds its progress.
	storePrefix = "notify/"
	pageSize    = 100
	giveUpAfter = 72 * time.Hour
	// longestPause is about how long a server that is back can wait to be tried.
	longestPause = 30 * time.Second
	answerLimit  = 4 << 10
)

// message is an entry of an outbox. It is stored: members may be added, but never changed.
type message struct {
	Queued  time.Time      `json:"queued"`
	Summary string         `json:"summary"`
	Record  jsontext.Value `json:"record"`

	ordinal uint64
	record  result.Record
}

// Enqueue adds a decision to the outboxes of its monitor's receivers, once the batch is committed.
func Enqueue(batch *store.Batch, m *config.Monitor, r result.Record) {
	if m.Blinded || len(m.Notify) == 0 {
		return
	}
	entry := canonical.JSON(message{Queued: time.Now(), Summary: result.Sentence(m, r), Record: canonical.JSON(r)})
	for _, receiver := range m.Notify {
		batch.Append(storePrefix+receiver, entry)
	}
}

// progress is what a destination is done with: every message before Next that is not Owed. It is stored.
type progress struct {
	Next uint64   `json:"next"`
	Owed []uint64 `json:"owed,omitempty"`
}

// An outbox is one receiver's queue. It keeps a message until every destination is done with it.
type outbox struct {
	store        *store.Store
	receiver     string
	destinations []*destination
	abandoned    atomic.Uint64

	mu sync.Mutex // guards the destinations' progress
}

// A destination is one server that reads an outbox.
type destination struct {
	*outbox
	id       string
	client   *outbound.Client
	log      *slog.Logger
	started  time.Time
	progress progress
	failing  atomic.Bool
}

func (o *outbox) name() string { return storePrefix + o.receiver }

func (o *outbox) add(id string, client *outbound.Client, log *slog.Logger) {
	o.destinations = append(o.destinations, &destination{outbox: o, id: id, client: client, log: log, started: time.Now()})
}

func (o *outbox) load() error {
	data, err := o.store.Value(o.name())
	var saved map[string]progress
	if data != nil {
		err = json.Unmarshal(data, &saved)
	}
	for _, d := range o.destinations {
		d.progress = saved[d.id]
		d.progress.Next = max(d.progress.Next, o.store.Bounds(o.name()).First)
	}
	return err
}

func (o *outbox) status() Status {
	o.mu.Lock()
	defer o.mu.Unlock()
	s := Status{Receiver: o.receiver, Abandoned: o.abandoned.Load()}
	for _, d := range o.destinations {
		s.Pending = max(s.Pending, o.store.Bounds(o.name()).Next-d.progress.Next+uint64(len(d.progress.Owed)))
		s.Failing = s.Failing || d.failing.Load()
	}
	return s
}

func (o *outbox) read(from uint64, limit int) ([]*message, error) {
	entries, err := o.store.Read(o.name(), from, limit)
	messages := make([]*message, len(entries))
	for i, entry := range entries {
		m := &message{ordinal: entry.Ordinal}
		if json.Unmarshal(entry.Data, m) != nil || json.Unmarshal(m.Record, &m.record) != nil || m.record.Finding == nil {
			return nil, fmt.Errorf("%w: entry %d of %s is no decision", store.ErrDamaged, entry.Ordinal, o.name())
		}
		messages[i] = m
	}
	return messages, err
}

// save records the destination's progress, and drops what all are done with.
func (d *destination) save(p progress) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if p.Next == d.progress.Next && slices.Equal(p.Owed, d.progress.Owed) {
		return nil
	}
	d.progress = p
	saved, needed := map[string]progress{}, uint64(math.MaxUint64)
	for _, each := range d.destinations {
		saved[each.id] = each.progress
		needed = min(needed, slices.Min(append([]uint64{each.progress.Next}, each.progress.Owed...)))
	}
	var batch store.Batch
	batch.SetValue(d.name(), canonical.JSON(saved))
	batch.Trim(d.name(), needed)
	return d.store.Commit(&batch)
}

// await returns when the message with that ordinal is there, the deadline has passed or ctx has ended.
func (d *destination) await(ctx context.Context, ordinal uint64, deadline time.Time) error {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	if err := d.store.Wait(ctx, d.name(), ordinal); ctx.Err() == nil {
		return err
	}
	return nil
}

// report logs when deliveries begin to fail, and when they work again.
func (d *destination) report(err error) {
	switch was := d.failing.Swap(err != nil); {
	case err != nil && !was:
		d.log.Warn("a notification failed and will be retried", "error", err)
	case err == nil && was:
		d.log.Info("notifications are being delivered again")
	}
}

// abandon gives up on a message if it is old. Time for which the daemon was down doesn't count.
func (d *destination) abandon(m *message) bool {
	if min(time.Since(m.Queued), time.Since(d.started)) < giveUpAfter {
		return false
	}
	d.abandoned.Add(1)
	d.log.Error("gave up on a notification; the decision is still in the API", "monitor", m.record.Monitor, "id", m.record.ID)
	return true
}
