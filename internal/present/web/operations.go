package web

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/monitord/monitord/internal/api"
)

const plainText = "text/plain; charset=utf-8"

// healthy fails only for what no wait will mend, so it doesn't wait for NATS.
func (c *call) healthy() error {
	ctx, cancel := context.WithTimeout(c.ctx, 250*time.Millisecond)
	defer cancel()
	if c.backend.Health(ctx).Stopped {
		return c.send(http.StatusServiceUnavailable, plainText, []byte("unhealthy: see /api/v1/status\n"))
	}
	return c.send(http.StatusOK, plainText, []byte("healthy\n"))
}

// ready takes no token, so it leaves the reasons to status.
func (c *call) ready() error {
	if !c.backend.Health(c.ctx).Ready {
		return c.send(http.StatusServiceUnavailable, plainText, []byte("not ready: see /api/v1/status\n"))
	}
	return c.send(http.StatusOK, plainText, []byte("ready\n"))
}

func (c *call) health() api.Health {
	health := c.backend.Health(c.ctx)
	health.Version = c.Version
	return health
}

func (c *call) status() error { return c.reply(c.health()) }

func (c *call) metrics() error {
	c.Metrics.ServeHTTP(c.w, c.r)
	return nil
}

// caughtUp waits, for no longer than its patience, until everything stored so far is counted.
func (c *call) caughtUp(patience time.Duration) bool {
	ctx, cancel := context.WithTimeout(c.ctx, patience)
	defer cancel()
	return c.backend.Sync(ctx) == nil
}

// backup holds every observation with its arm.
func (c *call) backup() error {
	if err := c.viewEverything("a backup"); err != nil {
		return err
	}
	return c.download("application/octet-stream", "monitord.backup", func(w io.Writer) error { return c.backend.Backup(c.ctx, w) })
}

// verify counts the decisions, and names any that are wrong.
func (c *call) verify() error {
	if err := c.viewEverything("verification"); err != nil {
		return err
	}
	c.takeTime()
	partitions, err := c.backend.Verify(c.ctx)
	if err != nil {
		return err
	}
	return c.reply(api.Verifications{Partitions: partitions})
}

// takeTime lifts the server's limit on how long an answer may take.
func (c *call) takeTime() {
	_ = http.NewResponseController(c.w).SetWriteDeadline(time.Time{}) // fails only where there are no deadlines
}

// download streams a file of any size. One that fails midway is cut off, so that it can't pass for whole.
func (c *call) download(contentType, name string, write func(io.Writer) error) error {
	c.takeTime()
	out := &downloadWriter{call: c, contentType: contentType, name: name}
	err := write(out)
	if err != nil && out.begun {
		c.Log.Warn("a download was cut off", "path", c.r.URL.Path, "error", err)
		panic(http.ErrAbortHandler)
	}
	return err
}

type downloadWriter struct {
	*call
	contentType, name string
	begun             bool
}

func (d *downloadWriter) Write(p []byte) (int, error) {
	if err := d.recordLooks(); err != nil {
		return 0, err
	}
	if !d.begun {
		d.begun = true
		d.w.Header().Set("Content-Type", d.contentType)
		d.w.Header().Set("Content-Disposition", fmt.Sprintf("attachment; filename=%q", d.name))
	}
	return d.w.Write(p)
}
