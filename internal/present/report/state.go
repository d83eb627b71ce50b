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

// Explanations give the e-value and the risk bound, each with what it means.
func (s State) Explanations() []string { return result.Explanations(s.Config, s.Record) }

// Badge is what the record comes to, as a label with a symbol and a tone.
func (s State) Badge() result.Meaning { return result.MeaningOf(s.Config, s.Record) }

// Tally is how many of a monitor's hypotheses have a verdict.
type Tally struct {
	result.Meaning
	Verdict decision.Verdict
	Count   int64
}

// Tallies counts a monitor's verdicts, in their usual order.
func Tallies(s engine.Status) (tallies []Tally) {
	for _, verdict := range slices.Sorted(maps.Keys(s.Verdicts)) {
		tallies = append(tallies, Tally{result.MeaningOfVerdict(s.Config, verdict), verdict, s.Verdicts[verdict]})
	}
	return tallies
}

// Evidence is the e-value.
func (s State) Evidence() string { return plain.Evidence(s.LogE) }

// Estimate is an estimate with its interval, in words.
type Estimate struct{ Value, Range, Level string }

func (s State) estimate(value *float64, in result.Interval, level float64) Estimate {
	scale := result.ScaleOf(s.Config)
	e := Estimate{Value: unknown, Range: scale.Range(in), Level: plain.Percent(level)}
	if value != nil {
		e.Value = scale.Theta(*value, in)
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
	return s.estimate(s.Estimate, s.Plausible(), 1-s.Alpha)
}

// AfterSelection is the adjusted estimate, which only a rejected hypothesis has.
func (s State) AfterSelection() Estimate {
	if s.Adjusted == nil {
		return Estimate{Value: unknown}
	}
	return s.estimate(s.Adjusted.Estimate, s.Adjusted.Interval, s.Adjusted.Level)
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

// ComparedArms are the control's row and the treatment's, which are empty for a model that has no levels.
func (s State) ComparedArms() []ArmRow {
	if rows := s.ArmRows(); rows != nil {
		return rows[:2]
	}
	return []ArmRow{{Events: unknown}, {Events: unknown}}
}

func (s State) armRow(label, role string, arm result.Arm) ArmRow {
	if field := cmp.Or(s.Config.Fields.Arm, "arm"); field != "arm" {
		label = field + " " + label
	}
	row := ArmRow{Label: label, Role: role, N: arm.N, Events: unknown, Mean: unknown}
	switch {
	case arm.Mean == nil:
	case s.HasEvents():
		row.Events, row.Mean = plain.Count(arm.Events()), plain.Percent(*arm.Mean)
	case s.Estimate != nil && s.Config.Test.Scale != "ratio":
		row.Mean = plain.Within(*arm.Mean, math.Abs(*s.Estimate))
	default:
		row.Mean = plain.Number(*arm.Mean)
	}
	return row
}

// Guard says whether the data have broken an assumption that is checked.
func (s State) Guard() (fired bool) {
	return s.Reason != "" && s.Reason != result.NoData && !s.Withheld
}
