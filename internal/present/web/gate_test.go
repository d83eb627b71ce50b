package web_test

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/monitord/monitord/internal/api"
	"github.com/monitord/monitord/internal/base/testenv"
)

func example(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile("../../../examples/canary/" + name)
	testenv.Check(t, err)
	return string(content)
}

// traffic turns the example's CSV into JSON Lines.
func traffic(t *testing.T, name string) (rows string) {
	for _, line := range strings.Fields(example(t, name))[1:] {
		cells := strings.Split(line, ",")
		rows += fmt.Sprintf(`{"track":%q,"requests":%s,"errors":%s}`+"\n", cells[0], cells[1], cells[2])
	}
	return rows
}

// here points a manifest's URL at the test's daemon.
func (s site) here(address string) string {
	target, err := url.Parse(address)
	testenv.Check(s.t, err)
	target.Host = strings.TrimPrefix(s.URL(), "http://")
	return target.String()
}

// The requests are built as in Run of Argo Rollouts' metricproviders/webmetric/webmetric.go.
func TestArgoRolloutsManifest(t *testing.T) {
	s := start(t, example(t, "monitord.yaml")+tokens).as("admin")
	measure := func(release string) string {
		t.Helper()
		var template struct {
			Spec struct {
				Metrics []struct {
					Success  string `yaml:"successCondition"`
					Failure  string `yaml:"failureCondition"`
					Provider struct {
						Web struct {
							Method, URL string
							Headers     []struct{ Key, Value string }
							JSONPath    string `yaml:"jsonPath"`
						}
					}
				}
			}
		}
		args := strings.NewReplacer("{{args.monitor}}", "checkout", "{{args.release}}", release, "{{args.token}}", s.token)
		testenv.Check(t, yaml.NewDecoder(strings.NewReader(args.Replace(example(t, "argo-rollouts.yaml")))).Decode(&template))
		metric := template.Spec.Metrics[0]
		web := metric.Provider.Web
		r, err := http.NewRequest(cmp.Or(web.Method, http.MethodGet), s.here(web.URL), nil)
		testenv.Check(t, err)
		for _, header := range web.Headers {
			r.Header.Set(header.Key, header.Value)
		}
		a := do(t, r)
		result, found := decode[map[string]any](t, a)[strings.Trim(web.JSONPath, "{$.}")]
		switch condition := fmt.Sprintf("result == %q", result); {
		case a.status/100 != 2 || !found:
			return "Error"
		case condition == metric.Failure:
			return "Failed"
		case condition == metric.Success:
			return "Successful"
		}
		return "Inconclusive"
	}
	for _, step := range []struct{ send, release, want string }{
		{"", "6f7d8c9b", "Inconclusive"},
		{"healthy.csv", "6f7d8c9b", "Successful"},
		{"", "6f7d8c9b", "Successful"},
		{"", "55c4b6d7", "Inconclusive"}, // the next release inherits nothing
		{"broken.csv", "55c4b6d7", "Failed"},
		{"", "", "Error"},
	} {
		if step.send != "" {
			s.want(200, "", "POST /api/v1/sources/checkout/observations", traffic(t, step.send))
		}
		if got := measure(step.release); got != step.want {
			t.Fatalf("%+v: the measurement is %s", step, got)
		}
	}
}

// The requests are built as in callWebhook of Flagger's pkg/controller/webhook.go, and come in the order of its scheduler.
func TestFlaggerManifest(t *testing.T) {
	s := start(t, example(t, "monitord.yaml")+tokens).as("admin")
	var canary struct {
		Spec struct {
			Analysis struct{ Webhooks []struct{ Type, URL string } }
		}
	}
	testenv.Check(t, yaml.Unmarshal([]byte(strings.ReplaceAll(example(t, "flagger.yaml"), "TOKEN", s.token)), &canary))
	hooks := map[string]string{}
	for _, hook := range canary.Spec.Analysis.Webhooks {
		hooks[hook.Type] = s.here(hook.URL)
	}
	acts := func(hook, checksum string) bool {
		t.Helper()
		payload := fmt.Appendf(nil, `{"name":"checkout","namespace":"shop","phase":"Progressing","checksum":%q}`, checksum)
		r, err := http.NewRequest(http.MethodPost, hooks[hook], bytes.NewBuffer(payload))
		testenv.Check(t, err)
		r.Header.Set("Content-Type", "application/json")
		a := do(t, r)
		if a.status != http.StatusOK && a.status != http.StatusConflict {
			t.Fatalf("%s: %d %s", hook, a.status, a.body)
		}
		return a.status <= http.StatusAccepted
	}
	for _, release := range []struct{ checksum, traffic, want string }{
		{"5b9f4c7d86", "broken.csv", "rollback"},
		{"85d557f47b", "healthy.csv", "confirm-promotion"},
		{"7c4d9b6f55", "broken.csv", "rollback"},
	} {
		if acts("rollback", release.checksum) {
			t.Fatalf("%+v is rolled back before it has traffic", release)
		}
		s.send("checkout", `{"track":"stable","requests":50000,"errors":500}`) // before the weight is set
		if acts("rollback", release.checksum) || acts("confirm-promotion", release.checksum) {
			t.Fatalf("%+v is judged with no data", release)
		}
		s.send("checkout", traffic(t, release.traffic))
		for _, hook := range []string{"rollback", "confirm-promotion"} {
			if got := acts(hook, release.checksum); got != (hook == release.want) {
				t.Fatalf("%+v: %s is %v", release, hook, got)
			}
		}
	}
	s.want(400, "checksum", "POST /api/v1/monitors/checkout/gate/promote", `{"name":"checkout"}`)
}

