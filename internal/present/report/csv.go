package report

import (
	"encoding/csv"
	"io"
	"iter"
	"regexp"
	"slices"
	"strconv"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/result"
)

// keyFields lists the fields of a monitor's keys.
func keyFields(m *config.Monitor) []string {
	if m.HypothesesPerKey() > 1 {
		return append(slices.Clone(m.By), "arm")
	}
	return m.By
}

var findingColumns = []string{
	"verdict", "direction", "reason", "decided_at_n", "log_e", "alpha", "estimate", "lower", "upper",
	"control_n", "control_mean", "treatment_n", "treatment_mean",
	"adjusted_method", "adjusted_estimate", "adjusted_lower", "adjusted_upper", "adjusted_level",
}

func findingCells(f *result.Finding) []string {
	cells := []string{f.Verdict.String(), f.Direction, Inert(f.Reason), "", number(&f.LogE), "", number(f.Estimate), number(f.Interval[0]), number(f.Interval[1])}
	if f.DecidedAt > 0 {
		cells[3] = count(f.DecidedAt)
	}
	if f.Alpha > 0 {
		cells[5] = number(&f.Alpha)
	}
	if a := f.Arms; a != nil {
		cells = append(cells, count(a.Control.N), number(a.Control.Mean), count(a.Treatment.N), number(a.Treatment.Mean))
	} else {
		cells = append(cells, "", "", "", "")
	}
	if a := f.Adjusted; a != nil {
		cells = append(cells, a.Method, number(a.Estimate), number(a.Interval[0]), number(a.Interval[1]), number(&a.Level))
	}
	return cells
}

// WriteCSV writes a row for each state of these monitors, with every digit. An unbounded end is an empty cell.
// A pooled table has no columns for results.
func WriteCSV(w io.Writer, monitors []*config.Monitor, pooled bool, states iter.Seq2[result.Record, error]) error {
	var fields []string
	for _, m := range monitors {
		own := keyFields(m)
		if pooled {
			own = m.By
		}
		for _, field := range own {
			if !slices.Contains(fields, field) {
				fields = append(fields, field)
			}
		}
	}
	// Without the byte-order mark, Excel reads UTF-8 as the local code page.
	header := []string{"\uFEFFmonitor", "run"}
	for _, field := range fields {
		header = append(header, Inert("key."+field))
	}
	if header = append(header, "n"); !pooled {
		header = append(header, findingColumns...)
	}
	out := csv.NewWriter(w)
	out.UseCRLF = true
	if err := out.Write(header); err != nil {
		return err
	}
	for r, err := range states {
		if err != nil {
			return err
		}
		row := append(make([]string, 0, len(header)), Inert(r.Monitor), strconv.Itoa(r.Run))
		for _, field := range fields {
			row = append(row, Inert(r.Key[field]))
		}
		if row = append(row, count(r.N)); !pooled && r.Finding != nil {
			row = append(row, findingCells(r.Finding)...)
		}
		if err := out.Write(row[:len(header)]); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

func count(n int64) string { return strconv.FormatInt(n, 10) }

func number(x *float64) string {
	if x == nil {
		return ""
	}
	return strconv.FormatFloat(*x, 'g', -1, 64)
}

var (
	// Where the list separator is a semicolon or a tab, a spreadsheet starts a new cell after one.
	formulaStart   = regexp.MustCompile(`(^|[;\t\r\n])([\s"]*[-+=@－＋＝＠])`)
	negativeNumber = regexp.MustCompile(`^-\d+(\.\d+)?$`)
)

// Inert puts an apostrophe before text that a spreadsheet would run as a formula.
func Inert(text string) string {
	if negativeNumber.MatchString(text) {
		return text
	}
	return formulaStart.ReplaceAllString(text, "$1'$2")
}
