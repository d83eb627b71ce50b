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
	// Address is a hash of the destination's URL, by which it is known again under another name.
	Address string `json:"address,omitzero"`
}

// first is the oldest message that is not done with.
func (p progress) first() uint64 { return slices.Min(append([]uint64{p.Next}, p.Owed...)) }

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
	id      string
	address string
	// feeds are the destination itself, and what it was under former names of its receiver.
	feeds    []*destination
	client   *outbound.Client // nil if the config no longer has the receiver
	log      *slog.Logger
	started  time.Time
	progress progress
	failing  atomic.Bool
}

func (o *outbox) name() string { return storePrefix + o.receiver }

func (o *outbox) add(id, address string, client *outbound.Client, log *slog.Logger) *destination {
	d := &destination{outbox: o, id: id, address: address, client: client, log: log, started: time.Now()}
	d.feeds, o.destinations = []*destination{d}, append(o.destinations, d)
	return d
}

// saved returns the stored progress, by the id of each destination.
func (o *outbox) saved() (saved map[string]progress, err error) {
	data, err := o.store.Value(o.name())
	if data != nil {
		err = json.Unmarshal(data, &saved)
	}
	return saved, err
}

// load resumes each destination, and stores the address of one that is new.
func (o *outbox) load() error {
	saved, err := o.saved()
	for _, d := range o.destinations {
		d.resume(saved[d.id])
	}
	for _, d := range o.destinations {
		if err == nil {
			err = d.save(d.progress)
		}
	}
	return err
}

func (d *destination) resume(p progress) {
	d.progress = p
	d.progress.Next = max(p.Next, d.store.Bounds(d.name()).First)
}

// pending is how many messages of its own outbox the destination is not done with.
func (d *destination) pending() uint64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.store.Bounds(d.name()).Next - d.progress.Next + uint64(len(d.progress.Owed))
}

func (o *outbox) status() Status {
	s := Status{Receiver: o.receiver, Abandoned: o.abandoned.Load()}
	for _, d := range o.destinations {
		var pending uint64
		for _, feed := range d.feeds {
			pending += feed.pending()
		}
		stranded := d.client == nil && pending > 0
		s.Pending, s.Stranded, s.Failing = max(s.Pending, pending), stranded, s.Failing || stranded || d.failing.Load()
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
	if p.Address = d.address; p.Address == d.progress.Address && p.Next == d.progress.Next && slices.Equal(p.Owed, d.progress.Owed) {
		return nil
	}
	d.progress = p
	saved, needed := map[string]progress{}, uint64(math.MaxUint64)
	for _, each := range d.destinations {
		saved[each.id] = each.progress
		needed = min(needed, each.progress.first())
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
