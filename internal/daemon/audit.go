package daemon

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/monitord/monitord/internal/base/wait"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/present/web"
	"github.com/monitord/monitord/internal/source"
	"github.com/monitord/monitord/store"
	"github.com/monitord/monitord/stream"
)

// The first partition keeps the audit log. The others send it their entries, on uploads and corrections, through the
// observation stream. Every owner numbers a partition's entries alike, so one that is sent twice is kept once.

// Audit returns a page of the audit log.
func (d *Daemon) Audit(ctx context.Context, q web.LogQuery) ([]web.Entry[catalog.AuditEntry], error) {
	if d.partitions() > 1 {
		waiting, cancel := context.WithTimeout(ctx, healthTimeout)
		for range 2 { // for the entries to be sent, and to arrive
			_ = d.Sync(waiting) // what has arrived can be read without that
		}
		cancel()
	}
	return askAudit.ask(ctx, d, 0, q)
}

var askAudit = define("audit", func(s *shift, ctx context.Context, q web.LogQuery) ([]web.Entry[catalog.AuditEntry], error) {
	span := s.store.Bounds(auditQueue)
	if !q.Newest {
		span.First = max(span.First, min(q.From, span.Next)+1)
	} else if q.From != 0 {
		span.Next = min(span.Next, q.From)
	}
	return readPage(ctx, s.store, auditQueue, span, q, func(ordinal uint64, item catalog.AuditEntry) (web.Entry[catalog.AuditEntry], bool) {
		named := q.Name == "" || strings.HasPrefix(item.Monitor+".", q.Name+".") // a study has its metrics' entries
		return web.Entry[catalog.AuditEntry]{Seq: ordinal, Stored: item.Time, Item: item}, named
	})
})

// forwardAudit runs on every partition but the first.
func (s *shift) forwardAudit() error {
	part := partitionPart(s.index) + ", audit log"
	defer s.partition.troubles.forget(part)
	for s.store.Wait(s.ctx, auditQueue, s.store.Bounds(auditQueue).First) == nil {
		err := s.forwardSome()
		if s.ctx.Err() != nil {
			break
		}
		if s.partition.troubles.report(part, err); err != nil {
			wait.For(s.ctx, time.Second)
		}
	}
	return nil
}

func (s *shift) forwardSome() error {
	entries, err := s.store.Read(auditQueue, 0, decisionsAtOnce)
	var packed []stream.Entry
	var batch store.Batch
	for i, size := 0, 0; i < len(entries); i++ {
		e := stream.Entry{Kind: stream.Audited, Source: partitionPart(s.index), Body: entries[i].Data}
		e.From = stream.Position{Stream: auditQueue, Seq: entries[i].Ordinal, Time: 1} // a time makes its mark last
		if size += e.Size(); i > 0 && size > s.partition.bus.MaxBody() {
			break
		}
		packed = append(packed, e)
		batch.Trim(auditQueue, e.From.Seq+1)
	}
	if err == nil {
		_, err = s.partition.bus.Append(s.ctx, packed...)
	}
	if err != nil {
		return err
	}
	return s.store.Commit(&batch)
}

func (r *replica) takeAudit(m *stream.Message, e *stream.Entry) error {
	if r.site.index != 0 || !r.Audited.Advance(source.Mark{Source: e.Source, From: e.From, Seen: m.Time}) {
		return nil
	}
	var entry catalog.AuditEntry
	if err := json.Unmarshal(e.Body, &entry); err != nil {
		return fmt.Errorf("message %d: %w: %w", m.Seq, stream.ErrNewer, err)
	}
	r.engine.Record(entry)
	return nil
}

// trimAudit drops a page of the entries that are older than an age.
func (s *shift) trimAudit(age time.Duration) error {
	entries, err := s.store.Read(auditQueue, 0, refusalsAtOnce)
	before := uint64(0)
	for _, entry := range entries {
		var item catalog.AuditEntry
		if json.Unmarshal(entry.Data, &item) != nil || time.Since(item.Time) < age {
			break
		}
		before = entry.Ordinal + 1
	}
	if err != nil || before == 0 {
		return err
	}
	var batch store.Batch
	batch.Trim(auditQueue, before)
	return s.store.Commit(&batch)
}
