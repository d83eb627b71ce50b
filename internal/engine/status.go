package engine

import (
	"maps"
	"slices"
	"time"

	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/base/codec"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/intake"
)

// Status sums up a monitor. In a cluster, Add the statuses from all of its partitions.
type Status struct {
	catalog.Definition
	Fingerprint string `json:"fingerprint"`
	intake.Counts
	Hypotheses int64 `json:"hypotheses"`
	// Verdicts counts the hypotheses with each. Blinding must hide it.
	Verdicts map[decision.Verdict]int64 `json:"verdicts"`
	// Answer is the verdict of its study's recommendation. Blinding must hide it.
	Answer      decision.Verdict `json:"recommendation,omitzero"`
	OpenWindows int64            `json:"open_windows"`
	// Pending is how many units have entered and have no outcome in the evidence yet, open windows among them.
	Pending int64 `json:"pending,omitzero"`
	// Entered is how many participants a live survival test has. Its other rows are their exits.
	Entered int64 `json:"entered,omitzero"`
	// Uploads are the latest files, oldest first.
	Uploads []intake.Receipt `json:"uploads,omitempty"`
	// LastObservation is when one was last accepted.
	LastObservation time.Time `json:"last_observation,omitzero"`
	// LatestTime is the latest fields.time accepted.
	LatestTime time.Time `json:"latest_time,omitzero"`
}

// Add adds in what another partition knows of the same monitor.
func (s *Status) Add(other Status) {
	s.Answer = max(s.Answer, other.Answer) // only one partition has it
	s.Accepted += other.Accepted
	s.Duplicates += other.Duplicates
	s.Filtered += other.Filtered
	s.RepeatedMessages += other.RepeatedMessages
	s.ExpiredKeys += other.ExpiredKeys
	s.Hypotheses += other.Hypotheses
	s.OpenWindows += other.OpenWindows
	s.Entered += other.Entered
	s.Pending += other.Pending
	s.Corrected += other.Corrected
	s.Withdrawn += other.Withdrawn
	s.Uploads = intake.MergeReceipts(s.Uploads, other.Uploads)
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

// Blind takes out all that tells of outcomes.
func (s *Status) Blind() {
	s.Verdicts, s.Answer = nil, decision.Undecided
	if s.Config.Live() { // every row that is no entry is an event or a censoring
		s.Accepted, s.Pending, s.LatestTime, s.Uploads = s.Entered, 0, time.Time{}, slices.Clone(s.Uploads)
		for i := range s.Uploads {
			s.Uploads[i] = s.Uploads[i].Uncounted()
		}
	}
}

// Monitors lists every metric in order of creation, with zero counts for those kept elsewhere.
func (e *Engine) Monitors() (list []Status) {
	for _, s := range e.studies {
		for _, m := range s.metrics {
			list = append(list, m.status())
		}
	}
	return list
}

// Monitor returns one metric's status, or catalog.ErrNotFound.
func (e *Engine) Monitor(name string) (Status, error) {
	m, err := e.Metric(name)
	if err != nil {
		return Status{}, err
	}
	return m.status(), nil
}

func (m *Metric) status() Status {
	m.study.engine.settleFiltered()
	p := m.study.intake
	s := Status{
		Definition: m.Definition(), Fingerprint: m.design.fingerprint, Counts: p.Counts,
		Hypotheses: int64(len(m.groups) * m.design.width), Verdicts: map[decision.Verdict]int64{},
		OpenWindows: m.study.cohort.OpenWindows(), Pending: p.Pending(), Uploads: p.Uploads,
		LastObservation: codec.Time(p.LastSeen), LatestTime: codec.Time(p.Latest),
	}
	s.Refused = maps.Clone(s.Refused)
	if m.design.live {
		s.Entered = p.Entered()
	}
	if m.design.Config.Member != nil {
		s.Answer = m.Answer().Verdict
	}
	for verdict, n := range m.verdicts {
		if n > 0 {
			s.Verdicts[decision.Verdict(verdict)] = n
		}
	}
	return s
}
