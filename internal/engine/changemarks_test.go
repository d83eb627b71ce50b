package engine

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"
)

func TestEveryChangeToAnOpenWindowIsCounted(t *testing.T) {
	// With 40 open windows, changes fall on the marks that are being closed; with 1,500, mostly on later ones.
	for _, open := range []int{40, 1500} {
		length := time.Duration(open) * time.Second
		r := newRig(t, "name: m, model: {type: gaussian, sd: 10}, fields: {unit: u}, window: {aggregate: sum, length: "+length.String()+"}")
		rng, sum := rand.New(rand.NewPCG(1, 2)), 0
		const units = 8 * marksPerEntry
		for unit := range units {
			first, more := rng.IntN(5), rng.IntN(3)
			r.send(`{"u":%d,"value":%d}`, unit, first)
			r.send(`{"u":%d,"value":%d}`, unit-rng.IntN(min(unit+1, open)), more)
			sum += first + more
			r.now = r.now.Add(time.Second)
		}
		r.wait(2 * length)
		view, err := r.Query(Query{Monitor: "m"})
		if err != nil {
			t.Fatal(err)
		}
		states, err := r.renderer.States(view)
		if err != nil {
			t.Fatal(err)
		}
		if got := *states[0].Estimate * units; states[0].N != units || math.Abs(got-float64(sum)) > 1e-6 {
			t.Errorf("%d open: %d units sum to %v, want %d", open, states[0].N, got, sum)
		}
		for window := int64(0); window < units; window += marksPerEntry {
			if _, left := r.monitors[0].get(r.monitors[0].marksKey(window)); left {
				t.Errorf("%d open: the marks of window %d outlive it", open, window)
			}
		}
	}
}
