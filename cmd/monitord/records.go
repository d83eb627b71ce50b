package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mitchellh/go-wordwrap"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/base/plain"
	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/internal/present/describe"
	"github.com/monitord/monitord/internal/result"
)

// title names a record's hypothesis: "checkout (country=fr)".
func title(r result.Record) string {
	name := r.Monitor
	if len(r.Key) > 0 {
		name += fmt.Sprintf(" (%s)", r.Key)
	}
	if r.Release != "" {
		name += " (release " + r.Release + ")"
	}
	return name
}

func byName(monitors []config.Monitor) map[string]*config.Monitor {
	named := map[string]*config.Monitor{}
	for i := range monitors {
		named[monitors[i].Name] = &monitors[i]
	}
	return named
}

// printDecision says in words what was decided.
func (c *console) printDecision(m *config.Monitor, r result.Record) error {
	if r.IsAnswer() {
		return c.printAnswer(r)
	}
	text := printable(fmt.Sprintf("%s: %s at n = %s.", title(r), verdictOf(r), plain.Count(r.N)))
	for _, paragraph := range append([]string{result.Sentence(m, r)}, result.Explanations(m, r)...) {
		text += wrappedBelow(paragraph)
	}
	return c.sayf("%s", text)
}

// wrappedBelow wraps a paragraph, to follow the line that heads it.
func wrappedBelow(paragraph string) (text string) {
	for line := range strings.Lines(wordwrap.WrapString(printable(paragraph), 98)) {
		text += "\n  " + strings.TrimSpace(line)
	}
	return text
}

func verdictOf(r result.Record) string {
	if r.Verdict == decision.Resolved {
		return r.Verdict.String()
	}
	if r.IsAnswer() {
		return strings.TrimSpace(r.Verdict.String() + " " + r.Arm)
	}
	return strings.TrimSpace(r.Verdict.String() + " " + r.Direction)
}

// printStates prints a table of a monitor's hypotheses.
func (c *console) printStates(m *config.Monitor, states []result.Record) error {
	header := []string{"KEY", "N", "VERDICT", "MEANING", "E-VALUE", "CONTROL", "TREATMENT", "ESTIMATE", "INTERVAL", "ADJUSTED", "SAFEST ACTION", "RISK BOUND", "NOTE"}
	rows := make([][]string, len(states))
	for i, r := range states {
		rows[i] = append([]string{r.Key.String(), plain.Count(r.N)}, findingCells(m, r)...)
	}
	return c.printTable(header, rows)
}

func findingCells(m *config.Monitor, r result.Record) []string {
	if r.Finding == nil {
		return append([]string{"blinded"}, make([]string, 10)...)
	}
	verdict := verdictOf(r)
	if r.Verdict != decision.Undecided && r.DecidedAt > 0 {
		verdict += " at " + plain.Count(r.DecidedAt)
	}
	if r.Gate == decision.Fail && r.Verdict != decision.Reject {
		verdict = "gate failed (was " + verdict + ")"
	}
	if m.Detect != nil && r.Verdict == decision.Undecided {
		verdict = "no alarm"
	}
	if r.Silent() {
		verdict = "no data"
	}
	meaning := strings.ToLower(result.MeaningOf(m, r).Label)
	if strings.HasPrefix(verdict, meaning) || r.Reason == result.NoData {
		meaning = ""
	}
	scale := result.ScaleOf(m)
	var control, treatment, estimate, interval, adjusted, action, bound string
	if r.Arms != nil {
		control, treatment = armCell(scale, r.Arms.Control), armCell(scale, r.Arms.Treatment)
	}
	if m.Detect == nil && m.HasParameter() {
		estimate, interval = thetaCell(scale, r.Estimate, r.Plausible()), scale.Range(r.Plausible())
	}
	if r.Adjusted != nil {
		adjusted = thetaCell(scale, r.Adjusted.Estimate, r.Adjusted.Interval)
	}
	if r.Risk != nil {
		if action, bound = r.Risk.Action.Name, "none yet"; action == "" {
			action = estimateCell(&r.Risk.Action.Number, r.Interval)
		}
		if r.Risk.Bound != nil {
			bound = plain.Number(*r.Risk.Bound)
		}
	}
	return []string{verdict, meaning, plain.Evidence(r.LogE), control, treatment, estimate, interval, adjusted, action, bound, cmp.Or(r.Reason, result.EarlierNote(m, r), result.DetectorNote(m, r))}
}

func armCell(scale result.Scale, arm result.Arm) string {
	return fmt.Sprintf("%s (n %s)", levelCell(scale, arm), plain.Count(arm.N))
}

func levelCell(scale result.Scale, arm result.Arm) string {
	if arm.Mean == nil {
		return "-"
	}
	return scale.Level(*arm.Mean)
}

func thetaCell(scale result.Scale, x *float64, within result.Interval) string {
	if x == nil {
		return "-"
	}
	return scale.Theta(*x, within)
}

// estimateCell gives as many digits as the interval makes meaningful.
func estimateCell(x *float64, within result.Interval) string {
	switch {
	case x == nil:
		return "-"
	case within[0] == nil || within[1] == nil:
		return plain.Number(*x)
	}
	return plain.Within(*x, *within[1]-*within[0])
}

// printMonitor prints a monitor's counts above a table of some of its hypotheses.
func (c *console) printMonitor(s engine.Status, states []result.Record, more bool) error {
	if err := c.sayf("%s: %s\n%s.", s.Config.Name, printable(describe.Parameter(s.Config)), countsOf(s.Counts, s.OpenWindows)); err != nil {
		return err
	}
	if err := c.printStates(s.Config, states); err != nil || !more {
		return err
	}
	return c.sayf("These are %s of %s (%s); --json prints them all.",
		plain.Count(len(states)), plain.Counted(s.Hypotheses, "hypothesis"), cmp.Or(tally(s.Verdicts), "blinded"))
}

func countsOf(counts intake.Counts, openWindows int64) string {
	text := plain.Counted(counts.Accepted, "row") + " accepted"
	for _, part := range []struct {
		n    int64
		what string
	}{
		{counts.Duplicates, "dropped as duplicates"}, {counts.Filtered, "filtered out"},
		{total(counts.Refused), "refused (" + tally(counts.Refused) + ")"},
	} {
		if part.n > 0 {
			text += ", " + plain.Count(part.n) + " " + part.what
		}
	}
	if openWindows > 0 {
		text += ", " + plain.Counted(openWindows, "window") + " still open"
	}
	return text
}

// tally gives "3 reject, 20 undecided".
func tally[K decision.Verdict | intake.Reason](counts map[K]int64) string {
	var parts []string
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		if counts[kind] > 0 {
			parts = append(parts, fmt.Sprint(plain.Count(counts[kind]), " ", kind))
		}
	}
	return strings.Join(parts, ", ")
}

func total(refused map[intake.Reason]int64) (n int64) {
	for _, count := range refused {
		n += count
	}
	return n
}
