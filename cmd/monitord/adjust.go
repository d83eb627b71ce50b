package main

import (
	"context"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"

	"github.com/monitord/monitord/internal/base/plain"
	"github.com/monitord/monitord/internal/offline/adjust"
	"github.com/monitord/monitord/selection"
)

type adjustCommand struct {
	File string `arg:"" help:"A CSV, TSV or JSON table of estimates and standard errors, z-values, counts, or ratios with confidence limits. - is standard input."`
	jsonFlag
	SVG string `placeholder:"FILE" help:"Draw the shrinkage curve."`

	ZBeyond   *float64 `group:"Which rows were selected" placeholder:"Z" help:"Those with |z| of at least this. The default rule, with the z of --level."`
	ZAbove    *float64 `group:"Which rows were selected" placeholder:"Z" help:"Those with z of at least this."`
	ZBelow    *float64 `group:"Which rows were selected" placeholder:"Z" help:"Those with z of at most this, as in --z-below=-2."`
	Above     *float64 `group:"Which rows were selected" placeholder:"X" help:"Those with an estimate of at least this."`
	Below     *float64 `group:"Which rows were selected" placeholder:"X" help:"Those with an estimate of at most this."`
	Top       *int     `group:"Which rows were selected" placeholder:"K" help:"The K largest estimates."`
	BestIn    string   `group:"Which rows were selected" placeholder:"COLUMN" help:"The largest estimate for each value of this column, such as the winner of each test."`
	Lowest    bool     `group:"Which rows were selected" help:"With --top or --best-in: the smallest."`
	FirstLook *float64 `group:"Which rows were selected" placeholder:"SHARE" help:"Every row passed the threshold on this share of its data, such as 0.5, and went on to the size in the table."`

	Method     string   `group:"Adjustment" enum:"auto,empirical-bayes,tweedie,jeffreys,matching,prior" default:"auto" placeholder:"NAME" help:"One of ${enum}."`
	Interval   string   `group:"Adjustment" enum:"auto,conditional,optimal" default:"auto" placeholder:"KIND" help:"One of ${enum}."`
	Level      float64  `group:"Adjustment" default:"0.95" help:"The level of the intervals."`
	Null       *float64 `group:"Adjustment" placeholder:"X" help:"The value that means no effect. Default: 0; for ratios 1; for rates the pooled rate."`
	Incomplete bool     `group:"Adjustment" help:"Rows that were not selected may be missing from the table."`
	PriorMean  float64  `group:"Adjustment" placeholder:"X" help:"For --method prior: the mean of a normal prior, which for a ratio is on its logarithm."`
	PriorSD    float64  `group:"Adjustment" name:"prior-sd" placeholder:"X" help:"For --method prior: its standard deviation."`
	Regime     string   `group:"Adjustment" enum:"random,fixed" default:"random" placeholder:"random|fixed" help:"For --method prior: each row drew its effect from the prior (the default), or one effect was tried until it was selected."`

	Name             string  `group:"Columns, where their names are unusual" placeholder:"COLUMN" help:"What each row is called."`
	Estimate         string  `group:"Columns, where their names are unusual" placeholder:"COLUMN" help:"The estimate."`
	SE               string  `group:"Columns, where their names are unusual" placeholder:"COLUMN" help:"Its standard error."`
	Z                string  `group:"Columns, where their names are unusual" placeholder:"COLUMN" help:"The z-value."`
	Successes        string  `group:"Columns, where their names are unusual" placeholder:"COLUMN" help:"The number of successes."`
	Trials           string  `group:"Columns, where their names are unusual" placeholder:"COLUMN" help:"The number of trials."`
	ControlSuccesses string  `group:"Columns, where their names are unusual" placeholder:"COLUMN" help:"The successes of the row's control arm."`
	ControlTrials    string  `group:"Columns, where their names are unusual" placeholder:"COLUMN" help:"The trials of the row's control arm."`
	Count            string  `group:"Columns, where their names are unusual" placeholder:"COLUMN" help:"The number of events."`
	Exposure         string  `group:"Columns, where their names are unusual" placeholder:"COLUMN" help:"The time or other exposure in which they came."`
	Ratio            string  `group:"Columns, where their names are unusual" placeholder:"COLUMN" help:"A hazard, odds or risk ratio."`
	Lower            string  `group:"Columns, where their names are unusual" placeholder:"COLUMN" help:"The lower confidence limit of the ratio or estimate."`
	Upper            string  `group:"Columns, where their names are unusual" placeholder:"COLUMN" help:"Its upper limit."`
	LimitsLevel      float64 `group:"Columns, where their names are unusual" default:"0.95" help:"The level of those limits."`

	fileFlags
}

