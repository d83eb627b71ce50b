package describe

import (
	"cmp"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/plain"
)

func reads(m *config.Monitor) string {
	var t text
	if len(m.Combine) > 0 {
		t.add("The evidence of the monitors %s, multiplied.", plain.List(m.Combine, "and"))
		return t.String()
	}
	t.addOutcome(m)
	t.addUnits(m)
	t.addIf(m.Start == config.Retained, "It starts from the rows that are still retained.")
	t.addIf(len(m.Earlier) > 0, "It starts from the evidence of %s.", plain.Counted(len(m.Earlier), "earlier result"))
	return t.String()
}

// rowsOf gives "the source orders in which age is above 30".
func rowsOf(source string, where config.Where) string {
	var conditions []string
	for _, condition := range where.Conditions() {
		conditions = append(conditions, condition.String())
	}
	if conditions == nil {
		return "the source " + source
	}
	return "the source " + source + " in which " + plain.List(conditions, "and")
}

func (t *text) addOutcome(m *config.Monitor) {
	f := m.Fields
	if column := cmp.Or(f.Value, f.Mean); column != "" {
		t.add("Rows of %s, with the outcome in %s.", rowsOf(m.Source, m.Where), column)
	} else {
		t.add("Rows of %s, each of which is an event.", rowsOf(m.Source, m.Where))
	}
	*t = append(*t, m.Words().Reads...)
	t.addIf(len(m.Missing) > 0, "A value of %s means not known.", plain.List(m.Missing, "or"))
	if m.Cap != nil {
		t.add("An outcome above %s counts as %[1]s.", plain.Exact(*m.Cap))
	}
	switch {
	case m.Rows == config.Totals:
		t.add("A row has running totals over as many observations as %s says, and replaces the earlier ones.", f.Count)
	case f.Count != "" && m.Traits().Exposure:
		t.add("The exposure is in %s.", f.Count)
	case f.Count != "":
		t.add("A row sums up as many observations as %s says.", f.Count)
	}
	t.addIf(f.Mean != "", "It gives their mean.")
	t.addIf(f.Variance != "", "Their sample variance is in %s.", f.Variance)
	t.addIf(f.Squares != "", "The sum of their squares is in %s.", f.Squares)
	t.addIf(f.Duration != "", "The time to the event or to censoring is in %s.", f.Duration)
	t.addIf(f.Entered != "", "The date of randomisation is in %s.", f.Entered)
	t.addIf(f.Ended != "", "The date of the event or of the last contact is in %s.", f.Ended)
}

func (t *text) addUnits(m *config.Monitor) {
	f := m.Fields
	if a := m.Assignment; a != nil {
		t.add("Each %s gets its arm from %s in rows of %s; outcomes of others are left out.",
			f.Unit, a.Fields.Arm, rowsOf(a.Source, a.Where))
	}
	t.addIf(f.Probability != "", "The chance with which it was given its arm is in %s.", f.Probability)
	t.addIf(f.ID != "", "A repeat of %s counts once.", f.ID)
	t.addIf(f.Revision != "", "A row with a higher %s corrects the one with the same %s.", f.Revision, cmp.Or(f.ID, f.Unit))
	t.addIf(f.Retract != "", "A row in which %s is true takes back its %s.", f.Retract, cmp.Or(f.ID, f.Unit))
	switch w := m.Window; {
	case m.Rows == config.Table:
		t.add("Each upload is the whole table so far, with a row for each %s: a blank outcome is pending, "+
			"a changed row is a correction, and a row that has gone is a withdrawal.", f.Unit)
	case w == nil:
		t.addIf(f.Unit != "", "Each %s counts once.", f.Unit)
	default:
		outcome := "the " + w.Aggregate + " of its events"
		if w.Aggregate == config.AggregateAny {
			outcome = "whether it has any event"
		}
		t.add("Each %s gives one outcome, %s within %s, which counts once that window has closed.", f.Unit, outcome, w.Length)
		t.addIf(m.Assignment != nil, "One with no event counts as 0.")
	}
}
