package daemon

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/api"
	"github.com/monitord/monitord/internal/base/canonical"
	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/internal/offline/replay"
	"github.com/monitord/monitord/internal/present/web"
	"github.com/monitord/monitord/internal/result"
	"github.com/monitord/monitord/stream/table"
)

// plainMonitor counts every row of the source s.
const plainMonitor = `
monitors:
  - {name: m, source: s, model: {type: gaussian, sd: 1}}
`

// workload has a family whose keys keep turning over, so that decisions never stop, and ids on disk.
const workload = `
monitors:
  - {name: keyed, source: s, by: [key], fields: {id: id}, model: {type: gaussian, sd: 1}, family: {error: none}}
  - {name: whole, source: s, model: {type: gaussian, sd: 3}, test: {null_value: 0.3}}
`

// batch is the i-th body of the workload. A few of its rows repeat an id, and a few are not numbers.
func batch(i, rows int) []byte {
	random := rand.New(rand.NewPCG(uint64(i), 1))
	var body []byte
	for n := i * rows; n < (i+1)*rows; n++ {
		key := n/(10*rows) + random.IntN(3)
		line := fmt.Sprintf(`{"id":"%d","key":"k%d","value":%.4f}`+"\n", n, key, random.NormFloat64()+float64(key%2))
		switch random.IntN(20 * rows) {
		case 0:
			line += line
		case 1:
			line = fmt.Sprintf(`{"id":"%d","key":"k%d","value":"x"}`+"\n", n, key)
		}
		body = append(body, line...)
	}
	return body
}

func parse(yaml string) *config.Config { return testenv.Must(config.Parse("test.yaml", []byte(yaml))) }

func writeConfig(path, yaml string) string {
	testenv.OK(os.WriteFile(path, []byte(yaml), 0o600))
	return path
}

func testLog(t testing.TB) *slog.Logger {
	return slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
}

func testOptions(t testing.TB, yaml string) Options {
	return Options{ConfigFile: writeConfig(filepath.Join(t.TempDir(), "monitord.yaml"), yaml), Dir: t.TempDir(), Log: testLog(t)}
}

func start(t testing.TB, options Options) *Daemon {
	t.Helper()
	d, err := Start(patient(t), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { d.Close() })
	return d
}

// patient ends a wait that would never end, and none on a machine that is merely busy.
func patient(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Duration(testenv.Runs(1, 5))*time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func eventually(t testing.TB, what string, happened func() bool) {
	t.Helper()
	if until(patient(t), happened) != nil {
		t.Fatalf("gave up waiting until %s", what)
	}
}

func always(error) bool { return true }

// send stores the workload's bodies from first up to last, each once, whatever fails meanwhile.
func send(t testing.TB, d *Daemon, first, last, rows int) {
	t.Helper()
	ctx := patient(t)
	for i := first; i < last; i++ {
		if err := retry(ctx, always, func() error { return d.Ingest(ctx, "s", fmt.Sprint(i), batch(i, rows)) }); err != nil {
			t.Fatal(err)
		}
	}
}

func settle(t testing.TB, d *Daemon) {
	t.Helper()
	ctx := patient(t)
	if err := retry(ctx, always, func() error { return d.Sync(ctx) }); err != nil {
		t.Fatal(err, d.Health(t.Context()).Problems)
	}
}

func status(t testing.TB, d *Daemon, monitor string) engine.Status {
	t.Helper()
	settle(t, d)
	all := testenv.Must(d.Monitors(patient(t)))
	return all[slices.IndexFunc(all, func(s engine.Status) bool { return s.Config.Name == monitor })]
}

func refusals(t testing.TB, d *Daemon) []web.Entry[intake.Refusal] {
	settle(t, d)
	return testenv.Must(d.Refusals(patient(t), web.LogQuery{Limit: 1 << 20}))
}

func hasProblem(t testing.TB, d *Daemon, text string) func() bool {
	return func() bool { return strings.Contains(strings.Join(d.Health(t.Context()).Problems, "\n"), text) }
}

func natsClient(t testing.TB, url string, options ...nats.Option) jetstream.JetStream {
	conn := testenv.Must(nats.Connect(url, append(options, nats.MaxReconnects(-1), nats.ReconnectWait(50*time.Millisecond))...))
	t.Cleanup(conn.Close)
	return testenv.Must(jetstream.New(conn))
}

func request(ctx context.Context, method, url, key string, body []byte) (int, []byte, error) {
	r := testenv.Must(http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body)))
	if key != "" {
		r.Header.Set("Idempotency-Key", key)
	}
	answer, err := http.DefaultClient.Do(r)
	if err != nil {
		return 0, nil, err
	}
	defer answer.Body.Close()
	content, err := io.ReadAll(answer.Body)
	if err == nil && answer.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", answer.Status, content)
	}
	return answer.StatusCode, content, err
}

