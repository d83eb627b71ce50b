package describe

import (
	"regexp"
	"testing"

	"github.com/monitord/monitord/config"
)

// The transcript of check pins the wording. This looks for a gap in it, in every model and feature.
func TestEveryMonitorGetsWholeSentences(t *testing.T) {
	monitors, err := config.LoadMonitors("../../../config/testdata/good.yaml")
	if err != nil {
		t.Fatal(err)
	}
	sentences, gap := regexp.MustCompile(`^[A-Z].*\.$`), regexp.MustCompile(`%!|  | [.,;]|0000000|9999999`)
	for _, m := range monitors {
		parts := Monitor(&m).Parts()
		for _, part := range parts {
			if !sentences.MatchString(part.Text) || gap.MatchString(part.Text) {
				t.Errorf("%s: %s", m.Name, part.Text)
			}
		}
		if len(parts) < 5 {
			t.Errorf("%s has only %v", m.Name, parts)
		}
	}
}
