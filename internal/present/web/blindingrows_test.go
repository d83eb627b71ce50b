package web_test

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/result"
)

const rowByRow = `
monitors:
  - {name: binary, blinded: true, fields: {unit: id}, arms: {control: a, treatment: experimental}, model: {type: bernoulli}}
  - {name: survival, blinded: true, fields: {unit: id}, arms: {control: a, treatment: experimental}, model: {type: logrank}}
` + tokens

// byTheClock matches what differs between any two runs: metrics of times and of work under way, and plots over time.
var byTheClock = regexp.MustCompile(`(?m)^\w+(_time_seconds|_timestamp_seconds|_lag_messages|resident_memory_bytes).*\n|(?s:<svg.*?</svg>)`)

// Two trials get rows at the same moments. The rows differ in arm, outcome and size, and one trial reaches a verdict.
func TestNoSingleRowOfABlindedTrialShows(t *testing.T) {
	t.Parallel()
	var worlds [2]site
	var conns [2]*nats.Conn
	for i := range worlds {
		worlds[i] = start(t, rowByRow)
		conns[i] = testenv.Must(nats.Connect(worlds[i].NATSURL(), nats.Token(secret("read"))))
		defer conns[i].Close()
	}
	// A reader is told of an account, but not of the one that has the rows.
	stored := regexp.MustCompile(`"storage":\d+`)
	look := func(i int) map[string]string {
		info := testenv.Must(conns[i].Request("$JS.API.INFO", nil, time.Minute))
		seen := map[string]string{"NATS": stored.FindString(string(info.Data))}
		for _, path := range []string{"/metrics", "/api/v1/monitors", "/api/v1/report", "/api/v1/report.csv", "/api/v1/audit", "/"} {
			seen[path] = varying.ReplaceAllString(byTheClock.ReplaceAllString(worlds[i].as("read").call("GET "+path, "").body, ""), "…")
		}
		return seen
	}
	arms := []string{"a", "experimental"}
	for step := range 30 {
		source, patient := "binary", step
		outcomes := [2]string{fmt.Sprint(step%2 == 1), fmt.Sprint(step % 3 / 2)}
		if step >= 22 {
			source, patient, outcomes = "survival", step%4, [2]string{"entry", "entry"}
		}
		if step >= 26 {
			outcomes = [2]string{"event", "censored"}
		}
		for i, w := range worlds {
			w.as("ingest").send(source, fmt.Sprintf(`{"id":%d,"arm":%q,"value":%q}`, patient, arms[(patient+i)%2], outcomes[i]))
		}
		a, b := look(0), look(1)
		for _, path := range slices.Sorted(maps.Keys(a)) {
			if a[path] != b[path] || a[path] == "" {
				t.Fatalf("after row %d, %s tells the two apart:\n%s", step, path, firstDifference(a[path], b[path]))
			}
		}
	}
	for i, decided := range []bool{true, false} {
		if m := get[result.Monitor](worlds[i].as("committee"), "/monitors/binary"); (m.Verdicts[decision.Reject] == 1) != decided {
			t.Errorf("trial %d has the verdicts %v", i, m.Verdicts)
		}
	}
	open, closed := get[result.Monitor](worlds[0].as("read"), "/monitors/survival"), get[result.Monitor](worlds[0].as("committee"), "/monitors/survival")
	if open.Accepted != 4 || closed.Accepted != 8 {
		t.Errorf("4 participants and 4 events show as %d rows, and unblinded as %d", open.Accepted, closed.Accepted)
	}
}
