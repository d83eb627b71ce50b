package result

import (
	"cmp"
	"fmt"
	"strconv"
	"sync"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/eprocess/detect"
	"github.com/monitord/monitord/internal/base/canonical"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/selection"
)

// NoData is the reason of a state that has had no observation.
const NoData = "no data"

// maxCachedDesigns bounds a Renderer's memory, most of which is the designs' tables for adjustment.
const maxCachedDesigns = 1024

// design renders the snapshots of one monitor.
type design struct{ *engine.Design }

func compile(definition catalog.Definition) (*design, error) {
	if len(definition.AllPhases()) > 0 {
		definition.Config = definition.Config.Ramped()
	}
	d, err := engine.Compile(definition, 1)
	return &design{d}, err
}

// Renderer makes records of snapshots: the intervals, adjustments and risks that are too costly for
// the hot path. A record depends on its snapshot alone. The zero value is ready, and safe for concurrent use.
type Renderer struct {
	mu      sync.Mutex
	designs map[string]*design
}

// NewRenderer returns a renderer with nothing cached.
func NewRenderer() *Renderer { return &Renderer{} }

func (r *Renderer) design(definition catalog.Definition) (*design, error) {
	if definition.Config == nil {
		return nil, engine.ErrDamaged
	}
	key := string(canonical.JSON(catalog.Definition{Config: definition.Config, Parts: definition.Parts}))
	key += strconv.FormatBool(len(definition.Phases) > 0)
	r.mu.Lock()
	defer r.mu.Unlock()
	if d := r.designs[key]; d != nil {
		return d, nil
	}
	d, err := compile(definition)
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
func (r *Renderer) Decision(p engine.Pending) (Record, error) {
	if p.Advice != nil {
		record, err := r.answer(p.Definition, p.Advice)
		record.DecidedAt = 0
		return record, err
	}
	d, err := r.design(p.Definition)
	if err != nil {
		return Record{}, err
	}
	record, err := d.record(p.Definition, &p.Snapshot, p.Prior, d)
	record.Type = TypeDecision
	if record.Finding != nil {
		record.DecidedAt, record.Standing = 0, ""
	}
	return record, err
}

// States returns a record for each hypothesis in a view.
func (r *Renderer) States(v View) ([]Record, error) {
	d, err := r.design(v.Definition)
	if err != nil {
		return nil, err
	}
	if d.Config.Loss == nil {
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
	if late.Config, err = d.Config.WithLoss(loss); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadQuery, err)
	}
	withLoss, err := compile(late)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadQuery, err)
	}
	return d.states(v, withLoss)
}

func (d *design) states(v View, withLoss *design) (records []Record, err error) {
	records = make([]Record, len(v.Snapshots))
	for i := range v.Snapshots {
		s := &v.Snapshots[i].Snapshot
		if records[i], err = d.record(v.Definition, s, v.Priors[s.Shard], withLoss); err != nil {
			return nil, err
		}
		records[i].Gate = v.Gate
	}
	return records, nil
}

// thaw rebuilds the state in a snapshot.
func (d *design) thaw(stored []byte) (engine.State, error) {
	state := d.NewState()
	if err := state.UnmarshalBinary(stored); err != nil {
		return nil, fmt.Errorf("%w: %w", engine.ErrDamaged, err)
	}
	return state, nil
}

