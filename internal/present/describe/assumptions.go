package describe

import (
	"fmt"
	"slices"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/plain"
)

func assumes(m *config.Monitor) string {
	if len(m.Combine) > 0 {
		return "The combined monitors see different observations, their own assumptions hold, and they share one true value."
	}
	var t text
	if assumption := modelAssumption(m.Model); assumption != "" {
		t.add("%s", assumption)
	}
	switch {
	case m.Model.Type == "rank":
	case m.Fields.Unit != "":
		t.add("One %s says nothing about another.", m.Fields.Unit)
	default:
		t.add("Rows are independent: if one user or patient can give several, set fields.unit.")
	}
	t.addIf(slices.ContainsFunc(m.Earlier, func(s config.Study) bool { return s.StdErr > 0 }), "The estimates of earlier studies are normal.")
	t.addIf(len(m.Earlier) > 0, "No earlier study is left out because of its result.")
	if m.Arms != nil {
		treatment, _ := arms(m)
		t.add("Arms are assigned at random, %s to %s, and rows are not sorted by arm; a split that strays from this makes the verdict invalid.",
			plain.Percent(m.Arms.Allocation), treatment)
	}
	t.addIf(m.Fields.Covariate != "", "The covariate, %s, is measured before randomisation.", m.Fields.Covariate)
	t.addIf(len(m.By) > 0 && m.Detect == nil && m.Family.Error == "fdr", "One key's past doesn't predict another's future.")
	return t.String()
}

// addCaveat says where a promise is not exact, as the table in docs/models.md does.
func (t *text) addCaveat(m *config.Monitor) {
	model, f := m.Model.Type, m.Fields
	switch {
	case len(m.Combine) > 0:
		t.add("This is as exact as the promises of the combined monitors.")
	case model == "rank":
		t.add("For rank this rests on simulations, not on a proof.")
	case model == "logrank" && f.Duration != "":
		t.add("From a table this is a large-sample approximation, and needs the rows in order of entry.")
	case model == "logrank":
		t.add("That is exact for a hazard ratio of 1; for other values it is approximate unless all enter at the start.")
	case m.Arms != nil && (model == "mean" || model == "t" || model == "exponential" && m.Test.Scale != "ratio" || f.Covariate != "" || f.Denominator != ""):
		if f.Count != "" {
			t.add("With rows of unequal counts this is a large-sample approximation, as intervals and margins always are.")
		} else {
			t.add("That is exact when the arms have one distribution; for equal means alone, and for intervals and margins, it is a large-sample approximation.")
		}
	}
}

// modelAssumption is empty for a model that assumes nothing of the outcome's distribution.
func modelAssumption(model config.Model) string {
	switch model.Type {
	case "gaussian":
		return fmt.Sprintf("Outcomes are normal, with a standard deviation of %s.", Exact(model.SD))
	case "t":
		return "Outcomes are normal, with any standard deviation."
	case "poisson":
		return "Outcomes are counts of events that happen independently."
	case "exponential":
		return "Outcomes are exponential waiting times."
	case "bounded":
		return fmt.Sprintf("Outcomes lie between %s and %s; others are refused.", Exact(*model.Min), Exact(*model.Max))
	case "logrank":
		return "Hazards are proportional, and censoring says nothing about a participant's risk."
	case "simple":
		return "One of the two distributions is the true one."
	case "rank":
		return "Once the season and the pull of recent values are allowed for, the series behaves as in its baseline."
	}
	return ""
}
