package describe

import (
	"slices"
	"time"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/plain"
)

func assumes(m *config.Monitor) string {
	if len(m.Combine) > 0 {
		return "The combined monitors see different observations, their own assumptions hold, and they share one true value."
	}
	var t text
	if assumption := m.Words().Assumes; assumption != "" {
		t.add("%s", assumption)
	}
	switch {
	case m.Traits().Learns:
	case m.Fields.Unit != "":
		t.add("One %s says nothing about another.", m.Fields.Unit)
	default:
		t.add("Rows are independent: if one user or patient can give several, set fields.unit.")
	}
	t.addIf(slices.ContainsFunc(m.Earlier, func(s config.Earlier) bool { return s.StdErr > 0 }), "The estimates of earlier studies are normal.")
	t.addIf(len(m.Earlier) > 0, "No earlier study is left out because of its result.")
	if m.Arms != nil {
		t.addAllocation(m)
	}
	if covariates := m.Fields.Covariates(); len(covariates) == 1 {
		t.add("The covariate, %s, is measured before randomisation.", covariates[0])
	} else if len(covariates) > 1 {
		t.add("The covariates, %s, are measured before randomisation.", plain.List(covariates, "and"))
	}
	t.addIf(len(m.By) > 0 && m.Detect == nil && m.Family.Error == "fdr", "One key's past doesn't predict another's future.")
	return t.String()
}

func (t *text) addAllocation(m *config.Monitor) {
	if m.Fields.Probability != "" {
		t.add("Arms are assigned at random, with the chances in %s.", m.Fields.Probability)
		return
	}
	t.add("Arms are assigned at random, %s; a split that strays from this makes the verdict invalid.",
		Allocation(m, m.Arms.Initial()))
	for _, phase := range m.Arms.Phases {
		t.add("From %s it is %s.", time.Time(phase.From).Format(time.RFC3339), Allocation(m, phase))
	}
}

// Allocation gives "20% to track canary".
func Allocation(m *config.Monitor, phase config.Phase) string {
	if treatment, _ := arms(m); phase.Shares == nil {
		return plain.Percent(phase.Allocation) + " to " + treatment
	}
	var parts []string
	for arm, share := range m.Arms.SharesIn(phase) {
		parts = append(parts, plain.Percent(share)+" to "+m.Arms.Labels()[arm])
	}
	return plain.List(parts, "and")
}

// addCaveat says where a promise is not exact.
func (t *text) addCaveat(m *config.Monitor) {
	if caveat := m.Words().Caveat; len(m.Combine) > 0 {
		t.add("This is as exact as the promises of the combined monitors.")
	} else if caveat != "" {
		t.add("%s", caveat)
	}
}
