//go:build linux

package daemon

import (
	"bytes"
	"context"
	stdjson "encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/present/web"
	"github.com/monitord/monitord/internal/result"
	"github.com/monitord/monitord/stream"
)

// Each benchmark runs the daemon as it is shipped: durable, and testing after every observation.
// The data has no effect in it, and a fresh seed.

func benchConfig(settings string) string {
	return "monitors: [{name: m, source: s, by: [key], model: {type: gaussian, sd: 1}" + settings + "}]\nretention: {keep_all: true}"
}

// rowMaker writes observations of four fields. Each has an id and a unit of its own, a second after the last.
type rowMaker struct {
	*rand.Rand
	keys, made int
}

func newRowMaker(keys int) *rowMaker {
	return &rowMaker{Rand: rand.New(rand.NewPCG(rand.Uint64(), 0)), keys: keys}
}

func (m *rowMaker) body(rows int) (b []byte) {
	for range rows {
		key := m.made // so that every key occurs
		if m.made++; key >= m.keys {
			key = m.IntN(m.keys)
		}
		b = strconv.AppendInt(append(b, `{"id":"u`...), int64(m.made), 10)
		b = strconv.AppendInt(append(b, `","time":`...), 1_700_000_000+int64(m.made), 10)
		b = strconv.AppendInt(append(b, `,"key":"k`...), int64(key), 10)
		b = append(strconv.AppendFloat(append(b, `","value":`...), m.NormFloat64(), 'f', 4, 64), "}\n"...)
	}
	return b
}

// cost is what some work took, in the whole process.
type cost struct {
	wall, cpu   time.Duration
	allocations uint64
}

func (c *cost) measure(work func()) {
	used := func() (time.Duration, uint64) {
		var usage syscall.Rusage
		var memory runtime.MemStats
		testenv.OK(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		runtime.ReadMemStats(&memory)
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), memory.Mallocs
	}
	runtime.GC()
	cpu, allocations := used()
	started := time.Now()
	work()
	c.wall += time.Since(started)
	cpuAfter, allocationsAfter := used()
	c.cpu, c.allocations = c.cpu+cpuAfter-cpu, c.allocations+allocationsAfter-allocations
}

func report(b *testing.B, observations int, ours cost, name string, baseline cost) {
	n := float64(b.N * observations)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(n/ours.wall.Seconds(), "obs/s")
	b.ReportMetric(n/baseline.wall.Seconds(), name+"-obs/s")
	b.ReportMetric(baseline.wall.Seconds()/ours.wall.Seconds(), "x-"+name)
	b.ReportMetric(float64(ours.cpu)/n, "cpu-ns/obs")
	b.ReportMetric(float64(baseline.cpu)/n, name+"-cpu-ns/obs")
}

func heapInUse() float64 {
	runtime.GC()
	runtime.GC()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	return float64(memory.HeapAlloc)
}

// fill stores messages in a stopped daemon's stream, through a server that doesn't sync each.
func fill(b *testing.B, dir string, messages int, body func() []byte) {
	options := testenv.Must(server.ProcessConfigFile(writeConfig(filepath.Join(b.TempDir(), "nats.conf"), fmt.Sprintf(
		`jetstream {store_dir: %q}, accounts {monitord {jetstream: enabled, users: [{user: u, password: p}]}}`, natsDir(dir)))))
	options.DontListen, options.NoSigs = true, true
	s := testenv.Must(server.NewServer(options))
	s.Start()
	defer s.WaitForShutdown()
	defer s.Shutdown()
	js := natsClient(b, "", nats.InProcessServer(s), nats.UserInfo("u", "p"))
	defer js.Conn().Close()
	for i := range messages {
		if i%500 == 0 || i == messages-1 {
			testenv.Must(js.Publish(patient(b), stream.ObservationPrefix+"s", body()))
		} else {
			testenv.OK(js.Conn().Publish(stream.ObservationPrefix+"s", body()))
		}
	}
}

// drainIdly reads the stream and does nothing, in two ways, and adds the cost of the faster.
func drainIdly(b *testing.B, bus *stream.Bus, last uint64, total *cost) {
	var library, own cost
	library.measure(func() {
		consumer := testenv.Must(testenv.Must(jetstream.New(bus.Conn())).OrderedConsumer(b.Context(), stream.Observations, jetstream.OrderedConsumerConfig{}))
		done, read := make(chan struct{}), uint64(0)
		defer testenv.Must(consumer.Consume(func(jetstream.Msg) {
			if read++; read == last {
				close(done)
			}
		})).Stop()
		<-done
	})
	own.measure(func() {
		ctx, cancel := context.WithCancel(b.Context())
		_ = bus.Log(stream.Observations).Deliver(ctx, 1, func() error { return nil }, func(m *stream.Message) error {
			if m.Seq == last {
				cancel()
			}
			return nil
		})
		cancel()
	})
	total.wall, total.cpu = total.wall+min(library.wall, own.wall), total.cpu+min(library.cpu, own.cpu)
	total.allocations += min(library.allocations, own.allocations)
}

