package web

import (
	"bytes"
	"errors"
	"net/http"
	"strconv"
	"strings"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/api"
	"github.com/monitord/monitord/internal/catalog"
)

const maxNote = 1024

func (c *call) listMonitors() error {
	monitors, err := c.sought()
	if err != nil {
		return err
	}
	return c.reply(api.Monitors{Monitors: monitors})
}

func (c *call) getMonitor() error {
	m, err := c.reader().Monitor(c.ctx, c.r.PathValue("name"))
	if err != nil {
		return err
	}
	return c.reply(m)
}

func (c *call) createMonitor() error {
	m, err := c.design(true)
	if err != nil {
		return err
	}
	if _, err := c.blindReader().Monitor(c.ctx, m[0].Name); err == nil {
		return refuse(http.StatusConflict, "there is already a monitor named %q: update it (PUT), or choose another name", m[0].Name)
	} else if !errors.Is(err, catalog.ErrNotFound) {
		return err
	}
	return c.change(http.StatusCreated, catalog.Change{Action: catalog.Put, Name: m[0].Name, Monitors: m})
}

func (c *call) putMonitor() error     { return c.redesign(catalog.Put) }
func (c *call) restartMonitor() error { return c.redesign(catalog.Restart) }

func (c *call) redesign(action catalog.Action) error {
	m, err := c.design(action == catalog.Put)
	if err != nil {
		return err
	}
	return c.change(http.StatusOK, catalog.Change{Action: action, Name: c.r.PathValue("name"), Monitors: m})
}

func (c *call) archiveMonitor() error {
	return c.change(http.StatusOK, catalog.Change{Action: catalog.Archive, Name: c.r.PathValue("name")})
}

func (c *call) moveMonitor() error {
	change := catalog.Change{Action: catalog.Move, Name: c.r.PathValue("name")}
	for text := range strings.SplitSeq(c.query.Get("to"), ",") {
		partition, err := strconv.Atoi(text)
		if err != nil {
			return refuse(http.StatusBadRequest, "to must be a partition's number, or a list with one for each shard")
		}
		change.To = append(change.To, partition)
	}
	return c.change(http.StatusOK, change)
}

func (c *call) acceptGap() error {
	return c.change(http.StatusOK, catalog.Change{Action: catalog.AcceptGap, Name: c.r.PathValue("name")})
}

// design reads the monitor in the body, as a list of one, or of none where it may be left out.
func (c *call) design(required bool) ([]config.Monitor, error) {
	body, err := c.body()
	if err != nil || !required && len(bytes.TrimSpace(body)) == 0 {
		return nil, err
	}
	m, err := config.ParseMonitor(body)
	if err != nil {
		return nil, err
	}
	if name := c.r.PathValue("name"); name != "" && name != m.Name {
		return nil, refuse(http.StatusBadRequest, "the body names the monitor %q, but the path names %.80q", m.Name, name)
	}
	if err := c.backend.Config().CheckMonitor(m); err != nil {
		return nil, err
	}
	return []config.Monitor{*m}, c.guardBlind(m)
}

func (c *call) apply(change catalog.Change) error {
	change.Actor, change.Note = c.token.Name, c.query.Get("note")
	if !config.ValidMonitorName(change.Name) {
		return refuse(http.StatusNotFound, "%.80q is not the name of a monitor", change.Name)
	} else if len(change.Note) > maxNote {
		return refuse(http.StatusBadRequest, "the note is longer than %d bytes", maxNote)
	}
	return c.backend.Change(c.ctx, change)
}

func (c *call) change(status int, change catalog.Change) error {
	if err := c.apply(change); err != nil {
		return err
	}
	m, err := c.monitorOrStudy(change.Name)
	if err != nil {
		return err
	}
	return c.replyWith(status, m)
}

func (c *call) reload() error {
	if err := c.backend.Reload(c.ctx, c.token.Name); err != nil {
		return err
	}
	return c.listMonitors()
}
