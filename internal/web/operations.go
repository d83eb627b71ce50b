package web

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/api"
)

const plainText = "text/plain; charset=utf-8"

func (c *call) healthy() error { return c.send(http.StatusOK, plainText, []byte("healthy\n")) }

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

const longestSync = time.Minute

// sync waits until everything stored so far is counted.
func (c *call) sync() error {
	ctx, cancel := context.WithTimeout(c.ctx, longestSync)
	defer cancel()
	if err := c.backend.Sync(ctx); err != nil {
		return fmt.Errorf("the stored observations are not all counted yet: %w", err)
	}
	return nil
}

// backup holds every observation with its arm, so it is a view of each blinded monitor.
func (c *call) backup() error {
	blinded, err := c.blindedMonitors(func(*config.Monitor) bool { return true })
	if err != nil {
		return err
	}
	if len(blinded) > 0 {
		if err := c.need(config.RoleUnblinded, "a backup of blinded monitors"); err != nil {
			return err
		}
	}
	if err := c.putOnRecord(blinded...); err != nil {
		return err
	}
	return c.download("application/octet-stream", "monitord.backup", func(w io.Writer) error { return c.backend.Backup(c.ctx, w) })
}

// download streams a file of any size. One that fails midway is cut off, so that it can't pass for whole.
func (c *call) download(contentType, name string, write func(io.Writer) error) error {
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
	if !d.begun {
		d.begun = true
		d.w.Header().Set("Content-Type", d.contentType)
		d.w.Header().Set("Content-Disposition", fmt.Sprintf("attachment; filename=%q", d.name))
	}
	_ = http.NewResponseController(d.w).SetWriteDeadline(time.Now().Add(time.Minute)) // fails only where there are no deadlines
	return d.w.Write(p)
}
