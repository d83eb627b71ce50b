package report_test

import (
	"fmt"
	"html"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/internal/present/report"
	"github.com/monitord/monitord/internal/result"
)

// afterMessages returns a reader of an engine that has had these bodies on the source "s".
func afterMessages(t *testing.T, monitors string, bodies ...string) result.Reader {
	e := engine.New(engine.Options{History: true})
	c := testenv.Must(config.Parse("test.yaml", []byte("monitors: ["+monitors+"]")))
	testenv.Check(t, e.Apply(catalog.Change{Action: catalog.Reload, Monitors: c.Monitors}))
	for _, body := range bodies {
		e.Observe(intake.Message{Source: "s", Body: []byte(body)})
	}
	return result.OfEngine(e)
}

var markup = regexp.MustCompile(`(?s)<style>.*?</style>|(\s*<[^>]*>\s*)+`)

func textOfReport(t *testing.T, reader result.Reader, closed bool) string {
	var page strings.Builder
	made := testenv.Must(report.New(t.Context(), reader, report.Options{Closed: closed}))
	testenv.Check(t, made.WriteHTML(t.Context(), &page))
	return html.UnescapeString(markup.ReplaceAllString(page.String(), " "))
}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in %.3000s", part, text)
		}
	}
}

// The control has events on days 10, 20 and 40, and is censored on days 20 and 50.
func survivalTable(withdrawn, last string) string {
	var rows strings.Builder
	for i, cells := range []string{
		`"a","days":10,"value":1`, `"a","days":20,"value":1`, `"a","days":20,"value":0`, `"a","days":40,"value":1`, `"a","days":50,"value":0`,
		`"b","days":30,"value":1`, `"b","days":50,"value":0`, `"b"`, last, withdrawn,
	} {
		if cells != "" {
			fmt.Fprintf(&rows, `{"id":%d,"site":"s%d","entered":"2030-01-%02d","arm":%s}`+"\n", i, i%2, i+1, cells)
		}
	}
	return rows.String()
}

func TestACommitteeSeesTheFlowStrataAndCurves(t *testing.T) {
	reader := afterMessages(t, "{name: s, rows: table, arms: {control: a, treatment: b}, model: {type: logrank}, "+
		"fields: {unit: id, entered: entered, duration: days, stratum: site}}",
		survivalTable(`"b","days":5,"value":0`, `"b","days":15,"value":0`), survivalTable("", `"b","days":25,"value":1`))
	census := testenv.Must(reader.Census(t.Context(), "s"))
	if got := fmt.Sprintf("%.3v", census.Curves[0]); got != "[{0 1 005} {10 0.8 004} {20 0.6 002} {40 0.3 001} {50 0.3 000}]" {
		t.Errorf("the control's curve is %s", got)
	}
	wantAll(t, textOfReport(t, reader, true),
		"Randomised 5 5", "Withdrawn 0 1", "Outcome pending 0 1", "Analysed 5 3", "s0 3 1 2 1", "days 0 10 20 30 40 50 a 5 5 4 2 2 1 b 3 3 3 2 1 1",
		"Kaplan-Meier", "The boundary", "days since 2030-01-01", "At the look before: 9 analysed, 4 events", "Now: 8 analysed, 5 events", "the hash")
	open := textOfReport(t, reader, false)
	if wantAll(t, open, "Randomised 10", "Withdrawn 1", "days since 2030-01-01"); regexp.MustCompile(`Kaplan|Analysed|s0`).MatchString(open) {
		t.Errorf("the open report shows outcomes: %s", open)
	}
}

func TestLiveSurvivalIsPlottedByItsEvents(t *testing.T) {
	var rows strings.Builder
	start := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for i := range 200 {
		fmt.Fprintf(&rows, `{"id":%d,"arm":"%c","at":%q,"value":"entry"}`+"\n", i, 'a'+i%2, start.Format(time.RFC3339))
	}
	for i := range 60 {
		fmt.Fprintf(&rows, `{"id":%d,"arm":"a","at":%q,"value":"event"}`+"\n", 2*i, start.AddDate(0, 0, i+1).Format(time.RFC3339))
	}
	reader := afterMessages(t, "{name: s, arms: {control: a, treatment: b}, model: {type: logrank}, fields: {unit: id, time: at}}", rows.String())
	trail := testenv.Must(reader.Hypothesis(t.Context(), "s", 0, true)).Trail
	seen := map[int64]bool{}
	for _, moment := range trail {
		seen[moment.Events] = true
	}
	if len(seen) < 8 {
		t.Errorf("the trail has %d numbers of events", len(seen))
	}
	wantAll(t, textOfReport(t, reader, true), "Kaplan-Meier", " 141 ")
}

func TestACombinationHasAForestPlot(t *testing.T) {
	const site = "source: s, arms: {control: a, treatment: b}, model: {type: bernoulli}, where: {site: "
	var rows strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&rows, `{"site":%d,"arm":"%c","value":%t}`+"\n", i/2%2, 'a'+i%2, i/4%10 < 3+4*((i+i/2)%2))
	}
	reader := afterMessages(t, "{name: north, "+site+"0}}, {name: south, "+site+"1}}, {name: both, model: {type: bernoulli}, combine: [north, south]}",
		rows.String())
	wantAll(t, textOfReport(t, reader, true), "Each study, and all together", "which shows that they differ")
}
