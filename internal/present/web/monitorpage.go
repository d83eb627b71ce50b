package web

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/api"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/internal/present/report"
	"github.com/monitord/monitord/internal/result"
)

type family struct {
	result.Monitor
	Columns []column
	States  []report.State
	Next    string
	CSV     string // the address of all that match
	Found   int64  // effects
	Forest  *report.Figure
	Gate    *gateView
}

// column is the head of a column that the table can be sorted by.
type column struct {
	Name, Link string
	Sorted     string // as in aria-sort
}

var familyLayout = newLayout[family]("family.html")

// monitorPage shows a family's table, or else the one hypothesis that there is.
func (c *call) monitorPage() error {
	reader := c.reader()
	m, err := reader.Monitor(c.ctx, c.r.PathValue("name"))
	if err != nil {
		return err
	}
	if !report.IsFamily(m.Config) && m.Hypotheses > 0 {
		return c.showHypothesis(m, 0)
	}
	q, err := c.selection(rowsPerPage)
	if err != nil {
		return err
	}
	switch {
	case q.Order == result.ByArrival && m.Blinded:
		q.Order = result.ByKey
	case q.Order == result.ByArrival:
		q.Order, q.Descending = result.ByEvidence, true
	}
	page, err := reader.States(c.ctx, q)
	if err != nil {
		return err
	}
	f := frame{Title: m.Name, Blinded: m.Config.Blinded, call: c}
	content := family{
		Monitor: m, States: report.States(page.Config, page.States), Next: page.Next,
		Columns: []column{f.column("Key", result.ByKey, q), f.column("Observations", result.BySize, q), f.column("E-value", result.ByEvidence, q)},
		CSV:     c.csvLink(m), Found: m.Verdicts[decision.Reject],
	}
	if m.Blinded && m.Config.HypothesesPerKey() > 1 {
		content.Columns[1].Link = ""
	}
	if content.Found > 0 {
		selected, err := report.Selected(c.ctx, reader, m.Name)
		if err != nil {
			return err
		}
		content.Forest = report.Forest("Plain and adjusted estimates", selected)
	}
	if content.Gate, err = c.gateOf(m); err != nil {
		return err
	}
	return familyLayout.show(c, http.StatusOK, f, content)
}

func (f *frame) column(name string, order result.Order, q result.Query) column {
	c, descending := column{Name: name}, order != result.ByKey
	if q.Order == order {
		c.Sorted, descending = "ascending", !q.Descending
		if q.Descending {
			c.Sorted = "descending"
		}
	}
	c.Link = f.With("order", string(order), "desc", map[bool]string{true: "true"}[descending])
	return c
}

// csvLink keeps a download as blinded as the page that offers it.
func (c *call) csvLink(m result.Monitor) string {
	query := url.Values{"search": c.query["search"], "verdict": c.query["verdict"]}
	if m.Blinded {
		query.Set("blinded", "true")
	}
	return (&url.URL{Path: "/api/v1/monitors/" + m.Name + "/hypotheses.csv", RawQuery: query.Encode()}).String()
}

type gateView struct {
	api.Gate
	Release string
}

// gateOf returns nil for a monitor that is no gate.
func (c *call) gateOf(m result.Monitor) (*gateView, error) {
	if m.Config.Gate == nil {
		return nil, nil
	}
	answer, err := c.gateAnswer(m.Config.StudyName(), nil, "", time.Now())
	return &gateView{answer, m.Release}, err
}

// How many of a source's newest refusals are searched for those of one hypothesis, and how many are shown.
const (
	searchedRefusals = 100
	shownRefusals    = 5
)

type hypothesis struct {
	Monitor result.Monitor
	report.Hypothesis
	Refusals []intake.Refusal
	Gate     *gateView
}

var hypothesisLayout = newLayout[hypothesis]("hypothesis.html")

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
	h, err := c.reader().Hypothesis(c.ctx, m.Name, number, true)
	if err != nil {
		return err
	}
	content := hypothesis{Monitor: m, Hypothesis: report.NewHypothesis(h)}
	if content.Refusals, err = c.refusalsOf(m, h); err != nil {
		return err
	}
	if !report.IsFamily(m.Config) {
		if content.Gate, err = c.gateOf(m); err != nil {
			return err
		} else if content.Gate != nil && (content.Gate.Reason == content.Sentence() || content.Gate.Reason == result.NoData) {
			content.Gate.Reason = ""
		}
	}
	return hypothesisLayout.show(c, http.StatusOK, frame{Title: content.Title(), Blinded: m.Config.Blinded}, content)
}

// refusalsOf keeps the refusals that are of this key, and those whose key could not be read.
func (c *call) refusalsOf(m result.Monitor, h result.Hypothesis) ([]intake.Refusal, error) {
	if report.Refused(m.Status) == 0 || m.Config.Source == "" {
		return nil, nil
	}
	entries, _, err := c.refusals(logRequest{name: m.Config.Source, newest: true, limit: searchedRefusals})
	refusals := slices.DeleteFunc(items(entries), func(r intake.Refusal) bool {
		otherKey := slices.ContainsFunc(slices.Collect(maps.Keys(r.Key)), func(field string) bool { return r.Key[field] != h.Record.Key[field] })
		return otherKey || r.Monitor != "" && r.Monitor != m.Name || r.Received.Before(m.Started)
	})
	return refusals[:min(len(refusals), shownRefusals)], err
}
