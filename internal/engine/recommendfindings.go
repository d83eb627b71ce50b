package engine

import (
	"cmp"
	"math"
	"slices"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/policy"
)

// How many times the usual e-value harm beyond the margin needs, to count in spite of a guard. A guard doubts a close
// comparison, and must not hide an arm that is plainly broken. A gate asks less, as no guarded release can pass anyway.
const overwhelming, overwhelmingForAGate = 1e6, 10

// worse is the side on which the treatment does harm, or Both if the design doesn't say.
func (d *Design) worse() eprocess.Side {
	c := d.Config
	switch {
	case c.Better == "below", c.Gate != nil && c.Gate.Worse == "above":
		return eprocess.Above
	case c.Better == "above", c.Gate != nil && c.Gate.Worse == "below":
		return eprocess.Below
	}
	return eprocess.Both
}

// guardsAgainstHarm reports whether ruling out the margin is good news.
func (d *Design) guardsAgainstHarm() bool {
	return d.Config.Role() == config.Guardrail ||
		d.Config.Member == nil && d.Config.Gate != nil && d.Test.Alternative == d.worse()
}

// harmThreshold is the log e-value that shows harm. A study's guardrails share their alpha for that.
func (h Hypothesis) harmThreshold() float64 {
	threshold := -math.Log(h.metric.family.Level(h.member()))
	if c := h.metric.design.Config; c.Role() == config.Guardrail {
		threshold += math.Log(float64(c.Member.Guardrails))
	}
	return threshold
}

// harmsBeyondMargin reports whether the present evidence for that is so much above the threshold.
func (h Hypothesis) harmsBeyondMargin(extra float64) bool {
	d := h.metric.design
	limit, hi := d.Config.Test.Margins()
	if d.Config.Role() == config.Primary { // its margin is about gains
		limit, hi = d.Test.Null, d.Test.Null
	}
	if d.worse() == eprocess.Above {
		limit = hi
	}
	return h.n > 0 && h.process().Reaches(limit, d.worse(), h.harmThreshold()+extra)
}

// overwhelmed reports whether a gate or a guardrail has evidence of harm that no guard may hide.
func (h Hypothesis) overwhelmed() bool {
	switch c := h.metric.design.Config; {
	case c.Gate != nil && c.Role() != config.Secondary:
		return h.harmsBeyondMargin(math.Log(overwhelmingForAGate))
	case c.Role() == config.Guardrail:
		return h.harmsBeyondMargin(math.Log(overwhelming))
	}
	return false
}

// overrulesGuard reports whether a verdict that the sample-ratio guard made invalid must give way to one of harm.
func (h Hypothesis) overrulesGuard() bool {
	d := h.metric.design
	return h.outcome.Verdict == decision.Invalid && h.group.split.Fired() && d.Test.Alternative != -d.worse() &&
		h.process().Fault() == "" && h.overwhelmed()
}

// hasAlpha reports whether a hypothesis that has crossed its own threshold may be rejected, given its place in a study.
func (h Hypothesis) hasAlpha() bool {
	m := h.metric
	switch m.design.Config.Role() {
	case config.Segments:
		return false
	case config.Guardrail:
		return h.process().Reaches(m.design.Test.Null, m.design.Test.Alternative, h.harmThreshold())
	case config.Secondary:
		return m.adviser != nil && m.adviser.opens(m.design.Config.Member.After, h.treatment)
	}
	return true
}

// opens reports whether the hypothesis before a secondary one is rejected: that of the secondary metric `after`, or
// with none, that of any primary. With no primary either, the first secondary has the study's alpha from the start.
func (a *adviser) opens(after string, treatment int) bool {
	first := true
	for _, m := range a.metrics {
		if member := m.design.Config.Member; member.Metric == after || after == "" && member.Role == config.Primary {
			if first = false; m.At(0, treatment).Verdict() == decision.Reject {
				return true
			}
		}
	}
	return first && after == ""
}

