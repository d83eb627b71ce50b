package web_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/api"
	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/result"
)

const releaseStudy = `
receivers:
  - {name: hook, webhook: {url: "HOOK", secret: whsec_MDEyMzQ1Njc4OTAxMjM0NTY3ODkwMTIz}}
studies:
  - name: release
    arms: {control: a, treatment: b}
    model: {type: bernoulli}
    gate: {}
    notify: hook
    metrics:
      - {name: errors, source: errors, role: guardrail, better: below, test: {margin: 0.1}, notify: []}
      - {name: slow, source: slow, role: guardrail, better: below, test: {margin: 0.1}, notify: []}
`

func TestAStudysGateSaysTheSameEverywhere(t *testing.T) {
	delivered := make(chan string, 10)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		delivered <- string(body)
	}))
	t.Cleanup(hook.Close)
	s := start(t, strings.Replace(releaseStudy, "HOOK", hook.URL, 1))
	for i, release := range []struct {
		slow float64
		want api.GateVerdict
	}{{0.05, api.Pass}, {0.4, api.Fail}} {
		name := fmt.Sprint("v", i)
		ask := "POST /api/v1/studies/release/gate?release=" + name
		s.want(200, "no data", ask, "")
		s.send("errors", randomised(1, 2000, "", arm{"a", 0.05}, arm{"b", 0.05}))
		s.want(200, "yet to rule out harm of", ask, "")
		s.send("slow", randomised(2, 2000, "", arm{"a", 0.05}, arm{"b", release.slow}))
		gate := decode[api.Gate](t, s.want(200, string(release.want), ask, ""))
		logged := get[api.Decisions](s, "/decisions?monitor=release").Decisions
		if len(logged) != i+1 {
			t.Fatalf("%d answers in the log", len(logged))
		}
		for _, r := range []result.Record{logged[i], get[result.Record](s, "/studies/release/recommendation")} {
			if r.ID != gate.ID || r.Release != name || r.Gate.String() != string(release.want) ||
				r.Reason != gate.Reason {
				t.Errorf("the gate says %+v, and a record %+v", gate, r.Finding)
			}
		}
		state := get[result.Hypotheses](s, "/monitors/release.errors/hypotheses").Hypotheses[0]
		if state.Gate.String() != string(release.want) {
			t.Errorf("a metric's state has the gate %s", state.Gate)
		}
		select {
		case body := <-delivered:
			if !strings.Contains(body, gate.ID) {
				t.Errorf("the webhook got %s", body)
			}
		case <-time.After(time.Minute):
			t.Fatal("no webhook came")
		}
	}
	s.want(400, "ask the gate of its study", "GET /api/v1/monitors/release.slow/gate", "")
	s.want(200, "Keep control", "GET /decisions", "")
	s.want(200, `"problems":[]`, "POST /api/v1/verify", "")
}

func TestAReloadNeverDropsAGuardrail(t *testing.T) {
	whole := strings.Replace(releaseStudy, "HOOK", "http://127.0.0.1:1", 1)
	s := start(t, whole)
	s.send("errors", randomised(1, 2000, "", arm{"a", 0.05}, arm{"b", 0.05}))
	reload := func(text string) result.Study {
		testenv.Check(t, os.WriteFile(s.configFile, []byte(text), 0o600))
		s.call("POST /api/v1/reload", "")
		return get[result.Study](s, "/studies/release")
	}
	without, _, _ := strings.Cut(whole, "      - {name: slow")
	if study := reload(without); len(study.Monitors) != 2 || study.Verdict != decision.Continue {
		t.Errorf("%d metrics, and the answer %s", len(study.Monitors), study.Verdict)
	}
	ramped := strings.Replace(whole, "treatment: b", "treatment: b, allocation: 0.8", 1)
	for _, m := range reload(ramped).Monitors {
		if m.Conflict != nil || len(m.Phases) != 1 {
			t.Errorf("%s has the conflict %v and the phases %v", m.Name, m.Conflict, m.Phases)
		}
	}
	s.want(200, `"run":2`, "POST /api/v1/studies/release/restart", "")
	for _, m := range reload(ramped).Monitors {
		if m.Conflict != nil || len(m.Phases) != 0 || m.Config.Arms.Allocation != 0.8 {
			t.Errorf("the next run of %s has %v, %v and %v", m.Name, m.Conflict, m.Phases, m.Config.Arms.Allocation)
		}
	}
}

func TestABlindedStudyShowsOnlyItsSize(t *testing.T) {
	s := start(t, `
studies:
  - {name: trial, blinded: true, arms: {control: a, treatment: [b, c]}, by: site,
     metrics: [{name: cured, role: primary, better: above, model: {type: bernoulli}}]}
`+tokens)
	s.as("ingest").send("trial", randomised(1, 900, `,"site":1`, arm{"a", 0.2}, arm{"b", 0.6}, arm{"c", 0.2}))
	for _, path := range []string{
		"/api/v1/studies", "/api/v1/studies/trial", "/api/v1/studies/trial/recommendation", "/api/v1/monitors",
		"/api/v1/monitors/trial.cured", "/api/v1/decisions?monitor=trial", "/api/v1/report?monitor=trial", "/metrics",
		"/", "/decisions",
	} {
		if body := s.as("admin").want(200, "", "GET "+path, "").body; strings.Contains(strings.ToLower(body), "adopt") {
			t.Errorf("%s gives %.2000s", path, body)
		}
	}
	s.as("read").want(200, `"n":900,"blinded":true}`, "GET /api/v1/studies/trial/recommendation", "")
	s.as("unblinded").want(200, `"arm":"b"`, "GET /api/v1/studies/trial/recommendation", "")
	s.as("read").want(200, `"actor":"unblinded"`, "GET /api/v1/audit?monitor=trial.cured", "")
}
