// Package describe says in plain words what a monitor reads, tests and promises.
package describe

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/plain"
)

// Description holds whole sentences about a monitor's design, and nothing about its results.
// A part that doesn't apply is empty.
type Description struct {
	Reads    string `json:"reads"`
	Tests    string `json:"tests"`
	Promises string `json:"promises"`
	Assumes  string `json:"assumes"`
	Stops    string `json:"stops,omitzero"`
	Reports  string `json:"reports"`
}

// Part is one topic of a Description.
type Part struct{ Title, Text string }

// Parts lists what is not empty, in the order for reading.
func (d Description) Parts() []Part {
	parts := []Part{
		{"Reads", d.Reads}, {"Tests", d.Tests}, {"Promises", d.Promises},
		{"Assumes", d.Assumes}, {"Stops", d.Stops}, {"Reports", d.Reports},
	}
	return slices.DeleteFunc(parts, func(p Part) bool { return p.Text == "" })
}

// Monitor describes a monitor whose defaults are filled in.
func Monitor(m *config.Monitor) Description {
	d := Description{Reads: reads(m), Assumes: assumes(m)}
	if m.Detect != nil {
		d.Tests, d.Promises, d.Reports = watches(m), detectorPromises(m), detectorReports(m)
	} else {
		d.Tests, d.Promises, d.Stops, d.Reports = tests(m), promises(m), stops(m), reports(m)
	}
	return d
}

// Measure names what is measured in each arm: "the rate of bleed".
func Measure(m *config.Monitor) string {
	if m.Fields.Denominator != "" {
		return m.Fields.Value + " per " + m.Fields.Denominator
	}
	return m.Words().Measure
}

// Parameter names θ: "the difference in the rate of bleed".
func Parameter(m *config.Monitor) string {
	switch contrast := m.Words().Contrast; {
	case m.Arms == nil:
		return Measure(m)
	case contrast != "":
		return "the " + contrast + " of " + cmp.Or(m.Fields.Value, "the outcome")
	case m.Test.Scale == "ratio":
		return "the ratio of " + Measure(m)
	}
	return "the difference in " + Measure(m)
}

// Exact writes a number that the user typed.
func Exact(x float64) string { return plain.Exact(x) }

// text collects sentences.
type text []string

func (t *text) add(format string, args ...any) { *t = append(*t, fmt.Sprintf(format, args...)) }

func (t *text) addIf(applies bool, format string, args ...any) {
	if applies {
		t.add(format, args...)
	}
}

func (t text) String() string { return strings.Join(t, " ") }

func reads(m *config.Monitor) string {
	var t text
	f := m.Fields
	if len(m.Combine) > 0 {
		t.add("The evidence of the monitors %s, multiplied.", plain.List(m.Combine, "and"))
		return t.String()
	}
	var conditions []string
	for _, field := range slices.Sorted(maps.Keys(m.Where)) {
		conditions = append(conditions, field+" is "+plain.List(m.Where[field], "or"))
	}
	filter := ""
	if conditions != nil {
		filter = " in which " + plain.List(conditions, "and")
	}
	t.add("Rows of the source %s%s, with the outcome in %s.", m.Source, filter, f.Value)
	t = append(t, m.Words().Reads...)
	if m.Traits().Exposure {
		t.addIf(f.Count != "", "The exposure is in %s.", f.Count)
	} else {
		t.addIf(f.Count != "", "A row sums up as many observations as %s says.", f.Count)
	}
	t.addIf(f.Duration != "", "The time to the event or to censoring is in %s.", f.Duration)
	t.addIf(f.ID != "", "A repeat of %s counts once.", f.ID)
	if w := m.Window; w != nil {
		t.add("Each %s gives one outcome, the %s of its events within %s, which counts once that window has closed.", f.Unit, w.Aggregate, w.Length)
	} else {
		t.addIf(f.Unit != "", "Each %s counts once.", f.Unit)
	}
	t.addIf(len(m.Earlier) > 0, "It starts from the evidence of %s.", plain.Counted(len(m.Earlier), "earlier result"))
	return t.String()
}

// arms gives "heparin Y" and "heparin N".
func arms(m *config.Monitor) (treatment, control string) {
	field := cmp.Or(m.Fields.Arm, "arm")
	return field + " " + plain.List(m.Arms.Treatment, "or"), field + " " + m.Arms.Control
}

func forEachKey(m *config.Monitor) string {
	keys := m.By
	if m.HypothesesPerKey() > 1 {
		keys = append(slices.Clone(keys), "treatment")
	}
	if len(keys) == 0 {
		return ""
	}
	return ", for each " + plain.List(keys, "and")
}
