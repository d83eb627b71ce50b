package daemon

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/stream"
)

// natsWith runs a NATS server from the text of its config. Reconfigure gives it another.
func natsWith(t *testing.T, settings string) (host string, reconfigure func(settings string)) {
	dir := t.TempDir()
	path := filepath.Join(dir, "nats.conf")
	write := func(settings string) {
		writeConfig(path, "listen: \"127.0.0.1:-1\"\n"+strings.ReplaceAll(settings, "STORE", fmt.Sprintf("store_dir: %q", dir)))
	}
	write(settings)
	options := testenv.Must(server.ProcessConfigFile(path))
	options.NoSigs = true
	node := testenv.Must(server.NewServer(options))
	node.Start()
	t.Cleanup(func() { node.Shutdown(); node.WaitForShutdown() })
	eventually(t, "NATS is ready", func() bool { return node.ReadyForConnections(time.Second) })
	return node.Addr().String(), func(settings string) { write(settings); testenv.OK(node.Reload()) }
}

func TestTheMostMonitorsFitADefaultNATS(t *testing.T) {
	t.Parallel()
	yaml := []byte(plainMonitor)
	for i := 1; i < testenv.Runs(4000, catalog.MaxMonitors); i++ {
		yaml = fmt.Appendf(yaml, "  - {name: experiment-%d, arms: {control: a, treatment: b}, model: {type: gaussian, sd: 1}}\n", i)
	}
	options := testOptions(t, string(yaml))
	options.NATSURL = startOutside(t, "").ClientURL()
	d := start(t, options)
	state := testenv.Must(d.bus.Log(stream.Observations).State(t.Context()))
	if got := len(testenv.Must(d.Monitors(t.Context()))); got != len(d.Config().Monitors) || state.Last < 2 {
		t.Fatalf("%d monitors, from %d messages", got, state.Last)
	}
}

func TestMoreReplicasReachEveryStream(t *testing.T) {
	t.Parallel()
	nodes := testenv.Must(stream.StartLocalCluster(patient(t), t.TempDir(), 0, testLog(t)))
	defer nodes.Close()
	options := testOptions(t, plainMonitor)
	options.NATSURL = nodes.URLs()
	for _, options.Replicas = range []int{1, 3} {
		testenv.OK(start(t, options).Close())
	}
	streams := 0
	for info := range natsClient(t, nodes.URLs()).ListStreams(t.Context()).Info() {
		if streams++; info.Config.Replicas != 3 {
			t.Errorf("%s has %d replicas", info.Config.Name, info.Config.Replicas)
		}
	}
	if streams < 7 {
		t.Errorf("%d streams", streams)
	}
}

func TestADeniedSourceIsReportedUntilItIsAllowed(t *testing.T) {
	t.Parallel()
	const users = "jetstream {STORE}\nauthorization {users: [{user: shop, password: p}, {user: m, password: p, permissions: {%s}}]}"
	for source, denial := range map[string]string{
		"subject: orders": "subscribe: {deny: orders}",
		"stream: ORDERS":  `publish: {deny: "$JS.API.CONSUMER.>"}`,
	} {
		host, reconfigure := natsWith(t, fmt.Sprintf(users, denial))
		shop := natsClient(t, "shop:p@"+host)
		testenv.Must(shop.CreateStream(t.Context(), jetstream.StreamConfig{Name: "ORDERS", Subjects: []string{"orders"}}))
		d := start(t, testOptions(t, plainMonitor+fmt.Sprintf("sources: [{name: s, %s, server: 'nats://m:p@%s'}]", source, host)))
		eventually(t, "the denial is reported", hasProblem(t, d, "Permissions Violation"))
		if _, scrape, _ := request(t.Context(), http.MethodGet, d.URL()+"/metrics", "", nil); !strings.Contains(string(scrape), `source_up{source="s"} 0`) {
			t.Errorf("%s counts as up", source)
		}
		reconfigure(fmt.Sprintf(users, `subscribe: ">"`))
		eventually(t, "the report ends", func() bool { return !hasProblem(t, d, "source s")() })
		testenv.Must(shop.Publish(t.Context(), "orders", []byte(`{"value":1}`)))
		wantCounted(t, d, 1)
	}
}

