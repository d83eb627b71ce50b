package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/base/suggest"
	"github.com/monitord/monitord/internal/model"
)

// StudyOptions describe the world to plan a study for. Options has what holds for any metric that the maps don't
// name; its Effect is that of the primary metrics.
type StudyOptions struct {
	Options
	// Effects are by METRIC, for the first treatment, or by METRIC.ARM. The other treatments equal the control.
	Effects map[string]float64
	// Baselines and SDs are by metric.
	Baselines, SDs map[string]float64
}

// StudyPlan is what to expect of a study's whole rule. Sizes count the units of all arms.
type StudyPlan struct {
	Study string `json:"study"`
	// Assumes has a sentence for each metric that decides.
	Assumes []string `json:"assumes"`
	Runs    int      `json:"runs"`
	// Limit is where runs that had no answer were cut off.
	Limit int64 `json:"limit"`
	// Power is the share of runs that adopt an arm, and Adopts that share for each.
	Power      float64                      `json:"power"`
	PowerError float64                      `json:"power_std_err"`
	Adopts     map[string]float64           `json:"adopts"`
	Verdicts   map[decision.Verdict]float64 `json:"verdicts"`
	Stopping   Stopping                     `json:"stopping_n"`
	// NForPower is the size by which WantedPower of the runs have adopted, or 0 if they never do.
	WantedPower float64 `json:"wanted_power"`
	NForPower   int64   `json:"n_for_power,omitzero"`
	// WaitsFor is the share of the adoptions in which each metric was the last to show what it must.
	WaitsFor map[string]float64 `json:"waits_for"`
}

// MakeStudy simulates a study's rule, given the monitors that it compiles to. Its metrics are taken to be independent.
func MakeStudy(ctx context.Context, monitors []config.Monitor, o StudyOptions) (*StudyPlan, error) {
	o.Power = cmp.Or(o.Power, DefaultPower)
	monitors = slices.DeleteFunc(slices.Clone(monitors), func(m config.Monitor) bool {
		return m.Role() != config.Primary && m.Role() != config.Guardrail
	})
	if err := cmp.Or(o.checkSize(), o.checkNames(monitors)); err != nil {
		return nil, err
	}
	arms := monitors[0].Arms
	s := &studySimulation{options: o.Options, labels: arms.Labels(), shares: arms.SharesIn(arms.Initial())}
	if slices.Contains(s.shares, 0) {
		return nil, errors.New("a plan holds the first allocation throughout: give every arm a share")
	}
	p := &StudyPlan{Study: monitors[0].StudyName(), WantedPower: o.Power}
	for i := range monitors {
		metric, assumes, err := o.metric(&monitors[i], s.shares)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", monitors[i].Member.Metric, err)
		}
		s.metrics, p.Assumes = append(s.metrics, metric), append(p.Assumes, assumes)
	}
	if err := s.size(); err != nil {
		return nil, err
	}
	ends, err := s.run(ctx)
	if err != nil {
		return nil, err
	}
	p.Limit = s.limit
	p.summarise(ends)
	return p, nil
}

func (o StudyOptions) checkNames(monitors []config.Monitor) error {
	var metrics, ofArms []string
	for _, m := range monitors {
		metrics = append(metrics, m.Member.Metric)
		for _, arm := range m.Arms.Treatment {
			ofArms = append(ofArms, m.Member.Metric+"."+arm)
		}
	}
	unknown := func(flag string, given map[string]float64, known []string) error {
		for _, name := range slices.Sorted(maps.Keys(given)) {
			if !slices.Contains(known, name) {
				return fmt.Errorf("%s: %q is no primary metric or guardrail: %s", flag, name, suggest.Fix(name, known))
			}
		}
		return nil
	}
	primary := func(m config.Monitor) bool { return m.Role() == config.Primary }
	tuned := func(m config.Monitor) bool { return primary(m) && m.Test.Effect != 0 }
	if slices.ContainsFunc(monitors, primary) && !slices.ContainsFunc(monitors, tuned) && o.Effect == nil &&
		len(o.Effects) == 0 {
		return errors.New("a plan needs the true effect on a primary metric: pass --effect or --effects, or set test.effect")
	}
	return cmp.Or(unknown("--effects", o.Effects, slices.Concat(metrics, ofArms)),
		unknown("--baselines", o.Baselines, metrics), unknown("--sds", o.SDs, metrics))
}

