package result

import (
	"fmt"
	"math"

	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/plain"
)

// explainWait gives the reason of an undecided state whose model holds its verdict back.
func (d *design) explainWait(f *Finding, p eprocess.Process) {
	if f.Verdict != decision.Undecided || f.Reason != "" || !d.Config.HasParameter() {
		return
	}
	if f.Reason = p.Summary().Undefined; f.Reason == "" && d.Test.Rule().Waiting(p) {
		needed := math.Ceil(math.Log(d.Test.Alpha) / math.Log1p(-eprocess.RareShare))
		f.Reason = fmt.Sprintf("the values so far would settle it, but a large one that comes once in %.0f may not have shown; "+
			"wait for %s observations in each arm, or set cap to the largest value that matters",
			1/eprocess.RareShare, plain.Count(int64(needed)))
	}
	f.Withheld = f.Reason != ""
}

// unseenNote says how rare a value a mean's interval and risk could be missing. It is empty for other models.
func unseenNote(f *Finding) string {
	if f.UnseenShare == 0 || f.Estimate == nil || f.UnseenShare > 0.5 {
		return ""
	}
	return fmt.Sprintf(" Values rarer than 1 in %s may not have shown yet.", plain.Count(int64(1/f.UnseenShare)))
}
