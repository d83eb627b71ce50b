package config

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json"
)

// Rows says what a row of the source is.
type Rows string

// The kinds of row.
const (
	// Events are each new. A config writes "events", or nothing.
	Events Rows = ""
	// Table makes each upload the whole table so far, with a row for each unit.
	Table Rows = "table"
	// Totals are an arm's running totals, which replace its earlier ones.
	Totals Rows = "totals"
)

// The ways in which a window combines a unit's events.
const (
	AggregateMax   = "max"
	AggregateSum   = "sum"
	AggregateFirst = "first"
	AggregateLast  = "last"
	AggregateAny   = "any"
	AggregateCount = "count"
	AggregateMean  = "mean"
)

// Retained is the [Monitor.Start] of a monitor that begins with the rows that its sources still hold.
const Retained = "retained"

// maxCovariates is the most columns that fields.covariate may list.
const maxCovariates = 8

// Assignment says where units get their arm.
type Assignment struct {
	Source string `json:"source,omitzero" doc:"The stream that has the assignments. Default: the monitor's own."`
	Where  Where  `json:"where,omitempty" doc:"Only these rows assign a unit."`
	Fields Fields `json:"fields,omitzero" doc:"The columns of those rows. Default: as in the monitor's fields."`
}

// FieldList is one column or several. One is written as plain text in JSON.
type FieldList []string

// MarshalJSON writes a list of one as its item.
func (l FieldList) MarshalJSON() ([]byte, error) {
	if len(l) == 1 {
		return json.Marshal(l[0])
	}
	return json.Marshal([]string(l))
}

// UnmarshalJSON reads what MarshalJSON writes.
func (l *FieldList) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*l = FieldList{""}
		return json.Unmarshal(data, &(*l)[0])
	}
	return json.Unmarshal(data, (*[]string)(l))
}

// Covariates lists the columns that hold measures from before randomisation.
func (f Fields) Covariates() []string { return f.Covariate }

// Sources lists the streams that the monitor reads: that of its outcomes, then any other that has its assignments.
func (m *Monitor) Sources() []string {
	switch {
	case m.Source == "":
		return nil
	case m.Assignment != nil && m.Assignment.Source != m.Source:
		return []string{m.Source, m.Assignment.Source}
	}
	return []string{m.Source}
}

// Outcome names the outcome in a sentence.
func (m *Monitor) Outcome() string {
	if m.countsEvents() {
		return cmp.Or(m.Fields.Value, m.Source)
	}
	return cmp.Or(m.Fields.Value, m.Fields.Mean, "the outcome")
}

// countsEvents reports whether a unit's outcome is made of its rows themselves, so that they need no value.
func (m *Monitor) countsEvents() bool {
	return m.Window != nil && (m.Window.Aggregate == AggregateAny || m.Window.Aggregate == AggregateCount)
}

func (m *Monitor) fillRowDefaults() {
	if m.Rows == "events" {
		m.Rows = Events
	}
	orDefault(&m.Source, m.Name)
	if m.Fields.Mean == "" && !m.countsEvents() {
		orDefault(&m.Fields.Value, "value")
	}
	if m.Arms != nil {
		orDefault(&m.Fields.Arm, "arm")
	}
	if a, f := m.Assignment, m.Fields; a != nil {
		orDefault(&a.Source, m.Source)
		orDefault(&a.Fields.Unit, f.Unit)
		orDefault(&a.Fields.Arm, f.Arm)
		orDefault(&a.Fields.Time, f.Time)
		orDefault(&a.Fields.Entered, f.Entered)
		orDefault(&a.Fields.Stratum, f.Stratum)
		orDefault(&a.Fields.Probability, f.Probability)
		if a.Fields.Covariate == nil {
			a.Fields.Covariate = f.Covariate
		}
	}
}

