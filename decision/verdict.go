package decision

import (
	"fmt"
	"slices"
	"strings"
)

// Verdict is what a monitor has concluded about one hypothesis.
type Verdict uint8

// The verdicts. Their numbers are stored, so new ones go at the end.
const (
	Undecided    Verdict = iota // not enough evidence yet
	Reject                      // the null is ruled out
	Equivalent                  // effects beyond the margin are ruled out, on both sides
	Futile                      // effects beyond the margin are ruled out, on the side tested
	Inconclusive                // the horizon came first
	Invalid                     // a guard found that the data break the model's assumptions
	Alarm                       // a detector found a change
	Resolved                    // a detector found that the change is over
	Withdrawn                   // an earlier decision is taken back

	Continue    // a study has no answer yet
	Adopt       // a study has found an arm to adopt
	KeepControl // a study has ruled out every treatment
	Pass        // a gate lets a release go on
	Fail        // a gate stops a release
)

var verdictNames = []string{
	"undecided", "reject", "equivalent", "futile", "inconclusive", "invalid", "alarm", "resolved", "withdrawn",
	"continue", "adopt", "keep-control", "pass", "fail",
}

func (v Verdict) String() string {
	if int(v) >= len(verdictNames) {
		return fmt.Sprintf("Verdict(%d)", uint8(v))
	}
	return verdictNames[v]
}

// MarshalText returns the verdict's name.
func (v Verdict) MarshalText() ([]byte, error) { return []byte(v.String()), nil }

// UnmarshalText reads a verdict's name.
func (v *Verdict) UnmarshalText(text []byte) error {
	i := slices.Index(verdictNames, string(text))
	if i < 0 {
		return fmt.Errorf("unknown verdict %q: use one of %s", text, strings.Join(verdictNames, ", "))
	}
	*v = Verdict(i)
	return nil
}
