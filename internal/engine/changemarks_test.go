package engine_test

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/internal/result"
)

func TestEveryChangeToAnOpenWindowIsCounted(t *testing.T) {
	// With 40 open windows, changes fall on the marks that are being closed; with 1,500, mostly on later ones.
	for _, open := range []int{40, 1500} {
		length := time.Duration(open) * time.Second
		r := newRig(t, "name: m, model: {type: gaussian, sd: 10}, fields: {unit: u}, window: {aggregate: sum, length: "+length.String()+"}")
		rng, sum := rand.New(rand.NewPCG(1, 2)), 0
		const units = 8 * 512
		for unit := range units {
			first, more := rng.IntN(5), rng.IntN(3)
			r.send(`{"u":%d,"value":%d}`, unit, first)
			r.send(`{"u":%d,"value":%d}`, unit-rng.IntN(min(unit+1, open)), more)
			sum += first + more
			r.now = r.now.Add(time.Second)
		}
		r.wait(2 * length)
		view, err := result.Query{Monitor: "m"}.Run(r.Engine)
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
		for key := range r.Options().Ledger.(intake.MemoryLedger)[1] {
			if key[0] == 'c' {
				t.Errorf("%d open: the marks %x outlive their windows", open, key)
			}
		}
	}
}
