package report

import (
	_ "embed"
	"html/template"
	"strings"
	"time"

	"github.com/monitord/monitord/internal/base/plain"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/internal/present/describe"
	"github.com/monitord/monitord/internal/result"
)

var (
	// Style is the look that reports and the dashboard share.
	//
	//go:embed style.css
	Style string
	//go:embed report.css
	reportStyle string
	//go:embed parts.html
	parts string
	//go:embed report.html
	reportPage string
)

var reportTemplate = template.Must(Parts().Funcs(template.FuncMap{
	"style": func() template.CSS { return template.CSS(Style + reportStyle) },
}).Parse(reportPage))

// Parts returns the templates and functions that reports and the dashboard share, for more to be added to.
func Parts() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"count":     plain.Count[int64],
		"counted":   plain.Counted[int64],
		"time":      Time,
		"describe":  describe.Monitor,
		"parameter": describe.Parameter,
		"estimated": Estimated,
		"family":    result.IsFamily,
		"tallies":   Tallies,
		"refused":   result.RefusedRows,
		"words":     func(code intake.Reason) string { return strings.ReplaceAll(string(code), "_", " ") },
	}).Parse(parts))
}

// Time writes a moment in UTC, or only its day if it was given as one.
func Time(t time.Time) string {
	if t = t.UTC(); t.Equal(t.Truncate(24 * time.Hour)) {
		return t.Format(time.DateOnly)
	}
	return t.Format(time.DateTime) + " UTC"
}
