package notify

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/internal/result"
	"github.com/monitord/monitord/store"
)

var twoPeers = fmt.Sprintf(latency, "pager") + `
receivers:
  - name: pager
    alertmanager: {url: [http://a.test/prefix/, http://b.test], labels: {severity: page}}
`

// alertsAt plays back what a peer has taken since some time, and lists what fires there now and what was ever resolved.
func (r *rig) alertsAt(host string, since time.Time) (firing, resolved []string) {
	ends := map[string]time.Time{}
	for _, call := range r.sent(host) {
		if call.status != http.StatusOK || call.at.Before(since) {
			continue
		}
		var alerts []postable
		testenv.Check(r.t, json.Unmarshal(call.body, &alerts))
		for _, a := range alerts {
			name := a.Labels["alertname"] + " " + a.Labels["host"]
			if a.StartsAt.IsZero() || a.EndsAt.Before(a.StartsAt) || a.Labels["severity"] != "page" || a.Annotations["summary"] == "" {
				r.t.Errorf("sent %+v", a)
			}
			if ends[name] = a.EndsAt; !a.EndsAt.After(call.at) {
				resolved = append(resolved, name)
			}
		}
	}
	maps.DeleteFunc(ends, func(_ string, end time.Time) bool { return !end.After(time.Now()) })
	return slices.Sorted(maps.Keys(ends)), resolved
}

func (r *rig) wantFiring(host string, want ...string) {
	r.t.Helper()
	if got, _ := r.alertsAt(host, time.Time{}); !slices.Equal(got, want) {
		r.t.Errorf("firing at %s: %q, want %q", host, got, want)
	}
}

// wantResent checks what a peer that lost its memory a minute ago would know.
func (r *rig) wantResent(host string, want ...string) {
	r.t.Helper()
	if got, _ := r.alertsAt(host, time.Now().Add(-time.Minute)); !slices.Equal(got, want) {
		r.t.Errorf("resent to %s: %q, want %q", host, got, want)
	}
}

func (r *rig) wantNeverResolved(name string) {
	r.t.Helper()
	if _, resolved := r.alertsAt("a.test", time.Time{}); slices.Contains(resolved, name) {
		r.t.Errorf("%s was resolved", name)
	}
}

const (
	alarm1, alarm2 = "MonitordAlarm web-1", "MonitordAlarm web-2"
	stale1         = "MonitordAlarmStale web-1"
)

func TestAlarmIsResentAcrossRestartsUntilItResolves(t *testing.T) {
	withRig(t, twoPeers, func(r *rig) {
		r.decide(decision.Alarm, "web-1")
		r.decide(decision.Alarm, "web-2")
		r.wantFiring("a.test", alarm1, alarm2)
		r.wantFiring("b.test", alarm1, alarm2)
		if path := r.sent("a.test")[0].URL.Path; path != "/prefix/api/v2/alerts" {
			r.t.Errorf("posted to %s", path)
		}
		r.pass(2*time.Hour, "web-1", "web-2")
		r.restart(3 * time.Minute)
		r.wantResent("a.test", alarm1, alarm2)
		r.wantNeverResolved(alarm1)

		r.decide(decision.Resolved, "web-1")
		r.wantFiring("a.test", alarm2)
		r.pass(time.Hour, "web-2")
		r.wantResent("a.test", alarm2)
		if _, resolved := r.alertsAt("a.test", time.Time{}); len(resolved) < 5 || len(resolved) > 6 {
			r.t.Errorf("the resolution was sent %d times", len(resolved))
		}
		r.decide(decision.Alarm, "web-1")
		r.wantFiring("a.test", alarm1, alarm2)
	})
}

func TestSilenceIsNotRecovery(t *testing.T) {
	for _, others := range [][]string{nil, {"web-2"}} {
		withRig(t, twoPeers, func(r *rig) {
			r.decide(decision.Alarm, "web-1")
			r.pass(4*time.Minute, others...)
			r.wantResent("a.test", alarm1)
			r.pass(6*time.Minute, others...)
			r.wantResent("a.test", alarm1, stale1)
			if others == nil {
				r.restart(2 * time.Minute)
				r.wantResent("a.test", alarm1, stale1)
			}
			r.pass(2*time.Minute, "web-1")
			r.wantFiring("a.test", alarm1)
			r.wantNeverResolved(alarm1)
		})
	}
}

