// Package describe says in plain words what a monitor reads, tests and promises.
package describe

import (
	"cmp"
	"fmt"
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
		return m.Outcome() + " per " + m.Fields.Denominator
	}
	return m.Words().Measure
}

// Parameter names θ: "the difference in the rate of bleed".
func Parameter(m *config.Monitor) string {
	switch contrast := m.Words().Contrast; {
	case m.Arms == nil:
		return Measure(m)
	case contrast != "":
		return "the " + contrast + " of " + m.Outcome()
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
