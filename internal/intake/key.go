package intake

import (
	"encoding/binary"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Key holds the values of a monitor's `by` fields, and `arm` when it has several treatments.
type Key map[string]string

// String gives "a=1, b=2", sorted by name.
func (k Key) String() string {
	pairs := make([]string, 0, len(k))
	for _, name := range slices.Sorted(maps.Keys(k)) {
		pairs = append(pairs, name+"="+k[name])
	}
	return strings.Join(pairs, ", ")
}

// MarshalJSONTo sorts the members, so that equal records are equal bytes.
func (k Key) MarshalJSONTo(enc *jsontext.Encoder) error {
	return json.MarshalEncode(enc, map[string]string(k), json.Deterministic(true))
}

// KeyValues yields the name and value of each `by` field in a key as it is stored: each value after its length.
func KeyValues(by []string, key string) iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		for _, name := range by {
			size, width := binary.Uvarint([]byte(key[:min(len(key), binary.MaxVarintLen16)]))
			if width <= 0 || size > uint64(len(key)-width) || !yield(name, key[width:width+int(size)]) {
				return
			}
			key = key[width+int(size):]
		}
	}
}
