package policy

import "github.com/monitord/monitord/decision"

// Gate answers for one monitor, given a finding for each of its hypotheses. Any one fails the release, and all must
// pass it. Adopt is a pass, and KeepControl a failure.
func Gate(findings []Finding) Answer {
	worst := Answer{Verdict: decision.Adopt, Standing: Standing{Cause: Ready}}
	for i, f := range findings {
		a := Answer{Verdict: decision.KeepControl, Arm: i}
		switch {
		case f.Severe && f.Shown == Good:
			a.Standing.Cause = Broke
		case f.Severe, f.Harm && !f.Withheld:
			a.Standing.Cause = Harm
		case f.Shown == Futile && !f.Withheld:
			a.Standing.Cause = NoGain
		case f.Doubt != "":
			a.Verdict, a.Standing = decision.Continue, Standing{Cause: Doubt, Doubt: f.Doubt}
		case f.Shown != Good:
			a.Verdict, a.Standing.Cause = decision.Continue, Waiting
		default:
			continue
		}
		if a.Worse(worst) {
			worst = a
		}
	}
	return worst
}

// Worse reports whether the answer is further from a pass than another.
func (a Answer) Worse(other Answer) bool {
	return a.Verdict != other.Verdict && (a.Verdict == decision.KeepControl || other.Verdict == decision.Adopt)
}

// Hold turns a pass into no answer yet, for this cause.
func (a Answer) Hold(cause Cause) Answer {
	if a.Verdict == decision.Adopt {
		a.Verdict, a.Standing, a.Best = decision.Continue, Standing{Cause: cause}, false
	}
	return a
}

// Clock is what time says of a release.
type Clock struct {
	// Soaked: it has been under traffic for the least time that a pass needs.
	Soaked bool
	// Overdue: its deadline has passed.
	Overdue bool
}

// Release puts the rules of a release on top of an answer. A failure is final, since the release has been rolled back.
// A pass waits for the soak, and must come before the deadline.
func Release(a, last Answer, clock Clock) Answer {
	switch {
	case last.Verdict == decision.KeepControl:
		return last
	case !clock.Soaked && !last.Passed:
		a = a.Hold(Soaking)
	}
	a.Passed = last.Passed || a.Verdict == decision.Adopt
	if clock.Overdue && !a.Passed && a.Verdict == decision.Continue {
		a.Verdict, a.Overdue = decision.KeepControl, true
	}
	return a
}
