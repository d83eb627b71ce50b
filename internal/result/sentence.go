package result

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/base/plain"
	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/present/describe"
)

// Sentence says in plain words what a record of this monitor shows, and what to do about it.
func Sentence(c *config.Monitor, r Record) string {
	switch {
	case r.Finding == nil:
		return fmt.Sprintf("Blinded: %s so far, and nothing by arm is shown.", plain.Counted(r.N, "observation"))
	case r.Type == TypeGate:
		return fmt.Sprintf("The gate%s says %s. %s.", forRelease(r), r.Verdict, capitalise(strings.TrimSuffix(r.Reason, ".")))
	case r.Type == TypeRecommendation:
		return r.Reason
	case r.Gate == decision.Fail && r.Verdict != decision.Invalid && !(r.Verdict == decision.Reject && r.Direction == c.Gate.Worse):
		return fmt.Sprintf("Don't go on: the gate%s has failed. After %s%s.", forRelease(r), plain.Counted(r.N, "observation"),
			cmp.Or(strings.Replace(wording{c, r}.plausible(), ":", ",", 1), ", there is no estimate"))
	case r.Reason == NoData:
		return "Undecided: no data yet."
	case r.Verdict == decision.Withdrawn:
		return fmt.Sprintf("Withdrawn: don't act on decision %s, since %s.", r.Withdraws, r.Reason)
	case r.Withheld && r.Verdict != decision.Alarm:
		return fmt.Sprintf("No verdict: %s.", r.Reason)
	case r.Verdict == decision.Invalid:
		return fmt.Sprintf("Don't act on this monitor: %s.", strings.TrimSuffix(r.Reason, "."))
	}
	w := wording{c, r}
	text := w.finding()
	if r.Change != nil {
		text = w.change()
	}
	text += unseenNote(r.Finding)
	if r.Reason != "" && r.Reason != engine.KeyExpired {
		text += fmt.Sprintf(" Since then a guard has fired: %s.", strings.TrimSuffix(r.Reason, "."))
	}
	if r.Risk != nil && r.Risk.Action.Name != "" && r.Risk.Bound != nil {
		text += fmt.Sprintf(" The safest action is %q, with a risk bound of %s.", r.Risk.Action.Name, plain.Number(*r.Risk.Bound))
	}
	return text
}

func forRelease(r Record) string {
	if r.Release == "" {
		return ""
	}
	return " for the release " + r.Release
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

type wording struct {
	c *config.Monitor
	r Record
}

func (w wording) after() string {
	n := w.r.N
	if w.r.DecidedAt > 0 {
		n = w.r.DecidedAt
	}
	return "after " + plain.Counted(n, "observation")
}

func (w wording) finding() string {
	switch w.r.Verdict {
	case decision.Reject:
		return fmt.Sprintf("%s, shown %s%s.", capitalise(w.claim()), w.after(), w.adjusted())
	case decision.Equivalent:
		return fmt.Sprintf("No effect beyond the margin of %s either way, shown %s%s.", plain.Number(w.c.Test.Margin), w.after(), w.plausible())
	case decision.Futile:
		if !w.c.HasParameter() {
			return fmt.Sprintf("The alternative distribution of %s is ruled out, shown %s.", w.measure(), w.after())
		}
		if w.c.Role() == config.Guardrail {
			return fmt.Sprintf("The guardrail has passed: harm beyond the margin of %s was ruled out %s%s.", plain.Number(w.c.Test.Margin), w.after(), w.shortOfMargin())
		}
		if gate := w.c.Gate; gate != nil && gate.TestsForHarm(w.c.Test.Alternative) {
			return fmt.Sprintf("Safe to go on: harm beyond the margin of %s was ruled out %s%s.", plain.Number(w.c.Test.Margin), w.after(), w.shortOfMargin())
		}
		return fmt.Sprintf("Not worth going on: an effect beyond the margin of %s was ruled out %s%s.", plain.Number(w.c.Test.Margin), w.after(), w.shortOfMargin())
	case decision.Inconclusive:
		if w.r.Hopeless {
			return fmt.Sprintf("Inconclusive: stopped for futility %s, when the chance of rejecting by the horizon fell below %s%s.",
				w.after(), plain.Percent(w.c.Test.Futility), w.plausible())
		}
		return fmt.Sprintf("Inconclusive: the horizon came %s, before the evidence was enough%s.", w.after(), w.plausible())
	}
	return fmt.Sprintf("Undecided %s%s; keep collecting.", w.after(), w.plausible())
}

func (w wording) measure() string { return describe.Measure(w.c) }

// parameter names θ, once the measure has been named.
func (w wording) parameter() string {
	switch {
	case w.c.Arms == nil:
		return "it"
	case w.c.Words().Contrast != "":
		return "the " + w.c.Words().Contrast
	}
	return "the " + w.c.Test.Scale
}

func (w wording) arms() (treatment, control string) {
	treatment = w.c.Arms.Treatment[0]
	if len(w.c.Arms.Treatment) > 1 {
		treatment = w.r.Key["arm"]
	}
	field := w.c.Fields.Arm
	if field == "" {
		field = "arm"
	}
	return field + " " + treatment, field + " " + w.c.Arms.Control
}

func (w wording) claim() string {
	null := w.c.Test.NullValue
	switch {
	case w.c.Traits().Unordered:
		return "the shares of " + w.measure() + " differ from the planned ones"
	case !w.c.HasParameter():
		return w.measure() + " follows the alternative distribution, not the null"
	case w.c.Arms == nil:
		return fmt.Sprintf("%s is %s %s", w.measure(), w.r.Direction, plain.Exact(*null))
	}
	treatment, control := w.arms()
	if *null != w.c.NoEffect() {
		return fmt.Sprintf("%s, %s against %s, is %s %s", describe.Parameter(w.c), treatment, control, w.r.Direction, plain.Exact(*null))
	}
	return fmt.Sprintf("%s is %s with %s than with %s", w.measure(), w.comparative(), treatment, control)
}

func (w wording) comparative() string {
	if w.r.Direction == "below" {
		return "lower"
	}
	return "higher"
}

func (w wording) adjusted() string {
	a := w.r.Adjusted
	if a == nil || a.Estimate == nil {
		return ""
	}
	return fmt.Sprintf("; plan on %s being %s, which allows for selection (%s interval: %s)",
		w.parameter(), plain.Within(*a.Estimate, a.Interval.Width()), plain.Percent(a.Level), plain.Range(a.Interval[0], a.Interval[1]))
}

func (w wording) plausible() string {
	in := w.r.Interval.Tested(w.c)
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
	return fmt.Sprintf(": %s is %s%s", subject, from, plain.Range(in[0], in[1]))
}

// shortOfMargin states what futility has shown. The one-sided interval can't: it bounds the other side.
func (w wording) shortOfMargin() string {
	t := w.c.Test
	lo, hi := t.Margins()
	side, limit := "below", hi
	if t.Alternative == "less" {
		side, limit = "above", lo
	}
	return fmt.Sprintf(": %s is %s %s", describe.Parameter(w.c), side, plain.Within(limit, t.Margin/10))
}

// Width is 0 for an interval that is unbounded.
func (in Interval) Width() float64 {
	if in[0] == nil || in[1] == nil {
		return 0
	}
	return *in[1] - *in[0]
}

// capitalise leaves a sentence that starts with the user's own word as it is.
func capitalise(text string) string {
	if rest, ok := strings.CutPrefix(text, "the "); ok {
		return "The " + rest
	}
	return text
}
