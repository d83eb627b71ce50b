package daemon

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/internal/source"
	"github.com/monitord/monitord/stream"
)

func wantCounted(t *testing.T, d *Daemon, n int64) {
	t.Helper()
	eventually(t, fmt.Sprint(n, " are counted"), func() bool { return status(t, d, "m").Accepted >= n })
	if got := status(t, d, "m").Accepted; got != n {
		t.Fatalf("counted %d, want %d", got, n)
	}
}

func TestAUsersStreamIsReadOnceAcrossRestarts(t *testing.T) {
	t.Parallel()
	theirs := startOutside(t, "")
	js := natsClient(t, theirs.ClientURL())
	events := testenv.Must(js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "EVENTS", Subjects: []string{"events.*"}}))
	publish := func(n int) {
		for range n {
			testenv.Must(js.Publish(t.Context(), "events.paid", []byte(`{"value":1}`)))
			testenv.Must(js.Publish(t.Context(), "events.other", []byte(`{"value":1}`)))
		}
	}
	options := testOptions(t, plainMonitor+fmt.Sprintf("sources: [{name: s, stream: EVENTS, subject: events.paid, server: %q}]", theirs.ClientURL()))
	for round := range int64(3) {
		publish(5)
		d := start(t, options)
		publish(5)
		wantCounted(t, d, 10*round+10)
		eventually(t, "the last message is passed", func() bool {
			at, _ := inspect(d.shiftOf(0).worker, func(r *replica) (uint64, error) { return r.Relayed.Last("s", source.Streamed).Seq, nil })
			return at == uint64(20*round+20)
		})
		testenv.OK(d.Close())
	}

	publish(1)
	testenv.OK(events.Purge(t.Context()))
	publish(2)
	d := start(t, options)
	eventually(t, "the gap is reported", hasProblem(t, d, "messages 61 to 62 were removed unread"))
	wantCounted(t, d, 30)
	testenv.OK(d.Close())
	options.AcceptLoss = []string{"0.60"}
	wantCounted(t, start(t, options), 32)
}

func TestPlainSubjectsAndCloudEventsAreRead(t *testing.T) {
	t.Parallel()
	options := testOptions(t, plainMonitor+"sources: [{name: s, subject: orders.*}]")
	d := start(t, options)
	conn := natsClient(t, d.NATSURL()).Conn()
	for range 2 {
		testenv.OK(conn.PublishMsg(&nats.Msg{Subject: "orders.paid", Data: []byte(`{"value":1}`), Header: nats.Header{"ce-id": {"1"}, "ce-source": {"shop"}}}))
	}
	testenv.OK(conn.Publish("orders.paid", []byte(`{"specversion":"1.0","id":"2","source":"shop","type":"paid","data":{"value":1}}`)))
	wantCounted(t, d, 2)

	writeConfig(options.ConfigFile, plainMonitor+"sources: [{name: s, subject: sales}]")
	testenv.OK(d.Reload(t.Context(), "test"))
	conn = natsClient(t, d.NATSURL()).Conn()
	testenv.OK(conn.Publish("sales", []byte(`{"value":1}`)))
	wantCounted(t, d, 3)
}

func TestACloudEventCountsOnceInEveryModeAndGetsAnEmptyAnswer(t *testing.T) {
	t.Parallel()
	d := start(t, testOptions(t, plainMonitor))
	post := func(body string, header http.Header) {
		r := testenv.Must(http.NewRequest(http.MethodPost, d.URL()+"/api/v1/sources/s/observations", strings.NewReader(body)))
		r.Header = header
		answer, err := http.DefaultClient.Do(r)
		testenv.OK(err)
		defer answer.Body.Close()
		if content := testenv.Must(io.ReadAll(answer.Body)); answer.StatusCode != http.StatusOK || len(content) > 0 {
			t.Errorf("%s: %s", answer.Status, content)
		}
	}
	structured := func(data string) func(string) {
		return func(id string) {
			post(`{"specversion":"1.0","source":"shop","id":"`+id+`",`+data+`}`, http.Header{"Content-Type": {"application/cloudevents+json"}})
		}
	}
	modes := []func(id string){
		func(id string) {
			post(`{"value":1}`, http.Header{"Ce-Specversion": {"1.0"}, "Ce-Source": {"shop"}, "Ce-Id": {id}})
		},
		structured(`"data":{"value":1}`), structured(`"data_base64":"eyJ2YWx1ZSI6MX0="`),
	}
	for i, first := range modes {
		for j, second := range modes {
			first(fmt.Sprint(i, j))
			second(fmt.Sprint(i, j))
		}
	}
	wantCounted(t, d, 9)
}

