package daemon

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/present/web"
	"github.com/monitord/monitord/stream"
)

// decisionIDs pages through the decisions, with the time of each.
func decisionIDs(t *testing.T, d *Daemon, q web.LogQuery) (ids []string) {
	for q.Limit = 7; ; {
		page := testenv.Must(d.Decisions(patient(t), q))
		for _, entry := range page {
			ids, q.From = append(ids, entry.Item.ID), entry.Seq
		}
		if len(page) < q.Limit {
			return ids
		}
	}
}

func TestDecisionsThatTheStreamLosesArePublishedAgain(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(jetstream.JetStream, jetstream.Stream) error{
		"deleted": func(js jetstream.JetStream, _ jetstream.Stream) error {
			return js.DeleteStream(t.Context(), stream.Decisions)
		},
		"purged": func(_ jetstream.JetStream, s jetstream.Stream) error { return s.Purge(t.Context()) },
		"cut": func(_ jetstream.JetStream, s jetstream.Stream) error {
			return s.Purge(t.Context(), jetstream.WithPurgeKeep(2))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			options := testOptions(t, workload)
			options.NATSURL = startOutside(t, "").ClientURL()
			d, js := start(t, options), natsClient(t, options.NATSURL)
			send(t, d, 0, 100, 20)
			settle(t, d)
			want := decisionIDs(t, d, web.LogQuery{})
			testenv.OK(lose(js, testenv.Must(js.Stream(t.Context(), stream.Decisions))))
			_, _ = d.Verify(patient(t)) // it must end, whatever it finds
			eventually(t, "the stream has them all, and that is stored", func() bool {
				s, err := js.Stream(t.Context(), stream.Decisions)
				return err == nil && int(s.CachedInfo().State.Msgs) == len(want) && len(d.Health(t.Context()).Problems) == 0
			})
			if got := decisionIDs(t, d, web.LogQuery{}); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
				t.Errorf("the decisions are %v, and were %v", got, want)
			}
			if strings.Contains(scraped(d), "monitord_decisions_republished_total 0\n") {
				t.Error("no metric shows the loss")
			}
			wantVerified(t, testenv.Must(d.Verify(t.Context())))
		})
	}
}

func TestANoisyMonitorPushesNoDecisionOutOfReach(t *testing.T) {
	t.Parallel()
	options := testOptions(t, plainMonitor+"  - {name: noisy, by: [key], family: {error: none}, model: {type: gaussian, sd: 1}}")
	options.NATSURL = startOutside(t, "").ClientURL()
	d, js := start(t, options), natsClient(t, options.NATSURL)
	small := testenv.Must(js.Stream(t.Context(), stream.Decisions)).CachedInfo().Config
	small.MaxBytes = 10_000
	testenv.Must(js.UpdateStream(t.Context(), small))
	ingestOnes(t, d, 30)
	var burst string
	for key := range 60 {
		burst += strings.Repeat(fmt.Sprintf(`{"key":"%d","value":2}`+"\n", key), 6)
	}
	testenv.OK(d.Ingest(t.Context(), "noisy", "", []byte(burst)))
	settle(t, d)
	forward, backward := decisionIDs(t, d, web.LogQuery{}), decisionIDs(t, d, web.LogQuery{Newest: true})
	slices.Reverse(backward)
	state := testenv.Must(d.bus.Log(stream.Decisions).State(t.Context()))
	if len(forward) != 61 || !slices.Equal(forward, backward) || state.First < 30 || state.Last != 61 {
		t.Fatalf("%d decisions forward and %d backward, from a stream of %+v", len(forward), len(backward), state)
	}
	if quiet := decisionIDs(t, d, web.LogQuery{Name: "m"}); !slices.Equal(quiet, forward[:1]) {
		t.Errorf("the quiet monitor has %v", quiet)
	}
	wantVerified(t, testenv.Must(d.Verify(t.Context())))
}
