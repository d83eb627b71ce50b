package engine_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/intake"
)

func experiments(n int) (monitors []string) {
	for i := range n {
		monitors = append(monitors, fmt.Sprintf("name: e%d, source: m, where: {experiment: E%[1]d}, %s", i, rates))
	}
	return monitors
}

func TestRoutingGivesEachMonitorWhatItWouldReadAlone(t *testing.T) {
	monitors := append(experiments(12), "name: two, source: m, where: {experiment: [E1, e2]}, "+rates, "name: all, source: m, "+rates)
	rigs, random := []*rig{newRig(t, monitors...)}, seeded(1)
	for _, monitor := range monitors {
		rigs = append(rigs, newRig(t, monitor))
	}
	for i := range 300 {
		m := intake.Message{Source: "m", Time: epoch}
		for range 1 + random.IntN(20) {
			label := []string{`"E%d"`, `"e%d "`, `null,"x":%d`, `%d,`}[max(random.IntN(20)-16, 0)]
			m.Body = fmt.Appendf(m.Body, `{"experiment":`+label+`,"arm":%q,"value":%d}`+"\n",
				random.IntN(14), armName(random.IntN(2)), flip(random, 0.3))
		}
		if i%7 == 0 {
			m.Key = fmt.Sprint(i)
		}
		for _, r := range rigs {
			if r.Observe(m); i%14 == 0 {
				r.Observe(m)
			}
		}
		if i%50 == 0 {
			rigs[0].restart()
		}
	}
	for i, got := range rigs[0].Monitors() {
		sameJSON(t, got.Counts, rigs[i+1].Monitors()[0].Counts)
		sameJSON(t, rigs[0].states(got.Config.Name), rigs[i+1].states(got.Config.Name))
	}
}

// BenchmarkExperiments sets 200 monitors on one source beside one monitor with 200 keys, in messages of 100.
func BenchmarkExperiments(b *testing.B) {
	messages := make([][]byte, 1000)
	for i := range messages {
		for range 100 {
			messages[i] = fmt.Appendf(messages[i], `{"experiment":"E%d","arm":%q,"value":%d}`+"\n",
				rand.IntN(200), armName(rand.IntN(2)), rand.IntN(2))
		}
	}
	for name, monitors := range map[string][]string{"monitors": experiments(200), "keys": {"name: m, by: [experiment], " + rates}} {
		b.Run(name, func(b *testing.B) {
			r := rigOf(b, engine.Options{}, parse(b, monitors...))
			var chunks [][]byte
			for i := 0; b.Loop(); i++ {
				if r.Observe(intake.Message{Source: "m", Time: epoch, Body: messages[i%len(messages)]}); i%200 == 0 {
					chunks = r.Changes(chunks)
					r.Drain()
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(100*b.N), "ns/obs")
		})
	}
}
