package daemon

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/internal/present/web"
	"github.com/monitord/monitord/internal/result"
	"github.com/monitord/monitord/store"
	"github.com/monitord/monitord/stream"
)

// Decisions returns a page of the published decisions, with those that their stream has dropped.
func (d *Daemon) Decisions(ctx context.Context, q web.LogQuery) ([]web.Entry[result.Record], error) {
	name := decisionStream(q.Closed)
	page, err := d.page(ctx, name, q)
	if err != nil {
		return nil, err
	}
	// Asked after the page, so that nothing can be dropped between the two.
	state, err := d.bus.Log(name).State(ctx)
	needed := state.First > 1 && (q.Newest && len(page) < q.Limit || !q.Newest && q.From < state.First-1)
	for partition := 0; needed && err == nil && partition < d.partitions(); partition++ {
		var dropped []kept
		dropped, err = askDropped.ask(ctx, d, partition, droppedQuery{q, state.ID, state.First})
		for _, k := range dropped {
			page = append(page, &stream.Message{Seq: k.Seq, Time: k.Time, Data: k.Data})
		}
	}
	if err != nil {
		return nil, err
	}
	slices.SortFunc(page, func(a, b *stream.Message) int { return cmp.Compare(a.Seq, b.Seq) })
	if page = slices.CompactFunc(page, func(a, b *stream.Message) bool { return a.Seq == b.Seq }); q.Newest {
		slices.Reverse(page)
	}
	return decodeLog[result.Record](page[:min(len(page), q.Limit)])
}

// Refusals returns a page of the published refusals.
func (d *Daemon) Refusals(ctx context.Context, q web.LogQuery) ([]web.Entry[intake.Refusal], error) {
	page, err := d.page(ctx, refusalStream(q.Closed), q)
	if err != nil {
		return nil, err
	}
	return decodeLog[intake.Refusal](page)
}

func (d *Daemon) page(ctx context.Context, name string, q web.LogQuery) ([]*stream.Message, error) {
	if q.Closed { // no other call waits for blinded records
		waiting, cancel := context.WithTimeout(ctx, healthTimeout)
		_, _ = d.sync(waiting, true) // what is published can be read without that
		cancel()
	}
	return d.bus.Page(ctx, name, stream.Page{Name: q.Name, From: q.From, Backward: q.Newest, Limit: q.Limit})
}

func decodeLog[T any](messages []*stream.Message) ([]web.Entry[T], error) {
	entries := make([]web.Entry[T], len(messages))
	for i, m := range messages {
		entries[i] = web.Entry[T]{Seq: m.Seq, Stored: time.Unix(0, m.FirstPublished()).UTC()}
		if err := json.Unmarshal(m.Data, &entries[i].Item); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

// readPage goes through a span of a queue in the query's direction, until pick has taken the query's limit.
func readPage[Stored, Picked any](
	ctx context.Context, st *store.Store, queue string, span store.Bounds, q web.LogQuery, pick func(uint64, Stored) (Picked, bool),
) (page []Picked, _ error) {
	const step = 256
	for span.First < span.Next && len(page) < q.Limit && ctx.Err() == nil {
		from, count := span.First, min(step, span.Len())
		if q.Newest {
			span.Next -= count
			from = span.Next
		} else {
			span.First += count
		}
		entries, err := st.Read(queue, from, int(count))
		if err != nil {
			return nil, errUnavailable
		}
		if q.Newest {
			slices.Reverse(entries)
		}
		for _, entry := range entries {
			var item Stored
			if err := json.Unmarshal(entry.Data, &item); err != nil {
				return nil, err
			}
			// Read starts later if the queue has been trimmed meanwhile.
			if picked, ok := pick(entry.Ordinal, item); ok && len(page) < q.Limit && entry.Ordinal < from+count {
				page = append(page, picked)
			}
		}
	}
	return page, ctx.Err()
}
