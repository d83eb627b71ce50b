// Package result is what users read of the engine: queries, records, their sentences, and blinding.
package result

import (
	"maps"
	"math"
	"time"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/intake"
)

// The types of a Record.
const (
	TypeDecision = "decision"
	TypeState    = "state"
)

// Record is a decision or the state of a hypothesis, as every output carries it. It never holds NaN
// or an infinity: an unknown number or an unbounded end is nil.
type Record struct {
	Type string `json:"type"`
	// ID names a decision for good. A state has the id of the decision that it has reached.
	ID      string `json:"id,omitzero"`
	Monitor string `json:"monitor"`
	// Study and Metric are set for a part of a study.
	Study  string `json:"study,omitzero"`
	Metric string `json:"metric,omitzero"`
	Run    int    `json:"run"`
	// Release is the one that a gate began the run for.
	Release string `json:"release,omitzero"`
	// Hypothesis numbers the hypotheses of a run.
	Hypothesis uint64     `json:"hypothesis"`
	Key        intake.Key `json:"key"`
	N          int64      `json:"n"`
	// Blinded says that everything below is withheld.
	Blinded bool `json:"blinded,omitzero"`
	*Finding
}

// Finding is the part of a record that blinding hides.
type Finding struct {
	Verdict   decision.Verdict `json:"verdict"`
	Direction string           `json:"direction,omitzero"` // "above" or "below" the null
	// Standing is how a state's verdict stands with the present evidence.
	Standing engine.Standing `json:"standing,omitzero"`
	// Withdraws is the id of the decision that this one takes back.
	Withdraws string `json:"withdraws,omitzero"`
	// Withheld says that Reason is why there is no verdict, or for a detector why its silence means nothing.
	Withheld bool `json:"withheld,omitzero"`
	// Reason says why a verdict is invalid, withheld or withdrawn, or that there is no data. Beside an earlier verdict, it
	// is a guard that has fired since.
	Reason string  `json:"reason,omitzero"`
	LogE   float64 `json:"log_e"`
	// Alpha is this hypothesis's share of the monitor's alpha; Interval holds at that level.
	Alpha    float64  `json:"alpha,omitzero"`
	Estimate *float64 `json:"estimate"`
	Interval Interval `json:"interval"`
	// UnseenShare, for a mean, is the share of an arm's values that could be of a kind not seen yet. The interval and
	// the risk hold only if values rarer than this don't matter.
	UnseenShare float64 `json:"unseen_share,omitzero"`
	// TwoSided is the interval with both ends, where the test is one-sided.
	TwoSided *Interval `json:"two_sided_interval,omitzero"`
	// AtEnd is the result when an inconclusive test ended, if data have come since.
	AtEnd *Ending `json:"at_end,omitzero"`
	Arms  *Arms   `json:"arms,omitzero"`
	// Split has the size of every arm of the key, by label, when there are several treatments.
	Split    engine.Split `json:"split,omitzero"`
	Adjusted *Adjusted    `json:"adjusted,omitzero"`
	Risk     *Risk        `json:"risk,omitzero"`
	Change   *Shift       `json:"change,omitzero"`
	Outlook
	// DecidedAt is the n at which a state's verdict was reached.
	DecidedAt int64 `json:"decided_at_n,omitzero"`
	// Time is that of the observation that settled the verdict, when the monitor has fields.time.
	Time time.Time `json:"time,omitzero"`
	Recommendation
}

// Ending is the result of a test at its horizon, or when it was stopped for futility.
type Ending struct {
	LogE     float64  `json:"log_e"`
	Estimate *float64 `json:"estimate"`
	Interval Interval `json:"interval"`
}

// Interval is a lower and an upper end; nil is unbounded.
type Interval [2]*float64

// Tested drops the end that a one-sided test doesn't bound, which is only the end of θ's range.
func (in Interval) Tested(m *config.Monitor) Interval {
	switch m.Test.Alternative {
	case "less":
		in[0] = nil
	case "greater":
		in[1] = nil
	}
	return in
}

// Arms summarises each arm of a comparison.
type Arms struct {
	Control   Arm `json:"control"`
	Treatment Arm `json:"treatment"`
}

// Arm is the size and mean outcome of one arm.
type Arm struct {
	N    int64    `json:"n"`
	Mean *float64 `json:"mean"`
}

// Events is the number of them, where Mean is a share.
func (a Arm) Events() int64 {
	if a.Mean == nil {
		return 0
	}
	return int64(math.Round(*a.Mean * float64(a.N)))
}

// Adjusted is an estimate that allows for having been selected.
type Adjusted struct {
	Method   string   `json:"method"`
	Estimate *float64 `json:"estimate"`
	Interval Interval `json:"interval"`
	Level    float64  `json:"level"`
	// RiskBound is R for this estimate, with E[loss/R] ≤ 1. The loss is the monitor's, or squared where that is a table.
	RiskBound *float64 `json:"risk_bound,omitzero"`
}

// placed fills in where a record of a hypothesis belongs.
func (r Record) placed(d catalog.Definition) Record {
	r.Monitor, r.Run, r.Release = d.Config.Name, d.Run, d.Release
	if member := d.Config.Member; member != nil {
		r.Study, r.Metric = member.Study, member.Metric
	}
	return r
}

// Blind returns the record without anything that compares the arms. It is for states: that a
// decision exists at all reveals that a boundary was crossed. With several treatments, the states of a
// key all come out with the same key and N, so callers keep one of them.
func (r Record) Blind() Record {
	if r.Finding != nil && r.Split != nil {
		r.Key, r.N = maps.Clone(r.Key), 0
		delete(r.Key, "arm")
		for _, size := range r.Split {
			r.N += size
		}
	}
	r.ID, r.Finding, r.Blinded = "", nil, true
	return r
}

// finite returns x, or nil where JSON has no way to write it.
func finite(x float64) *float64 {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return nil
	}
	return &x
}

// clampFinite turns an infinite log e-value into the largest number of its sign.
func clampFinite(x float64) float64 { return min(max(x, -math.MaxFloat64), math.MaxFloat64) }
