package web

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/monitord/monitord/internal/base/plain"
	"github.com/monitord/monitord/internal/result"
)

// logPage is the newest entries of a log, and the cursor of the older ones.
type logPage[Row any] struct {
	Rows []Row
	Next string
}

type decisionRow struct {
	result.Record
	Stored time.Time
	// Meaning is nil for a decision of an earlier run, whose design is gone.
	Meaning        *result.Meaning
	Sentence, Link string
}

var decisionsLayout = newLayout[logPage[decisionRow]]("decisions.html")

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
	f := frame{Title: "Decisions", Section: "decisions", Blinded: anyBlinded(monitors)}
	return decisionsLayout.show(c, http.StatusOK, f, logPage[decisionRow]{rows, next})
}

func (c *call) decisionRows(monitors []result.Monitor, q logRequest) (rows []decisionRow, next string, err error) {
	entries, position, err := c.decisions(q)
	for _, entry := range entries {
		row := decisionRow{Record: entry.Item, Stored: entry.Stored, Link: "/monitors/" + entry.Item.Monitor}
		i := slices.IndexFunc(monitors, func(m result.Monitor) bool { return m.Name == row.Monitor && m.Run == row.Run })
		switch {
		case row.IsAnswer(): // it needs no design
			row.Meaning, row.Sentence = new(result.MeaningOf(nil, row.Record)), row.Reason
			if row.Type == result.TypeRecommendation {
				row.Link = "/studies/" + row.Monitor
			}
		case i >= 0:
			row.Meaning, row.Sentence = new(result.MeaningOf(monitors[i].Config, row.Record)), result.Sentence(monitors[i].Config, row.Record)
			row.Link += fmt.Sprint("/", row.Hypothesis)
		default:
			row.Sentence = fmt.Sprintf("In run %d, which has ended, after %s.", row.Run, plain.Counted(row.N, "observation"))
		}
		rows = append(rows, row)
	}
	return rows, position.Next, err
}
