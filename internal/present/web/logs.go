package web

import (
	"context"
	"fmt"
	"net/http"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/api"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/internal/result"
)

// A refusal keeps up to 64 KiB of its observation, so its pages are shorter.
const (
	refusalsPerPage     = 100
	mostRefusalsPerPage = 1000
)

func (c *call) listDecisions() error {
	q, err := c.logRequest("monitor", result.DefaultLimit, result.MaxLimit)
	if err != nil {
		return err
	}
	entries, position, err := c.decisions(q)
	if err != nil {
		return err
	}
	return c.reply(api.Decisions{Decisions: items(entries), Position: position})
}

func (c *call) listRefusals() error {
	q, err := c.logRequest("source", refusalsPerPage, mostRefusalsPerPage)
	if err != nil {
		return err
	}
	entries, position, err := c.refusals(q)
	if err != nil {
		return err
	}
	return c.reply(api.Refusals{Refusals: items(entries), Position: position})
}

func (c *call) listAudit() error {
	q, err := c.logRequest("monitor", result.DefaultLimit, result.MaxLimit)
	if err != nil {
		return err
	}
	entries, position, err := c.audit(q)
	if err != nil {
		return err
	}
	return c.reply(api.Audit{Entries: items(entries), Position: position})
}

// logRequest asks for a page of a log, which for an unblinded caller is the open and the closed log as one.
type logRequest struct {
	name         string
	newest       bool
	limit        int
	open, closed uint64 // where the last page ended in each
}

const cursorFormat = "%d-%d"

func (q *logRequest) resume(cursor string) error {
	if _, err := fmt.Sscanf(cursor+"\n", cursorFormat+"\n", &q.open, &q.closed); err != nil {
		return refuse(http.StatusBadRequest, "the cursor is not one that a page gave")
	}
	return nil
}

func (c *call) logRequest(filter string, pageSize, most int) (q logRequest, err error) {
	if q.name = c.query.Get(filter); q.name != "" && !config.ValidMonitorName(q.name) {
		return q, refuse(http.StatusBadRequest, "%.80q is not the name of a %s", q.name, filter)
	}
	if cursor := c.query.Get("cursor"); cursor != "" {
		if err := q.resume(cursor); err != nil {
			return q, err
		}
	}
	if q.newest, err = c.flag("newest"); err != nil {
		return q, err
	}
	q.limit, err = c.limit(pageSize, most)
	return q, err
}

func (c *call) decisions(q logRequest) ([]Entry[result.Record], api.Position, error) {
	return readBlindedLog(c, q, c.backend.Decisions, func(m *config.Monitor) string { return m.Name })
}

func (c *call) refusals(q logRequest) ([]Entry[intake.Refusal], api.Position, error) {
	return readBlindedLog(c, q, c.backend.Refusals, func(m *config.Monitor) string { return m.Source })
}

func (c *call) audit(q logRequest) ([]Entry[catalog.AuditEntry], api.Position, error) {
	open, err := c.backend.Audit(c.ctx, LogQuery{Name: q.name, Newest: q.newest, From: q.open, Limit: q.limit + 1})
	entries, position := merge(q, open, nil)
	return entries, position, err
}

// readBlindedLog reads a log that has a closed part. A look at that part is on record even when it
// finds nothing, since that no boundary has been crossed is a result too.
func readBlindedLog[T any](c *call, q logRequest, read func(context.Context, LogQuery) ([]Entry[T], error),
	nameOf func(*config.Monitor) string,
) (entries []Entry[T], position api.Position, err error) {
	query := LogQuery{Name: q.name, Newest: q.newest, From: q.open, Limit: q.limit + 1}
	open, err := read(c.ctx, query)
	if err != nil {
		return nil, position, err
	}
	var closed []Entry[T]
	if c.unblind {
		query.Closed, query.From = true, q.closed
		if closed, err = read(c.ctx, query); err != nil {
			return nil, position, err
		}
		seen, err := c.blindedMonitors(func(m *config.Monitor) bool { return q.name == "" || nameOf(m) == q.name || m.StudyName() == q.name })
		if err != nil {
			return nil, position, err
		}
		if len(seen) == 0 && len(closed) > 0 { // they are from an earlier run, or from a source that nothing reads
			seen = []string{q.name}
		}
		c.looked = append(c.looked, seen...)
	}
	entries, position = merge(q, open, closed)
	return entries, position, nil
}

// merge makes a page, in order of time, of two logs that were each read one entry further than a page.
func merge[T any](q logRequest, open, closed []Entry[T]) (page []Entry[T], position api.Position) {
	for len(page) < q.limit && len(open)+len(closed) > 0 {
		if len(closed) == 0 || len(open) > 0 && open[0].Stored.After(closed[0].Stored) == q.newest {
			page, q.open, open = append(page, open[0]), open[0].Seq, open[1:]
		} else {
			page, q.closed, closed = append(page, closed[0]), closed[0].Seq, closed[1:]
		}
	}
	position.Resume = fmt.Sprintf(cursorFormat, q.open, q.closed)
	if len(open)+len(closed) > 0 {
		position.Next = position.Resume
	}
	return page, position
}

func items[T any](entries []Entry[T]) []T {
	list := make([]T, len(entries))
	for i, entry := range entries {
		list[i] = entry.Item
	}
	return list
}
