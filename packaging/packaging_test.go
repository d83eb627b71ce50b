package packaging

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"go.yaml.in/yaml/v4"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/daemon"
)

func read(t *testing.T, path string) []byte {
	content, err := os.ReadFile(path)
	testenv.Check(t, err)
	return content
}

// A query is PromQL, with the text that names labels of its result.
type query struct{ expr, legend string }

func dashboardQueries(t *testing.T) (queries []query) {
	var dashboard struct {
		Templating struct {
			List []struct{ Query string }
		}
		Panels []struct {
			Targets []struct{ Expr, LegendFormat string }
		}
	}
	testenv.Check(t, json.Unmarshal(read(t, "grafana.json"), &dashboard, json.MatchCaseInsensitiveNames(true)))
	for _, variable := range dashboard.Templating.List {
		if match := regexp.MustCompile(`^label_values\((.*), (\w+)\)$`).FindStringSubmatch(variable.Query); match != nil {
			queries = append(queries, query{match[1], "{{" + match[2] + "}}"})
		}
	}
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, query{strings.ReplaceAll(target.Expr, "$__rate_interval", "1m"), target.LegendFormat})
		}
	}
	return queries
}

func ruleQueries(t *testing.T) (queries []query) {
	var file struct {
		Groups []struct {
			Rules []struct {
				Expr        string
				Annotations struct{ Summary string }
			}
		}
	}
	testenv.Check(t, yaml.Unmarshal(read(t, "alerts.yaml"), &file))
	for _, rule := range file.Groups[0].Rules {
		queries = append(queries, query{rule.Expr, rule.Annotations.Summary})
	}
	return queries
}

func promtool(t *testing.T, args ...string) {
	t.Helper()
	if _, err := exec.LookPath("promtool"); err != nil {
		t.Skip("promtool is not installed")
	}
	if out, err := exec.Command("promtool", args...).CombinedOutput(); err != nil {
		t.Errorf("promtool %s: %s", args, out)
	}
}

func TestRulesPassPromtoolAndFireWhenTheyShould(t *testing.T) {
	promtool(t, "check", "rules", "--lint-fatal", "alerts.yaml")
	promtool(t, "test", "rules", "testdata/alerts_test.yaml")
}

func TestDashboardIsValidPromQL(t *testing.T) {
	rules := []byte("groups:\n- name: dashboard\n  rules:\n")
	for i, q := range dashboardQueries(t) {
		rules = fmt.Appendf(rules, "  - {record: panel%d, expr: %q}\n", i, q.expr)
	}
	path := filepath.Join(t.TempDir(), "rules.yaml")
	testenv.Check(t, os.WriteFile(path, rules, 0o600))
	promtool(t, "check", "rules", path)
}

// busyConfig has one of everything that brings a metric with it.
const busyConfig = `
monitors:
  - {name: m, model: {type: gaussian, sd: 1}, fields: {unit: user}, window: {length: 1h}, notify: [hook]}
sources: [{name: orders, subject: orders}]
receivers: [{name: hook, webhook: {url: %s, secret: whsec_AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA}}]
`

var (
	metricName = regexp.MustCompile(`\bmonitord_\w+`)
	labelUse   = regexp.MustCompile(`(\w+)(?:=|=~|!=|!~)"|by \(([^)]*)\)|\{\{(\w+)\}\}|\$labels\.(\w+)`)
)

// unknownNames lists the metrics and labels that the query names and the scrape lacks.
func unknownNames(q query, scrape string) (unknown []string) {
	metrics, known := metricName.FindAllString(q.expr, -1), []string{"job", "instance"}
	for _, metric := range metrics {
		line := regexp.MustCompile(`(?m)^` + metric + `[{ ].*`).FindString(scrape)
		if line == "" {
			unknown = append(unknown, metric)
		}
		for _, match := range labelUse.FindAllStringSubmatch(line, -1) {
			known = append(known, match[1])
		}
	}
	for _, match := range labelUse.FindAllStringSubmatch(q.expr+q.legend, -1) {
		for label := range strings.SplitSeq(strings.Join(match[1:], ""), ", ") {
			if !slices.Contains(known, label) {
				unknown = append(unknown, label)
			}
		}
	}
	return unknown
}