func (a *adjustCommand) Run(ctx context.Context, c *console) error {
	options, err := a.options()
	if err != nil {
		return err
	}
	file, err := a.open(ctx, c, a.File)
	if err != nil {
		return err
	}
	defer file.Close()
	result, err := adjust.Table(ctx, file, options)
	if err != nil {
		return fmt.Errorf("%s: %w", file.name, err)
	}
	if a.JSON {
		err = printJSON(c, result.Winners...)
	} else {
		err = printAdjusted(c, result, options)
	}
	if err == nil && a.SVG != "" {
		err = os.WriteFile(a.SVG, result.Shrinkage().SVG(), 0o666)
	}
	if err != nil || len(result.Refusals) == 0 {
		return err
	}
	const named = 5
	for _, r := range result.Refusals[:min(len(result.Refusals), named)] {
		c.notef("%s, line %d: %s", file.name, r.Line, r.Reason)
	}
	return fmt.Errorf("left out %s", plain.Counted(len(result.Refusals), "row"))
}

func (a *adjustCommand) options() (adjust.Options, error) {
	o := adjust.Options{
		Columns: adjust.Columns{
			Name: a.Name, Estimate: a.Estimate, StdErr: a.SE, Z: a.Z, Successes: a.Successes, Trials: a.Trials,
			ControlSuccesses: a.ControlSuccesses, ControlTrials: a.ControlTrials,
			Count: a.Count, Exposure: a.Exposure, Ratio: a.Ratio, Lower: a.Lower, Upper: a.Upper, LimitsLevel: a.LimitsLevel,
		},
		Null: a.Null, Method: selection.Method(a.Method), Level: a.Level, Incomplete: a.Incomplete,
		Prior: selection.Normal{Mean: a.PriorMean, SD: a.PriorSD}, Regime: selection.Random,
	}
	if a.Interval != "auto" {
		o.Interval = adjust.IntervalKind(a.Interval)
	}
	if a.Regime == "fixed" {
		o.Regime = selection.Fixed
	}
	for _, x := range []*float64{a.ZBeyond, a.ZAbove, a.ZBelow, a.Above, a.Below, a.Null, &a.PriorMean, &a.PriorSD} {
		if x != nil && !(math.Abs(*x) <= adjust.MaxNumber) {
			return o, usagef("a number may be at most %g, not %v", adjust.MaxNumber, *x)
		}
	}
	switch withPrior := o.Method == selection.GivenPrior; {
	case !(a.Level >= 0.5 && a.Level <= 0.999999):
		return o, usagef("--level must be from 0.5 to 0.999999, such as 0.95 for 95%%")
	case !(a.LimitsLevel >= 0.5 && a.LimitsLevel <= 0.999999):
		return o, usagef("--limits-level must be from 0.5 to 0.999999, such as 0.95 for 95%%")
	case withPrior && a.PriorSD <= 0:
		return o, usagef("--method prior needs a positive --prior-sd")
	case !withPrior && (o.Prior != selection.Normal{} || o.Regime == selection.Fixed):
		return o, usagef("--prior-mean, --prior-sd and --regime need --method prior")
	case a.BestIn != "" && a.Null != nil:
		return o, usagef("--best-in measures a row from the rest of its group, so --null does not apply")
	}
	var err error
	o.Rule, err = a.rule()
	return o, err
}

