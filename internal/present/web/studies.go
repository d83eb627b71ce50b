package web

import (
	"bytes"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/api"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/result"
)

// sought lists the monitors that the query's owner, tag and search pick. They are blinded for everyone: tools list
// monitors in passing, and that should not count as a look.
func (c *call) sought() ([]result.Monitor, error) {
	search := c.search()
	monitors, err := c.blindReader().Monitors(c.ctx)
	return slices.DeleteFunc(monitors, func(m result.Monitor) bool { return !search.Matches(m.Config) }), err
}

func (c *call) search() result.Search {
	return result.Search{Owner: c.query.Get("owner"), Tags: c.query["tag"], Text: strings.TrimSpace(c.query.Get("search"))}
}

func (c *call) listStudies() error {
	monitors, err := c.sought()
	if err != nil {
		return err
	}
	return c.reply(api.Studies{Studies: result.Studies(monitors)})
}

func (c *call) getStudy() error {
	study, err := c.reader().Study(c.ctx, c.r.PathValue("name"), time.Time{})
	if err != nil {
		return err
	}
	return c.reply(study)
}

func (c *call) getRecommendation() error {
	study, err := c.reader().Study(c.ctx, c.r.PathValue("name"), time.Time{})
	if err != nil {
		return err
	}
	return c.reply(study.Recommendation)
}

func (c *call) createStudy() error {
	s, err := c.studyDesign(true)
	if err != nil {
		return err
	}
	if _, err := c.blindReader().Study(c.ctx, s.Name, time.Time{}); err == nil {
		return refuse(http.StatusConflict, "there is already a study named %q: update it (PUT), or choose another name",
			s.Name)
	} else if !errors.Is(err, catalog.ErrNotFound) {
		return err
	}
	return c.changeStudy(http.StatusCreated, catalog.Change{Action: catalog.Put, Name: s.Name, Monitors: s.Monitors()})
}

func (c *call) putStudy() error     { return c.redesignStudy(catalog.Put) }
func (c *call) restartStudy() error { return c.redesignStudy(catalog.Restart) }

func (c *call) redesignStudy(action catalog.Action) error {
	s, err := c.studyDesign(action == catalog.Put)
	if err != nil {
		return err
	}
	return c.changeStudy(http.StatusOK,
		catalog.Change{Action: action, Name: c.r.PathValue("name"), Monitors: s.Monitors()})
}

func (c *call) archiveStudy() error {
	return c.changeStudy(http.StatusOK, catalog.Change{Action: catalog.Archive, Name: c.r.PathValue("name")})
}

// studyDesign reads the study in the body. Where that may be left out, it gives one with no monitors.
func (c *call) studyDesign(required bool) (*config.Study, error) {
	body, err := c.body()
	if err != nil || !required && len(bytes.TrimSpace(body)) == 0 {
		return &config.Study{}, err
	}
	s, err := config.ParseStudy(body)
	if err != nil {
		return nil, err
	}
	if name := c.r.PathValue("name"); name != "" && name != s.Name {
		return nil, refuse(http.StatusBadRequest, "the body names the study %q, but the path names %.80q", s.Name, name)
	}
	err = c.backend.Config().CheckStudy(s)
	for i := 0; i < len(s.Monitors()) && err == nil; i++ {
		err = c.guardBlind(&s.Monitors()[i])
	}
	return s, err
}

func (c *call) changeStudy(status int, change catalog.Change) error {
	if change.Action != catalog.Put { // or else a monitor of that name would be changed
		if _, err := c.blindReader().Study(c.ctx, change.Name, time.Time{}); err != nil {
			return err
		}
	}
	if err := c.apply(change); err != nil {
		return err
	}
	study, err := c.blindReader().Study(c.ctx, change.Name, time.Time{})
	if err != nil {
		return err
	}
	return c.replyWith(status, study)
}

// allocation reads the declaration in the body, about the monitor or study in the path.
func (c *call) allocation() (catalog.Change, error) {
	body, err := c.body()
	if err != nil {
		return catalog.Change{}, err
	}
	phase, err := config.ParsePhase(body)
	return catalog.Change{Action: catalog.Allocate, Name: c.r.PathValue("name"), Phase: phase}, err
}

func (c *call) allocateMonitor() error {
	change, err := c.allocation()
	if err != nil {
		return err
	}
	return c.change(http.StatusOK, change)
}

func (c *call) allocateStudy() error {
	change, err := c.allocation()
	if err != nil {
		return err
	}
	return c.changeStudy(http.StatusOK, change)
}

// monitorOrStudy returns the monitor of a name, or the first metric of the study of that name.
func (c *call) monitorOrStudy(name string) (result.Monitor, error) {
	m, err := c.blindReader().Monitor(c.ctx, name)
	if err == nil && m.Active() {
		return m, nil
	}
	monitors, listErr := c.blindReader().Monitors(c.ctx)
	for _, study := range result.Studies(monitors) {
		if study.Name == name {
			return study.Monitors[0], nil
		}
	}
	return m, errors.Join(err, listErr)
}
