package interop

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/api"
	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/daemon"
	"github.com/monitord/monitord/internal/result"
)

const (
	historyMinutes = 120
	gapFrom, gapTo = 70, 90
)

type traffic struct{ errors, requests int64 }

// history makes the OpenMetrics text of two versions, scraped every 15 s, with a restart and a gap.
// It returns the traffic of each up to any minute.
func history(start time.Time) (text string, upTo map[string][]traffic) {
	rng, series, upTo := rand.New(rand.NewPCG(3, 4)), map[string][]string{}, map[string][]traffic{}
	for _, version := range []string{"stable", "canary"} {
		share := map[string]float64{"stable": 0.02, "canary": 0.04}[version]
		var total traffic
		counter := map[int]int{200: 50_000}
		for scrape := range 4*historyMinutes + 1 {
			if scrape == 4*30 {
				clear(counter)
			}
			for range min(scrape, 1) * (20 + rng.IntN(20)) {
				code := 200
				if total.requests++; rng.Float64() < share && scrape != 4*30 {
					code, total.errors = 500, total.errors+1
				}
				counter[code]++
			}
			if scrape%4 == 0 {
				upTo[version] = append(upTo[version], total)
			}
			if scrape > 4*gapFrom && scrape <= 4*gapTo {
				continue
			}
			add := func(name string, value float64) {
				series[name] = append(series[name], fmt.Sprintf("%s %g %d\n", name, value, start.Unix()+int64(15*scrape)))
			}
			labels := fmt.Sprintf(`job="shop",instance="%s-0",version=%[1]q`, version)
			for code, count := range counter {
				add(fmt.Sprintf(`requests_total{%s,code="%d"}`, labels, code), float64(count))
			}
			add("load{"+labels+"}", 100*share+rng.NormFloat64())
		}
	}
	for _, name := range slices.Sorted(maps.Keys(series)) {
		text += strings.Join(series[name], "")
	}
	return text, upTo
}

const pollingConfig = `
sources:
  - name: traffic
    prometheus:
      url: %[1]s
      counters: {errors: 'requests_total{code=~"5.."}', requests: requests_total}
      by: [version]
      backfill: 4h
      delay: %[2]s
  - name: load
    prometheus: {url: %[1]s, query: 'avg by (version) (avg_over_time(load[1m]))', backfill: 4h, delay: %[2]s}
monitors:
  - name: errors
    source: traffic
    fields: {value: errors, count: requests, arm: version, time: time}
    arms: {control: stable, treatment: canary}
    model: {type: bernoulli}
  - name: load
    where: {version: [canary]}
    model: {type: gaussian, sd: 1}
    test: {null_value: 2}
`

func TestPolledQueryAndCountersReachDecisions(t *testing.T) {
	t.Parallel()
	start := time.Now().Truncate(time.Minute).Add(-(historyMinutes + 10) * time.Minute)
	text, upTo := history(start)
	prometheus := prometheusWith(t, text)

	state := func(d *daemon.Daemon, monitor string) result.Record {
		if states := get[result.Hypotheses](t, d.URL()+"/api/v1/monitors/"+monitor+"/hypotheses").Hypotheses; len(states) > 0 {
			return states[0]
		}
		return result.Record{}
	}
	// A long delay holds the first daemon inside the gap, so the second has to find where the counters stood.
	dir := t.TempDir()
	var d *daemon.Daemon
	for _, leg := range []struct {
		delay  time.Duration
		minute int
	}{{time.Since(start) - (gapFrom+5)*time.Minute, gapFrom}, {0, historyMinutes}} {
		if d != nil {
			testenv.Check(t, d.Close())
		}
		d = startDaemon(t, dir, fmt.Sprintf(pollingConfig, prometheus, leg.delay.Round(time.Second)))
		stable, canary := upTo["stable"][leg.minute], upTo["canary"][leg.minute]
		eventually(t, "the requests are counted", func() bool { return state(d, "errors").N >= stable.requests+canary.requests })
		arms := state(d, "errors").Arms
		for want, arm := range map[traffic]result.Arm{stable: arms.Control, canary: arms.Treatment} {
			if got := (traffic{int64(math.Round(*arm.Mean * float64(arm.N))), arm.N}); got != want {
				t.Errorf("up to minute %d: counted %+v of %+v", leg.minute, got, want)
			}
		}
	}

	const steps = historyMinutes + 1 - (gapTo - gapFrom)
	eventually(t, "the query is polled", func() bool { return state(d, "load").N >= steps })
	// Before Prometheus 3 a range includes its start, which reaches one step into each silence.
	if n := state(d, "load").N; n > steps+2 {
		t.Errorf("%d observations of %d steps", n, steps)
	}
	testenv.Check(t, d.Sync(t.Context()))
	decisions := get[api.Decisions](t, d.URL()+"/api/v1/decisions").Decisions
	for _, r := range decisions {
		if r.Verdict != decision.Reject || r.Direction != "above" {
			t.Errorf("%s: %v %s %s", r.Monitor, r.Verdict, r.Direction, r.Reason)
		}
	}
	if refusals := get[api.Refusals](t, d.URL()+"/api/v1/refusals").Refusals; len(decisions) != 2 || len(refusals) > 0 {
		t.Errorf("%d decisions, and refusals %v", len(decisions), refusals)
	}
}