func TestAStreamThatDropsUnreadMessagesIsRefusedByName(t *testing.T) {
	t.Parallel()
	url, yaml := startOutside(t, "").ClientURL(), plainMonitor+"sources:\n"
	streams := map[string]jetstream.StreamConfig{
		"stream A has max_msgs_per_subject": {Name: "A", MaxMsgsPerSubject: 1},
		"stream B has interest retention":   {Name: "B", Retention: jetstream.InterestPolicy},
		"stream C has work-queue retention": {Name: "C", Retention: jetstream.WorkQueuePolicy},
	}
	for _, c := range streams {
		testenv.Must(natsClient(t, url).CreateStream(t.Context(), c))
		yaml += fmt.Sprintf("  - {name: s%s, stream: %[1]s, server: %q}\n", c.Name, url)
	}
	d := start(t, testOptions(t, yaml))
	for problem := range streams {
		eventually(t, problem, hasProblem(t, d, problem))
	}
}

func TestAStreamsReusedIDCountsAndItsDeletedMessageIsReported(t *testing.T) {
	t.Parallel()
	const window = 100 * time.Millisecond
	url := startOutside(t, "").ClientURL()
	js := natsClient(t, url)
	events := testenv.Must(js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "E", Duplicates: window}))
	options := testOptions(t, plainMonitor+fmt.Sprintf("sources: [{name: s, stream: E, server: %q}]", url))
	for round := range uint64(2) {
		for range 3 {
			eventually(t, "the id is free again", func() bool {
				return !testenv.Must(js.Publish(t.Context(), "E", []byte(`{"value":1}`), jetstream.WithMsgID("1"))).Duplicate
			})
		}
		testenv.OK(events.DeleteMsg(t.Context(), 3*round+2)) // the first is from before the source began
		d := start(t, options)
		wantCounted(t, d, int64(2*round+2))
		_, scrape, _ := request(t.Context(), http.MethodGet, d.URL()+"/metrics", "", nil)
		if lost := fmt.Sprintf(`lost_messages_total{source="s"} %d`, round); !strings.Contains(string(scrape), lost) {
			t.Errorf("the metrics lack %s", lost)
		}
		testenv.OK(d.Close())
	}
}

func TestTheStreamsFitALimitedAccount(t *testing.T) {
	t.Parallel()
	const account = "jetstream {STORE}\naccounts {A {jetstream {%s}, users: [{user: m, password: p}]}}"
	for settings, megabytes := range map[string]int64{
		fmt.Sprintf(account, "max_file: 3G, max_mem: 0"):                          1024,
		fmt.Sprintf(account, "max_file: 3G, max_bytes_required: true"):            1024,
		fmt.Sprintf(account, "disk_max_stream_bytes: 300M"):                       256,
		"jetstream {STORE, max_file: 100M}\nauthorization {user: m, password: p}": 32,
	} {
		host, _ := natsWith(t, settings)
		options := testOptions(t, plainMonitor)
		options.NATSURL = "m:p@" + host
		for round := range int64(2) {
			d := start(t, options)
			testenv.OK(d.Ingest(t.Context(), "s", "", []byte(`{"value":1}`)))
			wantCounted(t, d, round+1)
			if got := testenv.Must(d.bus.Log(stream.Observations).State(t.Context())).Limit >> 20; got != megabytes {
				t.Errorf("%s: the stream has %d MiB at start %d", settings, got, round+1)
			}
			testenv.OK(d.Close())
		}
	}
}

