package web_test

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/daemon"
)

// tokens gives each role a token, whose secret is secret(role). The committee's has every role.
const tokens = `
access:
  tokens:
    - {name: ingest, secret: secret-of-ingest-0000, roles: [ingest]}
    - {name: read, secret: secret-of-read-0000, roles: [read]}
    - {name: unblinded, secret: secret-of-unblinded-0000, roles: [unblinded]}
    - {name: admin, secret: secret-of-admin-0000, roles: [admin]}
    - {name: committee, secret: secret-of-committee-0000, roles: [admin, unblinded]}
`

func secret(name string) string { return "secret-of-" + name + "-0000" }

// site is a real daemon, called with one token.
type site struct {
	*daemon.Daemon
	t          testing.TB
	token      string
	configFile string
	log        *lockedBuffer
}

type lockedBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func start(t testing.TB, yaml string) site {
	t.Helper()
	s := site{t: t, configFile: filepath.Join(t.TempDir(), "monitord.yaml"), log: &lockedBuffer{}}
	testenv.Check(t, os.WriteFile(s.configFile, []byte(yaml), 0o600))
	var err error
	s.Daemon, err = daemon.Start(t.Context(), daemon.Options{
		ConfigFile: s.configFile, Dir: t.TempDir(), Version: "test",
		Log: slog.New(slog.NewTextHandler(s.log, &slog.HandlerOptions{Level: slog.LevelDebug})),
	})
	testenv.Check(t, err)
	t.Cleanup(func() { testenv.Check(t, s.Close()) })
	return s
}

func (s site) as(name string) site {
	s.token = secret(name)
	return s
}

type answer struct {
	status int
	header http.Header
	body   string
}

// call makes a request such as "GET /", and holds its answer to the OpenAPI file.
func (s site) call(request, body string, headers ...string) answer {
	s.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	r, err := http.NewRequestWithContext(s.t.Context(), method, s.URL()+path, strings.NewReader(body))
	testenv.Check(s.t, err)
	if s.token != "" {
		r.Header.Set("Authorization", "Bearer "+s.token)
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		if r.Header.Set(name, value); name == "Host" {
			r.Host = value
		}
	}
	return do(s.t, r)
}

func do(t testing.TB, r *http.Request) answer {
	t.Helper()
	response, err := http.DefaultClient.Do(r)
	testenv.Check(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	testenv.Check(t, err)
	a := answer{response.StatusCode, response.Header, string(body)}
	checkAgainstOpenAPI(t, r, a)
	return a
}

// want makes a request whose answer must have this status and this text in it.
func (s site) want(status int, text, request, body string, headers ...string) answer {
	s.t.Helper()
	a := s.call(request, body, headers...)
	if a.status != status || !strings.Contains(a.body, text) {
		s.t.Fatalf("%s %q: got %d %.1500s\nwant %d with %q", request, headers, a.status, a.body, status, text)
	}
	return a
}

func decode[T any](t testing.TB, a answer) (body T) {
	t.Helper()
	testenv.Check(t, json.Unmarshal([]byte(a.body), &body))
	return body
}

func get[T any](s site, path string) T {
	s.t.Helper()
	return decode[T](s.t, s.want(http.StatusOK, "", "GET /api/v1"+path, ""))
}

// send returns once the rows are counted.
func (s site) send(source, rows string, headers ...string) {
	s.t.Helper()
	s.want(http.StatusOK, `"counted":true`, "POST /api/v1/sources/"+source+"/observations?wait=true", rows, headers...)
}

// arm is a label, with its rate of successes.
type arm struct {
	label string
	rate  float64
}

// randomised gives n rows of 0s and 1s, in arms drawn at random. Each row ends with more, if that has members.
func randomised(seed uint64, n int, more string, arms ...arm) string {
	rng := rand.New(rand.NewPCG(seed, 1))
	var rows bytes.Buffer
	for range n {
		a, value := arms[rng.IntN(len(arms))], 0
		if rng.Float64() < a.rate {
			value = 1
		}
		fmt.Fprintf(&rows, `{"arm":%q,"value":%d%s}`+"\n", a.label, value, more)
	}
	return rows.String()
}
