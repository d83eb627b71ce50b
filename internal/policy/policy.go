// Package policy turns what a study's metrics have shown into one answer: adopt an arm, keep the control, or continue.
// It is a pure function of their findings and of its own last answer. docs/methods/studies.md has the proof.
package policy

import "github.com/monitord/monitord/decision"

// Shown is how the test of one metric for one arm has ended.
type Shown uint8

// The ends of a test.
const (
	Nothing   Shown = iota // it goes on, or has ended in harm
	Good                   // a primary metric is better, or harm of a guardrail's margin is ruled out
	Futile                 // a gain that matters is ruled out
	Exhausted              // the horizon came first
)

// Finding is what one metric has shown of one arm.
type Finding struct {
	Shown Shown
	// Harm: the arm is shown worse than the control. Severe: it is shown worse by more than the margin.
	Harm, Severe bool
	// Doubt says why the data can't be trusted as they stand, or is empty. Beside it, only Severe counts.
	Doubt string
	// Withheld says that the doubt reaches back to what was shown earlier.
	Withheld bool
	// Gain is the estimate, with the sign that makes more better.
	Gain float64
}

// Cause is why an answer, or an arm's standing, is what it is. Its text is stored.
type Cause string

// The causes.
const (
	// The arm is still in the running.
	NoData  Cause = "no-data"
	Waiting Cause = "waiting" // for the metric to show more
	Doubt   Cause = "doubt"
	Soaking Cause = "soaking"
	Unseen  Cause = "unseen" // some keys of a gate have had no data
	Ready   Cause = "ready"  // it has shown all that it must

	// The arm is ruled out.
	Harm   Cause = "harm"
	Broke  Cause = "broke" // it was shown good, and later data show harm that matters
	NoGain Cause = "no-gain"
	Unsafe Cause = "unsafe" // a guardrail reached its horizon, and had not passed
	Left   Cause = "left"   // it gets no more units
)

// Standing is where one arm stands, and on which metric.
type Standing struct {
	Cause  Cause  `json:"cause"`
	Metric string `json:"metric,omitzero"`
	Doubt  string `json:"doubt,omitzero"`
}

// Harmful reports whether the arm is ruled out for doing harm.
func (s Standing) Harmful() bool { return s.Cause == Harm || s.Cause == Broke }

// Out reports whether the arm is ruled out.
func (s Standing) Out() bool {
	return s.Harmful() || s.Cause == NoGain || s.Cause == Unsafe || s.Cause == Left
}

// Answer is a study's recommendation. It is stored as JSON.
type Answer struct {
	// Verdict is Continue, Adopt or KeepControl.
	Verdict decision.Verdict `json:"verdict"`
	// Arm numbers the treatment that the answer turns on: the adopted one, or the nearest to adoption.
	// For the gate of one monitor, it numbers a hypothesis.
	Arm int `json:"arm"`
	// Standing is that of Arm.
	Standing Standing `json:"standing"`
	// Arms has the standing of every treatment of a study.
	Arms []Standing `json:"arms,omitempty"`
	// Best says that the adopted arm is shown better than every other that does no harm.
	Best bool `json:"best,omitzero"`
	// Overdue says that a gate failed for having no answer at its deadline.
	Overdue bool `json:"overdue,omitzero"`
	// Passed says that a gate has passed at some time, and so has met its deadline.
	Passed bool `json:"passed,omitzero"`
}

// Gate is what the answer means for a release: Pass, Fail or Undecided.
func (a Answer) Gate() decision.Verdict {
	switch a.Verdict {
	case decision.Adopt:
		return decision.Pass
	case decision.KeepControl:
		return decision.Fail
	}
	return decision.Undecided
}

// News reports whether the answer asks for other action than an earlier one.
func (a Answer) News(earlier Answer) bool {
	switch {
	case a.Gate() != earlier.Gate():
		return true
	case a.Verdict == decision.Adopt:
		return len(a.Arms) > 0 && (a.Arm != earlier.Arm || a.Best != earlier.Best)
	case a.Verdict == decision.KeepControl:
		return false
	}
	for arm, s := range a.Arms {
		if s.Out() != earlier.standing(arm).Out() {
			return true
		}
	}
	return false
}

// Forgotten is what is left of an answer once the data behind it have been corrected: only what time decided.
func (a Answer) Forgotten() Answer {
	if a.Overdue {
		return a
	}
	rest := Answer{Passed: a.Passed}
	if a.Verdict == decision.Adopt {
		rest.Verdict, rest.Arm = a.Verdict, a.Arm // so that a correction that changes little doesn't change the pick
	}
	return rest
}

func (a Answer) standing(arm int) Standing {
	if arm < len(a.Arms) {
		return a.Arms[arm]
	}
	return Standing{}
}

func (a Answer) adopted(arm int) bool { return a.Verdict == decision.Adopt && a.Arm == arm }
