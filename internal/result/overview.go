package result

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/base/plain"
	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/internal/policy"
)

// Stage is where a study or a monitor stands among others.
type Stage string

// The stages.
const (
	NeedsAPerson Stage = "attention"
	Decided      Stage = "decided"
	UnderWay     Stage = "running"
	Archived     Stage = "archived"
)

// Stages lists them with the most urgent first.
var Stages = []Stage{NeedsAPerson, Decided, UnderWay, Archived}

// Badge is a meaning without its sentence. In a family, Count says how many hypotheses have it.
type Badge struct {
	Tone   Tone   `json:"tone"`
	Symbol string `json:"symbol"`
	Label  string `json:"label"`
	Count  int64  `json:"count,omitzero"`
}

// Counted is the badge of so many hypotheses with this meaning. That of a lone one has no count.
func (m Meaning) Counted(count int64) Badge { return Badge{m.Tone, m.Symbol, m.Label, count} }

// Summary is a study, or a monitor that stands alone, in a line.
type Summary struct {
	Name    string `json:"name"`
	Study   bool   `json:"study,omitzero"`
	Owner   string `json:"owner,omitzero"`
	Release string `json:"release,omitzero"`
	Stage   Stage  `json:"stage"`
	// Badges have the most urgent first.
	Badges []Badge `json:"badges"`
	// Reason is in whole sentences. Explain gives it to those that need a person.
	Reason string `json:"reason,omitzero"`
	// Accepted and Refused count rows. A study has those of the metric with the most.
	Accepted   int64 `json:"accepted"`
	Refused    int64 `json:"refused"`
	Alarms     int64 `json:"alarms,omitzero"`
	GateFailed bool  `json:"gate_failed,omitzero"`

	// Monitors are the study's, or the one.
	Monitors []Monitor `json:"-"`
	flags    map[string]engine.Flags
}

// Tone is that of the most urgent badge.
func (s Summary) Tone() Tone { return s.Badges[0].Tone }

// Summarise ranks studies and monitors by how soon they need a person, and then by name. It renders no record,
// so it is quick for any number of them.
func Summarise(monitors []Monitor, flags map[string]engine.Flags) []Summary {
	var all []Summary
	for _, study := range Studies(monitors) {
		all = append(all, Summary{Study: true, Monitors: study.Monitors})
	}
	for i, m := range monitors {
		if m.Config.Member == nil {
			all = append(all, Summary{Monitors: monitors[i : i+1]})
		}
	}
	for i := range all {
		s, first := &all[i], all[i].Monitors[0]
		s.Name, s.Owner, s.Release = first.Config.StudyName(), first.Config.Owner, first.Release
		if !first.Blinded {
			s.flags = flags
		}
		for _, m := range s.Monitors {
			s.Accepted, s.Refused = max(s.Accepted, m.Accepted), max(s.Refused, RefusedRows(m.Status))
		}
		s.Alarms = first.Verdicts[decision.Alarm]
		s.GateFailed = first.Config.Gate != nil && s.flags[first.Name].Answer.Gate() == decision.Fail
		s.settle(s.roughBadges())
	}
	slices.SortStableFunc(all, func(a, b Summary) int {
		return cmp.Or(slices.Index(Stages, a.Stage)-slices.Index(Stages, b.Stage), a.rank()-b.rank(), strings.Compare(a.Name, b.Name))
	})
	return all
}

// rank puts what is happening now, a failed release or an alarm, before other bad news.
func (s *Summary) rank() int {
	if s.GateFailed || s.Alarms > 0 {
		return -1
	}
	return s.Tone().Urgency()
}

// RefusedRows counts a monitor's refusals of every kind.
func RefusedRows(s engine.Status) (total int64) {
	for _, n := range s.Refused {
		total += n
	}
	return total
}

// settle adds what is wrong with the data to the badges of the results, and finds the stage.
func (s *Summary) settle(badges []Badge) {
	first := s.Monitors[0]
	if s.Study || IsFamily(first.Config) {
		if flagged := s.flagged(); flagged > 0 {
			badges = append(badges, MeansFlagged.Counted(flagged))
		}
	}
	if s.refusedUpload() != nil {
		badges = append(badges, meansUploadRefused.Counted(0))
	} else if s.Accepted == 0 && s.Refused > 0 {
		badges = append(badges, meansAllRefused.Counted(0))
	}
	slices.SortStableFunc(badges, func(a, b Badge) int { return a.Tone.Urgency() - b.Tone.Urgency() })
	switch s.Badges = badges; {
	case !first.Active():
		s.Stage = Archived
	case s.Tone() == Bad || s.Tone() == Warning:
		s.Stage = NeedsAPerson
	case s.decided():
		s.Stage = Decided
	default:
		s.Stage = UnderWay
	}
}

