package policy

import (
	"slices"

	"github.com/monitord/monitord/decision"
)

// Metric is a primary metric or a guardrail, with a finding for each treatment. Secondary metrics decide nothing.
type Metric struct {
	Name     string
	Primary  bool
	Findings []Finding
}

// Study is all that the rule looks at.
type Study struct {
	// Metrics has at least one.
	Metrics []Metric
	// Left marks the treatments that get no more units. It may be nil.
	Left []bool
	// Beats reports whether one treatment is shown better than another on the metric that Ranks.
	Beats func(arm, other int) bool
}

// Ranks is the index of the metric by which arms are compared with each other: the first primary, or else the first.
func (s Study) Ranks() int {
	return max(0, slices.IndexFunc(s.Metrics, func(m Metric) bool { return m.Primary }))
}

// Recommend gives the answer that follows the last one.
func (s Study) Recommend(last Answer) Answer {
	a := Answer{Verdict: decision.Continue, Arms: make([]Standing, len(s.Metrics[0].Findings))}
	for arm := range a.Arms {
		a.Arms[arm] = s.standing(arm, last)
	}
	a.Arm = s.leader(a.Arms, last)
	switch a.Standing = a.Arms[a.Arm]; {
	case a.Standing.Out():
		a.Verdict = decision.KeepControl
	case a.Standing.Cause == Ready:
		a.Verdict, a.Best = decision.Adopt, last.adopted(a.Arm) && last.Best || s.best(a.Arm, a.Arms)
	}
	return a
}

func (s Study) standing(arm int, last Answer) Standing {
	if harm, found := s.harm(arm, last); found {
		return harm
	}
	was := last.standing(arm)
	var doubt, unsafe, waiting, gain Standing
	primaries, lost := 0, 0
	for _, m := range s.Metrics {
		f := m.Findings[arm]
		// A guard that fires once an arm is out most likely saw its traffic being taken away.
		if f.Doubt != "" && doubt.Cause == "" && (f.Withheld || !was.Out()) {
			doubt = Standing{Doubt, m.Name, f.Doubt}
		}
		switch {
		case m.Primary:
			primaries++
			if f.Shown == Good && gain.Cause != Ready {
				gain = Standing{Cause: Ready, Metric: m.Name}
			} else if f.Shown == Nothing && gain.Cause == "" {
				gain = Standing{Cause: Waiting, Metric: m.Name}
			} else if f.Shown == Futile || f.Shown == Exhausted {
				lost++
			}
		case f.Shown == Exhausted && unsafe.Cause == "":
			unsafe = Standing{Cause: Unsafe, Metric: m.Name}
		case f.Shown != Good && waiting.Cause == "":
			waiting = Standing{Cause: Waiting, Metric: m.Name}
		}
	}
	switch {
	case doubt.Cause != "":
		return doubt
	case primaries > 0 && lost == primaries:
		return Standing{Cause: NoGain}
	case unsafe.Cause != "":
		return unsafe
	case gain.Cause != Waiting && waiting.Cause == "" && !s.doubted(arm):
		return Standing{Cause: Ready, Metric: gain.Metric}
	case s.Left != nil && s.Left[arm]:
		return Standing{Cause: Left}
	case gain.Cause == Waiting || waiting.Cause == "":
		return Standing{Cause: Waiting, Metric: gain.Metric}
	}
	return waiting
}

func (s Study) doubted(arm int) bool {
	return slices.ContainsFunc(s.Metrics, func(m Metric) bool { return m.Findings[arm].Doubt != "" })
}

// harm rules an arm out for good, unless the verdict behind it is withheld.
func (s Study) harm(arm int, last Answer) (Standing, bool) {
	was := last.standing(arm)
	for _, m := range s.Metrics {
		if was.Harmful() && was.Metric == m.Name && !m.Findings[arm].Withheld {
			return was, true
		}
	}
	for _, m := range s.Metrics {
		f := m.Findings[arm]
		switch {
		case f.Severe && f.Shown == Good:
			return Standing{Cause: Broke, Metric: m.Name}, true
		case f.Shown == Good: // harm that has been shown to lie within the margin doesn't matter
		case f.Severe, f.Harm && f.Doubt == "":
			return Standing{Cause: Harm, Metric: m.Name}, true
		}
	}
	return Standing{}, false
}

// leader picks the arm that the answer turns on. Among those that are shown better than the control it is the one
// with the best estimate, even if its guardrails have yet to pass: else the pick would be a race between guardrails.
func (s Study) leader(arms []Standing, last Answer) int {
	if last.Verdict == decision.Adopt && arms[last.Arm].Cause == Ready {
		for arm := range arms {
			if arm != last.Arm && arms[arm].Cause == Ready && s.Beats(arm, last.Arm) {
				return arm
			}
		}
		return last.Arm
	}
	findings, leader := s.Metrics[s.Ranks()].Findings, 0
	for arm := range arms {
		mine, theirs := s.tier(arm, arms[arm]), s.tier(leader, arms[leader])
		if mine > theirs || mine == theirs && findings[arm].Gain > findings[leader].Gain {
			leader = arm
		}
	}
	return leader
}

// tier is 0 for an arm that is out, 2 for one that has shown its gain, and 1 for the rest.
func (s Study) tier(arm int, standing Standing) int {
	gained := func(m Metric) bool { return m.Primary && m.Findings[arm].Shown == Good }
	switch {
	case standing.Out():
		return 0
	case standing.Cause == Ready, slices.ContainsFunc(s.Metrics, gained):
		return 2
	}
	return 1
}

func (s Study) best(arm int, arms []Standing) bool {
	if len(arms) == 1 || !s.Metrics[s.Ranks()].Primary {
		return false
	}
	for other, standing := range arms {
		if other != arm && !standing.Harmful() && !s.Beats(arm, other) {
			return false
		}
	}
	return true
}
