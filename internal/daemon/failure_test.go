package daemon

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/monitord/monitord/internal/base/canonical"
	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/present/web"
	"github.com/monitord/monitord/internal/result"
	"github.com/monitord/monitord/store"
	"github.com/monitord/monitord/stream"
)

func TestFailedWritesAndSyncsAreSurvived(t *testing.T) {
	t.Parallel()
	for _, failing := range []store.Step{store.StepWrite, store.StepSync} {
		t.Run(string(failing), func(t *testing.T) {
			t.Parallel()
			var broken atomic.Bool
			options := testOptions(t, workload)
			options.store.Fault = func(step store.Step) error {
				if step == failing && broken.Load() {
					return syscall.ENOSPC
				}
				return nil
			}
			d := start(t, options)
			send(t, d, 0, 20, 20)
			broken.Store(true)
			send(t, d, 20, 60, 20)
			eventually(t, "the failure is reported", hasProblem(t, d, "no space left"))
			broken.Store(false)
			matchReplay(t, d.URL(), workload, 60, 20)
			eventually(t, "the problem is gone", func() bool { h := d.Health(t.Context()); return h.Ready && len(h.Problems) == 0 })
		})
	}
}

func TestABrokerOutageIsOutlasted(t *testing.T) {
	t.Parallel()
	broker := startOutside(t, "the-brokers-token")
	options := testOptions(t, workload+"access: {nats: {token: the-brokers-token}}")
	options.NATSURL = broker.ClientURL()
	d := start(t, options)
	send(t, d, 0, 30, 20)
	broker.stop()
	eventually(t, "the outage is reported", func() bool { return !d.Health(t.Context()).Ready })
	if code, _, _ := request(t.Context(), http.MethodPost, d.URL()+"/api/v1/sources/s/observations", "", []byte(`{"value":1}`)); code != http.StatusServiceUnavailable {
		t.Errorf("an observation that was not stored got status %d", code)
	}
	testenv.Must(d.Query(t.Context(), result.Query{Monitor: "keyed"})) // results can still be read
	broker.start()
	send(t, d, 30, 60, 20)
	matchReplay(t, d.URL(), workload, 60, 20)
}

// stall keeps the first partition from counting until resume is called.
func stall(d *Daemon) (resume func()) {
	w := d.shiftOf(0)
	w.mu.Lock()
	return w.mu.Unlock
}

func TestOverloadPushesBackAndDropsNothing(t *testing.T) {
	t.Parallel()
	d := start(t, testOptions(t, plainMonitor+"retention: {max_megabytes: 16, max_age: 1ms}"))
	body := fmt.Appendf(nil, `{"value":0,"padding":%q}`, strings.Repeat("x", 400<<10))
	js, stored := natsClient(t, d.NATSURL()), int64(0)
	publish := func() error {
		_, err := js.Publish(patient(t), stream.ObservationPrefix+"s", body)
		if err == nil {
			stored++
		}
		return err
	}
	resume := stall(d)
	for stored < 100 && publish() == nil {
	}
	_, err := d.bus.Append(t.Context(), stream.Entry{Source: "s", Body: body})
	resume()
	if stored == 100 || !errors.Is(err, stream.ErrFull) {
		t.Fatalf("a stream of 16 MiB took %d bodies of 400 KiB, and then gave %v", stored, err)
	}
	for range 10 {
		testenv.OK(retry(patient(t), always, publish))
	}
	if got := status(t, d, "m").Accepted; got != stored {
		t.Fatalf("%d were acknowledged, and %d counted", stored, got)
	}
}

