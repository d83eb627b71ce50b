package detect_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/monitord/monitord/eprocess/detect"
	"github.com/monitord/monitord/internal/base/testenv"
)

// The files were written by the first version of the format, in the middle of an alarm. Every later version must go on from them.
func TestTheFirstFormatStillOpens(t *testing.T) {
	pinned := []string{"gaussian", "gaussian, two arms", "rank with a season"}
	for _, s := range slices.DeleteFunc(allStreams(), func(s stream) bool { return !slices.Contains(pinned, s.name) }) {
		m, next := s.model(t, 1e5), s.changing(seeded(1), 400, 480)
		path := filepath.Join("testdata", strings.NewReplacer(",", "", " ", "-").Replace(s.name)+".1.state")
		d := m.NewDetector()
		for i := range 470 {
			next(i)
		}
		stored := testenv.Must(os.ReadFile(path))
		if err := d.UnmarshalBinary(stored); err != nil {
			t.Fatalf("%s: %v", s.name, err)
		}
		if _, declared := s.design.Model.(detect.Declared); declared && !bytes.Equal(stateOf(t, d), stored) {
			t.Fatalf("%s: it does not come back as it was", s.name)
		}
		if got := d.Status(); !got.Firing || got.N != 470 || got.Alarms != 1 || got.OnsetN < 380 || got.Size < s.size/2 {
			t.Errorf("%s: %+v", s.name, got)
		}
		for i := 470; i < 900 && d.Firing(); i++ {
			d.Observe(next(i), timeOf(i))
		}
		if d.Firing() {
			t.Errorf("%s: the stored alarm never ended", s.name)
		}
	}
}
