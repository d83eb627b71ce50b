// Package canonical writes JSON in which equal values are equal bytes.
package canonical

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// JSON is for types whose every value has a JSON form. Publishers' text need not be UTF-8.
func JSON[T any](value T) []byte {
	data, err := json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		panic(err)
	}
	return data
}
