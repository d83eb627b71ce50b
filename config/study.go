package config

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/monitord/monitord/internal/base/canonical"
)

// Limits on one study.
const (
	MaxMetrics  = 64
	MaxSegments = 1000
	// maxEffects is the most metrics times treatments, so that a recommendation fits one NATS message.
	maxEffects = 1000
)

// Study asks which arm to adopt, given several metrics. Each metric inherits the keys that the study has.
type Study struct {
	Monitor `json:",inline"`
	// Model hides that of Monitor, which is required.
	Model   *Model   `json:"model,omitzero" doc:"The model of every metric that names none."`
	Metrics []Metric `json:"metrics" required:"true" doc:"What is measured."`

	monitors []Monitor
}

// Metric is one measure of a study. Once it is decoded, it has the keys that it inherits.
type Metric struct {
	Monitor `json:",inline"`
	// Model hides that of Monitor, which is required.
	Model *Model `json:"model,omitzero" doc:"What kind of outcome the value is. Default: the study's."`
	Role  Part   `json:"role" required:"true" enum:"primary,guardrail,secondary" doc:"The metric's part in the study's answer."`
}

// Part is the role of a metric in its study's answer.
type Part string

// The roles of a metric.
const (
	// Primary: an arm must be shown better on at least one such metric.
	Primary Part = "primary"
	// Guardrail: an arm must be shown not worse by the margin on every such metric.
	Guardrail Part = "guardrail"
	// Secondary metrics are tested in the order listed, once a primary one has been rejected.
	Secondary Part = "secondary"
	// Segments is the role of the monitor that breaks a metric down by the study's `by`.
	Segments Part = "segments"
)

// Member ties a monitor to the study that it was compiled from.
type Member struct {
	Study  string `json:"study,omitzero"`
	Metric string `json:"metric,omitzero"`
	Role   Part   `json:"role"`
	// After is the secondary metric that must be rejected before this one is tested.
	After string `json:"after,omitzero"`
	// Place is the metric's position in the study, from 0.
	Place int `json:"place,omitzero"`
	// Guardrails is how many metrics of the study share the alpha of the tests for harm.
	Guardrails int `json:"guardrails,omitzero"`
	// Notify lists the receivers of the study's recommendations.
	Notify []string `json:"notify,omitempty"`
}

// design is the part that may not change once there is data.
func (m *Member) design() *Member {
	if m == nil {
		return nil
	}
	return &Member{Role: m.Role, After: m.After}
}

// Role is the monitor's part in its study, or empty if it stands alone.
func (m *Monitor) Role() Part {
	if m.Member == nil {
		return ""
	}
	return m.Member.Role
}

// StudyName is the name of the monitor's study. One that stands alone is a study of its own.
func (m *Monitor) StudyName() string {
	if m.Member == nil {
		return m.Name
	}
	return m.Member.Study
}

// Monitors returns what a checked study compiles to: a monitor named STUDY.METRIC for each metric, secondary ones
// last. A metric with `by` has a second one, STUDY.METRIC.segments.
func (s *Study) Monitors() []Monitor { return s.monitors }

// ValidMonitorName reports whether a monitor, a study or a monitor compiled from a study may have this name.
func ValidMonitorName(name string) bool {
	words := strings.Split(name, ".")
	return len(words) <= 3 && !slices.ContainsFunc(words, func(word string) bool { return !ValidName(word) })
}

// ParseStudy reads and checks one study, in YAML or JSON.
func ParseStudy(content []byte) (*Study, error) {
	var s Study
	if err := new(decoder).parse("", content, &s, s.check); err != nil {
		return nil, err
	}
	return &s, nil
}

// check compiles the study's monitors, and reports what is wrong with it.
func (s *Study) check(p problems) {
	checkName(p, "name", s.Name)
	p.share("test.alpha", s.Test.Alpha, "0.05 for 5%")
	if s.count(Primary)+s.count(Guardrail) == 0 {
		p.add("metrics", "nothing could decide the study: give a metric the role primary or guardrail")
	}
	if s.Arms != nil && len(s.Metrics)*len(s.Arms.Treatment) > maxEffects {
		p.add("metrics", "times the treatments are more than %d: split the study", maxEffects)
	}
	seen := names{}
	for i := range s.Metrics {
		at := p.in("metrics").item(i)
		checkName(at, "name", s.Metrics[i].Name)
		seen.add(at, s.Metrics[i].Name)
		s.checkMetric(at, &s.Metrics[i])
	}
	if len(p.list) > 0 {
		return
	}
	order := make([]int, 0, len(s.Metrics))
	for _, secondary := range []bool{false, true} {
		for i, metric := range s.Metrics {
			if (metric.Role == Secondary) == secondary {
				order = append(order, i)
			}
		}
	}
	after := ""
	for place, i := range order {
		metric := &s.Metrics[i]
		member := Member{Study: s.Name, Metric: metric.Name, Role: metric.Role, Place: place,
			Guardrails: s.count(Guardrail), Notify: s.Notify}
		if metric.Role == Secondary {
			member.After, after = after, metric.Name
		}
		if s.compileMetric(p.in("metrics").item(i), metric, member); len(p.list) > 0 {
			return
		}
	}
}

