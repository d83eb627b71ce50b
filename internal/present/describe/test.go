package describe

import (
	"fmt"
	"maps"
	"slices"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/plain"
)

func tests(m *config.Monitor) string {
	var t text
	t.add("Whether %s%s.", claim(m, m.Test.Alternative), forEachKey(m))
	t.addIf(len(m.Fields.Covariate) > 0, "It uses %s to reduce the variance.", plain.List(m.Fields.Covariates(), "and"))
	t.addIf(m.Fields.Stratum != "", "Arms are compared only within each %s.", m.Fields.Stratum)
	t.addIf(m.Better != "", "%s is better.", map[string]string{"above": "Higher", "below": "Lower"}[m.Better])
	t.addIf(m.Test.Effect != 0, "It is tuned for an effect of %s.", plain.Exact(m.Test.Effect))
	t.addIf(m.Collection.Type != "mixture", "The collection is %s.", m.Collection.Type)
	return t.String()
}

// claim states the alternative.
func claim(m *config.Monitor, alternative string) string {
	if !m.HasParameter() {
		return m.Words().Claim
	}
	null := *m.Test.NullValue
	relation := map[string]string{"two-sided": "differs from", "greater": "is above", "less": "is below"}[alternative]
	if m.Arms == nil {
		return fmt.Sprintf("%s %s %s", Measure(m), relation, plain.Exact(null))
	}
	treatment, control := arms(m)
	if null != m.NoEffect() {
		return fmt.Sprintf("%s, %s against %s, %s %s", Parameter(m), treatment, control, relation, plain.Exact(null))
	}
	comparative := map[string]string{"two-sided": "higher or lower", "greater": "higher", "less": "lower"}[alternative]
	return fmt.Sprintf("%s is %s with %s than with %s", Measure(m), comparative, treatment, control)
}

func promises(m *config.Monitor) string {
	var t text
	alpha, level := plain.Percent(m.Test.Alpha), plain.Percent(1-m.Test.Alpha)
	when := "however often you look and whenever you stop"
	if m.FixedSize() {
		when = "at " + plain.Counted(m.Collection.N, "observation") + " and at no other time"
	}
	family := forEachKey(m) != ""
	switch {
	case !family:
		t.add("The chance of a false finding stays within %s, %s.", alpha, when)
	case m.Family.Error == "none":
		t.add("Each hypothesis has its own chance of at most %s of a false finding, %s. Among many, expect some false ones.", alpha, when)
	case m.Family.Error == "fwer":
		t.add("The chance of even one false finding stays within %s, %s.", alpha, when)
	default:
		t.add("On average at most %s of the findings are false, %s.", alpha, when)
	}
	if family && m.Family.Error != "none" {
		t.addIf(len(m.By) > 0 && m.Family.Size == 0, "Later keys get smaller shares of alpha; family.size would give them equal ones.")
		t.addIf(m.Family.Size > 0, "Alpha is shared among %s.", plain.Counted(m.Family.Size, "hypothesis"))
	} else {
		t.addIf(m.HasParameter(), "So does the chance that the %s interval ever misses the true value.", level)
	}
	t.addIf(m.Planned(), "A planned collection rests on a normal approximation, as a group sequential design does.")
	t.addCaveat(m)
	return t.String()
}

func stops(m *config.Monitor) string {
	if m.FixedSize() {
		return fmt.Sprintf("At %s, with reject or inconclusive.", plain.Counted(m.Collection.N, "observation"))
	}
	var t text
	threshold := "at least " + plain.Number(1/m.Test.Alpha)
	if forEachKey(m) != "" && m.Family.Error != "none" {
		threshold = "high enough for its share of alpha"
	}
	t.add("With reject as soon as the e-value is %s.", threshold)
	if m.Test.Margin > 0 {
		lo, hi := m.Test.Margins()
		switch m.Test.Alternative {
		case "greater":
			t.add("With futile once %s is shown to be below %s.", Parameter(m), plain.Exact(hi))
		case "less":
			t.add("With futile once %s is shown to be above %s.", Parameter(m), plain.Within(lo, m.Test.Margin/10))
		default:
			t.add("With equivalent once %s is shown to lie between %s and %s.", Parameter(m), plain.Within(lo, m.Test.Margin/10), plain.Exact(hi))
		}
	}
	t.addIf(m.Test.Horizon > 0, "With inconclusive at %s.", plain.Counted(m.Test.Horizon, "observation"))
	t.addIf(m.Collection.Events > 0, "With inconclusive at %s.", plain.Counted(m.Collection.Events, "event"))
	t.addIf(m.Test.Futility > 0, "With inconclusive once the chance of rejecting by then is below %s.", plain.Percent(m.Test.Futility))
	t.addIf(m.Collection.Type == "mixture" && m.Test.Horizon > 0 && m.Role() == "" && m.CouldBePlanned(),
		"With collection: {type: planned} it would spend all of its alpha by then, and have more power.")
	t.addRole(m)
	if m.Test.Horizon == 0 && m.Test.Margin == 0 && !m.Planned() {
		keys := map[bool]string{true: "test.margin or test.horizon", false: "test.horizon"}[m.HasParameter()]
		if c := m.Test; m.Arms != nil && c.NullValue != nil && *c.NullValue != m.NoEffect() {
			t.add("If the effect is at the null of %s it stays undecided; %s would end it.", plain.Exact(*c.NullValue), keys)
			return t.String()
		}
		t.add("If there is no effect it stays undecided; %s would end it.", keys)
	}
	return t.String()
}

func reports(m *config.Monitor) string {
	var t text
	if m.HasParameter() {
		t.add("An estimate of %s with its interval and, on reject, one adjusted for selection with a %s interval.", Parameter(m), plain.Percent(m.Selection.Level))
	} else {
		t.add("The e-value.")
	}
	if l := m.Loss; l != nil && l.Type == "table" {
		t.add("The safest of the actions %s, with a risk bound from the %s e-posterior.", plain.List(slices.Sorted(maps.Keys(l.Actions)), "and"), l.Posterior)
	} else if l != nil {
		t.add("A bound on the risk under %s loss, from the %s e-posterior.", l.Type, l.Posterior)
	} else if m.HasParameter() {
		t.add("With each decision, a bound on the risk under squared loss.")
	}
	t.addIf(m.Arms != nil && len(m.By) > 0 && m.Member == nil && m.Gate == nil && m.Family.Size == 0 && m.Family.Error != "none",
		"If its keys are segments of one experiment, a study with by gives an overall result, and tests whether they differ.")
	t.addAudience(m)
	return t.String()
}

func (t *text) addAudience(m *config.Monitor) {
	t.addIf(m.Blinded, "Only the unblinded role sees any of this.")
	t.addIf(len(m.Notify) > 0, "Decisions go to %s.", plain.List(m.Notify, "and"))
	if m.Gate != nil && m.Member == nil {
		t.add("Its gate fails a release that is shown to be %s the null.", m.Gate.Worse)
		t.addTiming(m.Gate)
	}
}
