package result

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/base/plain"
	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/present/describe"
)

// Sentence says in plain words what a record of this monitor shows: who is better, by how much, how sure, and what to do.
func Sentence(c *config.Monitor, r Record) string {
	text := MeaningOf(c, r).say(wording{c, r})
	if r.Finding == nil || r.IsAnswer() || r.Withheld || r.Verdict == decision.Invalid || r.Verdict == decision.Withdrawn {
		return text
	}
	if r.Standing == engine.Weakened && r.Verdict == decision.Reject {
		text += " The evidence has weakened since, and would not decide today."
	}
	text += unseenNote(r.Finding)
	if r.Reason != "" && r.Reason != NoData && r.Reason != engine.KeyExpired {
		text += fmt.Sprintf(" Since then a guard has fired: %s.", strings.TrimSuffix(r.Reason, "."))
	}
	return text
}

// Explanations come after the sentence. Each gives a figure, and a line on what it means.
func Explanations(c *config.Monitor, r Record) (lines []string) {
	if r.Finding == nil || r.IsAnswer() || c.Detect != nil || r.Reason == NoData || r.Verdict == decision.Invalid {
		return nil
	}
	if r.Verdict == decision.Reject || r.Verdict == decision.Undecided {
		lines = append(lines, fmt.Sprintf("E-value %s: the evidence against the null. By chance it reaches %s in at most %s of tests.",
			plain.Evidence(r.LogE), plain.Evidence(-math.Log(r.Alpha)), plain.Percent(r.Alpha)))
	}
	if a := r.Adjusted; a != nil && a.Estimate != nil && a.Interval.side(*c.Test.NullValue) == "" {
		lines = append(lines, "The interval that allows for selection is about the size of the effect. It is no second test, and may include the null.")
	}
	switch risk := r.Risk; {
	case risk == nil || risk.Bound == nil || r.Withheld || r.Verdict == decision.Withdrawn:
	case risk.Action.Name != "":
		lines = append(lines, fmt.Sprintf("Risk bound %s: the safest action is %q, and on average its loss is no more than this.",
			plain.Number(*risk.Bound), risk.Action.Name))
	default:
		lines = append(lines, fmt.Sprintf("Risk bound %s: the safest estimate is %s, and on average its %s loss is no more than this.",
			plain.Number(*risk.Bound), plain.Number(risk.Action.Number), risk.Loss))
	}
	return lines
}

// EarlierNote explains arms that hold more observations than the monitor has seen. It is empty if they don't.
func EarlierNote(c *config.Monitor, r Record) string {
	if r.Finding == nil || r.Arms == nil || len(c.Earlier)+len(c.Combine) == 0 || c.Traits().Survival {
		return ""
	}
	extra := r.Arms.Control.N + r.Arms.Treatment.N - r.N
	if extra <= 0 {
		return ""
	}
	return "the arms include " + plain.Counted(extra, "observation") + " of earlier studies"
}

// wording has a method for each sentence in the table of meanings.
type wording struct {
	c *config.Monitor
	r Record
}

func (w wording) blinded() string {
	return fmt.Sprintf("Blinded: %s so far, and nothing by arm is shown.", plain.Counted(w.r.N, "observation"))
}

func (w wording) noData() string { return "Undecided: no data yet." }

func (w wording) withheld() string { return fmt.Sprintf("No verdict: %s.", w.r.Reason) }

func (w wording) invalid() string {
	return fmt.Sprintf("Don't act on this monitor: %s.", strings.TrimSuffix(w.r.Reason, "."))
}

func (w wording) withdrawn() string {
	return fmt.Sprintf("Withdrawn: don't act on decision %s, since %s.", w.r.Withdraws, w.r.Reason)
}

func (w wording) answer() string {
	if w.r.Type == TypeGate {
		return fmt.Sprintf("The gate%s says %s. %s.", forRelease(w.r), w.r.Verdict, capitalise(strings.TrimSuffix(w.r.Reason, ".")))
	}
	return w.r.Reason
}

func forRelease(r Record) string {
	if r.Release == "" {
		return ""
	}
	return " for the release " + r.Release
}

func (w wording) gateFailed() string {
	return fmt.Sprintf("Don't go on: the gate%s has failed. After %s%s.", forRelease(w.r), plain.Counted(w.r.N, "observation"),
		cmp.Or(strings.Replace(w.plausible(), ":", ",", 1), ", there is no estimate"))
}

