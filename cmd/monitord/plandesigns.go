package main

import (
	"os"
	"strings"

	"github.com/monitord/monitord/internal/base/plain"
	"github.com/monitord/monitord/internal/offline/plan"
)

func drawPlan(p *plan.Plan, path string) error {
	svg, err := p.SVG()
	if err != nil {
		return err
	}
	return os.WriteFile(path, svg, 0o666)
}

// printDesigns compares the designs that have the wanted power, and says how to get the planned one.
func printDesigns(c *console, p *plan.Plan) error {
	if p.Planned != nil {
		row := func(name string, s plan.Sizes) []string {
			return []string{name, plain.Count(s.Largest), plain.Count(s.Mean)}
		}
		rows := [][]string{row("planned, look at any time", p.Planned.Sizes)}
		if p.OBrienFleming != nil {
			rows = append(rows, row("O'Brien-Fleming, 5 looks", *p.OBrienFleming))
		}
		rows = append(rows, row("fixed sample, 1 look", plan.Sizes{Largest: p.FixedN, Mean: p.FixedN}))
		head := []string{"DESIGN", "LARGEST N", "MEAN N"}
		if p.InEvents {
			head = []string{"DESIGN", "MOST EVENTS", "MEAN EVENTS"}
		}
		if err := c.sayf("\nFor a chance of %s:", plain.Percent(p.WantedPower)); err != nil {
			return err
		}
		if err := c.printTable(head, rows); err != nil {
			return err
		}
		lines := strings.Join(p.Planned.Config, "\n    ")
		if err := c.sayf("\nFor the planned design, set these keys of the monitor:\n    %s", lines); err != nil {
			return err
		}
	}
	if p.Calendar == nil {
		return nil
	}
	if err := c.sayf(""); err != nil {
		return err
	}
	return c.printTable([]string{"THAT TAKES", "EXPECT"}, calendarRows(p.Calendar))
}

func calendarRows(c *plan.Calendar) [][]string {
	rows := [][]string{{"participants to enrol", plain.Count(c.Enrol)}}
	if c.Events > 0 {
		rows = append(rows, []string{"events at the horizon", plain.Count(c.Events)},
			[]string{"mean events at the stop", plain.Count(c.MeanEvents)})
	}
	if c.AccrualTime > 0 {
		rows = append(rows, []string{"time to enrol", plain.Number(c.AccrualTime)},
			[]string{"time to the horizon", plain.Number(c.Duration)},
			[]string{"time to the mean stop", plain.Number(c.MeanDuration)})
	}
	return rows
}