func TestQueriesNameOnlyWhatTheDaemonExports(t *testing.T) {
	hook := httptest.NewServer(http.NotFoundHandler())
	defer hook.Close()
	c, err := config.Parse("", fmt.Appendf(nil, busyConfig, hook.URL))
	testenv.Check(t, err)
	d, err := daemon.Start(t.Context(), daemon.Options{Config: c, Dir: t.TempDir()})
	testenv.Check(t, err)
	defer d.Close()
	testenv.Check(t, d.Ingest(t.Context(), "m", "", []byte(`[{"user":1,"value":1},{"user":2,"value":"none"}]`)))
	testenv.Check(t, d.Sync(t.Context()))

	queries := append(dashboardQueries(t), ruleQueries(t)...)
	// Some series appear only a moment after the start.
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		response, err := http.Get(d.URL() + "/metrics")
		testenv.Check(t, err)
		scrape, err := io.ReadAll(response.Body)
		testenv.Check(t, err)
		response.Body.Close()
		var unknown []string
		for _, q := range queries {
			unknown = append(unknown, unknownNames(q, string(scrape))...)
		}
		if len(unknown) == 0 {
			wrong := query{`sum by (host) (monitord_lag_messages{kind="a"}) + monitord_lag`, "{{key}} {{partition}}"}
			if got := unknownNames(wrong, string(scrape)); len(got) != 4 || len(queries) < 30 {
				t.Errorf("the check is blind: it read %d queries, and of four mistakes found %q", len(queries), got)
			}
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("the daemon exports no %q", unknown)
		}
	}
}

func TestShippedConfigsLoad(t *testing.T) {
	_, err := config.Load("monitord.yaml")
	testenv.Check(t, err)

	var configMap struct{ Data map[string]string }
	testenv.Check(t, yaml.NewDecoder(bytes.NewReader(read(t, "kubernetes.yaml"))).Decode(&configMap))
	dir := t.TempDir()
	for _, token := range []string{"admin", "ingest", "read"} {
		testenv.Check(t, os.WriteFile(filepath.Join(dir, token), bytes.Repeat([]byte(token), 8), 0o600))
	}
	_, err = config.Parse("", []byte(strings.ReplaceAll(configMap.Data["monitord.yaml"], "/etc/monitord-tokens", dir)))
	testenv.Check(t, err)
}

func TestConfigsInTheDocsLoad(t *testing.T) {
	t.Setenv("TICKETS_SECRET", "whsec_"+strings.Repeat("A", 32))
	for _, page := range []string{"../docs/alerts.md", "../docs/sources.md"} {
		blocks := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllSubmatch(read(t, page), -1)
		if len(blocks) == 0 {
			t.Errorf("%s has no example", page)
		}
		for _, block := range blocks {
			if _, err := config.Parse(page, block[1]); err != nil {
				t.Error(err)
			}
		}
	}
}

// A small system has the shell and the package's own program, and little else.
func TestTheUnitReloadsWithNoOtherProgram(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("systemd is for Linux")
	}
	commands := regexp.MustCompile(`(?m)^Exec\w+=(\S+) (.*)`).FindAllStringSubmatch(string(read(t, "monitord.service")), -1)
	signals := 0
	for _, command := range commands {
		if command[1] == "/usr/bin/monitord" {
			continue
		}
		main := exec.Command("sleep", "60")
		testenv.Check(t, main.Start())
		script := strings.NewReplacer("-c '", "", "'", "", "$$", "$").Replace(command[2])
		reload := &exec.Cmd{Path: command[1], Args: []string{"sh", "-c", script}, Env: []string{"PATH=/none", fmt.Sprint("MAINPID=", main.Process.Pid)}}
		if err := reload.Run(); err != nil {
			_ = main.Process.Kill()
		}
		if signals++; !strings.Contains(fmt.Sprint(main.Wait()), "hangup") {
			t.Errorf("%s sent no SIGHUP", command[0])
		}
	}
	if signals != 1 {
		t.Errorf("%d commands signal the daemon", signals)
	}
}

func TestArgoOutlastsARestartOfTheDaemon(t *testing.T) {
	var template struct {
		Spec struct {
			Metrics []struct {
				Limit int `yaml:"consecutiveErrorLimit"`
			}
		}
	}
	testenv.Check(t, yaml.NewDecoder(bytes.NewReader(read(t, "../examples/canary/argo-rollouts.yaml"))).Decode(&template))
	const retryEvery = 10 * time.Second // DefaultErrorRetryInterval in argo-rollouts' analysis/analysis.go
	if outage := time.Duration(template.Spec.Metrics[0].Limit) * retryEvery; outage < 10*time.Minute {
		t.Errorf("an outage of more than %v aborts a rollout", outage)
	}
}