func (s site) wantGate(path string, verdict api.GateVerdict, reason string) {
	s.t.Helper()
	if got := get[api.Gate](s, "/monitors/"+path); got.Verdict != verdict || !strings.Contains(got.Reason, reason) {
		s.t.Fatalf("%s: got %+v, want %s with %q", path, got, verdict, reason)
	}
}

// Field case 2: a few errors against a clean baseline are not a pass, and fail once they go on.
func TestSparseErrorsNeverPass(t *testing.T) {
	s := start(t, `
monitors:
  - name: errors
    arms: {control: baseline, treatment: canary}
    model: {type: poisson}
    test: {alternative: greater, scale: ratio, margin: 0.5}
    gate: {worse: above}
`)
	for round := range 10 {
		for _, errors := range []int{0, 0, 3, 1, 0, 2, 0, 0} {
			s.send("errors", fmt.Sprintf(`[{"arm":"baseline","value":0},{"arm":"canary","value":%d}]`, errors))
			if got := get[api.Gate](s, "/monitors/errors/gate"); got.Verdict == api.Pass {
				t.Fatalf("in round %d: %+v", round, got)
			}
		}
		if round == 0 {
			s.wantGate("errors/gate", api.Undecided, "")
		}
	}
	s.wantGate("errors/gate", api.Fail, "higher")
}

const gates = `
monitors:
  - {name: patient, model: {type: gaussian, sd: 1}, test: {alternative: greater, margin: 1}, gate: {worse: above}}
  - {name: hasty, model: {type: gaussian, sd: 1}, test: {alternative: greater, margin: 1}, gate: {worse: above, deadline: 1ns}}
  - {name: sites, by: [site], family: {size: 2}, model: {type: gaussian, sd: 1}, test: {margin: 1}, gate: {worse: below}}
  - {name: gain, model: {type: gaussian, sd: 1}, test: {alternative: greater, margin: 1}, gate: {worse: below}}
  - {name: short, model: {type: gaussian, sd: 1}, test: {margin: 0.01, horizon: 10}, gate: {worse: above}}
  - {name: split, arms: {control: a, treatment: b}, model: {type: bernoulli}, test: {alternative: greater, margin: 0.2}, gate: {worse: above}}
  - {name: plain, model: {type: gaussian, sd: 1}}
`

// around gives n readings whose mean is that.
func around(site string, mean float64, n int) string {
	return strings.Repeat(reading(site, mean-0.9)+reading(site, mean+0.9), n/2)
}

// Field case 3: no traffic is neither a pass nor a fail, unless a deadline was set.
func TestNoTrafficIsUndecided(t *testing.T) {
	s := start(t, gates)
	s.wantGate("patient/gate", api.Undecided, "no data")
	s.wantGate("sites/gate", api.Undecided, "no data")
	s.wantGate("hasty/gate", api.Fail, "deadline of 1ns: no data")

	s.send("sites", around("a", 0, 100))
	s.wantGate("sites/gate?key.site=a", api.Pass, "site=a")
	s.wantGate("sites/gate?key.site=b", api.Undecided, "no data")
	s.wantGate("sites/gate", api.Undecided, "no data for 1 of the 2")
	s.send("sites", around("b", 2, 100)) // better
	s.wantGate("sites/gate", api.Pass, "")

	s.send("split", randomised(1, 1000, "", arm{"a", 0.1})) // none for the canary
	s.wantGate("split/gate", api.Undecided, "")
}

func TestWhatVerdictsMeanForARelease(t *testing.T) {
	s := start(t, gates)
	s.send("split", randomised(1, 1000, "", arm{"a", 0.1}, arm{"b", 0.1}))
	s.wantGate("split/gate", api.Pass, "")
	s.send("split", randomised(2, 4000, "", arm{"a", 0.1}, arm{"b", 0.6}))
	s.wantGate("split/gate", api.Fail, "passed at first")

	s.send("patient", around("", 0, 100))
	s.wantGate("patient/gate", api.Pass, "")
	s.send("patient", strings.Repeat(reading("", 5)+reading("", -5), 50))
	s.wantGate("patient/gate", api.Undecided, "standard deviation") // a guard withdraws the pass

	s.send("gain", around("", 0, 100))
	s.wantGate("gain/gate", api.Fail, "ruled out")
	s.send("short", around("", 0, 10))
	s.wantGate("short/gate", api.Undecided, "horizon")
	s.send("sites", around("a", 0, 100)+around("b", -2, 100))
	s.wantGate("sites/gate", api.Fail, "site=b")

	s.send("hasty", around("", 0, 100))
	s.wantGate("hasty/gate", api.Fail, "deadline of 1ns: no data") // a failure is final
	s.want(200, "", "POST /api/v1/monitors/hasty/archive", "")
	s.wantGate("hasty/gate", api.Undecided, "archived")
	s.want(200, "undecided", "POST /api/v1/monitors/hasty/gate?release=next", "")
	s.want(400, "not a gate", "POST /api/v1/monitors/plain/gate?release=next", "")

	for design, mistake := range map[string]string{
		"test: {alternative: greater}": "could ever pass", "detect: {}": "lack of an alarm", "by: [site]": "family.size",
	} {
		s.want(400, mistake, "POST /api/v1/monitors", "{name: x, model: {type: gaussian, sd: 1}, gate: {worse: above}, "+design+"}")
	}
}
