package result

import (
	"cmp"
	"math"
	"slices"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/internal/policy"
	"github.com/monitord/monitord/selection"
)

// The types of a Record that holds one answer for many hypotheses.
const (
	TypeRecommendation = "recommendation" // of a study
	TypeGate           = "gate"           // of one monitor
)

// IsAnswer reports whether the record is a recommendation or a gate's answer. Its Reason is then whole sentences.
func (r Record) IsAnswer() bool { return r.Type == TypeRecommendation || r.Type == TypeGate }

// Recommendation is the part of a Finding that only studies and gates have.
type Recommendation struct {
	// Gate is the answer for the release, if there is a gate. A state has it once it is pass or fail.
	Gate decision.Verdict `json:"gate,omitzero"`
	// Lift is the effect as a share of the control's level.
	Lift *float64 `json:"lift,omitzero"`
	// Arm is the adopted one. The record's estimate is then its effect on the metric named by Basis.
	Arm   string `json:"arm,omitzero"`
	Basis string `json:"basis,omitzero"`
	// Best says that Arm is shown better than every other arm that does no harm.
	Best       bool        `json:"best,omitzero"`
	Treatments []Treatment `json:"treatments,omitempty"`
	// Segments are in the answer to a query, and not in the log.
	Segments []Breakdown `json:"segments,omitempty"`
}

// Where a treatment stands.
const (
	Running = "running"
	Ready   = "ready" // it could be adopted
	Adopted = "adopted"
	Dropped = "dropped"
)

// Treatment is one arm of a study against its control.
type Treatment struct {
	Arm      string   `json:"arm"`
	Standing string   `json:"standing"`
	Reason   string   `json:"reason"`
	Metrics  []Effect `json:"metrics"`
}

// Effect is what one metric shows of one treatment.
type Effect struct {
	Metric    string           `json:"metric"`
	Role      config.Part      `json:"role"`
	Better    string           `json:"better,omitzero"`
	Scale     string           `json:"scale"`
	N         int64            `json:"n"`
	Verdict   decision.Verdict `json:"verdict"`
	Direction string           `json:"direction,omitzero"`
	// Reason says why the verdict is invalid or withheld, or that a guard has fired since.
	Reason string `json:"reason,omitzero"`
	// NonInferiority says that the null allows some harm, so a rejection towards the better side shows no gain.
	NonInferiority bool `json:"non_inferiority,omitzero"`
	// Harm says that the arm was dropped for this metric. Waits says that a secondary metric has no alpha yet.
	Harm     bool     `json:"harm,omitzero"`
	Waits    bool     `json:"waits,omitzero"`
	LogE     float64  `json:"log_e"`
	Estimate *float64 `json:"estimate"`
	// NoEffect is the estimate of two arms that are alike.
	NoEffect float64 `json:"no_effect,omitzero"`
	// StdErr is that of a fixed sample, on the scale of Estimate.
	StdErr *float64 `json:"std_err,omitzero"`
	// Interval is two-sided, whatever the test, and holds at any time at the level 1 - Alpha.
	Interval Interval `json:"interval"`
	Alpha    float64  `json:"alpha"`
	Lift     *float64 `json:"lift,omitzero"`
	// Adjusted allows for stopping and, for the adopted arm on its basis, for the pick.
	Adjusted     *Adjusted `json:"adjusted,omitzero"`
	AdjustedLift *float64  `json:"adjusted_lift,omitzero"`
	Arms         *Arms     `json:"arms,omitzero"`
	// State is the record that it was made from. It is not stored or sent.
	State *Record `json:"-"`
}

