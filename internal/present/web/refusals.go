package web

import (
	"cmp"
	"encoding/csv"
	"io"
	"iter"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/internal/present/report"
	"github.com/monitord/monitord/internal/result"
)

var refusalFilters = []string{"source", "monitor", "code", "file", "search"}

// refusedRow is a row that was refused for one reason, by one monitor or several.
type refusedRow struct {
	intake.Refusal
	Monitors []string
}

// refusalSearch finds refusals for a page or a download.
type refusalSearch struct {
	*call
	logRequest
	monitor, file, text string
	code                intake.Reason
	// readers are the monitors that the search is about.
	readers []result.Monitor
}

func (c *call) refusalSearch() (*refusalSearch, error) {
	q, monitors, err := c.logPageRequest("source")
	if err != nil {
		return nil, err
	}
	s := &refusalSearch{
		call: c, logRequest: q, monitor: c.query.Get("monitor"), file: c.query.Get("file"),
		text: strings.ToLower(strings.TrimSpace(c.query.Get("search"))), code: intake.Reason(c.query.Get("code")),
	}
	if s.code != "" && !slices.Contains(intake.Reasons, s.code) {
		return nil, refuse(http.StatusBadRequest, "the code %.80q is not one of %v", s.code, intake.Reasons)
	}
	s.readers = slices.DeleteFunc(monitors, func(m result.Monitor) bool {
		return !within(m.Name, s.monitor) || q.name != "" && !slices.Contains(m.Config.Sources(), q.name)
	})
	if s.monitor != "" && len(s.readers) == 0 {
		return nil, refuse(http.StatusNotFound, "no monitor or study named %.80q reads that source", s.monitor)
	}
	if sources := s.sources(); s.monitor != "" && len(sources) == 1 {
		s.name = sources[0]
	}
	for _, m := range s.readers {
		if m.Blinded && c.unblind {
			c.looked = append(c.looked, m.Name)
		}
	}
	return s, nil
}

// within reports whether a monitor has a name, or is a metric of the study of that name. Every one is within "".
func within(monitor, name string) bool {
	return name == "" || strings.HasPrefix(monitor+".", name+".")
}

func (s *refusalSearch) sources() (sources []string) {
	for _, m := range s.readers {
		sources = append(sources, m.Config.Sources()...)
	}
	slices.Sort(sources)
	return slices.Compact(sources)
}

// batch reads on in the open and the closed log, and returns those that match.
func (s *refusalSearch) batch() (found []intake.Refusal, more bool, err error) {
	s.logRequest.limit = refusalsPerBatch
	query := LogQuery{Name: s.name, Newest: s.newest, From: s.open, Limit: refusalsPerBatch + 1}
	open, err := s.backend.Refusals(s.ctx, query)
	if err != nil {
		return nil, false, err
	}
	var closed []Entry[intake.Refusal]
	if len(s.backend.Config().Access.Tokens) > 0 { // blinding needs tokens
		query.Closed, query.From = true, s.closed
		if closed, err = s.backend.Refusals(s.ctx, query); err != nil {
			return nil, false, err
		}
	}
	entries, position := merge(s.logRequest, open, closed)
	if err := s.resume(position.Resume); err != nil {
		return nil, false, err
	}
	sources := s.sources()
	for _, r := range items(entries) {
		if s.monitor != "" && (!slices.Contains(sources, r.Source) || r.Received.Before(s.readers[0].Started)) {
			continue
		}
		if r.Blinded && !s.unblind {
			r = s.mask(r)
		} else if r.Blinded && len(s.looked)+len(s.viewed) == 0 { // the row is older than any monitor that is blinded now
			s.looked = append(s.looked, r.Monitor)
		}
		if s.matches(r) {
			found = append(found, r)
		}
	}
	return found, position.Next != "", nil
}

// refusalsPerBatch bounds memory, since a refusal keeps up to 64 KiB of its row.
const refusalsPerBatch = 250

func (s *refusalSearch) matches(r intake.Refusal) bool {
	has := func(text string) bool { return strings.Contains(strings.ToLower(text), s.text) }
	return (r.Monitor == "" || within(r.Monitor, s.monitor)) && (s.code == "" || r.Code == s.code) &&
		(s.file == "" || r.File == s.file) && (has(r.Reason) || has(r.File) || has(r.Observation))
}