func (w wording) undecided() string {
	return fmt.Sprintf("Undecided %s%s; keep collecting.", w.after(), w.plausible())
}

func (w wording) inconclusive() string {
	text := fmt.Sprintf("Inconclusive: the horizon came %s, before the evidence was enough", w.after())
	if w.r.Hopeless {
		text = fmt.Sprintf("Inconclusive: stopped for futility %s, when the chance of rejecting by the horizon fell below %s",
			w.after(), plain.Percent(w.c.Test.Futility))
	}
	if then := w.r.AtEnd; then != nil {
		return fmt.Sprintf("%s%s. The %s since are no part of the test; with them %s.", text, w.lies(then.Interval),
			plain.Counted(w.r.N-w.r.DecidedAt, "observation"), w.estimated())
	}
	return text + w.plausible() + "."
}

// shown is for a rejection.
func (w wording) shown() string {
	return fmt.Sprintf("%s, shown %s%s.", w.judged(w.r.Direction, w.claim()), w.after(), w.adjusted())
}

// unsought is for an effect that the verdict is not about.
func (w wording) unsought() string {
	side := lean(w.c, w.r)
	text := fmt.Sprintf("%s%s; %s.", w.judged(side, w.comparison(side)), w.levels(), w.estimated())
	switch {
	case side == opposite(tested(w.c)):
		text += " That is the opposite of what the test looks for."
	case w.r.Verdict == decision.Inconclusive:
		text += " The test itself ended inconclusive, " + w.after() + "."
	}
	if better(w.c) != "" && w.c.Arms != nil {
		treatment, _ := w.arms()
		text += " Don't adopt " + treatment + "."
	}
	return text
}

func (w wording) reversed() string {
	side := lean(w.c, w.r)
	now := w.estimated()
	if side != "" {
		now = w.comparison(side) + ", and " + now
	}
	return fmt.Sprintf("Reversed: don't act on the verdict that came %s. On all %s, %s.",
		w.after(), plain.Counted(w.r.N, "observation"), now)
}

func (w wording) nonInferior() string {
	treatment, control := w.arms()
	s, null := ScaleOf(w.c), *w.c.Test.NullValue
	margin := "a factor of " + s.Typed(null)
	if w.c.Test.Scale != "ratio" {
		margin = s.Typed(math.Abs(null - Reference(w.c)))
	}
	return fmt.Sprintf("%sNon-inferior: %s is not %s with %s than with %s by as much as %s, shown %s%s.", w.harmFirst(),
		w.measure(), comparative(opposite(w.r.Direction)), treatment, control, margin, w.after(), w.adjusted())
}

func (w wording) equivalent() string {
	return fmt.Sprintf("%sNo effect beyond the margin of %s either way, shown %s%s.", w.harmFirst(), w.margin(), w.after(), w.plausible())
}

func (w wording) safe() string {
	lead := "Harm"
	if w.c.Role() == config.Guardrail {
		lead = "The guardrail has passed: harm"
	} else if w.c.Gate != nil {
		lead = "Safe to go on: harm"
	}
	return fmt.Sprintf("%s%s beyond the margin of %s was ruled out %s%s.", w.harmFirst(), lead, w.margin(), w.after(), w.point())
}

func (w wording) ruledOut() string {
	if !w.c.HasParameter() {
		return fmt.Sprintf("The alternative distribution of %s is ruled out, shown %s.", w.measure(), w.after())
	}
	what := map[string]string{above: "A rise", below: "A fall"}[tested(w.c)]
	if better(w.c) != "" {
		what = "Not worth going on: a gain"
	}
	return fmt.Sprintf("%s beyond the margin of %s was ruled out %s%s.", what, w.margin(), w.after(), w.point())
}

// The rest are parts of those sentences.

// harmFirst leads a verdict that tolerates some harm, when there is some.
func (w wording) harmFirst() string {
	if side := lean(w.c, w.r); side != "" && side == opposite(better(w.c)) {
		return w.judged(side, w.comparison(side)) + w.levels() + ". "
	}
	return ""
}

// judged starts a sentence with a finding, and with whether that is good if the monitor says.
func (w wording) judged(direction, finding string) string {
	switch {
	case better(w.c) == "" || direction == "":
		return capitalise(finding)
	case direction == better(w.c):
		return "Better: " + finding
	}
	return "Worse: " + finding
}

