package result

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/plain"
	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/intake"
)

// DoubtText says why a verdict is withheld, and how to mend it.
func DoubtText(c *config.Monitor, key intake.Key, d *engine.Doubt) string {
	rows := rowsByArm(c, key, d)
	switch d.Cause {
	case engine.NoOutcomes:
		return "no outcome is arriving: units enter, and no event of theirs has counted; " +
			"check that `where` does not drop the outcome rows, and that their source is being sent"
	case engine.RunningTotals:
		return fmt.Sprintf("the counts in %s rise with every row, so they look like running totals, and adding them up "+
			"would count each observation many times; set `rows: totals`, or send each period's own counts", c.Fields.Count)
	case engine.MissingCode:
		code := strconv.FormatFloat(d.Value, 'f', -1, 64) // to be pasted, so with no commas
		return fmt.Sprintf("%s is %s in %s, far from all other values, which looks like a code for a missing value; "+
			"list it as `missing: [%s]`, or if it is real set `cap`", c.Outcome(), code, plain.Counted(d.Others, "row"), code)
	case engine.ChangedValues:
		return fmt.Sprintf("known units came again with changed values (%s), so the values that counted were not final; "+
			"set `rows: table` if the whole table is sent again, or a `window` if a unit has many events", rows)
	case engine.Maturing:
		return "many outcomes rose from one upload to the next, so they are exported before they are final, which favours the " +
			"quicker arm; leave them blank until they are, or set fields.entered and a `window`"
	case engine.FilteredRows:
		return fmt.Sprintf("`where` filtered more rows of one arm than of the other (%s), which could have made the "+
			"result; filter only on what is known before assignment", rows)
	case engine.UnlabeledRows:
		return fmt.Sprintf("`where` filtered outcomes of known units (%s), since those rows lack its field; "+
			"move the filter to `assignment.where`", rows)
	case engine.UnknownValues:
		if c.Window != nil && c.Rows == config.Events {
			return fmt.Sprintf("windows that closed with no value (%s) could have made the result; "+
				"if a unit with no event counts as 0, set `assignment`, or send 0 with each assignment", rows)
		}
		return fmt.Sprintf("outcomes that are pending or missing (%s) could have made the result; "+
			"it stands once they are filled in, or the evidence outweighs them", rows)
	}
	if c.Detect != nil {
		return "many recent rows were refused, so a change could go unseen; see the refusals, and mend the rows"
	}
	return fmt.Sprintf("refused rows (%s) could have made the result; see the refusals, mend the rows and send them again", rows)
}

func rowsByArm(c *config.Monitor, key intake.Key, d *engine.Doubt) string {
	if c.Arms == nil {
		return fmt.Sprint(d.Rows[0] + d.Others)
	}
	treatment := c.Arms.Treatment[max(slices.Index(c.Arms.Treatment, key["arm"]), 0)]
	text := fmt.Sprintf("%d in %s, %d in %s", d.Rows[0], c.Arms.Control, d.Rows[1], treatment)
	if d.Others > 0 {
		text += fmt.Sprintf(", %d with no known arm", d.Others)
	}
	return text
}

func withdrawalText(c *config.Monitor, s *engine.Snapshot) string {
	switch {
	case s.Outcome.Why == engine.ByLaterData:
		return "later data contradict it"
	case s.Outcome.Why == engine.ByDoubt && s.Doubt != nil:
		return DoubtText(c, s.Key, s.Doubt)
	}
	return "the corrected data no longer support it"
}
