package replay

import (
	"bufio"
	"bytes"
	"context"
	"encoding/csv"
	stdjson "encoding/json"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"runtime"
	"runtime/metrics"
	"strconv"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/parquet-go/parquet-go"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/result"
)

// workload is a monitor of 1,000 keys and a way to draw its outcomes. One key in a hundred has an effect.
type workload struct {
	name, keys string
	draw       func(r *rand.Rand, shift float64) float64
}

const twoArms = ", arms: {control: a, treatment: b}"

func normal(r *rand.Rand, shift float64) float64    { return r.NormFloat64() + shift }
func lognormal(r *rand.Rand, shift float64) float64 { return math.Exp(normal(r, shift)) }
func uniform(r *rand.Rand, shift float64) float64   { return math.Pow(r.Float64(), 1/(1+shift)) }
func waiting(r *rand.Rand, shift float64) float64   { return r.ExpFloat64()*(1+shift) + 1e-4 }
func label(r *rand.Rand, shift float64) float64     { return math.Floor(3 * uniform(r, shift)) }

func coin(r *rand.Rand, shift float64) float64 { return math.Floor(r.Float64() + 0.3 + shift/3) }

func events(r *rand.Rand, shift float64) (n float64) {
	for t := r.ExpFloat64(); t < 2+2*shift; t += r.ExpFloat64() {
		n++
	}
	return n
}

var workloads = []workload{
	{"gaussian", "model: {type: gaussian, sd: 1}", normal},
	{"gaussian-arms", "model: {type: gaussian, sd: 1}" + twoArms, normal},
	{"t", "model: {type: t}", normal},
	{"t-arms", "model: {type: t}" + twoArms, normal},
	{"bernoulli", "model: {type: bernoulli}, test: {null_value: 0.3}", coin},
	{"bernoulli-arms", "model: {type: bernoulli}" + twoArms, coin},
	{"poisson", "model: {type: poisson}, test: {null_value: 2}", events},
	{"poisson-arms", "model: {type: poisson}" + twoArms, events},
	{"exponential", "model: {type: exponential}, test: {null_value: 1}", waiting},
	{"exponential-arms", "model: {type: exponential}" + twoArms, waiting},
	{"bounded", "model: {type: bounded, min: 0, max: 1}, test: {null_value: 0.5}", uniform},
	{"bounded-arms", "model: {type: bounded, min: 0, max: 1}" + twoArms, uniform},
	{"mean-arms", "model: {type: mean}" + twoArms, lognormal},
	{"quantile", "model: {type: quantile, q: 0.5}, test: {null_value: 1}", lognormal},
	{"quantile-arms", "model: {type: quantile, q: 0.5}" + twoArms, lognormal},
	{"logrank-arms", "model: {type: logrank}, fields: {duration: days}" + twoArms, coin},
	{"multinomial", "model: {type: multinomial, shares: {0: 0.3333333333, 1: 0.3333333333, 2: 0.3333333334}}", label},
	{"simple", "model: {type: simple, family: gaussian, sd: 1, h0: 0, h1: 0.5}", normal},
	{"rank", "model: {type: rank}, detect: {}", lognormal},
}

func (w workload) monitors(tb testing.TB) []config.Monitor {
	m, err := config.ParseMonitor([]byte("{name: m, by: key, " + w.keys + "}"))
	if err != nil {
		tb.Fatal(err)
	}
	return []config.Monitor{*m}
}

// write gives the same rows in both formats.
func (w workload) write(out io.Writer, format string, rows int, seed uint64) {
	r, buffered := rand.New(rand.NewPCG(seed, 0)), bufio.NewWriter(out)
	defer buffered.Flush()
	layout := `{"key":"k%d","arm":"%c","value":%s,"days":%d}` + "\n"
	if format == "csv" {
		layout = "k%d,%c,%s,%d\n"
		fmt.Fprintln(buffered, "key,arm,value,days")
	}
	for range rows {
		key, arm, shift := r.IntN(1000), r.IntN(2), 0.0
		if key%100 == 0 {
			shift = float64(arm)
		}
		value := strconv.FormatFloat(math.Round(1e4*w.draw(r, shift))/1e4, 'f', -1, 64)
		fmt.Fprintf(buffered, layout, key, 'a'+arm, value, 1+r.IntN(365))
	}
}

// asParquet saves the rows of a workload as a warehouse would.
func asParquet(tb testing.TB, text []byte) []byte {
	type record struct {
		Key   string  `parquet:"key,dict"`
		Arm   string  `parquet:"arm,dict"`
		Value float64 `parquet:"value"`
		Days  int32   `parquet:"days,dict"`
	}
	var records []record
	for _, cells := range testenv.Must(csv.NewReader(bytes.NewReader(text)).ReadAll())[1:] {
		value, days := testenv.Must(strconv.ParseFloat(cells[2], 64)), testenv.Must(strconv.Atoi(cells[3]))
		records = append(records, record{cells[0], cells[1], value, int32(days)})
	}
	var file bytes.Buffer
	testenv.Check(tb, parquet.Write(&file, records, parquet.Compression(&parquet.Snappy)))
	return file.Bytes()
}

