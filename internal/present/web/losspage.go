package web

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/present/report"
	"github.com/monitord/monitord/internal/result"
)

type explorer struct {
	Monitor result.Monitor
	report.Hypothesis
	Form lossForm
	// KL says that the model has a divergence to offer as a loss.
	KL bool
	// Either Problem says what to mend in the form, or Answer is what it leads to.
	Problem string
	Answer  *result.Risk
	Figure  *report.Figure
}

var explorerLayout = newLayout[explorer]("loss.html")

func (c *call) lossPage() error {
	m, number, err := c.namedHypothesis()
	if err != nil {
		return err
	} else if !report.Estimated(m.Config) {
		return refuse(http.StatusNotFound, "the monitor %q estimates nothing that a loss could be about", m.Name)
	}
	h, err := c.reader().Hypothesis(c.ctx, m.Name, number, false)
	if err != nil {
		return err
	}
	e := explorer{Monitor: m, Hypothesis: report.NewHypothesis(h), Form: startingForm(m.Config)}
	_, noDivergence := m.Config.WithLoss(config.Loss{Type: "kl"})
	e.KL = noDivergence == nil && len(m.Config.Combine) == 0
	if c.query.Has("type") {
		if e.Form, err = readLossForm(c.query); err != nil {
			return err
		}
	}
	if !e.Blinded {
		if err := e.answer(c, h); err != nil {
			return err
		}
	}
	return explorerLayout.show(c, http.StatusOK, frame{Title: "What to do about " + e.Title(), Blinded: m.Config.Blinded}, e)
}

// Doubtful reports whether the data may not be what the bounds take them for.
func (e explorer) Doubtful() bool { return e.Guard() && e.Reason != engine.KeyExpired }

// InPercent reports whether other pages give θ in percent or points, which the form does not.
func (e explorer) InPercent() bool { return result.ScaleOf(e.Config).Percent }

func (e *explorer) answer(c *call, h result.Hypothesis) error {
	loss, err := e.Form.loss()
	if err == nil {
		_, err = h.Config.WithLoss(loss)
	}
	if err != nil {
		e.Problem, e.Figure = err.Error(), e.PosteriorFigure(nil)
		return nil //nolint:nilerr // a form that is half filled in is no failure
	}
	page, err := c.reader().Decide(c.ctx, result.Query{Monitor: e.Monitor.Name, Hypothesis: &h.Record.Hypothesis}, loss)
	if len(page.Hypotheses) > 0 {
		e.Answer, e.Figure = page.Hypotheses[0].Risk, e.PosteriorFigure(loss.Cuts)
	}
	return err
}

// lossForm is a loss as it was typed, so that a mistake can be shown back to be mended.
type lossForm struct {
	Type, Budget string
	Cuts         []string
	Actions      []actionForm
}

type actionForm struct {
	Name   string
	Losses []string
}

// startingForm has the monitor's own loss, and a table to start from if that is no table.
func startingForm(m *config.Monitor) lossForm {
	loss := config.Loss{
		Type: "table", Budget: 1, Cuts: []float64{*m.Test.NullValue},
		Actions: map[string][]float64{"act as if lower": {0, 1}, "act as if higher": {1, 0}, "wait": {0.1, 0.1}},
	}
	if own := m.Loss; own != nil {
		if loss.Type, loss.Budget = own.Type, cmp.Or(own.Budget, 1); own.Type == "table" {
			loss.Cuts, loss.Actions = own.Cuts, own.Actions
		}
	}
	form := lossForm{Type: loss.Type, Budget: typed(loss.Budget)[0], Cuts: typed(loss.Cuts...)}
	for _, name := range slices.Sorted(maps.Keys(loss.Actions)) {
		form.Actions = append(form.Actions, actionForm{name, typed(loss.Actions[name]...)})
	}
	return form
}

func typed(numbers ...float64) (texts []string) {
	for _, x := range numbers {
		texts = append(texts, strconv.FormatFloat(x, 'g', -1, 64))
	}
	return texts
}

