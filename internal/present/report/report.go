// Package report shows results to people: the words, tables and figures of the dashboard, and the reports
// for a data monitoring committee that are made of them.
package report

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"iter"
	"path/filepath"
	"slices"
	"time"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/internal/result"
)

// How much of a family goes on paper. The CSV form has all of it.
const (
	tableRows        = 200
	detailedInFamily = 3
)

// Options say what to report.
type Options struct {
	// Monitors defaults to all that are not archived.
	Monitors []string
	// Closed shows results by arm. An open report has pooled counts only, whether or not a monitor is blinded.
	Closed bool
	// Title is the name of the study.
	Title string
	// Data says where the observations came from, and Version which monitord read them.
	Data, Version string
	Now           time.Time
}

// Report is a report whose monitors have been chosen.
type Report struct {
	Options
	Sections []Section
	// Answers are the recommendations of the studies that the sections belong to. An open report has none.
	Answers []result.Record

	reader result.Reader
}

// Section is one monitor.
type Section struct {
	result.Monitor
	// States are the first rows of its table, and Details those hypotheses that get their figures.
	States  []State
	Details []Hypothesis
	Forest  *Figure
	Census  *result.Census
	CutOff  string
}

// Table is the receipt of the latest table that the monitor took, or nil.
func (s Section) Table() *intake.Receipt {
	for _, r := range slices.Backward(s.Uploads) {
		if r.Applied && r.Hash != "" {
			r.Name = baseName(r.Name)
			return &r
		}
	}
	return nil
}

func baseName(path string) string {
	_, name := filepath.Split(path)
	return cmp.Or(name, "a table")
}

// New chooses the monitors. A closed report is refused unless the reader may see them all.
func New(ctx context.Context, reader result.Reader, options Options) (*Report, error) {
	if !options.Closed {
		reader.Sees = func(context.Context, *config.Monitor) (bool, error) { return false, nil }
	}
	r := &Report{Options: options, reader: reader}
	names := options.Monitors
	if len(names) == 0 {
		statuses, err := reader.Source.Monitors(ctx)
		if err != nil {
			return nil, err
		}
		for _, s := range statuses {
			if s.ArchivedBy == "" {
				names = append(names, s.Config.Name)
			}
		}
	}
	names, err := r.addStudies(ctx, names)
	if err != nil {
		return nil, err
	}
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			continue
		}
		m, err := reader.Monitor(ctx, name)
		if err != nil {
			return nil, err
		} else if options.Closed && m.Blinded {
			return nil, fmt.Errorf("%w: a closed report of %q needs the unblinded role", result.ErrBlinded, name)
		}
		r.Sections = append(r.Sections, Section{Monitor: m})
	}
	if len(r.Sections) == 0 {
		return nil, fmt.Errorf("%w: there is none to report on", catalog.ErrNotFound)
	}
	return r, nil
}

// WriteCSV writes the table of every hypothesis.
func (r *Report) WriteCSV(ctx context.Context, w io.Writer) error {
	return r.writeCSV(w, func(s *Section) iter.Seq2[result.Record, error] {
		return r.reader.All(ctx, result.Query{Monitor: s.Name})
	})
}

func (r *Report) writeCSV(w io.Writer, states func(*Section) iter.Seq2[result.Record, error]) error {
	return WriteCSV(w, r.designs(), !r.Closed, func(yield func(result.Record, error) bool) {
		for i := range r.Sections {
			for record, err := range states(&r.Sections[i]) {
				if !yield(record, err) {
					return
				}
			}
		}
	})
}

func (r *Report) designs() (designs []*config.Monitor) {
	for _, s := range r.Sections {
		designs = append(designs, s.Config)
	}
	return designs
}

// WriteHTML writes the report as one file that needs no other.
func (r *Report) WriteHTML(ctx context.Context, w io.Writer) error {
	for i := range r.Sections {
		if err := r.fill(ctx, &r.Sections[i]); err != nil {
			return err
		}
	}
	return reportTemplate.Execute(w, r)
}

