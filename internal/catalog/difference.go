package catalog

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/canonical"
)

// changedKeys lists the top-level config keys in which two monitors differ.
func changedKeys(a, b *config.Monitor) string {
	before, after := topLevel(a), topLevel(b)
	differing := map[string]bool{}
	for _, side := range []map[string]jsontext.Value{before, after} {
		for name := range side {
			if !bytes.Equal(before[name], after[name]) {
				differing[name] = true
			}
		}
	}
	return strings.Join(slices.Sorted(maps.Keys(differing)), ", ")
}

func topLevel(c *config.Monitor) (members map[string]jsontext.Value) {
	if err := json.Unmarshal(canonical.JSON(c), &members); err != nil {
		panic(err)
	}
	return members
}