// passAlphaOn tests the secondary metrics, which may have been waiting for alpha with no new row to come.
// It takes back a rejection whose alpha came from one that has been withdrawn.
func (a *adviser) passAlphaOn() {
	for _, m := range a.metrics[len(a.deciding):] {
		for treatment := range m.design.width {
			switch h := m.At(0, treatment); {
			case h.outcome == nil && h.n > 0 && h.hasAlpha():
				m.design.judge(h, h.level(), a.eventTime())
			case h.Verdict() == decision.Reject && !h.hasAlpha():
				h.withdraw(ByCorrections, a.eventTime())
				m.markChanged(h.group)
			}
		}
	}
}

// level is false while some arms' rows of a period are still to come.
func (h Hypothesis) level() bool {
	ratio := h.metric.design.ratio
	return !h.group.held && (ratio == nil || h.group.split.Fired() || ratio.Settled(&h.group.split))
}

// doubt says why the hypothesis's data can't be trusted, and whether that reaches back to a verdict it already has.
func (h Hypothesis) doubt() (reason string, withheld bool) {
	if h.Verdict() == decision.Invalid {
		return h.outcome.Reason, false
	}
	if d := h.Withheld(); d != nil {
		return string(d.Cause), true
	}
	return cmp.Or(h.metric.design.guard(h.group), h.process().Fault()), false
}

func (h Hypothesis) finding() (f policy.Finding) {
	d := h.metric.design
	switch h.Verdict() {
	case decision.Reject:
		if f.Harm = h.outcome.Direction == d.worse(); !f.Harm {
			f.Shown = policy.Good
		}
	case decision.Futile, decision.Equivalent:
		passes := d.guardsAgainstHarm() || h.Verdict() == decision.Equivalent && d.Config.Member == nil
		if f.Shown = policy.Futile; passes {
			f.Shown = policy.Good
		}
	case decision.Inconclusive:
		f.Shown = policy.Exhausted
	}
	switch f.Doubt, f.Withheld = h.doubt(); {
	case h.outcome != nil && h.outcome.Contradicted && f.Shown == policy.Good:
		f.Severe = true
	case h.outcome != nil && h.outcome.Contradicted && d.Config.Gate == nil: // a release that has failed is gone
		f.Doubt, f.Withheld = string(Contradicted), true
	case f.Harm, f.Withheld, h.n == 0, !h.level():
	case f.Doubt != "":
		f.Severe = h.overwhelmed()
	case f.Shown == policy.Good: // a verdict is final, but an arm can be good at first and break later
		f.Severe = h.harmsBeyondMargin(0)
	case d.Config.Role() == config.Primary, d.Config.Member != nil && h.outcome != nil:
		// Its own test doesn't look for harm, or no longer does.
		f.Harm = h.process().Reaches(d.Test.Null, d.worse(), h.harmThreshold())
	}
	return f
}

// study gathers what the rule looks at.
func (a *adviser) study() policy.Study {
	s := policy.Study{Metrics: make([]policy.Metric, len(a.deciding))}
	for i, m := range a.deciding {
		member := m.design.Config.Member
		findings := make([]policy.Finding, m.design.width)
		for treatment := range findings {
			findings[treatment] = m.At(0, treatment).finding()
		}
		s.Metrics[i] = policy.Metric{Name: member.Metric, Primary: member.Role == config.Primary, Findings: findings}
	}
	ranks, findings := a.deciding[s.Ranks()], s.Metrics[s.Ranks()].Findings
	if len(findings) > 1 {
		for treatment := range findings {
			findings[treatment].Gain = math.Inf(-1)
			if summary := ranks.At(0, treatment).process().Summary(); summary.Known {
				findings[treatment].Gain = -float64(ranks.design.worse()) * summary.Estimate
			}
		}
	}
	s.Beats, s.Left = ranks.beats, ranks.left()
	return s
}

