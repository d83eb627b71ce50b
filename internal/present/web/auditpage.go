package web

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/monitord/monitord/internal/base/plain"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/internal/result"
)

// auditRow is one thing that happened, to a monitor or to some metrics of a study alike.
type auditRow struct {
	catalog.AuditEntry
	// Subject is the monitor or the study.
	Subject string
	Metrics []string
}

var auditLayout = newLayout[logPage[auditRow]]("audit.html")

func (c *call) auditPage() error {
	q, _, err := c.logPageRequest("monitor")
	if err != nil {
		return err
	}
	entries, position, err := c.audit(q)
	if err != nil {
		return err
	}
	f := frame{Title: "Audit log", Section: "audit"}
	return auditLayout.show(c, http.StatusOK, f, logPage[auditRow]{auditRows(items(entries)), position.Next})
}

func auditRows(entries []catalog.AuditEntry) (rows []auditRow) {
	for _, e := range entries {
		subject, metric, _ := strings.Cut(e.Monitor, ".")
		i := slices.IndexFunc(rows, func(r auditRow) bool {
			return metric != "" && r.Subject == subject && r.alike(e) && !slices.Contains(r.Metrics, metric)
		})
		if i < 0 {
			i, rows = len(rows), append(rows, auditRow{AuditEntry: e, Subject: subject})
		} else {
			rows[i].Fingerprint = "" // each metric has its own
		}
		if metric != "" {
			rows[i].Metrics = slices.Insert(rows[i].Metrics, 0, metric)
		}
	}
	return rows
}

func (r auditRow) alike(e catalog.AuditEntry) bool {
	return r.Time.Sub(e.Time).Abs().Seconds() < 1 && r.Actor == e.Actor && r.Action == e.Action && r.Effect == e.Effect &&
		r.Note == e.Note && slices.Equal(r.Units, e.Units) && slices.Equal(r.Events, e.Events)
}

// Tone marks what did not go as asked, and looks at blinded results.
func (r auditRow) Tone() result.Tone {
	switch r.Effect {
	case "refused", "held":
		return result.Warning
	case "viewed", string(intake.Corrected), string(intake.Removed):
		return result.Notable
	}
	return result.Quiet
}

// Names are those of the units and events that changed.
func (r auditRow) Names() []string {
	return slices.Sorted(slices.Values(slices.Concat(r.Units, r.Events)))
}

// Sentence says who did what. The note and the names come after it.
func (r auditRow) Sentence() string {
	who, what := cmp.Or(r.Actor, "A sender"), cmp.Or(r.Subject, "blinded results")
	switch {
	case r.Action == catalog.Upload && r.Effect == string(intake.Declined):
		return fmt.Sprintf("%s sent data for %s, which changed nothing.", who, what)
	case r.Action == catalog.Upload:
		return fmt.Sprintf("%s sent data for %s.", who, what)
	case r.Action == catalog.Revise:
		return fmt.Sprintf("%s %s %s of %s.", who, r.Effect, r.revised(), what)
	case r.Action == catalog.Look:
		return fmt.Sprintf("%s saw %s unblinded: %s.", who, what, viewWords(r.Note))
	case r.Effect == "refused":
		return fmt.Sprintf("%s asked to %s %s, and was refused.", who, cmp.Or(requestWords[r.Action], string(r.Action)), what)
	case r.Effect == "held":
		return fmt.Sprintf("The config file has another design for %s, which is not in force.", what)
	case r.Action == catalog.Grow:
		return who + " grew the cluster."
	case r.Action == catalog.Reload && r.Actor == "start":
		return fmt.Sprintf("As the daemon started, its config file %s %s.", r.Effect, what)
	case r.Action == catalog.Reload:
		return fmt.Sprintf("%s reloaded the config file, which %s %s.", who, r.Effect, what)
	}
	return fmt.Sprintf("%s %s %s.", who, cmp.Or(deedWords[r.Action], r.Effect), what)
}

func (r auditRow) revised() string {
	var parts []string
	if len(r.Units) > 0 {
		parts = append(parts, plain.Counted(len(r.Units), "unit"))
	}
	if len(r.Events) > 0 {
		parts = append(parts, plain.Counted(len(r.Events), "event"))
	}
	return plain.List(parts, "and")
}

var (
	requestWords = map[catalog.Action]string{
		catalog.Reload: "reload the config of", catalog.Put: "create or update", catalog.AcceptGap: "accept the gap in",
		catalog.Allocate: "change the allocation of", catalog.PauseLearning: "pause the learning of",
	}
	deedWords = map[catalog.Action]string{
		catalog.AcceptGap: "accepted the gap in", catalog.Allocate: "changed the allocation of",
		catalog.PauseLearning: "paused the learning of",
	}
	// viewsByRoute has what a route shows, by how its path ends. The first that fits is taken.
	viewsByRoute = [][2]string{
		{"/loss", "the loss explorer"}, {"/decide", "the safest actions"}, {"/decisions", "its decisions"},
		{"/refusals", "its refused rows"}, {"/refusals.csv", "a download of its refused rows"},
		{"/report", "the closed report"}, {"/report.csv", "a download of the closed report"},
		{"/hypotheses.csv", "a download of its results"}, {"/backup", "a backup"}, {"/verify", "a check of its decisions"},
		{"/recommendation", "its recommendation"}, {" /studies/{name}", "its page"}, {" /monitors/{name}", "its page"},
		{" /monitors/{name}/{number}", "the page of a hypothesis"},
	}
)

// viewWords says what a route shows. Any other note is returned as it is.
func viewWords(route string) string {
	method, path, _ := strings.Cut(route, " ")
	if !strings.HasPrefix(path, "/") {
		return route
	}
	for _, view := range viewsByRoute {
		if strings.HasSuffix(route, view[0]) {
			return view[1]
		}
	}
	if method != http.MethodGet {
		return "a new design on its data"
	}
	return "its results, through the API"
}
