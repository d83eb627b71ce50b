package result

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/internal/policy"
)

// runAnswer is Run for a query that asks for the answer of a study or a gate.
func (q Query) runAnswer(e *engine.Engine) (v View, err error) {
	var chosen func(engine.Hypothesis) bool
	if len(q.Key) > 0 {
		chosen = q.matcher(nil)
	}
	v.Definition, v.Advice, err = e.Advice(q.Monitor, chosen, q.Now)
	return v, err
}

// joinAdvice adds in the advice of one more partition.
func (v *View) joinAdvice(other View) {
	if v.Gate == decision.Undecided {
		v.Gate = other.Gate
	}
	if v.Advice == nil {
		v.Advice = other.Advice
	} else if other.Advice != nil {
		v.Advice.Join(*other.Advice)
	}
}

// Answer returns the recommendation of a study, or the answer of a monitor's gate, with the run that it is about.
// A key picks some of a monitor's hypotheses. Now is for deadlines, and may be zero.
func (r Reader) Answer(ctx context.Context, name string, key intake.Key, now time.Time) (catalog.Definition, Record, error) {
	view, err := r.Source.Query(ctx, Query{Monitor: name, Key: key, Answer: true, Now: now})
	if err != nil {
		return view.Definition, Record{}, err
	}
	d, a := view.Definition, view.Advice
	c := d.Config
	if a == nil {
		return d, Record{}, fmt.Errorf("%q is being moved: try again", name)
	}
	if err := checkKey(c, key); err != nil || c.Member != nil && len(key) > 0 {
		return d, Record{}, fmt.Errorf("%w: the answer of %q has no such key", ErrBadQuery, name)
	}
	if sees, err := r.Sees(ctx, c); err != nil || !sees {
		pooled := Record{Type: TypeRecommendation, Monitor: name, Study: name, Run: d.Run, Key: intake.Key{}, N: a.N}
		return d, pooled.Blind(), err
	}
	if len(key) > 0 || c.Shards > 1 {
		complete(a, c, key)
	}
	record, err := r.Renderer.answer(d, a)
	return d, record, err
}

// complete finishes an answer that no one engine gave whole. Unless a key is named in full, every key must pass.
func complete(a *engine.Advice, c *config.Monitor, key intake.Key) {
	passes := a.Verdict == decision.Adopt
	if slices.ContainsFunc(c.By, func(field string) bool { _, named := key[field]; return !named }) {
		a.Expect(c.Family.Size)
	}
	if a.N == 0 {
		a.Answer = a.Hold(policy.NoData)
		a.Standing.Cause = policy.NoData
	}
	if passes && a.Verdict == decision.Continue && a.Late {
		a.Verdict, a.Overdue = decision.KeepControl, true
	}
}

// Study is a study's run, and the monitors that it compiles to.
type Study struct {
	Name     string    `json:"name"`
	Owner    string    `json:"owner,omitzero"`
	Tags     []string  `json:"tags,omitempty"`
	Run      int       `json:"run"`
	Started  time.Time `json:"started,omitzero"`
	Release  string    `json:"release,omitzero"`
	Archived bool      `json:"archived,omitzero"`
	Blinded  bool      `json:"blinded,omitzero"`
	// Verdict is that of its recommendation. It is left out of a blinded study.
	Verdict  decision.Verdict `json:"verdict,omitzero"`
	Monitors []Monitor        `json:"monitors"`
	// Recommendation is filled only for a study that is asked for by name.
	Recommendation *Record `json:"recommendation,omitzero"`
}

// Studies gathers the studies that some monitors belong to, in order of creation.
func Studies(monitors []Monitor) []Study {
	var studies []Study
	place := map[string]int{}
	for _, m := range monitors {
		if m.Config.Member == nil {
			continue
		}
		name := m.Config.StudyName()
		if _, seen := place[name]; !seen {
			place[name], studies = len(studies), append(studies, Study{Name: name})
		}
		studies[place[name]].Monitors = append(studies[place[name]].Monitors, m)
	}
	for i := range studies {
		s := &studies[i]
		runs := make([]catalog.Definition, len(s.Monitors))
		for j, m := range s.Monitors {
			runs[j] = m.Definition
		}
		current := catalog.Current(runs)
		s.Monitors = slices.DeleteFunc(s.Monitors, func(m Monitor) bool { return !current(m.Definition) })
		slices.SortStableFunc(s.Monitors,
			func(x, y Monitor) int { return x.Config.Member.Place - y.Config.Member.Place })
		m := s.Monitors[0]
		s.Owner, s.Tags, s.Run, s.Started, s.Release = m.Config.Owner, m.Config.Tags, m.Run, m.Started, m.Release
		s.Archived, s.Blinded, s.Verdict = !m.Active(), m.Blinded, m.Answer
	}
	return studies
}

// Search picks monitors and studies. What is empty picks all. Letter case doesn't matter.
type Search struct {
	Owner string
	// Tags must all be there.
	Tags []string
	// Text may be anywhere in the name, the owner or a tag.
	Text string
}

// Matches reports whether a monitor, or the study that it belongs to, is one that is sought.
func (s Search) Matches(c *config.Monitor) bool {
	lacks := func(tag string) bool {
		return !slices.ContainsFunc(c.Tags, func(own string) bool { return strings.EqualFold(own, tag) })
	}
	words := strings.ToLower(strings.Join(append([]string{c.StudyName(), c.Owner}, c.Tags...), "\n"))
	return (s.Owner == "" || strings.EqualFold(s.Owner, c.Owner)) && !slices.ContainsFunc(s.Tags, lacks) &&
		strings.Contains(words, strings.ToLower(s.Text))
}

// Study returns one study, with its recommendation.
func (r Reader) Study(ctx context.Context, name string, now time.Time) (Study, error) {
	statuses, err := r.Source.Monitors(ctx)
	if err != nil {
		return Study{}, err
	}
	var monitors []Monitor
	for _, status := range statuses {
		if status.Config.Member == nil || status.Config.StudyName() != name {
			continue
		}
		m, err := r.monitor(ctx, status)
		if err != nil {
			return Study{}, err
		}
		monitors = append(monitors, m)
	}
	if monitors == nil {
		return Study{}, fmt.Errorf("%w: no study is named %.80q", catalog.ErrNotFound, name)
	}
	study := Studies(monitors)[0]
	_, record, err := r.Answer(ctx, name, nil, now)
	study.Recommendation = &record
	return study, err
}
