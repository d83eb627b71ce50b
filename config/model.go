package config

import (
	"slices"

	"github.com/monitord/monitord/internal/model"
)

// Kind returns the monitor's model, which is all that anyone should ask about model.type.
func (m *Monitor) Kind() model.Model {
	f := m.Fields
	s := model.Setting{
		Options: m.Model, TwoArms: m.Arms != nil, Ratio: m.Test.Scale == "ratio",
		HasNull: m.Test.NullValue != nil, Combined: len(m.Combine) > 0,
		Counts: f.Count != "", Durations: m.timesInRow(), Units: f.Unit != "",
		Covariate: len(f.Covariate) > 0, Denominator: f.Denominator != "",
		Spread: f.Variance != "" || f.Squares != "", Column: f.Value, Timed: f.Time != "", Cap: m.Cap,
	}
	if m.Window != nil {
		s.Aggregate = m.Window.Aggregate
	}
	return model.New(s)
}

// Traits are those of the monitor's model.
func (m *Monitor) Traits() model.Traits { return m.Kind().Traits() }

// Words describe the monitor's model and outcome.
func (m *Monitor) Words() model.Words { return m.Kind().Words(m.Outcome()) }

// HasParameter reports whether the monitor is about a number θ, which can be estimated.
func (m *Monitor) HasParameter() bool { return m.Traits().Parameter }

// NoEffect is θ when the two arms are alike.
func (m *Monitor) NoEffect() float64 {
	if m.Test.Scale == "ratio" {
		return 1
	}
	return m.Traits().NoEffect
}

// checkModel refuses the keys of other models, and whatever the monitor's own model can't take.
func (m *Monitor) checkModel(p problems) {
	seen := m.Kind().Keys()
	for _, name := range model.Names() {
		for _, key := range model.New(model.Setting{Options: Model{Type: model.Name(name)}}).Keys() {
			p.only(slices.Contains(seen, key), "to model.type "+name, key)
			seen = append(seen, key)
		}
	}
	m.Kind().Check(p.add)
}