// record renders a state. It has a risk under the loss of withLoss, if that is not nil.
func (d *design) record(definition catalog.Definition, s *engine.Snapshot, prior *selection.Prior, withLoss *design) (Record, error) {
	state, err := d.thaw(s.State)
	if err != nil {
		return Record{}, err
	}
	f := &Finding{Reason: s.Guard, Alpha: s.Alpha, Split: s.Split}
	r := Record{Type: TypeState, Hypothesis: s.ID, Key: s.Key, N: s.N, Finding: f}.placed(definition)
	if o := s.Outcome; o != nil {
		r.ID, f.Verdict, f.Direction, f.DecidedAt, f.Time = o.ID, o.Verdict, directionName(o.Direction), o.N, o.Time
		if f.Reason = cmp.Or(o.Reason, f.Reason); o.Verdict == decision.Withdrawn {
			f.Withdraws, f.Reason = o.Ends, withdrawalText(d.Config, s)
		}
	} else if s.N == 0 {
		f.Reason = cmp.Or(f.Reason, NoData)
	}
	if s.Doubt != nil && f.Withdraws == "" {
		f.Reason, f.Withheld = DoubtText(d.Config, s.Key, s.Doubt), true
	}
	if detector, ok := state.(*detect.Detector); ok {
		d.describeDetector(f, detector.Status(), s.Outcome)
		f.Change.SilentSince = silentSince(detector, s)
		return r, nil
	}

	p := state.(eprocess.Process)
	f.Reason = cmp.Or(f.Reason, p.Fault())
	d.describeProcess(f, p)
	d.explainWait(f, p)
	f.Standing = d.Standing(p, s.Outcome, s.Alpha)
	if d.Parameter && d.Test.Alternative != eprocess.Both {
		f.TwoSided = new(twoSided(d.reconciled(p), f.Alpha))
	}
	if o := s.Outcome; f.Verdict == decision.Inconclusive && o.Frozen != nil && o.N < s.N && d.Parameter {
		if f.AtEnd, err = d.ending(o, f.Alpha); err != nil {
			return Record{}, err
		}
	}
	if d.Unordered {
		f.Direction = "" // shares differ in no one direction
		return r, nil
	}
	if f.Outlook, err = d.outlook(p, s); err != nil {
		return Record{}, err
	}
	if f.Verdict == decision.Reject && d.Config.HasParameter() {
		if f.Adjusted, err = d.adjust(p, s.Outcome, prior); err != nil {
			return Record{}, err
		}
	}
	// simple has no estimate, so it has a risk only under a loss that was asked for.
	if withLoss != nil && (d.Config.HasParameter() || withLoss.Config.Loss != nil) {
		f.Risk, err = withLoss.risk(d.reconciled(p))
		if a := f.Adjusted; a != nil && a.Estimate != nil {
			a.RiskBound = withLoss.riskOfEstimate(d.reconciled(p), *a.Estimate)
		}
	}
	return r, err
}

func twoSided(p eprocess.Process, alpha float64) Interval {
	lo, hi := eprocess.Interval(p, eprocess.Both, alpha)
	return Interval{finite(lo), finite(hi)}
}

func (d *design) ending(o *engine.Outcome, alpha float64) (*Ending, error) {
	state, err := d.thaw(o.Frozen)
	if err != nil {
		return nil, err
	}
	p, then := state.(eprocess.Process), Finding{Alpha: alpha}
	d.describeProcess(&then, p)
	return &Ending{then.LogE, then.Estimate, twoSided(d.reconciled(p), alpha)}, nil
}

// reconciled keeps studies that disagree from passing for a precise result.
func (d *design) reconciled(p eprocess.Process) eprocess.Process {
	if len(d.Config.Combine) == 0 && len(d.Config.Earlier) == 0 {
		return p
	}
	return eprocess.Reconcile(p)
}

func (d *design) describeProcess(f *Finding, p eprocess.Process) {
	f.LogE = clampFinite(d.LogE(p))
	if !d.Config.HasParameter() {
		return
	}
	p = d.reconciled(p)
	summary := p.Summary()
	if summary.Known {
		f.Estimate = finite(summary.Estimate)
	}
	f.UnseenShare = summary.Rarest(f.Alpha)
	lo, hi := eprocess.Interval(p, d.Test.Alternative, f.Alpha)
	f.Interval = Interval{finite(lo), finite(hi)}
	if d.Config.Arms != nil {
		f.Arms = &Arms{Control: armOfSummary(summary.Arms[eprocess.Control]), Treatment: armOfSummary(summary.Arms[eprocess.Treatment])}
	}
	if d.Config.Member != nil {
		f.Lift = lift(d.Config, f.Estimate, f.Arms)
	}
}

func armOfSummary(s eprocess.ArmSummary) Arm {
	a := Arm{N: s.N}
	if s.N > 0 && !s.Undefined {
		a.Mean = finite(s.Mean)
	}
	return a
}

// adjust uses the family's prior if there is one. Otherwise it adjusts the process as it was when it crossed,
// since the crossing is what selected it, and adds the data since.
func (d *design) adjust(now eprocess.Process, o *engine.Outcome, prior *selection.Prior) (*Adjusted, error) {
	if prior != nil {
		return adjusted(d.Adjuster.InFamily(now, *prior)), nil
	}
	a, err := d.adjustAlone(now, o)
	return adjusted(a), err
}

func (d *design) adjustAlone(now eprocess.Process, o *engine.Outcome) (selection.Adjusted, error) {
	state, err := d.thaw(o.Frozen)
	if err != nil {
		return selection.Adjusted{}, err
	}
	frozen := state.(eprocess.Process)
	return d.Adjuster.Later(frozen, o.N-engine.StillAtRisk(frozen), o.Alpha, now), nil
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
