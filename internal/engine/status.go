package engine

import (
	"fmt"
	"maps"
	"time"

	"github.com/monitord/monitord/decision"
)

// Status sums up a monitor. In a cluster, Add the statuses from all of its partitions.
type Status struct {
	Definition
	Fingerprint string `json:"fingerprint"`
	Counts
	Hypotheses int64 `json:"hypotheses"`
	// Verdicts counts the hypotheses with each. Blinding must hide it.
	Verdicts    map[decision.Verdict]int64 `json:"verdicts"`
	OpenWindows int64                      `json:"open_windows"`
	// LastObservation is when one was last accepted.
	LastObservation time.Time `json:"last_observation,omitzero"`
	// LatestTime is the latest fields.time accepted.
	LatestTime time.Time `json:"latest_time,omitzero"`
}

// Add adds in what another partition knows of the same monitor.
func (s *Status) Add(other Status) {
	s.Accepted += other.Accepted
	s.Duplicates += other.Duplicates
	s.Filtered += other.Filtered
	s.RepeatedMessages += other.RepeatedMessages
	s.ExpiredKeys += other.ExpiredKeys
	s.Hypotheses += other.Hypotheses
	s.OpenWindows += other.OpenWindows
	for code, n := range other.Refused {
		s.Refused[code] += n
	}
	for verdict, n := range other.Verdicts {
		s.Verdicts[verdict] += n
	}
	if other.LastObservation.After(s.LastObservation) {
		s.LastObservation = other.LastObservation
	}
	if other.LatestTime.After(s.LatestTime) {
		s.LatestTime = other.LatestTime
	}
}

// Monitors lists every monitor in order of creation, with zero counts for those kept elsewhere.
func (e *Engine) Monitors() []Status {
	list := make([]Status, len(e.monitors))
	for i, m := range e.monitors {
		list[i] = m.status()
	}
	return list
}

// Monitor returns one monitor's status, or ErrNotFound.
func (e *Engine) Monitor(name string) (Status, error) {
	m, err := e.named(name)
	if err != nil {
		return Status{}, err
	}
	return m.status(), nil
}

func (e *Engine) named(name string) (*monitor, error) {
	if m := e.find(name); m != nil {
		return m, nil
	}
	return nil, fmt.Errorf("%w: %q", ErrNotFound, name)
}

func (m *monitor) status() Status {
	s := Status{
		Definition: m.Definition, Fingerprint: m.design.fingerprint, Counts: m.counts,
		Hypotheses: int64(len(m.groups) * m.design.width), Verdicts: map[decision.Verdict]int64{},
		OpenWindows: m.windows.opened - m.windows.closed, LastObservation: unixNano(m.lastSeen), LatestTime: unixNano(m.latest),
	}
	s.Refused = maps.Clone(s.Refused)
	for verdict, n := range m.verdicts {
		if n > 0 {
			s.Verdicts[decision.Verdict(verdict)] = n
		}
	}
	return s
}

// Evidence is the little of a hypothesis that a metric needs.
type Evidence struct {
	Key  Key
	N    int64
	LogE float64
}

// Evidence lists that of a monitor's first hypotheses in this partition. Blinding must hide it.
func (e *Engine) Evidence(monitor string, limit int) (list []Evidence) {
	m := e.find(monitor)
	if m == nil {
		return nil
	}
	for _, g := range m.groups {
		for i := range g.hypotheses {
			if len(list) >= limit {
				return list
			}
			h := &g.hypotheses[i]
			list = append(list, Evidence{m.design.labels(g.key, i), h.n, m.design.logE(h)})
		}
	}
	return list
}
