package engine

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"math"
	"math/bits"
	"slices"
	"time"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/base/canonical"
	"github.com/monitord/monitord/internal/base/codec"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/policy"
)

// adviser keeps the one answer of a study's metrics, or of a monitor's gate.
type adviser struct {
	engine *Engine
	name   string
	// metrics are in the study's order. Those that decide come first; those of segments are apart.
	metrics, deciding, segments []*Metric
	memory

	stirred, corrected, changed bool
}

// memory is what an adviser stores, as JSON.
type memory struct {
	Run int `json:"run"`
	// Last is the answer as it stands, with the id, size and time of the decision that gave it.
	Last Advice `json:"last"`
	// Decisions counts those of this run.
	Decisions int `json:"decisions,omitzero"`
	// Began has the time of each metric's first observation, for the soak.
	Began map[string]int64 `json:"began,omitempty"`
}

// advisers are those of an engine.
type advisers struct {
	all     []*adviser
	byName  map[string]*adviser
	stirred []*adviser
	// deadline is the next of any gate, in Unix nanoseconds, or 0 if there is none.
	deadline int64
}

// wireAdvisers gives every study and gate an adviser. One whose run goes on keeps its memory.
func (e *Engine) wireAdvisers() {
	before := e.advisers.byName
	e.advisers = advisers{byName: map[string]*adviser{}}
	for _, s := range e.studies {
		for _, m := range s.metrics {
			if m.adviser = nil; m.design.Config.Member == nil && m.design.Config.Gate == nil {
				continue
			}
			name := m.design.Config.StudyName()
			a := e.advisers.byName[name]
			if a == nil {
				a = &adviser{engine: e, name: name}
				e.advisers.all, e.advisers.byName[name] = append(e.advisers.all, a), a
			}
			a.metrics = append(a.metrics, m)
		}
	}
	for _, a := range e.advisers.all {
		a.arrange()
		if old := before[a.name]; old != nil && old.Run == a.definition().Run && a.fits(old.Last) {
			a.memory, a.changed = old.memory, old.changed
		}
	}
	e.findDeadline()
}

// arrange leaves out the metrics that were taken off the study, and sorts the rest.
func (a *adviser) arrange() {
	runs := make([]catalog.Definition, len(a.metrics))
	for i, m := range a.metrics {
		runs[i] = m.Definition()
	}
	current := catalog.Current(runs)
	all := slices.DeleteFunc(a.metrics, func(m *Metric) bool { return !current(m.Definition()) })
	if len(all) > 1 { // an archived monitor may have the name of an archived study
		all = slices.DeleteFunc(all, func(m *Metric) bool { return m.design.Config.Member == nil })
		slices.SortStableFunc(all,
			func(x, y *Metric) int { return x.design.Config.Member.Place - y.design.Config.Member.Place })
	}
	a.metrics = nil
	for _, m := range all {
		m.adviser = a
		switch m.design.Config.Role() {
		case config.Segments:
			a.segments = append(a.segments, m)
		case config.Secondary:
			a.metrics = append(a.metrics, m)
		default:
			a.metrics, a.deciding = append(a.metrics, m), append(a.deciding, m)
		}
	}
}

// fits is false for the answer of another design, which a run may have had before its first data.
func (a *adviser) fits(last Advice) bool {
	if !a.isStudy() {
		return len(last.Arms) == 0 && last.Arm >= 0
	}
	return len(last.Arms) == a.metrics[0].design.width && last.Arm >= 0 && last.Arm < len(last.Arms)
}

func (a *adviser) definition() catalog.Definition { return a.metrics[0].Definition() }

func (a *adviser) config() *config.Monitor { return a.metrics[0].design.Config }

func (a *adviser) isStudy() bool { return a.config().Member != nil }

// deadline is when the release fails for want of an answer, in Unix nanoseconds. It is 0 if it never does.
func (a *adviser) deadline() int64 {
	if gate, d := a.config().Gate, a.definition(); gate != nil && gate.Deadline > 0 && !d.Started.IsZero() &&
		d.Active() {
		return d.Started.UnixNano() + int64(gate.Deadline)
	}
	return 0
}

func (e *Engine) findDeadline() {
	e.advisers.deadline = 0
	for _, a := range e.advisers.all {
		if at := a.deadline(); at > e.now {
			e.advisers.deadline = min(at, cmp.Or(e.advisers.deadline, math.MaxInt64))
		}
	}
}

// keepDeadlines follows every move of the clock, so that no row that came after a deadline can pass its release.
func (e *Engine) keepDeadlines() {
	if at := e.advisers.deadline; at != 0 && at <= e.now {
		e.findDeadline()
		e.adviseAll()
	}
}

// looksPerDoubling is how often an adviser looks at a growing hypothesis between verdicts, as a power of 2.
// An e-process may be looked at as seldom as one likes, and this costs at most 1/16 more data.
const looksPerDoubling = 4

// noticeLook is told of every look at the hypothesis.
func (h Hypothesis) noticeLook() {
	a, c := h.metric.adviser, h.metric.design.Config
	if a == nil || a.stirred || c.Role() == config.Segments {
		return
	}
	round := h.n > 0 && h.n&(1<<max(0, bits.Len64(uint64(h.n))-1-looksPerDoubling)-1) == 0
	if round || c.Fields.Count != "" || c.Rows != config.Events || a.Last.Standing.Cause == policy.Soaking {
		a.stir()
	}
}

