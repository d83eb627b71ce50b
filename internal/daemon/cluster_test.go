//go:build linux

package daemon

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/monitord/monitord/internal/api"
	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/result"
	"github.com/monitord/monitord/stream"
)

// spread is the workload with a monitor in each of two partitions.
var spread = strings.NewReplacer("name: keyed,", "name: keyed, partition: 1,", "name: whole,", "name: whole, partition: 0,").Replace(workload)

func holds(d *Daemon) (n int) {
	for index := range d.partitions() {
		if d.counting(index) {
			n++
		}
	}
	return n
}

func TestWorkersSharePartitionsAndAnswerForEachOther(t *testing.T) {
	t.Parallel()
	yaml := spread + "  - {name: split, source: t, by: [key], shards: 2, model: {type: gaussian, sd: 1}, family: {error: fwer, size: 40}}\n"
	natsURL := startOutside(t, "").ClientURL()
	join := func() *Daemon {
		options := testOptions(t, yaml)
		options.NATSURL, options.Partitions = natsURL, 2
		return start(t, options)
	}
	first := join()
	send(t, first, 0, 30, 20)
	second := join()
	eventually(t, "each has one partition", func() bool { return holds(first) == 1 && holds(second) == 1 })
	send(t, second, 30, 60, 20)
	for key := range 10 {
		testenv.OK(second.Ingest(t.Context(), "t", "", fmt.Appendf(nil, `{"key":"%d","value":0}`, key)))
	}
	for _, d := range []*Daemon{first, second} {
		matchReplay(t, d.URL(), spread, 60, 20)
		wantVerified(t, testenv.Must(d.Verify(t.Context())))
		view, shards := testenv.Must(d.Query(t.Context(), result.Query{Monitor: "split"})), map[int]bool{}
		for _, s := range view.Snapshots {
			shards[s.Shard] = true
		}
		if len(view.Snapshots) != 10 || len(shards) != 2 || status(t, d, "split").Accepted != 10 {
			t.Errorf("the split monitor has %d hypotheses in %d shards", len(view.Snapshots), len(shards))
		}
		if code, _, _ := request(t.Context(), http.MethodPost, d.URL()+"/api/v1/monitors/absent/archive", "", nil); code != http.StatusNotFound {
			t.Errorf("archiving no monitor gave %d", code)
		}
	}
	testenv.OK(first.Close())
	send(t, second, 60, 90, 20)
	matchReplay(t, second.URL(), spread, 90, 20)
}

func freePorts(n int) (ports []int) {
	for range n {
		l := testenv.Must(net.Listen("tcp", anyPort))
		defer l.Close()
		ports = append(ports, l.Addr().(*net.TCPAddr).Port)
	}
	return ports
}

// TestClusterFailures runs three NATS nodes and two workers as processes, and fails one at a time under
// load. It logs how long each failure kept a new observation from being counted.
func TestClusterFailures(t *testing.T) {
	if !testenv.Long() {
		t.Skip("takes a minute or two: set MONITORD_LONG")
	}
	const rows = 20
	ports := freePorts(6)
	routes := fmt.Sprintf("nats://127.0.0.1:%d,nats://127.0.0.1:%d,nats://127.0.0.1:%d", ports[3], ports[4], ports[5])
	nodes, nodeRoles, natsURLs := map[string]*process{}, map[string]role{}, []string{}
	for i, name := range []string{"a", "b", "c"} {
		nodeRoles[name] = role{Node: &nodeOptions{Name: name, Dir: t.TempDir(), Port: ports[i], ClusterPort: ports[3+i], Routes: routes}}
		nodes[name] = launch(t, nodeRoles[name])
		url, _ := nodes[name].addresses(t)
		natsURLs = append(natsURLs, url)
	}
	yaml := spread + "retention: {max_age: 5s}\n"
	var workers [2]*process
	var urls [2]string
	join := func(i int) {
		options := testOptions(t, yaml) // with an empty folder
		options.NATSURL, options.Partitions, options.Replicas = strings.Join(natsURLs, ","), 2, 3
		workers[i] = launch(t, role{Daemon: &options})
		urls[i], _ = workers[i].addresses(t)
	}
	balanced := func() {
		eventually(t, "each worker has one partition", func() bool {
			return !slices.ContainsFunc(urls[:], func(url string) bool {
				_, page, _ := request(t.Context(), http.MethodGet, url+"/metrics", "", nil)
				return strings.Count(string(page), "\nmonitord_lag_messages{") != 1 || strings.Count(string(page), "\nmonitord_partition_up{") != 1
			})
		})
		time.Sleep(time.Second)
	}
	join(0)
	join(1)

	js := natsClient(t, strings.Join(natsURLs, ","))
	var sent atomic.Int64
	var enough atomic.Bool
	done := make(chan struct{})
	go func() {
		defer close(done)
		for !enough.Load() && t.Context().Err() == nil {
			if retry(t.Context(), always, func() error {
				ctx, cancel := context.WithTimeout(t.Context(), time.Second)
				defer cancel()
				return publish(ctx, "", js, int(sent.Load()), rows)
			}) == nil {
				sent.Add(1)
			}
			time.Sleep(5 * time.Millisecond)
		}
	}()
	fail := func(what string, survivor int, failure func()) {
		balanced()
		failure()
		started := time.Now()
		flush(t, urls[survivor])
		t.Logf("%s: counted and published again after %.1f s", what, time.Since(started).Seconds())
	}
	for victim := range workers {
		fail("a worker killed", 1-victim, workers[victim].kill)
		join(victim)

		fail("a worker paused", 1-victim, func() { testenv.OK(workers[victim].Process.Signal(syscall.SIGSTOP)) })
		time.Sleep(2 * time.Second)
		testenv.OK(workers[victim].Process.Signal(syscall.SIGCONT))

		for _, name := range []string{stream.Observations, stream.Decisions} {
			var leader string
			eventually(t, "all replicas are current", func() bool {
				s, err := js.Stream(t.Context(), name)
				if err != nil {
					return false
				}
				cluster := s.CachedInfo().Cluster
				leader = cluster.Leader
				return leader != "" && len(cluster.Replicas) == 2 && cluster.Replicas[0].Current && cluster.Replicas[1].Current
			})
			fail("the leader of "+name+" killed", victim, nodes[leader].kill)
			nodes[leader] = launch(t, nodeRoles[leader])
		}
	}
	balanced()
	enough.Store(true)
	<-done
	for _, url := range urls {
		matchReplay(t, url, spread, int(sent.Load()), rows)
	}
	wantVerified(t, fetch[api.Verifications](t, http.MethodPost, urls[0]+"/api/v1/verify").Partitions)
}
