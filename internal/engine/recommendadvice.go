package engine

import (
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/base/canonical"
	"github.com/monitord/monitord/internal/base/codec"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/policy"
)

// Advice is the answer of a study or a gate at one moment, detached from the engine like a Snapshot.
type Advice struct {
	policy.Answer `json:"answer"`
	N             int64 `json:"n"`
	// ID, DecidedAt and Time are those of the last decision, if there has been one.
	ID        string    `json:"id,omitzero"`
	DecidedAt int64     `json:"decided_at,omitzero"`
	Time      time.Time `json:"time,omitzero"`
	// Kept are the hypotheses that the answer rests on, as they stood when it was given.
	Kept []Snapshot `json:"kept,omitempty"`
	// Metrics are a study's as they stand. Segments are filled only for a query.
	Metrics  []MetricSnapshots `json:"metrics,omitempty"`
	Segments []MetricSnapshots `json:"segments,omitempty"`
	// Checked is how many hypotheses a monitor's gate looked at, of the Expected that must pass.
	Checked  int `json:"checked,omitzero"`
	Expected int `json:"expected,omitzero"`
	// Late says that the gate's deadline has passed.
	Late bool `json:"late,omitzero"`
}

// MetricSnapshots are all the hypotheses of one metric, by key and then by treatment.
type MetricSnapshots struct {
	Definition catalog.Definition `json:"definition"`
	Snapshots  []Snapshot         `json:"snapshots"`
	// Waiting marks, for a secondary metric, the treatments for which it has no alpha yet.
	Waiting []bool `json:"waiting,omitempty"`
}

// Expect holds a pass back until so many hypotheses have been checked.
func (a *Advice) Expect(hypotheses int) {
	if a.Expected = hypotheses; a.Checked < hypotheses {
		a.Answer = a.Hold(policy.Unseen)
	}
}

// Join adds in the answer of another shard of the same gate.
func (a *Advice) Join(other Advice) {
	n, checked := a.N+other.N, a.Checked+other.Checked
	if other.Worse(a.Answer) || a.Checked == 0 {
		*a = other
	}
	a.N, a.Checked = n, checked
}

func (a *adviser) snapshots(metrics []*Metric) (list []MetricSnapshots) {
	if !a.isStudy() {
		return nil
	}
	for _, m := range metrics {
		all := MetricSnapshots{Definition: m.Definition()}
		for _, g := range m.groups {
			for treatment := range g.hypotheses {
				all.Snapshots = append(all.Snapshots, m.at(g, treatment).Snapshot())
				if m.design.Config.Role() == config.Secondary {
					all.Waiting = append(all.Waiting, !m.at(g, treatment).hasAlpha())
				}
			}
		}
		list = append(list, all)
	}
	return list
}

// Advice returns the run of a study, or of a monitor with a gate, and its answer as of now. The answer is nil if it is
// kept in another partition. For a monitor, chosen may pick the hypotheses to answer for.
func (e *Engine) Advice(name string, chosen func(Hypothesis) bool, now time.Time) (catalog.Definition, *Advice, error) {
	a := e.advisers.byName[name]
	if a == nil {
		return catalog.Definition{}, nil, fmt.Errorf("%w: no study or gate is named %.80q", catalog.ErrNotFound, name)
	} else if !a.metrics[0].study.local {
		return a.definition(), nil, nil
	}
	last := a.Last
	if chosen != nil && !last.Overdue {
		last = Advice{Answer: policy.Answer{Passed: last.Passed}}
	}
	advice := a.judge(chosen, last.Answer, max(codec.Nanos(now), e.now))
	// The answer is the one in the log, even if the data have since earned a look. Only a deadline needs no look.
	if chosen == nil && advice.News(last.Answer) && !advice.Overdue {
		advice.Answer = last.Answer
	}
	if advice.News(last.Answer) || advice.Verdict == decision.Continue {
		advice.Kept = a.keep(chosen, advice.Answer)
	} else {
		advice.ID, advice.DecidedAt, advice.Time, advice.Kept = last.ID, last.DecidedAt, last.Time, last.Kept
	}
	advice.Metrics, advice.Segments = a.snapshots(a.metrics), a.snapshots(a.segments)
	return a.definition(), &advice, nil
}

// Answer is that of the metric's study or gate. Its verdict is Undecided if there is none here.
func (m *Metric) Answer() policy.Answer {
	if m.adviser == nil {
		return policy.Answer{}
	}
	return m.adviser.Last.Answer
}

// appendAdvisers appends the memory of each adviser that has changed, or of all.
func (e *Engine) appendAdvisers(b []byte, all bool) []byte {
	for _, a := range e.advisers.all {
		if a.Run != 0 && (a.changed || all) {
			b = codec.AppendBytes(codec.AppendBytes(append(b, entryAdviser), a.name), canonical.JSON(a.memory))
		}
		a.changed = false
	}
	return b
}

func (e *Engine) loadAdviser(in *codec.Decoder) {
	a := &adviser{name: string(in.Bytes())}
	if json.Unmarshal(in.Bytes(), &a.memory) != nil {
		in.Fail()
	}
	if e.advisers.byName == nil {
		e.advisers.byName = map[string]*adviser{}
	}
	e.advisers.byName[a.name] = a
}

// resumeAdvisers gives the gates of format 1, which stored no answers, theirs. That is no decision.
func (e *Engine) resumeAdvisers() {
	for _, a := range e.advisers.all {
		if a.Run == 0 {
			a.stir()
		}
	}
	e.advise()
	e.output.Decisions = nil
}

// Gate is Pass or Fail once the metric's gate has answered. One shard of several knows only of a failure.
func (m *Metric) Gate() decision.Verdict {
	if answer := m.Answer().Gate(); m.design.Config.Gate != nil && (answer == decision.Fail || m.design.shards == 1) {
		return answer
	}
	return decision.Undecided
}
