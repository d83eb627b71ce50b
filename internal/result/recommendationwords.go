package result

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/base/plain"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/policy"
	"github.com/monitord/monitord/internal/present/describe"
)

// studyWords gives the reasons of a recommendation.
type studyWords struct {
	c          *config.Monitor // of any metric
	advice     *engine.Advice
	metrics    map[string]*config.Monitor
	treatments []Treatment
}

// doubt says why a metric can't be trusted for a treatment.
func (w studyWords) doubt(arm int, s policy.Standing) string {
	if s.Doubt == string(engine.Contradicted) {
		return "later data contradict its verdict, so restart the study"
	}
	for _, e := range w.treatments[arm].Metrics {
		if e.Metric == s.Metric && e.Reason != "" {
			return strings.TrimSuffix(e.Reason, ".")
		}
	}
	return strings.TrimSuffix(s.Doubt, ".")
}

// arm says why a treatment stands where it does, as a clause that starts with its label.
func (w studyWords) arm(arm int) string {
	label, control, s := w.c.Arms.Treatment[arm], w.c.Arms.Control, w.advice.Arms[arm]
	switch s.Cause {
	case policy.Doubt:
		return fmt.Sprintf("%s can't be judged on %s: %s", label, s.Metric, w.doubt(arm, s))
	case policy.Harm:
		return fmt.Sprintf("%s is worse than %s on %s", label, control, s.Metric)
	case policy.Broke:
		return fmt.Sprintf("%s passed on %s at first, but the data since then show that it is worse than %s", label,
			s.Metric, control)
	case policy.NoGain:
		return fmt.Sprintf("%s has ended its test without being shown %s", label, w.aim())
	case policy.Unsafe:
		return fmt.Sprintf("%s reached the horizon of %s before harm of %s was ruled out", label, s.Metric,
			w.margin(s.Metric))
	case policy.Left:
		return label + " gets no more units, and had not shown all that it must"
	case policy.Ready:
		return label + " " + w.achieved(s.Metric)
	}
	if m := w.metrics[s.Metric]; m != nil && m.Role() == config.Guardrail {
		return fmt.Sprintf("%s has yet to rule out harm of %s on %s", label, w.margin(s.Metric), s.Metric)
	}
	return fmt.Sprintf("%s is not yet shown %s", label, w.aim())
}

// aim is what an arm must show on the primary metrics.
func (w studyWords) aim() string {
	var primaries []*config.Monitor
	for _, name := range w.named(config.Primary) {
		primaries = append(primaries, w.metrics[name])
	}
	return describe.Aim(primaries)
}

func (w studyWords) margin(metric string) string {
	if m := w.metrics[metric]; m != nil {
		return ScaleOf(m).Typed(m.Test.Margin)
	}
	return "the margin"
}

// named lists the metrics that have a role.
func (w studyWords) named(role config.Part) (names []string) {
	for _, m := range w.advice.Metrics {
		if c := m.Definition.Config; c.Role() == role {
			names = append(names, c.Member.Metric)
		}
	}
	return names
}

// achieved says what an arm that is ready has shown.
func (w studyWords) achieved(basis string) string {
	var parts []string
	if m := w.metrics[basis]; m != nil && *m.Test.NullValue == m.NoEffect() {
		parts = append(parts, fmt.Sprintf("better than %s on %s", w.c.Arms.Control, basis))
	} else if m != nil && m.NonInferiority() {
		parts = append(parts, fmt.Sprintf("non-inferior to %s on %s", w.c.Arms.Control, basis))
	} else if m != nil {
		parts = append(parts, fmt.Sprintf("%s the bar of %s on %s", m.Better, ScaleOf(m).Typed(*m.Test.NullValue),
			basis))
	}
	if guardrails := w.named(config.Guardrail); len(guardrails) == 1 {
		parts = append(parts, "within its margin on "+guardrails[0])
	} else if len(guardrails) > 1 {
		parts = append(parts, "within its margins on "+plain.List(guardrails, "and"))
	}
	return "is " + strings.Join(parts, ", and ")
}

// mostArmsNamed keeps a reason short. The record has every arm's own.
const mostArmsNamed = 5

// arms joins the clauses of the treatments that match.
func (w studyWords) arms(match func(policy.Standing) bool) string {
	var clauses []string
	for arm, s := range w.advice.Arms {
		if match(s) {
			clauses = append(clauses, w.arm(arm))
		}
	}
	if more := len(clauses) - mostArmsNamed; more > 0 {
		clauses = append(clauses[:mostArmsNamed], "and so on for "+plain.Counted(more, "more arm"))
	}
	return strings.Join(clauses, "; ")
}