func TestASlowConsumerDelaysNoOneAndMissesNothing(t *testing.T) {
	t.Parallel()
	d := start(t, testOptions(t, workload))
	js := natsClient(t, d.NATSURL(), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
	stuck := testenv.Must(js.Conn().SubscribeSync("monitord.decisions.>"))
	testenv.OK(stuck.SetPendingLimits(1, -1))
	late := testenv.Must(js.CreateConsumer(t.Context(), stream.Decisions, jetstream.ConsumerConfig{Durable: "late"}))
	send(t, d, 0, 100, 20)
	matchReplay(t, d.URL(), workload, 100, 20)
	for _, want := range testenv.Must(d.Decisions(t.Context(), web.LogQuery{Limit: 100})) {
		if got := testenv.Must(late.Next()); !bytes.Equal(got.Data(), canonical.JSON(want.Item)) {
			t.Fatalf("consumed %s, want %+v", got.Data(), want.Item)
		}
	}
}

func observations(t testing.TB, d *Daemon) stream.State {
	return testenv.Must(d.bus.Log(stream.Observations).State(t.Context()))
}

func TestADamagedStoreIsRebuiltFromSnapshotAndStream(t *testing.T) {
	t.Parallel()
	options := testOptions(t, workload+"retention: {max_age: 1ms}")
	d := start(t, options)
	send(t, d, 0, 40, 20)
	eventually(t, "the stream is trimmed", func() bool { return observations(t, d).First > 30 })
	send(t, d, 40, 60, 20)
	testenv.OK(d.Close())

	path := filepath.Join(partitionDir(options.Dir, 0), "store.db")
	testenv.OK(os.WriteFile(path, bytes.ReplaceAll(testenv.Must(os.ReadFile(path)), []byte("keyed"), []byte("kexed")), 0o600))
	if got := testenv.Must(VerifyFolder(t.Context(), options.Dir)); len(got[0].Problems) == 0 {
		t.Errorf("verify found nothing: %+v", got)
	}
	d = start(t, options)
	send(t, d, 60, 80, 20)
	matchReplay(t, d.URL(), workload, 80, 20)
	wantVerified(t, testenv.Must(d.Verify(t.Context())))
}

func TestKeepAllTrimsNothing(t *testing.T) {
	keep := testenv.Must(firstToKeep(t.Context(), nil, stream.State{First: 1, Last: 1 << 30, Bytes: 1 << 50}, parse(plainMonitor+"retention: {keep_all: true}").Retention))
	if keep != 1 {
		t.Fatalf("would trim up to %d", keep)
	}
}

func wantStopped(t *testing.T, d *Daemon, problem string) {
	t.Helper()
	eventually(t, "the break is reported", hasProblem(t, d, problem))
	// It stays ready, so that observations keep coming and are stored.
	for probe, want := range map[string]int{"/-/healthy": http.StatusServiceUnavailable, "/-/ready": http.StatusOK} {
		if code, _, _ := request(t.Context(), http.MethodGet, d.URL()+probe, "", nil); code != want {
			t.Errorf("%s gave %d", probe, code)
		}
	}
}

func ingestOnes(t *testing.T, d *Daemon, n int) {
	for range n {
		testenv.OK(d.Ingest(t.Context(), "s", "", []byte(`{"value":1}`)))
	}
}

// Field case 13: after a power cut the stream ends before the stored position, and new messages take the lost numbers.
func TestAStreamThatWentBackwardsStopsThePartition(t *testing.T) {
	t.Parallel()
	options, earlier := testOptions(t, plainMonitor), t.TempDir()
	d := start(t, options)
	ingestOnes(t, d, 10)
	testenv.OK(d.Close())
	testenv.OK(os.CopyFS(earlier, os.DirFS(natsDir(options.Dir))))
	d = start(t, options)
	ingestOnes(t, d, 5)
	settle(t, d)
	testenv.OK(d.Close())
	testenv.OK(os.RemoveAll(natsDir(options.Dir)))
	testenv.OK(os.CopyFS(natsDir(options.Dir), os.DirFS(earlier)))

	for range 2 { // also once the stream has grown past the position
		d = start(t, options)
		wantStopped(t, d, "went backwards")
		ingestOnes(t, d, 10)
		wantStopped(t, d, "--accept-loss 0.17")
		if got := testenv.Must(d.Monitors(t.Context()))[0].Accepted; got != 15 {
			t.Fatalf("a stopped partition has counted %d", got)
		}
		testenv.OK(d.Close())
	}

	options.AcceptLoss = []string{"0.17"}
	d = start(t, options)
	if got := status(t, d, "m").Accepted; got != 35 {
		t.Fatalf("counted %d of the 15 from before and the 20 from after", got)
	}
	if last := testenv.Must(d.Audit(t.Context(), web.LogQuery{Newest: true, Limit: 1})); last[0].Item.Action != "accept-loss" {
		t.Errorf("the audit log ends with %+v", last)
	}
	wantVerified(t, testenv.Must(d.Verify(t.Context())))
}

func TestAGapOrARecreatedStreamStopsThePartition(t *testing.T) {
	t.Parallel()
	for problem, damage := range map[string]func(jetstream.JetStream){
		"removed unread": func(js jetstream.JetStream) {
			testenv.Must(js.Publish(t.Context(), stream.ObservationPrefix+"s", []byte(`{"value":1}`)))
			testenv.OK(testenv.Must(js.Stream(t.Context(), stream.Observations)).Purge(t.Context()))
		},
		"created again": func(js jetstream.JetStream) { testenv.OK(js.DeleteStream(t.Context(), stream.Observations)) },
	} {
		t.Run(problem, func(t *testing.T) {
			t.Parallel()
			options := testOptions(t, plainMonitor)
			options.NATSURL = startOutside(t, "").ClientURL()
			d := start(t, options)
			ingestOnes(t, d, 3)
			settle(t, d)
			testenv.OK(d.Close())
			damage(natsClient(t, options.NATSURL))
			d = start(t, options)
			wantStopped(t, d, problem)
			ingestOnes(t, d, 2)
			testenv.OK(d.Close())
			options.AcceptLoss = []string{"0.4"}
			if got := status(t, start(t, options), "m").Accepted; got != 5 {
				t.Fatalf("counted %d", got)
			}
		})
	}
}

// rewinding repeats two messages. The first of the stream is the config.
type rewinding struct {
	stream.Log
	hangUp func()
}

func (r rewinding) Deliver(ctx context.Context, _ uint64, _ func() error, handle func(*stream.Message) error) error {
	defer r.hangUp()
	for _, seq := range []uint64{1, 2, 3, 4, 3, 4, 5} {
		testenv.OK(handle(testenv.Must(r.Next(ctx, seq))))
	}
	return nil
}

// Field case 12: during a rolling restart, four observations arrive as 1,2,3,2,3,4.
func TestRedeliveredMessagesCountOnce(t *testing.T) {
	t.Parallel()
	d := start(t, testOptions(t, "monitors: [{name: m, source: s, model: {type: bernoulli}, test: {null_value: 0.05}}]"))
	ingestOnes(t, d, 4)
	settle(t, d)
	w := testenv.Must(d.site(t.TempDir(), 0).open())
	defer w.close()
	ctx, cancel := context.WithCancel(t.Context())
	reader := &stream.Reader{Log: rewinding{d.bus.Log(stream.Observations), cancel}}
	_ = reader.Follow(ctx, w.handler(ctx, reader))
	testenv.OK(w.commit())
	made := w.outboxes[0].bounds().Len()
	testenv.OK(w.outboxes[0].publish(t.Context()))

	query := result.Query{Monitor: "m"}
	got, clean := testenv.Must(query.Run(w.engine)), testenv.Must(d.Query(t.Context(), query))
	published := testenv.Must(d.Decisions(t.Context(), web.LogQuery{Limit: 10}))
	if got.Snapshots[0].N != 4 || !bytes.Equal(canonical.JSON(got), canonical.JSON(clean)) || made != 1 || len(published) != 1 {
		t.Fatalf("made %d decisions and published %d, with the state\n%+v\nwant\n%+v", made, len(published), got, clean)
	}
}

func TestASecondDaemonOnTheFolderFails(t *testing.T) {
	t.Parallel()
	options := testOptions(t, plainMonitor)
	d := start(t, options)
	if _, err := Start(t.Context(), options); !errors.Is(err, store.ErrLocked) {
		t.Fatal(err)
	}
	ingestOnes(t, d, 1)
}

func TestABurstOfDecisionsDoesNotHoldUpCounting(t *testing.T) {
	t.Parallel()
	keys := testenv.Runs(500, 10_000)
	// No decision can be marked as published until the next message has been counted.
	counted := make(chan struct{})
	options := testOptions(t, strings.Replace(plainMonitor, "source", "by: [key], family: {error: none}, source", 1))
	options.onPublished = func() { <-counted }
	d := start(t, options)
	var burst []byte
	for key := range keys {
		burst = append(burst, strings.Repeat(fmt.Sprintf(`{"key":"%d","value":2}`+"\n", key), 6)...)
	}
	testenv.OK(d.Ingest(t.Context(), "s", "", burst))
	testenv.OK(d.Ingest(t.Context(), "s", "", []byte(`{"key":"next","value":0}`)))
	err := d.shiftOf(0).reachEnd(patient(t))
	close(counted)
	testenv.OK(err)
	settle(t, d)
	if got := len(testenv.Must(d.Decisions(t.Context(), web.LogQuery{Limit: 2 * keys}))); got != keys {
		t.Fatalf("published %d decisions", got)
	}
}
