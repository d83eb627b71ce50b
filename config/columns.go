package config

import (
	"iter"
	"maps"
	"reflect"
	"slices"
)

// Columns yields each column or JSON member that the monitor reads, after the key of the config that names it.
func (m *Monitor) Columns() iter.Seq2[string, string] {
	return func(yield func(key, column string) bool) {
		fields := reflect.ValueOf(m.Fields)
		for _, k := range keysOf(fields.Type()) {
			if column := fields.FieldByIndex(k.field.Index).String(); column != "" && !yield("fields."+k.name, column) {
				return
			}
		}
		for _, column := range m.By {
			if !yield("by", column) {
				return
			}
		}
		for _, column := range slices.Sorted(maps.Keys(m.Where)) {
			if !yield("where", column) {
				return
			}
		}
	}
}
