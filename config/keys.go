package config

import (
	"reflect"
	"strings"

	"github.com/monitord/monitord/internal/model"
)

// key is what the tags of a struct field say about a key of the config.
type key struct {
	name     string
	field    reflect.StructField
	required bool
	choices  []string
}

func keysOf(t reflect.Type) []key {
	var keys []key
	for _, field := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" || name == "-" || field.Tag.Get("written") == "false" {
			continue
		}
		k := key{name: name, field: field, required: field.Tag.Get("required") == "true"}
		if choices := field.Tag.Get("enum"); choices != "" {
			k.choices = strings.Split(choices, ",")
		} else if field.Type == reflect.TypeFor[model.Name]() {
			k.choices = model.Names()
		}
		keys = append(keys, k)
	}
	return keys
}

func namesOf(keys []key) []string {
	names := make([]string, len(keys))
	for i, k := range keys {
		names[i] = k.name
	}
	return names
}

// structBelow returns the struct that a key's value is or holds.
func structBelow(t reflect.Type) (reflect.Type, bool) {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	return t, t.Kind() == reflect.Struct && t != reflect.TypeFor[Instant]()
}

// pathTo returns the shortest dotted path below t that ends in a key of this name, or "".
func pathTo(name string, t reflect.Type) string {
	shortest := ""
	for _, k := range keysOf(t) {
		if k.name == name {
			return name
		}
		if inner, ok := structBelow(k.field.Type); ok && inner != t {
			if path := pathTo(name, inner); path != "" && (shortest == "" || strings.Count(path, ".")+1 < strings.Count(shortest, ".")) {
				shortest = k.name + "." + path
			}
		}
	}
	return shortest
}
