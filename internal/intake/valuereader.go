package intake

import (
	"math"
	"slices"
	"strconv"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/stream/row"
)

// valueReader reads what a row says for one metric.
type valueReader struct {
	*Metric
	where                                      filter
	value, count, duration, ended, denominator column
	variance, squares                          column
	covariates                                 []column
	more                                       [8]float64 // room for those after the first
	// isMean says that value is the mean of the row's observations, not their sum.
	isMean bool
	// labelOnly says that the outcome is one of the model's own labels and no more, and so needs no check.
	labelOnly bool
	// assignsOnly is set for rows that can have no outcome.
	assignsOnly bool

	outcomes     *labelSet // for values that are labels
	unknown      *labelSet // the `missing` codes
	unknownCodes []float64 // those of them that are numbers
}

func newValueReader(m *Metric, f config.Fields, where config.Where, position locate) *valueReader {
	r := &valueReader{
		Metric: m, where: newFilter(where, position), value: position.column(f.Value), isMean: f.Mean != "",
		count: position.column(f.Count), duration: position.column(f.Duration), ended: position.column(f.Ended),
		denominator: position.column(f.Denominator), variance: position.column(f.Variance), squares: position.column(f.Squares),
	}
	if r.isMean {
		r.value = position.column(f.Mean)
	}
	for _, name := range f.Covariates() {
		r.covariates = append(r.covariates, position.column(name))
	}
	var outcomes []string
	for _, label := range m.design.Outcomes {
		outcomes = append(outcomes, label.Text)
	}
	if outcomes != nil {
		r.outcomes = newLabelSet(outcomes)
		r.labelOnly = !m.design.Survival && f.Count == "" && f.Denominator == "" && f.Covariate == nil
	}
	if codes := m.config.Missing; len(codes) > 0 {
		r.unknown = newLabelSet(codes)
		for _, code := range codes {
			if x, err := strconv.ParseFloat(code, 64); err == nil {
				r.unknownCodes = append(r.unknownCodes, x)
			}
		}
	}
	return r
}

// coded reports whether a cell holds one of the values that mean "not known".
func (r *valueReader) coded(c column, in *row.Row) bool {
	if r.unknown == nil || c.blank(in) {
		return false
	}
	cell := &in.Cells[c.at]
	if x, err := cell.Float(); err == nil {
		return slices.Contains(r.unknownCodes, x)
	}
	return r.unknown.index(cell.Text) != absent
}

// lacksOutcome reports whether a column that it needs is not known. Only a unit can wait for a blank to be filled.
func (r *valueReader) lacksOutcome(in *input) bool {
	waits := r.population.waits
	if !waits && r.unknown == nil {
		return false
	}
	// A status with no date or duration is a fault: left pending, the survivors of an export would go uncounted.
	for _, c := range [...]*column{&r.value, &r.denominator} {
		if c.used() && (waits && c.blank(in.row) || r.unknown != nil && r.coded(*c, in.row)) {
			return true
		}
	}
	return r.coded(r.duration, in.row)
}

// read fills v. With isEvent false, the row gives no more than covariates.
func (r *valueReader) read(v *value, in *input, isEvent bool) (f *Fault) {
	for i, c := range r.covariates {
		x := eprocess.Blank()
		if !c.blank(in.row) && !r.coded(c, in.row) {
			if x, f = c.number(in.row); f != nil {
				return f
			}
		}
		if i == 0 {
			v.Covariate, v.MoreCovariates = x, r.more[:0]
		} else {
			v.MoreCovariates = append(v.MoreCovariates, x)
		}
	}
	if !isEvent || r.lacksOutcome(in) {
		return nil
	}
	if f = r.readOutcome(v, in.row); f != nil {
		if f.Code == ReasonBadValue {
			f.Text += "; if it means not known, list it under `missing`"
		}
		return f
	}
	if v.known = r.labelOnly; v.known {
		return nil
	}
	if r.count.used() {
		if f = r.readSummary(v, in.row); f != nil {
			return f
		}
	}
	if r.denominator.used() {
		if v.Denominator, f = r.denominator.number(in.row); f != nil {
			return f
		}
	}
	if r.design.Survival {
		if f = r.readFollowUp(v, in); f != nil {
			return f
		}
	}
	if v.known = true; r.config.Window != nil && r.population.kind != table {
		return r.checkEvent(v, &in.head)
	}
	if r.cap(&v.Observation); r.isEmpty(&v.Observation) {
		return nil
	}
	return r.check(v.Observation, &in.head)
}