// answer is the reason of the recommendation. Basis is the effect that an adoption rests on, if there is one.
func (w studyWords) answer(basis *Effect) string {
	a, dropped := w.advice, ""
	if out := w.arms(policy.Standing.Out); out != "" {
		dropped = " Dropped: " + out + "."
	}
	switch {
	case a.Overdue:
		return fmt.Sprintf("Keep %s: still undecided at the deadline of %s: %s.", w.c.Arms.Control, w.c.Gate.Deadline,
			w.waiting())
	case a.Verdict == decision.KeepControl:
		return fmt.Sprintf("Keep %s: %s.", w.c.Arms.Control, w.arms(policy.Standing.Out))
	case a.Verdict != decision.Adopt:
		return "Continue: " + w.waiting() + "." + dropped
	}
	text := fmt.Sprintf("Adopt %s: it %s.%s", w.c.Arms.Treatment[a.Arm], w.achieved(a.Standing.Metric),
		w.planOn(basis, len(a.Arms) > 1))
	text += w.costs(w.treatments[a.Arm])
	switch rivals := w.arms(func(s policy.Standing) bool { return !s.Harmful() }); {
	case basis == nil || rivals == w.arm(a.Arm):
	case a.Best:
		text += " It is shown to be the best arm."
	default:
		text += " It is not shown to be better than every other arm."
	}
	return text + dropped
}

// costs names the metrics on which an adopted arm is shown worse, though that doesn't rule it out.
func (w studyWords) costs(t Treatment) (text string) {
	for _, e := range t.Metrics {
		lo, hi, none := e.Interval[0], e.Interval[1], w.metrics[e.Metric].NoEffect()
		if !(e.Better == "below" && lo != nil && *lo > none || e.Better == "above" && hi != nil && *hi < none) {
			continue
		}
		allowed := "which decides nothing"
		if e.Role != config.Secondary {
			allowed = "by less than what was allowed"
		}
		text += fmt.Sprintf(" It is worse on %s (%s), %s.", e.Metric, ScaleOf(w.metrics[e.Metric]).Range(e.Interval),
			allowed)
	}
	return text
}

// waiting says what stands between the study and an adoption.
func (w studyWords) waiting() string {
	if held := heldBack(w.c, w.advice); held != "" {
		return held
	}
	if s := w.advice.Standing; s.Cause == policy.Doubt {
		return fmt.Sprintf("don't act on %s: %s", s.Metric, w.doubt(w.advice.Arm, s))
	}
	return w.arm(w.advice.Arm)
}

// heldBack words the causes that are about no one hypothesis. It is empty for the others.
func heldBack(c *config.Monitor, a *engine.Advice) string {
	switch a.Standing.Cause {
	case policy.NoData:
		return NoData
	case policy.Unseen:
		return fmt.Sprintf("%s for %d of the %d hypotheses", NoData, a.Expected-a.Checked, a.Expected)
	case policy.Soaking:
		return fmt.Sprintf("it would pass, but its observations don't yet span the soak of %s", c.Gate.Soak)
	}
	return ""
}

func (w studyWords) planOn(e *Effect, picked bool) string {
	if e == nil || e.Adjusted == nil || e.Adjusted.Estimate == nil {
		return ""
	}
	a, relative, allows, scale := e.Adjusted, "", "stopping", ScaleOf(w.metrics[e.Metric])
	if e.AdjustedLift != nil {
		relative = " (" + SignedPercent(*e.AdjustedLift) + ")"
	}
	if picked {
		allows = "stopping and for the pick"
	}
	return fmt.Sprintf(" Plan on a %s of %s%s, which allows for %s (%s interval: %s).",
		cmp.Or(w.metrics[e.Metric].Words().Contrast, e.Scale),
		scale.Theta(*a.Estimate, a.Interval), relative, allows, plain.Percent(a.Level), scale.Range(a.Interval))
}

// SignedPercent gives a lift of 0.1234 as +12.3%.
func SignedPercent(lift float64) string {
	if lift = math.Round(1e5*lift) / 1e3; lift > 0 {
		return "+" + plain.Number(lift) + "%"
	}
	return plain.Number(lift) + "%"
}

// explainGate gives the record of a monitor's gate its reason, and the figures of the hypothesis that it turns on.
func (r *Renderer) explainGate(record *Record, definition catalog.Definition, a *engine.Advice) error {
	c := definition.Config
	if record.Reason = heldBack(c, a); record.Reason == "" && len(a.Kept) > 0 {
		d, err := r.design(definition)
		if err != nil {
			return err
		}
		state, err := d.record(definition, &a.Kept[0], nil, nil)
		if err != nil {
			return err
		}
		record.LogE, record.Alpha, record.Estimate, record.Interval = state.LogE, state.Alpha, state.Estimate, state.Interval
		switch s := a.Standing; {
		case s.Cause == policy.Broke:
			record.Reason = "it passed at first, but the observations since then show that it is worse"
		case s.Cause == policy.Doubt:
			record.Reason = cmp.Or(state.Reason, s.Doubt)
		case s.Cause == policy.Harm && state.Verdict != decision.Reject:
			record.Reason = "the evidence of harm beyond the margin is overwhelming, although a guard has fired: " + state.Reason
		default:
			record.Reason = Sentence(c, state)
		}
		if len(state.Key) > 0 {
			record.Reason = state.Key.String() + ": " + record.Reason
		}
	}
	if a.Overdue {
		record.Reason = fmt.Sprintf("still undecided at the deadline of %s: %s", c.Gate.Deadline,
			strings.TrimSuffix(record.Reason, "; keep collecting."))
	}
	return nil
}
