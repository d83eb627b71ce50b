package config

import (
	"maps"
	"slices"

	"github.com/monitord/monitord/internal/base/suggest"
)

// checkCombination checks a monitor that combines others of the same file, which have been checked.
func (m *Monitor) checkCombination(p problems, byName map[string]*Monitor) {
	var parts []*Monitor
	for i, name := range m.Combine {
		if part := byName[name]; part != nil {
			parts = append(parts, part)
		} else {
			p.in("combine").item(i).add("", "no monitor is named %q: %s", name, suggest.Fix(name, slices.Sorted(maps.Keys(byName))))
			return
		}
	}
	m.inherit(parts[0])
	m.check(p, parts...)
}

// inherit takes from a part what says which θ is meant, where the combination leaves it out.
func (m *Monitor) inherit(part *Monitor) {
	if m.Arms == nil && part.Arms != nil {
		m.Arms = new(*part.Arms)
	}
	if m.By == nil {
		m.By = part.By
	}
	orDefault(&m.Test.Scale, part.Test.Scale)
	if m.Test.Scale == part.Test.Scale {
		orDefault(&m.Test.NullValue, part.Test.NullValue)
	}
	orDefault(&m.Model.Q, part.Model.Q)
}

// checkParts refuses a product that would not be an e-process for one θ.
func (m *Monitor) checkParts(p problems, parts []*Monitor) {
	for i, part := range parts {
		at := p.in("combine").item(i)
		switch {
		case part.Detect != nil || len(part.Combine) > 0 || part.FixedSize():
			at.add("", "%q is not a test that reads a source and may stop at any time: list only such monitors", part.Name)
		case part.HypothesesPerKey() > 1:
			at.add("", "%q has several treatments: combine a monitor that has one", part.Name)
		case part.parameter() != m.parameter():
			at.add("", "%q is not about the same parameter: give both the same kind of model, arms and test.scale", part.Name)
		case !slices.Equal(part.By, m.By):
			at.add("", "%q has other keys: give both the same by", part.Name)
		case part.Blinded && !m.Blinded:
			at.add("", "%q is blinded, and this monitor would reveal it: add blinded: true", part.Name)
		}
		if j := slices.IndexFunc(parts[:i], part.sharesAStudy); j >= 0 {
			at.add("", "%q and %q list the same earlier study, whose evidence would count twice: keep it in one of them", parts[j].Name, part.Name)
		}
		if j := slices.IndexFunc(parts[:i], part.mayShareRows); j >= 0 {
			at.add("", "%q and %q may read the same rows, whose evidence would count twice: give each its own source, or a where that parts them", parts[j].Name, part.Name)
		}
	}
}

// parameter tells apart monitors whose θ means different things.
type parameter struct {
	estimand       string
	ratio, twoArms bool
}

func (m *Monitor) parameter() parameter {
	return parameter{m.Traits().Estimand, m.Test.Scale == "ratio", m.Arms != nil}
}

func (m *Monitor) sharesAStudy(other *Monitor) bool {
	return slices.ContainsFunc(m.Earlier, func(s Earlier) bool { return slices.Contains(other.Earlier, s) })
}

func (m *Monitor) mayShareRows(other *Monitor) bool {
	if a, b := m.Assignment, other.Assignment; a != nil && b != nil {
		return a.Source == b.Source && !a.Where.excludes(b.Where) || m.Source == other.Source && a.Source != b.Source
	}
	return m.Source == other.Source && !m.Where.excludes(other.Where)
}
