package config

import (
	"errors"
	"math"

	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/eprocess/detect"
	"github.com/monitord/monitord/internal/model"
	"github.com/monitord/monitord/selection"
)

// Design is a monitor made ready to run. It never changes, and is safe for concurrent use.
type Design struct {
	model.Traits
	model.Reading
	// Model is nil for a detector. A combination has that of its first part, once it is compiled with its parts.
	Model *eprocess.Model
	// Detector is set in place of a test.
	Detector *detect.Model
	Test     Question
	Family   selection.ErrorRate
	// HasOutlook says that a test with a horizon has a conditional power. Futility is the least with which it goes on.
	HasOutlook bool
	Futility   float64
	// Adjuster is nil where there is no numeric θ.
	Adjuster *selection.Adjuster

	Loss      decision.Loss
	Posterior decision.Posterior
	Budget    float64

	// Shares are the planned shares of the arms, control first.
	Shares []float64
	// Labels are the texts of Outcomes.
	Labels []string
	// Thresholds is nil unless a label compares numbers.
	Thresholds *Thresholds

	newProcess func() eprocess.Process
}

// NewProcess returns a process that has seen only the earlier studies. A combination or a detector has none.
func (d *Design) NewProcess() eprocess.Process { return d.newProcess() }

// Compile builds the design of a monitor that Load, LoadMonitors or ParseMonitor has returned, also after
// a round trip through JSON. For a combination, parts are the monitors that it lists.
func (m *Monitor) Compile(parts ...*Monitor) (*Design, error) {
	p := newProblems()
	d := m.compile(p, parts)
	if err := p.err(""); err != nil {
		return nil, err
	}
	return d, nil
}

func (m *Monitor) compile(p problems, parts []*Monitor) *Design {
	d := &Design{Traits: m.Traits(), Reading: m.Kind().Reading(), Shares: m.shares()}
	d.Thresholds = newThresholds(d)
	for _, label := range d.Outcomes {
		d.Labels = append(d.Labels, label.Text)
	}
	if m.Test.NullValue == nil && !d.Learns {
		p.add("test.null_value", "is missing: one sample of %s needs a value to compare with. Set it, or add arms", m.Model.Type)
		return nil
	}
	if m.Detect == nil {
		d.Test = m.question()
	}
	if err := m.compileModel(d, parts); err != nil {
		if refusal, ok := errors.AsType[*eprocess.DesignError](err); ok {
			p.add(configKey(refusal.Field), "%s", inConfigWords(refusal.Problem))
		} else {
			p.add("model", "%v", err)
		}
		return nil
	}
	m.checkParts(p, parts)
	m.compileLoss(p.in("loss"), d)
	if m.Detect == nil {
		m.checkTest(p, d)
		m.compilePlan(p, d)
		m.compileSelection(p, d)
	}
	return d
}

func (m *Monitor) compileModel(d *Design, parts []*Monitor) (err error) {
	switch {
	case m.Detect != nil:
		d.Detector, err = detect.New(m.detectorDesign())
	case d.Learns:
		return &eprocess.DesignError{Field: "model.type", Problem: string(m.Model.Type) + " detects changes, and tests nothing: add detect: {false_alarm_every: 10000}"}
	case len(parts) > 0:
		if parts[0].Detect == nil && len(parts[0].Combine) == 0 {
			d.Model, err = eprocess.New(parts[0].modelDesign())
		}
	case len(m.Combine) == 0:
		if d.Model, err = eprocess.New(m.modelDesign()); err == nil {
			err = m.compileEarlier(d)
		}
	}
	return err
}

func (m *Monitor) compileEarlier(d *Design) error {
	if len(m.Earlier) == 0 {
		d.newProcess = d.Model.NewProcess
		return nil
	}
	studies := make([]eprocess.Study, len(m.Earlier))
	for i, s := range m.Earlier {
		studies[i] = eprocess.Study{
			N: s.N, Sum: s.Sum, Control: eprocess.Totals(s.Control), Treatment: eprocess.Totals(s.Treatment),
			Estimate: s.Estimate, StdErr: s.StdErr,
		}
	}
	earlier, err := d.Model.Earlier(studies...)
	d.newProcess = earlier.NewProcess
	return err
}

