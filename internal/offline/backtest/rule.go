package backtest

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/prometheus/common/model"
	"go.yaml.in/yaml/v4"

	"github.com/monitord/monitord/internal/base/suggest"
)

// Rule is an alerting rule of Prometheus, or a threshold on the monitor's own values.
type Rule struct {
	Expression string
	// For is how long it must hold before it fires, and KeepFiringFor how long it fires after it has ceased to.
	For, KeepFiringFor time.Duration
	// Every is the time between evaluations of PromQL.
	Every time.Duration

	threshold func(value float64) bool // nil for PromQL
}

// defaultEvery is Prometheus's default evaluation_interval.
const defaultEvery = time.Minute

var comparison = regexp.MustCompile(`^\s*([<>]=?)\s*(\S+)\s*$`)

// NewRule takes PromQL, or a comparison with no left side, such as "> 200".
func NewRule(expression string, holdsFor time.Duration) (*Rule, error) {
	r := &Rule{Expression: expression, For: holdsFor, Every: defaultEvery}
	parts := comparison.FindStringSubmatch(expression)
	if parts == nil {
		return r, nil
	}
	limit, err := strconv.ParseFloat(parts[2], 64)
	if err != nil {
		return nil, fmt.Errorf("the rule %q does not end in a number", expression)
	}
	r.threshold = func(value float64) bool {
		if value == limit {
			return len(parts[1]) == 2
		}
		return value > limit == (parts[1][0] == '>')
	}
	return r, nil
}

// IsPromQL reports whether the rule needs a Prometheus.
func (r *Rule) IsPromQL() bool { return r != nil && r.threshold == nil }

func (r *Rule) String() string {
	if r.For == 0 {
		return r.Expression
	}
	return r.Expression + " for " + Length(r.For)
}

// ruleGroups is as much of a rule file, or of the spec of a PrometheusRule, as a backtest needs.
type ruleGroups struct {
	Groups []struct {
		Interval model.Duration
		Rules    []struct {
			Alert, Expr   string
			For           model.Duration
			KeepFiringFor model.Duration `yaml:"keep_firing_for"`
		}
	}
}

// ReadRule returns the alert of that name in a rule file, or with no name its only one.
func ReadRule(content []byte, name string) (*Rule, error) {
	var file struct {
		Plain ruleGroups `yaml:",inline"`
		Spec  ruleGroups
	}
	if err := yaml.Unmarshal(content, &file); err != nil {
		return nil, fmt.Errorf("is not a rule file of Prometheus: %w", err)
	}
	var names []string
	var found []*Rule
	for _, group := range append(file.Plain.Groups, file.Spec.Groups...) {
		for _, r := range group.Rules {
			if r.Alert == "" {
				continue
			}
			if names = append(names, r.Alert); name == "" || name == r.Alert {
				found = append(found, &Rule{
					Expression: r.Expr, For: time.Duration(r.For), KeepFiringFor: time.Duration(r.KeepFiringFor),
					Every: cmp.Or(time.Duration(group.Interval), defaultEvery),
				})
			}
		}
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(names) == 0:
		return nil, fmt.Errorf("has no alerting rule")
	case len(found) == 0:
		return nil, fmt.Errorf("has no alert named %q: %s", name, suggest.Fix(name, names))
	case name == "":
		return nil, fmt.Errorf("has several alerts, so name one with --alert: %s", suggest.Fix("", names))
	}
	return nil, fmt.Errorf("has %d alerts named %q: give the expression of one with --rule, or join them with or", len(found), name)
}

// pending is the state of one alert, as Prometheus keeps it.
type pending struct {
	since, ceased time.Time // when its condition began to hold, and ceased to
	firing        bool
	episode       int
}

// step takes an evaluation, and reports whether the alert is still pending or firing.
func (p *pending) step(r *Rule, at time.Time, holds bool, episodes *Episodes) bool {
	switch {
	case holds:
		p.since, p.ceased = cmp.Or(p.since, at), time.Time{}
		if !p.firing && at.Sub(p.since) >= r.For {
			p.firing, p.episode = true, len(*episodes)
			*episodes = append(*episodes, Episode{Start: at, Firing: true})
		}
		return true
	case p.firing:
		if p.ceased = cmp.Or(p.ceased, at); at.Sub(p.ceased) < r.KeepFiringFor {
			return true
		}
		(*episodes)[p.episode].End, (*episodes)[p.episode].Firing = at, false
	}
	*p = pending{}
	return false
}
