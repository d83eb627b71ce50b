package report

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/base/plain"
	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/present/describe"
	"github.com/monitord/monitord/internal/result"
)

// unknown stands in a table for a number that there isn't.
const unknown = "–"

// State is a record, in words. Only Title and Sentence apply to a blinded one.
type State struct {
	Config *config.Monitor
	result.Record
}

// States puts records in words.
func States(m *config.Monitor, records []result.Record) []State {
	states := make([]State, len(records))
	for i, r := range records {
		states[i] = State{m, r}
	}
	return states
}

// Title names the hypothesis within its monitor.
func (s State) Title() string { return cmp.Or(s.Key.String(), s.Monitor) }

// Sentence says what is known, and what to do.
func (s State) Sentence() string { return result.Sentence(s.Config, s.Record) }

// Badge is a verdict as a label. Its symbol and its words each tell it apart without its colour.
type Badge struct {
	Verdict       decision.Verdict
	Symbol, Label string
}

var badges = map[decision.Verdict]Badge{
	decision.Undecided:    {Symbol: "○", Label: "Undecided"},
	decision.Reject:       {Symbol: "●", Label: "Effect found"},
	decision.Equivalent:   {Symbol: "=", Label: "Equivalent"},
	decision.Futile:       {Symbol: "=", Label: "No effect that matters"},
	decision.Inconclusive: {Symbol: "–", Label: "Inconclusive"},
	decision.Invalid:      {Symbol: "×", Label: "Invalid"},
	decision.Alarm:        {Symbol: "!", Label: "Alarm"},
	decision.Resolved:     {Symbol: "✓", Label: "Resolved"},
}

func badgeOf(m *config.Monitor, verdict decision.Verdict) Badge {
	b := badges[verdict]
	if b.Verdict = verdict; m.Detect != nil && verdict == decision.Undecided {
		b.Label = "No alarm"
	}
	return b
}

// Badge gives the verdict, with the direction of an effect.
func (s State) Badge() Badge {
	b := badgeOf(s.Config, s.Verdict)
	switch {
	case s.Reason == result.NoData:
		b.Label = "No data"
	case s.Verdict != decision.Reject || !s.Config.HasParameter():
	case s.Direction == "above":
		b.Symbol, b.Label = "▲", s.relation("Higher", "Above")
	case s.Direction == "below":
		b.Symbol, b.Label = "▼", s.relation("Lower", "Below")
	}
	return b
}

// relation names a null other than no effect, so that non-inferiority doesn't read as superiority.
func (s State) relation(toControl, toNull string) string {
	test := s.Config.Test
	if s.Config.Arms != nil && *test.NullValue != s.Config.NoEffect() {
		return toNull + " " + describe.Exact(*test.NullValue)
	}
	return toControl
}

// Tally is how many of a monitor's hypotheses have a verdict.
type Tally struct {
	Badge
	Count int64
}

// Tallies counts a monitor's verdicts, in their usual order.
func Tallies(s engine.Status) (tallies []Tally) {
	for _, verdict := range slices.Sorted(maps.Keys(s.Verdicts)) {
		tallies = append(tallies, Tally{badgeOf(s.Config, verdict), s.Verdicts[verdict]})
	}
	return tallies
}

// Evidence is the e-value.
func (s State) Evidence() string { return plain.Evidence(s.LogE) }

// Estimate is an estimate with its interval, in words.
type Estimate struct{ Value, Range, Level string }

func estimate(value *float64, in result.Interval, level float64) Estimate {
	e := Estimate{Value: unknown, Range: plain.Range(in[0], in[1]), Level: plain.Percent(level)}
	if value != nil && in[0] != nil && in[1] != nil {
		e.Value = plain.Within(*value, *in[1]-*in[0])
	} else if value != nil {
		e.Value = plain.Number(*value)
	}
	return e
}

// Estimated reports whether there is a parameter to estimate.
func Estimated(m *config.Monitor) bool { return m.HasParameter() && m.Detect == nil }

// Plain is the estimate that makes no allowance for selection.
func (s State) Plain() Estimate {
	if !Estimated(s.Config) {
		return Estimate{Value: unknown}
	}
	return estimate(s.Estimate, s.Interval.Tested(s.Config), 1-s.Alpha)
}

// AfterSelection is the adjusted estimate, which only a rejected hypothesis has.
func (s State) AfterSelection() Estimate {
	if s.Adjusted == nil {
		return Estimate{Value: unknown}
	}
	return estimate(s.Adjusted.Estimate, s.Adjusted.Interval, s.Adjusted.Level)
}

// ArmRow is a row of the table of arms.
type ArmRow struct {
	Label, Role  string
	N            int64
	Events, Mean string
}

// HasEvents reports whether an arm's mean is the share of it that had an event.
func (s State) HasEvents() bool {
	traits := s.Config.Traits()
	return (traits.Binary && traits.Parameter || traits.Survival) && s.Config.Fields.Denominator == ""
}

// MeanName heads the column of the arms' means.
func (s State) MeanName() string {
	if s.Config.Fields.Denominator != "" {
		return "Rate"
	}
	return s.Config.Words().Mean
}

// ArmsNote says why the arms may not add up to the totals and the estimate. It is often empty.
func (s State) ArmsNote() string {
	var notes []string
	if note := result.EarlierNote(s.Config, s.Record); note != "" {
		notes = append(notes, "Here "+note+".")
	}
	if covariate := plain.List(s.Config.Fields.Covariates(), "and"); covariate != "" {
		notes = append(notes, "The estimates allow for "+covariate+", and the arms’ own figures do not.")
	}
	return strings.Join(notes, " ")
}

// ArmRows lists the two arms that are compared, and then any others, even those that are empty.
func (s State) ArmRows() (rows []ArmRow) {
	arms := s.Config.Arms
	if arms == nil || s.Arms == nil {
		return nil
	}
	treatment := arms.Treatment[0]
	if len(arms.Treatment) > 1 {
		treatment = s.Key["arm"]
	}
	rows = append(rows, s.armRow(arms.Control, "control", s.Arms.Control), s.armRow(treatment, "treatment", s.Arms.Treatment))
	for _, other := range arms.Treatment {
		if other != treatment {
			rows = append(rows, s.armRow(other, "compared separately", result.Arm{N: s.Split[other]}))
		}
	}
	return rows
}

func (s State) armRow(label, role string, arm result.Arm) ArmRow {
	if field := cmp.Or(s.Config.Fields.Arm, "arm"); field != "arm" {
		label = field + " " + label
	}
	row := ArmRow{Label: label, Role: role, N: arm.N, Events: unknown, Mean: unknown}
	switch {
	case arm.Mean == nil:
	case s.HasEvents():
		row.Events, row.Mean = plain.Count(int64(math.Round(*arm.Mean*float64(arm.N)))), plain.Percent(*arm.Mean)
	case s.Estimate != nil && s.Config.Test.Scale != "ratio":
		row.Mean = plain.Within(*arm.Mean, math.Abs(*s.Estimate))
	default:
		row.Mean = plain.Number(*arm.Mean)
	}
	return row
}

// Guard says whether the data have broken an assumption that is checked.
func (s State) Guard() (fired bool) { return s.Reason != "" && s.Reason != result.NoData }
