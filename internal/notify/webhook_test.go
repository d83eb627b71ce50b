package notify

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/result"
)

const (
	newKey = "whsec_bmV3LW5ldy1uZXctbmV3LW5ldy1uZXctbmV3LW5ldy0="
	oldKey = "whsec_b2xkLW9sZC1vbGQtb2xkLW9sZC1vbGQtb2xkLW9sZC0="

	latency = "monitors: [{name: latency, by: [host], model: {type: rank}, detect: {}, notify: [%s]}]\n"
	hookA   = `
receivers:
  - name: a
    webhook:
      url: http://user:hush1@a.test/hush2?key=hush3
      secret: ` + newKey + `
      old_secret: ` + oldKey + `
      headers: {X-Team: hush4}
`
	hookB = "  - {name: b, webhook: {url: 'http://b.test', token: hush5, secret: " + newKey + "}}\n"
)

var (
	oneHook  = fmt.Sprintf(latency, "a") + hookA
	twoHooks = fmt.Sprintf(latency, "a, b") + hookA + hookB
)

func idOf(call request) string { return call.Header.Get(webhooks.HeaderWebhookID) }

func (r *rig) wantDelivered(host string, want ...string) {
	r.t.Helper()
	var got []string
	for _, call := range r.sent(host) {
		if call.status/100 == 2 {
			got = append(got, idOf(call))
		}
	}
	if !slices.Equal(got, want) {
		r.t.Errorf("%s took %v, want %v", host, got, want)
	}
}

func TestEachAttemptIsSignedAfreshUnderOneID(t *testing.T) {
	withRig(t, oneHook, func(r *rig) {
		start := time.Now()
		r.answerWith(func(call request, _ http.Header) int {
			for _, key := range []string{newKey, oldKey} {
				if verifier, _ := webhooks.NewWebhook(key); verifier.Verify(call.body, call.Header) != nil {
					r.t.Errorf("the signature of %v fails", call.Header)
				}
			}
			if time.Since(start) < time.Hour {
				return http.StatusInternalServerError
			}
			return http.StatusNoContent
		})
		id := r.decide(decision.Alarm, "web-1")
		r.wantStatus(Status{Receiver: "a", Pending: 1, Failing: true})
		r.pass(2 * time.Hour)
		r.wantDelivered("a.test", id)
		r.wantStatus(Status{Receiver: "a"})

		calls := r.sent("a.test")
		if len(calls) < 10 || len(calls) > 25 {
			r.t.Errorf("%d attempts in an hour", len(calls))
		}
		for _, call := range calls {
			var record result.Record
			testenv.Check(r.t, json.Unmarshal(call.body, &record))
			_, password, _ := call.BasicAuth()
			if idOf(call) != id || record.ID != id || call.URL.RequestURI() != "/hush2?key=hush3" || password != "hush1" || call.Header.Get("X-Team") != "hush4" {
				r.t.Errorf("sent %v %v %s", call.URL, call.Header, call.body)
			}
		}
		if held := r.store.Bounds(storePrefix + "a").Len(); held != 0 {
			r.t.Errorf("the outbox still holds %d", held)
		}
	})
}

func TestDeadReceiverDelaysNoOtherAndLosesNothing(t *testing.T) {
	for _, failure := range []int{refuseConnection, hang, http.StatusServiceUnavailable, http.StatusUnauthorized, http.StatusFound} {
		withRig(t, twoHooks, func(r *rig) {
			r.answerWith(func(call request, header http.Header) int {
				if header.Set("Location", "http://b.test"); call.URL.Host == "a.test" {
					return failure
				}
				return http.StatusOK
			})
			var ids []string
			for range pageSize + 5 {
				ids = append(ids, r.decide(decision.Alarm, "web-1"))
			}
			r.wantDelivered("b.test", ids...)
			r.pass(time.Minute)
			r.restart(10 * 24 * time.Hour)
			r.pass(time.Minute)
			r.wantStatus(Status{Receiver: "a", Pending: pageSize + 5, Failing: true}, Status{Receiver: "b"})

			r.answerAll(http.StatusOK)
			r.pass(3 * time.Minute)
			r.wantDelivered("a.test", ids...)
			r.wantDelivered("b.test", ids...)
			if log := r.log.String(); strings.Contains(log, "hush") || strings.Contains(log, "whsec") || !strings.Contains(log, "a.test") {
				r.t.Errorf("the log holds a secret, or doesn't name the server: %s", log)
			}
		})
	}
}

func TestRefusedMessageHoldsBackOnlyItsOwnHypothesis(t *testing.T) {
	withRig(t, oneHook, func(r *rig) {
		r.answerWith(func(call request, _ http.Header) int {
			if idOf(call) == "d1" {
				return http.StatusBadRequest
			}
			return http.StatusOK
		})
		alarm, resolution := r.decide(decision.Alarm, "web-1"), r.decide(decision.Resolved, "web-1")
		other := r.decide(decision.Alarm, "web-2")
		r.wantDelivered("a.test", other)
		r.restart(0)
		r.answerAll(http.StatusOK)
		r.pass(time.Minute)
		r.wantDelivered("a.test", other, alarm, resolution)
	})
}

func TestRetryAfterIsHeeded(t *testing.T) {
	for name, value := range map[string]func() string{
		"seconds": func() string { return "600" },
		"date":    func() string { return time.Now().Add(10 * time.Minute).UTC().Format(http.TimeFormat) },
	} {
		withRig(t, oneHook, func(r *rig) {
			r.answerWith(func(_ request, header http.Header) int {
				header.Set("Retry-After", value())
				return http.StatusTooManyRequests
			})
			r.decide(decision.Alarm, "web-1")
			r.decide(decision.Alarm, "web-2")
			r.pass(19 * time.Minute)
			if calls := r.sent("a.test"); len(calls) != 2 {
				r.t.Errorf("%s: %d requests", name, len(calls))
			}
		})
	}
}

func TestGoneEndpointIsLeftAloneUntilAReload(t *testing.T) {
	withRig(t, oneHook, func(r *rig) {
		r.answerAll(http.StatusGone)
		first, second := r.decide(decision.Alarm, "web-1"), r.decide(decision.Alarm, "web-2")
		r.answerAll(http.StatusOK)
		r.pass(time.Hour)
		r.wantDelivered("a.test")
		r.stop()
		r.run()
		r.wantDelivered("a.test", first, second)
	})
}

func TestOutboxIsBoundedByAge(t *testing.T) {
	withRig(t, oneHook, func(r *rig) {
		r.answerAll(refuseConnection)
		r.decide(decision.Alarm, "web-1")
		r.pass(giveUpAfter - time.Hour)
		young := r.decide(decision.Alarm, "web-2")
		r.wantStatus(Status{Receiver: "a", Pending: 2, Failing: true})
		r.pass(2 * time.Hour)
		r.answerAll(http.StatusOK)
		r.pass(time.Minute)
		r.wantDelivered("a.test", young)
		r.wantStatus(Status{Receiver: "a", Abandoned: 1})
	})
}
