package report

import (
	"slices"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/result"
	"github.com/monitord/monitord/selection"
)

const empiricalBayes = string(selection.EmpiricalBayes)

var adjustments = map[selection.Method]string{
	selection.Stagewise: "The stagewise method orders results by how early the boundary was crossed; its estimate is median-unbiased.",
	selection.Jeffreys: "The jeffreys method gives the median of the posterior under the selective Jeffreys prior, given a crossing by the horizon. " +
		"Its interval is conditional on that crossing, so it may include the null.",
	selection.Debiased: "The debiased method takes from the plain estimate the bias that stopping at the boundary gives it. " +
		"Its interval is conditional on a crossing, so it may include the null.",
	selection.Matching:       "The matching method gives the median of the selective posterior under a probability-matching prior.",
	selection.GivenPrior:     "The prior method gives the posterior under the prior stated in the design.",
	selection.EmpiricalBayes: "The empirical-bayes method shrinks each estimate by a prior that is fitted to all members of its family, rejected or not.",
	selection.Unadjusted:     "An estimate marked unadjusted could not be adjusted, and is likely to be overstated.",
}

// Methods gives the paragraphs on those methods that this report uses.
func (r *Report) Methods() (paragraphs []string) {
	designs := r.designs()
	addIf := func(applies func(*config.Monitor) bool, text string) {
		if slices.ContainsFunc(designs, applies) {
			paragraphs = append(paragraphs, text)
		}
	}
	addIf(func(m *config.Monitor) bool { return m.Detect == nil && !m.FixedSize() },
		"Each hypothesis is tested after every observation with an e-process: the wealth of a bettor who starts with 1 and bets against the null. "+
			"If the null is true, the chance that the e-value ever reaches 1/α is at most α (Ville’s inequality). "+
			"The data may therefore be examined at any time and as often as wished, with no schedule of interim analyses and no further correction. "+
			"An interval holds the values that the same test has not rejected. It is valid at all times at once, and so is wider than a fixed-sample interval.")
	addIf((*config.Monitor).Planned, "A planned design spends its α by its horizon. Its e-value is the likelihood ratio given a rejection by then, "+
		"so it has nearly the power of a single look, and falls to nearly 0 at the horizon unless it has crossed. "+
		"Like a group sequential design, it rests on the score being normal in large samples.")
	addIf(func(m *config.Monitor) bool { return m.Test.Futility > 0 },
		"The rule for futility does not bind: going on in spite of it leaves the chance of a false finding within α.")
	addIf((*config.Monitor).FixedSize, "A design of fixed size is tested once, at that size. What it shows before then carries no guarantee.")
	addIf(func(m *config.Monitor) bool { return m.Detect != nil },
		"Changes are found by an e-detector, which starts a new e-process at every observation. Its promise is a mean number of observations between false alarms.")
	addIf(func(m *config.Monitor) bool { return result.IsFamily(m) && m.Family.Error == "fdr" },
		"Within a monitor that has several hypotheses, the false discovery rate is controlled by the e-BH procedure.")
	if len(designs) > 1 {
		paragraphs = append(paragraphs, "Each monitor has its own α. No allowance is made for there being several monitors.")
	}
	addIf(Estimated, "The capped e-posterior of a value is the reciprocal of the e-value against it, capped at 1 "+
		"(P. D. Grünwald, The e-posterior, Philosophical Transactions of the Royal Society A 381, 2023). "+
		"An estimate that is reported because a boundary was crossed tends to overstate the effect, so each rejection also has an estimate adjusted for that selection."+
		r.adjustmentsUsed())
	return append(paragraphs, "A fingerprint is a hash of everything in a design that may not change once there are data. "+
		"If it equals the one recorded before the first observation, the design is the same. A crossed boundary guides a committee, and does not bind it.")
}

// adjustmentsUsed depends on which hypotheses were rejected, which the states of an open report don't tell.
func (r *Report) adjustmentsUsed() (text string) {
	used := map[string]bool{}
	for _, section := range r.Sections {
		for _, s := range section.States {
			if s.Finding != nil && s.Adjusted != nil && !used[s.Adjusted.Method] {
				used[s.Adjusted.Method] = true
				text += " " + adjustments[selection.Method(s.Adjusted.Method)]
			}
		}
	}
	return text
}