func (s *Summary) decided() bool {
	m := s.Monitors[0]
	if s.Study || m.Config.Gate != nil {
		return s.flags[m.Name].Answer.Gate() != decision.Undecided
	}
	return m.Config.Detect == nil && len(m.Verdicts) > 0 && m.Verdicts[decision.Undecided] == 0
}

func (s *Summary) flagged() (n int64) {
	for _, m := range s.Monitors {
		n += s.flags[m.Name].Flagged
	}
	return n
}

// refusedUpload returns the latest upload, if it was not applied.
func (s *Summary) refusedUpload() *intake.Receipt {
	for _, m := range s.Monitors {
		if n := len(m.Uploads); n > 0 && !m.Uploads[n-1].Applied {
			return &m.Uploads[n-1]
		}
	}
	return nil
}

// roughBadges come from counts alone.
func (s *Summary) roughBadges() (badges []Badge) {
	m := s.Monitors[0]
	c, flags := m.Config, s.flags[m.Name]
	switch {
	case m.Blinded:
		return []Badge{meansBlinded.Counted(0)}
	case s.Study:
		return s.withGate([]Badge{meaningOfAnswer(sketch(c, flags.Answer)).Counted(0)}, flags.Answer.Gate())
	}
	for _, t := range Tallies(m, flags) {
		badges = append(badges, t.Badge)
	}
	switch {
	case len(badges) == 0:
		badges = []Badge{meansNoData.Counted(0)}
	case flags.Harmed > 0 && IsFamily(c):
		badges = append(badges, meansWorse.Counted(flags.Harmed))
	case flags.Harmed > 0 && badges[0].Tone != Good:
		badges = []Badge{meansWorse.Counted(0)}
	case flags.Flagged > 0 && !IsFamily(c) && badges[0].Tone != Bad:
		badges = []Badge{MeansFlagged.Counted(0)}
	}
	return s.withGate(badges, flags.Answer.Gate())
}

func (s *Summary) withGate(badges []Badge, answer decision.Verdict) []Badge {
	gate := MeaningOfGate(answer).Counted(0)
	if s.Monitors[0].Config.Gate == nil || slices.Contains(badges, gate) {
		return badges
	}
	return append([]Badge{gate}, badges...)
}

// sketch is as much of a study's record as its meaning depends on.
func sketch(c *config.Monitor, a policy.Answer) Record {
	f := &Finding{Verdict: cmp.Or(a.Verdict, decision.Continue)}
	if c.Gate != nil {
		f.Gate = a.Gate()
	}
	if a.Verdict == decision.Adopt {
		f.Arm = c.Arms.Treatment[a.Arm]
	}
	for _, arm := range a.Arms {
		f.Treatments = append(f.Treatments, Treatment{Metrics: []Effect{{Harm: arm.Harmful(), Reason: arm.Doubt}}})
	}
	return Record{Type: TypeRecommendation, Finding: f}
}

// Tally is how many of a monitor's hypotheses have a verdict and, for a rejection, a direction.
type Tally struct {
	Badge
	Verdict   decision.Verdict
	Direction string
}

// Tallies counts a monitor's verdicts, in their usual order.
func Tallies(m Monitor, flags engine.Flags) (tallies []Tally) {
	c := m.Config
	for _, verdict := range slices.Sorted(maps.Keys(m.Verdicts)) {
		if verdict != decision.Reject || tested(c) != "" || flags.Above+flags.Below == 0 || !c.HasParameter() {
			tallies = append(tallies, Tally{MeaningOfVerdict(c, verdict).Counted(m.Verdicts[verdict]), verdict, ""})
			continue
		}
		tallies = append(tallies,
			Tally{meaningOfDirection(c, above).Counted(flags.Above), verdict, above},
			Tally{meaningOfDirection(c, below).Counted(flags.Below), verdict, below})
	}
	return slices.DeleteFunc(tallies, func(t Tally) bool { return t.Count == 0 })
}

// IsFamily reports whether a monitor can have more than one hypothesis.
func IsFamily(c *config.Monitor) bool { return len(c.By) > 0 || c.HypothesesPerKey() > 1 }

