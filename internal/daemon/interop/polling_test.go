package interop

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/outbound"
	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/source/poll"
)

// pollUntilNow returns the rows of every step that is ready. Status may end the poll early, by returning false.
func pollUntilNow(t *testing.T, url, settings string, status func(error) bool) (rows string) {
	c, err := config.Parse("", fmt.Appendf(nil, "sources: [{name: s, prometheus: {url: %q, delay: 0s, %s}}]", url, settings))
	testenv.Check(t, err)
	source := c.Sources[0].Prometheus
	ctx, cancel := context.WithTimeout(t.Context(), patience())
	defer cancel()
	end := poll.Newest(source)
	testenv.Check(t, poll.Run(ctx, source, testenv.Must(outbound.New(source.URL, source.Credentials)), time.Time{}, func(step poll.Step) error {
		if rows += string(step.Body); !step.Time.Before(end) {
			cancel()
		}
		return nil
	}, func(err error) {
		if err != nil && (status == nil || !status(err)) {
			cancel()
		}
	}))
	return rows
}

// tenSamples are a minute apart and on the ends of steps, an hour ago. Unit is that of their times.
func tenSamples(unit time.Duration) (text string) {
	for i := range 10 {
		at := time.Now().Truncate(time.Minute).Add(time.Duration(i-60) * time.Minute)
		text += fmt.Sprintf("load %d %d\n", i+1, at.UnixNano()/int64(unit))
	}
	return text
}

func prometheusWith(t *testing.T, openMetrics string) (url string) {
	data := t.TempDir()
	out, err := exec.Command(program(t, "promtool"), "tsdb", "create-blocks-from", "openmetrics", file(t, openMetrics+"# EOF\n"), data).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return serve(t, program(t, "prometheus"), "{}", "--storage.tsdb.path="+data)
}

const lastTwoHours = "query: load, backfill: 2h"

func wantTenRows(t *testing.T, rows string) {
	t.Helper()
	if n := strings.Count(rows, "\n"); n != 10 {
		t.Errorf("%d rows of 10 samples:\n%s", n, rows)
	}
}

func TestABareSelectorGivesEachSampleOnce(t *testing.T) {
	t.Parallel()
	t.Run("Prometheus", func(t *testing.T) {
		wantTenRows(t, pollUntilNow(t, prometheusWith(t, tenSamples(time.Second)), lastTwoHours, nil))
	})
	t.Run("VictoriaMetrics", func(t *testing.T) {
		path, free := program(t, "victoria-metrics"), testenv.Must(net.Listen("tcp", "127.0.0.1:0"))
		free.Close()
		url := "http://" + launch(t, regexp.MustCompile(`starting http server at http://(127\.0\.0\.1:\d+)`), path,
			"-storageDataPath="+t.TempDir(), "-httpListenAddr="+free.Addr().String())
		eventually(t, "the samples are taken", func() bool {
			response, err := http.Post(url+"/api/v1/import/prometheus", "text/plain", strings.NewReader(tenSamples(time.Millisecond)))
			return err == nil && response.Body.Close() == nil
		})
		eventually(t, "they can be read", func() bool { return strings.Contains(pollUntilNow(t, url, lastTwoHours, nil), `"value":10`) })
		wantTenRows(t, pollUntilNow(t, url, lastTwoHours, nil))

		var failure error
		pollUntilNow(t, url, `query: 'histogram_fraction(0, 1, load)', backfill: 2h`, func(err error) bool { failure = err; return false })
		if !strings.Contains(fmt.Sprint(failure), "histogram_fraction") {
			t.Errorf("the error has lost its text: %v", failure)
		}
	})
}

func TestARemoteReadOutageLosesNoStep(t *testing.T) {
	t.Parallel()
	var down atomic.Bool
	down.Store(true)
	remote := httputil.NewSingleHostReverseProxy(testenv.Must(url.Parse(prometheusWith(t, tenSamples(time.Second)))))
	link := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if down.Load() {
			http.Error(w, "down", http.StatusBadGateway)
		} else {
			remote.ServeHTTP(w, r)
		}
	}))
	defer link.Close()
	front := serve(t, program(t, "prometheus"), fmt.Sprintf("remote_read: [{url: %s/api/v1/read}]", link.URL), "--storage.tsdb.path="+t.TempDir())
	failures, outage := 0, testenv.Runs(2, 7) // seven attempts take two minutes
	wantTenRows(t, pollUntilNow(t, front, "query: load, backfill: 1h1m", func(error) bool {
		failures++
		down.Store(failures < outage)
		return true
	}))
	if failures < outage {
		t.Errorf("%d failures were reported", failures)
	}
}

func TestClassicAndNativeHistogramsGiveExactCounts(t *testing.T) {
	t.Parallel()
	registry := prometheus.NewRegistry()
	histograms := []prometheus.Histogram{
		promauto.With(registry).NewHistogram(prometheus.HistogramOpts{Name: "classic"}),
		promauto.With(registry).NewHistogram(prometheus.HistogramOpts{Name: "native", NativeHistogramBucketFactor: 1.1}),
	}
	var scrapes atomic.Int64
	target := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// What comes before the first scrape is history.
		for _, seconds := range map[int64][]float64{1: {9}, 3: {0.1, 0.5, 0.51}, 4: {0.2, 70}}[scrapes.Add(1)] {
			for _, h := range histograms {
				h.Observe(seconds)
			}
		}
		promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(w, r)
	}))
	defer target.Close()
	url := serve(t, program(t, "prometheus"),
		fmt.Sprintf("scrape_configs: [{job_name: j, scrape_interval: 500ms, static_configs: [{targets: [%q]}]}]", target.Listener.Addr()),
		"--storage.tsdb.path="+t.TempDir(), "--enable-feature=native-histograms")
	eventually(t, "the last step is over", func() bool { return scrapes.Load() > 7 })

	const source = "every: 1s, backfill: 2m, histograms: {slow: {buckets: %s, above: %g}}"
	for _, name := range []string{"classic_bucket", "native"} {
		slow, all := 0, 0
		for _, match := range regexp.MustCompile(`"slow":(\d),"slow_of":(\d)`).FindAllStringSubmatch(pollUntilNow(t, url, fmt.Sprintf(source, name, 0.5), nil), -1) {
			slow, all = slow+int(match[1][0]-'0'), all+int(match[2][0]-'0')
		}
		var failure error
		pollUntilNow(t, url, fmt.Sprintf(source, name, 0.505), func(err error) bool { failure = err; return false })
		if slow != 2 || all != 5 || !strings.Contains(fmt.Sprint(failure), "set above to") {
			t.Errorf("%s: %d of %d are slow; with a bound that it lacks: %v", name, slow, all, failure)
		}
	}
}
