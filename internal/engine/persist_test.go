package engine_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/canonical"
	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/result"
)

// everyFeature has a monitor for each kind of state, all reading the source "m".
func everyFeature(t testing.TB) []config.Monitor {
	return parse(t,
		"name: m, by: [site], "+twoArms+", model: {type: bernoulli}, fields: {value: hit, id: id}, expire: 2m, loss: {type: absolute}",
		"name: three, source: m, arms: {control: a, treatment: [b, c]}, model: {type: mean}, fields: {arm: variant, covariate: before}",
		"name: windows, source: m, "+twoArms+", model: {type: t}, fields: {unit: user}, window: {length: 1m}",
		"name: alert, source: m, model: {type: rank}, fields: {value: load}, detect: {false_alarm_every: 1000}",
		"name: north, source: m, where: {site: [0, 1]}, model: {type: gaussian, sd: 1.5}",
		"name: south, source: m, where: {site: [2, 3]}, model: {type: gaussian, sd: 1.5}, test: {horizon: 300}",
		"name: both, combine: [north, south], model: {type: gaussian, sd: 1.5}",
	)
}

// busyRow has an effect in most fields, a change in load half way, and now and then a mistake.
func busyRow(random *rand.Rand, i, of int) string {
	user := i/3 + random.IntN(20)
	arm, variant := user%2, random.IntN(3)
	if random.IntN(100) == 0 {
		return `{"site":1,"value":"oops"`
	}
	before := random.NormFloat64()
	return fmt.Sprintf(`{"id":%d,"site":%d,"user":%d,"arm":%q,"variant":%q,"hit":%d,"before":%.3f,"value":%.3f,"load":%.3f}`,
		i, random.IntN(4)+4*(i/1000)*random.IntN(2), user, armName(arm), armName(variant), flip(random, 0.2+0.4*float64(arm)),
		before, 0.4*float64(arm+variant)+before+random.NormFloat64(), float64(4*(3*i/of%2))+random.NormFloat64())
}

func (r *rig) allStates() (all []result.Record) {
	for _, m := range r.Monitors() {
		all = append(all, r.states(m.Config.Name)...)
	}
	return all
}

func TestRestartsChangeNothing(t *testing.T) {
	const rows = 4000
	for seed := range 4 {
		unbroken, broken := rigOf(t, engine.Options{History: true}, everyFeature(t)), rigOf(t, engine.Options{History: true}, everyFeature(t))
		random := seeded(seed)
		for i := range rows {
			line, pause := busyRow(random, i, rows), time.Duration(random.IntN(500))*time.Millisecond
			for _, r := range []*rig{unbroken, broken} {
				r.wait(pause)
				r.send("%s", line)
			}
			switch random.IntN(200) {
			case 0:
				broken.restart()
			case 1:
				broken.chunks = broken.Snapshot()
			case 2:
				broken.allStates() // looking must change nothing either
			case 3, 4, 5, 6:
				broken.commit()
			}
		}
		decisions := unbroken.decisions()
		if len(decisions) < 10 || unbroken.status().ExpiredKeys == 0 {
			t.Fatalf("too little happened: %d decisions, %+v", len(decisions), unbroken.status().Counts)
		}
		sameJSON(t, broken.decisions(), decisions)
		sameJSON(t, broken.allStates(), unbroken.allStates())
		sameJSON(t, broken.Monitors(), unbroken.Monitors())
		sameJSON(t, broken.Snapshot(), unbroken.Snapshot())
	}
}

func FuzzRestore(f *testing.F) {
	r, random := rigOf(f, engine.Options{}, everyFeature(f)), seeded(1)
	definitions := r.AppendChanges(nil)
	for i := range 600 {
		if r.send("%s", busyRow(random, i, 600)); i%200 == 20 {
			f.Add(r.AppendChanges(nil))
		}
	}
	f.Fuzz(func(t *testing.T, chunk []byte) {
		e, err := restoreFrom(engine.Options{}, [][]byte{definitions, chunk})
		if err != nil {
			return
		}
		again, err := restoreFrom(engine.Options{}, e.Snapshot())
		if err != nil {
			t.Fatalf("what was accepted can't be stored again: %v", err)
		}
		sameJSON(t, again.Monitors(), e.Monitors())
	})
}

func FuzzObserve(f *testing.F) {
	monitors, random := everyFeature(f), seeded(1)
	f.Add([]byte(busyRow(random, 1, 9) + "\n" + busyRow(random, 2, 9)))
	f.Add([]byte(`[{"site":0,"value":1e308,"load":-1e308,"variant":"b","before":5e-324},{"site":0,"value":-1e308}]`))
	f.Fuzz(func(t *testing.T, body []byte) {
		r := rigOf(t, engine.Options{}, monitors)
		r.send("%s", body)
		r.wait(61 * time.Second)
		canonical.JSON(r.decisions())
		before := r.allStates()
		r.restart()
		sameJSON(t, r.allStates(), before)
	})
}