func (r *Report) fill(ctx context.Context, s *Section) error {
	q := result.Query{Monitor: s.Name, Limit: tableRows, Order: result.ByKey}
	if r.Closed && s.Hypotheses > ForestRows {
		q.Order, q.Descending = result.ByEvidence, true
	}
	page, err := r.reader.States(ctx, q)
	if err != nil {
		return err
	}
	s.States, s.CutOff = States(page.Config, page.States), r.cutOff(*s)
	if s.Census, err = r.reader.Census(ctx, s.Name); err != nil {
		return err
	}
	detailed := s.States
	if result.IsFamily(s.Config) {
		if detailed, err = r.selected(ctx, s); err != nil {
			return err
		}
	}
	for _, state := range detailed {
		h, err := r.reader.Hypothesis(ctx, s.Name, state.Hypothesis, true)
		if err != nil {
			return err
		}
		s.Details = append(s.Details, NewHypothesis(h))
		// Data may have arrived since the table was read, and a report must not disagree with itself.
		if i := slices.IndexFunc(s.States, func(row State) bool { return row.Hypothesis == state.Hypothesis }); i >= 0 {
			s.States[i].Record = h.Record
		}
	}
	return nil
}

// selected draws a family's forest plot, and returns the members that deserve their own figures.
func (r *Report) selected(ctx context.Context, s *Section) (selected []State, err error) {
	if !r.Closed {
		return nil, nil
	}
	if selected, err = Selected(ctx, r.reader, s.Name); err != nil {
		return nil, err
	}
	if s.Hypotheses <= ForestRows {
		s.Forest = Forest("Every hypothesis", s.States)
	} else {
		s.Forest = Forest("The effects found, strongest evidence first", selected)
	}
	if len(s.Config.By) == 0 {
		return s.States, nil
	}
	return selected[:min(len(selected), detailedInFamily)], nil
}

// Selected returns a forest plot's worth of a monitor's rejected hypotheses, strongest evidence first.
func Selected(ctx context.Context, reader result.Reader, monitor string) ([]State, error) {
	page, err := reader.States(ctx, result.Query{
		Monitor: monitor, Verdicts: []decision.Verdict{decision.Reject}, Order: result.ByEvidence, Descending: true, Limit: ForestRows,
	})
	return States(page.Config, page.States), err
}

// Keys is the number of rows that the section's full table has.
func (s Section) Keys() int64 {
	if s.Blinded {
		return s.Hypotheses / int64(s.Config.HypothesesPerKey())
	}
	return s.Hypotheses
}

// Heading is the name of the study.
func (r *Report) Heading() string {
	if len(r.Sections) == 1 {
		return cmp.Or(r.Title, r.Sections[0].Name)
	}
	return cmp.Or(r.Title, "Interim analysis")
}

// CutOff says up to when the report has data: by the observations' own times where they have them.
func (r *Report) CutOff() string {
	tomorrow := r.Now.AddDate(0, 0, 1) // a date with no zone may be ahead of UTC
	if slices.ContainsFunc(r.Sections, func(s Section) bool { return s.LatestTime.After(tomorrow) }) {
		return r.cutOff(r.Sections...) + ", which is in the future: check the dates in the data"
	}
	return r.cutOff(r.Sections...)
}

func (r *Report) cutOff(sections ...Section) string {
	var made, received time.Time
	for _, s := range sections {
		made = slices.MaxFunc([]time.Time{made, s.LatestTime}, time.Time.Compare)
		received = slices.MaxFunc([]time.Time{received, s.LastObservation}, time.Time.Compare)
	}
	switch {
	case !made.IsZero():
		return Time(made)
	case !received.IsZero():
		return Time(received)
	}
	return "all rows as of " + r.Now.UTC().Format(time.DateOnly)
}

// Download is the report's tables as CSV, in a link that works with no server.
func (r *Report) Download() (template.URL, error) {
	var table bytes.Buffer
	err := r.writeCSV(&table, func(s *Section) iter.Seq2[result.Record, error] {
		return func(yield func(result.Record, error) bool) {
			for _, state := range s.States {
				if !yield(state.Record, nil) {
					return
				}
			}
		}
	})
	return template.URL("data:text/csv;charset=utf-8;base64," + base64.StdEncoding.EncodeToString(table.Bytes())), err
}
