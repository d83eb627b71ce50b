package interop

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/monitord/monitord/internal/api"
	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/base/wait"
)

// A version is how a service's canary behaves.
type version struct{ share, failing, slow float64 }

var (
	healthy = version{share: 0.2, failing: 0.01, slow: 0.02}
	absent  = version{}
)

// A rollout replaces one canary by another, and asks a gate on one field about it.
type rollout struct {
	before, after version
	field         string
	want          api.GateVerdict
}

var rollouts = []rollout{
	{healthy, version{0.2, 0.5, 0.02}, "errors", api.Fail},
	{healthy, version{0.2, 0.01, 0.3}, "slow", api.Fail},
	{absent, healthy, "errors", api.Pass},
	{version{0.2, 0.5, 0.5}, healthy, "slow", api.Pass},
}

// shop serves the metrics of services that each get so many requests a second.
func shop(t *testing.T, canaries []atomic.Pointer[version], rate int) (host string) {
	registry := prometheus.NewRegistry()
	with := promauto.With(registry)
	requests := with.NewCounterVec(prometheus.CounterOpts{Name: "requests_total"}, []string{"service", "track", "code"})
	seconds := with.NewHistogramVec(prometheus.HistogramOpts{Name: "request_seconds"}, []string{"service", "track"})
	ctx, cancel := context.WithCancel(t.Context())
	var traffic sync.WaitGroup
	t.Cleanup(func() { cancel(); traffic.Wait() })
	traffic.Go(func() {
		for random := rand.New(rand.NewPCG(1, 2)); wait.For(ctx, time.Second/20); {
			for i := range rate / 20 * len(canaries) {
				service, track, v := fmt.Sprint("s", i%len(canaries)), "stable", &healthy
				if canary := canaries[i%len(canaries)].Load(); random.Float64() < canary.share {
					track, v = "canary", canary
				}
				requests.WithLabelValues(service, track, map[bool]string{true: "500", false: "200"}[random.Float64() < v.failing]).Inc()
				seconds.WithLabelValues(service, track).Observe(map[bool]float64{true: 1.5, false: 0.3}[random.Float64() < v.slow])
			}
		}
	})
	server := httptest.NewServer(promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

const releaseSource = `
sources:
  - name: shop
    prometheus:
      url: %s
      counters: {errors: 'requests_total{code="500"}', errors_of: requests_total}
      histograms: {slow: {buckets: request_seconds_bucket, above: 1}}
      by: [service, track]
      %s
monitors:
`

const releaseMonitor = `
  - name: s%d
    source: shop
    where: {service: [s%[1]d]}
    fields: {value: %s, count: %[2]s_of, arm: track}
    arms: {control: stable, treatment: canary, allocation: 0.2}
    model: {type: bernoulli}
    test: {alternative: greater, margin: 0.03, alpha: 0.001}
    gate: {worse: above}
`

// The long form has the source's default timing and scrapes every 15 s, and takes up to ten minutes.
// Its releases begin at times spread over a step.
func TestAReleaseIsJudgedOnItsOwnTraffic(t *testing.T) {
	t.Parallel()
	path := program(t, "prometheus")
	scrape, step, timing, rate := 250*time.Millisecond, time.Second, "every: 1s\n      delay: 2s", 4000
	if testenv.Long() {
		scrape, step, timing, rate = 15*time.Second, time.Minute, "", 200
	}
	canaries := make([]atomic.Pointer[version], len(rollouts)*testenv.Runs(1, 6))
	var monitors strings.Builder
	for i := range canaries {
		canaries[i].Store(&rollouts[i%len(rollouts)].before)
		fmt.Fprintf(&monitors, releaseMonitor, i, rollouts[i%len(rollouts)].field)
	}
	targets := fmt.Sprintf("scrape_configs: [{job_name: shop, scrape_interval: %s, static_configs: [{targets: [%q]}]}]", scrape, shop(t, canaries, rate))
	url := serve(t, path, targets, "--storage.tsdb.path="+t.TempDir())
	d := startDaemon(t, t.TempDir(), fmt.Sprintf(releaseSource, url, timing)+monitors.String())
	// Once a step is counted, those on their way hold nothing but the predecessors' traffic.
	eventually(t, "a step is counted", func() bool { return testenv.Must(d.Monitors(t.Context()))[0].Accepted > 0 })

	var releases sync.WaitGroup
	for i := range canaries {
		releases.Go(func() {
			r := &rollouts[i%len(rollouts)]
			time.Sleep(step * time.Duration(i) / time.Duration(len(canaries)))
			canaries[i].Store(&r.after)
			began, answer := time.Now(), api.Gate{Verdict: api.Undecided}
			for answer.Verdict == api.Undecided && time.Since(began) < patience() {
				time.Sleep(step / 20)
				response, err := http.Post(fmt.Sprintf("%s/api/v1/monitors/s%d/gate?release=v2", d.URL(), i), "", nil)
				testenv.OK(err)
				testenv.OK(json.UnmarshalRead(response.Body, &answer))
				response.Body.Close()
			}
			t.Logf("%+v after %+v: %v in %.0f s", r.after, r.before, answer.Verdict, time.Since(began).Seconds())
			if answer.Verdict != r.want {
				t.Errorf("release %d: %+v, want %v", i, answer, r.want)
			}
		})
	}
	releases.Wait()
}