func (m *Monitor) checkRows(p problems) {
	f, traits := m.Fields, m.Traits()
	p.only(m.Detect == nil || m.Rows != Table, "to a test: a detector can't take back an alarm when a row changes",
		"rows")
	switch {
	case m.Rows == Table && f.Unit == "":
		p.add("rows", "table needs to know whose row is whose: set fields.unit")
	case m.Rows == Totals && f.Count == "":
		p.add("rows", "totals needs to know how many observations a total covers: set fields.count")
	}
	p.only(m.Rows == Events, "to rows: events", "fields.retract", "fields.revision")
	p.only(m.Rows == Events || f.Entered != "", "to rows: events, or to a table with fields.entered", "window")
	p.only(m.Expire == 0, "without expire, which forgets a key's evidence", "fields.retract", "fields.revision")
	p.only(m.Rows != Table, "to rows that go on arriving, and a table says which keys there are", "expire")
	if m.Rows == Table && m.Live() {
		p.add("rows", "a table of survival needs fields.duration, or fields.entered and fields.ended")
	}
	p.only(m.Rows != Totals, "to rows that are about single units, and these are totals",
		"fields.unit", "fields.probability", "fields.covariate", "fields.entered", "assignment")
	p.only(f.ID != "" || f.Unit != "", "with fields.id or fields.unit, which say what a row is about",
		"fields.retract", "fields.revision")
	p.only(m.Arms != nil, "to a monitor with arms", "fields.stratum", "fields.probability", "assignment")
	p.only(m.Detect == nil, "to a test, and this monitor has detect",
		"fields.stratum", "fields.probability", "fields.entered", "fields.retract", "fields.revision")
	p.only(f.Unit != "", "with fields.unit", "fields.entered", "assignment")
	if f.Ended != "" && (f.Entered == "" || f.Duration != "") {
		p.add("fields.ended", "goes with fields.entered, in place of fields.duration")
	}

	p.only(f.Count != "", "with fields.count", "fields.variance", "fields.squares", "fields.mean")
	p.only(traits.FreeSpread, "to a model that learns the spread from the data, such as mean or t",
		"fields.variance", "fields.squares")
	p.only(f.Variance == "", "without fields.variance, which says the same", "fields.squares")
	p.only(f.Mean == "", "without fields.mean, which takes its place", "fields.value")
	p.only(m.Window == nil, "without a window, which makes one observation of a unit", "fields.mean")

	p.only(len(m.Kind().Reading().Outcomes) == 0 && !traits.Binary, "to an outcome that is a number", "cap")
	p.only(f.Count == "" || traits.Exposure, "to single observations, and with fields.count a row is a sum", "cap")
	p.distinct("missing", m.Missing)
	p.distinct("fields.covariate", f.Covariate)
	if len(f.Covariate) > maxCovariates {
		p.add("fields.covariate", "can list at most %d fields", maxCovariates)
	}
	if f.Value != "" && slices.Contains(f.Covariate, f.Value) {
		p.add("fields.covariate", "%q is also fields.value: name a measure from before randomisation", f.Value)
	}
	if f.Stratum != "" && (f.Stratum == f.Arm || f.Stratum == f.Value || f.Stratum == f.Unit) {
		p.add("fields.stratum", "%q is also the arm, the outcome or the unit: name a group that holds both arms, such as the centre", f.Stratum)
	}
	m.Where.check(p.in("where"))
	if m.Assignment != nil {
		m.Assignment.check(p.in("assignment"), m)
	}
}

func (a *Assignment) check(p problems, m *Monitor) {
	if p.given("source") {
		checkName(p, "source", a.Source)
	}
	a.Where.check(p.in("where"))
	p.in("fields").only(false, "to the rows that have outcomes, under the monitor's own fields",
		"value", "count", "duration", "denominator", "variance", "squares", "mean", "ended")
	if !slices.Equal(a.Fields.Covariate, m.Fields.Covariate) && len(a.Fields.Covariate) != len(m.Fields.Covariate) {
		p.add("fields.covariate", "must list as many fields as the monitor's own fields.covariate: name them there")
	}
}