// readLossForm reads the form, and makes the edit that its button asked for.
func readLossForm(query url.Values) (lossForm, error) {
	form := lossForm{Type: query.Get("type"), Budget: query.Get("budget"), Cuts: slices.Clone(query["cut"])}
	names, regions := query["action"], len(form.Cuts)+1
	if len(names) > decision.MaxActions || regions == 1 || len(form.Cuts) > decision.MaxCuts || len(query["loss"]) != len(names)*regions {
		return form, refuse(http.StatusBadRequest, "the table needs from 1 to %d cuts, and a loss in each region for up to %d actions", decision.MaxCuts, decision.MaxActions)
	}
	for i, name := range names {
		form.Actions = append(form.Actions, actionForm{name, slices.Clone(query["loss"][i*regions:][:regions])})
	}
	edit, position, _ := strings.Cut(query.Get("edit"), ":")
	switch i, _ := strconv.Atoi(position); {
	case edit == "add-action" && len(names) < decision.MaxActions:
		form.Actions = append(form.Actions, actionForm{Losses: make([]string, regions)})
	case edit == "drop-action" && 0 <= i && i < len(names):
		form.Actions = slices.Delete(form.Actions, i, i+1)
	case edit == "add-cut" && len(form.Cuts) < decision.MaxCuts:
		form.Cuts = append(form.Cuts, "")
		for i, action := range form.Actions {
			form.Actions[i].Losses = append(action.Losses, action.Losses[regions-1])
		}
	case edit == "drop-cut" && len(form.Cuts) > 1:
		form.Cuts = form.Cuts[:len(form.Cuts)-1]
		for i, action := range form.Actions {
			form.Actions[i].Losses = action.Losses[:regions-1]
		}
	}
	return form, nil
}

// Regions names the columns of the table.
func (f lossForm) Regions() []string {
	cut := func(i int) string { return cmp.Or(f.Cuts[i], "?") }
	regions := []string{"below " + cut(0)}
	for i := 1; i < len(f.Cuts); i++ {
		regions = append(regions, cut(i-1)+" to "+cut(i))
	}
	return append(regions, "above "+cut(len(f.Cuts)-1))
}

func (f lossForm) loss() (loss config.Loss, err error) {
	loss.Type = f.Type
	if f.Budget != "" {
		budget, err := numbers("the budget", f.Budget)
		if err != nil {
			return loss, err
		} else if budget[0] <= 0 {
			return loss, errors.New("the budget must be a number above 0")
		}
		loss.Budget = budget[0]
	}
	if f.Type != "table" {
		return loss, nil
	}
	if loss.Cuts, err = numbers("each cut", f.Cuts...); err != nil {
		return loss, err
	}
	loss.Actions = map[string][]float64{}
	for _, action := range f.Actions {
		name := strings.TrimSpace(action.Name)
		if _, taken := loss.Actions[name]; taken || name == "" {
			return loss, errors.New("give each action a name of its own")
		}
		if loss.Actions[name], err = numbers(fmt.Sprintf("each loss of %q", name), action.Losses...); err != nil {
			return loss, err
		}
	}
	return loss, nil
}

// groupedDigits is a number whose comma may part thousands. Any other comma is a decimal one.
var groupedDigits = regexp.MustCompile(`^[-+]?[1-9]\d{0,2},\d{3}$`)

func numbers(what string, texts ...string) (values []float64, err error) {
	for _, text := range texts {
		text = strings.Replace(strings.TrimSpace(text), "−", "-", 1)
		if groupedDigits.MatchString(text) {
			return nil, fmt.Errorf("%q could be read in two ways: write %s with a decimal point, or with no comma", text, what)
		}
		x, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
		if err != nil || math.IsNaN(x) || math.IsInf(x, 0) {
			return nil, fmt.Errorf("give a number for %s", what)
		}
		values = append(values, x)
	}
	return values, nil
}
