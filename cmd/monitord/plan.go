package main

import (
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/base/plain"
	"github.com/monitord/monitord/internal/offline/plan"
	"github.com/monitord/monitord/internal/present/describe"
)

type planCommand struct {
	Name        string             `arg:"" optional:"" help:"Which monitor or study of the config, if it has several."`
	Config      string             `short:"c" required:"" predictor:"file" placeholder:"FILE" help:"The config."`
	Truth       *signedNumber      `xor:"truth" placeholder:"X" help:"The true difference, ratio or mean itself: 0.8 for a ratio of 0.8, or 0 for equal arms."`
	Effect      *signedNumber      `xor:"truth" placeholder:"X" help:"The true distance from the null: -0.2 for a ratio of 0.8. Default: test.effect."`
	Baseline    *signedNumber      `placeholder:"X" help:"Two arms: the control arm's mean or rate. For logrank, its share with an event."`
	SD          float64            `placeholder:"X" help:"For t, mean, quantile and bounded: the outcome's standard deviation."`
	Shares      map[string]float64 `mapsep:"," placeholder:"LABEL=SHARE,..." help:"For multinomial: the true shares. For ordinal: the control arm's."`
	Power       float64            `default:"0.8" help:"The power to find a horizon for. Default: ${default}"`
	Accrual     float64            `placeholder:"N" help:"How many participants enter in a unit of time, such as a month."`
	Dropout     float64            `placeholder:"SHARE" help:"The share that leave with no outcome. With --median: that do within --dropout-time."`
	DropoutTime float64            `placeholder:"TIME" help:"With --median: the time that --dropout is for. Default: 12."`
	Median      float64            `placeholder:"TIME" help:"For survival, in place of --baseline: the control arm's median time to an event."`
	FollowUp    float64            `placeholder:"TIME" help:"The time from the last entry to the end."`
	SVG         string             `placeholder:"FILE" help:"Draw the power curve and the boundary."`
	Runs        int                `placeholder:"N" help:"How many simulations. Default: as many as take about a second."`
	Seed        uint64             `placeholder:"N" help:"Another seed gives other simulations."`
	studyPlanFlags
	jsonFlag
}

func (p *planCommand) Run(ctx context.Context, c *console) error {
	designs, err := config.LoadDesigns(p.Config)
	if err != nil {
		return err
	} else if study := studyIn(designs, p.Name); study != nil {
		return p.planStudy(ctx, c, study)
	} else if len(p.Effects)+len(p.Baselines)+len(p.SDs) > 0 {
		return usagef("--effects, --baselines and --sds are for a study: name one")
	}
	m, err := designFrom(p.Config, p.Name)
	if err != nil {
		return err
	}
	effect := (*float64)(p.Effect)
	if p.Truth != nil {
		if !m.HasParameter() || m.Test.NullValue == nil {
			return usagef("--truth needs a test of a numeric parameter, and %s is none", m.Name)
		}
		effect = new(float64(*p.Truth) - *m.Test.NullValue)
	}
	result, err := plan.Make(ctx, m, plan.Options{
		Effect: effect, Baseline: (*float64)(p.Baseline), SD: p.SD, Shares: p.Shares, Power: p.Power, Runs: p.Runs, Seed: p.Seed,
		Timing:   plan.Timing{Accrual: p.Accrual, Dropout: p.Dropout, DropoutTime: p.DropoutTime, Median: p.Median, FollowUp: p.FollowUp},
		Progress: c.simulated,
	})
	if err == nil && p.SVG != "" {
		err = drawPlan(result, p.SVG)
	}
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", m.Name, err)
	case p.JSON:
		return printJSON(c, result)
	}
	if err := c.sayf("%s: %s\n%s of the monitor. The data: %s.\n", m.Name, printable(describe.Parameter(m)),
		plain.Counted(result.Runs, "simulated run"), result.Assumes); err != nil {
		return err
	}
	if err := c.printTable([]string{"WHAT", "EXPECT"}, planRows(m, result)); err != nil {
		return err
	}
	return printDesigns(c, result)
}

func planRows(m *config.Monitor, p *plan.Plan) [][]string {
	percent := func(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }
	size := func(n int64) string {
		if n == 0 {
			return "none"
		}
		return plain.Count(n)
	}
	by := "by n = " + plain.Count(p.Limit) + " (no horizon is set)"
	if p.Horizon > 0 {
		by = "by the horizon of " + plain.Count(p.Horizon)
	}
	chance := "power"
	switch {
	case p.Goal != decision.Reject:
		chance = "chance of " + p.Goal.String()
	case p.FixedN == 0:
		chance = "chance of rejecting"
	}
	s, wanted := p.Stopping, plain.Percent(p.WantedPower)
	rows := [][]string{
		{chance, fmt.Sprintf("%s ± %.1f %s", percent(p.Power), 100*p.PowerError, by)},
		{"verdicts", sharesOf(p.Verdicts)},
		{"mean n at the stop", plain.Count(int64(math.Round(s.Mean))) + " ± " + plain.Count(int64(math.Ceil(s.MeanError)))},
		{"10%, 25%, 50%, 75%, 90% stop by", strings.Join([]string{size(s.Q10), size(s.Q25), size(s.Median), size(s.Q75), size(s.Q90)}, "  ")},
	}
	if p.FixedN > 0 && !m.FixedSize() {
		rows = append(rows, []string{"horizon for " + wanted, size(p.HorizonForPower)})
	}
	if p.FixedN > 0 {
		rows = append(rows, []string{"fixed-sample n for " + wanted, size(p.FixedN) + ", with one look at the end"})
	}
	if p.Alpha < m.Test.Alpha {
		rows = append(rows, []string{"alpha", plain.Number(p.Alpha) + ", the share of the family's first hypothesis if no other is rejected"})
	}
	if m.Arms != nil {
		rows = append(rows, []string{"n counts", "the control and one treatment arm together"})
	}
	return rows
}
