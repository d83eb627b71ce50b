// Package upload makes a file ready for the monitors of a source: in order of time, without the rows that an
// earlier file had, and in parts that each fit a message. The daemon, send and replay all go through it.
package upload

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/stream/table"
)

// Needs is what a source's monitors ask of a file.
type Needs struct {
	Columns []Column `json:"columns"`
	// Time is the column by which rows are put in order, if any.
	Time string `json:"time,omitzero"`
	// Tests are the ways in which a sorted file could mislead.
	Tests []Test `json:"tests,omitzero"`
	// KeepOrder is set if a monitor takes meaning from the order of the rows, so that they must not be shuffled.
	KeepOrder bool `json:"keep_order,omitzero"`
	// Whole is set if a monitor takes each file for its whole table, or for its totals so far.
	Whole bool `json:"whole,omitzero"`
	// Table is set if a monitor takes it for its whole table.
	Table bool `json:"table,omitzero"`
	// Unguarded names a monitor that would count a row again if it came again.
	Unguarded string `json:"unguarded,omitzero"`
	// UnguardedSince is when its run began. It has not had the files from before.
	UnguardedSince time.Time `json:"unguarded_since,omitzero"`
}

// Column is one that a monitor reads.
type Column struct {
	Name    string `json:"name"`
	Monitor string `json:"monitor"`
	Key     string `json:"key"` // of the config
}

// Test names the columns of a test that reads rows one after another.
type Test struct {
	By       []string `json:"by,omitzero"`
	Arm      string   `json:"arm,omitzero"`
	Outcomes []string `json:"outcomes,omitzero"`
	// With Counts or Windows, several rows of one arm in a row are usual: those of a period, or of a unit.
	Counts  bool `json:"counts,omitzero"`
	Windows bool `json:"windows,omitzero"`
}

// NeedsOf gathers the needs of the monitors that read any of the sources.
func NeedsOf(monitors []catalog.Definition, sources ...string) (n Needs) {
	var entered string
	for _, d := range monitors {
		m := d.Config
		for _, source := range sources {
			if !d.Active() || !slices.Contains(m.Sources(), source) {
				continue
			}
			columns := n.addColumns(m, source)
			switch {
			case m.Rows == config.Table:
				n.Whole, n.Table = true, true
				continue
			case m.Rows == config.Totals:
				n.Whole = true
			case m.Fields.ID == "" && (m.Fields.Unit == "" || m.Window != nil):
				if n.Unguarded == "" || d.Started.Before(n.UnguardedSince) {
					n.Unguarded, n.UnguardedSince = m.Name, d.Started
				}
			}
			n.Time, entered = cmp.Or(n.Time, columns["fields.time"]), cmp.Or(entered, columns["fields.entered"])
			n.KeepOrder = n.KeepOrder || m.Detect != nil || m.Fields.Time == "" && (m.Live() || m.Window != nil)
			if m.Detect == nil && m.Rows == config.Events {
				n.addTest(m, columns)
			}
		}
	}
	n.Time = cmp.Or(n.Time, entered)
	return n
}

// addColumns returns the monitor's columns by their keys.
func (n *Needs) addColumns(m *config.Monitor, source string) map[string]string {
	byKey := map[string]string{}
	for key, name := range m.ColumnsOf(source) {
		c := Column{name, m.Name, key}
		byKey[c.field()] = cmp.Or(byKey[c.field()], name)
		if !slices.ContainsFunc(n.Columns, func(other Column) bool { return other.Name == name && other.isTime() == c.isTime() }) {
			n.Columns = append(n.Columns, c)
		}
	}
	return byKey
}

func (n *Needs) addTest(m *config.Monitor, columns map[string]string) {
	t := Test{Arm: columns["fields.arm"], Counts: m.Fields.Count != "", Windows: m.Window != nil}
	if columns["by"] != "" {
		t.By = m.By
	}
	for _, key := range []string{"fields.value", "fields.duration"} {
		if columns[key] != "" && m.Window == nil && !m.Live() {
			t.Outcomes = append(t.Outcomes, columns[key])
		}
	}
	if !slices.ContainsFunc(n.Tests, func(other Test) bool { return reflect.DeepEqual(other, t) }) {
		n.Tests = append(n.Tests, t)
	}
}

func (c Column) field() string { return strings.TrimPrefix(c.Key, "assignment.") }

func (c Column) isTime() bool {
	return slices.Contains([]string{"fields.time", "fields.entered", "fields.ended"}, c.field())
}

// Fields lists the names of the columns, each once.
func (n Needs) Fields() (fields []string) {
	for _, c := range n.Columns {
		if !slices.Contains(fields, c.Name) {
			fields = append(fields, c.Name)
		}
	}
	return fields
}

// Check reports whether a table lacks one of the columns, and tells it which of them hold times.
func (n Needs) Check(file table.Reader) error {
	for _, c := range n.Columns {
		err := file.Select([]string{c.Name})
		if err == nil && c.isTime() {
			err = file.ReadAsTimes(c.Name)
		}
		if err != nil {
			return fmt.Errorf("monitor %q, %s: %w", c.Monitor, c.Key, err)
		}
	}
	return nil
}
