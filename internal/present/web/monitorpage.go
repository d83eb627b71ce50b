package web

import (
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/present/report"
	"github.com/monitord/monitord/internal/result"
)

// monitorPage shows a family's table, or else the one hypothesis that there is.
func (c *call) monitorPage() error {
	name := c.r.PathValue("name")
	m, err := c.reader().Monitor(c.ctx, name)
	if errors.Is(err, catalog.ErrNotFound) {
		if _, err := c.monitorOrStudy(name); err == nil {
			return c.studyPage()
		}
	}
	switch {
	case err != nil:
		return err
	case !result.IsFamily(m.Config) && m.Hypotheses > 0:
		return c.showHypothesis(m, 0)
	}
	return c.familyPage(m)
}

type gateView struct {
	result.Meaning
	Release, Reason string
}

// gateOf returns nil for a monitor that is no gate.
func (c *call) gateOf(m result.Monitor) (*gateView, error) {
	if m.Config.Gate == nil || !m.Active() {
		return nil, nil
	}
	_, answer, err := c.blindReader().Answer(c.ctx, m.Config.StudyName(), nil, time.Now())
	if err != nil {
		return nil, err
	}
	return &gateView{result.MeaningOfGate(answer.Gate), m.Release, answer.Reason}, nil
}

// How many of a monitor's newest decisions are searched for those of one hypothesis, and how many are shown.
const (
	searchedDecisions = 200
	shownHistory      = 10
)

type hypothesis struct {
	Monitor result.Monitor
	report.Hypothesis
	Gate     *gateView
	Progress *progress
	History  []decisionRow
	Uploads  []uploadRow
	CSV      string
}

var (
	hypothesisLayout = newLayout[hypothesis]("hypothesis.html")
	expiredLayout    = newLayout[hypothesis]("expired.html")
)

func (c *call) hypothesisPage() error {
	m, number, err := c.namedHypothesis()
	if err != nil {
		return err
	}
	return c.showHypothesis(m, number)
}

func (c *call) namedHypothesis() (m result.Monitor, number uint64, err error) {
	if number, err = c.number(); err == nil {
		m, err = c.reader().Monitor(c.ctx, c.r.PathValue("name"))
	}
	return m, number, err
}

func (c *call) showHypothesis(m result.Monitor, number uint64) error {
	history, err := c.historyOf(m, number)
	if err != nil {
		return err
	}
	content := hypothesis{Monitor: m, History: history}
	h, err := c.reader().Hypothesis(c.ctx, m.Name, number, true)
	switch {
	case errors.Is(err, catalog.ErrNotFound) && m.ExpiredKeys > 0:
		return expiredLayout.show(c, http.StatusOK, frame{Title: "An expired key of " + m.Name, Blinded: m.Config.Blinded}, content)
	case errors.Is(err, catalog.ErrNotFound):
		return refuse(http.StatusNotFound, "the present run of %q has no hypothesis %d", m.Name, number)
	case err != nil:
		return err
	}
	content.Hypothesis = report.NewHypothesis(h)
	content.Progress = progressOf(m, h.Record, h.Record.Blinded || h.Record.Verdict == decision.Undecided, h.Trail, time.Now())
	if !result.IsFamily(m.Config) {
		content.Uploads, content.CSV = uploadRows([]result.Monitor{m}), c.csvLink(m)
		if content.Gate, err = c.gateOf(m); err != nil {
			return err
		} else if content.Gate != nil && (content.Gate.Reason == content.Sentence() || content.Gate.Reason == result.NoData) {
			content.Gate.Reason = ""
		}
	}
	return hypothesisLayout.show(c, http.StatusOK, frame{Title: content.Title(), Blinded: m.Config.Blinded}, content)
}

// historyOf lists the latest decisions of one hypothesis.
func (c *call) historyOf(m result.Monitor, number uint64) ([]decisionRow, error) {
	if m.Blinded {
		return nil, nil
	}
	rows, _, err := c.decisionRows([]result.Monitor{m}, logRequest{name: m.Name, newest: true, limit: searchedDecisions})
	rows = slices.DeleteFunc(rows, func(r decisionRow) bool { return r.Run != m.Run || r.Hypothesis != number || r.IsAnswer() })
	return rows[:min(len(rows), shownHistory)], err
}