// stir has the metric's study judged again, once the input in hand has reached all of its metrics.
func (m *Metric) stir() {
	if m.adviser != nil {
		m.adviser.stir()
	}
}

// revised is stir for a metric whose past has changed. What the study had made of that past no longer counts.
func (m *Metric) revised() {
	if m.stir(); m.adviser != nil {
		m.adviser.corrected = true
	}
}

func (a *adviser) stir() {
	if !a.stirred {
		a.stirred = true
		a.engine.advisers.stirred = append(a.engine.advisers.stirred, a)
	}
}

func (e *Engine) adviseAll() {
	for _, a := range e.advisers.all {
		a.stir()
	}
	e.advise()
}

// advise judges the studies that were stirred, and queues the answers that are news.
func (e *Engine) advise() {
	if len(e.advisers.stirred) == 0 {
		return
	}
	for _, a := range e.advisers.stirred {
		if d := a.definition(); d.Active() && a.metrics[0].study.local {
			a.passAlphaOn()
			a.advise()
		}
		a.stirred, a.corrected = false, false
	}
	e.advisers.stirred = e.advisers.stirred[:0]
}

func (a *adviser) advise() {
	last := a.Last.Answer
	if a.corrected {
		last = last.Forgotten()
	}
	if a.Run = a.definition().Run; a.config().Gate != nil && last.Verdict == decision.KeepControl {
		return
	}
	a.noteBeginnings()
	now := a.judge(nil, last, a.engine.now)
	news := now.News(a.Last.Answer)
	if a.changed = true; !news {
		if a.isStudy() || now.Verdict == decision.Continue {
			a.Last.Answer = now.Answer
		}
		return
	}
	if now.Verdict == decision.Adopt && a.Last.Verdict == decision.Adopt && now.Arm == a.Last.Arm {
		now.Kept = a.Last.Kept // the pick was made then
	} else {
		now.Kept = a.keep(nil, now.Answer)
	}
	a.Decisions++
	now.DecidedAt, now.Time = now.N, a.eventTime()
	now.ID = a.decisionID(&now)
	a.Last = now
	// One shard can fail a release. Whether all pass is known only to a reader of them all.
	if a.metrics[0].design.shards == 1 || now.Verdict == decision.KeepControl {
		now.Metrics = a.snapshots(a.metrics)
		a.engine.output.Decisions = append(a.engine.output.Decisions,
			Pending{Definition: a.publishedAs(&now), Advice: &now})
	}
}

// publishedAs is the definition that routes the answer's decision.
func (a *adviser) publishedAs(advice *Advice) catalog.Definition {
	d := a.definition()
	d.Config = new(*d.Config)
	if a.isStudy() {
		d.Config.Notify = d.Config.Member.Notify
	}
	if d.Release == "" && advice.N == 0 {
		d.Config.Notify = nil // nobody is waiting for a gate that was never used
	}
	return d
}

// decisionID depends only on the design and the data, like that of a hypothesis.
func (a *adviser) decisionID(advice *Advice) string {
	b := codec.AppendBytes(nil, a.name)
	for _, m := range a.deciding {
		b = codec.AppendBytes(b, m.design.fingerprint)
	}
	b = codec.AppendInt(codec.AppendInt(codec.AppendInt(b, a.Run), a.Decisions), a.metrics[0].Shard())
	b = codec.AppendBytes(codec.AppendInt(b, advice.N), canonical.JSON(advice.Answer))
	for _, s := range advice.Kept {
		b = codec.AppendBytes(b, s.State)
	}
	sum := sha256.Sum256(b)
	return hex.EncodeToString(sum[:16])
}

// eventTime is the latest that any metric has accepted, if rows have times.
func (a *adviser) eventTime() time.Time {
	var latest int64
	for _, m := range a.deciding {
		latest = max(latest, m.study.intake.Latest)
	}
	return codec.Time(latest)
}

// observedAt is when the metric's latest observation was made or, if rows have no times, received.
func (m *Metric) observedAt() int64 {
	return cmp.Or(m.study.intake.Latest, m.study.intake.LastSeen)
}

func (a *adviser) noteBeginnings() {
	if a.config().Gate == nil {
		return
	}
	for _, m := range a.deciding {
		if name := m.design.Config.Name; a.Began[name] == 0 && m.observedAt() != 0 {
			if a.Began == nil {
				a.Began = map[string]int64{}
			}
			a.Began[name] = m.observedAt()
		}
	}
}

// soaked needs observations that far apart in every metric, so that a source that has gone silent passes nothing.
func (a *adviser) soaked() bool {
	soak := int64(a.config().Gate.Soak)
	return soak == 0 || !slices.ContainsFunc(a.deciding, func(m *Metric) bool {
		began := a.Began[m.design.Config.Name]
		return began == 0 || m.observedAt()-began < soak
	})
}

// releasedAt is when a release began, or 0 if the run is for none. Earlier rows are the last release's, however late
// they come. It is a whole second, as rows' times often are.
func (s *study) releasedAt() int64 {
	if s.Release == "" {
		return 0
	}
	return codec.Nanos(s.Started.Truncate(time.Second))
}
