package result

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/eprocess/detect"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/selection"
)

// Detail is all that there is to plot about one hypothesis.
type Detail struct {
	Record Record `json:"record"`
	// Decision is the hypothesis as it stood when it was rejected, with no adjustment or risk.
	Decision *Record `json:"decision,omitzero"`
	// LogThreshold is the log_e at which it is, or was, rejected or alarmed.
	LogThreshold float64 `json:"log_threshold"`
	// Trail ends with the present. Its intervals are at the record's alpha.
	Trail []Moment `json:"trail"`
	// Series is the latest part of what a detector watches, if it keeps that.
	Series []SeriesPoint `json:"series,omitzero"`
	// Parts are those of a combination, and Heterogeneity the log e-value against their having one θ.
	Parts         []Part  `json:"combined,omitempty"`
	Heterogeneity float64 `json:"heterogeneity_log_e,omitzero"`
	// Posterior is the capped e-posterior, over the values that it doesn't all but rule out.
	Posterior []Density `json:"posterior,omitzero"`
}

// Part is what one of the combined monitors shows by itself.
type Part struct {
	Monitor  string   `json:"monitor"`
	N        int64    `json:"n"`
	Estimate *float64 `json:"estimate"`
	Interval Interval `json:"interval"`
}

func (d *Detail) addParts(names []string, processes []eprocess.Process) {
	processes = processes[:len(names)]
	for i, p := range processes {
		summary := p.Summary()
		part := Part{Monitor: names[i], N: summary.N, Interval: twoSided(p, d.Record.Alpha)}
		if summary.Known {
			part.Estimate = finite(summary.Estimate)
		}
		d.Parts = append(d.Parts, part)
	}
	d.Heterogeneity = clampFinite(selection.Heterogeneity(processes))
}

// Moment is a hypothesis at an earlier size.
type Moment struct {
	N        int64     `json:"n"`
	Events   int64     `json:"events,omitzero"` // in survival
	Received time.Time `json:"received,omitzero"`
	Time     time.Time `json:"time,omitzero"` // the rows' own
	LogE     float64   `json:"log_e"`
	Estimate *float64  `json:"estimate"`
	Interval Interval  `json:"interval"`
}

// Density is the e-posterior of one value of θ.
type Density struct {
	Theta float64 `json:"theta"`
	Value float64 `json:"value"`
}

const (
	curvePoints = 161
	// curveFloor is the e-posterior, as a share of alpha, at which the curve ends.
	curveFloor = 0.02
)

// Detail renders the view of a query for one hypothesis. It has a trail if the query asked for history.
func (r *Renderer) Detail(v View) (Detail, error) {
	if len(v.Snapshots) != 1 {
		return Detail{}, fmt.Errorf("%w: there is no such hypothesis", catalog.ErrNotFound)
	}
	d, err := r.design(v.Definition)
	if err != nil {
		return Detail{}, err
	}
	s := &v.Snapshots[0].Snapshot
	record, err := d.record(v.Definition, s, v.Priors[s.Shard], d)
	if err != nil {
		return Detail{}, err
	}
	record.Gate = v.Gate
	detail := Detail{Record: record, LogThreshold: s.LogThreshold}
	if record.Change != nil {
		detail.LogThreshold = record.Change.LogThreshold
	}
	var state engine.State
	if o := s.Outcome; o != nil && o.Frozen != nil {
		if state, err = d.thaw(o.Frozen); err != nil {
			return Detail{}, err
		}
		then := record
		then.Type, then.N = TypeDecision, o.N
		then.Finding = &Finding{Verdict: o.Verdict, Direction: record.Direction, Alpha: o.Alpha, Time: o.Time}
		d.describeProcess(then.Finding, state.(eprocess.Process))
		detail.Decision = &then
	}
	for _, point := range trail(s) {
		if state, err = d.thaw(point.State); err != nil {
			return Detail{}, err
		}
		f := Finding{Alpha: s.Alpha}
		if detector, ok := state.(*detect.Detector); ok {
			d.describeDetector(&f, detector.Status(), nil)
		} else {
			d.describeProcess(&f, state.(eprocess.Process))
		}
		moment := Moment{N: point.N, Received: point.Received, Time: point.Time, LogE: f.LogE, Estimate: f.Estimate, Interval: f.Interval}
		if d.Survival && f.Arms != nil {
			moment.Events = f.Arms.Control.Events() + f.Arms.Treatment.Events()
		}
		detail.Trail = append(detail.Trail, moment)
	}
	if d.Survival {
		slices.SortStableFunc(detail.Trail, func(a, b Moment) int { return cmp.Compare(a.Events, b.Events) })
	}
	if pool, ok := state.(*eprocess.Pool); ok && d.Parameter {
		detail.addParts(d.Config.Combine, pool.Parts())
	}
	detail.Series = d.series(state)
	if p, ok := state.(eprocess.Process); ok && d.Config.HasParameter() {
		detail.Posterior = posteriorCurve(d.reconciled(p), s.Alpha, d.Test.Null)
	}
	return detail, nil
}

// trail is the history with the moment of rejection and the present put in.
func trail(s *engine.Snapshot) []engine.Point {
	points := slices.Clone(s.History)
	has := func(state []byte) func(engine.Point) bool {
		return func(p engine.Point) bool { return bytes.Equal(p.State, state) }
	}
	if o := s.Outcome; o != nil && o.Frozen != nil && !slices.ContainsFunc(points, has(o.Frozen)) && !bytes.Equal(o.Frozen, s.State) {
		i := slices.IndexFunc(points, func(p engine.Point) bool { return p.N > o.N })
		if i < 0 {
			i = len(points)
		}
		points = slices.Insert(points, i, engine.Point{N: o.N, State: o.Frozen})
	}
	if len(points) == 0 || !has(s.State)(points[len(points)-1]) {
		points = append(points, engine.Point{N: s.N, State: s.State})
	}
	return points
}

// posteriorCurve always takes in the null, so that a plot shows how far from it the evidence lies.
func posteriorCurve(p eprocess.Process, alpha, null float64) []Density {
	summary := p.Summary()
	if !summary.Known {
		return nil
	}
	lo, hi := eprocess.Interval(p, eprocess.Both, alpha*curveFloor)
	reach := 8 * summary.StdErr
	if !(reach > 0) || math.IsInf(reach, 0) {
		reach = max(1, 2*math.Abs(summary.Estimate))
	}
	lo, hi = max(lo, summary.Estimate-reach), min(hi, summary.Estimate+reach)
	if finite(hi-lo) == nil || lo >= hi {
		return nil
	}
	thetas := append(floats.Span(make([]float64, curvePoints), lo, hi), null)
	slices.Sort(thetas)
	curve := make([]Density, len(thetas))
	for i, theta := range thetas {
		curve[i] = Density{theta, decision.Capped.At(p, theta)}
	}
	return curve
}
