package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/api/client"
	"github.com/monitord/monitord/internal/base/plain"
	"github.com/monitord/monitord/internal/offline/replay"
	"github.com/monitord/monitord/internal/result"
)

type decideCommand struct {
	Monitor  string            `arg:"" optional:"" help:"Which monitor or study. It may be left out if the config has one."`
	Files    []string          `arg:"" optional:"" predictor:"file" help:"With -c: data files, as for replay."`
	Loss     string            `placeholder:"LOSS" default:"squared" predictor:"file" help:"squared, absolute or kl; a YAML or JSON file with a loss; or one inline: '{cuts: [0], actions: {ship: [10, -1], hold: [0, 3]}}'. Default: ${default}"`
	Budget   float64           `placeholder:"X" help:"The expected loss that can be borne, as fixed before the data. It sets the stake. Default: the monitor's, or 1."`
	Estimate *signedNumber     `placeholder:"X" help:"Bound the risk of this estimate, in place of finding the safest one."`
	Key      map[string]string `placeholder:"FIELD=VALUE" help:"Only the hypotheses with this value."`
	Config   string            `short:"c" predictor:"file" placeholder:"FILE" help:"The config, to read a file. Without it, a daemon is asked."`
	Data     string            `predictor:"file" placeholder:"FILE" help:"Another way to name the observations."`
	jsonFlag
	replayFlags
	daemonFlags
}

// decidePage returns the states after a cursor, with their risks.
type decidePage func(cursor string, limit int) (states []result.Record, next string, err error)

func (d *decideCommand) Run(ctx context.Context, c *console) error {
	// A first argument with a dot, a slash or a source is a file, unless it can be a metric of a study.
	_, statErr := os.Stat(d.Monitor)
	metric := (d.Config == "" || len(d.Files) > 0) && statErr != nil && config.ValidMonitorName(d.Monitor)
	if d.Data == "" && !metric && (d.Monitor == "-" || strings.ContainsAny(d.Monitor, `./\=`)) {
		d.Monitor, d.Files = "", append([]string{d.Monitor}, d.Files...)
	}
	if d.Data != "" {
		if len(d.Files) > 0 {
			return usagef("name the observations once: as an argument or with --data")
		}
		d.Files = []string{d.Data}
	}
	loss, err := d.readLoss()
	switch {
	case err != nil:
		return err
	case (d.Config == "") != (len(d.Files) == 0):
		return usagef("a config and a file go together, as in: monitord decide -c monitord.yaml visits.csv")
	case len(d.Files) > 0:
		return d.fromFile(ctx, c, *loss)
	case d.Monitor == "":
		return usagef("name a monitor of the daemon, or pass -c and a file")
	}
	return d.fromDaemon(ctx, c, *loss)
}

func (d *decideCommand) readLoss() (loss *config.Loss, err error) {
	text := []byte(d.Loss)
	switch {
	case !(d.Budget >= 0):
		return nil, usagef("--budget must be above 0")
	case slices.Contains([]string{"squared", "absolute", "kl"}, d.Loss):
		text = []byte("type: " + d.Loss)
	case !strings.HasPrefix(strings.TrimSpace(d.Loss), "{"):
		if text, err = os.ReadFile(d.Loss); err != nil {
			return nil, usagef("--loss is squared, absolute, kl, a file or an inline {...}: %v", err)
		}
	}
	if loss, err = config.ParseLoss(text); err != nil {
		return nil, fmt.Errorf("--loss: %w", err)
	}
	if d.Budget > 0 {
		loss.Budget = d.Budget
	}
	if d.Estimate != nil {
		loss.Estimate = (*float64)(d.Estimate)
	}
	return loss, nil
}

// withBudget makes the stake one for each unit of budget, where none is known.
func withBudget(loss config.Loss, m *config.Monitor) config.Loss {
	if loss.Budget == 0 && m != nil && m.Loss != nil {
		loss.Budget = m.Loss.Budget
	}
	if loss.Budget == 0 {
		loss.Budget = 1
	}
	return loss
}

func (d *decideCommand) fromFile(ctx context.Context, c *console, loss config.Loss) error {
	designs, err := config.LoadDesigns(d.Config)
	if err != nil {
		return err
	}
	name := d.Monitor
	if study := studyIn(designs, name); study != nil {
		name = decidingMetric(study.Monitors(), func(m config.Monitor) *config.Monitor { return &m }).Name
	}
	m, err := designFrom(d.Config, name)
	if err != nil {
		return err
	}
	loss = withBudget(loss, m)
	if _, err := m.WithLoss(loss); err != nil {
		return fmt.Errorf("--loss: %w", err)
	}
	monitors := slices.DeleteFunc(designs.Monitors, func(other config.Monitor) bool {
		return other.StudyName() != m.StudyName() && !slices.Contains(m.Combine, other.Name)
	})
	replayed, err := d.replay(ctx, c, replay.Options{Monitors: monitors}, d.Files...)
	if err != nil {
		return err
	}
	defer replayed.Close()
	var study *result.Study
	if m.Member != nil {
		found, err := result.OfEngine(replayed.Engine).Study(ctx, m.StudyName(), time.Time{})
		if err != nil {
			return err
		}
		study = &found
	}
	return errors.Join(d.printWith(c, study, m.Name, loss, func(cursor string, limit int) ([]result.Record, string, error) {
		view, err := result.Query{Monitor: m.Name, Key: d.Key, Order: result.ByKey, Cursor: cursor, Limit: limit}.Run(replayed.Engine)
		if err = errors.Join(err, ctx.Err()); err != nil {
			return nil, "", err
		}
		states, err := replayed.Renderer.Decide(view, loss)
		return states, view.Next, err
	}), refusedRows(replayed))
}