// Explain renders what the summaries that are about to be shown need: the badge of a lone hypothesis, and the reason
// of each that needs a person.
func (r Reader) Explain(ctx context.Context, summaries []Summary) error {
	for i := range summaries {
		s := &summaries[i]
		var reasons []string
		if upload := s.refusedUpload(); upload != nil {
			reasons = append(reasons, "The last upload was refused: "+upload.String()+".")
		} else if s.Accepted == 0 && s.Refused > 0 {
			reasons = append(reasons, "No row has been accepted, and "+plain.Counted(s.Refused, "row")+" refused.")
		}
		if !s.Monitors[0].Blinded {
			found, err := r.explain(ctx, s)
			if err != nil {
				return err
			}
			reasons = append(found, reasons...)
		}
		if s.Stage == NeedsAPerson {
			s.Reason = strings.Join(reasons, " ")
		}
	}
	return nil
}

func (r Reader) explain(ctx context.Context, s *Summary) (reasons []string, err error) {
	m := s.Monitors[0]
	c, alone := m.Config, !s.Study && !IsFamily(m.Config)
	if alone {
		page, err := r.States(ctx, Query{Monitor: m.Name, Limit: 1})
		if err != nil || len(page.States) == 0 || page.Blinded {
			return nil, err
		}
		s.settle(s.withGate([]Badge{MeaningOf(page.Config, page.States[0]).Counted(0)}, s.flags[m.Name].Answer.Gate()))
		reasons = []string{Sentence(page.Config, page.States[0])}
	}
	switch {
	case s.Stage != NeedsAPerson || alone && !s.GateFailed:
		return reasons, nil
	case s.Study || s.GateFailed:
		_, answer, err := r.Answer(ctx, s.Name, nil, time.Time{})
		if err != nil {
			return nil, err
		}
		if reasons = []string{Sentence(c, answer)}; s.GateFailed || MeaningOf(c, answer).Tone == Warning {
			return reasons, nil
		}
	}
	for _, m := range s.Monitors {
		if q, found := mostUrgent(m, s.flags[m.Name]); found {
			example, err := r.example(ctx, q)
			return append(reasons, example...), err
		}
	}
	return reasons, nil
}

// mostUrgent asks for the hypothesis that best shows why a monitor needs a person.
func mostUrgent(m Monitor, flags engine.Flags) (q Query, found bool) {
	q = Query{Monitor: m.Name, Order: ByEvidence, Descending: true, Limit: 1}
	worse := opposite(better(m.Config))
	switch {
	case m.Verdicts[decision.Alarm] > 0:
		q.Verdicts = []decision.Verdict{decision.Alarm}
	case m.Config.Member == nil && (worse == above && flags.Above > 0 || worse == below && flags.Below > 0):
		q.Direction = worse
	case flags.Flagged > 0:
		q.Flagged = true
	case flags.Harmed > 0:
		q.Order, q.Descending = ByEstimate, worse == above
	default:
		return q, false
	}
	return q, true
}

func (r Reader) example(ctx context.Context, q Query) ([]string, error) {
	page, err := r.States(ctx, q)
	if err != nil || len(page.States) == 0 {
		return nil, err
	}
	state := page.States[0]
	place := strings.TrimSpace(state.Metric + " " + state.Key.String())
	return []string{place + ": " + Sentence(page.Config, state)}, nil
}

// Meanings that no one record has.
var (
	// MeansFlagged is for a count of the hypotheses that engine.Hypothesis.Flagged picks.
	MeansFlagged       = Meaning{Tone: Warning, Symbol: "!", Label: "Flagged"}
	meansUploadRefused = Meaning{Tone: Warning, Symbol: "×", Label: "Upload refused"}
	meansAllRefused    = Meaning{Tone: Warning, Symbol: "×", Label: "All rows refused"}
	meansGateWaits     = Meaning{Tone: Quiet, Symbol: "○", Label: "Gate undecided"}
	meansNotTested     = Meaning{Tone: Quiet, Symbol: "○", Label: "Not tested yet"}
)

// MeaningOfGate is that of a gate's answer: pass, fail or undecided.
func MeaningOfGate(answer decision.Verdict) Meaning {
	if answer == decision.Undecided {
		return meansGateWaits
	}
	return meansAnswer[answer]
}

// MeaningOfEffect is that of one metric for one arm, given its part in the study's answer.
func MeaningOfEffect(c *config.Monitor, e Effect) Meaning {
	m := MeaningOf(c, *e.State)
	switch {
	case e.Harm && m.Tone != Bad:
		return meansWorse
	case e.Waits && m.Label == meansUndecided.Label:
		return meansNotTested
	}
	return m
}