// replayAll does all that `replay --json` does.
func replayAll(tb testing.TB, monitors []config.Monitor, data io.Reader, out io.Writer) {
	emit := func(r result.Record) error { return json.MarshalWrite(out, r) }
	replayed, err := RunFiles(context.Background(), Options{Monitors: monitors, OnDecision: emit}, Input{Content: data})
	if err != nil {
		tb.Fatal(err)
	}
	defer replayed.Close()
	if replayed.RefusedRows > 0 {
		tb.Fatal(replayed.Refusals[0])
	}
	for page, err := range replayed.States("m") {
		for i := 0; err == nil && i < len(page); i++ {
			err = emit(page[i])
		}
		if err != nil {
			tb.Fatal(err)
		}
	}
}

// decodeOnly is the baseline: encoding/json into a struct, and nothing more.
func decodeOnly(tb testing.TB, lines []byte) {
	for line := range bytes.Lines(lines) {
		var observation struct {
			Key   string  `json:"key"`
			Arm   string  `json:"arm"`
			Value float64 `json:"value"`
			Days  float64 `json:"days"`
		}
		if err := stdjson.Unmarshal(line, &observation); err != nil {
			tb.Fatal(err)
		}
	}
}

func timed(work func()) float64 {
	runtime.GC()
	start := time.Now()
	work()
	return float64(time.Since(start))
}

// BenchmarkReplay reports how many times as fast as encoding/json alone each format is replayed.
func BenchmarkReplay(b *testing.B) {
	const rows = 1_000_000
	for _, w := range workloads {
		b.Run(w.name, func(b *testing.B) {
			var lines, table bytes.Buffer
			seed, monitors := rand.Uint64(), w.monitors(b)
			w.write(&lines, "jsonl", rows, seed)
			w.write(&table, "csv", rows, seed)
			columns := asParquet(b, table.Bytes())
			var baseline, ofLines, ofCSV, ofParquet float64
			for b.Loop() {
				baseline += timed(func() { decodeOnly(b, lines.Bytes()) })
				ofLines += timed(func() { replayAll(b, monitors, bytes.NewReader(lines.Bytes()), io.Discard) })
				ofCSV += timed(func() { replayAll(b, monitors, bytes.NewReader(table.Bytes()), io.Discard) })
				ofParquet += timed(func() { replayAll(b, monitors, bytes.NewReader(columns), io.Discard) })
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(baseline/float64(b.N*rows), "encoding/json-ns/row")
			b.ReportMetric(ofLines/float64(b.N*rows), "jsonl-ns/row")
			b.ReportMetric(ofCSV/float64(b.N*rows), "csv-ns/row")
			b.ReportMetric(baseline/ofLines, "jsonl-speedup")
			b.ReportMetric(baseline/ofCSV, "csv-speedup")
			b.ReportMetric(baseline/ofParquet, "parquet-speedup")
		})
	}
}

// heapAtEnd notes the live heap when a file has been read to its end.
type heapAtEnd struct {
	io.Reader
	bytes uint64
}

func (h *heapAtEnd) Read(p []byte) (int, error) {
	n, err := h.Reader.Read(p)
	if err != nil {
		runtime.GC()
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(live)
		h.bytes = live[0].Value.Uint64()
	}
	return n, err
}

// heapAfter replays rows that are made as they are read.
func (w workload) heapAfter(tb testing.TB, format string, rows int) float64 {
	in, out := io.Pipe()
	go func() {
		w.write(out, format, rows, 1)
		out.Close()
	}()
	heap := &heapAtEnd{Reader: in}
	replayAll(tb, w.monitors(tb), heap, io.Discard)
	return float64(heap.bytes)
}

// BenchmarkTenTimesTheData reports how time and memory grow from one to ten million rows.
func BenchmarkTenTimesTheData(b *testing.B) {
	w := workloads[5]
	for _, format := range []string{"jsonl", "csv"} {
		b.Run(format, func(b *testing.B) {
			var heap, elapsed [2]float64
			for b.Loop() {
				for i, rows := range []int{1e6, 1e7} {
					heap[i] = w.heapAfter(b, format, rows)
					var file bytes.Buffer
					w.write(&file, format, rows, rand.Uint64())
					elapsed[i] += timed(func() { replayAll(b, w.monitors(b), &file, io.Discard) })
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(elapsed[1]/elapsed[0], "times-the-time")
			b.ReportMetric(heap[0]/1e6, "small-heap-MB")
			b.ReportMetric(heap[1]/1e6, "large-heap-MB")
		})
	}
}
