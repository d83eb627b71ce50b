package web

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"

	"github.com/monitord/monitord/internal/intake"
)

// A page of refusals ends once it has groupedRefusals, or has searched this many batches for them.
const (
	groupedRefusals = 1000
	searchedBatches = 40
	shownGroups     = 20
)

type refusalsView struct {
	Groups []*refusalGroup
	// Listed counts the rows in all groups, and Ungrouped those whose groups are not shown.
	Listed, Ungrouped int64
	// Totals are those of the present runs, whether or not the rows are still kept.
	Totals    []refusalTotal
	Total     int64
	Next, CSV string
}

type refusalTotal struct {
	Code  intake.Reason
	Count int64
}

// refusalGroup is the rows of one source that need the same mending.
type refusalGroup struct {
	Source, Reason string
	Code           intake.Reason
	Count          int64
	// Rows are the newest.
	Rows []refusedRow
}

// particulars are what differs between two rows that are wrong in the same way.
var particulars = regexp.MustCompile(`…|"(?:[^"\\]|\\.)*"|(?:\B-)?\b\d[\d.e+-]*\b`)

var refusalsLayout = newLayout[refusalsView]("refusals.html")

func (c *call) refusalsPage() error {
	s, err := c.refusalSearch()
	if err != nil {
		return err
	}
	var v refusalsView
	var more bool
	groups := map[[3]string]*refusalGroup{}
	for row, err := range s.rows(func(batches int) bool { return batches == searchedBatches || v.Listed >= groupedRefusals }, &more) {
		if err != nil {
			return err
		}
		key := [3]string{row.Source, string(row.Code), particulars.ReplaceAllString(row.Reason, "…")}
		if groups[key] == nil {
			groups[key] = &refusalGroup{Source: row.Source, Code: row.Code, Reason: row.Reason}
			v.Groups = append(v.Groups, groups[key])
		}
		groups[key].add(row)
		v.Listed++
	}
	slices.SortStableFunc(v.Groups, func(a, b *refusalGroup) int { return cmp.Compare(b.Count, a.Count) })
	for len(v.Groups) > shownGroups {
		v.Ungrouped, v.Groups = v.Ungrouped+v.Groups[len(v.Groups)-1].Count, v.Groups[:len(v.Groups)-1]
	}
	if more {
		v.Next = fmt.Sprintf(cursorFormat, s.open, s.closed)
	}
	v.addTotals(s)
	query := maps.Clone(c.query)
	maps.DeleteFunc(query, func(name string, _ []string) bool { return !slices.Contains(refusalFilters, name) })
	if !c.unblind {
		query.Set("blinded", "true")
	}
	v.CSV = (&url.URL{Path: "/api/v1/refusals.csv", RawQuery: query.Encode()}).String()
	f := frame{Title: "Refused rows", Section: "refusals", Blinded: anyBlinded(s.readers), Masked: true}
	return refusalsLayout.show(c, http.StatusOK, f, v)
}

// add leaves in the group's reason the particulars that all of its rows share.
func (g *refusalGroup) add(row refusedRow) {
	const shownRows = 10
	g.Count++
	own, i := particulars.FindAllString(row.Reason, -1), -1
	g.Reason = particulars.ReplaceAllStringFunc(g.Reason, func(shared string) string {
		if i++; i < len(own) && own[i] == shared {
			return shared
		}
		return "…"
	})
	if len(g.Rows) < shownRows {
		g.Rows = append(g.Rows, row)
	}
}

// addTotals counts a row once, however many of a source's monitors refuse it.
func (v *refusalsView) addTotals(s *refusalSearch) {
	for _, code := range intake.Reasons {
		bySource, total := map[string]int64{}, int64(0)
		for _, m := range s.readers {
			bySource[m.Config.Source] = max(bySource[m.Config.Source], m.Refused[code])
		}
		for _, n := range bySource {
			total += n
		}
		if v.Total += total; total > 0 {
			v.Totals = append(v.Totals, refusalTotal{code, total})
		}
	}
}
