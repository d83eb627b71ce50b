package daemon

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/present/web"
	"github.com/monitord/monitord/stream"
)

func scraped(d *Daemon) string {
	answer := httptest.NewRecorder()
	d.metricsHandler().ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return answer.Body.String()
}

func TestMetrics(t *testing.T) {
	t.Parallel()
	d := start(t, testOptions(t, plainMonitor+"  - {name: many, by: [key], model: {type: gaussian, sd: 1}}"))
	testenv.OK(d.Ingest(t.Context(), "s", "", []byte(strings.Repeat(`{"value":5}`+"\n", 30)+`{"value":"x"}`)))
	var keys bytes.Buffer
	for key := range 2 * maxEvidenceSeries {
		fmt.Fprintf(&keys, `{"key":"\"%d\n","value":0}`+"\n", key)
	}
	testenv.OK(d.Ingest(t.Context(), "many", "", keys.Bytes()))
	settle(t, d)
	page := scraped(d)
	for _, want := range []string{
		`monitord_observations_total{monitor="m",partition="0"} 30`, `monitord_refusals_total{monitor="m",partition="0",reason="bad_value"} 1`,
		`monitord_decisions_total{monitor="m",verdict="reject"} 1`, `monitord_hypotheses{monitor="many",partition="0",verdict="undecided"} 2000`,
		`monitord_lag_messages{partition="0"} 0`, `monitord_partition_up{partition="0"} 1`,
	} {
		if !strings.Contains(page, want+"\n") {
			t.Errorf("no %s in\n%s", want, page)
		}
	}
	if n := strings.Count(page, "\nmonitord_log_e{"); n < 2 || n > maxEvidenceSeries {
		t.Errorf("%d series of evidence", n)
	}
}

// Two trials of one size, one of which has decided, must look alike to a reader who is not unblinded.
func TestABlindedResultShowsInNoMetricLogOrOpenStream(t *testing.T) {
	t.Parallel()
	var seen []string
	for _, value := range []string{"0", "5"} {
		options := testOptions(t, strings.Replace(plainMonitor, "source", "blinded: true, source", 1)+withToken(firstSecret))
		var log bytes.Buffer
		options.Log = slog.New(slog.NewTextHandler(io.MultiWriter(&log, t.Output()), nil))
		d := start(t, options)
		log.Reset()
		testenv.OK(d.Ingest(t.Context(), "s", "", []byte(strings.Repeat(`{"value":`+value+"}\n", 5)+`{"value":"x"}`)))
		settle(t, d)
		if closed := testenv.Must(d.Decisions(t.Context(), web.LogQuery{Closed: true, Limit: 9})); (len(closed) == 1) != (value == "5") {
			t.Fatalf("the value %s gave %d decisions", value, len(closed))
		}
		var view []string
		for line := range strings.Lines(scraped(d)) {
			varies := strings.Contains(line, "_seconds") || strings.Contains(line, "_bytes") // with the clock
			if strings.HasPrefix(line, "monitord_") && !varies {
				view = append(view, line)
			}
		}
		js := natsClient(t, d.NATSURL(), nats.Token(firstSecret))
		for _, name := range []string{stream.Decisions, stream.Rejected} {
			view = append(view, fmt.Sprintln(name, testenv.Must(js.Stream(t.Context(), name)).CachedInfo().State.Msgs))
		}
		view = append(view, fmt.Sprint(testenv.Must(js.AccountInfo(t.Context())).Store, d.Health(t.Context()).Problems))
		testenv.OK(d.Close())
		seen = append(seen, strings.Join(view, "")+log.String())
	}
	if seen[0] != seen[1] || !strings.Contains(seen[0], `verdict="blinded"} 1`) {
		t.Fatalf("undecided:\n%s\ndecided:\n%s", seen[0], seen[1])
	}
}

func TestEveryMetricIsDocumented(t *testing.T) {
	page := string(testenv.Must(os.ReadFile("../../docs/metrics.md")))
	names := regexp.MustCompile(`(?:counter\("|gauge\("|"monitord_)(\w+)"`).FindAllStringSubmatch(string(testenv.Must(os.ReadFile("metrics.go"))), -1)
	for _, name := range names {
		if !strings.Contains(page, "\n| `"+name[1]+"` |") {
			t.Errorf("%s is not in docs/metrics.md", name[1])
		}
	}
	if rows := strings.Count(page, "\n| `"); rows != len(names) {
		t.Errorf("docs/metrics.md lists %d metrics of %d", rows, len(names))
	}
}
