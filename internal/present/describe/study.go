package describe

import (
	"fmt"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/plain"
)

// Study describes the rule of a study, given the monitors that it compiles to. Each of those has its own description.
func Study(monitors []config.Monitor) Description {
	var gains []*config.Monitor
	var guards, secondaries, segmented []string
	var primaryAlpha, guardrailAlpha float64
	for _, m := range monitors {
		switch name := m.Member.Metric; m.Role() {
		case config.Primary:
			gains, primaryAlpha = append(gains, &m), primaryAlpha+m.Test.Alpha
		case config.Guardrail:
			guards = append(guards, fmt.Sprintf("%s (%s)", name, plain.Exact(m.Test.Margin)))
			guardrailAlpha = max(guardrailAlpha, m.Test.Alpha)
		case config.Secondary:
			secondaries = append(secondaries, name)
		case config.Segments:
			segmented = append(segmented, name+" by "+plain.List(m.By, "and"))
		}
	}
	first := &monitors[0]
	treatment, control := arms(first)
	var needs []string
	if gains != nil {
		needs = append(needs, "is shown "+Aim(gains))
	}
	if guards != nil {
		needs = append(needs, "is shown not worse by the margin on "+plain.List(guards, "and"))
	}
	var tests, promises, stops, reports text
	tests.add("Whether to adopt %s in place of %s. An arm is adopted once it %s.", treatment, control,
		plain.List(needs, "and"))
	tests.addIf(len(secondaries) == 1 && gains != nil,
		"It tests %s once a primary metric is rejected.", plain.List(secondaries, "and"))
	tests.addIf(len(secondaries) > 1, "It tests %s in that order, each once the one before is rejected.",
		plain.List(secondaries, "and"))
	promises.add("The chance of ever adopting an arm that has not earned it stays within %s, however often you look.",
		plain.Percent(max(primaryAlpha, guardrailAlpha)))
	stops.add("An arm is dropped once it is shown to do harm, or a test that it needs has ended. With none left, the answer is keep-control.")
	reports.add("One recommendation with its reason: continue, adopt or keep-control.")
	reports.addIf(gains != nil, "An adopted arm's estimate allows for stopping and for the pick.")
	reports.addIf(segmented != nil, "It breaks down %s, and tests whether the segments differ.",
		plain.List(segmented, "and"))
	reports.addIf(first.Blinded, "Only the unblinded role sees any of this.")
	reports.addIf(len(first.Member.Notify) > 0, "Recommendations go to %s.", plain.List(first.Member.Notify, "and"))
	if first.Gate != nil {
		reports.add("Its gate passes a release on adopt, and fails it on keep-control.")
		reports.addTiming(first.Gate)
	}
	return Description{Tests: tests.String(), Promises: promises.String(), Stops: stops.String(),
		Reports: reports.String()}
}

// Aim is what an arm must show on a study's primary metrics: "better on bought or spend".
func Aim(primaries []*config.Monitor) string {
	var aims []string
	last := ""
	for _, m := range primaries {
		aim := map[bool]string{true: "non-inferior on ", false: "better on "}[m.NonInferiority()]
		if aims = append(aims, m.Member.Metric); aim != last {
			aims[len(aims)-1], last = aim+m.Member.Metric, aim
		}
	}
	return plain.List(aims, "or")
}

func (t *text) addTiming(gate *config.Gate) {
	t.addIf(gate.Soak > 0, "It passes none until its observations span %s.", gate.Soak)
	t.addIf(gate.Deadline > 0, "It also fails one that is still undecided after %s.", gate.Deadline)
}

// addRole says what a metric's place in its study does to its test.
func (t *text) addRole(m *config.Monitor) {
	switch member := m.Member; m.Role() {
	case config.Guardrail:
		t.add("For a guardrail, futile is a pass and reject is harm.")
		t.addIf(member.Guardrails > 1, "The %d guardrails share their alpha for harm.", member.Guardrails)
	case config.Secondary:
		t.addIf(member.After != "", "It can be rejected only once %s has been.", member.After)
	}
}
