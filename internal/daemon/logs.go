package daemon

import (
	"context"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/internal/present/web"
	"github.com/monitord/monitord/internal/result"
	"github.com/monitord/monitord/stream"
)

// Decisions returns a page of the published decisions.
func (d *Daemon) Decisions(ctx context.Context, q web.LogQuery) ([]web.Entry[result.Record], error) {
	return readLog[result.Record](ctx, d.bus, decisionStream(q.Closed), q)
}

// Refusals returns a page of the published refusals.
func (d *Daemon) Refusals(ctx context.Context, q web.LogQuery) ([]web.Entry[intake.Refusal], error) {
	return readLog[intake.Refusal](ctx, d.bus, refusalStream(q.Closed), q)
}

func readLog[T any](ctx context.Context, bus *stream.Bus, name string, q web.LogQuery) ([]web.Entry[T], error) {
	messages, err := bus.Page(ctx, name, stream.Page{Name: q.Name, From: q.From, Backward: q.Newest, Limit: q.Limit})
	if err != nil {
		return nil, err
	}
	entries := make([]web.Entry[T], len(messages))
	for i, m := range messages {
		entries[i] = web.Entry[T]{Seq: m.Seq, Stored: time.Unix(0, m.Time).UTC()}
		if err := json.Unmarshal(m.Data, &entries[i].Item); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

// Audit returns a page of the audit log, which the first partition keeps.
func (d *Daemon) Audit(ctx context.Context, q web.LogQuery) ([]web.Entry[catalog.AuditEntry], error) {
	return askAudit.ask(ctx, d, 0, q)
}

var askAudit = define("audit", func(s *shift, ctx context.Context, q web.LogQuery) (page []web.Entry[catalog.AuditEntry], err error) {
	const step = 256
	// The entries still to look at are those from lo up to, but not including, hi.
	bounds := s.store.Bounds(auditQueue)
	lo, hi := bounds.First, bounds.Next
	if !q.Newest {
		lo = max(lo, min(q.From, hi)+1)
	} else if q.From != 0 {
		hi = min(hi, q.From)
	}
	for lo < hi && len(page) < q.Limit && ctx.Err() == nil {
		from, count := lo, min(step, hi-lo)
		if q.Newest {
			hi -= count
			from = hi
		} else {
			lo += count
		}
		entries, err := s.store.Read(auditQueue, from, int(count))
		if err != nil {
			return nil, errUnavailable
		}
		if q.Newest {
			slices.Reverse(entries)
		}
		for _, entry := range entries {
			var item catalog.AuditEntry
			if err := json.Unmarshal(entry.Data, &item); err != nil {
				return nil, err
			}
			if len(page) < q.Limit && (q.Name == "" || item.Monitor == q.Name) {
				page = append(page, web.Entry[catalog.AuditEntry]{Seq: entry.Ordinal, Stored: item.Time, Item: item})
			}
		}
	}
	return page, ctx.Err()
})
