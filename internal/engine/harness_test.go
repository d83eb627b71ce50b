package engine_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/canonical"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/internal/result"
)

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// rig is an engine with a clock, and the chunks that a store would hold.
type rig struct {
	*engine.Engine
	t        testing.TB
	now      time.Time
	chunks   [][]byte
	renderer *result.Renderer
	uploads  int
}

// parse reads monitors written as YAML flow mappings, without their braces.
func parse(t testing.TB, monitors ...string) []config.Monitor {
	t.Helper()
	c, err := config.Parse("test.yaml", []byte("monitors:\n  - {"+strings.Join(monitors, "}\n  - {")+"}\n"))
	if err != nil {
		t.Fatal(err)
	}
	return c.Monitors
}

func newRig(t testing.TB, monitors ...string) *rig {
	t.Helper()
	return rigOf(t, engine.Options{History: true}, parse(t, monitors...))
}

func rigOf(t testing.TB, options engine.Options, monitors []config.Monitor) *rig {
	t.Helper()
	r := &rig{Engine: engine.New(options), t: t, now: epoch, renderer: result.NewRenderer()}
	r.must(catalog.Change{Action: catalog.Reload, Monitors: monitors})
	r.Drain()
	return r
}

func (r *rig) must(c catalog.Change) {
	r.t.Helper()
	c.Time = r.now
	if err := r.Apply(c); err != nil {
		r.t.Fatal(err)
	}
}

// send delivers one message to the source "m".
func (r *rig) send(format string, args ...any) { r.sendTo("m", format, args...) }

func (r *rig) sendTo(source, format string, args ...any) {
	r.Observe(intake.Message{Source: source, Time: r.now, Body: fmt.Appendf(nil, format, args...)})
}

// wait lets time pass in ticks.
func (r *rig) wait(d time.Duration) {
	for end := r.now.Add(d); r.now.Before(end); {
		r.now = r.now.Add(min(30*time.Second, end.Sub(r.now)))
		r.Tick(r.now)
	}
}

func (r *rig) commit() { r.chunks = append(r.chunks, r.AppendChanges(nil)) }

// restart commits, and carries on with an engine that knows only what was stored.
func (r *rig) restart() {
	r.t.Helper()
	r.commit()
	restored, err := restoreFrom(r.Options(), r.chunks)
	if err != nil {
		r.t.Fatal(err)
	}
	*restored.Output() = *r.Output()
	r.Engine = restored
}

func restoreFrom(options engine.Options, chunks [][]byte) (*engine.Engine, error) {
	return engine.Restore(options, func(load func([]byte) error) error {
		for _, chunk := range chunks {
			if err := load(chunk); err != nil {
				return err
			}
		}
		return nil
	})
}

func (r *rig) view(q result.Query) result.View {
	r.t.Helper()
	v, err := q.Run(r.Engine)
	if err != nil {
		r.t.Fatal(err)
	}
	return v
}

func (r *rig) states(monitor string) []result.Record {
	r.t.Helper()
	records, err := r.renderer.States(r.view(result.Query{Monitor: monitor, Limit: result.MaxLimit}))
	if err != nil {
		r.t.Fatal(err)
	}
	return records
}

// state is that of the only hypothesis of the monitor "m".
func (r *rig) state() result.Record {
	r.t.Helper()
	records := r.states("m")
	if len(records) != 1 {
		r.t.Fatalf("%d hypotheses, want 1", len(records))
	}
	return records[0]
}

func (r *rig) status() engine.Status {
	r.t.Helper()
	s, err := r.Monitor("m")
	if err != nil {
		r.t.Fatal(err)
	}
	return s
}

func (r *rig) decisions() (records []result.Record) {
	r.t.Helper()
	for _, pending := range r.Drain().Decisions {
		record, err := r.renderer.Decision(pending)
		if err != nil {
			r.t.Fatal(err)
		}
		records = append(records, record)
	}
	return records
}

// refused checks that the last input gave one refusal of this kind, whose reason has the hint.
func (r *rig) refused(code intake.Reason, hint string) {
	r.t.Helper()
	refusals := r.Drain().Refusals
	if len(refusals) != 1 || refusals[0].Code != code || !strings.Contains(refusals[0].Reason, hint) {
		r.t.Fatalf("refusals %+v, want one of %s that mentions %q", refusals, code, hint)
	}
}

func sameJSON[T any](t testing.TB, got, want T) {
	t.Helper()
	if a, b := string(canonical.JSON(got)), string(canonical.JSON(want)); a != b {
		from := 0
		for from < min(len(a), len(b)) && a[from] == b[from] {
			from++
		}
		from = max(from-200, 0)
		t.Fatalf("from byte %d:\ngot  %.600s\nwant %.600s", from, a[from:], b[from:])
	}
}

func seeded(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 0x6d6f6e)) }

func flip(random *rand.Rand, p float64) int {
	if random.Float64() < p {
		return 1
	}
	return 0
}

const twoArms = "arms: {control: a, treatment: b}"

func armName(index int) string { return string(rune('a' + index)) }
