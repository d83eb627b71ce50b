//go:build linux

package daemon

import (
	"fmt"
	"testing"
	"time"

	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/stream"
)

// BenchmarkWorkers stores the same rows on four sources for one partition, and for four. It then runs each partition
// alone, as its worker would, and takes the processor time. The NATS is a process of its own.
func BenchmarkWorkers(b *testing.B) {
	const sources = 4
	yaml := "monitors:\n"
	for i := range sources {
		yaml += fmt.Sprintf("  - {name: s%d, by: [key], model: {type: gaussian, sd: 1}}\n", i)
	}
	busiest := func(b *testing.B, partitions, messages, rows int) (most time.Duration) {
		node := launch(b, role{Node: &nodeOptions{Dir: b.TempDir()}})
		defer node.kill()
		options := testOptions(b, yaml)
		options.NATSURL, _ = node.addresses(b)
		options.Config, options.Partitions = parse(yaml), partitions
		testenv.OK(start(b, options).Close())
		js, maker := natsClient(b, options.NATSURL), newRowMaker(1000)
		defer js.Conn().Close()
		for i := range messages {
			if subject := fmt.Sprint(stream.ObservationPrefix, "s", i%sources); i%500 == 0 || i == messages-1 {
				testenv.Must(js.Publish(patient(b), subject, maker.body(rows)))
			} else {
				testenv.OK(js.Conn().Publish(subject, maker.body(rows)))
			}
		}
		d := testenv.Must(offline(b.Context(), options))
		defer d.Close()
		testenv.OK(d.countPartitions(b.Context()))
		end, counted := testenv.Must(d.end(b.Context())), int64(0)
		for index := range partitions {
			var spent cost
			spent.measure(func() {
				d.hold(index)
				testenv.Must(askFlush.ask(b.Context(), d, index, flushing{Seq: end}))
				testenv.OK(d.shiftOf(index).commit())
			})
			for _, m := range testenv.Must(d.shiftOf(index).Monitors(b.Context())) {
				counted += m.Accepted
			}
			d.release(index)
			most = max(most, spent.cpu)
		}
		if counted != int64(messages*rows) {
			b.Fatalf("counted %d", counted)
		}
		return most
	}
	for rows, messages := range map[int]int{1: 600_000, 100: 40_000} {
		b.Run(fmt.Sprint(rows, "-a-message"), func(b *testing.B) {
			var one, four time.Duration
			for b.Loop() {
				one, four = one+busiest(b, 1, messages, rows), four+busiest(b, sources, messages, rows)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(one.Seconds(), "one-cpu-s")
			b.ReportMetric(four.Seconds()/one.Seconds(), "busiest-of-four/one")
		})
	}
}