func (d *decideCommand) fromDaemon(ctx context.Context, c *console, loss config.Loss) error {
	daemon, err := d.client()
	if err != nil {
		return err
	}
	studyName, _, _ := strings.Cut(d.Monitor, ".")
	study, err := getStudy(ctx, daemon, studyName)
	if err != nil {
		return err
	} else if study != nil && studyName == d.Monitor {
		d.Monitor = decidingMetric(study.Monitors, func(m result.Monitor) *config.Monitor { return m.Config }).Name
	}
	m, err := client.Get[result.Monitor](ctx, daemon, client.Path("monitors", d.Monitor), nil)
	if err != nil {
		return err
	}
	loss = withBudget(loss, m.Config)
	return d.printWith(c, study, d.Monitor, loss, func(cursor string, limit int) ([]result.Record, string, error) {
		query := url.Values{"limit": {strconv.Itoa(limit)}, "order": {string(result.ByKey)}}
		if cursor != "" {
			query.Set("cursor", cursor)
		}
		for field, value := range d.Key {
			query.Set("key."+field, value)
		}
		page, err := client.Post[result.Hypotheses](ctx, daemon, client.Path("monitors", d.Monitor, "decide"), query, loss)
		return page.Hypotheses, page.Next, err
	})
}

// decidingMetric is the one whose risks stand for a study's: its first primary, or else its first.
func decidingMetric[M any](metrics []M, design func(M) *config.Monitor) *config.Monitor {
	return design(metrics[max(0, slices.IndexFunc(metrics, func(m M) bool { return design(m).Role() == config.Primary }))])
}

// printWith prints the risks and then, for a metric, the answer of its study. One metric's risks say nothing of the
// others, so an arm that the study has dropped gets none.
func (d *decideCommand) printWith(c *console, study *result.Study, monitor string, loss config.Loss, page decidePage) error {
	if study == nil || study.Recommendation.Finding == nil {
		return d.print(c, monitor, loss, page)
	}
	answer := *study.Recommendation
	dropped := func(r result.Record) bool {
		return slices.ContainsFunc(answer.Treatments, func(t result.Treatment) bool {
			return t.Standing == result.Dropped && (len(answer.Treatments) == 1 || t.Arm == r.Key["arm"])
		})
	}
	var err error
	if answer.Verdict != decision.KeepControl && !dropped(result.Record{Key: d.Key}) {
		err = d.print(c, monitor, loss, func(cursor string, limit int) ([]result.Record, string, error) {
			states, next, err := page(cursor, limit)
			return slices.DeleteFunc(states, dropped), next, err
		})
	}
	switch {
	case err != nil:
		return err
	case d.JSON:
		return printJSON(c, answer)
	}
	return c.printAnswer(answer)
}

func (d *decideCommand) print(c *console, monitor string, loss config.Loss, page decidePage) error {
	limit := tableRows
	if d.JSON {
		limit = result.DefaultLimit
	}
	states, next, err := page("", limit)
	switch {
	case err != nil:
		return err
	case len(states) == 0:
		return fmt.Errorf("%s has no hypothesis to decide on: it has seen no such key", monitor)
	case !d.JSON:
		return printRisks(c, states, loss, next != "")
	}
	for err == nil {
		if err = printJSON(c, states...); err != nil || next == "" {
			break
		}
		states, next, err = page(next, limit)
	}
	return err
}

func printRisks(c *console, states []result.Record, loss config.Loss, more bool) error {
	var rows [][]string
	for _, r := range states {
		rows = append(rows, riskRows(r, loss)...)
	}
	if err := c.printTable([]string{"KEY", "N", "ACTION", "RISK BOUND", "STAKE", "CONDITION ZERO", "NOTE"}, rows); err != nil {
		return err
	}
	if more {
		c.notef("These are the first %d hypotheses; --key picks some, and --json prints them all.", len(states))
	}
	return c.sayf("\nOn average, an action's loss over its bound is at most 1. The stake is the most that the losses can be\n"+
		"multiplied by for the expected loss to stay within a budget of %s.", plain.Number(loss.Budget))
}

func riskRows(r result.Record, loss config.Loss) (rows [][]string) {
	key, n := r.Key.String(), plain.Count(r.N)
	if r.Finding == nil {
		return [][]string{{key, n, "", "", "", "", "blinded"}}
	}
	if r.Risk == nil {
		return [][]string{{key, n, "", "", "", "", r.Reason}}
	}
	actions := r.Risk.Actions
	if len(actions) == 0 {
		actions = []result.ActionRisk{r.Risk.ActionRisk}
	}
	for i, a := range actions {
		action, bound, stake, zero, note := a.Action.Name, "unbounded", "0", "no", ""
		if action == "" {
			action = estimateCell(&a.Action.Number, r.Interval)
		}
		if a.Bound != nil {
			bound, stake = plain.Number(*a.Bound), "any"
		}
		if a.Stake != nil {
			stake = plain.Number(*a.Stake)
		}
		if a.ConditionZero {
			zero = "yes"
		}
		switch {
		case i > 0:
			key, n = "", ""
		case r.Reason != "" && r.Reason != result.NoData:
			note = "don't trust these bounds: " + r.Reason
		case loss.Estimate != nil:
			note = "as given"
		case a.Bound != nil:
			note = "safest"
		}
		rows = append(rows, []string{key, n, action, bound, stake, zero, note})
	}
	if a := r.Adjusted; a != nil && a.RiskBound != nil && len(r.Risk.Actions) == 0 {
		stake := plain.Number(loss.Budget / *a.RiskBound)
		rows = append(rows, []string{"", "", estimateCell(a.Estimate, r.Interval), plain.Number(*a.RiskBound), stake, "", "adjusted for selection"})
	}
	return rows
}
