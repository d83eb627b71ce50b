package interop

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/monitord/monitord/internal/api"
	"github.com/monitord/monitord/internal/base/testenv"
)

type alert struct {
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
	StartsAt    time.Time         `json:"startsAt"`
	UpdatedAt   time.Time         `json:"updatedAt"`
}

// An inbox takes webhooks, and notes one member of each.
type inbox struct {
	url  string
	mu   sync.Mutex
	seen []string
}

func newInbox(t *testing.T, member string) *inbox {
	box := &inbox{}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var body map[string]jsontext.Value
		if err := json.UnmarshalRead(r.Body, &body); err == nil {
			box.mu.Lock()
			defer box.mu.Unlock()
			box.seen = append(box.seen, strings.Trim(string(body[member]), `"`))
		}
	}))
	t.Cleanup(server.Close)
	box.url = server.URL
	return box
}

func (b *inbox) holds(want ...string) func() bool {
	return func() bool {
		b.mu.Lock()
		defer b.mu.Unlock()
		return slices.Equal(slices.Compact(slices.Clone(b.seen)), want) // a delivery may be repeated
	}
}

const alertmanagerConfig = `
route:
  receiver: nobody
  routes:
    - {matchers: [alertname = MonitordAlarm, severity = page], receiver: pager, group_wait: 0s, group_interval: 1s}
receivers:
  - name: nobody
  - {name: pager, webhook_configs: [{url: %q}]}
`

const alertingConfig = `
monitors:
  - name: latency
    by: [k8s.pod]
    model: {type: gaussian, sd: 1}
    detect: {false_alarm_every: 1000000}
    notify: [dead, pager, hook]
receivers:
  - {name: dead, webhook: {url: %[1]q, secret: %[2]s}}
  - {name: hook, webhook: {url: %[3]q, secret: %[2]s}}
  - {name: pager, alertmanager: {url: %[4]q, resend: 1s, stale_after: 2s, labels: {severity: page}}}
`

func TestAlarmFiresIsResentAndResolves(t *testing.T) {
	t.Parallel()
	path, pager, hook := program(t, "prometheus-alertmanager", "alertmanager"), newInbox(t, "status"), newInbox(t, "verdict")
	alertmanager := serve(t, path, fmt.Sprintf(alertmanagerConfig, pager.url), "--cluster.listen-address=", "--storage.path="+t.TempDir())
	dead := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(dead.Close)
	dir, yaml := t.TempDir(), fmt.Sprintf(alertingConfig, dead.URL, "whsec_"+strings.Repeat("A", 32), hook.url, alertmanager)
	d := startDaemon(t, dir, yaml)

	rng := rand.New(rand.NewPCG(1, 2))
	observe := func(count int, mean float64) {
		var body []byte
		for range count {
			body = fmt.Appendf(body, `{"k8s":{"pod":"web \"1\""},"value":%g}`+"\n", mean+rng.NormFloat64())
		}
		testenv.Check(t, d.Ingest(t.Context(), "latency", "", body))
	}
	firing := func(name string) (found alert) {
		for _, a := range get[[]alert](t, alertmanager+"/api/v2/alerts") {
			if a.Labels["alertname"] == name {
				found = a
			}
		}
		return found
	}

	observe(200, 0)
	observe(30, 3)
	eventually(t, "the alarm pages", pager.holds("firing"))
	first := firing("MonitordAlarm")
	id := get[api.Decisions](t, d.URL()+"/api/v1/decisions").Decisions[0].ID
	labels := map[string]string{"alertname": "MonitordAlarm", "monitor": "latency", "k8s_pod": `web "1"`, "severity": "page"}
	if !maps.Equal(first.Labels, labels) || first.Annotations["id"] != id || !strings.Contains(first.Annotations["summary"], "risen") {
		t.Errorf("the alert is %+v", first)
	}
	eventually(t, "it is resent", func() bool { return firing("MonitordAlarm").UpdatedAt.After(first.UpdatedAt) })
	eventually(t, "the silence is reported", func() bool { return firing("MonitordAlarmStale").Labels != nil })

	testenv.Check(t, d.Close())
	restarted := time.Now()
	d = startDaemon(t, dir, yaml)
	eventually(t, "it is resent after a restart", func() bool { return firing("MonitordAlarm").UpdatedAt.After(restarted) })
	eventually(t, "the source is back, still bad", func() bool {
		observe(1, 3)
		time.Sleep(200 * time.Millisecond)
		return firing("MonitordAlarmStale").Labels == nil
	})
	if now := firing("MonitordAlarm"); !now.StartsAt.Equal(first.StartsAt) || !pager.holds("firing")() {
		t.Errorf("the alarm did not fire throughout: it is now %+v", now)
	}

	observe(300, 0)
	eventually(t, "the page is resolved", pager.holds("firing", "resolved"))
	eventually(t, "the webhook has both decisions", hook.holds("alarm", "resolved"))
	eventually(t, "nothing fires", func() bool { return len(get[[]alert](t, alertmanager+"/api/v2/alerts")) == 0 })
}