func TestAPollResumesAfterItsLastStep(t *testing.T) {
	t.Parallel()
	prometheus := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"status":"success","data":{"resultType":"vector","result":[{"metric":{},"value":[%s,"1"]}]}}`, r.FormValue("time"))
	}))
	defer prometheus.Close()
	monitor := strings.Replace(plainMonitor, "source", "fields: {id: time}, source", 1) // so that a step stored twice shows
	options := testOptions(t, monitor+fmt.Sprintf("sources: [{name: s, prometheus: {url: %q, query: up, every: 1h, backfill: 1d}}]", prometheus.URL))
	for range 2 {
		d := start(t, options)
		eventually(t, "the day is read", func() bool { return status(t, d, "m").Accepted >= 23 })
		if got := status(t, d, "m"); got.Duplicates > 0 || got.Accepted > 25 {
			t.Fatalf("%+v", got.Counts)
		}
		testenv.OK(d.Close())
	}
}

func TestADecisionReachesAReceiverAddedByReload(t *testing.T) {
	t.Parallel()
	bodies := make(chan string, 10)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { bodies <- string(testenv.Must(io.ReadAll(r.Body))) }))
	defer receiver.Close()
	options := testOptions(t, plainMonitor)
	d := start(t, options)
	writeConfig(options.ConfigFile, strings.Replace(plainMonitor, "source", "notify: [hook], source", 1)+
		fmt.Sprintf("receivers: [{name: hook, webhook: {url: %q, secret: whsec_%s}}]", receiver.URL, strings.Repeat("abcd", 8)))
	testenv.OK(d.Reload(t.Context(), "test"))
	ingestOnes(t, d, 30)
	eventually(t, "the webhook is called", func() bool { return len(bodies) > 0 })
	if body := <-bodies; !strings.Contains(body, `"verdict":"reject"`) {
		t.Fatal(body)
	}
}

func TestWindowsCloseWithoutTraffic(t *testing.T) {
	t.Parallel()
	d := start(t, testOptions(t, strings.Replace(plainMonitor, "source", "fields: {unit: user}, window: {length: 1s}, source", 1)))
	testenv.OK(d.Ingest(t.Context(), "s", "", []byte(`{"user":"a","value":1}`)))
	eventually(t, "the window closes", func() bool { s := status(t, d, "m"); return s.Accepted == 1 && s.OpenWindows == 0 })
}

func TestBadInputIsKeptAndStopsNothing(t *testing.T) {
	t.Parallel()
	options := testOptions(t, plainMonitor)
	options.NATSURL = startOutside(t, "").ClientURL()
	d := start(t, options)
	js := natsClient(t, options.NATSURL)
	live := testenv.Must(js.Conn().SubscribeSync(stream.Subject(stream.Rejected, "s")))
	for _, m := range []struct{ subject, body string }{
		{"monitord.obs.s", "\xff{"}, {"monitord.obs.no.such.\xff", `{"value":1}`}, {"monitord.control", "hello"}, {"monitord.obs.s", `{"value":1}`},
	} {
		testenv.Must(js.Publish(t.Context(), m.subject, []byte(m.body)))
	}
	wantCounted(t, d, 1)
	got := refusals(t, d)
	if len(got) != 3 || got[0].Item.Code != intake.ReasonMalformed || got[1].Item.Code != intake.ReasonNoMonitor {
		t.Fatalf("%+v", got)
	}
	testenv.Must(live.NextMsgWithContext(patient(t)))
}