// BenchmarkStream reads a stored stream through to committed state, beside a consumer that does nothing.
// x-plain compares a case with the one of 100 observations a message and 1,000 keys, if that has run.
func BenchmarkStream(b *testing.B) {
	var plain float64
	for _, c := range []struct {
		name                     string
		rows, keys, observations int
		settings                 string
	}{
		{"1-a-message", 1, 1000, 1_000_000, ""},
		{"100-a-message", 100, 1000, 5_000_000, ""},
		{"million-keys", 100, 1_000_000, 10_000_000, ""},
		{"10-million-units", 100, 1000, 10_000_000, ", fields: {id: id, unit: id, time: time}, window: {length: 1d}"},
	} {
		b.Run(c.name, func(b *testing.B) {
			options := testOptions(b, benchConfig(c.settings))
			options.Config = parse(benchConfig(c.settings))
			testenv.OK(start(b, options).Close())
			maker := newRowMaker(c.keys)
			fill(b, options.Dir, c.observations/c.rows, func() []byte { return maker.body(c.rows) })
			d := testenv.Must(offline(b.Context(), options))
			defer d.Close()
			testenv.OK(d.countPartitions(b.Context()))
			last := observations(b, d).Last
			var ours, idle cost
			for b.Loop() {
				drainIdly(b, d.bus, last, &idle)
				testenv.OK(os.RemoveAll(partitionDir(options.Dir, 0)))
				ours.measure(func() {
					d.hold(0)
					testenv.Must(askFlush.ask(b.Context(), d, 0, flushing{Seq: last}))
					testenv.OK(d.shiftOf(0).commit())
				})
				if got := status(b, d, "m").Accepted; got != int64(c.observations) {
					b.Fatalf("counted %d", got)
				}
				d.release(0)
			}
			report(b, c.observations, ours, "idle", idle)
			n := float64(b.N * c.observations)
			b.ReportMetric((float64(ours.allocations)-float64(idle.allocations))/n, "more-allocs/obs")
			if rate := n / ours.wall.Seconds(); c.name == "100-a-message" {
				plain = rate
			} else if plain > 0 {
				b.ReportMetric(rate/plain, "x-plain")
			}
			if c.observations >= 10_000_000 {
				testenv.OK(d.Close())
				restart(b, options, c.keys)
			}
		})
	}
}

func restart(b *testing.B, options Options, keys int) {
	before, started := heapInUse(), time.Now()
	d := start(b, options)
	defer d.Close()
	b.ReportMetric(time.Since(started).Seconds(), "restart-s")
	defer takeOver(b, d)
	if heap := heapInUse() - before; keys > 1000 {
		b.ReportMetric(heap/float64(keys), "bytes/key")
	} else {
		b.ReportMetric(heap/(1<<20), "heap-MB")
	}
}

// takeOver times a snapshot, and a new owner's start from it.
func takeOver(b *testing.B, d *Daemon) {
	var saving, loading cost
	saving.measure(func() { testenv.OK(d.shiftOf(0).snapshot(b.Context())) })
	loading.measure(func() {
		w := testenv.Must(d.site(b.TempDir(), 0).resume(b.Context(), false))
		defer w.close()
		if w.At.Seq == 0 {
			b.Fatal("the snapshot was not restored")
		}
	})
	b.ReportMetric(float64(d.shiftOf(0).store.Size())/(1<<20), "store-MB")
	b.ReportMetric(saving.wall.Seconds(), "snapshot-s")
	b.ReportMetric(loading.wall.Seconds(), "takeover-s")
}

// BenchmarkHTTP posts batches through to committed state, beside only decoding their lines.
func BenchmarkHTTP(b *testing.B) {
	for _, rows := range []int{100, 1000, 5000} {
		b.Run(fmt.Sprint(rows, "-a-request"), func(b *testing.B) {
			const observations, clients = 2_000_000, 8
			maker, bodies := newRowMaker(1000), make([][]byte, observations/rows)
			for i := range bodies {
				bodies[i] = maker.body(rows)
			}
			http.DefaultTransport.(*http.Transport).MaxIdleConnsPerHost = clients
			d := start(b, testOptions(b, benchConfig("")))
			var ours, decoding cost
			for b.Loop() {
				decoding.measure(func() {
					var row struct {
						ID, Key     string
						Time, Value float64
					}
					for _, body := range bodies {
						for line := range bytes.Lines(body) {
							testenv.OK(stdjson.Unmarshal(line, &row))
						}
					}
				})
				ours.measure(func() {
					var posting sync.WaitGroup
					for share := range slices.Chunk(bodies, len(bodies)/clients) {
						posting.Go(func() {
							for _, body := range share {
								_, _, err := request(b.Context(), http.MethodPost, d.URL()+"/api/v1/sources/s/observations", "", body)
								testenv.OK(err)
							}
						})
					}
					posting.Wait()
					testenv.OK(d.Sync(b.Context()))
					testenv.OK(d.shiftOf(0).commit())
				})
			}
			if got := status(b, d, "m").Accepted; got != int64(b.N*observations) {
				b.Fatalf("counted %d", got)
			}
			report(b, observations, ours, "json", decoding)
		})
	}
}

