//go:build unix

package replay

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"runtime/metrics"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/monitord/monitord/internal/base/testenv"
)

// usage is what some replays took.
type usage struct{ wall, cpu, peakMB float64 }

func cpuSeconds() float64 {
	var used syscall.Rusage
	testenv.OK(syscall.Getrusage(syscall.RUSAGE_SELF, &used))
	return time.Duration(used.Utime.Nano() + used.Stime.Nano()).Seconds()
}

func (u *usage) replay(b *testing.B, keys string, files ...io.Reader) {
	var inputs []Input
	for _, file := range files {
		inputs = append(inputs, Input{Content: file})
	}
	runtime.GC()
	wall, cpu := time.Now(), cpuSeconds()
	replayed := testenv.Must(RunFiles(b.Context(), Options{Monitors: monitorOf(keys)}, inputs...))
	u.wall, u.cpu = u.wall+time.Since(wall).Seconds(), u.cpu+cpuSeconds()-cpu
	mapped := []metrics.Sample{{Name: "/memory/classes/total:bytes"}} // it never shrinks
	metrics.Read(mapped)
	if u.peakMB = float64(mapped[0].Value.Uint64()) / 1e6; replayed.RefusedRows > 0 {
		b.Fatal(replayed.Refusals[0])
	}
	testenv.Check(b, replayed.Close())
}

func (u *usage) reportOver(b *testing.B, baseline usage, name string) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(u.wall/baseline.wall, "time-over-"+name)
	b.ReportMetric(u.cpu/baseline.cpu, "cpu-over-"+name)
}

// export writes a table of users, in which this share of the outcomes is corrected.
func export(b *testing.B, users int, seed uint64, corrected float64) func() io.Reader {
	file := testenv.Must(os.Create(filepath.Join(b.TempDir(), "users.csv")))
	b.Cleanup(func() { file.Close() })
	r, out := rand.New(rand.NewPCG(seed, 0)), bufio.NewWriter(file)
	fmt.Fprintln(out, "user,arm,value,at")
	for user := range users {
		arm, value := 'a'+r.IntN(2), 50+10*r.NormFloat64()
		if step := r.NormFloat64(); r.Float64() < corrected {
			value += step
		}
		fmt.Fprintf(out, "u%d,%c,%.4f,%d\n", user, arm, value, 1_800_000_000+user)
	}
	testenv.Check(b, out.Flush())
	return func() io.Reader { return io.NewSectionReader(file, 0, testenv.Must(file.Stat()).Size()) }
}

const (
	asEvents = "fields: {unit: user}, model: {type: t}" + twoArms
	asTable  = "rows: table, " + asEvents
)

// BenchmarkTable times the upload of a million units with 1% changed, beside a replay of the same file as events.
func BenchmarkTable(b *testing.B) {
	seed := rand.Uint64()
	first, second := export(b, 1e6, seed, 0), export(b, 1e6, seed, 0.01)
	var rows, events, one, two usage
	for b.Loop() {
		rows.replay(b, "model: {type: t}"+twoArms, second())
		events.replay(b, asEvents, second())
		one.replay(b, asTable, first())
		two.replay(b, asTable, first(), second())
	}
	change := usage{wall: two.wall - one.wall, cpu: two.cpu - one.cpu}
	change.reportOver(b, events, "events")
	change.reportOver(b, rows, "no-units")
	b.ReportMetric(change.cpu/float64(b.N), "cpu-s")
}

// BenchmarkTenTimesTheUnits goes from 300,000 units to 3 million, in two uploads each. Run it alone for its memory.
func BenchmarkTenTimesTheUnits(b *testing.B) {
	var used [2]usage
	for b.Loop() {
		for i, users := range []int{3e5, 3e6} {
			seed := rand.Uint64()
			used[i].replay(b, asTable, export(b, users, seed, 0)(), export(b, users, seed, 0.01)())
		}
	}
	used[1].reportOver(b, used[0], "a-tenth")
	b.ReportMetric(used[1].peakMB, "peak-MB")
}

// BenchmarkOrderOfTime times a file that is newest first beside the same one in order.
func BenchmarkOrderOfTime(b *testing.B) {
	const keys = "fields: {time: at}, model: {type: t}" + twoArms
	file := export(b, 1e6, rand.Uint64(), 0)
	lines := bytes.SplitAfter(testenv.Must(io.ReadAll(file())), []byte("\n"))
	slices.Reverse(lines[1:])
	var inOrder, reversed usage
	for b.Loop() {
		inOrder.replay(b, keys, file())
		reversed.replay(b, keys, bytes.NewReader(bytes.Join(lines, nil)))
	}
	reversed.reportOver(b, inOrder, "in-order")
}

// BenchmarkWideParquet times a warehouse's table of 22 columns, of which two are read, beside the same as CSV.
func BenchmarkWideParquet(b *testing.B) {
	type record struct {
		Arm   string  `parquet:"arm,dict"`
		Value float64 `parquet:"value"`
		Rest  struct{ A, B, C, D, E, F, G, H, I, J, K, L, M, N, O, P, Q, R, S, T int64 }
	}
	text, records := []byte("arm,value,a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p,q,r,s,t\n"), make([]record, 500_000)
	for i := range records {
		r := &records[i]
		r.Arm, r.Value = string(rune('a'+rand.IntN(2))), float64(rand.IntN(10_000))/100
		text = fmt.Appendf(text, "%s,%v", r.Arm, r.Value)
		for _, cell := range reflect.ValueOf(&r.Rest).Elem().Fields() {
			cell.SetInt(rand.Int64N(1e6))
			text = fmt.Append(append(text, ','), cell.Int())
		}
		text = append(text, '\n')
	}
	var columns bytes.Buffer
	testenv.Check(b, parquet.Write(&columns, records, parquet.Compression(&parquet.Snappy)))
	var ofCSV, ofParquet usage
	for b.Loop() {
		ofCSV.replay(b, "model: {type: t}"+twoArms, bytes.NewReader(text))
		ofParquet.replay(b, "model: {type: t}"+twoArms, bytes.NewReader(columns.Bytes()))
	}
	ofCSV.reportOver(b, ofParquet, "parquet")
}
