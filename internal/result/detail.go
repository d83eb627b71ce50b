package result

import (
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
	// Posterior is the capped e-posterior, over the values that it doesn't all but rule out.
	Posterior []Density `json:"posterior,omitzero"`
}

// Moment is a hypothesis at an earlier size.
type Moment struct {
	N        int64     `json:"n"`
	Received time.Time `json:"received,omitzero"`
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
		detail.Trail = append(detail.Trail, Moment{point.N, point.Received, f.LogE, f.Estimate, f.Interval})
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
	add := func(n int64, state []byte) {
		i, found := slices.BinarySearchFunc(points, n, func(p engine.Point, n int64) int { return int(p.N - n) })
		if found {
			points[i].State = state
		} else {
			points = slices.Insert(points, i, engine.Point{N: n, State: state})
		}
	}
	if o := s.Outcome; o != nil && o.Frozen != nil {
		add(o.N, o.Frozen)
	}
	add(s.N, s.State)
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
