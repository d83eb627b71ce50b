//go:build linux

package daemon

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/stream"
)

func moveTo(t testing.TB, url, monitor string, partition int) {
	fetch[struct{}](t, http.MethodPost, fmt.Sprintf("%s/api/v1/monitors/%s/move?to=%d", url, monitor, partition))
}

func TestAClusterGrowsAndMonitorsMoveWithTheirState(t *testing.T) {
	t.Parallel()
	yaml := workload + "  - {name: t, model: {type: t}}\n  - {name: u, model: {type: t}}\nretention: {max_age: 1s}"
	natsURL := startOutside(t, "").ClientURL()
	join := func(partitions int) *Daemon {
		options := testOptions(t, yaml)
		options.NATSURL, options.Partitions = natsURL, partitions
		return start(t, options)
	}
	first := join(0)
	send(t, first, 0, 30, 20)
	for _, source := range []string{"t", "u"} {
		testenv.OK(first.Ingest(t.Context(), source, "", []byte(`{"value":1}`)))
	}
	second := join(3)
	send(t, first, 20, 50, 20) // ten of them again
	var places []int
	for _, name := range []string{"whole", "t", "u"} {
		if m := status(t, first, name); m.Accepted > 0 {
			places = append(places, m.Placed...)
		}
	}
	if slices.Sort(places); !slices.Equal(places, []int{0, 1, 2}) {
		t.Fatalf("the three sources have their data on the partitions %v", places)
	}
	for step, partition := range []int{1, 2, 0, 2} {
		moveTo(t, second.URL(), "keyed", partition)
		send(t, second, 40+10*step, 60+10*step, 20)
	}
	matchReplay(t, first.URL(), workload, 90, 20)
	testenv.OK(second.Close())
	third := join(2) // fewer than there are
	testenv.OK(first.Close())
	send(t, third, 90, 100, 20)
	matchReplay(t, third.URL(), workload, 100, 20)
	wantVerified(t, testenv.Must(third.Verify(t.Context())))
	sent := observations(t, third).Last
	eventually(t, "the stream is trimmed", func() bool { return observations(t, third).First >= sent })
}

func TestAPartitionReadsOnlyItsOwnSourcesAndStraysAreStillRefused(t *testing.T) {
	t.Parallel()
	options := testOptions(t, plainMonitor+otherMonitor)
	options.NATSURL, options.Partitions = startOutside(t, "").ClientURL(), 2
	d, js := start(t, options), natsClient(t, options.NATSURL)
	publish := func(source string) {
		testenv.Must(js.Publish(t.Context(), stream.ObservationPrefix+source, []byte(`{"value":1}`)))
	}
	settle(t, d)
	for range 100 {
		publish("other")
		testenv.OK(d.Ingest(t.Context(), "other", "", []byte(`{"value":1}`)))
	}
	publish("typo")
	publish("late")
	testenv.OK(reload(t, d, plainMonitor+otherMonitor+"  - {name: late, model: {type: t}}"))
	publish("late")
	if other, late := status(t, d, "other").Accepted, status(t, d, "late").Accepted; other != 200 || late != 1 {
		t.Errorf("counted %d and %d", other, late)
	}
	var delivered []uint64
	for info := range testenv.Must(js.Stream(t.Context(), stream.Observations)).ListConsumers(t.Context()).Info() {
		if slices.Contains(info.Config.FilterSubjects, stream.ObservationPrefix+"s") && info.Config.DeliverPolicy == jetstream.DeliverByStartSequencePolicy {
			delivered = append(delivered, info.Delivered.Consumer)
		}
	}
	if len(delivered) == 0 || slices.Max(delivered) > 50 {
		t.Errorf("the partition of an idle source was sent %v messages", delivered)
	}
	eventually(t, "the strays are refused", func() bool { return len(refusals(t, d)) >= 2 })
	if wantProblems(t, d, "a source with no monitor"); !strings.Contains(scraped(d), "monitord_unread_messages_total 2\n") {
		t.Error("no metric shows the strays")
	}
	d = startAgain(t, d)
	settle(t, d)
	testenv.Must(d.shiftOf(0).sweep(patient(t)))
	var strays []string
	for _, r := range refusals(t, d) {
		if r.Item.Code == intake.NoMonitor.Code {
			strays = append(strays, r.Item.Source)
		}
	}
	if strings.Join(strays, " ") != "typo late" {
		t.Errorf("refused the strays of %v", strays)
	}
}

func TestInAClusterADesignWithNoDataCanChange(t *testing.T) {
	t.Parallel()
	options := testOptions(t, plainMonitor+otherMonitor)
	options.NATSURL, options.Partitions = startOutside(t, "").ClientURL(), 2
	d := start(t, options)
	testenv.OK(d.Ingest(t.Context(), "other", "", []byte(`{"value":1}`)))
	if reload(t, d, redesigned+strings.Replace(otherMonitor, "sd: 1", "sd: 2", 1)) == nil {
		t.Error("a design with data changed")
	}
	wantDesign(t, d, redesigned, 0)
	wantDesign(t, d, "monitors:\n"+otherMonitor, 1)
	for _, to := range [][]int{{2}, {-1}, {0, 1}, nil} {
		if d.Change(t.Context(), catalog.Change{Action: catalog.Move, Name: "m", To: to}) == nil {
			t.Errorf("moved to %v", to)
		}
	}
}

func TestAFullStreamIsTrimmedThoughAPartitionHasNoRows(t *testing.T) {
	t.Parallel()
	options := testOptions(t, plainMonitor+otherMonitor+"retention: {max_megabytes: 16}")
	options.NATSURL, options.Partitions = startOutside(t, "").ClientURL(), 2
	d, js := start(t, options), natsClient(t, options.NATSURL)
	settle(t, d)
	testenv.OK(d.Close())
	stored := int64(0)
	for size := 400 << 10; size > 0; size /= 2 { // until not even the daemon's own messages fit
		for body := fmt.Appendf(nil, `{"value":0,"padding":%q}`, strings.Repeat("x", size)); ; stored++ {
			if _, err := js.Publish(t.Context(), stream.ObservationPrefix+"other", body); err != nil {
				break
			}
		}
	}
	if got := status(t, start(t, options), "other").Accepted; got != stored {
		t.Errorf("counted %d of %d", got, stored)
	}
}