// answer renders the advice of a study, or of the gate of a monitor.
func (r *Renderer) answer(definition catalog.Definition, a *engine.Advice) (Record, error) {
	c := definition.Config
	record := Record{
		Type: TypeGate, ID: a.ID, Monitor: c.StudyName(), Run: definition.Run, Release: definition.Release,
		Key: intake.Key{}, N: a.N,
		Finding: &Finding{Verdict: a.Gate(), DecidedAt: a.DecidedAt, Time: a.Time},
	}
	if c.Gate != nil {
		record.Gate = a.Gate()
	}
	if c.Member == nil {
		return record, r.explainGate(&record, definition, a)
	}
	record.Type, record.Study, record.Verdict, record.Best = TypeRecommendation, c.Member.Study, a.Verdict, a.Best
	words := studyWords{c, a, map[string]*config.Monitor{}, make([]Treatment, len(c.Arms.Treatment))}
	record.Treatments = words.treatments
	for _, metric := range a.Metrics {
		words.metrics[metric.Definition.Config.Member.Metric] = metric.Definition.Config
		if err := r.addEffects(record.Treatments, metric, a); err != nil {
			return record, err
		}
	}
	for arm := range record.Treatments {
		t := &record.Treatments[arm]
		t.Arm, t.Standing, t.Reason = c.Arms.Treatment[arm], standingOf(a, arm), words.arm(arm)
	}
	var basis *Effect
	if a.Verdict == decision.Adopt {
		adopted := record.Treatments[a.Arm]
		record.Arm, record.Basis = adopted.Arm, a.Standing.Metric
		if i := slices.IndexFunc(adopted.Metrics, func(e Effect) bool { return e.Metric == record.Basis }); i >= 0 {
			basis = &adopted.Metrics[i]
			record.LogE, record.Alpha, record.Estimate, record.Interval = basis.LogE, basis.Alpha, basis.Estimate, basis.Interval
			record.Direction, record.Lift, record.Adjusted, record.Arms = basis.Direction, basis.Lift, basis.Adjusted, basis.Arms
		}
	}
	record.Reason = words.answer(basis)
	var err error
	record.Segments, err = r.breakdowns(a)
	return record, err
}

func standingOf(a *engine.Advice, arm int) string {
	switch s := a.Arms[arm]; {
	case a.Verdict == decision.Adopt && a.Arm == arm:
		return Adopted
	case s.Out():
		return Dropped
	case s.Cause == policy.Ready:
		return Ready
	}
	return Running
}

func (r *Renderer) addEffects(treatments []Treatment, metric engine.MetricSnapshots, a *engine.Advice) error {
	d, err := r.design(metric.Definition)
	if err != nil {
		return err
	}
	c := d.Config
	for arm := range metric.Snapshots {
		s := &metric.Snapshots[arm]
		state, err := d.record(metric.Definition, s, nil, nil)
		if err != nil {
			return err
		}
		p, err := d.process(s)
		if err != nil {
			return err
		}
		e := Effect{
			Metric: c.Member.Metric, Role: c.Role(), Better: c.Better, Scale: c.Test.Scale, N: s.N,
			Verdict: state.Verdict, Direction: state.Direction, Reason: state.Reason, LogE: state.LogE,
			Alpha: state.Alpha, Estimate: state.Estimate, Interval: state.Plausible(),
			Lift: state.Lift, Adjusted: state.Adjusted, Arms: state.Arms,
		}
		e.NoEffect, e.State = c.NoEffect(), &state
		e.NonInferiority = c.NonInferiority()
		e.Harm = a.Arms[arm].Harmful() && a.Arms[arm].Metric == e.Metric
		e.Waits = metric.Waiting != nil && metric.Waiting[arm]
		if stdErr := p.Summary().StdErr; stdErr > 0 {
			e.StdErr = finite(stdErr)
		}
		if a.Verdict == decision.Adopt && a.Arm == arm && a.Standing.Metric == e.Metric && len(a.Kept) > 1 &&
			e.Adjusted != nil {
			if e.Adjusted, err = d.adjustPick(p, a); err != nil {
				return err
			}
		}
		if e.Adjusted != nil {
			e.AdjustedLift = lift(c, e.Adjusted.Estimate, e.Arms)
		}
		treatments[arm].Metrics = append(treatments[arm].Metrics, e)
	}
	return nil
}

func (d *design) process(s *engine.Snapshot) (eprocess.Process, error) {
	state, err := d.thaw(s.State)
	if err != nil {
		return nil, err
	}
	return state.(eprocess.Process), nil
}

// adjustPick adjusts the adopted arm for stopping, then for its pick as the arms stood at the time, and adds the data since.
func (d *design) adjustPick(now eprocess.Process, a *engine.Advice) (*Adjusted, error) {
	var then eprocess.Process
	var rivals []eprocess.Process
	for arm := range a.Kept {
		p, err := d.process(&a.Kept[arm])
		if err != nil {
			return nil, err
		}
		if arm == a.Arm {
			then = p
		} else if !a.Arms[arm].Harmful() {
			rivals = append(rivals, p)
		}
	}
	alone, err := d.adjustAlone(now, a.Kept[a.Arm].Outcome)
	if err != nil {
		return nil, err
	}
	return adjusted(d.Adjuster.Picked(alone, now, then, rivals)), nil
}

