package adjust

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/monitord/monitord/stream/row"
)

// Columns names the columns of a table. One that is left empty is found by its usual names.
type Columns struct {
	Name                            string
	Estimate, StdErr                string
	Z                               string
	Successes, Trials               string
	ControlSuccesses, ControlTrials string
	Count, Exposure                 string
	Ratio, Lower, Upper             string
	// LimitsLevel is the level of the confidence limits Lower and Upper.
	LimitsLevel float64
}

// A form is a set of columns from which estimates can be made.
type form struct {
	describes string
	roles     []role
	entry     func(numbers []float64) (entry, error)
}

// A role is the part that a column plays.
type role struct {
	flag, given string
	usual       []string
}

// forms lists the forms in order of preference.
func (c Columns) forms() []form {
	successes := role{"--successes", c.Successes, []string{
		"successes", "treatment_successes", "conversions", "clicks", "events",
	}}
	trials := role{"--trials", c.Trials, []string{"trials", "treatment_trials", "impressions", "visitors", "n"}}
	count := role{"--count", c.Count, []string{"count", "events", "cases", "errors", "claims"}}
	estimate := role{"--estimate", c.Estimate, []string{"estimate", "effect", "beta", "coef", "mean"}}
	lower := role{"--lower", c.Lower, limitNames("lower", "low", "lo", "lcl", "ll")}
	upper := role{"--upper", c.Upper, limitNames("upper", "high", "hi", "ucl", "ul")}
	return []form{
		{"estimate", []role{
			estimate,
			{"--se", c.StdErr, []string{"se", "std_err", "std_error", "stderr", "standard_error"}},
		}, fromEstimate},
		{"z-value", []role{{"--z", c.Z, []string{"z", "z_value", "z_score", "zscore"}}}, fromZ},
		{"difference in rates", []role{
			successes, trials,
			{"--control-successes", c.ControlSuccesses, ofControl("successes", "conversions", "clicks", "events")},
			{"--control-trials", c.ControlTrials, ofControl("trials", "impressions", "visitors", "n")},
		}, fromTwoArms},
		{"rate", []role{successes, trials}, fromCounts},
		{"ratio", []role{
			{"--ratio", c.Ratio, []string{
				"ratio", "hr", "hazard_ratio", "or", "odds_ratio", "rr", "risk_ratio", "relative_risk",
			}},
			lower, upper,
		}, c.fromRatio},
		{"estimate", []role{estimate, lower, upper}, c.fromLimits},
		{"rate", []role{count, {"--exposure", c.Exposure, []string{"exposure", "person_time", "person_years"}}}, fromEvents},
		{"rate", []role{{"--count", c.Count, []string{"count"}}}, fromEvents},
	}
}

func ofControl(names ...string) []string {
	for i, name := range names {
		names[i] = "control_" + name
	}
	return names
}

var usualLabels = []string{"name", "id", "key", "label", "arm", "variant", "gene"}

// canonical lets "Std. Error" match std_error.
func canonical(name string) string {
	separates := func(r rune) bool { return strings.ContainsRune(" ._-", r) }
	return strings.Join(strings.FieldsFunc(string(row.Fold(nil, []byte(name))), separates), "_")
}

func find(header []string, names ...string) string {
	for _, name := range names {
		if i := slices.IndexFunc(header, func(column string) bool { return canonical(column) == name }); i >= 0 {
			return header[i]
		}
	}
	return ""
}

// choose returns the first form that takes every column named and has all that it needs, and its columns.
func (c Columns) choose(header []string) (form, []string, error) {
	named := 0
	for _, name := range []string{
		c.Estimate, c.StdErr, c.Z, c.Successes, c.Trials, c.ControlSuccesses, c.ControlTrials,
		c.Count, c.Exposure, c.Ratio, c.Lower, c.Upper,
	} {
		if name != "" {
			named++
		}
	}
	problem, explained := errors.New("the columns named don't go together"), false
	for _, f := range c.forms() {
		var columns, missing []string
		taken, found := 0, 0
		for _, r := range f.roles {
			column := r.given
			if column != "" {
				taken++
			} else if column = find(header, r.usual...); column == "" {
				missing = append(missing, r.flag)
			} else if strings.HasPrefix(r.flag, "--control") {
				found++
			}
			columns = append(columns, column)
		}
		switch {
		case taken < named:
		case len(missing) == 0:
			return f, columns, nil
		case found > 0: // half of a control arm must not pass for none
			return form{}, nil, fmt.Errorf("a column of the control arm is missing: name it with %s",
				strings.Join(missing, " and "))
		case named > 0 && explained:
		case named > 0:
			explained = true
			problem = fmt.Errorf("a column is missing: name it with %s", strings.Join(missing, " and "))
		default:
			problem = errors.New("no estimates found: name their columns with --estimate and --se, with --z, " +
				"with --successes and --trials, with --ratio, --lower and --upper, or with --count")
		}
	}
	return form{}, nil, fmt.Errorf("%w (the columns are %s)", problem, strings.Join(header, ", "))
}

// label returns the column that names the rows, if there is one: by default one with a usual name, or the first unused.
func (c Columns) label(header, used []string) string {
	if c.Name != "" {
		return c.Name
	}
	free := slices.DeleteFunc(slices.Clone(header), func(column string) bool {
		return column == "" || slices.ContainsFunc(used, func(u string) bool { return canonical(u) == canonical(column) })
	})
	if column := find(free, usualLabels...); column != "" || len(free) == 0 {
		return column
	}
	return free[0]
}
