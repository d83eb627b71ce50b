package engine_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/internal/model"
)

// manyArms has a hundred treatments.
func manyArms() string {
	labels := make([]string, 100)
	for i := range labels {
		labels[i] = fmt.Sprint("t", i)
	}
	return "arms: {control: a, treatment: [" + strings.Join(labels, ", ") + "]}"
}

func TestAKeyIsChargedWhatItTakes(t *testing.T) {
	const arms = "arms: {control: a, treatment: t0}, "
	var tried []string
	for _, c := range []struct {
		design, value string // the value is a member of each row
		keys, rows    int
	}{
		{"model: {type: gaussian, sd: 1}", "real", 500, 20},
		{arms + "model: {type: t}", "real", 500, 20},
		{arms + "model: {type: bernoulli}", "flag", 500, 20},
		{manyArms() + ", model: {type: bernoulli}", "flag", 20, 200},
		{arms + "model: {type: poisson}", "flag", 500, 20},
		{"model: {type: exponential}, test: {null_value: 1}", "real", 500, 20},
		{"model: {type: bounded, min: 0, max: 1}, test: {null_value: 0.5}", "flag", 500, 20},
		{arms + "model: {type: bounded, min: 0, max: 1}", "flag", 500, 20},
		{arms + "model: {type: mean}", "real", 200, 200},
		{"model: {type: simple, family: bernoulli, h0: 0.5, h1: 0.6}", "flag", 500, 20},
		{"model: {type: multinomial, shares: {0: 0.5, 1: 0.5}}", "flag", 500, 20},
		{arms + "model: {type: ordinal, levels: [0, 1, 2, 3, 4, 5, 6]}", "flag", 200, 50},
		{"model: {type: quantile, q: 0.5}, test: {null_value: 1}", "real", 3, 5000},
		{arms + "model: {type: quantile, q: 0.5}", "real", 3, 5000},
		{arms + "model: {type: logrank}, fields: {duration: real}", "flag", 3, 5000},
		{"model: {type: bernoulli}, test: {null_value: 0.5}, detect: {}", "flag", 200, 100},
		{"model: {type: gaussian, sd: 1}, detect: {}", "real", 200, 100},
		{"model: {type: rank}, detect: {}", "real", 3, 5000},
		{"model: {type: rank}, detect: {season: 7d}, fields: {time: at}", "real", 3, 9000},
	} {
		design := "name: m, by: [k], " + c.design
		r, random := rigOf(t, engine.Options{}, parse(t, design)), rand.New(rand.NewPCG(1, 1))
		m := r.Monitors()[0].Config
		tried = append(tried, string(m.Model.Type))
		fill := func(from, to int) {
			for row := range c.rows {
				for key := from; key < to; key++ {
					arm, real, flag := "a", math.Exp(3*random.NormFloat64()), random.IntN(2)
					if m.Arms != nil {
						arm = m.Arms.Labels()[random.IntN(len(m.Arms.Treatment)+1)]
					}
					value := map[string]float64{"real": real, "flag": float64(flag)}[c.value]
					r.send(`{"k":"customer-%012d","arm":%q,"at":%d,"real":%g,"value":%g}`, key, arm, 1_700_000_000+300*row, real, value)
				}
			}
			r.Drain()
			r.Snapshot()
		}
		heap := func() int64 {
			var stats runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&stats)
			return int64(stats.HeapAlloc)
		}
		fill(0, 1) // for what all keys share
		r.SetBudget(0)
		before, _ := r.Memory()
		start := heap()
		fill(1, c.keys+1)
		taken := (heap() - start) / int64(c.keys)
		after, _ := r.Memory()
		charged := (after - before) / int64(c.keys)
		t.Logf("%.80s: takes %d, charged %d", strings.TrimPrefix(c.design, manyArms()+", "), taken, charged)
		if taken > charged || r.Monitors()[0].Accepted != int64((c.keys+1)*c.rows) {
			t.Errorf("%.80s: a key takes %d bytes, and is charged %d", c.design, taken, charged)
		}
	}
	for _, name := range model.Names() {
		if !slices.Contains(tried, name) {
			t.Errorf("the model %s is not measured", name)
		}
	}
}

func TestPastTheBudgetOnlyNewKeysOfTheGreedyAreRefused(t *testing.T) {
	r := newRig(t, "name: m, by: [k], expire: 1h, model: {type: t}", "name: small, by: [k], model: {type: t}")
	r.SetBudget(1 << 20)
	for key := range 10_000 {
		r.send(`{"k":%d,"value":1}`, key)
	}
	keys := r.Monitors()[0].Hypotheses
	r.send(`{"k":0,"value":1}`)
	r.sendTo("small", `{"k":0,"value":1}`)
	used, limit := r.Memory()
	if m := r.Monitors(); m[0].Accepted != keys+1 || m[0].Refused[intake.ReasonLimit] != 10_000-keys || m[1].Accepted != 1 || used > limit || used < limit/2 {
		t.Fatalf("%d of %d bytes: %+v, %+v", used, limit, m[0].Counts, m[1].Counts)
	}
	if short := r.ShortOfMemory(); !slices.Equal(short, []string{"m"}) {
		t.Errorf("short of memory: %v", short)
	}
	if r.wait(2 * time.Hour); len(r.ShortOfMemory()) > 0 {
		t.Error("keys that expired gave nothing back")
	}
}

func TestKeysGoOnExpiringAfterTheClockJumpsAhead(t *testing.T) {
	r := newRig(t, "name: m, by: [k], expire: 1h, model: {type: t}")
	r.send(`{"k":0,"value":1}`)
	if r.Tick(epoch.AddDate(50, 0, 0)); r.Monitors()[0].ExpiredKeys != 0 {
		t.Error("the jump expired a key")
	}
	if r.wait(2 * time.Hour); r.Monitors()[0].ExpiredKeys != 1 {
		t.Error("nothing expires once the clock is put right")
	}
}