func (w wording) after() string {
	return "after " + plain.Counted(cmp.Or(w.r.DecidedAt, w.r.N), "observation")
}

func (w wording) measure() string { return describe.Measure(w.c) }

func (w wording) margin() string { return ScaleOf(w.c).Typed(w.c.Test.Margin) }

// parameter names θ, once the measure has been named.
func (w wording) parameter() string {
	if w.c.Arms == nil {
		return "it"
	}
	return "the " + cmp.Or(w.c.Words().Contrast, w.c.Test.Scale)
}

func (w wording) arms() (treatment, control string) {
	treatment = w.c.Arms.Treatment[0]
	if len(w.c.Arms.Treatment) > 1 {
		treatment = w.r.Key["arm"]
	}
	field := cmp.Or(w.c.Fields.Arm, "arm")
	return field + " " + treatment, field + " " + w.c.Arms.Control
}

// claim is what a rejection shows.
func (w wording) claim() string {
	switch {
	case w.c.Traits().Unordered:
		return "the shares of " + w.measure() + " differ from the planned ones"
	case !w.c.HasParameter():
		return w.measure() + " follows the alternative distribution, not the null"
	}
	if null := *w.c.Test.NullValue; null != Reference(w.c) {
		treatment, control := w.arms()
		return fmt.Sprintf("%s, %s against %s, is %s %s", describe.Parameter(w.c), treatment, control, w.r.Direction, ScaleOf(w.c).Typed(null))
	}
	return w.comparison(w.r.Direction)
}

// comparison says on which side of no effect the outcome lies.
func (w wording) comparison(side string) string {
	if w.c.Arms == nil {
		return fmt.Sprintf("%s is %s %s", w.measure(), side, ScaleOf(w.c).Typed(Reference(w.c)))
	}
	treatment, control := w.arms()
	return fmt.Sprintf("%s is %s with %s than with %s", w.measure(), comparative(side), treatment, control)
}

func comparative(direction string) string {
	if direction == below {
		return "lower"
	}
	return "higher"
}

func (w wording) levels() string {
	arms, s := w.r.Arms, ScaleOf(w.c)
	if arms == nil || arms.Control.Mean == nil || arms.Treatment.Mean == nil || w.c.Traits().Labelled && !s.Rate {
		return ""
	}
	return fmt.Sprintf(", %s against %s", s.Level(*arms.Treatment.Mean), s.Level(*arms.Control.Mean))
}

func (w wording) adjusted() string {
	a, s := w.r.Adjusted, ScaleOf(w.c)
	if a == nil || a.Estimate == nil {
		return ""
	}
	return fmt.Sprintf("; plan on %s being %s, which allows for selection (%s interval: %s)",
		w.parameter(), s.Theta(*a.Estimate, a.Interval), plain.Percent(a.Level), s.Range(a.Interval))
}

// point is for a one-sided verdict, beside which the wider two-sided interval would read as a contradiction.
func (w wording) point() string {
	if w.r.Estimate == nil {
		return ""
	}
	return fmt.Sprintf("; %s is estimated at %s", describe.Parameter(w.c), ScaleOf(w.c).Theta(*w.r.Estimate, w.r.Plausible()))
}

// estimated gives the present estimate.
func (w wording) estimated() string {
	in, s := w.r.Plausible(), ScaleOf(w.c)
	if w.r.Estimate == nil {
		return "there is no estimate"
	}
	return fmt.Sprintf("%s is %s (%s interval: %s)", w.parameter(), s.Theta(*w.r.Estimate, in), plain.Percent(1-w.r.Alpha), s.Range(in))
}

func (w wording) plausible() string { return w.lies(w.r.Plausible()) }

func (w wording) lies(in Interval) string {
	if in[0] == nil && in[1] == nil {
		return ""
	}
	subject, from := describe.Parameter(w.c), ""
	if w.c.Words().Contrast != "" {
		subject = w.parameter()
	}
	if in.Width() > 0 {
		from = "anywhere from "
	}
	return fmt.Sprintf(": %s is %s%s", subject, from, ScaleOf(w.c).Range(in))
}

// capitalise leaves a sentence that starts with the user's own word as it is.
func capitalise(text string) string {
	if rest, ok := strings.CutPrefix(text, "the "); ok {
		return "The " + rest
	}
	return text
}
