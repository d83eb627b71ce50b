package stream

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/monitord/monitord/internal/base/testenv"
)

var rightsBySecret = map[string]Rights{
	"":          {Ingest: true, Read: true},
	"ingest":    {Ingest: true},
	"read":      {Read: true},
	"unblinded": {Unblinded: true},
}

func start(t *testing.T, limits Limits) (*Server, *Bus) {
	t.Helper()
	s := testenv.Must(StartServer(ServerOptions{
		Dir: t.TempDir(), Listen: "127.0.0.1:0", Log: slog.New(slog.DiscardHandler),
		Authorize: func(secret string) (Rights, bool) { r, ok := rightsBySecret[secret]; return r, ok },
	}))
	t.Cleanup(s.Close)
	bus := testenv.Must(s.Connect())
	t.Cleanup(bus.Close)
	testenv.OK(bus.Prepare(t.Context(), limits))
	testenv.OK(bus.Admit(t.Context()))
	testenv.OK(s.Listen())
	return s, bus
}

func publish(t *testing.T, bus *Bus, bodies ...string) {
	for _, body := range bodies {
		testenv.Must(bus.js.Publish(t.Context(), ObservationPrefix+"s", []byte(body)))
	}
}

var errEnough = errors.New("enough")

func read(t *testing.T, r *Reader, n int) (bodies []string, err error) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	err = r.Follow(ctx, func(m *Message) error {
		if bodies = append(bodies, string(m.Data)); len(bodies) == n {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		err = nil
	}
	return bodies, err
}

func wantRead(t *testing.T, r *Reader, want ...string) {
	t.Helper()
	if got, err := read(t, r, len(want)); err != nil || !slices.Equal(got, want) {
		t.Fatalf("read %q, %v; want %q", got, err, want)
	}
}

func wantBreak(t *testing.T, r *Reader, problem string) {
	t.Helper()
	got, err := read(t, r, 1)
	if broken, ok := errors.AsType[*Break](err); !ok || !strings.Contains(broken.Problem, problem) {
		t.Fatalf("read %q, %v; want a break with %q", got, err, problem)
	}
}

// repeating delivers the sequences 1,2,3,2,3,4, as a cluster did during a rolling restart.
type repeating struct{ Log }

func (repeating) Deliver(_ context.Context, _ uint64, _ func() error, handle func(*Message) error) error {
	for _, seq := range []uint64{1, 2, 3, 2, 3, 4} {
		if err := handle(&Message{Seq: seq, Data: fmt.Append(nil, seq)}); err != nil {
			return err
		}
	}
	return nil
}

func TestRedeliveryIsIgnored(t *testing.T) {
	wantRead(t, &Reader{Log: repeating{}}, "1", "2", "3", "4")
}

func TestReaderOutlastsAServerRestart(t *testing.T) {
	t.Parallel()
	s, bus := start(t, Limits{})
	publish(t, bus, "a")
	var got []string
	err := (&Reader{Log: bus.Log(Observations)}).Follow(t.Context(), func(m *Message) error {
		if got = append(got, string(m.Data)); len(got) == 2 {
			return errEnough
		}
		testenv.OK(s.restart())
		for bus.Conn().Stats().Reconnects == 0 || !bus.Conn().IsConnected() {
			time.Sleep(10 * time.Millisecond)
		}
		publish(t, bus, "b")
		return nil
	})
	if !errors.Is(err, errEnough) || !slices.Equal(got, []string{"a", "b"}) {
		t.Fatalf("read %q, %v", got, err)
	}
}

func TestTrimmedUnreadMessagesBreak(t *testing.T) {
	t.Parallel()
	_, bus := start(t, Limits{})
	publish(t, bus, "a", "b", "c", "d")
	r := &Reader{Log: bus.Log(Observations)}
	wantRead(t, r, "a")
	testenv.OK(bus.Trim(t.Context(), 2))
	wantRead(t, r, "b")
	testenv.OK(bus.Trim(t.Context(), 4))
	wantBreak(t, r, "3 to 3 were removed unread")
	testenv.OK(r.Skip(t.Context()))
	wantRead(t, r, "d")
}

func TestRecreatedStreamBreaks(t *testing.T) {
	t.Parallel()
	_, bus := start(t, Limits{})
	publish(t, bus, "a")
	r := &Reader{Log: bus.Log(Observations)}
	wantRead(t, r, "a")
	testenv.OK(bus.js.DeleteStream(t.Context(), Observations))
	wantBreak(t, r, "deleted")
	testenv.OK(bus.Prepare(t.Context(), Limits{}))
	testenv.OK(bus.Admit(t.Context()))
	publish(t, bus, "a", "b")
	wantBreak(t, r, "created again")
	testenv.OK(r.Skip(t.Context()))
	wantRead(t, r, "a", "b")
}

func TestStreamThatWentBackwardsBreaks(t *testing.T) {
	t.Parallel()
	_, bus := start(t, Limits{})
	publish(t, bus, "a", "b", "c")
	r := &Reader{Log: bus.Log(Observations)}
	wantRead(t, r, "a", "b", "c")
	// The same stream, as far as its identity goes, but with fewer messages.
	config := testenv.Must(bus.js.Stream(t.Context(), Observations)).CachedInfo().Config
	testenv.OK(bus.js.DeleteStream(t.Context(), Observations))
	config.FirstSeq = 2
	testenv.Must(bus.js.CreateStream(t.Context(), config))
	publish(t, bus, "x")
	wantBreak(t, r, "now ends at 2")
	publish(t, bus, "c", "z")
	wantBreak(t, r, "taken the same numbers")
	testenv.OK(r.Skip(t.Context()))
	wantRead(t, r, "x", "c", "z")
}

func TestNothingIsStoredBeforeAdmit(t *testing.T) {
	t.Parallel()
	_, bus := start(t, Limits{})
	testenv.OK(bus.js.DeleteStream(t.Context(), Observations))
	testenv.OK(bus.Prepare(t.Context(), Limits{}))
	if _, err := bus.js.Publish(t.Context(), ObservationPrefix+"s", nil, jetstream.WithRetryAttempts(0)); err == nil {
		t.Fatal("an observation was stored ahead of the config")
	}
}

func TestConcurrentAppendsShareMessagesAndAllArrive(t *testing.T) {
	t.Parallel()
	_, bus := start(t, Limits{})
	const n = 300
	var wg sync.WaitGroup
	bus.groups.writing.Lock() // a write is under way
	for i := range n {
		wg.Go(func() {
			testenv.Must(bus.Append(t.Context(), Entry{Source: "s", Key: strconv.Itoa(i), Body: []byte("{}")}))
		})
	}
	for waiting := 0; waiting < n; time.Sleep(time.Millisecond) {
		bus.groups.mu.Lock()
		if g := bus.groups.open; g != nil {
			waiting = len(testenv.Must((&Message{Data: g.data}).AppendEntries(nil)))
		}
		bus.groups.mu.Unlock()
	}
	bus.groups.writing.Unlock()
	wg.Wait()
	keys := map[string]bool{}
	for _, e := range testenv.Must(testenv.Must(bus.Log(Observations).Next(t.Context(), 1)).AppendEntries(nil)) {
		keys[e.Key] = true
	}
	if last := testenv.Must(bus.Log(Observations).State(t.Context())).Last; len(keys) != n || last != 1 {
		t.Fatalf("%d keys in the first of %d messages", len(keys), last)
	}
}

func TestFullStreamPushesBackAndDropsNothing(t *testing.T) {
	t.Parallel()
	_, bus := start(t, Limits{ObservationBytes: 2500})
	entry := Entry{Body: make([]byte, 1000)}
	testenv.Must(bus.Append(t.Context(), entry))
	testenv.Must(bus.Append(t.Context(), entry))
	if _, err := bus.Append(t.Context(), entry); !errors.Is(err, ErrFull) {
		t.Fatalf("got %v, want ErrFull", err)
	}
	if err := bus.Prepare(t.Context(), Limits{ObservationBytes: 1500}); err == nil {
		t.Error("a limit that drops messages was accepted")
	}
	if first := testenv.Must(bus.Log(Observations).State(t.Context())).First; first != 1 {
		t.Fatalf("the stream starts at %d", first)
	}
	testenv.OK(bus.Trim(t.Context(), 2))
	testenv.Must(bus.Append(t.Context(), entry))
	if _, err := bus.Append(t.Context(), Entry{Body: make([]byte, maxPayload)}); !errors.Is(err, ErrTooLarge) {
		t.Fatalf("got %v, want ErrTooLarge", err)
	}
}

func TestRivalOutletsStoreEachRecordOnceAndInOrder(t *testing.T) {
	t.Parallel()
	_, bus := start(t, Limits{})
	var records []Record
	for i := range 60 {
		records = append(records, Record{ID: strconv.Itoa(i), Subject: decisionPrefix + "m"})
	}
	var wg sync.WaitGroup
	for size, partition := range map[int]int{1: 0, 2: 0, 9: 0, 20: 0, 8: 1} {
		wg.Go(func() {
			outlet := NewOutlet(bus.Log(Decisions), partition, Cursor{})
			for batch := range slices.Chunk(records, size) {
				for outlet.Publish(t.Context(), batch) != nil {
				}
			}
		})
	}
	wg.Wait()
	next, log := map[string]int{}, bus.Log(Decisions)
	for seq := range testenv.Must(log.State(t.Context())).Last {
		header := testenv.Must(log.Next(t.Context(), seq+1)).Header
		partition := header.Get(writerHeader)
		if id := header.Get(recordHeader); id != strconv.Itoa(next[partition]) {
			t.Fatalf("message %d is record %s of partition %s, want %d", seq+1, id, partition, next[partition])
		}
		next[partition]++
	}
	if next["0"] != len(records) || next["1"] != len(records) {
		t.Fatalf("stored %v", next)
	}
}

func TestKey(t *testing.T) {
	for _, c := range []struct {
		header nats.Header
		want   string
	}{
		{nil, ""},
		{nats.Header{"Content-Type": {"application/json"}}, ""},
		{nats.Header{"Nats-Msg-Id": {"m"}}, "m"},
		{nats.Header{"Nats-Msg-Id": {"m"}, "idempotency-key": {"k"}}, "k"},
		{nats.Header{"CE-Source": {`"/a%20b"`}, "ce-id": {"7"}}, "/a b\x007"},
	} {
		if got := Key(c.header); got != c.want {
			t.Errorf("Key(%v) = %q, want %q", c.header, got, c.want)
		}
	}
}

func FuzzEntries(f *testing.F) {
	f.Add(Pack(Entry{Source: "s", Key: "k", Body: []byte("{}"), From: Position{"id", 1, 2, 3, 4}, Since: 5}, Tick{Down: []string{"s"}}.Entry()).Data)
	f.Add([]byte(`{"stream":"x"}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		entries, err := (&Message{Data: data}).AppendEntries(nil)
		if err != nil && len(entries) > 0 {
			t.Fatal("part of a damaged message was taken")
		}
		for _, e := range entries {
			_, _ = e.Tick()
		}
		again := Pack(entries...)
		if got := testenv.Must(again.AppendEntries(nil)); fmt.Sprint(got) != fmt.Sprint(entries) {
			t.Fatalf("%v came back as %v", entries, got)
		}
	})
}