func (s *Study) count(role Part) (n int) {
	for _, metric := range s.Metrics {
		if metric.Role == role {
			n++
		}
	}
	return n
}

func (s *Study) checkMetric(p problems, metric *Metric) {
	p.only(false, "to a monitor, not to a study", "detect", "combine", "shards", "expire", "family.size")
	const whole = "to the study as a whole"
	p.only(reflect.DeepEqual(metric.Arms, s.Arms), whole, "arms")
	p.only(reflect.DeepEqual(metric.Gate, s.Gate), whole, "gate")
	p.only(reflect.DeepEqual(metric.Partition, s.Partition), whole, "partition")
	p.only(metric.Blinded == s.Blinded, whole, "blinded")
	p.only(metric.Owner == s.Owner && slices.Equal(metric.Tags, s.Tags), whole, "owner", "tags")
	switch {
	case metric.Arms == nil:
		p.add("arms", "is missing: a study compares arms, as in {control: old, treatment: [b, c]}")
	case metric.Model == nil:
		p.add("model", "is missing: say what kind of outcome it is, as in {type: bernoulli}")
	case metric.Role != Secondary && metric.Better == "":
		p.add("better", "is missing: say whether a higher outcome is better (above) or a lower one (below)")
	case metric.Role == Guardrail && metric.Test.Margin == 0:
		p.add("test.margin", "is missing: a guardrail passes once harm of this size is ruled out, so set it to the least harm that matters")
	case metric.Role != Secondary &&
		!slices.Contains([]string{"", "two-sided", metric.alternative()}, metric.Test.Alternative):
		p.add("test.alternative", "must be %s for a %s metric that is better %s: remove it, or change better",
			metric.alternative(), metric.Role, metric.Better)
	case metric.Family.Error == "fdr" || metric.Family.Error == "none":
		p.add("family.error", "a study's treatments share alpha by fwer, which its answer rests on: remove it")
	}
	p.only(metric.Role != Guardrail || metric.Test.Futility == s.Test.Futility,
		"to a test for a gain: a guardrail that is unlikely to show harm is on its way to a pass", "test.futility")
	if s.Gate != nil && s.Gate.Worse != "" {
		p.add("gate.worse", "each metric's better says that: remove it")
	}
}

// alternative is the side that the metric's role makes it test: a primary looks for a gain, and a guardrail for harm.
func (m *Metric) alternative() string {
	switch {
	case m.Role == Secondary:
		return "two-sided"
	case (m.Better == "above") == (m.Role == Primary):
		return "greater"
	}
	return "less"
}

// alpha is what a metric's treatments share. The primaries split the study's. A guardrail has all of it, since every
// one must pass. The first secondary takes over what one primary had.
func (s *Study) alpha(metric *Metric) float64 {
	whole := cmp.Or(s.Test.Alpha, DefaultAlpha)
	switch {
	case metric.Test.Alpha != 0:
		return metric.Test.Alpha
	case metric.Role == Primary:
		return whole / float64(s.count(Primary))
	case metric.Role == Secondary:
		for i := range s.Metrics {
			if other := &s.Metrics[i]; other.Role == Primary {
				whole = min(whole, s.alpha(other))
			}
		}
	}
	return whole
}

func (s *Study) compileMetric(p problems, metric *Metric, member Member) {
	m := s.monitor(metric, member)
	m.By = nil
	if m.check(p); len(p.list) > 0 {
		return
	}
	if metric.Role == Guardrail {
		m.Test.Futility = 0 // the study's is not inherited
	}
	s.monitors = append(s.monitors, m)
	if len(metric.By) == 0 {
		return
	}
	// A segment is looked at, and decides nothing.
	member.Role, member.After = Segments, ""
	m = s.monitor(metric, member)
	m.Name += "." + string(Segments)
	m.Notify, m.Gate, m.Earlier, m.Collection = nil, nil, nil, Collection{}
	m.Test.Alternative, m.Test.Horizon, m.Test.Margin, m.Test.Futility = "two-sided", 0, 0, 0
	orDefault(&m.MaxKeys, MaxSegments)
	unwritten := newProblems() // so that the keys just cleared don't count as written
	m.check(unwritten)
	for _, problem := range unwritten.list {
		p.add(problem.Path, "%s", problem.Text)
	}
	s.monitors = append(s.monitors, m)
}

// monitor returns a metric as a monitor that shares nothing with it, and has yet to be checked.
func (s *Study) monitor(metric *Metric, member Member) (m Monitor) {
	if err := json.Unmarshal(canonical.JSON(metric.Monitor), &m); err != nil {
		panic(err) // a monitor survives a round trip
	}
	m.Name, m.Model, m.Member = s.Name+"."+metric.Name, *metric.Model, &member
	m.Test.Alpha, m.Family.Error = s.alpha(metric), "fwer"
	orDefault(&m.Source, s.Name)
	orDefault(&m.Test.Alternative, metric.alternative())
	return m
}

// NonInferiority reports whether the null lies on the worse side of no effect, so that rejecting it shows no gain.
func (m *Monitor) NonInferiority() bool {
	if m.Arms == nil || m.Test.NullValue == nil {
		return false
	}
	null := *m.Test.NullValue
	return m.Better == "below" && null > m.NoEffect() || m.Better == "above" && null < m.NoEffect()
}
