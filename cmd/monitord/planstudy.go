package main

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/base/plain"
	"github.com/monitord/monitord/internal/offline/plan"
)

// studyPlanFlags give each metric of a study its own truth.
type studyPlanFlags struct {
	Effects   map[string]float64 `group:"For a study" mapsep:"," placeholder:"METRIC[.ARM]=X,..." help:"The effects of the first treatment, or of the arm named. Default: --effect on primary metrics, and none on guardrails or for other arms."`
	Baselines map[string]float64 `group:"For a study" mapsep:"," placeholder:"METRIC=X,..." help:"Each metric's --baseline."`
	SDs       map[string]float64 `group:"For a study" name:"sds" mapsep:"," placeholder:"METRIC=X,..." help:"Each metric's --sd."`
}

func (p *planCommand) planStudy(ctx context.Context, c *console, s *config.Study) error {
	if p.Truth != nil || p.SVG != "" || p.Accrual+p.Dropout+p.DropoutTime+p.Median+p.FollowUp != 0 {
		return usagef("--truth, --svg and the calendar are for one metric: name it, as in %s", s.Monitors()[0].Name)
	}
	made, err := plan.MakeStudy(ctx, s.Monitors(), plan.StudyOptions{
		Effects: p.Effects, Baselines: p.Baselines, SDs: p.SDs,
		Options: plan.Options{
			Effect: (*float64)(p.Effect), Baseline: (*float64)(p.Baseline), SD: p.SD, Shares: p.Shares,
			Power: p.Power, Runs: p.Runs, Seed: p.Seed, Progress: c.simulated,
		},
	})
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", s.Name, err)
	case p.JSON:
		return printJSON(c, made)
	}
	runs, assumes := plain.Counted(made.Runs, "simulated run"), printableLines(strings.Join(made.Assumes, ".\n  "))
	if err := c.sayf("%s: %s of the whole rule, with independent metrics.\n  %s.\n", s.Name, runs, assumes); err != nil {
		return err
	}
	return c.printTable([]string{"WHAT", "EXPECT"}, studyPlanRows(made))
}

func (c *console) simulated(done, runs int) {
	c.progressf("simulated %s of %s", plain.Count(done), plain.Counted(runs, "run"))
}

// sharesOf gives "80.0% adopt, 20.0% keep-control".
func sharesOf[K string | decision.Verdict](shares map[K]float64) string {
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(shares)) {
		parts = append(parts, fmt.Sprintf("%.1f%% %v", 100*shares[key], key))
	}
	return strings.Join(parts, ", ")
}

func studyPlanRows(p *plan.StudyPlan) [][]string {
	s := p.Stopping
	rows := [][]string{
		{"power", fmt.Sprintf("%.1f%% ± %.1f adopt an arm", 100*p.Power, 100*p.PowerError)},
		{"answers", sharesOf(p.Verdicts)},
	}
	if p.Power > 0 {
		rows = append(rows, []string{"adopted arms", sharesOf(p.Adopts)},
			[]string{"an adoption waits last for", sharesOf(p.WaitsFor)})
	}
	rows = append(rows,
		[]string{"mean n at the answer",
			plain.Count(int64(math.Round(s.Mean))) + " ± " + plain.Count(int64(math.Ceil(s.MeanError)))},
		[]string{"10%, 50%, 90% answer by",
			plain.Count(s.Q10) + "  " + plain.Count(s.Median) + "  " + plain.Count(s.Q90)})
	if p.NForPower > 0 {
		rows = append(rows, []string{plain.Percent(p.WantedPower) + " have adopted by", plain.Count(p.NForPower)})
	}
	if p.Verdicts[decision.Continue] > 0 {
		rows = append(rows, []string{"runs were cut off at", plain.Count(p.Limit)})
	}
	return append(rows, []string{"n counts", "all arms together"})
}
