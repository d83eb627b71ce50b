package config

import (
	"iter"
	"maps"
	"reflect"
	"slices"
)

// Columns yields each column or JSON member that the monitor reads from its own source, after the key of the
// config that names it.
func (m *Monitor) Columns() iter.Seq2[string, string] { return m.ColumnsOf(m.Source) }

// ColumnsOf is Columns for any of the monitor's sources. What is known at assignment is read from the assignments.
func (m *Monitor) ColumnsOf(source string) iter.Seq2[string, string] {
	var named [][2]string
	add := func(key string, columns ...string) {
		for _, column := range columns {
			if column != "" {
				named = append(named, [2]string{key, column})
			}
		}
	}
	addRows := func(prefix string, f Fields, w Where) {
		fields := reflect.ValueOf(f)
		for _, k := range keysOf(fields.Type()) {
			if field := fields.FieldByIndex(k.field.Index); field.Kind() == reflect.String {
				add(prefix+"fields."+k.name, field.String())
			}
		}
		add(prefix+"fields.covariate", f.Covariate...)
		add(prefix+"where", slices.Sorted(maps.Keys(w))...)
	}
	own, keyed := m.Fields, m.Source
	if a := m.Assignment; a != nil {
		own.Arm, own.Entered, own.Stratum, own.Probability, own.Covariate, keyed = "", "", "", "", nil, a.Source
	}
	if source == m.Source {
		addRows("", own, m.Where)
	}
	if a := m.Assignment; a != nil && source == a.Source {
		addRows("assignment.", a.Fields, a.Where)
	}
	if source == keyed {
		add("by", m.By...)
	}
	return func(yield func(key, column string) bool) {
		for _, pair := range named {
			if !yield(pair[0], pair[1]) {
				return
			}
		}
	}
}
