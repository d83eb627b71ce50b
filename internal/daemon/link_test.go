package daemon

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/stream"
)

// A link passes TCP connections on to a server. While it is cut nothing moves, and neither end is told.
type link struct {
	net.Listener
	cut atomic.Bool
}

func linkTo(t *testing.T, server net.Addr) *link {
	l := &link{Listener: testenv.Must(net.Listen("tcp", anyPort))}
	t.Cleanup(func() { l.cut.Store(false); l.Close() })
	pass := func(to, from net.Conn) {
		defer to.Close()
		_, _ = io.Copy(heldWriter{to, &l.cut}, from)
	}
	go func() {
		for near, err := l.Accept(); err == nil; near, err = l.Accept() {
			if far, err := net.Dial("tcp", server.String()); err == nil {
				go pass(far, near)
				go pass(near, far)
			}
		}
	}()
	return l
}

type heldWriter struct {
	io.Writer
	held *atomic.Bool
}

func (w heldWriter) Write(p []byte) (int, error) {
	for w.held.Load() {
		time.Sleep(10 * time.Millisecond)
	}
	return w.Writer.Write(p)
}

// ticks collects the ticks in a daemon's stream.
type ticks struct {
	sync.Mutex
	list []stream.Tick
}

func watchTicks(t *testing.T, d *Daemon) *ticks {
	seen := &ticks{}
	go (&stream.Reader{Log: d.bus.Log(stream.Observations)}).Follow(t.Context(), func(m *stream.Message) error { //nolint:errcheck // ends with the test
		seen.Lock()
		defer seen.Unlock()
		for _, e := range testenv.Must(m.AppendEntries(nil)) {
			if e.Kind == stream.Ticked {
				seen.list = append(seen.list, testenv.Must(e.Tick()))
			}
		}
		return nil
	})
	return seen
}

// next waits for more ticks.
func (s *ticks) next(t *testing.T, count int) (list []stream.Tick) {
	s.Lock()
	before := len(s.list)
	s.Unlock()
	eventually(t, "time passes", func() bool {
		s.Lock()
		defer s.Unlock()
		list = slices.Clone(s.list[before:])
		return len(list) >= count
	})
	return list
}

const windowedMonitor = `
monitors:
  - {name: m, source: s, fields: {unit: user, time: at}, window: {length: 4s, aggregate: max}, model: {type: bernoulli}, test: {null_value: 0.5}}
`

// visit is a row of the one user, on the publisher's clock.
func visit(began time.Time, after time.Duration, value int) []byte {
	return fmt.Appendf(nil, `{"user":"a","at":%q,"value":%d}`, began.Add(after).Format(time.RFC3339Nano), value)
}

func wantWindowOpen(t *testing.T, d *Daemon) {
	t.Helper()
	if got := status(t, d, "m"); got.OpenWindows != 1 {
		t.Fatalf("%d windows are open; %+v", got.OpenWindows, got.Counts)
	}
}

func TestTimeStandsStillWhileALinkIsCut(t *testing.T) {
	t.Parallel()
	theirs := startOutside(t, "")
	js := natsClient(t, theirs.ClientURL())
	testenv.Must(js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "E"}))
	prometheus := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"status":"success","data":{"resultType":"vector","result":[]}}`)
	}))
	t.Cleanup(prometheus.Close)
	toNATS, toPrometheus := linkTo(t, theirs.Addr()), linkTo(t, prometheus.Listener.Addr())
	d := start(t, testOptions(t, windowedMonitor+fmt.Sprintf(`
sources:
  - {name: s, stream: E, server: 'nats://%s'}
  - {name: plain, subject: x, server: 'nats://%[1]s'}
  - {name: polled, prometheus: {url: 'http://%s', query: up, every: 1s, delay: 0s}}`, toNATS.Addr(), toPrometheus.Addr())))
	seen := watchTicks(t, d)
	allUp := func() bool { return len(seen.next(t, 1)[0].Down) == 0 }
	eventually(t, "all sources are up", allUp)

	began := time.Now()
	testenv.Must(js.Publish(t.Context(), "E", visit(began, 0, 0)))
	eventually(t, "the window opens", func() bool { return status(t, d, "m").Accepted == 1 })
	toNATS.cut.Store(true)
	toPrometheus.cut.Store(true)
	testenv.Must(js.Publish(t.Context(), "E", visit(began, time.Second, 1)))
	// The first ticks may be on their way already, or come before a step is due.
	for _, tick := range seen.next(t, 7)[2:] {
		if !slices.Equal(tick.Down, []string{"s", "plain", "polled"}) {
			t.Errorf("a tick names %v", tick.Down)
		}
	}
	wantWindowOpen(t, d)

	toNATS.cut.Store(false)
	toPrometheus.cut.Store(false)
	eventually(t, "all sources are up again", allUp)
	eventually(t, "the window closes", func() bool { return status(t, d, "m").OpenWindows == 0 })
	if got := status(t, d, "m"); got.Accepted != 2 {
		t.Errorf("the purchase during the cut was not counted: %+v", got.Counts)
	}
}

func TestTimeStandsStillWhileTheDaemonIsDown(t *testing.T) {
	t.Parallel()
	options := testOptions(t, windowedMonitor)
	d := start(t, options)
	seen := watchTicks(t, d)
	seen.next(t, 2)
	testenv.OK(d.Ingest(t.Context(), "s", "", visit(time.Now(), 0, 0)))
	testenv.OK(d.Close())
	time.Sleep(5 * time.Second)

	d = start(t, options)
	last := testenv.Must(d.bus.Log(stream.Observations).State(t.Context())).Last
	eventually(t, "a tick is stored", func() bool { return observations(t, d).Last > last })
	wantWindowOpen(t, d)
	eventually(t, "the window closes", func() bool { return status(t, d, "m").OpenWindows == 0 })
}
