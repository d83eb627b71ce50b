package engine

import (
	"math"

	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/policy"
)

// Flags is what ranks a monitor among others, beyond its Status. It takes a walk over every hypothesis, so it is asked
// for apart. Blinding must hide it.
type Flags struct {
	// Flagged counts the hypotheses that can't be trusted as they stand.
	Flagged int64 `json:"flagged,omitzero"`
	// Above and Below count the rejections to each side, and Harmed the hypotheses that show harm without one.
	Above  int64 `json:"above,omitzero"`
	Below  int64 `json:"below,omitzero"`
	Harmed int64 `json:"harmed,omitzero"`
	// Answer is that of its study or its gate. Its verdict is Undecided if there is none.
	Answer policy.Answer `json:"answer,omitzero"`
}

// Add adds in what another partition knows of the same monitor.
func (f *Flags) Add(other Flags) {
	f.Flagged, f.Harmed = f.Flagged+other.Flagged, f.Harmed+other.Harmed
	f.Above, f.Below = f.Above+other.Above, f.Below+other.Below
	// Of a gate's shards, one that fails comes before one that waits, and that before one that passes.
	weight := map[decision.Verdict]int{decision.Adopt: 1, decision.Continue: 2, decision.KeepControl: 3}
	if weight[other.Answer.Verdict] > weight[f.Answer.Verdict] {
		f.Answer = other.Answer
	}
}

// Flags has those of every monitor that is kept here, by name. Now and then it calls pause, during which the engine
// may change.
func (e *Engine) Flags(pause func()) map[string]Flags {
	var metrics []*Metric
	for _, s := range e.studies {
		if s.local {
			metrics = append(metrics, s.metrics...)
		}
	}
	all := make(map[string]Flags, len(metrics))
	for _, m := range metrics {
		all[m.design.Config.Name] = m.flags(pause)
	}
	return all
}

func (m *Metric) flags(pause func()) Flags {
	const turnKeys = 4096
	f := Flags{Answer: m.Answer()}
	for i := 0; i < len(m.groups); i++ { // keys may come and go meanwhile
		g := m.groups[i]
		for treatment := range g.hypotheses {
			h := m.at(g, treatment)
			if h.Flagged() {
				f.Flagged++
			}
			switch rejected := h.Verdict() == decision.Reject; {
			case rejected && h.Direction() == eprocess.Above:
				f.Above++
			case rejected && h.Direction() == eprocess.Below:
				f.Below++
			case len(m.design.Config.By) == 0 && h.harmed():
				f.Harmed++
			}
		}
		if (i+1)%turnKeys == 0 {
			pause()
		}
	}
	return f
}

// Flagged reports whether a guard has fired, a verdict is withheld, or later data contradict it.
func (h Hypothesis) Flagged() bool {
	switch {
	case h.Withheld() != nil:
		return true
	case h.metric.design.Detector != nil:
		return false
	case h.outcome == nil: // a guard would have made it invalid
		return false
	}
	return h.outcome.Verdict == decision.Invalid || h.outcome.Contradicted ||
		!h.group.held && h.group.split.Fired() || h.process().Fault() != ""
}

// Direction is the side of a rejection or an alarm, and otherwise Both.
func (h Hypothesis) Direction() eprocess.Side {
	if v := h.Verdict(); v != decision.Reject && v != decision.Alarm || h.metric.design.Unordered {
		return eprocess.Both
	}
	return h.outcome.Direction
}

// Estimate is the plain one, if there is any.
func (h Hypothesis) Estimate() (estimate float64, known bool) {
	if d := h.metric.design; d.Detector != nil || !d.Parameter {
		return 0, false
	}
	s := h.process().Summary()
	return s.Estimate, s.Known && !math.IsNaN(s.Estimate)
}

// harmed reports whether the two-sided interval lies on the worse side of no effect, whatever the test looks for.
func (h Hypothesis) harmed() bool {
	d := h.metric.design
	estimate, known := h.Estimate()
	if !known || d.worse() == eprocess.Both || d.Config.Member != nil {
		return false
	}
	none := d.Config.NoEffect()
	if d.Config.Arms == nil {
		none = d.Test.Null
	}
	return float64(d.worse())*(estimate-none) > 0 &&
		h.process().Evidence(none, eprocess.Both) >= -math.Log(h.metric.family.Level(h.member()))
}
