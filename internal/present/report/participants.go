package report

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/monitord/monitord/internal/base/plain"
	"github.com/monitord/monitord/internal/present/chart"
	"github.com/monitord/monitord/internal/result"
)

// Grid is a table of words and figures, whose first column heads its rows.
type Grid struct {
	Caption string
	Head    []string
	Rows    [][]string
}

// ArmLabels lists the arms, control first.
func (s Section) ArmLabels() []string {
	if s.Config.Arms == nil || s.Blinded {
		return []string{"All"}
	}
	return s.Config.Arms.Labels()
}

// Flow is the table of what became of the participants.
func (s Section) Flow() *Grid {
	if s.Census == nil {
		return nil
	}
	g := &Grid{Caption: "The flow of participants.", Head: append([]string{"Participants"}, s.ArmLabels()...)}
	add := func(name string, count func(result.Flow) int64) {
		row := []string{name}
		for _, arm := range s.Census.Arms {
			row = append(row, plain.Count(count(arm)))
		}
		g.Rows = append(g.Rows, row)
	}
	add("Randomised", result.Flow.Randomised)
	if add("Withdrawn", func(f result.Flow) int64 { return f.Withdrawn }); !s.Blinded {
		add("Outcome pending", func(f result.Flow) int64 { return f.Pending })
		add("Analysed", func(f result.Flow) int64 { return f.Analysed })
	}
	return g
}

// Strata is the table of each arm's outcomes within each stratum.
func (s Section) Strata() *Grid {
	if s.Census == nil || len(s.Census.Strata) == 0 {
		return nil
	}
	scale := result.ScaleOf(s.Config)
	g := &Grid{Caption: "Outcomes by stratum. The test compares arms only within each.", Head: []string{s.Config.Fields.Stratum}}
	for _, label := range s.ArmLabels() {
		g.Head = append(g.Head, label+", analysed", label+map[bool]string{true: ", events", false: ", mean"}[scale.Rate])
	}
	for _, stratum := range s.Census.Strata[:min(len(s.Census.Strata), tableRows)] {
		row := []string{stratum.Label}
		for _, arm := range stratum.Arms {
			outcome := unknown
			if scale.Rate {
				outcome = plain.Count(int64(math.Round(arm.Sum)))
			} else if arm.Analysed > 0 && !s.Config.Traits().Labelled {
				outcome = plain.Number(arm.Sum / float64(arm.Analysed))
			}
			row = append(row, plain.Count(arm.Analysed), outcome)
		}
		g.Rows = append(g.Rows, row)
	}
	return g
}

// Accrual draws the participants by their own dates of entry.
func (s Section) Accrual() *Figure {
	if s.Census == nil {
		return nil
	}
	return accrual(s.Census.Accrual, "participants", "Participants in all arms together, by their own dates.")
}

func accrual(points []result.Accrued, what, caption string) *Figure {
	if len(points) < 2 || !points[len(points)-1].Date.After(points[0].Date) {
		return nil
	}
	start := points[0].Date
	unit, name := time.Second, "seconds"
	switch span := points[len(points)-1].Date.Sub(start); {
	case span > 72*time.Hour:
		unit, name = 24*time.Hour, "days"
	case span > 3*time.Hour:
		unit, name = time.Hour, "hours"
	case span > 3*time.Minute:
		unit, name = time.Minute, "minutes"
	}
	var line chart.Line
	for _, point := range points {
		line.X, line.Y = append(line.X, float64(point.Date.Sub(start))/float64(unit)), append(line.Y, float64(point.N))
	}
	return figure(chart.Chart{
		Title: "Accrual", X: chart.Axis{Label: name + " since " + Time(start)}, Y: chart.Axis{Label: what, Whole: true}, Lines: []chart.Line{line},
	}, caption)
}

// followUpUnit names the unit of a curve's times.
func (s Section) followUpUnit() string {
	if s.Config.Fields.Duration != "" {
		return s.Config.Fields.Duration
	}
	return "days since entry"
}

// Survival draws each arm's Kaplan-Meier curve.
func (s Section) Survival() *Figure {
	if s.Census == nil || s.Census.Curves == nil {
		return nil
	}
	c := chart.Chart{Title: "Kaplan-Meier curves", X: chart.Axis{Label: s.followUpUnit()}, Y: chart.Axis{Label: "% with no event", Max: 102}}
	for arm, curve := range s.Census.Curves {
		line := chart.Line{Name: shorten(s.ArmLabels()[arm], 22), Ink: [...]chart.Ink{chart.Muted, chart.Primary, chart.Secondary}[arm%3], Dashed: arm%2 == 0}
		share := 1.0
		for _, step := range curve {
			line.X, line.Y = append(line.X, step.Time, step.Time), append(line.Y, 100*share, 100*step.Share)
			share = step.Share
		}
		c.Lines = append(c.Lines, line)
	}
	return figure(c, "The estimated share of each arm that has had no event, by the time since entry.")
}

// AtRisk is the table that goes under the curves.
func (s Section) AtRisk() *Grid {
	if s.Census == nil || s.Census.Curves == nil {
		return nil
	}
	longest := 0.0
	for _, curve := range s.Census.Curves {
		longest = max(longest, curve[len(curve)-1].Time)
	}
	if longest == 0 {
		return nil
	}
	// A round step that gives from three to eight columns.
	step := math.Pow(10, math.Floor(math.Log10(longest/2)))
	for _, factor := range [...]float64{2, 2.5} {
		if longest/step > 8 {
			step *= factor
		}
	}
	g := &Grid{Caption: "Numbers at risk.", Head: []string{s.followUpUnit()}}
	for _, label := range s.ArmLabels() {
		g.Rows = append(g.Rows, []string{label})
	}
	for i := 0.0; i*step <= longest; i++ {
		g.Head = append(g.Head, plain.Number(i*step))
		for arm, curve := range s.Census.Curves {
			// The last step before this time says how many reach it.
			next := slices.IndexFunc(curve[1:], func(p result.Surviving) bool { return p.Time >= i*step })
			if next < 0 {
				next = len(curve) - 1
			}
			g.Rows[arm] = append(g.Rows[arm], plain.Count(curve[next].AtRisk))
		}
	}
	return g
}

// Changes is the table of what each of the latest uploads did.
func (s Section) Changes() *Grid {
	if len(s.Uploads) < 2 || s.Blinded && s.Config.Live() {
		return nil
	}
	const shown = 6
	g := &Grid{
		Caption: "Changes with each of the latest uploads, newest first.",
		Head:    []string{"Upload", "Added", "Changed", "Removed", "Refused"},
	}
	for _, r := range slices.Backward(s.Uploads[max(0, len(s.Uploads)-shown):]) {
		name := baseName(r.Name)
		if !r.Time.IsZero() {
			name = fmt.Sprintf("%s, %s", name, Time(r.Time))
		}
		if r.Applied {
			g.Rows = append(g.Rows, []string{name, plain.Count(r.Added), plain.Count(r.Changed), plain.Count(r.Removed), plain.Count(r.Refused)})
		} else {
			g.Rows = append(g.Rows, []string{name + " (not applied)", unknown, unknown, unknown, unknown})
		}
	}
	return g
}
