package main

import (
	"context"
	"fmt"
	"net/url"
	"strconv"

	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/api"
	"github.com/monitord/monitord/internal/api/client"
	"github.com/monitord/monitord/internal/base/plain"
	"github.com/monitord/monitord/internal/offline/review"
	"github.com/monitord/monitord/internal/result"
	"github.com/monitord/monitord/selection"
)

type reviewCommand struct {
	Files  []string `arg:"" optional:"" predictor:"file" help:"What replay --json or decisions --json printed. Default: ask the daemon."`
	Metric []string `placeholder:"NAME" help:"The metrics to review. Default: the primary ones."`
	Prior  bool     `help:"Also print the prior that the effects fit, as lines for the next study's config."`
	searchFlags
	jsonFlag
	daemonFlags
}

func (r *reviewCommand) Run(ctx context.Context, c *console) error {
	read := r.fromFiles
	if len(r.Files) == 0 {
		read = r.fromDaemon
	} else if r.Owner != "" || len(r.Tag) > 0 {
		return usagef("records have no owner or tags: leave out the files, or those flags")
	}
	records, err := read(ctx, c)
	if err != nil {
		return err
	}
	open := 0
	for _, record := range records {
		if !review.Finished(record) {
			open++
		}
	}
	if open > 0 {
		defer c.notef("This leaves out %s that had no answer yet, or whose answer is blinded.", plain.Counted(open, "run"))
	}
	metrics := review.Of(records, r.Metric)
	switch {
	case r.JSON:
		return printJSON(c, metrics...)
	case len(metrics) == 0 && open == len(records):
		return c.sayf("No study has finished.")
	case len(metrics) == 0:
		return c.sayf("No finished study has such a metric: name one with --metric.")
	}
	for i, m := range metrics {
		if i > 0 {
			if err := c.sayf(""); err != nil {
				return err
			}
		}
		if err := c.printReview(m, r.Prior); err != nil {
			return err
		}
	}
	return nil
}

func (r *reviewCommand) fromFiles(ctx context.Context, c *console) (all []result.Record, err error) {
	for _, path := range r.Files {
		content, closer, err := openContent(ctx, c, path)
		if err != nil {
			return nil, err
		}
		records, err := review.Read(content)
		if closer.Close(); err != nil {
			return nil, fmt.Errorf("%s: %w", nameOfPath(path), err)
		}
		all = append(all, records...)
	}
	return all, nil
}

// fromDaemon takes a study's earlier runs from the log, and its last one as it stands.
func (r *reviewCommand) fromDaemon(ctx context.Context, _ *console) ([]result.Record, error) {
	daemon, err := r.client()
	if err != nil {
		return nil, err
	}
	list, err := client.Get[api.Studies](ctx, daemon, "/studies", r.query())
	if err != nil {
		return nil, err
	}
	var latest review.Latest
	for _, s := range list.Studies {
		log := logView[api.Decisions, result.Record]{
			path: "/decisions", filter: "monitor", value: s.Name,
			open: func(page api.Decisions) ([]result.Record, api.Position) { return page.Decisions, page.Position },
		}
		if s.Run > 1 {
			if err := log.pages(ctx, daemon, url.Values{}, func(records []result.Record) (bool, error) {
				latest.Add(records...)
				return true, nil
			}); err != nil {
				return nil, err
			}
		}
		study, err := client.Get[result.Study](ctx, daemon, client.Path("studies", s.Name), nil)
		if err != nil {
			return nil, err
		}
		if study.Recommendation != nil {
			latest.Add(*study.Recommendation)
		}
	}
	return latest.Records, nil
}

func (c *console) printReview(m *review.Metric, withPrior bool) error {
	how := fmt.Sprintf("Each is adjusted alone, which leaves a lucky one too high; from %d they are adjusted together.",
		selection.EmpiricalBayes.FewestMembers())
	if m.Pooled {
		how = "They are adjusted together, by how large they tend to be."
	}
	count := plain.Counted(len(m.Effects), "effect")
	if err := c.sayf("%s: %s on the %s scale.\n%s", printable(m.Name), count, printable(m.Scale), how); err != nil {
		return err
	}
	rows := make([][]string, len(m.Effects))
	for i, e := range m.Effects {
		answer, estimate, adjusted, interval := e.Verdict.String(), "", "", ""
		if !e.Adopted && e.Verdict == decision.Adopt {
			answer = "another arm"
		}
		if e.Estimate != nil {
			estimate = plain.Number(*e.Estimate)
		}
		if a := e.Adjusted; a != nil && a.Estimate != nil {
			adjusted, interval = plain.Number(*a.Estimate), plain.Range(a.Interval[0], a.Interval[1])
		}
		rows[i] = []string{e.Study, strconv.Itoa(e.Run), e.Arm, answer, plain.Count(e.N), estimate, adjusted, interval}
	}
	header := []string{"STUDY", "RUN", "ARM", "ANSWER", "N", "ESTIMATE", "ADJUSTED", "INTERVAL"}
	if err := c.printTable(header, rows); err != nil {
		return err
	}
	text := totalWords(m)
	if withPrior {
		text += "\n" + priorWords(m.Prior)
	}
	return c.sayf("%s", text)
}

func totalWords(m *review.Metric) string {
	t, total := m.Adopted, "Sum"
	if t == nil {
		return "No arm was adopted."
	}
	if m.IsRatio() {
		total = "Product"
	}
	text := fmt.Sprintf("%s of the %s adopted: %s (%s interval: %s). The plain estimates make it %s.",
		total, plain.Count(t.Count), plain.Number(t.Adjusted), plain.Percent(review.Level),
		plain.Range(t.Interval[0], t.Interval[1]), plain.Number(t.Estimate))
	if t.Unknown > 0 {
		text += fmt.Sprintf(" It leaves out %s with no standard error.", plain.Counted(t.Unknown, "adopted arm"))
	}
	return text
}

func priorWords(p *review.Prior) string {
	if p == nil {
		return fmt.Sprintf("A prior needs at least %d effects.", review.FewestForPrior)
	}
	// YAML takes no commas between thousands.
	number := func(x float64) string {
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', 3, 64), 64)
		return strconv.FormatFloat(rounded, 'f', -1, 64)
	}
	return fmt.Sprintf("For this metric in the next study:\n  test: {effect: %s}\n"+
		"  selection: {method: prior, regime: random, prior: {mean: %s, sd: %s}}",
		number(p.Effect), number(p.Mean), number(p.SD))
}