func TestStaleAlertEndsWithItsAlarm(t *testing.T) {
	for _, restart := range []bool{false, true} {
		withRig(t, twoPeers, func(r *rig) {
			r.decide(decision.Alarm, "web-1")
			r.pass(10*time.Minute, "web-2")
			if restart {
				r.restart(0)
			}
			if r.decide(decision.Resolved, "web-1"); restart {
				r.pass(8 * time.Minute)
			}
			r.wantFiring("a.test")
		})
	}
}

func TestStoppedEngineIsNotRecovery(t *testing.T) {
	withRig(t, twoPeers, func(r *rig) {
		r.decide(decision.Alarm, "web-1")
		r.change(func() { r.engineDown, r.firing = true, nil })
		r.pass(3 * lease)
		r.wantResent("a.test", alarm1)
	})
}

func TestAlarmEndsWithItsMonitorOrRoute(t *testing.T) {
	for name, end := range map[string]func(*rig){
		"restarted": func(r *rig) { r.firing = nil },
		"archived":  func(r *rig) { r.status.ArchivedBy = catalog.Archive },
		"rerouted":  func(r *rig) { r.status.Config = &config.Monitor{Name: "latency"} },
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, twoPeers, func(r *rig) {
				r.decide(decision.Alarm, "web-1")
				r.stop()
				end(r)
				r.run()
				r.wantFiring("a.test")
			})
		})
	}
}

func TestDeadPeerDelaysNoOtherAndCatchesUp(t *testing.T) {
	for _, failure := range []int{refuseConnection, hang, http.StatusBadRequest} {
		withRig(t, twoPeers, func(r *rig) {
			r.answerWith(func(call request, _ http.Header) int {
				if call.URL.Host == "a.test" {
					return failure
				}
				return http.StatusOK
			})
			r.decide(decision.Alarm, "web-1")
			r.decide(decision.Alarm, "web-2")
			r.decide(decision.Resolved, "web-1")
			r.decide(decision.Invalid, "web-3")
			const invalid = "MonitordDecision web-3"
			r.wantFiring("b.test", alarm2, invalid)
			r.pass(2*lease, "web-2")
			r.restart(0)
			r.pass(time.Minute, "web-2")
			r.wantStatus(Status{Receiver: "pager", Pending: 4, Failing: true})

			r.answerAll(http.StatusOK)
			r.pass(2*time.Minute, "web-2")
			r.wantFiring("a.test", alarm2, invalid)
			r.wantFiring("b.test", alarm2)
			r.wantStatus(Status{Receiver: "pager"})
			r.pass(lease, "web-2")
			r.wantFiring("a.test", alarm2)
		})
	}
}

func TestBlindedMonitorLeavesNoTrace(t *testing.T) {
	withRig(t, twoPeers, func(r *rig) {
		r.change(func() { r.status.Config.Blinded = true })
		r.decide(decision.Alarm, "web-1")
		r.decide(decision.Invalid, "web-2")
		r.pass(time.Hour)
		if len(r.sent("a.test")) > 0 || r.store.Bounds(storePrefix+"pager").Next > 1 || r.log.Len() > 0 {
			r.t.Errorf("a request, an entry or a log line: %s", &r.log)
		}
	})
}

func TestKeyFieldsBecomeDistinctValidLabels(t *testing.T) {
	r := result.Record{Monitor: "m", Finding: &result.Finding{}, Key: intake.Key{
		"a.b": "1", "a_b": "2", "monitor": "3", "severity": "4", "5xx": "5", "größe": `"{{x}}"`, "verdict": "7",
	}}
	got := describe(&config.Alertmanager{Labels: map[string]string{"severity": "page"}}, alarmAlert, r, "", time.Time{}).Labels
	want := map[string]string{
		"alertname": alarmAlert, "monitor": "m", "severity": "page",
		"a_b": "1", "key_a_b": "2", "key_monitor": "3", "key_severity": "4", "key_5xx": "5", "gr__e": `"{{x}}"`, "key_verdict": "7",
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

// The literals pin the stored format.
func TestOutboxOfTheFirstFormatIsDelivered(t *testing.T) {
	withRig(t, oneHook, func(r *rig) {
		r.stop()
		var batch store.Batch
		for _, id := range []string{"owed", "done", "new"} {
			batch.Append("notify/a", []byte(`{"queued":"2000-01-01T00:00:00Z","summary":"Alarm.","record":`+
				`{"type":"decision","id":"`+id+`","monitor":"latency","key":{},"n":9,"verdict":"alarm","log_e":9.5}}`))
		}
		batch.SetValue("notify/a", []byte(`{"a":{"next":3,"owed":[1]}}`))
		testenv.Check(r.t, r.store.Commit(&batch))
		r.run()
		r.wantDelivered("a.test", "owed", "new")
	})
}
