package config

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/monitord/monitord/internal/base/suggest"
)

// MaxPhases is the most changes of allocation in one run.
const MaxPhases = 1000

// Phase is an allocation from some time on. It has an Allocation or Shares, as Arms has.
type Phase struct {
	From       Instant            `json:"from,omitzero" doc:"From when it holds, by the time at which units are assigned."`
	Allocation float64            `json:"allocation,omitzero" doc:"The share of units that get a treatment, split equally among them."`
	Shares     map[string]float64 `json:"shares,omitempty" doc:"In place of allocation: each arm's share. An arm that is left out gets none."`
}

// Instant is a time, written as in 2026-03-02T09:00:00Z, or a date, which begins at midnight UTC.
type Instant time.Time

// UnmarshalText reads a time with its offset, or a date.
func (t *Instant) UnmarshalText(text []byte) error {
	for _, layout := range []string{time.RFC3339Nano, time.DateOnly} {
		parsed, err := time.Parse(layout, string(text))
		if err == nil && parsed.Year() >= 1700 && parsed.Year() <= 2200 {
			*t = Instant(parsed.UTC())
			return nil
		}
	}
	return fmt.Errorf("%.64q is not a time: write it as 2026-03-02T09:00:00Z, or as a date", text)
}

// MarshalText writes the time in UTC.
func (t Instant) MarshalText() ([]byte, error) { return time.Time(t).UTC().MarshalText() }

// IsZero reports whether no time was given.
func (t Instant) IsZero() bool { return time.Time(t).IsZero() }

// Initial is the allocation before any phase.
func (a *Arms) Initial() Phase {
	if a.Shares != nil {
		return Phase{Shares: a.Shares}
	}
	return Phase{Allocation: a.Allocation}
}

// SharesIn lists the arms' shares in a phase, control first. They sum to 1.
func (a *Arms) SharesIn(p Phase) []float64 {
	if n := len(a.Treatment); p.Shares == nil {
		return append([]float64{1 - p.Allocation}, slices.Repeat([]float64{p.Allocation / float64(max(n, 1))}, n)...)
	}
	var shares []float64
	total := 0.0
	for _, label := range a.Labels() {
		shares, total = append(shares, p.Shares[label]), total+p.Shares[label]
	}
	for i := range shares {
		shares[i] /= max(total, leastShare)
	}
	return shares
}

// leastShare is the smallest share, other than none, that an arm can have.
const leastShare = 1e-6

// pairAllocation is the share of a usual treatment in its comparison with the control. It tunes the test.
func pairAllocation(shares []float64) float64 {
	treatments := slices.DeleteFunc(slices.Clone(shares[1:]), func(share float64) bool { return share == 0 })
	if len(treatments) == 0 || shares[0] == 0 {
		return 0.5
	}
	slices.Sort(treatments)
	median := treatments[len(treatments)/2]
	return median / (shares[0] + median)
}

// ParsePhase reads a change of allocation, in YAML or JSON, which may leave out its time. [Arms.CheckPhase] checks it.
func ParsePhase(content []byte) (*Phase, error) {
	var phase Phase
	return &phase, new(decoder).parse("", content, &phase, func(problems) {})
}

// CheckPhase reports what is wrong with a change of these arms' allocation.
func (a *Arms) CheckPhase(phase Phase) error {
	p := newProblems()
	a.checkPhase(p, phase)
	return p.err("")
}

func (a *Arms) checkPhase(p problems, phase Phase) {
	if (phase.Shares == nil) == (phase.Allocation == 0) {
		p.add("", "needs either allocation or shares")
	} else if phase.Shares == nil && !(phase.Allocation >= leastShare && phase.Allocation <= 1) {
		p.add("allocation", "is %v, but must lie between 0 and 1, as in 0.5 for 1:1", phase.Allocation)
	}
	a.checkShares(p.in("shares"), phase.Shares)
}

func (a *Arms) checkShares(p problems, shares map[string]float64) {
	total := 0.0
	for _, label := range slices.Sorted(maps.Keys(shares)) {
		if share := shares[label]; !slices.Contains(a.Labels(), label) {
			p.add(label, "is not one of the arms: %s. An arm that joins later must be listed from the start, with a share of 0",
				suggest.Fix(label, a.Labels()))
		} else if total += share; !(share == 0 || share >= leastShare && share <= 100) {
			p.add(label, "is %v: write a share, such as 0.25 or 25, or 0 for none", share)
		}
	}
	// Thirds are written as 0.33.
	near := func(whole float64) bool { return total > 0.985*whole && total < 1.015*whole }
	if shares != nil && !near(1) && !near(100) {
		p.add("", "must sum to 1 or to 100, but sum to %.4g", total)
	}
}

func (a *Arms) check(p problems, m *Monitor) {
	a.checkShares(p.in("shares"), a.Shares)
	p.only(a.Shares == nil, "without arms.shares, which say the same", "allocation")
	p.only(m.Fields.Probability == "", "without fields.probability, which gives each unit's chance", "shares", "phases")
	p.only(m.Fields.Time != "" || m.Fields.Entered != "" || m.Assignment != nil && m.Assignment.Fields.Time != "",
		"to rows that have times, in fields.time or fields.entered", "phases")
	p.only(m.Detect == nil && len(m.Combine) == 0 && m.Rows != Totals,
		"to a test whose rows are events or a table", "phases")
	if len(a.Phases) > MaxPhases {
		p.add("phases", "there can be at most %d", MaxPhases)
	}
	for i, phase := range a.Phases {
		at := p.in("phases").item(i)
		if a.checkPhase(at, phase); phase.From.IsZero() {
			at.add("from", "is missing: say from when it holds, as in 2026-03-02T09:00:00Z")
		} else if i > 0 && !time.Time(phase.From).After(time.Time(a.Phases[i-1].From)) {
			at.add("from", "is not after that of the phase before: list them in order of time")
		}
	}
}

// Ramped returns a copy whose estimates allow for an allocation that has changed. Its states are those of the monitor.
// It is for whoever reads states: a process that is running keeps the design that it began with.
func (m *Monitor) Ramped() *Monitor {
	ramped := *m
	ramped.ramped = true
	return &ramped
}