func fetch[T any](t testing.TB, method, url string) (answer T) {
	t.Helper()
	ctx := patient(t)
	var content []byte
	err := retry(ctx, always, func() (err error) { _, content, err = request(ctx, method, url, "", nil); return err })
	if err != nil {
		t.Fatal(err)
	}
	testenv.OK(json.Unmarshal(content, &answer))
	return answer
}

// results are each monitor's decisions and then its states, as JSON.
type results map[string][]string

func (r results) add(records ...result.Record) {
	for _, record := range records {
		r[record.Monitor] = append(r[record.Monitor], string(canonical.JSON(record)))
	}
}

// replayed is what replay makes of the workload's first bodies.
func replayed(t testing.TB, yaml string, bodies, rows int) (results, int) {
	var file bytes.Buffer
	for i := range bodies {
		file.Write(batch(i, rows))
	}
	want, monitors := results{}, parse(yaml).Monitors
	options := replay.Options{Monitors: monitors, OnDecision: func(r result.Record) error { want.add(r); return nil }}
	run := testenv.Must(replay.Run(t.Context(), options, testenv.Must(table.Open(&file, table.Options{}))))
	defer run.Close()
	refused := 0
	for _, m := range run.Engine.Monitors() {
		for page, err := range run.States(m.Config.Name) {
			want.add(testenv.Must(page, err)...)
		}
		refused += int(m.Refused[intake.ReasonBadValue])
	}
	return want, refused
}

// flush returns once a new message has gone through every partition.
func flush(t testing.TB, url string) {
	t.Helper()
	// An empty array is no observation, and the answer waits until all before it is published.
	eventually(t, "everything is counted", func() bool {
		_, answer, _ := request(t.Context(), http.MethodPost, url+"/api/v1/sources/s/observations?wait=true", "", []byte("[]"))
		return bytes.Contains(answer, []byte(`"counted":true`))
	})
}

// matchReplay checks through the API that a daemon which was sent the first bodies has lost and repeated nothing.
func matchReplay(t testing.TB, url, yaml string, bodies, rows int) {
	t.Helper()
	want, wantRefused := replayed(t, yaml, bodies, rows)
	flush(t, url)
	got, decisions, refused := results{}, 0, 0
	pages := func(path string, read func(url string) (next string)) {
		for cursor := read(url + path + "?limit=1000"); cursor != ""; {
			cursor = read(url + path + "?limit=1000&cursor=" + cursor)
		}
	}
	pages("/api/v1/decisions", func(url string) string {
		page := fetch[api.Decisions](t, http.MethodGet, url)
		got.add(page.Decisions...)
		decisions += len(page.Decisions)
		return page.Next
	})
	pages("/api/v1/refusals", func(url string) string {
		page := fetch[api.Refusals](t, http.MethodGet, url)
		refused += len(page.Refusals)
		return page.Next
	})
	for monitor, records := range want {
		pages("/api/v1/monitors/"+monitor+"/hypotheses", func(url string) string {
			page := fetch[result.Hypotheses](t, http.MethodGet, url)
			got.add(page.Hypotheses...)
			return page.Next
		})
		for i := range min(len(records), len(got[monitor])) {
			if got[monitor][i] != records[i] {
				t.Fatalf("record %d differs:\ndaemon %s\nreplay %s", i, got[monitor][i], records[i])
			}
		}
		if len(got[monitor]) != len(records) {
			t.Fatalf("%s has %d records, and replay %d", monitor, len(got[monitor]), len(records))
		}
	}
	if decisions == 0 || refused != wantRefused {
		t.Fatalf("%d decisions and %d refusals; want some, and %d", decisions, refused, wantRefused)
	}
	t.Logf("%d observations, %d decisions and %d refusals match replay", bodies*rows, decisions, refused)
}

func wantVerified(t testing.TB, results []api.Verification) {
	t.Helper()
	for _, r := range results {
		if len(r.Problems) > 0 {
			t.Fatalf("verify: %+v", r)
		}
	}
}
