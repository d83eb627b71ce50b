package web

import (
	"net/http"
	"slices"
	"time"

	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/internal/present/report"
	"github.com/monitord/monitord/internal/result"
)

const rowsPerPage = 50

// logPage is the newest entries of a log, and the cursor of the older ones.
type logPage[Row any] struct {
	Rows []Row
	Next string
}

type decisionRow struct {
	result.Record
	Stored time.Time
	// State is nil for a decision of an earlier run, whose design is gone.
	State *report.State
}

var (
	decisionsLayout = newLayout[logPage[decisionRow]]("decisions.html")
	refusalsLayout  = newLayout[logPage[intake.Refusal]]("refusals.html")
	auditLayout     = newLayout[logPage[catalog.AuditEntry]]("audit.html")
)

// logPageRequest also lists the monitors, none of them unblinded.
func (c *call) logPageRequest(filter string) (q logRequest, monitors []result.Monitor, err error) {
	if q, err = c.logRequest(filter, rowsPerPage, mostRefusalsPerPage); err != nil {
		return q, nil, err
	}
	q.newest = true
	monitors, err = c.blindReader().Monitors(c.ctx)
	return q, monitors, err
}

func anyBlinded(monitors []result.Monitor) bool {
	return slices.ContainsFunc(monitors, func(m result.Monitor) bool { return m.Blinded })
}

func (c *call) decisionsPage() error {
	q, monitors, err := c.logPageRequest("monitor")
	if err != nil {
		return err
	}
	rows, next, err := c.decisionRows(monitors, q)
	if err != nil {
		return err
	}
	return decisionsLayout.show(c, http.StatusOK, frame{Title: "Decisions", Section: "decisions", Blinded: anyBlinded(monitors)}, logPage[decisionRow]{rows, next})
}

func (c *call) decisionRows(monitors []result.Monitor, q logRequest) (rows []decisionRow, next string, err error) {
	entries, position, err := c.decisions(q)
	for _, entry := range entries {
		row := decisionRow{Record: entry.Item, Stored: entry.Stored}
		if i := slices.IndexFunc(monitors, func(m result.Monitor) bool { return m.Name == row.Monitor && m.Run == row.Run }); i >= 0 && !row.IsAnswer() {
			row.State = &report.State{Config: monitors[i].Config, Record: row.Record}
		}
		rows = append(rows, row)
	}
	return rows, position.Next, err
}

func (c *call) refusalsPage() error {
	q, monitors, err := c.logPageRequest("source")
	if err != nil {
		return err
	}
	entries, position, err := c.refusals(q)
	if err != nil {
		return err
	}
	return refusalsLayout.show(c, http.StatusOK, frame{Title: "Refused observations", Section: "refusals", Blinded: anyBlinded(monitors)},
		logPage[intake.Refusal]{items(entries), position.Next})
}

func (c *call) auditPage() error {
	q, _, err := c.logPageRequest("monitor")
	if err != nil {
		return err
	}
	entries, position, err := c.audit(q)
	if err != nil {
		return err
	}
	return auditLayout.show(c, http.StatusOK, frame{Title: "Audit log", Section: "audit"}, logPage[catalog.AuditEntry]{items(entries), position.Next})
}
