package engine

import (
	"strconv"
	"strings"
	"testing"
)

func TestKeyTableAgreesWithAMap(t *testing.T) {
	table, twin, random := newKeyTable(), map[string]*group{}, seeded(1)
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

func TestLookingAheadChangesNothing(t *testing.T) {
	const design = "name: m, by: [k], fields: {id: id}, model: {type: gaussian, sd: 1}"
	together, singly, random := newRig(t, design), newRig(t, design), seeded(1)
	for message := range 500 {
		var lines []string
		for i := range 1 + random.IntN(150) {
			// Escapes put the text in the decoder's own buffer, which the next row reuses.
			line := `{"id":"\u0061` + strconv.Itoa(message*100+i) + `","k":"\u006b` + strconv.Itoa(random.IntN(2*manyKeys)) + `","value":1}`
			if random.IntN(50) == 0 {
				line = `{"id":1,"value":1}`
			}
			lines = append(lines, line)
			singly.send("%s", line)
		}
		together.send("%s", strings.Join(lines, "\n"))
	}
	if !together.find("m").large() {
		t.Fatal("too few keys to look ahead")
	}
	sameJSON(t, together.Snapshot(), singly.Snapshot())
}