// maskedReasons say what is wrong with a row of a blinded source, without a word from the row.
var maskedReasons = map[intake.Reason]string{
	intake.ReasonNoMonitor:    "no active monitor reads this source",
	intake.ReasonMalformed:    "the row can't be read",
	intake.ReasonMissing:      "a field is missing",
	intake.ReasonBadValue:     "a value can't be used",
	intake.ReasonBadTime:      "a time can't be used",
	intake.ReasonUnknownArm:   "the arm is not one of those in the design",
	intake.ReasonReusedID:     "the id was already used for something else",
	intake.ReasonRepeatedUnit: "the unit already has such a row",
	intake.ReasonTwoArms:      "the unit was first seen in another arm",
	intake.ReasonNotAtRisk:    "the unit has not entered by then",
	intake.ReasonLate:         "the unit's window had closed",
	intake.ReasonLimit:        "a limit was reached",
}

// mask keeps what finds a row in the sender's own data, and nothing that could tell its arm or its outcome.
// Even the monitor that refused it might, by its `where`.
func (s *refusalSearch) mask(r intake.Refusal) intake.Refusal {
	masked := intake.Refusal{
		Source: r.Source, Code: r.Code, Reason: cmp.Or(maskedReasons[r.Code], string(r.Code)),
		Seq: r.Seq, File: r.File, Line: r.Line, Received: r.Received, Blinded: true,
	}
	i := slices.IndexFunc(s.readers, func(m result.Monitor) bool { return m.Name == r.Monitor })
	if i < 0 {
		return masked
	}
	design := s.readers[i].Config
	for _, column := range design.ColumnsOf(r.Source) {
		if strings.HasPrefix(r.Reason, column+" ") {
			masked.Reason += ", in " + column
			break
		}
	}
	if r.Code != intake.ReasonUnknownArm { // that would say which arms the unit is not in
		masked.Observation = unitOf(design, r.Observation)
	}
	return masked
}

// unitOf returns the unit's field of a row in JSON, or nothing.
func unitOf(design *config.Monitor, observation string) string {
	var members map[string]jsontext.Value
	if unit := design.Fields.Unit; unit != "" && json.Unmarshal([]byte(observation), &members) == nil && members[unit] != nil {
		return unit + " " + string(members[unit])
	}
	return ""
}

// rows goes through batches until it has had enough, and makes one of the refusals that several monitors gave a row.
// It sets more if it stops before the end of the log.
func (s *refusalSearch) rows(enough func(batches int) bool, more *bool) iter.Seq2[refusedRow, error] {
	return func(yield func(refusedRow, error) bool) {
		var row *refusedRow
		for batches := 0; batches == 0 || *more && !enough(batches); batches++ {
			found, left, err := s.batch()
			if *more = left; err != nil {
				yield(refusedRow{}, err)
				return
			}
			for _, r := range found {
				if row != nil && !row.repeats(r) {
					if !yield(*row, nil) {
						return
					}
					row = nil
				}
				if row == nil {
					row = &refusedRow{Refusal: r}
				}
				if r.Monitor != "" {
					row.Monitors = append(row.Monitors, r.Monitor)
					slices.Sort(row.Monitors)
				}
			}
		}
		if row != nil {
			yield(*row, nil)
		}
	}
}

func (row *refusedRow) repeats(r intake.Refusal) bool {
	return row.Seq == r.Seq && row.Line == r.Line && row.Reason == r.Reason && row.Observation == r.Observation &&
		(r.Monitor != "" && !slices.Contains(row.Monitors, r.Monitor) || r.Monitor == "" && r.Blinded && r.Line > 0)
}

func (c *call) refusalsCSV() error {
	blinded, err := c.flag("blinded")
	if err != nil {
		return err
	}
	c.unblind = c.unblind && !blinded
	s, err := c.refusalSearch()
	if err != nil {
		return err
	}
	s.newest = false
	return c.download(csvType, "refusals.csv", s.writeCSV)
}

func (s *refusalSearch) writeCSV(w io.Writer) error {
	out := csv.NewWriter(w)
	out.UseCRLF = true
	// Without the byte-order mark, Excel reads UTF-8 as the local code page.
	if err := out.Write([]string{"\uFEFFreceived", "source", "monitors", "file", "line", "code", "reason", "row"}); err != nil {
		return err
	}
	for r, err := range s.rows(func(int) bool { return false }, new(bool)) {
		if err != nil {
			return err
		}
		line := ""
		if r.Line > 0 {
			line = strconv.Itoa(r.Line)
		}
		if err := out.Write([]string{
			r.Received.UTC().Format(time.RFC3339), report.Inert(r.Source), report.Inert(strings.Join(r.Monitors, " ")),
			report.Inert(r.File), line, string(r.Code), report.Inert(r.Reason), report.Inert(r.Observation),
		}); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}