func (r *valueReader) readOutcome(v *value, in *row.Row) (f *Fault) {
	switch {
	case !r.value.used():
		v.Value = 1
		return nil
	case r.outcomes == nil:
		v.Value, f = r.value.number(in)
		return f
	case r.value.blank(in):
		return r.value.missing()
	}
	cell := &in.Cells[r.value.at]
	if thresholds := r.design.Thresholds; thresholds != nil {
		if x, err := cell.Float(); err == nil {
			if value, found := thresholds.Value(x); found {
				v.Value = value
				return nil
			}
		}
	}
	i := r.outcomes.index(cell.Text)
	if i == absent {
		// Spreadsheets and data frames write 1 as 1.0.
		if x, err := cell.Float(); err == nil && x == math.Trunc(x) && x >= 0 && x <= 9 {
			i = r.outcomes.index([]byte{'0' + byte(x)})
		} else if err == nil && r.countsEvents() {
			v.Value = x
			return nil
		}
	}
	if i == absent {
		f = faultf(ReasonBadValue, "%s %.60q is not one of %s", r.value.name, cell.Text, r.outcomes)
		if hint := r.design.LabelHint; hint != "" {
			f.Text += "; " + hint
		}
		return f
	}
	v.Value, v.Entry = r.design.Outcomes[i].Value, r.design.Outcomes[i].Entry
	return nil
}

// readSummary reads a row that stands for many observations.
func (r *valueReader) readSummary(v *value, in *row.Row) (f *Fault) {
	if v.Count, f = r.count.number(in); f != nil {
		return f
	}
	if r.isMean {
		if v.Value *= v.Count; r.design.Binary || r.design.Exposure {
			v.Value = math.Round(v.Value) // a rate is exported to a few digits
		}
	}
	if v.Count == 0 && v.Value != 0 && r.outcomes == nil {
		return faultf(ReasonBadValue, "%s is 0, so %s must be 0 too", r.count.name, r.value.name)
	}
	return r.readSpread(v, in)
}

func (r *valueReader) readSpread(v *value, in *row.Row) (f *Fault) {
	switch {
	case v.Count <= 1: // one observation has no variance, and warehouses leave it blank
	case r.variance.used():
		v.Variance, f = r.variance.number(in)
	case r.squares.used():
		squares, f := r.squares.number(in)
		if f != nil {
			return f
		}
		var err error
		if v.Variance, err = eprocess.VarianceFromSquares(v.Count, v.Value, squares); err != nil {
			return &Fault{ReasonBadValue, r.squares.name + ": " + err.Error()}
		}
	}
	return f
}

// checkEvent refuses an event that no window could hold.
func (r *valueReader) checkEvent(v *value, h *head) *Fault {
	// A sum is checked as a whole, and its exposure may come with a later event.
	if r.countsEvents() || r.config.Window.Aggregate == config.AggregateSum && r.outcomes == nil && v.Count >= 0 {
		return nil
	}
	o := v.Observation
	if r.cap(&o); r.isEmpty(&o) {
		return nil
	}
	return r.check(o, h)
}

// countsEvents reports whether a unit's outcome is made of its rows themselves.
func (m *Metric) countsEvents() bool {
	w := m.config.Window
	return w != nil && (w.Aggregate == config.AggregateAny || w.Aggregate == config.AggregateCount)
}

func (m *Metric) cap(o *eprocess.Observation) {
	if limit := m.config.Cap; limit != nil {
		o.Value = min(o.Value, *limit)
	}
}

func (m *Metric) isEmpty(o *eprocess.Observation) bool {
	return o.Count == 0 && m.config.Fields.Count != ""
}

// check applies the model's own limits to an outcome.
func (m *Metric) check(o eprocess.Observation, h *head) *Fault {
	if h.describe(&o); !h.enters && m.config.Fields.Probability != "" {
		o.Probability = 0.5 // it comes with the assignment
	}
	var err error
	if d := m.design; d.Detector != nil {
		err = d.Detector.Check(o)
	} else {
		err = d.Model.Check(o)
	}
	if err != nil {
		return &Fault{ReasonBadValue, m.config.Outcome() + ": " + err.Error()}
	}
	return nil
}
