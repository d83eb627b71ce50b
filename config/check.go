package config

import (
	"regexp"
	"slices"

	"github.com/monitord/monitord/internal/base/suggest"
)

// Names become parts of NATS subjects, URLs and file names.
var validName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_-]{0,63}$`)

// ValidName reports whether a monitor, source or receiver may have this name.
func ValidName(name string) bool { return validName.MatchString(name) }

func checkName(p problems, key, name string) {
	if !ValidName(name) {
		p.add(key, "%.80q is not a valid name: use up to 64 letters, digits, - and _", name)
	}
}

// names finds the items of a list that share a name.
type names map[string]int

func (n names) add(p problems, name string) {
	if line, taken := n[name]; taken {
		p.add("name", "%q is also the name on line %d: rename one of them", name, line)
	}
	n[name] = p.line()
}

func (c *Config) check(p problems) {
	c.checkMonitors(p)
	sources, receivers := names{}, names{}
	for i := range c.Sources {
		source, at := &c.Sources[i], p.in("sources").item(i)
		checkName(at, "name", source.Name)
		sources.add(at, source.Name)
		source.check(at)
	}
	for i := range c.Receivers {
		receiver, at := &c.Receivers[i], p.in("receivers").item(i)
		checkName(at, "name", receiver.Name)
		receivers.add(at, receiver.Name)
		receiver.check(at)
	}
	c.Access.check(p.in("access"))
	c.Retention.check(p.in("retention"))
	c.Memory.check(p.in("memory"))
	for i := range c.Monitors {
		if m := &c.Monitors[i]; m.Member == nil {
			c.checkPlace(p.in("monitors").item(i), m)
		}
	}
	for i := range c.Studies {
		c.checkStudyPlace(p.in("studies").item(i), &c.Studies[i])
	}
}

func (c *Config) checkMonitors(p problems) {
	if len(c.Monitors) > MaxMonitors {
		p.add("monitors", "there are more than %d: use by to make many hypotheses of one monitor", MaxMonitors)
		return
	}
	seen, byName := names{}, map[string]*Monitor{}
	for i := range c.Monitors {
		m, at := &c.Monitors[i], p.in("monitors").item(i)
		seen.add(at, m.Name)
		if byName[m.Name] = m; len(m.Combine) == 0 {
			m.check(at)
		}
	}
	for i := range c.Monitors {
		if m := &c.Monitors[i]; len(m.Combine) > 0 && len(p.list) == 0 {
			m.checkCombination(p.in("monitors").item(i), byName)
		}
	}
	for i := range c.Studies {
		s, at := &c.Studies[i], p.in("studies").item(i)
		seen.add(at, s.Name)
		s.check(at)
		if c.Monitors = append(c.Monitors, s.Monitors()...); len(c.Monitors) > MaxMonitors {
			p.add("studies", "with each metric as a monitor, there are more than %d: archive some, or run another daemon", MaxMonitors)
			return
		}
	}
}

// CheckMonitor reports whether a monitor from ParseMonitor can run in a daemon with this config.
func (c *Config) CheckMonitor(m *Monitor) error {
	p := newProblems()
	c.checkPlace(p, m)
	return p.err("")
}

// CheckStudy is CheckMonitor for a study from ParseStudy.
func (c *Config) CheckStudy(s *Study) error {
	p := newProblems()
	c.checkStudyPlace(p, s)
	return p.err("")
}

func (c *Config) checkStudyPlace(p problems, s *Study) {
	before := len(p.list)
	c.checkPlace(p, &s.Monitor)
	for i := 0; i < len(s.Metrics) && len(p.list) == before; i++ {
		c.checkPlace(p.in("metrics").item(i), &s.Metrics[i].Monitor)
	}
}

// checkPlace checks what a monitor needs from the rest of the config.
func (c *Config) checkPlace(p problems, m *Monitor) {
	if m.Blinded && len(c.Access.Tokens) == 0 {
		p.add("blinded", "anyone could read its results: add access.tokens, and give the unblinded role only to those who may see them")
	}
	if m.Blinded && len(m.Notify) > 0 {
		p.add("notify", "a notification would reveal a blinded monitor's verdict: remove notify or blinded")
	}
	var receivers []string
	for _, r := range c.Receivers {
		receivers = append(receivers, r.Name)
	}
	for i, name := range m.Notify {
		if !slices.Contains(receivers, name) {
			p.in("notify").item(i).add("", "no receiver is named %q: %s", name, suggest.Fix(name, receivers))
		}
	}
}
