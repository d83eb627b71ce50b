package config

import (
	"encoding"
	"reflect"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// schema is the part of JSON Schema (draft 7, which editors read) that the config needs.
type schema struct {
	Dialect     string             `json:"$schema,omitzero"`
	Title       string             `json:"title,omitzero"`
	Description string             `json:"description,omitzero"`
	Type        []string           `json:"type,omitzero"`
	Enum        []string           `json:"enum,omitzero"`
	AnyOf       []*schema          `json:"anyOf,omitzero"`
	Items       *schema            `json:"items,omitzero"`
	Required    []string           `json:"required,omitzero"`
	Properties  map[string]*schema `json:"properties,omitzero"`
	Others      jsontext.Value     `json:"additionalProperties,omitzero"`
}

// Schema returns the JSON Schema of a config. It checks form only: Load refuses impossible designs too.
func Schema() []byte {
	s := schemaOf(reflect.TypeFor[Config](), nil)
	s.Dialect, s.Title = "http://json-schema.org/draft-07/schema#", "monitord config"
	return s.marshal()
}

func (s *schema) marshal() []byte {
	text, err := json.Marshal(s, json.Deterministic(true), jsontext.WithIndent("  "))
	if err != nil {
		panic(err) // it is made of strings from struct tags
	}
	return text
}

func ofType(types ...string) *schema { return &schema{Type: types} }

// schemaOf follows decoder.decode, case by case.
func schemaOf(t reflect.Type, choices []string) *schema {
	switch {
	case t.Kind() == reflect.Pointer:
		return schemaOf(t.Elem(), choices)
	case t == reflect.TypeFor[Secret]():
		return &schema{AnyOf: []*schema{ofType("string", "number"), schemaOf(reflect.TypeFor[secretSource](), nil)}}
	case t == reflect.TypeFor[Change]():
		return ofType("string", "number")
	case reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return &schema{Type: []string{"string"}, Enum: choices}
	case t.Kind() == reflect.Struct:
		return structSchema(t)
	case t.Kind() == reflect.Map:
		return &schema{Type: []string{"object"}, Others: schemaOf(t.Elem(), nil).marshal()}
	case t.Kind() == reflect.Slice:
		item := schemaOf(t.Elem(), choices)
		list := &schema{Type: []string{"array"}, Items: item}
		if item.Properties != nil {
			return list
		}
		return &schema{AnyOf: []*schema{list, item}}
	case choices != nil:
		return &schema{Enum: choices}
	case t.Kind() == reflect.String:
		return ofType("string", "number", "boolean") // labels are kept as they were typed
	case t.Kind() == reflect.Bool:
		return ofType("boolean")
	case t.Kind() == reflect.Float64:
		return ofType("number")
	}
	return ofType("integer")
}

func structSchema(t reflect.Type) *schema {
	s := &schema{Type: []string{"object"}, Properties: map[string]*schema{}, Others: jsontext.Value("false")}
	for _, k := range keysOf(t) {
		property := schemaOf(k.field.Type, k.choices)
		property.Description, s.Properties[k.name] = k.field.Tag.Get("doc"), property
		if k.required {
			s.Required = append(s.Required, k.name)
		}
	}
	return s
}
