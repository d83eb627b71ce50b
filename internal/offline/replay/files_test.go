package replay

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/result"
)

func monitorOf(keys string) []config.Monitor {
	return []config.Monitor{*testenv.Must(config.ParseMonitor([]byte("{name: m, " + keys + "}")))}
}

// recordsOf returns the decisions and the states as JSON.
func recordsOf(t *testing.T, options Options, inputs ...Input) string {
	var out strings.Builder
	options.OnDecision = func(r result.Record) error { return json.MarshalWrite(&out, r) }
	replayed := testenv.Must(RunFiles(t.Context(), options, inputs...))
	defer replayed.Close()
	for page, err := range replayed.States("m") {
		testenv.Check(t, err)
		testenv.Check(t, json.MarshalWrite(&out, page))
	}
	if replayed.RefusedRows > 0 {
		t.Error(replayed.Refusals[0])
	}
	return out.String()
}

func csvOf(header string, rows []string) *strings.Reader {
	return strings.NewReader(header + "\n" + strings.Join(rows, "\n"))
}

func TestAnyOrderOfRowsWithTimesGivesTheSameRecords(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var rows []string
	for i := range 5000 {
		rows = append(rows, fmt.Sprintf("%d,%.2f", 1_800_000_000+300*i, 100+5*r.NormFloat64()+float64(40*(i/1500%2))))
	}
	options := Options{Monitors: monitorOf("fields: {time: at}, model: {type: rank}, detect: {}")}
	want := recordsOf(t, options, Input{Content: csvOf("at,value", rows)})
	if !strings.Contains(want, `"verdict":"alarm"`) {
		t.Fatalf("no alarm in %s", want)
	}
	for name, reorder := range map[string]func([]string){
		"newest first": slices.Reverse[[]string],
		// The decisions of the first pass must then be dropped.
		"the last two swapped": func(rows []string) { slices.Reverse(rows[len(rows)-2:]) },
	} {
		other := slices.Clone(rows)
		reorder(other)
		for way, content := range map[string]io.Reader{
			"stored": csvOf("at,value", other), "piped": struct{ io.Reader }{csvOf("at,value", other)},
		} {
			if got := recordsOf(t, options, Input{Content: content}); got != want {
				t.Errorf("%s, %s: got %.300s", name, way, got)
			}
		}
	}
}

func TestFilesOfTwoSourcesMergeByTime(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	var seen, orders []string
	for user := range 3000 {
		arm, at := r.IntN(2), 1_800_000_000+600*user
		if seen = append(seen, fmt.Sprintf("%d,%d,%c", user, at, 'a'+arm)); r.Float64() < 0.1+0.1*float64(arm) {
			orders = append(orders, fmt.Sprintf("%d,%d", user, at+1+r.IntN(7200)))
		}
	}
	options := Options{CloseWindows: true, Monitors: monitorOf("source: orders, assignment: {source: seen}, " +
		"fields: {unit: user, time: at}, window: {length: 1d, aggregate: any}, arms: {control: a, treatment: b}, model: {type: bernoulli}")}
	seenOf := func(rows []string) Input { return Input{Source: "seen", Content: csvOf("user,at,arm", rows)} }
	ordersOf := func(rows []string) Input { return Input{Source: "orders", Content: csvOf("user,at", rows)} }
	want := recordsOf(t, options, seenOf(seen), ordersOf(orders))
	if !strings.Contains(want, `"verdict":"reject","direction":"above"`) || !strings.Contains(want, `"n":3000`) {
		t.Fatalf("got %s", want)
	}
	slices.Reverse(orders)
	if got := recordsOf(t, options, ordersOf(orders), seenOf(seen[:1000]), seenOf(seen[1000:])); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if _, err := RunFiles(t.Context(), options, ordersOf(orders)); err == nil || !strings.Contains(err.Error(), "seen=FILE") {
		t.Errorf("with no assignments: %v", err)
	}
}

func TestPipeThatStaysOpenGetsItsDecisions(t *testing.T) {
	t.Parallel()
	for _, live := range []bool{true, false} {
		in, out := io.Pipe()
		go func() { _, _ = out.Write(bytes.Repeat([]byte(`{"value":1}`+"\n"), 100)) }()
		options := Options{
			Monitors: monitorOf("model: {type: gaussian, sd: 1}"), Live: live,
			OnDecision: func(result.Record) error { return out.Close() }, // nothing else ends the pipe
		}
		testenv.Check(t, testenv.Must(RunFiles(t.Context(), options, Input{Content: in})).Close())
	}
}