func adjusted(a selection.Adjusted) *Adjusted {
	return &Adjusted{Method: string(a.Method), Estimate: finite(a.Estimate),
		Interval: Interval{finite(a.Lo), finite(a.Hi)}, Level: a.Level}
}

// lift is an effect as a share of the control's level. It is nil unless that level is above 0.
func lift(c *config.Monitor, effect *float64, arms *Arms) *float64 {
	switch {
	case effect == nil || arms == nil || c.Traits().Labelled:
		return nil
	case c.Test.Scale == "ratio":
		return finite(*effect - 1)
	case arms.Control.Mean == nil || *arms.Control.Mean <= 0:
		return nil
	}
	return finite(*effect / *arms.Control.Mean)
}

// Breakdown is one treatment's effect on one metric, segment by segment.
type Breakdown struct {
	Metric string `json:"metric"`
	Arm    string `json:"arm"`
	// LogE is the evidence that the effect is not the same in every segment, and Differ says that it is enough.
	LogE     float64   `json:"log_e"`
	Differ   bool      `json:"differ"`
	Segments []Segment `json:"segments"`
}

// Segment has a segment's own estimate, and the one to plan on, which is drawn towards the overall effect.
type Segment struct {
	Key      intake.Key `json:"key"`
	N        int64      `json:"n"`
	Estimate *float64   `json:"estimate"`
	Shrunk   *Adjusted  `json:"shrunk"`
	// Reason is a guard that has fired in this segment.
	Reason string `json:"reason,omitzero"`
}

func (r *Renderer) breakdowns(a *engine.Advice) (list []Breakdown, err error) {
	for _, parts := range a.Segments {
		name := parts.Definition.Config.Member.Metric
		i := slices.IndexFunc(a.Metrics,
			func(m engine.MetricSnapshots) bool { return m.Definition.Config.Member.Metric == name })
		if i < 0 {
			continue
		}
		for arm := range a.Metrics[i].Snapshots {
			b, err := r.breakdown(a.Metrics[i], parts, arm)
			if err != nil {
				return nil, err
			}
			list = append(list, b)
		}
	}
	return list, nil
}

func (r *Renderer) breakdown(whole, parts engine.MetricSnapshots, arm int) (b Breakdown, err error) {
	wholeDesign, err := r.design(whole.Definition)
	if err != nil {
		return b, err
	}
	d, err := r.design(parts.Definition)
	if err != nil {
		return b, err
	}
	overall, err := wholeDesign.process(&whole.Snapshots[arm])
	if err != nil {
		return b, err
	}
	c := d.Config
	b = Breakdown{Metric: c.Member.Metric, Arm: c.Arms.Treatment[arm], Segments: []Segment{}}
	var processes, trusted []eprocess.Process
	for i := arm; i < len(parts.Snapshots); i += len(whole.Snapshots) {
		s := &parts.Snapshots[i]
		p, err := d.process(s)
		if err != nil {
			return b, err
		}
		segment := Segment{Key: intake.Key{}, N: s.N, Reason: cmp.Or(s.Guard, p.Fault())}
		for _, field := range c.By {
			segment.Key[field] = s.Key[field]
		}
		if summary := p.Summary(); summary.Known {
			segment.Estimate = finite(summary.Estimate)
		}
		if processes, b.Segments = append(processes, p), append(b.Segments, segment); segment.Reason == "" {
			trusted = append(trusted, p)
		}
	}
	for i, shrunk := range d.Adjuster.Segments(overall, processes) {
		b.Segments[i].Shrunk = adjusted(shrunk)
	}
	slices.SortFunc(b.Segments, func(x, y Segment) int { return cmp.Compare(x.Key.String(), y.Key.String()) })
	b.LogE = clampFinite(selection.Heterogeneity(trusted))
	b.Differ = b.LogE >= -math.Log(whole.Snapshots[arm].Alpha)
	return b, nil
}