func (a *adjustCommand) rule() (adjust.Rule, error) {
	var rules []adjust.Rule
	threshold := func(below, above *float64, onZ bool) {
		region := selection.Region{Below: math.Inf(-1), Above: math.Inf(1)}
		if below != nil {
			region.Below = *below
		}
		if above != nil {
			region.Above = *above
		}
		if below != nil || above != nil {
			rules = append(rules, adjust.Rule{Region: &region, OnZ: onZ})
		}
	}
	threshold(a.ZBelow, a.ZAbove, true)
	threshold(a.Below, a.Above, false)
	if a.ZBeyond != nil {
		threshold(new(-*a.ZBeyond), a.ZBeyond, true)
	}
	if a.Top != nil {
		rules = append(rules, adjust.Rule{Top: *a.Top, Lowest: a.Lowest})
	}
	if a.BestIn != "" {
		rules = append(rules, adjust.Rule{BestIn: a.BestIn, Lowest: a.Lowest})
	}
	if len(rules) == 0 {
		significant := selection.Credible(selection.Normal{SD: 1}, a.Level).Hi
		threshold(new(-significant), &significant, true)
	}
	switch rule := rules[0]; {
	case len(rules) > 1:
		return rule, usagef("give one rule: a threshold on z, a threshold on the estimate, --top or --best-in")
	case a.Top != nil && *a.Top < 1:
		return rule, usagef("--top must be at least 1")
	case rule.Region != nil && a.Lowest:
		return rule, usagef("--lowest needs --top or --best-in")
	case rule.Region != nil && rule.Region.Below > rule.Region.Above:
		return rule, usagef("the thresholds overlap, so they select every row")
	case a.FirstLook == nil:
		return rule, nil
	case rule.Region == nil:
		return rule, usagef("--first-look needs a threshold, on z or on the estimate")
	case !(*a.FirstLook >= 0.01 && *a.FirstLook <= 0.99):
		return rule, usagef("--first-look is a share of the data from 0.01 to 0.99")
	default:
		rule.FirstLook = *a.FirstLook
		return rule, nil
	}
}

var methodWords = map[selection.Method]string{
	selection.EmpiricalBayes: "the posterior mean, under a prior fitted to all the rows",
	adjust.Tweedie:           "Tweedie's formula, from the density of all the rows",
	selection.Jeffreys:       "the median of the selective Jeffreys posterior",
	adjust.BoundedJeffreys:   "the median of the selective Jeffreys posterior, near the plain estimate",
	selection.Matching:       "as often too high as too low, given selection",
	selection.GivenPrior:     "the posterior mean under your prior",
}

var intervalWords = map[adjust.IntervalKind]string{
	adjust.Credible:    "cover on average over the selected rows, if the prior fits",
	adjust.Conditional: "cover each effect, given that its row was selected",
	adjust.Optimal:     "cover each effect, given that its row was selected, and are the shortest on average",
	adjust.Widened:     "cover on average over the selected rows",
}

func printAdjusted(c *console, result *adjust.Result, o adjust.Options) error {
	heading := fmt.Sprintf("Selected %s of %s: %s.", plain.Count(len(result.Winners)), plain.Counted(result.Rows, "row"), o.Rule)
	if len(result.Winners) == 0 {
		return c.sayf("%s", heading)
	}
	if !result.Complete && o.Rule.FirstLook == 0 {
		heading += " The table is taken to lack rows that were not selected."
	}
	level := plain.Percent(o.Level)
	if err := c.sayf("%s\nAdjusted %s (%s): %s.\nAdjusted %s intervals (%s) %s.\n", heading,
		result.Describes, result.Method, methodWords[result.Method], level, result.Interval, intervalWords[result.Interval]); err != nil {
		return err
	}
	rows := make([][]string, len(result.Winners))
	for i, w := range result.Winners {
		name := w.Name
		if name == "" {
			name = "line " + strconv.Itoa(w.Line)
		}
		parts := []string{plain.Range(w.Adjusted.Interval[0], w.Adjusted.Interval[1])}
		for j, part := range w.Adjusted.Parts {
			parts = append(parts[:j], plain.Range(part[0], part[1]))
		}
		width := *w.Interval[1] - *w.Interval[0]
		rows[i] = []string{
			w.Group, name, plain.Within(w.Estimate, width), plain.Range(w.Interval[0], w.Interval[1]),
			plain.Within(w.Adjusted.Estimate, width), strings.Join(parts, " or "),
		}
	}
	return c.printTable([]string{"GROUP", "ROW", "PLAIN", level + " INTERVAL", "ADJUSTED", level + " INTERVAL"}, rows)
}
