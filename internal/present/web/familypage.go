package web

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/base/canonical"
	"github.com/monitord/monitord/internal/present/report"
	"github.com/monitord/monitord/internal/result"
)

type family struct {
	result.Monitor
	Filters []filter
	Columns map[string]column
	States  []report.State
	Pages   pager
	// Matching may be more than the pages hold.
	Matching int64
	// Held says that the order is that of an earlier moment, and Resorted that it was asked for, but is forgotten.
	Held, Resorted bool
	CSV            string // the address of all that match
	Found          int64  // effects
	Forest         []forestRow
	Uploads        []uploadRow
	Gate           *gateView
}

// filter is a link that narrows a table.
type filter struct {
	result.Badge
	Link    string
	Current bool
}

// column is the head of a column. It has a link if the table can be sorted by it.
type column struct {
	Name, Link string
	Sorted     string // as in aria-sort
}

type forestRow struct {
	report.State
	Bar bar
}

var familyLayout = newLayout[family]("family.html")

func (c *call) familyPage(m result.Monitor) error {
	q, err := c.selection(listedHypotheses)
	if err != nil {
		return err
	}
	switch q.Cursor, q.Limit = "", listedHypotheses; {
	case q.Order == result.ByArrival && m.Blinded:
		q.Order = result.ByKey
	case q.Order == result.ByArrival:
		q.Order, q.Descending = result.ByEvidence, true
	}
	f := frame{Title: m.Name, Blinded: m.Config.Blinded, call: c}
	content := family{Monitor: m, Columns: f.columns(m, q), CSV: c.csvLink(m), Found: m.Verdicts[decision.Reject]}
	content.Uploads = uploadRows([]result.Monitor{m})
	if err := content.fetch(&f, q); err != nil {
		return err
	}
	if !m.Blinded {
		flags, err := c.backend.Flags(c.ctx)
		if err != nil {
			return err
		}
		content.Filters = f.filters(m, result.Tallies(m, flags[m.Name]), flags[m.Name].Flagged)
	}
	if content.Found > 0 && report.Estimated(m.Config) {
		selected, err := report.Selected(c.ctx, c.reader(), m.Name)
		if err != nil {
			return err
		}
		content.Forest = forest(selected)
	}
	if content.Gate, err = c.gateOf(m); err != nil {
		return err
	}
	return familyLayout.show(c, http.StatusOK, f, content)
}

// fetch gets the page's rows. Their values are those of now, in the order that the reader began to page through.
func (t *family) fetch(f *frame, q result.Query) (err error) {
	c, name := f.call, f.Query("listing")
	question := fmt.Sprint(t.Run, t.Blinded, string(canonical.JSON(q)))
	listing, held := c.listings.find(question, name)
	if t.Held, t.Resorted = held, name != "" && !held; !held {
		if listing, err = c.reader().List(c.ctx, q); err != nil {
			return err
		}
		if len(listing.Numbers) > rowsPerPage {
			name = c.listings.keep(question, listing)
		}
	}
	t.Pages, t.Matching = f.pager(len(listing.Numbers), name), listing.Matching
	if len(listing.Numbers) == 0 {
		return nil
	}
	page, err := c.reader().States(c.ctx, result.Query{Monitor: t.Name, Among: listing.Numbers[t.Pages.from:t.Pages.to]})
	t.States = report.States(page.Config, page.States)
	return err
}

func (f *frame) filters(m result.Monitor, tallies []result.Tally, flagged int64) (filters []filter) {
	add := func(badge result.Badge, verdict, direction, flagged string) {
		filters = append(filters, filter{
			Badge: badge, Link: f.With("verdict", verdict, "direction", direction, "flagged", flagged),
			Current: f.Query("verdict") == verdict && f.Query("direction") == direction && f.Query("flagged") == flagged,
		})
	}
	add(result.Badge{Label: "All", Count: m.Hypotheses}, "", "", "")
	if flagged > 0 {
		add(result.MeansFlagged.Counted(flagged), "", "", "true")
	}
	for _, t := range tallies {
		add(t.Badge, t.Verdict.String(), t.Direction, "")
	}
	return filters
}

func (f *frame) columns(m result.Monitor, q result.Query) map[string]column {
	columns := map[string]column{}
	for order, name := range map[result.Order]string{
		result.ByKey: "Key", result.BySize: "Observations", result.ByEvidence: "E-value", result.ByEstimate: "Plain estimate",
	} {
		c, descending := column{Name: name, Sorted: "none"}, order != result.ByKey
		if q.Order == order {
			c.Sorted, descending = map[bool]string{true: "descending", false: "ascending"}[q.Descending], !q.Descending
		}
		// The size of one treatment's hypothesis would tell how the arms are split.
		if order != result.BySize || !m.Blinded || m.Config.HypothesesPerKey() == 1 {
			c.Link = f.With("order", string(order), "desc", map[bool]string{true: "true"}[descending])
		}
		columns[string(order)] = c
	}
	return columns
}

// csvLink keeps every filter, and keeps a download as blinded as the page that offers it.
func (c *call) csvLink(m result.Monitor) string {
	query := maps.Clone(c.query)
	maps.DeleteFunc(query, func(name string, _ []string) bool {
		return !slices.Contains(filters, name) && !strings.HasPrefix(name, keyPrefix)
	})
	if m.Blinded {
		query.Set("blinded", "true")
	}
	return (&url.URL{Path: "/api/v1/monitors/" + m.Name + "/hypotheses.csv", RawQuery: query.Encode()}).String()
}

// forest draws each finding's adjusted estimate, with its plain one as a second mark.
func forest(states []report.State) (rows []forestRow) {
	if len(states) == 0 {
		return nil
	}
	spans := make([]span, len(states))
	for i, s := range states {
		if spans[i] = (span{at: s.Estimate, within: s.Plausible(), tone: s.Badge().Tone}); s.Adjusted != nil {
			spans[i].at, spans[i].within, spans[i].other = s.Adjusted.Estimate, s.Adjusted.Interval, s.Estimate
		}
	}
	for i, bar := range bars(states[0].Config, spans) {
		rows = append(rows, forestRow{states[i], bar.labelledIf(i == len(states)-1)})
	}
	return rows
}
