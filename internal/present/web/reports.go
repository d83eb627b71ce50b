package web

import (
	"bytes"
	"io"
	"net/http"
	"time"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/present/report"
	"github.com/monitord/monitord/internal/result"
)

const (
	csvType = "text/csv; charset=utf-8"
	// reportPatience is how long a report waits for what is stored to be counted. It states its own cut-off.
	reportPatience = 2 * time.Second
)

func (c *call) newReport() (*report.Report, error) {
	closed, err := c.flag("closed")
	if err != nil {
		return nil, err
	}
	c.caughtUp(reportPatience)
	return report.New(c.ctx, c.reader(), report.Options{
		Monitors: c.query["monitor"], Closed: closed, Title: c.query.Get("title"),
		Data: "the daemon at " + c.r.Host + ", read by " + c.token.Name, Version: c.Version, Now: time.Now(),
	})
}

func (c *call) reportHTML() error {
	r, err := c.newReport()
	if err != nil {
		return err
	}
	var page bytes.Buffer
	if err := r.WriteHTML(c.ctx, &page); err != nil {
		return err
	}
	// A report is one file, so its styles are inside it. It has no script.
	c.w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'")
	return c.send(http.StatusOK, htmlType, page.Bytes())
}

func (c *call) reportCSV() error {
	r, err := c.newReport()
	if err != nil {
		return err
	}
	return c.download(csvType, "report.csv", func(w io.Writer) error { return r.WriteCSV(c.ctx, w) })
}

// hypothesesCSV is in order of arrival, the one order in which rows keep their places while they are read.
func (c *call) hypothesesCSV() error {
	q, err := c.selection(result.DefaultLimit)
	if err != nil {
		return err
	}
	blinded, err := c.flag("blinded")
	if err != nil {
		return err
	}
	c.unblind = c.unblind && !blinded
	reader := c.reader()
	m, err := reader.Monitor(c.ctx, q.Monitor)
	if err != nil {
		return err
	}
	return c.download(csvType, m.Name+".csv", func(w io.Writer) error {
		return report.WriteCSV(w, []*config.Monitor{m.Config}, m.Blinded, reader.All(c.ctx, q))
	})
}
