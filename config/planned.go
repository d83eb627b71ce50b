package config

import (
	"cmp"

	"github.com/monitord/monitord/eprocess"
)

// Planned reports whether the collection spends its alpha by a horizon.
func (m *Monitor) Planned() bool { return m.Collection.Type == "planned" }

// CouldBePlanned reports whether a monitor with a horizon has a design that a planned collection takes.
func (m *Monitor) CouldBePlanned() bool {
	if m.Detect != nil || len(m.Combine) > 0 || len(m.Earlier) > 0 || m.Collection.Starred || !m.HasParameter() {
		return false
	}
	d := m.modelDesign()
	d.Collection = m.plannedCollection()
	_, err := eprocess.New(d)
	return err == nil
}

func (m *Monitor) fillCollectionDefaults() {
	if m.Collection.Type == "" && m.Member != nil && m.CouldBePlanned() {
		m.Collection.Type = "planned"
	}
	if orDefault(&m.Collection.Type, "mixture"); m.Planned() {
		orDefault(&m.Test.Horizon, m.Collection.N)
	}
}

// plannedCollection is sharpest at the level that one hypothesis has before any other is rejected.
func (m *Monitor) plannedCollection() eprocess.Planned {
	hypotheses := 1
	if m.Family.Error != "none" {
		hypotheses = max(m.Family.Size, m.HypothesesPerKey(), 1)
		if len(m.By) > 0 && m.Family.Size == 0 {
			hypotheses = firstShareOfGrowingFamily
		}
	}
	return eprocess.Planned{
		Horizon: cmp.Or(m.Collection.N, m.Test.Horizon), Events: m.Collection.Events,
		Growing: m.Rows == "table" || m.Fields.Ended != "", Alpha: m.Test.Alpha, Hypotheses: hypotheses,
	}
}

// firstShareOfGrowingFamily is what alpha is divided by for the first members of a family of unknown size.
const firstShareOfGrowingFamily = 12

func (m *Monitor) compilePlan(p problems, d *Design) {
	d.Futility = m.Test.Futility
	d.HasOutlook = d.Model != nil && len(m.Combine) == 0 && len(m.Earlier) == 0 && d.Model.HasOutlook()
	switch {
	case m.Planned() && m.Collection.N > m.Test.Horizon:
		p.add("collection.n", "is beyond test.horizon, so the test would end with alpha unspent: remove one of them")
	case m.Test.Futility == 0:
	case m.Test.Futility > mostFutility:
		p.add("test.futility", "is a chance of rejecting so low that it is not worth going on: "+
			"at most %v, and often 0.1", mostFutility)
	case m.Test.Horizon == 0 && m.Collection.Events == 0:
		p.add("test.futility", "is a chance of rejecting by the horizon: add test.horizon")
	case !d.HasOutlook:
		p.add("test.futility", "needs a numeric parameter, the collection planned or mixture, and no earlier or combine")
	}
}

// mostFutility is below the chance that any test starts with.
const mostFutility = 0.5

// Outlook is the conditional power of a hypothesis that is rejected at logThreshold, if it has one.
func (d *Design) Outlook(p eprocess.Process, logThreshold float64) (eprocess.Outlook, bool) {
	if !d.HasOutlook {
		return eprocess.Outlook{}, false
	}
	return d.Model.Outlook(p, d.Test.Horizon, logThreshold)
}

// Hopeless reports whether test.futility ends a hypothesis that is rejected at logThreshold.
func (d *Design) Hopeless(p eprocess.Process, logThreshold float64) bool {
	return d.Futility > 0 && d.Model.Hopeless(p, d.Test.Horizon, logThreshold, d.Futility)
}
