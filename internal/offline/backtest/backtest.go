// Package backtest shows what a detector would have done in the past, beside what an alerting rule would have.
package backtest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/eprocess/detect"
	"github.com/monitord/monitord/internal/base/canonical"
	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/internal/result"
)

// TracedKeys is how many keys have their series kept for a chart. All have their pages counted.
const TracedKeys = 200

// Backtest collects a monitor's values and decisions, and a rule's alerts.
type Backtest struct {
	Monitor *config.Monitor
	Rule    *Rule // nil if there is none
	// From and To are the times of the first value and the last.
	From, To time.Time

	series  map[string]*Series
	byID    map[uint64]*Series // of the hypotheses
	traced  int
	records []result.Record
}

// Series is what happened to one key.
type Series struct {
	Key    intake.Key
	Values int64
	Trace  Trace
	// Alarms are the monitor's, and Alerts the rule's.
	Alarms, Alerts Episodes

	latest    time.Time
	threshold pending
}

// Episode is one page, and how long it went on.
type Episode struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
	// Firing says that it had not ended when the data did.
	Firing  bool   `json:"firing,omitzero"`
	Summary string `json:"summary,omitzero"`
}

// Episodes are in order of their starts.
type Episodes []Episode

// Firing is the time during which any was firing.
func (episodes Episodes) Firing() (total time.Duration) {
	var covered time.Time
	for _, e := range episodes {
		if e.End.After(covered) {
			total += min(e.End.Sub(e.Start), e.End.Sub(covered))
			covered = e.End
		}
	}
	return total
}

// New refuses a monitor that raises no alarms.
func New(m *config.Monitor, rule *Rule) (*Backtest, error) {
	switch {
	case m.Detect == nil:
		return nil, fmt.Errorf("monitor %q is a test, and raises no alarms: replay runs it over a file", m.Name)
	case m.Blinded:
		return nil, fmt.Errorf("monitor %q is blinded, and a backtest would show its values", m.Name)
	}
	return &Backtest{Monitor: m, Rule: rule, series: map[string]*Series{}, byID: map[uint64]*Series{}}, nil
}

func (b *Backtest) of(key intake.Key) *Series {
	id := string(canonical.JSON(key))
	s := b.series[id]
	if s == nil {
		s = &Series{Key: key}
		b.series[id] = s
	}
	return s
}

// OnValue is for engine.Options.
func (b *Backtest) OnValue(h engine.Hypothesis, p detect.Point) {
	s := b.byID[h.ID()]
	if p.N == 1 {
		// A key that has expired comes back as a new hypothesis. A file that turns out to need sorting is read again.
		s = b.of(maps.Collect(h.KeyValues()))
		if b.byID[h.ID()] = s; s.Values == 0 && b.traced < TracedKeys {
			b.traced++
			s.Trace.width = 1
		} else if s.Values > 0 && (b.Monitor.Expire == 0 || !p.Time.After(s.latest)) {
			*s = Series{Key: s.Key, Trace: Trace{width: min(s.Trace.width, 1)}}
		}
	}
	s.latest = p.Time
	s.Values++
	if s.Trace.add(p); b.From.IsZero() || p.Time.Before(b.From) {
		b.From = p.Time
	}
	if p.Time.After(b.To) {
		b.To = p.Time
	}
	if b.Rule != nil && b.Rule.threshold != nil {
		s.threshold.step(b.Rule, p.Time, b.Rule.threshold(p.Value), &s.Alerts)
	}
}

// OnDecision takes the monitor's decisions in order. It may run beside OnValue.
func (b *Backtest) OnDecision(r result.Record) error {
	b.records = append(b.records, r)
	return nil
}

// Finish returns the keys, those with the most pages first.
func (b *Backtest) Finish() []*Series {
	for _, r := range b.records {
		s := b.of(r.Key)
		if last := len(s.Alarms) - 1; last >= 0 && s.Alarms[last].Firing {
			s.Alarms[last].End, s.Alarms[last].Firing = r.Time, false
		}
		if r.Verdict == decision.Alarm {
			s.Alarms = append(s.Alarms, Episode{Start: r.Time, Firing: true, Summary: result.Sentence(b.Monitor, r)})
		}
	}
	b.records = nil
	all := slices.Collect(maps.Values(b.series))
	for _, s := range all {
		for _, episodes := range []Episodes{s.Alarms, s.Alerts} {
			slices.SortStableFunc(episodes, func(a, b Episode) int { return a.Start.Compare(b.Start) })
			for i := range episodes {
				if e := &episodes[i]; e.Firing {
					e.End = slices.MaxFunc([]time.Time{e.Start, b.To}, time.Time.Compare)
				}
			}
		}
	}
	slices.SortFunc(all, func(a, b *Series) int {
		return cmp.Or(len(b.Alarms)+len(b.Alerts)-len(a.Alarms)-len(a.Alerts), cmp.Compare(a.Key.String(), b.Key.String()))
	})
	return all
}

// Total adds up the pages and the time spent firing, of the monitor and of the rule.
type Total struct {
	Pages, RulePages   int
	Firing, RuleFiring time.Duration
}

// Sum adds up some keys.
func Sum(series ...*Series) (t Total) {
	for _, s := range series {
		t = Total{t.Pages + len(s.Alarms), t.RulePages + len(s.Alerts), t.Firing + s.Alarms.Firing(), t.RuleFiring + s.Alerts.Firing()}
	}
	return t
}

// Length writes a time spent firing, to the nearest second.
func Length(d time.Duration) string {
	const day = 24 * time.Hour
	d = d.Round(time.Second)
	if d > day && d%day != 0 {
		return config.Duration(d-d%day).String() + config.Duration(d%day).String()
	}
	return config.Duration(d).String()
}
