package describe

import (
	"cmp"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/eprocess/detect"
	"github.com/monitord/monitord/internal/base/plain"
)

func watches(m *config.Monitor) string {
	var t text
	if m.Traits().Learns {
		move := map[string]string{"both": "moves away from", "above": "rises above", "below": "falls below"}[m.Detect.Direction]
		t.add("Whether %s %s the baseline that it learns from the series%s.", Measure(m), move, forEachKey(m))
	} else {
		alternative := map[string]string{"both": "two-sided", "above": "greater", "below": "less"}[m.Detect.Direction]
		t.add("Whether, from some moment on, %s%s.", claim(m, alternative), forEachKey(m))
	}
	t.addIf(m.Detect.Season > 0, "It allows for a pattern that repeats every %s.", m.Detect.Season)
	t.addIf(m.Detect.Period > 0, "It allows for a pattern that repeats every %s.", plain.Counted(m.Detect.Period, "observation"))
	t.addIf(m.Detect.Effect != 0, "It is quickest at a change of %s.", plain.Exact(m.Detect.Effect))
	t.addIf(m.Detect.Timezone != "", "Its seasons follow the clock of %s.", m.Detect.Timezone)
	t.addIf(m.Detect.MinChange.Size > 0, "A change of under %s raises no alarm.", m.Detect.MinChange)
	if limit := m.Detect.Limit; limit != nil {
		t.add("Also whether its trend will reach %s within %s.", plain.Exact(*limit), m.Detect.Within)
	}
	t.addIf(m.Detect.AbsentAfter > 0, "Also whether it has been silent for %s.", m.Detect.AbsentAfter)
	t.addIf(m.HasObjective(), "An alarm waits until more of the error budget for %s has burnt than in a usual burst.",
		cmp.Or(m.Detect.BudgetPeriod, config.Duration(detect.DefaultBudgetPeriod)))
	return t.String()
}

func detectorPromises(m *config.Monitor) string {
	var t text
	steps := "observations"
	if m.Fields.Count != "" {
		steps = "rows"
	}
	t.add("While nothing changes, at least %s %s on average between false alarms%s.", plain.Exact(m.Detect.FalseAlarmEvery), steps, forEachKey(m))
	t.addCaveat(m)
	return t.String()
}

func detectorReports(m *config.Monitor) string {
	var t text
	t.add("An alarm, with when the change probably began and how large it is. It resolves on evidence of recovery, never on silence.")
	t.addIf(m.Traits().Learns, "A change that lasts becomes the new baseline.")
	t.addAudience(m)
	return t.String()
}
