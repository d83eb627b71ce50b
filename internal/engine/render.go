package engine

import (
	"cmp"
	"fmt"
	"sync"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/eprocess/detect"
	"github.com/monitord/monitord/internal/base/canonical"
	"github.com/monitord/monitord/selection"
)

// NoData is the reason of a state that has had no observation.
const NoData = "no data"

// maxCachedDesigns bounds a Renderer's memory, most of which is the designs' tables for adjustment.
const maxCachedDesigns = 1024

// Renderer makes records of snapshots: the intervals, adjustments and risks that are too costly for
// the hot path. A record depends on its snapshot alone. The zero value is ready, and safe for concurrent use.
type Renderer struct {
	mu      sync.Mutex
	designs map[string]*design
}

// NewRenderer returns a renderer with nothing cached.
func NewRenderer() *Renderer { return &Renderer{} }

func (r *Renderer) design(definition Definition) (*design, error) {
	if definition.Config == nil {
		return nil, ErrDamaged
	}
	key := string(canonical.JSON(Definition{Config: definition.Config, Parts: definition.Parts}))
	r.mu.Lock()
	defer r.mu.Unlock()
	if d := r.designs[key]; d != nil {
		return d, nil
	}
	d, err := compile(definition, 1)
	if err != nil {
		return nil, err
	}
	if r.designs == nil || len(r.designs) >= maxCachedDesigns {
		r.designs = map[string]*design{}
	}
	r.designs[key] = d
	return d, nil
}

// Decision returns the record of a decision.
func (r *Renderer) Decision(p Pending) (Record, error) {
	d, err := r.design(p.Definition)
	if err != nil {
		return Record{}, err
	}
	record, err := d.record(p.Definition, &p.Snapshot, p.Prior, d)
	record.Type = TypeDecision
	if record.Finding != nil {
		record.DecidedAt = 0
	}
	return record, err
}

// States returns a record for each hypothesis in a view.
func (r *Renderer) States(v View) ([]Record, error) {
	d, err := r.design(v.Definition)
	if err != nil {
		return nil, err
	}
	if d.config.Loss == nil {
		return d.states(v, nil)
	}
	return d.states(v, d)
}

// Decide is States with the risks under a loss that was chosen after the data.
func (r *Renderer) Decide(v View, loss config.Loss) ([]Record, error) {
	d, err := r.design(v.Definition)
	if err != nil {
		return nil, err
	}
	late := v.Definition
	if late.Config, err = d.config.WithLoss(loss); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadQuery, err)
	}
	withLoss, err := compile(late, 1)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadQuery, err)
	}
	return d.states(v, withLoss)
}

func (d *design) states(v View, withLoss *design) (records []Record, err error) {
	records = make([]Record, len(v.Snapshots))
	for i := range v.Snapshots {
		s := &v.Snapshots[i]
		if records[i], err = d.record(v.Definition, s, v.Priors[s.Shard], withLoss); err != nil {
			return nil, err
		}
	}
	return records, nil
}

