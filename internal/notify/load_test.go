package notify

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/base/outbound"
	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/internal/result"
	"github.com/monitord/monitord/store"
)

const slowAnswer = 50 * time.Millisecond

// burst queues decisions whose ids are their numbers, for a hundred hypotheses in turn.
func burst(st *store.Store, m *config.Monitor, decisions int) {
	var batch store.Batch
	for i := range decisions {
		Enqueue(&batch, m, result.Record{
			Type: result.TypeDecision, ID: strconv.Itoa(i), Monitor: m.Name, Key: intake.Key{"host": strconv.Itoa(i % 100)},
			Finding: &result.Finding{Verdict: decision.Invalid, Reason: "a guard"},
		})
	}
	testenv.OK(st.Commit(&batch))
}

func TestASlowEndpointGetsManyAtOnceAndEachHypothesisInOrder(t *testing.T) {
	const decisions = 2000
	for _, failOneIn := range []int{0, 100} {
		withRig(t, oneHook, func(r *rig) {
			random := rand.New(rand.NewPCG(1, 2))
			r.change(func() { r.takes = slowAnswer })
			r.answerWith(func(request, http.Header) int {
				if failOneIn > 0 && random.IntN(failOneIn) == 0 {
					return []int{http.StatusBadRequest, http.StatusTooManyRequests}[random.IntN(2)]
				}
				return http.StatusOK
			})
			burst(r.store, r.status.Config, decisions)
			if r.pass(decisions / 200 * time.Second); failOneIn > 0 {
				r.pass(5 * time.Minute)
			}
			r.wantStatus(Status{Receiver: "a"})

			calls, last, delivered := r.sent("a.test"), map[int]request{}, 0
			for i, call := range calls {
				id := testenv.Must(strconv.Atoi(idOf(call)))
				if before, ok := last[id%100]; ok {
					want := testenv.Must(strconv.Atoi(idOf(before)))
					if before.status == http.StatusOK {
						want += 100
					}
					if id != want || call.at.Sub(before.at) < slowAnswer {
						r.t.Fatalf("sent %d %v after %s", id, call.at.Sub(before.at), idOf(before))
					}
				}
				if i >= outbound.MaxRequests && call.at.Sub(calls[i-outbound.MaxRequests].at) < slowAnswer {
					r.t.Fatalf("more than %d requests at once", outbound.MaxRequests)
				}
				if last[id%100] = call; call.status == http.StatusOK {
					delivered++
				}
			}
			if delivered != decisions {
				r.t.Errorf("delivered %d", delivered)
			}
		})
	}
}

// reconfigure restarts with another config.
func (r *rig) reconfigure(yaml string) {
	r.config = testenv.Must(config.Parse("test.yaml", []byte(yaml)))
	r.change(func() { r.status.Config = &r.config.Monitors[0] })
	r.restart(0)
}

func renamed(yaml string) string {
	return strings.NewReplacer("[a]", "[z]", "name: a", "name: z").Replace(yaml)
}

func TestARenamedWebhookKeepsItsBacklogAndItsOrder(t *testing.T) {
	for _, andBack := range []bool{false, true} {
		withRig(t, oneHook, func(r *rig) {
			r.answerAll(refuseConnection)
			ids := []string{r.decide(decision.Alarm, "web-1")}
			r.reconfigure(renamed(oneHook))
			ids = append(ids, r.decide(decision.Resolved, "web-1"))
			r.wantStatus(Status{Receiver: "z", Pending: 2, Failing: true})
			if andBack {
				r.reconfigure(oneHook)
			}
			r.answerAll(http.StatusOK)
			r.pass(time.Minute)
			r.restart(0)
			r.wantDelivered("a.test", ids...)
		})
	}
}

func TestARenamedAlertmanagerKeepsItsBacklog(t *testing.T) {
	yaml := fmt.Sprintf(latency, "a") + "receivers: [{name: a, alertmanager: {url: ['http://a.test']}}]"
	withRig(t, yaml, func(r *rig) {
		r.answerAll(refuseConnection)
		r.decide(decision.Invalid, "web-1")
		r.reconfigure(renamed(yaml))
		r.answerAll(http.StatusOK)
		r.pass(time.Minute)
		r.wantStatus(Status{Receiver: "z"})
		if !slices.ContainsFunc(r.sent("a.test"), func(call request) bool {
			return call.status == http.StatusOK && strings.Contains(string(call.body), decisionAlert)
		}) {
			r.t.Error("the decision was not delivered")
		}
	})
}

func TestTheBacklogOfARemovedReceiverIsReportedUntilItIsGivenUp(t *testing.T) {
	withRig(t, oneHook, func(r *rig) {
		r.answerAll(refuseConnection)
		r.decide(decision.Alarm, "web-1")
		r.reconfigure(fmt.Sprintf(latency, "b") + "receivers:\n" + hookB)
		r.answerAll(http.StatusOK)
		r.pass(giveUpAfter - time.Hour)
		r.wantStatus(Status{Receiver: "b"}, Status{Receiver: "a", Pending: 1, Failing: true, Stranded: true})
		r.pass(3 * time.Hour)
		r.wantStatus(Status{Receiver: "b"}, Status{Receiver: "a", Abandoned: 1})
		r.wantDelivered("b.test")
	})
}

// BenchmarkSlowWebhook delivers over real HTTP, from a store that syncs, beside a client that posts one at a time.
func BenchmarkSlowWebhook(b *testing.B) {
	endpoint := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { time.Sleep(slowAnswer) }))
	defer endpoint.Close()
	b.Run("one at a time", func(b *testing.B) {
		for b.Loop() {
			answer, err := endpoint.Client().Post(endpoint.URL, "application/json", nil)
			testenv.OK(err)
			answer.Body.Close()
		}
		b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "decisions/s")
	})
	b.Run("monitord", func(b *testing.B) {
		c := testenv.Must(config.Parse("", []byte(strings.Replace(oneHook, "http://user:hush1@a.test", endpoint.URL, 1))))
		st := testenv.Must(store.Open(b.TempDir(), store.Options{}))
		defer st.Close()
		ctx, cancel := context.WithCancel(b.Context())
		done := make(chan error)
		go func() { done <- New(st, nil, slog.New(slog.DiscardHandler)).Run(ctx, c.Receivers) }()
		const decisions = 2000
		for b.Loop() {
			for burst(st, &c.Monitors[0], decisions); st.Bounds(storePrefix+"a").Len() > 0; {
				time.Sleep(time.Millisecond)
			}
		}
		b.ReportMetric(float64(b.N*decisions)/b.Elapsed().Seconds(), "decisions/s")
		cancel()
		testenv.OK(<-done)
	})
}

func TestTheDecisionsOfTwoRunsAreTwoAlerts(t *testing.T) {
	alerts := board{}
	for run := range 2 {
		r := result.Record{Monitor: "checkout", Run: run + 1, Finding: &result.Finding{Verdict: decision.Reject}}
		alerts.raise(describe(&config.Alertmanager{}, decisionAlert, r, "", time.Time{}))
	}
	if len(alerts) != 2 {
		t.Errorf("%d alerts", len(alerts))
	}
}
