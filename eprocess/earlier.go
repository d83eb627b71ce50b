package eprocess

import (
	"errors"
	"fmt"
	"math"
)

// Study is a finished study, given in one of three ways.
type Study struct {
	// N observations with this Sum, for one sample. For poisson, N is the exposure.
	N, Sum float64
	// Control and Treatment are the same for two arms.
	Control, Treatment Totals
	// Estimate of θ, with its StdErr; for a ratio, that of its logarithm. The estimate is taken to be
	// normal, which is exact only for gaussian. N, if set, is reported but plays no part.
	Estimate, StdErr float64
}

// Totals are the size of an arm and the sum of its outcomes.
type Totals struct{ N, Sum float64 }

// Earlier is the evidence of finished studies, from which new processes continue. It never changes.
type Earlier struct {
	model   *Model
	studies product
	// atNull holds the evidence that every test needs, by side.
	atNull [3]float64
}

// Earlier prepares optional continuation. It is valid however the new study came to be run, as long as
// no study is left out because of its result. The error is a [*DesignError].
func (m *Model) Earlier(studies ...Study) (*Earlier, error) {
	e := &Earlier{model: m}
	for i, s := range studies {
		p, err := m.replay(s)
		if err != nil {
			return nil, refuse("Study", "study %d: %v", i+1, err)
		}
		e.studies = append(e.studies, p)
	}
	for _, side := range []Side{Below, Both, Above} {
		e.atNull[side+1] = e.studies.Evidence(m.design.Null, side)
	}
	return e, nil
}

func (m *Model) replay(s Study) (Process, error) {
	d := m.design
	_, labels := d.Model.(Multinomial)
	byArm := s.Control != Totals{} || s.Treatment != Totals{}
	switch {
	case labels:
		return nil, errors.New("multinomial has no earlier studies: run each as a monitor, and combine them")
	case d.FixedSize():
		return nil, errors.New("a fixed-size collection has no earlier studies: use the default one")
	case s.StdErr != 0 && (byArm || s.Sum != 0):
		return nil, errors.New("give either totals, or an estimate with its std_err")
	case s.StdErr != 0 || s.Estimate != 0:
		return m.reported(s)
	case d.TwoArms && (s.Control.N <= 0 || s.Treatment.N <= 0 || s.Sum != 0):
		return nil, errors.New("needs control and treatment, each with n and sum, or else estimate and std_err")
	case !d.TwoArms && (s.N <= 0 || byArm):
		return nil, errors.New("needs n and sum, or else estimate and std_err")
	}
	rows := []Observation{{Value: s.Sum, Count: s.N}}
	if d.TwoArms {
		rows = []Observation{
			{Arm: Control, Value: s.Control.Sum, Count: s.Control.N},
			{Arm: Treatment, Value: s.Treatment.Sum, Count: s.Treatment.N},
		}
		d.Allocation = s.Treatment.N / (s.Control.N + s.Treatment.N)
	}
	if m.plan != nil {
		d.Collection = Mixture{} // the plan is this study's own
	}
	d.Counts, d.Covariate, d.Variance = true, false, false
	d.Strata, d.Probabilities, d.Swings = false, false, false
	totals, err := newModel(d.Design, d.Layout)
	if err != nil || m.scale.Ranked || m.scale.ByEvents {
		return nil, fmt.Errorf("totals say too little about a %T outcome: give estimate and std_err", d.Model)
	}
	p := totals.NewProcess()
	for _, row := range rows {
		if err := totals.Check(row); err != nil {
			return nil, err
		}
		p.Observe(row)
	}
	return p, nil
}

// reported treats an estimate as the mean of a normal sample.
func (m *Model) reported(s Study) (Process, error) {
	ratio := m.design.Ratio
	_, simple := m.design.Model.(Simple)
	switch {
	case simple:
		return nil, errors.New("simple has no estimate: give n and sum")
	case !(s.StdErr > 0 && s.StdErr <= MaxValue):
		return nil, errors.New("needs a std_err above 0 beside its estimate")
	case !(s.Estimate >= max(m.lo, -MaxValue) && s.Estimate <= min(m.hi, MaxValue)) || ratio && s.Estimate == 0:
		return nil, fmt.Errorf("the estimate %v is outside the parameter's range, %v to %v", s.Estimate, m.lo, m.hi)
	}
	r := &report{summary: m.summary(max(s.N, 0)), ratio: ratio}
	r.summary.Known, r.summary.Estimate, r.summary.StdErr = true, s.Estimate, s.StdErr
	if ratio {
		r.summary.StdErr *= s.Estimate
	}
	normal, err := New(Design{Model: Gaussian{SD: s.StdErr * math.Sqrt(reportSize), Counts: true}})
	if err != nil {
		return nil, err
	}
	r.Process = normal.NewProcess()
	r.Observe(Observation{Value: reportSize * r.scale(s.Estimate), Count: reportSize})
	return r, nil
}

// reportSize is the nominal size of a reported study. It puts effects of a few standard errors in the
// middle of the default mixture's range.
const reportSize = 100

// report is a normal estimate, on the log scale for a ratio.
type report struct {
	Process
	summary Summary
	ratio   bool
}

func (r *report) scale(theta float64) float64 {
	if r.ratio {
		return math.Log(max(theta, math.SmallestNonzeroFloat64))
	}
	return theta
}

func (r *report) Evidence(theta float64, side Side) float64 {
	return r.Process.Evidence(r.scale(theta), side)
}

func (r *report) Summary() Summary { return r.summary }

// NewProcess returns a process whose evidence is the product of the studies' and its own. Its Summary pools them.
func (e *Earlier) NewProcess() Process {
	c := continued{e.model.NewProcess(), e}
	if live, ok := c.Process.(SurvivalProcess); ok {
		return &continuedSurvival{c, live}
	}
	return &c
}

type continued struct {
	Process
	earlier *Earlier
}

type continuedSurvival struct {
	continued
	live SurvivalProcess
}

func (c *continuedSurvival) AtRisk(arm Arm) int64 { return c.live.AtRisk(arm) }

func (e *Earlier) evidence(theta float64, side Side) float64 {
	if theta == e.model.design.Null {
		return e.atNull[side+1]
	}
	return e.studies.Evidence(theta, side)
}

func (c *continued) flush(whole bool) { flush(c.Process, whole) }

func (c *continued) LogE(theta float64) float64 { return c.Evidence(theta, Both) }

func (c *continued) Evidence(theta float64, side Side) float64 {
	return multiply(c.earlier.evidence(theta, side), c.Process.Evidence(theta, side))
}

func (c *continued) Reaches(theta float64, side Side, logThreshold float64) bool {
	missing := logThreshold - c.earlier.evidence(theta, side)
	return c.Process.Reaches(theta, side, missing-roundingSlack) && c.Evidence(theta, side) >= logThreshold
}

func (c *continued) Summary() Summary {
	return pool([]Summary{c.earlier.studies.Summary(), c.Process.Summary()})
}

func (c *continued) Support() []float64 { return supportOf(c.Process) }
