package engine

import (
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestKeyTableAgreesWithAMap(t *testing.T) {
	table, twin, random := newKeyTable(), map[string]*group{}, rand.New(rand.NewPCG(1, 1))
	for step := range 200_000 {
		key := strconv.Itoa(random.IntN(3 + step/100))
		if table.get([]byte(key)) != twin[key] {
			t.Fatalf("step %d: key %s", step, key)
		}
		if random.IntN(3) == 0 {
			table.remove([]byte(key))
			delete(twin, key)
		} else if twin[key] == nil {
			twin[key] = &group{key: key}
			table.add(twin[key])
		}
	}
}