// thaw rebuilds a hypothesis from the state in a snapshot.
func (d *design) thaw(state []byte) (hypothesis, error) {
	h := d.newHypothesis()
	if err := h.state().UnmarshalBinary(state); err != nil {
		return h, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return h, nil
}

// record renders a state. It has a risk under the loss of withLoss, if that is not nil.
func (d *design) record(definition Definition, s *Snapshot, prior *selection.Prior, withLoss *design) (Record, error) {
	h, err := d.thaw(s.State)
	if err != nil {
		return Record{}, err
	}
	f := &Finding{Reason: s.Guard, Alpha: s.Alpha, Split: s.Split}
	r := Record{Type: TypeState, Monitor: d.config.Name, Run: definition.Run, Hypothesis: s.ID, Key: s.Key, N: s.N, Finding: f}
	if o := s.Outcome; o != nil {
		r.ID, f.Verdict, f.Direction, f.DecidedAt, f.Time = o.ID, o.Verdict, directionName(o.Direction), o.N, o.Time
		f.Reason = cmp.Or(o.Reason, f.Reason)
	} else if s.N == 0 {
		f.Reason = cmp.Or(f.Reason, NoData)
	}
	if h.detector != nil {
		d.describeDetector(f, h.detector.Status(), s.Outcome)
		return r, nil
	}

	p := h.process
	f.Reason = cmp.Or(f.Reason, p.Fault())
	d.describeProcess(f, p)
	if d.config.Model.Type == "multinomial" {
		f.Direction = "" // shares differ in no one direction
		return r, nil
	}
	if f.Verdict == decision.Reject && d.config.HasParameter() {
		if f.Adjusted, err = d.adjust(p, s.Outcome, prior); err != nil {
			return Record{}, err
		}
	}
	// simple has no estimate, so it has a risk only under a loss that was asked for.
	if withLoss != nil && (d.config.HasParameter() || withLoss.config.Loss != nil) {
		f.Risk, err = withLoss.risk(d.reconciled(p))
	}
	return r, err
}

// reconciled keeps studies that disagree from passing for a precise result.
func (d *design) reconciled(p eprocess.Process) eprocess.Process {
	if len(d.parts) == 0 && len(d.config.Earlier) == 0 {
		return p
	}
	return eprocess.Reconcile(p)
}

func (d *design) describeProcess(f *Finding, p eprocess.Process) {
	f.LogE = clampFinite(d.evidence(p))
	if !d.config.HasParameter() {
		return
	}
	p = d.reconciled(p)
	summary := p.Summary()
	if summary.Known {
		f.Estimate = finite(summary.Estimate)
	}
	lo, hi := eprocess.Interval(p, d.Test.Alternative, f.Alpha)
	f.Interval = Interval{finite(lo), finite(hi)}
	if d.config.Arms != nil {
		f.Arms = &Arms{Control: armOfSummary(summary.Arms[eprocess.Control]), Treatment: armOfSummary(summary.Arms[eprocess.Treatment])}
	}
}

func armOfSummary(s eprocess.ArmSummary) Arm {
	a := Arm{N: s.N}
	if s.N > 0 {
		a.Mean = finite(s.Mean)
	}
	return a
}

// adjust uses the family's prior if there is one. Otherwise it adjusts the process as it was when it crossed,
// since the crossing is what selected it, and adds the data since.
func (d *design) adjust(now eprocess.Process, o *Outcome, prior *selection.Prior) (*Adjusted, error) {
	var a selection.Adjusted
	if prior != nil {
		a = d.Adjuster.InFamily(now, *prior)
	} else {
		frozen, err := d.thaw(o.Frozen)
		if err != nil {
			return nil, err
		}
		a = d.Adjuster.Stopped(frozen.process, o.N-stillAtRisk(frozen.process), o.Alpha)
		a = d.Adjuster.Later(a, frozen.process, now)
	}
	return &Adjusted{Method: string(a.Method), Estimate: finite(a.Estimate), Interval: Interval{finite(a.Lo), finite(a.Hi)}, Level: a.Level}, nil
}

func (d *design) describeDetector(f *Finding, s detect.Status, o *Outcome) {
	f.LogE, f.Change = clampFinite(s.LogE), &Shift{LogThreshold: s.LogThreshold}
	if !s.Learning {
		f.Change.Baseline = finite(s.Baseline)
	}
	if o == nil || s.Alarms == 0 {
		return
	}
	c := f.Change
	c.OnsetN, c.Spread, c.NewLevel, c.Alarm = s.OnsetN, s.Spread, s.NewLevel, o.Ends
	if s.Sized {
		c.Size = finite(s.Size)
	}
	if d.timed {
		c.Onset = s.Onset
	}
	if d.config.Model.Type == "multinomial" {
		c.Label = d.Labels[s.Label]
	}
}

func directionName(side eprocess.Side) string {
	switch side {
	case eprocess.Above:
		return "above"
	case eprocess.Below:
		return "below"
	}
	return ""
}
