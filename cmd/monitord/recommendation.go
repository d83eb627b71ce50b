package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/base/plain"
	"github.com/monitord/monitord/internal/result"
)

// printAnswer says what a study recommends, or what a gate answers.
func (c *console) printAnswer(r result.Record) error {
	if r.Finding == nil {
		return c.sayf("%s: blinded at n = %s.", r.Monitor, plain.Count(r.N))
	}
	headline := strings.TrimSpace(r.Verdict.String() + " " + r.Arm)
	if r.Type == result.TypeGate {
		headline = "the gate says " + headline
	} else if r.Gate != decision.Undecided {
		headline += ", so the gate says " + r.Gate.String() + ","
	}
	text := printable(fmt.Sprintf("%s: %s at n = %s.", title(r), headline, plain.Count(r.N)))
	text += wrappedBelow(r.Reason)
	return c.sayf("%s", text)
}

// printStudy prints a study's answer above a table of every arm and metric, and its segments.
func (c *console) printStudy(s result.Study) error {
	r := *s.Recommendation
	if err := c.printAnswer(r); err != nil {
		return err
	}
	scales := map[string]result.Scale{}
	for _, m := range s.Monitors {
		scales[m.Config.Member.Metric] = result.ScaleOf(m.Config)
	}
	if r.Finding != nil {
		header := []string{"ARM", "STANDING", "METRIC", "ROLE", "N", "RESULT", "CONTROL", "TREATMENT", "ESTIMATE",
			"LIFT", "INTERVAL", "ADJUSTED"}
		if err := c.printTable(header, effectRows(r.Treatments, scales)); err != nil {
			return err
		}
		if err := c.printDoubts(r); err != nil {
			return err
		}
		misleads := func(t result.Treatment) bool { return slices.ContainsFunc(t.Metrics, meansMislead) }
		if slices.ContainsFunc(r.Treatments, misleads) {
			if err := c.sayf("The arms' own means mix unlike periods or strata. The estimates compare like with like."); err != nil {
				return err
			}
		}
		for _, b := range r.Segments {
			if err := c.printSegments(b, scales[b.Metric]); err != nil {
				return err
			}
		}
	}
	for _, m := range s.Monitors {
		if total(m.Refused)+m.Duplicates+m.OpenWindows > 0 {
			if err := c.sayf("%s: %s.", m.Name, countsOf(m.Counts, m.OpenWindows)); err != nil {
				return err
			}
		}
	}
	return nil
}

// printDoubts gives the reasons against a metric's figures that the answer itself has not given.
func (c *console) printDoubts(r result.Record) error {
	said := map[string]bool{}
	for _, t := range r.Treatments {
		for _, e := range t.Metrics {
			reason := strings.TrimSuffix(e.Reason, ".")
			if line := e.Metric + ": " + reason; reason != result.NoData && !strings.Contains(r.Reason, reason) && !said[line] {
				said[line] = true
				if err := c.sayf("%s.", printable(line)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// meansMislead reports whether the difference of the arms' means lies outside the interval of the effect.
func meansMislead(e result.Effect) bool {
	if e.Scale != "difference" || e.Lift == nil || e.Arms.Treatment.Mean == nil || e.Interval.Width() == 0 {
		return false
	}
	difference := *e.Arms.Treatment.Mean - *e.Arms.Control.Mean
	return difference < *e.Interval[0] || difference > *e.Interval[1]
}

func effectRows(treatments []result.Treatment, scales map[string]result.Scale) (rows [][]string) {
	for _, t := range treatments {
		arm, standing := t.Arm, t.Standing
		for _, e := range t.Metrics {
			var control, treatment, lift, adjusted string
			scale := scales[e.Metric]
			if e.Arms != nil {
				control, treatment = levelCell(scale, e.Arms.Control), levelCell(scale, e.Arms.Treatment)
			}
			if e.Lift != nil {
				lift = result.SignedPercent(*e.Lift)
			}
			if e.Adjusted != nil {
				adjusted = thetaCell(scale, e.Adjusted.Estimate, e.Adjusted.Interval)
			}
			rows = append(rows, []string{
				arm, standing, e.Metric, string(e.Role), plain.Count(e.N), effectResult(e), control, treatment,
				thetaCell(scale, e.Estimate, e.Interval), lift, scale.Range(e.Interval), adjusted,
			})
			arm, standing = "", ""
		}
	}
	return rows
}

// effectResult is a metric's verdict in the words of its role.
func effectResult(e result.Effect) string {
	switch {
	case e.Harm:
		return "worse"
	case e.Verdict == decision.Reject && e.Better == "":
		return e.Direction
	case e.Verdict == decision.Reject && e.Direction == e.Better && e.NonInferiority:
		return "non-inferior"
	case e.Verdict == decision.Reject && e.Direction == e.Better:
		return "better"
	case e.Verdict == decision.Reject:
		return "worse"
	case e.Role == config.Guardrail && (e.Verdict == decision.Futile || e.Verdict == decision.Equivalent):
		return "passed"
	case e.Waits:
		return "not tested"
	}
	return e.Verdict.String()
}

func (c *console) printSegments(b result.Breakdown, scale result.Scale) error {
	finding := "are not shown to differ"
	if b.Differ {
		finding = "differ"
	}
	rows := make([][]string, min(len(b.Segments), tableRows))
	for i := range rows {
		s := b.Segments[i]
		rows[i] = []string{
			s.Key.String(), plain.Count(s.N), thetaCell(scale, s.Estimate, s.Shrunk.Interval),
			thetaCell(scale, s.Shrunk.Estimate, s.Shrunk.Interval),
			scale.Range(s.Shrunk.Interval), s.Reason,
		}
	}
	err := c.sayf("\n%s, arm %s: the effects in its %s %s (e-value %s).",
		b.Metric, printable(b.Arm), plain.Counted(len(b.Segments), "segment"), finding, plain.Evidence(b.LogE))
	if err == nil && len(rows) > 0 {
		err = c.printTable([]string{"SEGMENT", "N", "OWN ESTIMATE", "SHRUNK", "INTERVAL", "NOTE"}, rows)
	}
	if err == nil && len(rows) < len(b.Segments) {
		err = c.sayf("These are the first %d; --json prints them all.", len(rows))
	}
	return err
}

// printStudies prints the answer of every study that has read a file.
func printStudies(ctx context.Context, c *console, reader result.Reader, asJSON, afterBlankLine bool) error {
	monitors, err := reader.Monitors(ctx)
	if err != nil {
		return err
	}
	for i, s := range result.Studies(monitors) {
		if s, err = reader.Study(ctx, s.Name, time.Time{}); err == nil {
			err = c.showStudy(s, asJSON, afterBlankLine || i > 0)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *console) showStudy(s result.Study, asJSON, afterBlankLine bool) error {
	if asJSON {
		return printJSON(c, s.Recommendation)
	}
	if afterBlankLine {
		if err := c.sayf(""); err != nil {
			return err
		}
	}
	return c.printStudy(s)
}