func (m *Monitor) shares() []float64 {
	if m.Arms == nil {
		return nil
	}
	return m.Arms.SharesIn(m.Arms.Initial())
}

var sides = map[string]eprocess.Side{"greater": eprocess.Above, "above": eprocess.Above, "less": eprocess.Below, "below": eprocess.Below}

func valueOf(x *float64) float64 {
	if x == nil {
		return 0
	}
	return *x
}

func (d *Design) thetaRange() (lo, hi float64) {
	if d.Model == nil {
		return math.Inf(-1), math.Inf(1)
	}
	return d.Model.Range()
}

// checkTest refuses a test that asks about values which θ can't take, or that would peek at a fixed-size collection.
func (m *Monitor) checkTest(p problems, d *Design) {
	lo, hi := d.thetaRange()
	below, above := d.Test.Margins()
	switch t := d.Test; {
	case !m.HasParameter():
	case t.Null < lo || t.Null > hi:
		p.add("test.null_value", "is %v, but the parameter lies between %v and %v", t.Null, lo, hi)
	case t.Alternative == eprocess.Above && t.Null == hi, t.Alternative == eprocess.Below && t.Null == lo:
		p.add("test.alternative", "the parameter can't be %s than %v: change test.null_value", m.Test.Alternative, t.Null)
	case t.Alternative == eprocess.Above && m.Test.Effect < 0:
		p.add("test.effect", "points below the null, and test.alternative above it: change one of them")
	case t.Margin > 0 && (t.Alternative != eprocess.Above && below <= lo || t.Alternative != eprocess.Below && above >= hi):
		p.add("test.margin", "reaches beyond the parameter's range of %v to %v: lower it; it is in the parameter's units, so 0.01 is one point of a rate", lo, hi)
	}
	if m.Collection.Type == "likelihood-ratio" && m.HasParameter() && m.Test.Margin > 0 && m.Test.Margin <= math.Abs(m.Test.Effect) {
		p.add("test.margin", "likelihood-ratio can't rule out a margin that is no further out than test.effect: use the default collection, or model.type simple")
	}
	if m.Collection.Type == "kiefer" && m.Collection.C == 0 && len(m.By) > 0 && m.Family.Error != "none" {
		p.add("collection.c", "kiefer's e-value is never above 1/alpha, which is too little in a family: set it to ln(keys/alpha), or use vovk")
	}
	if m.FixedSize() && m.Test.Horizon != m.Collection.N {
		p.add("test.horizon", "this collection holds only at collection.n, which is %d: remove test.horizon, or use the mixture to stop at any time", m.Collection.N)
	}
}

func (m *Monitor) compileSelection(p problems, d *Design) {
	if err := d.Family.UnmarshalText([]byte(m.Family.Error)); err != nil {
		p.add("family.error", "%v", err)
	}
	s := m.Selection
	switch {
	case s.Method == "prior" && s.Prior.SD == 0:
		p.add("selection.method", "prior needs to know where effects like this one lie: add selection.prior, as in {mean: 0, sd: 0.2}")
	case s.Method == "empirical-bayes" && len(m.By) == 0 && m.HypothesesPerKey() == 1:
		p.add("selection.method", "empirical-bayes learns from many hypotheses, and this monitor has one: add by, or use auto")
	case m.HasParameter() && d.Model != nil:
		design := selection.Design{
			Model: d.Model, Horizon: d.Test.Horizon,
			Method: selection.Method(s.Method), Level: s.Level, Prior: selection.Normal{Mean: s.Prior.Mean, SD: s.Prior.SD},
			Regime: selection.Fixed,
		}
		if s.Regime == "random" || s.Regime == "" && len(m.By) > 0 {
			design.Regime = selection.Random
		}
		if len(m.Earlier) > 0 && d.newProcess != nil {
			design.Earlier = d.NewProcess().Summary()
		}
		d.Adjuster = selection.NewAdjuster(design)
	}
}
