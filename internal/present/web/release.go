package web

import (
	"fmt"
	"slices"
	"time"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/api"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/internal/result"
)

// judgeRelease fails a release if any hypothesis does, and passes it only if all that the design expects do.
func judgeRelease(page result.Page, key intake.Key, now time.Time) api.Gate {
	m := page.Config
	if page.ArchivedBy != "" {
		return api.Gate{Verdict: api.Undecided, Reason: "the monitor is archived"}
	}
	answer := api.Gate{Verdict: api.Pass}
	worstFirst := []api.GateVerdict{api.Fail, api.Undecided, api.Pass}
	for _, r := range page.States {
		answer.N += r.N
		verdict, reason := judgeHypothesis(m, r)
		if answer.Reason == "" || slices.Index(worstFirst, verdict) < slices.Index(worstFirst, answer.Verdict) {
			if answer.Verdict, answer.Reason = verdict, reason; len(r.Key) > 0 {
				answer.Reason = r.Key.String() + ": " + reason
			}
		}
	}
	switch expected := expectedHypotheses(m, key); {
	case answer.N == 0:
		answer.Verdict, answer.Reason = api.Undecided, result.NoData
	case answer.Verdict == api.Pass && len(page.States) < expected:
		answer.Verdict, answer.Reason = api.Undecided, fmt.Sprintf("%s for %d of the %d hypotheses", result.NoData, expected-len(page.States), expected)
	}
	if deadline := m.Gate.Deadline; answer.Verdict == api.Undecided && deadline > 0 && now.Sub(page.Started) >= time.Duration(deadline) {
		answer.Verdict, answer.Reason = api.Fail, fmt.Sprintf("still undecided at the deadline of %s: %s", deadline, answer.Reason)
	}
	return answer
}

// expectedHypotheses is how many must be there for a pass. Unless one key is named in full, that is all of them.
func expectedHypotheses(m *config.Monitor, key intake.Key) int {
	if slices.ContainsFunc(m.By, func(field string) bool { _, named := key[field]; return !named }) {
		return m.Family.Size
	}
	return 1 // a key has all its treatments from its first observation
}

func judgeHypothesis(m *config.Monitor, r result.Record) (api.GateVerdict, string) {
	sentence := result.Sentence(m, r)
	switch {
	case r.Verdict == decision.Reject && r.Direction == m.Gate.Worse:
		return api.Fail, sentence
	case r.Verdict == decision.Futile && !m.Gate.TestsForHarm(m.Test.Alternative): // the gain that it needed is ruled out
		return api.Fail, sentence
	case r.Reason != "": // no data, or a guard has fired
		return api.Undecided, r.Reason
	case r.Verdict == decision.Undecided, r.Verdict == decision.Inconclusive:
		return api.Undecided, sentence
	}
	// A verdict is final, but a release can be good at first and break under more traffic.
	lo, hi := m.Test.Margins()
	if in := r.Interval; m.Gate.Worse == "above" && in[0] != nil && *in[0] > hi || m.Gate.Worse == "below" && in[1] != nil && *in[1] < lo {
		return api.Fail, "it passed at first, but the observations since then show that it is worse"
	}
	return api.Pass, sentence
}
