package web

import (
	"context"
	"fmt"
	"slices"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/result"
)

// reader is the caller's way to results.
func (c *call) reader() result.Reader {
	return result.Reader{Source: c.backend, Renderer: c.renderer, Sees: c.sees}
}

// blindReader is for a call that has no need of blinded results, whoever makes it.
func (c *call) blindReader() result.Reader {
	r := c.reader()
	r.Sees = func(_ context.Context, m *config.Monitor) (bool, error) { return !m.Blinded, nil }
	return r
}

func (c *call) sees(_ context.Context, m *config.Monitor) (bool, error) {
	if !m.Blinded || !c.unblind {
		return !m.Blinded, nil
	}
	c.looked = append(c.looked, m.Name)
	return true, nil
}

// recordLooks comes before any of an answer is written, so that a call which shows nothing is no view.
func (c *call) recordLooks() error {
	looked := c.looked
	c.looked = nil
	return c.putOnRecord(looked...)
}

// putOnRecord logs this call as an unblinded view of each monitor, once. Anyone who may read can read the audit
// log, so the entry names the kind of view, and not the key or the filter that drew the viewer's eye.
func (c *call) putOnRecord(monitors ...string) error {
	for _, name := range monitors {
		if slices.Contains(c.viewed, name) {
			continue
		}
		if err := c.backend.Change(c.ctx, catalog.Change{Action: catalog.Look, Actor: c.token.Name, Name: name, Note: viewWords(c.r.Pattern)}); err != nil {
			return fmt.Errorf("nothing unblinded is shown unless the audit log can record it: %w", err)
		}
		c.viewed = append(c.viewed, name)
	}
	return nil
}

// blindedMonitors names the blinded monitors that match.
func (c *call) blindedMonitors(match func(*config.Monitor) bool) (names []string, err error) {
	statuses, err := c.backend.Monitors(c.ctx)
	for _, s := range statuses {
		if s.Config.Blinded && match(s.Config) {
			names = append(names, s.Config.Name)
		}
	}
	return names, err
}

// viewEverything is for a call that can't be blinded, and so is a view of every blinded monitor.
func (c *call) viewEverything(what string) error {
	blinded, err := c.blindedMonitors(func(*config.Monitor) bool { return true })
	if err != nil || len(blinded) == 0 {
		return err
	}
	if err := c.need(config.RoleUnblinded, what+" of blinded monitors"); err != nil {
		return err
	}
	return c.putOnRecord(blinded...)
}

// guardBlind keeps an admin from reading a blinded monitor's data through another design: on its source, in
// a combination, or in its place. A blinded design would do too, with the arm and the outcome in its keys or filters.
func (c *call) guardBlind(m *config.Monitor) error {
	unchanged := false
	exposed, err := c.blindedMonitors(func(blinded *config.Monitor) bool {
		unchanged = unchanged || blinded.Name == m.Name && blinded.Fingerprint() == m.Fingerprint()
		shared := slices.ContainsFunc(m.Sources(), func(source string) bool { return slices.Contains(blinded.Sources(), source) })
		return blinded.StudyName() == m.StudyName() || shared || slices.Contains(m.Combine, blinded.Name)
	})
	if err != nil || unchanged || len(exposed) == 0 {
		return err
	}
	if err := c.need(config.RoleUnblinded, fmt.Sprintf("a new design on the data of the blinded monitor %q", exposed[0])); err != nil {
		return err
	}
	return c.putOnRecord(exposed...)
}