// effect is that of a treatment on a metric, from its null.
func (o StudyOptions) effect(m *config.Monitor, treatment int) float64 {
	name := m.Member.Metric
	if effect, given := o.Effects[name+"."+m.Arms.Treatment[treatment]]; given {
		return effect
	}
	effect, given := o.Effects[name]
	switch primary := m.Role() == config.Primary; {
	case treatment > 0:
	case given:
		return effect
	case primary && o.Effect != nil:
		return *o.Effect
	case primary && m.Test.Effect != 0 && m.Better == "above":
		return math.Abs(m.Test.Effect)
	case primary && m.Test.Effect != 0:
		return -math.Abs(m.Test.Effect)
	}
	return m.NoEffect() - *m.Test.NullValue
}

// A studyMetric is one metric's part in a simulation.
type studyMetric struct {
	monitor config.Monitor
	reading model.Reading
	laws    []model.Law // of each arm
	// fixed is the fewest units with which a classical test would settle some treatment, and horizon those with
	// which every treatment reaches its horizon. Either may be infinite.
	fixed, horizon float64
}

func (o StudyOptions) metric(m *config.Monitor, shares []float64) (metric studyMetric, assumes string, err error) {
	design, err := m.Compile()
	if err != nil {
		return metric, "", err
	}
	own := Options{Baseline: o.Baseline}
	if baseline, given := o.Baselines[m.Member.Metric]; given {
		own.Baseline = &baseline
	}
	if design.FreeSpread {
		own.SD = cmp.Or(o.SDs[m.Member.Metric], o.SD)
	}
	if design.Labelled {
		own.Shares, own.Baseline = o.Shares, nil
	}
	metric = studyMetric{monitor: *m, reading: design.Reading, laws: make([]model.Law, len(shares)), fixed: math.Inf(1)}
	var differing []string
	for treatment, label := range m.Arms.Treatment {
		own.Effect = new(o.effect(m, treatment))
		w, err := newWorld(m, design, own)
		if err != nil {
			return metric, "", err
		}
		pair := shares[0] + shares[treatment+1]
		w.allocation = shares[treatment+1] / pair
		metric.laws[0], metric.laws[treatment+1] = w.Control, w.Treatment
		metric.fixed = min(metric.fixed, w.fixedSize(shareOfAlpha(m, design), DefaultPower)/pair)
		metric.horizon = max(metric.horizon, cmp.Or(float64(m.Test.Horizon), math.Inf(1))/pair)
		if w.Treatment.Name != w.Control.Name {
			differing = append(differing, label+" has "+w.Treatment.Name)
		}
	}
	if differing == nil {
		return metric, fmt.Sprintf("%s: every arm has %s", m.Member.Metric, metric.laws[0].Name), nil
	}
	return metric, fmt.Sprintf("%s: %s, where the control has %s", m.Member.Metric, strings.Join(differing, " and "),
		metric.laws[0].Name), nil
}

// A studyEnd is how one run of a study finished.
type studyEnd struct {
	n           int64
	verdict     decision.Verdict
	arm, metric string // of an adoption: the arm, and the metric that it waited for last
}

func (p *StudyPlan) summarise(ends []studyEnd) {
	slices.SortStableFunc(ends, func(a, b studyEnd) int { return cmp.Compare(a.n, b.n) })
	p.Runs, p.Adopts, p.Verdicts, p.WaitsFor = len(ends), map[string]float64{}, map[decision.Verdict]float64{}, map[string]float64{}
	runs, sizes := float64(len(ends)), make([]int64, len(ends))
	for i, e := range ends {
		sizes[i] = e.n
		if p.Verdicts[e.verdict]++; e.verdict != decision.Adopt {
			continue
		}
		p.Adopts[e.arm]++
		if p.WaitsFor[e.metric]++; p.NForPower == 0 && p.Verdicts[e.verdict] >= p.WantedPower*runs {
			p.NForPower = e.n
		}
	}
	divide(p.WaitsFor, p.Verdicts[decision.Adopt])
	divide(p.Adopts, runs)
	divide(p.Verdicts, runs)
	p.Power = p.Verdicts[decision.Adopt]
	p.PowerError, p.Stopping = math.Sqrt(p.Power*(1-p.Power)/runs), stoppingOf(sizes)
}

func divide[K comparable](counts map[K]float64, total float64) {
	for key := range counts {
		counts[key] /= total
	}
}
