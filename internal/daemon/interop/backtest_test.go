package interop

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/offline/backtest"
)

// twoOutages has five hours of latency for two services, a sample a minute up to the near future. That of pay had an
// outage from minute 150 to minute 170. That of shop has one from minute 280 on.
func twoOutages(t *testing.T) (url string, start time.Time) {
	var text strings.Builder
	start, random := time.Now().Truncate(time.Minute).Add(-300*time.Minute), rand.New(rand.NewPCG(1, 1))
	for _, service := range []string{"pay", "shop"} {
		for i := range 310 {
			value := 100 + 5*random.NormFloat64()
			if service == "pay" && i >= 150 && i < 170 || service == "shop" && i >= 280 {
				value *= 10
			}
			fmt.Fprintf(&text, "latency{service=%q} %v %d\n", service, value, start.Unix()+int64(60*i))
		}
	}
	return prometheusWith(t, text.String()), start
}

const latencyWatch = `
sources: [{name: latency, prometheus: {url: %q, query: latency, delay: 0s, backfill: 5h}}]
monitors: [{name: latency, by: [service], fields: {time: time}, model: {type: rank}, detect: {}%s}]
`

func TestABacktestOverPrometheusSetsAlarmsBesideARule(t *testing.T) {
	t.Parallel()
	url, start := twoOutages(t)
	c := testenv.Must(config.Parse("", fmt.Appendf(nil, latencyWatch, url, "")))
	test := testenv.Must(backtest.New(&c.Monitors[0], testenv.Must(backtest.NewRule("latency > 500", 5*time.Minute))))
	minute, done := func(i int) time.Time { return start.Add(time.Duration(i) * time.Minute) }, map[string]float64{}
	// It begins long before the series does, so that it takes several requests.
	refused, err := test.Poll(t.Context(), backtest.Range{
		Source: c.Sources[0].Prometheus, From: minute(-1800), To: minute(300),
		Progress: func(what string, share float64) { done[what] = share },
	})
	if err != nil || refused.Count > 0 || done["the series"] != 1 || done["the rule"] != 1 {
		t.Fatal(err, refused, done)
	}
	var got []string
	for _, s := range test.Finish() {
		for _, e := range append(s.Alarms, s.Alerts...) {
			got = append(got, fmt.Sprint(s.Key["service"], " ", s.Values, e.Start.Sub(start).Minutes(), e.End.Sub(start).Minutes(), e.Firing))
		}
	}
	const want = "pay 301 150 173 false; pay 301 155 170 false; shop 301 280 300 true; shop 301 285 300 true"
	if strings.Join(got, "; ") != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestABackfillNotifiesOnlyWhatIsFiringNow(t *testing.T) {
	t.Parallel()
	url, _ := twoOutages(t)
	posts := make(chan string, 10)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		posts <- string(testenv.Must(io.ReadAll(r.Body)))
	}))
	t.Cleanup(receiver.Close)
	d := startDaemon(t, t.TempDir(), fmt.Sprintf(latencyWatch+"receivers: [{name: hook, webhook: {url: %q, secret: whsec_%s}}]",
		url, ", notify: [hook]", receiver.URL, strings.Repeat("A", 32)))
	eventually(t, "a notification comes", func() bool { return len(posts) > 0 })
	if post := <-posts; !strings.Contains(post, `"service":"shop"`) || !strings.Contains(post, `"time":"`) {
		t.Errorf("got %s", post)
	}
	type log struct {
		Decisions []struct{} `json:"decisions"`
	}
	if decisions := get[log](t, d.URL()+"/api/v1/decisions").Decisions; len(decisions) != 1 {
		t.Errorf("%d decisions, want 1", len(decisions))
	}
}
