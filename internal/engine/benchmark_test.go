package engine_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/store"
)

var compactDesigns = map[string]string{
	"gaussian":           "model: {type: gaussian, sd: 1}, test: {null_value: 0.5}",
	"gaussian-two-arms":  "model: {type: gaussian, sd: 1}, " + twoArms,
	"bernoulli-two-arms": "model: {type: bernoulli}, " + twoArms,
}

// populated returns an engine that has seen each of so many keys, and its heap bytes for each.
func populated(t testing.TB, design string, keys int) (*rig, float64) {
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	r := rigOf(t, engine.Options{}, parse(t, "name: m, by: [k], "+design))
	before := heap()
	for key := range keys {
		if r.send(`{"k":"key-%d","arm":"a","value":1}`, key); key%10_000 == 0 {
			r.AppendChanges(nil)
		}
	}
	return r, (heap() - before) / float64(keys)
}

func TestHypothesisTakesUnder400Bytes(t *testing.T) {
	for name, design := range compactDesigns {
		// A power of two is where a map has just doubled.
		if _, size := populated(t, design, 1<<16); size >= 400 {
			t.Errorf("%s: %.0f bytes", name, size)
		}
	}
}

// BenchmarkKeys is the engine's whole work, from JSON to the chunk that is stored, in messages of 100.
func BenchmarkKeys(b *testing.B) {
	for name, design := range compactDesigns {
		for _, keys := range []int{1000, 1_000_000} {
			b.Run(fmt.Sprintf("%s/%d", name, keys), func(b *testing.B) {
				r, size := populated(b, design, keys)
				messages := make([][]byte, 30_000)
				for i := range messages {
					for range 100 {
						messages[i] = fmt.Appendf(messages[i], `{"k":"key-%d","arm":%q,"value":%d}`+"\n",
							rand.IntN(keys), armName(rand.IntN(2)), rand.IntN(2))
					}
				}
				var chunks [][]byte
				for i := 0; b.Loop(); i++ {
					if r.Observe(intake.Message{Source: "m", Time: epoch, Body: messages[i%len(messages)]}); i%200 == 0 {
						chunks = r.Changes(chunks)
						r.Drain()
					}
				}
				b.ReportMetric(float64(b.Elapsed())/float64(100*b.N), "ns/obs")
				b.ReportMetric(size, "B/hypothesis")
			})
		}
	}
}

func BenchmarkRestoreMillionKeys(b *testing.B) {
	r, _ := populated(b, compactDesigns["bernoulli-two-arms"], 1_000_000)
	chunks := r.Snapshot()
	for b.Loop() {
		if _, err := restoreFrom(engine.Options{}, chunks); err != nil {
			b.Fatal(err)
		}
	}
}

// BenchmarkUnits is the engine's work for each kind of intake, with its ledger on disk. A fifth of the rows are
// further events of recent users.
func BenchmarkUnits(b *testing.B) {
	const window = "fields: {unit: user, time: at}, window: {length: 1h}"
	study := "studies: [{name: s, source: m, assignment: {where: {event: seen}}, " + twoArms + ", " + window + ", metrics: ["
	for i := range 5 {
		study += fmt.Sprintf("{name: m%d, role: primary, better: above, model: {type: bernoulli}, where: {event: e%[1]d}}, ", i)
	}
	for name, text := range map[string]string{
		"rows":    "monitors: [{name: m, " + rates + "}]",
		"units":   "monitors: [{name: m, fields: {unit: id}, " + rates + "}]",
		"windows": "monitors: [{name: m, " + window + ", " + rates + "}]",
		"study":   study + "]}]",
	} {
		b.Run(name, func(b *testing.B) {
			ledger := store.NewTemporaryLedger()
			defer ledger.Close()
			r := rigOf(b, engine.Options{Ledger: ledger}, testenv.Must(config.Parse("test.yaml", []byte(text))).Monitors)
			messages, random := make([][]byte, b.N), seeded(1)
			for i := range 100 * b.N {
				user, event, value := i, "seen", 0
				if random.IntN(5) == 0 && i > 0 {
					user, event, value = max(0, i-1-random.IntN(500)), fmt.Sprint("e", random.IntN(5)), 1
				}
				messages[i/100] = fmt.Appendf(messages[i/100], `{"id":%d,"user":%d,"arm":%q,"event":%q,"at":%d,"value":%d}`+"\n",
					i, user, armName(user*7919>>5&1), event, 1_700_000_000+i, value)
			}
			var chunks [][]byte
			b.ResetTimer()
			for i, body := range messages {
				if r.Observe(intake.Message{Source: "m", Time: epoch, Body: body}); i%200 == 0 {
					chunks = r.Changes(chunks)
					r.Drain()
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(100*b.N), "ns/obs")
		})
	}
}
