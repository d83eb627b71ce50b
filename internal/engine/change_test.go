package engine_test

import (
	"errors"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/monitord/monitord/internal/base/canonical"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/intake"
)

const plainT = "name: m, model: {type: t}"

func effects(r *rig) string {
	var list []string
	for _, entry := range r.Drain().Audit {
		list = append(list, strings.TrimSpace(entry.Monitor+" "+entry.Effect))
	}
	return strings.Join(list, ", ")
}

func TestDesignIsFixedOnceThereIsData(t *testing.T) {
	for key, edited := range map[string]string{
		"model":  "name: m, model: {type: gaussian, sd: 1}",
		"test":   plainT + ", test: {alpha: 0.1}",
		"fields": plainT + ", fields: {value: other}",
		"where":  plainT + ", where: {country: [NL]}",
		"loss":   plainT + ", loss: {posterior: raw}",
		"by":     plainT + ", by: [country]",
	} {
		r := newRig(t, plainT)
		change := catalog.Change{Action: catalog.Reload, Monitors: parse(t, "name: added, model: {type: t}", edited)}
		if _, err := r.Check(change); err != nil {
			t.Fatalf("%s with no data: %v", key, err)
		}
		r.send(`{"value":1}`)
		if err := r.Apply(change); !errors.Is(err, catalog.ErrConflict) || !strings.Contains(err.Error(), key+")") {
			t.Errorf("%s: %v", key, err)
		}
		if log := effects(r); len(r.Monitors()) != 1 || r.state().N != 1 || log != "refused" {
			t.Errorf("%s: part of a refused change was made: %s", key, log)
		}
	}
}

func TestLossMayChange(t *testing.T) {
	r := newRig(t, plainT)
	r.send(`[{"value":1},{"value":2}]`)
	r.must(catalog.Change{Action: catalog.Reload, Monitors: parse(t, plainT+", loss: {cuts: [0], actions: {ship: [5, 0], hold: [0, 1]}}")})
	r.restart()
	if s := r.state(); s.N != 2 || s.Risk.Action.Name != "hold" || effects(r) != "m updated" {
		t.Fatalf("%s", canonical.JSON(s))
	}
}

func TestReloadArchivesOnlyWhatLeftTheFile(t *testing.T) {
	r := newRig(t, plainT)
	r.must(catalog.Change{Action: catalog.Put, Monitors: parse(t, "name: api, model: {type: t}")})
	r.send(`{"value":1}`)
	r.must(catalog.Change{Action: catalog.Reload})
	sameJSON(t, effects(r), "api created, m archived")
	r.send(`{"value":2}`)
	r.refused(intake.ReasonNoMonitor, "no active monitor")

	r.must(catalog.Change{Action: catalog.Reload, Monitors: parse(t, plainT)})
	r.must(catalog.Change{Action: catalog.Reload, Monitors: parse(t, plainT)})
	r.must(catalog.Change{Action: catalog.Archive, Name: "m"})
	r.must(catalog.Change{Action: catalog.Reload, Monitors: parse(t, plainT)})
	sameJSON(t, effects(r), "m updated, m archived")
	if r.state().N != 1 || r.status().ArchivedBy != catalog.Archive {
		t.Fatalf("%+v", r.status())
	}
}

func TestReturningKeyGetsNoFreshAlpha(t *testing.T) {
	r := newRig(t, plainT+", by: [host], expire: 1m")
	spent := 0.0
	for range 100 {
		r.send(`{"host":"h","value":1}`)
		spent += r.state().Alpha
		r.wait(2 * time.Minute)
		r.restart()
	}
	if s := r.status(); s.ExpiredKeys != 100 || s.Hypotheses != 0 || spent > 0.05 {
		t.Fatalf("spent %v: %+v", spent, s)
	}
}

func TestCombinationHasTheEvidenceOfItsRowsTogether(t *testing.T) {
	const model = ", model: {type: gaussian, sd: 1}, test: {alternative: greater}"
	r := newRig(t, "name: one"+model, "name: two"+model)
	r.sendTo("one", `[{"value":1},{"value":0.5}]`)
	r.must(catalog.Change{Action: catalog.Put, Monitors: parse(t, "name: one"+model, "name: two"+model, "name: m, combine: [one, two]"+model)})
	r.sendTo("two", `[{"value":2},{"value":0.1},{"value":0.7}]`)
	together := newRig(t, "name: m"+model)
	together.send(`[{"value":1},{"value":0.5},{"value":2},{"value":0.1},{"value":0.7}]`)
	want := together.state().LogE
	r.must(catalog.Change{Action: catalog.Restart, Name: "two"})
	if s := r.state(); s.N != 5 || math.Abs(s.LogE-want) > 1e-9 {
		t.Fatalf("want log_e %v: %s", want, canonical.JSON(s))
	}
}
