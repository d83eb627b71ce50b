package config

import (
	"slices"
)

// Limits on one monitor.
const (
	maxBy       = 16
	maxArms     = 100
	maxTags     = 32
	maxTagBytes = 128
	maxShards   = 1024
	mostKeys    = 100_000_000
)

// check fills in the defaults and reports what is wrong with the monitor on its own.
// Parts are the monitors that it combines, where they are known.
func (m *Monitor) check(p problems, parts ...*Monitor) {
	before := len(p.list)
	m.checkNumbers(p)
	m.fillDefaults()
	if m.Member == nil {
		checkName(p, "name", m.Name)
	}
	if p.given("source") {
		checkName(p, "source", m.Source)
	}
	m.checkModel(p)
	m.checkApplicable(p)
	m.checkFields(p)
	m.checkRows(p)
	m.checkLabels(p)
	m.checkFamily(p)
	if m.Gate != nil {
		m.Gate.check(p.in("gate"), m)
	}
	if len(p.list) == before {
		m.compile(p, parts)
	}
}

// checkNumbers runs before the defaults, which would hide a written 0.
func (m *Monitor) checkNumbers(p problems) {
	p.share("test.alpha", m.Test.Alpha, "0.05 for 5%")
	p.share("selection.level", m.Selection.Level, "0.95 for 95%")
	p.positive("selection.prior.sd", m.Selection.Prior.SD)
	p.positive("test.margin", m.Test.Margin)
	p.positive("test.horizon", float64(m.Test.Horizon))
	p.positive("family.size", float64(m.Family.Size))
	p.positive("max_keys", float64(m.MaxKeys))
	p.positive("expire", float64(m.Expire))
	if m.Arms != nil {
		p.share("arms.allocation", m.Arms.Allocation, "0.5 for 1:1")
	}
	if m.Window != nil {
		p.positive("window.length", float64(m.Window.Length))
	}
	p.share("test.futility", m.Test.Futility, "0.1 for 10%")
	p.share("collection.w", m.Collection.W, "0.5")
	if m.Loss != nil {
		m.Loss.checkNumbers(p.in("loss"))
	}
	if m.Detect != nil {
		m.checkDetect(p)
	}
	if m.MaxKeys > mostKeys {
		p.add("max_keys", "can be at most %d", mostKeys)
	}
	if m.Shards > maxShards {
		p.add("shards", "can be at most %d", maxShards)
	}
}

func (m *Monitor) checkApplicable(p problems) {
	only, hasNull, withNull := p.only, !m.Traits().Learns, "to a model with a null; "+string(m.Model.Type)
	only(hasNull, withNull+" learns its own baseline", "test.null_value")
	only(hasNull, withNull+" watches one series, or one for each key of by", "arms", "fields.covariate")
	only(hasNull, withNull+" divides value by fields.count", "fields.denominator")
	only(m.Arms != nil, "to a monitor with arms", "fields.arm")
	only(m.Arms != nil || m.Test.Scale == "difference", "to a monitor with arms", "test.scale")
	only(m.Detect == nil, "to a test, and this monitor has detect",
		"test.alternative", "test.alpha", "test.effect", "test.margin", "test.horizon", "test.futility", "collection", "family", "selection", "combine", "earlier")
	only(len(m.Combine) == 0, "to a monitor that reads a source, and this one has combine",
		"source", "fields", "where", "window", "earlier", "expire", "shards", "rows", "missing", "cap", "assignment", "start")
	if m.Member != nil && !m.HasParameter() {
		p.add("model.type", "%s has no effect to estimate: a study needs a model of a rate, mean, quantile or hazard", m.Model.Type)
	}
	only(!m.Traits().Unordered, "to an outcome that has a direction", "better")
	only(len(m.By) > 0, "to a monitor with by", "expire", "shards")
	only(m.HasParameter() || m.Detect != nil, "to a model with a numeric parameter", "test.margin", "selection")
	only(m.Collection.Type == "savage-dickey", "to collection.type savage-dickey", "collection.prior")
	only(m.Collection.Type == "two-point" || m.Planned() || m.FixedSize(),
		"to collection.type planned and two-point, and to those of a fixed size", "collection.n")
	if c := m.Collection; m.Planned() && m.Test.Horizon == 0 && c.Events == 0 {
		p.add("test.horizon", "is missing: planned spends its alpha by then. To find one, run monitord plan without the collection")
	}
	only(m.Planned(), "to collection.type planned", "collection.events")
	only(m.Selection.Method == "prior", "to selection.method prior", "selection.prior", "selection.regime")
}

func (m *Monitor) checkFields(p problems) {
	switch {
	case m.Window == nil:
	case m.Fields.Unit == "":
		p.add("window", "needs to know whose events belong together: set fields.unit")
	case m.Fields.Count != "" && !m.Traits().Exposure:
		p.add("fields.count", "a window makes one observation of a unit, not many: for a ratio of its sums, use model.type mean with fields.denominator")
	}
	if len(m.By) > maxBy {
		p.add("by", "can list at most %d fields", maxBy)
	}
	for i, field := range m.By {
		at := p.in("by").item(i)
		switch {
		case slices.Contains(m.By[:i], field):
			at.add("", "%q is listed twice: remove one", field)
		case field == m.Fields.Value:
			at.add("", "%q is the outcome, so each hypothesis would see one value of it: remove it", field)
		case m.Arms != nil && (field == m.Fields.Arm || field == "arm" && len(m.Arms.Treatment) > 1):
			at.add("", "%q is the arm, so no hypothesis would see both arms: remove it", field)
		}
	}
	if m.Fields.Arm != "" && m.Fields.Arm == m.Fields.Value {
		p.add("fields.arm", "%q is also fields.value: name the column that holds the arm", m.Fields.Arm)
	}
}

func (m *Monitor) checkLabels(p problems) {
	if m.Arms != nil {
		if n := len(m.Arms.Treatment); n == 0 || n > maxArms {
			p.add("arms.treatment", "must list from 1 to %d labels", maxArms)
		}
		m.Arms.check(p.in("arms"), m)
		p.distinct("arms.treatment", append([]string{m.Arms.Control}, m.Arms.Treatment...))
	}
	p.distinct("combine", append([]string{m.Name}, m.Combine...))
	p.distinct("notify", m.Notify)
	p.distinct("tags", m.Tags)
	if len(m.Tags) > maxTags || slices.ContainsFunc(append([]string{m.Owner}, m.Tags...), func(s string) bool { return len(s) > maxTagBytes }) {
		p.add("tags", "there can be %d tags, and each of them and the owner can have %d bytes", maxTags, maxTagBytes)
	}
}

func (m *Monitor) checkFamily(p problems) {
	if m.Expire > 0 && m.Detect == nil && (m.Family.Size > 0 || m.Family.Error == "none") {
		p.add("expire", "a key that came back would get fresh alpha: remove family.size and family.error none, so that each new key takes a share of what is left")
	}
	if m.Family.Size > 0 && m.Family.Size < m.HypothesesPerKey() {
		p.add("family.size", "is less than the %d treatments, each of which is a hypothesis", m.HypothesesPerKey())
	}
	if len(m.Combine) > 0 && m.HypothesesPerKey() > 1 {
		p.add("arms.treatment", "a combination has one treatment: list one")
	}
}

// HypothesesPerKey is the number of treatments, or 1 for one sample.
func (m *Monitor) HypothesesPerKey() int {
	if m.Arms == nil {
		return 1
	}
	return len(m.Arms.Treatment)
}