func TestJetStreamIsReachedInAnotherDomain(t *testing.T) {
	t.Parallel()
	hub := testenv.Must(server.NewServer(&server.Options{
		ServerName: "hub", Host: "127.0.0.1", Port: -1, NoSigs: true, JetStream: true, JetStreamDomain: "hub", StoreDir: t.TempDir(),
		LeafNode: server.LeafNodeOpts{Host: "127.0.0.1", Port: -1},
	}))
	hub.Start()
	t.Cleanup(hub.Shutdown)
	eventually(t, "the hub is ready", func() bool { return hub.ReadyForConnections(time.Second) })
	port := testenv.Must(hub.Varz(nil)).LeafNode.Port
	leaf, _ := natsWith(t, fmt.Sprintf("jetstream {STORE, domain: leaf}\nleafnodes {remotes: [{url: 'nats://127.0.0.1:%d'}]}", port))
	js := natsClient(t, hub.ClientURL())
	testenv.Must(js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "E"}))
	testenv.Must(js.Publish(t.Context(), "E", []byte(`{"value":1}`)))
	fromLeaf := testenv.Must(jetstream.NewWithDomain(natsClient(t, leaf).Conn(), "hub"))
	eventually(t, "the leaf is linked", func() bool { _, err := fromLeaf.AccountInfo(t.Context()); return err == nil })

	options := testOptions(t, plainMonitor+fmt.Sprintf("access: {nats: {domain: hub}}\nsources: [{name: s, stream: E, server: 'nats://%s', domain: hub}]", leaf))
	options.NATSURL = leaf
	d := start(t, options)
	wantCounted(t, d, 1)
	testenv.Must(js.Stream(t.Context(), stream.Observations))
	testenv.OK(d.Backup(t.Context(), new(strings.Builder)))
}

func TestRotatedSecretFilesTakeEffectAndTheConfigFileDoesNot(t *testing.T) {
	t.Parallel()
	var seen sync.Map
	prometheus := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen.Store(r.Header.Get("Authorization"), true)
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer prometheus.Close()
	first, second := strings.Repeat("1", 16), strings.Repeat("2", 16)
	host, reconfigure := natsWith(t, fmt.Sprintf("authorization {token: %q}", first))
	file := writeConfig(filepath.Join(t.TempDir(), "token"), first)
	options := testOptions(t, plainMonitor+fmt.Sprintf(`
access: {tokens: [{name: a, secret: {file: %q}, roles: [admin]}], nats: {token: {file: %[1]q}}}
sources:
  - {name: p, prometheus: {url: %q, token: {file: %[1]q}, query: up, backfill: 1h}}
  - {name: s, subject: orders, server: 'nats://%[3]s'}`, file, prometheus.URL, host))
	d := start(t, options)
	writeConfig(options.ConfigFile, "half edited")

	testenv.OK(os.Remove(file))
	eventually(t, "the missing file is reported", hasProblem(t, d, "secret files"))
	writeConfig(file, second)
	eventually(t, "Prometheus gets the new token", func() bool { _, ok := seen.Load("Bearer " + second); return ok })
	if _, ok := d.Config().Access.Identify(first); ok {
		t.Error("the old token still lets a client in")
	}
	reconfigure(fmt.Sprintf("authorization {token: %q}", second))
	conn := natsClient(t, host, nats.Token(second)).Conn()
	eventually(t, "the source is back", func() bool {
		testenv.OK(conn.Publish("orders", []byte(`{"value":1}`)))
		return status(t, d, "m").Accepted > 0
	})
}

func TestASourcesServerNeverSeesTheCredentialsOfTheDaemonsOwn(t *testing.T) {
	t.Parallel()
	options := testOptions(t, plainMonitor+fmt.Sprintf("access: {nats: {token: hush}}\nsources: [{name: s, subject: x, server: 'nats://%s'}]",
		startOutside(t, "hush").Addr()))
	options.NATSURL = startOutside(t, "hush").ClientURL()
	eventually(t, "the source is turned away", hasProblem(t, start(t, options), "source s: not connected"))
}
