package engine_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/monitord/monitord/internal/engine"
)

func TestLookingAheadChangesNothing(t *testing.T) {
	const design = "name: m, by: [k], fields: {id: id}, model: {type: gaussian, sd: 1}"
	together, singly, random := newRig(t, design), newRig(t, design), seeded(1)
	for message := range 500 {
		var lines []string
		for i := range 1 + random.IntN(150) {
			// Escapes put the text in the decoder's own buffer, which the next row reuses.
			line := `{"id":"\u0061` + strconv.Itoa(message*100+i) + `","k":"\u006b` + strconv.Itoa(random.IntN(2*engine.ManyKeys)) + `","value":1}`
			if random.IntN(50) == 0 {
				line = `{"id":1,"value":1}`
			}
			lines = append(lines, line)
			singly.send("%s", line)
		}
		together.send("%s", strings.Join(lines, "\n"))
	}
	if together.status().Hypotheses <= engine.ManyKeys {
		t.Fatal("too few keys to look ahead")
	}
	sameJSON(t, together.Snapshot(), singly.Snapshot())
}