// BenchmarkLatency times the way from a stored observation to the decision that it settles, by the
// two streams' own clocks, at half the rate that publishing and counting were just seen to reach together.
func BenchmarkLatency(b *testing.B) {
	const rows, probes, every = 100, 500, 20 * time.Millisecond
	d := start(b, testOptions(b, benchConfig(", family: {error: none}")))
	js, maker, bodies := natsClient(b, d.NATSURL()), newRowMaker(1000), make([][]byte, 20_000)
	for i := range bodies {
		bodies[i] = maker.body(rows)
	}
	// load publishes the bodies again and again, under new keys each time round, which keeps them free of effects.
	round := 0
	load := func(ctx context.Context, gap time.Duration) {
		round++
		prefix, started := fmt.Appendf(nil, `"key":"r%d`, round), time.Now()
		for i := 0; i < len(bodies) && ctx.Err() == nil; i++ {
			testenv.Must(js.PublishAsync(stream.ObservationPrefix+"s", bytes.ReplaceAll(bodies[i], []byte(`"key":"`), prefix), jetstream.WithStallWait(time.Minute)))
			time.Sleep(time.Until(started.Add(time.Duration(i) * gap)))
		}
		<-js.PublishAsyncComplete()
	}
	var full cost
	full.measure(func() { load(b.Context(), 0); settle(b, d) })
	gap := 2 * full.wall / time.Duration(len(bodies))
	defer spawn(func(ctx context.Context) {
		for ctx.Err() == nil {
			load(ctx, gap)
		}
	})()

	prober, stored := natsClient(b, d.NATSURL()), map[string]uint64{}
	for b.Loop() {
		for range probes {
			key := fmt.Sprint("probe", len(stored))
			body := bytes.Repeat(fmt.Appendf(nil, `{"key":%q,"value":1.5}`+"\n", key), 20)
			stored[key] = testenv.Must(prober.Publish(b.Context(), stream.ObservationPrefix+"s", body)).Sequence
			time.Sleep(every)
		}
	}
	settle(b, d)
	var delays []float64
	for _, decision := range testenv.Must(d.Decisions(b.Context(), web.LogQuery{Limit: 1 << 20})) {
		if seq, probe := stored[decision.Item.Key["key"]]; probe {
			m := testenv.Must(d.bus.Log(stream.Observations).Next(b.Context(), seq))
			delays = append(delays, decision.Stored.Sub(time.Unix(0, m.Time)).Seconds()*1000)
		}
	}
	if len(delays) != len(stored) {
		b.Fatalf("%d probes gave %d decisions", len(stored), len(delays))
	}
	slices.Sort(delays)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(rows/gap.Seconds(), "load-obs/s")
	b.ReportMetric(delays[len(delays)/2], "p50-ms")
	b.ReportMetric(delays[len(delays)*99/100], "p99-ms")
}

// BenchmarkCountingUnderSearches times the way from stored to counted, while eight clients search and sort a million keys.
func BenchmarkCountingUnderSearches(b *testing.B) {
	const keys, clients, probes = 1_000_000, 8, 300
	d := start(b, testOptions(b, benchConfig("")))
	for first := 0; first < keys; first += 10_000 {
		var body []byte
		for key := first; key < first+10_000; key++ {
			body = fmt.Appendf(body, `{"key":"k%d","value":0.1}`+"\n", key)
		}
		testenv.OK(d.Ingest(b.Context(), "s", "", body))
	}
	settle(b, d)
	if got := status(b, d, "m").Hypotheses; got != keys {
		b.Fatalf("there are %d keys", got)
	}
	for client := range clients {
		q := result.Query{Monitor: "m", Order: result.ByEvidence, Descending: true, Limit: 50}
		if client%2 == 1 {
			q = result.Query{Monitor: "m", Search: "k99999", Order: result.ByKey, Limit: 50}
		}
		defer spawn(func(ctx context.Context) {
			for ctx.Err() == nil {
				_, _ = d.Query(ctx, q) // it fails only once it is cancelled
			}
		})()
	}
	var delays []float64
	for b.Loop() {
		for range probes {
			testenv.OK(d.Ingest(b.Context(), "s", "", []byte(`{"key":"k1","value":0}`)))
			stored := time.Now()
			testenv.OK(d.Sync(b.Context()))
			delays = append(delays, time.Since(stored).Seconds()*1000)
			time.Sleep(10 * time.Millisecond)
		}
	}
	slices.Sort(delays)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(delays[len(delays)/2], "p50-ms")
	b.ReportMetric(delays[len(delays)*99/100], "p99-ms")
}
