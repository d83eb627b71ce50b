//go:build linux

package daemon

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/monitord/monitord/internal/api"
	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/stream"
)

// cpu is the processor time that the process has used.
func (p *process) cpu() time.Duration {
	stat := string(testenv.Must(os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.Process.Pid))))
	var user, system time.Duration
	testenv.Must(fmt.Sscan(strings.Join(strings.Fields(stat[strings.LastIndex(stat, ")"):])[12:14], " "), &user, &system))
	return (user + system) * time.Second / 100
}

// BenchmarkWorkers publishes the same rows on four sources to one worker, and to four. The NATS is a process of its own.
func BenchmarkWorkers(b *testing.B) {
	const sources = 4
	yaml := "monitors:\n"
	for i := range sources {
		yaml += fmt.Sprintf("  - {name: s%d, by: [key], model: {type: gaussian, sd: 1}}\n", i)
	}
	// busiest returns the processor time of the worker that took the most.
	busiest := func(workers, messages int, body func() []byte) time.Duration {
		node := launch(b, role{Node: &nodeOptions{Dir: b.TempDir()}})
		defer node.kill()
		natsURL, _ := node.addresses(b)
		processes, urls, spent := make([]*process, workers), make([]string, workers), make([]time.Duration, workers)
		for i := range processes {
			options := testOptions(b, yaml)
			options.NATSURL, options.Partitions = natsURL, workers
			processes[i] = launch(b, role{Daemon: &options})
			defer processes[i].kill()
			urls[i], _ = processes[i].addresses(b)
		}
		eventually(b, "each worker has one partition", func() bool {
			time.Sleep(200 * time.Millisecond)
			return !slices.ContainsFunc(urls, func(url string) bool {
				_, page, _ := request(b.Context(), http.MethodGet, url+"/metrics", "", nil)
				return strings.Count(string(page), "\nmonitord_lag_messages{") != 1
			})
		})
		js := natsClient(b, natsURL)
		defer js.Conn().Close()
		for i, p := range processes {
			spent[i] = -p.cpu()
		}
		for i := range messages {
			if subject := fmt.Sprint(stream.ObservationPrefix, "s", i%sources); i%500 == 0 || i == messages-1 {
				testenv.Must(js.Publish(patient(b), subject, body()))
			} else {
				testenv.OK(js.Conn().Publish(subject, body()))
			}
		}
		eventually(b, "all is counted", func() bool {
			time.Sleep(500 * time.Millisecond)
			return fetch[api.Health](b, http.MethodGet, urls[0]+"/api/v1/status").Lag == 0
		})
		for i, p := range processes {
			spent[i] += p.cpu()
		}
		b.Log(spent)
		return slices.Max(spent)
	}
	for rows, messages := range map[int]int{1: 400_000, 100: 50_000} {
		b.Run(fmt.Sprint(rows, "-a-message"), func(b *testing.B) {
			var one, four time.Duration
			for b.Loop() {
				maker := newRowMaker(1000)
				body := func() []byte { return maker.body(rows) }
				one, four = one+busiest(1, messages, body), four+busiest(4, messages, body)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(one.Seconds(), "one-cpu-s")
			b.ReportMetric(four.Seconds()/one.Seconds(), "busiest-of-four/one")
		})
	}
}