// beats reports whether some value of θ is ruled out from the worse side for one treatment, and from the better side
// for another. Each of those bounds has half of a treatment's share of alpha, so that all hold together.
func (m *Metric) beats(treatment, other int) bool {
	h, worse := m.At(0, treatment), m.design.worse()
	ahead, behind := h.process(), m.At(0, other).process()
	x, y := ahead.Summary(), behind.Summary()
	if !x.Known || !y.Known || float64(worse)*(x.Estimate-y.Estimate) >= 0 {
		return false
	}
	between := (x.Estimate + y.Estimate) / 2
	if x.StdErr > 0 && y.StdErr > 0 {
		between = (x.Estimate*y.StdErr + y.Estimate*x.StdErr) / (x.StdErr + y.StdErr)
	}
	threshold := math.Ln2 - math.Log(m.family.Level(h.member()))
	return ahead.Reaches(between, -worse, threshold) && behind.Reaches(between, worse, threshold)
}

// judge gives the answer at a time. For the gate of one monitor, chosen may pick some of its hypotheses.
func (a *adviser) judge(chosen func(Hypothesis) bool, last policy.Answer, now int64) (advice Advice) {
	if a.isStudy() {
		advice.Answer = a.study().Recommend(last)
		for _, m := range a.metrics {
			advice.N = max(advice.N, m.units())
		}
	} else {
		var findings []policy.Finding
		var counted *group
		for _, h := range a.hypotheses(chosen) {
			findings, advice.N = append(findings, h.finding()), advice.N+h.n
			if h.group == counted { // the treatments of a key share their control
				advice.N -= int64(h.metric.design.ratio.Counts(&h.group.split)[0])
			}
			counted = h.group
		}
		advice.Answer, advice.Checked = policy.Gate(findings), len(findings)
		if c := a.config(); len(c.By) > 0 && chosen == nil && a.metrics[0].design.shards == 1 {
			advice.Expect(c.Family.Size)
		}
	}
	if advice.N == 0 && a.metrics[0].design.shards == 1 {
		advice.Verdict, advice.Standing = decision.Continue, policy.Standing{Cause: policy.NoData}
	}
	if a.config().Gate != nil {
		deadline := a.deadline()
		clock := policy.Clock{Soaked: a.soaked() || advice.N == 0, Overdue: deadline != 0 && now >= deadline}
		advice.Answer, advice.Late = policy.Release(advice.Answer, last, clock), clock.Overdue
	}
	return advice
}

// hypotheses lists those of a monitor with a gate, which has at most config.MaxGated.
func (a *adviser) hypotheses(chosen func(Hypothesis) bool) (list []Hypothesis) {
	m := a.metrics[0]
	for _, g := range m.groups {
		for treatment := range g.hypotheses {
			if h := m.at(g, treatment); chosen == nil || chosen(h) {
				list = append(list, h)
			}
		}
	}
	return list
}

// units is the size of all arms together.
func (m *Metric) units() (n int64) {
	if m.design.width == 1 {
		return m.At(0, 0).n
	}
	for _, count := range m.design.ratio.Counts(&m.groups[0].split) {
		n += int64(count)
	}
	return n
}

// keep detaches the hypotheses that an answer rests on: the one that decides a gate, or for an adoption
// those of every treatment on the metric that showed its gain.
func (a *adviser) keep(chosen func(Hypothesis) bool, answer policy.Answer) []Snapshot {
	if !a.isStudy() {
		if list := a.hypotheses(chosen); answer.Arm < len(list) {
			return []Snapshot{list[answer.Arm].Snapshot()}
		}
		return nil
	}
	i := slices.IndexFunc(a.deciding,
		func(m *Metric) bool { return m.design.Config.Member.Metric == answer.Standing.Metric })
	if answer.Verdict != decision.Adopt || i < 0 {
		return nil
	}
	return a.snapshots(a.deciding[i : i+1])[0].Snapshots
}
