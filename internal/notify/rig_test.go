package notify

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/base/outbound"
	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/internal/result"
	"github.com/monitord/monitord/store"
)

// Two answers that are no status.
const (
	refuseConnection = -1
	hang             = -2
)

type request struct {
	*http.Request
	body   []byte
	at     time.Time
	status int
}

// A rig is a Notifier on a fake clock, with its store, and an engine and servers that are played by the rig.
type rig struct {
	t        *testing.T
	dir      string
	config   *config.Config
	store    *store.Store
	notifier *Notifier
	stop     func()
	log      bytes.Buffer
	decided  int

	mu         sync.Mutex
	answer     func(request, http.Header) int
	takes      time.Duration // to answer
	requests   []request
	status     engine.Status
	firing     []result.Record
	engineDown bool
}

func withRig(t *testing.T, yaml string, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		c, err := config.Parse("test.yaml", []byte(yaml))
		testenv.Check(t, err)
		r := &rig{t: t, dir: t.TempDir(), config: c}
		r.status.Config = &c.Monitors[0]
		r.answerAll(http.StatusOK)
		r.open()
		defer func() { r.stop(); r.store.Close() }()
		test(r)
	})
}

func (r *rig) open() {
	var err error
	r.store, err = store.Open(r.dir, store.Options{NoSync: true})
	testenv.Check(r.t, err)
	r.notifier = New(r.store, r, slog.New(slog.NewTextHandler(&lockedWriter{&r.mu, &r.log}, nil)))
	r.notifier.connect = func(address config.Secret, credentials config.Credentials) (*outbound.Client, error) {
		client, err := outbound.New(address, credentials)
		if err == nil {
			client.HTTP.Transport = r
		}
		return client, err
	}
	r.run()
}

type lockedWriter struct {
	mu *sync.Mutex
	io.Writer
}

func (w *lockedWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.Writer.Write(p)
}

func (r *rig) run() {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- r.notifier.Run(ctx, r.config.Receivers) }()
	r.stop = func() { cancel(); testenv.Check(r.t, <-done) }
	synctest.Wait()
}

func (r *rig) restart(down time.Duration) {
	r.stop()
	testenv.Check(r.t, r.store.Close())
	time.Sleep(down)
	r.open()
}

func (r *rig) change(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do()
}

func (r *rig) answerWith(answer func(request, http.Header) int) {
	r.change(func() { r.answer = answer })
}

func (r *rig) answerAll(status int) { r.answerWith(func(request, http.Header) int { return status }) }

func (r *rig) RoundTrip(in *http.Request) (*http.Response, error) {
	body, _ := io.ReadAll(in.Body)
	call, response := request{Request: in, body: body, at: time.Now()}, httptest.NewRecorder()
	var takes time.Duration
	r.change(func() {
		takes = r.takes
		call.status = r.answer(call, response.Header())
		r.requests = append(r.requests, call)
	})
	time.Sleep(takes)
	switch call.status {
	case refuseConnection:
		return nil, errors.New("connection refused")
	case hang:
		<-in.Context().Done()
		return nil, in.Context().Err()
	}
	response.WriteHeader(call.status)
	return response.Result(), nil
}

// sent returns the requests to a host so far.
func (r *rig) sent(host string) (requests []request) {
	synctest.Wait()
	r.change(func() {
		requests = slices.DeleteFunc(slices.Clone(r.requests), func(call request) bool { return call.URL.Host != host })
	})
	return requests
}

func (r *rig) Monitors(context.Context) (list []engine.Status, err error) {
	r.change(func() {
		r.status.Verdicts = map[decision.Verdict]int64{decision.Alarm: int64(len(r.firing))}
		if list = append(list, r.status); r.engineDown {
			err = errors.New("the partition is stopped")
		}
	})
	return list, err
}

// States gives one record a page.
func (r *rig) States(_ context.Context, q result.Query) (records []result.Record, next string, err error) {
	r.change(func() {
		at, _ := strconv.Atoi(q.Cursor)
		if records = slices.Clone(r.firing[at:min(at+1, len(r.firing))]); at+1 < len(r.firing) {
			next = strconv.Itoa(at + 1)
		}
	})
	return records, next, nil
}

// decide has the engine reach a verdict on a host, and returns the decision's id.
func (r *rig) decide(verdict decision.Verdict, host string) string {
	r.decided++
	m := r.status.Config
	record := result.Record{
		Type: result.TypeDecision, ID: "d" + strconv.Itoa(r.decided), Monitor: m.Name, Key: intake.Key{"host": host}, N: 100,
		Finding: &result.Finding{Verdict: verdict, Direction: "above", Reason: "a guard", Change: &result.Shift{OnsetN: 90}},
	}
	r.change(func() {
		r.firing = slices.DeleteFunc(r.firing, func(other result.Record) bool { return other.Key["host"] == host })
		if r.status.LastObservation = time.Now(); verdict == decision.Alarm {
			r.firing = append(r.firing, record)
		}
	})
	var batch store.Batch
	Enqueue(&batch, m, record)
	testenv.Check(r.t, r.store.Commit(&batch))
	synctest.Wait()
	return record.ID
}

// pass lets time go by, with observations of these hosts every few seconds.
func (r *rig) pass(length time.Duration, observed ...string) {
	for end := time.Now().Add(length); time.Now().Before(end) && len(observed) > 0; time.Sleep(min(7*time.Second, time.Until(end))) {
		r.change(func() {
			r.status.LastObservation = time.Now()
			for i := range r.firing {
				if slices.Contains(observed, r.firing[i].Key["host"]) {
					r.firing[i].N++
				}
			}
		})
	}
	if len(observed) == 0 {
		time.Sleep(length)
	}
	synctest.Wait()
}

func (r *rig) wantStatus(want ...Status) {
	r.t.Helper()
	if got := r.notifier.Status(); !slices.Equal(got, want) {
		r.t.Errorf("the status is %+v, want %+v", got, want)
	}
}
