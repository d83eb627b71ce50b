package daemon

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sort"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/monitord/monitord/internal/base/canonical"
	"github.com/monitord/monitord/internal/present/web"
	"github.com/monitord/monitord/store"
	"github.com/monitord/monitord/stream"
)

// A partition keeps every decision that it has published, once, in the order of its stream. Those that the stream has
// dropped for room are served from here. Those that it has lost are published again, and go to the end of the queue.

// kept is a published decision. It is stored.
type kept struct {
	Stream  string         `json:"stream"`
	Seq     uint64         `json:"seq"`
	Time    int64          `json:"time"` // when it was first published, in Unix nanoseconds
	ID      string         `json:"id"`
	Subject string         `json:"subject"`
	Data    jsontext.Value `json:"data"`
}

// keeping is stored beside the queue, once that has all that was published before it began.
type keeping struct {
	// LostBefore is the ordinal up to which the queue must be published again.
	LostBefore uint64 `json:"lost_before"`
}

// keptName is that of the queue, and of the value that holds its keeping.
func (o *outbox) keptName() string { return "kept/" + o.name }

func (o *outbox) readKept(from uint64, limit int) ([]kept, error) {
	entries, err := o.store.Read(o.keptName(), from, limit)
	list := make([]kept, len(entries))
	for i, entry := range entries {
		err = cmp.Or(err, json.Unmarshal(entry.Data, &list[i]))
	}
	return list, err
}

// firstKept returns the ordinal of the first decision that meets a condition which all later ones meet too.
func (o *outbox) firstKept(meets func(kept) bool) (_ uint64, err error) {
	bounds := o.store.Bounds(o.keptName())
	return bounds.First + uint64(sort.Search(int(bounds.Len()), func(i int) bool {
		one, failure := o.readKept(bounds.First+uint64(i), 1)
		err = cmp.Or(err, failure)
		return len(one) == 0 || meets(one[0])
	})), err
}

// keep adds records that Publish has just placed.
func (o *outbox) keep(batch *store.Batch, records []stream.Record, now int64) {
	for _, r := range records {
		batch.Append(o.keptName(), canonical.JSON(kept{o.outlet.Cursor().Stream, r.Seq, cmp.Or(r.First, now), r.ID, r.Subject, r.Data}))
	}
}

// adopt keeps the decisions that were published before the store kept any, as far as the stream still has them.
func (o *outbox) adopt(ctx context.Context, state stream.State) error {
	var batch store.Batch
	if cursor := o.outlet.Cursor(); cursor.Stream == state.ID {
		err := stream.Scan(ctx, o.log, state.First, cursor.Seq, func(m *stream.Message) {
			if m.WrittenBy(o.partition) {
				batch.Append(o.keptName(), canonical.JSON(kept{state.ID, m.Seq, m.Time, m.RecordID(), m.Subject, m.Data}))
			}
		})
		if err != nil {
			return err
		}
	}
	o.keeping = &keeping{}
	batch.SetValue(o.keptName(), canonical.JSON(o.keeping))
	return o.store.Commit(&batch)
}

// mend publishes again whatever the stream has lost, and tells republished how many that were.
func (o *outbox) mend(ctx context.Context) error {
	state, err := o.log.State(ctx)
	if err == nil && o.keeping == nil {
		err = o.adopt(ctx, state)
	}
	pending := func() bool { return o.store.Bounds(o.keptName()).First < o.keeping.LostBefore }
	if err == nil && !pending() {
		err = o.findLoss(ctx, state)
	}
	for err == nil && pending() {
		err = o.republish(ctx)
	}
	return err
}

// lost reports whether a stream lacks a decision for another reason than its limit of size.
func (k kept) lost(state stream.State) bool {
	return k.Stream != state.ID || k.Seq < state.First && (state.Limit == 0 || state.Bytes < uint64(state.Limit)/2)
}

func (o *outbox) findLoss(ctx context.Context, state stream.State) error {
	bounds := o.store.Bounds(o.keptName())
	if bounds.Len() == 0 {
		return nil
	}
	before, err := o.firstKept(func(k kept) bool { return !k.lost(state) })
	if err != nil {
		return err
	}
	var batch store.Batch
	if rewound, err := o.wentBackwards(ctx, state, bounds.Next-1); err != nil {
		return err
	} else if rewound {
		// A new outlet looks through the whole stream, and leaves out what it finds there.
		before, o.outlet = bounds.Next, stream.NewOutlet(o.log, o.partition, stream.Cursor{})
		batch.SetValue(cursorValue(o.name), canonical.JSON(o.outlet.Cursor()))
	}
	if before == bounds.First {
		return nil
	}
	o.outlet.Resync()
	o.keeping.LostBefore = before
	batch.SetValue(o.keptName(), canonical.JSON(o.keeping))
	o.watch.lost(int(before - bounds.First))
	return o.store.Commit(&batch)
}

// wentBackwards reports whether the newest decision is not where it was put, as after a power cut.
func (o *outbox) wentBackwards(ctx context.Context, state stream.State, newest uint64) (bool, error) {
	last, err := o.readKept(newest, 1)
	if err != nil || last[0].Stream != state.ID || last[0].Seq < state.First {
		return false, err
	}
	m, err := o.log.Next(ctx, last[0].Seq)
	if errors.Is(err, stream.ErrNoMessage) {
		return last[0].Seq > state.Last, nil
	}
	return err == nil && m.Seq == last[0].Seq && m.RecordID() != last[0].ID, err
}

func (o *outbox) republish(ctx context.Context) error {
	first := o.store.Bounds(o.keptName()).First
	lost, err := o.readKept(first, int(min(refusalsAtOnce, o.keeping.LostBefore-first)))
	if err != nil {
		return err
	}
	records := make([]stream.Record, len(lost))
	for i, k := range lost {
		records[i] = stream.Record{ID: k.ID, Subject: k.Subject, Data: k.Data, First: k.Time}
	}
	if err := o.outlet.Publish(ctx, records); err != nil {
		return err
	}
	var batch store.Batch
	batch.Trim(o.keptName(), first+uint64(len(lost)))
	batch.SetValue(cursorValue(o.name), canonical.JSON(o.outlet.Cursor()))
	o.keep(&batch, records, 0)
	return o.store.Commit(&batch)
}

// droppedQuery asks for decisions that a stream no longer has: those before its message First.
type droppedQuery struct {
	Query  web.LogQuery `json:"query"`
	Stream string       `json:"stream"`
	First  uint64       `json:"first"`
}

var askDropped = define("dropped", func(s *shift, ctx context.Context, d droppedQuery) (page []kept, err error) {
	q, name := d.Query, decisionStream(d.Query.Closed)
	o := s.outboxes[slices.Index(outputStreams, name)]
	after, before := uint64(0), d.First
	if !q.Newest {
		after = min(q.From, before)
	} else if q.From != 0 {
		before = min(before, q.From)
	}
	var span store.Bounds
	if span.First, err = o.firstKept(func(k kept) bool { return k.Stream == d.Stream && k.Seq > after }); err == nil {
		span.Next, err = o.firstKept(func(k kept) bool { return k.Stream == d.Stream && k.Seq >= before })
	}
	if err != nil {
		return nil, errUnavailable
	}
	return readPage(ctx, s.store, o.keptName(), span, q, func(_ uint64, k kept) (kept, bool) {
		return k, k.Seq > after && k.Seq < before && (q.Name == "" || k.Subject == stream.Subject(name, q.Name))
	})
})
